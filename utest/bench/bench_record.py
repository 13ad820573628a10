"""What recording costs: against zstd alone on this machine, and against stock in a guest."""

import re
from dataclasses import dataclass
from statistics import median

from bench import inputs
from harness import PROGRAMS, Guest, debian_tree, ours, run

FEED = PROGRAMS / "feed_recorder"
# An entry and a return for each read and each write: a million events.
WORKLOAD = "dd if=/dev/zero of=/dev/null bs=1 count=250000 status=none"
EVENTS = "-e sys_enter_read -e sys_exit_read -e sys_enter_write -e sys_exit_write"
LOOP = "syscall_loop 250000"
RUNS = 10


def bench_pipes(bench):
    trace = inputs.mixed(bench)
    run(FEED, trace, bench.scratch / "pages")
    pages = sorted(bench.scratch.glob("pages.*"))
    zstd = bench.time("zstd", "-1", "-qf", "-o", "pages-zstd", *pages)
    recorder = bench.time(FEED, trace, "pages", "fed.dat")

    bench.speedup("record from pipes, against zstd -1", zstd, recorder, at_least=0.75)
    bench.row(f"  its memory for {len(pages)} CPUs", recorder.memory, "MB", at_most=64)
    for path in [*pages, *bench.scratch.glob("fed.dat*"), bench.scratch / "pages-zstd"]:
        path.unlink()


@dataclass
class Recording:
    cpu: float  # seconds, without the workload's
    wait: float  # seconds from the workload's end to the recorder's
    size: int
    lost: int


def children_seconds(times):
    """The second line of the shell's `times` is for its children."""
    return sum(60 * int(m) + float(s) for m, s in re.findall(r"(\d+)m([\d.]+)s", times[1]))


def lost_events(trace):
    losses = re.findall(r"(?:overrun|dropped events): (\d+)", ours("report", "--stat", trace).out)
    return sum(map(int, losses))


def record(guest, program):
    lines = guest.run(
        f"""
        {program} record -q {EVENTS} bash -c '{WORKLOAD}; echo $EPOCHREALTIME; times' >workload
        echo $EPOCHREALTIME; times; tail -n 3 workload
        """,
        timeout=1800,
    ).lines
    trace = guest.fetch("trace.dat")
    guest.reset()
    return Recording(
        cpu=children_seconds(lines[1:3]) - children_seconds(lines[4:6]),
        wait=float(lines[0]) - float(lines[3]),
        size=trace.stat().st_size,
        lost=lost_events(trace),
    )


def bench_guest(bench):
    with Guest("6.12", cpus=1, clock="instructions") as guest:
        # Or the first run of each would pay for fetching its libraries from the host.
        guest.run("stock version || :; trace-cmd version")
        peer, mine = record(guest, "stock"), record(guest, "trace-cmd")
        guest.run("trace-cmd record --symbols used -e sched_process_exec true")
        smallest = guest.fetch("trace.dat").stat().st_size

    for what, ours_, stocks, limit in [
        ("record of a million events: the recorder's CPU", mine.cpu, peer.cpu, 0.7),
        ("  the wait from stop to a finished file", mine.wait, peer.wait, 1 / 3),
        ("  the file's size", mine.size / 1e6, peer.size / 1e6, 1),
    ]:
        detail = f"{ours_:.2f} against {stocks:.2f}"
        bench.row(what, ours_ / stocks, at_most=round(limit, 3), detail=detail)
    bench.row("  events lost", mine.lost, "", at_most=peer.lost)
    bench.row("a near-empty file with --symbols used", smallest / 1e3, "KB", at_most=100)


def unread_seconds(guest, loop):
    """What the loop takes with tracing on and no reader."""
    switch = "$T/events/raw_syscalls/enable"
    return float(guest.run(f"echo 1 >{switch}; {loop}; echo 0 >{switch}").out)


def disturbance(guest, recorder, loop, unread, runs):
    """The median of the seconds that a recorder adds to the loop, and the events lost in all."""
    added, lost = [], 0
    for _ in range(runs):
        done = guest.run(f"{recorder} -q -e raw_syscalls sh -c '{loop} >took' >&2; cat took")
        added.append(float(done.out) - unread)
        lost += lost_events(guest.fetch("trace.dat"))
        guest.reset()
    return median(added), lost


def saturate(bench, guest, peer_name, varied):
    # The symbols are read outside the loop, and the kernel has work left for a while after boot.
    guest.run("head -n 50 /proc/kallsyms >/tmp/few; mount -n --bind /tmp/few /proc/kallsyms")
    guest.run("stock version || :; trace-cmd version; sleep 30")

    def row(what, mine, peer, at_most):
        detail = f"{mine:.3f} s against {peer:.3f} s, on {unread:.3f} s"
        bench.row(what, mine / peer, at_most=at_most, detail=detail)

    unread = unread_seconds(guest, LOOP)
    mine, lost = disturbance(guest, "trace-cmd record", LOOP, unread, RUNS)
    # Stock's losses can only excuse ours, so without any it need not run ten times.
    peer, peer_lost = disturbance(guest, "stock record", LOOP, unread, RUNS if lost else 1)
    row(f"time added to a saturated CPU: {guest.kernel}, against {peer_name}", mine, peer, 1)
    bench.row(f"  events lost in {RUNS} runs", lost, "", at_most=peer_lost)
    filtered, _ = disturbance(guest, "trace-cmd record -e sched_kthread_stop", LOOP, unread, 1)
    row("  with another event, and so the kernel's pid filter", filtered, peer, None)
    if varied:
        loop = f"{LOOP} varied"
        unread = unread_seconds(guest, loop)
        mine, lost = disturbance(guest, "trace-cmd record", loop, unread, 1)
        peer, peer_lost = disturbance(guest, "stock record", loop, unread, 1)
        row("  with events that do not repeat", mine, peer, None)
        bench.row("    events lost", lost, "", at_most=peer_lost)


def bench_saturated_6_12(bench):
    with Guest("6.12", cpus=1, clock="instructions") as guest:
        saturate(bench, guest, "3.1.6", varied=True)


def bench_saturated_7(bench):
    with Guest("7", cpus=1, clock="instructions", root=debian_tree("unstable")) as guest:
        saturate(bench, guest, "3.4", varied=False)
