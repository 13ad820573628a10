"""Work over many trace files, on Dask.

    with Fleet("/var/lib/traces") as fleet:
        switches = fleet.table("sched_switch")
        print(switches.groupby("host").size().compute())
        print(fleet.failures)

Every worker must see the files, and any output folder, under the same paths.
"""

# mypy: allow-untyped-calls
from __future__ import annotations

import logging
import os
import pickle
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import dask.dataframe
import distributed
import pandas
import pyarrow

from . import _dataset, _recordings
from ._arguments import Names, PathName, Time, several
from ._files import find_traces, is_pipe
from ._part import Part
from ._recordings import Pieces
from ._result import Option
from ._trace import Trace
from .errors import DamagedFileError, Error, UsageError, collected_warnings, warn

__all__ = ["Failure", "Fleet"]

T = TypeVar("T")
Input = TypeVar("Input", Part, Pieces)


class Failure(NamedTuple):
    """A file that could not be read, or not all of it."""

    path: str
    message: str


class _Outcome(NamedTuple):
    """What a task hands back. A worker's warnings would otherwise stay in its log."""

    value: Any = None
    problem: str | None = None
    warnings: Sequence[str] = ()


def _attempt(step: Callable[..., Any], part: Part | Pieces, *arguments: Any) -> _Outcome:
    with collected_warnings() as heard:
        try:
            return _Outcome(step(part, *arguments), None, heard)
        except (Error, OSError) as error:
            return _Outcome(None, str(error), heard)


def _apply(part: Part, function: Callable[[Trace], T]) -> T:
    with part.open() as trace:
        return function(trace)


def _frame(table: pyarrow.Table) -> pandas.DataFrame:
    return table.to_pandas(types_mapper=pandas.ArrowDtype)


def _joined(tables: list[pyarrow.Table]) -> pandas.DataFrame:
    """The rows of all. Where kernels differ on a column's type, it is widened as for events."""
    schemas = _dataset.unify({"": table.schema} for table in tables)
    return _frame(pyarrow.concat_tables(table.cast(schemas[""]) for table in tables))


def _read_frame(
    part: Part, event: str, schemas: _dataset.Schemas, columns: Sequence[str] | None = None
) -> pandas.DataFrame:
    """Dask passes `columns` when it needs only some. Damage has been reported already."""
    (schema,) = schemas.values()
    batches = []
    with collected_warnings(), suppress(DamagedFileError):
        for _, batch in _dataset.rows(part, [event], schemas):
            batches.append(batch)
    table = pyarrow.Table.from_batches(batches, _dataset.with_origin(schema))
    return _frame(table if columns is None else table.select(list(columns)))


def _read_model_frame(pieces: Pieces, name: str) -> pandas.DataFrame:
    return _frame(_dataset.model_rows(pieces, name).read_all())


def _local_client(workers: int | None) -> distributed.Client:
    loopback = "127.0.0.1"
    return distributed.Client(
        n_workers=workers or len(os.sched_getaffinity(0)),
        threads_per_worker=1,
        host=loopback,
        dashboard_address=f"{loopback}:0",
        worker_dashboard_address=f"{loopback}:0",
        scheduler_kwargs={"dashboard": False},
        # Workers log a traceback if a heartbeat meets the shutdown. Failed tasks still raise.
        silence_logs=logging.CRITICAL,
    )


