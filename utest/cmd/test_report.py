"""report's lines, their order and their times, against stock wherever stock is right."""

import itertools
import random
import re
import struct
from pathlib import Path

import pytest
from harness import TRACE_CMD, ours, run, shared_file, shared_traces, stock
from harness.datfile import DATE, OFFSET, TIME_SHIFT, TSC2NSEC, Trace, busy_trace
from harness.workloads import (
    add_symbols,
    define_tracers,
    define_wakeup,
    function,
    graph_trace,
    mixed_trace,
)

TRACE = Path("trace.dat")
S = 10**9
HEAD = re.compile(rb"^.*?-\d+ +\[\d+\] *[\d.]+: \S+: |^.*DROPPED\]|^cpus=.*", re.MULTILINE)


def same_as_stock(*words):
    mine = ours("report", *words)
    assert mine.lines == stock("report", *words).lines
    assert mine.err == ""
    return mine.lines


def with_instances(**shape):
    trace = Trace(cpus=3, **shape)
    trace.instance("one")
    trace.instance("second")
    return trace


def markers(*times, **shape):
    trace = Trace(**shape)
    for number, ts in enumerate(times):
        trace.marker(0, ts, f"m{number}")
    return trace


def times(*words):
    return re.findall(r"\] *([\d.]+):", ours("report", "-t", *words).out)


@pytest.mark.parametrize("name", shared_traces())
def test_outside_traces_have_stocks_lines_in_stocks_order(name):
    path = shared_file(name)
    mine, peer = ours("report", path), stock("report", path, status=None)
    assert mine.lines[0].startswith("cpus=")
    if peer.status == 0:
        assert HEAD.findall(mine.raw) == HEAD.findall(peer.raw)


@pytest.mark.parametrize("storage", [(6, "none"), (7, "none"), (7, "zstd")], ids=str)
@pytest.mark.parametrize(
    "shape",
    [
        {},
        {"big_endian": True},
        {"long_size": 4},
        {"big_endian": True, "long_size": 4},
        {"page_size": 65536},
    ],
    ids=str,
)
def test_every_kind_of_machine_and_storage_reads_as_in_stock(shape, storage):
    busy_trace(1500, trace=with_instances(**shape), losses=True).write(TRACE, *storage)
    assert len(same_as_stock()) > 1500


def test_zlib_reads_like_zstd():
    trace = busy_trace(1500)
    assert (
        ours("report", trace.write(TRACE, 7, "zlib")).out == stock("report", trace.write(TRACE)).out
    )


@pytest.mark.parametrize(
    "flags",
    ["-t", "-l", "-l -t", "--ts-diff", "--ts-diff -t", "--raw-ts", "--align-ts", "-q", "-V2"],
)
def test_layout_flags_give_stocks_lines(flags):
    busy_trace(1500, trace=with_instances(), losses=True).write(TRACE)
    same_as_stock(*flags.split())


@pytest.mark.parametrize("flags", ["-R", "-N", "-L", "-l -R", "-r sched_switch", "-n sched"])
def test_body_flags_give_stocks_lines(flags):
    trace = busy_trace(300)
    trace.comms = {pid: f"task-{pid}" for pid in range(100, 110)}
    trace.write(TRACE)
    assert same_as_stock(*flags.split()) != ours("report").lines


@pytest.mark.parametrize("flag", ["-R", "-N"])
def test_task_names_are_learnt_without_plugins_too(flag):
    busy_trace(1500).write(TRACE)
    assert HEAD.findall(ours("report", flag).raw) == HEAD.findall(stock("report").raw)


def test_a_tasks_first_name_stays_and_its_own_record_comes_too_early():
    trace = Trace()
    trace.switch(0, 1000, ("first", 7), ("other", 8))
    trace.switch(0, 2000, ("second", 7), ("other", 8))
    trace.marker(1, 3000, "x", pid=7)
    trace.write(TRACE)
    assert [line.split()[0] for line in same_as_stock()[1:]] == ["<...>-7", "first-7", "first-7"]


