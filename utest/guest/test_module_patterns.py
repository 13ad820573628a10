"""Events and functions chosen by module, whether or not that is loaded yet."""

import re

import pytest
from harness import ours
from harness.ftrace import each, settings, state

CLIENT = ["9p:9p_client_req", "9p:9p_client_res"]


@pytest.mark.kernels("6.1", "7")
def test_events_are_chosen_by_their_module(guest):
    command = "trace-cmd set -e :mod:9pnet -v -e '*_dump:mod:9pnet' -e '9p:*_ref:mod:9pnet'"
    assert sorted(*settings(guest, command, "set_event")) == CLIENT
    none, glob, waiting = each(
        guest,
        [f"trace-cmd set -e '{pattern}'" for pattern in ("sched:mod:9pnet", "a*:mod:x", ":mod:x")],
    )
    assert "no such event" in none.refusal()
    assert "must be loaded" in glob.refusal()
    if guest.kernel == "6.1":
        assert "needs kernel 6.14" in waiting.refusal()
    else:
        assert "no module 'x' is loaded" in waiting.expect(0).err
        assert sorted(*settings(guest, "trace-cmd set -v -e :mod:x", "set_event")) == CLIENT


@pytest.mark.kernels("7")
def test_a_recording_waits_for_a_module_and_leaves_nothing_waiting(guest):
    before = state(guest)
    # nlmon has no events, and absent never comes.
    done = guest.run("""
        trace-cmd record -e scsi_dispatch_cmd_start:mod:scsi_mod -e :mod:nlmon -e :mod:absent \
            -p function -l 'scsi_add_host*:mod:scsi_mod' -l '*:mod:absent' \
            modprobe -a nlmon scsi_debug
    """)
    assert state(guest) == before
    guest.run("modprobe -r nlmon scsi_debug || :")
    assert done.err.count("no module") == 5 and not re.search("changed|unloaded", done.err)
    shown = ours("report", guest.fetch("trace.dat")).out
    assert set(re.findall(r" function: +(\S+)", shown)) == {"scsi_add_host_with_dma"}
    assert re.search(r" scsi_dispatch_cmd_start: .*INQUIRY", shown)
