"""What large traces depend on: reading near a window, and flat memory."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest
from harness import BUILD, TRACE_CMD, ours, run
from harness.many_tasks import many_tasks, peak_megabytes
from harness.paths import PROGRAMS
from harness.scenes import START, Scene, answer, seconds
from harness.why import findings, path
from harness.workloads import Repeated, mixed_trace

NEAR = "only the events near the window were read"
MS = 10**6


class LongScene(Repeated, Scene):
    """Tasks 1 and 2 take turns on CPU 0 for 4 s and 800,000 events. CPU 1 is for a story."""

    def __init__(self):
        super().__init__(cpus=2)
        self.laps, self.lap_ns = 400, 10 * MS
        for us in range(0, 10_000, 10):
            prev, following = (1, 2) if us % 20 else (2, 1)
            self.wake(us, following, pid=prev, event="sched_waking")
            self.swap(us + 5, prev, following)

    def pages(self, cpu, buffer=""):
        return Scene.pages(self, cpu, buffer) if cpu else super().pages(cpu, buffer)

    def indexed(self):
        ours("index", self.write(Path("long.dat")))
        return [
            "--from",
            seconds(START + 2000 * MS),
            "--to",
            seconds(START + 2010 * MS),
            "long.dat",
        ]


@pytest.mark.parametrize("command", ["summary", "why"])
def test_a_window_of_a_long_trace_is_answered_from_the_events_near_it(command):
    words = [command, *LongScene().indexed()]
    near, whole = ours(*words), ours(*words, "--no-index")
    assert NEAR in near.err and NEAR not in whole.err
    assert near.out == whole.out and "task1-1" in near.out


def test_more_is_read_for_a_task_whose_sleep_began_long_before_the_window():
    scene = LongScene()
    scene.swap(10, 0, 3, cpu=1)
    scene.swap(20, 3, 0, state=2, cpu=1)
    scene.wake(2_004_000, 3, target=1, pid=0, cpu=1, event="sched_waking")
    scene.swap(2_004_010, 0, 3, cpu=1)
    (task,) = [t for t in answer("summary", *scene.indexed())["tasks"] if t["pid"] == 3]
    assert task["blocked_time"] == 4 * MS


def test_more_is_read_for_a_waker_that_comes_long_after_the_window():
    scene = LongScene()
    scene.swap(1_999_000, 0, 3, cpu=1)
    scene.swap(1_999_500, 3, 4, state=2, cpu=1)
    scene.wake(3_900_000, 3, target=1, pid=4, cpu=1, event="sched_waking")
    (finding,) = findings("--pid", 3, *scene.indexed())
    assert path(finding) == [("task3", None, "task"), ("task4", None, "running")]


@pytest.mark.native
def test_many_pieces_take_little_more_memory_than_the_whole():
    whole = mixed_trace(1_000_000, symbols=20_000).write(Path("whole.dat"))
    ours("split", "-i", whole, "-r", "-e", 10_000, "-o", "piece")
    pieces = sorted(Path().glob("piece.*"))
    assert len(pieces) == 100
    assert peak_megabytes("report", *pieces) < peak_megabytes("report", whole) + 25


@pytest.mark.native
@pytest.mark.parametrize("compression", ["zstd", "none"])
def test_a_large_index_stays_on_disk_where_there_is_room(compression):
    ours("convert", "--compression", compression, "-i", many_tasks(pids=1000), "-o", "many.dat")
    words = ["report", "--from", "+0.5s", "--to", "+0.501s", "many.dat"]
    nowhere = {"TMPDIR": "/nonexistent"}
    text = ours(*words).out
    assert text.count("job-") > 1000
    assert ours(*words, env=nowhere).out == text == ours(*words, "--no-index").out
    assert peak_megabytes(*words) < peak_megabytes(*words, env=nowhere) - 8


def cost(*words):
    """CPU seconds and MB."""
    with open("/dev/null", "wb") as nowhere:
        timed = ["/usr/bin/time", "-f", "%U %S %M", TRACE_CMD, *words]
        user, system, kib = run(*timed, stdout=nowhere, timeout=7200).err.split()[-3:]
    return float(user) + float(system), int(kib) / 1000


@pytest.mark.long
@pytest.mark.native
def test_a_billion_events_take_linear_time_and_little_memory():
    if shutil.disk_usage(".").free < 30 * 2**30:
        pytest.skip("needs 30 GiB of disk")
    lap, costs = mixed_trace(50_000).write(Path("lap.dat")), {}
    try:
        for laps in (1000, 20_000):
            run(PROGRAMS / "repeat_trace", lap, laps, "long.dat", timeout=7200)
            # A lap takes a little over a second.
            window = ["--from", f"+{laps // 2}s", "--to", f"+{laps // 2}.1s"]
            costs[laps] = {
                "report": cost("report", "long.dat"),
                "summary": cost("summary", "long.dat"),
                "split": cost("split", "-i", "long.dat", "-r", "-e", laps * 12_500, "-o", "piece"),
                "why": cost("why", *window, "long.dat"),
            }
            for made in [*Path().glob("piece.*"), Path("long.dat")]:
                made.unlink()
    finally:
        subprocess.run("rm -f long.dat* piece.*", shell=True, check=True)
        (BUILD / "billion.json").write_text(json.dumps(costs))
    for command, (cpu_s, megabytes) in costs[20_000].items():
        # Twice the ratio of the sizes, for a busy machine.
        assert cpu_s < 40 * costs[1000][command][0] + 1, command
        assert megabytes < 64, command
