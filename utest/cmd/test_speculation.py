"""Speculation on files. utest/guest/test_speculation_live.py has it on a kernel."""

import random

import pytest
from harness import ours, stock
from harness.many_tasks import many_tasks, peak_megabytes
from harness.scenes import HARDIRQ, SOFTIRQ, START, Scene, address, records

ENTER, EXIT = "sys_enter_openat", "sys_exit_openat"
FAILING = ["--begin", ENTER, "--commit", f"{EXIT}:ret<0", "--discard", EXIT]


def kept(path, *options):
    """The times of the records kept, and for a loss its count in a list."""
    return [
        [line["fields"]["count"]]
        if line["event"] == "lost_events"
        else (line["ts"] - START) // 1000
        for line in records(*options, path)
    ]


def opening(scene, us, ret, steps=1, **where):
    scene.at(us, ENTER, **where)
    for step in range(steps):
        scene.at(us + 1 + step, "step", **where)
    scene.at(us + 1 + steps, EXIT, ret=ret, **where)


@pytest.fixture
def thousand(tmp_path):
    scene = Scene()
    for n in range(1000):
        opening(scene, 10 * n, -2 if n in (3, 700) else 3, cpu=n % 2)
        scene.at(10 * n + 5, "step", cpu=n % 2)
    return scene.save(tmp_path)


def test_of_a_thousand_opens_only_the_two_failures_remain(thousand):
    assert kept(thousand, *FAILING) == [30, 31, 32, 7000, 7001, 7002]
    said = ours("report", *FAILING, thousand).err
    assert "1000 begun, 2 committed, 998 discarded, 0 unfinished" in said


def test_split_writes_the_committed_records(thousand):
    ours("split", *FAILING, "-i", thousand, "-o", "kept.dat")
    assert kept("kept.dat") == [30, 31, 32, 7000, 7001, 7002]
    assert len(stock("report", "kept.dat").lines) == 1 + 6


def test_a_filter_applies_to_what_was_committed(thousand):
    assert kept(thousand, *FAILING, "-F", "step") == [31, 7001]


def test_interleaved_threads_that_migrate_come_out_whole_and_in_order(tmp_path):
    rng, scene, wanted, flows = random.Random(2), Scene(cpus=4), [], {}
    for us in range(20000):
        where = {"pid": rng.randrange(1, 60), "cpu": rng.randrange(4)}
        flow = flows.setdefault(where["pid"], [])
        flow.append(us)
        if len(flow) == 1:
            scene.at(us, ENTER, **where)
        elif rng.random() < 0.8:
            scene.at(us, "step", **where)
        else:
            ret = rng.choice([-1, 0, 0])
            scene.at(us, EXIT, ret=ret, **where)
            wanted += flow if ret else []
            flow.clear()
    assert kept(scene.save(tmp_path), *FAILING) == sorted(wanted)


def test_interrupts_are_kept_apart_from_the_thread(tmp_path):
    scene = Scene()
    scene.at(0, ENTER)
    scene.call(1, "irq_enter")
    scene.leave(2, "irq_enter", flags=HARDIRQ)
    scene.call(3, "handler", flags=HARDIRQ)
    scene.leave(4, "handler", flags=HARDIRQ)
    scene.at(5, "softirq_entry", flags=SOFTIRQ)
    scene.at(6, "step", flags=SOFTIRQ | HARDIRQ)
    scene.at(7, "done", flags=SOFTIRQ)
    scene.at(8, "softirq_entry", flags=SOFTIRQ)
    scene.at(9, EXIT, ret=-1)
    scene.at(10, "done", flags=SOFTIRQ)
    path = scene.save(tmp_path)
    assert kept(path, *FAILING) == [0, 1, 2, 9]
    assert kept(path, "--begin", "softirq_entry", "--commit", "done") == [5, 7]


def test_each_cpu_has_an_idle_task_of_its_own(tmp_path):
    scene = Scene()
    scene.at(0, ENTER, pid=0, cpu=0)
    opening(scene, 1, 0, pid=0, cpu=1)
    scene.at(9, EXIT, ret=-1, pid=0, cpu=0)
    assert kept(scene.save(tmp_path), *FAILING) == [0, 9]


def test_functions_begin_commit_and_discard(tmp_path):
    scene = Scene()
    for us, inner in ((0, "schedule"), (10, "lookup")):
        scene.call(us, "do_open")
        scene.call(us + 1, "do_open", 1)
        scene.call(us + 2, inner, 2)
        scene.leave(us + 3, inner, 2)
        scene.leave(us + 4, "do_open", 1)
        scene.leave(us + 5 + us, "do_open")
    scene.at(30, "function", ip=address("do_open") + 5)
    scene.at(31, "function", ip=address("lookup") + 5)
    path = scene.save(tmp_path)
    assert kept(path, "--begin", "do_open", "--commit", "look*") == [10, 11, 12, 30, 31]
    until_return = ["--begin", "do_open:entry", "--commit", "lookup:return"]
    assert kept(path, *until_return, "--discard", "schedule") == [10, 11, 12, 13]
    assert kept(path, "--begin", "do_open", "--commit-slower", "6us") == [10, 11, 12, 13, 14, 25]


