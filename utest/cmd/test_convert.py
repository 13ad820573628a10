"""convert and dump, and the files that we write as others see them."""

import os
import random
import re
import resource
import shutil
import signal
import subprocess
from pathlib import Path

import pytest
from harness import FIXTURES, TRACE_CMD, ours, run, shared_file, shared_traces, stock
from harness.datfile import CPUCOUNT, Trace, busy_trace
from harness.edits import STORAGES, chunks, events, report, rich_trace, stock_events

MACHINES = {
    "usual": {},
    "big-endian-32": {"big_endian": True, "long_size": 4},
    "big-endian-64": {"big_endian": True},
    "64k-pages": {"page_size": 65536},
}


@pytest.mark.parametrize("storage", STORAGES)
@pytest.mark.parametrize("machine", MACHINES)
def test_stock_reads_what_we_write_for_any_machine(machine, storage):
    rich_trace(1500, **MACHINES[machine]).write(Path("in.dat"))
    ours("convert", "-i", "in.dat", "-o", "out.dat", *STORAGES[storage])
    assert report("out.dat") == report("in.dat")
    assert stock_events("out.dat") == stock_events("in.dat") != []
    stock("dump", "--all", "out.dat")
    ours("verify", "out.dat")


@pytest.mark.parametrize("storage", STORAGES)
def test_an_idle_cpu_between_busy_ones_costs_no_events_here_or_in_stock(storage):
    trace = Trace(cpus=5)
    for number in range(600):
        trace.marker(3 * (number % 2), 10**9 + number, f"marker {number}")
    trace.write(Path("in.dat"))
    ours("convert", "-i", "in.dat", "-o", "out.dat", *STORAGES[storage])
    stock("convert", "-i", "out.dat", "-o", "again.dat")
    stock("split", "-i", "out.dat", "-o", "piece")
    assert len(events("in.dat")) == 600
    for path in ("out.dat", "again.dat", "piece.1"):
        assert events(path) == events("in.dat")


def convert_along_a_chain(path, rng, length):
    expected = report(path)
    for step in range(length):
        flags = rng.choice([*STORAGES.values(), ["--level", "3"]])
        ours("convert", "-i", path, "-o", f"{step}.dat", *flags)
        path = f"{step}.dat"
    assert report(path) == expected


@pytest.mark.parametrize("seed", range(4))
def test_any_chain_of_conversions_keeps_the_report(seed):
    rich_trace(3000, seed).write(Path("in.dat"), compression=["zstd", "zlib"][seed % 2])
    convert_along_a_chain("in.dat", random.Random(seed), 6)


@pytest.mark.parametrize("name", shared_traces())
def test_conversions_keep_the_report_of_outside_traces(name):
    convert_along_a_chain(shared_file(name), random.Random(name), 2)


def test_stored_facts_and_the_recording_id_survive_version_6():
    def private(path):
        lines = ours("dump", "--summary", "--options", path).lines
        return [line for line in lines if "[Blob" in line or "[Sealed" in line]

    ours("convert", "-i", FIXTURES / "demo.dat", "-o", "6.dat", "--file-version", "6")
    ours("convert", "-i", "6.dat", "-o", "7.dat")
    assert len(private("7.dat")) > 1
    assert private("7.dat") == private(FIXTURES / "demo.dat")


def test_an_index_that_stock_copied_out_of_version_6_is_ignored():
    rich_trace(1000).write(Path("in.dat"))
    ours("convert", "-i", "in.dat", "-o", "6.dat", "--file-version", "6")
    stock("convert", "-i", "6.dat", "-o", "7.dat")
    assert events("7.dat") == events("in.dat")


def test_version_6_pads_smaller_pages_to_the_largest():
    trace = Trace()
    trace.instance("wide", page_size=16384)
    busy_trace(2000, trace=trace).write(Path("in.dat"))
    ours("convert", "-i", "in.dat", "-o", "6.dat", "--file-version", "6")
    assert events("6.dat") == events("in.dat")
    assert len(stock_events("6.dat")) == 2000


def test_zlib_is_read_and_recompressed_so_that_stock_can_read_it():
    busy_trace(500).write(Path("zlib.dat"), compression="zlib")
    ours("convert", "-i", "zlib.dat", "out.dat")
    assert len(stock_events("out.dat")) == 500


def test_a_private_option_under_the_cpu_counts_id_is_skipped_with_a_warning():
    trace = busy_trace(500)
    trace.option(CPUCOUNT, "[a program's own data]")
    trace.write(Path("in.dat"), version=6)
    shown = ours("report", "in.dat")
    assert "skipping the malformed option 8" in shown.err
    assert shown.lines[0] == "cpus=4"
    assert "option 8" in ours("convert", "-i", "in.dat", "-o", "out.dat").err
    assert len(stock_events("out.dat")) == 500


