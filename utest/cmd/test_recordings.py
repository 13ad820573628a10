"""The project's own recordings hold what the tests that run on them are meant to meet."""

import json
import re

import pytest
from harness import ours, shared_file
from harness.bodies import compare_kernel_text, differing
from harness.paths import RECORDINGS

EVENTS = {
    "sched": {"sched_switch", "sched_waking", "sched_process_exec", "softirq_entry", "print"},
    "syscalls": {"sys_enter_openat", "sys_exit_write", "sys_enter"},
    "function": {"function"},
    "graph": {"funcgraph_entry", "funcgraph_exit"},
    "stacks": {"sched_switch", "kernel_stack"},
    "instances": {"sched_switch", "sched_waking", "sched_process_exec"},
    "lost": {"sched_switch", "lost_events"},
    "probes": {"opening", "opened", "writing", "print"},
}


@pytest.mark.parametrize("kind", EVENTS)
def test_each_kind_comes_from_both_recorders_on_both_kernels(kind):
    names = [path.stem for path in RECORDINGS.glob(f"{kind}-*.dat.zst")]
    assert set(re.findall(r"-(ours|stock|6\.12|7)\b", " ".join(names))) == {
        "ours",
        "stock",
        "6.12",
        "7",
    }
    for name in names:
        lines = ours("report", "--format", "json", shared_file(f"recordings/{name}")).lines
        assert {json.loads(line)["event"] for line in lines} >= EVENTS[kind], name


def test_kernel_style_is_the_kernels_own_text():
    traces = [
        path
        for path in RECORDINGS.glob("*.dat.zst")
        if path.with_name(path.name.replace(".dat", ".kernel.txt")).exists()
    ]
    types = compare_kernel_text(*traces, status=None)
    assert not {name: types[name]["example"] for name in differing(types)}
    assert len(types) >= 30
