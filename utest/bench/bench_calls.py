"""What following a build's calls on files adds to its time, against strace, in a guest."""

from harness import Guest

# Small programs that open, look at and remove files, as a build's are.
MAKEFILE = r"""
printf 'all: $(addsuffix .o,$(shell seq 20))\n\tfind /usr/include/linux -size +1 >list\n' >Makefile
printf '%%.o:\n\tgrep -l zzz /usr/include/linux/[a-c]*.h || :\n' >>Makefile
printf '%s\n' '. ./clock; busy >times; make -s; busy >>times' >build
cat >clock <<'END'
busy() {
    read -r _ _ _ _ idle waiting _ </proc/stat
    echo $((${EPOCHREALTIME/./} - (idle + waiting) * 10000))
}
END
"""
TRACERS = {
    "strace -f -e %file": "strace -f -e %file -o lines",
    "strace with --seccomp-bpf": "strace -f --seccomp-bpf -e %file -o lines",
    "stream --calls": "trace-cmd stream --calls --probe syscall:%file -F -c >lines",
}


def seconds(guest, tracer):
    """The CPU's busy time during the build itself, and during the whole command.

    Idle time is left out, since the guest's clock leaps while it waits for the host's files.
    """
    script = f". ./clock; a=$(busy); {tracer} bash build; echo $(<times) $a $(busy)"
    began, ended, first, last = (
        int(us) / 1e6 for us in guest.run(script, timeout=1800).out.split()
    )
    return ended - began, last - first


def bench_strace(bench):
    with Guest("6.12", cpus=1, clock="instructions") as guest:
        # Or the first runs would pay for fetching their files from the host.
        guest.run(f"{MAKEFILE}\nbash build; strace -V; trace-cmd version")
        plain, _ = seconds(guest, "")
        peer = None
        for name, tracer in TRACERS.items():
            build, whole = seconds(guest, tracer)
            lines = guest.run("wc -l <lines").out.strip()
            detail = f"{build:.2f} s against {plain:.2f} s, {lines} lines"
            detail += f"; {whole - build:.2f} s to start and end"
            limit = round(peer, 2) if tracer.startswith("trace-cmd") else None
            bench.row(f"a build's time under {name}", build / plain, at_most=limit, detail=detail)
            peer = peer or build / plain
