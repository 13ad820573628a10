"""Print formats mean what they mean in C, with the kernel's helpers and conversions."""

import ipaddress
import random
import struct
import uuid
from pathlib import Path

import pytest
from harness import FIXTURES, ours, run
from harness.bodies import bodies, split_events
from harness.datfile import Trace

TRACE = Path("trace.dat")
SHAPES = [{}, {"big_endian": True}, {"long_size": 4}, {"big_endian": True, "long_size": 4}]
FIELDS = [
    ("int", "i"),
    ("u32", "u"),
    ("s8", "c"),
    ("u16", "h"),
    ("s64", "q"),
    ("unsigned long", "ip"),
    ("void *", "null"),
    ("char", "comm[16]"),
    ("u8", "raw[16]"),
    ("s32", "list[3]"),
    ("__data_loc char[]", "path"),
    ("__data_loc u32[]", "words"),
]
RAW = bytes([0xFE, 0x80, 0, 0, 0, 0, 0, 0, 10, 0, 0, 1, 0, 0, 0, 0xAB])
TABLE = '{ 1, "A" }, { 6, "BC" }, { -5, "NEG" }'

# What the kernel's macros expand to.
IS_CONSTANT = "(sizeof(int) == sizeof(*(8 ? ((void *)((long)(REC->i) * 0l)) : (int *)8)))"
GENMASK = (
    f"(((int)(sizeof(struct {{ int:(-!!(__builtin_choose_expr({IS_CONSTANT}, 4 > 7, 0))); }})))"
    " + ((~0U - (1U << 4) + 1) & (~0U >> (32 - 1 - 7))))"
)
BUILD_BUG = (
    "do { __attribute__((__noreturn__)) extern void __compiletime_assert_9(void)"
    ' __attribute__((__error__("bad, very"))); if (!(1)) __compiletime_assert_9(); } while (0)'
)