def test_long_names_wide_numbers_and_rounding_keep_stocks_layout():
    trace = Trace(cpus=1200)
    trace.comms = {4194303: "a-name-far-longer-than-any-kernel-would-keep"}
    event = trace.define("demo", "an_event_with_a_name_of_more_than_32_bytes", [], '"x"')
    for ts in 499, 500, S - 500, 123456 * S + 999_999_499:
        trace.add(1199, ts, event, 4194303)
    trace.write(TRACE)
    assert " 1.000000: " in same_as_stock()[3]
    same_as_stock("-l")


def test_several_inputs_merge_with_prefixes_and_stocks_tie_order():
    busy_trace(800, 1, with_instances(), losses=True).write(Path("a.dat"))
    busy_trace(800, 1).write(Path("longer-name.dat"), 6)
    lines = same_as_stock("-i", "a.dat", "-i", "longer-name.dat")
    assert ours("report", "a.dat", "longer-name.dat").lines == lines


def test_a_clock_that_steps_back_keeps_its_cpus_order_and_is_reported_on_request():
    trace = markers(5000, 3000, 9000)
    trace.marker(1, 4000, "other")
    trace.write(TRACE)
    same_as_stock("--ts-diff")
    assert "CPU 0 went backwards: 5000 to 3000 delta: -2000" in ours("report", "--ts-check").err


def test_an_event_without_a_format_is_marked():
    trace = markers(1000)
    trace.add_raw(0, 2000, struct.pack("<HHI", 999, 0, 1))
    trace.write(TRACE)
    assert "[UNKNOWN EVENT]" in same_as_stock()[2]
    same_as_stock("-l", "--ts-diff")


def test_a_loss_notice_survives_a_page_that_opens_with_a_time_record():
    class Extended(Trace):
        def _page(self, first, body):
            return super()._page(first, bytearray(self.pack("II", 30, 0)) + body)

    trace = Extended()
    trace.lose(0, 12)
    trace.marker(0, 1000, "after")
    assert ours("report", trace.write(TRACE)).lines[1] == "CPU:0 [12 EVENTS DROPPED]"


@pytest.mark.parametrize("version", [6, 7])
def test_latency_text_is_copied_out(version):
    trace = Trace(cpus=1)
    trace.options.clear()  # with a clock option, stock drops the first eight bytes of version 6
    trace.buffers[""].latency = "# tracer: wakeup\n" + "a line\n" * 3000
    trace.write(TRACE, version, "none" if version == 6 else "zstd")
    assert trace.buffers[""].latency in "\n".join(same_as_stock())
    assert "cannot be filtered" in ours("report", "--cpu", "0").err
    assert "latency tracer" in ours("report", "--format", "json", status=None).refusal()


def test_stored_offsets_add_up_and_can_be_undone():
    trace = markers(S)
    trace.option(DATE, hex(5_000_000))
    trace.option(OFFSET, "7")
    trace.write(TRACE)
    same_as_stock("-t")
    assert times() == ["6.000000007"]
    assert times("--nodate") == ["1.000000007"]
    assert times("--raw-ts") == [str(S)]


def test_ticks_become_time_by_the_file_or_by_the_user():
    trace = markers(4000, 8000, clock="x86-tsc")
    trace.write(TRACE)
    assert times() == ["4000", "8000"]
    assert times("--ts2secs", 2 * S) == ["2000", "4000"]
    same_as_stock("--ts2secs", 2 * S, "--ts-diff")
    trace.option(TSC2NSEC, trace.pack("IIQ", 3, 2, 0))
    trace.write(TRACE)
    assert times() == ["0.000003000", "0.000006000"]
    same_as_stock()


@pytest.mark.parametrize("interpolate", [0, 1])
def test_a_guests_time_shift_is_applied(interpolate):
    trace = markers(S, 2 * S, 5 * S, cpus=1)
    samples = trace.pack("3q3q3q", S, 3 * S, 4 * S, 1000, 9000, 500, 1, 1, 1)
    trace.option(TIME_SHIFT, trace.pack("QIII", 1, interpolate, 1, 3) + samples)
    trace.write(TRACE)
    same_as_stock("-t")
    assert times()[1] == ("2.000005000" if interpolate else "2.000001000")


