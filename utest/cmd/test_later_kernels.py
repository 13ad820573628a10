"""What changed in the records and the text of kernels after 6.12."""

import json
from pathlib import Path

import pytest
from harness import ours, shared_file
from harness.bodies import bodies
from harness.datfile import Trace

UNAME = 5
LONG = "unsigned long"
BINARY = b"\0\1\2bin\xff"
CUT_NAME = "n" * 63 + "..."


def trace_of(release=None):
    trace = Trace(cpus=1)
    if release:
        trace.option(UNAME, f"Linux host {release} x86_64")
    return trace


def syscalls_trace():
    trace = trace_of()
    number, copy = ("int", "__syscall_nr"), "__data_loc char[]"
    write = trace.define(
        "syscalls",
        "sys_enter_write",
        [number, (LONG, "fd"), (LONG, "buf"), (LONG, "count"), (copy, "__buf_val")],
        '"buf: 0x%lx (%s), count: %lu", REC->buf, __print_dynamic_array(__buf_val, 1), REC->count',
    )
    for ts, (count, data) in enumerate([(7, BINARY), (200, b"ab"), (0, b""), (3, b"")]):
        trace.add(0, ts, write, fd=5, buf=0x1000, count=count, __buf_val=data)
    unlink = trace.define(
        "syscalls",
        "sys_enter_unlink",
        [number, (LONG, "path"), (copy, "__path_val")],
        r'"path: 0x%lx \"%s\"", REC->path, __get_str(__path_val)',
    )
    for ts, data in enumerate(["a...", CUT_NAME, "", b""], 10):
        trace.add(0, ts, unlink, path=8, __path_val=data)
    return trace.write(Path("t.dat"))


def test_text_shows_user_memory_with_its_cuts_and_faults():
    path = syscalls_trace()
    assert bodies(path) == [
        "buf: 0x1000 ({0x0,0x1,0x2,0x62,0x69,0x6e,0xff}), count: 7",
        "buf: 0x1000 ({0x61,0x62}...), count: 200",
        "buf: 0x1000 ({}), count: 0",
        "buf: 0x1000 (fault), count: 3",
        *(f"path: 0x8 {text}" for text in ('"a..."', f'"{CUT_NAME}"', '""', "(fault)")),
    ]
    assert bodies("--kernel", path)[:5] == [
        'sys_write(fd: 5, buf: 0x1000 (00:01:02:62:69:6e:ff) "...bin.", count: 7)',
        'sys_write(fd: 5, buf: 0x1000 (61:62, ...) "ab"..., count: 0xc8)',
        "sys_write(fd: 5, buf: 0x1000 (), count: 0)",
        "sys_write(fd: 5, buf: 0x1000 (, ...), count: 3)",
        'sys_unlink(path: 8 "a...")',
    ]
    whole, cut = bodies("-R", path)[:2]
    assert whole.endswith(" __buf_val=ARRAY[00, 01, 02, 62, 69, 6e, ff]")
    assert cut.endswith(" __buf_val=ARRAY[61, 62] __buf_val_status=1")


def test_programs_get_bytes_and_a_status():
    path = syscalls_trace()
    found = [json.loads(line)["fields"] for line in ours("report", "--format", "json", path).lines]
    assert [tuple(each.values())[-2:] for each in found] == [
        *((list(BINARY), 0), ([97, 98], 1), ([], 0), (None, 2)),
        *(("a...", 0), (CUT_NAME, 1), ("", 0), (None, 2)),
    ]
    table = ours("report", "--format", "csv", "--fields", "__buf_val,__buf_val_status", path)
    assert table.lines[1:5] == ['"[0,1,2,98,105,110,255]",0', '"[97,98]",1', "[],0", ",2"]
    assert len(bodies("-F", "sys_enter_write: __buf_val_status == 1", path)) == 1
    assert len(bodies("-F", 'sys_enter_write: __buf_val ~ "a*"', path)) == 1
    Path("s.lua").write_text("""
        trace.on("syscalls:sys_enter_write", function(e)
            print(e.fields.__buf_val and #e.fields.__buf_val, e.fields.__buf_val_status)
        end)
    """)
    assert ours("script", "s.lua", "-i", path).lines == ["7\t0", "2\t1", "0\t0", "false\t2"]


@pytest.mark.parametrize(("release", "text"), [("6.17.9", "10"), ("6.18.0-1", "0x10")])
def test_without_copies_the_release_tells_the_style_of_system_calls(release, text):
    trace = trace_of(release)
    close = trace.define("syscalls", "sys_enter_close", [("int", "nr"), (LONG, "fd")], '""')
    trace.add(0, 1, close, fd=16)
    assert bodies("--kernel", trace.write(Path("t.dat"))) == [f"sys_close(fd: {text})"]