def test_slow_calls_are_kept_even_if_they_never_return(tmp_path):
    scene = Scene()
    opening(scene, 0, 0, steps=1)
    opening(scene, 10, 0, steps=2)
    scene.at(20, ENTER, pid=2)
    scene.at(30, "step", pid=3)
    path = scene.save(tmp_path)
    slow = ["--begin", ENTER, "--commit-slower", "3us"]
    assert kept(path, *slow) == kept(path, *slow, "--discard", EXIT) == [10, 11, 12, 13, 20]


def test_an_exit_is_not_a_slow_call(tmp_path):
    scene = Scene()
    for edge in ("enter", "exit"):
        scene.define("syscalls", f"sys_{edge}_exit_group", [], '""')
    scene.at(0, "sys_enter_exit_group", pid=2)
    opening(scene, 10, 0, steps=2)
    slow = ["--begin", "sys_enter_*", "--commit-slower", "3us"]
    assert kept(scene.save(tmp_path), *slow) == [10, 11, 12, 13]


def test_a_raw_call_in_which_the_task_ended_is_not_slow(tmp_path):
    scene = Scene()
    scene.define("sched", "sched_process_exit", [], '""')
    scene.at(0, "sys_enter", pid=2)
    scene.at(1, "sched_process_exit", pid=2)
    scene.at(2, "sys_enter", pid=3)
    scene.at(20, "step")
    assert kept(scene.save(tmp_path), "--begin", "sys_enter", "--commit-slower", "3us") == [2]


def test_the_stack_of_the_committing_event_is_kept(tmp_path):
    scene = Scene()
    opening(scene, 0, -1)
    scene.stack(3, "do_open")
    scene.at(4, "step")
    scene.stack(5, "lookup")
    assert kept(scene.save(tmp_path), *FAILING) == [0, 1, 2, 3]


def test_an_overflow_is_counted_and_marked(tmp_path):
    scene = Scene()
    opening(scene, 0, -1, steps=100)
    options = [*FAILING, "--speculation-size", "1K", scene.save(tmp_path)]
    *start, (dropped,), last = kept(*options[-1:], *options[:-1])
    assert (start, last) == (list(range(101 - dropped)), 101) and 0 < len(start) < 20
    result = ours("report", *options)
    assert "1 overflowed" in result.err and f"[{dropped} EVENTS DROPPED]" in result.out


def test_too_many_open_evict_the_oldest_and_mark_it(tmp_path):
    scene = Scene()
    for pid in (1, 2, 3):
        scene.at(pid, ENTER, pid=pid)
    for pid in (1, 2, 3):
        scene.at(10 + pid, EXIT, ret=-1, pid=pid)
    path = scene.save(tmp_path)
    assert kept(path, *FAILING, "--speculations", "2") == [2, 3, [1], 11, 12, 13]
    assert "1 evicted" in ours("report", *FAILING, "--speculations", "2", path).err


def test_lost_events_are_counted_and_marked_even_where_their_record_is_discarded(tmp_path):
    scene = Scene()
    scene.lose(0, 5)
    opening(scene, 0, 0)
    scene.at(10, ENTER)
    scene.lose(1, 7)
    scene.at(11, "step", pid=2, cpu=1)
    scene.at(12, EXIT, ret=-1)
    path = scene.save(tmp_path)
    assert kept(path, *FAILING) == [[5], 10, [7], [None], 12]
    result = ours("report", *FAILING, path)
    assert "1 hit by lost events" in result.err and "CPU:0 [5 EVENTS DROPPED]" in result.out


@pytest.mark.parametrize(
    "options, said",
    [
        (["--commit", EXIT], "needs --begin"),
        (["--begin", ENTER], "needs --commit"),
        (["--begin", "do_opne", "--commit", EXIT], "did you mean 'do_open'"),
        (["--begin", ENTER, "--commit", "sys_exit_opneat"], f"did you mean '{EXIT}'"),
        (["--begin", ENTER, "--commit", f"{EXIT}:rte<0"], "did you mean 'ret'"),
        (["--begin", "step", "--commit-slower", "1ms"], "name one with --discard"),
    ],
)
def test_a_bad_speculation_is_refused(thousand, options, said):
    assert said in ours("report", *options, thousand, status=2).err


def test_a_begin_that_never_fires_is_pointed_out(thousand):
    assert (
        "no speculation began" in ours("report", "--begin", "done", "--commit", EXIT, thousand).err
    )


SLOW = ["--begin", ENTER, "--commit-slower", "50us"]