def test_ts_offset_moves_a_single_input_too():
    markers(S).write(TRACE)
    assert times("-i", TRACE, "--ts-offset", -5) == times("--ts-offset", -5) == ["0.999999995"]
    assert times("--ts-offset", "-1.5ms") == ["0.998500000"]
    assert times("-i", TRACE, "--ts-offset", 5, "-i", TRACE) == ["1.000000000", "1.000000005"]


def flagged(clock="local"):
    trace = Trace(clock=clock)
    event = trace.define("demo", "tick", [], '"x"')
    for number, flags in enumerate([0x00, 0x01, 0x02, 0x0D, 0x10, 0x18]):
        trace.add(0, 500 * S + number, event, common_flags=flags, common_preempt_count=0x21)
    return trace.write(TRACE)


def test_the_flags_column_comes_by_option_or_by_variable():
    flagged()
    lines = ours("report", "--flags").lines
    assert lines[4].startswith("          <idle>-0     [000] dNh12   500.000000: tick: ")
    assert [line.split()[2] for line in lines[1:]] == [
        line.split()[1][1:] for line in same_as_stock("-l")[1:]
    ]
    assert ours("report", env={"TRACE_CMD_FLAGS_COLUMN": "1"}).lines == lines
    assert ours("report", env={"TRACE_CMD_FLAGS_COLUMN": "0"}).lines == stock("report").lines


@pytest.mark.parametrize("flag", ["--flags", "-l"])
def test_flags_never_run_into_a_count_of_ticks(flag):
    assert "...12 500000000000: " in ours("report", flag, flagged("x86-tsc")).out


@pytest.mark.parametrize("flags,count", [("-I", 4), ("-S", 4), ("-I -S", 3)])
def test_interrupt_context_can_be_hidden(flags, count):
    assert len(same_as_stock(*flags.split(), flagged())) == 1 + count


@pytest.mark.parametrize(
    "flags",
    ["", "--ts-diff", "-F funcgraph_entry", "-F funcgraph_exit", "-O fgraph:tailprint", "-N"],
)
def test_function_graph_folds_as_in_stock(flags):
    graph_trace(6000).write(TRACE)
    assert len(same_as_stock(*flags.split())) > 300


def test_function_graph_folds_across_another_buffers_event_but_not_across_a_loss():
    trace = Trace()
    define_tracers(trace)
    add_symbols(trace, 3)
    for start in 1000, 5000:
        trace.add(0, start, trace.events["funcgraph_entry"], func=function(1))
        trace.marker(0, start + 1, "between", buffer="other")
        if start == 5000:
            trace.lose(0, 3)
        trace.add(0, start + 2, trace.events["funcgraph_exit"], func=function(1))
    text = ours("report", trace.write(TRACE)).out
    assert (text.count("function_1();"), text.count("function_1() {")) == (1, 1)
    assert "[3 EVENTS DROPPED]" in text


@pytest.mark.parametrize("pid,folds", [(7, True), (0, False)])
def test_a_call_that_returns_on_another_cpu_folds_unless_it_is_the_idle_tasks(pid, folds):
    trace = Trace()
    define_tracers(trace)
    add_symbols(trace, 3)
    trace.add(0, 1000, trace.events["funcgraph_entry"], pid, func=function(1))
    trace.add(1, 2000, trace.events["funcgraph_exit"], pid, func=function(1))
    assert ("function_1();" in ours("report", trace.write(TRACE)).out) == folds


