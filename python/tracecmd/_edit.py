"""Writing traces from other traces. An output is replaced only once it is whole."""

from __future__ import annotations

import os
from array import array
from collections.abc import Iterable
from typing import Literal

from . import _native
from ._arguments import (
    Names,
    Numbers,
    PathName,
    Processes,
    Selection,
    Time,
    comma_list,
    encoded,
    limited,
    timestamp,
)
from ._files import copy_path, is_pipe
from .errors import UsageError

# In the order of the library's enum tcmd_align.
_ALIGNMENTS = ("clock", "start", "none")


def _time_text(reader: _native.Reader | None, time: Time | None) -> str | None:
    if time is None or isinstance(time, str):
        return time
    assert reader is not None
    ts = timestamp([reader], time)
    return f"{ts // 10**9}.{ts % 10**9:09}" if reader.metadata()["ts_is_ns"] else str(ts)


def split(
    input: PathName,
    output: PathName,
    filter: Names | None = None,
    *,
    exclude: Names | None = None,
    start: Time | None = None,
    end: Time | None = None,
    processes: Processes | None = None,
    cgroups: Names | None = None,
    cpus: Numbers | None = None,
    buffers: Names | None = None,
    every_ns: int = 0,
    every_events: int = 0,
) -> list[str]:
    """Write the selected events to `output`, and return the paths written.

    With every_ns or every_events they go, in pieces that long, to OUTPUT.0001, OUTPUT.0002, ...
    """
    reader = None
    if not all(time is None or isinstance(time, str) for time in (start, end)):
        reader = _native.open(os.fsencode(input))
        input = copy_path(reader) if is_pipe(input) else input
    pieces = _native.split(
        os.fsencode(input),
        os.fsencode(output),
        limited(Selection(encoded(filter), encoded(exclude)), processes, cgroups),
        _time_text(reader, start),
        _time_text(reader, end),
        comma_list(cpus),
        None if buffers is None else encoded(buffers),
        every_ns,
        every_events,
    )
    if every_ns or every_events:
        return [f"{os.fspath(output)}.{number:04}" for number in range(1, pieces + 1)]
    return [os.fspath(output)]


def merge(
    inputs: Iterable[PathName],
    output: PathName,
    *,
    align: Literal["clock", "start", "none"] = "clock",
    offsets_ns: Iterable[int] | None = None,
    names: Iterable[str] | None = None,
) -> None:
    """Join traces as `trace-cmd merge` does. `offsets_ns` and `names` have an item per input."""
    if isinstance(inputs, str):
        raise TypeError("the inputs are a list of paths, not one string")
    if align not in _ALIGNMENTS:
        raise UsageError(f"align is one of {', '.join(_ALIGNMENTS)}, not {align!r}")
    _native.merge(
        tuple(map(os.fsencode, inputs)),
        os.fsencode(output),
        _ALIGNMENTS.index(align),
        None if offsets_ns is None else array("q", offsets_ns).tobytes(),
        None if names is None else encoded(names),
    )


def redact(input: PathName, output: PathName, *, keep: Names = ()) -> None:
    """Write a copy without private data, as `trace-cmd convert --redact` does."""
    _native.redact(os.fsencode(input), os.fsencode(output), encoded(keep))


def index(path: PathName) -> None:
    """Add an index to a version 7 file, which lets time windows skip the rest of it."""
    _native.index(os.fsencode(path))
