"""Builds trace.dat files for tests, sharing no code with the product.

    trace = Trace(cpus=2)
    trace.marker(cpu=0, ts=1_000_000_000, text="hello", pid=100)
    tick = trace.define("demo", "tick", [("u32", "n")], '"n=%u", REC->n')
    trace.add(1, 1_000_000_500, tick, pid=100, n=7)
    trace.write(path, version=7, compression="zstd")

The files are laid out as upstream's recorder lays them out, so they have no index or sums.
"""

import ctypes
import random
import re
import struct
import zlib
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

DATE, CPUSTAT, BUFFER, TRACECLOCK, UNAME, OFFSET, CPUCOUNT = 1, 2, 3, 4, 5, 7, 8
TRACEID, TIME_SHIFT, GUEST, TSC2NSEC, BUFFER_TEXT = 11, 12, 13, 14, 22
UNKNOWN_COUNT = -1
MARKER_IP = 0x81001000

Value = int | str | bytes | list[int]

_SIZES = {"char": 1, "bool": 1, "short": 2, "int": 4, "pid_t": 4, "long long": 8}
_COMMON = [
    ("unsigned short", "common_type"),
    ("unsigned char", "common_flags"),
    ("unsigned char", "common_preempt_count"),
    ("int", "common_pid"),
]


