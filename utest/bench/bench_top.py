"""`top` and `diff`, against our own report and against themselves on a longer trace."""

from harness import TRACE_CMD
from harness.workloads import mixed_trace

from . import inputs

MOST_MB = 150
QUERIES = {
    "by event": [],
    "by task and CPU, with a histogram": ["--by", "thread,cpu", "--hist", "ret"],
}


def bench_top(bench):
    trace = inputs.mixed(bench)
    report = bench.time(TRACE_CMD, "report", trace)
    for name, query in QUERIES.items():
        top = bench.time(TRACE_CMD, "top", *query, trace)
        detail = f"{top.wall:.3f} s against {report.wall:.3f} s"
        bench.row(
            f"top {name}, in times our report", top.wall / report.wall, at_most=1, detail=detail
        )
        bench.row("  its memory", top.memory, "MB", at_most=MOST_MB)
    diff = bench.time(TRACE_CMD, "diff", trace, trace)
    bench.row("diff of two, CPU against our report of one", diff.cpu / report.cpu, at_most=3)
    bench.row("  its memory", diff.memory, "MB", at_most=MOST_MB)


def bench_top_growth(bench):
    def cost(events):
        trace = mixed_trace(events, symbols=inputs.SYMBOLS)
        path = trace.write(bench.scratch / "top.dat", chunk_pages=32)
        return bench.time(TRACE_CMD, "top", "--by", "event,comm", "--hist", "ret", path)

    few, many = cost(3_250_000), cost(32_500_000)
    bench.row("top of ten times the events: time", many.wall / few.wall, at_most=11)
    bench.row(
        "  its memory", many.memory, "MB", at_most=MOST_MB, detail=f"{few.memory:.0f} MB before"
    )
