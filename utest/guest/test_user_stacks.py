"""User stacks get the names of their functions, however briefly the process lived."""

import re
from pathlib import Path

import pytest
from harness import ours, run, stock
from harness.ftrace import every_kernel
from harness.paths import PROGRAMS
from harness.recordings import FEW_SYMBOLS, RECORDING, SETUID, events, named

OLDEST_AND_NEWEST = pytest.mark.kernels("6.1", "7")

RECORD = """trace-cmd record -O userstacktrace -e sys_enter_getppid -f 'comm ~ "nested*"'"""


def frames(report):
    return re.findall(r"=> +([\w.]+)", report)


def stacks(trace, *options):
    """For each program, the names in each of its user stacks."""
    found = {}
    for event in events(trace, *options):
        if event["event"] == "user_stack":
            found.setdefault(event["comm"], []).append(event["symbols"]["caller"])
    return found


@every_kernel
@FEW_SYMBOLS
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


def build_id(path):
    return re.search(r"Build ID: (\w+)", run("readelf", "-n", path).out)[1]


@OLDEST_AND_NEWEST
@FEW_SYMBOLS
def test_a_stripped_program_shows_as_file_and_offset_until_its_symbols_come(guest):
    program = PROGRAMS / "nested_calls"
    guest.run(f"strip -o nested_calls $(type -p nested_calls); {RECORD} ./nested_calls")
    trace = guest.fetch("trace.dat")

    ((first, second, *_),) = stacks(trace)["nested_calls"]
    file, offset = second.split("+")
    assert (first, file) == ("syscall", "nested_calls")
    assert run("addr2line", "-f", "-e", program, offset).lines[0] == "outer_call"
    assert f"=> {second} (" in ours("report", trace).out
    assert f";{second};syscall" in ours("export", "--format", "folded", "-o", "-", trace).out

    # Another program under the right name is of no use; the right one may have any.
    Path("symbols/below").mkdir(parents=True)
    run("cp", PROGRAMS / "probed", "symbols/nested_calls")
    wrong = ours("report", "--symbols-from", "symbols", trace)
    assert f"=> {second} (" in wrong.out
    assert f"no symbols for nested_calls, whose build id is {build_id(program)}" in wrong.err
    run("objcopy", "--only-keep-debug", program, "symbols/below/anything")
    ours("convert", "--file-version", "6", "-i", trace, "-o", "old.dat")
    for path in (trace, "old.dat"):
        (stack,) = stacks(path, "--symbols-from", "symbols")["nested_calls"]
        assert stack[:3] == ["syscall", "outer_call", "main"]
    assert "absent" in ours("report", "--symbols-from", "absent", trace, status=None).refusal()


# Shell: `contained` runs nested_calls in a root and a pid namespace of its own. There
# it is stripped, and its debug file installed. Out here its path leads to another program.
CONTAINER = """
    id=%s
    mkdir -p root outer; mount -n -t tmpfs none outer; trap 'umount -nl outer' EXIT
    app=$PWD/outer; cp $(type -p probed) outer/nested_calls
    strip -o stripped $(type -p nested_calls)
    contained() {
        unshare -mpf sh -ec '
            mount -n -t tmpfs none root; debug=root/usr/lib/debug/.build-id/${2%%${2#??}}
            mkdir -p root$1 $debug root/lib64 root/lib/x86_64-linux-gnu
            cp stripped root$1/nested_calls; cp $3 $debug/${2#??}.debug
            cp /lib64/ld-linux* root/lib64; cp /lib/x86_64-linux-gnu/libc.so.6 root/lib/x86*
            exec chroot root $1/nested_calls wait' sh $app $id $(type -p nested_calls)
    }
    opened_by() { ls -l /proc/$1/fd | grep -c outer/nested_calls; }
"""