# A format, its default text, and its text with --kernel if that differs.
CASES = [
    ('"%d %u %ld %hd %hhu", REC->i, REC->i, REC->i, REC->i, REC->i', "-5 4294967291 -5 -5 251"),
    ('"%d %d", REC->i < 0, REC->i < REC->u', "1 0"),
    ('"%d %d %d", REC->i / 2, REC->i % 3, REC->i >> 1', "-2 -2 -3"),
    ('"%d %d", REC->u / 0, (-2147483647 - 1) / -1', "0 -2147483648"),
    ('"%u %u", REC->u & (1 | 2), REC->u & 1 | 2 ^ 8', "3 11"),
    ('"%d", REC->u < (1 < 2 ? 3 : 9) ? 10 : REC->u ? 20 : 30', "20"),
    ('"%lld %llu", (s64)REC->c, (u64)(u8)REC->c', "-2 254"),
    ('"%lld", REC->q', "-9223372036854775808"),
    ('"|%5d|%-5d|%05d|%+d|%.3d", REC->i, REC->i, REC->i, REC->u, REC->u',
     "|   -5|-5   |-0005|+7|007"),
    ('"%#x %#x %#o %X %08x", 0, REC->h, 8, REC->h, REC->h', "0 0xabcd 010 ABCD 0000abcd",
     "0x0 0xabcd 010 ABCD 0000abcd"),
    ('"|%*d|%.*s|%-6s|%6s|", 4, 1, 2, REC->comm, "ab", "ab"', "|   1|si|ab    |    ab|"),
    ('"%c%c 100%%", REC->u ? \'y\' : \'n\', REC->comm[1]', "yi 100%"),
    ('"%s" "-%s\\t\\"", REC->comm, __get_str(path)', 'sixteen-letters!-/etc\t"'),
    ('"%s %d", __get_str(path) + 1, __get_str(path)[0]', "etc 47"),
    ('"%d %d %d", REC->list[1], REC->list[REC->u], *REC->list', "-2 0 1"),
    ('"%u", ((u32 *)__get_dynamic_array(words))[1]', "17"),
    ('"%zu %zu %zu", sizeof(u64), sizeof(REC->list), sizeof(REC->h)', "8 12 2"),
    (f'"%s", __print_flags(REC->u | 16, "|", {TABLE})', "A|BC|0x10"),
    (f'"[%s]", __print_flags(0, "|", {TABLE})', "[]"),
    (f'"%s %s", __print_symbolic(REC->i, {TABLE}), __print_symbolic(REC->u, {TABLE})', "NEG 0x7"),
    ('"%s", __print_symbolic(REC->u, { 0, ((void *)0) }, { 7, "PAST_THE_END" })', "0x7"),
    ('"%s", __print_symbolic(REC->u, { })', "0x7"),
    ('"%s", __print_symbolic(3, { NET_RX_SOFTIRQ, "NET_RX" })', "NET_RX"),
    ('"%s %s", __print_hex(REC->raw, 2), __print_hex_str(REC->raw, 2)', "fe 80 fe80"),
    ('"%s", __print_array(__get_dynamic_array(words), 99, 4)', "1 17", "{0x1,0x11}"),
    ('"%u", __get_dynamic_array_len(words)', "8"),
    ('"%d %d %u", min(REC->i, 1), max_t(int, REC->c, -9), div_u64(REC->u, 2)', "-5 -2 3"),
    ('"%x %x", __fswab16(REC->h), be16_to_cpup(REC->raw)', "cdab fe80"),
    ('"%d,%d %s", MAJOR(0x800003), MINOR(0x800003), jbd2_dev_to_name(0x800003)', "8,3 8:3"),
    ('"%llu", ((ktime_t) { .tv64 = REC->u }).tv64', "7"),
    ('"%d", ({ int a = REC->i; typeof(a) b = 2; a < b ? a : b; })', "-5"),
    ('"%s", ({ char *s; switch (REC->u) { case 1: s = "one"; break; case 6: case 7: s = "many";'
     ' break; default: s = "none"; } s; })', "many"),
    ('"%s.", ({ const char *r = trace_seq_buffer_ptr(p); static const char *n[] = { "a", "b" };'
     ' if (REC->i < 0) trace_seq_printf(p, "%s%c", n[REC->u & 1], 0); r; })', "b."),
    ('"%ps %pS %ps", REC->ip, REC->ip, REC->null', "tracing_mark_write tracing_mark_write+0x10 0x0",
     "tracing_mark_write tracing_mark_write+0x10/0x1000 0x0"),
    ('"%pe", (long)REC->i', "-EIO"),
    ('"%pI4 %pi4 %pM", REC->raw + 8, &REC->raw[8], REC->raw',
     "10.0.0.1 010.000.000.001 fe:80:00:00:00:00"),
    ('"%pI6c", REC->raw', str(ipaddress.IPv6Address(RAW))),
    ('"%pI6", REC->raw', ipaddress.IPv6Address(RAW).exploded),
    ('"%pU %pUl", REC->raw, REC->raw', f"{uuid.UUID(bytes=RAW)} {uuid.UUID(bytes_le=RAW)}"),
    ('"%*phC %2phN", 3, REC->raw, REC->raw', "fe:80:00 fe80"),
    ('"page=%p age=%lu", (struct page *)vmemmap_base + REC->u, jiffies - REC->u',
     "page=? age=? [u=7]"),
    ('"%u", jiffies_to_msecs(REC->u)', "7jiffies"),
    ('"%d %s %d\\n", REC->i, REC->i == ODD ? "a" : "b", REC->list[ODD] + REC->h',
     "-5 ? ? [h=43981 list={1,-2,3}]"),
    (f'"%x", REC->h & {GENMASK}', "c0"),
    (f'"%x", ({{ ({{ {BUILD_BUG}; }}); (REC->h & 0xf0) >> (__builtin_ffsll(0xf0) - 1); }})', "c"),
    (f'"%d", __builtin_choose_expr({IS_CONSTANT}, odd(), ({{ __auto_type x = REC->i;'
     ' _Static_assert(1, "a"); x < 3 ? x : 3; }))', "-5"),
    ('"%s %s %s %d", NAME, REC->u ? NAME : "x", __print_symbolic(7, { 7, NAME }), NAME',
     "NAME NAME NAME ?"),
    ('"%s", __print_symbolic(0, { (NOT_ZERO), "guess" })', "0x0"),
    ('"%s", __print_flags(1, "|", { (1 << FIRST), "first" })', "first"),
    ('"%d %d", (phys_addr_t)-1, REC->u == IPPROTO_TCP + 1', "-1 1"),
    ('"%pMlen", REC->raw', "fe:80:00:00:00:00len", "fe:80:00:00:00:00"),
    ('"%*pE %2pE", 2, REC->raw + 7, REC->raw', "\\0\\n \\376\\200"),
    ('"%s", __print_hex_dump("> ", DUMP_PREFIX_OFFSET, 16, 1, REC->comm, 3, true)',
     "\n> 00000000: 73 69 78" + " " * 41 + "six"),
    ('"%s.", __print_hex_dump("", DUMP_PREFIX_NONE, 16, 4, REC->list, 99, false)',
     "\n00000001 fffffffe 00000003\n."),
    ('"%s %s %d", str_yes_no(REC->u), blk_op_str(1), drm_rect_width((struct drm_rect *)REC->list)',
     "yes WRITE 2"),
    ('"%s, %s", cper_severity_str(2), cper_mem_err_type_str(99)', "corrected, unknown"),
]  # fmt: skip


