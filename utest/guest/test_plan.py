"""What each option of a plan does to the kernel, by way of start and set."""

import pytest
from harness import ours, stock
from harness.ftrace import SHELL, both_kernels, each, every_kernel, quick_on, settings, state

SWITCH = "events/sched/sched_switch"


@every_kernel
def test_events_are_selected_by_name_system_and_glob(guest):
    [events] = settings(
        guest,
        "trace-cmd start -e sched_switch -e timer:hrtimer_start -e signal -e '*fence:*_signaled'"
        " -e 'softirq_e*' -e kmem/kfree",
        "set_event",
    )
    assert set(events) == {
        "sched:sched_switch",
        "timer:hrtimer_start",
        "signal:signal_generate",
        "signal:signal_deliver",
        "dma_fence:dma_fence_signaled",
        "irq:softirq_entry",
        "irq:softirq_exit",
        "kmem:kfree",
    }


def test_all_less_what_follows_v(guest):
    on, offered = settings(
        guest,
        "trace-cmd set -B all -e all -v -e '[0-9a-r]*:' -e 's[d-z]*:' -e '[t-z]*:' -e '*stat*'",
        "instances/all/set_event",
        "available_events",
    )
    assert "sched:sched_switch" in on
    assert set(on) == {e for e in offered if e.startswith("sc") and "stat" not in e}


@every_kernel
def test_filters_join_and_triggers_need_not_enable_their_event(guest):
    filters, trigger, enable = settings(
        guest,
        "trace-cmd start -e sched_waking -f 'pid > 1' -f 'prio < 100'"
        " -v -e sched_switch -R 'traceoff if next_pid == 99999'",
        "events/sched/sched_waking/filter",
        f"{SWITCH}/trigger",
        f"{SWITCH}/enable",
    )
    assert filters == ["(pid > 1) && (prio < 100)"]
    assert trigger == ["traceoff:unlimited if next_pid == 99999"]
    assert enable == ["0*"]
    guest.run(SHELL + "tidy")


def test_a_filter_on_a_system_binds_the_events_that_have_its_fields(guest):
    started = guest.run("trace-cmd start -e sched -f 'prev_pid == 1'")
    assert "are not filtered" in started.err
    assert settings(guest, "", f"{SWITCH}/filter", "events/sched/sched_waking/filter") == [
        ["prev_pid == 1"],
        ["none"],
    ]
    guest.run(SHELL + "tidy")


def test_i_skips_events_that_the_kernel_lacks(guest):
    script = "trace-cmd start -i -e no_such_event -f 'x > 1' -e sched_switch"
    assert settings(guest, script, "set_event") == [["sched:sched_switch"]]


@every_kernel
def test_function_filters_take_names_globs_and_regexes(guest):
    tracer, traced, spared, stacks = settings(
        guest,
        "trace-cmd start -p function -l vfs_read -l 'vfs_writ?' -l '^vfs_[mr][km]dir$'"
        " -n vfs_rmdir --func-stack; true; trace-cmd stop",
        "current_tracer",
        "set_ftrace_filter",
        "set_ftrace_notrace",
        "options/func_stack_trace",
    )
    assert (tracer, spared, stacks) == (["function"], ["vfs_rmdir"], ["1"])
    assert set(traced) == {"vfs_read", "vfs_write", "vfs_mkdir", "vfs_rmdir"}
    shown = guest.run("trace-cmd show; echo 0 >$T/options/func_stack_trace").out
    assert "vfs_read <-" in shown
    assert "<stack trace>" in shown


@quick_on("6.1")
def test_module_limits_function_filters(guest):
    [whole] = settings(guest, "trace-cmd set --module 9pnet_virtio", "set_ftrace_filter")
    [part] = settings(guest, "trace-cmd set --module 9pnet -l '*_read'", "set_ftrace_filter")
    assert whole and all(line.endswith(" [9pnet_virtio]") for line in whole)
    assert part and all(line.endswith("_read [9pnet]") for line in part)


