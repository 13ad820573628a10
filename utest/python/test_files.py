"""Python reads packed and piped traces, and makes its files as the command does."""

import gzip
import os
import subprocess
import sys
from pathlib import Path

import pytest
import tracecmd
from harness import run
from harness.datfile import busy_trace


@pytest.fixture
def plain():
    umask = os.umask(0o022)
    yield busy_trace(300).write(Path("in.dat")).read_bytes()
    os.umask(umask)


def module(*words, **options):
    env = {"PYTHONPATH": str(Path(tracecmd.__file__).parents[1])}
    return run(sys.executable, "-m", "tracecmd", *words, env=env, **options)


def times(path):
    with tracecmd.Trace(path) as trace:
        found = [event.ts for event in trace]
        assert found == [event.ts for event in iter(trace.read_next_event, None)]
        return found


def modes(*patterns):
    return {path.stat().st_mode & 0o777 for each in patterns for path in Path().glob(each)}


def test_packed_and_piped_traces_are_read(plain):
    Path("in.dat.gz").write_bytes(gzip.compress(plain))
    wanted = times("in.dat")
    assert times("in.dat.gz") == wanted
    with subprocess.Popen(["zstd", "-c", "in.dat"], stdout=subprocess.PIPE) as packer:
        assert times(f"/dev/fd/{packer.stdout.fileno()}") == wanted
    with subprocess.Popen(["cat", "in.dat"], stdout=subprocess.PIPE) as cat:
        tracecmd.split(f"/dev/fd/{cat.stdout.fileno()}", "tail.dat", start=wanted[100])
    assert times("tail.dat") == wanted[100:]


def test_sql_reads_a_pipe_and_counts_a_packed_copy_once(plain):
    os.mkdir("folder")
    for name in ("a.dat.gz", "b.dat.gz"):
        Path("folder", name).write_bytes(gzip.compress(plain))
    Path("folder/a.dat").write_bytes(plain)
    query = "SELECT parse_filename(file), count(*) FROM sched_switch GROUP BY 1 ORDER BY 1"
    rows = module("sql", "--format", "csv", query, "folder", "-", input=plain).lines[1:]
    names, counts = zip(*(row.split(",") for row in rows))
    assert (names, len(set(counts))) == (("'-", "a.dat", "b.dat.gz"), 1)


def test_files_are_no_more_open_than_their_traces(plain):
    module("parquet", "in.dat", "-o", "public")
    assert modes("public/*") == {0o644}
    os.chmod("in.dat", 0o600)
    module("parquet", "in.dat", "-o", "private/tables")
    module("sql", "COPY sched_switch TO 'copy.csv'", "in.dat")
    tracecmd.split("in.dat", "piece.dat")
    tracecmd.merge(["in.dat"], "merged.dat")
    assert modes("private/tables/*") == modes("copy.csv") == modes("*.dat") == {0o600}


def test_a_replaced_trace_is_kept_with_a_warning(plain, monkeypatch):
    Path("out.dat").write_bytes(plain)
    monkeypatch.setenv("TRACE_CMD_FILE_VERSION", "6")
    with pytest.warns(Warning, match="the earlier out.dat is kept as out.dat.old"):
        tracecmd.merge(["in.dat"], "out.dat")
    assert Path("out.dat.old").read_bytes() == plain
    assert Path("out.dat").read_bytes()[10:11] == b"6"
