"""A recording outlives signals, full disks and power cuts, and a flight recorder loses nothing."""

import random
import re

import pytest
from harness import Guest, ours, stock
from harness.ftrace import both_kernels
from harness.recordings import FEW_SYMBOLS, RECORDING, SETUID, marks

QUIET = "-e sched_process_exec"
PROMISED_S = 2
PAUSE_US = 5000
NO_RECORDER_LEFT = "wait_for sh -c '! grep -qs ^trace-cmd /proc/[0-9]*/comm'"


@pytest.fixture(scope="module")
def counted_guest():
    """Its time counts instructions, so a busy host cannot make a commit late."""
    with Guest("6.12", clock="instructions") as guest:
        yield guest


def interrupt(guest, after_s, flags="", then=""):
    """Kill a recorder that long into a run of markers. Return the seconds since boot by then."""
    done = guest.run(f"""{RECORDING}
        recording {QUIET} {flags}
        markers 1000000 {PAUSE_US} & writer=$!
        sleep {after_s:.3f}
        read -r now _ </proc/uptime; kill -9 $pid
        {then}
        kill $writer; echo $now
        wait_for sh -c '! grep -q . $T/set_event'
    """)
    return float(done.out)


def assert_holds_all_but_the_last_seconds(trace, after_s, end_s):
    report = ours("report", trace)
    times = [float(at) for at in re.findall(r"mark \d+ at ([\d.]+)", report.out)]

    assert "cut short" in report.err
    assert marks(stock("report", trace)) == marks(report)
    old = [n for n, at in zip(marks(report), times, strict=True) if at <= end_s - PROMISED_S]
    assert old == list(range(len(old)))
    assert len(set(marks(report))) == len(times)
    assert max(times, default=end_s - after_s) >= end_s - PROMISED_S
    assert all("markers-" in line for line in report.lines if ": mark " in line)


@pytest.mark.parametrize("kills", [3, pytest.param(50, marks=pytest.mark.long)])
def test_a_killed_recording_opens_and_holds_all_older_than_2_s(counted_guest, kills):
    counted_guest.reset()
    moments = random.Random(kills)
    for kill in range(kills):
        after_s = moments.uniform(2.1, 5) if kill % 3 else moments.uniform(0, 2.1)
        end_s = interrupt(counted_guest, after_s)
        assert_holds_all_but_the_last_seconds(counted_guest.fetch("trace.dat"), after_s, end_s)
    counted_guest.run(NO_RECORDER_LEFT)


def test_a_power_cut_costs_no_more_than_a_kill(counted_guest):
    """A copy of the device below a file system holds only the writes that were synced."""
    counted_guest.reset()
    counted_guest.run("""
        modprobe -a loop ext4 crc32c_generic
        truncate -s 16M image; mkfs.ext4 -q image; mkdir disk
        mount -o loop,commit=600 image disk
    """)
    end_s = interrupt(
        counted_guest, 3.7, "-o disk/trace.dat", then="echo unsynced >disk/witness; cp image cut"
    )
    done = counted_guest.run("""
        wait_for umount disk; mount -o loop cut disk
        ls disk; cp disk/trace.dat .; umount disk
    """)

    assert "witness" not in done.out
    assert_holds_all_but_the_last_seconds(counted_guest.fetch("trace.dat"), 3.7, end_s)


@pytest.mark.parametrize("signal", ["INT", "TERM", "HUP"])
@FEW_SYMBOLS
def test_a_signal_finishes_the_file(guest, signal):
    done = guest.run(f"""{RECORDING}
        recording {QUIET}; markers 300; kill -{signal} $pid; wait $pid
        cat $T/set_event
    """)
    report = ours("report", guest.fetch("trace.dat"))

    assert (marks(report), report.err, done.out) == (list(range(300)), "", "")


@FEW_SYMBOLS
def test_a_stop_ends_the_command_too(guest):
    done = guest.run(f"trace-cmd record {QUIET} sh -c 'kill $PPID; exec sleep 1000'")
    assert "killed by signal 15" in done.out


