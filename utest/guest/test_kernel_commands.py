"""stop, restart, clear, reset, list, show, stat, snapshot, stack, mark and options."""

import re

from harness.ftrace import SHELL, every_kernel, quick_on, settings, state

SWITCHES = "tracing_on", "instances/a/tracing_on", "instances/b/tracing_on"
TWO_BUFFERS = "mkdir $T/instances/{a,b}\n"


def test_stop_and_restart_choose_their_buffers(guest):
    def switches(script):
        return "".join(line for [line] in settings(guest, script, *SWITCHES))

    assert switches(TWO_BUFFERS + "trace-cmd stop") == "011"
    assert switches("trace-cmd restart; trace-cmd stop -B a") == "101"
    assert switches("trace-cmd stop -a") == "100"
    assert switches("trace-cmd restart -B b; trace-cmd stop -t -B a") == "001"
    assert switches("trace-cmd restart -a -t") == "111"
    assert "no such buffer 'c'" in guest.run("trace-cmd stop -B c", status=None).refusal()


def test_mark_writes_and_clear_empties_the_chosen_buffers(guest):
    def marked(script):
        traces = settings(guest, script, "trace", "instances/a/trace", "instances/b/trace")
        return [[line.rpartition(": ")[2] for line in trace] for trace in traces]

    marks = "trace-cmd mark two -words; trace-cmd mark -B a in a; trace-cmd mark -B b in b"
    assert marked(TWO_BUFFERS + marks) == [["two -words"], ["in a"], ["in b"]]
    assert marked("trace-cmd clear -B a") == [["two -words"], [], ["in b"]]
    assert marked("trace-cmd clear") == [[], [], ["in b"]]
    assert marked("trace-cmd mark again; trace-cmd clear -a") == [[], [], []]
    assert "stopped" in guest.run("trace-cmd stop; trace-cmd mark x", status=None).refusal()


@every_kernel
def test_reset_takes_everything_back(guest):
    guest.run("echo local >$T/trace_clock")
    before = state(guest)
    guest.run(
        """
        trace-cmd sqlhist -e -n woke 'SELECT s.pid FROM sched_waking AS s
            JOIN sched_switch AS e ON s.pid = e.next_pid'
        trace-cmd start -p function -l vfs_read -l vfs_write:traceoff:99999 -n vfs_open \\
            -g vfs_read --max-graph-depth 3 -P 1 -c -T -C mono -M 1 -d \\
            --dynamic-event 'e:t/e synthetic.woke' -e t:e \\
            -e sched_switch -f 'next_pid > 1' -R enable_event:sched:sched_waking
        trace-cmd stop
        trace-cmd reset
        """
    )
    assert state(guest) == before
    assert settings(guest, "", "trace") == [[]]


def test_reset_options_apply_to_the_buffers_before_them(guest):
    guest.run("trace-cmd start -e signal -B a -e signal -B b -e signal -B c -e signal")
    top, a, [size], c = settings(
        guest,
        "trace-cmd reset -B a -b 4096 -B b -d -B absent; test ! -e $T/instances/b",
        "set_event",
        "instances/a/set_event",
        "instances/a/buffer_size_kb",
        "instances/c/set_event",
    )
    assert (len(top), a, len(c)) == (2, [], 2)
    assert 4096 <= int(size) < 4104
    assert "cannot be deleted" in guest.run("trace-cmd reset -a -t -d", status=2).refusal()
    top, [size] = settings(guest, "trace-cmd reset -b 1M -a -d", "set_event", "buffer_size_kb")
    assert (top, guest.run("trace-cmd list -B").out) == ([], "No buffer instances defined\n")
    assert 1024 <= int(size) < 1032


