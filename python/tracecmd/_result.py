"""Running an analysis, and the tables that it gives."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import Any, TypeAlias

from . import _native
from ._arguments import Names, Numbers, Selection, comma_list, several
from ._table import Table
from .errors import DamagedFileError, warn

Option: TypeAlias = "bool | int | Names | None"

# These can be read as the tables of events are.
MODEL_TABLES = ("tasks", "thread_states", "spans", "gaps")


class ResultTable(Table):
    """A table of an analysis, in memory. What the trace does not tell is null."""

    def __init__(self, result: _native.Result, name: str | None) -> None:
        name, self._count = result.find(name)
        super().__init__(name, partial(result.stream, name))
        self._result = result

    def __len__(self) -> int:
        return self._count

    def rows(self) -> list[dict[str, Any]]:
        """A dict for each row. This needs no other package."""
        return self._result.rows(self.name)

    def to_pandas(self) -> Any:
        """A pandas.DataFrame, whose integers stay exact where some are null. It needs pyarrow."""
        import pandas
        import pyarrow

        nullable = {
            pyarrow.int64(): pandas.Int64Dtype(),
            pyarrow.uint64(): pandas.UInt64Dtype(),
            pyarrow.bool_(): pandas.BooleanDtype(),
        }
        return self.to_arrow().to_pandas(types_mapper=nullable.get)


class Result(Mapping[str, ResultTable]):
    """The tables of an analysis, by name. It needs none of the traces to stay open."""

    def __init__(self, name: str, result: _native.Result) -> None:
        self.name = name
        # Whether its times and durations are nanoseconds, and not a clock's ticks.
        self.ts_is_ns = result.ts_is_ns()
        self._result = result

    @property
    def main(self) -> ResultTable:
        """The only table, or the one that the command writes as CSV."""
        return ResultTable(self._result, None)

    def __getitem__(self, name: str) -> ResultTable:
        if name not in self._result.names():
            raise KeyError(f"{self.name} has no table {name!r}; there are: {', '.join(self)}")
        return ResultTable(self._result, name)

    def __iter__(self) -> Iterator[str]:
        return iter(self._result.names())

    def __len__(self) -> int:
        return len(self._result.names())

    def __repr__(self) -> str:
        return f"<tracecmd.Result {self.name}: {', '.join(self)}>"


def option_words(options: Mapping[str, Option]) -> Iterator[bytes]:
    for name, value in options.items():
        if value is True:
            yield os.fsencode(name)
        elif value is not False:
            yield from (os.fsencode(f"{name}={each}") for each in several(value))


def checked_result(
    name: str,
    outcome: tuple[_native.Result, str | None],
    readers: Sequence[_native.Reader],
    salvage: bool,
) -> Result:
    """The result, after the readers' warnings. Damage raises, unless it is to be salvaged."""
    result, damage = outcome
    for reader in readers:
        reader.deliver_warnings()
    if damage is not None:
        if not salvage:
            raise DamagedFileError(damage)
        warn(damage)
    return Result(name, result)


def run_analysis(
    name: str,
    readers: Sequence[_native.Reader],
    selection: Selection,
    cpus: Numbers | None,
    options: Mapping[str, Option],
) -> Result:
    words = tuple(option_words(options))
    outcome = _native.analyze(tuple(readers), selection, comma_list(cpus), name, words)
    return checked_result(name, outcome, readers, selection.salvage)


def machine_rows(readers: Sequence[_native.Reader]) -> list[dict[str, Any]]:
    """The table `machines`. Damage is left to whatever reads the events."""
    result, _ = _native.analyze(tuple(readers), Selection(threads=1), None, "machines", ())
    return result.rows(None)
