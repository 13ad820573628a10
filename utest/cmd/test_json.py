"""The schema of report --format json and csv."""

import csv
import io
import json
import random

import pytest
from harness import FIXTURES, ours, shared_file, shared_traces
from harness.datfile import MARKER_IP, Trace

DEMO = FIXTURES / "demo.dat"
KEYS = ["v", "ts", "cpu", "pid", "comm", "buffer", "system", "event", "fields"]


def objects(*words):
    """Decoding is strict: the output has to be UTF-8."""
    raw = ours("report", "--format", "json", *words).raw
    return [json.loads(line.decode()) for line in raw.splitlines()]


def rows(*words):
    return list(csv.reader(io.StringIO(ours("report", "--format", "csv", *words).raw.decode())))


def texts(tmp_path, values):
    trace = Trace()
    event = trace.define("demo", "say", [("__data_loc char[]", "text"), ("int", "n")], '"x"')
    for ts, value in enumerate(values):
        trace.add(0, ts, event, text=value + b"\0", n=-ts)
    return trace.write(tmp_path / "texts.dat")


@pytest.mark.parametrize("big_endian, long_size", [(False, 8), (True, 4)])
def test_fields_keep_their_types(tmp_path, big_endian, long_size):
    trace = Trace(big_endian=big_endian, long_size=long_size)
    trace.comms[7] = "seven"
    fields = [("s8", "tiny"), ("s64", "low"), ("u64", "high"), ("char", "name[4]")]
    fields += [("short", "pair[2]"), ("u8", "address[4]"), ("unsigned long", "call_site")]
    values = {"tiny": -3, "low": -(2**63), "high": 2**64 - 1, "name": "full", "pair": [-1, 2]}
    values |= {"address": [127, 0, 0, 255], "call_site": MARKER_IP + 8}
    trace.add(1, 2**58 + 1, trace.define("demo", "all", fields, '"x"'), 7, "one", **values)
    (line,) = objects(trace.write(tmp_path / "t.dat"))
    assert list(line.values())[:8] == [1, 2**58 + 1, 1, 7, "seven", "one", "demo", "all"]
    assert list(line) == [*KEYS, "symbols"]
    assert line["fields"] == values
    assert line["symbols"] == {"call_site": "tracing_mark_write"}


def test_losses_short_records_and_unknown_events_are_records(tmp_path):
    trace = Trace()
    event = trace.define("demo", "pair", [("int", "a"), ("int", "b")], '"x"')
    trace.lose(0, 17)
    trace.add_raw(0, 10, trace.pack("HHii", event.id, 0, 5, 1))
    trace.lose(1)
    trace.add_raw(1, 20, trace.pack("HHi", 999, 0, 5))
    path = trace.write(tmp_path / "t.dat")
    lines = objects(path)
    assert all(list(line) == KEYS for line in lines)
    assert [(line["cpu"], line["event"], line["fields"]) for line in lines] == [
        (0, "lost_events", {"count": 17}),
        (0, "pair", {"a": 1, "b": None}),
        (1, "lost_events", {"count": None}),
        (1, "unknown_event", {"id": 999}),
    ]
    assert rows("--fields", "event, count ,b", path)[1:3] == [
        ["lost_events", "17", ""],
        ["pair", "", ""],
    ]
    assert rows("--fields", "a", path) == [["a"], ["1"], [""]]


def test_any_bytes_give_valid_json_without_control_characters(tmp_path):
    rng = random.Random(1)
    valid = ['"\\\n\t\x1b[2J\x7f', "é€😀\u009b", ""]
    noise = [bytes(rng.randrange(1, 256) for _ in range(rng.randrange(40))) for _ in range(500)]
    broken = [b"\xc0\xaf", b"\xed\xa0\x80", b"\xf4\x90\x80\x80", b"a\xe2\x82"]
    path = texts(tmp_path, [text.encode() for text in valid] + broken + noise)
    found = [line["fields"]["text"] for line in objects(path)]
    assert found[:7] == [*valid, "\ufffd" * 2, "\ufffd" * 3, "\ufffd" * 4, "a\ufffd\ufffd"]
    for text, raw in zip(found[7:], noise, strict=True):
        assert text.replace("\ufffd", "") == raw.decode(errors="ignore")
    for form in (["json"], ["csv"], ["csv", "--fields", "text"]):
        out = ours("report", path, "--format", *form).raw.decode()
        assert not any(c < " " or "\x7f" <= c <= "\x9f" for c in out.replace("\n", ""))
        assert out.count("\n") == len(found) + (form[0] == "csv")


