"""Every command makes its files by the same rules: mode, what is replaced, links and streams."""

import fcntl
import gzip
import os
import pty
import resource
import struct
from pathlib import Path

import pytest
from harness import ours
from harness.datfile import busy_trace
from harness.edits import report

# Each reads in.dat, and writes to the name that follows.
EDITS = {
    "convert": ["convert", "-i", "in.dat", "-o"],
    "split": ["split", "-i", "in.dat", "-o"],
    "merge": ["merge", "in.dat", "-o"],
    "recover": ["recover", "-i", "in.dat", "-o"],
    "restore": ["restore", "-c", "-i", "in.dat", "-o"],
}
DERIVED = {**EDITS, "export": ["export", "--format", "chrome", "in.dat", "-o"]}
WRITERS = {**DERIVED, "script": ["script", "-i", "in.dat", "write.lua"]}


def each(commands):
    return pytest.mark.parametrize("words", commands.values(), ids=commands)


def mode(path):
    return oct(os.stat(path).st_mode & 0o7777)[2:]


def version(path):
    return int(Path(path).read_bytes()[10:11])


def trace(path, seed):
    return busy_trace(50, seed).write(Path(path)).read_bytes()


@pytest.fixture(autouse=True)
def inputs(in_scratch_folder):
    umask = os.umask(0o022)
    trace("in.dat", 1)
    Path("write.lua").write_text('assert(io.open(arg[1], "w")):write("text"):close()')
    yield
    os.umask(umask)


@each(DERIVED)
def test_an_output_is_no_more_open_than_its_input(words):
    for given, made in [(0o600, "600"), (0o640, "600"), (0o604, "600"), (0o666, "644")]:
        os.chmod("in.dat", given)
        ours(*words, f"{given:o}")
        assert mode(f"{given:o}") == made
    ours(*words, "masked", umask=0o027)
    assert mode("masked") == "640"

    ours(*words, "600")
    assert mode("600") == "600", "nor than the file that it replaces"
    os.chmod("in.dat", 0o600)
    ours(*words, "666")
    assert mode("666") == "600"


def test_one_private_input_makes_a_merge_private():
    trace("private.dat", 2)
    os.chmod("private.dat", 0o600)
    ours("merge", "-o", "both.dat", "in.dat", "private.dat")
    ours("export", "-o", "both.json", "in.dat", "private.dat")
    assert mode("both.dat") == mode("both.json") == "600"


@each(WRITERS)
def test_another_mode_can_be_asked_for(words):
    os.chmod("in.dat", 0o600)
    ours(*words, "out", env={"TRACE_CMD_FILE_MODE": "0664"})
    assert mode("out") == "664"
    for bad in ("rw", "9", "4755", "044", "-1"):
        refused = ours(*words, "bad", env={"TRACE_CMD_FILE_MODE": bad}, status=None)
        assert refused.status and f"TRACE_CMD_FILE_MODE is '{bad}'" in refused.err
    assert not Path("bad").exists()


@each(WRITERS)
def test_a_trace_that_is_replaced_is_kept_and_so_is_the_one_before(words):
    newer, older = trace("out", 2), trace("out.old", 3)
    said = ours(*words, "out").err
    assert "the earlier out is kept as out.old, and the earlier out.old as out.older" in said
    assert (Path("out.old").read_bytes(), Path("out.older").read_bytes()) == (newer, older)

    Path("packed").write_bytes(gzip.compress(newer))
    assert "the earlier packed is kept as packed.old\n" in ours(*words, "packed").err
    assert gzip.decompress(Path("packed.old").read_bytes()) == newer


@pytest.mark.parametrize(
    ("victim", "slip"),
    [
        ("trace.dat.1", ["split", "-e", "10"]),
        ("incident.dat", ["convert", "-o", "incident.dat"]),
        ("a1.dat", ["merge", "-o", "a1.dat", "in.dat"]),
        ("p.dat", ["export", "--format", "html", "-o", "p.dat"]),
    ],
)
def test_repeating_a_slip_leaves_the_original(victim, slip):
    trace("trace.dat", 2)
    original = trace(victim, 3)
    assert f"kept as {victim}.old" in ours(*slip).err
    for _ in range(3):
        assert "kept" not in ours(*slip).err
    assert [path.read_bytes() for path in Path().glob("*.old*")] == [original]


def test_convert_refuses_an_operand_that_may_be_meant_as_its_input():
    trace("trace.dat", 2)
    original = trace("mine.dat", 3)
    assert "-i mine.dat -o NEW" in ours("convert", "--redact", "mine.dat", status=2).refusal()
    assert Path("mine.dat").read_bytes() == original and not list(Path().glob("*.old"))
    ours("convert", "new.dat")
    ours("convert", "-i", "trace.dat", "mine.dat")
    assert ours("report", "new.dat").out == ours("report", "mine.dat").out == ours("report").out


def test_an_empty_file_or_an_earlier_export_is_simply_replaced():
    Path("empty.dat").touch()
    Path("page.html").write_text("<html>")
    assert ours(*EDITS["convert"], "empty.dat").err == ""
    assert ours("export", "-o", "page.html", "in.dat").err == ""
    assert not list(Path().glob("*.old"))


def test_an_input_survives_under_any_name():
    names = ("a.dat", "a.dat.old", "a.dat.older")
    before = [trace(name, seed) for seed, name in enumerate(names)]
    os.link("a.dat", "hard.dat")
    for given in ("hard.dat", "a.dat.older"):
        refused = ours("convert", "-i", given, "-o", "a.dat", status=2)
        assert f"would overwrite the input {given}" in refused.refusal()
    with open("a.dat", "rb") as read, open("a.dat", "ab") as append:
        ours("convert", "-i", "-", "-o", "a.dat", stdin=read, status=2)
        ours("convert", "-i", "a.dat", "-o", "-", stdout=append, status=2)
    assert [Path(name).read_bytes() for name in names] == before

    ours("convert", "-i", "a.dat.old", "-o", "a.dat")
    assert [Path(name).read_bytes() for name in names[1:]] == before[:2]


