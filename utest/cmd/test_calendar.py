"""Times as dates."""

import re

import pytest
from harness import ours
from harness.datfile import DATE
from harness.scenes import START, Scene

# The scene starts half a second before 2026-03-01 in Greenwich.
WALL_US = 1772323200 * 10**6 - 500_000
INDIA = {"TZ": "IST-5:30"}


def scene(folder, dated=True):
    trace = Scene()
    if dated:
        trace.option(DATE, hex(WALL_US - START // 1000))
    trace.swap(0, 2, 1)
    trace.at(250, "sys_enter", id=0)
    trace.wake(300, 2)
    trace.at(600_000, "sys_exit", id=0)
    trace.swap(700_000, 1, 2)
    return trace.save(folder)


def test_reports_show_local_dates(tmp_path):
    path = scene(tmp_path)
    lines = ours("report", "--calendar", path, env={"TZ": "UTC"}).lines
    assert "] 2026-02-28T23:59:59.500250+00:00: sys_enter:" in lines[2]
    assert "] 2026-03-01T00:00:00.100000+00:00: sys_exit:" in lines[4]
    call = ours("report", "--calendar", "--calls", "-t", path, env=INDIA).out
    assert "] 2026-03-01T05:29:59.500250000+05:30: " in call and "<0.599750000>" in call


@pytest.mark.parametrize("command", ["summary", "latency", "why"])
def test_analyses_show_dates_but_their_commands_keep_seconds(tmp_path, command):
    path = scene(tmp_path)
    plain, dated = ours(command, path).out, ours(command, "--calendar", path, env=INDIA).out
    window, seconds = r"--from \S+ --to \S+", r"17723\d{5}\.\d+"
    assert re.findall(window, dated) == re.findall(window, plain)
    assert not re.search(seconds, re.sub(window, "", dated))
    assert dated.count("2026-03-01T05:") == len(re.findall(seconds, re.sub(window, "", plain)))


def test_no_date_is_invented(tmp_path):
    for command in "report", "summary":
        assert "--date" in ours(command, "--calendar", scene(tmp_path, False), status=1).refusal()
    for option in "--nodate", "--raw-ts", "--align-ts", "--format=json":
        assert (
            "does not go with"
            in ours("report", "--calendar", option, scene(tmp_path), status=2).err
        )
