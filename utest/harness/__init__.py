"""What the command tests, the guest tests and the benchmarks share."""

from .debian import debian_tree, new_stock, run_in_tree
from .guest import Guest
from .isolation import hide_tracefs
from .paths import BUILD, FIXTURES, PROGRAMS, ROOT, STOCK, TRACE_CMD, shared_file, shared_traces
from .process import Result, ours, run, stock, wait_for

__all__ = [
    "BUILD",
    "FIXTURES",
    "PROGRAMS",
    "ROOT",
    "STOCK",
    "TRACE_CMD",
    "Guest",
    "Result",
    "debian_tree",
    "new_stock",
    "ours",
    "run",
    "run_in_tree",
    "shared_file",
    "shared_traces",
    "stock",
    "wait_for",
]

hide_tracefs()
