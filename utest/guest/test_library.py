"""Recording through the C API and from Python."""

import json

from harness.clients import manual_examples
from harness.examples import code_blocks
from harness.paths import BUILD
from harness.process import ours

STATE = (
    "cat $T/set_event $T/current_tracer $T/set_event_pid $T/events/sched/sched_process_exec/filter"
)


def fields(guest, name, field):
    lines = ours("report", "--format", "json", guest.fetch(name)).lines
    return [json.loads(line)["fields"][field] for line in lines]


def python(guest, script):
    (guest.share / "script.py").write_text(script)
    return guest.run(f"PYTHONPATH={BUILD}/python /usr/bin/python3 -B $SHARE/script.py").lines


def test_the_manuals_c_example_records_a_command(guest):
    (program,) = manual_examples("libtracecmd-record", guest.share)
    assert guest.run(f"$SHARE/{program.name}").lines == ["2 events"]
    assert fields(guest, "execs.dat", "filename") == ["/bin/true"] * 2


SCRIPT = """
import os, signal, threading

def mark(text):
    with open(os.environ["T"] + "/trace_marker", "w") as marker:
        marker.write(text)

try:
    with tracecmd.record("raised.dat", "sched_process_exec"):
        mark("from the block")
        raise KeyError
except KeyError:
    print("raised")

with tracecmd.record("command.dat", "sched_process_exec", command=["sh", "-c", "exit 3"]) as done:
    pass
print(done.returncode)

signal.signal(signal.SIGINT, signal.default_int_handler)
try:
    with tracecmd.record("interrupted.dat", "sched_process_fork", command=["sleep", "1000"]):
        mark("before Ctrl-C")
        threading.Timer(0.2, os.kill, [os.getpid(), signal.SIGINT]).start()
except KeyboardInterrupt:
    print("interrupted")

try:
    with tracecmd.record("typo.dat", "sched_swich"):
        pass
except tracecmd.Error as error:
    print("sched_switch" in str(error), os.path.exists("typo.dat"))
"""


def test_python_finishes_the_file_and_restores_the_kernel_however_the_block_ends(guest):
    (example,) = [block for block in code_blocks("python.md", "python") if "record(" in block]
    before = guest.run(STATE).out
    lines = python(guest, f"import tracecmd\n{example}{SCRIPT}")
    assert lines == ["1 0", "raised", "3", "interrupted", "True False"]
    assert guest.run(STATE).out == before
    assert fields(guest, "execs.dat", "filename") == ["/bin/true"]
    assert fields(guest, "raised.dat", "buf") == ["from the block"]
    assert "before Ctrl-C" in ours("report", guest.fetch("interrupted.dat")).out
