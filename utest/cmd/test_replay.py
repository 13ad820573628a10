"""replay: a file through the live merge, at its recorded pace."""

import json
import subprocess
import time
from pathlib import Path

import pytest
from harness import TRACE_CMD, ours, shared_file
from harness.datfile import Trace, busy_trace
from harness.workloads import graph_trace, mixed_trace

TRACE = Path("trace.dat")
S = 10**9


def markers(*times):
    trace = Trace()
    for number, ts in enumerate(times):
        trace.marker(number % 2, S + ts, f"m{number}")
    return trace.write(TRACE)


@pytest.mark.parametrize("speed", ["max", "40"])
@pytest.mark.parametrize(
    "words", ["", "--format json", "--format csv", "--from +1s --to +2s -t", "-F print --cpu 1"]
)
def test_replay_prints_what_report_prints(speed, words):
    trace = Trace(cpus=3)
    trace.instance("one")
    busy_trace(6000, trace=trace, losses=True).write(TRACE)
    expected = ours("report", *words.split()).lines
    assert len(expected) > 100
    assert ours("replay", "--speed", speed, *words.split()).lines == expected


@pytest.mark.parametrize("speed", ["max", "1"])
def test_function_graph_folds_as_in_a_report(speed):
    graph_trace(20_000).write(TRACE)
    assert ours("replay", "--speed", speed).lines == ours("report").lines


@pytest.mark.parametrize("name", ["instances-6.12", "lost-6.1", "graph-6.12", "empty-6.1"])
def test_real_traces_replay_as_they_report(name):
    path = shared_file(f"kernel/{name}.dat")
    assert ours("replay", "--speed", "max", path).raw == ours("report", path).raw


def test_no_event_comes_before_its_time():
    markers(0, 300_000_000, 600_000_000)
    start = time.monotonic()
    with subprocess.Popen([TRACE_CMD, "replay", "--speed", "2"], stdout=subprocess.PIPE) as child:
        arrivals = [time.monotonic() - start for _ in child.stdout][1:]
    assert len(arrivals) == 3 and arrivals[1] >= 0.15 and arrivals[2] >= 0.3


@pytest.mark.parametrize("words,first", [([], "m0"), (["--from", "+1h"], "m1")])
def test_an_event_comes_without_waiting_for_later_or_earlier_ones(words, first):
    markers(0, 3600 * S, 7200 * S)
    with subprocess.Popen([TRACE_CMD, "replay", *words], stdout=subprocess.PIPE) as child:
        lines = [child.stdout.readline(), child.stdout.readline()]
        child.terminate()
    assert lines[1].split()[-1].decode() == first


def test_a_replay_ends_with_its_window():
    markers(0, 1000, 3600 * S)
    assert len(ours("replay", "--to", "+10ms", timeout=60).lines) == 3


def test_laps_repeat_the_window_while_time_runs_on():
    markers(0, 1000, 3000, 9000)
    words = "replay --loop=3 --from +1us --to +3us --format json"
    times = [json.loads(line)["ts"] - S for line in ours(*words.split()).lines]
    assert times == [lap * 1_002_000 + ts for lap in range(3) for ts in (1000, 3000)]
    assert ours("replay", "--loop=2").out.count("cpus=") == 1


def test_an_endless_loop_ends_when_its_reader_leaves():
    markers(0, 1000)
    with subprocess.Popen([TRACE_CMD, "replay", "--loop"], stdout=subprocess.PIPE) as child:
        assert all(child.stdout.readline() for _ in range(20))
        child.stdout.close()
        child.wait(60)


def test_damage_and_losses_set_the_exit_status():
    data = busy_trace(3000, losses=True).write(TRACE, 6).read_bytes()
    ours("replay", "--speed", "max", "--fail-on-loss", status=4)
    TRACE.write_bytes(data[:-9000])
    assert ours("replay", "--speed", "max", status=3).raw == ours("report", status=3).raw


@pytest.mark.parametrize("words", ["--speed 0", "--speed fast", "--loop=0", "-i a b"])
def test_bad_arguments_are_refused(words):
    markers(0)
    assert ours("replay", *words.split(), status=2).refusal()


def test_speculation_keeps_the_same_events_as_in_a_report():
    mixed_trace(3000).write(TRACE)
    words = ["--begin", "sys_enter", "--commit", "sys_exit:ret<0", "--discard", "sys_exit"]
    kept = ours("report", *words).lines
    assert 100 < len(kept) < 1500
    assert ours("replay", "--speed", "max", *words).lines == kept