def test_graph_options_and_n_hides_all_that_a_function_calls(guest):
    script = """
        trace-cmd start -p function_graph -l 'vfs_*' -g vfs_read -n vfs_open -n 'vfs_[m]kdir' \\
            --max-graph-depth 2
    """
    files = "set_graph_function", "set_graph_notrace", "set_ftrace_notrace", "max_graph_depth"
    assert settings(guest, script, "current_tracer", *files) == [
        ["function_graph"],
        ["vfs_read"],
        ["vfs_open"],
        ["vfs_mkdir"],
        ["2"],
    ]
    guest.run("echo nop >$T/current_tracer; : >$T/set_graph_notrace")


@every_kernel
def test_buffer_settings_go_to_the_latest_buffer_and_the_clock_to_all(guest):
    top_mask, mask, clock, events, top_events, stacks, overwrite = settings(
        guest,
        "trace-cmd start -C mono -e irq_handler_exit -M 1 -B x -e signal_deliver -M 0x2 -T"
        " -O nooverwrite",
        "tracing_cpumask",
        "instances/x/tracing_cpumask",
        "instances/x/trace_clock",
        "instances/x/set_event",
        "set_event",
        "instances/x/options/stacktrace",
        "instances/x/options/overwrite",
    )
    assert (top_mask, mask, stacks, overwrite) == (["1"], ["2"], ["1"], ["0"])
    assert "[mono]" in clock[0]
    assert (top_events, events) == (["irq:irq_handler_exit"], ["signal:signal_deliver"])
    assert settings(guest, "trace-cmd set -M -1", "tracing_cpumask") == [["3"]]


def test_buffer_size_takes_units_and_a_bare_number_is_kib(guest):
    for size, kib in ("10M", 10240), ("100", 100):
        [[shown]] = settings(guest, f"trace-cmd start -e signal -b {size}", "buffer_size_kb")
        assert kib <= int(shown) < kib + 8


def test_subbuf_and_cmdlines_sizes(guest):
    [before] = settings(guest, "", "saved_cmdlines_size")
    subbuf, [names] = settings(
        guest,
        "trace-cmd set --cmdlines-size 20000 -B x --subbuf-size 16",
        "instances/x/buffer_subbuf_size_kb",
        "saved_cmdlines_size",
    )
    guest.run(f"echo {before[0]} >$T/saved_cmdlines_size")
    assert subbuf == ["16"]
    assert int(names) >= 20000


@pytest.mark.kernels("6.1")
def test_what_an_older_kernel_lacks_is_refused_by_name(guest):
    before = state(guest)
    assert "6.8" in guest.run("trace-cmd set --subbuf-size 16", status=None).refusal()
    refusal = guest.run("trace-cmd start -B x -p function_graph", status=None).refusal()
    assert "only in the top buffer" in refusal
    assert state(guest) == before


def test_pids_and_their_children(guest):
    files = "set_event_pid", "set_ftrace_pid", "options/event-fork", "options/function-fork"
    [events, *others] = settings(guest, "trace-cmd start -e signal -P 2,3 -P 4", *files)
    assert [events, *others] == [["2", "3", "4"], ["2", "3", "4"], ["0"], ["0"]]
    assert settings(guest, "trace-cmd start -e signal -P 1 -c", *files) == [["1"]] * 4
    script = "trace-cmd set -P 2; trace-cmd set -K -P 3"
    assert settings(guest, script, "set_event_pid") == [["2", "3"]]


def test_f_traces_only_the_command_and_c_adds_its_children(guest):
    def programs(flags):
        script = f"""
            trace-cmd start -e sched_process_exec {flags} sh -c '/bin/true; :'
            /bin/false || trace-cmd show
        """
        lines = guest.run(script).lines
        return [line.split("filename=")[1].split()[0] for line in lines if "filename=" in line]

    assert programs("-F") == ["/usr/bin/sh"]
    assert programs("-F -c") == ["/usr/bin/sh", "/bin/true"]


