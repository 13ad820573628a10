"""Control characters in a trace reach nothing that the package prints."""

import csv
import sys
from pathlib import Path

import pytest
import tracecmd
from harness.hostile import BAD, CONTROLS, hostile_trace
from harness.process import ours, run

QUERY = "SELECT comm, message, host, [comm] AS list FROM print ORDER BY ts"


@pytest.fixture(autouse=True)
def trace_file():
    hostile_trace().write(Path("trace.dat"))


def sql(*words, **options):
    return run(sys.executable, "-m", "tracecmd", "sql", *words, **options)


def test_sql_escapes_as_report_does():
    shown = sql(QUERY, "--format", "csv")
    reported = ours("report", "-F", "print", "--format", "csv", "--fields", "comm,buf").lines
    assert [row[:2] for row in csv.reader(shown.lines[1:])] == list(csv.reader(reported[1:]))
    assert r"' =1+\x1b\xc2\x9b\x7f\r\\" in shown.out
    table, lines = sql(QUERY).out, sql(QUERY, "--format", "json").out
    error = sql("SELECT comm::int FROM print", status=1).err
    for text in (shown.out, table, lines, error):
        assert "task" in text and not CONTROLS.search(text)


def test_values_are_exact_while_reprs_and_errors_are_escaped():
    trace = tracecmd.Trace("trace.dat")
    event = next(iter(trace))
    assert event.comm == f"task{BAD}"
    with pytest.raises(tracecmd.NotFoundError) as unknown:
        trace.format("odd")
    for text in (
        repr(event),
        repr(trace.table(f"odd{BAD}")),
        repr(trace.format(f"odd{BAD}")),
        str(unknown.value),
    ):
        assert r"\x1b" in text and not CONTROLS.search(text)
