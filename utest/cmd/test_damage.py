"""Damaged files: report, verify, recover and restore."""

import json
import os
import random
import resource
import struct
from pathlib import Path

import pytest
from harness import ours, shared_file, stock
from harness.datfile import CPUCOUNT, CPUSTAT, Trace, busy_trace, compress
from harness.edits import STORAGES, chunks, events, flip, rich_trace, stock_events, without_losses

FOREIGN = {
    "zstd": {"chunk_pages": 2},
    "plain": {"compression": "none"},
    "v6": {"version": 6},
}


def our_file(storage, count=4000):
    rich_trace(count).write(Path("source.dat"), chunk_pages=2)
    ours("convert", "-i", "source.dat", "-o", "trace.dat", *STORAGES[storage])
    return Path("trace.dat")


def bodies(result):
    return {line[line.index("[") :] for line in result.lines if "] " in line}


def damaged_copies(path, flips, cuts):
    """Yields whether the damage is a cut, with the damaged file at bad.dat."""
    data, rng = path.read_bytes(), random.Random(flips)
    for number in range(flips):
        # The metadata is a small part of the file, and deserves half of the attention.
        at = rng.randrange(min(len(data), 4000) if number % 2 else len(data))
        Path("bad.dat").write_bytes(
            data[:at] + bytes([data[at] ^ 1 << rng.randrange(8)]) + data[at + 1 :]
        )
        yield False, f"a flip at {at}"
    for _ in range(cuts):
        at = rng.randrange(len(data))
        Path("bad.dat").write_bytes(data[:at])
        yield True, f"a cut at {at}"


CAMPAIGNS = [(80, 25), pytest.param(1000, 300, marks=pytest.mark.long)]


@pytest.mark.parametrize(("flips", "cuts"), CAMPAIGNS)
@pytest.mark.parametrize("storage", ["zstd", "linked", "plain"])
def test_no_flip_or_cut_of_our_file_changes_the_report_in_silence(storage, flips, cuts):
    path = our_file(storage)
    good = ours("report", path)
    for is_cut, what in damaged_copies(path, flips, cuts):
        bad = ours("report", "bad.dat", status=None, timeout=60)
        assert bad.status in (0, 1, 3), what
        if bad.status == 0:
            assert not is_cut, what
            assert bad.raw == good.raw, what
        else:
            assert bad.err, what


@pytest.mark.parametrize(("flips", "cuts"), CAMPAIGNS)
@pytest.mark.parametrize("storage", FOREIGN)
def test_a_file_without_sums_never_crashes_us_and_every_cut_is_noticed(storage, flips, cuts):
    path = rich_trace(4000).write(Path("trace.dat"), **FOREIGN[storage])
    good = ours("report", path)
    for is_cut, what in damaged_copies(path, flips, cuts):
        bad = ours("report", "bad.dat", status=None, timeout=60)
        assert bad.status in (0, 1, 3), what
        assert bad.status or not is_cut or bad.raw == good.raw, what
        saved = ours("recover", "-i", "bad.dat", "-o", "saved.dat", status=None, timeout=60)
        assert saved.status in (0, 1, 3), what
        if is_cut and saved.status == 0:
            ours("verify", "saved.dat")


@pytest.mark.parametrize("storage", STORAGES)
def test_a_damaged_chunk_is_named_by_cpu_and_time_and_costs_only_itself(storage):
    path = our_file(storage)
    good, victim = ours("report", path), chunks(path)[1]
    flip(path, int(victim["offset"]) + 20)
    place = f"CPU 0 is damaged from {victim['from']} to {victim['to']}"
    verdict = ours("verify", status=3)
    assert place in verdict.err
    assert f"{4000 - int(victim['records'])} events can be read" in verdict.out
    shown = ours("report", status=3)
    assert place in shown.err
    assert bodies(shown) < bodies(good)

    before = path.read_bytes()
    assert place in ours("recover", "-i", path, "-o", "saved.dat").err
    assert path.read_bytes() == before
    assert len(without_losses(stock_events("saved.dat"))) == 4000 - int(victim["records"])
    assert bodies(ours("report", "saved.dat")) == bodies(shown)
    assert "sound" in ours("verify", "saved.dat").out