@quick_on("6.1")
def test_reset_k_spares_kinds_of_dynamic_event(guest):
    def kept(script):
        [lines] = settings(guest, script, "dynamic_events")
        return [line.split()[0].partition("/")[2] for line in lines]

    guest.run(
        """
        printf '%s\\n' 'p:t/k vfs_read' 'r:t/kr vfs_read' 'p:t/u /tmp/bin/trace-cmd:0x1000' \\
            'r:t/ur /tmp/bin/trace-cmd:0x1000' 's:s u64 n' 'e:t/e sched.sched_switch' \\
            >$T/dynamic_events
        """
    )
    assert kept("trace-cmd reset -k all") == ["k", "kr", "u", "ur", "s", "e"]
    assert kept("trace-cmd reset -k kprobe -k uretprobe -k synth -k eprobe") == [
        "k",
        "ur",
        "s",
        "e",
    ]
    assert kept("trace-cmd reset -k kretprobe -k uprobe") == []


def test_reset_passes_over_optional_files_that_the_kernel_lacks(guest):
    script = """
        unshare -m bash -ec '
            mount -t tmpfs bare $T; mkdir $T/per_cpu
            echo 0 >$T/tracing_on; echo function >$T/current_tracer; echo old >$T/trace
            trace-cmd reset -t -a
            cat $T/tracing_on $T/current_tracer $T/trace'
    """
    assert guest.run(script).out == "1nop"


@quick_on("6.1")
def test_lists_agree_with_stock(guest):
    flags = ["-e", "-e sched_.*up", "-s", "-t", "-p", "-o", "-C", "-P", "-O", "-e sched_switch -F"]
    flags += ["-e sched_waking -F --full", "-e sched_switch -l", "-e sched_switch -R", "-B"]
    flags += ["-e ftrace:print -F", "-e ^signal$"]
    guest.run(TWO_BUFFERS)

    def listings(program):
        script = "".join(f"{program} list {each}; echo @@\n" for each in flags)
        parts = guest.run(script).out.split("@@\n")
        return dict(zip(flags, (sorted(filter(None, part.splitlines())) for part in parts)))

    ours, stock = listings("trace-cmd"), listings("stock")
    for listing in ours, stock:
        listing["-O"] = [line for line in listing["-O"] if "desc:" not in line]
        listing["-C"] = listing["-C"][0].removesuffix(" tsc2nsec")
    assert all(ours.values())
    assert ours == stock


def test_list_gives_an_overview_and_functions_with_prototypes(guest):
    overview = guest.run("trace-cmd list").lines
    assert {"event systems:", "events:", "sched:sched_switch", "tracers:", "options:"} < {*overview}
    assert guest.run("trace-cmd list -e '^sched_switch$'").lines == ["sched:sched_switch"]
    assert guest.run("trace-cmd list -o 'sym-a.*r$'").lines == ["nosym-addr"]
    assert guest.run("trace-cmd list -f '^vfs_read$'").lines == ["vfs_read"]
    kernel, module = guest.run(r"trace-cmd list --proto -f '^vfs_read$\|^p9_client_read '").lines
    assert kernel == "vfs_read(struct file *file, char *buf, size_t count, loff_t *pos)"
    assert module.startswith("p9_client_read(struct p9_fid *fid, u64 offset,")
    assert "zstd" in guest.run("trace-cmd list -c").out
    assert "option:\tparent" in guest.run("trace-cmd options").out


def test_show_prints_each_setting(guest):
    files = {
        "--tracing_on": "tracing_on",
        "--current_tracer": "current_tracer",
        "--buffer_size": "buffer_size_kb",
        "--buffer_total_size": "buffer_total_size_kb",
        "--buffer_subbuf_size": "buffer_subbuf_size_kb",
        "--buffer_percent": "buffer_percent",
        "--ftrace_filter": "set_ftrace_filter",
        "--ftrace_notrace": "set_ftrace_notrace",
        "--ftrace_pid": "set_ftrace_pid",
        "--graph_function": "set_graph_function",
        "--graph_notrace": "set_graph_notrace",
        "--cpumask": "tracing_cpumask",
        "--max_latency": "tracing_max_latency",
        "--trigger sched_switch": "events/sched/sched_switch/trigger",
        "--hist sched:sched_switch": "events/sched/sched_switch/hist",
    }
    expected = "".join(f"echo $T/{file}; cat $T/{file}\n" for file in files.values())
    assert guest.run(f"trace-cmd show -f {' '.join(files)}").out == guest.run(expected).out


