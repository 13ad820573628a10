"""record, extract and stream on a real kernel."""

import bisect
import json
import re

import pytest
from harness import ours, stock
from harness.ftrace import both_kernels, every_kernel
from harness.recordings import FEW_SYMBOLS, RECORDING, events, marks, named

QUIET = "-e sched_process_exec"


@both_kernels
def test_each_of_100000_markers_is_recorded_once(guest):
    done = guest.run(f"trace-cmd record -b 8M {QUIET} markers 100000")
    trace = guest.fetch("trace.dat")

    assert re.search(r"^10000\d events, 0 lost; \d\.\d MiB in trace.dat$", done.out, re.M)
    for report in ours("report", trace), stock("report", trace):
        assert sorted(marks(report)) == list(range(100_000))
        assert set(re.findall(r"markers-\d+ +\[(\d+)\]", report.out)) == {"000", "001"}
    assert guest.run("ls").lines == ["trace.dat"]


@pytest.mark.parametrize(
    ("flags", "header"),
    [
        ("", b"7\0"),
        ("--layout linked --level 9", b"7\0"),
        ("--compression none", b"7\0"),
        ("--file-version 6", b"6\0"),
    ],
)
@FEW_SYMBOLS
def test_stock_reads_splits_and_converts_every_form(guest, flags, header):
    guest.run(f"trace-cmd record {flags} -e sched_switch -B side -e sched_waking markers 500")
    trace = guest.fetch("trace.dat")
    start = trace.read_bytes()[:24]
    report = stock("report", trace)

    assert start[10:12] == header
    assert (b"zstd" in start) == ("none" not in flags and "6" not in flags)
    assert marks(report) == marks(ours("report", trace)) == list(range(500))
    assert len(report.lines) == len(ours("report", trace).lines)
    assert "side:" in report.out
    stock("dump", "-i", trace)
    stock("convert", "-i", trace, "-o", "converted.dat", "--compression", "none")
    assert marks(stock("report", "converted.dat")) == list(range(500))
    stock("split", "-i", trace, "-o", "piece")
    assert marks(stock("report", "piece.1")) == list(range(500))


@FEW_SYMBOLS
def test_the_buffers_of_a_recording_share_a_clock(guest):
    done = guest.run(f"""
        echo mono >$T/trace_clock
        trace-cmd record -q {QUIET} -B side {QUIET} cat $T/instances/side/trace_clock
    """)
    assert "[mono]" in done.out


@FEW_SYMBOLS
def test_the_recorders_threads_stay_out_of_the_trace(guest):
    guest.run("""
        trace-cmd record -e syscalls --sync-interval 50ms sleep 0.3
        trace-cmd record -e syscalls --sync-interval 50ms --no-filter -o all.dat sleep 0.3
    """)

    def ours_in(name):
        return {e["comm"] for e in events(guest.fetch(name)) if e["comm"].startswith("tcmd-")}

    assert not ours_in("trace.dat")
    assert "tcmd-commit" in ours_in("all.dat")


def test_without_rights_it_says_what_is_needed(guest):
    done = guest.run("setpriv --reuid 65534 trace-cmd record -e sched -o /tmp/x true", status=1)
    assert "root" in done.refusal()


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("true", "nothing to trace"),
        ("-e sched -o /dev/null true", "not a regular file"),
        ("-e sched -o /nowhere/x.dat true", "/nowhere/x.dat: No such file"),
        ("-e sched --file-version 6 --compression zstd true", "cannot be compressed"),
        ("-e sched --exit-status", "needs a command"),
        ("-e sched -H nonsense true", "is not START,FIELD"),
        ("-e sched -C counter --date true", "counts nanoseconds"),
    ],
)
def test_a_recording_that_cannot_be_made_is_refused(guest, words, message):
    assert message in guest.run(f"trace-cmd record {words}", status=None).refusal()
    assert guest.run("ls; cat $T/set_event").out == ""


@FEW_SYMBOLS
def test_quiet_and_stderr_leave_stdout_to_the_command(guest):
    quiet = guest.run(f"trace-cmd record -q {QUIET} echo hello")
    aside = guest.run(f"trace-cmd record --stderr {QUIET} echo hello")

    assert (quiet.out, quiet.err) == ("hello\n", "")
    assert aside.out == "hello\n"
    assert "0 lost" in aside.err


@FEW_SYMBOLS
def test_the_commands_exit_status_is_shown_stored_and_passed_on(guest):
    shown = guest.run(f"trace-cmd record {QUIET} sh -c 'exit 7'")
    trace = guest.fetch("trace.dat")

    assert "sh exited with status 7" in shown.out
    assert "exit status: 7" in ours("report", "--stat", trace).out
    assert "exit status: 7" in stock("report", "--stat", trace).out
    guest.run(f"trace-cmd record --exit-status {QUIET} sh -c 'exit 7'", status=7)
    guest.run(f"trace-cmd record --exit-status {QUIET} sh -c 'kill -9 $$'", status=137)


