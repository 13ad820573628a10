"""Traces of tasks that come and go: the formats of their events, and 400,000 of them in a file."""

import hashlib
import os
import struct
from pathlib import Path

from . import datfile
from .datfile import UNAME, Trace
from .paths import BUILD, TRACE_CMD
from .process import run
from .workloads import START_NS, define_wakeup

TASKS = 400_000
FIRST_PID = 1000
CPUS = 4
STEP_NS = 1000
ASLEEP, ZOMBIE = 0x1, 0x20
PAUSE, EXIT_GROUP = 34, 231


def define_task_events(trace):
    """Switches, wake-ups, births, renames and exits, as in Linux 6.12."""
    trace.switch(0, 0, ("", 0), ("", 0))
    trace.buffers[""].records[0].pop()
    switch = trace.events["sched_switch"]
    letters = '{ 2, "D" }, { 4, "T" }, { 8, "t" }, { 16, "X" }, { 32, "Z" }, { 128, "I" }'
    switch.print_fmt = switch.print_fmt.replace('{ 2, "D" }', letters)
    wakeup = define_wakeup(trace)
    own = [(field.ctype, field.declarator) for field in wakeup.fields[4:]]
    trace.define("sched", "sched_wakeup_new", own, wakeup.print_fmt)

    def define(system, name, *fields):
        declared = [("char", f"{f}[16]") if "comm" in f else ("pid_t", f) for f in fields]
        text = " ".join(f"{f}={'%s' if 'comm' in f else '%d'}" for f in fields)
        trace.define(system, name, declared, f'"{text}"' + "".join(f", REC->{f}" for f in fields))

    define("sched", "sched_process_fork", "parent_comm", "parent_pid", "child_comm", "child_pid")
    define("sched", "sched_process_exit", "comm", "pid", "prio")
    define("task", "task_rename", "pid", "oldcomm", "newcomm")


class ManyTasks(Trace):
    """On each CPU a task "spawn-CPU" starts children, one after another.

    Task N is born on CPU N % 4, is woken, runs, names itself "job-N", enters a system call and
    leaves the CPU for good: six events, a microsecond apart. Only the last names are saved.
    """

    def __init__(self, tasks=TASKS, die=True, pids=None):
        super().__init__(CPUS)
        self.tasks, self.die, self.pids = tasks, die, pids or tasks
        self.option(UNAME, "Linux host 6.12.0 x86_64")
        define_task_events(self)
        fields = [("long", "id"), ("unsigned long", "args[6]")]
        self.define("raw_syscalls", "sys_enter", fields, '"NR %ld", REC->id')
        self.buffers[""].records = {cpu: [] for cpu in range(CPUS)}
        self.comms = {100 + cpu: f"spawn-{cpu}" for cpu in range(CPUS)}
        last = range(max(tasks - min(100, self.pids), 0), tasks)
        self.comms |= {FIRST_PID + n % self.pids: f"job-{n}" for n in last}

    def _template(self, cpu):
        """One task's records, with placeholders for its pid and name."""
        pid, name = int.from_bytes(b"PID!", "little"), "NAME".ljust(15, "!")
        parent, comm = 100 + cpu, f"spawn-{cpu}"
        one = Trace(1)
        one.events = events = self.events
        fork = {"parent_comm": comm, "parent_pid": parent, "child_comm": comm, "child_pid": pid}
        one.add(0, 0, events["sched_process_fork"], parent, **fork)
        wakeup = {"comm": comm, "pid_": pid, "prio": 120, "target_cpu": cpu}
        one.add(0, 0, events["sched_wakeup_new"], parent, **wakeup)
        one.switch(0, 0, (comm, parent), (comm, pid), 0)
        one.add(0, 0, events["task_rename"], pid, pid_=pid, oldcomm=comm, newcomm=name)
        one.add(0, 0, events["sys_enter"], pid, id=EXIT_GROUP if self.die else PAUSE)
        one.switch(0, 0, (name, pid), (comm, parent), ZOMBIE if self.die else ASLEEP)
        records = one.buffers[""].records[0]
        return b"".join(self._record(record.payload, STEP_NS) for record in records), name.encode()

    def pages(self, cpu, buffer=""):
        template, name = self._template(cpu)
        size = self.buffers[""].page_size
        numbers, per_page = range(cpu, self.tasks, CPUS), (size - 16) // len(template)
        pages = []
        for at in range(0, len(numbers), per_page):
            body = b"".join(
                template.replace(b"PID!", struct.pack("<i", FIRST_PID + n % self.pids)).replace(
                    name, (b"job-%d" % n).ljust(15, b"\0")
                )
                for n in numbers[at : at + per_page]
            )
            start = START_NS + at * 6 * STEP_NS + cpu
            pages.append((struct.pack("<QQ", start, len(body)) + body).ljust(size, b"\0"))
        return b"".join(pages)


def many_tasks(die=True, pids=None):
    """The path of a ManyTasks, made once. The tasks share `pids` pids, a multiple of 4."""
    sources = Path(__file__).read_bytes() + Path(datfile.__file__).read_bytes()
    kind = f"{'die' if die else 'sleep'}-{pids or TASKS}-{hashlib.sha1(sources).hexdigest()[:8]}"
    path = BUILD / "traces" / f"many-tasks-{kind}.dat"
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        partial = path.with_name(f"{path.name}.{os.getpid()}")
        ManyTasks(die=die, pids=pids).write(partial).rename(path)
    return path


def peak_megabytes(*words, program=TRACE_CMD, **options):
    """Run a command, with its output thrown away, and return its peak resident size."""
    with open(os.devnull, "wb") as nowhere:
        done = run("/usr/bin/time", "-f", "%M", program, *words, stdout=nowhere, **options)
    return int(done.err.split()[-1]) / 1024
