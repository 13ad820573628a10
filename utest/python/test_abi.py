"""What the library exports, and that `make check-abi` notices what it should."""

import re
import shutil

import pytest
from harness import abi
from harness.process import run


@pytest.fixture(scope="module")
def declared():
    return abi.declared()


def test_exactly_the_declared_functions_are_exported_each_with_a_version(declared):
    functions = {found[1] for line in declared if (found := re.match(r"function (\w+)", line))}
    symbols = [line.removeprefix("symbol ").partition("@") for line in abi.exported()]
    assert {name for name, _, _ in symbols} == functions
    assert all(version for _, _, version in symbols)


@pytest.mark.parametrize("language, standard", [("c", "c11"), ("c++", "c++11")])
def test_each_header_compiles_by_itself(language, standard):
    flags = [f"-std={standard}", "-pedantic", "-Wall", "-Wextra", "-Werror", f"-I{abi.HEADERS}"]
    run("clang", "-fsyntax-only", *flags, "-x", language, *abi.HEADERS.glob("tracereel/*.h"))


@pytest.mark.parametrize(
    "header, old, new, breaks",
    [
        ("table.h", "unsigned int batch_rows;", "uint64_t batch_rows;", True),
        ("table.h", "size_t size;", "size_t size; int inserted;", True),
        ("event.h", "size_t length;", "size_t length; int appended;", True),
        ("event.h", "TCMD_TYPE_STRING,", "TCMD_TYPE_NEW, TCMD_TYPE_STRING,", True),
        ("event.h", "unsigned int tcmd_event_id(", "uint64_t tcmd_event_id(", True),
        ("table.h", "*on_damage;", "*on_damage; int appended;", False),
    ],
)
def test_a_change_is_told_from_an_addition(declared, tmp_path, header, old, new, breaks):
    headers = shutil.copytree(abi.HEADERS, tmp_path / "include")
    path = headers / "tracereel" / header
    path.write_text(path.read_text().replace(old, new))
    changed = abi.declared(headers)
    assert changed != declared and bool(declared - changed) == breaks
