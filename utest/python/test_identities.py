"""Who a task is, from Python."""

import sys

import pyarrow
import pytest
import tracecmd
from harness import run
from harness.identities import service


@pytest.fixture(scope="module")
def web(tmp_path_factory):
    return service().write(tmp_path_factory.mktemp("web") / "web.dat", version=6)


def test_events_and_tables_have_the_facts(web):
    trace = tracecmd.Trace(web)
    names = ["tgid", "ppid", "ns_pid", "cgroup"]
    events = [{name: getattr(e, name) for name in names} for e in trace.events("step")]
    assert events[-1] == {"tgid": 2, "ppid": 1, "ns_pid": None, "cgroup": "/app/idle"}
    assert (
        pyarrow.table(trace.table("step", extra_columns=names)).select(names).to_pylist() == events
    )
    tasks = {(row["pid"], row["tgid"]): row for row in trace.table("tasks").rows()}
    assert [tasks[3, 2][name] for name in names] == [2, 1, 2, "/app/idle"]
    with pytest.raises(tracecmd.NotFoundError, match="ask for common_tgid"):
        trace.table("user_stack", extra_columns="tgid")


def test_every_call_chooses_by_process_and_cgroup(web, tmp_path):
    trace = tracecmd.Trace(web, processes="cron")
    assert [event["n"] for event in trace.events("step")] == [130]
    assert [event["n"] for event in trace.events("step", processes=[2, 5])][:3] == [0, 100, 130]
    steps = trace.table("step", processes=(), cgroups="/app/idle")
    assert pyarrow.table(steps)["n"].to_pylist() == [300, 410]
    rows = tracecmd.analyze("summary", web, processes=2, by="process")["tasks"].rows()
    assert [(row["comm"], row["run_time"]) for row in rows] == [("web", 200_000)]
    (piece,) = tracecmd.split(web, tmp_path / "piece.dat", "step", cgroups="/app/web")
    assert [event.ns_pid for event in tracecmd.Trace(piece)] == [2, 3]
    with pytest.raises(tracecmd.UsageError, match="no process called 'nginx'"):
        trace.table("step", processes="nginx")


def test_sql_has_the_columns_that_a_query_names(web):
    query = "SELECT cgroup, count(*) AS steps FROM step WHERE tgid = 2 GROUP BY 1 ORDER BY 1"
    done = run(sys.executable, "-m", "tracecmd", "sql", "--format", "csv", query, web)
    assert done.lines == ["cgroup,steps", "/app/idle,2", "/app/web,2"]
