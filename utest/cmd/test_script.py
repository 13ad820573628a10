"""Lua scripts on files. utest/guest/test_script_live.py has them on a kernel."""

import textwrap
from collections import Counter
from pathlib import Path

import pytest
from harness import FIXTURES, TRACE_CMD, ours, run
from harness.scenes import HARDIRQ, START, Scene, address, records

DEMO = FIXTURES / "demo.dat"


def script(source, path, *words, **options):
    Path("test.lua").write_text(textwrap.dedent(source).lstrip("\n"))
    return ours("script", "test.lua", "-i", path, *words, **options)


@pytest.fixture
def story(tmp_path):
    scene = Scene()
    scene.at(0, "task_newtask", pid_=2)
    scene.at(1, "task_newtask", pid_=3, clone_flags=0x10000, pid=2)
    scene.at(10, "sys_enter_openat", pid=3)
    scene.at(11, "step", n=2**64 - 2, pair=[-1, 2], pid=3, flags=HARDIRQ)
    scene.stack(12, "handler", pid=3, flags=HARDIRQ)
    scene.at(13, "sys_enter_openat", cpu=1)
    scene.stack(14, "lookup", "do_open", pid=3)
    scene.at(30, "sys_exit_openat", ret=-2, pid=3)
    scene.at(3500, "sys_exit_openat", ret=3, cpu=1)
    return scene.save(tmp_path)


def test_an_event_has_its_members_and_exact_integers(story):
    source = """
        trace.on("step", function(ev)
          print(ev.ts, ev.elapsed, ev.cpu, ev.pid, ev.tgid, ev.comm, ev.system, ev.name, ev.context)
          printf("%u %x %d\\n", ev.fields.n, ev.n, ev.n + 2)
          for i, value in ipairs(ev.fields.pair) do print(i, value) end
          print(ev.absent, ev.span, ev.ustack, ev)
        end)"""
    assert [line.split() for line in script(source, story).lines] == [
        [str(START + 11000), "11000", "0", "3", "2", "task3", "demo", "step", "hardirq"],
        [str(2**64 - 2), "fffffffffffffffe", "0"],
        ["1", "-1"],
        ["2", "2"],
        ["nil", "nil", "nil", "step:", "n=-2"],
    ]


def test_stacks_reach_their_own_events_past_interrupts_and_other_cpus(story):
    source = """
        trace.on({"sys_enter_*", "demo:step"}, function(ev)
          print(ev.elapsed // 1000, ev.stack and table.concat(ev.stack, "<"), ev.tgid)
        end)"""
    assert script(source, story).lines == [
        "10\tlookup<do_open\t2",
        "11\thandler\t2",
        "13\tnil\tnil",
    ]


@pytest.mark.parametrize("name", ["syscalls", "sys_e*_openat", "syscalls/*", "syscall:openat"])
def test_threads_have_storage_and_events_outlive_their_handler(story, name):
    source = """
        trace.on(arg[1], function(ev)
          if ev.span == "start" then ev.self.entry = ev end
          if ev.span == "end" then print(ev.pid, ev.ts - ev.self.entry.ts, ev.self.entry.name) end
        end)"""
    assert script(source, story, name).lines == [
        "3\t20000\tsys_enter_openat",
        "1\t3487000\tsys_enter_openat",
    ]


def test_a_filter_narrows_a_handler(story):
    source = 'trace.on("syscall:openat:return", {filter = arg[1]}, function(ev) print(ev.ret) end)'
    assert script(source, story, "ret < 0").lines == ["-2"]
    assert "test.lua:1: bad filter" in script(source, story, "rte < 0", status=2).err


def test_start_ticks_and_finish_run_in_trace_time(story):
    source = """
        trace.finish(function() print("finish", trace.elapsed()) end)
        trace.start(function() print("start") end)
        trace.tick("1ms", function(now) print("tick", now) end)
        trace.tick(0.0025, function() print("slow", trace.elapsed()) end)
        trace.on("sys_exit_openat", function(ev) print("exit", ev.ret) end)"""
    assert script(source, story).out.split() == [
        "start", "exit", "-2", "tick", "1000000", "tick", "2000000", "slow", "2500000",
        "tick", "3000000", "exit", "3", "finish", "3500000",
    ]  # fmt: skip


@pytest.mark.parametrize("call", ["trace.exit(7)", "os.exit(7)"])
def test_exit_stops_at_once_but_still_finishes(story, call):
    source = f"""
        local seen = trace.count()
        trace.on("*", function(ev) seen(ev.name); {call}; print("unreached") end)
        trace.finish(function() print("finish") end)"""
    assert script(source, story, status=7).out.split() == ["finish", "task_newtask", "1"]


def test_names_of_flags_enums_and_symbols(story):
    source = f"""
        print(trace.flags("poll", 5), trace.flags("open", 0x241), trace.flags("poll", 0))
        print(trace.flags({{[1] = "A", [4] = "C"}}, 13), trace.enum({{[2] = "two"}}, 2))
        print(trace.errno(-2), trace.enum("signal", 9), trace.enum("signal", 999))
        trace.start(function()
          print(trace.comm(3), trace.address("lookup"), trace.symbol({address("lookup") + 5}))
        end)"""
    assert script(source, story).out.split() == [
        "POLLIN|POLLOUT", "O_WRONLY|O_CREAT|O_TRUNC", "0", "A|C|0x8", "two",
        "ENOENT", "SIGKILL", "999", "task3", str(address("lookup")), "lookup", "5",
    ]  # fmt: skip