def test_csv_text_is_never_a_formula_and_numbers_stay_numbers(tmp_path):
    formulas = [b"=1+1", b"+1", b"-1", b"@SUM(A1)", b"  =x"]
    path = texts(tmp_path, [*formulas, b"\t=x", b'a,"b"', b"a\nb\\\xff"])
    table = rows("--fields", "text,n", path)
    assert [row[0] for row in table[1:6]] == ["'" + text.decode() for text in formulas]
    assert table[6:] == [["\\t=x", "-5"], ['a,"b"', "-6"], ["a\\nb\\\\\\xff", "-7"]]


def test_csv_holds_what_json_does():
    header, *table = rows(DEMO)
    assert header == KEYS[1:]
    for row, line in zip(table, objects(DEMO), strict=True):
        assert row[:7] == [str(line[key]) for key in header[:7]]
        assert json.loads(row[7]) == line["fields"]


def test_fields_choose_columns_and_members():
    wakeups = ["-F", "sched_wakeup", DEMO]
    line = objects(*wakeups)[0]
    assert rows("--fields", "pid,fields.pid,prio,next_pid", *wakeups)[1] == [
        str(line["pid"]), str(line["fields"]["pid"]), str(line["fields"]["prio"]), "",
    ]  # fmt: skip
    chosen = objects("--fields", "prio,common_pid", *wakeups)[0]["fields"]
    assert chosen == {"common_pid": line["pid"], "prio": line["fields"]["prio"]}
    refusal = ours("report", "--format", "csv", "--fields", "ts,next_pdi", DEMO, status=2).refusal()
    assert "did you mean 'next_pid'" in refusal


def test_several_inputs_are_told_apart(tmp_path):
    other = texts(tmp_path, [b"x"])
    assert {line["file"] for line in objects(DEMO, other)} == {str(DEMO), str(other)}


def test_the_output_is_the_same_for_any_thread_count():
    one, many = (ours("report", "--format", "json", "--threads", n, DEMO).raw for n in (1, 5))
    assert one == many


def test_machine_output_holds_the_decoded_trace_printk_message():
    path = shared_file("public/arm64-bprint-sched.dat")
    first = objects("-F", "bprint", path)[0]
    assert first["fields"]["message"] == "fig: cpu=0\n gid=4" and "buf" not in first["fields"]
    assert rows("-F", "bprint", "--fields", "message", path)[1] == ["fig: cpu=0\\n gid=4"]


@pytest.mark.parametrize("name", [name for name in shared_traces() if "/wakeup-" not in name])
def test_every_outside_trace_gives_valid_json(name):
    path = shared_file(name)
    lines = objects(path)
    events = json.loads(ours("summary", "--json", path).out)["events"]
    assert sum(line["event"] != "lost_events" for line in lines) == events
    assert all(list(line)[:9] == KEYS for line in lines)


def test_a_byte_that_needs_an_escape_gets_it_wherever_it_stands(tmp_path):
    odd = '"\\\x1f\x7f\x01é'
    values = [" ~!#[]"[at % 6] * at + c + "z" * (70 - at) for at in range(70) for c in odd]
    values += ["~" * length for length in range(70)]
    path = texts(tmp_path, [value.encode() for value in values])
    assert [line["fields"]["text"] for line in objects(path)] == values
    assert [json.loads(row[-1])["text"] for row in rows(path)[1:]] == values
    assert b"\x7f" not in ours("report", "--format", "json", path).raw


@pytest.mark.parametrize("length", ["", "1", "2", "6194208", "-77"])
def test_a_user_events_arrays_do_not_depend_on_the_length_that_the_kernel_prints(length, tmp_path):
    trace = Trace()
    fields = [("char", "code[8]"), ("u16", "pair[4]"), ("u32", "note_location_of_text")]
    order = trace.define(
        "user_events", "order", [*fields, ("char", "text[4]")], '"%s", __get_rel_str(note)'
    )
    trace.add(0, 1, order, code="abc", pair=[1, 2, 3, 4], note_location_of_text=3 << 16, text="hi")
    data = trace.write(tmp_path / "t.dat", 6).read_bytes()
    # Other lines take the place of those three, padded to the same size.
    start, end = data.index(b"\tfield:char code"), data.index(b"\tfield:char text")
    lines = [
        f"field:char code[{length}];offset:8;size:8;",
        f"field:u16 pair[{length}];offset:16;size:8;",
        f"field:__rel_loc char note[{length}];offset:24;size:4;",
    ]
    changed = "\n".join(lines).encode().ljust(end - start - 1) + b"\n"
    assert len(changed) == end - start
    (tmp_path / "t.dat").write_bytes(data[:start] + changed + data[end:])

    [event] = objects(tmp_path / "t.dat")
    assert event["fields"] == {"code": "abc", "pair": [1, 2, 3, 4], "note": "hi", "text": "hi"}
    assert ours("report", tmp_path / "t.dat").out.endswith(" hi\n")
