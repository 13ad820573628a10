"""Synthetic traces that resemble real work, up to millions of events, for tests and benchmarks."""

import random
import struct

from .datfile import MARKER_IP, Trace

TEXT = MARKER_IP - 0x4000000
FUNCTION_BYTES = 0x100
START_NS = 1000 * 10**9
LAP_EVENTS = 50_000


class Repeated(Trace):
    """A trace whose records are played `laps` times over, `lap_ns` apart."""

    laps = 1
    lap_ns = 0

    def pages(self, cpu, buffer=""):
        lap, size = super().pages(cpu, buffer), self.buffers[buffer].page_size
        out = bytearray(lap * self.laps)
        for at in range(len(lap), len(out), size):
            (ts,) = struct.unpack_from(self.order + "Q", out, at)
            struct.pack_into(self.order + "Q", out, at, ts + at // len(lap) * self.lap_ns)
        return bytes(out)


def function(number):
    return TEXT + number * FUNCTION_BYTES


def add_symbols(trace, count):
    trace.symbols |= {function(n): f"function_{n}" for n in range(count)}


def define_tracers(trace):
    """The formats of the function and function_graph tracers."""
    ulong, u64 = "unsigned long", "u64"
    call = [(ulong, "func"), ("int", "depth")]
    times = [("unsigned int", "overrun"), (u64, "calltime"), (u64, "rettime")]
    pair = [(ulong, "ip"), (ulong, "parent_ip")]
    fmt = '" %ps <-- %ps", (void *)REC->ip, (void *)REC->parent_ip'
    trace.define("ftrace", "function", pair, fmt, 1)
    fmt = '"--> %ps (%d)", (void *)REC->func, REC->depth'
    trace.define("ftrace", "funcgraph_entry", call, fmt, 11)
    trace.define("ftrace", "funcgraph_exit", call + times, fmt.replace("-->", "<--"), 10)


def define_stack(trace):
    fields = [("int", "size"), ("unsigned long", "caller[]")]
    fmt = r'"\t=> %ps\n", (void *)REC->caller[0]'
    return trace.define("ftrace", "kernel_stack", fields, fmt, 4)


def define_wakeup(trace):
    fields = [("char", "comm[16]"), ("pid_t", "pid"), ("int", "prio"), ("int", "target_cpu")]
    fmt = '"comm=%s pid=%d prio=%d target_cpu=%03d", REC->comm, REC->pid, REC->prio, '
    return trace.define("sched", "sched_wakeup", fields, fmt + "REC->target_cpu")


def _call(trace, rng, cpu, ts, depth):
    """Add one call with its callees, and return the time after it."""
    where = {"func": function(rng.randrange(500)), "depth": depth}
    trace.add(cpu, ts, trace.events["funcgraph_entry"], 100 + cpu, **where)
    end = ts + rng.randrange(50, 3000)
    for _ in range(rng.choice([0, 0, 1, 2, 3]) if depth < 8 else 0):
        end = _call(trace, rng, cpu, end, depth + 1)
    times = {"calltime": ts, "rettime": end}
    trace.add(cpu, end, trace.events["funcgraph_exit"], 100 + cpu, **where, **times)
    return end + rng.randrange(50, 500)


def _repeat(trace, events, end_ns):
    made = sum(map(len, trace.buffers[""].records.values()))
    trace.laps, trace.lap_ns = max(round(events / made), 1), end_ns - START_NS + 1000
    return trace


def graph_trace(events, cpus=4, symbols=500):
    """About that many function_graph records; the CPUs' calls overlap in time."""
    trace, rng, ends = Repeated(cpus), random.Random(1), []
    define_tracers(trace)
    add_symbols(trace, symbols)
    for cpu in range(cpus):
        ends.append(START_NS)
        trace.comms[100 + cpu] = f"worker-{cpu}"
        while len(trace.buffers[""].records.get(cpu, [])) < min(events, LAP_EVENTS) / cpus:
            ends[-1] = _call(trace, rng, cpu, ends[-1], 0) + rng.randrange(100_000)
    return _repeat(trace, events, max(ends))


def _define_mixed(trace):
    ulong = "unsigned long"
    define_wakeup(trace)
    fields = [("__data_loc char[]", "filename"), ("pid_t", "pid")]
    fmt = '"filename=%s pid=%d", __get_str(filename), REC->pid'
    trace.define("sched", "sched_process_exec", fields, fmt)
    fmt = '"NR %ld (%lx, %lx, %lx)", REC->id, REC->args[0], REC->args[1], REC->args[2]'
    trace.define("raw_syscalls", "sys_enter", [("long", "id"), (ulong, "args[6]")], fmt)
    fmt = '"NR %ld = %ld", REC->id, REC->ret'
    trace.define("raw_syscalls", "sys_exit", [("long", "id"), ("long", "ret")], fmt)
    fields = [(ulong, "call_site"), (ulong, "ptr"), (ulong, "bytes_req"), (ulong, "gfp_flags")]
    fmt = (
        '"call_site=%pS ptr=%p bytes_req=%zu gfp_flags=%s", (void *)REC->call_site, REC->ptr, '
        'REC->bytes_req, __print_flags(REC->gfp_flags, "|", { 0xcc0, "GFP_KERNEL" }, '
        '{ 0x100, "__GFP_ZERO" })'
    )
    trace.define("kmem", "kmalloc", fields, fmt)


def mixed_trace(events, cpus=4, symbols=500):
    """About that many scheduler, system call and allocator events, the same for any `cpus`."""
    trace, rng, ts = Repeated(cpus), random.Random(1), START_NS
    _define_mixed(trace)
    add_symbols(trace, symbols)
    trace.comms = {pid: f"task-{pid}" for pid in range(100, 110)}
    for number in range(min(events, LAP_EVENTS)):
        ts += rng.randrange(200, 50_000)
        cpu, kind = int(rng.random() * cpus), rng.random()
        pid, other = rng.randrange(100, 132), rng.randrange(100, 132)
        if number % 25_000 == 1000:
            name, values = "sched_process_exec", {"filename": "/bin/true", "pid_": pid}
        elif kind < 0.1:
            trace.switch(cpu, ts, (f"task-{pid}", pid), (f"task-{other}", other))
            continue
        elif kind < 0.2:
            name, values = "sched_wakeup", {"comm": f"task-{other}", "pid_": other, "prio": 120}
        elif kind < 0.4:
            name = "sys_enter"
            values = {"id": rng.randrange(20), "args": [3, 0x7FFC0000 + 8 * pid, 4096, 0, 0, 0]}
        elif kind < 0.6:
            name, values = "sys_exit", {"id": rng.randrange(20), "ret": rng.choice([0, 4096, -2])}
        else:
            name = "kmalloc"
            values = {
                "call_site": function(rng.randrange(50)) + 0x2C,
                "ptr": 0xFFFF888000000000 + 64 * rng.randrange(1000),
                "bytes_req": rng.choice([32, 192, 4096]),
                "gfp_flags": rng.choice([0xCC0, 0xDC0]),
            }
        trace.add(cpu, ts, trace.events[name], pid, **values)
    return _repeat(trace, events, ts)
