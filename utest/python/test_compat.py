"""Upstream's C API: programs built against Debian's library see the same through ours."""

import re
from pathlib import Path

import pytest
from harness import datfile
from harness.clients import CLIENTS, OUR_LIBRARY, against_debian, against_ours, compile_c
from harness.paths import BUILD, FIXTURES, shared_file
from harness.process import ours, run
from harness.samples import damage_a_chunk
from harness.workloads import add_symbols, define_tracers, function

KINDS = {
    "zstd": ({}, {}),
    "plain": ({}, {"compression": "none"}),
    "version-6": ({}, {"version": 6}),
    "big-endian-32-bit": ({"big_endian": True, "long_size": 4}, {"version": 6}),
}


@pytest.fixture(scope="module")
def walk(tmp_path_factory):
    return against_debian(CLIENTS / "upstream_walk.c", tmp_path_factory.mktemp("walk"))


def busy_file(kind="zstd", losses=True):
    machine, storage = KINDS[kind]
    trace = datfile.Trace(cpus=4, **machine)
    trace.instance("side")
    datfile.busy_trace(12000, trace=trace, losses=losses)
    return trace.write(Path("busy.dat"), **storage)


def assert_same(program, *arguments):
    expected = run(program, *arguments).lines
    assert expected
    assert run(program, *arguments, env=OUR_LIBRARY).lines == expected
    return expected


def assert_same_at_random(walk, path):
    if run(walk, "random", path, status=None).status < 0:
        pytest.skip("this Debian's library crashes on random access, as Debian 13's does with zstd")
    assert_same(walk, "random", path)


def test_a_program_linked_against_debian_loads_our_library(walk):
    assert f"{BUILD}/lib/libtracecmd.so.1" in run("ldd", walk, env=OUR_LIBRARY).out
    assert str(BUILD) not in run("ldd", walk).out


def test_every_function_of_upstream_is_exported():
    declared = set(
        re.findall(r"\b(tracecmd_\w+)\(", Path("/usr/include/trace-cmd/trace-cmd.h").read_text())
    )
    later = {"tracecmd_get_tsc2nsec", "tracecmd_iterate_reset", "tracecmd_iterate_events_reverse"}
    symbols = run("nm", "-D", "--defined-only", BUILD / "lib/libtracecmd.so.1").out
    assert set(re.findall(r" T (tracecmd_\w+)@@", symbols)) == declared | later


@pytest.mark.parametrize("kind", KINDS)
def test_records_are_debians_in_order_in_reverse_and_at_random(walk, kind):
    path = busy_file(kind)
    forwards = assert_same(walk, "order", path)
    assert run(walk, "reverse", path, env=OUR_LIBRARY).lines == forwards[::-1]
    assert_same(walk, "buffers", path)
    assert_same_at_random(walk, path)


@pytest.mark.parametrize(
    "name",
    [
        "kernel/all-fs-6.12.dat",
        "kernel/graph-6.12.dat",
        "kernel/instances-6.12.dat",
        "kernel/lost-6.1.dat",
        "public/arm32-thermal-bprint.dat",
        "public/i686-4.13-function.dat",
        "public/x64-5.15-zstd-stacks.dat",
    ],
)
def test_real_traces_read_and_print_as_through_debians_library(walk, name):
    for mode in ("buffers", "text"):
        assert_same(walk, mode, shared_file(name))
    assert_same_at_random(walk, shared_file(name))


def test_libtraceevent_parses_the_same_formats_as_under_debians_library(walk):
    for name in ("kernel/all-fs-6.12.dat", "public/arm64-rtapp-markers.dat"):
        path = shared_file(name)
        # Debian 13's libtraceevent knows sizeof(u64), which we withhold for Debian 12's sake.
        formats = ours("dump", "--events", "-i", path).out.split("\nID: ")[1:]
        withheld = {text.split()[0] for text in formats if re.search(r"sizeof\(_*u\d+\)", text)}
        expected = [
            line.replace(" failed=0", " failed=1") if line.split()[0] in withheld else line
            for line in run(walk, "describe", path).lines
        ]
        assert expected and run(walk, "describe", path, env=OUR_LIBRARY).lines == expected


def test_our_own_recording_reads_as_through_debians_library(walk):
    for mode in ("order", "random", "text", "describe"):
        assert_same(walk, mode, FIXTURES / "demo.dat")


def test_followers_and_filters_act_as_debians(walk):
    lines = assert_same(
        walk,
        "filter",
        busy_file(),
        "print",
        "sched_switch:next_pid>110",
        "print",
        "!print:common_pid==101",
    )
    assert {line.split()[0] for line in lines} == {"0", "2", "followed", "missed"}


