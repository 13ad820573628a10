"""How record --stop-on reads and judges its conditions, on built traces."""

import pytest
from harness.many_tasks import TASKS, ManyTasks, many_tasks, peak_megabytes
from harness.paths import PROGRAMS
from harness.process import run
from harness.scenes import Scene

FEED_MONITOR = PROGRAMS / "feed_monitor"


def monitor(path, *conditions, max_names=0, overlap_ns=0):
    """The number of breaches, the most names held, and the explanation."""
    figures, *explanation = run(FEED_MONITOR, path, max_names, overlap_ns, *conditions).lines
    return *map(int, figures.split()), explanation


@pytest.fixture
def story(tmp_path):
    scene = Scene()
    scene.comms[2] = "ho\x1bg"
    scene.swap(0, 1, 2)
    scene.wake(100, 1, pid=2)
    scene.swap(400, 2, 1)
    scene.at(410, "sys_enter_openat", __syscall_nr=257)
    scene.at(415, "step", n=7)
    scene.at(460, "sys_exit_openat", __syscall_nr=257)
    return scene.save(tmp_path)


@pytest.mark.parametrize(
    "condition, count",
    [
        ("wakeup > 299us", 1),
        (" Wakeup>0.3ms ", 0),
        ("wakeup:task* > 1us", 1),
        ("wakeup:1 > 1us", 1),
        ("wakeup:other > 1us", 0),
        ("syscall:openat > 49us", 1),
        ("syscall:read > 1us", 0),
        ("step", 1),
        ("step: n > 6", 1),
        ("demo/step: n >= 0xf", 0),
    ],
)
def test_a_condition_is_a_latency_or_an_event(story, condition, count):
    assert monitor(story, condition)[0] == count


def test_the_worst_breach_is_explained(story):
    assert monitor(story, "syscall > 1us", "wakeup > 1us")[::2] == (
        2,
        [
            "breach of 'wakeup > 1us' at 100.000400000: 300 us for task1-1",
            r"  waiting for CPU 0, held by ho\x1bg-2",
        ],
    )


@pytest.mark.parametrize(
    "condition, said",
    [
        ("timer > 200", "needs a unit"),
        ("timer", "add a limit"),
        ("timr > 1ms", "'timer'"),
        ("step: m > 1", "field"),
        ("stepp", "'step'"),
    ],
)
def test_a_bad_condition_is_refused(story, condition, said):
    assert said in run(FEED_MONITOR, story, 0, 0, condition, status=1).err


def test_tasks_are_forgotten_and_no_breach_is_missed_or_counted_twice(tmp_path):
    path = ManyTasks(tasks=20_000).write(tmp_path / "many.dat")
    count, names, _ = monitor(path, "wakeup > 1ns", max_names=2000, overlap_ns=100_000)
    assert count == 20_000 and names < monitor(path, "wakeup > 1ns", max_names=10**6)[1] / 3


@pytest.mark.long
@pytest.mark.native
@pytest.mark.parametrize("die", [True, False])
def test_monitoring_very_many_tasks_takes_little_memory(die):
    words = [many_tasks(die), 0, 1_000_000, "wakeup > 1ns"]
    assert run(FEED_MONITOR, *words).out.startswith(f"{TASKS} ")
    assert peak_megabytes(*words, program=FEED_MONITOR) < 30
