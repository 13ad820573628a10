"""Arrow tables, their consumers, and `python -m tracecmd`."""

import json
import sys
import threading
from pathlib import Path

import duckdb
import pandas
import polars
import pyarrow
import pyarrow.parquet
import pytest
import tracecmd
from harness import datfile
from harness.paths import shared_file
from harness.process import run
from harness.samples import SECOND, damage_a_chunk, every_type
from harness.workloads import mixed_trace
from tracecmd import Trace


@pytest.fixture(scope="module", params=["plain", "indexed"])
def busy(request, tmp_path_factory):
    trace = datfile.Trace(cpus=4)
    trace.instance("side")
    path = tmp_path_factory.mktemp("busy") / f"{request.param}.dat"
    datfile.busy_trace(8000, trace=trace, losses=True).write(path, chunk_pages=2)
    if request.param == "indexed":
        tracecmd.index(path)
    return path


def rows(table):
    table = pyarrow.table(table)
    table.validate(full=True)
    return table.to_pylist()


def assert_tables_hold_the_events(trace):
    events = list(trace)
    found = sorted(
        ((row["seq"], name, row) for name, table in trace.tables().items() for row in rows(table)),
        key=lambda item: item[0],
    )
    assert [seq for seq, _, _ in found] == list(range(len(events)))
    for event, (_, name, row) in zip(events, found):
        head = (row["ts"], row["cpu"], row["pid"], row["comm"], row["buffer"], name)
        assert head == (event.ts, event.cpu, event.pid, event.comm, event.buffer, event.name)
        assert {key: row.get(f"field_{key}", row[key]) for key in event.keys} == event.fields


def test_rows_sorted_by_sequence_number_are_the_events_in_order(busy):
    assert_tables_hold_the_events(Trace(busy))


@pytest.mark.parametrize(
    "name", ["kernel/all-fs-6.12.dat", "kernel/probes-6.12.dat", "public/arm32-thermal-bprint.dat"]
)
def test_the_tables_of_real_traces_hold_their_events(name):
    assert_tables_hold_the_events(Trace(shared_file(name)))


def test_a_row_is_the_same_under_any_filter_or_window(busy):
    trace = Trace(busy)
    whole = rows(trace.table("sched_switch"))
    start, end = whole[1500]["ts"], whole[3000]["ts"]
    part = trace.table("sched_switch", "sched_switch:next_pid>120", start=start, end=end)
    assert rows(part) == [r for r in whole if start <= r["ts"] <= end and r["next_pid"] > 120] != []

    bare = trace.table("sched_switch", "next_pid > 120", exclude="(next_pid >= 130)")
    assert rows(bare) == [r for r in whole if 120 < r["next_pid"] < 130] != []

    windows = trace.windows(5)
    assert len(windows) == (5 if busy.stem == "indexed" else 1)
    assert [
        r for a, b in windows for r in rows(trace.table("sched_switch", start=a, end=b))
    ] == whole


@pytest.mark.parametrize("machine", [{}, {"big_endian": True, "long_size": 4}])
def test_columns_are_typed(machine):
    tables = Trace(every_type(**machine).write(Path("t.dat"))).tables()
    types = {column.name: str(column.type) for column in pyarrow.schema(tables["kinds"])}
    assert types.items() >= {
        ("ts", "int64"),
        ("tiny", "int8"),
        ("small", "uint16"),
        ("field_pid", "int32"),
        ("huge", "uint64"),
        ("path", "string"),
        ("pair", "list<item: int16>"),
        ("mac", "binary"),
    }
    whole, short = rows(tables["kinds"])
    assert (whole["ts"], whole["pid"], whole["field_pid"]) == (SECOND, 7, -1)
    assert (whole["field_comm"], whole["pair"]) == ("caf\xe9\ufffd", [-3, 4])
    assert [short[key] for key in ("small", "huge", "path", "pair")] == [2, None, None, None]
    (stack,) = rows(tables["kernel_stack"])
    assert stack["caller"] == [0x81003010, 0x81004020, 0x10]
    assert stack["symbols"] == ["inner", "outer", "0x10"]
    assert rows(tables["bprint"])[0]["message"] == "answer 42"
    assert rows(tables["print"])[0]["message"] == "hello"


def test_a_merged_files_variants_of_an_event_share_one_table():
    old, new = every_type(), datfile.Trace()
    old.add(
        0,
        SECOND + 5,
        old.define("demo", "tick", [("int", "n"), ("u8", "gone")], '""'),
        n=-1,
        gone=5,
    )
    new.printk[0x82000000] = "question %d"
    fields = [("unsigned long", "ip"), ("const char *", "fmt"), ("u32", "buf[]")]
    new.add(0, 2 * SECOND, new.define("ftrace", "bprint", fields, '""', 6), fmt=0x82000000, buf=[7])
    fields = [("char", "why[8]"), ("u64", "n")]
    new.add(1, 2 * SECOND, new.define("demo", "tick", fields, '""'), n=2**40, why="io")
    tracecmd.merge(
        [old.write(Path("old.dat")), new.write(Path("new.dat"))], "both.dat", align="none"
    )

    trace = Trace("both.dat")
    ticks = [(r["buffer"], r["n"], r["gone"], r["why"]) for r in rows(trace.table("tick"))]
    assert ticks == [("old", -1, 5, None), ("new", 2**40, None, "io")]
    messages = ["answer 42", "question 7"]
    assert [row["message"] for row in rows(trace.table("bprint"))] == messages
    assert [event.message for event in trace.events("bprint")] == messages
    assert trace.symbol(0x81003010, "old") == "inner"
    assert_tables_hold_the_events(trace)