def test_recovery_marks_a_loss_where_events_were_destroyed():
    busy_trace(trace=Trace(cpus=1)).write(Path("source.dat"))
    ours("convert", "-i", "source.dat", "-o", "trace.dat", "--layout", "linked")
    flip("trace.dat", int(chunks("trace.dat")[3]["offset"]) - 10)
    assert "CPU 0 lacks events from" in ours("recover", "-o", "saved.dat").err
    assert [line for line in events("saved.dat") if "DROP" in line] == ["CPU:0 [EVENTS DROPPED]"]


@pytest.mark.parametrize("storage", STORAGES)
def test_recovery_marks_a_loss_on_each_cpu_that_a_cut_shortened(storage):
    busy_trace(trace=Trace(cpus=3)).write(Path("source.dat"), chunk_pages=2)
    ours("convert", "-i", "source.dat", "-o", "trace.dat", *STORAGES[storage])
    all_chunks = chunks("trace.dat")
    middle = all_chunks[len(all_chunks) // 2]  # one of CPU 1's
    os.truncate("trace.dat", int(middle["offset"]) + 10)
    ours("recover", "-o", "saved.dat")
    shown = ours("report", "--format", "json", "--fail-on-loss", "saved.dat", status=4)
    marks = [json.loads(line) for line in shown.lines if "lost_events" in line]
    assert sorted(mark["cpu"] for mark in marks) == [1, 2]
    assert stock_events("saved.dat") == events("saved.dat")


def test_recovery_marks_a_loss_where_the_first_chunk_is_gone():
    busy_trace(trace=Trace(cpus=1)).write(Path("source.dat"))
    ours("convert", "-i", "source.dat", "-o", "trace.dat", "--layout", "linked")
    flip("trace.dat", int(chunks("trace.dat")[0]["offset"]) - 10)
    ours("recover", "-o", "saved.dat")
    assert events("saved.dat")[0] == "CPU:0 [EVENTS DROPPED]"


def test_a_format_without_an_id_is_damage_that_recovery_leaves_out():
    path = busy_trace(50).write(Path("trace.dat"), version=6)
    flip(path, path.read_bytes().index(b"sched_switch\nID") + len("sched_switch\n"))
    for command in (["report"], ["verify"], ["convert", "-o", "out.dat"]):
        assert "event formats are malformed" in ours(*command, status=3).err
    ours("recover", "-o", "saved.dat")
    assert "sound, 50 events" in ours("verify", "saved.dat").out


def test_verify_sees_a_flip_in_any_byte_of_a_classic_file():
    busy_trace(12).write(Path("source.dat"))
    ours("convert", "-i", "source.dat", "-o", "good.dat")
    data, names = Path("good.dat").read_bytes(), []
    for at in range(len(data)):
        names.append(f"{at}")
        Path(names[-1]).write_bytes(data[:at] + bytes([data[at] ^ 1 << at % 8]) + data[at + 1 :])
    assert [line for line in ours("verify", *names, status=3).lines if "sound" in line] == []


def test_verify_checks_the_links_that_only_other_programs_follow():
    path = our_file("linked")
    good, first = events(path), chunks(path)[0]
    flip(path, int(first["offset"]) + int(first["stored"]), bit=4)
    assert events(path) == good
    assert "links that other programs follow through CPU 0" in ours("verify", status=3).err


@pytest.mark.parametrize("command", [["convert"], ["split"], ["merge", "trace.dat"]], ids=str)
def test_an_edit_does_not_pass_damage_on(command):
    path = our_file("zstd")
    flip(path, int(chunks(path)[2]["offset"]) + 20)
    assert "CPU 0 is damaged" in ours(*command, "-o", "out.dat", status=3).err
    assert not os.path.exists("out.dat")


def test_version_6_less_its_last_page_shows_all_whole_pages():
    trace = busy_trace()
    path = trace.write(Path("trace.dat"), version=6)
    good = ours("report")
    os.truncate(path, path.stat().st_size - 100)
    shown = ours("report", status=3)
    assert "CPU 3 lacks its events after" in shown.refusal()
    lost = bodies(good) - bodies(shown)
    assert 0 < len(lost) < 100
    assert all(line.startswith("[003]") for line in lost)


@pytest.mark.parametrize("compression", ["zstd", "none"])
def test_cpus_are_found_again_when_the_trailing_options_are_gone(compression):
    trace = Trace(cpus=6)
    for cpu, read in enumerate([0, 700, 0, 700, 700, 0]):
        trace.option(CPUSTAT, f"CPU: {cpu}\nentries: 0\nread events: {read}\n")
        for number in range(read):
            trace.marker(cpu, 10**9 + 10 * number + cpu, f"marker {number} of {cpu}")
    path = trace.write(Path("trace.dat"), compression=compression)
    good = events(path)
    os.truncate(path, path.stat().st_size - 140)
    assert "numbers are inferred" in ours("recover", "-o", "saved.dat").err
    assert stock_events("saved.dat") == good


@pytest.mark.parametrize(
    "name", ["kernel/instances-6.12.dat", "kernel/function-6.1.dat", "public/arm64-sched-load.dat"]
)
def test_cuts_of_real_traces_show_only_true_events(name):
    data = shared_file(name).read_bytes()
    good = bodies(ours("report", shared_file(name)))
    counts = []
    for missing in (100, 4096, 9000, 20_000):
        Path("bad.dat").write_bytes(data[:-missing])
        shown = bodies(ours("report", "bad.dat", status=3))
        assert {line.split(": ")[0] for line in shown} <= {line.split(": ")[0] for line in good}
        counts.append(len(shown))
    assert counts == sorted(counts, reverse=True)
    assert counts[-1] > 0


def patched(data, at, layout, *values):
    return data[:at] + struct.pack(layout, *values) + data[at + struct.calcsize(layout) :]


def past_the_limits():
    trace = busy_trace(50)
    v6, v7 = (trace.write(Path("x"), version).read_bytes() for version in (6, 7))
    chunk = int(chunks("x")[0]["offset"])
    bomb = compress("zstd", bytes(100 << 20))
    section = struct.pack("<HHIQII", 16, 1, 0, len(bomb) + 8, len(bomb), 100 << 20) + bomb
    pointer = v7.index(struct.pack("<HI", 16, 8)) + 6
    yield patched(v6, v6.index(b"options  ") - 4, "<I", 1 << 30)
    yield patched(v6, 14, "<I", 1 << 30)
    yield patched(v7, v7.index(struct.pack("<HII", CPUCOUNT, 4, 4)) + 6, "<I", 1 << 30)
    yield patched(v7, chunk - 4, "<I", 1 << 31)
    yield patched(v7, pointer, "<Q", len(v7)) + section
    trace.define("s" * 256, "event", [], '""')
    yield trace.write(Path("x")).read_bytes()


@pytest.mark.native
def test_what_is_past_a_limit_is_refused_at_once_and_takes_no_memory():
    def caps():
        resource.setrlimit(resource.RLIMIT_AS, (1 << 30, 1 << 30))
        resource.setrlimit(resource.RLIMIT_CPU, (5, 5))

    for data in past_the_limits():
        Path("bad.dat").write_bytes(data)
        for command in ("report", "verify"):
            said = ours(command, "bad.dat", status=3, preexec_fn=caps).err
            assert "past the limit" in said or "not a power of two from" in said


def test_merged_metadata_cannot_multiply_the_limit_of_a_section():
    def packed(data):
        frame = compress("zstd", data)
        return struct.pack("<II", len(frame), len(data)) + frame

    outline = packed(struct.pack("<BBI16sI", 8, 8, 1, bytes(16), 0))
    printk = packed(struct.pack("<I", 15 << 20) + bytes(15 << 20))
    origin = b"\0" + outline + bytes(4) + b"\1" + printk + bytes(4)
    sized = struct.pack("<Q", len(origin)) + origin
    blobs = b"".join(b"origin-%d\0" % number + sized for number in range(100))
    trace = busy_trace(50)
    trace.option(0x7E06, struct.pack("<H", 0x7E04) + blobs)
    trace.write(Path("trace.dat"), version=6)
    assert "past the limit" in ours("report", status=1).refusal()


def test_options_are_found_past_a_broken_link():
    path = rich_trace(500).write(Path("trace.dat"))
    good = ours("report").out
    path.write_bytes(patched(path.read_bytes(), 24, "<Q", 0))
    assert ours("report", status=3).out == good


def test_an_instance_of_version_6_is_found_without_its_option():
    path = rich_trace(500).write(Path("trace.dat"), version=6)
    good = bodies(ours("report"))
    flip(path, path.read_bytes().index(b"two\0") - 14, bit=6)
    shown = ours("report", status=3)
    assert "has lost its name" in shown.err
    assert bodies(shown) == good


def test_a_loop_of_options_or_a_negative_section_size_does_not_hang():
    data = busy_trace(50).write(Path("x")).read_bytes()
    first_options = struct.unpack_from("<Q", data, 24)[0]
    Path("loop.dat").write_bytes(patched(data, len(data) - 32, "<Q", first_options))
    assert "form a loop" in ours("report", "loop.dat", status=3, timeout=60).err
    Path("stray.dat").write_bytes(data + struct.pack("<HHIq", 99, 0, 0, -16))
    assert len(events("stray.dat")) == 50


@pytest.fixture
def leftovers():
    """What a crashed recorder leaves, and a copy of its kernel's files. Returns the lines."""
    trace = busy_trace(2000, losses=True)
    del trace.buffers[""].records[1]
    trace.write(Path("whole.dat"))
    for cpu in (0, 2, 3):
        Path(f"trace.dat.cpu{cpu}").write_bytes(trace.pages(cpu))
    for event in trace.events.values():
        folder = Path("tracing/events", event.system, event.name)
        folder.mkdir(parents=True)
        (folder / "format").write_text(event.describe())
    for flag, path in [
        ("--head-page", "tracing/events/header_page"),
        ("--head-event", "tracing/events/header_event"),
        ("--cmd-lines", "tracing/saved_cmdlines"),
        ("--kallsyms", "kallsyms"),
    ]:
        _, _, text = ours("dump", flag, "whole.dat").out.split("\n", 2)
        Path(path).write_text(text[:-1])
    Path("tracing/trace_clock").write_text("[local] global\n")
    return events("whole.dat")


CPU_FILES = ["trace.dat.cpu3", "trace.dat.cpu0", "trace.dat.cpu2"]


@pytest.mark.native  # its pages are little-endian
def test_restore_builds_a_trace_from_copies_of_the_kernels_files(leftovers):
    ours("restore", "-t", "tracing", "-k", "kallsyms", *CPU_FILES)
    assert events("trace.dat") == stock_events("trace.dat") == leftovers


@pytest.mark.native  # its pages are little-endian
def test_restore_takes_a_partial_trace_made_elsewhere(leftovers):
    ours("restore", "-c", "-t", "tracing", "-k", "kallsyms")
    ours("restore", "-i", "trace-partial.dat", "-o", "restored.dat", *CPU_FILES)
    assert events("restored.dat") == leftovers


@pytest.mark.parametrize("version", [6, 7])
def test_restore_takes_a_file_that_ends_before_its_events(leftovers, version):
    stock("convert", "-i", "whole.dat", "-o", "part.dat", "--file-version", version)
    data = Path("part.dat").read_bytes()
    if version == 6:
        data = data[: data.index(b"options  \0") - 4]
    else:
        lines = ours("dump", "--sections", "part.dat").lines
        end = next(int(line.split()[3][:-1]) for line in lines if "[Section 3 " in line)
        data = data[: end - 8] + bytes(8)
    Path("part.dat").write_bytes(data)
    ours("restore", "-i", "part.dat", *CPU_FILES)
    assert events("trace.dat") == leftovers


@pytest.mark.parametrize("big_endian", [False, True])
def test_restore_refuses_pages_of_the_other_byte_order(big_endian):
    busy_trace(10, trace=Trace(big_endian=not big_endian)).write(Path("other.dat"))
    Path("trace.dat.cpu0").write_bytes(busy_trace(500, trace=Trace(big_endian=big_endian)).pages(0))
    assert "byte order" in ours("restore", "-i", "other.dat", "trace.dat.cpu0", status=1).refusal()
    assert not Path("trace.dat").exists()


def test_restore_names_instances_partial_pages_and_foreign_files(leftovers):
    os.rename("trace.dat.cpu2", "trace.dat.net.cpu2")
    os.truncate("trace.dat.cpu0", os.path.getsize("trace.dat.cpu0") - 1)
    said = ours("restore", "-i", "whole.dat", "trace.dat.cpu0", "trace.dat.net.cpu2").err
    assert "trace.dat.cpu0 ends inside a page" in said
    assert len(events("trace.dat", "-B", "net")) == len(events("whole.dat", "--cpu", "2"))
    Path("junk").write_bytes(b"no pages here " * 1000)
    assert "does not hold" in ours("restore", "-i", "whole.dat", "junk", status=1).refusal()
