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
    for command in ("summary", "latency", "hist", "report --profile"):
        bench.against_report(command, trace, *command.split(), trace, at_most=1.5)