def test_show_reads_a_buffer_a_cpu_or_the_pipe(guest):
    guest.run(
        TWO_BUFFERS
        + """
        taskset -c 0 trace-cmd mark -B a zero
        taskset -c 1 trace-cmd mark -B a one
        """
    )

    def markers(script):
        return [line.split()[-1] for line in guest.run(script).lines if "mark_write" in line]

    assert markers("trace-cmd show") == []
    assert markers("trace-cmd show -B a") == ["zero", "one"]
    assert markers("trace-cmd show -B a -c 1") == ["one"]
    piped = "trace-cmd show -B a -p >out & wait_for grep -q one out; kill $!; wait; cat out"
    assert markers(piped) == ["zero", "one"]
    assert markers("trace-cmd show -B a") == []


def test_a_snapshot_freezes_the_buffer_until_cleared_or_freed(guest):
    frozen = guest.run(
        TWO_BUFFERS
        + """
        taskset -c 1 trace-cmd mark -B a early
        trace-cmd snapshot -B a -s
        trace-cmd mark -B a late
        trace-cmd snapshot -B a
        """
    ).out
    assert "early" in frozen
    assert "late" not in frozen
    assert guest.run("trace-cmd show -B a -s").out == frozen
    assert "early" not in guest.run("trace-cmd snapshot -B a -c 0").out
    assert "early" in guest.run("trace-cmd snapshot -B a -r -c 0; trace-cmd snapshot -B a -c 1").out
    assert "is allocated" in guest.run("trace-cmd snapshot -B a -r; trace-cmd snapshot -B a").out
    assert "is freed" in guest.run("trace-cmd snapshot -B a -f; trace-cmd snapshot -B a").out


@quick_on("6.1")
def test_stat_shows_what_differs_from_the_defaults(guest):
    idle = guest.run("trace-cmd stat").out
    assert "Events:\n All disabled\n" in idle
    assert not any(word in idle for word in ("Tracer", "Filter", "Clock", "mask", "Options"))
    shown = guest.run(
        """
        trace-cmd start -p function -l vfs_read -C mono -M 1 --dynamic-event 'p:t/k vfs_open' \\
            -e signal -e sched_switch -f 'next_pid == 1' -R 'stacktrace if next_pid == 1' \\
            -B a -e sched_waking
        trace-cmd stop -B a
        trace-cmd stat -t -B a -o
        """
    ).out
    stock = guest.run(SHELL + "stock stat -t -B a; tidy").lines
    without_options = re.sub(r"^Options:\n(   .*\n)+", "", shown, flags=re.M)
    assert [*filter(None, without_options.splitlines())] == [
        line for line in stock if line and line != "Error reading stack tracer status"
    ]
    top, instance = shown.split("Instance: a\n")
    for part in (
        "Tracer: function\n",
        " Individual systems:\n   signal\n Individual events:\n    sched\n        sched_switch\n",
        'Filters:\n  sched:sched_switch "next_pid == 1"\n',
        'Triggers:\n  sched:sched_switch "stacktrace:unlimited if next_pid == 1"\n',
        "Function Filter:\n   vfs_read\n",
        "Kprobe events:\n   p:t/k vfs_open\n",
        "Clock: mono\n",
        "CPU mask: 1\n",
        "   nostacktrace\n",
        "Tracing is enabled\n",
        "Instances:\n a\n",
    ):
        assert part in top
    assert "        sched_waking\n" in instance
    assert "Tracing is disabled\n" in instance


def test_the_stack_tracer_finds_a_deepest_stack_and_forgets_it(guest):
    script = """
        echo 'vfs_*' >$T/stack_trace_filter
        trace-cmd stack --start; trace-cmd stack; trace-cmd stack --stop
        : >$T/stack_trace_filter
    """
    running = guest.run(script).out
    assert running.startswith("(stack tracer running)\n")
    assert " vfs_" in running
    stopped = guest.run(f"{SHELL}trace-cmd stack --reset; trace-cmd stack; lines stack_max_size")
    assert (stopped.lines[0], stopped.lines[-1]) == ("(stack tracer not running)", "0")
