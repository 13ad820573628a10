"""The profile unwinds programs that have no frame pointers."""

import re
from collections import Counter

import pytest
from harness import ours, stock
from harness.recordings import events

pytestmark = pytest.mark.usefixtures("few_symbols_for_sampling")

WORK = ("hot_work", "warm_work")
CHAIN = ["middle_work", "outer_work"]
RECORD = "trace-cmd record --probe 'profile:hz:263 ustack' -F -c"


def samples(trace):
    """For each program, the names in each of its stacks."""
    found = {}
    for event in events(trace):
        if event["event"] == "user_stack" and event["symbols"]["caller"]:
            found.setdefault(event["comm"], []).append(event["symbols"]["caller"])
    return found


def share(stacks, leaves, is_right):
    chosen = [stack for stack in stacks if stack[0] in leaves]
    assert len(chosen) >= 5
    return sum(map(is_right, chosen)) / len(chosen)


def is_whole(stack, *callers):
    return stack[1 : 1 + len(callers)] == list(callers) and stack[-1] == "_start"


@pytest.mark.kernels("6.1", "7")
def test_known_chains_are_whole_and_no_stack_bytes_are_stored(guest):
    guest.run(
        f"""
        for mode in plain deep huge signal libc; do cp $(type -p spin_chain) $mode; done
        {RECORD} sh -c 'export PLANTED=on-the-stack-$((6 * 7))
            ./plain 400; for mode in deep huge signal libc; do ./$mode 150 $mode; done'
        """
    )
    trace = guest.fetch("trace.dat")
    found = samples(trace)

    assert share(found["plain"], WORK, lambda stack: is_whole(stack, *CHAIN, "main")) >= 0.95
    deep = [*CHAIN, *["descend"] * 20, "main"]
    assert share(found["deep"], WORK, lambda stack: is_whole(stack, *deep)) >= 0.95
    cut = [*CHAIN, "huge_frame", "[cut]"]
    assert share(found["huge"], WORK, lambda stack: stack[1:] == cut) >= 0.95
    handled = [*CHAIN, "handle_signal"]
    assert share(found["signal"], WORK, lambda s: is_whole(s, *handled) and "main" in s) >= 0.95
    # Through the vDSO, a stub and the C library.
    below = [stack for stack in found["libc"] if "compare" in stack]
    assert sum(stack[-1] == "_start" and "main" in stack for stack in below) >= 0.95 * len(below)
    assert any("time" in stack[0] for stack in below)

    total = sum(event["event"] == "user_stack" for event in events(trace))
    assert stock("report", trace).out.count("user_stack:") == total
    ours("verify", trace)
    ours("convert", "--compression", "none", "-i", trace, "-o", "plain.dat")
    with open("plain.dat", "rb") as plain:
        assert b"on-the-stack-42" not in plain.read()


@pytest.mark.long
@pytest.mark.kernels("6.1", "7")
@pytest.mark.parametrize(
    "around", ["unshare -pf --mount-proc", "unshare -pf"], ids=["own proc", "outer proc"]
)
def test_a_recorder_in_a_pid_namespace_unwinds(guest, around):
    guest.run(f"{around} {RECORD} spin_chain 400")
    found = samples(guest.fetch("trace.dat"))["spin_chain"]
    assert share(found, WORK, lambda stack: is_whole(stack, *CHAIN, "main")) >= 0.95


@pytest.mark.long
@pytest.mark.kernels("6.1", "7")
@pytest.mark.parametrize("command", ["spin_chain 4000", "xz -k -f -T1 data"])
def test_the_hottest_functions_are_those_of_perf(guest, command):
    done = guest.run(
        f"""
        head -c 700k /lib/x86_64-linux-gnu/libc.so.6 >data
        {RECORD} {command} >&2
        perf record -q -e cpu-clock -F 263 --call-graph dwarf -m 16M {command} >&2
        perf script --no-inline -F comm,ip,sym,dso
        """,
        timeout=900,
    )
    name = command.split()[0]
    frame = re.compile(r"^\s+[0-9a-f]{1,12} (\S+)", re.M)
    theirs = [frame.findall(sample) for sample in done.out.split("\n\n")]
    mine = samples(guest.fetch("trace.dat"))[name]

    def shares(stacks):
        """Of the samples in or below each named function."""
        stacks = [stack for stack in stacks if stack]
        counts = Counter(name.split("@")[0] for stack in stacks for name in set(stack))
        return {name: count / len(stacks) for name, count in counts.items()}

    theirs, mine_by_name = shares(theirs), shares(mine)
    hot = {name: part for name, part in theirs.items() if part > 0.1 and name.isidentifier()}
    print(len(mine), sum(stack[-1] != "[cut]" for stack in mine), hot, mine_by_name)
    # The two choose differently among the C library's names for one function.
    hot = {name: part for name, part in hot.items() if not name.startswith("_")}
    assert hot
    assert {name: mine_by_name.get(name, 0) for name in hot} == pytest.approx(hot, abs=0.07)
    assert sum(stack[-1] != "[cut]" for stack in mine) >= 0.95 * len(mine)
