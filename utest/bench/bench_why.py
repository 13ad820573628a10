"""`why`, against our own report and against itself on a longer trace."""

import os

from harness import TRACE_CMD
from harness.workloads import mixed_trace

from . import inputs

MOST_MB = 150


def bench_why(bench):
    trace = inputs.mixed(bench)
    why = bench.against_report("why", trace, "why", trace, at_most=2)
    bench.row("  its memory", why.memory, "MB", at_most=MOST_MB)


def bench_growth(bench):
    def cost(events):
        trace = mixed_trace(events, symbols=inputs.SYMBOLS)
        path = trace.write(bench.scratch / "why.dat", chunk_pages=32)
        os.sync()
        # Equally many runs of each, or a noisy machine would favour the short one.
        costs = [bench.time_once(TRACE_CMD, "why", path) for _ in range(3)]
        return min(costs, key=lambda cost: cost.wall)

    few, many = cost(3_250_000), cost(32_500_000)
    bench.row("why of ten times the events: time", many.wall / few.wall, at_most=11)
    bench.row("  its memory", many.memory, "MB", at_most=MOST_MB)


def bench_window(bench):
    window = ["--from", "+540s", "--to", "+540.1s", inputs.in_sequence(bench)]
    for command in ("summary", "why"):
        what = f"{command} of 100 ms in ten times that"
        bench.against_report(what, inputs.mixed(bench), command, *window, at_most=0.33)
