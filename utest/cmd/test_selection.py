"""The options that choose events mean the same in every command that reads a trace."""

import json
import shutil
from collections import Counter
from pathlib import Path

import pytest
from harness import FIXTURES, ours
from harness.datfile import busy_trace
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


READERS = ["report", "summary", "latency", "why", "hist", "top", "export", "diff"]


def reading(command, path="trace.dat"):
    more = {"export": ["--format", "chrome", "-o", "-"], "diff": [path]}
    return [command, *more.get(command, []), path]


@pytest.mark.parametrize("command", READERS)
def test_a_window_that_misses_the_trace_passes_for_no_quiet_one(command):
    status = int(command in ("why", "diff"))
    early = ours(*reading(command), "--to", "100ms", status=status)
    assert "outside the trace, which runs from 7." in early.err and "with +" in early.err
    assert "outside the trace" in ours(*reading(command), "--from", "+1h", status=status).err
    assert "outside" not in ours(*reading(command), *WINDOW).err


@pytest.mark.parametrize("command", READERS)
def test_a_task_is_chosen_by_its_name_and_a_wrong_name_is_refused(command):
    by_name = ours(*reading(command), "--pid", "gzip").out
    assert by_name == ours(*reading(command), "--comm", "gzip").out != ours(*reading(command)).out
    for option in "--pid", "--comm":
        refusal = ours(*reading(command), option, "gzip,gzio", status=2)
        assert "'gzio'; did you mean 'gzip'?" in refusal.err


@pytest.mark.parametrize("command", READERS)
def test_any_reader_fails_on_losses_if_asked(command):
    trace = busy_trace()
    trace.lose(0, 12345)
    trace.marker(0, trace.buffers[""].records[0][-1].ts + 10, "after")
    words = reading(command, trace.write(Path("lost.dat")))
    ours(*words)
    assert "events were lost" in ours(*words, "--fail-on-loss", status=4).err
    ours(*reading(command), "--fail-on-loss")


@pytest.mark.parametrize("command", ["split", "convert", "index", "verify", "recover", "dump"])
def test_a_command_for_one_trace_drops_no_second(command):
    refusal = ours(command, "-i", "trace.dat", "-i", "trace.dat", status=2)
    assert "'trace-cmd merge' joins several" in refusal.err


@pytest.mark.parametrize(
    ("words", "status", "advice"),
    [
        ("report -o out", 2, "use > FILE"),
        ("report --json", 2, "see --format"),
        ("report --by process", 2, "need --profile"),
        ("mem --by process", 2, "'trace-cmd mem --help' lists them"),
        ("top -F trace.dat", 2, "choose with --filter"),
        ("why ls", 1, "put -- before it"),
    ],
)
def test_a_likely_slip_is_told_what_to_do(words, status, advice):
    assert advice in ours(*words.split(), status=status).err


def test_top_limits_the_findings_of_why():
    def findings(*words):
        return json.loads(ours("why", "--json", "--span", "*", *words).out)["findings"]

    assert findings("--top", 1) == findings()[:1] != findings()
