"""The latency and noise tracers of the real-time kernel."""

import pytest
from harness import ours
from harness.ftrace import state

pytestmark = pytest.mark.kernels("6.12-rt")


@pytest.mark.parametrize(
    ("tracer", "tuning", "words"),
    [
        ("wakeup -d", "", "# wakeup latency trace"),
        ("hwlat", "echo 20000 >hwlat_detector/width; echo 1 >tracing_thresh", "inner:"),
        ("osnoise", "echo 20000 >osnoise/runtime_us", "osnoise:"),
        ("timerlat", "echo 20000 >osnoise/timerlat_period_us", "timerlat:"),
    ],
    ids=["wakeup", "hwlat", "osnoise", "timerlat"],
)
@pytest.mark.long
def test_a_tracer_is_recorded_and_put_away(guest, tracer, tuning, words):
    guest.run(f"cd $T; {tuning}")
    before = state(guest)
    guest.run(f"trace-cmd record -p {tracer} sleep 3")
    assert words in ours("report", guest.fetch("trace.dat")).out
    assert state(guest) == before


def test_a_missing_tracer_names_its_config_option(guest):
    refusal = guest.run("trace-cmd record -p irqsoff true", status=None).refusal()
    assert "CONFIG_IRQSOFF_TRACER" in refusal
