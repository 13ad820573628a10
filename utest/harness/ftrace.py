"""Looking at a guest's tracing settings."""

from .guest import Guest

# Shell functions for guest scripts. They keep to built-ins, which are fast under emulation.
SHELL = r"""
lines() {
    local line
    while IFS= read -r line; do [[ $line == '#'* ]] || echo "$line"; done <"$T/$1"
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
