"""What the library exports, and that `make check-abi` notices what it should."""

import re
import shutil

import pytest
from harness import abi
from harness.clients import compile_c
from harness.paths import BUILD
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
        ("table.h", "*extra_columns;", "*extra_columns; TCMD_AFTER_PADDING int more;", False),
        ("reader.h", "bool no_index;", "bool no_index; bool appended;", True),
        ("reader.h", "*symbols_from;", "*symbols_from; TCMD_AFTER_PADDING bool appended;", False),
        ("reader.h", "bool no_date;", "TCMD_AFTER_PADDING bool no_date;", True),
    ],
)
def test_a_change_is_told_from_an_addition(declared, tmp_path, header, old, new, breaks):
    headers = shutil.copytree(abi.HEADERS, tmp_path / "include")
    path = headers / "tracereel" / header
    path.write_text(path.read_text().replace(old, new))
    changed = abi.declared(headers)
    assert changed != declared and any(abi.faults(declared, changed)) == breaks


def with_a_flag_appended(folder, declaration):
    """A later release's headers, and the names of the structures that carry their size."""
    headers, names = shutil.copytree(abi.HEADERS, folder / "include"), []
    sized = re.compile(r"(struct (\w+) \{\n\tsize_t size;.*?)\n\};", re.S)
    for path in headers.glob("tracereel/*.h"):
        names += [name for _, name in sized.findall(path.read_text())]
        path.write_text(sized.sub(rf"\1\n{declaration}\n}};", path.read_text()))
    return headers, names


def test_a_later_flag_in_any_structure_is_refused_and_padding_is_not(declared, tmp_path):
    headers, names = with_a_flag_appended(tmp_path, "TCMD_AFTER_PADDING bool later;")
    assert len(names) >= 12 and not list(abi.faults(declared, abi.declared(headers)))
    sizes = dict(found.groups() for x in declared if (found := re.match(r"size (\w+): (\d+)", x)))
    source = tmp_path / "later.c"
    source.write_text(
        "".join(f'#include "{header}"\n' for header in headers.glob("tracereel/*.h"))
        + "".join(
            f"_Static_assert(sizeof(long) < 8 || offsetof(struct {name}, later) >= {sizes[name]},"
            '"past the size");'
            for name in names
        )
        + """
        #include <stdio.h>
        #include <string.h>

        static void open_with(const struct tcmd_reader_opts *opts)
        {
            struct tcmd_reader *reader;

            puts(tcmd_error_message(tcmd_reader_open("absent.dat", opts, &reader)));
        }

        int main(void)
        {
            const size_t end = offsetof(struct tcmd_reader_opts, no_index) + 1;
            static struct tcmd_reader_opts opts = { .size = sizeof(opts) };

            open_with(&opts);
            opts.later = true;
            open_with(&opts);
            /* As a compiler may leave the first release's structure. */
            opts.size = (end + sizeof(long) - 1) / sizeof(long) * sizeof(long);
            memset((char *)&opts + end, 0xff, opts.size - end);
            open_with(&opts);
        }
        """
    )
    flags = f"-I{headers}", f"-L{BUILD}/lib", f"-Wl,-rpath,{BUILD}/lib", "-ltracecmd"
    unset, later, padded = run(compile_c(source, tmp_path / "later", *flags)).lines
    assert "absent.dat" in unset and "an option is set that" in later and padded == unset
