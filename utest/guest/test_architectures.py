"""The static binary records on arm64 and on big-endian s390x; this machine reads the files."""

import itertools
import re

import pytest
from harness import ours, stock
from harness.ftrace import SHELL, empty_opens
from harness.recordings import RECORDING, events, marks, named

pytestmark = [pytest.mark.long, pytest.mark.kernels("arm64", "s390x")]


def record(guest, options):
    """Each script costs seconds under s390x's emulation, so this is all one."""
    guest.run(f"""{SHELL}
        state >before
        trace-cmd record --fail-on-loss --symbols used {options}
        state | diff before -
        cp trace.dat $SHARE
    """)
    ours("verify", guest.share / "trace.dat")
    return guest.share / "trace.dat"


def bodies(trace, event):
    return re.findall(rf" {event}: +(.*)", ours("report", trace).out)


def named_while_idle(trace):
    """The pids for which stock may not keep to the saved name; see task-names.md."""
    idle = itertools.takewhile(lambda event: event["pid"] == 0, events(trace))
    return [event["fields"]["next_pid"] for event in idle]


def test_markers_and_events_read_alike_there_here_and_in_stock(guest):
    trace = record(guest, "-e sched_switch -e sched_process_exec markers 1000")
    report = ours("report", trace)
    written = named(trace, "print")
    [started] = named(trace, "sched_process_exec")

    assert marks(report) == list(range(1000))
    assert [event["cpu"] for event in written] == [i // 100 % 2 for i in range(1000)]
    assert {event["pid"] for event in written} == {started["fields"]["pid"]}
    assert started["fields"]["filename"] == "/tmp/bin/markers"
    assert "tracing_mark_write: mark 0\n" in report.out
    assert re.search(r"sched_switch: +markers:\d+ \[120\] \S+ ==> ", report.out)
    assert guest.run("trace-cmd report").out == report.out
    # Stock 3.1.6 has the letters of old kernels for a task's state.
    varying = [r"\S+ ==>", *(rf"^ *\S+(?=-{pid} )" for pid in named_while_idle(trace))]
    mask = re.compile("|".join(varying), re.M)
    assert mask.sub("", stock("report", trace).out) == mask.sub("", report.out)

    ours("convert", "-i", trace, "-o", "old.dat", "--file-version", "6")
    assert events("old.dat") == events(trace)


def test_extract_has_the_kernels_times_and_counts_what_was_overwritten(guest):
    shown = guest.run("""
        trace-cmd start -b 16 -e sched_process_fork
        markers 4000
        trace-cmd stop
        cat $T/trace $T/per_cpu/cpu[01]/stats
        trace-cmd extract -q --symbols used -o $SHARE/extracted.dat
    """).out
    report = ours("report", guest.share / "extracted.dat").out
    marker = re.compile(r"\[(\d+)\].* (\d+\.\d{6}): .*tracing_mark_write: (.*)")

    assert 100 < len(marker.findall(report)) < 4000
    assert marker.findall(report) == marker.findall(shown)
    assert sorted(re.findall(r"(\d+) EVENTS DROPPED", report)) == sorted(
        re.findall(r"^overrun: (\d+)", shown, re.M)
    )


def test_a_killed_recording_is_whole(guest):
    guest.run(f"""{RECORDING}
        recording -e sched_process_exec
        markers 300
        saved() {{ trace-cmd report 2>&1 | grep -q 'mark 299'; }}
        wait_for saved
        kill -9 $pid
        cp trace.dat $SHARE/killed.dat
    """)
    assert marks(ours("report", guest.share / "killed.dat")) == list(range(300))


def test_probes_see_arguments_results_and_memory(guest):
    """The s390x kernel has no BTF, and there a probe copies less.

    Before 6.1.178, the kernel gives an event probe only one byte of a "char *".
    """
    probes = [
        "syscall:openat",
        "syscall:write:entry(char buf[count]) if count > 1",
        "syscall:clock_nanosleep:entry(delay=long rqtp[2])",
        "kprobe:do_sys_openat2:return(directory=int arg0, int ret)",
        "uprobe:probed:probed_sum:*(count=long arg0, text=string arg1)",
    ]
    options = " ".join(f"--probe '{probe}'" for probe in probes)
    trace = record(guest, f"{options} sh -c 'probed hello; probed calls'")
    opens = bodies(trace, "sys_enter_openat")
    first = opens.index('dfd=AT_FDCWD filename="/no/such/file" flags=O_RDONLY|O_CLOEXEC mode=0')

    assert opens.pop(first + 2) in empty_opens(guest)
    assert opens[first + 1 : first + 3] == [
        'dfd=AT_FDCWD filename="/dev/null" flags=O_WRONLY|O_CREAT mode=0640',
        "dfd=AT_FDCWD filename=(fault) flags=O_RDONLY mode=0",
    ]
    assert "ret=-14 (EFAULT)" in bodies(trace, "sys_exit_openat")
    assert re.search(r'count=6000 buf="x{64,}" \(truncated\)', ours("report", trace).out)
    assert "delay=[0, 1234]" in bodies(trace, "sys_enter_clock_nanosleep")
    directory = "-100" if guest.kernel == "s390x" else "AT_FDCWD"
    assert f"directory={directory} ret=-2 (ENOENT)" in bodies(trace, "do_sys_openat2_return")
    assert bodies(trace, "probed_sum_entry") == ['count=40 text="hello"']
    assert bodies(trace, "probed_sum_return") == ['count=40 text="hello" ret=45']


def test_a_structure_needs_btf_which_only_the_arm64_kernel_has(guest):
    options = "-F --probe 'syscall:epoll_ctl:entry(op, struct epoll_event *event)' probed calls"
    if guest.kernel == "s390x":
        assert "no BTF" in guest.run(f"trace-cmd record {options}", status=None).refusal()
    else:
        assert bodies(record(guest, options), "sys_enter_epoll_ctl") == [
            "op=EPOLL_CTL_ADD event={events=EPOLLIN|EPOLLET, data=77}"
        ]


def test_a_call_graph_and_a_stack_have_their_functions_names(guest):
    trace = record(
        guest,
        "-F -p function_graph -l do_sys_openat2 -l do_filp_open -e sys_enter_kill -T probed calls",
    )
    report = ours("report", trace).out
    call = r"\|  do_sys_openat2\(\) \{\n.* us +\|    do_filp_open\(\);\n.* us +\|  \}\n"

    assert len(re.findall(call, report)) >= 2
    assert re.search(r"^=> (el0_svc|__do_syscall) ", report, re.M)
