"""export draws what the model says, in every format, on traces whose true answer is known."""

import re
from collections import Counter, defaultdict
from pathlib import Path

import pytest
from harness import FIXTURES, ours, perfetto, shared_file, shared_traces
from harness.calls import POINTER, calls_trace
from harness.datfile import UNAME
from harness.many_tasks import many_tasks, peak_megabytes
from harness.pictures import IMPORT_ERRORS, PICTURES, chrome_picture, html_picture
from harness.scenes import HARDIRQ, START, Scene, answer, records, seconds, table

US, MS = 10**3, 10**6
DEMO = FIXTURES / "demo.dat"
UNKNOWN = " (end unknown)"


@pytest.fixture(params=PICTURES)
def picture_of(request):
    return request.param


def case(name):
    return shared_file(f"cases/{name}.dat")


def folded(*words):
    lines = ours("export", "--format", "folded", "-o", "-", *words).lines
    return {path: int(weight) for path, weight in (line.rsplit(" ", 1) for line in lines)}


def test_the_task_that_runs_through_a_window_is_drawn(picture_of):
    window = ("--from", "42.652266", "--to", "42.957848", case("request"))
    picture = picture_of(*window)
    assert sum(picture.lengths("backend")) // MS == 296
    assert all(42_652_266_000 <= s.start <= s.end < 42_957_849_000 for s in picture.slices)
    assert picture.errors == []


def test_calls_have_their_named_arguments(picture_of):
    picture = picture_of(calls_trace().write(Path("t.dat")))
    assert picture.details["do_open"] == {"dfd": "-100", "name": f"{POINTER:#x}", "mode": "420"}
    assert picture_of is html_picture or picture.details["function"]["dfd"] == "-100"


def test_a_reused_pid_is_another_task(picture_of):
    markers = [s for s in picture_of(case("pid-reuse")).slices if s.name.startswith("I am ")]
    assert [s.name for s in markers] == [f"I am {s.owner}" for s in markers]
    assert len(markers) == 400


def test_the_waits_are_those_that_latency_counts(picture_of):
    ours("split", "-F", "sched_switch", "-F", "sched_waking", "-o", "in.dat", "-i", DEMO)
    waits, counted = picture_of("in.dat").lengths("wake-up"), answer("latency", "in.dat")["wakeup"]
    assert (len(waits), max(waits)) == (counted["count"], counted["max"])


def test_nothing_crosses_a_loss_on_another_cpu(picture_of, tmp_path):
    scene = Scene(cpus=2)
    scene.swap(0, 0, 1)
    scene.at(1, "sys_enter_openat")
    scene.swap(2, 1, 0)
    scene.wake(3, 1, pid=0)
    scene.swap(4, 0, 2, cpu=1)
    scene.at(5, "step", pid=2, cpu=1)
    scene.lose(1, 12)
    scene.swap(900, 0, 1, cpu=1)
    scene.at(901, "sys_exit_openat", cpu=1)
    picture = picture_of(scene.save(tmp_path))
    crossing = {s.name for s in picture.slices if s.start < START + 500 * US < s.end}
    assert crossing - {"unknown"} == {"12 events lost"}
    assert picture.lengths("wake-up" + UNKNOWN) == [2 * US]
    assert picture.details["openat" + UNKNOWN]["ending"] == "gap"
    assert picture.named("sys_exit_openat") and not picture.named("openat")


def test_an_end_that_was_not_recorded_is_not_invented(picture_of, tmp_path):
    scene = Scene()
    scene.swap(0, 0, 1)
    scene.at(1, "sys_enter_openat")
    scene.at(40, "sys_enter_openat")
    scene.at(48, "sys_exit_openat")
    scene.at(5000, "step", pid=2)
    scene.swap(5010, 2, 0)
    picture = picture_of(scene.save(tmp_path))
    assert (picture.lengths("openat" + UNKNOWN), picture.lengths("openat")) == ([0], [8 * US])
    runs = [(s.name.removesuffix(UNKNOWN), s.end - s.start) for s in picture.runs()]
    assert sorted(runs) == [("task1", 48 * US), ("task2", 10 * US)]
    assert picture.errors == []


