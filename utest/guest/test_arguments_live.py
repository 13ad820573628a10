"""Function arguments and system calls' user memory, as kernel 7 records them."""

import json
import re
import shutil

import pytest
from harness import new_stock, ours
from harness.bodies import bodies, compare_kernel_text, differing

pytestmark = pytest.mark.kernels("7")

# p9_client_walk is in a module. The guest's own files lie on 9p.
FUNCTIONS = "-l do_sys_openat2 -l ksys_write -l p9_client_walk"
CALLS = "sh -c 'many_calls copies; ! test -e $SHARE/missing'"
BINARY = [0, 1, 2, 98, 105, 110, 255]


def fields(path, event):
    lines = ours("report", "--format", "json", "-F", event, path).lines
    return [json.loads(line)["fields"] for line in lines]


def test_a_recording_names_arguments_in_the_kernel_and_its_modules(guest):
    guest.run(f"trace-cmd record -q -p function_graph -O funcgraph-args {FUNCTIONS} {CALLS}")
    graph = guest.fetch("trace.dat")
    text = ours("report", graph).out
    assert re.search(r"do_sys_openat2\(dfd=-100, filename=0x8, how=0x\w+\);", text)
    assert re.search(r"p9_client_walk\(oldfid=0x\w+, nwname=0x1, wnames=0x\w+, clone=1\)", text)
    size = re.search(r'"btf".*?(\d+) bytes', ours("dump", "--sections", graph).out)
    assert int(size[1]) < 2000, "only the three functions are needed"

    guest.run(f"""
        trace-cmd start -p function -O func-args -O bitmask-list {FUNCTIONS} -e ipi_send_cpumask
        {CALLS}
        trace-cmd stop
        cat $T/trace >kernel.txt
        trace-cmd extract
        trace-cmd reset
        grep -qx 0 $T/options/func-args
    """)
    shutil.copy(guest.fetch("trace.dat"), "calls.dat")
    shutil.copy(guest.fetch("kernel.txt"), "calls.kernel.txt")
    types = compare_kernel_text("calls.dat", status=None)
    assert "function" in types
    assert not differing(types), types
    assert any(each["arguments"].get("fd") == 77 for each in fields("calls.dat", "function"))


@pytest.mark.long
def test_a_module_that_loads_during_the_recording_has_named_arguments(guest):
    guest.run("""
        trace-cmd record -q -p function -O func-args -l ksys_sync sh -ec '
            modprobe dummy numdummies=0
            echo dummy_setup >>$T/set_ftrace_filter
            ip link add d0 type dummy'
        echo >$T/set_ftrace_filter
        rmmod dummy
    """)
    assert re.search(r"dummy_setup\(dev=0x\w+\)", ours("report", guest.fetch("trace.dat")).out)


@pytest.mark.long
def test_newer_stock_finds_the_prototypes(guest):
    guest.run(f"trace-cmd record -q -p function -O func-args {FUNCTIONS} {CALLS}")
    shutil.copy(guest.fetch("trace.dat"), "calls.dat")
    text = new_stock("report", "calls.dat").out
    assert re.search(r"ksys_write\(fd=0x4d, buf=0x\w+, count=0x7\)", text)
    assert "p9_client_walk(oldfid=0x" in text


def test_probes_show_the_kernels_copies_of_user_memory(guest, few_symbols):
    probes = "openat:entry", "write:entry", "write:entry if fd == 77", "pwrite6*:entry"
    options = " ".join(f"--probe 'syscall:{probe}'" for probe in probes)
    guest.run(f"trace-cmd record -q -F {options} many_calls copies")
    trace = guest.fetch("trace.dat")

    opened = bodies("-F", "sys_enter_openat", trace)
    assert 'dfd=AT_FDCWD filename="/not/paged/in" flags=O_RDONLY mode=0' in opened
    assert f'dfd=AT_FDCWD filename="/{"n" * 199}" flags=O_RDONLY mode=0' in opened
    # The first is the kernel's own event; a test of a signed parameter needs one of ours.
    for event in "syscalls/sys_enter_write", "probe/sys_enter_write":
        binary, cut, empty, bad = bodies("-F", f"{event}: fd == 77", trace)
        assert binary == r'fd=77 buf="\x00\x01\x02bin\xff" count=7'
        assert cut == f'fd=77 buf="/{"n" * 62}" (truncated) count=200'
        assert empty == 'fd=77 buf="" count=0'
        assert re.fullmatch(r'fd=77 buf=("" )?\(fault\) count=3', bad)
    assert fields(trace, "syscalls/sys_enter_write: count == 7")[0]["__buf_val"] == BINARY
    assert fields(trace, "probe/sys_enter_write")[0]["buf"] == BINARY
    assert bodies("-F", "sys_enter_pwrite64", trace) == [r'fd=77 buf="\x01\x02" count=2 pos=100']
