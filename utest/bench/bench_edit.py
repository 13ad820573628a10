"""split and merge."""

from bench import inputs
from harness import TRACE_CMD, ours


def bench_split_and_merge(bench):
    path = inputs.indexed_mixed(bench)
    series = ["-r", "-e", "1000000"]
    peer = bench.stock("split", "-i", inputs.mixed(bench), "-o", "stock-piece", *series)
    split = bench.time(TRACE_CMD, "split", "-i", path, "-o", "piece", *series)
    merge = bench.time(TRACE_CMD, "merge", "-o", "whole.dat", *bench.scratch.glob("piece.*"))
    bench.speedup("split into four", peer, split, at_least=5)
    bench.speedup("merge them back, against stock's split", peer, merge, at_least=5)
    bench.row("split and merge: memory", max(split.memory, merge.memory), "MB", at_most=100)


def bench_short_cut(bench):
    path = inputs.indexed_mixed(bench)
    times = [
        float(word.removeprefix("from="))
        for word in ours("dump", "--chunks", path).out.split()
        if word.startswith("from=")
    ]
    middle = sorted(times)[len(times) // 2]
    window = [f"{middle:.6f}", f"{middle + 0.1:.6f}"]
    peer = bench.stock("split", "-i", inputs.mixed(bench), "-o", "stock-cut", *window)
    cut = bench.time(TRACE_CMD, "split", "-i", path, "-o", "cut", *window)
    bench.speedup("cut out 100 ms", peer, cut, at_least=3)


def bench_many_recordings(bench):
    merge = bench.time(TRACE_CMD, "merge", "-o", "thirty.dat", *inputs.recordings(bench, 30))
    bench.row("merge of 30 recordings: memory", merge.memory, "MB", at_most=100)
