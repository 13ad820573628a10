"""Our own recordings hold the facts that it takes to print as the kernel does."""

import re
import shutil

import pytest
from harness import ours
from harness.bodies import bodies, compare_kernel_text, differing

WORKLOAD = """
    modprobe -a loop ext4 crc32c_generic || modprobe -a loop ext4
    modprobe -a veth bridge
    truncate -s 16M /tmp/disk && mkfs.ext4 -qF /tmp/disk && mkdir -p /tmp/mnt /tmp/groups
    mount -t cgroup2 none /tmp/groups && echo +memory >/tmp/groups/cgroup.subtree_control
    printf '%s\\n' 'link add b0 type bridge' 'link add v0 type veth peer name v1' \\
        'link set v0 master b0 up' 'link set b0 up' 'link set v1 up' \\
        'address add 192.0.2.1/24 dev v1' 'neigh add 192.0.2.2 lladdr 2:0:0:0:0:1 dev v1' \\
        'link del v0' 'link del b0' >/tmp/links
    workload() {
        mount -o loop /tmp/disk /tmp/mnt
        mkdir /tmp/groups/g /tmp/mnt/d
        (echo 0 >/tmp/groups/g/cgroup.procs && cd /tmp/mnt/d && exec many_calls)
        dd if=/dev/zero of=/tmp/mnt/a bs=64k count=4 conv=fsync status=none
        ln /tmp/mnt/a /tmp/mnt/d/b && mv /tmp/mnt/a /tmp/mnt/c
        echo 64K >/tmp/groups/g/memory.reclaim || true
        rm -r /tmp/mnt/d && sync && umount /tmp/mnt && rmdir /tmp/groups/g
        ip -batch /tmp/links
        bash -c 'echo >/dev/udp/127.0.0.1/9; echo >/dev/tcp/127.0.0.1/9; kill -USR1 $$' || true
        sleep 0.01
    }
    workload 2>/dev/null
    # On 6.1, real pointers cost an event its first string.
    [[ $(uname -r) = 6.1.* ]] || echo 0 >$T/options/hash-ptr
    echo 'e:checks/woken sched.sched_waking pid=$pid:s32' >>$T/dynamic_events
    trace-cmd start -e all -b 24M
    workload 2>/dev/null
    trace-cmd stop
    cat $T/trace >kernel.txt
    trace-cmd extract
    echo 1 >$T/options/hash-ptr
    trace-cmd reset
    echo >$T/dynamic_events
    umount /tmp/groups
"""


@pytest.mark.kernels("6.1", "6.12", "7")
def test_a_recording_of_everything_prints_as_the_kernel_does(guest):
    guest.run(WORKLOAD, timeout=1500)
    shutil.copy(guest.fetch("trace.dat"), "all.dat")
    shutil.copy(guest.fetch("kernel.txt"), "all.kernel.txt")
    types = compare_kernel_text("all.dat", status=None)
    wrong = {name: types[name] for name in differing(types)}
    print(f"{len(types) - len(wrong)} of {len(types)} types are identical", wrong)
    assert len(types) > 400
    assert len(wrong) <= len(types) // 100, wrong
    expected = {"mm_page_alloc", "jbd2_run_stats", "block_rq_issue", "writeback_single_inode"}
    expected |= {"woken", "sys_enter_openat", "sys_enter_write", "mm_vmscan_memcg_reclaim_begin"}
    if guest.kernel == "7":
        expected |= {name for name in types if name.startswith("landlock_")}
    assert expected <= types.keys() - wrong.keys()
    assert re.match(r"page=0xff\w{14} ", bodies("-F", "mm_page_alloc", "all.dat")[0])
    # Module enums are stored too: only the clock and the kernel's own code are missing.
    unprintable = ours("report", "--check-events", "all.dat", status=1).out
    unknown = re.findall("value of (.*),", unprintable)
    assert [name for name in unknown if name.startswith(("ES_", "EXT4_"))] == []
    assert "landlock" not in unprintable
    assert '"btf"' not in ours("dump", "--sections", "all.dat").out


def test_check_events_lists_the_running_kernels_unprintable_formats(guest):
    result = guest.run("trace-cmd check-events", status=1)
    assert "writeback:writeback_single_inode: it needs the value of jiffies" in result.out
    assert "sched:" not in result.out
    assert "kmem:" not in result.out
    assert guest.run("trace-cmd check-events -N", status=1).out == result.out
