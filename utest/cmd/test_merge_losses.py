"""A loss that several filtered pieces show counts once in their merge, and in its true place."""

import json
import random
from pathlib import Path

import pytest
from harness import ours
from harness.datfile import Trace
from harness.edits import STORAGES, chunks, flip, pieces, seconds

START = 10**9


def write_trace(rng, count=300):
    """Markers a, b and c in turn, by chance after a loss."""
    trace = Trace(cpus=2)
    for number in range(count):
        cpu, buffer = rng.randrange(2), rng.choice(["", "other"])
        if rng.random() < 0.1:
            trace.lose(cpu, rng.choice([-1, 7, 100, 100, 100]), buffer)
        trace.marker(cpu, START + number, f"{rng.choice('abc')} {number}", buffer=buffer)
    trace.write(Path("trace.dat"), chunk_pages=rng.choice([1, 10]))


def keep(letters):
    return "-F", f'print: buf ~ "[{letters}]*"'


def records(path):
    return [json.loads(line) for line in ours("report", "--format", "json", path).lines]


def losses(path):
    return [r["fields"]["count"] for r in records(path) if r["event"] == "lost_events"]


def test_a_loss_of_100_stays_100():
    trace = Trace(cpus=1)
    for number, letter in enumerate("abcabc"):
        trace.lose(0, 100 * (number == 2))
        trace.marker(0, START + number, letter)
    trace.write(Path("trace.dat"))
    for letter in "ab":
        ours("split", *keep(letter), "-o", letter)
        assert losses(letter) == [100]
    ours("merge", "-o", "both", "a", "b")
    assert losses("both") == [100]

    # Two equal losses in pieces that follow each other are still two.
    trace.lose(0, 100)
    trace.marker(0, START + 9, "a")
    trace.write(Path("twice.dat"))
    ours("split", "-i", "twice.dat", *keep("a"), "-r", "-e", 1, "-o", "part")
    ours("merge", "-o", "series", *pieces("part"))
    assert losses("series") == [100, 100]


@pytest.mark.parametrize("seed", range(4))
def test_filtered_pieces_join_into_what_one_filter_keeps(seed):
    rng = random.Random(seed)
    write_trace(rng)
    for letters in ("a", "b", "ab"):
        ours("split", *keep(letters), "-o", letters, *rng.choice(list(STORAGES.values())))
    ours("merge", "-o", "joined", "b", "a")
    assert records("joined") == records("ab")

    # Cut again, by count and by time, and joined with a merge and with an unfiltered window.
    ours("split", "-i", "joined", "-r", "-e", rng.randrange(20, 90), "-o", "again")
    first, last = sorted(seconds(START + at) for at in rng.sample(range(20, 280), 2))
    ours("split", *keep("c"), "--to", last, "-o", "early")
    ours("split", *keep("c"), "--from", first, "-o", "late")
    ours("split", "--from", first, "--to", last, "-o", "window")
    ours("merge", "-o", "all", "late", *pieces("again"), "window", "early")
    assert records("all") == records("trace.dat")


def test_a_filtered_piece_stays_exact_in_a_merge_of_recordings():
    write_trace(random.Random(5))
    Path("trace.dat").rename("second.dat")
    write_trace(random.Random(6))
    ours("split", *keep("ab"), "-o", "piece")
    ours("merge", "-o", "two", "piece", "second.dat", "--offset", "piece=5s")
    for letters in ("a", "b", "ab"):
        ours("split", "-i", "two", *keep(letters), "-o", letters)
    ours("merge", "-o", "joined", "a", "b")
    assert records("joined") == records("ab")
    assert len(losses("ab")) > 20


def test_damage_that_recover_marked_outlasts_a_merge():
    trace = Trace(cpus=1)
    trace.lose(0, 5)
    for number in range(12000):
        trace.marker(0, START + number, f"{'ab'[number % 2]} {number}")
    trace.write(Path("trace.dat"))
    ours("split", *keep("a"), "-o", "a")
    flip("a", int(chunks("a")[1]["offset"]) + 40)
    ours("recover", "-i", "a", "-o", "saved")
    ours("merge", "-o", "joined", "saved")
    assert losses("joined") == losses("saved") == [5, None]
