"""Convert traces to Parquet, or query them with SQL.

examples:
  python -m tracecmd parquet trace.dat -o tables
  python -m tracecmd sql "SELECT next_comm, count(*) FROM sched_switch GROUP BY 1" trace.dat
"""

from __future__ import annotations

import argparse
import functools
import itertools
import os
import resource
import signal
import sys
import warnings
from pathlib import Path

from . import _native
from ._files import find_traces, is_pipe
from ._part import Part
from ._recordings import Pieces, check_window, grouped, identified, numbered, recording_ids
from ._text import printable
from .errors import DamagedFileError, Error, FileFormatError, NotFoundError, UsageError


@functools.cache
def _complain(message: str) -> None:
    """Says each thing once, however many passes over a file meet it."""
    print(printable(f"tracecmd: {message}"), file=sys.stderr)


def _fail(error: Exception) -> int:
    """Returns the exit status that trace-cmd would have."""
    _complain(str(error))
    statuses: dict[type, int] = {UsageError: 2, DamagedFileError: 3}
    return statuses.get(type(error), 1)


def _parts(options: argparse.Namespace) -> list[Part]:
    return [
        Part(
            path,
            tuple(options.filter),
            options.start,
            options.end,
            piped=_native.open(os.fsencode(path)) if is_pipe(path) else None,
        )
        for path in find_traces(options.traces)
    ]


def _recordings(options: argparse.Namespace) -> tuple[list[Pieces], int]:
    """Those of the files that open, and the exit status that the others call for."""
    status, readable = 0, []
    for part in _parts(options):
        try:
            readable.append((part, recording_ids(part)))
        except (FileFormatError, OSError) as error:
            status = _fail(error)
    recordings = numbered(map(identified, grouped(readable)))
    if options.start or options.end:
        _warn_of_empty_window(recordings)
    return recordings, status


def _warn_of_empty_window(recordings: list[Pieces]) -> None:
    misses = []
    for pieces in recordings:
        try:
            check_window(pieces)
            return
        except NotFoundError as error:
            misses.append(str(error))
        except DamagedFileError:
            return
    if misses:
        _complain(misses[0])


def _partitioned(options: argparse.Namespace) -> int:
    from .fleet import Fleet

    with Fleet(
        options.traces,
        options.scheduler,
        filter=options.filter,
        start=options.start,
        end=options.end,
    ) as fleet:
        fleet.to_parquet(options.output, options.event)
        return 1 if fleet.failures else 0


def _parquet(options: argparse.Namespace) -> int:
    if options.partitioned or options.scheduler:
        return _partitioned(options)

    from . import _dataset

    events = options.event
    recordings, status = _recordings(options)
    if not recordings:
        return status
    surveys = [_dataset.survey(part, events, None) for each in recordings for part in each.parts]
    samples = {survey.layout: survey.parts[0] for survey in surveys}
    schemas = _dataset.unify(_dataset.schemas_of(part, events) for part in samples.values())
    _dataset.check_found(schemas, events)
    models = _dataset.model_tables_among(events, schemas)
    folder = _dataset.new_folder(options.output)
    with _dataset.ParquetFiles(survey.parts[0] for survey in surveys) as files:
        for survey in surveys:
            try:
                for event, batch in _dataset.rows(survey.parts[0], events, schemas):
                    files.write(folder / f"{_dataset.safe_name(event)}.parquet", batch)
                if models:
                    _dataset.check(survey.parts[0])
            except FileFormatError as error:
                status = _fail(error)
        for name, pieces in itertools.product(models, recordings):
            for batch in _dataset.model_rows(pieces, name):
                files.write(folder / f"{name}.parquet", batch)
    return status


def _has_losses(part: Part) -> bool:
    """Reads the part's window, and so raises if that is damaged."""
    with part.open() as trace:
        return bool(trace.losses() or trace._reader.metadata()["dropped"])


def _sql(options: argparse.Namespace) -> int:
    from ._sql import run_query

    # DuckDB makes the files of COPY ... TO, and those that it spills to, by itself.
    if not os.environ.get("TRACE_CMD_FILE_MODE"):
        os.umask(0o077)
    form = "table" if options.format == "text" else options.format
    recordings, status = _recordings(options)
    if not recordings or not run_query(options.query, recordings, form, sys.stdout):
        return status
    sys.stdout.flush()
    for part in (part for pieces in recordings for part in pieces.parts):
        try:
            if _has_losses(part):
                _complain(f"{part.path}: events were lost, so the tables lack rows")
                status = status or (4 if options.fail_on_loss else 0)
        except DamagedFileError as error:
            status = _fail(error)
    return status


def _options(words: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        "python -m tracecmd",
        description=__doc__,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    parquet = commands.add_parser("parquet", help="write FOLDER/EVENT.parquet for each event")
    parquet.set_defaults(run=_parquet)
    parquet.add_argument("-o", "--output", required=True, type=Path, metavar="FOLDER")
    parquet.add_argument(
        "-e", "--event", action="append", help="only this event, or table of the model; repeatable"
    )
    parquet.add_argument(
        "--partitioned", action="store_true", help="write FOLDER/host=*/event=*/, using Dask"
    )
    parquet.add_argument("--scheduler", metavar="ADDRESS", help="the same, on this Dask cluster")

    sql = commands.add_parser("sql", help="run a DuckDB query, over the events and the model")
    sql.set_defaults(run=_sql)
    sql.add_argument("query")
    sql.add_argument("--format", choices=["table", "text", "csv", "json"], default="table")
    sql.add_argument("--fail-on-loss", action="store_true", help="exit with 4 if events were lost")

    for command in (parquet, sql):
        command.add_argument(
            "traces", nargs="*", default=["trace.dat"], help="files and folders (trace.dat)"
        )
        command.add_argument(
            "-F", "--filter", action="append", default=[], help="a rule, as for trace-cmd report"
        )
        command.add_argument("--from", dest="start", metavar="TIME", help="seconds, or as +1.5s")
        command.add_argument("--to", dest="end", metavar="TIME")
    # Only a parser without subcommands lets files follow the flags that follow the query.
    if words and words[0] in commands.choices:
        return commands.choices[words[0]].parse_intermixed_args(words[1:])
    return parser.parse_args(words)


def main() -> int:
    options = _options(sys.argv[1:])
    warnings.showwarning = lambda message, *where, **more: _complain(str(message))
    # A query keeps every trace open, and the pieces of a recording are opened together.
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    if options.run is _sql:
        signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    try:
        return int(options.run(options))
    except ModuleNotFoundError as error:
        package = str(error.name).partition(".")[0]
        install = f"{sys.executable} -m pip install {package}"
        _complain(f"this needs the Python package '{package}'; install it with `{install}`")
    except (Error, OSError) as error:
        return _fail(error)
    return 1


if __name__ == "__main__":
    sys.exit(main())
