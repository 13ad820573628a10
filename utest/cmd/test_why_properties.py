"""`why` on a simulated machine, against the paths that the simulation itself knows."""

import random
from collections import Counter

import pytest
from harness.scenes import START, seconds
from harness.scheduler import Machine
from harness.why import findings

WAKES = [("sched_waking", "sched_wakeup"), ("sched_waking",), ("sched_wakeup",)]


def true_paths(machine, task, start, end):
    """The time of every path, which is a (task, state, waker) for each wait along it."""
    wakers = {START + us * 1000: pid for us, _, _, pid, _ in machine.events}
    times = Counter()

    def follow(task, start, end, above):
        points = [(0, "unborn"), *task.history, (end, None)]
        for (since, state), (until, _) in zip(points, points[1:]):
            low, high = max(since, start), min(until, end)
            if low >= high:
                continue
            ends_at = next((t for t, _ in task.history if t > since), None)
            ends = state not in ("running", "runnable") and wakers.get(ends_at)
            waker = machine.owner(wakers[ends_at], ends_at) if ends else None
            here = (*above, (task.name, state, waker and waker.name))
            times[here] += high - low
            if waker:
                follow(waker, low, high, here)

    follow(task, start, end, ())
    return times


def found_paths(finding):
    paths, times = {None: ()}, Counter()
    for step in finding["steps"]:
        above = paths[step["parent_step"]]
        state = "unborn" if step["cause"] == "birth" else step["state"]
        waker = step["by"]["comm"] if step["cause"] in ("task", "birth") else None
        paths[step["step"]] = (*above, (step["comm"], state, waker))
        if not above or above[-1][1] != "runnable":
            times[paths[step["step"]]] += step["time"]
    return times


def everyone(machine, trace, *words):
    tasks = {task.name: task for task in machine.tasks}
    found = findings(trace, "--all", "--worst", 1000, "--comm", ",".join(tasks), *words)
    assert len(found) > 3
    return [(tasks[finding["comm"]], finding) for finding in found]


@pytest.mark.parametrize("seed", range(9))
def test_every_path_has_its_true_time(seed, tmp_path):
    machine = Machine(seed, wakes=WAKES[seed % 3])
    trace = machine.scene().save(tmp_path)
    low, high = sorted(random.Random(seed).sample(range(START + 10**6, machine.ts), 2))
    for words in (), ("--from", seconds(low), "--to", seconds(max(high, low + 10**6))):
        for task, finding in everyone(machine, trace, *words):
            truth = true_paths(machine, task, finding["ts"], finding["end_ts"])
            assert found_paths(finding) == truth


@pytest.mark.parametrize("seed", range(9))
def test_lost_events_make_no_path_that_was_not(seed, tmp_path):
    machine, rng = Machine(seed), random.Random(seed)
    lost = {i for first in rng.sample(range(1500), 4) for i in range(first, first + 12)}
    trace = machine.scene(lost.__contains__).save(tmp_path)
    pids = Counter(task.pid for task in machine.tasks)
    # A loss may hide a death and a birth, and so join two tasks under one name.
    sure = {task.name for task in machine.tasks if pids[task.pid] == 1}
    pid_of = {task.name: task.pid for task in machine.tasks} | {None: None}

    def by_pid(times):
        joined = Counter()
        for path, time in times.items():
            joined[tuple((pid_of[a], state, pid_of[b]) for a, state, b in path)] += time
        return joined

    checked = 0
    for task, finding in everyone(machine, trace):
        if task.name in sure or finding["ts"] >= task.history[0][0]:
            truth = by_pid(true_paths(machine, task, finding["ts"], finding["end_ts"]))
            for path, time in by_pid(found_paths(finding)).items():
                if path[-1][2] or path[-1][1] in ("running", "runnable"):
                    assert time <= truth[path], path
                    checked += 1
    assert checked > 50


@pytest.mark.parametrize("seed", range(3))
def test_whoever_is_said_to_hold_a_cpu_was_running(seed, tmp_path):
    machine = Machine(seed)
    tasks = {task.name: task for task in machine.tasks}
    holds = [
        step
        for _, finding in everyone(machine, machine.scene().save(tmp_path))
        for step in finding["steps"]
        if step["cause"] == "busy_cpu"
    ]
    assert holds
    for step in holds:
        assert tasks[step["by"]["comm"]].was_only("running", step["ts"], step["end_ts"])
        assert tasks[step["comm"]].was_only("runnable", step["ts"], step["end_ts"])
