"""User stacks get the names of their functions, however briefly the process lived."""

import re

from harness import ours, stock
from harness.ftrace import every_kernel

RECORD = """trace-cmd record -O userstacktrace -e sys_enter_getppid -f 'comm ~ "nested*"'"""


def frames(report):
    return re.findall(r"=> +([\w.]+)", report)


@every_kernel
def test_brief_forked_and_earlier_processes_all_get_names(guest):
    guest.run(
        f"""
        mkfifo gate
        nested_calls wait <gate &
        exec 3>gate
        wait_for grep -q libc /proc/$!/maps
        {RECORD} sh -c "nested_calls; nested_calls fork
            echo >&3; tail --pid=$! -s 0.1 -f /dev/null"
        """
    )
    names = frames(ours("report", guest.fetch("trace.dat")).out)
    assert [names.count(name) for name in ("syscall", "outer_call", "main")] == [3, 3, 3]


def test_a_stripped_program_is_named_by_its_file(guest):
    guest.run(f"strip -o nested_calls $(type -p nested_calls); {RECORD} ./nested_calls")
    assert frames(ours("report", guest.fetch("trace.dat")).out)[:2] == ["syscall", "nested_calls"]


def test_proc_map_covers_the_stack_of_a_command_that_has_ended(guest):
    guest.run(f"{RECORD} --proc-map nested_calls")
    trace = guest.fetch("trace.dat")
    maps = re.findall(r"^(\w+) (\w+) /.*/(.*)$", stock("dump", "--options", trace).out, re.M)
    files = [
        name
        for frame in frames(stock("report", trace).out)[:2]
        for start, end, name in maps
        if int(start, 16) <= int(frame, 16) < int(end, 16)
    ]
    assert files == ["libc.so.6", "nested_calls"]
