"""What a script knows of tasks: their storage, their process and their stacks."""

from pathlib import Path

import pytest
from harness import ours, shared_file
from harness.many_tasks import ZOMBIE, ManyTasks, many_tasks, peak_megabytes
from harness.scenes import HARDIRQ, IRQS_OFF, Scene

COUNT = """trace.on("step", function(ev)
  ev.self.steps = (ev.self.steps or 0) + 1
  printf("%d %d %s\\n", ev.pid, ev.self.steps, ev.tgid)
end)"""


def script(source, *words):
    Path("test.lua").write_text(source)
    return ours("script", "test.lua", *words).lines


def test_the_next_owner_of_a_pid_has_its_own_storage_and_process(tmp_path):
    scene = Scene()
    scene.at(0, "task_newtask", pid_=2)
    scene.at(1, "step", pid=2)
    scene.at(2, "step", pid=3, cpu=1)
    scene.swap(3, 2, 0, state=ZOMBIE)
    scene.at(4, "step", pid=2, flags=IRQS_OFF)  # the rest of that switch
    scene.swap(5, 0, 2)
    scene.at(6, "step", pid=2)
    scene.at(7, "task_newtask", pid_=2, pid=3, cpu=1)
    scene.at(8, "step", pid=2, cpu=1)
    scene.at(9, "step", pid=3)
    found = script(COUNT, "-i", scene.save(tmp_path))
    assert found == ["2 1 2", "3 1 nil", "2 2 2", "2 1 nil", "2 1 2", "3 2 nil"]


def test_storage_is_not_inherited_in_a_real_trace_of_reused_pids():
    source = """local inherited, seen = 0, 0
        trace.on("print", function(ev)
          seen = seen + 1
          inherited = inherited + (ev.self.marked and 1 or 0)
          ev.self.marked = true
        end)
        trace.finish(function() print(seen, inherited) end)"""
    assert script(source, "-i", shared_file("cases/pid-reuse.dat")) == ["400\t0"]


def test_each_cpu_has_an_idle_thread_of_its_own(tmp_path):
    scene = Scene()
    for us, cpu in enumerate((0, 1, 0)):
        scene.at(us, "step", pid=0, cpu=cpu)
    assert script(COUNT, "-i", scene.save(tmp_path)) == ["0 1 nil", "0 1 nil", "0 2 nil"]


def test_a_dead_tasks_storage_is_freed_unless_one_of_its_events_is_kept(tmp_path):
    source = """local alive, first = setmetatable({}, {__mode = "k"})
        trace.on("sched_process_fork", function() end)
        trace.on("task_rename", function(ev) first = first or ev end)
        trace.on("sys_enter", function(ev) ev.self.pid = ev.pid; alive[ev.self] = true end)
        trace.finish(function()
          collectgarbage()
          local count = 0
          for _ in pairs(alive) do count = count + 1 end
          print(count, first.self.pid)
        end)"""
    found = {
        die: script(source, "-i", ManyTasks(200, die).write(tmp_path / "tasks.dat"))
        for die in (True, False)
    }
    # The last to die on each of the four CPUs could still log an event.
    assert found == {True: ["5\t1000"], False: ["200\t1000"]}


def test_pieces_and_windows_change_nothing_about_a_task(tmp_path):
    scene = Scene()
    scene.at(0, "task_newtask", pid_=2)
    for us in range(1, 10):
        scene.at(us, "step", pid=2)
    path = scene.save(tmp_path)
    ours("split", "-i", path, "-o", "piece", "-r", "-e", 4)
    ours("convert", "-i", min(tmp_path.glob("piece.*")), "-o", "piece.again")
    pieces = [word for piece in tmp_path.glob("piece.*") for word in ("-i", piece)]
    assert len(pieces) == 8
    assert script(COUNT, *pieces) == [f"2 {n} 2" for n in range(1, 10)]
    assert script(COUNT, "-i", path, "--from", "+3us", "--to", "+4us") == ["2 1 2", "2 2 2"]


def test_a_stack_goes_only_to_the_last_event_of_its_task_and_context(tmp_path):
    scene = Scene()
    scene.at(0, "step", n=1)
    scene.at(1, "done", flags=HARDIRQ)
    scene.stack(2, "handler", flags=HARDIRQ)
    scene.stack(3, "do_open")
    scene.at(4, "step", n=2)
    scene.stack(5, "lookup", pid=2)
    scene.at(6, "step", n=3, flags=HARDIRQ)
    scene.at(7, "done")
    scene.stack(8, "lookup", flags=HARDIRQ)
    scene.at(9, "step", n=4)
    scene.stack(11, "reader")
    source = 'trace.on("step", function(ev) print(ev.n, ev.stack and ev.stack[1]) end)'
    found = script(source, "-i", scene.save(tmp_path), "--to", "+10us")
    assert found == ["1\tdo_open", "2\tnil", "3\tnil", "4\treader"]


@pytest.mark.long
@pytest.mark.parametrize("kind", [{"die": True}, {"die": False}, {"pids": 32000}], ids=str)
def test_storage_for_400000_tasks_fits_in_150_megabytes(kind):
    Path("test.lua").write_text('trace.on("sys_enter", function(ev) ev.self.start = ev.ts end)')
    assert peak_megabytes("script", "test.lua", "-i", many_tasks(**kind)) < 150