@pytest.mark.parametrize("name", ["graph-6.12", "all-fs-6.12", "lost-6.1"])
def test_real_recordings_have_the_models_durations(name):
    path = shared_file(f"kernel/{name}.dat")
    picture = chrome_picture(path)
    spans = [s for s in table("spans", path) if s["kind"] in ("syscall", "function")]
    drawn = [s for s in picture.slices if s.track.endswith(("syscalls", "kernel calls"))]
    assert Counter((s.name, s.end - s.start) for s in drawn if not s.name.endswith(UNKNOWN)) == (
        Counter((s["name"], s["end_ts"] - s["ts"]) for s in spans if is_whole_or_last(s))
    )
    runs = [s for s in table("thread_states", path) if s["state"] == "running" and s["pid"]]
    assert Counter((s.start, s.end) for s in picture.runs()) == Counter(
        (s["ts"], s["end_ts"]) for s in runs
    )


def is_whole_or_last(span):
    return span["duration"] is not None or span["ending"] == "death"


def test_waking_a_running_task_is_no_wait(picture_of):
    assert not [s for s in picture_of(case("woken-running")).slices if "wake-up" in s.name]


def test_interrupts_nest_and_stop_while_preempted(picture_of):
    lengths = {s.name.split()[-1]: s.end - s.start for s in picture_of(case("nested-irq")).slices}
    assert (lengths["gpio-parent"], lengths["child"]) == (900 * US, US)
    assert sum(picture_of(case("softirq-preempted")).lengths("softirq NET_RX")) == 10 * US


