"""Function arguments, and the BTF inside a file."""

import json
import random
from pathlib import Path

import pytest
from harness import new_stock, ours, shared_file
from harness.bodies import bodies
from harness.calls import POINTER, Btf, TraceWithBtf, calls_trace

OPENING = {"dfd": -100, "name": POINTER, "mode": 0o644}
OPENING_TEXT = f"do_open(dfd=-100, name={POINTER:#x}, mode=0x1a4)"


def arguments(*words):
    lines = ours("report", "--format", "json", *words).lines
    return [json.loads(line)["fields"].get("arguments") for line in lines]


def test_text_names_arguments_and_cuts_them_to_their_types():
    path = calls_trace().write(Path("t.dat"))
    assert bodies(path) == [
        OPENING_TEXT,
        "start_timer(mode=1 [MODE_REL])",
        "takes_a_pair(pair=?, after=3)",
        "takes_seven(a=1, b=2, c=3, d=4, e=5, f=6, ...)",
        "unknown(0x7, 0x7, 0x7, 0x7, 0x7, 0x7)",
        "do_open(only=8)",
        "do_open",
        f"0.010 us   |  {OPENING_TEXT};",
    ]
    kernel = bodies("--kernel", path)
    assert kernel[0].startswith(f"do_open(dfd={0xDEAD0000FFFFFF9C - (1 << 64)}, ")
    assert kernel[2] == "takes_a_pair(pair=(STRUCT)[0x1:0x2], after=3) <-end"
    assert kernel[4] == "unknown() <-end"


def test_json_csv_and_lua_get_the_same_numbers():
    path = calls_trace().write(Path("t.dat"))
    six = dict(zip("abcdef", range(1, 7), strict=True))
    expected = [OPENING, {"mode": 1}, {"after": 3}, six, None, {"only": 8}, None, OPENING, None]
    assert arguments(path) == expected
    cells = ours("report", "--format", "csv", "--fields", "arguments", path).lines
    assert cells[2] == '"{""mode"":1}"'
    Path("s.lua").write_text("""
        trace.on("ftrace:function", function(e)
            local arguments = e.fields.arguments
            if arguments and arguments.dfd then print(arguments.dfd, arguments.mode) end
        end)
    """)
    assert ours("script", "s.lua", "-i", path).out == "-100\t420\n"


def test_the_other_byte_order_is_read_and_a_pair_ends_what_is_known():
    found = arguments(calls_trace(big_endian=True).write(Path("t.dat")))
    assert found[:3] == [OPENING, {"mode": 1}, {}]


def test_a_file_without_btf_shows_registers_until_it_is_given_some():
    trace = calls_trace()
    Path("vmlinux").write_bytes(trace.btf)
    trace.btf = b""
    path = trace.write(Path("t.dat"))
    assert bodies(path)[1] == "start_timer(0x1, 0x1, 0x1, 0x1, 0x1, 0x1)"
    assert arguments(path)[0] is None
    assert bodies("--btf", "vmlinux", path)[0] == OPENING_TEXT
    assert arguments("--btf", "vmlinux", path)[0] == OPENING


@pytest.mark.parametrize("how", [["--compression", "none"], ["--file-version", "6"]])
def test_btf_survives_conversion(how):
    ours("convert", *how, "-i", calls_trace().write(Path("t.dat")), "-o", "plain.dat")
    assert bodies("plain.dat")[0] == OPENING_TEXT
    ours(
        "convert", "--file-version", "7", "--compression", "zstd", "-i", "plain.dat", "-o", "z.dat"
    )
    assert bodies("z.dat")[0] == OPENING_TEXT


def test_btf_survives_merging():
    other = calls_trace()
    other.marker(0, 40, "another recording")
    ours("merge", "-o", "both.dat", calls_trace().write(Path("a.dat")), other.write(Path("b.dat")))
    assert ours("report", "both.dat").out.count(OPENING_TEXT) == 4


@pytest.mark.long
def test_newer_stock_reads_its_file_once_uncompressed():
    path = shared_file("linux-7/all-misc-up34-7.3.dat")
    ours("convert", "--compression", "none", "-i", path, "-o", "plain.dat")
    assert len(new_stock("report", "plain.dat").lines) == len(new_stock("report", path).lines) > 1


def test_damaged_btf_costs_only_names():
    trace, chance = calls_trace(), random.Random(1)
    whole = trace.btf
    for _ in range(40):
        damaged = bytearray(whole)
        for _ in range(3):
            damaged[chance.randrange(24, len(whole))] = chance.choice([0, 1, 2, 8, 13, 255])
        trace.btf = bytes(damaged)
        assert ours("report", trace.write(Path("t.dat"))).raw.count(b" function: ") == 7


@pytest.mark.parametrize(("order", "flags"), [("<", 0b1101_1), (">", 0b1_1101_000)])
def test_formats_get_enums_and_members_from_the_files_btf(order, flags):
    btf = Btf(order)
    number, byte = btf.integer("int", 4, True), btf.integer("signed char", 1, True)
    btf.enum(I_DIRTY_SYNC=0x10)
    inner = btf.structure("inner", 8, n=(number, 0), on=(byte, 32, 1), level=(byte, 33, 4))
    btf.structure("outer", 12, first=(number, 0), rest=(inner, 32))
    trace = TraceWithBtf(cpus=1, big_endian=order == ">")
    trace.btf = btf.data()
    text = '"%s %d %d", __print_flags(REC->o.first, "|", { I_DIRTY_SYNC, "SYNC" }), '
    text += "REC->o.rest.n, REC->o.rest.level"
    event = trace.define("demo", "members", [("u8", "o[12]")], text)
    trace.add(0, 1, event, o=trace.pack("iiB3x", 0x10, -5, flags))
    event.fields[-1].ctype, event.fields[-1].declarator = "struct outer", "o"
    assert bodies(trace.write(Path("t.dat"))) == ["SYNC -5 -3"]


def test_newer_stocks_btf_is_used():
    path = shared_file("linux-7/all-misc-up34-7.3.dat")
    assert "state=I_DIRTY_SYNC|" in bodies("-F", "writeback_dirty_inode", path)[0]
    path = shared_file("linux-7/features-up34-7.3.dat")
    assert {each["dfd"] for each in arguments(path) if each and "dfd" in each} == {-100}
