"""restore, on what stock's recorder leaves when it is killed."""

import pytest
from harness import ours


@pytest.mark.long
def test_restore_saves_a_crashed_stock_recording(guest):
    guest.run(
        """
        setsid stock record -e sched_switch -s 1000 sleep 600 >log 2>&1 &
        recorder=$!
        until [ "$(cat trace.dat.cpu* 2>/dev/null | grep -ao 'marker [0-9]' | wc -l)" -gt 200 ]; do
            for i in $(seq 500); do echo "marker $i" >$T/trace_marker || true; done
        done
        kill -KILL -$recorder
        wait $recorder || true
        trace-cmd restore -o live.dat trace.dat.cpu*
        stock restore -c -o partial.dat
        trace-cmd restore -i partial.dat -o later.dat trace.dat.cpu*
        """
    )
    live, later = (ours("report", guest.fetch(name)).out for name in ("live.dat", "later.dat"))
    assert live.count("tracing_mark_write: marker") > 100
    assert live.count("tracing_mark_write: marker") == later.count("tracing_mark_write: marker")