def trace_of(*formats, **shape):
    trace = Trace(cpus=1, **shape)
    values = {"i": -5, "u": 7, "c": -2, "h": 0xABCD, "q": -(2**63), "ip": 0x81001010}
    values |= {"comm": b"sixteen-letters!", "raw": RAW, "list": [1, -2, 3], "path": "/etc"}
    for number, text in enumerate(formats):
        event = trace.define("demo", f"e{number}", FIELDS, text)
        trace.add(0, 1000 + number, event, words=trace.pack("II", 1, 17), **values)
    return trace


@pytest.mark.parametrize("shape", SHAPES, ids=str)
def test_formats_print_the_same_from_every_kind_of_machine(shape):
    trace_of(*(case[0] for case in CASES), **shape).write(TRACE)
    assert bodies() == [case[1] for case in CASES]
    assert bodies("--kernel") == [case[-1] for case in CASES]


@pytest.mark.parametrize("size", [4, 8])
def test_longs_and_pointers_have_the_traced_kernels_width(size):
    trace_of('"%lx %p %p %zu", REC->i, REC->ip, REC->null, sizeof(long)', long_size=size).write(
        TRACE
    )
    minus_five, width = f"{-5 % 256**size:x}", 2 * size
    assert bodies() == [f"{minus_five} 0x81001010 (nil) {size}"]
    assert bodies("--kernel") == [f"{minus_five} {0x81001010:0{width}x} {0:0{width}x} {size}"]


def random_expression(rng, depth):
    def operand():
        inner = random_expression(rng, depth - 1)
        return f"({inner})" if rng.random() < 0.5 else inner

    if depth == 0:
        constants = ["0", "1", "3U", "7L", "0x80000000", "2147483648", "5ULL", "017", "'a'"]
        return rng.choice([*constants, *(f"REC->{name}" for name in "iuchq")])
    kind = rng.randrange(10)
    if kind == 0:
        cast = rng.choice(
            ["int", "unsigned", "short", "unsigned char", "long", "u32", "s8", "_Bool"]
        )
        return f"({cast}) {operand()}"
    if kind == 1:
        return f"{rng.choice('-~!')} {operand()}"
    if kind == 2:
        return f"{operand()} ? {operand()} : {operand()}"
    if kind == 3:
        return f"(({operand()}) {rng.choice(['<<', '>>', '/', '%'])} {rng.randrange(1, 9)})"
    operators = ["+", "-", "*", "&", "|", "^", "<", ">", "<=", ">=", "==", "!=", "&&", "||"]
    return f"{operand()} {rng.choice(operators)} {operand()}"


@pytest.mark.skipif(struct.calcsize("l") != 8, reason="the compiler's long is not the trace's")
def test_random_expressions_have_the_values_that_the_c_compiler_gives():
    rng = random.Random(1)
    formats = [
        f'"%lld\\n", (long long)({random_expression(rng, rng.randrange(1, 5))})'
        for _ in range(1500)
    ]
    Path("oracle.c").write_text(
        "#include <stdio.h>\ntypedef unsigned u32; typedef signed char s8;\n"
        "struct { int i; u32 u; s8 c; unsigned short h; long long q; }\n"
        "REC[1] = { { -5, 7, -2, 0xabcd, 1ULL << 63 } };\n"
        "int main(void) {\n" + "".join(f"printf({text});\n" for text in formats) + "}\n"
    )
    run("cc", "-w", "-fwrapv", "oracle.c", "-o", "oracle")
    expected = dict(zip(formats, run("./oracle").lines, strict=True))
    assert dict(zip(formats, bodies(trace_of(*formats).write(TRACE)), strict=True)) == expected


def test_ata_nvme_and_xhci_events_read_as_in_the_kernel():
    """The records come from QEMU's devices under Linux 6.12, and the text from its trace file."""
    result = ours("report", "--kernel", FIXTURES / "devices.dat")
    lines = [f"{name}: {body}".rstrip() for name, body in split_events(result.out)]
    assert lines == (FIXTURES / "devices.txt").read_text().splitlines()
    assert result.err == ""


def test_a_memory_error_shows_its_valid_members():
    trace = Trace(cpus=1)
    text = '"%s|", cper_mem_err_unpack(p, &REC->data)'
    event = trace.define("ras", "extlog", [("u8", "data[56]")], text)
    trace.add(0, 1, event, data=trace.pack("Q8H3QH", 0x8908, *range(1, 9), 0xAB, 0, 0, 9))
    assert bodies(trace.write(TRACE)) == ["node:1 rank:9 row:6 requestor_id:0x00000000000000ab |"]


def test_an_unknown_helper_gives_clean_fields_and_one_warning():
    trace = Trace(cpus=1)
    fields = [("int", "n"), ("char", "name[8]"), ("s32", "list[2]"), ("void *", "at")]
    event = trace.define("demo", "odd", fields, '"%s", decode(REC->n)')
    for ts in range(3):
        trace.add(0, ts, event, n=-1, name="abc", list=[1, -2], at=16)
    result = ours("report", trace.write(TRACE))
    assert split_events(result.out) == [("odd", "n=-1 name=abc list={1,-2} at=0x10")] * 3
    assert result.err.count("\n") == 1
    assert "demo:odd" in result.err
    assert "decode()" in result.err


