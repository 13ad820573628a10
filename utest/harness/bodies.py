"""Event bodies: what a report prints after an event's name."""

import json
import re

from .paths import ROOT, TRACE_CMD
from .process import ours, run

HEADING = re.compile(r"^(?: *\w+: )?.*-\d+ +\[\d+\] *[\d.]+: (\S+): +", re.MULTILINE)


def split_events(text):
    """(name, body) for each event of a report. A body may have several lines."""
    pieces = HEADING.split(text)[1:]
    return [
        (name, body.removesuffix("\n"))
        for name, body in zip(pieces[::2], pieces[1::2], strict=True)
    ]


def bodies(*words, **options):
    return [body for _, body in split_events(ours("report", *words, **options).out)]


def compare_kernel_text(*words, status=0):
    """Each event type's tally from utest/tools/compare-kernel-text."""
    tool = ROOT / "utest/tools/compare-kernel-text"
    return json.loads(run(tool, "--json", "--trace-cmd", TRACE_CMD, *words, status=status).out)


def differing(types):
    return {name for name, tally in types.items() if tally["differ"] or tally["unpaired"]}
