"""The HTML timeline at a million events, and what exporting costs."""

import statistics

from harness import TRACE_CMD
from harness.browser import Browser

from . import inputs

# The time of each frame while zooming from the whole trace down to single events.
ZOOM_IN = """viewerReady.then(viewer => Array.from({length: 60}, () => {
    const start = performance.now();
    viewer.draw();
    viewer.pen.getImageData(0, 0, 1, 1);
    viewer.zoom(0.85, (viewer.from + viewer.to) / 2);
    return performance.now() - start;
}))"""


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
    with Browser() as page:
        page.open((bench.scratch / "out").rename(bench.scratch / "out.html"))
        frames = page.evaluate(ZOOM_IN)
        marks = page.evaluate("viewerReady.then(viewer => viewer.trace.marks)")
    detail = f"{marks} slices and events, slowest {max(frames):.0f} ms"
    bench.row(
        "HTML timeline, median frame", statistics.median(frames), "ms", at_most=33, detail=detail
    )