DOUBLING = "".join(f"int v{n + 1} = v{n} + v{n};" for n in range(60))
HOSTILE = {
    "parentheses": '"%d", ' + "(" * 100_000 + "1" + ")" * 100_000,
    "prefixes": '"%d", ' + "!" * 100_000 + "1",
    "choices": '"%d", ' + "REC->i ? 1 : " * 50_000 + "1",
    "sum": '"%d", ' + "REC->i + " * 50_000 + "1",
    "blocks": '"%d", ({' + "{" * 100_000,
    "doubling": f'"%d", ({{ int v0 = REC->i; {DOUBLING} v60; }})',
    "conversions": '"' + "%d" * 400_000 + '"',
    "literal": '"' + "x" * 20_000 + '"',
    "unterminated": '"%d, REC->i',
    "no arguments": '"%d %s"',
    "no field": '"%d", REC->absent',
}


@pytest.mark.parametrize("name", HOSTILE)
def test_a_format_past_the_limits_falls_back_to_its_fields(name):
    result = ours("report", trace_of(HOSTILE[name]).write(TRACE), timeout=60)
    assert split_events(result.out)[0][1].startswith("i=-5 u=7 c=-2 ")
    assert "showing the fields of demo:e0" in result.err


def test_a_small_record_cannot_make_a_huge_body():
    trace_of('"x' + "%4096d" * 2000 + '"' + ", 1" * 2000).write(TRACE)
    (body,) = bodies()
    assert body.endswith(" 1...")
    assert len(body) < 32 * 1024


def test_no_bit_flip_in_a_format_hangs_or_crashes():
    rng = random.Random(2)
    damaged = []
    for text, *_ in CASES * 60:
        at = rng.randrange(len(text))
        damaged.append(text[:at] + chr(ord(text[at]) ^ 1 << rng.randrange(7)) + text[at + 1 :])
    trace_of(*damaged).write(TRACE)
    for style in ([], ["--kernel"], ["-R"]):
        assert len(bodies(*style, timeout=60)) == len(damaged)


def test_a_short_record_reads_as_zeros():
    trace = Trace(cpus=1)
    event = trace.define("demo", "cut", FIELDS, '"%d %lld [%s]", REC->i, REC->q, REC->comm')
    trace.add_raw(0, 1, trace.pack("HBBii", event.id, 0, 0, 0, 9))
    assert bodies(trace.write(TRACE)) == ["9 0 []"]


def test_check_events_lists_what_cannot_be_printed_and_fails():
    trace_of('"%d", REC->i', '"%s", decode(REC->i)', '"%lu", jiffies').write(TRACE)
    result = ours("report", "--check-events", status=1)
    assert [line.split(": ")[0] for line in result.lines] == ["demo:e1", "demo:e2"]
    assert "decode()" in result.lines[0]
    assert "jiffies" in result.lines[1]
    assert "2 of 4" in result.refusal()


def test_check_events_is_silent_when_all_is_well():
    result = ours("report", "--check-events", trace_of('"%d", REC->i').write(TRACE))
    assert (result.out, result.err) == ("", "")


def test_a_narrow_field_keeps_its_own_sign_under_any_conversion():
    trace = Trace()
    fields = [("long", "pad"), ("unsigned short", "u"), ("short", "s")]
    event = trace.define("test", "narrow", fields, '"%d %d %u %x", REC->u, REC->s, REC->s, REC->s')
    trace.add(0, 1, event, u=65535, s=-2)
    assert bodies(trace.write(Path("t.dat"))) == ["65535 -2 4294967294 fffffffe"]


@pytest.mark.parametrize("shape", SHAPES)
def test_the_high_and_low_bits_of_a_field(shape):
    value, trace = 0xFEDCBA98, Trace(**shape)
    parts = [f">> {n}" for n in (0, 1, 20, 31)] + [f"& {n}" for n in (1, 6, 2**20 - 1, 2**31 - 1)]
    for ts, part in enumerate(parts):
        text = f'"%u %lld %x", (REC->dev {part}), (s64)(REC->dev {part}), (int)(REC->dev {part})'
        trace.add(0, ts, trace.define("test", f"part{ts}", [("u32", "dev")], text), dev=value)
    numbers = [value >> n for n in (0, 1, 20, 31)]
    numbers += [value & n for n in (1, 6, 2**20 - 1, 2**31 - 1)]
    assert bodies(trace.write(TRACE)) == [f"{n} {n} {n:x}" for n in numbers]
