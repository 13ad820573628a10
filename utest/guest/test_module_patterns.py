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
    done = guest.run("""
        trace-cmd record -e :mod:bridge -e :mod:absent -p function -l 'br_dev_*:mod:bridge' \
            -l '*:mod:absent' sh -c '
                modprobe bridge; ip link add br0 type bridge; ip link del br0; sleep 1'
    """)
    assert state(guest) == before
    assert done.err.count("no module") == 4 and not re.search("changed|unloaded", done.err)
    shown = ours("report", guest.fetch("trace.dat")).out
    functions = set(re.findall(r" function: +(\S+)", shown))
    assert "br_dev_setup" in functions and all(name.startswith("br_dev_") for name in functions)
    assert re.search(r" fdb_delete: +br_dev br0 ", shown)
