"""The HTML timeline at a million events, and what exporting costs."""

import statistics

from harness import TRACE_CMD
from harness.page import Page

from . import inputs

# The time of each frame while zooming from the whole trace down to single events.
ZOOM_IN = """const pen = document.getElementById("canvas").getContext("2d");
return Array.from({length: 60}, () => {
    const start = performance.now();
    store.view.zoom(0.85);
    store.flush();
    pen.getImageData(0, 0, 1, 1);
    return performance.now() - start;
})"""


def bench_export(bench):
    path = inputs.mixed(bench)
    formats = ("perfetto", "chrome", "html")
    costs, sizes = [], []
    for name in formats:
        costs.append(bench.time(TRACE_CMD, "export", "--format", name, "-o", "out", path))
        sizes.append((bench.scratch / "out").stat().st_size)
    times = ", ".join(f"{name} {cost.wall:.1f} s" for name, cost in zip(formats, costs))
    bench.row("export, memory", max(c.memory for c in costs), "MB", at_most=100, detail=times)
    report = bench.time(TRACE_CMD, "report", path)
    bench.row("export to Perfetto, CPU against our report", costs[0].cpu / report.cpu, at_most=2.5)
    bench.row("export to Perfetto, size", sizes[0] / 1e6, "MB", at_most=130)
    bench.row("export to HTML, CPU against our report", costs[2].cpu / report.cpu, at_most=4)
    bench.row("export to HTML, size", sizes[2] / 1e6, "MB", at_most=40)
    with Page() as page:
        page.load((bench.scratch / "out").rename(bench.scratch / "out.html"))
        loaded = page.evaluate("performance.now()") / 1000
        frames = page.run(ZOOM_IN)
    detail = f"slowest {max(frames):.0f} ms; opened in {loaded:.1f} s"
    bench.row(
        "HTML timeline, median frame", statistics.median(frames), "ms", at_most=33, detail=detail
    )
