"""The library's ABI as lines of text, from its public headers and its symbol table.

usage: make check-abi       fail if a line of the baseline no longer holds
       make abi-baseline    at a release, write the baseline anew

Additions only add lines, so they pass, except for a member that starts in the padding at the end
of a released structure. Offsets and sizes are given for each of TARGETS, so the lines are the same
on every architecture.
"""

import json
import re
import sys

from .clients import pkg_config
from .paths import BUILD, ROOT
from .process import run

HEADERS = ROOT / "lib/tracecmd/include"
LIBRARY = BUILD / "lib/libtracecmd.so.1"
BASELINE = ROOT / "lib/tracecmd/libtracecmd.abi"
OURS = re.compile(r"(tcmd|tracecmd)_|Arrow")
# These carry no size but may grow, since only the library allocates them, one at a time.
LIBRARY_ALLOCATES = {"tcmd_record", "tcmd_record_totals"}

# Between them they have every alignment of pointers and of 64-bit numbers that Linux commonly has.
TARGETS = ("x86_64-linux-gnu", "arm-linux-gnueabihf", "i386-linux-gnu")


def _declarations(headers):
    source = "".join(f'#include "{header}"\n' for header in sorted(headers.glob("*/*.h")))
    flags = [flag for flag in pkg_config("libtracefs") if flag.startswith("-I")]
    flags += [f"-I{headers}", "-D_GNU_SOURCE", "-fsyntax-only", "-Xclang", "-ast-dump=json"]
    tree = json.loads(run("clang", *flags, "-x", "c", "-", input=source.encode()).raw)
    return [node for node in tree["inner"] if OURS.match(node.get("name", ""))]


def _children(node, kind):
    return [child for child in node.get("inner", ()) if child["kind"] == kind]


def _member(field):
    # The type of an anonymous union is its place in the source; its members are listed instead.
    return re.sub(r" ?\((anonymous|unnamed).*", "", field["type"]["qualType"])


def _structure(node, name):
    fields = _children(node, "FieldDecl")
    for position, field in enumerate(fields):
        yield f"member {name}[{position}] {field.get('name', '-')}: {_member(field)}"
    for position, inner in enumerate(_children(node, "RecordDecl")):
        yield from _structure(inner, f"{name}.{position}")
    if fields and fields[0].get("name") != "size" and name not in LIBRARY_ALLOCATES:
        yield f"fixed {name}: {len(fields)} members"


def _value(node):
    return int(node["value"]) if "value" in node else _value(node["inner"][0])


def _enumeration(node):
    value = -1
    for constant in _children(node, "EnumConstantDecl"):
        given = [child for child in constant.get("inner", ()) if child["kind"] != "FullComment"]
        value = _value(given[0]) if given else value + 1
        yield f"constant {constant['name']} = {value}"


def _layouts(headers, target):
    """For each structure, its size and then its members' offsets, in bytes."""
    source = "".join(f'#include "{header}"\n' for header in sorted(headers.glob("tracereel/*.h")))
    flags = [f"--target={target}", "-ffreestanding", "-nostdlibinc", f"-I{headers}"]
    for dump in ("complete", "simple"):
        flags += ["-Xclang", f"-fdump-record-layouts-{dump}"]
    text = run("clang", *flags, "-fsyntax-only", "-x", "c", "-", input=source.encode()).out
    found = re.findall(r"Type: struct (\w+)\n.*? Size:(\d+).*?FieldOffsets: \[(.*?)\]", text, re.S)
    return {
        name: [int(bits) // 8 for bits in (size, *offsets.split(", "))]
        for name, size, offsets in found
        if OURS.match(name)
    }


def _layout_lines(headers):
    layouts = [_layouts(headers, target) for target in TARGETS]
    for name in layouts[0]:
        sizes, *offsets = zip(*(layout[name] for layout in layouts), strict=True)
        yield f"size {name}: {' '.join(map(str, sizes))}"
        for position, offset in enumerate(offsets):
            yield f"offset {name}[{position}]: {' '.join(map(str, offset))}"


def declared(headers=HEADERS):
    lines = set(_layout_lines(headers))
    for node in _declarations(headers):
        if node["kind"] == "FunctionDecl" and node.get("storageClass") != "static":
            lines.add(f"function {node['name']}: {node['type']['qualType']}")
        elif node["kind"] == "TypedefDecl":
            lines.add(f"typedef {node['name']}: {node['type']['qualType']}")
        elif node["kind"] == "RecordDecl":
            lines.update(_structure(node, node["name"]))
        elif node["kind"] == "EnumDecl":
            lines.update(_enumeration(node))
    return {line.replace("_Bool", "bool") for line in lines}


def exported():
    table = run("nm", "-D", "--defined-only", LIBRARY).out
    return {f"symbol {name}" for kind, name in re.findall(r" (\w) (\S+)\n", table) if kind != "A"}


def _numbers(line):
    return [int(word) for word in line.partition(": ")[2].split()]


def faults(released, lines):
    """What keeps programs and libraries of the two ABIs from working together."""
    sizes = {line.split()[1][:-1]: _numbers(line) for line in released if line.startswith("size ")}
    # A structure that must not grow has a "fixed" line.
    for line in sorted(released - lines):
        if not line.startswith("size "):
            yield f"the ABI has lost: {line}"
    for line in sorted(lines - released):
        found = re.match(r"offset ((\w+)\[\d+\]):", line)
        if not found or found[2] not in sizes or found[2] in LIBRARY_ALLOCATES:
            continue
        if any(old.startswith(found[0]) for old in released):
            continue
        if any(offset < size for offset, size in zip(_numbers(line), sizes[found[2]], strict=True)):
            yield (
                f"{found[1]} starts in the released structure's padding: "
                "begin the first new member's declaration with TCMD_AFTER_PADDING"
            )


def main(words):
    lines = declared() | exported()
    if words == ["write"]:
        BASELINE.write_text("".join(f"{line}\n" for line in sorted(lines)))
        return 0
    broken = list(faults(set(BASELINE.read_text().splitlines()), lines))
    for fault in broken:
        print(fault)
    return 1 if broken else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
