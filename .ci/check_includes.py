"""Check that each module includes only those above it in Documentation/architecture.md."""

from __future__ import annotations

import re
import sys
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
PUBLIC = ROOT / "lib/tracecmd/include"
SEARCH_PATH = [PUBLIC, ROOT / "lib/tracecmd", ROOT / "formats", ROOT, ROOT / "cmd"]
INCLUDE = re.compile(r'\s*#\s*include\s*[<"]([^>"]+)[>"]')
TABLE_ROW = re.compile(r"\| `([^`]+/)` \|([^|]*)\|")

CLIENTS = {"cmd/", "python/"}
# These hold only inline code, so a client that uses them needs no private symbol.
INLINE_HEADERS = {
    ROOT / "lib/tracecmd/base" / name for name in ("cleanup.h", "embed.h", "util.h", "vec.h")
}
STRANGERS = {"formats/trace-dat/", "kernel-agent/"}


def read_modules() -> dict[str, list[str]]:
    """Each module's folder and public headers, from the top of the table down."""
    rows = TABLE_ROW.findall((ROOT / "Documentation/architecture.md").read_text())
    return {folder: re.findall(r"`([^`]+\.h)`", headers) for folder, headers in rows}


def module_of(path: Path, modules: dict[str, list[str]]) -> str | None:
    for folder, headers in modules.items():
        if path.is_relative_to(ROOT / folder):
            return folder
        if path.is_relative_to(PUBLIC) and path.name in headers:
            return folder
    return None


def includes(source: Path) -> Iterator[tuple[int, Path]]:
    """The project's own headers that the source names, with their line numbers."""
    for number, line in enumerate(source.read_text().splitlines(), 1):
        if match := INCLUDE.match(line):
            places = [folder / match[1] for folder in (source.parent, *SEARCH_PATH)]
            if header := next((place for place in places if place.is_file()), None):
                yield number, header.resolve()


def objection(source: Path, header: Path, modules: dict[str, list[str]]) -> str | None:
    user, used = module_of(source, modules), module_of(header, modules)
    order = list(modules)
    if user is None or used is None:
        return "one of the two belongs to no module"
    if source.is_relative_to(PUBLIC) and not header.is_relative_to(PUBLIC):
        return "a public header may not need a private one"
    if user == used:
        return None
    if user in CLIENTS and not header.is_relative_to(PUBLIC) and header not in INLINE_HEADERS:
        return f"{user} may use only the public API"
    if {user, used} == STRANGERS:
        return f"{user} and {used} may not use each other"
    if order.index(used) > order.index(user):
        return f"{user} may not use {used}, which is below it"
    return None


def main() -> int:
    modules = read_modules()
    folders = [ROOT / name for name in ("lib", "formats", "kernel-agent", "cmd", "python")]
    failed = False
    for source in sorted(path for folder in folders for path in folder.rglob("*.[ch]")):
        for number, header in includes(source):
            if reason := objection(source, header, modules):
                print(f"{source.relative_to(ROOT)}:{number}: {header.relative_to(ROOT)}: {reason}")
                failed = True
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
