"""Runs the benchmarks: each function bench_*(bench) in utest/bench/bench_*.py.

usage: make bench [BENCH='WORD...']    only those whose file or name holds one of the words

A figure is a ratio to a peer measured in the same run, so that it holds across machines.
"""

import contextlib
import importlib
import shutil
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

from .debian import new_stock_words
from .paths import BUILD, ROOT, STOCK, TRACE_CMD, TRACES
from .process import run

# A command is repeated until it has taken this long in all, and its best time counts.
MEASURING_S = 3
MOST_RUNS = 20
LEAST_TURNS = 3


@dataclass
class Cost:
    wall: float  # seconds
    cpu: float  # seconds, user and system
    memory: float  # the peak resident size in MB


def _best(costs):
    best = min(costs, key=lambda cost: cost.wall)
    return Cost(best.wall, best.cpu, max(cost.memory for cost in costs))


class Bench:
    def __init__(self):
        self.scratch = BUILD / "bench"
        self.missed = []
        self._stock_costs = {}

    def given(self, name):
        """A large trace such as "mixed.dat" from TRACES/big, or None: then make one."""
        path = TRACES / "big" / name
        return path if path.exists() else None

    def time_once(self, *words, env=None):
        usage = self.scratch / "usage"
        # Freeing the last run's output is no part of this one's work.
        (self.scratch / "out").unlink(missing_ok=True)
        start = time.perf_counter()
        timed = ["/usr/bin/time", "-f", "%U %S %M", "-o", usage, *words]
        run(*timed, stdout=subprocess.DEVNULL, cwd=self.scratch, env=env, timeout=None)
        wall = time.perf_counter() - start
        user, system, kib = map(float, usage.read_text().split())
        return Cost(wall, user + system, kib * 1024 / 1e6)

    def time(self, *words, env=None):
        """The cost of a command, run in the scratch folder with its output discarded."""
        return self.time_in_turn(words, env=env)[0]

    def time_in_turn(self, *commands, env=None):
        """The costs of several, which take turns so that a busy spell falls on them all."""
        rounds = []
        least_runs = LEAST_TURNS if len(commands) > 1 else 1
        while len(rounds) < least_runs or (
            len(rounds) < MOST_RUNS
            and sum(cost.wall for costs in rounds for cost in costs) < MEASURING_S * len(commands)
        ):
            rounds.append([self.time_once(*map(str, words), env=env) for words in commands])
        return [_best(costs) for costs in zip(*rounds)]

    def stock(self, *words):
        """time() of stock trace-cmd, measured once however many benchmarks ask."""
        key = tuple(map(str, words))
        if key not in self._stock_costs:
            self._stock_costs[key] = self.time(STOCK, *key)
        return self._stock_costs[key]

    def against_new_stock(self, ours, *words):
        """Print the speed-up over trace-cmd 3.4 too, if the long tests have left its tree."""
        if program := new_stock_words():
            self.speedup("  against trace-cmd 3.4", self.time(*program, *words), ours)

    def busiest_share(self, *words):
        """The part of a command's CPU time that its busiest thread takes; the best of five."""
        shares = []
        for _ in range(5):
            times = {}
            with subprocess.Popen(list(map(str, words)), stdout=subprocess.DEVNULL) as process:
                while process.poll() is None:
                    for path in Path(f"/proc/{process.pid}/task").glob("*/schedstat"):
                        with contextlib.suppress(OSError):
                            times[path] = int(path.read_text().split()[0])
                    time.sleep(0.002)
            assert process.returncode == 0
            shares.append(max(times.values()) / sum(times.values()))
        return min(shares)

    def row(self, what, value, unit="x", at_least=None, at_most=None, detail=""):
        """Print a figure beside its target."""
        target, met = "", True
        if at_least is not None:
            target, met = f">= {at_least:g}", value >= at_least
        if at_most is not None:
            target, met = f"<= {at_most:g}", value <= at_most
        if not met:
            self.missed.append(what)
        verdict = "" if met else "MISSED"
        print(f"{what:<58} {value:>8.2f} {unit:<3} {target:<8} {verdict:<6} {detail}", flush=True)

    def against_report(self, what, trace, *words, at_most):
        """Print a command's wall time in times that of our report of `trace`. Return its Cost."""
        report, cost = self.time_in_turn([TRACE_CMD, "report", trace], [TRACE_CMD, *words])
        detail = f"{cost.wall:.3f} s against {report.wall:.3f} s, {cost.memory:.0f} MB"
        detail += f", {cost.cpu / report.cpu:.2f} times the CPU"
        what += ", in times our own report"
        self.row(what, cost.wall / report.wall, at_most=at_most, detail=detail)
        return cost

    def speedup(self, what, peer, ours, at_least=None):
        """Print how many times faster our Cost is than the peer's, in wall time."""
        detail = f"{ours.wall:.3f} s against {peer.wall:.3f} s, {ours.memory:.0f} MB"
        self.row(what, peer.wall / ours.wall, at_least=at_least, detail=detail)

    def median_speedup(self, what, pairs, at_least):
        """speedup() for the middle one of (peer, ours) Costs, each pair from one round."""
        ranked = sorted(pairs, key=lambda pair: pair[0].wall / pair[1].wall)
        self.speedup(what, *ranked[len(ranked) // 2], at_least)
        for word, (peer, ours) in ("worst", ranked[0]), ("best", ranked[-1]):
            self.speedup(f"    the {word} of {len(ranked)} rounds", peer, ours)


def benchmarks():
    found = {}
    for path in sorted((ROOT / "utest/bench").glob("bench_*.py")):
        module = importlib.import_module(f"bench.{path.stem}")
        for name, function in vars(module).items():
            if name.startswith("bench_") and callable(function):
                found[f"{path.stem}.{name}"] = function
    return found


def main(words):
    known = benchmarks()
    chosen = [name for name in known if not words or any(w in name for w in words)]
    if not chosen:
        sys.exit(f"no benchmark matches; there are: {' '.join(known)}")
    bench = Bench()
    shutil.rmtree(bench.scratch, ignore_errors=True)
    bench.scratch.mkdir(parents=True)
    for name in chosen:
        known[name](bench)
    shutil.rmtree(bench.scratch)
    print(f"{len(bench.missed)} targets missed")
    return 1 if bench.missed else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