@pytest.mark.parametrize("result", [1, 7, -3])
def test_any_result_but_zero_stops_a_program_that_was_linked_without_versions(walk, result):
    path = datfile.busy_trace(20).write(Path("busy.dat"))
    first, second, *_ = run(walk, "order", path).lines
    lines = run(walk, "stop", path, str(result), env=OUR_LIBRARY).lines
    assert lines == [first, f"gave {result}", second, f"gave {result}"]


@pytest.mark.parametrize(
    "pid, exit_cpu, lost, folds",
    [(7, 0, 0, True), (7, 0, 3, False), (7, 1, 0, True), (0, 0, 0, True), (0, 1, 0, False)],
)
def test_a_call_is_folded_where_report_folds_it(walk, pid, exit_cpu, lost, folds):
    trace = datfile.Trace()
    define_tracers(trace)
    add_symbols(trace, 3)
    trace.add(0, 1000, trace.events["funcgraph_entry"], pid, func=function(1))
    if lost:
        trace.lose(exit_cpu, lost)
    trace.add(exit_cpu, 2000, trace.events["funcgraph_exit"], pid, func=function(1))
    path = trace.write(Path("graph.dat"))
    for result in run(walk, "text", path, env=OUR_LIBRARY), ours("report", path):
        assert ("function_1();" in result.out, "funcgraph_exit" in result.out) == (folds, not folds)


def test_a_call_is_not_folded_across_a_damaged_chunk(walk):
    trace = datfile.Trace(cpus=1)
    define_tracers(trace)
    add_symbols(trace, 3)
    trace.add(0, 1000, trace.events["funcgraph_entry"], 7, func=function(1))
    trace.marker(0, 2000, "x" * 4040)  # It fills a page, and so a chunk, by itself.
    trace.add(0, 3000, trace.events["funcgraph_exit"], 7, func=function(1))
    trace.marker(0, 4000, "y" * 4040)
    path = damage_a_chunk(trace.write(Path("graph.dat"), chunk_pages=1))
    entry, leave, *_ = run(walk, "text", path, env=OUR_LIBRARY, status=1).lines
    assert entry.endswith("function_1() {") and "funcgraph_exit" in leave
    assert "function_1() {" in ours("report", path, status=None).out


def test_damage_is_named_and_fails_the_iteration_after_the_surviving_records(walk):
    path = datfile.busy_trace(12000).write(Path("busy.dat"))
    whole = run(walk, "order", path, env=OUR_LIBRARY).lines
    damage_a_chunk(path)

    result = run(walk, "order", path, env=OUR_LIBRARY, status=1)
    assert "CPU 3 is damaged" in result.err
    assert len(whole) * 0.9 < len(result.lines) < len(whole)
    assert set(result.lines) <= set(whole)


def test_the_calls_of_later_releases_work(tmp_path):
    host = datfile.busy_trace(20000)
    host.option(datfile.GUEST, b"vm\0" + host.pack("QIIIII", 77, 2, 0, 500, 1, 501))
    guest = datfile.Trace(cpus=2)
    guest.option(datfile.TRACEID, guest.pack("Q", 77))
    guest.option(datfile.TSC2NSEC, guest.pack("IIQ", 3, 1, 9))
    guest.marker(1, 1000, "outer")
    guest.marker(0, 2000, "inner", buffer="side")
    program = against_ours(CLIENTS / "upstream_api.c", tmp_path)
    run(program, host.write(Path("host.dat")), guest.write(Path("guest.dat")))


@pytest.fixture(scope="module")
def kernelshark(tmp_path_factory):
    """A command that prints KernelShark's rows, where it cannot find or mount a tracefs."""
    if run("unshare", "-rm", "true", status=None).status:
        pytest.skip("needs user namespaces, to keep libkshark from this machine's tracefs")
    program = tmp_path_factory.mktemp("kshark") / "kshark_dump"
    compile_c(CLIENTS / "kshark_dump.c", program, "-l:libkshark.so.2")
    return [
        "unshare",
        "-rm",
        "sh",
        "-c",
        'mount -t tmpfs none /sys/kernel && exec "$@"',
        "-",
        program,
    ]


def test_kernelshark_shows_the_same_rows_for_stocks_layout(kernelshark):
    # kshark_dump_entry() crashes on a loss, with either library.
    assert len(assert_same(*kernelshark, busy_file(losses=False))) == 12000


def test_kernelshark_shows_the_same_rows_for_our_recording(kernelshark):
    path = FIXTURES / "demo.dat"
    rows = assert_same(*kernelshark, path)
    switches = ours("report", "-F", "sched_switch", "-i", path).out.count(" sched_switch: ")
    assert sum("sched/sched_switch" in row for row in rows) == switches > 0
