"""Upstream trace-cmd 3.4 and its library, from Debian unstable, as peers."""

import re
import shutil
from pathlib import Path

import pytest
from harness import BUILD, FIXTURES, datfile, debian_tree, manual, new_stock, ours, run, run_in_tree
from harness.clients import CLIENTS, compile_c

pytestmark = pytest.mark.long

STORAGE = [(), ("--compression", "none"), ("--file-version", "6")]
WORKLOAD = "-e sched -e irq -e kmalloc -e hrtimer_start -B side -e sched_process_exec markers 500"


def events(reader, path, *flags):
    """Each event's buffer, pid, CPU, time and name. The two space their columns differently."""
    pattern = r"^(?:(\w+): )?.*?-(\d+) +\[(\d+)\] (?:\S{5} +)? *(\d+\.\d+): (\w+):"
    return re.findall(pattern, reader("report", "-t", *flags, path).out, re.M)


def text_of(reader, path, event):
    return re.findall(rf" {event}: +(.*)", reader("report", path).out)


def assert_both_read(path):
    found = events(ours, path)
    assert len(found) > 100 and found == events(new_stock, path)
    return found


def test_every_command_and_flag_of_its_manual_is_there():
    assert manual.missing_from_stocks_manual(debian_tree("unstable")) == []


@pytest.mark.parametrize("storage", STORAGE)
def test_it_reads_what_we_edit(storage):
    ours("convert", *storage, "-i", FIXTURES / "demo.dat", "-o", "converted.dat")
    whole = assert_both_read("converted.dat")
    ours("split", "-i", "converted.dat", "-o", "piece.dat", whole[100][3])
    assert assert_both_read("piece.dat") == whole[100:]
    ours("merge", "-o", "merged.dat", "piece.dat", "converted.dat")
    assert assert_both_read("merged.dat") == whole


@pytest.mark.kernels("7+unstable")
@pytest.mark.parametrize("recorder", ["trace-cmd", "stock"])
def test_each_reads_the_others_recording(guest, recorder):
    guest.run(f"{recorder} record {WORKLOAD}", timeout=900)
    trace = guest.fetch("trace.dat")
    assert {"side", ""} == {buffer for buffer, *_ in assert_both_read(trace)}
    for event in ("print", "sched_process_exec", "softirq_entry"):
        assert text_of(ours, trace, event) == text_of(new_stock, trace, event) != []
    sites = [
        [text.split()[0] for text in text_of(reader, trace, "kmalloc")]
        for reader in (ours, new_stock)
    ]
    assert sites[0] == sites[1] != []
    for storage in STORAGE:
        ours("convert", *storage, "-i", trace, "-o", "converted.dat")
        assert events(new_stock, "converted.dat") == events(ours, trace)


@pytest.fixture(scope="module")
def walk(tmp_path_factory):
    """A program linked against its library, with its headers."""
    usr = debian_tree("unstable") / "usr"
    folder = tmp_path_factory.mktemp("walk")
    flags = []
    for name in ("trace-cmd", "traceevent", "tracefs"):
        found = next(path for path in (usr / "include").glob(f"*{name}") if path.is_dir())
        shutil.copytree(found, folder / found.name)
        flags.append(f"-I{folder / found.name}")
    libraries = [next(usr.glob(f"lib/*/lib{name}.so")) for name in ("tracecmd", "traceevent")]
    flags += [f"-I{folder}", *libraries, "-Wl,--allow-shlib-undefined"]
    return compile_c(CLIENTS / "upstream_walk.c", folder / "walk", *flags)


def test_a_program_linked_against_its_library_runs_on_ours(walk):
    def output(*words, library=""):
        tree = debian_tree("unstable")
        return run_in_tree(tree, "env", f"LD_LIBRARY_PATH={library}", *words).lines

    ours_first = BUILD / "lib"
    assert str(ours_first) in "".join(output("ldd", walk, library=ours_first))
    assert str(ours_first) not in "".join(output("ldd", walk))
    busy = datfile.busy_trace(5000).write(Path("busy.dat"))
    demo = FIXTURES / "demo.dat"
    for words in [("order", busy), ("random", busy), ("stop", busy, 1), ("order", demo)]:
        assert output(walk, *words, library=ours_first) == output(walk, *words) != []


def test_our_library_has_every_function_of_its_header():
    header = (debian_tree("unstable") / "usr/include/trace-cmd/trace-cmd.h").read_text()
    declared = set(re.findall(r"\b(tracecmd_\w+)\(", header))
    symbols = run("nm", "-D", "--defined-only", BUILD / "lib/libtracecmd.so.1").out
    assert len(declared) > 25 and declared <= set(re.findall(r" T (tracecmd_\w+)", symbols))
