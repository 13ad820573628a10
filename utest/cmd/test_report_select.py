"""Choosing records by filter, CPU, buffer and time; an index makes that faster and nothing else."""

import json
import random
import re
from pathlib import Path

import pytest
from harness import ours, shared_file, stock
from harness.datfile import CPUSTAT, MARKER_IP, Trace, busy_trace
from harness.workloads import define_stack, graph_trace

TRACE = Path("trace.dat")
S = 10**9


def events(*words):
    return [line for line in ours("report", "-t", *words).lines if re.search(r"\d: \w+: ", line)]


def ns(line):
    return int("".join(re.search(r"(\d+)\.(\d{9}):", line).groups()))


def seconds(ts):
    return f"{ts // S}.{ts % S:09}"


def sparse_trace():
    """Names that must be learnt, losses, an instance, and a rare event with a stack behind it."""
    trace = Trace(cpus=3)
    trace.instance("one")
    busy_trace(6000, trace=trace, losses=True)
    rare, stack = (
        trace.define("demo", "rare", [("int", "n")], '"n=%d", REC->n'),
        define_stack(trace),
    )
    rng = random.Random(2)
    for cpu, records in list(trace.buffers[""].records.items()):
        for n in range(6):
            at = rng.randrange(len(records))
            trace.add(cpu, records[at].ts, rare, 100 + rng.randrange(60), n=n)
            trace.add(cpu, records[at].ts, stack, caller=[MARKER_IP])
            records[at:at] = [records.pop(), records.pop()][::-1]
    return trace


@pytest.fixture
def indexed():
    ours("index", sparse_trace().write(TRACE, chunk_pages=1))


def test_a_filter_applies_before_or_after_the_input():
    busy_trace(500).write(TRACE)
    wanted = [line for line in events() if " print: " in line]
    assert events("-F", "print", "-i", TRACE) == events("-i", TRACE, "-F", "print") == wanted


def test_a_filter_after_the_input_applies_to_a_real_trace():
    assert len(events("-i", shared_file("public/arm64-idle-tiny.dat"), "-F", "cpu_idle")) == 17


def test_with_several_inputs_a_filter_belongs_to_the_one_before_it():
    for name in "ab":
        busy_trace(200).write(Path(name))

    def kinds(*words):
        return {(line[0], re.search(r"\d: (\w+): ", line)[1]) for line in events(*words)}

    both = {("a", "print"), ("b", "print")}
    assert kinds("-F", "print", "-i", "a", "-i", "b") == both
    assert kinds("-i", "a", "-F", "print", "-i", "b") == both | {("b", "sched_switch")}


def test_filters_after_v_exclude():
    busy_trace(500).write(TRACE)
    assert events("-v", "-F", "print") == events("-F", "sched_switch")
    assert events("-F", "print", "-v", "-F", "print:common_pid==100") == [
        line for line in events("-F", "print") if "-100 " not in line
    ]


@pytest.mark.parametrize("words", ["--pid 100,101", "--comm task-100"])
def test_tasks_are_chosen_as_in_stock(words):
    trace = busy_trace(500)
    trace.comms = {pid: f"task-{pid}" for pid in range(100, 110)}
    trace.write(TRACE)
    assert ours("report", *words.split()).lines == stock("report", *words.split()).lines
    assert 0 < len(events(*words.split())) < 500


def test_cpus_are_chosen_in_every_buffer():
    sparse_trace().write(TRACE)
    wanted = [line for line in events() if "[001]" not in line]
    assert any(line.startswith("one: ") for line in wanted)
    for words in "--cpu 0,2", "--cpu 0:2-7", "--cpu 0 --cpu 2":
        assert events(*words.split()) == wanted


def test_a_list_of_cpus_may_have_blanks():
    busy_trace(100).write(TRACE)
    assert events("--cpu", "0, 2 - 3") == events("--cpu", "0,2,3") != events()


def test_buffers_are_chosen_by_name():
    trace = Trace()
    trace.marker(0, 1000, "top")
    trace.marker(0, 2000, "inner", buffer="one")
    trace.write(TRACE)
    assert [line.split()[-1] for line in events("-B", "one") + events("-B", "")] == ["inner", "top"]
    assert "did you mean 'one'" in ours("report", "-B", "onr", status=None).refusal()


def test_a_stack_is_shown_with_its_own_event_only():
    trace = Trace()
    rare, stack = trace.define("demo", "rare", [], '"x"'), define_stack(trace)
    for ts in 1000, 2000:
        trace.add(0, ts, rare)
        trace.add(0, ts + 1, stack, caller=[MARKER_IP])
        trace.marker(0, ts + 2, "other")
        trace.add(0, ts + 3, stack, caller=[MARKER_IP])
    assert [ns(line) for line in events("-F", "rare", trace.write(TRACE))] == [
        1000,
        1001,
        2000,
        2001,
    ]