def test_a_real_trace_with_such_an_option_is_read():
    shown = ours("report", shared_file("public/x64-amdgpu-unreadable.dat"))
    assert "option 8" in shown.err
    assert len(shown.lines) > 1000


@pytest.mark.parametrize("storage", STORAGES)
def test_latency_text_is_converted_whole(storage):
    trace = Trace()
    trace.buffers[""].latency = "# tracer: wakeup\n" + "a line of text\n" * 20_000
    trace.write(Path("in.dat"))
    ours("convert", "-i", "in.dat", "-o", "out.dat", *STORAGES[storage])
    assert report("out.dat") == report("in.dat")
    assert trace.buffers[""].latency in stock("report", "out.dat").out


def test_chunks_are_copied_unless_a_level_is_given():
    def stored(path):
        return [int(chunk["stored"]) for chunk in chunks(path)]

    busy_trace().write(Path("in.dat"))
    ours("convert", "-i", "in.dat", "-o", "copied.dat")
    ours("convert", "-i", "in.dat", "-o", "small.dat", "--level", "19")
    assert stored("copied.dat") == stored("in.dat")
    assert sum(stored("small.dat")) < sum(stored("in.dat"))


@pytest.mark.native
def test_512_cpus_need_few_descriptors():
    def limit():
        resource.setrlimit(resource.RLIMIT_NOFILE, (20, 20))

    busy_trace(4000, trace=Trace(cpus=512)).write(Path("in.dat"))
    ours("convert", "-i", "in.dat", "-o", "out.dat", preexec_fn=limit)
    ours("split", "-i", "out.dat", "-o", "piece", "-r", "-e", "2000", preexec_fn=limit)
    ours("merge", "-o", "whole.dat", "piece.0001", "piece.0002", preexec_fn=limit)
    assert report("whole.dat") == report("in.dat")


@pytest.mark.long
def test_a_cpu_may_hold_more_than_four_gibibytes():
    trace = Trace(cpus=2)
    for number in range(32):
        trace.marker(0, 10**9, f"{number} " + "x" * 3000)
    trace.marker(1, 10**9, "the other CPU")
    trace.write(Path("small.dat"), compression="none")
    with open("big.dat.cpu0", "wb") as sparse:
        for offset in range(0, 4400 << 20, 1 << 20):
            sparse.seek(offset)
            sparse.write(trace.pages(0) * 8)
    Path("big.dat.cpu1").write_bytes(trace.pages(1))
    ours("restore", "-i", "small.dat", "-o", "big.dat", "big.dat.cpu0", "big.dat.cpu1")
    os.unlink("big.dat.cpu0")
    ours("convert", "-i", "big.dat", "-o", "6.dat", "--file-version", "6")
    ours("convert", "-i", "6.dat", "-o", "7.dat")
    assert os.path.getsize("6.dat") > 4 << 30
    os.unlink("6.dat")
    assert f"{4400 * 256 + 1} events" in ours("verify", "7.dat").out


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        ([], "name the output"),
        (["-o", "in.dat"], "would overwrite the input"),
        (["-o", "link.dat"], "would overwrite the input"),
        (["-o", "nowhere/out.dat"], "cannot write nowhere/out.dat: No such file"),
        (["-o", "out.dat", "--compression", "zlib"], "read, but not written"),
        (["-o", "out.dat", "--compression", "lz4"], "'lz4' is not one of"),
        (["-o", "out.dat", "--file-version", "6", "--compression", "zstd"], "needs version 7"),
        (["-o", "out.dat", "--file-version", "8"], "--file-version"),
    ],
)
def test_a_bad_request_is_refused_and_changes_nothing(flags, said):
    before = busy_trace(100).write(Path("in.dat")).read_bytes()
    os.symlink("in.dat", "link.dat")
    assert said in ours("convert", "-i", "in.dat", *flags, status=None).refusal()
    assert sorted(os.listdir()) == ["in.dat", "link.dat"]
    assert Path("in.dat").read_bytes() == before


@pytest.mark.native
@pytest.mark.parametrize("room", [2000, 100_000])
def test_running_out_of_room_leaves_the_earlier_output(room):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))

    busy_trace(3000).write(Path("in.dat"))
    Path("out.dat").write_text("precious")
    words = ["convert", "-i", "in.dat", "-o", "out.dat", "--file-version", "6"]
    failed = ours(*words, status=1, preexec_fn=limit)
    assert "File too large" in failed.err
    assert sorted(os.listdir()) == ["in.dat", "out.dat"]
    assert Path("out.dat").read_text() == "precious"


