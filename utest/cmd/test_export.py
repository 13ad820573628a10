"""export: what a known trace draws, in each format."""

import functools
import json
import os
import resource
from pathlib import Path

import pytest
from harness import TRACE_CMD, ours, perfetto, run
from harness.datfile import Trace
from harness.pictures import IMPORT_ERRORS, PICTURES, html_picture
from harness.scenes import Scene
from harness.workloads import mixed_trace

START = 5_000_000_000
IDLE, APP, HELPER = ("swapper/0", 0), ("app", 10), ("helper", 11)
OUTER, INNER, TIMER_ENTRY, TIMER_WORK = 0x82000000, 0x82000100, 0x82000200, 0x82000300


def define(trace, system, name, *fields):
    pairs = [tuple(field.rsplit(" ", 1)) for field in fields]
    return trace.define(system, name, pairs, '""')


def with_symbols(trace):
    trace.comms |= {10: "app", 11: "helper"}
    trace.symbols |= {OUTER: "outer", INNER: "inner", TIMER_WORK: "hrtimer_interrupt"}
    trace.symbols |= {TIMER_ENTRY: "asm_sysvec_apic_timer_interrupt", TIMER_WORK + 0x100: "end"}
    return trace


def add_calls(trace):
    entry = define(trace, "ftrace", "funcgraph_entry", "unsigned long func", "int depth")
    times = ("u64 calltime", "u64 rettime")
    leave = define(trace, "ftrace", "funcgraph_exit", "unsigned long func", "int depth", *times)
    trace.add(0, START + 50, entry, 10, func=OUTER)
    trace.add(0, START + 52, entry, 10, func=INNER, depth=1)
    trace.add(0, START + 55, leave, 10, func=INNER, depth=1, calltime=52, rettime=55)
    trace.add(0, START + 58, leave, 10, func=OUTER, calltime=50, rettime=58)


@pytest.fixture
def story():
    """Two tasks on one CPU, with one of everything."""
    trace = with_symbols(Trace(cpus=2))
    waking = define(trace, "sched", "sched_waking", "char comm[16]", "pid_t pid")
    irq_entry = define(trace, "irq", "irq_handler_entry", "int irq", "char name[8]")
    irq_exit = define(trace, "irq", "irq_handler_exit", "int irq", "int ret")
    enter = define(trace, "syscalls", "sys_enter_write", "unsigned long fd")
    leave = define(trace, "syscalls", "sys_exit_write", "long ret")
    frequency = define(trace, "power", "cpu_frequency", "u32 state", "u32 cpu_id")
    idle = define(trace, "power", "cpu_idle", "u32 state", "u32 cpu_id")
    other = define(trace, "demo", "other", "int n", "char text[8]", "u16 list[2]")

    trace.add(0, START, idle, state=0xFFFFFFFF, cpu_id=0)
    trace.add(0, START + 1, frequency, state=800000, cpu_id=1)
    trace.add(0, START + 2, irq_entry, irq=9, name="disk")
    trace.add(0, START + 3, waking, comm="app", pid_=10)
    trace.add(0, START + 4, irq_exit, irq=9, ret=1)
    trace.switch(0, START + 10, IDLE, APP)
    trace.add(0, START + 20, enter, 10, fd=3)
    trace.marker(0, START + 21, "B|10|frame", 10)
    trace.add(0, START + 22, leave, 10, ret=-4)
    trace.marker(0, START + 30, "S|10|load|7", 10)
    trace.marker(0, START + 31, "S|10|load|8", 10)
    trace.marker(0, START + 32, "C|10|queue|-3", 10)
    trace.marker(0, START + 40, "E|10", 10)
    add_calls(trace)
    trace.add(0, START + 60, other, 10, n=-1, text=b'"\xff\n', list=[1, 2])
    trace.switch(0, START + 70, APP, HELPER)
    trace.marker(0, START + 71, "F|10|load|7", 11)
    trace.marker(0, START + 72, "F|10|load|8", 11)
    trace.marker(0, START + 80, "plain </script> text", 11)
    return trace


@pytest.fixture(params=PICTURES)
def picture_of(request):
    return request.param


def since_start(slices):
    return sorted((*each[:3], each.start - START, each.end - START) for each in slices)


