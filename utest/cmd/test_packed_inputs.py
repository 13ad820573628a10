"""A trace reads the same from a pipe, and packed with gzip or zstd; other files are named."""

import bz2
import gzip
import io
import lzma
import os
import random
import tarfile
import zipfile
from pathlib import Path

import pytest
from harness import FIXTURES, TRACE_CMD, ours, run
from harness.datfile import busy_trace

READERS = [
    ["report"],
    ["report", "--stat"],
    ["summary"],
    ["latency"],
    ["hist"],
    ["mem"],
    ["dump", "--options"],
    ["verify"],
    ["replay", "--speed", "1000000", "--loop=2"],
    ["script", "count.lua"],
    ["export", "--format", "chrome", "-o", "-"],
    ["convert", "-o", "-"],
    ["split", "-e", "100", "-o", "-"],
]


def zstd(data):
    return run("zstd", "-1", input=data).raw


PACKERS = {"gzip": lambda data: gzip.compress(data, 1), "zstd": zstd}
each_packer = pytest.mark.parametrize("pack", PACKERS.values(), ids=PACKERS)


@pytest.fixture
def plain():
    return busy_trace(9000).write(Path("plain.dat"), version=6).read_bytes()


@pytest.mark.parametrize("words", READERS, ids=" ".join)
def test_every_command_reads_a_packed_trace_from_a_pipe(words):
    Path("count.lua").write_text('trace.on("sched_switch", function(ev) print(ev.ts) end)')
    with open(FIXTURES / "demo.dat", "rb") as file:
        wanted = ours(*words, "-i", "-", stdin=file, status=None)
    packed = gzip.compress((FIXTURES / "demo.dat").read_bytes(), 1)
    got = ours(*words, "-i", "-", input=packed, status=wanted.status)
    assert (got.raw, got.err) == (wanted.raw, wanted.err)
    assert got.raw or words == ["mem"]


@each_packer
def test_however_it_was_packed_and_passed_it_reads_the_same(pack, plain):
    wanted = ours("report", "plain.dat").raw
    cuts = [0, *sorted(random.Random(1).sample(range(len(plain)), 3)), len(plain)]
    Path("whole").write_bytes(pack(plain))
    Path("joined").write_bytes(b"".join(pack(plain[a:b]) for a, b in zip(cuts, cuts[1:])))
    os.mkdir("spools")
    for name in ("whole", "joined"):
        done = ours("report", name, env={"TMPDIR": "spools"})
        assert (done.raw, done.err) == (wanted, "")
    assert os.listdir("spools") == []
    assert ours("report", "-", input=plain).raw == wanted
    assert ours("report", "/dev/stdin", input=pack(plain)).raw == wanted
    assert run("bash", "-c", f"{TRACE_CMD} report <(cat whole)").raw == wanted


@each_packer
def test_damaged_packing_is_damage_and_what_came_before_is_read(pack, plain):
    packed, wanted = pack(plain), ours("report", "plain.dat").lines
    Path("cut").write_bytes(packed[: len(packed) * 9 // 10])
    cut = ours("report", "cut", status=3)
    assert "packing is cut short" in cut.err
    assert 1000 < len(cut.lines) < len(wanted)

    Path("sum").write_bytes(packed[:-1] + bytes([packed[-1] ^ 1]))
    assert "packing is damaged" in ours("report", "sum", status=3).err
    assert "recover" in ours("convert", "-i", "sum", "-o", "out.dat", status=3).refusal()


@each_packer
def test_past_the_limit_comes_a_refusal(pack, plain):
    Path("packed").write_bytes(pack(plain))
    ours("verify", "packed", env={"TRACE_CMD_UNPACK_LIMIT": f"{len(plain)}B"})
    low = {"TRACE_CMD_UNPACK_LIMIT": f"{len(plain) - 1}B"}
    for refused in (
        ours("verify", "packed", env=low, status=1),
        ours("verify", "-", input=plain, env=low, status=1),
    ):
        assert "TRACE_CMD_UNPACK_LIMIT" in refused.refusal()
    ours("verify", "plain.dat", env=low)


def test_other_files_are_named_for_what_they_are(plain):
    archive, zipped = io.BytesIO(), io.BytesIO()
    with tarfile.open(fileobj=archive, mode="w") as tar:
        tar.add("plain.dat")
    with zipfile.ZipFile(zipped, "w") as file:
        file.writestr("trace.dat", plain[:999])
    text = b"# tracer: nop\n#\n# entries-in-buffer/entries-written: 0/0   #P:2\n"
    for data, said in [
        (lzma.compress(plain[:999]), "compressed with xz; unpack it first"),
        (bz2.compress(plain[:999]), "compressed with bzip2"),
        (zipped.getvalue(), "a zip archive"),
        (archive.getvalue(), "a tar archive"),
        (gzip.compress(archive.getvalue(), 1), "gzip, and what it holds is a tar archive"),
        (zstd(bytes(1 << 20)), "zstd, and what it holds is no trace"),
        (text, "ftrace's text"),
        (gzip.compress(text), "what it holds is ftrace's text"),
        (b"PERFILE2" + bytes(96), "a perf.data file"),
        (b"", "it is empty"),
    ]:
        Path("other").write_bytes(data)
        assert said in ours("report", "other", status=1).refusal()
        assert said in ours("report", "-", input=data, status=1).refusal()
    assert "not a trace.dat file" in ours("report", "/dev/zero", status=1).refusal()


def test_outputs_of_a_pipe_or_a_packed_file_get_sensible_names(plain):
    Path("run.dat.gz").write_bytes(gzip.compress(plain, 1))
    assert "wrote run.json" in ours("export", "--format", "chrome", "run.dat.gz").err
    assert "wrote trace.json" in ours("export", "--format", "chrome", "-", input=plain).err
    assert os.stat("trace.json").st_mode & 0o777 == 0o600
    assert "-o" in ours("split", "-i", "-", input=plain, status=2).refusal()
    assert "in place" in ours("index", "run.dat.gz", status=1).refusal()
    assert gzip.decompress(Path("run.dat.gz").read_bytes()) == plain
