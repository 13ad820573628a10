"""Analyses and the model's tables, in Python, SQL and Parquet."""

import gc
import json
import os
import sys
from collections import Counter
from pathlib import Path

import duckdb
import pyarrow
import pytest
import tracecmd
from harness import FIXTURES, datfile, ours
from harness.process import run
from harness.samples import damage_a_chunk
from harness.scenes import FUNCTIONS, START, Scene, address, answer, table
from harness.scheduler import Machine
from tracecmd import Trace, analyze

DEMO = FIXTURES / "demo.dat"


def module(*words, **options):
    return run(sys.executable, "-m", "tracecmd", *words, **options)


def sql(query, *words):
    lines = module("sql", "--format", "json", query, *words).lines
    return [tuple(json.loads(line).values()) for line in lines]


def arrow_rows(found):
    made = pyarrow.table(found)
    made.validate(full=True)
    return made.to_pylist()


@pytest.mark.parametrize("name", [name for name in tracecmd.analyses() if name != "mem"])
def test_every_table_of_every_analysis_is_valid_arrow_with_the_same_cells(name):
    result = Trace(DEMO).analyze(name, end="+20ms")
    assert result.main.name in result and result.ts_is_ns
    for found in result.values():
        assert arrow_rows(found) == found.rows() and len(found) == len(found.rows())


def test_the_models_tables_are_the_commands_and_keep_unknown_cells_null():
    path = Machine(1).scene(drop=lambda index: index % 200 == 7).save(Path.cwd())
    trace = Trace(path)
    for name in ("thread_states", "spans", "gaps"):
        assert arrow_rows(trace.table(name)) == table(name, path) != []
    spans = trace.table("spans").to_pandas()
    assert spans["duration"].isna().any() and str(spans["duration"].dtype) == "Int64"
    types = pyarrow.schema(trace.table("tasks"))
    assert types.field("ts").type == pyarrow.schema(trace.table("sched_switch")).field("ts").type
    assert types.field("born").type == pyarrow.bool_()


def test_a_stream_outlives_its_result_and_comes_in_batches():
    scene = Scene()
    for turn in range(34000):
        scene.swap(turn, 1 + turn % 2, 2 - turn % 2, state=0)
    stream = pyarrow.RecordBatchReader.from_stream(
        Trace(scene.save(Path.cwd())).table("thread_states")
    )
    gc.collect()
    states = stream.read_all()
    assert states["ts"].num_chunks == 2
    assert sum(states["duration"].to_pylist()) == 2 * 33999 * 1000


def test_text_that_is_not_utf8_is_as_in_the_event_tables():
    scene = Scene()
    scene.marker(0, START, "B|1|caf?", pid=1)
    scene.marker(0, START + 1, "E|1", pid=1)
    path = scene.write(Path("trace.dat"), version=6)
    path.write_bytes(path.read_bytes().replace(b"caf?", b"caf\xe9"))
    assert arrow_rows(Trace(path).table("print"))[0]["message"] == "B|1|caf\ufffd"
    assert [row["name"] for row in arrow_rows(Trace(path).table("spans"))] == ["caf\ufffd"]


def test_options_windows_and_filters_reach_the_analysis():
    rule = "sched_switch: next_pid != 0"
    found = analyze("latency", DEMO, rule, start="+1s", end="+1.5s", cpus=0, kind="wakeup", worst=2)
    words = ["-F", rule, "--from", "+1s", "--to", "+1.5s", "--cpu", 0, "--kind", "wakeup"]
    expected = answer("latency", DEMO, *words)["wakeup"]
    (kind,) = found["kinds"].rows()
    assert (kind["count"], kind["max"]) == (expected["count"], expected["max"])
    assert 0 < kind["count"] < analyze("latency", DEMO, kind="wakeup")["kinds"].rows()[0]["count"]
    assert len(found["worst"]) == 2
    with pytest.raises(tracecmd.UsageError, match="'latency'"):
        analyze("latensy", DEMO)
    with pytest.raises(tracecmd.UsageError, match="no option 'wurst'"):
        analyze("latency", DEMO, wurst=2)
    with pytest.raises(KeyError, match="kinds"):
        found["absent"]


