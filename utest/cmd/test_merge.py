"""merge and attach."""

import os
import random
import re
import resource
from pathlib import Path

import pytest
from harness import TRACE_CMD, ours, run, shared_file, shared_traces
from harness.datfile import DATE, MARKER_IP, TIME_SHIFT, TRACEID, TSC2NSEC, Trace, busy_trace
from harness.edits import (
    STORAGES,
    events,
    pieces,
    report,
    rich_trace,
    seconds,
    stock_events,
    time_of,
    without_losses,
)


def assert_joins_into(original, parts, rng):
    parts = rng.sample(parts, len(parts))
    Path("joined.dat").unlink(missing_ok=True)
    assert ours("merge", "-o", "joined.dat", *parts).err == ""
    assert report("joined.dat") == report(original)


@pytest.mark.parametrize("seed", range(12))
def test_pieces_cut_anywhere_join_into_the_original(seed):
    rng = random.Random(seed)
    rich_trace(3000, seed).write(Path("trace.dat"), chunk_pages=rng.choice([1, 3, 10]))
    times = [time_of(line) for line in without_losses(events("trace.dat"))]
    cuts = [0, *sorted(rng.sample(times[1:-1], rng.randrange(1, 6))), times[-1]]
    parts = []
    for start, end in zip(cuts, cuts[1:], strict=False):
        overlap = rng.choice([0, 10**6, 10**9])
        storage = rng.choice(list(STORAGES.values()))
        parts.append(f"part{len(parts)}")
        ours("split", "-o", parts[-1], *storage, seconds(start), seconds(end + overlap))
    assert_joins_into("trace.dat", parts, rng)


@pytest.mark.parametrize(
    "limit", [["-e", "333"], ["-m", "150"], ["-c", "-e", "97"], ["-p", "2"]], ids=" ".join
)
def test_a_series_of_pieces_joins_into_the_original(limit):
    rich_trace(3000).write(Path("trace.dat"), chunk_pages=2)
    ours("split", "-r", "-o", "part", *limit)
    assert len(pieces("part")) > 2
    assert_joins_into("trace.dat", pieces("part"), random.Random(1))


@pytest.mark.parametrize(
    "selections",
    [
        [["-C", "0"], ["-C", "1,2"]],
        [["-B", "one"], ["--top"], ["-B", "two"]],
        [["-F", "print"], ["-v", "-F", "print"]],
        [["--pid", "101"], [], ["-C", "1"]],
    ],
    ids=["cpus", "buffers", "filters", "with-the-whole"],
)
def test_selections_that_cover_the_trace_join_into_the_original(selections):
    trace = rich_trace(3000)
    if selections[0][0] == "-F":
        trace = busy_trace(3000)
    trace.write(Path("trace.dat"))
    for number, selection in enumerate(selections):
        ours("split", "-o", f"part{number}", *selection)
    parts = [f"part{number}" for number in range(len(selections))]
    for seed in range(3):
        assert_joins_into("trace.dat", parts, random.Random(seed))


def test_a_mark_that_a_filter_moved_does_not_beat_the_whole_trace():
    trace = Trace(cpus=1)
    for number in range(40):
        if number == 1:
            trace.lose(0, 5)
        trace.marker(0, 10**9 + number, "x" * 3000 * (number < 3), pid=1 + (number == 1))
    trace.write(Path("trace.dat"), chunk_pages=1)
    ours("split", "--pid", "1", "-o", "filtered")
    ours("split", "-r", "-e", "3", "-o", "part")
    assert_joins_into("trace.dat", ["filtered", *pieces("part")], random.Random(1))


def test_pieces_join_where_a_clock_steps_back_across_the_cut():
    trace = Trace(cpus=1)
    for number, ts in enumerate([10, 30, 15, 40]):
        trace.marker(0, 10**9 + ts, f"marker {number}")
    trace.write(Path("trace.dat"))
    ours("split", "-o", "early", "--to", seconds(10**9 + 20))
    ours("split", "-o", "late", "--from", seconds(10**9 + 21))
    assert_joins_into("trace.dat", ["early", "late"], random.Random(1))


def test_pieces_of_pieces_and_partial_joins_still_fit():
    rich_trace(3000).write(Path("trace.dat"))
    ours("split", "-r", "-e", "1000", "-o", "a")
    ours("split", "-r", "-e", "400", "-i", "a.0002", "-o", "b")
    ours("merge", "-o", "late.dat", "a.0003", "b.0002", "b.0003")
    assert events("late.dat") == events("b.0002") + events("b.0003") + events("a.0003")
    assert_joins_into("trace.dat", ["late.dat", "a.0001", "b.0001"], random.Random(1))


