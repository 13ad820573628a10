"""Looking at a guest's tracing settings."""

import re

import pytest

from .guest import Guest
from .process import Result

KERNELS = "6.1", "6.12", "7"
# For tests of what differs between kernels. The second leaves the newest to the long tests.
every_kernel = pytest.mark.kernels(*KERNELS)
both_kernels = pytest.mark.kernels("6.1", "6.12", pytest.param("7", marks=pytest.mark.long))

# Shell functions for guest scripts. They keep to built-ins, which are fast under emulation.
SHELL = r"""
lines() {
    local line
    while IFS= read -r line; do [[ $line == '#'* ]] || echo "$line"; done <"$T/$1"
}
# Removes what a test set on the usual events, far sooner than `trace-cmd reset` would.
tidy() {
    local event trigger
    for event in sched/sched_{switch,waking} ftrace/print; do
        while read -r trigger; do
            [[ $trigger == '#'* ]] || echo "!${trigger%%[: ]*}" >>$T/events/$event/trigger
        done <<<"$(<$T/events/$event/trigger)"
    done
    echo 0 >$T/events/sched/filter
}
state() {
    local dir file
    for dir in . $(cd $T; shopt -s nullglob; echo instances/*); do
        for file in tracing_on current_tracer set_event trace_clock trace_options buffer_size_kb \
            buffer_subbuf_size_kb buffer_percent tracing_cpumask set_ftrace_{filter,notrace} \
            set_{event,ftrace}_{,notrace_}pid set_graph_function max_graph_depth dynamic_events \
            saved_cmdlines_size options/func_stack_trace \
            events/sched/sched_{switch,waking}/{filter,trigger}; do
            [[ -e $T/$dir/$file ]] || continue
            echo "== $dir/$file"
            lines $dir/$file
        done
    done
    echo "== ftrace_enabled $(</proc/sys/kernel/ftrace_enabled)"
}
"""


def state(guest: Guest) -> str:
    """Every setting that a plan can change, as text to compare."""
    return guest.run(SHELL + "state").out


def settings(guest: Guest, script: str, *files: str) -> list[list[str]]:
    """Run a script, then give the lines of each tracing file, less comments."""
    shown = "".join(f"\necho '@@'; lines {file}" for file in files)
    parts = guest.run(f"{SHELL}{script}{shown}").out.split("@@\n")
    return [part.splitlines() for part in parts[1:]]


def each(guest: Guest, commands: list[str]) -> list[Result]:
    """Run the commands in one script, which is quicker, and give each one's result."""
    ends = 'echo "@@$?"; echo @@ >&2'
    ran = guest.run(SHELL + "set +e\n" + "".join(f"{command}\n{ends}\n" for command in commands))
    outs = re.findall(r"(.*?)@@(\d+)\n", ran.out, re.S)
    errs = ran.err.split("@@\n")[:-1]
    return [
        Result(command, int(status), out.encode(), err)
        for command, (out, status), err in zip(commands, outs, errs, strict=True)
    ]


def quick_on(*kernels: str) -> pytest.MarkDecorator:
    """Run a slow test on these kernels, and on the others only among the long tests."""
    others = [kernel for kernel in KERNELS if kernel not in kernels]
    return pytest.mark.kernels(*kernels, *(pytest.param(k, marks=pytest.mark.long) for k in others))


def zeroes_failed_reads(guest: Guest) -> bool:
    """Whether the kernel's probes clear what they cannot read, which others leave as it was."""
    shown = guest.run(r"""
        echo 'p:tried/read do_sys_openat2 s=+0(+0(\0)):string c=$comm:string' >>$T/dynamic_events
        mkdir $T/instances/tried
        echo 1 >$T/instances/tried/events/tried/enable
        : </dev/null
        echo 0 >$T/instances/tried/events/tried/enable
        cat $T/instances/tried/trace
        rmdir $T/instances/tried
        echo -:tried/read >>$T/dynamic_events
    """).out
    assert " s=" in shown
    return " s=(fault) " in shown


def empty_opens(guest: Guest) -> set[str]:
    """How a probe may show open(""). Some kernels give that no bytes, as if it were unreadable."""
    names = ['""', "(fault)"] if zeroes_failed_reads(guest) else ['""']
    return {f"dfd=AT_FDCWD filename={name} flags=O_RDONLY mode=0" for name in names}
