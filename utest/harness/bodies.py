"""Event bodies: what a report prints after an event's name."""

import re

from .process import ours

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