@pytest.mark.parametrize("shown_by", ["birth", "death"])
def test_a_speculation_does_not_pass_to_the_next_owner_of_its_pid(tmp_path, shown_by):
    scene = Scene()
    scene.at(0, ENTER, pid=2)
    scene.at(1, ENTER, pid=3, cpu=1)
    if shown_by == "birth":
        scene.at(10, "task_newtask", pid_=2)
    else:
        scene.swap(10, 2, 0, state=0x20)
        scene.swap(20, 0, 2)
    scene.at(100, EXIT, ret=-1, pid=2)
    scene.at(101, EXIT, ret=-1, pid=3, cpu=1)
    path = scene.save(tmp_path)
    assert kept(path, *FAILING) == kept(path, *SLOW) == [1, 101]
    assert "1 unfinished" in ours("report", *SLOW, path).err


def test_the_last_switch_of_a_task_can_commit(tmp_path):
    scene = Scene()
    scene.at(0, ENTER, pid=2)
    scene.swap(10, 2, 0, state=0x20)
    scene.stack(11, "schedule", pid=2)
    assert kept(scene.save(tmp_path), "--begin", ENTER, "--commit", "sched_switch") == [0, 10, 11]


def test_a_stack_follows_its_committed_event_past_an_interrupt(tmp_path):
    scene = Scene()
    opening(scene, 0, -1)
    scene.at(3, "step", flags=HARDIRQ)
    scene.stack(4, "handler", flags=HARDIRQ)
    scene.stack(5, "do_open")
    assert kept(scene.save(tmp_path), *FAILING) == [0, 1, 2, 5]


def lose_between(scene, from_us, to_us, cpu):
    scene.at(from_us, "done", pid=9, cpu=cpu)
    scene.lose(cpu, 7)
    scene.at(to_us, "done", pid=9, cpu=cpu)


@pytest.mark.parametrize("begin", [ENTER, "do_open"])
@pytest.mark.parametrize(
    "loss, leaves_at, is_kept",
    [
        ((10, 90), 5, False),  # It may have run and returned on the other CPU.
        ((10, 90), 20, False),
        ((-5, 90), 20, False),
        ((10, 90), None, True),  # It stayed on its own.
        ((10, 15), 20, True),
        ((60, 90), 5, True),  # It was too slow before the loss began.
    ],
)
def test_nothing_is_timed_across_a_loss_that_could_hide_its_end(
    tmp_path, begin, loss, leaves_at, is_kept
):
    scene = Scene()
    scene.swap(-20, 0, 1)
    scene.at(-12, ENTER)
    scene.call(-11, "do_open")
    scene.leave(-10, "do_open")
    scene.at(-9, EXIT)
    scene.at(0, ENTER)
    scene.call(1, "do_open")
    if leaves_at:
        scene.swap(leaves_at, 1, 0)
        scene.swap(95, 0, 1)
    scene.leave(100, "do_open")
    scene.at(101, EXIT)
    lose_between(scene, *loss, cpu=1)
    options = ["--begin", begin, "--commit-slower", "50us"]
    found = kept(scene.save(tmp_path), *options)
    assert [1 in found, 100 in found, [7] in found] == [is_kept, is_kept, True]
    assert ("1 could not be timed" in ours("report", *options, "scene.dat").err) != is_kept


def test_a_call_whose_end_was_lost_is_not_taken_for_a_hung_one(tmp_path):
    scene = Scene()
    scene.at(0, ENTER, pid=2)
    scene.at(60, ENTER, pid=3)
    lose_between(scene, 70, 80, cpu=0)
    scene.at(90, ENTER, pid=4)
    scene.at(200, "done", pid=9)
    assert kept(scene.save(tmp_path), *SLOW) == [0, [7], 90]


def test_a_loss_concerns_only_its_own_machine(tmp_path):
    whole, lossy = Scene(), Scene()
    whole.at(0, ENTER)
    whole.at(100, EXIT)
    lose_between(lossy, 10, 20, cpu=1)
    whole.write(tmp_path / "whole.dat")
    assert kept(lossy.save(tmp_path), *SLOW, "whole.dat") == [0, [7], 100]


def test_the_pieces_of_a_recording_are_one_machine(tmp_path):
    scene = Scene()
    for n in range(3):
        opening(scene, 1000 * n, -1, steps=98)
    ours("split", "-i", scene.save(tmp_path), "-o", "piece", "-r", "-e", 70)
    first, second, *rest = sorted(tmp_path.glob("piece.*"))
    whole = kept("scene.dat", *SLOW)
    assert len(whole) == 300
    assert kept(first, *SLOW, second, *rest) == whole
    ours("convert", "-i", second, "-o", "again.dat")
    assert kept(first, *FAILING, second, "again.dat", *rest) == whole
    # Without its second piece, the trace shows 69 us of the first call and no start of the second.
    assert kept(first, "--begin", ENTER, "--commit-slower", "80us", *rest) == whole[200:]


@pytest.mark.long
@pytest.mark.parametrize("kind", [{"die": True}, {"die": False}, {"pids": 32000}], ids=str)
def test_speculating_on_400000_tasks_fits_in_150_megabytes(kind):
    options = ["--begin", "sys_enter", "--commit", "sys_enter:id==1"]
    assert peak_megabytes("report", *options, many_tasks(**kind)) < 150
