"""How fast report is against stock, and how it grows with events and CPUs."""

from harness import STOCK, TRACE_CMD, ours
from harness.paths import TRACES
from harness.workloads import mixed_trace

from . import inputs

MOST_MB = 100
ROUNDS = 7
FILTER = ("-F", "sched_process_exec")


def report(bench, *words):
    return bench.time(TRACE_CMD, "report", *words)


def reports_in_turn(bench, *commands):
    return bench.time_in_turn(*([TRACE_CMD, "report", *words] for words in commands))


def bench_text(bench):
    mixed = inputs.mixed(bench)
    commands = [TRACE_CMD, "report"], [STOCK, "report"], [TRACE_CMD, "report", "--threads", 1]
    # Stock's one run fills the time, so a busy spell could decide a single round either way.
    rounds = [[bench.time(*words, mixed) for words in commands] for _ in range(ROUNDS)]
    texts, peers, alone = zip(*rounds)
    bench.median_speedup("report of mixed.dat", zip(peers, texts), 35)
    bench.median_speedup("  with --threads 1", zip(peers, alone), 20)
    bench.against_new_stock(report(bench, mixed), "report", mixed)
    bench.row("  its memory", max(text.memory for text in texts), "MB", at_most=MOST_MB)
    share = bench.busiest_share(TRACE_CMD, "report", "--threads", 16, mixed)
    bench.row("  the busiest of 16 threads", 100 * share, "%", at_most=12)
    for form, target in ("json", 0.5), ("csv", 0.85):
        text, cost = reports_in_turn(bench, [mixed], ["--format", form, mixed])
        bench.speedup(f"  --format {form}, against our text", text, cost, target)


def bench_graph(bench):
    graph = inputs.graph(bench)
    text = report(bench, graph)
    bench.speedup("report of graph.dat", bench.stock("report", graph), text, 10)
    bench.against_new_stock(text, "report", graph)


def bench_selection(bench):
    mixed, indexed = inputs.mixed(bench), inputs.indexed_mixed(bench)
    peer = bench.stock("report", *FILTER, mixed)
    bench.speedup("report -F sched_process_exec", peer, report(bench, *FILTER, mixed), 8)
    bench.speedup("  with an index", peer, report(bench, *FILTER, indexed), 30)
    window = report(bench, "--from", "+20s", "--to", "+20.1s", indexed)
    bench.speedup("  a 100 ms window with an index, against that filter", peer, window, 30)


def bench_start_up(bench):
    small = TRACES / "kernel/sched-6.12.dat"
    if not small.exists():
        small = inputs.made(bench, "small.dat", lambda: mixed_trace(4500, 2, inputs.SYMBOLS))
    bench.speedup("report of a small trace", bench.stock("report", small), report(bench, small), 5)


def bench_growth(bench):
    def costs(*shapes):
        paths = [bench.scratch / f"growth{number}.dat" for number in range(len(shapes))]
        for path, (events, cpus) in zip(paths, shapes):
            mixed_trace(events, cpus, inputs.SYMBOLS).write(path, chunk_pages=32)
        return reports_in_turn(bench, *([path] for path in paths))

    few, many = costs((1_000_000, 4), (10_000_000, 4))
    bench.row("report of ten times the events: time", many.wall / few.wall, at_most=11)
    bench.row("  its memory", many.memory, "MB", at_most=MOST_MB)
    narrow, wide, wider = costs(*((3_000_000, cpus) for cpus in (4, 256, 512)))
    bench.row("report of 256 CPUs against 4: time", wide.wall / narrow.wall, at_most=2)
    bench.row("  its memory", wide.memory, "MB", at_most=MOST_MB)
    bench.row("  the memory for 512 CPUs", wider.memory, "MB", at_most=MOST_MB)


def bench_many_buffers(bench):
    apart, together = reports_in_turn(
        bench, [inputs.in_sequence(bench)], [inputs.interleaved(bench)]
    )
    detail = f"{together.cpu:.1f} s against {apart.cpu:.1f} s, {together.memory:.0f} MB"
    what = "ten interleaved buffers against ten in sequence: CPU"
    bench.row(what, together.cpu / apart.cpu, at_most=1.3, detail=detail)


def bench_many_pieces(bench):
    ours("split", "-i", inputs.mixed(bench), "-r", "-e", 32700, "-o", bench.scratch / "hundredth")
    cost = report(bench, *sorted(bench.scratch.glob("hundredth.*")))
    bench.row("report of 100 pieces: memory", cost.memory, "MB", at_most=MOST_MB)
