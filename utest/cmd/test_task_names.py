"""A task never has the name of another that had its pid."""

import csv
import json
import random
import re
import shutil
from pathlib import Path

import pytest
from harness import FIXTURES, ours, shared_file
from harness.datfile import OFFSET, Trace
from harness.many_tasks import ASLEEP, ZOMBIE, define_task_events, many_tasks, peak_megabytes

TRACE = Path("trace.dat")
SHELL = ("sh", 100)
MARKER = re.compile(r"^(?:\S+: +)? *(\S+)-\d+ .* I am (\S+)$", re.MULTILINE)


def markers(*words):
    """For each marker, the task name that report shows and the one in its text."""
    return MARKER.findall(ours("report", *words).out)


def lines(*words):
    return ours("report", "-t", *words).lines[1:]


class Machine:
    """Writes a task's events, a microsecond apart. Events that are not `recorded` are left out."""

    def __init__(self, cpus=2, recorded=("birth", "switch", "rename"), buffers=("",)):
        self.trace, self.ts = Trace(cpus), 1000 * 10**9
        self.recorded, self.buffers = recorded, buffers
        self.trace.comms[SHELL[1]] = SHELL[0]
        define_task_events(self.trace)

    def tick(self):
        self.ts += 1000
        return self.ts

    def add(self, kind, cpu, name, pid, **values):
        for buffer in self.buffers if kind in self.recorded else ():
            self.trace.add(cpu, self.tick(), self.trace.events[name], pid, buffer, **values)

    def fork(self, cpu, pid):
        self.add("birth", cpu, "sched_process_fork", 100, child_comm="sh", child_pid=pid)
        self.add("birth", cpu, "sched_wakeup_new", 100, comm="sh", pid_=pid)

    def switch(self, cpu, prev, following, state=ASLEEP):
        for buffer in self.buffers if "switch" in self.recorded else ():
            self.trace.switch(cpu, self.tick(), prev, following, state, buffer)

    def rename(self, cpu, pid, name):
        self.add("rename", cpu, "task_rename", pid, pid_=pid, oldcomm="sh", newcomm=name)

    def mark(self, cpu, pid, name):
        self.trace.marker(cpu, self.tick(), f"I am {name}", pid)

    def live(self, pid, name, cpu=0, dies=True):
        self.fork(cpu, pid)
        self.switch(cpu, SHELL, ("sh", pid))
        self.rename(cpu, pid, name)
        self.mark(cpu, pid, name)
        self.switch(cpu, (name, pid), SHELL, ZOMBIE if dies else ASLEEP)
        self.trace.comms[pid] = name


def random_machine(seed, tasks=300, **options):
    """Tasks that share a dozen pids, and move between three CPUs."""
    machine, rng, alive, born = Machine(3, **options), random.Random(seed), {}, 0
    while born < tasks:
        pid, cpu = 200 + rng.randrange(12), rng.randrange(3)
        if pid in alive:
            machine.switch(cpu, SHELL, (alive[pid], pid))
        else:
            alive[pid], born = f"c{born}", born + 1
            machine.fork(rng.randrange(3), pid)
            machine.switch(cpu, SHELL, ("sh", pid))
            machine.rename(cpu, pid, alive[pid])
        machine.mark(cpu, pid, alive[pid])
        machine.trace.comms[pid] = alive[pid]
        dies = rng.random() < 0.3
        machine.switch(cpu, (alive[pid], pid), SHELL, ZOMBIE if dies else ASLEEP)
        if dies:
            del alive[pid]
    return machine


@pytest.mark.parametrize("others", range(4))
def test_a_saved_name_wins_over_one_in_the_idle_tasks_first_switch(others):
    machine = Machine()
    machine.trace.comms |= {300 + n: f"other{n}" for n in range(others)} | {200: "ls"}
    machine.switch(0, ("swapper/0", 0), ("sh", 200))
    machine.mark(0, 200, "ls")
    assert markers(machine.trace.write(TRACE)) == [("ls", "ls")]


def test_every_marker_of_a_real_recording_has_its_writers_name():
    path = shared_file("cases/pid-reuse.dat")
    names = [f"c{n}" for n in range(400)]
    assert markers(path) == list(zip(names, names))
    rows = ours("report", "--format", "json", "-F", "print", path).lines
    assert [json.loads(row)["comm"] for row in rows] == names
    rows = ours("report", "--format", "csv", "-F", "print", path).lines
    assert [row["comm"] for row in csv.DictReader(rows)] == names
    for name in "c150", "c350":
        assert markers("--comm", name, path) == [(name, name)]
        assert markers("-F", f'print: COMM == "{name}"', path) == [(name, name)]
    assert "c400" in ours("report", "--comm", "c400", path, status=None).refusal()