def test_every_consumer_reads_a_table_directly_even_after_close(busy):
    with Trace(busy) as trace:
        expected = sum(event["next_pid"] for event in trace.events("sched_switch"))
        switches = trace.table("sched_switch")
    assert pandas.DataFrame.from_arrow(switches)["next_pid"].sum() == expected
    assert polars.DataFrame(switches)["next_pid"].sum() == expected
    assert switches.to_pandas()["next_pid"].sum() == switches.to_polars()["next_pid"].sum()
    query = "SELECT sum(a.next_pid) FROM switches a JOIN switches b USING (seq)"
    assert duckdb.sql(query).fetchone() == (expected,)


def test_none_of_the_consumers_is_required(busy):
    script = """if True:
        import sys
        sys.modules.update(dict.fromkeys(["pyarrow", "pandas", "polars", "duckdb", "dask"]))
        import tracecmd
        print(sum(map(len, tracecmd.Trace(sys.argv[1]).batches())))
    """
    assert run(sys.executable, "-c", script, busy).lines == ["8000"]


def test_an_event_that_never_occurs_has_an_empty_table():
    made = every_type()
    made.define("demo", "never", [("int", "n")], '""')
    trace = Trace(made.write(Path("t.dat")))
    assert "never" not in trace.tables()
    for table in (trace.table("never"), trace.tables("never")["never"]):
        assert table.to_arrow().num_rows == 0 and "n" in table.to_polars().columns


def test_batches_are_bounded_in_rows(busy):
    sizes = [len(batch) for batch in Trace(busy).batches(batch_rows=500)]
    assert max(sizes) == 500 and sum(sizes) == 8000
    reader = pyarrow.RecordBatchReader.from_stream(Trace(busy).table("print", batch_rows=300))
    assert max(len(batch) for batch in reader) == 300


def test_memory_stays_far_below_the_size_of_the_tables():
    mixed_trace(3_000_000).write(Path("big.dat"))
    script = """if True:
        import re, tracecmd
        print(sum(map(len, tracecmd.Trace("big.dat").batches())))
        print(re.findall(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[0])
    """
    count, peak_kib = map(int, run(sys.executable, "-c", script).lines)
    assert count > 2_900_000 and peak_kib < 120_000


def test_threads_read_one_trace_at_once(busy):
    trace, results = Trace(busy), []
    threads = [
        threading.Thread(target=lambda: results.append(trace.table("print").to_arrow()))
        for _ in range(4)
    ]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert len(results) == 4 and all(table.equals(results[0]) for table in results)


def test_damage_fails_a_table_unless_it_is_salvaged():
    path = damage_a_chunk(datfile.busy_trace(12000).write(Path("t.dat")))
    with pytest.raises(OSError, match="CPU 3"):
        pyarrow.table(Trace(path).table("print"))
    with pytest.raises(tracecmd.DamagedFileError, match="CPU 3"):
        Trace(path).tables()
    with pytest.warns(tracecmd.TraceWarning, match="CPU 3"):
        assert Trace(path, salvage=True).table("print").to_arrow().num_rows > 5000


def module(*words, **options):
    return run(sys.executable, "-m", "tracecmd", *words, **options)


def test_the_command_converts_to_parquet_and_keeps_going_after_a_bad_file():
    every_type().write(Path("a.dat"))
    datfile.busy_trace(500).write(Path("b.dat"))
    Path("c.dat").write_text("not a trace")
    assert "c.dat" in module("parquet", ".", "-o", "out", status=1).refusal()
    markers = pyarrow.parquet.read_table("out/print.parquet").to_pylist()
    assert [(row["host"], row["message"]) for row in markers] == [
        (host, event.message) for host in "ab" for event in Trace(f"{host}.dat", "print")
    ]
    assert {path.stem for path in Path("out").iterdir()} == {
        *("kinds", "kernel_stack", "bprint", "print", "sched_switch")
    }
    assert "not empty" in module("parquet", "a.dat", "-o", "out", status=2).refusal()


def test_the_command_runs_sql_over_several_traces():
    every_type().write(Path("a.dat"))
    datfile.busy_trace(500).write(Path("b.dat"))
    markers = len(list(Trace("b.dat", "print")))
    query = "SELECT host, count(*) AS n FROM print GROUP BY host ORDER BY host"
    assert module("sql", query, "--format", "csv", "a.dat", "b.dat").lines == [
        *("host,n", "a,1", f"b,{markers}")
    ]
    lines = module("sql", "SELECT symbols FROM kernel_stack", "a.dat", "--format", "json").lines
    assert [json.loads(line) for line in lines] == [{"symbols": ["inner", "outer", "0x10"]}]
    assert "answer 42" in module("sql", "SELECT message FROM bprint", "a.dat").out
    assert "'bprint'" in module("sql", "SELECT * FROM bprnt", "a.dat", status=1).refusal()
    listed = module("sql", "SHOW TABLES", "a.dat", "--format", "csv").lines
    assert listed == [
        "name",
        *sorted([*Trace("a.dat").formats, "tasks", "thread_states", "spans", "gaps"]),
    ]
