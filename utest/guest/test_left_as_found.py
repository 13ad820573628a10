"""A recording leaves the kernel, and other people's tracing, as it found them."""

import itertools

import pytest
from harness import ours
from harness.ftrace import SHELL, both_kernels, each, every_kernel, quick_on, state

# Touches nearly everything that a plan can.
EVERYTHING = (
    "-p function -l vfs_read -l vfs_write:stacktrace -n vfs_open --func-stack -b 200 -C mono -M 1"
    " -T -O nooverwrite -P 1 -c --cmdlines-size 20000"
    " -e sched_switch -f 'next_pid > 0' -R enable_event:signal:signal_deliver"
    " --dynamic-event 'p:t/open vfs_open' -e t:open"
    " --sql 'woke=SELECT s.pid FROM sched_waking AS s JOIN sched_switch AS e ON s.pid = e.next_pid'"
    " -B extra -e woke"
)
HELPERS = f"""{SHELL}
    tracing() {{ [[ -s trace.dat && $(<$T/tracing_on) == 1 ]]; }}
    gone() {{ ! grep -qs "($1) [^Z]" /proc/[0-9]*/stat; }}
    guardian() {{ grep -ls '(tracereel-guard)' /proc/[0-9]*/stat | cut -d/ -f3; }}
"""


@every_kernel
def test_settings_that_were_lying_idle_are_put_back(guest):
    guest.run(
        """
        cd $T
        echo 'next_pid == 5' >events/sched/sched_switch/filter
        echo vfs_mkdir p9_client_read >set_ftrace_filter
        echo 2 >set_event_pid
        echo 100 >per_cpu/cpu1/buffer_size_kb
        echo 0 >tracing_on
        """
    )
    before = state(guest), guest.run("cat $T/per_cpu/*/buffer_size_kb").out
    guest.run(f"trace-cmd record {EVERYTHING} true")
    assert (state(guest), guest.run("cat $T/per_cpu/*/buffer_size_kb").out) == before
    guest.run(SHELL + "tidy; echo 1408 >$T/buffer_size_kb")


@both_kernels
def test_after_sigkill_the_guardian_restores_the_kernel_and_leaves(guest):
    victim = "$!" if guest.kernel == "6.1" else "-- -$!"  # the process, or its whole group
    before = state(guest)
    guest.run(
        f"""{HELPERS}
        set -m
        trace-cmd record {EVERYTHING} &
        wait_for tracing
        test -n "$(guardian)" -a -d $T/instances/extra
        kill -9 {victim}
        wait_for gone tracereel-guard
        gone trace-cmd
        test -z "$(ls /run/tracereel-0)"
        """
    )
    assert state(guest) == before


def test_if_the_guardian_died_too_the_next_run_restores_the_kernel(guest):
    before = state(guest)
    guest.run(
        f"""{HELPERS}
        trace-cmd record -b 200 -P 1 --dynamic-event 'p:t/k vfs_open' -e t:k -B x -e signal &
        wait_for tracing
        kill -9 $(guardian); wait_for gone tracereel-guard
        kill -9 $!; wait
        """
    )
    assert state(guest) != before
    again = guest.run("trace-cmd record -e signal sh -c 'echo mine >$T/trace_marker'")
    assert "which was killed" in again.err
    assert "private" not in again.err
    assert state(guest) == before
    assert "mine" in ours("report", guest.fetch("trace.dat")).out


def test_a_journal_is_trusted_only_in_a_private_directory_and_for_tracing_files(guest):
    script = r"""
        boot=$(</proc/sys/kernel/random/boot_id)
        journal() { printf '%s\n\0V%s\0%s\0' $boot $2 $3 >$1/journal-1; }
        echo safe >victim
        mkdir -m 700 /run/tracereel-0
        for path in $PWD/victim ../../..$PWD/victim; do
            journal /run/tracereel-0 $path changed
            trace-cmd set -O markers
        done
        journal /run/tracereel-0 tracing_on 0
        chown nobody /run/tracereel-0
        trace-cmd set -O markers
        cat victim $T/tracing_on
        chown root /run/tracereel-0
        trace-cmd set -O markers
        cat $T/tracing_on
        rm -r /tmp/tracereel-0
    """
    assert guest.run(script).lines == ["safe", "1", "0"]


