"""Analyses of one trace or several."""

from __future__ import annotations

import os
from collections.abc import Iterable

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
    limited,
    narrowed,
)
from ._result import Option, Result, checked_result, option_words, run_analysis


def _open_all(files: PathName | Iterable[PathName]) -> list[_native.Reader]:
    # Its imports would add a fifth to the time that this package takes to load.
    from ._files import find_traces

    return [_native.open(os.fsencode(path)) for path in find_traces(files)]


def analyses() -> list[str]:
    """The names that analyze() takes."""
    return _native.analyses()


def analyze(
    name: str,
    files: PathName | Iterable[PathName],
    /,
    filter: Names | None = None,
    *,
    exclude: Names | None = None,
    start: Time | None = None,
    end: Time | None = None,
    processes: Processes | None = None,
    cgroups: Names | None = None,
    cpus: Numbers | None = None,
    salvage: bool = False,
    threads: int = 0,
    **options: Option,
) -> Result:
    """Run an analysis, such as "latency", over the files together.

    files: paths, globs, and folders to search. The pieces of a recording give the whole's answer.
    options: the analysis's own. True gives a flag, and a list repeats the option.

    The other arguments are as for Trace. A time such as "+1s" counts from the earliest event.
    """
    readers = _open_all(files)
    everything = Selection(threads=counted("threads", threads), salvage=salvage)
    everything = limited(everything, processes, cgroups)
    selection = narrowed(everything, readers, filter, exclude, start, end)
    return run_analysis(name, readers, selection, cpus, options)


def diff(
    before: PathName | Iterable[PathName],
    after: PathName | Iterable[PathName],
    /,
    filter: Names | None = None,
    *,
    exclude: Names | None = None,
    start: Time | None = None,
    end: Time | None = None,
    processes: Processes | None = None,
    cgroups: Names | None = None,
    cpus: Numbers | None = None,
    salvage: bool = False,
    threads: int = 0,
    **options: Option,
) -> Result:
    """Rank what changed between two traces, as `trace-cmd diff` does.

    before, after: each a file, or the pieces of one recording.
    options: such as min_change="10%", or fail_on="wakeup.p99 > +20%", whose outcome is in the
        table "checks".

    The other arguments are as for analyze(), and apply to each trace by itself.
    """
    old, new = tuple(_open_all(before)), tuple(_open_all(after))
    everything = Selection(threads=counted("threads", threads), salvage=salvage)
    everything = limited(everything, processes, cgroups)
    first, second = (narrowed(everything, side, filter, exclude, start, end) for side in (old, new))
    outcome = _native.diff(old, first, new, second, comma_list(cpus), tuple(option_words(options)))
    return checked_result("diff", outcome, old + new, salvage)
