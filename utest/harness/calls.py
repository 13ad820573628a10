"""A built trace of kernel functions called with arguments, and the BTF that names them."""

import struct

from .datfile import Trace

TEXT = 0xFFFFFFFF81000000
FUNCTIONS = ["do_open", "start_timer", "takes_a_pair", "takes_seven", "unknown", "do_open\t[mod]"]
ADDRESSES = {name: TEXT + 0x100 * i for i, name in enumerate([*FUNCTIONS, "end"])}
RUBBISH = 0xDEAD << 48
POINTER = 0xFFFF888000001000


class Btf:
    """Raw BTF under construction. Each method returns the new type's id."""

    def __init__(self, order="<"):
        self.order, self.types, self.strings, self.count = order, b"", b"\0", 0

    def _name(self, text):
        self.strings += text.encode() + b"\0" if text else b""
        return len(self.strings) - len(text) - 1 if text else 0

    def add(self, kind, name, size_or_type, items=0, words=()):
        head = self._name(name), kind << 24 | items, size_or_type
        self.types += struct.pack(f"{self.order}{3 + len(words)}I", *head, *words)
        self.count += 1
        return self.count

    def integer(self, name, size, signed):
        return self.add(1, name, size, words=[signed << 24 | 8 * size])

    def enum(self, **values):
        words = [word for name, value in values.items() for word in (self._name(name), value)]
        return self.add(6, "", 4, len(values), words)

    def structure(self, tag, size, **members):
        """A member is (type, bit offset) or (type, bit offset, bits)."""
        words = []
        for name, (kind, offset, *bits) in members.items():
            words += [self._name(name), kind, sum(bits) << 24 | offset]
        return self.add(4 | 0x80, tag, size, len(members), words)

    def function(self, name, /, **parameters):
        words = [word for each, kind in parameters.items() for word in (self._name(each), kind)]
        return self.add(12, name, self.add(13, "", 0, len(parameters), words))

    def data(self):
        sizes = 24, 0, len(self.types), len(self.types), len(self.strings)
        return struct.pack(f"{self.order}HBB5I", 0xEB9F, 1, 0, *sizes) + self.types + self.strings


class TraceWithBtf(Trace):
    btf = b""

    def _blocks(self):
        return super()._blocks() | ({23: self.btf} if self.btf else {})


def prototypes(order="<"):
    btf = Btf(order)
    number, short = btf.integer("int", 4, True), btf.integer("unsigned short", 2, False)
    btf.function("do_open", dfd=number, name=btf.add(2, "", number), mode=short)
    btf.function("start_timer", mode=btf.enum(MODE_ABS=0, MODE_REL=1))
    btf.function("takes_a_pair", pair=btf.structure("pair", 16), after=number)
    btf.function("takes_seven", **dict.fromkeys("abcdefg", number))
    btf.function("mod:do_open", only=number)
    return btf.data()


def calls_trace(big_endian=False):
    """A call of each of FUNCTIONS with registers, one without, and a function_graph leaf."""
    trace = TraceWithBtf(cpus=1, big_endian=big_endian)
    trace.btf = prototypes(trace.order)
    trace.symbols = {address: name for name, address in ADDRESSES.items()}
    long = "unsigned long"
    fields = [(long, "ip"), (long, "parent_ip"), (long, "args[]")]
    function = trace.define("ftrace", "function", fields, '"%ps", (void *)REC->ip')
    opening = [RUBBISH | 0xFFFFFF9C, POINTER, RUBBISH | 0o644, 4, 5, 6]
    registers = [opening, [1] * 6, [1, 2, 3, 4, 5, 6], [1, 2, 3, 4, 5, 6], [7] * 6, [8] * 6]
    for ts, (name, args) in enumerate(zip(FUNCTIONS, registers, strict=True)):
        trace.add(0, ts, function, 1, ip=ADDRESSES[name], parent_ip=ADDRESSES["end"], args=args)
    trace.add(0, 10, function, 1, ip=TEXT, parent_ip=ADDRESSES["end"])

    call = [(long, "func"), (long, "depth")]
    entry = trace.define("ftrace", "funcgraph_entry", [*call, (long, "args[]")], '""')
    times = [("u64", "calltime"), ("u64", "rettime")]
    leave = trace.define("ftrace", "funcgraph_exit", [*call, *times], '""')
    trace.add(0, 20, entry, 1, func=TEXT, args=opening)
    trace.add(0, 30, leave, 1, func=TEXT, calltime=20, rettime=30)
    return trace