def test_each_kind_of_event_is_drawn(story, picture_of):
    picture = picture_of(story.write(Path("story.dat")))
    assert since_start(picture.slices) == [
        ("CPUs", "CPU 0", "app", 10, 70),
        ("CPUs", "CPU 0", "helper (end unknown)", 70, 80),
        ("CPUs", "CPU 0 events", "sched_waking", 3, 3),
        ("CPUs", "CPU 0 irq", "irq 9 disk", 2, 4),
        ("app", "events", "frame", 21, 40),
        ("app", "events", "other", 60, 60),
        ("app", "kernel calls", "inner", 52, 55),
        ("app", "kernel calls", "outer", 50, 58),
        ("app", "load", "load", 30, 71),
        ("app", "load", "load", 31, 72),
        ("app", "syscalls", "write", 20, 22),
        ("app", "waits", "wake-up", 3, 10),
        ("helper", "events", "plain </script> text", 80, 80),
    ]
    assert sorted(picture.counts) == [
        ("CPU 0 idle state", START, -1),
        ("CPU 1 frequency", START + 1, 800000),
        ("queue", START + 32, -3),
    ]
    assert picture.errors == []
    if picture_of is not html_picture:
        assert picture.details["write"] == {"fd": "3", "ret": "-4"}
        assert picture.details["other"]["n"] == "-1"
        assert picture.details["other"]["list"] == "0x1, 0x2"


@pytest.mark.parametrize("picture_of", [each for each in PICTURES if each is not html_picture])
def test_fields_are_worded_as_in_a_report(picture_of):
    trace = with_symbols(Trace(cpus=1))
    fields = [("unsigned long", "site"), ("int", "mode"), ("int", "n"), ("char", "text[16]")]
    words = '"site=%ps mode=%s n=%d %s", REC->site, __print_flags(REC->mode, "|", '
    words += '{ 1, "READ" }, { 2, "WRITE" }), REC->n, REC->text'
    for name, text in ("plain", "a"), ("confusing", "mode=b"):
        event = trace.define("demo", name, fields, words)
        trace.add(0, START, event, 10, site=INNER, mode=3, n=7, text=text)
    details = picture_of(trace.write(Path("in.dat"))).details
    assert details["plain"] == {"site": "inner", "mode": "READ|WRITE", "n": "7", "text": "a"}
    assert details["confusing"]["mode"] == "3"


def test_a_filter_keeps_whole_slices_and_a_window_clips_them(story, picture_of):
    path = story.write(Path("story.dat"))
    assert since_start(picture_of(path, "-F", "sys_exit_write", "-F", "sched_waking").slices) == [
        ("CPUs", "CPU 0 events", "sched_waking", 3, 3),
        ("app", "syscalls", "write", 20, 22),
        ("app", "waits", "wake-up", 3, 10),
    ]
    picture = picture_of(path, "--from", "5.000000053", "--to", "5.000000057")
    assert since_start(picture.slices) == [
        ("CPUs", "CPU 0", "app", 53, 57),
        ("app", "kernel calls", "inner", 53, 55),
        ("app", "kernel calls", "outer", 53, 57),
        *[("app", "load", "load", 53, 57)] * 2,
    ]
    assert picture.details["inner"] == {"clipped": "start"}


def test_chrome_json_has_processes_and_arrows_that_perfetto_follows(tmp_path):
    scene = Scene()
    scene.swap(0, 0, 1)
    scene.at(1, "task_newtask", pid_=2, clone_flags=0)
    scene.swap(2, 1, 2)
    scene.at(3, "task_newtask", pid=2, pid_=3, clone_flags=0x10000)
    scene.wake(4, 3, event="sched_wakeup_new", pid=2)
    scene.swap(9, 2, 3)
    scene.at(10, "step", pid=3)
    ours("export", "-o", "out.json", scene.save(tmp_path))
    assert perfetto.query(
        "out.json",
        "select tid, pid, p.name from thread t join process p using (upid) where t.name = 'task3'",
        """select t.name, b.name, b.dur from flow join slice a on a.id = slice_out
           join slice b on b.id = slice_in join thread_track k on k.id = a.track_id
           join thread t using (utid)""",
        IMPORT_ERRORS,
    ) == [["3", "2", "task2"], ["task2", "wake-up", "5000"]]


def folded(trace, *flags, status=0):
    path = trace.write(Path("in.dat"))
    return ours("export", "--format", "folded", "-o", "-", *flags, path, status=status)


def test_folded_calls_count_their_own_time(story):
    assert folded(story).lines == ["app;outer 5", "app;outer;inner 3"]
    assert "record with -T" in folded(story, "--weight", "samples", status=None).refusal()


