"""The model against a simulated scheduler whose truth is known, and against Perfetto."""

import json
import random
from collections import Counter, defaultdict

import pytest
from harness import FIXTURES, ours, perfetto, shared_file
from harness.scenes import answer, records, seconds, table
from harness.scheduler import Machine

TIMES = {
    "running": "run_time",
    "runnable": "runnable_time",
    "sleeping": "sleep_time",
    "blocked": "blocked_time",
}
SEEDS = range(4)


def assert_nothing_false(machine, *inputs):
    """Return: how many intervals are known."""
    states = [row for row in table("thread_states", *inputs) if row["pid"]]
    known = [row for row in states if row["state"] != "unknown" and row["duration"]]
    for row in known:
        task = machine.owner(row["pid"], row["ts"])
        assert task.was_only(row["state"], row["ts"], row["end_ts"]), row
    calls = [row for row in table("spans", *inputs) if row["duration"] is not None]
    for row in calls:
        assert (row["ts"], row["end_ts"]) in machine.owner(row["pid"], row["ts"]).calls, row
    return len(known) + len(calls)


def times_by_name(*words):
    return Counter(
        {
            (task["comm"], member): task[member] or 0
            for task in answer("summary", *words)["tasks"]
            for member in TIMES.values()
            if task["pid"]
        }
    )


@pytest.mark.parametrize(
    "seed, wakes",
    [(0, ["sched_waking", "sched_wakeup"]), (1, ["sched_waking"]), (2, ["sched_wakeup"])],
)
def test_states_are_true_and_add_up_to_each_lifetime(tmp_path, seed, wakes):
    machine = Machine(seed, wakes=wakes)
    path = machine.scene().save(tmp_path)
    assert assert_nothing_false(machine, path) > 1000

    summary, lives = answer("summary", path), defaultdict(list)
    for row in table("thread_states", path):
        lives[row["comm"]].append(row)
    tasks = {task["comm"]: task for task in summary["tasks"] if task["pid"]}
    assert len({task["pid"] for task in tasks.values()}) < len(tasks) == len(machine.tasks)
    for truth in machine.tasks:
        life, task = lives[truth.name], tasks[truth.name]
        assert [row["ts"] for row in life[1:]] == [row["end_ts"] for row in life[:-1]]
        dies = truth.state == "dead"
        assert life[-1]["end_ts"] == (truth.history[-1][0] if dies else summary["last_ts"])
        totals = machine.totals(truth, life[0]["ts"], life[-1]["end_ts"])
        assert {state: task[member] for state, member in TIMES.items()} == {
            state: totals[state] for state in TIMES
        }


@pytest.mark.parametrize("seed", SEEDS)
def test_adjacent_windows_add_up_to_the_whole(tmp_path, seed):
    machine, rng = Machine(seed), random.Random(seed)
    path = machine.scene(drop=lambda _: seed % 2 and rng.random() < 0.005).save(tmp_path)
    whole = answer("summary", path)
    # Half a microsecond off, so that no event lies in two windows.
    cuts = sorted(rng.randrange(machine.us) * 1000 + 500 + whole["first_ts"] for _ in range(3))
    edges = [seconds(ts) for ts in (whole["first_ts"], *cuts, whole["last_ts"] + 10**6)]
    windows = [("--from", start, "--to", end, path) for start, end in zip(edges, edges[1:])]
    assert sum((times_by_name(*window) for window in windows), Counter()) == +times_by_name(path)
    parts, total = [answer("latency", *window) for window in windows], answer("latency", path)
    for kind in ("wakeup", "syscall"):
        for figure in ("count", "total", "left_out"):
            assert sum(part[kind][figure] for part in parts) == total[kind][figure]


def pieces_of(path):
    ours("split", "-i", path, "-o", "piece", "-r", "-e", 400)
    pieces = sorted(path.parent.glob("piece.*"))
    assert len(pieces) > 3
    return pieces


def without_inputs(found):
    text = json.dumps({key: value for key, value in found.items() if key != "machines"})
    return json.loads(
        text,
        object_hook=lambda row: {k: v for k, v in row.items() if k not in ("machine", "report")},
    )


@pytest.mark.parametrize("seed", SEEDS)
def test_pieces_give_the_answer_of_the_whole(tmp_path, seed):
    rng = random.Random(seed)
    path = Machine(seed).scene(drop=lambda _: seed % 2 and rng.random() < 0.005).save(tmp_path)
    pieces = pieces_of(path)
    rng.shuffle(pieces)
    ours("convert", "-i", pieces[0], "-o", "again.dat")
    for command in ("summary", "latency"):
        whole = without_inputs(answer(command, path))
        assert without_inputs(answer(command, *pieces)) == whole
        assert without_inputs(answer(command, *pieces, "again.dat")) == whole


@pytest.mark.parametrize("seed", SEEDS)
def test_nothing_crosses_a_missing_piece(tmp_path, seed):
    machine = Machine(seed)
    first, _, *rest = pieces_of(machine.scene().save(tmp_path))
    assert assert_nothing_false(machine, first, *rest) > 500
    assert {row["kind"] for row in answer("summary", first, *rest)["breaks"]} == {"missing piece"}


