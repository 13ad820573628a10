"""Flame graphs: what they weigh, how they compare, and how they behave in a browser."""

from xml.etree import ElementTree

import pytest
from harness import ours
from harness.browser import Browser
from harness.hostile import BAD
from harness.scenes import START, Scene, seconds, table

SVG = "{http://www.w3.org/2000/svg}"
US = 1000


def frames(*words):
    """By tooltip: the class, left edge, width and fill of each frame."""
    found = {}
    for frame in ElementTree.fromstring(ours(*words, "-o", "-").out).iterfind(".//*[@class]"):
        if frame.tag == f"{SVG}svg":
            place = [round(float(frame.get(key)[:-1])) for key in ("x", "width")]
            found[frame[0].text] = frame.get("class").split()[1], *place, frame[1].get("fill")
    return found


def sampled(path, counts, length=1000, comm="task1"):
    trace = Scene()
    trace.comms[1] = comm
    trace.define("probe", "profile", [("int", "n")], '""')
    trace.at(0, "step")
    trace.stack(0, "handler")
    for us, function in enumerate(name for name, count in counts.items() for _ in range(count)):
        trace.at(us, "profile")
        trace.stack(us, function, "do_open")
        trace.at(us, "user_stack", tgid=1, caller=[0x401000])
    trace.at(length, "step")
    return trace.write(path)


def test_a_graph_has_the_timers_samples_and_tells_kernel_from_user(tmp_path):
    path = sampled(tmp_path / "in.dat", {"reader": 1, "lookup": 3})
    shown = frames("export", "--format", "svg", path)
    assert [(kind, x, width) for kind, x, width, _ in shown.values()] == [
        ("task", 0, 100),
        ("task", 0, 100),
        ("user", 0, 100),
        ("kernel", 0, 100),
        ("kernel", 0, 75),
        ("kernel", 75, 25),
    ]
    assert "lookup (kernel): 3 samples, 75.00%; itself 3 samples" in shown


def test_function_calls_are_weighed_by_their_time(tmp_path):
    trace = Scene()
    trace.call(0, "do_open")
    trace.call(10, "lookup", 1)
    trace.leave(40, "lookup", 1)
    trace.leave(40, "do_open")
    shown = frames("export", "--format", "svg", trace.save(tmp_path))
    assert shown["do_open (kernel): 40.0 us, 100.00%; itself 10.0 us"][:3] == ("kernel", 0, 100)


def waiting(folder, wakes=True):
    trace = Scene()
    trace.swap(0, 1, 2)
    trace.stack(0, "schedule", "sleeper")
    if wakes:
        trace.wake(70, 1, pid=2)
        trace.stack(70, "handler", pid=2)
    trace.swap(100, 2, 1, state=0)
    trace.stack(100, "schedule", "reader", pid=2)
    trace.swap(105, 1, 2)
    trace.swap(108, 2, 0)
    return trace.save(folder)


def off_cpu(*words):
    lines = ours("export", "--format", "folded", "--weight", "offcpu", "-o", "-", *words).lines
    return {path: int(ns) / US for path, ns in (line.rsplit(" ", 1) for line in lines)}


def test_time_off_the_cpu_goes_to_the_stack_that_left_it_and_never_to_the_wakers(tmp_path):
    path = waiting(tmp_path)
    first = {
        "task1;sleeper;schedule": 70,
        "task1;sleeper;schedule;[waiting for a CPU]": 30,
        "task1;[stack unknown]": 3,
    }
    assert off_cpu(path) == {**first, "task2;reader;schedule;[waiting for a CPU]": 5}
    assert off_cpu("--comm", "task1", path) == first
    assert sum(off_cpu("--from", seconds(START + 60 * US), "--to", "+80us", path).values()) == 20
    states = [
        row for row in table("thread_states", path) if row["pid"] == 1 and row["state"] != "running"
    ]
    assert sum(row["end_ts"] - row["ts"] for row in states) == 103 * US
    assert off_cpu(waiting(tmp_path, wakes=False))["task1;sleeper;schedule"] == 100
    other = sampled(tmp_path / "in.dat", {"lookup": 1})
    assert (
        "sched_switch stack"
        in ours("export", "--weight", "offcpu", "-o", tmp_path / "x.svg", other, status=1).err
    )


def test_a_comparison_is_scaled_for_length_and_shows_what_has_gone(tmp_path):
    before = sampled(tmp_path / "a.dat", {"lookup": 4, "reader": 1, "sleeper": 2}, 1000)
    after = sampled(tmp_path / "b.dat", {"lookup": 8, "reader": 8}, 2000)
    shown = frames("diff", before, after)
    assert shown["lookup (kernel): 8 samples before, 8 samples after, +0%"][2:] == (
        40,
        "hsl(212,0%,90%)",
    )
    assert shown["reader (kernel): 2 samples before, 8 samples after, +300%"][2:] == (
        40,
        "hsl(5,90%,72%)",
    )
    assert shown["sleeper (kernel): 4 samples before, 0 samples after, -100%"][2:] == (
        20,
        "hsl(212,90%,66%)",
    )
    out = tmp_path / "out.svg"
    assert (
        "do not measure the same"
        in ours("diff", "-o", out, before, waiting(tmp_path), status=2).err
    )
    assert (
        "--fail-on"
        in ours("diff", "-o", out, "--fail-on", "regression", before, after, status=2).err
    )
    assert not out.exists()


def test_in_a_browser_it_zooms_and_searches_and_names_stay_text(tmp_path):
    comm = f"]]><b>&{BAD}\uffff"
    path = sampled(tmp_path / "in.dat", {"lookup": 3, "reader": 1}, comm=comm)
    ours("export", "-o", tmp_path / "out.svg", path)
    shown = """Object.fromEntries([...document.querySelectorAll(".frame:not(.outside)")].map(
        (frame) => [frame.lastChild.textContent, frame.getAttribute("width")]))"""

    def press(key):
        browser.call("Input.dispatchKeyEvent", type="keyDown", key=key)

    with Browser() as browser:
        browser.open(tmp_path / "out.svg")
        whole = browser.evaluate(shown)
        assert r"]]><b>&\x1b\xc2\x9b\x7f\xef\xbf\xbf" in whole
        for action in "Pressed", "Released":
            browser.mouse(action, 1100, 92, button="left", clickCount=1)
        assert browser.evaluate(shown) == {name: "100%" for name in whole if name != "lookup"}
        press("Escape")
        assert float(browser.evaluate(shown)["reader"][:-1]) == pytest.approx(25)
        press("/")
        browser.call("Input.insertText", text="^look")
        assert browser.evaluate("document.querySelectorAll('.found').length") == 1
        assert "Found in 75.0%" in browser.evaluate("document.querySelector('span').textContent")
        browser.call("Input.insertText", text="|open")
        assert "Found in 100.0%" in browser.evaluate("document.querySelector('span').textContent")
        assert len(browser.requests) == 1
