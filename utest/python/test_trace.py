"""tracecmd.Trace and its events."""

import json
import os
from pathlib import Path

import pytest
import tracecmd
from harness import datfile
from harness.paths import shared_file
from harness.process import ours
from harness.samples import SECOND, damage_a_chunk, every_type
from tracecmd import Trace


@pytest.fixture(scope="module")
def busy(tmp_path_factory):
    trace = datfile.Trace(cpus=4)
    trace.instance("side")
    trace.option(datfile.UNAME, "Linux alpha 6.12.0 x86_64")
    trace.option(datfile.CPUSTAT, "CPU: 0\nentries: 0\n")
    datfile.busy_trace(8000, trace=trace, losses=True)
    return trace.write(tmp_path_factory.mktemp("busy") / "busy.dat")


def reported(path, *flags):
    return [json.loads(line) for line in ours("report", "--format", "json", *flags, path).lines]


def heads(events):
    return [(e.ts, e.cpu, e.pid, e.comm, e.buffer, e.system, e.name) for e in events]


def reported_heads(path, *flags):
    keys = ("ts", "cpu", "pid", "comm", "buffer", "system", "event")
    return [tuple(line[key] for key in keys) for line in reported(path, *flags) if line["pid"] >= 0]


def test_iteration_gives_what_report_gives_each_time(busy):
    with Trace(busy) as trace:
        assert heads(trace) == heads(trace) == reported_heads(busy)
    assert len(reported_heads(busy)) == 8000


def test_a_real_traces_fields_are_those_of_the_json_report():
    path = shared_file("kernel/sched-6.12.dat")
    assert [event.fields for event in Trace(path, "sched")] == [
        line["fields"] for line in reported(path, "-F", "sched")
    ]


@pytest.mark.parametrize("machine", [{}, {"big_endian": True, "long_size": 4}])
def test_fields_have_python_types(machine):
    with Trace(every_type(**machine).write(Path("t.dat"))) as trace:
        kinds, short, stack, printk, marker = trace
        assert trace.symbol(stack["caller"][1]) == "outer"
    assert (kinds.ts, kinds.cpu, kinds.pid, kinds.comm) == (SECOND, 1, 7, "seven")
    assert kinds.fields == {
        "tiny": -2,
        "small": 65535,
        "pid": -1,
        "huge": 2**64 - 1,
        "comm": "caf\xe9\ufffd",
        "path": "/etc/passwd",
        "pair": [-3, 4],
        "mac": b"\0\xff\1",
    }
    assert (short["small"], short["huge"]) == (2, None)
    assert stack["caller"] == [0x81003010, 0x81004020, 0x10]
    assert "path" in kinds and "size" not in kinds and kinds.get("size", 3) == 3
    assert (printk.message, marker.message, kinds.message) == ("answer 42", "hello", None)
    assert (kinds.text, marker.text) == ("-2", "tracing_mark_write: hello")
    assert "kinds" in repr(kinds) and "/etc/passwd" in repr(kinds)


def test_filters_windows_cpus_and_buffers_select_as_in_report(busy):
    trace = Trace(busy, "sched_switch:next_pid>105", start="+0.5s")
    flags = ["-F", "sched_switch:next_pid>105", "--from", "+0.5s"]
    whole = heads(trace)
    assert whole == reported_heads(busy, *flags) != []

    end = whole[500][0]
    assert heads(trace.events(end=end)) == [head for head in whole if head[0] <= end]
    assert heads(trace.events(cpus=[1, 3], buffers="side")) == [
        head for head in whole if head[1] in (1, 3) and head[4] == "side"
    ]
    assert {event.name for event in Trace(busy, exclude="sched_switch")} == {"print"}


def test_metadata_and_formats_are_shown(busy):
    trace = Trace(busy)
    assert (trace.cpus, trace.long_size, trace.big_endian, trace.host) == (4, 8, False, "alpha")
    assert trace.buffers == {"": "local", "side": "local"}
    assert "entries: 0" in trace.stats
    times = [event.ts for event in trace]
    assert trace.time_range() == (times[0], times[-1])
    switch = trace.format("sched:sched_switch")
    assert switch is trace.formats["sched_switch"]
    assert tracecmd.Field("next_comm", "char[16]", False) in switch.fields
    assert switch.text.startswith(f"name: sched_switch\nID: {switch.id}\n")


def test_losses_keep_their_counts_and_unknown_stays_unknown():
    made = datfile.Trace()
    made.marker(0, 10, "a")
    made.lose(0, 17)
    made.marker(0, 20, "b")
    made.lose(1)
    made.marker(1, 30, "c")
    trace = Trace(made.write(Path("t.dat")))
    assert trace.losses() == [(20, 0, "", 17), (30, 1, "", None)]
    assert [event.lost for event in trace] == [0, 17, None]