def test_aggregates_print_themselves(story):
    source = """
        local all = {trace.sum("sum"), trace.min("min"), trace.max("max"), trace.avg("avg")}
        local sizes, shown = trace.hist("hist"), trace.count("shown")
        for _, value in ipairs{0, 1, 2, 3, 9} do
          for _, aggregate in ipairs(all) do aggregate(value, "k", value % 2) end
          sizes:add(value)
          shown(value > 2)
        end
        shown:print(1)
        print(all[1]:get("k", 1), all[1]:get("none"))"""
    assert [" ".join(line.split()) for line in script(source, story).lines] == [
        "shown", "false 3", "13 nil",
        "sum", "k 1 13", "k 0 2", "min", "k 1 1", "k 0 0", "max", "k 1 9", "k 0 2",
        "avg", "k 1 4", "k 0 1",
        "hist", "0 1 |" + "@" * 20, "1 1 |" + "@" * 20, "2 .. 3 2 |" + "@" * 40, "4 .. 7 0 |",
        "8 .. 15 1 |" + "@" * 20,
    ]  # fmt: skip


def test_counting_by_task_agrees_with_the_report():
    source = 'local n = trace.count(); trace.on("*", function(ev) n(ev.pid, ev.name) end)'
    counted = {(int(p), name): int(n) for p, name, n in map(str.split, script(source, DEMO).lines)}
    assert counted == Counter((line["pid"], line["event"]) for line in records(DEMO))


def test_an_unknown_name_warns_and_the_rest_runs(story):
    source = 'trace.on("stpe", print)\ntrace.on("step", function() print("ran") end)'
    result = script(source, story)
    assert result.lines == ["ran"]
    assert "test.lua:1: the trace has no event 'stpe'; did you mean 'step'" in result.err


def test_a_script_hears_of_losses(tmp_path):
    scene = Scene()
    scene.lose(1, 17)
    scene.at(0, "step", cpu=1)
    result = script("trace.lost(print)", scene.save(tmp_path), "--fail-on-loss", status=4)
    assert result.lines == ["1\t17"] and "17 were lost" in result.err


@pytest.mark.parametrize(
    "line, said",
    [
        ("local x = = 1", "unexpected symbol"),
        ('trace.on("step", function(ev) return ev.absent + 1 end)', "arithmetic on a nil"),
        ('trace.on("step", function(ev) printf("%d", "x") end)', "number expected"),
        ('trace.on("step", function(ev) trace.count()(ev.absent) end)', "key is nil"),
        ('trace.finish(function() error("mine") end)', "mine"),
        ('trace.start(function() trace.on("step", print) end)', "before the trace starts"),
        ('trace.on("step")', "must be a function"),
        ('trace.on("step", {stacks = true}, print)', "unknown option 'stacks'"),
        ("trace.tick(0, print)", "out of range"),
        ('trace.flags("pol", 1)', "did you mean 'poll'"),
    ],
)
def test_an_error_gives_its_file_and_line(story, line, said):
    message = script(f"-- first\n{line}", story, status=1).refusal()
    assert message.startswith("trace-cmd: test.lua:2: ") and said in message


@pytest.mark.native
def test_a_script_runs_by_its_first_line_with_arguments(story):
    path = Path("tool")
    path.write_text("#!/usr/bin/env -S trace-cmd script\nprint(#arg, ...)\n")
    path.chmod(0o755)
    search = {"PATH": f"{TRACE_CMD.parent}:/usr/bin"}
    assert run("./tool", "a", "-i", story, "b c", env=search).lines == ["2\ta\tb c"]


def test_arguments_after_args_may_begin_with_a_dash(story):
    assert script("print(...)", story, "a", "--args", "-i", "--args").out == "a\t-i\t--args\n"
    assert "no option '-x'" in script("print(...)", story, "-x", status=2).refusal()


@pytest.mark.parametrize(
    "probe, wanted",
    [
        ("kprobe:vfs_read(count)", "vfs_read_entry"),
        ("kprobe:vfs_*", "vfs_read_entry"),
        ("kprobe:vfs_read:return", "vfs_read_return"),
        ("uprobe:/bin/x:vfs_read:*", "vfs_read_entry vfs_read_return"),
        ("syscall:openat", "sys_enter_openat sys_exit_openat"),
        ("syscall:open*:return", "sys_exit_openat"),
        ("profile:hz:5 stack", "profile"),
        ("kprobe:vfs_read if count > 1", ""),
    ],
)
def test_a_probe_finds_its_place_in_a_file_recorded_otherwise(tmp_path, probe, wanted):
    scene, made = Scene(), ["vfs_read_entry", "vfs_read_return", "profile"]
    for name in made:
        scene.define("probe", name, [], '""')
    for us, name in enumerate([*made, "sys_enter_openat", "sys_exit_openat", "softirq_entry"]):
        scene.at(us, name)
    result = script(f'trace.on("{probe}", function(ev) print(ev.name) end)', scene.save(tmp_path))
    assert (result.lines, bool(result.err)) == (wanted.split(), not wanted)


def test_bad_use_is_refused(story):
    assert "name the Lua script" in ours("script", "-i", story, status=2).refusal()
    assert "absent.lua" in ours("script", "absent.lua", "-i", story, status=1).refusal()
    assert "no command" in script("", story, "--", "true", status=2).refusal()
    with open("/dev/full", "w") as full:
        script('trace.on("*", print)', DEMO, stdout=full, status=1).refusal()
