"""latency's account of a late timer, against the automatic analysis of rtla."""

import re

import pytest
from harness.debian import debian_tree
from harness.guest import Guest
from harness.scenes import answer

pytestmark = pytest.mark.long


def test_rtla_finds_the_same_figures_and_the_same_culprit():
    """Both read the tracer's samples, and rtla stops both at the first long one."""
    with Guest(
        "6.12-rt", cpus=1, clock="instructions", root=debian_tree("trixie", "rtla")
    ) as guest:
        theirs = guest.run("""
            set -m
            echo 20000 >$T/osnoise/timerlat_period_us
            trace-cmd record -p timerlat -e osnoise >said & recorder=$!
            wait_for grep -q Ctrl said
            rtla timerlat top -q -k -p 20000 -T 30000 -P f:95 >theirs & rtla=$!
            # It sets the threshold long before it traces, and a hog in between would stop only us.
            for instance in $T/instances/timerlat_{top,aa}; do
                wait_for grep -qs timerlat $instance/current_tracer
                wait_for grep -q 1 $instance/tracing_on
            done
            while kill -0 $rtla 2>/dev/null; do sleep 0.5; realtime spin hog 0 98 60; done
            kill -INT $recorder; wait $recorder
            cat theirs
        """).out
        ours = answer("latency", "--kind", "timer", "--worst", 100, guest.fetch("trace.dat"))
    print(theirs)

    def figure(label):
        return float(re.search(rf"{label}\s+([\d.]+) us", theirs)[1]) * 1000

    late = max(ours["timer"]["latest"], key=lambda late: late["ran_ts"] * (late["latency"] > 3e7))
    print(late)
    interrupt, _, queue = late["parts"]
    culprit = queue["culprits"][0]
    assert late["latency"] == pytest.approx(figure("Thread latency:"), abs=10)
    assert interrupt["time"] == pytest.approx(figure("IRQ latency:"), abs=10)
    assert culprit["name"] == "hog"
    assert culprit["time"] == pytest.approx(figure(f"hog:{culprit['pid']}"), rel=0.05)
