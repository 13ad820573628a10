"""Read, edit and record Linux ftrace trace.dat files.

    with tracecmd.Trace("trace.dat") as trace:
        for event in trace.events("sched_switch"):
            print(event.ts, event["next_comm"])

tracecmd.fleet does the same over many files, on Dask.
"""

from . import _native
from ._analysis import analyses, analyze, diff
from ._edit import index, merge, redact, split
from ._native import Event
from ._record import Recording, record
from ._result import Result, ResultTable
from ._table import Batch, Table
from ._trace import Field, Format, Loss, Trace
from .errors import (
    DamagedFileError,
    Error,
    FieldError,
    FileFormatError,
    NotFoundError,
    TraceWarning,
    UsageError,
)

__version__ = _native.version

__all__ = [
    "Batch",
    "DamagedFileError",
    "Error",
    "Event",
    "Field",
    "FieldError",
    "FileFormatError",
    "Format",
    "Loss",
    "NotFoundError",
    "Recording",
    "Result",
    "ResultTable",
    "Table",
    "Trace",
    "TraceWarning",
    "UsageError",
    "analyses",
    "analyze",
    "diff",
    "index",
    "merge",
    "record",
    "redact",
    "split",
]
