"""With very many tasks alive the model packs the silent ones, which must change no answer."""

import random
from collections import Counter

import pytest
from harness.pictures import chrome_events
from harness.scenes import Scene, table

PIDS = range(100, 17_000)
WOKEN = random.Random(1).sample(PIDS, 50)
MORNING = 3 * PIDS.stop


@pytest.fixture(scope="module", params=["trace", "gap"])
def night(request, tmp_path_factory):
    """Each task falls asleep in a call. A few wake and return, and then events may be lost."""
    scene = Scene()
    scene.comms |= {pid: f"job{pid}" for pid in PIDS}
    for pid in PIDS:
        scene.swap(3 * pid, 0, pid)
        scene.at(3 * pid + 1, "sys_enter_openat", pid=pid, n=pid)
        scene.swap(3 * pid + 2, pid, 0)
    for turn, pid in enumerate(WOKEN):
        us = MORNING + 4 * turn
        scene.wake(us, pid, pid=0)
        scene.swap(us + 1, 0, pid)
        scene.at(us + 2, "sys_exit_openat", pid=pid)
        scene.swap(us + 3, pid, 0)
    if request.param == "gap":
        scene.lose(0, 5)
    scene.at(MORNING + 1000, "step", pid=0)
    return scene.save(tmp_path_factory.mktemp("night")), request.param


def test_a_dormant_task_keeps_its_call_and_its_sleep_until_something_ends_them(night):
    path, ending = night
    spans = table("spans", path)
    assert Counter(span["ending"] for span in spans) == {"seen": 50, ending: len(PIDS) - 50}
    assert {span["pid"]: span["duration"] // 1000 for span in spans if span["duration"]} == {
        pid: MORNING + 4 * turn + 2 - (3 * pid + 1) for turn, pid in enumerate(WOKEN)
    }
    sleeps = (row["ending"] for row in table("thread_states", path) if row["state"] == "sleeping")
    assert Counter(sleeps) == {"seen": 50, ending: len(PIDS)}


def test_a_dormant_call_keeps_its_arguments(night):
    calls = [event for event in chrome_events(night[0]) if event["name"].startswith("openat")]
    assert sorted(call["args"]["n"] for call in calls) == list(PIDS)
