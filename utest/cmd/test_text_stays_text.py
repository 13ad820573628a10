"""Control characters in a trace reach no output that a person reads."""

from pathlib import Path

import pytest
from harness import ours
from harness.hostile import CONTROLS, hostile_trace

COUNT_NAMES = "local n = trace.count(); trace.on('print', function(ev) n(ev.comm) end)"


@pytest.mark.parametrize(
    "command",
    [
        "dump --all --chunks",
        "dump --summary",
        "report --uname",
        "report --stat",
        "report --cpus",
        "report -E",
        "report --events",
        "report -f",
        "report -P",
        "report --check-events",
        "report -T -F od.*",
        "report --format csv",
        "report --comm task",
        "report -B buffer",
        "mem",
        "script -i trace.dat names.lua",
    ],
)
def test_listings_and_messages_show_escapes(command):
    hostile_trace().write(Path("trace.dat"))
    Path("names.lua").write_text(COUNT_NAMES)
    result = ours(*command.split(), status=None)
    shown = result.out + result.err
    assert not CONTROLS.search(shown) and r"\x1b" in shown and r"\xc2\x9b" in shown


def test_a_line_break_in_a_host_name_starts_no_line():
    hostile_trace().write(Path("trace.dat"))
    for command in ("dump --options", "report --uname"):
        assert r"\nforged é" in ours(*command.split()).out
