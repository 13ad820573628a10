"""Which of many files are pieces of one recording, and which machine each row comes from.

A recording is modelled by itself, so that any number of them can be read, on any workers. Its
machines and tasks are then given names and numbers that no other recording has.
"""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

from . import _native
from ._arguments import Selection, encoded, narrowed, timestamp
from ._files import host_of, text_of_path
from ._part import Machine, Part
from ._result import Option, Result, ResultTable, machine_rows, run_analysis
from ._trace import Trace
from .errors import collected_warnings


@dataclass(frozen=True)
class Pieces:
    """The files of one recording, or of several that a merged file ties together."""

    parts: tuple[Part, ...]
    first_task: int = 0

    @property
    def path(self) -> str:
        return self.parts[0].path

    @property
    def machines(self) -> list[Machine]:
        return list(dict.fromkeys(m for part in self.parts for _, m in part.machines))


def _opened(part: Part) -> Trace:
    """The whole file. What opening it warns of is left to the step that reads its events."""
    with collected_warnings():
        return Part(part.path, piped=part.piped).open()


def recording_ids(part: Part) -> set[str]:
    return {row["recording"] for row in _opened(part)._machine_rows if row["recording"]}


def grouped(files: Iterable[tuple[Part, set[str]]]) -> list[Pieces]:
    """The files that share a recording id, directly or through others."""
    groups: dict[str, tuple[list[Part], set[str]]] = {}
    group_of: dict[str, str] = {}
    for part, ids in files:
        key, *others = sorted({group_of[id] for id in ids if id in group_of}) or [part.path]
        parts, known = groups.setdefault(key, ([], set()))
        for other in others:
            more_parts, more_ids = groups.pop(other)
            parts += more_parts
            ids = ids | more_ids
        parts.append(part)
        known |= ids
        group_of.update(dict.fromkeys(ids, key))
    return [Pieces(tuple(parts)) for parts, _ in groups.values()]


def identified(pieces: Pieces) -> Pieces:
    """The same, with each buffer's machine, and with times that count from the first piece."""
    traces = [_opened(part) for part in pieces.parts]
    readers = [trace._reader for trace in traces]
    machines: dict[str, Machine] = {}
    buffers: list[list[tuple[str, Machine]]] = [[] for _ in traces]
    for row in machine_rows(readers):
        trace = traces[row["input"]]
        name = row["host"] or text_of_path(os.path.basename(trace.path))
        # A merged file's own host is only that of its first input.
        host = row["host"] or (row["machine"] if row["merged"] else host_of(trace))
        machine = machines.setdefault(row["machine"], Machine(name, host, row["machine"]))
        buffers[row["input"]].append((row["buffer"], machine))
    first = pieces.parts[0]
    start, end = (None if t is None else timestamp(readers, t) for t in (first.start, first.end))
    return Pieces(
        tuple(
            replace(part, start=start, end=end, machines=tuple(own))
            for part, own in zip(pieces.parts, buffers, strict=True)
        )
    )


def numbered(recordings: Iterable[Pieces]) -> list[Pieces]:
    """The same, with machines of one name told apart as the commands do, and tasks too."""
    uses: Counter[str] = Counter()
    distinct: list[Pieces] = []
    for pieces in recordings:
        new = {}
        for machine in pieces.machines:
            uses[machine.name] += 1
            suffix = f"#{uses[machine.name]}" if uses[machine.name] > 1 else ""
            new[machine] = machine._replace(name=machine.name + suffix)
        parts = (
            replace(p, machines=tuple((b, new[m]) for b, m in p.machines)) for p in pieces.parts
        )
        distinct.append(Pieces(tuple(parts), len(distinct) << 32))
    return distinct


def check_window(pieces: Pieces) -> None:
    """Raise NotFoundError if the window lies outside the recording."""
    first, readers = pieces.parts[0], [_opened(part)._reader for part in pieces.parts]
    window = narrowed(Selection(), readers, None, None, first.start, first.end)
    _native.check_window(tuple(readers), window.from_ts, window.to_ts)


def is_task_column(name: str) -> bool:
    return name == "task" or name.endswith("_task")


def analyzed(
    pieces: Pieces, name: str, options: Mapping[str, Option], salvage: bool = False
) -> Result:
    """An analysis, in which machines have their `modelled_as` names."""
    first = pieces.parts[0]
    readers = [_opened(part)._reader for part in pieces.parts]
    everything = Selection(encoded(first.filter), threads=first.threads, salvage=salvage)
    selection = narrowed(everything, readers, None, None, first.start, first.end)
    return run_analysis(name, readers, selection, None, options)


def model_table(pieces: Pieces, name: str, salvage: bool = False) -> ResultTable:
    """One of MODEL_TABLES."""
    return analyzed(pieces, name, {}, salvage).main
