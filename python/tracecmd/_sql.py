"""SQL over traces, through DuckDB, which streams the tables that a query names."""

from __future__ import annotations

import contextlib
import csv
import io
import json
import re
from collections.abc import Iterator
from typing import Any, TextIO

import duckdb

from ._files import field_columns
from ._part import Part
from ._recordings import Pieces, is_task_column, model_table
from ._result import MODEL_TABLES
from ._text import csv_text, printable
from ._trace import Trace
from .errors import Error, NotFoundError

_IDENTITY = ("tgid", "ppid", "ns_pid", "cgroup")


def _literal(text: str) -> str:
    return "'" + text.encode(errors="replace").decode().replace("'", "''") + "'"


def _identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def _lookup(column: str, values: dict[str, str]) -> str:
    """An expression that maps the column's text to other text."""
    distinct = set(values.values())
    if len(distinct) <= 1:
        return _literal(distinct.pop()) if distinct else "NULL::VARCHAR"
    cases = (f"WHEN {_literal(key)} THEN {_literal(value)}" for key, value in values.items())
    return f"CASE {column} {' '.join(cases)} END"


def _create_view(database: duckdb.DuckDBPyConnection, name: str, selects: list[str]) -> None:
    database.execute(f"CREATE VIEW {_identifier(name)} AS {' UNION ALL BY NAME '.join(selects)}")


def _extra_columns(trace: Trace, key: str, words: set[str]) -> list[str]:
    """Those of the query's words that the event's table can have as extra columns."""
    fields = {field.name.lower() for field in trace.formats[key].fields}
    found = []
    for word in sorted(words - fields):
        if word.endswith(("_symbol", "_letter")) or word.removeprefix("common_") in _IDENTITY:
            with contextlib.suppress(NotFoundError):
                trace.table(key, extra_columns=word)
                found.append(word)
    return found


def _define_events(database: duckdb.DuckDBPyConnection, query: str, parts: list[Part]) -> None:
    words = set(re.findall(r"\w+", query.lower()))
    sources: dict[str, list[str]] = {}
    for number, part in enumerate(parts):
        with part.open(salvage=True) as trace:
            for key, format in trace.formats.items():
                if format.name.lower() not in words:
                    continue
                source = f"trace{number}_{format.id}"
                extras = _extra_columns(trace, key, words)
                database.register(source, trace.table(key, extra_columns=extras))
                names = field_columns(trace, database.table(source).columns)
                columns = [
                    *(f"{_identifier(old)} AS {_identifier(new)}" for old, new in names.items()),
                    f"{_lookup('buffer', {b: m.host for b, m in part.machines})} AS host",
                    f"{_literal(part.path)} AS file",
                    f"{_lookup('buffer', {b: m.name for b, m in part.machines})} AS machine",
                ]
                select = f"SELECT {', '.join(columns)} FROM {source}"
                sources.setdefault(format.name, []).append(select)
    for event, selects in sources.items():
        _create_view(database, event, selects)


def _define_model(database: duckdb.DuckDBPyConnection, name: str, recordings: list[Pieces]) -> None:
    selects = []
    for number, pieces in enumerate(recordings):
        source = f"recording{number}_{name}"
        database.register(source, model_table(pieces, name, salvage=True))
        tasks = filter(is_task_column, database.table(source).columns)
        machine = _lookup(f"{source}.machine", {m.modelled_as: m.name for m in pieces.machines})
        host = _lookup(f"{source}.machine", {m.modelled_as: m.host for m in pieces.machines})
        changed = [
            f"{machine} AS machine",
            *(f"{t} + {pieces.first_task}::UBIGINT AS {t}" for t in tasks),
        ]
        selects.append(
            f"SELECT * REPLACE ({', '.join(changed)}), {host} AS host,"
            f" {_literal(pieces.path)} AS file FROM {source}"
        )
    _create_view(database, name, selects)


def _missing_table(error: duckdb.Error) -> str | None:
    missing = re.search(r"Table with name (\w+) does not exist", str(error))
    return missing[1] if missing else None


def _run(
    database: duckdb.DuckDBPyConnection, statement: str, recordings: list[Pieces]
) -> duckdb.DuckDBPyRelation | None:
    """A model table is computed when DuckDB finds it missing, which is before anything runs."""
    undefined = set(MODEL_TABLES)
    while True:
        try:
            return database.sql(statement)
        except duckdb.CatalogException as error:
            name = (_missing_table(error) or "").lower()
            if name not in undefined:
                raise
        undefined.remove(name)
        _define_model(database, name, recordings)


def _rows(result: duckdb.DuckDBPyRelation) -> Iterator[tuple[Any, ...]]:
    while rows := result.fetchmany(4096):
        yield from rows


def _plain(value: object) -> str:
    return value.hex() if isinstance(value, bytes) else str(value)


def _cell(value: object) -> object:
    if isinstance(value, str):
        return csv_text(value)
    return _plain(value) if isinstance(value, bytes) else value


def _show(result: duckdb.DuckDBPyRelation, format: str, out: TextIO) -> None:
    if format == "table":
        with contextlib.redirect_stdout(io.StringIO()) as table:
            result.show(max_rows=10**9, max_width=10_000)
        out.write(printable(table.getvalue()))
    elif format == "csv":
        writer = csv.writer(out, lineterminator="\n")
        writer.writerow(map(csv_text, result.columns))
        writer.writerows(map(_cell, row) for row in _rows(result))
    else:
        names = result.columns
        for row in _rows(result):
            print(json.dumps(dict(zip(names, row, strict=True)), default=_plain), file=out)


def _list_tables(database: duckdb.DuckDBPyConnection, parts: list[Part]) -> duckdb.DuckDBPyRelation:
    """SHOW TABLES. DuckDB's own would list only those that the query names."""
    names: set[str] = set(MODEL_TABLES)
    for part in parts:
        with part.open() as trace:
            names.update(format.name for format in trace.formats.values())
    return database.sql("SELECT unnest(?) AS name", params=[sorted(names)])


def run_query(query: str, recordings: list[Pieces], format: str, out: TextIO) -> bool:
    """Answers from all that survives of the traces. Returns whether it read any events."""
    parts = [part for each in recordings for part in each.parts]
    try:
        with duckdb.connect() as database:
            if re.fullmatch(r"\s*show\s+tables[\s;]*", query, re.IGNORECASE):
                _show(_list_tables(database, parts), format, out)
                return False
            _define_events(database, query, parts)
            result = None
            for statement in database.extract_statements(query):
                if result is not None:
                    result.execute()
                result = _run(database, statement.query, recordings)
            if result is not None:
                _show(result, format, out)
            return bool(database.sql("FROM duckdb_views() WHERE NOT internal").fetchall())
    except duckdb.Error as error:
        if name := _missing_table(error):
            # Our error offers the nearest events, where DuckDB's offers its own tables.
            with parts[0].open() as trace:
                trace.format(name)
        raise Error(printable(str(error))) from error