def test_slices_that_start_together_keep_their_nesting(picture_of, tmp_path):
    scene = Scene()
    for depth, name in enumerate(["do_open", "lookup", "reader"]):
        scene.call(0, name, depth)
    scene.leave(1, "reader", 2)
    scene.call(1, "sleeper", 2)
    scene.leave(2, "sleeper", 2)
    scene.leave(2, "lookup", 1)
    scene.leave(5, "do_open")
    lengths = {s.name: (s.end - s.start) // US for s in picture_of(scene.save(tmp_path)).slices}
    assert lengths == {"do_open": 5, "lookup": 2, "reader": 1, "sleeper": 1}


def test_a_step_of_the_clock_is_named_and_no_slice_spans_it(picture_of):
    picture = picture_of(case("clock-step"))
    assert len(picture.named("clock step")) == 1
    assert max(s.end - s.start for s in picture.slices) < 10**10
    assert max(picture.lengths("wake-up")) < 100 * MS


def test_pieces_draw_as_the_whole(picture_of):
    ours("split", "-r", "-e", "1000", "-o", "piece", "-i", DEMO)
    pieces = sorted(Path().glob("piece*"))
    assert len(pieces) > 1
    assert sorted(picture_of(*pieces).slices) == sorted(picture_of(DEMO).slices)


@pytest.fixture
def two_hosts():
    for us, host in enumerate(["ant", "bee"], 2):
        scene = Scene()
        scene.option(UNAME, f"Linux {host} 6.12.0 x86_64")
        scene.swap(0, 0, 1)
        scene.call(1, "lookup")
        scene.leave(us, "lookup")
        scene.swap(us, 1, 0)
        scene.write(Path(f"{host}.dat"))
    ours("merge", "-o", "both.dat", "ant.dat", "bee.dat")
    return "both.dat"


def test_each_machine_has_its_own_cpus_and_tasks(picture_of, two_hosts):
    picture = picture_of(two_hosts)
    assert sorted((s.owner, s.name, s.end - s.start) for s in picture.slices) == [
        ("ant: CPUs", "task1", 2 * US),
        ("ant: task1", "lookup", US),
        ("bee: CPUs", "task1", 3 * US),
        ("bee: task1", "lookup", 2 * US),
    ]
    assert picture.errors == []


def test_exits_without_entries_are_calls(picture_of):
    drawn = [s for s in picture_of(case("exits-only")).slices if s.track.endswith("kernel calls")]
    assert len(drawn) == 25
    assert sorted((s.name, s.end - s.start) for s in drawn) == sorted(
        (s["name"], s["duration"]) for s in table("spans", case("exits-only"))
    )


def test_raw_system_calls_have_names(picture_of, tmp_path):
    scene = Scene()
    scene.option(UNAME, "Linux host 6.12.0 x86_64")
    for us, number, returned in (0, 202, 202), (10, 15, -1):
        scene.at(us, "sys_enter", id=number)
        scene.at(us + 1, "sys_exit", id=returned)
    names = [s.name for s in picture_of(scene.save(tmp_path)).slices]
    assert sorted(names) == ["futex", "rt_sigreturn"]


def test_markers_on_named_tracks_are_drawn(picture_of, tmp_path):
    scene = Scene()
    for us, text in enumerate(["G|1|io|load|7", "N|1|io|half way", "H|1|io|7", "E|1"]):
        scene.marker(0, START + us * US, text, 1)
    picture = picture_of(scene.save(tmp_path))
    assert sorted((s.track, s.name, s.end - s.start) for s in picture.slices) == [
        ("events", "E|1", 0),
        ("events", "half way", 0),
        ("io", "load", 2 * US),
    ]
    assert picture.details["half way"] == {"track": "io"}


def test_android_markers_are_not_left_raw():
    names = [s.name for s in chrome_picture(case("android-markers")).slices]
    assert names and not [name for name in names if re.match(r"[A-Z]\|", name)]


def test_folded_calls_are_clipped_and_have_no_invented_time(tmp_path):
    scene = Scene()
    scene.call(0, "do_open")
    scene.call(10, "lookup", 1)
    scene.leave(30, "lookup", 1)
    scene.leave(40, "do_open")
    scene.call(50, "sleeper")
    scene.lose(0, 3)
    scene.leave(900, "sleeper", calltime=1, rettime=850 * US)
    path, middle = scene.save(tmp_path), START + 15 * US
    assert folded(path) == {"task1;do_open": 20 * US, "task1;do_open;lookup": 20 * US}
    before, after = folded("--to", seconds(middle), path), folded("--from", seconds(middle), path)
    assert after == {"task1;do_open": 10 * US, "task1;do_open;lookup": 15 * US}
    assert Counter(before) + Counter(after) == folded(path)


def test_folded_exits_without_entries_find_their_callers(tmp_path):
    scene = Scene()
    calls = [("reader", 2, 3, 4), ("lookup", 1, 2, 6), ("sleeper", 1, 7, 12), ("do_open", 0, 1, 20)]
    for name, depth, start, end in calls:
        scene.leave(end, name, depth, calltime=start * US, rettime=end * US)
    assert folded(scene.save(tmp_path)) == {
        "task1;do_open": 10 * US,
        "task1;do_open;lookup": 3 * US,
        "task1;do_open;lookup;reader": US,
        "task1;do_open;sleeper": 5 * US,
    }
    assert folded(case("exits-only"))


def test_folded_paths_keep_their_machine_and_their_event(two_hosts, tmp_path):
    assert folded(two_hosts) == {"ant;task1;lookup": US, "bee;task1;lookup": 2 * US}
    scene = Scene()
    scene.at(0, "step")
    scene.at(1, "irq_handler_entry", flags=HARDIRQ, irq=1, name="disk")
    scene.stack(2, "handler", flags=HARDIRQ)
    scene.stack(3, "do_open")
    assert folded("-F", "step", scene.save(tmp_path)) == {"task1;do_open": 1}


def test_perfetto_has_the_samples_that_are_folded():
    ours("export", "-o", "out.pb", case("samples-cpp"))
    rows = perfetto.query(
        "out.pb",
        """select f.name, count(*) from perf_sample join stack_profile_callsite c
           on c.id = callsite_id join stack_profile_frame f on f.id = frame_id group by 1""",
        IMPORT_ERRORS,
    )
    leaves = Counter()
    for path, count in folded(case("samples-cpp")).items():
        leaves[path.rpartition(";")[2]] += count
    assert {name: int(count) for name, count in rows} == leaves
    assert leaves.total() == 344 and "hot" in leaves.most_common(1)[0][0]


def test_perfetto_groups_threads_and_knows_their_wakers(tmp_path):
    scene = Scene()
    scene.swap(0, 0, 1)
    scene.at(1, "task_newtask", pid_=2, clone_flags=0)
    scene.swap(2, 1, 2)
    scene.at(3, "task_newtask", pid=2, pid_=3, clone_flags=0x10000)
    scene.wake(4, 3, event="sched_wakeup_new", pid=2)
    scene.swap(5, 2, 3, state=2)
    scene.wake(6, 2, pid=3, flags=HARDIRQ)
    scene.comms[2] = "renamed"
    scene.swap(7, 3, 2)
    ours("export", "-o", "out.pb", scene.save(tmp_path))
    assert perfetto.query(
        "out.pb",
        """select t.name, pid, p.name, w.tid, irq_context is 1 from thread_state s join thread t
           using (utid) join process p using (upid) join thread w on w.utid = waker_utid
           where state = 'R' order by ts""",
        "select dur from thread_state where state = 'D'",
    ) == [["task3", "2", "renamed", "2", "0"], ["renamed", "2", "renamed", "3", "1"], ["1000"]]


STATES = {"Running": "running", "R": "runnable", "R+": "runnable", "D": "blocked", "DK": "blocked"}
QUICK = ["cases/rt-hog.dat", "public/arm64-idle-tiny.dat"]
SLOW = [pytest.param(name, marks=pytest.mark.long) for name in shared_traces() if name not in QUICK]


@pytest.mark.parametrize("name", ["demo.dat", *QUICK, *SLOW])
def test_perfetto_has_every_switch_and_our_states(name):
    path = shared_file(name) if "/" in name else FIXTURES / name
    if "wakeup-" in name:
        assert "latency" in ours("export", "-o", "out.pb", path, status=None).refusal()
        return
    ours("export", "-o", "out.pb", path)
    rows = defaultdict(list)
    for kind, *row in perfetto.query(
        "out.pb",
        "select 'switch', ts, tid from sched join thread using (utid)",
        "select 'state', tid, ts, dur, state from thread_state join thread using (utid)",
        """select 'waker', t.tid, ts, w.tid from thread_state join thread t using (utid)
           join thread w on w.utid = waker_utid where state = 'R'""",
        f"select 'error', * from ({IMPORT_ERRORS})",
    ):
        rows[kind].append(row)
    if table("gaps", path):
        return
    assert rows["error"] == []

    states = [row for row in table("thread_states", path) if row["pid"]]
    switches = [line for line in records(path) if line.get("event") == "sched_switch"]
    theirs = Counter((int(ts), int(tid)) for ts, tid in rows["switch"])
    mine = Counter((line["ts"], line["fields"]["next_pid"]) for line in switches)
    # Where switches were not recorded, a stand-in takes the CPU.
    assert theirs == mine or (theirs.keys() > mine.keys() and max(t for _, t in theirs) >= 10**7)

    theirs = {(int(t), int(ts), int(d), STATES.get(s, "sleeping")) for t, ts, d, s in rows["state"]}
    switched = {line["ts"] for line in switches}
    # A wait with an unknown end is a slice, and so does not end the sleep before it.
    waits = [row for row in states if row["state"] == "runnable" and row["ending"] == "seen"]
    woken = {(row["pid"], row["ts"]) for row in waits}
    assert not {
        (row["pid"], row["ts"], row["duration"], row["state"])
        for row in states
        if row["state"] != "unknown" and row["ending"] == "seen" and row["duration"]
        if row["state"] != "running" or row["ts"] in switched
        if row["state"] in ("running", "runnable") or (row["pid"], row["end_ts"]) in woken
    }.difference(theirs)
    assert not {
        (row["pid"], row["ts"], row["waker_pid"])
        for row in states
        if row["state"] == "runnable" and row["ending"] == "seen" and row["waker_pid"]
    }.difference(tuple(map(int, row)) for row in rows["waker"])


@pytest.mark.long
@pytest.mark.native
@pytest.mark.parametrize("form", ["perfetto", "chrome", "html", "folded"])
@pytest.mark.parametrize("die", [True, False])
def test_very_many_tasks_take_little_memory(form, die):
    words = ("export", "--format", form, "-o", "-", many_tasks(die))
    assert peak_megabytes(*words, status=int(form == "folded")) * 2**20 < 150e6


def test_a_pair_of_events_is_drawn_as_spans_whether_given_or_stored(picture_of, tmp_path):
    scene = Scene(cpus=2)
    scene.at(0, "step", n=4)
    scene.at(1, "step", n=5)
    scene.at(7, "done", n=4, pid=2, cpu=1)
    scene.at(30, "done", n=5, pid=2, cpu=1)
    path, pair = scene.save(tmp_path), "step,n/done,n,g"
    assert not any(picture_of(path).lengths("step"))
    assert sorted(picture_of("--pair", pair, path).lengths("step")) == [7 * US, 29 * US]
    assert "timelines" in ours("export", "--pair", pair, "-o", "t.svg", path, status=2).refusal()
    scene.option(6, pair)
    picture = picture_of(scene.save(tmp_path))
    assert sorted(picture.lengths("step")) == [7 * US, 29 * US] and picture.errors == []