def test_flow_shows_entries_and_exits_as_arrows():
    trace = Trace()
    define_tracers(trace)
    add_symbols(trace, 3)
    enter, leave = trace.events["funcgraph_entry"], trace.events["funcgraph_exit"]
    trace.add(0, 1000, enter, func=function(1))
    trace.add(0, 2000, enter, func=function(2), depth=1)
    trace.add(0, 3500, leave, func=function(2), depth=1, calltime=2000, rettime=3500)
    trace.add(0, 4000, leave, func=function(1), calltime=1000, rettime=4000)
    lines = ours("report", "--flow", trace.write(TRACE)).lines[1:]
    assert [line[lines[0].index("->") :] for line in lines] == [
        "-> function_1",
        "  -> function_2",
        "  <- function_2 (1.500 us)",
        "<- function_1 (3.000 us)",
    ]


def test_functions_are_indented_as_in_stock_and_alike_in_a_window():
    trace = Trace()
    define_tracers(trace)
    add_symbols(trace, 8)
    for n in range(5000):
        ip, parent = function(n * n % 7), 16 if n % 97 == 0 else function(n // 2 % 6) + 4
        trace.add(n % 2, 1000 * n, trace.events["function"], ip=ip, parent_ip=parent)
    trace.write(TRACE)
    lines = same_as_stock()[1:]
    assert len({line.index("function_") for line in lines}) > 2
    ours("index")
    for start in range(1000, 5000, 777):
        assert ours("report", "--from", f"+{start}us").lines[1:] == lines[start:]


def test_wakeup_latencies_and_their_summary_are_stocks():
    trace = Trace()
    wakeup = define_wakeup(trace)
    for n in range(20):
        pid = 10 + n % 3
        trace.add(0, n * S, wakeup, comm=f"t{pid}", pid_=pid)
        trace.switch(0, n * S + 1000 + 37 * n * n, ("idle", 0), (f"t{pid}", pid))
    trace.add(0, 30 * S, wakeup, comm="rt", pid_=20)
    trace.add(0, 30 * S + 700, trace.events["sched_switch"], next_pid=20, next_prio=9)
    trace.write(TRACE)
    text = "\n".join(same_as_stock("-w"))
    assert text.count(" Latency: ") == 21 + 4
    assert "RT task timings" in text


@pytest.mark.parametrize("flags", ["", "--ts-diff -w", "--format json", "--format csv"])
@pytest.mark.parametrize("make", [mixed_trace, graph_trace])
def test_the_output_is_the_same_for_any_thread_count(make, flags):
    make(20_000).write(TRACE, chunk_pages=2)
    one, *others = (ours("report", "--threads", n, *flags.split()).raw for n in (1, 2, 3, 16))
    assert one.count(b"\n") > 10_000
    assert all(other == one for other in others)


@pytest.mark.native
def test_huge_chunks_on_many_cpus_are_read_in_bounded_memory():
    trace = mixed_trace(4000, cpus=200)
    trace.laps = 150
    expected = ours("report", "-F", "sched_wakeup", trace.write(TRACE)).raw
    trace.write(TRACE, chunk_pages=256)
    result = run("/usr/bin/time", "-f", "%M", TRACE_CMD, "report", "-F", "sched_wakeup")
    assert result.raw == expected
    assert int(result.err) < 100_000


@pytest.mark.parametrize("digits", [6, 9])
@pytest.mark.parametrize("start", [0, 99_999 * 10**9, 5 * 10**17])
def test_times_in_a_run_are_right_on_both_sides_of_every_digits_turn(start, digits):
    rng, trace = random.Random(start), Trace(cpus=1)
    steps = [rng.choice([1, 1, 2, 400]) for _ in range(700)]
    near = [0, 1, 499, 500, 501, 999_499, 999_500, 999_999]
    times = [start + ms * 10**6 + ns for ms in itertools.accumulate(steps) for ns in near]
    for ts in times:
        trace.marker(0, ts, "x")
    trace.write(TRACE)
    unit = 10 ** (9 - digits)
    rounded = [divmod((ts + unit // 2) // unit, 10**digits) for ts in times]
    text = ours("report", *["-t"] * (digits == 9)).out
    assert re.findall(r"\] +([\d.]+): print:", text) == [f"{s}.{f:0{digits}}" for s, f in rounded]