@pytest.mark.parametrize("command", ["no-such-program", "./not-a-program"])
@FEW_SYMBOLS
def test_a_command_that_cannot_run_leaves_the_earlier_file_untouched(guest, command):
    guest.run("echo '#!/nowhere' >not-a-program; chmod +x not-a-program; echo earlier >trace.dat")

    assert command in guest.run(f"trace-cmd record {QUIET} {command}", status=1).refusal()
    assert guest.run("ls; cat trace.dat $T/set_event").lines == [
        "not-a-program",
        "trace.dat",
        "earlier",
    ]


@FEW_SYMBOLS
def test_an_earlier_file_moves_to_old(guest):
    done = guest.run(f"echo earlier >trace.dat; trace-cmd record -q {QUIET} true; cat *.old")
    assert done.out == "earlier\n"


@FEW_SYMBOLS
def test_a_second_recorder_leaves_the_file_of_the_first_alone(guest):
    done = guest.run(f"""{RECORDING}
        recording {QUIET}; markers 5
        trace-cmd record {QUIET} true || echo refused
        kill $pid; wait $pid; ls trace.dat*
    """)

    assert done.lines == ["refused", "trace.dat"]
    assert "another trace-cmd is recording to trace.dat" in done.err
    assert marks(ours("report", guest.fetch("trace.dat"))) == list(range(5))


@FEW_SYMBOLS
def test_a_file_that_is_replaced_meanwhile_is_written_again(guest):
    done = guest.run(f"""{RECORDING}
        recording --layout linked --symbols used {QUIET}; markers 5
        rm trace.dat; echo other >trace.dat
        kill $pid; wait $pid; cat trace.dat.old; cat complaints >&2
    """)

    assert (done.out, "written again" in done.err) == ("other\n", True)
    assert marks(ours("report", guest.fetch("trace.dat"))) == list(range(5))


@pytest.mark.parametrize(
    ("room", "count"), [("1800k", 10_000_000), ("2200k", 1000)], ids=["tracing", "finishing"]
)
def test_a_full_disk_leaves_a_readable_file_and_fails(guest, room, count):
    done = guest.run(
        f"""
        mkdir disk; mount -t tmpfs -o size={room} small disk; echo earlier >disk/trace.dat
        trap 'cp disk/* .; umount disk' EXIT
        trace-cmd record -b 4M {QUIET} -o disk/trace.dat markers {count}
        """,
        status=1,
    )
    trace = guest.fetch("trace.dat")
    kept = marks(ours("report", trace))

    assert "No space left on device" in done.err
    assert "0 lost" not in done.out
    assert len(kept) == len(set(kept)) >= 1000
    assert marks(stock("report", trace)) == kept
    assert guest.run("cat *.old $T/set_event; ls *.part || :").out == "earlier\n"


@FEW_SYMBOLS
def test_losses_reach_stderr_and_the_file_even_when_quiet(guest):
    script = "kill -STOP $PPID; markers 20000; kill -CONT $PPID"
    done = guest.run(
        f"""
        trace-cmd record -q --fail-on-loss -b 8 {QUIET} sh -c '
            until [ -e trace.dat ]; do sleep 0.1; done; {script}; sleep 0.1'
        """,
        status=4,
    )
    trace = guest.fetch("trace.dat")
    report = ours("report", trace)
    lost = [int(count) for count in re.findall(r"CPU \d lost (\d+) events", done.err)]

    assert len(lost) == 2
    assert 20_000 <= sum(lost) + len(marks(report)) < 20_020
    assert "EVENTS DROPPED" in report.out
    assert all(f"overrun: {count}\n" in ours("report", "--stat", trace).out for count in lost)


@FEW_SYMBOLS
def test_m_keeps_the_newest_pages_of_each_cpu(guest):
    guest.run("""
        trace-cmd record -m 64 -b 4M --sync-interval 100ms -e signal_generate sh -c '
            taskset 2 bash -c "echo lonely >$T/trace_marker"
            taskset 1 bash -c "for i in {0..19999}; do echo mark \\$i; done >$T/trace_marker"'
    """)
    report = stock("report", guest.fetch("trace.dat"))
    kept = marks(report)

    assert kept == list(range(kept[0], 20_000))
    assert 500 < len(kept) <= 64 * 1024 // 28
    assert "lonely" in report.out
    assert guest.run("ls").lines == ["trace.dat"]


