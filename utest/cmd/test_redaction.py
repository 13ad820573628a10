"""convert --redact, and the listing of private data."""

import random
import re
import socket
import struct

import pytest
from harness import ROOT, ours, shared_file, shared_traces, stock
from harness.datfile import CPUSTAT, UNAME, Trace
from harness.recordings import events
from harness.redaction import figures, private_data, unpacked

ADDRESS = socket.inet_aton("198.51.100.77")
STRING = "__data_loc char[]"


def redact(path, *options):
    copy = path.with_name(f"shared-{path.name}")
    copy.unlink(missing_ok=True)
    ours("convert", "--redact", *options, "-i", path, "-o", copy)
    return copy


def planted(big_endian=False, long_size=8, host="SECREThost"):
    """A trace with a secret in every place, and the address of its kernel."""
    trace = Trace(big_endian=big_endian, long_size=long_size)
    base = 0xFFFFFFFF9A600000 if long_size == 8 else 0xDA600000
    word = "unsigned long"
    trace.symbols |= {
        base: "_stext",
        base + 0x100: "vfs_read",
        base + 0x200: "SECRET_unused",
        base + 0x300: "_end",
    }
    trace.printk = {base + 0x5000: "got %s", base + 0x5010: "SECRET unused"}
    trace.comms = {10: "SECRETserver", 11: "SECRETidle", 12: "kworker/0:1"}
    trace.option(UNAME, f"Linux {host} 6.1.0-SECRETcorp x86_64")
    trace.option(CPUSTAT, "CPU: 0\noverrun: 7\n\nCommand: SECRETcommand\n")
    trace.option(10, "a 1 SECRETmaps\n0 1 /SECRETlib\n")
    trace.option(999, "SECREToption")
    trace.define("user_events", "SECRETunused", [("int", "SECRETfield")], '"SECRET"')

    def add(system, name, fields, print_fmt, **values):
        event = trace.define(system, name, fields, print_fmt)
        trace.add(0, 1000 * len(trace.events), event, pid=10, buffer="SECRETbuffer", **values)

    add(
        "sched",
        "sched_process_exec",
        [(STRING, "filename"), ("int", "pid"), ("char", "comm[16]")],
        '"%s %s", __get_str(filename), REC->comm',
        filename=b"/SECRETdir/SECRETserver\0SECRETstale",
        pid_=10,
        comm=b"sh\0SECRETtail",
    )
    add(
        "ftrace",
        "function",
        [(word, "ip"), (word, "parent_ip"), (word, "args[]")],
        '" %ps <-- %ps", (void *)REC->ip, (void *)REC->parent_ip',
        ip=base + 0x104,
        parent_ip=base + 0x110,
        args=b"SECRETregisters!",
    )
    add(
        "ftrace",
        "bprint",
        [(word, "ip"), ("const char *", "fmt"), ("u32", "buf[]")],
        '"%ps: %s", (void *)REC->ip, REC->fmt',
        ip=base + 0x120,
        fmt=base + 0x5000,
        buf=b"SECRETargument\0\0",
    )
    add(
        "preemptirq",
        "irq_disable",
        [("s32", "caller_offs")],
        '"caller=%pS", (void *)((unsigned long)(_stext) + REC->caller_offs)',
        caller_offs=0x130,
    )
    add(
        "tcp",
        "tcp_probe",
        [("u8", "saddr[28]"), ("u8", "peer[4]"), ("u32", "daddr"), ("u16", "dport"), (word, "sk")],
        '"%pISpc %pI4 port=%u", REC->saddr, REC->peer, REC->dport',
        saddr=trace.pack("H", 2) + struct.pack(">H", 4433) + ADDRESS + b"SECRETzero",
        peer=ADDRESS,
        daddr=ADDRESS,
        dport=4433,
        sk=base + 0x140,
    )
    add(
        "vendor",
        "transfer",
        [("u64", "word"), ("u8", "key"), ("u8", "bytes[8]"), ("char", "label[12]")],
        '"word=%llx key=%u label=%s", REC->word, REC->key, REC->label',
        word=b"SECRETwo",
        key=99,
        bytes=b"SECRETby",
        label="SECRETlabel",
    )
    trace.add_raw(0, 90_000, trace.pack("HBBi", 4000, 0, 0, 10) + b"SECRETformatless")
    for at, text in enumerate(["SECRETtext", "B|10|SECRETspan", "E|10", "C|10|SECRETcounter|5"]):
        trace.marker(1, 100_000 + 500 * at, text, pid=10)
    trace.lose(1, 3)
    trace.switch(1, 200_000, ("SECRETserver", 10), ("kworker/0:1", 12))
    return trace, base


