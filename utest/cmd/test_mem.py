"""mem: kernel memory by allocating function."""

from pathlib import Path

from harness import ours, shared_file, stock
from harness.datfile import Trace
from harness.scenes import answer


def test_holdings_totals_and_peaks():
    trace = Trace()
    trace.symbols |= {0x82000000: "thrifty", 0x82000100: "wasteful", 0x82000200: "end"}
    block = [("unsigned long", "call_site"), ("void *", "ptr")]
    sizes = [("unsigned long", "bytes_req"), ("unsigned long", "bytes_alloc")]
    kmalloc = trace.define("kmem", "kmalloc", block + sizes, '""')
    kfree = trace.define("kmem", "kfree", block, '""')
    trace.add(0, 1, kmalloc, call_site=0x82000010, ptr=8, bytes_req=64, bytes_alloc=64)
    trace.add(0, 2, kmalloc, call_site=0x82000110, ptr=16, bytes_req=20, bytes_alloc=32)
    trace.add(0, 3, kmalloc, call_site=0x82000120, ptr=24, bytes_req=100, bytes_alloc=128)
    trace.add(1, 4, kfree, ptr=24)
    trace.add(1, 5, kfree, ptr=999)
    trace.add(1, 6, kmalloc, call_site=0x82000010, ptr=0, bytes_req=64, bytes_alloc=64)
    rows = [line.split() for line in ours("mem", trace.write(Path("kmem.dat"))).lines[2:]]
    assert rows == [
        ["wasteful", "12", "32", "20", "160", "120", "160", "120", "40"],
        ["thrifty", "0", "64", "64", "64", "64", "64", "64", "0"],
    ]


def test_a_real_trace_gives_the_layout_and_totals_of_stock():
    """Stock's other columns differ where the manual says so."""
    path = shared_file("kernel/hashed-6.12.dat")
    our_totals, stock_totals = (
        sorted((line[:33], line.split("\t")[5]) for line in program("mem", "-i", path).lines)
        for program in (ours, stock)
    )
    assert our_totals == stock_totals


def test_a_trace_without_allocations_says_what_to_record():
    trace = Trace()
    trace.marker(0, 1, "nothing")
    assert "-e kmem" in ours("mem", trace.write(Path("none.dat")), status=1).refusal()


def test_the_rows_are_a_table_like_any_other():
    path = shared_file("kernel/hashed-6.12.dat")
    rows = answer("mem", path)["functions"]
    first = ours("mem", "--top", 1, path).lines[2].split()
    assert first[:4] == [
        str(rows[0][key]) for key in ("function", "wasted", "allocated", "requested")
    ]
    assert len(ours("mem", "--format", "csv", path).lines) == len(rows) + 1