@FEW_SYMBOLS
def test_date_and_offset_shift_the_times(guest):
    done = guest.run(f"""
        date +%s; trace-cmd record -q --date {QUIET} markers 1; date +%s
        trace-cmd record -q --ts-offset 5000000000000000 -o late.dat {QUIET} markers 1
    """)
    before, after = map(int, done.lines)

    assert before <= named(guest.fetch("trace.dat"), "print")[0]["ts"] / 1e9 <= after + 1
    assert 5e15 < named(guest.fetch("late.dat"), "print")[0]["ts"] < 5.1e15


@FEW_SYMBOLS
def test_tsc2nsec_shows_cycles_as_nanoseconds(guest):
    done = guest.run(
        f"""
        trace-cmd record -q -C tsc2nsec {QUIET} markers 2 500000 || exit
        trace-cmd record -q -C x86-tsc --tsc2nsec -o flag.dat {QUIET} markers 2 500000
    """,
        status=None,
    )
    if "stable cycle counter" in done.err:
        pytest.skip("this guest's kernel does not trust its cycle counter")

    for name in "trace.dat", "flag.dat":
        found = re.findall(
            r"([\d.]+): print: .* at ([\d.]+)", stock("report", guest.fetch(name)).out
        )
        (first, first_said), (second, second_said) = (map(float, pair) for pair in found)
        assert second - first == pytest.approx(second_said - first_said, abs=0.2)


@FEW_SYMBOLS
def test_the_command_runs_as_the_user_asked_for(guest):
    assert guest.run(f"trace-cmd record -q --user nobody {QUIET} id -un").out == "nobody\n"


@FEW_SYMBOLS
def test_the_agent_takes_its_priority_and_can_poll(guest):
    done = guest.run(f"""{RECORDING}
        agent() {{ dirname $(grep -l trace-agent /proc/$pid/task/*/comm); }}
        recording -r 7 -s 5000 {QUIET}
        cut -d' ' -f40,41 $(agent)/stat
        markers 300; kill $pid; wait $pid; mv trace.dat resting.dat
        recording --poll {QUIET}
        markers 300
        grep -c 'State:.R' $(agent)/status
        kill $pid; wait $pid
    """)

    assert done.lines == ["7 1", "1"]
    for name in "resting.dat", "trace.dat":
        assert marks(ours("report", guest.fetch(name))) == list(range(300))


@FEW_SYMBOLS
def test_temp_keeps_the_working_file_elsewhere(guest):
    done = guest.run(f"""
        echo earlier >trace.dat
        trace-cmd record -q --temp /dev/shm {QUIET} \
            sh -c 'markers 10; cat trace.dat; ls /dev/shm | wc -l'
        ls /dev/shm; cat trace.dat.old
    """)

    assert done.lines == ["earlier", "1", "earlier"]
    assert marks(ours("report", guest.fetch("trace.dat"))) == list(range(10))


@FEW_SYMBOLS
def test_daemonize_returns_once_tracing_and_keeps_a_pid_file(guest):
    guest.run(f"""
        said=$(trace-cmd record --daemonize {QUIET})
        markers 10
        kill -INT $(</var/run/trace-cmd-record.pid)
        wait_for test ! -e /var/run/trace-cmd-record.pid
    """)

    assert marks(ours("report", guest.fetch("trace.dat"))) == list(range(10))
    assert "shced" in guest.run("trace-cmd record --daemonize -e shced", status=None).refusal()


def test_profile_and_hooks_trace_what_the_report_needs(guest):
    hook = "hrtimer_expire_entry,hrtimer/hrtimer_expire_exit,hrtimer,sp"
    guest.run(f"""
        trace-cmd record --profile -p nop -F sleep 0.1
        trace-cmd record --profile -S -H {hook} -o hook.dat sleep 0.1
    """)
    hooked = guest.fetch("hook.dat")

    assert {"sched_switch", "kernel_stack", "sys_enter", "page_fault_user"} <= {
        event["event"] for event in events(guest.fetch("trace.dat"))
    }
    assert {event["event"] for event in events(hooked)} == {
        "hrtimer_expire_entry",
        "hrtimer_expire_exit",
        "kernel_stack",
    }
    assert "Event: hrtimer_expire_entry" in stock("report", "--profile", hooked).out


def test_used_symbols_keep_the_report_in_under_100_kb(guest):
    guest.run("""
        trace-cmd record --symbols used -e sched_process_exec -o empty.dat true
        trace-cmd start -e kmalloc -e hrtimer_start -e sched_switch -T -b 40; sleep 0.1
        trace-cmd stop; trace-cmd extract --symbols used; trace-cmd reset
        trace-cmd record -e sched_process_exec -o whole.dat true
    """)
    trace, whole = guest.fetch("trace.dat"), guest.fetch("whole.dat")
    symbols = [line.split() for line in ours("report", "-f", whole).lines]
    names = sorted((int(words[0], 16), words[1]) for words in symbols if len(words) > 1)
    frames = set(re.findall(r"=> (\S+) \((\w+)\)", ours("report", trace).out))

    assert guest.fetch("empty.dat").stat().st_size < 100_000
    assert len(frames) > 20
    for name, address in frames:
        start = names[bisect.bisect(names, (int(address, 16) + 1,)) - 1][0]
        assert names[bisect.bisect_left(names, (start, name))] == (start, name)


