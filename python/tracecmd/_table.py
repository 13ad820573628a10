"""Columns, offered through Arrow's PyCapsule interface."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

from . import _native
from ._text import printable


class Table:
    """Typed columns, for pyarrow, pandas, Polars, DuckDB or any other Arrow consumer.

    It can be read any number of times, even after its Trace is closed.
    """

    def __init__(
        self,
        name: str,
        stream: Callable[[], object],
        schema: Callable[[], object] | None = None,
        reader: _native.Reader | None = None,
    ) -> None:
        self.name = name
        self._reader = reader
        self._schema = schema
        self._stream = stream

    def __arrow_c_schema__(self) -> object:
        return self._schema() if self._schema else _native.stream_schema(self._stream())

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self._stream()

    def __repr__(self) -> str:
        return printable(f"<tracecmd.{type(self).__name__} {self.name}>")

    def _deliver_warnings(self) -> None:
        if self._reader is not None:
            self._reader.deliver_warnings()

    def to_arrow(self) -> Any:
        """A pyarrow.Table."""
        import pyarrow

        table = pyarrow.RecordBatchReader.from_stream(self).read_all()
        self._deliver_warnings()
        return table

    def to_pandas(self) -> Any:
        """A pandas.DataFrame. It needs pyarrow too."""
        return self.to_arrow().to_pandas()

    def to_polars(self) -> Any:
        """A polars.DataFrame."""
        import polars

        frame = polars.DataFrame(self)
        self._deliver_warnings()
        return frame


class Batch(Table):
    """Some consecutive rows of a table, in memory."""

    def __init__(self, name: str, reader: _native.Reader, index: int, batch: _native.Batch) -> None:
        stream = partial(reader.batches_stream, index, (batch,))
        super().__init__(name, stream, partial(reader.schema, index), reader)
        self._index = index
        self._batch = batch

    def __arrow_c_array__(self, requested_schema: object = None) -> tuple[object, object]:
        return self.__arrow_c_schema__(), self._batch.array()

    def __len__(self) -> int:
        return len(self._batch)
