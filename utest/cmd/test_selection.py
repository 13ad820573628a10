"""The options that choose events mean the same in every command that reads a trace."""

import json
import shutil
from collections import Counter
from pathlib import Path

import pytest
from harness import FIXTURES, ours
from harness.pictures import chrome_events

WINDOW = ("--from", "7.6", "--to", "8.3")
COMMANDS = {
    "summary": ("summary", "--json", "--table", "types"),
    "hist": ("hist",),
    "replay": ("replay", "--speed", "max", "-R"),
}
SELECTIONS = [
    WINDOW,
    ("--cpu", "1"),
    ("-F", "sched"),
    ("-v", "-F", "irq"),
]


@pytest.fixture(autouse=True)
def demo():
    shutil.copy(FIXTURES / "demo.dat", "trace.dat")


@pytest.mark.parametrize("selection", SELECTIONS, ids=" ".join)
@pytest.mark.parametrize("command", COMMANDS)
def test_a_selection_gives_what_the_same_cut_of_the_file_gives(command, selection):
    Path("cut").mkdir()
    ours("split", *selection, "-i", "trace.dat", "-o", "cut/trace.dat")
    selected = ours(*COMMANDS[command], *selection).out
    assert selected == ours(*COMMANDS[command], cwd="cut").out
    assert selected != ours(*COMMANDS[command]).out


@pytest.mark.parametrize("selection", SELECTIONS, ids=" ".join)
def test_export_draws_only_a_part_of_what_it_draws_of_the_whole(selection):
    def unclipped(*words):
        events = chrome_events(*words)
        marks = (e for e in events if e["ph"] in "Xi" and "clipped" not in e.get("args", {}))
        return Counter((e["name"], e["ts"], e.get("dur")) for e in marks)

    assert Counter() < unclipped(*selection) < unclipped()


def test_a_script_sees_only_its_window():
    Path("times.lua").write_text('trace.on("*", function(ev) printf("%d\\n", ev.ts) end)')
    seen = ours("script", "times.lua", "-i", "trace.dat", *WINDOW).lines
    reported = ours("report", "--format", "json", *WINDOW).lines
    assert list(map(int, seen)) == [json.loads(line)["ts"] for line in reported] != []


@pytest.mark.parametrize("count", [1, 5])
def test_latency_explains_as_many_wake_ups_as_asked(count):
    assert ours("latency", "--worst", count).out.count("woken by") == count


def test_recover_stores_as_asked_and_verify_can_be_quiet():
    sizes = []
    for storage in ("--compression", "none"), ("--level", "1"), ("--level", "19"):
        ours("recover", *storage, "-o", "clean.dat")
        assert ours("report", "clean.dat").out == ours("report").out
        assert ours("verify", "-q", "clean.dat").out == ""
        sizes.append(Path("clean.dat").stat().st_size)
    assert sizes[0] > sizes[1] > sizes[2]