@FEW_SYMBOLS
def test_extract_touches_only_the_buffers_named(guest):
    done = guest.run("""
        mkdir $T/instances/{a,b}
        fill() { markers 3; for n in a b; do markers 5 0 $T/instances/$n/trace_marker; done; }
        left() { for d in $T $T/instances/{a,b}; do grep -c ': mark' $d/trace || :; done | xargs; }
        fill; trace-cmd extract -q -B a -o a.dat; left
        trace-cmd extract -q -a -o rest.dat; left
        fill; trace-cmd extract -q -a -t -o all.dat; left
    """)

    def buffers(name):
        return sorted(event["buffer"] for event in events(guest.fetch(name)))

    assert done.lines == ["3 0 5", "3 0 0", "0 0 0"]
    assert buffers("a.dat") == ["a"] * 5
    assert buffers("rest.dat") == ["b"] * 5
    assert buffers("all.dat") == [""] * 6 + ["a"] * 5 + ["b"] * 5


@FEW_SYMBOLS
def test_extract_keeps_the_buffer_if_it_cannot_write(guest):
    guest.run("markers 3; trace-cmd extract -o /nowhere/x.dat", status=1)
    guest.run("trace-cmd extract")
    assert marks(stock("report", guest.fetch("trace.dat"))) == [0, 1, 2]


@FEW_SYMBOLS
def test_extract_reads_a_snapshot(guest):
    guest.run("""
        markers 4; echo 1 >$T/snapshot; markers 2
        trace-cmd extract -s -o snapshot.dat; trace-cmd extract; echo 0 >$T/snapshot
    """)

    assert marks(ours("report", guest.fetch("snapshot.dat"))) == [0, 1, 2, 3]
    assert marks(ours("report", guest.fetch("trace.dat"))) == [0, 1]


@every_kernel
@FEW_SYMBOLS
def test_stream_prints_events_in_order_while_they_happen(guest):
    done = guest.run(f"""
        trace-cmd stream {QUIET} >out \
            bash -c 'markers 1000; wait_for grep -q "mark 999" out; echo seen >&2'
        cat out
    """)

    assert marks(done) == list(range(1000))
    assert re.search(r"^ +markers-\d+ +\[001\] .* mark 100$", done.out, re.M)
    assert done.err.startswith("seen\n")


@FEW_SYMBOLS
def test_stream_gives_json_and_ends_with_its_reader(guest):
    done = guest.run(f"""
        set -o pipefail
        trace-cmd stream -q {QUIET} --format json markers 100000 10000 | head -n 2
        cat $T/set_event
    """)

    assert [json.loads(line)["event"] for line in done.lines] == ["sched_process_exec", "print"]


@FEW_SYMBOLS
def test_a_repeated_signal_ends_a_stream_whose_reader_is_stuck(guest):
    guest.run(f"""
        mkfifo pipe; exec 3<>pipe
        trace-cmd stream {QUIET} sh -c 'markers 5000; : >written; exec sleep 1000' >pipe & pid=$!
        wait_for test -e written
        gone() {{ ! kill $pid; }}; wait_for gone
        wait_for sh -c '! grep -q . $T/set_event'
    """)


@pytest.mark.kernels("6.12-rt")
def test_a_latency_tracer_is_recorded_and_extracted_as_text(guest):
    guest.run("""
        trace-cmd record -p wakeup -d chrt 5 sleep 0.1
        trace-cmd start -p wakeup -d; chrt 5 sleep 0.1; trace-cmd stop
        trace-cmd extract -p wakeup -O sym-addr -o extracted.dat
        trace-cmd reset
    """)

    for name in "trace.dat", "extracted.dat":
        for reader in ours, stock:
            text = reader("report", guest.fetch(name)).out
            assert "wakeup latency trace" in text
            assert re.search(r"latency: [1-9]\d* us", text)
    assert "local output" in guest.run("trace-cmd stream -p wakeup true", status=1).refusal()


@pytest.mark.kernels("6.12-rt")
@pytest.mark.parametrize("tracer", ["hwlat", "osnoise", "timerlat"])
def test_a_noise_tracer_is_recorded_as_events(guest, tracer):
    guest.run(f"""{RECORDING}
        recording -p {tracer} --sync-interval 200ms --symbols used
        wait_for sh -c 'trace-cmd report 2>&1 | grep -q " {tracer}: "'
        kill $pid; wait $pid
    """)

    assert named(guest.fetch("trace.dat"), tracer)
    assert guest.run("cat $T/current_tracer").out == "nop\n"
