"""Shell helpers for running both ends of a network protocol inside one guest."""

import itertools
import re

import pytest

from .process import ours

# Stock cannot bind a port that was used in the last minute.
PORTS = itertools.count(7100)
SHELL = """
set -m
listening() { grep -qi ":$(printf %04x "$1") [0:]* 0A" /proc/net/tcp /proc/net/tcp6; }
says() { wait_for grep -qs "$2" "$1"; }
serve() { "$@" >server.log 2>&1 & server=$!; }
await_vsock() { wait_for sh -c 'ls -l /proc/$0/fd | grep -q socket' $server; }
fails() { if "$@"; then return 1; fi; }
serve_ours() { serve trace-cmd "$@"; says server.log listening; }
serve_stock() { serve stock "$@" -p $PORT; wait_for listening $PORT; }
"""
HOST_MARKER = "$T/instances/host/trace_marker"
# Ten markers that alternate between the two machines, and then many on the agent's.
DIALOGUE = f"""sh -c 'for n in 0 2 4 6 8; do
    echo turn $n >{HOST_MARKER}; sleep 0.1; echo turn $((n + 1)) >$T/trace_marker; sleep 0.1
done; markers 1000'"""


def slow(*values):
    return pytest.param(*values, marks=pytest.mark.long)


OURS_THEN_STOCK = [("trace-cmd",) * 2, slow("stock", "trace-cmd"), slow("trace-cmd", "stock")]


def run(guest, script, timeout=150, **options):
    return guest.run(f"PORT={next(PORTS)}" + SHELL + script, timeout=timeout, **options)


def marks(path, reader=ours):
    return sorted(map(int, re.findall(r"mark (\d+)", reader("report", path).out)))