@both_kernels
@pytest.mark.parametrize(
    "then",
    [
        "trace-cmd record -e sched_process_exec /bin/true later; trace-cmd report",
        "trace-cmd start -e sched_process_exec; /bin/true later; trace-cmd show",
        "trace-cmd reset; echo sched_process_exec >$T/set_event; /bin/true later; trace-cmd show",
    ],
    ids=["record", "start", "reset"],
)
def test_a_pid_filter_whose_tasks_have_all_gone_is_lifted(guest, then):
    """Such a filter lists nothing, as if it were off, and lets no event through."""
    guest.run("""
        trace-cmd start -e signal -F -c sh -c :
        : >$T/set_event
        emptied() { [[ -z $(<$T/set_event_pid)$(<$T/set_ftrace_pid) ]]; }
        wait_for emptied
    """)
    assert "filename=/bin/true" in guest.run(then).out
    assert settings(guest, "", "set_ftrace_pid") == [["no pid"]]


def test_following_children_leaves_no_emptied_pid_filter(guest):
    script = """
        trace-cmd record -e signal -F -c sh -c '/bin/true; :'
        echo sched_process_exec >$T/set_event; /bin/true later; trace-cmd show
    """
    assert "filename=/bin/true" in guest.run(script).out


def test_a_command_runs_as_the_user_given_and_fork_does_not_wait(guest):
    assert guest.run("trace-cmd set -q --stderr --user nobody id -un").out == "nobody\n"
    script = """
        mkfifo gate
        trace-cmd start -e signal --fork sh -c 'read word <gate; echo $word >heard'
        echo hello >gate
        wait_for test -s heard
    """
    guest.run(script, timeout=120)


def test_d_and_capital_d_turn_function_tracing_off_until_a_tracer_is_started(guest):
    def switches(flags):
        script = f"trace-cmd start {flags}; lines options/function-trace"
        return guest.run(f"{SHELL}{script}; cat /proc/sys/kernel/ftrace_enabled").lines

    assert switches("-e signal -d") == ["0", "1"]
    assert switches("-e signal -D") == ["0", "0"]
    assert switches("-p function -l vfs_read") == ["1", "1"]


def test_start_wipes_the_last_set_up_unless_capital_k_is_given(guest):
    first = "trace-cmd start -e sched_switch -f 'next_pid > 0' -R stacktrace -P 1 bash -c "
    first += "'echo hi >$T/trace_marker'; "
    files = "set_event", f"{SWITCH}/filter", f"{SWITCH}/trigger", "set_event_pid", "trace"
    events, kept_filter, trigger, pids, trace = settings(
        guest, first + "trace-cmd start -K -e signal_deliver", *files
    )
    assert sorted(events) == ["sched:sched_switch", "signal:signal_deliver"]
    assert (kept_filter, trigger, pids) == (["next_pid > 0"], ["stacktrace:unlimited"], ["1"])
    assert any(line.endswith(": hi") for line in trace)

    *wiped, trace = settings(guest, "trace-cmd start -e sched_switch", *files)
    assert wiped == [["sched:sched_switch"], ["none"], [], []]
    assert not any(line.endswith(": hi") for line in trace)


def test_set_changes_only_what_it_names(guest):
    script = """
        trace-cmd start -e signal -B gone -e signal
        trace-cmd stop
        trace-cmd set -e sched_switch -v -e signal_deliver -v -B gone -B new
        echo $T/instances/* >&2
    """
    assert guest.run(script).err == "/sys/kernel/tracing/instances/new\n"
    events, on = settings(guest, "", "set_event", "tracing_on")
    assert (sorted(events), on) == (["sched:sched_switch", "signal:signal_generate"], ["0"])


