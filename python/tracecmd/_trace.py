"""An open trace file."""

from __future__ import annotations

import os
from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import cached_property, partial
from typing import Any, NamedTuple

from . import _native
from ._arguments import (
    Names,
    Numbers,
    PathName,
    Processes,
    Selection,
    Time,
    comma_list,
    counted,
    encoded,
    limited,
    narrowed,
    rules_for,
    several,
)
from ._native import Event
from ._positions import Positions
from ._result import MODEL_TABLES, Option, Result, machine_rows, run_analysis
from ._table import Batch, Table
from ._text import printable
from .errors import DamagedFileError, NotFoundError, UsageError


class Field(NamedTuple):
    name: str
    c_type: str
    common: bool


class Loss(NamedTuple):
    """A place where the kernel dropped events. `events` is None if it did not count them."""

    ts: int
    cpu: int
    buffer: str
    events: int | None


class Format:
    """An event type."""

    def __init__(self, reader: _native.Reader, index: int, id: int, system: str, name: str) -> None:
        self._reader = reader
        self._index = index
        self.id = id
        self.system = system
        self.name = name

    @property
    def fields(self) -> list[Field]:
        return [Field(*field) for field in self._reader.fields(self._index)]

    @property
    def text(self) -> str:
        """The event's format file in tracefs."""
        return self._reader.format_text(self._index)

    def __repr__(self) -> str:
        return printable(f"<tracecmd.Format {self.system}:{self.name}>")