def test_errors_name_their_cause(busy):
    Path("text").write_text("not a trace\n" * 10)
    with pytest.raises(FileNotFoundError, match="absent.dat"):
        Trace("absent.dat")
    with pytest.raises(tracecmd.FileFormatError, match="text"):
        Trace("text")
    with Trace(busy) as trace:
        with pytest.raises(tracecmd.NotFoundError, match="did you mean 'sched_switch'"):
            trace.table("sched_swich")
        with pytest.raises(tracecmd.Error, match="next_pid"):
            trace.events("sched_switch:nxt_pid==1")
        with pytest.raises(tracecmd.UsageError, match="soon"):
            trace.events(start="soon")
        with pytest.raises(TypeError, match="nanoseconds"):
            trace.events(start=1.5)
        with pytest.raises(KeyError, match="absent"):
            next(iter(trace))["absent"]
        with pytest.raises(TypeError, match="named by a str, not 0"):
            next(iter(trace))[0]
        with pytest.raises(tracecmd.UsageError, match="batch_rows=-1"):
            trace.table("sched_switch", batch_rows=-1)
    with pytest.raises(tracecmd.UsageError, match="threads=-1"):
        Trace(busy, threads=-1)
    with pytest.raises(tracecmd.UsageError, match="closed"):
        iter(trace)


def test_damage_is_raised_after_the_surviving_events_or_warned_of_on_request():
    path = damage_a_chunk(datfile.busy_trace(12000).write(Path("t.dat")))
    seen = []
    with pytest.raises(tracecmd.DamagedFileError, match="CPU 3"):
        for event in Trace(path):
            seen.append(event)
    assert 11000 < len(seen) < 12000
    with pytest.warns(tracecmd.TraceWarning, match="CPU 3"):
        assert heads(Trace(path, salvage=True)) == heads(seen)
    with pytest.raises(tracecmd.DamagedFileError, match="t.dat"):
        list(iter(Trace(path).read_next_event, None))


def test_the_file_is_closed_with_its_last_event(busy):
    before = len(os.listdir("/proc/self/fd"))
    with Trace(busy) as trace:
        event = next(trace.events("sched_switch"))
        assert trace.formats and trace.read_next_event()
    assert event["next_prio"] == 120
    del event
    assert len(os.listdir("/proc/self/fd")) == before


def test_upstreams_calls_share_a_position_on_each_cpu(busy):
    trace = Trace(busy)
    events = list(iter(trace.read_next_event, None))
    assert [(e.ts, e.cpu, e.pid, e.name, e.data) for e in events] == [
        (e.ts, e.cpu, e.pid, e.name, e.data) for e in trace.events(buffers="")
    ]
    assert trace.read_event(0) is None

    on_two = [event for event in events if event.cpu == 2]
    assert trace.read_event_at(on_two[10].offset).data == on_two[10].data
    assert trace.peek_event(2).offset == trace.read_event(2).offset == on_two[11].offset
    assert trace.read_next_event().offset == on_two[12].offset


def test_upstreams_calls_read_the_file_that_was_opened_whatever_becomes_of_its_path():
    trace = Trace(every_type().write(Path("t.dat")))
    os.unlink("t.dat")
    datfile.busy_trace(10).write(Path("t.dat"))
    assert [e.data for e in iter(trace.read_next_event, None)] == [e.data for e in trace]


def test_upstreams_event_members_work():
    trace = Trace(every_type().write(Path("t.dat")))
    kinds, _, stack, *_ = iter(trace.read_next_event, None)
    assert (kinds.comm, kinds.type) == ("seven", trace.formats["kinds"].id)
    assert kinds.keys[:2] == ["tiny", "small"] and "common_pid" in kinds.common_keys
    assert (kinds.num_field("small"), kinds.str_field("path")) == (65535, "/etc/passwd")
    assert kinds.num_field("absent") is None and kinds.str_field("absent") is None
    assert (int(kinds["small"]), str(kinds["path"])) == (65535, "/etc/passwd")
    assert stack.stack_field(trace.long_size) == stack["caller"]
    with pytest.raises(tracecmd.FieldError, match="path"):
        kinds.num_field("path")


def test_split_pieces_merge_back_into_the_trace(busy):
    pieces = tracecmd.split(busy, "piece", every_events=3000)
    assert pieces == ["piece.0001", "piece.0002", "piece.0003"]
    tracecmd.merge(reversed(pieces), "whole.dat")
    assert heads(Trace("whole.dat")) == heads(Trace(busy))


def test_split_selects_as_iteration_does(busy):
    times = [event.ts for event in Trace(busy)]
    choice = dict(start=times[1000], end=times[3000], cpus=[0, 2])
    assert tracecmd.split(busy, "cut.dat", "print", **choice) == ["cut.dat"]
    assert [e.data for e in Trace("cut.dat")] == [
        e.data for e in Trace(busy).events("print", **choice)
    ]


def test_merge_names_and_shifts_different_recordings():
    paths = [every_type().write(Path("a.dat")), datfile.busy_trace(10).write(Path("b.dat"))]
    tracecmd.merge(paths, "both.dat", align="start", offsets_ns=[0, 5], names=["one", "two"])
    starts = {event.buffer: event.ts for event in reversed(list(Trace("both.dat")))}
    assert starts == {"one": SECOND, "two": SECOND + 5}
    with pytest.raises(tracecmd.UsageError, match="each input"):
        tracecmd.merge(paths, "both.dat", names=["one"])
