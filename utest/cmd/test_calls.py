"""report --calls, on built traces."""

import csv
import io
import random
import re

import pytest
from harness import ours
from harness.datfile import UNAME, Trace
from harness.hostile import BAD, CONTROLS
from harness.paths import shared_file
from harness.scenes import START, records, table

AT_FDCWD = -100
WORD = "unsigned long"


class Calls(Trace):
    def __init__(self, machine="x86_64", **layout):
        super().__init__(**layout)
        self.option(UNAME, f"Linux box 6.1 {machine}")
        self.comms = {1: "one", 2: "two"}
        self.now = START
        number, result = ("int", "__syscall_nr"), ("long", "ret")
        self.define("raw_syscalls", "sys_enter", [("long", "id"), (WORD, "args[6]")], '""')
        self.define("raw_syscalls", "sys_exit", [("long", "id"), result], '""')
        for call, names in {
            "openat": "dfd filename flags mode",
            "connect": "fd uservaddr addrlen",
        }.items():
            self.define(
                "syscalls", f"sys_enter_{call}", [number, *((WORD, n) for n in names.split())], '""'
            )
            self.define("syscalls", f"sys_exit_{call}", [number, result], '""')
        text = ("__data_loc char[]", "data")
        self.define(
            "probe",
            "sys_data_path",
            [(WORD, "user_addr"), text],
            '"%.0s", "typed:user_addr=x8 data=s"',
        )
        address = [
            ("__data_loc u8[]", "uservaddr"),
            (WORD, "uservaddr_addr"),
            ("u32", "uservaddr_status"),
        ]
        self.define("probe", "sys_data_connect", address, '"%.0s", "typed:uservaddr=[]b1"')

    def log(self, event, pid=1, **values):
        self.now += 1000
        self.add(0, self.now, self.events[event], pid, **values)

    def raw(self, number, *args, ret=0, pid=1):
        self.log("sys_enter", pid, id=number, args=[*args, *[0] * (6 - len(args))])
        if ret is not None:
            self.log("sys_exit", pid, id=number, ret=ret)

    def shown(self, folder, *options):
        self.path = self.write(folder / "calls.dat")
        return [
            line.split(": ", 1)[-1] for line in ours("report", "--calls", *options, self.path).lines
        ]


@pytest.mark.parametrize(
    "machine, layout, openat, flags",
    [
        ("x86_64", {}, 257, "O_DIRECT"),
        ("aarch64", {}, 56, "O_DIRECTORY"),
        ("s390x", {"big_endian": True}, 288, "O_DIRECT"),
        ("armv7l", {"long_size": 4}, 322, "O_DIRECTORY"),
    ],
)
def test_numbers_and_flags_are_those_of_the_files_architecture(
    tmp_path, machine, layout, openat, flags
):
    trace = Calls(machine, **layout)
    trace.raw(openat, AT_FDCWD, 0x1000, 0o40001, 0o777, ret=-13)
    trace.raw(openat, 5, 0, 0o102, 0o600, ret=3)
    assert trace.shown(tmp_path) == [
        f"openat(AT_FDCWD, 0x1000, O_WRONLY|{flags}) = -13 EACCES <0.000001>",
        "openat(5, NULL, O_RDWR|O_CREAT, 0600) = 3 <0.000001>",
    ]


def test_what_the_trace_lacks_is_unknown(tmp_path):
    trace = Calls()
    trace.log("sys_exit", id=0, ret=7)
    trace.log("sys_exit", 2, id=56, ret=0)
    trace.raw(500, 1, 2, ret=-38)
    trace.raw(3, 4, ret=None)
    trace.raw(34, ret=None)
    trace.lose(0, 9)
    trace.raw(231, 3, ret=None, pid=2)
    trace.raw(9, 0, 4096, 3, 0x22, -1, ret=0x7F0000000000)
    trace.raw(7, 16, 1, -1, ret=None)
    assert sorted(trace.shown(tmp_path)) == [
        "CPU:0 [9 EVENTS DROPPED]",
        "close(4) = ? <end not recorded>",
        "exit_group(3) = ? <no return>",
        "mmap(0, 4096, PROT_READ|PROT_WRITE, MAP_PRIVATE|MAP_ANONYMOUS, -1, 0)"
        " = 0x7f0000000000 <0.000001>",
        "pause() = ? <end may be lost>",
        "poll(0x10, 1, -1) = ? <unfinished>",
        "read(?, ?, ?) = 7 <start not recorded>",
        "syscall 500(0x1, 0x2, 0, 0, 0, 0) = -38 ENOSYS <0.000001>",
    ]
    calls = {row.get("call"): row for row in records("--calls", trace.path)}
    assert calls["read"]["args"] == {"fd": None, "buf": None, "count": None}
    assert [calls["read"][key] for key in ("ts", "duration", "result")] == [None, None, 7]
    assert [calls["poll"][key] for key in ("end_ts", "duration", "result")] == [None] * 3
    assert calls[None]["fields"] == {"count": 9}
    rows = list(
        csv.DictReader(io.StringIO(ours("report", "--calls", "--format", "csv", trace.path).out))
    )
    assert {row["call"]: row["result"] for row in rows}.items() >= {
        "lost_events": "9",
        "close": "",
    }.items()