class Trace:
    """A trace.dat file. Iterating it gives the events of all its buffers in time order.

    filter, exclude: rules as for `report -F`, such as "sched_switch:next_pid>1".
    start, end: the first and last time wanted, as nanoseconds or as text such as "+1.5s".
    processes, cgroups: pids or names, and paths, as for `report --process` and `--cgroup`.
        These six are the defaults of events(), table(), tables(), batches() and analyze().
    salvage: warn of damage, rather than raising DamagedFileError after the surviving events.
    threads: how many may unpack the file; by default one for each CPU, up to 16.
    """

    def __init__(
        self,
        path: PathName,
        filter: Names | None = None,
        *,
        exclude: Names | None = None,
        start: Time | None = None,
        end: Time | None = None,
        processes: Processes | None = None,
        cgroups: Names | None = None,
        salvage: bool = False,
        threads: int = 0,
    ) -> None:
        reader = _native.open(os.fsencode(path))
        metadata = reader.metadata()
        self.path = os.fspath(path)
        self.cpus = metadata["cpus"]
        self.long_size = metadata["long_size"]
        self.big_endian = metadata["big_endian"]
        self.ts_is_ns = metadata["ts_is_ns"]
        self.uname = metadata["uname"]
        self.recorder_version = metadata["recorder_version"]
        # Each buffer's clock, by its name. The top buffer's name is empty.
        self.buffers = metadata["buffers"]
        self._open_reader: _native.Reader | None = reader
        everything = Selection(threads=counted("threads", threads), salvage=salvage)
        self._selection = narrowed(
            limited(everything, processes, cgroups), [reader], filter, exclude, start, end
        )

    @property
    def _reader(self) -> _native.Reader:
        if self._open_reader is None:
            raise UsageError(f"{self.path} has been closed")
        return self._open_reader

    def close(self) -> None:
        """Let go of the file. Events and tables that are still in use keep it open."""
        reader, self._open_reader = self._open_reader, None
        for cached in ("formats", "_formats", "_positions"):
            vars(self).pop(cached, None)
        if reader is not None:
            reader.deliver_warnings()

    def __enter__(self) -> Trace:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"tracecmd.Trace({self.path!r})"

    @property
    def host(self) -> str | None:
        """The traced machine's name, if the file has it."""
        words = (self.uname or "").split()
        return words[1] if len(words) > 1 else None

    @cached_property
    def _machine_rows(self) -> list[dict[str, Any]]:
        return machine_rows([self._reader])

    @cached_property
    def _is_merged(self) -> bool:
        return any(row["merged"] for row in self._machine_rows)

    @property
    def machines(self) -> dict[str, str]:
        """Each buffer's machine, as the analyses name it. A merged file has several."""
        return {row["buffer"]: row["machine"] for row in self._machine_rows}

    @property
    def stats(self) -> str:
        """The kernel's closing statistics for each CPU, as `report --stat` shows them."""
        return "\n".join(self._reader.stats())

    @cached_property
    def _formats(self) -> list[tuple[str, Format]]:
        reader = self._reader
        formats = [Format(reader, index, *event) for index, event in enumerate(reader.events())]
        uses = Counter(name for _, name in {(format.system, format.name) for format in formats})
        return [(f.name if uses[f.name] == 1 else f"{f.system}:{f.name}", f) for f in formats]

    @cached_property
    def formats(self) -> dict[str, Format]:
        """Every event type that the file describes, by name, or "system:name" if that clashes."""
        formats: dict[str, Format] = {}
        for key, format in self._formats:
            # A merged file may have a variant from each kernel, which all share one table.
            formats.setdefault(key, format)
        return formats

    def format(self, name: str) -> Format:
        """The event type called "name" or "system:name"."""
        return self._formats[self._reader.find_event(name)][1]

    def time_range(self) -> tuple[int, int]:
        """The times of the file's first and last events."""
        return self._reader.time_range()

    def symbol(self, address: int, buffer: str = "") -> str | None:
        """The kernel symbol that holds the address. In a merged file, buffers' kernels differ."""
        if buffer not in self.buffers:
            raise NotFoundError(f"the trace has no buffer '{buffer}'")
        return self._reader.symbol(address, list(self.buffers).index(buffer))

    def losses(self) -> list[Loss]:
        """Where events were lost, within the trace's time window. This reads the file."""
        selection = self._selection._replace(include=(), exclude=(), processes=(), cgroups=())
        gaps = self._reader.cursor(selection, None, None, True)
        return [Loss(gap.ts, gap.cpu, gap.buffer, gap.lost) for gap in gaps]

    def windows(self, most: int) -> list[tuple[int | None, int | None]]:
        """Up to `most` (start, end) pairs of about equal size that cover the trace's window.

        They come from the index; a file without one gives a single pair.
        """
        start, end = self._selection.from_ts, self._selection.to_ts
        cuts = [cut for cut in self._reader.divide(most) if start < cut <= (end or cut)]
        ends = [*(cut - 1 for cut in cuts), end or None]
        return list(zip([start or None, *cuts], ends, strict=True))

    def __iter__(self) -> Iterator[Event]:
        return self.events()

    def events(
        self,
        filter: Names | None = None,
        *,
        exclude: Names | None = None,
        start: Time | None = None,
        end: Time | None = None,
        processes: Processes | None = None,
        cgroups: Names | None = None,
        cpus: Numbers | None = None,
        buffers: Names | None = None,
    ) -> Iterator[Event]:
        """A fresh pass over the selected events."""
        tasks = limited(self._selection, processes, cgroups)
        selection = narrowed(tasks, [self._reader], filter, exclude, start, end)
        names = None if buffers is None else encoded(buffers)
        return self._reader.cursor(selection, comma_list(cpus), names, False)

    def table(
        self,
        event: str,
        filter: Names | None = None,
        *,
        exclude: Names | None = None,
        start: Time | None = None,
        end: Time | None = None,
        processes: Processes | None = None,
        cgroups: Names | None = None,
        batch_rows: int = 0,
        extra_columns: Names | None = None,
    ) -> Table:
        """One event type as columns. The file is read, in batches, each time the table is.

        A rule may leave out the event, as in "next_pid > 1".
        extra_columns: "FIELD_symbol" names the address in a field, and "prev_state_letter" is
            the state that a switch leaves a task in. "tgid", "ppid", "ns_pid" and "cgroup" say
            who the task is.

        The model's "tasks", "thread_states", "spans" and "gaps" are tables too, computed at once.
        """
        reader = self._reader
        if event in MODEL_TABLES and all(f.name != event for _, f in self._formats):
            if batch_rows or extra_columns:
                raise UsageError(f"batch_rows and extra_columns are for events, not for {event}")
            return self.analyze(
                event,
                filter,
                exclude=exclude,
                start=start,
                end=end,
                processes=processes,
                cgroups=cgroups,
            ).main
        index = reader.find_event(event)
        name, format = self._formats[index]
        filter, exclude = (
            rules_for(f"{format.system}/{format.name}", r) for r in (filter, exclude)
        )
        tasks = limited(self._selection, processes, cgroups)
        selection = narrowed(tasks, [reader], filter, exclude, start, end)
        extras = encoded(extra_columns)
        stream = partial(reader.stream, index, selection, counted("batch_rows", batch_rows), extras)
        if any((selection.include, selection.exclude, tasks.processes, tasks.cgroups, extras)):
            stream()  # A bad rule or column is raised here, not wherever the table is read.
        return Table(name, stream, None if extras else partial(reader.schema, index), reader)

    def analyze(
        self,
        name: str,
        /,
        filter: Names | None = None,
        *,
        exclude: Names | None = None,
        start: Time | None = None,
        end: Time | None = None,
        processes: Processes | None = None,
        cgroups: Names | None = None,
        cpus: Numbers | None = None,
        **options: Option,
    ) -> Result:
        """Run an analysis, such as "latency", with its options. See tracecmd.analyze()."""
        tasks = limited(self._selection, processes, cgroups)
        selection = narrowed(tasks, [self._reader], filter, exclude, start, end)
        return run_analysis(name, [self._reader], selection, cpus, options)

    def batches(
        self,
        events: Names | None = None,
        filter: Names | None = None,
        *,
        exclude: Names | None = None,
        start: Time | None = None,
        end: Time | None = None,
        processes: Processes | None = None,
        cgroups: Names | None = None,
        batch_rows: int = 0,
    ) -> Iterator[Batch]:
        """The rows of several event types, by default all, in one pass and in bounded memory."""
        reader, formats = self._reader, self._formats
        wanted = range(len(formats)) if events is None else map(reader.find_event, several(events))
        tasks = limited(self._selection, processes, cgroups)
        selection = narrowed(tasks, [reader], filter, exclude, start, end)
        scan = reader.scan(tuple(wanted), selection, counted("batch_rows", batch_rows))
        return (Batch(formats[index][0], reader, index, batch) for index, batch in scan)

    def tables(
        self,
        events: Names | None = None,
        filter: Names | None = None,
        *,
        exclude: Names | None = None,
        start: Time | None = None,
        end: Time | None = None,
        processes: Processes | None = None,
        cgroups: Names | None = None,
    ) -> dict[str, Table]:
        """The tables of the named event types, or of all that occur, read into memory at once."""
        names = None if events is None else several(events)
        reader = self._reader
        rows: dict[int, list[_native.Batch]] = defaultdict(list)
        rows.update((reader.find_event(name), []) for name in names or ())
        for batch in self.batches(
            names,
            filter,
            exclude=exclude,
            start=start,
            end=end,
            processes=processes,
            cgroups=cgroups,
        ):
            rows[batch._index].append(batch._batch)
        tables = (
            Table(
                self._formats[i][0],
                partial(reader.batches_stream, i, tuple(held)),
                partial(reader.schema, i),
                reader,
            )
            for i, held in rows.items()
        )
        return {table.name: table for table in tables}

    # Upstream's calls. They read the top buffer, and take no notice of filters or windows.

    @cached_property
    def _positions(self) -> Positions:
        return Positions(self._reader, self.cpus)

    def _end(self) -> Event | None:
        if self._positions.met_damage() and not self._selection.salvage:
            raise DamagedFileError(f"{self.path} is damaged, and some events were passed over")
        return None

    def read_next_event(self) -> Event | None:
        """The earliest of the CPUs' next events."""
        return self._positions.read_next() or self._end()

    def read_event(self, cpu: int) -> Event | None:
        """The CPU's next event."""
        return self._positions.read(cpu) or self._end()

    def peek_event(self, cpu: int) -> Event | None:
        """The CPU's next event, which stays the next."""
        return self._positions.peek(cpu) or self._end()

    def read_event_at(self, offset: int) -> Event | None:
        """The event with that `offset`. Its CPU goes on from there."""
        return self._positions.read_at(offset) or self._end()