@pytest.mark.parametrize("order", [1, -1], ids=["kernel first", "user first"])
def test_folded_stacks_join_user_and_kernel_and_drop_the_sampling_timer(order):
    trace = with_symbols(Trace(cpus=1))
    timer = define(trace, "timer", "hrtimer_expire_entry", "void * function")
    kernel = define(trace, "ftrace", "kernel_stack", "int size", "unsigned long caller[8]")
    user = define(trace, "ftrace", "user_stack", "unsigned int tgid", "unsigned long caller[8]")
    for ts in (START, START + 10):
        trace.add(0, ts, timer, 10)
        stacks = [(kernel, {"size": 4, "caller": [TIMER_WORK, TIMER_ENTRY, INNER, OUTER]})]
        for event, values in [*stacks, (user, {"caller": [0x401000]})][::order]:
            trace.add(0, ts, event, 10, **values)
    trace.add(0, START + 20, define(trace, "demo", "other", "int n"), 11)
    trace.add(0, START + 20, kernel, 11, size=2, caller=[TIMER_WORK, TIMER_ENTRY])
    assert folded(trace).lines == [
        "app;0x401000;outer;inner 2",
        "helper;asm_sysvec_apic_timer_interrupt;hrtimer_interrupt 1",
    ]


def test_the_output_name_picks_the_format(story):
    path = story.write(Path("story.dat"))
    ours("export", "-o", "out.html", path)
    assert Path("out.html").read_text().startswith("<!DOCTYPE html>")
    ours("export", "--format", "chrome", path)
    assert json.loads(Path("story.json").read_text())["traceEvents"]
    assert "--format" in ours("export", "-o", "out.xyz", path, status=2).refusal()
    assert "folded" in ours("export", "--weight", "time", "-o", "x.html", path, status=2).refusal()


@pytest.mark.native
@pytest.mark.parametrize("form", ["perfetto", "chrome"])
def test_a_write_that_fails_early_or_last_fails_the_export(form):
    words = ["export", "--format", form, "-o", "out", mixed_trace(60_000).write(Path("in.dat"))]
    ours(*words)
    whole = Path("out").read_bytes()
    for room in 1000, len(whole) - 1:
        limit = functools.partial(resource.setrlimit, resource.RLIMIT_FSIZE, (room, room))
        failed = ours(*words, status=1, preexec_fn=limit)
        assert "File too large" in failed.err
        assert sorted(os.listdir()) == ["in.dat", "out"] and Path("out").read_bytes() == whole


@pytest.mark.native
def test_an_export_that_cannot_read_on_writes_nothing_after_closing_its_file():
    path = mixed_trace(200_000).write(Path("in.dat"))
    words = [TRACE_CMD, "export", "--threads", 1, "--format", "chrome", "-o", "out", path]
    watch = ["strace", "-qq", "-o", "calls", "-e", "trace=pread64,write"]
    run(*watch, *words)
    late = Path("calls").read_text().count("pread64(") - 20
    run(*watch, "-e", f"inject=pread64:error=EIO:when={late}+", *words, status=1)
    assert "EBADF" not in Path("calls").read_text()


def test_nothing_is_lost_to_a_failed_export():
    trace = Trace()
    trace.marker(0, START, "no stacks here")
    before = trace.write(Path("in.dat")).read_bytes()
    os.symlink("in.dat", "link")
    Path("out.folded").write_text("earlier")
    assert "input" in ours("export", "--format", "html", "-o", "link", "in.dat", status=2).refusal()
    assert "stacks" in ours("export", "-o", "out.folded", "in.dat", status=1).refusal()
    full = ours("export", "--format", "html", "-o", "/dev/full", "in.dat", status=1)
    assert "No space" in full.refusal()
    assert Path("in.dat").read_bytes() == before
    assert Path("out.folded").read_text() == "earlier"
    assert sorted(os.listdir()) == ["in.dat", "link", "out.folded"]


def test_a_damaged_trace_exports_what_survives():
    trace = Trace(cpus=1)
    for n in range(2000):
        trace.marker(0, START + n, f"marker {n}", 10)
    whole = trace.write(Path("whole.dat"), version=6, compression="none").read_bytes()
    Path("cut.dat").write_bytes(whole[:-4096])
    ours("export", "-o", "cut.json", "cut.dat", status=3)
    names = [event.get("name") for event in json.loads(Path("cut.json").read_text())["traceEvents"]]
    assert "marker 1000" in names and "marker 1999" not in names
