"""The tracers of sections with interrupts or preemption off, which Debian's kernels lack."""

import re

import pytest
from harness import Guest, ours, stock
from harness.ftrace import state

pytestmark = pytest.mark.long


@pytest.fixture(scope="module")
def one_cpu():
    """A second CPU may have to wait for the spinning one, and then has the worse case."""
    with Guest("extras", cpus=1) as guest:
        yield guest


# The kernel's test module spins in a thread named MODE_test, with interrupts or preemption off.
PLANT = """
plant() {
    modprobe preemptirq_delay_test test_mode=$1 delay=$2
    rmmod preemptirq_delay_test
}
export -f plant
"""
# Emulation on a busy machine stalls a guest for a while, but not for as long as this.
SECTION_US = 1_000_000
WORST = re.compile(r"# latency: (\d+) us.*?CPU#(\d+).*?task: (\S+)-\d+ ", re.S)


def record(guest, options):
    before = state(guest)
    guest.run(f"{PLANT}trace-cmd record {options}")
    assert state(guest) == before
    return guest.fetch("trace.dat")


@pytest.mark.parametrize(
    ("tracer", "planted", "bystander"),
    [
        ("irqsoff", "irq", "preempt"),
        ("preemptoff", "preempt", "irq"),
        ("preemptirqsoff", "irq", None),
        ("preemptirqsoff -B worst", "preempt", None),
    ],
)
def test_the_worst_section_is_the_planted_one(one_cpu, tracer, planted, bystander):
    script = f"plant {planted} {SECTION_US}"
    if bystander:
        script += f"; plant {bystander} {SECTION_US * 3 // 2}"
    tracer, _, buffer = tracer.partition(" ")
    trace = record(one_cpu, f"{buffer} -p {tracer} -d bash -c '{script}'")
    text = ours("report", trace).out
    latency_us, cpu, task = WORST.search(text).groups()

    assert f"# {tracer} latency trace" in text
    assert (task, cpu) == (f"{planted}_test", "0")
    assert int(latency_us) >= SECTION_US
    assert "=> kthread\n" in text


def test_extract_stores_the_kernels_text_of_a_section(one_cpu):
    shown = one_cpu.run(f"""{PLANT}
        trace-cmd start -p irqsoff -d
        plant irq {SECTION_US}
        trace-cmd stop
        cat $T/trace
        trace-cmd extract -q
    """).out
    trace = one_cpu.fetch("trace.dat")

    assert WORST.search(shown)[3] == "irq_test"
    assert shown in ours("report", trace).out
    ours("convert", "-i", trace, "-o", "old.dat", "--file-version", "6")
    assert shown in stock("report", "old.dat").out
