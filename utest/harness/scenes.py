"""Small traces that act out a story, for the analyses and scripts."""

import json

from .datfile import Trace
from .process import ours

IRQS_OFF, HARDIRQ, SOFTIRQ = 0x01, 0x08, 0x10
START = 100 * 10**9
FUNCTIONS = ["do_open", "lookup", "irq_enter", "handler", "schedule", "sleeper", "reader"]

_TASK = [("char", "comm[16]"), ("pid_t", "pid"), ("int", "prio"), ("int", "target_cpu")]
_REQUEST = [("u32", "dev"), ("u64", "sector")]
_CALL = [("unsigned long", "func"), ("int", "depth")]
_FORMATS = {
    "syscalls/sys_enter_openat": [("int", "__syscall_nr"), ("int", "n")],
    "syscalls/sys_exit_openat": [("int", "__syscall_nr"), ("long", "ret")],
    "raw_syscalls/sys_enter": [("long", "id")],
    "raw_syscalls/sys_exit": [("long", "id"), ("long", "ret")],
    "sched/sched_waking": _TASK,
    "sched/sched_wakeup": _TASK,
    "sched/sched_wakeup_new": _TASK,
    "task/task_newtask": [("pid_t", "pid"), ("unsigned long", "clone_flags")],
    "irq/irq_handler_entry": [("int", "irq"), ("__data_loc char[]", "name")],
    "irq/irq_handler_exit": [("int", "irq")],
    "irq/softirq_entry": [("u32", "vec")],
    "irq/softirq_exit": [("u32", "vec")],
    "block/block_rq_insert": _REQUEST,
    "block/block_rq_issue": _REQUEST,
    "block/block_rq_complete": _REQUEST,
    "demo/step": [("u64", "n"), ("short", "pair[2]")],
    "demo/done": [("u64", "n"), ("int", "owner")],
    "ftrace/function": [("unsigned long", "ip"), ("unsigned long", "parent_ip")],
    "ftrace/funcgraph_entry": _CALL,
    "ftrace/funcgraph_exit": [*_CALL, ("u64", "calltime"), ("u64", "rettime")],
    "ftrace/user_stack": [("unsigned int", "tgid"), ("unsigned long", "caller[8]")],
    "ftrace/kernel_stack": [("int", "size"), ("unsigned long", "caller[]")],
}


def address(function):
    return 0x80000000 + 0x100 * FUNCTIONS.index(function)


class Scene(Trace):
    """Times are microseconds after START. Tasks 1 to 9 are called taskN."""

    def __init__(self, **machine):
        super().__init__(**machine)
        self.comms = {pid: f"task{pid}" for pid in range(1, 10)}
        self.symbols |= {address(name): name for name in FUNCTIONS}
        for path, fields in _FORMATS.items():
            first = fields[0][1].partition("[")[0]
            self.define(*path.split("/"), fields, f'"{first}=%d", REC->{first}')

    def at(self, us, event, /, pid=1, cpu=0, flags=0, **values):
        self.add(cpu, START + us * 1000, self.events[event], pid, common_flags=flags, **values)

    def call(self, us, function, depth=0, **where):
        self.at(us, "funcgraph_entry", func=address(function), depth=depth, **where)

    def leave(self, us, function, depth=0, **where):
        self.at(us, "funcgraph_exit", func=address(function), depth=depth, **where)

    def stack(self, us, *functions, **where):
        frames = [address(name) + 4 for name in functions]
        self.at(us, "kernel_stack", size=len(frames), caller=frames, **where)

    def swap(self, us, prev, following, state=1, cpu=0):
        tasks = [(self.comms.get(pid, "swapper"), pid) for pid in (prev, following)]
        self.switch(cpu, START + us * 1000, *tasks, state)

    def wake(self, us, task, target=0, event="sched_wakeup", **where):
        self.at(us, event, comm=self.comms[task], pid_=task, target_cpu=target, **where)

    def save(self, folder):
        return self.write(folder / "scene.dat")


def records(*words):
    """The lines of a JSON report."""
    return [json.loads(line) for line in ours("report", "--format", "json", *words).lines]


def answer(*words):
    """What an analysis writes as JSON."""
    return json.loads(ours(*words, "--format", "json").out)


def table(name, *words):
    """The rows of one of the model's tables."""
    return answer("summary", "--table", name, *words)[name]


def seconds(ts):
    """A timestamp as --from and --to take it."""
    return f"{ts // 10**9}.{ts % 10**9:09}"