def test_a_killed_flight_recorder_opens_and_recovers(counted_guest):
    counted_guest.reset()
    end_s = interrupt(counted_guest, 20, "-m 8")
    trace = counted_guest.fetch("trace.dat")
    report = ours("report", trace)
    ours("recover", "-i", trace, "-o", "clean.dat")

    assert min(marks(report)) > 0
    assert float(re.findall(r" at ([\d.]+)", report.out)[-1]) >= end_s - PROMISED_S
    assert marks(stock("report", "clean.dat")) == marks(report)


def pieces(guest):
    names = guest.run("ls -v trace.dat.[0-9]*").lines
    return names, [guest.fetch(name) for name in [*names, "trace.dat"]]


@pytest.mark.parametrize("limit", ["30K", "700ms"])
@FEW_SYMBOLS
def test_rotation_loses_and_repeats_nothing(guest, limit):
    guest.run(f"""
        trace-cmd record --rotate {limit} -b 4M {QUIET} bash -c '
            markers 30000; wait_for test -e trace.dat.2'
    """)
    _, files = pieces(guest)
    reports = [ours("report", path) for path in files]
    ours("merge", "-o", "whole.dat", *files)

    assert sorted(n for report in reports for n in marks(report)) == list(range(30_000))
    assert not any(report.err for report in reports)
    assert marks(stock("report", "whole.dat")) == list(range(30_000))


@FEW_SYMBOLS
def test_sigusr1_cuts_a_file_and_keep_removes_only_its_own(guest):
    guest.run(f"""{RECORDING}
        echo earlier >trace.dat.4
        recording --keep 3 --symbols used {QUIET}
        for n in 5 6 7 8; do markers $n; kill -USR1 $pid; wait_for test -e trace.dat.$n; done
        markers 9; kill $pid; wait $pid
    """)
    names, files = pieces(guest)

    assert names == ["trace.dat.4", "trace.dat.7", "trace.dat.8"]
    assert [len(marks(stock("report", path))) for path in files[1:]] == [7, 8, 9]


def test_setuid_traces_but_opens_files_and_runs_commands_as_the_user(guest):
    done = guest.run(f"""{SETUID}
        as_user record -q -e sched_process_exec -T -o home/a.dat grep ^Uid /proc/self/status
        as_user start -e sched_switch; as_user stop; as_user extract -q -o home/b.dat
        as_user reset
        stat -c %u home/*.dat
        cp home/a.dat secret
        as_user record -e sched -o secret/b.dat true || echo refused
        as_user report secret/a.dat || echo refused
        as_user record -e sched --user root -o home/c.dat true || echo refused
        ls secret; cat $T/set_event
    """)

    assert done.out.split() == ["Uid:", *["65534"] * 6, *["refused"] * 3, "a.dat"]
    assert "=> bprm_execve" in ours("report", guest.fetch("home/a.dat")).out


@both_kernels
def test_setuid_sets_uprobes_only_on_functions_of_files_that_the_user_can_read(guest):
    done = guest.run(f"""{SETUID}
        cp $(which probed) secret; cp secret/probed home
        for blank in ' ' $'\\v' $'\\xa0'; do
            as_user set --dynamic-event "p:g/a$blank$PWD/secret/probed:0x1000 x=%ax" || echo refused
        done
        as_user set --dynamic-event "p:g/a $PWD/home/probed:0x1001(0x4000)" || echo refused
        as_user start --probe uprobe:secret/probed:probed_sum || echo refused
        cat $T/dynamic_events
        as_user start --probe uprobe:home/probed:probed_sum home/probed hello
        grep -c probed_sum_entry $T/trace; as_user reset
    """)

    assert done.lines == [*["refused"] * 5, "1"]


@FEW_SYMBOLS
def test_setuid_sends_a_recording_as_the_user(guest):
    done = guest.run(f"""{SETUID}
        trace-cmd listen --bind 127.0.0.1 -p 7777 -d secret 2>log & listener=$!
        wait_for grep -q :1E61 /proc/net/tcp /proc/net/tcp6
        head -c 32 /dev/urandom >secret/key
        as_user record {QUIET} -N 127.0.0.1:7777 --key secret/key true || echo refused
        as_user record -q {QUIET} -N 127.0.0.1:7777 true
        kill $listener; wait $listener; mv secret/*.dat sent.dat
    """)

    assert done.lines == ["refused"]
    assert "secret/key: Permission denied" in done.err
    assert "filename=/usr/bin/true" in ours("report", guest.fetch("sent.dat")).out
