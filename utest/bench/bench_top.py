"""`top` and `diff`, against our own report and against themselves on a longer trace."""

from harness import TRACE_CMD

from . import inputs

MOST_MB = 150
QUERIES = {
    "by event": [],
    "by task and CPU, with a histogram": ["--by", "thread,cpu", "--hist", "ret"],
}


def bench_top(bench):
    trace = inputs.mixed(bench)
    for name, query in QUERIES.items():
        top = bench.against_report(f"top {name}", trace, "top", *query, trace, at_most=1)
        bench.row("  its memory", top.memory, "MB", at_most=MOST_MB)
    report, diff = bench.time_in_turn(
        [TRACE_CMD, "report", trace], [TRACE_CMD, "diff", trace, trace]
    )
    bench.row("diff of two, CPU against our report of one", diff.cpu / report.cpu, at_most=3)
    bench.row("  its memory", diff.memory, "MB", at_most=MOST_MB)


def bench_top_growth(bench):
    query = [TRACE_CMD, "top", "--by", "event,comm", "--hist", "ret"]
    few, many = bench.time_in_turn(*([*query, path] for path in inputs.few_and_many(bench)))
    bench.row("top of ten times the events: time", many.wall / few.wall, at_most=11)
    bench.row(
        "  its memory", many.memory, "MB", at_most=MOST_MB, detail=f"{few.memory:.0f} MB before"
    )
