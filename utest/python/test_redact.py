"""Redaction from Python."""

import pytest
import tracecmd
from harness.datfile import Trace


def test_a_copy_has_stand_ins_unless_its_events_are_kept(tmp_path):
    trace = Trace()
    trace.marker(0, 1000, "secret", pid=7)
    original, copy, kept = trace.write(tmp_path / "a.dat"), tmp_path / "b.dat", tmp_path / "c.dat"
    tracecmd.redact(original, copy)
    tracecmd.redact(original, kept, keep="print")
    assert [event["buf"] for path in (copy, kept) for event in tracecmd.Trace(path)] == [
        "marker1\n",
        "secret\n",
    ]
    rows = tracecmd.analyze("private_data", original).main.rows()
    assert {row["kind"]: row["examples"] for row in rows}["markers"] == "secret"
    with pytest.raises(tracecmd.Error, match="no event 'absent'"):
        tracecmd.redact(original, tmp_path / "d.dat", keep=["absent"])
