"""Recording from a pid namespace, under lockdown, and with tracefs elsewhere."""

import re

import pytest
from harness import ours
from harness.ftrace import each, state
from harness.recordings import FEW_SYMBOLS, events

INSIDE = "unshare -pf --mount-proc"


def tasks(guest, name):
    return {event["comm"] for event in events(guest.fetch(name))}


@pytest.mark.kernels(
    "6.12", *(pytest.param(kernel, marks=pytest.mark.long) for kernel in ("6.1", "7"))
)
@FEW_SYMBOLS
def test_pids_of_a_namespace_are_translated(guest):
    before = state(guest)
    ran = guest.run(
        f"""
        mkfifo go done; cp /bin/sh chosen; cp /bin/sh outsider
        ./outsider -c 'while :; do sleep 0.05; done' &
        {INSIDE} sh -ec '
            trace-cmd record -o F.dat -e sys_enter_write -F -c sh -c "markers 3; :"
            ./chosen -c "read line <go; echo >done" &
            trace-cmd record -o P.dat -e syscalls:sys_enter_openat -e sys_enter_write -P $! \\
                sh -c "echo >go; cat done"'
        kill $!
        """
    )
    assert re.search(r"pid \d of this pid namespace is \d\d+ in the trace", ran.err)
    assert tasks(guest, "F.dat") == {"markers"}
    assert tasks(guest, "P.dat") == {"chosen"}
    assert state(guest) == before


@pytest.mark.parametrize("unshare", [INSIDE, "unshare -pf"])
@FEW_SYMBOLS
def test_only_the_recorder_is_hidden_from_a_namespace(guest, unshare):
    hidden, threads = guest.run(
        f"""
        {unshare} trace-cmd record -e sched_process_exec >said &
        wait_for grep -q Ctrl said
        read -r recorder </proc/$!/task/$!/children || :
        echo $(<$T/set_event_notrace_pid); cd /proc/$recorder/task; echo *
        kill $recorder; wait
        """
    ).lines
    assert sorted(hidden.split()) == sorted(threads.split())


@FEW_SYMBOLS
def test_what_cannot_be_done_in_a_namespace_is_refused_with_the_reason(guest):
    before = state(guest)
    no_buffers = f"{INSIDE} sh -c 'mount -n -t tmpfs -o ro none $T/instances; exec \"$@\"' sh"
    absent, blocked, maps, unhidden = each(
        guest,
        [
            f"{INSIDE} trace-cmd start -e sched -P 4000",
            f"{no_buffers} trace-cmd record -e sched -F true",
            f"{INSIDE} trace-cmd record --proc-map -e sched -F true",
            f"{no_buffers} trace-cmd record -e sched_process_exec true",
        ],
    )
    assert "no task in it has the pid 4000" in absent.refusal()
    assert "cannot translate the pids" in blocked.refusal()
    assert "pid namespace" in maps.refusal()
    assert "own threads will be in the trace" in unhidden.expect(0).err
    assert "true" in ours("report", guest.fetch("trace.dat")).out
    assert state(guest) == before


def test_stat_shows_the_excluded_pids(guest):
    shown = guest.run(
        "echo 1 >$T/set_event_notrace_pid; echo 2 >$T/set_ftrace_notrace_pid; trace-cmd stat"
    ).out
    assert "\nFiltered notrace event PIDs:\n1\n" in shown
    assert "\nFiltered function tracer notrace PIDs:\n2\n" in shown


@FEW_SYMBOLS
def test_tracefs_under_debugfs_is_used_and_not_mounted_again(guest):
    mounts = guest.run(
        """
        unshare -m sh -ec '
            umount -nl $T /sys/kernel/debug; mount -n -t debugfs none /sys/kernel/debug
            trace-cmd record -e sched_process_exec true >/dev/null
            grep tracefs /proc/mounts | cut -d" " -f2'
        """
    ).lines
    assert mounts == ["/sys/kernel/debug/tracing"]


@pytest.mark.long
def test_lockdown_is_named(guest):
    """Only a new boot lifts it."""
    try:
        known, guessed = each(
            guest,
            [
                "S=/sys/kernel/security; mount -n -t securityfs none $S;"
                " echo confidentiality >$S/lockdown; trace-cmd record -e sched true",
                "umount -n $S; trace-cmd stat",
            ],
        )
    finally:
        guest.stop()
    assert "kernel lockdown" in known.refusal() and "lockdown" in guessed.refusal()
    assert "run this as root" not in known.err + guessed.err
