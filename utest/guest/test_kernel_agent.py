"""The kernel agent on real ring buffers, where falling back to read() would hide a fault."""

import re

from harness.ftrace import every_kernel
from harness.peers import marks


@every_kernel
def test_full_pages_are_spliced_and_the_last_partial_ones_read(guest):
    subbuf = "--subbuf-size 16" if guest.kernel == "6.12" else ""
    calls = guest.run(
        f"""
        strace -ff --seccomp-bpf -y -e trace=splice,read -s 0 -o calls \
            trace-cmd record {subbuf} -e sched_kthread_stop markers 20000
        cat calls.* | grep trace_pipe_raw
        """
    ).out
    moved = {
        call: sum(map(int, re.findall(rf"^{call}\(.* = (\d+)$", calls, re.MULTILINE)))
        for call in ("splice", "read")
    }
    assert moved["splice"] > 20000 * 16 and moved["read"] > 0
    assert not re.search(r"^splice.* = -1 E(?!AGAIN)", calls, re.MULTILINE)
    assert marks(guest.fetch("trace.dat")) == list(range(20000))