def test_damage_is_raised_unless_it_is_salvaged():
    path = damage_a_chunk(datfile.busy_trace(4000).write(Path("t.dat"), chunk_pages=2))
    with pytest.raises(tracecmd.DamagedFileError):
        Trace(path).table("tasks")
    with pytest.warns(tracecmd.TraceWarning):
        assert any(
            "damage" in row["kind"] for row in analyze("gaps", path, salvage=True).main.rows()
        )
    module("sql", "FROM tasks", path, status=3)
    module("parquet", "-e", "tasks", "-o", "out", path, status=3)
    assert Path("out/tasks.parquet").exists()
    # The word alone computes nothing, and so meets no damage.
    assert sql("SELECT 1 AS tasks ORDER BY tasks", path) == [(1,)]


@pytest.mark.parametrize("table", ["sched_switch", "tasks"])
def test_sql_answers_from_what_survives_in_a_folder(table):
    os.mkdir("fleet")
    datfile.busy_trace(4000).write(Path("fleet/a.dat"), chunk_pages=2)
    damaged = damage_a_chunk(datfile.busy_trace(4000).write(Path("fleet/b.dat"), chunk_pages=2))
    query = f"SELECT count(*) AS n FROM {table} GROUP BY file ORDER BY file"
    done = module("sql", "--format", "csv", query, "fleet", status=3)
    with pytest.warns(tracecmd.TraceWarning):
        survivors = len(Trace(damaged, salvage=True).table(table).to_arrow())
    whole = len(Trace("fleet/a.dat").table(table).to_arrow())
    assert done.lines == ["n", str(whole), str(survivors)]
    assert len(set(done.err.splitlines())) == len(done.err.splitlines()) and "b.dat" in done.err


def test_sql_tells_of_losses_and_of_a_window_outside_the_trace(tmp_path):
    scene = Scene()
    scene.swap(0, 1, 2)
    scene.lose(0)
    scene.swap(500, 2, 1)
    words = ["sql", "--format", "csv", "SELECT count(*) FROM sched_switch", scene.save(tmp_path)]
    assert "events were lost" in ours(*words).err
    assert ours(*words, "--fail-on-loss", status=4).lines[1] == "2"
    assert "lies outside the trace" in ours(*words, "--from", "+5s").err
    assert ours(*words[:-1], FIXTURES / "demo.dat", "--from", "+1ms", "--fail-on-loss").err == ""


def test_a_recording_that_was_cut_short_is_warned_of_once():
    shown = module("sql", "FROM tasks", FIXTURES / "golden/0.1-cut-short.dat")
    assert shown.err.count("was cut short") == 1


def test_pieces_give_the_answer_of_the_whole():
    path = Machine(2).scene().save(Path.cwd())
    Path("pieces").mkdir()
    assert len(tracecmd.split(path, "pieces/piece.dat", every_events=400)) > 3
    middle = f"+{(Trace(path).time_range()[1] - START) // 2}ns"

    def states(files):
        rows = analyze("thread_states", files, start=middle).main.rows()
        return [{**row, "machine": None} for row in rows]

    assert states("pieces") == states(path) != []
    query = """SELECT pid, task, run_time, (SELECT count(*) FROM sched_switch),
        (SELECT count(DISTINCT machine) FROM sched_switch SEMI JOIN tasks USING (machine))
        FROM tasks ORDER BY task"""
    assert sql(query, "pieces", "--from", middle) == sql(query, path, "--from", middle) != []


def host(name, us, path):
    """Pid 1 runs for so long, on every host."""
    scene = Scene()
    scene.option(datfile.UNAME, f"Linux {name} 6.12.0 x86_64")
    scene.swap(0, 0, 1)
    scene.swap(us, 1, 0)
    return scene.write(Path(path))