@both_kernels
def test_someone_elses_tracing_is_left_alone(guest):
    guest.run(
        """
        cd $T
        echo vfs_mkdir >set_ftrace_filter; echo function >current_tracer; echo 1 >options/stacktrace
        echo 'sig == 63' >events/signal/filter; echo signal >set_event; echo theirs >trace_marker
        """
    )
    before = state(guest)
    recorded = guest.run("trace-cmd record -q -e sched_process_exec -b 100 /bin/true")
    assert "in use (the function tracer is set)" in recorded.err
    assert "private" in recorded.err
    assert state(guest) == before
    assert "theirs" in guest.run("cat $T/trace").out
    report = ours("report", guest.fetch("trace.dat")).out
    assert "filename=/bin/true" in report
    assert not any(word in report for word in ("theirs", "tracereel", "kernel_stack"))
    guest.run("echo 0 >$T/events/signal/filter")


@pytest.mark.kernels("6.1")
def test_what_needs_the_busy_top_buffer_is_refused_unless_forced(guest):
    guest.run("echo signal >$T/set_event; echo theirs >$T/trace_marker")
    before = state(guest)
    graph = "-p function_graph -l vfs_read -F cat /proc/version"
    refusal = guest.run(f"trace-cmd record {graph}", status=None).refusal()
    assert "in use" in refusal
    assert "--force" in refusal
    assert state(guest) == before
    assert "theirs" in guest.run("cat $T/trace; test ! -e trace.dat").out

    guest.run(f"trace-cmd record --force {graph}")
    assert "vfs_read()" in ours("report", guest.fetch("trace.dat")).out
    assert state(guest) == before


@quick_on("6.1")
def test_two_recorders_at_once_both_get_every_event(guest):
    before = state(guest)
    ran = guest.run(
        f"""{HELPERS}
        trace-cmd record -e sys_enter_write -f 'count == 77' &
        wait_for tracing
        trace-cmd start -e signal || echo start was refused
        trace-cmd record --force -o forced.dat -e signal true || echo force was refused
        trace-cmd record -o second.dat -e sys_enter_write -f 'count == 77' \\
            dd if=/dev/zero of=/dev/null bs=77 count=1000 status=none
        kill -TERM $!; wait
        """
    )
    assert {"start was refused", "force was refused"} <= {*ran.lines}
    assert "another trace-cmd is recording it" in ran.err
    for name in "trace.dat", "second.dat":
        assert ours("report", guest.fetch(name)).out.count("sys_enter_write") == 1000
    assert state(guest) == before


@quick_on("6.1")
def test_an_existing_buffer_outlives_the_recording_and_k_keeps_the_set_up(guest):
    script = f"""{SHELL}
        mkdir $T/instances/old
        trace-cmd record -q -B old -e signal -B new -e signal true
        ls $T/instances
        trace-cmd record -q -k -e signal_deliver -B new -e signal true
        ls $T/instances
        for file in set_event tracing_on set_event_notrace_pid; do lines $file; done
    """
    assert guest.run(script).lines == ["old", "new", "old", "signal:signal_deliver", "0"]


@quick_on("6.1")
def test_capital_k_records_on_top_of_the_present_set_up(guest):
    guest.run("trace-cmd start -e sched_process_exec; trace-cmd mark earlier")
    before = state(guest)
    guest.run("trace-cmd record -K -e sched_process_exit /bin/true")
    report = ours("report", guest.fetch("trace.dat")).out
    assert all(word in report for word in ("earlier", "filename=/bin/true", "sched_process_exit"))
    assert state(guest) == before