MISTAKES = {
    "-e sched_swich": "did you mean 'sched_switch'",
    "-e sched:sched_swich": "did you mean 'sched:sched_switch'",
    "-p function -l vfs_raed": "'vfs_read'",
    "-p function --module nosuch*": "no module 'nosuch*'",
    "-p funtion": "did you mean 'function'",
    "-p irqsoff": "CONFIG_IRQSOFF_TRACER",
    "-p function --func-stack": "needs -l",
    "-e signal -C mnoo": "did you mean 'mono'",
    "-e signal -O nooverwirte": "did you mean 'overwrite'",
    "-e signal -R stacktrce": "did you mean 'stacktrace'",
    "-e signal -M 10": "none of this machine's 2 CPUs",
    "-e signal -F": "needs a command",
    "-e signal -c": "needs -F or -P",
    "-e signal no-such-program": "cannot run 'no-such-program'",
    "-e signal -B ../x": "name of a buffer",
    "-e signal -o file": "trace-cmd record",
    "-b 100": "nothing to trace",
    "--dynamic-event 'p:t/u /no/such:0x10' -e t:u": "probe /no/such",
}


def test_a_mistake_is_named_and_changes_nothing(guest):
    guest.run(f"cd $T; echo 1 >{SWITCH}/enable; echo precious >trace_marker; echo 0 >tracing_on")
    before = state(guest)
    results = each(guest, [f"trace-cmd start {options}" for options in MISTAKES])
    for result, words in zip(results, MISTAKES.values()):
        assert words in result.refusal()
    assert state(guest) == before
    assert "precious" in guest.run("cat $T/trace").out


@every_kernel
def test_a_refused_filter_shows_the_kernels_caret_and_changes_nothing(guest):
    guest.run("trace-cmd start -e sched_switch -f 'next_pid > 7'; echo precious >$T/trace_marker")
    before = state(guest)
    failed = guest.run("trace-cmd start -B x -e signal -B '' -e sched_switch -f 'prev_pd == 1'", 2)
    first, command, caret, hint = failed.err.splitlines()
    assert first.endswith("Field not found")
    assert command.index("prev_pd") <= caret.index("^") <= command.index("==")
    assert "did you mean 'prev_pid'" in hint
    assert state(guest) == before
    assert "precious" in guest.run(SHELL + "echo 0 >$T/tracing_on; cat $T/trace; tidy").out


@both_kernels
def test_a_late_refusal_undoes_everything_in_order(guest):
    guest.run(
        "trace-cmd start -p function -l vfs_read -l vfs_write:stacktrace -P 1"
        " -e sched_waking -f 'pid > 7' -R 'traceoff:5 if pid == 99999'"
    )
    before = state(guest)
    failed = guest.run(
        """
        trace-cmd start -b 200 -C mono -M 1 -T -D --cmdlines-size 20000 \\
            --dynamic-event 'p:t/in vfs_read' --dynamic-event 's:met u64 n' \\
            --dynamic-event 'e:t/out synthetic.met n=$n' -e t:out \\
            -e t:in -R 'hist:keys=common_pid:a=common_pid' -B x -e sched_switch -R hist:keys=nope
        """,
        status=2,
    )
    assert "Couldn't find field" in failed.err
    assert "^" in failed.err
    assert state(guest) == before
    guest.run("trace-cmd reset")


def test_a_refused_trigger_spares_the_events_in_the_buffer(guest):
    guest.run("echo precious >$T/trace_marker")
    before = state(guest)
    failed = guest.run("trace-cmd start -C mono -e sched_switch -R 'traceoff if nope == 1'", 2)
    assert f"write to {SWITCH}/trigger: Field not found" in failed.err
    assert state(guest) == before
    assert "precious" in guest.run("cat $T/trace").out


def test_a_marker_can_carry_a_trigger_until_the_next_start(guest):
    script = """
        trace-cmd start -e ftrace:print -R 'traceoff if buf ~ "*late*"'
        echo early >$T/trace_marker; lines tracing_on
        echo too late >$T/trace_marker; lines tracing_on
        trace-cmd start -p nop; lines events/ftrace/print/trigger
    """
    assert guest.run(SHELL + script).lines == ["1", "0"]