def test_a_trace_that_cannot_be_kept_is_not_replaced():
    before = trace("out", 2)
    for name in ("out.old", "out.older"):
        Path(name, "taken").mkdir(parents=True)
    assert "cannot keep the earlier" in ours(*EDITS["convert"], "out", status=1).refusal()
    assert Path("out").read_bytes() == before
    assert not list(Path().glob("*.part"))


@each(WRITERS)
def test_a_file_that_is_being_recorded_is_left_alone(words):
    before = trace("out", 2)
    with open("out", "rb") as recorded:
        mark = struct.pack("hhqqi4x", fcntl.F_RDLCK, os.SEEK_SET, 2**63 - 2, 1, 0)
        fcntl.fcntl(recorded, fcntl.F_OFD_SETLK, mark)
        assert "is recording to out" in ours(*words, "out", status=1).err
    assert Path("out").read_bytes() == before


@each(WRITERS)
def test_a_link_stays_and_what_it_leads_to_is_written(words):
    os.mkdir("far")
    before = trace("far/there", 2)
    os.symlink("there", "far/hop")
    os.symlink("far/hop", "link")
    os.symlink("far/new", "dangling")
    os.symlink("loop", "loop")
    assert "kept as far/there.old" in ours(*words, "link").err
    ours(*words, "dangling")
    assert "Too many levels" in ours(*words, "loop", status=1).err
    assert all(map(os.path.islink, ["link", "far/hop", "dangling", "loop"]))
    assert sorted(os.listdir("far")) == ["hop", "new", "there", "there.old"]
    assert Path("far/there.old").read_bytes() == before


@each({name: WRITERS[name] for name in ("convert", "split", "merge", "export", "script")})
def test_standard_output_is_appended_to_under_each_of_its_names(words):
    ours(*words, "plain")
    once = Path("plain").read_bytes()
    assert ours(*words, "-").raw == once
    Path("all").write_bytes(b"earlier")
    os.symlink("/dev/stdout", "link")
    names = ["-", "/dev/stdout", "/dev/fd/1", "/proc/self/fd/1", "link"]
    for name in names:
        with open("all", "ab") as out:
            ours(*words, name, stdout=out)
    assert Path("all").read_bytes() == b"earlier" + once * len(names)
    assert sorted(os.listdir()) == ["all", "in.dat", "link", "plain", "write.lua"]


def test_what_standard_output_cannot_take_is_refused():
    series = ours("split", "-r", "-e", "10", "-i", "in.dat", "-o", "-", status=2)
    assert "cannot go to standard output" in series.refusal()
    ends = pty.openpty()
    assert "is a terminal" in ours(*EDITS["convert"], "-", stdout=ends[1], status=2).refusal()
    for end in ends:
        os.close(end)


def test_a_scripts_files_are_private_and_work_as_luas_own():
    Path("files.lua").write_text("""
        io.output("a"); io.write("one"); io.close(); io.output(io.stdout)
        io.open("b", "a"):write("two"):close()
        io.open("b", "a"):write("three"):close()
        local both = io.open("c", "w+b")
        both:write("four"):seek("set")
        print(io.open("a"):read("a"), io.open("b"):read("a"), both:read("a"), io.type(both))
        print(io.open("no/folder", "w"))
        print((pcall(io.open, "d", "wx")), (pcall(io.output, "no/folder")))
        io.open("e", "w"):write("never closed")
    """)
    assert ours("script", "-i", "in.dat", "files.lua").lines == [
        "one\ttwothree\tfour\tfile",
        "nil\tcannot write no/folder: No such file or directory\t2",
        "false\tfalse",
    ]
    assert [mode(name) for name in "abce"] == ["600"] * 4
    assert Path("e").read_text() == "never closed"


@pytest.mark.native
@pytest.mark.parametrize("size", [2000, 100_000])
@pytest.mark.parametrize("ending", ["", "file:close()", "trace.exit(0)"])
@pytest.mark.parametrize("frame", ["%s", "trace.finish(function() %s end)"])
def test_a_scripts_unchecked_write_that_fails_fails_the_run(frame, ending, size):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))

    code = f'local file = io.open("out", "w"); file:write(("x"):rep({size})); {ending}'
    Path("big.lua").write_text(frame % code)
    words = ["script", "-i", "in.dat", "big.lua"]
    assert "cannot write" in ours(*words, status=1, preexec_fn=limit).err
    ours(*words)
    assert Path("out").stat().st_size == size


@each(EDITS)
def test_the_environment_sets_the_default_file_version(words):
    six = {"TRACE_CMD_FILE_VERSION": "6"}
    ours(*words, "6.dat", env=six)
    ours(*words, "plain.dat", "--compression", "none", env=six)
    assert version("6.dat") == version("plain.dat") == 6
    assert words[0] == "restore" or report("6.dat") == report("in.dat")
    for flags in (["--file-version", "7"], ["--compression", "zstd"], ["--layout", "linked"]):
        ours(*words, "7.dat", *flags, env=six)
        assert version("7.dat") == 7
    refused = ours(*words, "8.dat", env={"TRACE_CMD_FILE_VERSION": "8"}, status=2)
    assert "TRACE_CMD_FILE_VERSION is '8'" in refused.refusal()
