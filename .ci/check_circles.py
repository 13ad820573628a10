"""Check that no source files call each other in a circle, going by their objects' symbols.

usage: check_circles.py OBJECT_FOLDER OBJECT...
"""

from __future__ import annotations

import subprocess
import sys
from collections import defaultdict
from pathlib import Path


def files(folder: str, names: str) -> frozenset[str]:
    return frozenset(f"{folder}/{name}.c" for name in names.split())


# True recursion, which no move can cut.
RECURSIVE = {
    # The parser of print formats: blocks, calls, tables and typeof() hold expressions in turn.
    files("lib/tracecmd/print", "block calls compile macros parse tables types"),
    # A format's argument can be a format with arguments, as trace_seq_printf() makes one.
    files("lib/tracecmd/print", "eval program"),
}

# For each file, the files that it uses, and through which symbols.
Uses = dict[str, dict[str, list[str]]]


def read_uses(folder: Path, objects: list[str]) -> Uses:
    command = ["nm", "--extern-only", "--portability", "--print-file-name", *objects]
    owners: dict[str, str] = {}
    needs: list[tuple[str, str]] = []
    for line in subprocess.check_output(command, text=True).splitlines():
        path, _, entry = line.partition(": ")
        symbol, kind = entry.split()[:2]
        source = str(Path(path).relative_to(folder).with_suffix(".c"))
        if kind == "U":
            needs.append((source, symbol))
        else:
            owners[symbol] = source
    uses: Uses = defaultdict(lambda: defaultdict(list))
    for source, symbol in needs:
        if symbol in owners:
            uses[source][owners[symbol]].append(symbol)
    return uses


def reachable(uses: Uses, start: str) -> set[str]:
    found: set[str] = set()
    pending = [start]
    while pending:
        new = uses.get(pending.pop(), {}).keys() - found
        found |= new
        pending += new
    return found


def circles(uses: Uses) -> set[frozenset[str]]:
    """The largest sets of files in which each reaches all the others."""
    reach = {source: reachable(uses, source) for source in uses}
    return {
        frozenset(other for other in reached if source in reach.get(other, ()))
        for source, reached in reach.items()
        if source in reached
    }


def main(folder: str, *objects: str) -> int:
    uses = read_uses(Path(folder), list(objects))
    found = circles(uses)
    for circle in sorted(found - RECURSIVE, key=sorted):
        print("these files use each other in a circle:")
        for source in sorted(circle):
            for other in sorted(circle & uses[source].keys()):
                print(f"  {source} -> {other}: {' '.join(uses[source][other])}")
    for circle in sorted(RECURSIVE - found, key=sorted):
        print(f"no longer a circle, so take it off the list: {' '.join(sorted(circle))}")
    return int(found != RECURSIVE)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
