"""The timers, functions, markers, work items and pairs of latency, and its findings."""

import random
import shlex

import pytest
from harness import ours, shared_file
from harness.scenes import HARDIRQ, START, Scene, address, answer, table

MONOTONIC, REALTIME = 7 * 10**9, 1_700_000_000 * 10**9


class Timers(Scene):
    def __init__(self):
        super().__init__()
        timer, noise = [("u64", "hrtimer")], [("u64", "start"), ("u64", "duration")]
        formats = {
            "timer/hrtimer_start": [*timer, ("u64", "expires")],
            "timer/hrtimer_expire_entry": [*timer, ("u64", "now"), ("u64", "function")],
            "timer/hrtimer_expire_exit": timer,
            "irq_vectors/local_timer_entry": [("int", "vector")],
            "irq_vectors/local_timer_exit": [("int", "vector")],
            "ftrace/timerlat": [("u32", "seqnum"), ("int", "context"), ("u64", "timer_latency")],
            "osnoise/thread_noise": [("char", "comm[16]"), *noise, ("pid_t", "pid")],
            "osnoise/irq_noise": [*noise, ("__data_loc char[]", "desc")],
            "osnoise/sample_threshold": noise,
        }
        for path, fields in formats.items():
            self.define(*path.split("/"), fields, '""')

    def arm(self, us, timer, due_us, clock=MONOTONIC, **where):
        self.at(us, "hrtimer_start", hrtimer=timer, expires=clock + due_us * 1000, **where)

    def expire(self, us, timer, task, read_us=None, clock=MONOTONIC, length=4, target=0, **where):
        """A timer's function, which wakes `task`, if any, after 2 us."""
        where["flags"] = HARDIRQ
        now = clock + (us if read_us is None else read_us) * 1000
        function = address("sleeper" if task else "handler")
        self.at(us, "hrtimer_expire_entry", hrtimer=timer, now=now, function=function, **where)
        if task:
            self.wake(us + 2, task, target, event="sched_waking", **where)
        self.at(us + length, "hrtimer_expire_exit", hrtimer=timer, **where)

    def vector(self, us, edge, **where):
        self.at(us, f"local_timer_{edge}", flags=HARDIRQ, **where)


def timers(path, *words):
    return answer("latency", "--kind", "timer", path, *words)["timer"]


def parts(late):
    """{part: (microseconds, {culprit: microseconds})}"""

    def us(time):
        return time and time / 1000

    return {
        part["part"]: (us(part["time"]), {c["name"]: us(c["time"]) for c in part["culprits"]})
        for part in late["parts"]
    }


@pytest.mark.parametrize("clock", [MONOTONIC, REALTIME])
def test_a_late_timer_is_split_into_parts_with_what_held_the_cpu(tmp_path, clock):
    scene = Timers()
    scene.swap(0, 0, 5, cpu=1)  # a bystander, busy throughout
    scene.arm(1, 0xA, 100, clock)
    scene.swap(2, 1, 2)
    scene.at(50, "sys_enter_openat", __syscall_nr=257, pid=2)
    scene.vector(600, "entry", pid=2)
    scene.expire(610, 0xB, None, length=30, pid=2)
    scene.expire(650, 0xA, 1, read_us=610, clock=clock, pid=2)
    scene.vector(660, "exit", pid=2)
    scene.swap(700, 2, 3)
    scene.swap(900, 3, 1)
    scene.swap(950, 5, 0, cpu=1)
    path = scene.save(tmp_path)
    (late,) = timers(path)["latest"]
    assert (late["pid"], late["latency"], late["due_ts"]) == (1, 800_000, START + 100_000)
    assert parts(late) == {
        "interrupt": (500, {"task2": 500}),
        "handler": (52, {"handler": 30, "local_timer": 20, "sleeper": 2}),
        "queue": (248, {"task3": 200, "task2": 40, "local_timer": 6, "sleeper": 2}),
    }
    lines = ours("latency", path).lines
    assert "500 us until the interrupt came on CPU 0, held by task2-2 in openat" in lines[1]
    shown = ours(*shlex.split(lines[-1])[1:]).lines[1:]
    assert "sys_enter_openat" in shown[0] and "task1:1" in shown[-1]


def test_a_handler_that_still_runs_is_named_when_another_cpu_takes_the_task(tmp_path):
    scene = Timers()
    scene.arm(1, 0xA, 100)
    scene.swap(2, 1, 0)
    scene.expire(100, 0xA, 1, length=50, target=1, pid=0)
    scene.swap(110, 0, 1, cpu=1)
    (late,) = timers(scene.save(tmp_path))["latest"]
    assert parts(late)["handler"] == (2, {"sleeper": 2})
    assert [part["cpu"] for part in late["parts"]] == [0, 0, 1]