def compress(method: str, data: bytes) -> bytes:
    if method == "zlib":
        return zlib.compress(data)
    zstd = ctypes.CDLL("libzstd.so.1")
    out = ctypes.create_string_buffer(len(data) + len(data) // 128 + 128)
    size = zstd.ZSTD_compress(out, ctypes.c_size_t(len(out)), data, ctypes.c_size_t(len(data)), 1)
    return out.raw[:size]


def _align(size: int, unit: int) -> int:
    return -(-size // unit) * unit


@dataclass
class Field:
    ctype: str
    declarator: str
    offset: int
    unit: int
    count: int | None  # None: a scalar; 0: the rest of the record

    @property
    def name(self) -> str:
        return self.declarator.partition("[")[0]

    @property
    def size(self) -> int:
        return self.unit * (1 if self.count is None else self.count)

    def describe(self) -> str:
        signed = bool(re.match(r"(s\d+|short|int|long|pid_t)\b", self.ctype))
        return (
            f"\tfield:{self.ctype} {self.declarator};\toffset:{self.offset};"
            f"\tsize:{self.size};\tsigned:{int(signed)};\n"
        )


@dataclass
class Event:
    system: str
    name: str
    id: int
    fields: list[Field]
    print_fmt: str

    def describe(self) -> str:
        common = "".join(f.describe() for f in self.fields[:4])
        own = "".join(f.describe() for f in self.fields[4:])
        return (
            f"name: {self.name}\nID: {self.id}\nformat:\n{common}\n{own}\n"
            f"print fmt: {self.print_fmt}\n"
        )


@dataclass
class Record:
    ts: int
    payload: bytes
    lost: int


@dataclass
class Buffer:
    page_size: int
    records: dict[int, list[Record]] = field(default_factory=dict)
    latency: str | None = None


class Trace:
    """A trace under construction. The public attributes may be changed until it is written."""

    def __init__(
        self,
        cpus: int = 2,
        big_endian: bool = False,
        long_size: int = 8,
        page_size: int = 4096,
        clock: str = "local",
    ) -> None:
        self.cpus = cpus
        self.order = ">" if big_endian else "<"
        self.long_size = long_size
        self.clock = clock
        self.buffers = {"": Buffer(page_size)}
        self.events: dict[str, Event] = {}
        self.comms: dict[int, str] = {}
        self.symbols = {MARKER_IP: "tracing_mark_write", MARKER_IP + 0x1000: "_etext"}
        self.printk: dict[int, str] = {}
        self.options: list[tuple[int, bytes]] = []
        self._pending_loss: dict[tuple[str, int], int] = {}
        self.option(TRACECLOCK, f"[{clock}]\n")
        marker = [("unsigned long", "ip"), ("char", "buf[]")]
        self.define("ftrace", "print", marker, '"%ps: %s", (void *)REC->ip, REC->buf', 5)

    def pack(self, layout: str, *values: int) -> bytes:
        """struct.pack in the file's byte order."""
        return struct.pack(self.order + layout, *values)

    def option(self, option_id: int, payload: str | bytes) -> None:
        data = payload.encode() + b"\0" if isinstance(payload, str) else payload
        self.options.append((option_id, data))

    def blob(self, tag: str, data: bytes) -> None:
        """One of our blobs, as a version 6 file carries it."""
        head = self.pack("H", 0x7E04) + tag.encode() + b"\0" + self.pack("Q", len(data))
        self.option(0x7E06, head + data)

    def instance(self, name: str, page_size: int | None = None) -> Buffer:
        return self.buffers.setdefault(name, Buffer(page_size or self.buffers[""].page_size))

    def define(
        self,
        system: str,
        name: str,
        fields: Iterable[tuple[str, str]],
        print_fmt: str,
        event_id: int | None = None,
    ) -> Event:
        """Fields are (C type, declarator): ("char", "comm[16]"), ("__data_loc char[]", "path")."""
        laid_out, offset = [], 0
        for ctype, declarator in [*_COMMON, *fields]:
            unit = self._type_size(ctype)
            array = re.search(r"\[(\d*)\]", declarator)
            count = int(array[1] or 0) if array else None
            laid_out.append(Field(ctype, declarator, _align(offset, unit), unit, count))
            offset = laid_out[-1].offset + laid_out[-1].size
        event = Event(system, name, event_id or 300 + len(self.events), laid_out, print_fmt)
        self.events[name] = event
        return event

    def add(
        self,
        cpu: int,
        ts: int,
        event: Event,
        /,
        pid: int = 0,
        buffer: str = "",
        **values: Value,
    ) -> None:
        """`pid` is common_pid; give a field that is itself called pid as `pid_`."""
        given = {"common_type": event.id, "common_pid": pid}
        own = {name.removesuffix("_"): value for name, value in values.items()}
        self.add_raw(cpu, ts, self._payload(event, {**given, **own}), buffer)

    def add_raw(self, cpu: int, ts: int, payload: bytes, buffer: str = "") -> None:
        lost = self._pending_loss.pop((buffer, cpu), 0)
        padded = payload.ljust(_align(len(payload), 4), b"\0")
        self.instance(buffer).records.setdefault(cpu, []).append(Record(ts, padded, lost))

    def lose(self, cpu: int, count: int = UNKNOWN_COUNT, buffer: str = "") -> None:
        """Mark events as lost before the CPU's next record."""
        self._pending_loss[buffer, cpu] = count

    def marker(self, cpu: int, ts: int, text: str, pid: int = 0, buffer: str = "") -> None:
        self.add(cpu, ts, self.events["print"], pid, buffer, ip=MARKER_IP, buf=text + "\n")

    def switch(
        self,
        cpu: int,
        ts: int,
        prev: tuple[str, int],
        following: tuple[str, int],
        state: int = 1,
        buffer: str = "",
    ) -> None:
        """A sched_switch between two (name, pid) tasks."""
        event = self.events.get("sched_switch") or self._define_switch()
        values: dict[str, Value] = {"prev_state": state}
        for side, (comm, pid) in (("prev", prev), ("next", following)):
            values |= {f"{side}_comm": comm, f"{side}_pid": pid, f"{side}_prio": 120}
        self.add(cpu, ts, event, prev[1], buffer, **values)

    def pages(self, cpu: int, buffer: str = "") -> bytes:
        """One CPU's raw ring-buffer pages."""
        size = self.buffers[buffer].page_size
        room = size - 8 - 2 * self.long_size
        pages: list[tuple[Record, bytearray]] = []
        last = 0
        for record in self.buffers[buffer].records.get(cpu, []):
            data = self._record(record.payload, max(record.ts - last, 0))
            if not pages or record.lost or record.ts < last or len(pages[-1][1]) + len(data) > room:
                pages.append((record, bytearray()))
                data = self._record(record.payload, 0)
            pages[-1][1].extend(data)
            last = record.ts
        return b"".join(self._page(first, body).ljust(size, b"\0") for first, body in pages)

    def write(
        self,
        path: Path,
        version: int = 7,
        compression: str = "zstd",
        chunk_pages: int = 10,
    ) -> Path:
        data = self._version6() if version == 6 else self._version7(compression, chunk_pages)
        path.write_bytes(data)
        return path

    def _define_switch(self) -> Event:
        def task(side: str) -> list[tuple[str, str]]:
            return [
                ("char", f"{side}_comm[16]"),
                ("pid_t", f"{side}_pid"),
                ("int", f"{side}_prio"),
            ]

        return self.define(
            "sched",
            "sched_switch",
            [*task("prev"), ("long", "prev_state"), *task("next")],
            '"prev_comm=%s prev_pid=%d prev_prio=%d prev_state=%s ==> next_comm=%s next_pid=%d '
            'next_prio=%d", REC->prev_comm, REC->prev_pid, REC->prev_prio, REC->prev_state ? '
            '__print_flags(REC->prev_state, "|", { 1, "S" }, { 2, "D" }) : "R", '
            "REC->next_comm, REC->next_pid, REC->next_prio",
        )

    def _type_size(self, ctype: str) -> int:
        if ctype.startswith("__data_loc"):
            return 4
        if sized := re.fullmatch(r"[us](\d+)", ctype):
            return int(sized[1]) // 8
        return _SIZES.get(ctype.removeprefix("unsigned "), self.long_size)

    def _number(self, value: int, size: int) -> bytes:
        return (value % (1 << 8 * size)).to_bytes(size, "big" if self.order == ">" else "little")

    def _value(self, value: Value, unit: int) -> bytes:
        if isinstance(value, int):
            return self._number(value, unit)
        if isinstance(value, list):
            return b"".join(self._number(item, unit) for item in value)
        return value.encode() + b"\0" if isinstance(value, str) else value

    def _payload(self, event: Event, values: dict[str, Value]) -> bytes:
        if unknown := values.keys() - {f.name for f in event.fields}:
            raise KeyError(f"{event.name} has no field {unknown}")
        out = bytearray(event.fields[-1].offset + event.fields[-1].size)
        for spec in event.fields:
            data = self._value(values.get(spec.name, b""), spec.unit)
            if spec.count == 0:
                out += data
                continue
            if spec.ctype.startswith("__data_loc"):
                location = self.pack("I", len(data) << 16 | len(out))
                out += data
                data = location
            out[spec.offset : spec.offset + spec.size] = data[: spec.size].ljust(spec.size, b"\0")
        return bytes(out)

    def _head(self, kind: int, delta: int) -> bytes:
        return self.pack("I", kind << 27 | delta if self.order == ">" else delta << 5 | kind)

    def _record(self, payload: bytes, delta: int) -> bytes:
        if delta >> 27:
            extend = self._head(30, delta % (1 << 27)) + self.pack("I", delta >> 27)
            return extend + self._record(payload, 0)
        if len(payload) <= 112:
            return self._head(len(payload) // 4, delta) + payload
        return self._head(0, delta) + self.pack("I", len(payload) + 4) + payload

    def _page(self, first: Record, body: bytearray) -> bytes:
        commit = len(body) | bool(first.lost) << 31 | (first.lost > 0) << 30
        count = self._number(max(first.lost, 0), self.long_size)
        return self.pack("Q", first.ts) + self._number(commit, self.long_size) + body + count

    def _sized(self, layout: str, text: str) -> bytes:
        data = text.encode(errors="surrogateescape")
        return self.pack(layout, len(data)) + data

    def _formats(self, system: str) -> bytes:
        texts = [e.describe() for e in self.events.values() if e.system == system]
        return self.pack("I", len(texts)) + b"".join(self._sized("Q", text) for text in texts)

    def _blocks(self) -> dict[int, bytes]:
        start = 8 + self.long_size
        header_page = (
            "\tfield: u64 timestamp;\toffset:0;\tsize:8;\tsigned:0;\n"
            f"\tfield: local_t commit;\toffset:8;\tsize:{self.long_size};\tsigned:1;\n"
            "\tfield: int overwrite;\toffset:8;\tsize:1;\tsigned:1;\n"
            f"\tfield: char data;\toffset:{start};"
            f"\tsize:{self.buffers[''].page_size - start};\tsigned:0;\n"
        )
        headers = b"header_page\0" + self._sized("Q", header_page)
        headers += b"header_event\0" + self._sized("Q", "# compressed entry header\n")
        systems = sorted({e.system for e in self.events.values()} - {"ftrace"})
        formats = b"".join(s.encode() + b"\0" + self._formats(s) for s in systems)
        symbols = "".join(f"{at:016x} T {name}\n" for at, name in sorted(self.symbols.items()))
        printk = "".join(f'0x{at:x} : "{text}"\n' for at, text in self.printk.items())
        return {
            16: headers,
            17: self._formats("ftrace"),
            18: self.pack("I", len(systems)) + formats,
            19: self._sized("I", symbols),
            20: self._sized("I", printk),
            21: self._sized("Q", "".join(f"{pid} {comm}\n" for pid, comm in self.comms.items())),
        }

    def _header(self, version: int) -> bytearray:
        sizes = self.pack("BBI", self.order == ">", self.long_size, self.buffers[""].page_size)
        return bytearray(b"\x17\x08\x44tracing%d\0" % version + sizes)

    def _option(self, option_id: int, payload: bytes) -> bytes:
        return self.pack("HI", option_id, len(payload)) + payload

    def _version6(self) -> bytes:
        out = self._header(6) + b"".join(self._blocks().values()) + self.pack("I", self.cpus)
        out += b"options  \0" + b"".join(self._option(*option) for option in self.options)
        pointers = {}
        for name in list(self.buffers)[1:]:
            pointers[name] = len(out) + 6
            out += self._option(BUFFER, bytes(8) + name.encode() + b"\0")
        out += bytes(2)
        if (latency := self.buffers[""].latency) is not None:
            return bytes(out + b"latency  \0" + latency.encode())
        for name, buffer in self.buffers.items():
            if name:
                out[pointers[name] : pointers[name] + 8] = self.pack("Q", len(out))
            table = len(out) + 10
            out += b"flyrecord\0" + bytes(16 * self.cpus) + self._sized("Q", f"[{self.clock}]")
            out += bytes(-len(out) % buffer.page_size)
            for cpu in range(self.cpus):
                pages = self.pages(cpu, name)
                out[table + 16 * cpu : table + 16 * cpu + 16] = self.pack(
                    "QQ", len(out), len(pages)
                )
                out += pages
        return bytes(out)

    def _block(self, method: str, data: bytes) -> bytes:
        packed = compress(method, data)
        return self.pack("II", len(packed), len(data)) + packed

    def _chunks(self, method: str, data: bytes, step: int) -> bytes:
        if method == "none":
            return data
        chunks = [self._block(method, data[at : at + step]) for at in range(0, len(data), step)]
        return self.pack("I", len(chunks)) + b"".join(chunks)

    def _section(self, section_id: int, body: bytes, compressed: bool = False) -> bytes:
        return self.pack("HHIQ", section_id, compressed, 0, len(body)) + body

    def _append_buffer(self, out: bytearray, name: str, method: str, chunk_pages: int) -> bytes:
        """Append the buffer's section, and return the option that describes it."""
        buffer, start = self.buffers[name], len(out)
        step = chunk_pages * buffer.page_size
        option = self.pack("Q", start) + f"{name}\0{self.clock}\0".encode()
        if buffer.latency is not None:
            text = self._chunks(method, buffer.latency.encode(), step)
            out += self._section(BUFFER_TEXT, text, method != "none")
            return self._option(BUFFER_TEXT, option)
        body = bytearray()
        option += self.pack("II", buffer.page_size, len(buffer.records))
        for cpu in sorted(buffer.records):
            body += bytes(-(start + 16 + len(body)) % buffer.page_size)
            data = self._chunks(method, self.pages(cpu, name), step)
            option += self.pack("IQQ", cpu, start + 16 + len(body), len(data))
            body += data
        out += self._section(BUFFER, bytes(body), method != "none")
        return self._option(BUFFER, option)

    def _version7(self, method: str, chunk_pages: int) -> bytes:
        out = self._header(7) + method.encode() + b"\0\0" + bytes(8)
        link = len(out) - 8
        options = b"".join(self._option(*option) for option in self.options)
        options += self._option(CPUCOUNT, self.pack("I", self.cpus))
        for block_id, block in self._blocks().items():
            options += self._option(block_id, self.pack("Q", len(out)))
            body = block if method == "none" else self._block(method, block)
            out += self._section(block_id, body, method != "none")
        for name in [None, *self.buffers]:
            if name is not None:
                options = self._append_buffer(out, name, method, chunk_pages)
            out[link : link + 8] = self.pack("Q", len(out))
            out += self._section(0, options + self._option(0, bytes(8)))
            link = len(out) - 8
        return bytes(out + self._section(15, b"section\0"))


def busy_trace(
    events: int = 5000, seed: int = 1, trace: Trace | None = None, losses: bool = False
) -> Trace:
    """Seeded markers and switches from 1000 s on, in every buffer and CPU of `trace`.

    Some times are equal, some gaps are long, and most task names must be learnt from switches.
    """
    trace = trace or Trace(cpus=4)
    trace.comms[100] = "task-100"
    rng = random.Random(seed)
    ts = 1000 * 10**9
    for number in range(events):
        ts += 200_000_000 if rng.random() < 0.002 else rng.choice([0, 1000, 7013, 90_001])
        cpu, buffer = rng.randrange(trace.cpus), rng.choice(list(trace.buffers))
        pid, other = (100 + rng.randrange(2 + number // 100) for _ in range(2))
        if losses and rng.random() < 0.004:
            trace.lose(cpu, rng.choice([UNKNOWN_COUNT, 17]), buffer)
        if rng.random() < 0.5:
            trace.switch(cpu, ts, (f"task-{pid}", pid), (f"task-{other}", other), 1, buffer)
        else:
            trace.marker(cpu, ts, f"marker {number} {'x' * rng.randrange(130)}", pid, buffer)
    return trace
