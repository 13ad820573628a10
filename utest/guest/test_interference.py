"""What others do to the tracing of a recording is refused, or said and stored."""

import re
import struct

import pytest
from harness import ours, stock
from harness.recordings import FEW_SYMBOLS, RECORDING, events

pytestmark = FEW_SYMBOLS
OFF, EMPTIED, SETTING, ADDED = 1, 2, 3, 4
TO_THE_END = 2**64 - 1


def changes(path):
    """(kind, from, seen, until, buffer, file) of each change, read as file-format.md says."""
    ours("convert", "--compression", "none", "-i", path, "-o", "plain.dat", status=None)
    with open("plain.dat", "rb") as file:
        rest = file.read().partition(b"tracing-changes\0")[2]
    blob = rest[8 : 8 + int.from_bytes(rest[:8], "little")]
    return [
        (*struct.unpack("<BQQQ", numbers), buffer.decode(), name.decode())
        for numbers, buffer, name in re.findall(rb"(.{25})([^\0]*)\0([^\0]*)\0", blob, re.S)
    ]


def test_reset_refuses_a_recorded_buffer_unless_forced(guest):
    guest.run(f"{RECORDING} recording -e sched_process_exec; echo $pid >pid")
    refusal = guest.run("trace-cmd reset", status=1).refusal()
    assert "another trace-cmd is recording it" in refusal and "--force" in refusal
    said = guest.run(
        """
        grep -q sched_process_exec $T/set_event; test ! -s complaints
        trace-cmd reset --force
        kill $(<pid); trace-cmd reset
        cat complaints
        """
    ).out
    assert "someone else disabled events" in said
    stored = changes(guest.fetch("trace.dat"))
    assert (SETTING, TO_THE_END, "set_event") in [(c[0], c[3], c[5]) for c in stored]


@pytest.mark.kernels(
    "6.12", *(pytest.param(kernel, marks=pytest.mark.long) for kernel in ("6.1", "7"))
)
def test_each_change_is_stored_with_its_times_and_survives_edits(guest):
    guest.run(
        f"""{RECORDING}
        recording -e sched_process_exec -B extra -e sched_process_exit --rotate 1h
        X=$T/instances/extra
        said() {{ wait_for grep -q "$1" complaints; }}
        echo 1 >$T/tracing_on
        echo before >$X/trace_marker
        kill -USR1 $pid; wait_for test -e trace.dat.1
        echo 0 >$X/tracing_on; said 'extra: tracing_on'
        echo 1 >$X/tracing_on; echo after >$X/trace_marker
        echo 'pid == 1' >$T/events/sched/sched_process_exec/filter; said filter
        echo 0 >$T/events/sched/sched_process_exec/filter
        echo 1 >$T/events/sched/sched_process_fork/enable; said 'enabled more'
        echo 0 >$T/tracing_on; echo 1 >$T/tracing_on; said '(tracing_on'
        : >$T/trace; said '(trace)'
        (:)
        kill $pid; wait $pid
        """
    )
    first, last = guest.fetch("trace.dat.1"), guest.fetch("trace.dat")
    assert changes(first) == []
    stored = changes(last)
    assert [(c[0], c[4], c[5]) for c in stored] == [
        (OFF, "extra", "tracing_on"),
        (SETTING, "", "events/sched/sched_process_exec/filter"),
        (ADDED, "", "set_event"),
        (OFF, "", "tracing_on"),
        (EMPTIED, "", "trace"),
    ]
    assert [c[3] == TO_THE_END for c in stored] == [False, False, True, False, False]
    assert "Changes to tracing:" in ours("report", "--stat", last).out
    assert "sched_process_fork: " in stock("report", last).out

    ours("merge", "-o", "whole.dat", last, first)
    marks = {
        event["fields"]["buf"].strip(): event["ts"]
        for event in events("whole.dat")
        if event["event"] == "print"
    }
    _, since, seen, until, *_ = stored[0]
    assert since < seen and marks["before"] < seen < marks["after"] and seen < until
    assert changes("whole.dat") == stored

    ours("split", "-i", "whole.dat", "-o", "renamed.dat", "--top", "-b", "top", "-B", "extra")
    assert sorted(c[:4] for c in changes("renamed.dat")) == sorted(c[:4] for c in stored)
    assert {c[4] for c in changes("renamed.dat")} == {"top", "extra"}
    ours("merge", "-o", "two.dat", "renamed.dat", "--offset", "whole.dat=1000", "whole.dat")
    moved = (OFF, since + 1000, seen + 1000, until + 1000, "whole/extra", "tracing_on")
    assert {moved, (*stored[0][:4], "renamed/extra", "tracing_on")} <= set(changes("two.dat"))


@pytest.mark.kernels("6.12-rt")
@pytest.mark.parametrize(
    "ending",
    ["kill -9 $pid", "trace-cmd reset --force; kill $pid; wait $pid"],
    ids=["killed", "reset"],
)
def test_a_recording_keeps_the_worst_latency_so_far(guest, ending):
    guest.run(
        f"""{RECORDING}
        recording -p wakeup -d
        wait_for sh -c 'trace-cmd report 2>/dev/null | grep -q "latency: "'
        {ending}
        wait_for sh -c 'test -z "$(ls /run/tracereel-0)"'
        """
    )
    report = ours("report", guest.fetch("trace.dat"), status=None).out
    assert re.search(r"# wakeup latency trace.*# latency: [1-9]\d* us", report, re.S)
