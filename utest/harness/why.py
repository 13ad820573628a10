"""Reading the answers of `trace-cmd why`."""

from collections import Counter

from .scenes import answer


def findings(*words):
    """The findings, once it is checked that their parts add up."""
    found = answer("why", *words)["findings"]
    for finding in found:
        whole, below = finding["duration"], Counter()
        states = ("run", "runnable", "sleep", "blocked", "unknown")
        assert whole == finding["end_ts"] - finding["ts"]
        assert whole == sum(finding[f"{state}_time"] or 0 for state in states)
        assert whole == sum(cause["time"] for cause in finding["causes"])
        for step in finding["steps"]:
            below[step["parent_step"]] += step["time"]
        assert below.pop(None) == whole
        assert all(finding["steps"][step - 1]["time"] == time for step, time in below.items())
    return found


def path(finding):
    """(task, call, cause) from the sufferer to the cause."""
    return [(s["comm"], s["call"], s["cause"]) for s in finding["steps"] if s["on_path"]]


def blame(finding):
    """The time of each (task, cause) at which paths end."""
    times = Counter()
    for cause in finding["causes"]:
        times[cause["comm"], cause["cause"]] += cause["time"]
    return times