@pytest.mark.parametrize(
    ("release", "has_args", "columns"),
    [
        ("6.12.1", False, ["X.", "d.", "XN"]),
        ("6.13.0", False, [".L", "dL", ".N"]),
        (None, True, [".L", "dL", ".N"]),
    ],
)
def test_the_second_flag_is_lazy_rescheduling_on_later_kernels(release, has_args, columns):
    trace = trace_of(release)
    if has_args:
        trace.define("ftrace", "function", [(LONG, "ip"), (LONG, "args[]")], '""')
    for flags in 2, 3, 6:
        trace.add(0, flags, trace.events["print"], common_flags=flags, buf="x")
    lines = ours("report", "--flags", trace.write(Path("t.dat"))).lines[1:]
    assert [line.split()[2][:2] for line in lines] == columns


@pytest.mark.parametrize(("release", "layout"), [("6.13.5", "HHBcxxi"), ("6.14.0", "IIIcxxxi")])
def test_short_printk_numbers_are_packed_as_the_kernel_packs_them(release, layout):
    trace = trace_of(release)
    trace.printk = {0x1000: "%hu %hu %hhu %c %d"}
    fields = [(LONG, "ip"), ("const char *", "fmt"), ("u32", "buf[]")]
    event = trace.define("ftrace", "bprint", fields, '"%ps: %s", (void *)REC->ip, REC->fmt')
    packed = trace.pack(layout, 1234, 80, 64, b"c", 1500)
    trace.add(0, 1, event, fmt=0x1000, buf=packed)
    assert bodies(trace.write(Path("t.dat")))[0].endswith(": 1234 80 64 c 1500")


def graph_trace(with_entries):
    trace = trace_of()
    trace.symbols = {0x1000: "outer", 0x2000: "inner", 0x3000: "end"}
    call = [(LONG, "func"), (LONG, "depth")]
    entry = trace.define("ftrace", "fgraph_retaddr_entry", [*call, (LONG, "retaddr")], '""')
    times = [("u64", "calltime"), ("u64", "rettime")]
    leave = trace.define("ftrace", "funcgraph_exit", [*call, *times], '""')
    if with_entries:
        trace.add(0, 1, entry, 1, func=0x1000, retaddr=0x3000)
        trace.add(0, 2, entry, 1, func=0x2000, depth=1, retaddr=0x1004)
    trace.add(0, 3, leave, 1, func=0x2000, depth=1)
    trace.add(0, 4, leave, 1, func=0x1000)
    return [body.partition("|  ")[2] for body in bodies(trace.write(Path("t.dat")))]


def test_entries_with_return_addresses_make_a_call_tree():
    assert graph_trace(True) == ["outer() { /* <-end */", "  inner(); /* <-outer */", "}"]


def test_exits_are_named_where_there_are_no_entries():
    assert graph_trace(False) == ["  } /* inner */", "} /* outer */"]


MASKS = (
    '"%s", ({ static const struct trace_print_flags names[] = { { 1, "r" }, { 2, "w" } }; '
    "__trace_landlock_print_layers(p, __get_dynamic_array(masks), "
    "__get_dynamic_array_len(masks) / sizeof(access_mask_t), names, ARRAY_SIZE(names)); })"
)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('"pid=%d", REC->ent.pid', "pid=7"),
        (
            '"%s", __trace_print_untrusted_str(p, __get_str(s), __get_dynamic_array_len(s) - 1)',
            r"a\040\075\n\"\\\303\251",
        ),
        (MASKS, "{r|w,,w}"),
        ('"%d %d %d", 63 - __builtin_clzll(64), __order_base_2(65), __builtin_ctzll(8)', "6 7 3"),
        ('"%zu", sizeof(typeof(unsigned short))', "2"),
        ('"n="%d" m=%d", 1, 2', 'n="1" m=2'),
        (
            '"%s", decode_prq_descriptor(buff, 256, 0x200030000, 0x500b, 0, 0)',
            "rid=0x3 addr=0x5 rw--- pasid=0x2 index=0x1",
        ),
    ],
)
def test_constructs_of_later_formats_compile(text, expected):
    trace = trace_of()
    fields = [("u32", "access_request"), ("__data_loc char[]", "s"), ("__data_loc u8[]", "masks")]
    event = trace.define("demo", "later", fields, text)
    trace.add(0, 1, event, 7, s='a =\n"\\é', masks=trace.pack("3I", 3, 0, 2))
    assert bodies(trace.write(Path("t.dat"))) == [expected]


def test_the_shared_traces_of_later_kernels():
    (printk,) = bodies(shared_file("cases/printk-short.dat"))
    assert printk.endswith("sport=1234 dport=80 ttl=64 len=1500")
    calls = [body.split("|")[1] for body in bodies(shared_file("cases/graph-retaddr.dat"))]
    assert calls == [
        "  vfs_read() { /* <-ksys_read */",
        "    rw_verify_area(); /* <-vfs_read */",
        "  }",
    ]
    probed = bodies(shared_file("linux-7/probe-syscalls-7.3.dat"))
    assert 'filename="/no/such" flags=O_RDONLY ret=-2 (ENOENT)' in probed
    assert not [body for body in probed if body.count("filename=") > 1]
