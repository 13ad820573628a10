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

from ._files import Part, field_column, host_of
from ._text import csv_text, printable
from .errors import Error


def _literal(text: str) -> str:
    return "'" + text.encode(errors="replace").decode().replace("'", "''") + "'"


def _identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def _define_views(database: duckdb.DuckDBPyConnection, query: str, parts: list[Part]) -> None:
    words = set(re.findall(r"\w+", query.lower()))
    sources: dict[str, list[str]] = {}
    for number, part in enumerate(parts):
        with part.open() as trace:
            for key, format in trace.formats.items():
                if format.name.lower() not in words:
                    continue
                source = f"trace{number}_{format.id}"
                database.register(source, trace.table(key))
                names = database.table(source).columns
                columns = [
                    f"{_identifier(name)} AS {_identifier(field_column(name))}" for name in names
                ]
                columns += [f"{_literal(host_of(trace))} AS host", f"{_literal(part.path)} AS file"]
                select = f"SELECT {', '.join(columns)} FROM {source}"
                sources.setdefault(format.name, []).append(select)
    for event, selects in sources.items():
        database.execute(f'CREATE VIEW "{event}" AS {" UNION ALL BY NAME ".join(selects)}')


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


def _list_events(database: duckdb.DuckDBPyConnection, parts: list[Part]) -> duckdb.DuckDBPyRelation:
    """SHOW TABLES. DuckDB's own would list only the events that the query names."""
    names: set[str] = set()
    for part in parts:
        with part.open() as trace:
            names.update(format.name for format in trace.formats.values())
    return database.sql("SELECT unnest(?) AS name", params=[sorted(names)])


def _raise_for_unknown_event(message: str, part: Part) -> None:
    """Our error offers the nearest events, where DuckDB's offers its own tables."""
    if unknown := re.search(r"Table with name (\w+) does not exist", message):
        with part.open() as trace:
            trace.format(unknown[1])


def run_query(query: str, parts: list[Part], format: str, out: TextIO) -> None:
    try:
        with duckdb.connect() as database:
            if re.fullmatch(r"\s*show\s+tables[\s;]*", query, re.IGNORECASE):
                _show(_list_events(database, parts), format, out)
                return
            _define_views(database, query, parts)
            if (result := database.sql(query)) is not None:
                _show(result, format, out)
    except duckdb.Error as error:
        _raise_for_unknown_event(str(error), parts[0])
        raise Error(printable(str(error))) from error
