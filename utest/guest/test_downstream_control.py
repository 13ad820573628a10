"""The start, stop and reset lines that other programs run."""

from harness import ours, stock
from harness.ftrace import every_kernel, quick_on, settings


@every_kernel
def test_devlib(guest):
    buffer = "" if guest.kernel == "6.1" else "-B devlib"  # its older lines, and its newer
    guest.run(
        f"""
        names=$(<$T/saved_cmdlines_size)
        trace-cmd reset {buffer}
        trace-cmd start {buffer} -b 4096 --cmdlines-size 4096 -C global -e sched_process_exec \\
            -e 'power:cpu_idle' -p function -l vfs_mkdir
        mkdir made
        trace-cmd stop
        trace-cmd extract {buffer} -o out.dat
        trace-cmd reset {buffer}
        echo $names >$T/saved_cmdlines_size
        """
    )
    trace = guest.fetch("out.dat")
    for report in ours("report", trace).out, stock("report", trace).out:
        assert "filename=/usr/bin/mkdir" in report
        assert "vfs_mkdir" in report


@quick_on("6.1", "7")
def test_gpuvis(guest):
    events = "-e sched:sched_process_exec -e amdgpu:amdgpu_cs_ioctl -e '*fence:*fence_signaled'"
    status = guest.run(
        f"""
        trace-cmd reset
        trace-cmd start -C mono -b 8000 -D -i {events}
        /bin/true first
        trace-cmd stop
        trace-cmd extract -k -o one.dat
        trace-cmd restart
        /bin/false || trace-cmd stop
        trace-cmd extract -k -o two.dat
        trace-cmd restart
        trace-cmd stat
        """
    ).out
    assert "dma_fence_signaled" in status
    assert "Tracing is enabled" in status
    one, two = (ours("report", guest.fetch(name)).out for name in ("one.dat", "two.dat"))
    assert ("/bin/true" in one, "/bin/false" in one) == (True, False)
    assert ("/bin/true" in two, "/bin/false" in two) == (False, True)
    script = "trace-cmd reset; trace-cmd snapshot -f; echo 1 >/proc/sys/kernel/ftrace_enabled"
    assert settings(guest, script, "set_event") == [[]]
