"""A trace in a persistent buffer, read after the kernel has crashed and booted again."""

import re

import pytest
from harness import Guest, new_stock, ours, stock

BUFFER = "memmap=16M$0x60000000 trace_instance=boot^traceoff@0x60000000:8M"
# The guest's /var is RAM.
DISK = "mkdir -p $SHARE/var /var/lib/tracereel; mount -n --bind $SHARE/var /var/lib/tracereel"
START = """
    modprobe -a loop brd
    trace-cmd start -B boot -p function -l lo_open -l brd_submit_bio -l write_sysrq_trigger \
        -e sched_process_exec {}
    : </dev/loop0
    head -c 1 /dev/ram0 >/dev/null
"""
KERNEL, LOOP, BRD = "write_sysrq_trigger", "lo_open", "brd_submit_bio"


def functions(path, reader=ours):
    return set(re.findall(r" function: +(\S+)", reader("report", path).out))


def named(path, reader=ours):
    return {name for name in functions(path, reader) if not name.startswith("0x")}


def test_a_crash_trace_waits_until_it_is_saved_and_has_that_boots_names():
    with Guest("7", append=BUFFER, reboot=True) as guest:
        guest.run(DISK + START.format("--probe 'kprobe:brd_submit_bio'"))
        guest.crash()
        guest.run(DISK + "; modprobe loop; echo p:bystander vfs_read >$T/dynamic_events")
        advice = "trace-cmd extract -B boot"
        assert advice in guest.run("trace-cmd stat").out
        for command in [
            "record -B boot -e sched true",
            "start -B boot -e sched",
            "set -B boot -e sched",
            "restart -B boot",
            "mark -B boot hello",
            "clear -a",
            "reset -a",
        ]:
            assert advice in guest.run(f"trace-cmd {command}", status=None).refusal()
        assert "date" in guest.run(f"{advice} --date", status=None).refusal()
        assert "no names" not in guest.run(f"{advice} -o crash.dat").err
        guest.run("cd $T/instances/boot; grep -qx 'entries: 0' per_cpu/cpu0/stats")
        assert "earlier boot" not in guest.run("trace-cmd stat -B boot").out
        trace = guest.fetch("crash.dat")

        # brd is not loaded now, and its probe's id belongs to another event.
        assert functions(trace) == functions(trace, stock) == {KERNEL, LOOP, BRD}
        lines = ours("report", trace).lines
        assert KERNEL in lines[-1]
        assert re.search(rf"\] +[\d.]+: \w*{BRD}\w*: ", "\n".join(lines))
        assert "bystander" not in "".join(lines)
        assert ours("dump", "--cmd-lines", trace).lines[-1].endswith(", 0 bytes]")
        rows = ours("report", "--format", "json", "-F", "function", trace).lines
        assert KERNEL in rows[-1]


@pytest.mark.long
def test_without_saved_metadata_kernel_7_names_the_modules_that_are_loaded_again():
    with Guest("7", append=BUFFER, reboot=True) as guest:
        guest.run(START.format(""))
        guest.crash()
        done = guest.run("""
            modprobe loop
            trace-cmd start -p function -l vfs_mkdir; mkdir made
            trace-cmd stop
            trace-cmd extract -t -a
        """)
        trace = guest.fetch("trace.dat")
        assert named(trace) == {KERNEL, LOOP, "vfs_mkdir"}
        assert len(functions(trace)) == 4
        assert done.err.count("not loaded now: brd\n") == 1


@pytest.mark.long
@pytest.mark.parametrize("addresses", ["", "nokaslr"])
def test_without_saved_metadata_kernel_6_12_names_no_module(addresses):
    with Guest("6.12", append=f"{BUFFER} {addresses}", reboot=True) as guest:
        guest.run(START.format(""))
        guest.crash()
        assert "extract -B boot" in guest.run("trace-cmd clear -a", status=None).refusal()
        guest.run("modprobe loop; trace-cmd extract -B boot")
        trace = guest.fetch("trace.dat")
        assert named(trace) == {KERNEL} and len(functions(trace)) == 3
        assert ours("dump", "--cmd-lines", trace).lines[-1].endswith(", 0 bytes]")


@pytest.mark.long
def test_the_kernels_backup_is_read_while_the_next_boot_is_traced():
    with Guest("7", append=f"{BUFFER} trace_instance=backup=boot", reboot=True) as guest:
        guest.run(DISK + START.format(""))
        guest.crash()
        guest.run(DISK)
        assert "extract -B backup" in guest.run("trace-cmd stat").out
        assert "extract -B backup" in guest.run("trace-cmd stat -B backup").out
        guest.run("trace-cmd start --force -B boot -e sched; trace-cmd extract -B backup")
        trace = guest.fetch("trace.dat")
        assert functions(trace) == functions(trace, new_stock) == {KERNEL, LOOP, BRD}