def test_identical_records_are_not_taken_for_an_overlap():
    trace = Trace(cpus=1)
    for _ in range(500):
        trace.marker(0, 10**9, "the same")
    trace.write(Path("trace.dat"))
    ours("split", "-r", "-e", "100", "-o", "part")
    ours("merge", "-o", "joined.dat", *pieces("part"), "part.0002")
    assert len(events("joined.dat")) == 500


def test_a_missing_piece_is_pointed_out():
    busy_trace().write(Path("trace.dat"))
    ours("split", "-r", "-e", "2000", "-o", "part")
    assert "in none of them" in ours("merge", "-o", "joined.dat", "part.0001", "part.0003").err
    assert len(events("joined.dat")) == 3000


@pytest.mark.parametrize("name", shared_traces())
def test_pieces_of_outside_traces_join_into_the_original(name):
    path, rng = shared_file(name), random.Random(name)
    count = int(re.search(r"(\d+) events", ours("verify", path).out)[1])
    if not count:
        pytest.skip("it holds no events")
    size = rng.randint(count // 3 + 1, count // 2 + 1)
    ours("split", "-i", path, "-o", "part", "-r", "-e", size, "--compression", "zstd")
    assert_joins_into(path, pieces("part"), rng)


def machine(name, start=10**9, **shape):
    """Machines agree on no id, symbol, string or task name."""
    trace = Trace(**shape)
    trace.symbols[MARKER_IP] = f"{name}_write"
    trace.printk[0x5000] = f"string of {name}"
    trace.comms[7] = f"{name}-task"
    own = trace.define(name, f"{name}_event", [("u32", "n")], f'"{name} n=%u", REC->n')
    same_name = [("u8", "pad[8]")] * (name == "b") + [("const char *", "what")]
    shared = trace.define("demo", "shared", same_name, '"%s", REC->what')
    for number in range(300):
        ts = start + 1000 * number
        trace.add(0, ts, own, pid=7, n=number)
        trace.add(1, ts + 1, shared, pid=8, what=0x5000)
        trace.marker(0, ts + 2, f"marker {number}", pid=7)
        if number == 100:
            trace.switch(1, ts + 3, (f"{name}-learnt", 8), ("idle", 0))
            trace.add_raw(1, ts + 4, trace.pack("HBBi", 999, 0, 0, 7))
    return trace


def buffer_lines(path, name):
    return [line.removeprefix(f"{name}: ") for line in events(path, "-B", name)]


def assert_reads_as_alone(merged, buffer, path):
    def known(lines):
        return [re.sub(r"UNKNOWN.*", "UNKNOWN", line) for line in lines]

    assert known(buffer_lines(merged, buffer)) == known(events(path))


@pytest.mark.parametrize("storage", STORAGES)
def test_every_event_of_another_kernel_reads_as_in_its_own_file(storage):
    machine("a").write(Path("a.dat"))
    machine("b", page_size=16384).write(Path("b.dat"), version=6)
    said = ours("merge", "-o", "both.dat", "a.dat", "b.dat", *STORAGES[storage]).err
    assert "all times stay as they are" in said
    assert_reads_as_alone("both.dat", "a", "a.dat")
    assert_reads_as_alone("both.dat", "b", "b.dat")
    shown = "\n".join(stock_events("both.dat"))
    assert shown.count("a_event: a n=") == shown.count("b_event: b n=") == 300
    assert len(events("both.dat", "-F", "shared")) == 600


def test_a_merged_file_can_be_split_joined_and_merged_again():
    for name in "abd":
        machine(name).write(Path(f"{name}.dat"))
    ours("merge", "-o", "ab.dat", "a.dat", "b.dat")
    ours("split", "-i", "ab.dat", "-r", "-e", "700", "-o", "part")
    assert sum((events(path) for path in pieces("part")), []) == events("ab.dat")
    assert_joins_into("ab.dat", pieces("part"), random.Random(1))
    ours("merge", "-o", "all.dat", "d.dat", *pieces("part"), "--name", "part.0002=ab")
    assert_reads_as_alone("all.dat", "ab/b", "b.dat")
    assert_reads_as_alone("all.dat", "d", "d.dat")
    ours("split", "-i", "all.dat", "-B", "ab/b", "-t", "-o", "alone")
    assert_reads_as_alone("alone", "", "b.dat")


def test_real_kernels_merge():
    names = ["kernel/graph-6.1.dat", "kernel/all-misc-6.12.dat", "public/arm64-bprint-sched.dat"]
    paths = [shared_file(name) for name in names]
    ours("merge", "-o", "all.dat", *paths)
    for path in paths:
        assert_reads_as_alone("all.dat", path.stem, path)


@pytest.mark.native
def test_ten_real_boots_merge_and_split_in_under_100_mb():
    def peak_mb(*words):
        return int(run("time", "-f", "%M", TRACE_CMD, *words).err.split()[-1]) / 1024

    names = ["all-fs", "all-misc", "graph", "instances", "marker", "probes", "record", "sched"]
    paths = [shared_file(f"kernel/{name}-6.12.dat") for name in names]
    paths += [shared_file(f"kernel/{name}-6.1.dat") for name in ("function", "lost")]
    assert peak_mb("merge", "-o", "all.dat", *paths) < 100
    assert peak_mb("split", "-i", "all.dat", "-o", "piece", "-r", "-e", "20000") < 100


@pytest.mark.native
def test_the_symbols_of_many_kernels_are_not_all_unpacked_at_once():
    for number in range(12):
        trace = machine("a")
        trace.symbols[0x1000] = random.Random(number).randbytes(1 << 16).hex() * 96
        trace.write(Path(f"{number}.dat"))

    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (100 << 20, 100 << 20))

    ours("merge", "-o", "all.dat", *(f"{number}.dat" for number in range(12)), preexec_fn=cap)
    assert len(events("all.dat", "-B", "11")) == len(events("11.dat"))


