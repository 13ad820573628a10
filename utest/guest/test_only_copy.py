"""extract and restore handle the only copy of a trace."""

from harness.peers import marks


def test_extract_leaves_the_events_in_the_kernel_if_the_disk_may_not_hold_them(guest):
    refused = guest.run(
        """
        mkdir disk; mount -t tmpfs -o size=4M small disk; echo earlier >disk/trace.dat
        trap 'umount disk' EXIT
        trace-cmd start -b 8M -e sched_kthread_stop
        markers 120000
        trace-cmd stop
        trace-cmd extract -o disk/trace.dat && exit 1
        ls -A disk; cat disk/trace.dat
        trace-cmd extract -q -o roomy.dat
        """
    )
    assert "the events stay in the kernel" in refused.err
    assert refused.lines == ["trace.dat", "earlier"]
    assert marks(guest.fetch("roomy.dat")) == list(range(120000))
