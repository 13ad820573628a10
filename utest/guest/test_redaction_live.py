"""Secrets are planted in all that a real kernel records, and then looked for in a redacted copy."""

import re
import socket

import pytest
from harness import ours, stock
from harness.redaction import figures, private_data, unpacked

ADDRESS, PORT = "127.77.66.55", 47999
SCRIPT = f"""
    ip link set lo up; cp $(which probed) SECRETprogram; cp /bin/bash SECRETshell
    C=/tmp/cgroups; mkdir -p $C; mountpoint -q $C || mount -t cgroup2 none $C
    mkdir -p SECRETfolder $C/SECRETgroup
    cat >SECRETscript <<'END'
echo $$ >/tmp/cgroups/SECRETgroup/cgroup.procs
echo SECRETcontents >SECRETfolder/SECRETfile
echo SECRETmarker >$T/trace_marker; echo "B|$$|SECRETspan" >$T/trace_marker; echo E >$T/trace_marker
printf SECRETraw123 >$T/trace_marker_raw
printf tailtailSECRET >/proc/$$/comm; printf x >/proc/$$/comm
(: </dev/tcp/{ADDRESS}/{PORT}) 2>/dev/null
./SECRETprogram SECRETargument
END
    unshare -u bash -ec 'echo SECREThost >/proc/sys/kernel/hostname
        trace-cmd record -F -c --proc-map -e sched -e task -e syscalls -e raw_syscalls -e sock \\
        -e tcp -e cgroup -e kmalloc -e sched_process_exec -R hist:keys=filename \\
        --probe "kprobe:do_sys_openat2(path=string arg1)" \\
        --probe "uprobe:./SECRETprogram:probed_sum(SECRETlabel=long arg0) ustack" \\
        --dynamic-event "p:SECRETsystem/SECRETprobe vfs_write SECRETfield=+0(\\$arg2):u64" \\
        --dynamic-event "e:SECRETother/SECRETeprobe sched.sched_process_exec who=\\$pid" \\
        -e SECRETprobe -e SECRETeprobe -B SECRETbuffer -e sched_switch -T \\
        ./SECRETshell SECRETscript' >/dev/null 2>complaints || {{ cat complaints >&2; exit 1; }}
    rmdir $C/SECRETgroup
    grep -wE '_stext|_etext' /proc/kallsyms
"""


@pytest.mark.kernels("7", pytest.param("6.1", marks=pytest.mark.long))
def test_no_planted_secret_survives(guest, tmp_path):
    start, end = (int(line.split()[0], 16) for line in guest.run(SCRIPT).lines)
    original, copy = guest.fetch("trace.dat"), tmp_path / "shared.dat"
    ours("convert", "--redact", "-i", original, "-o", copy)
    before, after = unpacked(original, tmp_path), unpacked(copy, tmp_path)

    planted = "host shell program group folder file marker span raw123 label system probe field"
    for word in [*planted.split(), "eprobe", "buffer"]:
        assert f"SECRET{word}".encode() in before, word
    assert re.findall(rb".{0,20}(?:SECR|CRET|probed).{0,20}", after) == []
    for secret in socket.inet_aton(ADDRESS), f"{start:x}".encode():
        assert secret in before and secret not in after

    def kernel_addresses(data):
        # Read out of line, a negative number such as -111 would pass for 0xffffffff91xxxxxx,
        # but for the sign's bytes that are left over.
        words = re.finditer(rb"(?s)(?=(...[\x80-\xfe]\xff{4})(\xff?))", data)
        values = (int.from_bytes(w[1], "little") for w in words if not (w.start() % 4 and w[2]))
        return [hex(value) for value in values if start <= value < end]

    assert kernel_addresses(before) and not kernel_addresses(after)

    text = ours("report", copy).out
    assert str(PORT) not in re.findall(r"port=(\d+)", text) and "daddr=240.0.0." in text
    assert "=> __schedule" in text and "do_sys_openat2_entry" in text
    assert figures(copy) == figures(original)
    assert stock("report", copy).out.count("sched_switch:") == text.count("sched_switch:")
    assert "SECREThost" in private_data(original)["host names"]["examples"]
    assert "/SECRETgroup" in ours("report", original).out
