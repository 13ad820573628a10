"""Probes and typed memory, against a program whose behaviour is known."""

import re
import struct

import pytest
from harness import ours, stock
from harness.ftrace import both_kernels, empty_opens, every_kernel, zeroes_failed_reads
from harness.recordings import FEW_SYMBOLS, RECORDING, events, named

POLL = "syscall:poll(struct pollfd ufds[nfds])"
SURPLUS = struct.pack("<i", 0x5EC2E7)
NOTHING_LEFT = """
    left=$(cat $T/dynamic_events $T/set_event $T/set_event_pid; ls $T/instances)
    [ -z "$left" ] || { echo "left behind: $left" >&2; exit 1; }
"""


def record(guest, command, *probes, flags="-F"):
    options = " ".join(f"--probe '{probe}'" for probe in probes)
    guest.run(f"trace-cmd record -q {flags} {options} {command}\n{NOTHING_LEFT}")
    return guest.fetch("trace.dat")


def bodies(trace, event):
    return re.findall(rf" {event}: +(.*)", ours("report", trace).out)


def pollfds(*entries):
    return "[" + ", ".join(f"{{fd={f}, events={e}, revents={r}}}" for f, e, r in entries) + "]"


@every_kernel
@FEW_SYMBOLS
def test_exactly_the_callers_pollfds_are_seen_at_entry_and_return(guest):
    trace = record(guest, "probed polls", POLL)
    entries, returns = bodies(trace, "sys_enter_poll"), bodies(trace, "sys_exit_poll")
    both = "POLLPRI|POLLOUT"
    many = pollfds(*((-1 - i, "POLLIN", 0) for i in range(256)))
    before, after = pollfds((3, "POLLIN", 0)), pollfds((3, "POLLIN", "POLLIN"))
    half_read, unread = f"{after} (fault)", "[] (fault)"
    if zeroes_failed_reads(guest):
        half_read = pollfds((3, "POLLIN", "POLLIN"), (0, 0, 0)) + " (unchecked)"
        unread = pollfds(*[(0, 0, 0)] * 4) + " (unchecked)"

    assert entries == [
        "nfds=3 ufds=" + pollfds((3, "POLLIN", 0), (5, "POLLIN", 0), (6, both, 0)),
        f"nfds=256 ufds={many}",
        f"nfds=300 ufds={many} (truncated)",
        f"nfds=1 ufds={before}",
        f"nfds=2 ufds={half_read}",
        f"nfds=4 ufds={unread}",
        "nfds=0 ufds=[]",
    ]
    assert returns[0] == (
        f"nfds=3 ufds={pollfds((3, 'POLLIN', 'POLLIN'), (5, 'POLLIN', 0), (6, both, 'POLLOUT'))}"
        " ret=2"
    )
    assert returns[5] == f"nfds=4 ufds={unread} ret=-14 (EFAULT)"
    assert named(trace, "sys_exit_poll")[0]["fields"]["ufds"][2] == {
        "fd": 6,
        "events": 6,
        "revents": 4,
    }
    assert "nfds=1 ufds=03 00 00 00 01 00 00 00\n" in stock("report", trace).out

    ours("convert", "-i", trace, "-o", "plain.dat", "--file-version", "6")
    assert bodies("plain.dat", "sys_enter_poll") == entries
    with open("plain.dat", "rb") as plain:
        assert SURPLUS not in plain.read()


@both_kernels
@FEW_SYMBOLS
def test_all_returns_of_64_sleeping_threads_are_seen(guest):
    trace = record(guest, "probed sleepers", POLL, "kprobe:do_sys_poll:return", flags="-F -c")

    assert [b.split(", ")[-1] for b in bodies(trace, "sys_exit_poll")] == [
        "revents=POLLIN}] ret=1"
    ] * 64
    assert bodies(trace, "do_sys_poll_return") == ["ret=1"] * 64
    statistics = ours("report", "--stat", trace).out
    assert "Dropped: 0" in statistics
    assert re.search(r"do_sys_poll_return\nhits: \d+\nmissed: 0", statistics)


