"""A report that passes over runs of records, short or long, is that of one that looks at each."""

import random
from pathlib import Path

import pytest
from harness import ours
from harness.datfile import Trace
from harness.many_tasks import peak_megabytes
from harness.workloads import (
    START_NS,
    add_symbols,
    define_tracers,
    define_wakeup,
    function,
    mixed_trace,
)

EVENTS = 24_000
# A filter, even one that passes all, has each record looked at.
SINGLY = ["-v", "-F", "unused"]


class Jumble(Trace):
    """Tasks that are named late, losses, odd sizes, and times that stand, go back or leap."""

    def __init__(self, seed, cpus, **machine):
        super().__init__(cpus, **machine)
        self.rng, self.ts, self.running = random.Random(seed), START_NS, {}
        define_tracers(self)
        define_wakeup(self)
        add_symbols(self, 20)
        for name in "tick", "unused":
            self.define("test", name, [("int", "number")], '"number=%d", REC->number')
        self.define("test", "say", [("__data_loc char[]", "text")], '"%s", __get_str(text)')
        self.comms = {pid: f"saved-{pid}" for pid in range(100, 108)}

    def step(self, number, buffer):
        rng = self.rng
        cpu, kind = rng.randrange(self.cpus), rng.random()
        self.ts += rng.choice([0, 0, 100, 3000]) if kind > 0.001 else 200_000_000
        ts = self.ts - 5000 * (rng.random() < 0.002)
        pid, other = self.running.get(cpu, 100), 100 + rng.randrange(8 + number // 300)
        if kind < 0.02:
            self.running[cpu] = other
        elif kind < 0.04:
            self.running[cpu] = other
            self.switch(cpu, ts, (f"t{pid}", pid), (f"t{other}", other), buffer=buffer)
        elif kind < 0.08:
            wakeup = self.events["sched_wakeup"]
            self.add(cpu, ts, wakeup, pid, buffer, comm=f"t{other}", pid_=other)
        elif kind < 0.082:
            self.lose(cpu, 7, buffer)
        elif kind < 0.09:
            where = {"ip": function(number % 5), "parent_ip": function(number % 4)}
            self.add(cpu, ts, self.events["function"], pid, buffer, **where)
        elif kind < 0.11:
            self.add(cpu, ts, self.events["say"], pid, buffer, text="x" * rng.randrange(200))
        elif kind < 0.112:
            self.add_raw(cpu, ts, self.pack("H", self.events["tick"].id), buffer)
        else:
            self.add(cpu, ts, self.events["tick"], pid, buffer, number=number)

    def fill(self, buffers=("",)):
        for number in range(EVENTS):
            self.step(number, self.rng.choice(buffers))
        return self

    def save(self):
        return self.write(Path("runs.dat"), chunk_pages=1)


def assert_same_on_any_threads(*words):
    singly = ours("report", *words, *SINGLY).lines
    for threads in 1, 2, 3, 16:
        lines = ours("report", *words, "--threads", threads).lines
        assert [pair for pair in zip(lines, singly) if pair[0] != pair[1]][:1] == [], threads
        assert len(lines) == len(singly)
    return singly


@pytest.mark.parametrize(
    ("cpus", "buffers", "machine"),
    [(1, [""], {}), (3, [""], {}), (2, ["", "other"], {"big_endian": True})],
)
def test_runs_of_records_read_as_single_ones_do(cpus, buffers, machine):
    path = Jumble(cpus, cpus, **machine).fill(buffers).save()
    for form in "text", "json", "csv":
        assert len(assert_same_on_any_threads("--format", form, path)) > 0.9 * EVENTS
    for choice in ("--from", "+0.5s"), ("--to", "+3.5s"), ("--cpu", 0):
        assert len(assert_same_on_any_threads(*choice, path)) > EVENTS / 5


def test_runs_of_several_files_and_around_damage():
    first = Jumble(4, 2).fill().save().rename("first.dat")
    second = Jumble(5, 2).fill().save()
    assert len(assert_same_on_any_threads(first, second)) > 1.8 * EVENTS
    data = bytearray(second.read_bytes())
    data[len(data) // 3 : len(data) // 3 + 40] = bytes(40)
    second.write_bytes(data)
    one, many = (ours("report", "--threads", count, second, status=3).out for count in (1, 16))
    assert one == many


@pytest.mark.native
def test_chunks_that_a_report_passes_over_are_not_kept():
    path = mixed_trace(2_000_000).write(Path("long.dat"))
    for choice in ("--from", "+49s"), ("--cpu", 0), ():
        assert peak_megabytes("report", "--threads", 8, *choice, path) < 75, choice


@pytest.mark.native
def test_formatting_runs_where_they_lie_keeps_no_second_chunk():
    path = mixed_trace(3_000_000, cpus=256).write(Path("wide.dat"), chunk_pages=32)
    singly = peak_megabytes("report", "--threads", 1, "--ts-diff", path)
    assert peak_megabytes("report", "--threads", 1, path) < singly + 10


@pytest.mark.parametrize(("bystander", "folds"), [("", False), ("other", True)])
def test_a_call_folds_only_if_no_record_of_its_buffer_comes_before_its_exit(bystander, folds):
    trace = Jumble(1, 2)
    for number in range(EVENTS):
        trace.add(1, START_NS + 100 * number, trace.events["tick"], 101, bystander, number=number)
    # One tick falls within the call.
    ts, where = START_NS + 100 * (EVENTS - 1000) + 50, {"func": function(1), "depth": 0}
    trace.add(0, ts, trace.events["funcgraph_entry"], 100, **where)
    trace.add(
        0, ts + 51, trace.events["funcgraph_exit"], 100, **where, calltime=ts, rettime=ts + 51
    )
    (call,) = [line for line in assert_same_on_any_threads(trace.save()) if "function_1(" in line]
    assert call.endswith("function_1();" if folds else "function_1() {")