def test_a_probe_still_finds_its_event_under_a_new_id():
    for name in "ab":
        trace = Trace(cpus=1)
        event = trace.define("probe", f"made_by_{name}", [], '""')
        trace.add(0, 10**9, event)
        line = f"{event.id} kprobe:{name}\n".encode()
        trace.option(0x7E06, trace.pack("H7sQ", 0x7E04, b"probes", len(line)) + line)
        trace.write(Path(f"{name}.dat"), version=6)
    ours("merge", "-o", "both.dat", "a.dat", "b.dat")
    Path("test.lua").write_text('trace.on("kprobe:b", function(ev) print(ev.name) end)')
    assert ours("script", "test.lua", "-i", "both.dat").lines == ["made_by_b"]


def test_inputs_of_one_name_get_numbers():
    for folder in "xy":
        os.mkdir(folder)
        machine(folder).write(Path(folder, "trace.dat"))
    ours("merge", "-o", "both.dat", "x/trace.dat", "y/trace.dat")
    assert_reads_as_alone("both.dat", "trace-2", "y/trace.dat")


def starts(*flags):
    Path("both.dat").unlink(missing_ok=True)
    said = ours("merge", "-o", "both.dat", "a.dat", "b.dat", *flags).err
    assert said == ""
    return [time_of(buffer_lines("both.dat", name)[0]) for name in "ab"]


def test_dates_align_by_themselves():
    for name, date_us in (("a", 1_700_000_000_000_000), ("b", 1_700_000_000_000_250)):
        trace = machine(name)
        trace.option(DATE, hex(date_us))
        trace.write(Path(f"{name}.dat"))
    assert starts() == [1_700_000_001_000_000_000, 1_700_000_001_000_250_000]
    assert time_of(stock_events("both.dat")[0]) == 1_700_000_001_000_000_000


def test_a_guest_follows_its_time_shift():
    host, guest = machine("a"), machine("b", start=5 * 10**9)
    host.option(TRACEID, host.pack("Q", 77))
    sample = guest.pack("Iqqq", 1, 0, -4 * 10**9 + 42, 1)
    guest.option(TIME_SHIFT, guest.pack("QII", 77, 0, 2) + 2 * sample)
    host.write(Path("a.dat"))
    guest.write(Path("b.dat"))
    assert starts() == [10**9, 10**9 + 42]


def test_times_can_be_aligned_by_start_or_by_offsets():
    machine("a").write(Path("a.dat"))
    machine("b", start=9 * 10**9).write(Path("b.dat"))
    assert starts("--align", "none") == [10**9, 9 * 10**9]
    assert starts("--align", "start") == [10**9, 10**9]
    assert starts("--offset", "b.dat=-1.5s", "--offset", "a.dat=7") == [10**9 + 7, 75 * 10**8]
    failed = ours("merge", "-o", "x", "a.dat", "b.dat", "--offset", "a.dat=-2s", status=2)
    assert "before time 0" in failed.refusal()


