"""report on a terminal: pager, colour, errno names and escaping. Pipes get none of them."""

import contextlib
import os
import pty
import subprocess
import tty
from pathlib import Path

import pytest
from harness import TRACE_CMD, ours
from harness.datfile import MARKER_IP, Trace, busy_trace
from harness.workloads import define_stack

TRACE = Path("trace.dat")


def on_terminal(*words, status=0, **variables):
    """What the terminal receives. There is no pager and no colour unless the variables say so."""
    env = {"PATH": os.environ["PATH"], "TERM": "xterm", "PAGER": "", "NO_COLOR": "1", **variables}
    screen, line = pty.openpty()
    tty.setraw(line)
    received = b""
    with subprocess.Popen(
        [TRACE_CMD, "report", *words], stdout=line, stderr=line, env=env
    ) as child:
        os.close(line)
        with contextlib.suppress(OSError):
            while data := os.read(screen, 65536):
                received += data
    os.close(screen)
    assert child.returncode == status, received
    return received.decode()


@pytest.fixture
def plain():
    return ours("report", busy_trace(20).write(TRACE)).out


def test_colour_adds_nothing_but_colour(plain):
    coloured = on_terminal(NO_COLOR="")
    assert "\033[36m print: " in coloured
    for code in "32", "33", "36", "0":
        coloured = coloured.replace(f"\033[{code}m", "")
    assert coloured == plain


def test_colour_can_be_declined_or_forced(plain):
    assert on_terminal() == on_terminal(NO_COLOR="", TERM="dumb") == plain
    assert on_terminal("--color=never", NO_COLOR="") == plain
    assert ours("report", "--color=always").out == on_terminal(NO_COLOR="")


def test_a_terminal_gets_the_pager_and_a_pipe_does_not(plain):
    pager = "sed s/^/paged:/"
    assert on_terminal(PAGER=pager) == "".join(f"paged:{line}\n" for line in plain.splitlines())
    assert on_terminal(PAGER="false", TRACE_CMD_PAGER=pager).startswith("paged:")
    assert on_terminal("--no-pager", PAGER=pager) == plain
    assert ours("report", env={"PAGER": pager}).out == plain


def test_leaving_the_pager_early_is_no_error():
    busy_trace(20_000).write(TRACE)
    assert on_terminal(PAGER="head -n 1") == "cpus=4\n"


def test_a_pager_that_does_not_exist_is_an_error(plain):
    assert "--no-pager" in on_terminal(PAGER="no-such-pager", status=1)


def test_control_bytes_are_escaped_on_a_terminal_only():
    trace = Trace()
    trace.switch(0, 1000, ("idle", 0), ("e\033[2J\nvil", 7), buffer="in\033st")
    text = b"caf\xc3\xa9\t\xc2\x9b\xff\r\nnext\n\0"
    trace.add(0, 2000, trace.events["print"], 7, ip=MARKER_IP, buf=text)
    trace.add(0, 3000, define_stack(trace), caller=[MARKER_IP])
    piped, shown = ours("report", trace.write(TRACE)).raw, on_terminal()
    assert b"e\033[2J\nvil-7" in piped and text[:-1] in piped
    assert "\033" not in shown
    assert r"e\x1b[2J\nvil-7" in shown and r"in\x1bst: " in shown
    assert "café\t" + r"\xc2\x9b\xff\x0d\nnext" in shown
    assert "\n=> tracing_mark_write" in shown


def test_failed_system_calls_get_errno_names_on_a_terminal_only():
    trace = Trace()
    fields = [("int", "__syscall_nr"), ("long", "ret")]
    trace.add(
        0, 1000, trace.define("syscalls", "sys_exit_openat", fields, '"0x%lx", REC->ret'), ret=-2
    )
    assert "ENOENT" not in ours("report", trace.write(TRACE)).out
    assert "ENOENT" in on_terminal()
