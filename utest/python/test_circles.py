"""`make check-circles` finds files that call each other in a circle."""

import sys
from pathlib import Path

from harness.paths import ROOT
from harness.process import run


def test_a_circle_is_named_and_its_callers_and_callees_are_not():
    calls = {"outer": "a", "a": "b", "b": "c", "c": "a leaf", "leaf": ""}
    for name, callees in calls.items():
        body = "".join(f"void {callee}(void); {callee}();" for callee in callees.split())
        Path(f"{name}.c").write_text(f"void {name}(void) {{ {body} }}")
    run("cc", "-c", *(f"{name}.c" for name in calls))
    objects = [f"{name}.o" for name in calls]
    lines = run(sys.executable, ROOT / ".ci/check_circles.py", ".", *objects, status=1).lines
    edges = [line.strip() for line in lines if "->" in line]
    assert edges == ["a.c -> b.c: b", "b.c -> c.c: c", "c.c -> a.c: a"]
