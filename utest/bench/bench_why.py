"""`why`, against our own report and against itself on a longer trace."""

from harness import TRACE_CMD

from . import inputs

MOST_MB = 150


def bench_why(bench):
    trace = inputs.mixed(bench)
    why = bench.against_report("why", trace, "why", trace, at_most=2)
    bench.row("  its memory", why.memory, "MB", at_most=MOST_MB)


def bench_growth(bench):
    paths = inputs.few_and_many(bench)
    few, many = bench.time_in_turn(*([TRACE_CMD, "why", path] for path in paths))
    bench.row("why of ten times the events: time", many.wall / few.wall, at_most=11)
    bench.row("  its memory", many.memory, "MB", at_most=MOST_MB)


def bench_window(bench):
    window = ["--from", "+540s", "--to", "+540.1s", inputs.in_sequence(bench)]
    for command in ("summary", "why"):
        what = f"{command} of 100 ms in ten times that"
        bench.against_report(what, inputs.mixed(bench), command, *window, at_most=0.33)
