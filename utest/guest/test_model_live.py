"""The model on real recordings and live streams."""

import pytest
from harness.scenes import answer

WORKER = """
import threading, time
def work():
    for _ in range(20):
        sum(range(20000))
        time.sleep(0.01)
thread = threading.Thread(target=work)
thread.start()
thread.join()
open("ids", "w").write(f"{threading.get_native_id()} {thread.native_id}")
"""


@pytest.mark.parametrize("follow", ["", "-c"])
def test_a_thread_has_times_only_if_it_was_recorded(guest, few_symbols, follow):
    """On one CPU the switches to and from the worker pair up, though it slept in between."""
    (guest.share / "worker.py").write_text(WORKER)
    command = "taskset 1 python3 -SE $SHARE/worker.py"
    ids = guest.run(f"trace-cmd record -q -F {follow} -e sched {command}; cat ids").lines[-1]
    tasks = {task["pid"]: task for task in answer("summary", guest.fetch("trace.dat"))["tasks"]}
    main, worker = (tasks[int(pid)] for pid in ids.split())
    assert main["run_time"] > 0 and main["sleep_time"] > 150e6
    if follow:
        assert worker["run_time"] > 0 and worker["sleep_time"] > 150e6
    else:
        assert (worker["run_time"], worker["sleep_time"]) == (None, None)
