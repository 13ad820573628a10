"""A record with an earlier one's fields reuses its text, but only where that is the same."""

import json
import random
import struct
from pathlib import Path

import pytest
from harness import ours, shared_file
from harness.datfile import Trace
from harness.page import Page
from harness.pictures import perfetto_picture
from harness.workloads import START_NS, mixed_trace

MODULE = 0xFFFFFFFFC0001000
SWAP_NS = START_NS + 50_000
LONG = "x" * 600


def repeating_trace():
    """Return it and its bodies. Each task writes the same fields again and again."""
    trace, bodies = Trace(cpus=1), []
    trace.comms = {1: "one", 2: "two"}
    trace.symbols[0xFFFFFFFF81000000] = "_stext"
    number, text = [("int", "n")], [("__data_loc char[]", "text")]
    events = [
        trace.define("test", "by_task", number, '"%d of %d", REC->n, REC->common_pid'),
        trace.define("test", "by_entry", number, '"%d of %d", REC->n, REC->ent.pid'),
        trace.define("test", "plain", number, '"n=%d", REC->n'),
        trace.define("test", "alike", number, '"other=%d", REC->n'),
        trace.define("test", "call", [("unsigned long", "fn")], '"fn=%ps", (void *)REC->fn'),
        trace.define(
            "test", "a_name_that_is_longer_than_any_column", text, '"%s", __get_str(text)'
        ),
        trace.define("test", "long", text, '"%s", __get_str(text)'),
    ]
    spans = (0, SWAP_NS, "first"), (SWAP_NS, 2**64 - 1, "second")
    trace.blob(
        "module-history",
        b"".join(
            struct.pack("<QQQQ", start, end, MODULE, MODULE + 4096)
            + f"{MODULE:x} t {name}\t[{name}]\n\0".encode()
            for start, end, name in spans
        ),
    )
    for lap in range(100):
        ts, pid = START_NS + 1000 * lap, 1 + lap // 5 % 2
        for event in events:
            name = event.fields[-1].name
            trace.add(0, ts, event, pid, **{name: {"n": 7, "fn": MODULE, "text": LONG}[name]})
        function = "first" if ts < SWAP_NS else "second"
        bodies += [f"7 of {pid}", f"7 of {pid}", "n=7", "other=7", f"fn={function}", LONG, LONG]
    return trace.write(Path("in.dat"), version=6), bodies


def test_a_report_has_each_records_own_text():
    path, bodies = repeating_trace()
    lines = ours("report", path).lines[1:]
    assert [line.split(": ", 2)[2].strip() for line in lines] == bodies


@pytest.mark.parametrize("threads", [1, 2, 4])
def test_equal_records_of_two_kernels_have_their_own_texts(threads):
    for turn, word in enumerate(["first", "second"]):
        trace = Trace(cpus=1)
        event = trace.define("test", "tick", [("int", "n")], f'"{word} %d", REC->n')
        for lap in range(2000):
            trace.add(0, START_NS + 2 * lap + turn, event, 1, n=7)
        trace.write(Path(f"{word}.dat"))
    lines = ours("report", "--threads", threads, "first.dat", "second.dat").lines[2:]
    assert [line.split()[-2] for line in lines] == ["first", "second"] * 2000


def test_a_text_that_newer_ones_have_overwritten_is_printed_anew():
    """With so many CPUs, a MiB of texts is remembered. These fill it several times."""
    trace, chance = Trace(cpus=256), random.Random(1)
    fields = [("int", "width"), ("int", "n")]
    event = trace.define("test", "wide", fields, '"%0*d", REC->width, REC->n')
    seen, bodies = [], []
    for ts in range(START_NS, START_NS + 80_000):
        if ts % 4 and seen:
            width, n = chance.choice(seen[-chance.choice([1000, 2000, 9000]) :])
        else:
            seen.append((width := chance.randrange(10, 540), n := chance.randrange(10**9)))
        trace.add(ts // 100 % 256, ts, event, 1, width=width, n=n)
        bodies.append(f"{n:0{width}}")
    lines = ours("report", "--threads", 1, trace.write(Path("in.dat"))).lines[1:]
    assert [line.split()[-1] for line in lines] == bodies


@pytest.mark.native
def test_a_page_has_each_records_own_text():
    path, bodies = repeating_trace()
    ours("export", "-o", "page.html", path)
    with Page() as page:
        page.load(Path("page.html"))
        lines = page.run("""const { events, texts } = store.trace;
            return Array.from(events.lines.subarray(0, events.count), (line) => texts.get(line))""")
    assert [line.split(": ", 1)[1] for line in lines] == bodies


def test_perfetto_has_each_records_own_fields():
    details = perfetto_picture(repeating_trace()[0]).details
    assert details["call"]["fn"] == "second" and details["long"]["text"] == LONG


def test_perfettos_file_is_the_same_for_any_number_of_threads():
    path = mixed_trace(100_000).write(Path("in.dat"))
    for threads in 1, 5:
        ours("export", "--threads", threads, "--format", "perfetto", "-o", f"{threads}.out", path)
    assert Path("1.out").read_bytes() == Path("5.out").read_bytes()


@pytest.mark.native
@pytest.mark.parametrize("name", ["request", "irqs-off"])
def test_a_pages_findings_are_those_of_the_commands(name):
    path = shared_file(f"cases/{name}.dat")
    ours("export", "-o", "page.html", path)
    with Page() as page:
        page.load(Path("page.html"))
        results = json.loads(page.run("return JSON.stringify(store.trace.about.results)"))
    for result, words in zip(results, (["why"], ["latency", "--worst", 1]), strict=True):
        text = ours(*words, path).out
        rows = [row["lines"] for table in result.values() for row in table["rows"]]
        assert any(rows) and [lines for lines in rows if lines not in text] == []
