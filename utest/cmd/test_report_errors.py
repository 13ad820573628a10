"""What report says, and how it exits, when something is wrong."""

from pathlib import Path

import pytest
from harness import ours
from harness.datfile import Trace, busy_trace

TRACE = Path("trace.dat")


def test_a_missing_file_is_named():
    assert "trace.dat: No such file" in ours("report", status=1).refusal()


@pytest.mark.parametrize("content", [b"", b"plain text\n" * 100])
def test_a_foreign_file_is_refused_for_its_real_cause(content):
    TRACE.write_bytes(content)
    message = ours("report", status=None).refusal()
    assert "trace.dat" in message and "No such file" not in message


@pytest.mark.parametrize("storage", [(6, "none"), (7, "none"), (7, "zstd")], ids=str)
@pytest.mark.parametrize("kept", [0.001, 0.3, 0.8])
def test_a_truncated_file_gets_one_line_and_no_false_event(storage, kept):
    trace = busy_trace(3000)
    trace.comms = {pid: f"task-{pid}" for pid in range(100, 140)}
    data = trace.write(TRACE, *storage, chunk_pages=2).read_bytes()
    whole = set(ours("report").lines)
    TRACE.write_bytes(data[: int(len(data) * kept)])
    result = ours("report", status=None)
    assert "trace.dat" in result.refusal()
    assert set(result.lines[1:]) <= whole
    assert kept < 0.1 or len(result.lines) > 500


def damaged_pages(count):
    trace = Trace(cpus=count)
    for cpu in range(count):
        for n in range(300):
            trace.marker(cpu, 1000 * n, f"m{n}")
    data = bytearray(trace.write(TRACE, 6).read_bytes())
    for cpu in range(count):
        data[len(data) - cpu * len(trace.pages(0)) - 2 * 4096 + 10] = 0xFF  # the commit length
    TRACE.write_bytes(data)


def test_damage_is_named_and_the_events_around_it_are_shown():
    damaged_pages(1)
    result = ours("report", status=3)
    assert "CPU 0" in result.refusal()
    assert result.lines[1].endswith(" m0") and result.lines[-1].endswith(" m299")
    assert len(result.lines) < 301


def test_much_damage_does_not_flood_standard_error():
    damaged_pages(50)
    err = ours("report", status=3).err
    assert err.count("\n") == 20 and "all 50 damaged places" in err


@pytest.mark.parametrize(
    "words,said",
    [
        ("-F sched_swich", "sched_switch"),
        ("--ts-dif=1", "ts-diff"),
        ("--therads 2", "--threads"),
        ("-Z", "-Z"),
        ("--threads 0", "--threads"),
        ("--cpu 3-1", "list of CPUs"),
        ("--cpu 9", "no CPU 9"),
        ("--from soon", "--from"),
        ("--from +2s --to +1s", "ends before it starts"),
        ("--format xml", "json"),
        ("--fields ts", "--format"),
        ("--format json --flow", "--flow"),
        ("--format csv -E", "listings"),
        ("--by-comm", "--profile"),
        ("--kernel -R", "--kernel"),
    ],
)
def test_a_bad_argument_gets_one_line_and_no_output(words, said):
    busy_trace(10).write(TRACE)
    result = ours("report", *words.split(), status=None)
    assert said in result.refusal()
    assert result.out == ""


@pytest.mark.parametrize("words", ["", "--format json", "-E", "--uname"])
def test_a_full_disk_is_an_error(words):
    busy_trace(10).write(TRACE)
    with open("/dev/full", "wb") as full:
        assert "No space left" in ours("report", *words.split(), stdout=full, status=1).refusal()


@pytest.mark.parametrize("command", ["report", "replay"])
def test_chunks_too_large_to_merge_are_refused_at_once(command):
    class Hollow(Trace):
        def _chunks(self, method, data, step):
            return self.pack("I", 1) + chunk

    trace = Hollow(cpus=100)
    chunk = trace._block("zstd", bytes(16 << 20))
    for cpu in range(trace.cpus):
        trace.marker(cpu, 1000, "x")
    assert "limit" in ours(command, trace.write(TRACE), status=1).refusal()