@pytest.mark.parametrize("cut", [["--pid", 22], ["-F", "sched_switch: next_pid != 23"]], ids=str)
def test_a_piece_with_only_some_switches_makes_nothing_false(tmp_path, cut):
    machine = Machine(1)
    path = machine.scene().save(tmp_path)
    ours("split", "-i", path, "-o", "piece", *cut)
    assert (assert_nothing_false(machine, "piece") > 0) == (cut[0] == "--pid")
    ours("convert", "-i", path, "-o", "whole")
    assert without_inputs(answer("summary", "whole", "piece")) == without_inputs(
        answer("summary", path)
    )


def test_a_piece_with_only_some_cpus_knows_runs_but_no_sleeps(tmp_path):
    path = Machine(1).scene().save(tmp_path)
    for cpus in ("0", "1,2"):
        ours("split", "-i", path, "-o", cpus, "--cpu", cpus)
    states = {row["state"] for row in table("thread_states", "0")}
    assert states == {"running", "runnable", "unknown"}
    assert without_inputs(answer("summary", "0", "1,2")) == without_inputs(answer("summary", path))


@pytest.mark.parametrize("seed", range(12))
def test_lost_events_make_answers_unknown_but_never_false(tmp_path, seed):
    machine, rng = Machine(seed), random.Random(seed)
    starts = rng.sample(range(len(machine.events)), 5 + 5 * seed)
    lost = {start + n for start in starts for n in range(rng.choice([1, 1, 3, 20]))}
    assert assert_nothing_false(machine, machine.scene(lost.__contains__).save(tmp_path)) > 200


@pytest.mark.parametrize("seed", range(12))
def test_stray_events_that_vanish_without_a_mark_make_nothing_false(tmp_path, seed):
    """One at a time: two that cancel out, such as a switch away and back, leave no sign."""
    machine = Machine(seed, wakes=["sched_waking"])
    scene = machine.scene(lambda index: index % 150 == 20 + seed, marks_losses=False)
    assert assert_nothing_false(machine, scene.save(tmp_path)) > 800


PERFETTO_STATES = {"Running": "running", "R": "runnable", "R+": "runnable", "D": "blocked"}
PERFETTO_STATES |= {"DK": "blocked", "Z": None, "X": None, "x": None}


def woken_unseen_by_perfetto(lines):
    """The tasks with a sched_wakeup whose sched_waking is absent, or came before a switch."""
    waking, unseen = set(), set()
    for line in lines:
        if line["event"] == "sched_waking":
            waking.add(line["fields"]["pid"])
        elif line["event"] == "sched_wakeup":
            unseen |= {line["fields"]["pid"]} - waking
            waking.discard(line["fields"]["pid"])
        elif line["event"] == "sched_switch":
            waking.discard(line["fields"]["prev_pid"])
    return unseen if any(line["event"] == "sched_waking" for line in lines) else set()


@pytest.mark.parametrize(
    "name",
    [
        "demo.dat",
        "kernel/sched-6.12.dat",
        "kernel/record-6.12.dat",
        "kernel/clock-mono-6.1.dat",
        "cases/request.dat",
        "cases/rt-hog.dat",
        "arch/mixed-s390x.dat",
        "public/arm64-sched-load.dat",
        "public/i686-4.13-sched-4cpu.dat",
        "public/x64-5.15-zstd-stacks.dat",
    ],
)
def test_the_totals_of_states_are_perfettos(tmp_path, name):
    """Less the differences that Documentation/model.md lists."""
    path = shared_file(name) if "/" in name else FIXTURES / name
    lines = [line for line in records(path) if line["system"] == "sched"]
    summary = answer("summary", path)
    release = (summary["machines"][0]["uname"] or "Linux old 4.4.0").split()[2]
    (tmp_path / "trace.pb").write_bytes(perfetto.scheduler_trace(lines, release))
    theirs, first_ts = defaultdict(Counter), {}
    for pid, state, time, start in perfetto.query(
        "trace.pb",
        f"select tid, state, sum(iif(dur < 0, {summary['last_ts']} - ts, dur)), min(ts) "
        "from thread_state join thread using (utid) where tid > 0 group by 1, 2",
    ):
        first_ts[int(pid)] = min(first_ts.get(int(pid), int(start)), int(start))
        theirs[int(pid)][PERFETTO_STATES.get(state, "sleeping")] += int(time)

    mine, unsure = defaultdict(Counter), woken_unseen_by_perfetto(lines)
    has_wakeups = any("sched_wak" in line["event"] for line in lines)
    for row in table("thread_states", path):
        if row["pid"] in first_ts and row["ts"] >= first_ts[row["pid"]]:
            mine[row["pid"]][row["state"]] += row["duration"]
    if has_wakeups:
        unsure |= {pid for pid, times in mine.items() if times["unknown"]}
    compared = theirs.keys() - unsure
    assert len(compared) > len(theirs) / 2
    for state in TIMES if has_wakeups else ["running"]:
        assert {pid: mine[pid][state] for pid in compared} == {
            pid: theirs[pid][state] for pid in compared
        }
