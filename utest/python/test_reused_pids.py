"""Events and tables name a reused pid's tasks as a report does."""

import sys

import pyarrow
import pytest
from harness import BUILD, shared_file
from harness.many_tasks import many_tasks, peak_megabytes
from tracecmd import Trace


def test_events_and_tables_have_each_owners_name():
    names = [f"c{n}" for n in range(400)]
    with Trace(shared_file("cases/pid-reuse.dat")) as trace:
        assert [event.comm for event in trace.events("print")] == names
        assert pyarrow.table(trace.table("print"))["comm"].to_pylist() == names


@pytest.mark.long
def test_iterating_over_400000_tasks_takes_under_150_megabytes():
    script = "import sys, tracecmd; assert all(e.comm for e in tracecmd.Trace(sys.argv[1]))"
    env = {"PYTHONPATH": str(BUILD / "python")}
    peak = peak_megabytes("-c", script, many_tasks(), program=sys.executable, env=env)
    print(peak)
    assert peak < 150