def test_a_mistyped_recording_changes_neither_the_kernel_nor_the_file(guest):
    before = state(guest)
    guest.run("echo earlier >trace.dat")
    typos = "-p function -l vfs_raed", "-e sched_switch -f 'prev_pd == 1'", "-p funtion"
    for failed in each(guest, [f"trace-cmd record {options} true" for options in typos]):
        assert failed.status in (1, 2)
        assert "did you mean" in failed.err
    assert state(guest) == before
    assert guest.run("cat trace.dat").out == "earlier\n"


def test_a_set_up_that_is_stopped_and_drained_is_borrowed_unless_a_trigger_waits(guest):
    guest.run("cd $T; echo signal_deliver >set_event; echo 0 >tracing_on; : >trace")
    before = state(guest)
    guest.run("trace-cmd record -e sched_process_exit sh -c 'echo mine >$T/trace_marker'")
    assert "mine" in ours("report", guest.fetch("trace.dat")).out
    assert state(guest) == before
    script = f"""{SHELL}
        echo 'traceon if next_pid == 99999' >$T/events/sched/sched_switch/trigger
        trace-cmd record -e signal true
        tidy
    """
    assert "in use (sched:sched_switch has a trigger)" in guest.run(script).err


def test_the_limits_of_someone_elses_function_graph_are_neither_changed_nor_unsaid(guest):
    guest.run(
        """
        mkdir $T/instances/theirs; echo 1 >$T/max_graph_depth; cd $T/instances/theirs
        echo vfs_mkdir >set_ftrace_filter; echo function_graph >current_tracer
        """
    )
    graph = "trace-cmd record -p function_graph -l vfs_read"
    refused, warned = each(
        guest, [f"{graph} --max-graph-depth 5 true", f"{graph} cat $T/max_graph_depth"]
    )
    assert "would bind too" in refused.refusal()
    assert "bind this trace too" in warned.err
    assert (warned.status, warned.lines[0]) == (0, "1")


def test_a_reader_of_the_pipe_keeps_its_markers(guest):
    script = """
        exec 3<$T/trace_pipe
        trace-cmd record -e signal sh -c 'echo theirs >$T/trace_marker' 3<&-
        read -r -t 60 -u 3 line; echo "$line"
    """
    ran = guest.run(script)
    assert "reading its trace_pipe" in ran.err
    assert ran.lines[-1].endswith("theirs")


@pytest.mark.long
@both_kernels
def test_a_kill_at_any_step_of_the_set_up_or_the_undoing_is_made_good(guest):
    """Each round kills the recorder when its journal grows past, or shrinks below, a size."""
    before = state(guest)
    for growing, size in itertools.product([True, False], range(60, 1500, 120)):
        guest.run(
            f"""{HELPERS}
            journal() {{ stat -c %s /run/tracereel-0/* 2>/dev/null || echo 0; }}
            trace-cmd record {EVERYTHING} &
            until (($(journal) > {size})) || tracing; do :; done
            if (({int(not growing)})); then
                wait_for tracing
                kill -TERM $!
                while (($(journal) > {size})); do :; done
            fi
            kill -9 $! || true
            wait
            wait_for gone tracereel-guard
            rm -f trace.dat*
            """
        )
        assert state(guest) == before, f"growing={growing}, at {size} bytes"


@quick_on("6.1")
def test_under_setuid_the_user_can_kill_the_recorder_but_not_its_guardian(guest):
    before = state(guest)
    script = f"""{HELPERS}
        mkdir -m 777 open; cd open; install -m 4755 "$(type -p trace-cmd)" .
        nobody="setpriv --reuid 65534 --regid 65534 --clear-groups"
        $nobody ./trace-cmd record -q -e signal -b 200 &
        wait_for tracing
        $nobody kill -9 $(guardian) || echo the guardian is safe
        $nobody ls /run/tracereel-0 || echo the journal is safe
        $nobody kill -9 $!
        wait_for gone tracereel-guard
    """
    assert guest.run(script).lines == ["the guardian is safe", "the journal is safe"]
    assert state(guest) == before
