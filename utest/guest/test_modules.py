"""Modules that come and go during a recording."""

import json
import re

import pytest
from harness import ours, stock
from harness.peers import run
from harness.recordings import FEW_SYMBOLS, RECORDING, named

# Allocations by modules' code, with their stacks.
KMALLOC = "-e kmalloc -f 'call_site >= 0xffffffffc0000000'"
HELPERS = f"""{RECORDING}
shows() {{ trace-cmd report -i "${{2:-trace.dat}}" 2>/dev/null | grep -q "$1"; }}
load() {{ echo "load $1" >$T/trace_marker; modprobe "$@"; }}
"""


@pytest.fixture(autouse=True)
def unfiltered(guest):
    yield
    guest.run("echo 0 >$T/events/kmem/filter")


def modules_named(report):
    """For each module that was loaded, the modules whose functions appear until the next load."""
    parts = re.split(r": load (\w+)\n", report)
    return {
        module: set(re.findall(r"\b(brd|loop|nbd)_[a-z]", text))
        for module, text in zip(parts[1::2], parts[2::2], strict=True)
    }


@pytest.mark.kernels(
    "6.12", *(pytest.param(kernel, marks=pytest.mark.long) for kernel in ("6.1", "7"))
)
def test_an_address_gets_the_name_of_the_module_that_held_it_then(guest):
    """loop gets the place of brd's start-up code, and nbd that of brd."""
    guest.run(
        f"""{HELPERS}
        recording {KMALLOC} -T --rotate 1h
        load brd rd_nr=1; wait_for shows brd_alloc
        load loop max_loop=1; wait_for shows loop_add
        grep -E '^(brd|loop) ' /proc/modules >before
        kill -USR1 $pid; wait_for test -e trace.dat.1
        rmmod brd loop
        load nbd nbds_max=1; wait_for shows nbd_dev_add
        kill -9 $pid; wait_for test ! -e /proc/$pid/exe
        wait_for sh -c 'test -z "$(ls /run/tracereel-0)"'
        """
    )
    first, killed = guest.fetch("trace.dat.1"), guest.fetch("trace.dat")
    ours("merge", "-o", "whole.dat", first, killed, status=None)
    ours("convert", "--file-version", "6", "-i", "whole.dat", "-o", "old.dat")
    ours("split", "-i", "whole.dat", "-o", "other.dat", "--top", "-b", "other")
    ours("merge", "-o", "two.dat", "--offset", "whole.dat=500s", "whole.dat", "other.dat")
    right = {module: {module} for module in ("brd", "loop", "nbd")}
    for file in "whole.dat", "old.dat":
        assert modules_named(ours("report", file).out) == right
    for buffer in "whole", "other/other":
        lines = ours("report", "two.dat").out
        assert len(re.findall(rf"^ *{buffer}: .*\(nbd_dev_add", lines, re.M)) > 0
    assert "(nbd_dev_add+" in ours("report", killed, status=None).out
    as_json = ours("report", "--format", "json", "whole.dat").lines
    assert {"brd_alloc", "loop_add", "nbd_dev_add"} <= set(
        re.findall(r"\b(?:brd|loop|nbd)_\w+", json.dumps(as_json))
    )

    for words in ["hist"], ["report", "--profile"], ["mem"]:
        named_there = set(re.findall(r"\w+", ours(*words, "-i", "whole.dat").out))
        assert {"brd_alloc", "loop_add", "nbd_dev_add"} <= named_there

    # Stock knows nothing of time, so it may lack a name, but must not have a wrong one.
    assert "brd_alloc" in stock("report", first).out
    for file in first, "whole.dat":
        for module, seen in modules_named(stock("report", file).out).items():
            assert seen <= {module}


def test_symbols_reach_a_listener_and_a_stream_although_the_sysctl_hides_them(guest):
    try:
        streamed = run(
            guest,
            f"""
            echo 2 >/proc/sys/kernel/kptr_restrict
            modprobe loop max_loop=0
            serve_ours listen -p $PORT
            trace-cmd record -N 127.0.0.1:$PORT {KMALLOC} \\
                sh -c 'losetup -f; rmmod loop; modprobe brd rd_nr=1' >/dev/null
            mv trace.*.dat sent.dat
            rmmod brd
            trace-cmd stream {KMALLOC} >streamed &
            wait_for grep -q kmalloc $T/set_event
            wait_for grep -q 1 $T/tracing_on
            modprobe loop
            n=10
            add_device() {{ mknod l$((++n)) b 7 $n; : <l$n; grep -q loop_add streamed; }}
            wait_for add_device
            kill -INT $!; wait $!
            test "$(</proc/sys/kernel/kptr_restrict)" = 2
            """,
        )
    finally:
        guest.run("echo 0 >/proc/sys/kernel/kptr_restrict")
    assert "no names" not in streamed.err
    report = ours("report", guest.fetch("sent.dat")).out
    assert "(loop_add+" in report and "(brd_alloc" in report


@FEW_SYMBOLS
def test_the_formats_of_a_new_module_are_stored(guest):
    guest.run(
        """
        cat $T/printk_formats >formats; mount -n --bind formats $T/printk_formats
        modprobe brd rd_nr=1 rd_size=4096; mkfs.ext4 -q -O ^has_journal /dev/ram0; mkdir disk
        trace-cmd record -e sched_process_exec sh -ec '
            echo "0xffffffffc0123456 : \\"of a module\\"" >>formats
            modprobe ext4
            echo 1 >$T/events/ext4/ext4_load_inode/enable
            mount -n /dev/ram0 disk
            echo 0 >$T/events/ext4/ext4_load_inode/enable
            umount -n disk' || failed=1
        umount -n $T/printk_formats; rmmod ext4; test ! $failed
        """
    )
    file = guest.fetch("trace.dat")
    assert 2 in [event["fields"]["ino"] for event in named(file, "ext4_load_inode")]
    assert "ext4_load_inode" in stock("report", file).out
    assert "of a module" in ours("dump", "--printk", "-i", file).out
