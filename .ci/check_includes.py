"""Check that each module includes only those above it in Documentation/architecture.md."""

from __future__ import annotations

import re
import sys
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
PUBLIC = ROOT / "lib/tracecmd/include"
PRIVATE = ROOT / "lib/tracecmd/private"
SEARCH_PATH = [PUBLIC, ROOT / "lib/tracecmd", ROOT / "formats", ROOT, ROOT / "cmd"]
INCLUDE = re.compile(r'\s*#\s*include\s*[<"]([^>"]+)[>"]')
TABLE_ROW = re.compile(r"\| `([^`]+/)` \|([^|]*)\|([^|]*)\|")
HEADER = re.compile(r"`([^`]+\.h)`")

# The folders of headers that each client of the library may use.
CLIENTS = {"cmd/": (PUBLIC, PRIVATE), "python/": (PUBLIC,)}
# These hold only inline code, so a client that uses them needs no private symbol.
INLINE_HEADERS = {
    ROOT / "lib/tracecmd/base" / name
    for name in ("cleanup.h", "controls.h", "embed.h", "list.h", "resources.h", "util.h", "vec.h")
}
STRANGERS = {"formats/trace-dat/", "kernel-agent/"}


def read_modules() -> dict[str, list[Path]]:
    """Each module's folder and its headers elsewhere, from the top of the table down."""
    rows = TABLE_ROW.findall((ROOT / "Documentation/architecture.md").read_text())
    return {
        folder: [path for name in HEADER.findall(public) for path in PUBLIC.glob(f"*/{name}")]
        + [PRIVATE / name for name in HEADER.findall(private)]
        for folder, public, private in rows
    }


def within(path: Path, folders: tuple[Path, ...]) -> bool:
    return any(path.is_relative_to(folder) for folder in folders)


def module_of(path: Path, modules: dict[str, list[Path]]) -> str | None:
    for folder, headers in modules.items():
        if path.is_relative_to(ROOT / folder) or path in headers:
            return folder
    return None


def includes(source: Path) -> Iterator[tuple[int, Path]]:
    """The project's own headers that the source names, with their line numbers."""
    for number, line in enumerate(source.read_text().splitlines(), 1):
        if match := INCLUDE.match(line):
            places = [folder / match[1] for folder in (source.parent, *SEARCH_PATH)]
            if header := next((place for place in places if place.is_file()), None):
                yield number, header.resolve()


def objection(source: Path, header: Path, modules: dict[str, list[Path]]) -> str | None:
    user, used = module_of(source, modules), module_of(header, modules)
    order = list(modules)
    if user is None or used is None:
        return "one of the two belongs to no module"
    if source.is_relative_to(PUBLIC) and not header.is_relative_to(PUBLIC):
        return "a public header may not need a private one"
    if source.is_relative_to(PRIVATE) and not within(header, (PUBLIC, PRIVATE)):
        return "a header for cmd/ may not need a module's own"
    if user == used:
        return None
    if user in CLIENTS and not within(header, CLIENTS[user]) and header not in INLINE_HEADERS:
        return f"{user} may not use this part of the library"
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