@pytest.mark.parametrize(("big_endian", "long_size"), [(False, 8), (True, 8), (False, 4)])
def test_no_secret_survives_and_the_rest_still_reads(tmp_path, big_endian, long_size):
    trace, base = planted(big_endian, long_size)
    original = trace.write(tmp_path / "trace.dat")
    copy = redact(original)
    before, after = unpacked(original, tmp_path), unpacked(copy, tmp_path)
    pointer = (base + 0x140).to_bytes(long_size, "big" if big_endian else "little")
    for secret in b"SECR", b"CRET", ADDRESS, f"{base >> 16:x}".encode(), pointer:
        assert secret in before and secret not in after

    text = ours("report", copy).out
    for shown in [
        r"buffer1: +task1-10 .* /name\d/task1 task3\n",
        r"function: +vfs_read\n",
        r"vfs_read: got %s\n",
        r" 240.0.0.1:1 240.0.0.1 port=1\n",
        r"transfer: +word=0xdead0000000\d label=name\d\n",
        r"B\|10\|marker2\n",
        r"3 EVENTS DROPPED",
        r"task1:10 .* kworker/0:1:12",
    ]:
        assert re.search(shown, text), shown
    symbols = ours("dump", "--kallsyms", copy).out
    start, read = (int(re.search(rf"(\w+) . {name}", symbols)[1], 16) for name in ("_stext", "vfs"))
    assert f"caller_offs={read + 0x30 - start}" in ours("report", "-R", copy).out
    assert "Linux host1 6.1.0 x86_64" in ours("summary", copy).out
    assert figures(copy) == figures(original)
    assert ",500," in ours("summary", "--table", "spans", "--format", "csv", copy).out
    assert "vfs_read: got %s" in stock("report", copy).out


def test_the_listing_shows_what_a_redaction_takes_out(tmp_path):
    original = planted()[0].write(tmp_path / "trace.dat")
    found = private_data(original)
    for kind, count, example in [
        ("host names", 1, "SECREThost"),
        ("task names", 3, "SECRETidle"),
        ("paths and strings", 2, "/SECRETdir/SECRETserver"),
        ("markers", 3, "SECRETspan"),
        ("network addresses", 3, "tcp_probe.saddr"),
        ("buffers and arguments", 5, "bprint.buf"),
        ("users' event names", 1, "SECRETunused"),
        ("buffer names", 1, "SECRETbuffer"),
        ("other metadata", 4, "the command"),
    ]:
        assert found[kind]["count"] == count and example in found[kind]["examples"], found[kind]
    assert not any(row["count"] for row in private_data(redact(original)).values())


def test_kept_events_keep_their_fields_and_are_still_listed(tmp_path):
    original = planted()[0].write(tmp_path / "trace.dat")
    copy = redact(original, "--keep", "ftrace:print", "--keep", "vend*")
    text = ours("report", copy).out
    assert "key=99 label=SECRETlabel" in text and "B|10|SECRETspan" in text
    assert b"SECRETserver" not in unpacked(copy, tmp_path)
    found = private_data(copy)
    assert "SECRETtext" in found["markers"]["examples"] and not found["task names"]["count"]

    def refusal(*options):
        return ours("convert", *options, "-i", original, "-o", tmp_path / "no.dat", status=None)

    assert "no event 'absent' to keep" in refusal("--redact", "--keep", "absent").refusal()
    assert "--keep needs --redact" in refusal("--keep", "sched").err
    assert not (tmp_path / "no.dat").exists()


