"""The guest gives every test the same start, or the other tests prove nothing."""

import pytest
from harness import FIXTURES, debian_tree, new_stock, run_in_tree
from harness.ftrace import both_kernels


@both_kernels
def test_reset_undoes_what_a_script_left(guest):
    state = """
        cd $T; cat current_tracer set_event trace_options trace_clock dynamic_events; ls instances
        cut -d' ' -f1 /proc/modules; grep -c cgroup2 /proc/mounts || :
    """
    before = guest.run(state).out
    sleeper = guest.run("""
        mkdir $T/instances/left
        echo sched_process_fork >$T/set_event
        echo p:left vfs_read >$T/dynamic_events
        echo mono >$T/trace_clock
        echo 1 >$T/options/stacktrace
        modprobe brd
        mkdir -p /tmp/groups; mount -n -t cgroup2 none /tmp/groups; mkdir -p /tmp/groups/left/below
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


@pytest.mark.long
@pytest.mark.kernels("7+unstable")
def test_the_newer_stock_runs_in_a_guest_and_offline(guest):
    version = new_stock("--version", status=None).out
    assert "version 3." in version and "3.1.6" not in version
    assert guest.run("stock --version", status=None).out.split()[1:3] == version.split()[1:3]
    assert "sched_switch" in new_stock("report", FIXTURES / "demo.dat").out
    assert run_in_tree(debian_tree("unstable"), "ls", "-A", "/sys/kernel").out == ""
    assert "sched:sched_switch" in guest.run("trace-cmd list -e sched_switch").out
