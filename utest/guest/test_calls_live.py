"""Classes of system calls and --calls, against strace and a program whose calls are known."""

import json
import re
from collections import Counter

import pytest
from harness import ours, stock
from harness.ftrace import each, quick_on, zeroes_failed_reads

RECIPE = "mkdir d; echo >d/a; ln -s a d/b; mv d/b d/c; chmod 600 d/a; rm -r d"
STRING = r'"(?:[^"\\]|\\.)*"'


def facts(text):
    """Of each call: its name, its first strings, its flags, and its error or result."""
    found = Counter()
    for name, arguments, result, error in re.findall(r"(\w+)\((.*)\) += (-?\d+) ?(E[A-Z]+)?", text):
        arguments = re.sub(r"\{.*\}|/\*.*?\*/", "", arguments)
        strings = re.findall(STRING, arguments)
        flags = re.findall(r"\b(?:O_|AT_|RENAME_|[RWXF]_OK)\w*", re.sub(STRING, "", arguments))
        # What these fill in is not recorded, and a flag without bits has no name.
        strings = strings[: {"getcwd": 0, "readlink": 1}.get(name)]
        flags = set(flags) - {"AT_STATX_SYNC_AS_STAT"}
        found[(name, *strings, *sorted(flags), error or result)] += 1
    return found


@pytest.mark.long
@quick_on("6.1")
def test_the_file_calls_of_a_build_are_those_that_strace_shows(guest):
    guest.run(f"echo 'all:; {RECIPE}' >Makefile; strace -ff -s 999 -e %file -o peer make -s")
    peer = facts(guest.run("cat peer.*").out)
    shown = guest.run("trace-cmd stream --calls --probe syscall:%file -F -c make -s").out
    assert len(peer) > 20 and facts(shown) == peer


@quick_on("7")
def test_classes_show_paths_addresses_and_arguments(guest):
    probes = "--probe syscall:%file --probe syscall:%net,%process"
    guest.run(f"trace-cmd record -q --symbols used --compression none {probes} -F -c varied_calls")
    assert not guest.run("cat $T/dynamic_events $T/set_event").out
    trace = guest.fetch("trace.dat")
    text = ours("report", "--calls", trace).out
    first, second = "a" * 200, "a" * 199
    mode = "0 (unchecked)" if zeroes_failed_reads(guest) else "0"
    for call in [
        'access("untouched", R_OK|W_OK) = -2 ENOENT',
        r'access("tab\x09\"quote\"\n", F_OK) = -2 ENOENT',
        f'openat2(AT_FDCWD, "names", {{flags=O_RDONLY|O_NOFOLLOW, mode={mode}, resolve=8}}, 24) = ',
        'getxattr("names", "user.colour", 0, 0) = -',
        f'rename("{first}", "{second}") = 0',
        f'unlinkat(AT_FDCWD, "{second}", AT_REMOVEDIR) = 0',
        "socket(AF_INET, SOCK_STREAM|SOCK_CLOEXEC, 0) = ",
        "connect(6, {AF_INET, 127.0.0.1:4567}, 16) = 0",
        "accept4(5, {AF_INET, 127.0.0.1:4568}, 0x",
        "sendmsg(6, {msg_name={AF_INET6, [::1]:4567}, ...}, 0) = ",
        'connect(8, {AF_UNIX, "/no/socket"}, 110) = -2 ENOENT',
        ", SIGCONT) = 0",
    ]:
        assert text.count(call) == 1, call
    assert text.count("clone(") == 4 and text.count("exit_group(0) = ? <no return>") == 5

    calls = map(json.loads, ours("report", "--calls", "--format", "json", trace).lines)
    words = [f"w{i}" for i in range(48)]
    assert [call["args"]["argv"] for call in calls if call["call"] == "execve"] == [
        ["varied_calls"],
        words[:2],
        words[:8],
        words[:20],
        [*words, {"truncated": None}],
    ]
    assert b"SECRET=" not in trace.read_bytes()
    assert "data=untouched" in stock("report", trace).out


@pytest.mark.long
@pytest.mark.kernels("6.1", "7")
def test_every_source_gives_the_same_calls(guest):
    def calls(options):
        shown = guest.run(f"trace-cmd stream --calls {options} -F varied_calls").out
        return re.findall(
            r": (socket\(.*|connect\(\d+|listen\(.*?\) = 0)", re.sub(" <.*", "", shown)
        )

    known = calls("-e raw_syscalls")
    assert len(known) == 7
    assert calls("-e syscalls") == known
    assert calls("-e raw_syscalls --probe syscall:%all") == known
    assert calls("--probe 'syscall:%net if comm == \"varied_calls\"'") == known


@pytest.mark.kernels("6.1")
def test_a_wrong_class_is_refused(guest):
    unknown, listed = each(
        guest,
        ["trace-cmd start --probe syscall:%files", "trace-cmd start --probe 'syscall:%net(fd)'"],
    )
    assert "'%files' is none of %file" in unknown.err and "no list" in listed.err