@pytest.mark.parametrize(
    "due_us, expected_us",
    [(150, 10), (-5000, 109)],
    ids=["within its slack", "armed for the past"],
)
def test_a_timer_is_not_late_by_what_was_asked_for(tmp_path, due_us, expected_us):
    scene = Timers()
    scene.arm(1, 0xA, due_us)
    scene.swap(2, 1, 0)
    scene.expire(100, 0xA, 1, pid=0)
    scene.swap(110, 0, 1)
    assert timers(scene.save(tmp_path))["max"] == expected_us * 1000


@pytest.mark.parametrize("doubt", [None, "loss", "hidden restart", "clock set", "never armed"])
def test_a_timer_whose_due_time_is_in_doubt_is_not_measured(tmp_path, doubt):
    scene = Timers()
    scene.at(0, "step", pid=5, cpu=1)
    if doubt != "never armed":
        scene.arm(1, 0xA, 100, flags=HARDIRQ)
    scene.swap(2, 1, 2)
    if doubt == "loss":
        scene.lose(1)
    scene.at(50, "step", pid=5, cpu=1)
    if doubt == "hidden restart":
        scene.swap(2000, 2, 3)
        scene.swap(2500, 3, 2)
    if doubt == "clock set":
        scene.expire(3000, 0xB, None, pid=2)
    scene.expire(4100, 0xA, 1, pid=2)
    scene.swap(4110, 2, 1)
    assert timers(scene.save(tmp_path))["max"] == (None if doubt else 4_010_000)


@pytest.mark.parametrize("seed", range(3))
def test_random_timers_have_their_planted_parts(tmp_path, seed):
    rng, scene, planted = random.Random(seed), Timers(), []
    scene.swap(0, 0, 1)
    for us in range(1000, 60_000, 1000):
        late, handler, queue = rng.randrange(300), rng.randrange(3, 50), rng.randrange(9, 300)
        timer, hog, fired = rng.randrange(1, 4), rng.randrange(2, 6), us + 100 + late
        scene.arm(us, timer, us + 100)
        scene.swap(us + 1, 1, hog)
        scene.vector(fired, "entry", pid=hog)
        scene.expire(fired + handler - 2, timer, 1, pid=hog)
        scene.vector(fired + handler + 3, "exit", pid=hog)
        scene.swap(fired + handler + queue, hog, 1)
        planted.append((late, handler, queue, f"task{hog}"))
    found = sorted(timers(scene.save(tmp_path), "--worst", 99)["latest"], key=lambda t: t["due_ts"])
    for late, (*times, hog) in zip(found, planted, strict=True):
        assert [time for time, _ in parts(late).values()] == times
        assert all(sum(held.values()) == time for time, held in parts(late).values())
        assert next(iter(parts(late)["queue"][1])) == hog


def test_timerlat_is_counted_once_and_explained_by_osnoise(tmp_path):
    scene = Timers()
    scene.at(120, "timerlat", seqnum=1, context=0, timer_latency=20_000, pid=2, flags=HARDIRQ)
    scene.at(130, "irq_noise", start=START + 115_000, duration=14_000, desc="tick", pid=2)
    scene.at(900, "thread_noise", start=START + 118_000, duration=1, comm="hog", pid_=2, pid=2)
    scene.at(905, "timerlat", seqnum=1, context=1, timer_latency=805_000)
    scene.at(950, "timerlat", seqnum=1, context=2, timer_latency=850_000)
    scene.at(2000, "timerlat", seqnum=2, context=1, timer_latency=7000)
    found = timers(scene.save(tmp_path))
    assert [late["latency"] for late in found["latest"]] == [805_000, 7000]
    assert parts(found["latest"][0]) == {
        "interrupt": (20, {"task2": None, "tick": 5}),
        "handler": (10, {"tick": 10}),
        "queue": (775, {"hog": 770}),
    }
    assert [part["time"] for part in found["latest"][1]["parts"]] == [None] * 3


def test_an_osnoise_sample_names_what_disturbed_it(tmp_path):
    scene = Timers()
    scene.at(60, "irq_noise", start=START + 50_000, duration=10_000, desc="disk", pid=2)
    scene.at(100, "thread_noise", start=START + 20_000, duration=1, comm="hog", pid_=2, pid=2)
    scene.at(105, "sample_threshold", start=START + 18_000, duration=84_000)
    (late,) = timers(scene.save(tmp_path))["latest"]
    assert parts(late)["queue"] == (84, {"hog": 70, "disk": 10})


@pytest.mark.parametrize(
    "name, us, culprit",
    [
        ("irqs-off", 10_842, "until the interrupt came on CPU 1, held by irqoff-142 in write"),
        ("rt-hog", 31_102, "waiting for CPU 1, held by hog-172"),
        ("timerlat-spike", 30_328, "waiting for CPU 1, held by hog-222"),
    ],
)
def test_recorded_spikes_lead_the_answer(name, us, culprit):
    first = answer("latency", shared_file(f"cases/{name}.dat"))["findings"][0]
    assert first["kind"] == "timer" and first["cause"].endswith(culprit)
    assert first["latency"] == pytest.approx(us * 1000, rel=0.005)


