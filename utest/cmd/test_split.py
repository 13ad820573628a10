"""split."""

import os
from pathlib import Path

import pytest
from harness import ours, shared_file, stock
from harness.datfile import DATE, Trace, busy_trace
from harness.edits import (
    chunks,
    events,
    pieces,
    rich_trace,
    seconds,
    stock_events,
    time_of,
    without_losses,
)
from harness.many_tasks import peak_megabytes
from harness.workloads import mixed_trace


@pytest.fixture
def whole():
    """The lines of trace.dat."""
    return events(rich_trace().write(Path("trace.dat"), chunk_pages=2))


def test_a_window_holds_the_same_lines_names_and_losses(whole):
    plain = without_losses(whole)
    start, end = (seconds(time_of(plain[at])) for at in (2000, 4000))
    ours("split", "-o", "piece", start, end)
    assert events("piece") == events("trace.dat", "--from", start, "--to", end)
    assert stock_events("piece")[-50:] == stock_events_between(start, end)[-50:]
    assert sorted(os.listdir()) == ["piece", "trace.dat"]


def stock_events_between(start, end):
    lines, kept = stock_events("trace.dat"), []
    for line, following in zip(lines, [*lines[1:], ""], strict=True):
        timed = following if "DROPPED" in line else line
        if start <= seconds(time_of(timed)) <= end:
            kept.append(line)
    return kept


def test_bounds_are_exact_to_the_nanosecond_on_dates():
    trace = Trace(cpus=1)
    trace.option(DATE, hex(1_700_000_000 * 10**6))
    for number in range(10):
        trace.marker(0, 10**9 + number, f"n{number}")
    trace.write(Path("trace.dat"))
    ours("split", "1700000001.000000003", "1700000001.000000005")
    assert [line[-2:] for line in events("trace.dat.1")] == ["n3", "n4", "n5"]
    ours("split", "--from", "+8ns")
    assert [line[-2:] for line in events("trace.dat.1")] == ["n8", "n9"]


@pytest.mark.parametrize("start", ["0.0", "1.5"])
def test_a_start_before_the_first_event_repeats_nothing(whole, start):
    ours("split", "-o", "piece", start)
    assert events("piece") == whole


@pytest.mark.parametrize("bounds", [["5000"], ["1", "2"], ["-F", "print:common_pid==1"]])
def test_selecting_nothing_is_an_error_that_gives_the_range(whole, bounds):
    said = ours("split", "-o", "piece", *bounds, status=1).refusal()
    assert f"from {seconds(time_of(whole[0]))} to {seconds(time_of(whole[-1]))}" in said
    assert os.listdir() == ["trace.dat"]


def test_repeating_by_events_loses_and_repeats_nothing(whole):
    ours("split", "-r", "-e", "1400")
    parts = [events(path) for path in pieces("trace.dat")]
    assert [len(without_losses(part)) for part in parts] == [1400] * 4 + [400]
    assert sum(parts, []) == whole


@pytest.mark.parametrize("limit", [["-s", "1"], ["-m", "300"], ["-u", "250000"]])
def test_time_limits_cut_where_stock_cuts(limit):
    busy_trace().write(Path("trace.dat"))
    ours("split", "-o", "ours", *limit)
    stock("split", "-o", "stock", *limit)
    assert 0 < len(events("ours")) < 5000
    assert events("ours") == events("stock.1")


def test_a_time_limit_counts_from_the_start_given_and_then_from_each_first_event():
    trace = Trace(cpus=1)
    for ms in (10, 14, 15, 16, 40, 45, 46):
        trace.marker(0, 10**9 + ms * 10**6, str(ms))
    trace.write(Path("trace.dat"))
    ours("split", "-r", "-m", "5", "1.009")
    found = [[line[-2:] for line in events(path)] for path in pieces("trace.dat")]
    assert found == [["10", "14"], ["15", "16"], ["40", "45"], ["46"]]


def test_the_tail_of_an_earlier_series_is_pointed_out():
    busy_trace(300).write(Path("trace.dat"))
    assert ours("split", "-r", "-e", "100", "-o", "part").err == ""
    assert "part.0003 was there before" in ours("split", "-r", "-e", "150", "-o", "part").err


def test_a_limit_can_apply_to_each_cpu():
    busy_trace().write(Path("trace.dat"))
    ours("split", "-c", "-e", "100", "-o", "piece")
    assert [len(events("piece", "--cpu", cpu)) for cpu in range(4)] == [100] * 4


def test_a_page_limit_gives_each_cpu_that_many_pages():
    busy_trace().write(Path("trace.dat"))
    ours("split", "-r", "-p", "12", "-o", "piece")
    assert [chunk["plain"] for chunk in chunks("piece.0001")] == [str(12 * 4096)] * 4
    assert sum(len(events(path)) for path in pieces("piece")) == 5000


def bodies(lines):
    """Without the task, which a piece may know sooner."""
    return [line[line.index("[") :] for line in without_losses(lines)]


@pytest.mark.parametrize(
    "selection",
    [
        ["-F", "print"],
        ["-v", "-F", "sched_switch:next_pid>103"],
        ["--pid", "101,105"],
        ["--comm", "task-100"],
        ["--cpu", "0,2"],
        ["-B", "two"],
    ],
)
def test_a_selection_keeps_what_report_shows_for_it(whole, selection):
    ours("split", "-o", "piece", *selection)
    expected = events("trace.dat", *selection)
    assert 0 < len(expected) < len(whole)
    assert bodies(events("piece")) == bodies(expected)
    assert len(without_losses(stock_events("piece"))) == len(without_losses(expected))


