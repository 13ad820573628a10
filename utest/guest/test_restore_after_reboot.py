"""restore after a reboot."""

from harness import ours


def test_restore_gives_an_earlier_boots_pages_no_names_from_this_one(guest):
    said = guest.run(
        """
        trace-cmd start -e sched_kthread_stop
        taskset 1 markers 10
        trace-cmd stop
        dd if=$T/per_cpu/cpu0/trace_pipe_raw of=trace.dat.cpu0 bs=4096 count=1 status=none
        touch -d '1 day ago' trace.dat.cpu0
        trace-cmd restore -o earlier.dat trace.dat.cpu0
        { printf '\\357\\273\\277'; grep -A1 -w tracing_mark_write /proc/kallsyms; } |
            sed 's/$/\\r/' >symbols
        trace-cmd restore -k symbols -o named.dat trace.dat.cpu0
        """
    ).err
    assert "older than this boot" in said
    earlier, named = (
        ours("report", guest.fetch(name)).out for name in ("earlier.dat", "named.dat")
    )
    assert earlier.count("<...>-") == earlier.count(" 0xffff") == 10
    assert named.count(" tracing_mark_write: mark ") == 10
