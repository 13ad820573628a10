"""Who a task is, in built traces: the facts, choosing by them, and adding up by them."""

import random

import pytest
from harness import ours, stock
from harness.identities import Identity, encode, service, store
from harness.scenes import START, Scene, answer, records, table

FACTS = ("tgid", "ppid", "ns_pid", "cgroup")
STEPS = {
    0: (2, 1, 2, "/app/web"),
    100: (2, 1, 3, "/app/web"),
    130: (5, 1, 5, "/application"),
    300: (2, 1, 2, "/app/idle"),
    410: (2, 1, None, "/app/idle"),
}
CLONE_PARENT, CLONE_THREAD, CLONE_INTO_CGROUP = 0x8000, 0x10000, 1 << 33


@pytest.fixture(scope="module")
def web(tmp_path_factory):
    return service().write(tmp_path_factory.mktemp("web") / "web.dat", version=6)


def facts(*words):
    """Who made each step."""
    found = records("--fields", "n,tgid", *words)
    return {e["fields"]["n"]: tuple(map(e.get, FACTS)) for e in found if e["event"] == "step"}


def steps(*words):
    return sorted(facts(*words))


def run_times(*words):
    rows = answer("summary", *words)["tasks"]
    return [
        (row.get("comm", row.get("cgroup")), row["run_time"] // 1000, row.get("threads"))
        for row in rows
        if "<idle>" not in row.values()
    ]


def test_every_output_has_the_facts_of_the_moment(web, tmp_path):
    assert facts(web) == STEPS
    assert [records(web)[0][fact] for fact in FACTS] == [None] * 4, "the idle task is nobody"
    csv = ours("report", "--format", "csv", "--fields", "n,tgid,ns_pid,cgroup", "-F", "step", web)
    assert csv.lines[-2:] == ["300,2,2,/app/idle", "410,2,,/app/idle"]
    script = tmp_path / "who.lua"
    script.write_text(
        "trace.on('step', function(e) print(e.n, e.tgid, e.ppid, e.ns_pid, e.cgroup) end)"
    )
    assert ours("script", "-i", web, script).lines == [
        "\t".join(str("nil" if cell is None else cell) for cell in (n, *who))
        for n, who in STEPS.items()
    ]


def test_a_pid_that_passes_on_unseen_is_a_new_task(web):
    rows = [row for row in answer("summary", web)["tasks"] if row["pid"] == 5]
    assert [(row["tgid"], row["run_time"]) for row in rows] == [(5, 70_000), (2, 20_000)]


@pytest.mark.parametrize(
    "words, wanted",
    [
        ("--process 2", [0, 100, 300, 410]),
        ("--process 3", [0, 100, 300, 410]),
        ("--process web", [0, 100, 300, 410]),
        ("--process cron", [130]),
        ("--cgroup /app", [0, 100, 300, 410]),
        ("--cgroup app/idle/", [300, 410]),
        ("--cgroup /sys/fs/cgroup/app//web", [0, 100]),
        ("--cgroup /", [0, 100, 130, 300, 410]),
        ("--cgroup /app/web --process cron", [0, 100, 130]),
        ("--process web -F step:n>0", [100, 300, 410]),
        ("--process web --pid 5", [410]),
        ("-F step:tgid==5", [130]),
        ("-F step:NS_PID!=2", [100, 130]),
        ("-F step:!(ns_pid>0)", [410]),
        ("-F step:common_ppid+tgid==3&&cgroup~'*/web'", [0, 100]),
    ],
)
def test_choosing(web, words, wanted):
    assert steps(*words.split(), web) == wanted


def test_a_process_has_the_switches_and_wakeups_that_concern_it(web):
    names = [(e["event"], e["pid"]) for e in records("--process", "cron", web)]
    assert names == [("sched_waking", 4), ("sched_switch", 4), ("step", 5), ("sched_switch", 5)]


@pytest.mark.parametrize(
    "words, message",
    [
        (["--process", "wep"], "no process called 'wep'; did you mean 'web'?"),
        (["--process", "worker"], "no process called 'worker'"),
        (["--process", "77"], "the trace has no process 77"),
        (["--process", " "], "the name of the process is empty"),
        (["--cgroup", "/app/wep"], "did you mean '/app/web'?"),
        (["--cgroup", "/ap"], "no task of the trace is in the cgroup '/ap'"),
    ],
)
def test_what_the_trace_lacks_is_refused(web, words, message):
    refused = ours("report", *words, web, status=2)
    assert message in refused.err and not refused.out


def test_analyses_add_up_by_process_and_cgroup(web):
    assert run_times("--by", "process", web) == [("web", 200, 3), ("cron", 70, 1)]
    assert run_times("--by", "cgroup", web) == [
        ("/app/web", 130, 2),
        ("/app/idle", 70, 3),
        ("/application", 70, 1),
    ]
    assert "THREADS  PROCESS\n" in ours("summary", "--by", "process", web).out

    waits = answer("latency", "--by", "process", web)["wakeup"]["tasks"]
    assert {(row["pid"], row["comm"], row["count"]) for row in waits} == {
        (2, "web", 3),
        (5, "cron", 1),
    }
    hits = answer("hist", "--by", "cgroup", "-F", "step", web)["hits"]
    assert {row["cgroup"]: row["count"] for row in hits} == {
        "/app/web": 2,
        "/app/idle": 2,
        "/application": 1,
    }
    assert " /app/idle " in ours("hist", "--by", "cgroup", web).out
    profile = ours("report", "--profile", "--by", "process", web).out
    assert "process: web-2\n" in profile and "Event: sched_wakeup:0x0 (3) Total: 30000" in profile
    assert "cgroup: /app/web\n" in ours("report", "--profile", "--by", "cgroup", web).out


def test_analyses_leave_out_the_tasks_that_a_process_only_meets(web):
    assert run_times("--process", "cron", web) == [("cron", 70, None)]
    assert run_times("--cgroup", "/app/web", "--by", "process", web) == [("web", 130, 2)]
    assert {row["pid"] for row in table("thread_states", "--process", "5", web)} == {5}
    assert answer("latency", "--process", "cron", web)["wakeup"]["count"] == 1
    assert {row["pid"] for row in answer("hist", "--process", "cron", web)["hits"]} == {5}
    owners = answer("report", "--profile", "--process", "cron", web)["owners"]
    assert [owner["pid"] for owner in owners] == [5]


def test_edits_keep_the_facts_and_stock_reads_the_files(web, tmp_path):
    whole, other = tmp_path / "whole.dat", Scene()
    other.at(0, "step", pid=3, n=7)
    ours("convert", "--file-version", "7", "-i", web, "-o", whole)
    ours("split", "-r", "-e", "6", "-i", whole, "-o", tmp_path / "piece")
    pieces = sorted(tmp_path.glob("piece.*"))
    ours("merge", "-o", tmp_path / "joined.dat", *pieces)
    assert facts(whole) == facts(*pieces) == facts(tmp_path / "joined.dat") == STEPS
    assert run_times("--by", "cgroup", *pieces) == run_times("--by", "cgroup", web)
    assert len(stock("report", whole).lines) == len(ours("report", whole).lines)

    merged, late = tmp_path / "merged.dat", other.save(tmp_path)
    ours("merge", "-o", merged, late, whole, "--offset", f"{whole}=5ms")
    assert facts(merged) == STEPS | {7: (None,) * 4}
    ours("split", "-i", merged, "-B", "whole", "-t", "-o", tmp_path / "top.dat")
    assert facts(tmp_path / "top.dat") == STEPS

    ours("split", "--process", "web", "-i", whole, "-o", tmp_path / "web.dat")
    assert steps(tmp_path / "web.dat") == [0, 100, 300, 410]
    assert ("worker", 150, None) in run_times("--pid", "3", tmp_path / "web.dat")


def test_another_programs_file_has_what_its_events_show(tmp_path):
    scene = Scene()
    fields = [("int", "dst_root"), ("int", "pid"), ("__data_loc char[]", "dst_path")]
    scene.define("cgroup", "cgroup_attach_task", fields, '"%d", REC->pid')
    scene.at(0, "task_newtask", pid=1, pid_=2, clone_flags=0)
    scene.at(1, "task_newtask", pid=2, pid_=3, clone_flags=CLONE_THREAD)
    scene.at(2, "step", pid=3, n=0)
    scene.at(3, "cgroup_attach_task", pid=1, dst_root=0, pid_=2, dst_path="/web")
    scene.at(4, "cgroup_attach_task", pid=1, dst_root=4, pid_=2, dst_path="/version1")
    scene.at(5, "task_newtask", pid=3, pid_=4, clone_flags=0)
    scene.at(6, "task_newtask", pid=4, pid_=5, clone_flags=CLONE_PARENT | CLONE_INTO_CGROUP)
    for pid in 3, 4, 5, 6:
        scene.at(10 + pid, "step", pid=pid, n=pid)
    path = scene.save(tmp_path)
    known = {3: (2, None, None, "/web"), 4: (4, 2, None, "/web"), 5: (5, 2, None, None)}

    assert facts(path) == {0: (2, None, None, None), 6: (None,) * 4} | known
    assert "tgid" not in records(path)[0], "the events are searched only on request"
    rows = {row["pid"]: tuple(map(row.get, FACTS)) for row in answer("summary", path)["tasks"]}
    assert {pid: rows[pid] for pid in known} == known
    assert steps("--process", "task2", path) == [0, 3]
    assert steps("--process", "6", "--cgroup", "/web", path) == [3, 4, 6]
    assert "were not recorded" in ours("report", "--process", "2", path).err
    rows = answer("summary", "--by", "process", path)["tasks"]
    assert {row["pid"]: row["threads"] for row in rows} == {None: 2, 2: 2, 4: 1, 5: 1}

    refused = ours("report", "--cgroup", "/", Scene().save(tmp_path), status=None)
    assert refused.status and "does not say which cgroup" in refused.err


def test_a_process_that_only_its_exec_shows_has_its_earlier_time_too(tmp_path):
    scene = Scene()
    scene.define("sched", "sched_process_exec", [("int", "pid"), ("int", "old_pid")], '"exec"')
    scene.swap(0, 0, 2)
    scene.at(10, "step", pid=2)
    scene.swap(30, 2, 3)
    scene.swap(40, 3, 2)
    scene.at(50, "sched_process_exec", pid=2, pid_=2, old_pid=2)
    scene.swap(100, 2, 0)
    path = scene.save(tmp_path)
    threads, processes = (
        {
            row["pid"]: (row["events"], row["run_time"])
            for row in answer("summary", "--by", by, path)["tasks"]
        }
        for by in ("thread", "process")
    )
    assert processes[2] == threads[2] == (4, 90_000)
    assert processes[None] == threads[3]


def test_a_reused_pid_is_another_process(tmp_path):
    scene = Scene()
    scene.at(0, "step", pid=3)
    scene.at(1, "step", pid=2)
    scene.at(20, "step", pid=2)
    scene.at(21, "step", pid=4)
    again = START + 10_000
    first = [Identity(2, 2, name="old"), Identity(3, 2, until=again)]
    store(scene, [*first, Identity(2, 2, name="new", start=again), Identity(4, 2, start=again)])
    rows = answer("summary", "--by", "process", scene.write(tmp_path / "t.dat", 6))["tasks"]
    assert [(row["pid"], row["threads"]) for row in rows] == [(2, 2), (2, 2)]


def test_any_history_is_looked_up_exactly(tmp_path):
    rng, scene, history, wanted = random.Random(1), Scene(), [], {}
    for pid in range(1, 9):
        edges = sorted(rng.sample(range(200), 8))
        for start, until in zip(edges, edges[1:]):
            if rng.random() < 0.8:
                who = [rng.randrange(9) for _ in range(3)]
                times = {"start": START + start * 1000, "until": START + until * 1000}
                history.append(Identity(pid, *who, f"/{rng.randrange(5)}", **times))
    rng.shuffle(history)
    for us in range(200):
        pid, ts = rng.randrange(1, 9), START + us * 1000
        scene.at(us, "step", pid=pid, n=us)
        now = [each for each in history if each.pid == pid and each.start <= ts < each.until]
        wanted[us] = tuple(getattr(now[0], fact) or None if now else None for fact in FACTS)
    store(scene, history)
    assert facts(scene.write(tmp_path / "t.dat", 6)) == wanted


def test_damage_is_named_and_paths_stay_text(tmp_path):
    scene = Scene()
    scene.at(0, "step", pid=3, n=1)
    store(scene, encode([Identity(3, 3, cgroup="/\x1b[2J\n"), Identity(4, 4)])[:-1])
    path = scene.write(tmp_path / "t.dat", 6)
    for words in ["summary"], ["hist"], ["report", "--profile"]:
        done = ours(*words, "--by", "cgroup", path, status=None)
        assert done.status and "a task's identity is malformed" in done.err
        assert r"/\x1b[2J\n" in done.out and "\x1b" not in done.out
