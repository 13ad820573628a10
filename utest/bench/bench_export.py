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
    costs = [bench.time(TRACE_CMD, "export", "--format", "chrome", "-o", "out", path)]
    for name, most_times, most_mb in ("Perfetto", 2.5, 130), ("HTML", 4, 40):
        words = ["export", "--format", name.lower(), "-o", "out", path]
        costs.append(bench.against_report(f"export to {name}", path, *words, at_most=most_times))
        bench.row("  its size", (bench.scratch / "out").stat().st_size / 1e6, "MB", at_most=most_mb)
    detail = f"to Chrome's JSON {costs[0].wall:.1f} s"
    bench.row("export, memory", max(c.memory for c in costs), "MB", at_most=100, detail=detail)
    with Page() as page:
        page.load((bench.scratch / "out").rename(bench.scratch / "out.html"))
        loaded = page.evaluate("performance.now()") / 1000
        frames = page.run(ZOOM_IN)
    detail = f"slowest {max(frames):.0f} ms; opened in {loaded:.1f} s"
    bench.row(
        "HTML timeline, median frame", statistics.median(frames), "ms", at_most=33, detail=detail
    )