def test_a_filtered_piece_keeps_the_names_that_dropped_events_taught():
    trace = Trace()
    trace.switch(0, 10**9, ("parent", 7), ("child", 8))
    trace.marker(1, 10**9 + 5, "hello", pid=8)
    trace.write(Path("trace.dat"))
    ours("split", "-F", "print", "-o", "piece")
    assert events("piece")[0].startswith("child-8 ")
    assert stock_events("piece") == events("piece")


def test_losses_outlast_a_filter_and_unknown_stays_unknown():
    trace = Trace(cpus=1)
    for number, lost in enumerate([5, 0, 7, 0, -1, 0, 9]):
        trace.lose(0, lost)
        trace.marker(0, 10**9 + number, "kept" if number % 2 else "dropped")
    trace.write(Path("trace.dat"))
    ours("split", "-F", 'print:buf~"kept*"', "-o", "piece")
    marks = [line for line in stock_events("piece") if "DROPPED" in line]
    assert marks == [f"CPU:0 [{count}EVENTS DROPPED]" for count in ("5 ", "7 ", "")]
    assert '"count":9' in ours("report", "--format", "json", "piece").lines[-1]


def test_instances_options_and_statistics_carry_over(whole):
    def options(path):
        lines = ours("dump", "--options", path).lines
        return [line for line in lines if "[buffer" not in line and "[Blob" not in line]

    ours("split", "-e", "300", "-o", "piece")
    assert options("piece") == options("trace.dat")
    assert {line.split()[0] for line in stock_events("piece")} > {"one:", "two:"}


def test_a_real_trace_keeps_its_instances_and_uncounted_losses():
    for name in ("instances-6.12", "lost-6.1"):
        path = shared_file(f"kernel/{name}.dat")
        ours("split", "-i", path, "-o", "piece", "-r", "-e", "10000000")
        assert stock_events("piece.0001") == stock_events(path)


def test_buffers_can_change_places(whole):
    ours("split", "-o", "piece", "--top", "-b", "old", "-B", "two", "-t")
    assert bodies(events("piece", "-B", "")) == bodies(events("trace.dat", "-B", "two"))
    assert bodies(events("piece", "-B", "old")) == bodies(events("trace.dat", "-B", ""))
    statistics = ours("report", "--stat", "piece").out
    assert statistics.index("owner: two") < statistics.index("Buffer: old")
    assert "owner: one" not in statistics


def test_stocks_chunks_are_not_packed_again():
    busy_trace(8000, trace=Trace(cpus=1)).write(Path("plain.dat"), version=6)
    stock("convert", "-i", "plain.dat", "-o", "trace.dat", "--compression", "zstd")
    ours("index", "trace.dat")
    whole = chunks("trace.dat")
    ours("split", "-o", "piece", whole[1]["to"], whole[4]["from"])
    assert {chunk["sum"] for chunk in whole[2:4]} < {chunk["sum"] for chunk in chunks("piece")}


def test_chunks_inside_a_cut_are_copied():
    busy_trace(8000, trace=Trace(cpus=1)).write(Path("stock.dat"))
    ours("convert", "-i", "stock.dat", "-o", "trace.dat", "--level", "9")
    inside = chunks("trace.dat")[3:8]
    ours("split", "-o", "piece", chunks("trace.dat")[2]["to"], chunks("trace.dat")[8]["from"])
    assert {chunk["sum"] for chunk in inside} < {chunk["sum"] for chunk in chunks("piece")}


@pytest.mark.parametrize(
    ("storage", "shown"),
    [({"version": 6}, "6\t[Version]"), ({"compression": "none"}, "none\t"), ({}, "zstd\t")],
)
def test_a_piece_is_stored_like_its_input(storage, shown):
    busy_trace(100).write(Path("trace.dat"), **storage)
    ours("split", "-e", "10")
    assert shown in ours("dump", "trace.dat.1").out


def test_speculation_keeps_only_committed_paths():
    trace = Trace()
    for number in range(100):
        for step, text in enumerate(["begin", "work", "bad" if number in (7, 50) else "good"]):
            trace.marker(step % 2, 10**9 + 10 * number + step, f"{text} {number}", pid=9)
    trace.write(Path("trace.dat"))
    rules = {"begin": "begin", "commit": "bad", "discard": "good"}
    ours("split", "-o", "piece", *(f'--{k}=print:buf~"{v}*"' for k, v in rules.items()))
    assert [line.split()[-1] for line in events("piece")] == ["7"] * 3 + ["50"] * 3


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        (["-o", "trace.dat"], "would overwrite the input"),
        (["-e", "5", "-s", "1"], "only one of"),
        (["-e", "0"], "-e"),
        (["soon"], "soon"),
        (["1002", "1001"], "before the start"),
        (["-B", "nope"], "nope"),
        (["-t"], "must follow -B"),
        (["-B", "one", "-b", "x"], "must follow --top"),
        (["--top", "-B", "one", "-t"], "needs a name"),
        (["--top", "-b", "one", "-B", "one"], "two buffers would be called"),
    ],
)
def test_a_bad_request_gets_one_line_and_no_file(flags, said):
    rich_trace(200).write(Path("trace.dat"))
    assert said in ours("split", *flags, status=None).refusal()
    assert os.listdir() == ["trace.dat"]


def test_latency_text_cannot_be_split():
    trace = Trace()
    trace.buffers[""].latency = "# tracer: wakeup\n"
    trace.write(Path("trace.dat"))
    assert "latency text" in ours("split", status=1).refusal()


@pytest.mark.native
def test_pieces_that_are_read_together_keep_their_symbols_once():
    path = mixed_trace(3000, symbols=50_000).write(Path("trace.dat"))
    ours("split", "-r", "-e", 100, "-o", "piece", "-i", path)
    alone = peak_megabytes("report", "--threads", 1, path)
    assert peak_megabytes("report", "--threads", 1, *Path().glob("piece.*")) < alone + 15
