"""The flags of report that describe a file, and the command lines that other programs run."""

import re
from pathlib import Path

import pytest
from harness import ours, stock
from harness.datfile import CPUSTAT, UNAME, Trace, busy_trace

TRACE = Path("trace.dat")
VERSION = 9


def described():
    trace = busy_trace(400, trace=Trace(cpus=4), losses=True)
    trace.cpus = 5
    trace.lose(0, 9)
    trace.marker(0, 2000 * 10**9, "last")
    trace.printk = {0x2000: r"count %d\n", 0x1000: "plain"}
    trace.define("other", "switch_off", [("int", "n")], '"n=%d", REC->n')
    trace.option(UNAME, "Linux box 6.12.0 x86_64")
    trace.option(VERSION, "1.2.3")
    for cpu in range(2):
        trace.option(CPUSTAT, f"CPU: {cpu}\nentries: 0\noverrun: 9\n")
    return trace


@pytest.mark.parametrize(
    "words,expected",
    [
        pytest.param("-e", "file is little endian", marks=pytest.mark.native),  # names the host
        ("-f", "0000000081001000 tracing_mark_write"),
        ("-P", "0000000000002000 count %d"),
        ("-E", "sched:sched_switch"),
        ("--events", "name: switch_off"),
        ("--event switch", "name: switch_off"),
        ("--event sched:switch", "name: sched_switch"),
        ("--cpus", "  3"),
        ("--first-event", "First event: 1000."),
        ("--last-event -t", "Last event: 2000.000000000"),
        ("--first-event --last-event", "Last event: 2000.000000\n"),
        ("--stat", "overrun: 9"),
        ("--uname", "Linux box"),
        ("--version", "1.2.3"),
    ],
)
def test_listings_are_stocks(words, expected):
    described().write(TRACE, 6)
    text = ours("report", *words.split()).out
    assert expected in text
    assert text == stock("report", *words.split()).out
    described().write(TRACE)
    assert expected in ours("report", *words.split()).out


@pytest.mark.parametrize("flag", ["--uname", "--version", "--stat"])
def test_what_was_not_recorded_is_said_as_in_stock(flag):
    busy_trace(10).write(TRACE, 6)
    assert ours("report", flag).out == stock("report", flag).out


def test_statistics_of_several_inputs_name_each():
    words = ["report", "--stat", "-i", described().write(TRACE, 6)]
    words += ["-i", described().write(Path("b.dat"), 6)]
    assert "    b.dat: cpus=5" in ours(*words).lines
    assert ours(*words).out == stock(*words).out


def test_the_cpus_of_instances_are_listed_too():
    trace = Trace()
    trace.marker(1, 1000, "x", buffer="one")
    lines = ours("report", "--cpus", trace.write(TRACE)).lines
    assert lines[1:] == ["List of CPUs in instance one with data:", "  1"]


def test_a_pattern_that_matches_no_event_is_an_error():
    described().write(TRACE)
    assert "no event matches" in ours("report", "--event", "nothing", status=1).refusal()
    assert "name: print" in ours("report", "--event", "ftrace:print").out


@pytest.mark.parametrize(
    "words",
    [
        "-N -t -F sched_switch -F print -r sched_switch -- trace.dat",  # LISA
        "-N -E -- trace.dat",
        "-N -f -- trace.dat",
        "-t -r sched_switch trace.dat",  # TRAPpy
        "trace.dat",  # devlib, Workload Automation, traceshark, crash, benchkit
        "-i trace.dat",  # damo
        "-R",  # Trace Compass
        "-l",
    ],
)
def test_other_programs_get_stocks_text(words):
    trace = described()
    trace.comms = {pid: f"task-{pid}" for pid in range(100, 110)}
    trace.write(TRACE)
    assert ours("report", *words.split()).out == stock("report", *words.split()).out != ""


def test_lines_have_the_shapes_that_parsers_match():
    header, *lines = ours("report", described().write(TRACE)).lines
    event = r"\s+.*-\d+\s+\[\d+\]\s+\d+\.\d+: \w+:\s+.*"
    assert header == "cpus=5" and "CPU:0 [9 EVENTS DROPPED]" in lines
    assert all(re.fullmatch(rf"{event}|CPU:\d \[(\d+ )?EVENTS DROPPED\]", line) for line in lines)


def test_check_events_lists_unprintable_formats_and_fails():
    trace = described()
    assert ours("report", "--check-events", trace.write(TRACE)).out == ""
    trace.define("demo", "broken", [("int", "n")], '"%d", no_such_helper(REC->n)')
    result = ours("report", "--check-events", trace.write(TRACE), status=1)
    assert result.out.startswith("demo:broken: ") and len(result.lines) == 1