class Fleet:
    """A set of trace files, and a cluster to read them on.

    files: paths, globs, and folders to search for *.dat.
    client: a distributed.Client or a scheduler's address. By default it is the current client or,
        failing that, a local cluster of `workers` processes that ends with the Fleet.
    filter, start, end: as for Trace, applied to each file. In tables, a time such as "+1s"
        counts from the start of the recording that the file is a piece of.
    part_bytes: an indexed file is read in parts of about this size on disk.

    A file that cannot be read whole stops nothing: it is warned of and added to `failures`.
    """

    def __init__(
        self,
        files: PathName | Iterable[PathName],
        client: distributed.Client | str | None = None,
        *,
        workers: int | None = None,
        filter: Names | None = None,
        start: Time | None = None,
        end: Time | None = None,
        part_bytes: int = 16 << 20,
    ) -> None:
        self.paths = find_traces(files)
        if pipe := next((path for path in self.paths if is_pipe(path)), None):
            raise UsageError(f"workers cannot read the pipe {pipe}; save it as a file")
        self.failures: list[Failure] = []
        rules = tuple(several(filter))
        self._files = [Part(path, rules, start, end, threads=1) for path in self.paths]
        self._part_bytes = part_bytes
        if client is not None and workers is not None:
            raise UsageError("`workers` sizes a local cluster, so it cannot go with `client`")
        if client is None and workers is None:
            with suppress(ValueError):
                client = distributed.default_client()
        self._owns_client = client is None or isinstance(client, str)
        if isinstance(client, str):
            client = distributed.Client(client)
        self.client = client or _local_client(workers)

    def close(self) -> None:
        if self._owns_client:
            self.client.close()

    def __enter__(self) -> Fleet:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _fail(self, path: str, message: str) -> None:
        if Failure(path, message) not in self.failures:
            self.failures.append(Failure(path, message))
            warn(message if path in message else f"{path}: {message}")

    def _gather(self, futures: list[distributed.Future[Any]]) -> list[_Outcome]:
        def outcome_of(future: distributed.Future[Any]) -> Any:
            try:
                return future.result()
            except distributed.KilledWorker:
                return _Outcome(problem="every worker that read it died")

        try:
            return list(self.client.gather(futures))
        except distributed.KilledWorker:
            return [outcome_of(future) for future in futures]

    def _run(
        self, step: Callable[..., Any], parts: list[Input], *arguments: Any
    ) -> list[tuple[Input, Any]]:
        """Call step(part, *arguments) on the workers, and give the results of those that work."""
        futures = self.client.map(
            _attempt, [step] * len(parts), parts, *([a] * len(parts) for a in arguments), pure=False
        )
        results = []
        for part, outcome in zip(parts, self._gather(futures), strict=True):
            for message in outcome.warnings:
                warn(message)
            if outcome.problem is None:
                results.append((part, outcome.value))
            else:
                self._fail(part.path, outcome.problem)
        return results

    def _recordings(self) -> list[Pieces]:
        groups = _recordings.grouped(self._run(_recordings.recording_ids, self._files))
        return _recordings.numbered(r for _, r in self._run(_recordings.identified, groups))

    def _plan(self, events: list[str] | None) -> tuple[list[Pieces], list[Part], _dataset.Schemas]:
        recordings = self._recordings()
        files = [part for pieces in recordings for part in pieces.parts]
        surveys = [s for _, s in self._run(_dataset.survey, files, events, self._part_bytes)]
        if not surveys:
            raise Error(f"no file can be read; the last failure: {self.failures[-1].message}")
        samples = {survey.layout: survey.parts[0] for survey in surveys}
        variants = self._run(_dataset.schemas_of, list(samples.values()), events)
        schemas = _dataset.unify(schemas for _, schemas in variants)
        _dataset.check_found(schemas, events)
        parts = [part for survey in surveys for part in survey.parts]
        surveyed = {part.path for part in parts}
        usable = [r for r in recordings if all(part.path in surveyed for part in r.parts)]
        return usable, parts, schemas

    def map(self, function: Callable[[Trace], T]) -> dict[str, T]:
        """function(trace) for each file that can be read, by path."""
        return {part.path: value for part, value in self._run(_apply, self._files, function)}

    def map_parts(self, function: Callable[[Trace], T]) -> dict[str, list[T]]:
        """Like map(), but large files are divided: each Trace iterates one time window."""
        surveys = self._run(_dataset.survey, self._files, [], self._part_bytes)
        parts = [part for _, survey in surveys for part in survey.parts]
        results: dict[str, list[T]] = {}
        for part, value in self._run(_apply, parts, function):
            results.setdefault(part.path, []).append(value)
        return results

    def analyze(
        self, name: str, /, tables: Names | None = None, **options: Option
    ) -> dict[str, pandas.DataFrame]:
        """Run an analysis, such as "latency" or "top", on each recording by itself.

        Gives its tables, or those named, with the rows of all and `host`, `file` and `machine`.
        The options are as for tracecmd.analyze(). Times are nanoseconds, so if some recordings
        have those, one whose clock counts ticks is a failure.
        """
        wanted = None if tables is None else several(tables)
        plain = {key: v if isinstance(v, bool) else several(v) for key, v in options.items()}
        answers = self._run(
            partial(_dataset.answer, name=name, options=plain, tables=wanted), self._recordings()
        )
        if not answers:
            raise Error(f"no file can be analyzed; the last failure: {self.failures[-1].message}")
        has_ns = any(answer.ts_is_ns for _, answer in answers)
        parts: dict[str, list[pyarrow.Table]] = {}
        for pieces, answer in answers:
            if answer.damage:
                self._fail(pieces.path, answer.damage)
            if answer.ts_is_ns != has_ns:
                self._fail(pieces.path, "its clock counts ticks, and the others' nanoseconds")
                continue
            for table, rows in answer.tables.items():
                parts.setdefault(table, []).append(rows)
        return {table: _joined(each) for table, each in parts.items()}

    def worst(self, kind: str = "wakeup", count: int = 10, **options: Option) -> pandas.DataFrame:
        """The worst latencies of one kind on any host, each with the command that shows it."""
        table = {"wakeup": "worst", "timer": "latest"}.get(kind.lower(), "longest")
        rows = self.analyze("latency", table, kind=kind, worst=count, **options)[table]
        rows = rows.sort_values("latency", ascending=False, kind="stable", ignore_index=True)
        return rows.assign(rank=rows.index + 1).head(count)

    def table(self, event: str) -> dask.dataframe.DataFrame:
        """The event's rows from all the files, with the columns `host`, `file` and `machine` added.

        A table of the model, such as "thread_states", has a partition for each recording.

        The files are checked now, so that `failures` is complete, and read when it is computed.
        """
        recordings, parts, schemas = self._plan([event])
        self._run(_dataset.check, parts)
        if _dataset.model_tables_among([event], schemas):
            empty = (
                self.client.submit(_dataset.model_schema, parts[0], event, pure=False)
                .result()
                .empty_table()
            )
            return dask.dataframe.from_map(  # type: ignore[no-any-return]
                partial(_read_model_frame, name=event),
                recordings,
                meta=_frame(empty),
                enforce_metadata=False,
            )
        (schema,) = schemas.values()
        return dask.dataframe.from_map(  # type: ignore[no-any-return]
            partial(_read_frame, event=event, schemas=schemas),
            parts,
            meta=_frame(_dataset.with_origin(schema).empty_table()),
            enforce_metadata=False,
        )

    def to_parquet(self, folder: PathName, events: Names | None = None) -> None:
        """Write the events, by default all, under folder/host=HOST/event=EVENT/.

        The tables of the model are written only if they are named.
        """
        names = None if events is None else several(events)
        place = _dataset.new_folder(Path(folder))
        recordings, parts, schemas = self._plan(names)
        # As the result of a task, this is sent to each worker once and outlives any of them.
        shared = self.client.submit(pickle.loads, pickle.dumps(schemas), pure=False)
        self._run(_dataset.write_partition, parts, names, shared, place)
        if models := _dataset.model_tables_among(names, schemas):
            self._run(_dataset.check, parts)
        for name in models:
            self._run(_dataset.write_model_partition, recordings, name, place)
        for left_by_a_dead_worker in place.glob("*/*/.*.unfinished*"):
            left_by_a_dead_worker.unlink()
