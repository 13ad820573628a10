"""Small traces for the tests of the library and the Python package."""

import re

from . import datfile

SECOND = 10**9


def every_type(**machine):
    """One record each of numbers, strings, arrays, a stack, trace_printk and a marker."""
    trace = datfile.Trace(**machine)
    trace.comms[7] = "seven"
    trace.symbols |= {0x81003000: "inner", 0x81004000: "outer", 0x81005000: "end"}
    trace.printk[0x82000000] = "answer %d\\n"
    kinds = [
        ("s8", "tiny"),
        ("u16", "small"),
        ("int", "pid"),
        ("u64", "huge"),
        ("char", "comm[8]"),
        ("__data_loc char[]", "path"),
        ("s16", "pair[2]"),
        ("u8", "mac[3]"),
    ]
    kinds = trace.define("demo", "kinds", kinds, '"%d", REC->tiny')
    values = dict(tiny=-2, small=65535, pid_=-1, huge=2**64 - 1, pair=[-3, 4], mac=b"\0\xff\1")
    trace.add(1, SECOND, kinds, 7, comm=b"caf\xc3\xa9\xff", path="/etc/passwd", **values)
    trace.add_raw(0, SECOND + 1, trace.pack("HBBibxH", kinds.id, 0, 0, 7, 1, 2))

    fields = [("int", "size"), ("unsigned long", "caller[]")]
    stack = trace.define("ftrace", "kernel_stack", fields, '""', 4)
    trace.add(0, SECOND + 2, stack, 7, size=3, caller=[0x81003010, 0x81004020, 0x10])
    fields = [("unsigned long", "ip"), ("const char *", "fmt"), ("u32", "buf[]")]
    printk = trace.define("ftrace", "bprint", fields, '"%ps: %s", (void *)REC->ip, REC->fmt', 6)
    trace.add(0, SECOND + 3, printk, 7, ip=0x81003010, fmt=0x82000000, buf=[42])
    trace.marker(0, SECOND + 4, "hello", 7)
    return trace


def damage_a_chunk(path):
    """Spoil one of the last chunks of a zstd file."""
    data = bytearray(path.read_bytes())
    frames = [found.start() for found in re.finditer(rb"\x28\xb5\x2f\xfd", data)]
    data[frames[-3]] ^= 0xFF
    path.write_bytes(data)
    return path