@both_kernels
@FEW_SYMBOLS
def test_arguments_have_names_types_and_errno_names(guest):
    trace = record(
        guest,
        "probed calls",
        "syscall:openat",
        "syscall:epoll_ctl:entry(op, *event)",
        "syscall:epoll_pwait:return(events[ret])",
        "syscall:clock_nanosleep:entry(delay=*rqtp)",
        "syscall:write:entry(char buf[count]) if count > 1",
        "syscall:kil?",
        "kprobe:do_sys_openat2:return(filename, how->mode) if ret >= 0 && how->flags & O_CREAT",
    )

    opens = bodies(trace, "sys_enter_openat")[-4:]
    assert opens.pop(2) in empty_opens(guest)
    assert opens == [
        'dfd=AT_FDCWD filename="/no/such/file" flags=O_RDONLY|O_CLOEXEC mode=0',
        'dfd=AT_FDCWD filename="/dev/null" flags=O_WRONLY|O_CREAT mode=0640',
        "dfd=AT_FDCWD filename=(fault) flags=O_RDONLY mode=0",
    ]
    assert bodies(trace, "sys_exit_openat")[-4:-2] == ["ret=-2 (ENOENT)", "ret=8"]
    assert bodies(trace, "sys_enter_epoll_ctl") == [
        "op=EPOLL_CTL_ADD event={events=EPOLLIN|EPOLLET, data=77}"
    ]
    assert bodies(trace, "sys_exit_epoll_pwait") == ["ret=1 events=[{events=EPOLLIN, data=77}]"]
    assert bodies(trace, "sys_enter_clock_nanosleep") == ["delay={tv_sec=0, tv_nsec=1234}"]
    assert bodies(trace, "sys_enter_write") == [f'count=6000 buf="{"x" * 2048}" (truncated)']
    assert bodies(trace, "sys_enter_kill")[0].endswith(" sig=SIGCONT")
    [created] = bodies(trace, "do_sys_openat2_return")
    assert created.startswith('filename="/dev/null" how_mode=416 ret=8')


@every_kernel
def test_members_come_from_btf_and_a_bad_pointer_is_marked(guest):
    trace = record(
        guest,
        "sleep 0.2",
        "kprobe:try_to_wake_up(p->comm, p->pid, p->mm->owner->pid) stack if p->pid > 1",
        'tracepoint:sched:sched_switch(prev_comm, prev_pid) if execname == "sleep"',
        flags="",
    )
    woken = bodies(trace, "try_to_wake_up_entry")
    switches = named(trace, "sched_switch")
    pid = switches[0]["pid"]

    assert {(e["fields"]["prev_comm"], e["fields"]["prev_pid"]) for e in switches} == {
        ("sleep", pid)
    }
    assert f'p_comm="sleep" p_pid={pid} p_mm_owner_pid={pid}' in woken
    unread = "=0 (unchecked)" if zeroes_failed_reads(guest) else "=(fault)"
    assert all(body.endswith(unread) for body in woken if "rcu_" in body)
    assert any(body.endswith(unread) for body in woken)
    assert len(named(trace, "kernel_stack")) == len(woken)
    assert "=> hrtimer_wakeup" in ours("report", trace).out


@every_kernel
@FEW_SYMBOLS
def test_a_uprobe_has_arguments_a_result_and_a_named_user_stack(guest):
    spec = "uprobe:probed:probed_su?:*(count=long arg0, text=string arg1) ustack"
    trace = record(guest, "probed hello", spec, "syscall:exit_group:entry")

    assert bodies(trace, "probed_sum_entry") == ['count=40 text="hello"']
    assert bodies(trace, "probed_sum_return") == ['count=40 text="hello" ret=45']
    assert len(named(trace, "user_stack")) == 2
    assert re.search(r"=> main\+0x", ours("report", trace).out)


@both_kernels
def test_profile_samples_at_its_rate_without_the_timers_frames(guest):
    trace = record(guest, "probed spin", 'profile:hz:97 if execname == "probed"', flags="")
    report = ours("report", trace).out
    samples = len(named(trace, "profile"))

    assert 40 <= samples <= 130
    # On a busy machine, most samples may be of the program's start.
    assert report.count("=> probed_spin+") >= 10
    assert report.count("=> hrtimer_interrupt") <= samples / 10


@both_kernels
@FEW_SYMBOLS
def test_a_process_includes_the_threads_that_it_starts_later_but_no_children(guest):
    done = guest.run(f"""{RECORDING}
        probed late-thread >one & one=$!
        probed late-thread >two & two=$!
        wait_for test -s one -a -s two
        recording --probe "syscall:fsync:entry(int fd) stack if pid == $one" \
            --probe "syscall:fsync:entry(int fd) if pid != $one && fd < 0" \
            --probe "syscall:fsync:return if tid == $two"
        kill -USR1 $one; wait $one; kill -USR1 $two; wait $two
        kill $pid; wait $pid; echo $one $two
        {NOTHING_LEFT}
    """)
    one, two = map(int, done.out.split())
    trace = guest.fetch("trace.dat")
    seen = events(trace)

    assert [(e["buffer"], e["event"], e["fields"].get("fd")) for e in seen] == [
        ("probe1", "sys_enter_fsync", -1),
        ("probe1", "kernel_stack", None),
        ("probe1", "sys_enter_fsync", -2),
        ("probe1", "kernel_stack", None),
        ("", "sys_enter_fsync_2", -3),
        ("", "sys_enter_fsync_2", -1),
        ("", "sys_exit_fsync", None),
        ("", "sys_enter_fsync_2", -2),
        ("", "sys_enter_fsync_2", -3),
    ]
    assert (seen[0]["pid"], seen[5]["pid"], seen[6]["pid"]) == (one, two, two)
    assert stock("report", trace).out.count(" fd=-") == 6


