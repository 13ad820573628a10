"""A trace with control characters wherever it holds text."""

import re

from .datfile import CPUSTAT, MARKER_IP, UNAME, Trace

CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\udc80-\udcff]")
# An escape, a C1 control and a delete.
BAD = "\x1b\x9b\x7f"


def hostile_trace():
    trace = Trace(cpus=1)
    trace.option(UNAME, f"Linux host{BAD} 6.1 x86_64\nforged é")
    trace.option(CPUSTAT, f"CPU: 0\nentries: {BAD}\n")
    trace.comms[7] = f"task{BAD}"
    trace.symbols[MARKER_IP + 0x100] = f"symbol{BAD}"
    trace.printk[0x1000] = f"format{BAD}"
    trace.define("demo", f"odd{BAD}", [("u32", "n")], '"%s", absent(REC->n)')
    sizes = [("unsigned long", name) for name in ("call_site", "ptr", "bytes_req", "bytes_alloc")]
    kmalloc = trace.define("kmem", "kmalloc", sizes, '"%lu", REC->bytes_req')
    trace.add(0, 10**9, kmalloc, 7, call_site=MARKER_IP + 0x100, ptr=64, bytes_req=1, bytes_alloc=8)
    trace.marker(0, 10**9 + 1, f" =1+{BAD}\r\\", 7)
    trace.marker(0, 10**9 + 2, "plain", 7, f"buffer{BAD}")
    return trace