@OLDEST_AND_NEWEST
@FEW_SYMBOLS
def test_a_container_that_is_gone_has_names_from_its_own_files(guest):
    guest.run(
        f"""{RECORDING}{CONTAINER % build_id(PROGRAMS / "nested_calls")}
        mkfifo gate
        contained <gate & earlier=$!
        exec 3>gate
        wait_for sh -c 'grep -q libc /proc/$(pgrep -x nested_calls)/maps' 2>/dev/null
        set -m
        recording -O userstacktrace -e sys_enter_getppid -f 'comm ~ "nested*"'
        contained <gate & later=$!
        holds_both() {{ [ $(opened_by $pid) = 2 ]; }}
        wait_for holds_both
        printf ab >&3; wait $earlier $later; kill -INT $pid; wait $pid
        """
    )
    found = stacks(guest.fetch("trace.dat"))["nested_calls"]
    assert [stack[:3] for stack in found] == [["syscall", "outer_call", "main"]] * 2


@OLDEST_AND_NEWEST
@FEW_SYMBOLS
def test_a_recorder_in_a_pid_namespace_names_its_neighbours(guest):
    done = guest.run(
        f"""
        cat >inside <<'END'
        mkfifo gate
        nested_calls wait <gate &
        exec 3>gate
        until grep -q nested_calls /proc/$!/comm; do sleep 0.05; done
        {RECORD} sh -c "nested_calls; nested_calls fork
            echo >&3; tail --pid=$! -s 0.1 -f /dev/null"
        END
        unshare -pf --mount-proc sh -e inside
        """
    )
    found = stacks(guest.fetch("trace.dat"))["nested_calls"]
    assert [stack[:3] for stack in found] == [["syscall", "outer_call", "main"]] * 3
    assert "no names" not in done.err


@OLDEST_AND_NEWEST
@FEW_SYMBOLS
def test_garbage_is_cut_names_are_demangled_and_a_rewritten_program_is_read_again(guest):
    guest.run(
        """
        cat >run <<'END'
        spin_chain 0 garbage
        cp $(type -p nested_calls) program; ./program
        until trace-cmd report 2>/dev/null | grep -q outer_call; do sleep 0.5; done
        cat $(type -p shop) >program; ./program
        END
        trace-cmd record -O userstacktrace -e sys_enter_getppid -f 'comm != "bash"' bash run
        """
    )
    trace = guest.fetch("trace.dat")
    found = stacks(trace)

    assert found["spin_chain"] == [["call_with_garbage", "[cut]"]]
    (garbage,) = (event for event in named(trace, "user_stack") if event["comm"] == "spin_chain")
    assert [int(str(frame), 0) for frame in garbage["fields"]["caller"][1:]] == [1]
    assert re.search(r"=> call_with_garbage\+.*\n=> \[cut\]\n", ours("report", trace).out)
    folded = ours("export", "--format", "folded", "-o", "-", trace).lines
    assert "spin_chain;[cut];call_with_garbage 1" in folded
    Path("show.lua").write_text(
        'trace.on("sys_enter_getppid", {ustack = true},'
        ' function(ev) print(table.concat(ev.ustack, " ")) end)'
    )
    assert "call_with_garbage [cut]" in ours("script", "show.lua", "-i", trace).lines
    assert stock("report", trace).out.count("user_stack:") == 3

    first, second = found["program"]
    assert first[1:3] == ["outer_call", "main"]
    assert second[1:4] == ["shop::till::receipt", "shop::Basket<int, char>::add", "main"]


@FEW_SYMBOLS
def test_under_setuid_files_that_the_user_cannot_read_give_no_names(guest):
    guest.run(
        f"""{SETUID}
        mkfifo -m 666 gate finished
        cp $(type -p nested_calls) secret/nested_hidden; cp secret/nested_hidden home/nested_open
        (read <gate; secret/nested_hidden; home/nested_open; echo >finished) &
        as_user {RECORD.removeprefix("trace-cmd")} -o home/trace.dat \\
            sh -c 'echo >gate; cat finished'
        """
    )
    trace = guest.fetch("home/trace.dat")
    found = stacks(trace)
    assert found["nested_open"][0][1] == "outer_call"
    assert found["nested_hidden"][0][1].startswith("nested_hidden+0x")
    # Not even its build id was read.
    assert stacks(trace, "--symbols-from", PROGRAMS / "nested_calls") == found


@FEW_SYMBOLS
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
