"""The library's ABI as lines of text, from its public headers and its symbol table.

usage: make check-abi       fail if a line of the baseline no longer holds
       make abi-baseline    at a release, write the baseline anew

Additions only add lines, so they pass. The lines are the same on every architecture.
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
LIBRARY_ALLOCATES = {"tcmd_memory_use", "tcmd_record", "tcmd_record_totals", "tcmd_script_request"}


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


def declared(headers=HEADERS):
    lines = set()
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


def main(words):
    lines = declared() | exported()
    if words == ["write"]:
        BASELINE.write_text("".join(f"{line}\n" for line in sorted(lines)))
        return 0
    broken = [line for line in BASELINE.read_text().splitlines() if line not in lines]
    for line in broken:
        print(f"the ABI has lost: {line}")
    return 1 if broken else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