def test_a_path_belongs_only_to_its_own_call_and_stays_text(tmp_path):
    trace = Calls()
    trace.comms[1] = f"a\n{BAD}"
    trace.log("sys_data_path", user_addr=16, data="of a call that is not traced")
    for path in None, f'"{BAD}\n', None:
        trace.log("sys_enter", id=257)
        trace.log("sys_enter_openat", __syscall_nr=257, dfd=3, filename=16)
        trace.log("sys_data_path", 2, user_addr=16, data="of another task")
        trace.log("sys_data_path", user_addr=32, data="of another argument")
        if path:
            trace.log("sys_data_path", user_addr=16, data=path)
        trace.log("sys_exit", id=257, ret=4 if path else -22)
        trace.log("sys_exit_openat", __syscall_nr=257, ret=4 if path else -22)
    paths = [line.split(", ")[1] for line in trace.shown(tmp_path)]
    assert paths == ["0x10", r'"\"\x1b\xc2\x9b\x7f\n"', "0x10"]
    assert len(trace.shown(tmp_path, "-F", "sys_exit: ret < 0")) == 2
    assert [row["args"]["filename"] for row in records("--calls", trace.path)] == [
        None,
        f'"{BAD}\n',
        None,
    ]
    for form in "text", "json", "csv":
        assert not CONTROLS.search(ours("report", "--calls", "--format", form, trace.path).out)


ADDRESSES = {
    b"\2\0\0\x50\x7f\0\0\1" + bytes(8): "{AF_INET, 127.0.0.1:80}",
    b"\n\0\1\xbb"
    + bytes(4)
    + b"\xfe\x80"
    + bytes(13)
    + b"\1\2\0\0\0": "{AF_INET6, [fe80::1%2]:443}",
    b"\1\0/run/x\0junk": '{AF_UNIX, "/run/x"}',
    b"\1\0\0bus": '{AF_UNIX, @"bus"}',
    b"\2\0\0\x50": "{AF_INET, 00:50}",
}


@pytest.mark.parametrize("returns", [True, False])
@pytest.mark.parametrize("order", [1, -1])
def test_an_address_may_come_before_or_after_its_entry(tmp_path, order, returns):
    trace = Calls()
    for address in ADDRESSES:
        entry = "sys_enter_connect", {"__syscall_nr": 42, "uservaddr": 16}
        data = "sys_data_connect", {"uservaddr": address, "uservaddr_addr": 16}
        for event, values in [entry, data][::order]:
            trace.log(event, **values)
        if returns:
            trace.log("sys_exit_connect", __syscall_nr=42)
    assert [re.search("{.*}", line)[0] for line in trace.shown(tmp_path)] == list(
        ADDRESSES.values()
    )


def test_any_calls_are_the_models_spans(tmp_path):
    chance, trace = random.Random(1), Calls()
    for number in range(470):
        if number not in (56, 57, 58, 60, 231, 435):
            args = [chance.getrandbits(chance.choice([3, 32, 64])) for _ in range(6)]
            trace.raw(
                number, *args, ret=chance.choice([None, 0, -2, -512]), pid=chance.choice([1, 2])
            )
    path = trace.write(tmp_path / "calls.dat")
    keys = "ts", "pid", "duration", "result"
    calls = [[row[key] for key in ("call", *keys)] for row in records("--calls", path)]
    assert sorted(calls) == sorted(
        [row[key] for key in ("name", *keys)] for row in table("spans", path)
    )


def test_the_kernels_own_copies_are_shown_and_marked_where_cut():
    text = ours("report", "--calls", shared_file("linux-7/features-up34-7.3.dat")).out
    assert re.search(r' openat\(AT_FDCWD, "[^"]{63}"\.\.\., O_', text)
    assert re.search(r' write\(\d+, "[^"]+", \d+\) = \d+ <0\.', text)


def test_misfits_are_refused_and_a_trace_without_calls_says_what_to_record(tmp_path):
    path = Calls().write(tmp_path / "calls.dat")
    for option in "-l", "-R", "-w", "--profile", "--fields=ts":
        said = ours("report", "--calls", option, path, status=2).err
        assert option.partition("=")[0] in said and "--calls" in said
    assert "--probe syscall:%file" in ours("report", "--calls", path).err
