"""Scripts and analyses, against the time that stock needs just to print the trace."""

from harness import TRACE_CMD

from . import inputs

COUNT = """
local switches = trace.count()
trace.on("sched_switch", function(ev) switches(ev.next_comm) end)
"""


def bench_lua(bench):
    trace, script = inputs.mixed(bench), bench.scratch / "count.lua"
    script.write_text(COUNT)
    ours = bench.time(TRACE_CMD, "script", script, "-i", trace)
    bench.speedup("Lua: count sched_switch by task", bench.stock("report", trace), ours, 15)


def bench_analyses(bench):
    trace = inputs.mixed(bench)
    report = bench.time(TRACE_CMD, "report", trace)
    for command in ("summary", "latency", "hist", "report --profile"):
        cost = bench.time(TRACE_CMD, *command.split(), trace)
        detail = f"{cost.wall:.3f} s against {report.wall:.3f} s, {cost.memory:.0f} MB"
        what = f"{command}, in times our own report"
        bench.row(what, cost.wall / report.wall, at_most=1.5, detail=detail)