@pytest.mark.parametrize(
    ("seed", "options"),
    [
        (1, {}),
        (2, {"recorded": ("switch",)}),
        (3, {"recorded": ("birth", "rename")}),
        (4, {"buffers": ("", "twin")}),
        (5, {"buffers": ("other",)}),
    ],
)
def test_a_record_reads_the_same_in_any_selection_piece_or_merge(seed, options):
    random_machine(seed, **options).trace.write(TRACE, chunk_pages=1)
    found, whole = markers(), lines()
    assert len(found) > 600
    assert [shown for shown, _ in found] == [true for _, true in found]

    ours("index", shutil.copy(TRACE, "indexed.dat"))
    ours("convert", "-o", "converted.dat")
    start = re.search(r" (1000\.\d+):", whole[len(whole) // 2])[1]
    for path in TRACE, "indexed.dat", "converted.dat":
        assert lines("--threads", 1, path) == whole
        assert lines("-F", "print", path) == [line for line in whole if " print: " in line]
        assert lines("--cpu", 1, path) == [line for line in whole if "[001]" in line]
        assert lines("--from", start, path) == whole[len(whole) // 2 :]
        assert set(markers("--comm", "c40", path)) == {("c40", "c40")}
    assert MARKER.findall(ours("replay", "--speed", "max", TRACE).out) == found

    ours("split", "-r", "-e", len(whole) // 5, "-o", "piece")
    pieces = sorted(Path().glob("piece.*"))
    assert [marker for piece in pieces for marker in markers(piece)] == found
    ours("merge", "-o", "joined.dat", *pieces)
    assert lines("joined.dat") == whole
    ours("split", "-F", "print", "-i", pieces[1], "-o", "only-markers.dat")
    assert markers("only-markers.dat") == markers(pieces[1])


def test_a_piece_keeps_its_names_when_merged_with_another_recording():
    machine = random_machine(6, tasks=60)
    machine.trace.option(OFFSET, "5000000")
    machine.trace.write(TRACE)
    ours("split", "-F", "print", "-o", "piece.dat")
    other = Machine()
    other.live(200, "stranger")
    ours("merge", "-o", "both.dat", "piece.dat", other.trace.write(Path("other.dat")))
    assert sorted(markers("both.dat")) == sorted([*markers(), ("stranger", "stranger")])


def test_names_change_only_where_they_were_another_tasks():
    machine = Machine()
    machine.live(201, "unsaved")
    machine.live(202, "first")
    machine.live(202, "second")
    machine.live(203, "renamed-later")
    machine.live(204, "earlier")
    machine.live(204, "not-saved-yet")
    machine.trace.comms |= {203: "saved", 204: "earlier"}
    del machine.trace.comms[201], machine.trace.comms[202]
    machine.trace.write(TRACE)
    shown = [name for name, _ in markers()]
    assert shown == ["sh", "sh", "second", "saved", "earlier", "not-saved-yet"]


def test_a_pid_that_runs_after_its_death_is_another_task():
    machine = Machine(recorded=("switch",))
    machine.live(201, "first")
    # The kernel's last steps in the dead task.
    machine.mark(0, 201, "first")
    machine.mark(0, 100, "sh")
    machine.mark(1, 201, "second")
    machine.trace.comms[201] = "second"
    machine.trace.write(TRACE)
    assert [name for name, _ in markers()] == ["first", "first", "sh", "second"]


def test_a_task_that_nothing_names_does_not_get_its_successors_name():
    machine = Machine(recorded=("birth",))
    machine.mark(1, 201, "nameless")
    machine.live(201, "second")
    machine.trace.write(TRACE)
    assert [name for name, _ in markers()] == ["<...>", "second"]


def test_an_index_without_sightings_works_and_can_be_replaced():
    path = shutil.copy(FIXTURES / "reused-pids-indexed-by-0.1.dat", TRACE)
    found = markers()
    assert len(found) > 60
    assert all(shown == true for shown, true in found)
    ours("split", "-F", "print", "-o", "piece")
    assert markers("piece") == found
    assert "already" not in ours("index", path).err
    assert "already" in ours("index", path).err
    assert markers() == found


@pytest.mark.long
@pytest.mark.parametrize("kind", [{"die": True}, {"die": False}, {"pids": 32000}], ids=str)
def test_400000_tasks_fit_in_150_megabytes(kind):
    shutil.copyfile(many_tasks(**kind), TRACE)
    peaks = {"report": peak_megabytes("report")}
    peaks["convert"] = peak_megabytes("convert", "-o", "converted.dat")
    peaks["split"] = peak_megabytes("split", "-r", "-e", 500_000, "-o", "piece")
    peaks["merge"] = peak_megabytes("merge", "-o", "joined.dat", *Path().glob("piece.*"))
    peaks["index"] = peak_megabytes("index")
    peaks["indexed report"] = peak_megabytes("report", "--format", "json")
    peaks["report of the merge"] = peak_megabytes("report", "joined.dat")
    print(peaks)
    assert max(peaks.values()) < 150, peaks


@pytest.mark.parametrize("command", ["why", "latency"])
def test_an_analysis_takes_a_name_that_only_another_tasks_events_tell(command):
    machine = Machine()
    machine.add("birth", 0, "sched_wakeup_new", 100, comm="quiet", pid_=200)
    machine.switch(0, SHELL, ("quiet", 200))
    machine.mark(1, SHELL[1], "sh")
    machine.trace.write(TRACE)
    assert "quiet-200" in ours(command, "--comm", "quiet").out
    assert "did you mean 'quiet'?" in ours(command, "--comm", "quiat", status=2).err


def tasks_without_saved_names():
    """Only 200 has one. 201 and 202 run before an event names them, and 203 is born as sh."""
    machine = Machine()
    machine.trace.comms[200] = "df"
    for name, pid in ("df", 200), ("df", 201), ("du", 202):
        machine.mark(1, pid, name)
        machine.switch(1, (name, pid), SHELL)
        machine.switch(1, SHELL, (name, pid))
        machine.mark(1, pid, name)
        machine.switch(1, (name, pid), ("swapper/1", 0))
    machine.live(203, "df")
    del machine.trace.comms[203]
    machine.mark(0, 204, "nameless")
    return machine.trace.write(TRACE, chunk_pages=1)


@pytest.mark.parametrize("is_indexed", [False, True])
@pytest.mark.parametrize(("name", "pids"), [("df", "200,201,203"), ("du", "202"), ("sh", "100")])
def test_a_name_chooses_what_its_pids_do_whether_or_not_it_was_saved(name, pids, is_indexed):
    tasks_without_saved_names()
    if is_indexed:
        ours("index")
    assert 0 < len(lines("--comm", name)) < len(lines())
    for words in (
        ["report"],
        ["report", "--to", "1000.000012"],
        ["report", "--format", "json"],
        ["summary", "--format", "csv", "--table", "tasks"],
        ["latency", "--format", "csv", "--table", "tasks"],
        ["export", "--format", "chrome", "-o", "-"],
    ):
        assert ours(*words, "--comm", name).out == ours(*words, "--pid", pids).out != ""
    assert lines("--process", name) == lines("--pid", pids)
    assert lines("-v", "--comm", name) == lines("-v", "--pid", pids)


@pytest.mark.parametrize("option", ["--comm", "--process"])
def test_a_name_that_was_not_saved_is_offered_for_a_mistyped_one(option):
    assert "'du'" in ours("report", option, "duu", tasks_without_saved_names(), status=2).refusal()


@pytest.mark.parametrize("task", ["sh-203", "df-203"])
def test_a_task_is_chosen_as_a_report_or_an_analysis_writes_it(task):
    tasks_without_saved_names()
    assert ours("latency", "--pid", task).out == ours("latency", "--pid", 203).out
    assert "df-203" in ours("latency", "--pid", task).out


def test_a_name_may_be_all_digits():
    machine = Machine()
    machine.live(200, "2024")
    machine.trace.write(TRACE)
    assert "2024-200" in ours("latency", "--comm", "2024").out


def test_a_process_without_a_saved_name_is_chosen_by_more_than_the_kernel_keeps():
    machine = Machine()
    machine.live(200, "a-long-program-")
    del machine.trace.comms[200]
    machine.trace.write(TRACE)
    assert lines("--process", "a-long-program-name") == lines("--pid", 200) != []


def test_a_real_summary_has_all_the_tasks_of_a_name():
    path = shared_file("public/x64-5.15-zstd-stacks.dat")

    def tasks(*words):
        return json.loads(ours("summary", "--json", "--top", 1000, *words, path).out)["tasks"]

    chosen = tasks("--comm", "df")
    assert len(chosen) == 9
    assert chosen == [task for task in tasks() if task["comm"] == "df"]
