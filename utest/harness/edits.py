"""What the tests of the editing commands share."""

import re
from pathlib import Path

from .datfile import CPUSTAT, OFFSET, UNAME, Trace, busy_trace
from .process import ours, stock

STORAGES = {
    "zstd": ["--compression", "zstd"],
    "linked": ["--layout", "linked"],
    "plain": ["--compression", "none"],
    "v6": ["--file-version", "6"],
}


def rich_trace(events=6000, seed=1, **machine):
    """Three buffers, losses, statistics, a time offset, and names that must be learnt."""
    trace = Trace(cpus=3, **machine)
    trace.option(UNAME, "Linux box 6.1 x86_64")
    trace.option(OFFSET, "5000")
    for name in ("", "two", "one"):
        trace.instance(name)
        if name:
            trace.option(CPUSTAT, f"\nBuffer: {name}\n\n")
        trace.option(CPUSTAT, f"CPU: 0\nentries: 0\nowner: {name or 'top'}\n")
    return busy_trace(events, seed, trace, losses=True)


def report(path, *flags):
    return ours("report", "-t", "-i", path, *flags).out


def events(path, *flags, program=ours):
    """The lines of events and losses, with runs of blanks as one."""
    lines = program("report", "-t", "-i", path, *flags).lines
    return [" ".join(line.split()) for line in lines if re.search(r"\] |DROPPED", line)]


def stock_events(path):
    return events(path, program=stock)


def without_losses(lines):
    return [line for line in lines if "DROPPED" not in line]


def time_of(line):
    """A line's time in nanoseconds."""
    return int(re.search(r"\] +(\d+\.\d{9}):", line)[1].replace(".", ""))


def seconds(ns):
    return f"{ns // 10**9}.{ns % 10**9:09}"


def pieces(stem):
    return sorted(Path().glob(f"{stem}.[0-9][0-9][0-9][0-9]"))


def chunks(path):
    """The file's chunks, each as a dictionary of what `dump --chunks` shows."""
    lines = ours("dump", "--chunks", path).lines
    return [dict(word.split("=") for word in line.split()) for line in lines if "offset=" in line]


def flip(path, offset, bit=0):
    data = bytearray(Path(path).read_bytes())
    data[offset] ^= 1 << bit
    Path(path).write_bytes(data)
