"""The examples of the library's manual and of the Python guides give the right answers."""

import json
import os
import re
import shutil
import sys
from collections import Counter
from pathlib import Path

import pytest
from harness.clients import manual_examples, pkg_config
from harness.examples import code_blocks
from harness.paths import FIXTURES, ROOT
from harness.process import ours, run, stock
from tracecmd import Trace

HEADERS = ROOT / "lib/tracecmd/include"


@pytest.fixture
def trace():
    return Trace(shutil.copy(FIXTURES / "demo.dat", "trace.dat"))


def output_of(page):
    (program,) = manual_examples(page, Path.cwd())
    return run(program).lines


def test_the_error_example_names_the_missing_file():
    (line,) = output_of("libtracecmd")
    assert "absent.dat" in line and "No such file" in line


def test_the_reading_example_filters_and_seeks(trace):
    report = ours("report", "--format", "json", "-F", "sched_switch:next_pid!=0", "--from", "+1s")
    expected = [f"{e['ts']} {e['fields']['next_comm']}" for e in map(json.loads, report.lines)]
    assert output_of("libtracecmd-read") == expected != []


def test_the_table_example_sums_a_column(trace):
    total = sum(event["next_pid"] for event in trace.events("sched_switch"))
    assert output_of("libtracecmd-table") == [str(total)]


def test_the_compat_example_stops_after_three_events(trace):
    assert output_of("libtracecmd-compat") == [event.name for event in trace][:-4:-1]


def test_the_editing_examples_write_what_stock_reads(trace):
    for program in manual_examples("libtracecmd-edit", Path.cwd()):
        run(program)
    kept = [(e.ts, e.cpu, e.comm, e.data) for e in trace][::10]
    assert [(e.ts, e.cpu, e.comm, e.data) for e in Trace("tenth.dat")] == kept
    assert len(re.findall(r"\[00\d\]", stock("report", "tenth.dat").out)) == len(kept)
    assert ours("report", "whole.dat").out == ours("report", "trace.dat").out


def test_every_public_header_compiles_alone_as_c_and_as_cpp():
    flags = ["-fsyntax-only", "-Wall", "-Werror", f"-I{HEADERS}", "-D_GNU_SOURCE"]
    flags += [flag for flag in pkg_config("libtracefs") if flag.startswith("-I")]
    run("clang", *flags, "-x", "c", *HEADERS.glob("*/*.h"))
    # trace-cmd.h must include tracefs.h, which in libtracefs 1.6 is not valid C++.
    run("clang", *flags, "-x", "c++", *HEADERS.glob("tracereel/*.h"))


def test_the_python_manual_runs(trace):
    blocks = [block for block in code_blocks("python.md", "python") if "record(" not in block]
    *plain, fleet = blocks
    out = run(sys.executable, "-c", "\n".join(plain)).out
    (kind,) = trace.analyze("latency", start="+1s", kind="wakeup")["kinds"].rows()
    assert "->" in out and out.count(" waited ") == 3 and f" waited {kind['max']} ns" in out
    assert len(list(Trace("whole.dat"))) == len(list(trace))
    assert run(sys.executable, "-c", fleet).lines[-1] == "[]"
    assert len(list(Path("dataset").glob("host=*/event=sched_switch/*.parquet"))) == 2

    path = os.pathsep.join([os.path.dirname(sys.executable), os.environ["PATH"]])
    shell = run("bash", "-ec", *code_blocks("python.md", "sh"), env={"PATH": path})
    assert "swapper/0" in shell.out and Path("tables/sched_switch.parquet").exists()


def plain_answers(trace):
    """Three of the guide's answers, worked out one event at a time."""
    ran, latencies, calls = Counter(), [], []
    switched, woken, entered = {}, {}, {}
    for event in trace:
        if event.name == "sched_waking":
            woken.setdefault(event["pid"], []).append(event.ts)
        elif event.name == "sched_switch":
            pid, since = switched.get(event.cpu, (None, None))
            if pid == event["prev_pid"]:
                ran[pid] += event.ts - since
            switched[event.cpu] = event["next_pid"], event.ts
            woken.pop(event["prev_pid"], None)
            latencies += [event.ts - ts for ts in woken.pop(event["next_pid"], [])]
        elif event.name.startswith("sys_enter_"):
            entered[event.pid] = event
        elif event.name.startswith("sys_exit_") and (entry := entered.pop(event.pid, None)):
            if entry.name.replace("enter", "exit", 1) == event.name:
                calls.append(event.ts - entry.ts)
    del ran[0]
    return dict(ran), sorted(latencies), sorted(calls, reverse=True)[:5]


def test_the_analyses_agree_with_plain_loops(trace, monkeypatch):
    monkeypatch.setenv("MPLBACKEND", "agg")
    names = {}
    exec("\n".join(code_blocks("analyses.md", "python")), names)
    ran, latencies, calls = plain_answers(trace)
    # The switches among the recorder's own threads are not recorded.
    others = names["tasks"][~names["tasks"]["comm"].str.match("trace-|tcmd-")]
    assert len(others) > 10 and all(ran[task.pid] == task.run_time for task in others.itertuples())
    shown = Counter(round(us * 1000) for us in names["latency_us"])
    (wakeups,) = trace.analyze("latency", kind="wakeup")["kinds"].rows()
    assert shown.total() == wakeups["count"] and Counter(latencies) <= shown != Counter()
    assert ("wait4", "S") in [row[:2] for row in names["sleeps"].fetchall()]
    assert [row[-1] for row in names["slowest"].fetchall()] == calls != []
    (slowest,) = names["why"]["findings"].rows()
    assert names["causes"]["time"].sum() == slowest["duration"]
    assert names["causes"]["comm"][0] == "gzip"
    assert Path("latency.png").read_bytes().startswith(b"\x89PNG")