@pytest.mark.parametrize("storage", STORAGES)
def test_a_pipe_can_take_the_output(storage):
    rich_trace(1500).write(Path("in.dat"))
    os.mkfifo("pipe")
    with open("out.dat", "wb") as out, subprocess.Popen(["cat", "pipe"], stdout=out):
        ours("convert", "-i", "in.dat", "-o", "pipe", *STORAGES[storage])
    assert report("out.dat") == report("in.dat")
    assert sorted(os.listdir()) == ["in.dat", "out.dat", "pipe"]


@pytest.mark.native
@pytest.mark.parametrize("words", [["convert"], ["export", "--format", "chrome"]], ids=" ".join)
def test_a_kill_while_writing_leaves_nothing_behind(words):
    busy_trace(3000).write(Path("in.dat"))
    Path("out").write_text("precious")
    kill = ["strace", "-fqq", "-e", "trace=linkat", "-e", "inject=linkat:error=EIO:signal=KILL"]
    killed = subprocess.run([*kill, TRACE_CMD, *words, "-i", "in.dat", "-o", "out"], check=False)
    assert killed.returncode == -signal.SIGKILL
    assert sorted(os.listdir()) == ["in.dat", "out"]
    assert Path("out").read_text() == "precious"


@pytest.mark.parametrize(
    "flag",
    ["head-page", "head-event", "ftrace-events", "systems", "events", "kallsyms", "cmd-lines"],
)
@pytest.mark.parametrize("version", [6, 7])
def test_dump_shows_a_block_as_stock_does(flag, version):
    rich_trace(100).write(Path("in.dat"))
    stock("convert", "-i", "in.dat", "-o", "trace.dat", "--file-version", str(version))
    assert ours("dump", f"--{flag}").out == stock("dump", f"--{flag}").out != ""


@pytest.mark.parametrize(
    ("flags", "shown"),
    [
        ([], "7\t[Version]"),
        (["--summary"], '[buffer "two", "local" clock, 4096 page size, 3 cpus'),
        (["--printk"], '0x1234 : "a format"'),
        (["--options"], "[Option UNAME, 21 bytes]\nLinux box 6.1 x86_64"),
        (["--flyrecord"], "[offset, size of cpu 2]"),
        (["--clock"], "[local]"),
        (["--sections"], '"kallsyms", flags 0x1'),
        (["--strings"], '\t\t"section"'),
        (["--all", "--verbose=warning"], "name: sched_switch"),
        (["-v"], "File trace.dat is a valid trace-cmd file"),
    ],
)
def test_dump_shows_each_part(flags, shown):
    trace = rich_trace(100)
    trace.printk[0x1234] = "a format"
    trace.write(Path("trace.dat"))
    assert shown in ours("dump", *flags).out


def test_dump_shows_what_is_left_of_a_damaged_file_and_fails():
    path = busy_trace().write(Path("trace.dat"))
    os.truncate(path, path.stat().st_size // 2)
    assert "[Kallsyms" in ours("dump", status=3).out
    assert "valid trace-cmd" not in ours("dump", "--validate", status=3).out


GOLDEN = FIXTURES / "golden"


@pytest.mark.parametrize("path", sorted(GOLDEN.glob("0.1-*.dat")), ids=lambda path: path.stem)
def test_files_of_earlier_releases_still_open(path):
    assert "sound" in ours("verify", path).out
    assert "[Indexed]" in ours("dump", path).out
    expected = GOLDEN / ("merged.txt" if "merged" in path.name else "report.txt")
    assert report(path) == expected.read_text()


@pytest.mark.parametrize(
    ("name", "question", "fact"),
    [
        ("why", "why --span request", r"Cause: .* throttled by its cgroup"),
        ("why", "export --format folded --weight samples -o -", r"^victim;.*;main;"),
        ("cgroup", "summary --pid 321 --table tasks", r"sleep +40 +113 ms +2.27 s .* /shop$"),
        ("calls", "report --calls", r'openat\(.*"/etc/hostname"'),
        ("calls", "latency --kind pair", r"sys_enter_openat"),
    ],
)
def test_files_of_release_0_2_keep_their_events_and_what_was_stored_beside(name, question, fact):
    path = GOLDEN / f"0.2-{name}.dat"
    assert "sound" in ours("verify", path).out
    assert report(path) == run("zstd", "-dc", path.with_suffix(".txt.zst")).out
    assert re.search(fact, ours(*question.split(), path).out, re.M)


def test_pieces_of_an_earlier_release_still_join():
    for path in GOLDEN.glob("*.piece"):
        shutil.copy(path, ".")
    ours("merge", "-o", "whole.dat", *sorted(os.listdir()))
    assert report("whole.dat") == (GOLDEN / "report.txt").read_text()
