"""The kinds of argument that several calls take, and their forms for the extension."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple, TypeAlias

from . import _native
from .errors import UsageError

PathName: TypeAlias = "str | os.PathLike[str]"
Names: TypeAlias = "str | Iterable[str]"
Numbers: TypeAlias = "int | Iterable[int]"
# Pids or names.
Processes: TypeAlias = "int | str | Iterable[int | str]"
# Nanoseconds, or text as `report --from` takes it: "12.5" or "+20ms".
Time: TypeAlias = "int | str"


class Selection(NamedTuple):
    include: tuple[bytes, ...] = ()
    exclude: tuple[bytes, ...] = ()
    from_ts: int = 0
    to_ts: int = 0
    threads: int = 0
    salvage: bool = False
    processes: tuple[bytes, ...] = ()
    cgroups: tuple[bytes, ...] = ()


def several(value: object) -> list[Any]:
    """One value or many, as a list."""
    if value is None:
        return []
    if isinstance(value, str | bytes) or not isinstance(value, Iterable):
        return [value]
    return list(value)


def encoded(names: Names | None) -> tuple[bytes, ...]:
    return tuple(os.fsencode(name) for name in several(names))


def comma_list(numbers: Numbers | None) -> str | None:
    return None if numbers is None else ",".join(map(str, several(numbers)))


def counted(name: str, number: int) -> int:
    """A count that must fit the library's unsigned int."""
    if not 0 <= number < 2**32:
        raise UsageError(f"{name}={number} is out of range")
    return number


def rules_for(event: str, rules: Names | None) -> Names | None:
    """The rules, where one that starts with a comparison is taken to be about the event."""
    if rules is None:
        return None
    texts = map(os.fsdecode, several(rules))
    return [f"{event}:{t}" if re.match(r"[\s(!]*\w+\s*[=!<>~&]", t) else t for t in texts]


def timestamp(readers: Sequence[_native.Reader], time: Time) -> int:
    if isinstance(time, str):
        return _native.parse_time(tuple(readers), time)
    if not hasattr(time, "__index__"):
        raise TypeError(f"a time is whole nanoseconds or text such as '+1.5s', not {time!r}")
    if not 0 <= time < 2**64:
        raise UsageError(f"the time {time} is out of range")
    return int(time)


def narrowed(
    selection: Selection,
    readers: Sequence[_native.Reader],
    include: Names | None,
    exclude: Names | None,
    start: Time | None,
    end: Time | None,
) -> Selection:
    """The selection with each argument that is given in place of its own."""
    return selection._replace(
        include=selection.include if include is None else encoded(include),
        exclude=selection.exclude if exclude is None else encoded(exclude),
        from_ts=selection.from_ts if start is None else timestamp(readers, start),
        # To the library, an end of 0 is no end.
        to_ts=selection.to_ts if end is None else max(timestamp(readers, end), 1),
    )


def limited(selection: Selection, processes: Processes | None, cgroups: Names | None) -> Selection:
    """Likewise."""
    if processes is not None:
        names = (str(each) if hasattr(each, "__index__") else each for each in several(processes))
        selection = selection._replace(processes=encoded(names))
    return selection if cgroups is None else selection._replace(cgroups=encoded(cgroups))
