"""A script that reads several machines asks each event's own for names."""

from pathlib import Path

from harness import ours
from harness.datfile import MARKER_IP, Trace


def test_symbols_and_task_names_are_those_of_the_events_machine():
    for number, name in enumerate("ab"):
        trace = Trace(cpus=1)
        trace.symbols[MARKER_IP] = f"{name}_write"
        trace.comms[7] = f"{name}_task"
        trace.marker(0, 10**9 + number, "hello", 7)
        trace.write(Path(f"{name}.dat"))
    ours("merge", "-o", "both.dat", "a.dat", "b.dat")
    Path("names.lua").write_text(
        "trace.on('print', function(ev) print(trace.comm(7), (trace.symbol(ev.ip))) end)"
    )
    for inputs in (["-i", "a.dat", "-i", "b.dat"], ["-i", "both.dat"]):
        assert ours("script", *inputs, "names.lua").lines == ["a_task\ta_write", "b_task\tb_write"]