def test_without_rights_it_says_what_is_needed(guest):
    nobody = "setpriv --reuid 65534 --regid 65534 --clear-groups"
    commands = "start -e sched", "reset", "stop", "list", "stat", "show"
    for result in each(guest, [f"{nobody} trace-cmd {command}" for command in commands]):
        assert "/sys/kernel/tracing" in result.refusal()
        assert "as root" in result.refusal()


def test_under_setuid_a_uprobe_needs_a_file_that_the_user_can_read(guest):
    guest.run("install -m 4755 /tmp/bin/trace-cmd setuid; install -m 700 /bin/true secret")
    nobody = "setpriv --reuid 65534 --regid 65534 --clear-groups ./setuid"
    commands = (
        'set --dynamic-event "p:t/u $PWD/secret:0x1000"',
        "start --probe uprobe:$PWD/secret:main",
        "list --probes uprobe:$PWD/secret:*",
    )
    by_offset, *by_name = each(guest, [f"{nobody} {command}" for command in commands])
    assert "only root may set a uprobe by offset" in by_offset.refusal()
    for result in by_name:
        assert "secret: Permission denied" in result.refusal()


def test_a_stores_every_format_for_events_that_others_enable(guest):
    late = "sh -c 'echo sched_process_exit >>$T/set_event; /bin/true; echo >$T/set_event'"
    guest.run(f"trace-cmd record -a -e signal_deliver {late}")
    assert "comm=true" in ours("report", guest.fetch("trace.dat")).out


@quick_on("6.1")
def test_no_filter_leaves_the_recorder_in_the_trace(guest):
    def recorder_reads(flags):
        guest.run(f"trace-cmd record {flags} -e sys_enter_splice -e sys_enter_fdatasync sleep 1.5")
        return "sys_enter_" in ours("report", guest.fetch("trace.dat")).out

    assert recorder_reads("--no-filter")
    assert not recorder_reads("")


def test_larger_subbuffers_carry_larger_events(guest):
    guest.run(
        """
        printf %03000d 7 >text
        trace-cmd record --subbuf-size 16 -p nop bash -c 'for i in {1..20}; do cat text; done \\
            >$T/trace_marker'
        """
    )
    trace = guest.fetch("trace.dat")
    for report in ours("report", trace).out, stock("report", trace).out:
        assert report.count("0" * 2999 + "7") == 20
    assert settings(guest, "", "buffer_subbuf_size_kb") == [["4"]]


def test_profile_adds_its_events_and_with_capital_s_only_the_hooks(guest):
    files = "current_tracer", "max_graph_depth", "set_event"
    tracer, depth, events = settings(guest, "trace-cmd start --profile -l vfs_read", *files)
    assert (tracer, depth) == (["function_graph"], ["1"])
    assert {"sched:sched_switch", "irq:softirq_entry"} < {*events}
    hook = "-H hrtimer_expire_entry,hrtimer/hrtimer_expire_exit,hrtimer"
    tracer, _, events = settings(guest, f"trace-cmd start --profile -S {hook}", *files)
    assert tracer == ["nop"]
    assert sorted(events) == ["timer:hrtimer_expire_entry", "timer:hrtimer_expire_exit"]


def test_options_that_only_a_recording_uses_get_a_warning(guest):
    options = "-m 100", "--date", "-a", "-k", "--no-filter", "-s 1000", "-t"
    warnings = guest.run(f"trace-cmd set {' '.join(options)} -e signal_deliver").err.splitlines()
    assert [line.split()[1:5] for line in warnings] == [
        [option.split()[0], "has", "no", "effect,"] for option in options
    ]
    assert settings(guest, "", "set_event") == [["signal:signal_deliver"]]
