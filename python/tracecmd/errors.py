"""What the package raises. A failure of the operating system is a plain OSError."""

import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar


class Error(Exception):
    """The base of all the others."""


class UsageError(Error, ValueError):
    """A bad filter, time or other argument."""


class NotFoundError(Error, LookupError):
    """No event, field, buffer or function has that name."""


class FileFormatError(Error):
    """The file is not a trace, or not a whole one."""


class DamagedFileError(FileFormatError):
    """Part of the trace is unreadable. It is raised after all that survives has been given."""


class FieldError(Error):
    """A field does not hold what was asked of it."""


class TraceWarning(UserWarning):
    """Something to know that did not stop the call, such as a recording that was cut short."""


_collector: ContextVar[list[str] | None] = ContextVar("collector", default=None)


@contextmanager
def collected_warnings() -> Iterator[list[str]]:
    """Gather this thread's TraceWarnings as text, in place of issuing them."""
    heard: list[str] = []
    token = _collector.set(heard)
    try:
        yield heard
    finally:
        _collector.reset(token)


def warn(message: str) -> None:
    """Issue a TraceWarning at the line that called into the package."""
    if (heard := _collector.get()) is not None:
        heard.append(message)
        return
    level, frame = 1, sys._getframe()
    while frame.f_back and frame.f_globals.get("__package__") == __package__:
        level, frame = level + 1, frame.f_back
    warnings.warn(message, TraceWarning, stacklevel=level)
