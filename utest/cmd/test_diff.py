"""trace-cmd diff, on built traces whose changes are known."""

import csv
import random
import shlex

import pytest
from harness.datfile import UNAME
from harness.process import ours
from harness.scenes import HARDIRQ, Scene, answer

CLIENT, BYSTANDER = 1, 2


def service(path, seed=0, rounds=300, wait=20, call=100, work=200, irq=10, jitter=0.3, **more):
    """Each millisecond or so, task1 wakes, marks a request, makes a call and works."""
    rng, scene, us = random.Random(seed), Scene(), 0
    scene.option(UNAME, "Linux box 6.1 x86_64")
    client = more.get("pid", CLIENT)
    scene.comms[client] = "task1"

    def after(usual):
        nonlocal us
        us += max(round(usual * rng.lognormvariate(0, jitter)), 1)
        return us

    for turn in range(rounds):
        for number in range(3):
            where = {"pid": 0, "flags": HARDIRQ, "irq": number}
            scene.at(after(5), "irq_handler_entry", name=f"line{number}", **where)
            scene.at(after(irq), "irq_handler_exit", **where)
        scene.wake(after(5), client, pid=0)
        scene.swap(after(more.get("stall", wait) if turn == rounds // 2 else wait), 0, client)
        scene.at(after(5), "sys_enter", pid=client, id=0)
        scene.at(after(call), "sys_exit", pid=client, id=0)
        if more.get("syncs"):
            scene.at(after(5), "sys_enter", pid=client, id=74)
            scene.at(after(300), "sys_exit", pid=client, id=74)
        for _ in range(more.get("steps", 1)):
            scene.at(after(1), "step", pid=client)
        scene.swap(after(work), client, 0, more.get("state", 1))
        scene.wake(after(5), BYSTANDER, pid=0)
        scene.swap(after(20), 0, BYSTANDER)
        if turn in more.get("losses", ()):
            scene.lose(0, 1000)
            us += 5000
        scene.swap(after(300), BYSTANDER, 0)
        after(400)
    return scene.write(path)


@pytest.fixture(scope="module")
def before(tmp_path_factory):
    return service(tmp_path_factory.mktemp("diff") / "before.dat")


def regressions(*words):
    changes = answer("diff", *words)["changes"]
    return [(row["kind"], row["name"]) for row in changes if row["is_regression"]]


def figure(result, kind, name, metric):
    key = (kind, name, metric)
    (row,) = (row for row in result["figures"] if (row["kind"], row["name"], row["metric"]) == key)
    return row


def test_runs_of_one_workload_do_not_differ_whatever_their_lengths_and_pids(before, tmp_path):
    for seed, rounds in enumerate([300, 60, 600, 150], 1):
        after = service(tmp_path / "after.dat", seed, rounds, pid=seed + 2)
        assert answer("diff", before, after)["changes"] == []
    text = ours("diff", before, after).out
    assert "No regression" in text and "99.9% confidence" in text and "report" not in text


@pytest.mark.parametrize(
    ("planted", "top"),
    [
        ({"call": 400}, ("syscall", "read")),
        ({"wait": 200}, ("wakeup", "task1")),
        ({"work": 900}, ("running", "task1")),
        ({"stall": 200_000}, ("wakeup", "task1")),
        ({"state": 2}, ("blocked", "task1")),
        ({"syncs": True}, ("syscall", "fsync")),
    ],
)
def test_a_planted_regression_is_at_the_top(before, tmp_path, planted, top):
    after = service(tmp_path / "after.dat", 1, **planted)
    found = regressions(before, after)
    assert found[0] == top
    assert "task2" not in [name for _, name in found]
    assert top not in regressions(after, before)


def test_the_same_work_in_more_time_is_a_regression_and_more_work_is_not(tmp_path):
    def computer(name, calls, work):
        scene = Scene()
        scene.swap(0, 0, CLIENT)
        for turn in range(calls):
            scene.at(turn * work + 1, "sys_enter", id=1)
            scene.at(turn * work + 3, "sys_exit", id=1)
        scene.swap(calls * work, CLIENT, 0)
        return scene.write(tmp_path / name)

    before = computer("before.dat", 100, 1000)
    first = answer("diff", before, computer("slower.dat", 100, 2000))["changes"][0]
    assert (first["kind"], first["metric"], first["is_regression"]) == ("running", "total", True)
    assert (first["before"], first["after"]) == (100e6, 200e6)
    assert answer("diff", before, computer("longer.dat", 200, 1000))["changes"] == []


def test_it_ends_with_the_command_that_shows_the_worst(before, tmp_path):
    after = service(tmp_path / "a b.dat", 1, stall=200_000, jitter=0)
    _, *words = shlex.split(ours("diff", before, after).lines[-1])
    shown = ours(*words).lines[1:]
    assert [line.split()[3] for line in shown] == ["sched_wakeup:", "sched_switch:"]
    assert float(words[-1]) - float(words[-3]) == pytest.approx(0.2)


def test_the_figures_are_those_of_latency_and_summary(before, tmp_path):
    after = service(tmp_path / "after.dat", 1, 500, steps=3)
    result, latency = answer("diff", before, after), answer("latency", after)
    for metric in ("p50", "p90", "p99", "max"):
        assert figure(result, "wakeup", None, metric)["after"] == latency["wakeup"][metric]
        assert figure(result, "syscall", "read", metric)["after"] == latency["syscall"][metric]
    summary = answer("summary", after)
    (task,) = (row for row in summary["tasks"] if row["pid"] == CLIENT)
    share = figure(result, "running", "task1", "share")["after"]
    assert share == pytest.approx(task["run_time"] / summary["duration"])
    steps = figure(result, "event", "step", "rate")
    assert steps["after"] == pytest.approx(1500e9 / summary["duration"])
    (row,) = csv.DictReader(ours("diff", "--format", "csv", before, after).lines)
    assert (row["name"], row["verdict"], row["is_regression"]) == ("step", "more", "false")


def test_a_slower_machine_is_stated_and_hides_no_regression(before, tmp_path):
    slower = {"wait": 30, "irq": 15, "work": 300}
    after = service(tmp_path / "after.dat", 1, call=150, **slower)
    assert answer("diff", before, after)["drift"] == pytest.approx(0.5, abs=0.1)
    assert "Most latencies moved together, by +" in ours("diff", before, after).out
    assert ("syscall", "read") not in regressions(before, after)
    after = service(tmp_path / "after.dat", 1, call=600, **slower)
    assert regressions(before, after)[0] == ("syscall", "read")


def test_lost_events_lower_no_rate(before, tmp_path):
    after = service(tmp_path / "after.dat", 1, losses=range(100, 160))
    result = answer("diff", before, after)
    assert result["changes"] == []
    assert figure(result, "event", "step", "rate")["change"] == pytest.approx(0, abs=0.05)
    assert [trace["has_gaps"] for trace in result["traces"]] == [False, True]


def test_what_only_one_trace_recorded_is_unknown(before, tmp_path):
    ours("split", "-i", before, "-F", "sched", "-o", tmp_path / "sched.dat")
    result = answer("diff", tmp_path / "sched.dat", before)
    assert result["changes"] == []
    assert figure(result, "syscall", "read", "rate")["before"] is None
    assert figure(result, "event", "step", "rate")["before"] is None
    assert "only the trace after has any: syscall, irq" in result["notes"][-1]["note"]
    ours("split", "-i", before, "-F", "step", "-o", tmp_path / "steps.dat")
    refused = ours("diff", tmp_path / "sched.dat", tmp_path / "steps.dat", status=1)
    assert "nothing in common" in refused.err


def test_limits_set_the_exit_status(tmp_path):
    before = service(tmp_path / "before.dat", wait=100, jitter=0)
    after = service(tmp_path / "after.dat", wait=122, jitter=0)
    for limit, status in {
        "wakeup.p99 > +20%": 5,
        "wakeup.p99>20%": 5,
        "wakeup.p99 > +22%": 0,
        "wakeup.p99 >= +22%": 5,
        "wakeup:task2.p99 > +1%": 0,
        "wakeup:task*.mean > +21us": 5,
        "wakeup.max > 122us": 0,
        "wakeup.max > 0.121 ms": 5,
        "wakeup.p50 < -1%": 0,
        "event:step.rate < 2000/s": 5,
        "runnable:task1.share > 0.5": 0,
        "regression": 0,
        "block.p99 > +20%": 1,
        "syscall:nothing.p99 > +20%": 1,
    }.items():
        ours("diff", before, after, "--fail-on", limit, status=status)
    failed = ours("diff", before, after, "--fail-on=regression", "--min-change=10%", status=5)
    assert "FAILED 'regression': wakeup:task1.mean went from 100 us to 122 us (+22%)" in failed.out


def test_a_limit_that_chance_passes_holds(before, tmp_path):
    after = service(tmp_path / "after.dat", 1)
    limits = ["--fail-on", "wakeup.p99 > +0%", "--fail-on", "wakeup.p99 < -0%"]
    outcomes = [row["outcome"] for row in answer("diff", before, after, *limits)["checks"]]
    assert sorted(outcomes) == ["noise", "passed"]


def test_mistakes_are_refused_by_name(before):
    for limit, cause in {
        "wakup.p99 > +20%": "no kind 'wakup'",
        "wakeup.p98 > +20%": "no figure 'p98'",
        "wakeup > +20%": "names no figure",
        "wakeup.p99": "write one such as",
        "wakeup.p99 > 20": "needs a unit",
        "wakeup.p99 > fast": "is no limit",
        "wakeup.p99 < 20%": "write +20% or -20%",
        "running.share > +5%": "running:*.share",
        "event:step.rate > 5ms": "not counted in 'ms'",
    }.items():
        assert cause in ours("diff", before, before, "--fail-on", limit, status=2).err
    assert "name two traces" in ours("diff", before, status=2).err
    assert "percentage" in ours("diff", before, before, "--min-change", "x", status=2).err