@FEW_SYMBOLS
def test_the_usual_names_of_calls_libraries_and_files_work(guest):
    trace = record(
        guest,
        "probed calls",
        "syscall:mmap",
        "syscall:fstatat:return",
        "uprobe:libc.so.6:epoll_create1:return(int ret)",
        "kprobe:vfs_open(path->dentry->d_parent->d_name.name, name=path->dentry->d_name.name)",
    )

    assert " fd=-1 " in bodies(trace, "sys_enter_mmap")[0]
    assert bodies(trace, "sys_exit_mmap")[0].startswith("ret=0x7")
    assert bodies(trace, "sys_exit_newfstatat")
    assert bodies(trace, "epoll_create1_return") == ["ret=7"]
    assert bodies(trace, "vfs_open_entry")[-1] == 'd_parent_d_name_name="/" name="null"'


@FEW_SYMBOLS
def test_a_predicate_sees_signed_parameters_and_leaves_the_events_of_e_alone(guest):
    trace = record(
        guest,
        "probed calls",
        "syscall:mmap:entry if fd < 0",
        "syscall:openat:return if ret == -ENOENT",
        flags="-F -e sys_exit_openat",
    )
    opens = [(e["system"], e["fields"]["ret"]) for e in named(trace, "sys_exit_openat")]

    assert {e["fields"]["fd"] for e in named(trace, "sys_enter_mmap")} == {-1}
    assert {ret for system, ret in opens if system == "probe"} == {-2}
    assert {ret for system, ret in opens if system == "syscalls"} >= {-2, 3}


@FEW_SYMBOLS
def test_start_and_stream_take_probes(guest):
    spec = "syscall:openat:return(filename) if ret == -ENOENT"
    done = guest.run(f"""
        trace-cmd stream -q -F --probe '{spec}' probed calls
        trace-cmd start --probe '{spec}'; probed calls; trace-cmd show; trace-cmd reset
        {NOTHING_LEFT}
    """)

    assert done.out.count('filename="/no/such/file" ret=-2') == 2
    assert "ret=-2 (ENOENT)" in done.out
    assert "running recorder" in guest.run(f"trace-cmd start --probe '{POLL}'", status=1).err


@FEW_SYMBOLS
def test_a_killed_recorder_leaves_no_probe(guest):
    guest.run(f"""{RECORDING}
        recording --probe '{POLL}' --probe 'kprobe:vfs_read:return(count)'
        kill -9 $pid
        wait_for sh -c '! grep -q . $T/dynamic_events'
        {NOTHING_LEFT}
    """)


def test_probes_are_listed_with_their_typed_arguments(guest):
    done = guest.run("""
        for pattern in syscall:poll kprobe:vfs_read:entry 'tracepoint:irq:softirq_e*' \
            uprobe:probed:probed_sum:return profile; do trace-cmd list --probes "$pattern"; done
    """)

    assert done.lines == [
        "syscall:poll:entry(struct pollfd *ufds, unsigned int nfds, int timeout_msecs)",
        "syscall:poll:return(long ret)",
        "kprobe:vfs_read:entry(struct file *file, char *buf, size_t count, loff_t *pos)",
        "tracepoint:irq:softirq_entry(unsigned int vec)",
        "tracepoint:irq:softirq_exit(unsigned int vec)",
        "uprobe:probed:probed_sum:return(ret)",
        "profile:hz:RATE",
        "profile:ms:PERIOD",
    ]


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("krpobe:vfs_read", "did you mean 'kprobe'"),
        ("syscall:opnat", "'openat'"),
        ("syscall:poll(ndfs)", "did you mean 'nfds'"),
        ("syscall:poll(struct polfd ufds[nfds])", "did you mean 'pollfd'"),
        ("kprobe:try_to_wake_up(p->com)", "struct task_struct has no member 'com'; did you mean"),
        ("kprobe:try_to_wake_up(*p)", "name members"),
        ("kprobe:vfs_read if ret < 0", "add ':return'"),
        ("syscall:poll if pid == 1 || nfds > 1", "joined by &&"),
        ("syscall:poll if nfds == 1 2", "expected && or || before '2'"),
        ("syscall:kill if pid == 1", "'args->pid' or 'process'"),
        ("uprobe:/etc/passwd:main", "not an ELF"),
        ("profile:hz:0", "0"),
    ],
)
def test_a_bad_probe_is_explained(guest, spec, message):
    said = guest.run(f"trace-cmd record --probe '{spec}' true", status=None).refusal()
    assert message in said.removeprefix(f"trace-cmd: probe '{spec}'")