def test_functions_have_calls_totals_self_times_and_a_worst_call(tmp_path):
    scene = Scene()
    for us, inner in ((0, 10), (100, 50)):
        scene.call(us, "do_open")
        scene.call(us + 5, "lookup", 1)
        scene.leave(us + 5 + inner, "lookup", 1)
        scene.leave(us + 8 + inner, "do_open")
    scene.call(200, "reader")
    scene.leave(210, "schedule", 1)  # its entry is missing
    scene.leave(220, "reader")
    found = answer("latency", "--kind", "function", scene.save(tmp_path))["function"]
    assert {s["name"]: (s["count"], s["total"], s["self"]) for s in found["sources"]} == {
        "do_open": (2, 76_000, 16_000),
        "lookup": (2, 60_000, 60_000),
        "reader": (1, 20_000, None),
    }
    worst = found["longest"][0]
    assert (worst["name"], worst["latency"], worst["ts"]) == ("do_open", 58_000, START + 100_000)
    assert len(ours(*shlex.split(worst["report"])[1:]).lines[1:]) == 3


def test_markers_and_work_items_are_timed_and_a_chosen_sleep_does_not_lead(tmp_path):
    scene = Scene()
    for name in ("start", "end"):
        fields = [("u64", "work"), ("u64", "function")]
        scene.define("workqueue", f"workqueue_execute_{name}", fields, '""')
    script = {0: "B|1|frame", 10: "B|1|draw", 30: "E", 35: "S|1|load|7", 40: "E", 45: "F|1|load|7"}
    for us, text in script.items():
        scene.marker(0, START + us * 1000, text, pid=1)
    scene.at(50, "workqueue_execute_start", work=9, function=address("reader"))
    scene.at(120, "workqueue_execute_end", work=9)
    scene.at(200, "sys_enter", id=35)
    scene.at(9000, "sys_exit", id=35)
    path = scene.save(tmp_path)
    found = answer("latency", path)
    assert {s["name"]: (s["max"], s["self"]) for s in found["marker"]["sources"]} == {
        "frame": (40_000, 20_000),
        "draw": (20_000, 20_000),
        "load": (10_000, None),
    }
    assert [(s["name"], s["max"]) for s in found["workqueue"]["sources"]] == [("reader", 70_000)]
    assert [finding["kind"] for finding in found["findings"]] == ["marker", "syscall", "workqueue"]
    text = ours("latency", path)
    assert text.lines[-1].strip() == found["report"] == found["findings"][0]["report"]
    assert "none (record with -e timer -e sched" in text.out


def test_a_pair_of_events_makes_spans(tmp_path):
    scene = Scene()
    scene.at(0, "step", n=4)
    scene.at(1, "step", n=5)
    scene.at(7, "done", n=5, pid=2, cpu=1)
    scene.at(30, "done", n=4, pid=2, cpu=1)
    path, pair = scene.save(tmp_path), "step,n/done,n,g"
    found = answer("latency", "--pair", pair, path)["pair"]
    assert [(span["name"], span["latency"]) for span in found["longest"]] == [
        ("step", 30_000),
        ("step", 6000),
    ]
    spans = table("spans", "--pair", pair, path)
    assert [(span["kind"], span["duration"]) for span in spans] == [
        ("pair", 6000),
        ("pair", 30_000),
    ]
    assert "add ,g" in ours("latency", "--pair", "step,n/done,n", path).out
    assert "'owner'" in ours("latency", "--pair", "step,n/done,ownr", path, status=2).refusal()
    assert "--table spans" in ours("summary", "--pair", pair, path, status=2).refusal()
    scene.option(6, pair)
    assert answer("latency", scene.save(tmp_path))["pair"]["count"] == 2
    assert table("spans", path) == spans


def test_why_says_that_a_timer_was_late_and_not_that_a_long_sleep_was(tmp_path):
    scene = Timers()
    for cpu, pid, due_us in (0, 1, 100), (1, 2, 9000):
        scene.swap(0, 0, pid, cpu=cpu)
        scene.arm(1, pid, due_us, pid=pid, cpu=cpu)
        scene.swap(2, pid, 0, cpu=cpu)
        scene.expire(9100, pid, pid, pid=0, cpu=cpu)
        scene.swap(9110, 0, pid, cpu=cpu)
    path = scene.save(tmp_path)
    assert "The timer of task1-1 fired 9.00 ms late" in ours("why", "--pid", 1, path).out
    bystander = ours("why", "--pid", 2, path).out
    assert "woken by a timer" in bystander and " late." not in bystander