def test_each_machine_of_a_merged_file_is_redacted(tmp_path):
    files = [
        planted(host=name)[0].write(tmp_path / f"{name}.dat") for name in ("SECRETa", "SECRETb")
    ]
    merged = tmp_path / "merged.dat"
    ours("merge", "-o", merged, *files)
    copy = redact(merged)
    assert figures(copy) == figures(merged)
    shown = ours("report", copy).out + ours("summary", "--json", copy).out
    assert shown.count("vfs_read: got %s") == 2
    assert "SECRET" not in shown.replace(str(tmp_path), "")
    assert b"SECR" not in unpacked(copy, tmp_path)


def test_latency_text_is_refused(tmp_path):
    trace = Trace()
    trace.buffers[""].latency = "# task: SECRET\n"
    path = trace.write(tmp_path / "trace.dat")
    ran = ours("convert", "--redact", "-i", path, "-o", tmp_path / "no.dat", status=None)
    assert "holds latency text" in ran.refusal()
    assert "latency text" in private_data(path)["other metadata"]["examples"]


def test_random_records_lose_their_text_and_keep_their_times(tmp_path):
    rng = random.Random(1)
    trace = planted()[0]
    kinds = [trace.events[name] for name in ("sched_process_exec", "bprint", "transfer", "print")]
    for at in range(2000):
        body = b"".join(
            rng.choice([b"SECR", b"CRET", trace.pack("HH", rng.randrange(99), rng.randrange(99))])
            for _ in range(rng.randrange(20))
        )
        event = rng.choice(kinds)
        if event.name == "sched_process_exec":
            body = body[:4] + bytes(4) + body[8:] if len(body) > 4 else body  # the pid stays
        trace.add_raw(0, 100_000 + at, trace.pack("HBBi", event.id, 0, 0, 10) + body)
    original = trace.write(tmp_path / "trace.dat")
    copy = redact(original)
    assert not re.search(rb"SECR|CRET", unpacked(copy, tmp_path))
    assert [each["ts"] for each in events(copy)] == [each["ts"] for each in events(original)]


def test_the_manual_lists_the_systems_whose_numbers_stay():
    source = (ROOT / "lib/tracecmd/redact/rules.c").read_text()
    known = re.search(r"define KNOWN_SYSTEMS(.*?)#define", source, re.S)[1]
    manual = (ROOT / "Documentation/redaction.md").read_text()
    listed = re.search(r"these\s+systems:(.*?)\.", manual, re.S)[1].replace(" and", "")
    assert re.findall(r"\w+", listed) == re.findall(r"\w+", known)


def functions(path):
    lines = ours("report", path).lines
    return [
        line.split("]", 1)[-1] if "funcgraph" in line else line.split(" (")[0]
        for line in lines
        if line.startswith("=> ") or re.search(r"funcgraph_\w+: .*(\(\) \{|\})$", line)
    ]


@pytest.mark.parametrize(
    "name",
    [
        name if name.startswith("recordings/") else pytest.param(name, marks=pytest.mark.long)
        for name in shared_traces()
        if "/wakeup-" not in name
    ],
)
def test_real_traces_keep_their_figures_and_functions(name, tmp_path):
    original, copy = shared_file(name), tmp_path / "shared.dat"
    ours("convert", "--redact", "-i", original, "-o", copy)
    assert figures(copy) == figures(original)
    ours("verify", copy)
    theirs = stock("report", copy).out
    assert "FAILED TO PARSE" not in theirs or "FAILED" in stock("report", original).out
    if "stacks" in name or "graph-stock" in name:
        named = [line for line in functions(original) if "0x" not in line]
        assert named and named == [line for line in functions(copy) if "0x" not in line]
