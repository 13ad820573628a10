"""Our own recordings hold the facts that it takes to print as the kernel does."""

import json
import re
import shutil

import pytest
from harness import ROOT, TRACE_CMD, ours, run
from harness.bodies import bodies

# The text is read later than the events happened, and these print the time since.
NEED_JIFFIES = ["writeback_single_inode", "writeback_single_inode_start"]

WORKLOAD = """
    modprobe -a loop ext4 crc32c_generic
    truncate -s 16M /tmp/disk && mkfs.ext4 -qF /tmp/disk && mkdir -p /tmp/mnt
    workload() {
        mount -o loop /tmp/disk /tmp/mnt
        dd if=/dev/zero of=/tmp/mnt/a bs=64k count=4 conv=fsync status=none
        mkdir /tmp/mnt/d && ln /tmp/mnt/a /tmp/mnt/d/b && mv /tmp/mnt/a /tmp/mnt/c
        rm -r /tmp/mnt/d && sync && umount /tmp/mnt
        bash -c 'echo >/dev/udp/127.0.0.1/9; echo >/dev/tcp/127.0.0.1/9; kill -USR1 $$' || true
        sleep 0.01
    }
    workload 2>/dev/null
    # On 6.1, real pointers cost an event its first string.
    [[ $(uname -r) = 6.1.* ]] || echo 0 >$T/options/hash-ptr
    trace-cmd start -e all -b 16M
    workload 2>/dev/null
    trace-cmd stop
    cat $T/trace >kernel.txt
    trace-cmd extract
    echo 1 >$T/options/hash-ptr
    trace-cmd reset
"""


@pytest.mark.kernels("6.1", "6.12")
def test_a_recording_of_everything_prints_as_the_kernel_does(guest):
    guest.run(WORKLOAD, timeout=900)
    shutil.copy(guest.fetch("trace.dat"), "all.dat")
    shutil.copy(guest.fetch("kernel.txt"), "all.kernel.txt")
    tool = [ROOT / "utest/tools/compare-kernel-text", "--trace-cmd", TRACE_CMD, "--json"]
    exempt = [f"--exempt={name}" for name in NEED_JIFFIES]
    types = json.loads(run(*tool, *exempt, "all.dat", status=None).out)
    wrong = {name: tally for name, tally in types.items() if tally["differ"] or tally["unpaired"]}
    print(f"{len(types) - len(wrong)} of {len(types)} types are identical", wrong)
    assert len(types) > 250
    assert len(wrong) <= len(types) // 100, wrong
    need_facts = {"mm_page_alloc", "jbd2_run_stats", "hrtimer_init", "block_rq_issue"}
    assert need_facts <= types.keys() - wrong.keys()
    assert re.match(r"page=0xff\w{14} ", bodies("-F", "mm_page_alloc", "all.dat")[0])
    # Module enums are stored too: only the clock and the kernel's own code are missing.
    unknown = re.findall(
        "value of (.*),", ours("report", "--check-events", "all.dat", status=1).out
    )
    assert [name for name in unknown if name.startswith(("ES_", "EXT4_"))] == []


def test_check_events_lists_the_running_kernels_unprintable_formats(guest):
    result = guest.run("trace-cmd check-events", status=1)
    assert "writeback:writeback_single_inode: it needs the value of jiffies" in result.out
    assert "sched:" not in result.out
    assert "kmem:" not in result.out
    assert guest.run("trace-cmd check-events -N", status=1).out == result.out
