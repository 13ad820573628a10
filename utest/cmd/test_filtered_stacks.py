"""A stack passes a filter with the last event of its own context level on its CPU."""

import random
import re
import shutil
from pathlib import Path

from harness import ours, shared_file
from harness.datfile import Trace
from harness.workloads import START_NS, add_symbols, define_stack, function

TRACE = Path("trace.dat")


def test_a_stack_after_an_interrupt_goes_with_the_interrupted_event():
    text = ours("report", "-F", "step", shared_file("cases/stack-after-irq.dat")).out
    assert "do_open" in text
    assert "handler" not in text


def nested_stacks_trace(rng):
    """Events with stacks, and interrupts in between. The stack of event N is function_N."""
    trace, names, times = Trace(cpus=2), [], iter(range(START_NS, 2 * START_NS, 1000))
    stack = define_stack(trace)
    for name in "step", "other", "rare":
        trace.define("demo", name, [("int", "n")], '"n=%d", REC->n')

    def add(cpu, levels):
        number, flags = len(names), levels[0]
        names.append(rng.choices(["step", "other", "rare"], [30, 68, 1])[0])
        trace.add(cpu, next(times), trace.events[names[-1]], 7, common_flags=flags, n=number)
        while levels[1:] and rng.random() < 0.4:
            add(cpu, levels[rng.randrange(1, len(levels)) :])
        if rng.random() < 0.9:
            frames = {"size": 1, "caller": [function(number)]}
            trace.add(cpu, next(times), stack, 7, common_flags=flags, **frames)

    while len(names) < 3000:
        add(rng.randrange(2), [0x00, 0x10, 0x08, 0x48])
    add_symbols(trace, len(names))
    return trace, names


def stacks(*words):
    return [int(n) for n in re.findall(r"=> function_(\d+)", ours("report", *words).out)]


def test_nested_interrupts_keep_their_own_stacks():
    trace, names = nested_stacks_trace(random.Random(1))
    trace.write(TRACE, chunk_pages=1)
    ours("index", shutil.copy(TRACE, "indexed.dat"))
    for words, wanted in [
        (["-F", "step"], lambda n: names[n] == "step"),
        (["-F", "rare"], lambda n: names[n] == "rare"),
        (["-F", "step: n & 1"], lambda n: names[n] == "step" and n & 1),
        (["-F", "rare", "-F", "kernel_stack: size > 9"], lambda n: names[n] == "rare"),
    ]:
        expected = [n for n in stacks() if wanted(n)]
        assert len(expected) > 5
        assert stacks(*words) == expected
        assert stacks(*words, "indexed.dat") == expected
        ours("split", *words, "-o", "piece")
        assert stacks("piece") == expected
