"""Function arguments and system calls' user memory, in events and in tables."""

from pathlib import Path

import duckdb
import polars
import pyarrow
import tracecmd
from harness import shared_file
from harness.calls import POINTER, calls_trace

OPENING = {"dfd": -100, "name": POINTER, "mode": 0o644}


def test_events_and_tables_have_typed_arguments():
    with tracecmd.Trace(calls_trace().write(Path("t.dat"))) as trace:
        expected = [event.arguments for event in trace.events() if event.name == "function"]
        calls = pyarrow.table(trace.table("function"))
    assert expected[0] == OPENING
    assert expected[4] is None
    calls.validate(full=True)
    assert [row and dict(row) for row in calls["arguments"].to_pylist()] == expected
    found = duckdb.sql("select arguments['name'] from calls where arguments['dfd'] = -100")
    assert found.fetchall() == [(POINTER,)]
    assert len(calls.to_pandas()) == len(polars.from_arrow(calls)) == len(expected)


def test_a_written_buffer_is_bytes():
    with tracecmd.Trace(shared_file("linux-7/features-up34-7.3.dat")) as trace:
        writes = [event for event in trace.events() if event.name == "sys_enter_write"]
        table = pyarrow.table(trace.table("sys_enter_write"))
        found = {each["count"]: (each["__buf_val"], each["__buf_val_status"]) for each in writes}
    assert found[7] == (b"\0\1\2bin\xff", 0)
    assert found[200] == (b"/" + b"n" * 62, 1)
    assert found[0] == (b"", 0)
    rows = table.to_pylist()
    assert {row["count"]: (row["__buf_val"], row["__buf_val_status"]) for row in rows} == found
