"""The guest gives every test the same start, or the other tests prove nothing."""

import pytest


@pytest.mark.kernels("6.1", "6.12")
def test_reset_undoes_what_a_script_left(guest):
    state = (
        "cd $T; cat current_tracer set_event trace_options trace_clock dynamic_events; ls instances"
    )
    before = guest.run(state).out
    sleeper = guest.run("""
        mkdir $T/instances/left
        echo sched_process_fork >$T/set_event
        echo p:left vfs_read >$T/dynamic_events
        echo mono >$T/trace_clock
        echo 1 >$T/options/stacktrace
        touch file
        sleep 1000 &
        echo $!
    """).out.strip()
    assert guest.run(state).out != before
    guest.reset()
    assert guest.run(state).out == before
    assert guest.run("ls").out == ""
    guest.run(f"kill -0 {sleeper}", status=1)
    assert guest.run("uname -r").out.startswith(guest.kernel + ".")