@pytest.mark.parametrize(
    ("shape", "cause"),
    [
        ({"big_endian": True}, "byte order"),
        ({"long_size": 4}, "word size"),
        ({"clock": "counter"}, "cannot be aligned"),
    ],
)
def test_what_one_file_cannot_hold_is_refused_with_its_cause(shape, cause):
    machine("a").write(Path("a.dat"))
    machine("b", **shape).write(Path("b.dat"))
    said = ours("merge", "-o", "both.dat", "a.dat", "b.dat", status=1).refusal()
    assert cause in said
    assert "trace-cmd report -i" in said
    assert not os.path.exists("both.dat")


@pytest.mark.parametrize(
    ("words", "said"),
    [
        (["-o", "b.dat", "a.dat", "b.dat"], "would overwrite the input"),
        (["a.dat"], "name the output"),
        (["-o", "x"], "nothing to merge"),
        (["-o", "x", "a.dat", "--offset", "c.dat=1"], "an input's name"),
        (["-o", "x", "a.dat", "--name", "a.dat=n"], "one recording"),
    ],
)
def test_a_bad_request_gets_one_line(words, said):
    machine("a").write(Path("a.dat"))
    machine("b").write(Path("b.dat"))
    assert said in ours("merge", *words, status=2).refusal()


@pytest.fixture
def host_and_guest():
    host = Trace(clock="x86-tsc")
    host.option(TSC2NSEC, host.pack("IIQ", 1, 1, 0))
    entry = host.define("kvm", "kvm_entry", [("u32", "vcpu_id")], '"vcpu %u", REC->vcpu_id')
    for pid, vcpu in ((500, 1), (501, 0), (900, 0)):
        host.add(0, 4 * 10**9 + pid, entry, pid=pid, vcpu_id=vcpu)
    host.write(Path("host.dat"))
    guest = Trace(clock="x86-tsc")
    for cpu in range(2):
        guest.marker(cpu, 10**9, "inside")
    guest.write(Path("guest.dat"))


@pytest.mark.usefixtures("host_and_guest")
def test_attach_maps_threads_and_puts_the_guest_on_the_hosts_clock():
    before = report("host.dat")
    shifts = ["-s", f"{3 * 10**9},{1 << 48},48,0", "-s", "10,8,1,0"]
    ours("attach", "-c", "2", *shifts, "host.dat", "guest.dat", 500, 501, 502)
    assert report("host.dat") == before
    assert "  0 501 [guest cpu, host pid]\n  1 500 " in ours("dump", "--options", "host.dat").out
    assert [time_of(line) for line in events("guest.dat")] == [2 * 10**9, 2 * 10**9 + 5]
    assert stock_events("guest.dat") == events("guest.dat")
    assert ours("merge", "-o", "both.dat", "host.dat", "guest.dat").err == ""


def test_attach_numbers_cpus_whose_apic_ids_have_gaps():
    """Two sockets of three cores each."""
    host, guest = Trace(clock="x86-tsc"), Trace(clock="x86-tsc", cpus=6)
    entry = host.define("kvm", "kvm_entry", [("u32", "vcpu_id")], '"vcpu %u", REC->vcpu_id')
    for turn, vcpu in enumerate((6, 0, 4, 1, 5, 2)):
        host.add(0, 10**9 + turn, entry, pid=500 + vcpu, vcpu_id=vcpu)
    guest.marker(5, 10**9, "inside")
    files = host.write(Path("host.dat")), guest.write(Path("guest.dat"))
    assert "has only 6" in ours("attach", *files, 500, 506, status=2).refusal()
    ours("attach", *files, *range(500, 507))
    stored = re.findall(r"(\d+) \[guest cpu", ours("dump", "--options", "host.dat").out)
    assert stored == ["500", "501", "502", "504", "505", "506"]


@pytest.mark.usefixtures("host_and_guest")
@pytest.mark.parametrize(
    ("words", "said"),
    [
        (["host.dat", "guest.dat", "1"], "none of the threads"),
        (["guest.dat", "host.dat", "500"], "lacks the event kvm_entry"),
        (["-c", "1", "host.dat", "guest.dat", "500"], "has only 1"),
        (["-s", "1,x", "host.dat", "guest.dat", "500"], "is not OFFSET"),
        (["host.dat", "guest.dat"], "threads"),
    ],
)
def test_attach_changes_nothing_when_it_refuses(words, said):
    before = [path.read_bytes() for path in sorted(Path().iterdir())]
    assert said in ours("attach", *words, status=None).refusal()
    assert [path.read_bytes() for path in sorted(Path().iterdir())] == before