@pytest.mark.filterwarnings("ignore:.*no wall clock")
def test_each_row_of_a_merge_keeps_its_machine():
    tracecmd.merge([host("alpha", 10, "a.dat"), host("beta", 20, "b.dat")], "both.dat")
    trace = Trace("both.dat")
    switches, tasks = trace.table("sched_switch"), trace.table("tasks")
    join = """SELECT machine, s.ts - t.ts, run_time FROM {} s JOIN {} t USING (machine, pid)
        WHERE pid = 1 ORDER BY 1"""
    expected = [("alpha", 10_000, 10_000), ("beta", 20_000, 20_000)]
    assert duckdb.sql(join.format("switches", "tasks")).fetchall() == expected
    assert arrow_rows(trace.tables()["sched_switch"]) == arrow_rows(switches) and len(tasks) == 4
    assert Counter(trace.machines[event.buffer] for event in trace) == {"alpha": 2, "beta": 2}

    # Another boot of one of the hosts is a machine of its own.
    files = ["both.dat", host("alpha", 30, "again.dat")]
    expected.insert(1, ("alpha#2", 30_000, 30_000))
    assert sql(join.format("sched_switch", "tasks"), *files) == expected
    query = """SELECT host, count(*), (SELECT count(DISTINCT task) FROM tasks WHERE host = s.host),
        (SELECT count(DISTINCT task) FROM tasks) FROM sched_switch s GROUP BY 1 ORDER BY 1"""
    assert sql(query, *files) == [("alpha", 4, 4, 6), ("beta", 2, 2, 6)]
    module("parquet", "-e", "sched_switch", "-e", "tasks", "-o", "out", *files)
    join = join.format("'out/sched_switch.parquet'", "'out/tasks.parquet'")
    assert duckdb.sql(join).fetchall() == expected


def test_addresses_and_states_can_be_had_as_text():
    scene = Scene()
    scene.at(1, "function", ip=address(FUNCTIONS[1]), parent_ip=address(FUNCTIONS[0]) + 8)
    scene.at(2, "function", ip=address(FUNCTIONS[0]), parent_ip=16)
    for us, state in enumerate([0, 1, 2, 0x80, 0x100]):
        scene.swap(10 + us, 1 + us, 2 + us, state)
    path = scene.save(Path.cwd())
    expected = [(FUNCTIONS[1], FUNCTIONS[0]), (FUNCTIONS[0], None)]
    assert sql("SELECT ip_symbol, parent_ip_symbol FROM function ORDER BY ts", path) == expected
    query = """CREATE TABLE t AS SELECT ts, prev_state_letter AS l FROM sched_switch;
        SELECT string_agg(l, '' ORDER BY ts), (SELECT min(letter) FROM Thread_States) FROM t"""
    assert sql(query, path) == [("RSDIR", "D")]
    calls = Trace(path).table("function", extra_columns="ip_symbol")
    assert [row["ip_symbol"] for row in arrow_rows(calls)] == [name for name, _ in expected]
    with pytest.raises(tracecmd.NotFoundError, match="FIELD_symbol"):
        Trace(path).table("function", extra_columns="prev_state_letter")


def test_diff_and_top_give_the_tables_of_their_commands():
    limit = "wakeup.max > 1ns"
    result = tracecmd.diff(DEMO, DEMO, fail_on=limit, start="+10ms", min_change="5%")
    words = ["diff", DEMO, DEMO, "--from", "+10ms", "--min-change", "5%"]
    expected = answer(*words)["figures"]
    assert [pytest.approx(row) for row in result["figures"].rows()] == expected != []
    assert [row["outcome"] for row in result["checks"].rows()] == ["failed"]
    assert len(result.main) == 0 and result["totals"].rows()[0]["failed"]
    with pytest.raises(tracecmd.UsageError, match="no option 'worst'"):
        tracecmd.diff(DEMO, DEMO, worst=1)
    top = analyze("top", DEMO, event="sched_switch", by=["next_comm", "cpu"], sum="next_prio")
    words = ["top", DEMO, "-e", "sched_switch", "--by", "next_comm,cpu", "--sum", "next_prio"]
    assert top.main.to_arrow().to_pylist() == answer(*words)["groups"]
