"""Looking into what a guest recorded."""

import json
import re

import pytest

from .process import ours

FEW_SYMBOLS = pytest.mark.usefixtures("few_symbols")

# Shell: `recording ARG...` starts a recorder in the background, as $pid, and waits until it traces.
RECORDING = """
recording() {
    : >said
    trace-cmd record "$@" >said 2>complaints &
    pid=$!
    wait_for grep -q Ctrl said
}
"""

# Shell: `as_user ARG...` runs a setuid trace-cmd as a user who owns home and cannot enter secret.
SETUID = """
    mkdir -p suid home secret; mount -t tmpfs -o mode=755 suid suid; trap 'umount -l suid' EXIT
    cp $(which trace-cmd) suid; chmod 4755 suid/trace-cmd; chown 65534 home; chmod 700 secret
    as_user() { setpriv --reuid 65534 --regid 65534 --clear-groups suid/trace-cmd "$@"; }
"""


def marks(report):
    """The numbers of the markers that the program `markers` wrote, in the order of a report."""
    return [int(number) for number in re.findall(r": mark (\d+)", report.out)]


def events(path, *options):
    """The events of a trace, as the JSON report gives them."""
    records = map(json.loads, ours("report", "--format", "json", *options, path).lines)
    return [record for record in records if record.get("event")]


def named(path, name):
    return [event for event in events(path) if event["event"] == name]