def test_a_window_includes_both_its_ends_to_the_nanosecond():
    trace = Trace()
    base = 200_000_000 * S  # past what a double holds exactly
    for n in range(5):
        trace.marker(n % 2, base + n, "x")
    trace.write(TRACE)
    assert events("--from", seconds(base + 1), "--to", seconds(base + 3)) == events()[1:4]
    assert events("--from", "+2ns") == events()[2:]
    assert events("--to", "+0") == events()[:1]
    assert events("--from", "+1.5s") == []
    assert [ns(line) for line in events("--align-ts", "--from", "0.000000003")] == [3, 4]


@pytest.mark.parametrize("index", [False, True])
def test_adjacent_windows_lose_nothing_where_a_clock_steps_back(index):
    trace = Trace(cpus=1)
    for number, ts in enumerate([10, 30, 15, 16, 40, 35, 50]):
        if number == 2:
            trace.lose(0, 9)
        trace.marker(0, S + ts, f"marker {number}")
    trace.write(TRACE, chunk_pages=1)
    if index:
        ours("index")
    whole = ours("report", "-t").lines[1:]
    for cut in (10, 15, 20, 30, 35, 40):
        before = ours("report", "-t", "--to", seconds(S + cut)).lines[1:]
        after = ours("report", "-t", "--from", seconds(S + cut + 1)).lines[1:]
        assert before + after == whole


def test_a_window_on_a_counter_takes_ticks():
    trace = Trace(clock="counter")
    for n in range(1, 6):
        trace.marker(0, n, "x")
    trace.write(TRACE)
    assert ours("report", "--from", 2, "--to", "+2").lines[1:] == ours("report").lines[2:4]
    assert "counts ticks" in ours("report", "--from", "1.5", status=2).refusal()


def test_an_index_only_appends_and_stock_still_reads_the_file():
    before = sparse_trace().write(TRACE).read_bytes()
    expected = stock("report").raw
    ours("index")
    after = TRACE.read_bytes()
    assert len(after) > len(before) and after.startswith(before)
    assert stock("report").raw == ours("report").raw == expected
    assert "already has an index" in ours("index", "-i", TRACE).err
    assert TRACE.read_bytes() == after


def test_version_6_cannot_be_indexed():
    before = busy_trace(100).write(TRACE, 6).read_bytes()
    assert "version" in ours("index", status=None).refusal()
    assert TRACE.read_bytes() == before


@pytest.mark.parametrize("skipping", [[], ["--no-index"]], ids=["index", "no index"])
def test_selected_lines_are_those_of_the_whole_report(indexed, skipping):
    whole, rng = events(), random.Random(3)
    assert events("-F", "rare", *skipping) == [
        line for line in whole if " rare: " in line or " kernel_stack: " in line
    ]
    assert events("--cpu", 1, *skipping) == [line for line in whole if "[001]" in line]
    for _ in range(25):
        low, high = sorted(ns(rng.choice(whole)) for _ in range(2))
        window = ["--from", seconds(low), "--to", seconds(high), *skipping]
        wanted = [line for line in whole if low <= ns(line) <= high]
        assert events(*window) == wanted
        assert events(*window, "-v", "-F", "sched") == [w for w in wanted if "sched_" not in w]


def test_skipping_changes_no_loss_and_no_fold(indexed):
    words = ["report", "--format", "json", "-F", "rare", "--from", "+0.5s"]
    assert ours(*words).raw == ours(*words, "--no-index").raw
    assert {json.loads(line)["system"] for line in ours(*words).lines} >= {"demo", "trace-cmd"}
    ours("index", graph_trace(6000).write(TRACE, chunk_pages=1))
    whole = events()
    window = events("--from", seconds(ns(whole[2000])), "--to", seconds(ns(whole[2500])))
    assert len(window) > 500 and "\n".join(window) in "\n".join(whole)


def test_the_index_spares_reading_unwanted_chunks():
    trace = Trace(cpus=1)
    for n in range(9000):
        trace.marker(0, S + 1000 * n, "needle" if n == 10 else "hay")
    trace.add(0, 2 * S, trace.define("demo", "rare", [], '"x"'))
    ours("index", trace.write(TRACE, 7, "none"))
    TRACE.write_bytes(TRACE.read_bytes().replace(b"needle", b"noodle"))
    for words in ["-F", "rare"], ["--from", "1.5"]:
        assert len(events(*words)) == 1
        ours("report", "--no-index", *words, status=3)


def test_fail_on_loss_sees_losses_that_a_filter_hides(indexed):
    assert "of which this text marks" in ours("report", "-F", "rare").err
    assert ours("report").err == ours("report", "-F", "rare", "--format", "json").err == ""
    assert "lost" in ours("report", "-F", "rare", "--fail-on-loss", status=4).err
    ours("report", "--fail-on-loss", busy_trace(100).write(TRACE))


def test_fail_on_loss_sees_events_that_a_full_buffer_turned_away():
    trace = busy_trace(10)
    trace.option(CPUSTAT, "CPU: 0\noverrun: 0\ncommit overrun: 0\ndropped events: 41\n")
    assert "41 events" in ours("report", "--fail-on-loss", trace.write(TRACE), status=4).refusal()
