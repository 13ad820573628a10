"""The HTML timeline, as a person uses it in Chromium."""

import json
import re
import shlex
from pathlib import Path

import pytest
from harness import ours, shared_file
from harness.calls import calls_trace
from harness.datfile import Trace
from harness.firefox import in_firefox
from harness.page import SHIFT, Page
from harness.scenes import HARDIRQ, START, Scene, answer, seconds

pytestmark = pytest.mark.native
CLIENT, HOLDER, BACKEND, HOG = 1, 2, 3, 4
NAMES = {CLIENT: "client", HOLDER: "pipe-ping", BACKEND: "backend", HOG: "busy hog"}
MARKUP = "</script><img src=x onerror=alert(1)> & <b>"
COPY = "navigator.clipboard.writeText = async (text) => void (window.copied = text)"


def at(us):
    return START + us * 1000


def stall():
    """The client is blocked by a holder, which sleeps until the backend has run."""
    scene = Scene(cpus=2)
    scene.comms |= NAMES | {BACKEND: "launcher"}
    scene.swap(0, 0, HOLDER)
    scene.swap(0, 0, BACKEND, cpu=1)
    scene.comms |= NAMES
    scene.swap(50, HOLDER, CLIENT)
    scene.marker(0, at(60), MARKUP, CLIENT)
    for us, length in (62, 3), (70, 20), (95, 1):
        scene.at(us, "sys_enter_openat", n=us)
        scene.at(us + length, "sys_exit_openat", ret=3)
    scene.swap(100, CLIENT, 0, state=2)
    scene.at(200, "irq_handler_entry", pid=0, flags=HARDIRQ, irq=9, name="disk")
    scene.wake(205, HOG, event="sched_waking", pid=0, flags=HARDIRQ)
    scene.at(210, "irq_handler_exit", pid=0, flags=HARDIRQ, irq=9)
    scene.swap(230, 0, HOG)
    scene.wake(600, HOLDER, event="sched_waking", pid=BACKEND, cpu=1)
    scene.swap(700, HOG, HOLDER, state=256)
    scene.wake(800, CLIENT, event="sched_waking", pid=HOLDER)
    scene.swap(850, HOLDER, CLIENT)
    scene.swap(900, BACKEND, 0, cpu=1)
    scene.swap(1000, CLIENT, HOG)
    return scene


@pytest.fixture(scope="module")
def browser():
    with Page() as page:
        yield page


@pytest.fixture
def show(browser):
    def export_and_load(trace, *words):
        path = trace.write(Path("in.dat")) if isinstance(trace, Trace) else trace
        ours("export", "-o", "page.html", *words, path)
        browser.errors.clear()
        browser.load(Path("page.html"))
        browser.evaluate(COPY)
        return browser

    yield export_and_load
    browser.settle()
    assert [url for url in browser.requests if not re.match("file:|data:|about:", url)] == []


def pick(page, row, us, track=""):
    page.click_at(*page.point(row, at(us), track))
    return page.details()


def search(page, query):
    page.type("#query", query)
    page.wait_for(f"store.query === {json.dumps(query)}")


def task_rows(page):
    return page.texts("#scrolled .fold")


def test_each_state_is_drawn_and_each_run_says_how_it_ended(show):
    page = show(stall())
    assert pick(page, "client-1", 400)["name"] == "blocked"
    assert pick(page, "pipe-ping-2", 400)["name"] == "sleeping"
    assert pick(page, "busy hog-4", 800)["name"] == "runnable"
    assert pick(page, "CPU 0", 150)["name"] == "idle"
    assert pick(page, "CPU 0", 75)["left the CPU"] == "blocked, uninterruptibly (D)"
    assert pick(page, "CPU 0", 400)["left the CPU"] == "preempted, still runnable (R)"
    page.press("Escape")
    page.mouse("Moved", 0, 0)

    def shape(row, us):
        """Whether the colours change along a line of pixels, and from one line to the next."""
        x, y = page.point(row, at(us))
        first, second = page.pixels(x, y - 5, 16), page.pixels(x, y - 3, 16)
        return len(set(first)) > 1, first != second

    assert shape("backend-3", 330) == (False, False)
    assert shape("client-1", 330) == (True, False)
    assert shape("busy hog-4", 930) == (True, True)


def test_a_wake_up_names_its_waker_and_leads_to_it(show):
    page = show(stall())
    assert pick(page, "busy hog-4", 218)["woken by"] == "a hardirq on CPU 0 at 100.000205000"
    page.click("#details button", "Go to waker")
    assert page.details()["name"] == "irq 9 disk"

    assert pick(page, "client-1", 400)["woken by"] == "pipe-ping-2 on CPU 0 at 100.000800000"
    (x, woken), (_, waker) = (page.point(row, at(800)) for row in ("client-1", "pipe-ping-2"))
    assert page.colour("ink") in page.pixels(x - 1, (woken + waker) / 2, 4)
    page.press("b")
    assert (page.details()["task"], page.details()["start"]) == ("pipe-ping-2", seconds(at(700)))
    page.press("b")
    assert (page.details()["task"], page.details()["name"]) == ("backend-3", "running on CPU 1")


def test_findings_are_those_of_the_commands_and_lead_to_the_cause(show):
    page = show(stall())
    titles = [text.splitlines()[0] for text in page.texts(".finding .title")]
    stalls = re.findall(r"^\d+\. (.*)", ours("why", "in.dat").out, re.MULTILINE)
    kinds = [finding["kind"] for finding in answer("latency", "in.dat")["findings"]]
    assert titles[: len(stalls)] == stalls and stalls[0].startswith("client-1 stalled for 750 us")
    assert [title.split()[2] for title in titles[len(stalls) :]] == kinds

    page.click(".finding .title")
    start, end = page.window()
    assert at(0) < start < at(100) and at(850) < end < at(1000)
    assert task_rows(page)[:3] == ["client-1", "pipe-ping-2", "backend-3"]
    assert page.texts(".step.on-path") == [
        "700 us blocked, woken by pipe-ping-2",
        "500 us sleeping, woken by backend-3",
        "500 us running on CPU 1",
    ]
    (x, woken), (_, waker) = (page.point(row, at(800)) for row in ("client-1", "pipe-ping-2"))
    assert page.colour("path") in page.pixels(x - 1, (woken + waker) / 2, 4)
    page.click(".step", "running on CPU 1")
    assert page.details()["task"] == "backend-3"
    page.click(".finding .title", "wakeup latency")
    assert any(step.startswith("meanwhile busy hog-4") for step in page.texts(".step"))


def test_why_writes_a_page_for_its_finding(browser):
    scene = stall()
    scene.swap(90_000, HOG, 0)
    path = scene.write(Path("in.dat"))
    assert ours("why", "-o", "why.html", path).out == ours("why", "--worst", "1", path).out
    assert ".html" in ours("why", "-o", "why.txt", path, status=2).refusal()
    ours("why", "--comm", "client", "--to", seconds(at(850)), "-o", "why.html", path)
    browser.load(Path("why.html"))
    assert len(browser.texts(".finding")) == len(browser.texts(".finding.open")) == 1
    assert task_rows(browser)[:3] == ["client-1", "pipe-ping-2", "backend-3"]
    browser.press("0")
    assert browser.window()[1] < at(2000)

    quiet = Scene()
    quiet.at(0, "step")
    assert "no finding" in ours("why", "-o", "none.html", quiet.write(path), status=1).err
    assert not Path("none.html").exists()


def test_a_view_is_a_link_and_back_returns_to_the_last(show):
    page = show(stall())
    whole = page.window()
    pick(page, "CPU 0", 400)
    page.press("p", "m", "f")
    zoomed, link = page.window(), page.evaluate("location.hash")
    assert zoomed != whole
    page.type("#time", "+90us")
    page.press("Enter")
    assert page.run("return store.markers.map((time) => store.clock.timestamp(time))") == [
        seconds(at(90))
    ]
    assert page.window()[0] < at(90) < page.window()[1]
    page.evaluate("history.back()")
    page.wait_for(f"location.hash === {json.dumps(link)} && store.range")
    assert page.window() == zoomed

    page.load(Path("page.html"), link)
    assert (page.window(), page.details()["name"]) == (zoomed, "busy hog-4")
    assert page.text("#list-summary").startswith("470 us between the markers")
    assert "Unpin" in page.texts("#details button")
    for text, reply in ("soon", "Type a time"), ("7.5", "This page goes from 100.000000000"):
        page.type("#time", text)
        page.press("Enter")
        assert page.text("#notice").startswith(reply)
    page.load(Path("page.html"), "#from=x&select=9999.1&pins=e.99999+zz&kept=q&list=none&finding=0")
    assert page.window() == whole


def listed_lines(page):
    page.click("#list-bar button", "Copy")
    return [line.split() for line in page.evaluate("copied").splitlines()]


def report_lines(*words):
    return [line.split() for line in ours("report", "-t", *words).lines[1:]]


def test_events_read_as_in_a_report_and_the_command_prints_them(show):
    scene = stall()
    words = '"ip=%ps dev=%d,%d", REC->ip, REC->dev >> 20, REC->dev & 255'
    event = scene.define("demo", "worded", [("unsigned long", "ip"), ("u32", "dev")], words)
    scene.add(1, at(950), event, ip=0x80000100, dev=7 << 20)
    page = show(scene)
    page.click("#tab-events")
    assert listed_lines(page) == report_lines("in.dat")
    assert page.rows()[-2][3] == "worded: ip=lookup dev=7,0"
    assert any(MARKUP in row[3] for row in page.rows()) and not page.texts("img, b")

    pick(page, "client-1", 80, "syscalls")
    command = shlex.split(page.text("#details code"))
    assert [line.split() for line in page.texts("#details pre")] == report_lines(*command[2:])
    page.press("c")
    assert page.evaluate("copied").splitlines()[:3] == [
        "openat",
        "start: 100.000070000",
        "duration: 20.0 us",
    ]

    page = show(calls_trace())
    page.click("#tab-events")
    assert any(re.match(r"function: .*dfd=-100", row[3]) for row in page.rows())


def test_any_printed_name_finds_its_task(show):
    page = show(stall())
    for text in "pipe-ping-2", "pipe-ping:2", "PIPE", "2", "pipe-ping 2":
        page.type("#filter", text)
        assert task_rows(page) == ["pipe-ping-2"], text
    for text, found in (" busy", ["busy hog-4"]), ("launcher,1", ["backend-3", "client-1"]):
        page.type("#filter", text)
        assert (task_rows(page), page.text("#no-match")) == (found, "")
    page.type("#filter", "pipe-ping-3")
    assert (task_rows(page), page.text("#no-match")) == ([], "No task matches “pipe-ping-3”")


def test_events_are_searched_stepped_through_and_pinned_and_calls_sorted(show):
    page = show(stall())
    search(page, "SYS_ENTER client")
    assert page.text("#list-summary") == "3 events"
    page.press("Enter", "Escape", "n", "p", "n", "N", "N")
    assert page.details()["time"] == seconds(at(62))
    page.click("#tab-slices")
    search(page, "openat")
    assert [row[1] for row in page.rows()] == ["20.0 us", "3.00 us", "1.00 us"]
    page.click("#list th button", "Start")
    assert [row[1] for row in page.rows()] == ["3.00 us", "20.0 us", "1.00 us"]
    search(page, "no such thing")
    assert page.text("#list-summary") == "No slice matches"
    page.click("#tab-pins")
    assert page.rows() == [["1", seconds(at(70)), "", "client-1", "sys_enter_openat"]]


def test_a_crowded_row_is_shaded_in_proportion(show):
    scene = Scene()
    for us in range(0, 400_000, 100):
        scene.at(us, "irq_handler_entry", pid=0, flags=HARDIRQ, irq=9, name="disk")
        scene.at(us + (16 if us < 200_000 else 75), "irq_handler_exit", pid=0, flags=HARDIRQ, irq=9)
    page = show(scene)
    for us, share in (110_000, 0.16), (310_000, 0.75):
        x, y = page.point("CPU 0", at(us), "irq")
        pixels = page.pixels(x, y - 7, 40, 16)
        solid = min(pixels, key=sum)
        assert pixels.count(solid) / len(pixels) == pytest.approx(share, abs=0.06)


def test_markers_snap_and_total_each_task_without_zooming(show):
    page = show(stall())
    whole = page.window()
    page.drag(page.point("client-1", at(104)), page.point("client-1", at(846)), modifiers=SHIFT)
    assert page.window() == whole
    assert page.text("#list-summary") == "750 us between the markers: 4 tasks"
    window = ("--from", seconds(at(100)), "--to", seconds(at(850)))
    columns = ("run_time", "runnable_time", "sleep_time", "blocked_time")
    units = {"ns": 1, "us": 1000}
    assert {
        row[5]: [float(cell.split()[0]) * units[cell.split()[1]] for cell in row[:4]]
        for row in page.rows()
    } == {
        f"{task['comm']}-{task['pid']}": [task[name] or 0 for name in columns]
        for task in answer("summary", *window, "in.dat")["tasks"]
        if task["pid"]
    }


def crowd():
    """256 CPUs with a task each; two of them lose events in mid-trace."""
    scene = Scene(cpus=256)
    scene.comms = {pid: "worker" for pid in range(1000, 1256)}
    for cpu in range(256):
        scene.swap(cpu, 0, 1000 + cpu, cpu=cpu)
        scene.at(4000, "step", pid=1000 + cpu, cpu=cpu)
        if cpu in (7, 200):
            scene.lose(cpu, 500 + cpu)
        scene.at(6000, "step", pid=1000 + cpu, cpu=cpu)
        scene.swap(9000 + cpu, 1000 + cpu, 0, cpu=cpu)
    return scene


def test_with_256_cpus_rows_fold_and_pin_and_a_loss_is_a_band(show):
    page = show(crowd())
    assert page.texts("#pinned .fold") == ["CPUs (256)"]
    assert page.text("#losses") == "1,207 events lost in 2 places"
    task = task_rows(page)[0]
    band, clear = (page.point(task, at(us)) for us in (5100, 3100))
    assert page.pixels(band[0], band[1] - 10) != page.pixels(clear[0], clear[1] - 10)
    page.click("#losses")
    gap = page.details()
    assert (gap["name"], gap["duration"]) == ("events lost on 2 CPUs", "2.00 ms")
    assert (gap["CPU 7"], gap["CPU 200"]) == ("507 events lost", "700 events lost")

    page.click("#scrolled .pin")
    page.click("#timeline .fold", "CPUs")
    cpus, tasks = page.texts("#pinned .fold"), task_rows(page)
    assert cpus[:2] == ["CPUs (256)", "CPU 0"] and len(cpus) < 20 and task not in tasks
    assert pick(page, "CPU 7", 5000)["name"] == "507 events lost"
    page.press("PageDown")
    assert page.texts("#pinned .fold") == cpus and task_rows(page) != tasks
    page.click("#timeline .fold", "CPUs")
    assert page.texts("#pinned .fold") == ["CPUs (256)", task]
    assert page.texts("#pinned .lane span") == ["gaps", "events"]
    page.click("#pinned .fold", task)
    assert page.texts("#pinned .lane span") == ["gaps"]


def test_the_keyboard_alone_reaches_things_and_leaves_no_stale_tooltip(show):
    page = show(stall())
    page.mouse("Moved", *page.point("CPU 0", at(400)))
    assert page.text("#tip").startswith("busy hog-4\nstart: 100.000230000\nduration: 470 us")
    page.press("w")
    assert page.evaluate("document.getElementById('tip').hidden")
    before = page.window()
    page.press("ArrowRight")
    assert page.window()[0] > before[0]
    page.press("ArrowDown")
    assert page.details()["name"] == "busy hog-4"
    page.press("ArrowRight")
    assert page.details()["name"] == "pipe-ping-2"
    page.press("]", "?")
    assert page.texts(".finding.open") and "Next loss" in page.text("#help")
    page.press("Escape")
    page.mouse("Wheel", *page.point("CPU 0", at(500)), deltaX=0, deltaY=-800)
    assert at(400) < page.window()[0] < at(500) < page.window()[1] < at(600)


def test_dark_mode_follows_at_once_and_a_narrow_screen_clips_nothing(show):
    page = show(stall())
    try:
        page.prefer("dark")
        page.wait_for("document.documentElement.dataset.theme === 'dark'")
        assert page.pixels(1, page.point("CPU 0", START)[1]) == [(0x14, 0x18, 0x1F)]
        page.resize(390, 800)
        assert (
            page.run("""
            const parts = Array.from(document.querySelectorAll("header *, main > *, aside"));
            return parts.filter((part) => part.getBoundingClientRect().right > innerWidth ||
                part.scrollWidth > part.clientWidth + 1).map((part) => part.id)""")
            == []
        )
    finally:
        page.prefer("light")
        page.resize(1280, 720)


def test_an_empty_a_cut_and_a_damaged_page_say_so(show):
    page = show(Scene())
    assert page.text("#status").startswith("This page has no events")
    show(stall())
    whole = Path("page.html").read_text()
    data = whole.rindex('data-encoding="') + 30
    for text, message in (
        (whole[: len(whole) // 2], "cut short"),
        (whole[:data], "cut short"),
        (whole[:data] + whole[data + 8 :], "damaged"),
    ):
        Path("bad.html").write_text(text)
        page.load(Path("bad.html"))
        assert message in page.text("#status")


@pytest.mark.long
def test_firefox_shows_the_page():
    ours("export", "-o", "page.html", crowd().write(Path("in.dat")))
    assert in_firefox(
        Path("page.html"),
        """const store = await viewer;
        const text = (selector) => document.querySelector(selector).innerText;
        document.querySelector("#pinned .fold").click();
        document.getElementById("losses").click();
        document.getElementById("tab-events").click();
        store.flush();
        const canvas = document.getElementById("canvas");
        const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
        return [text("#losses"), text("#details h3"), text("#list-summary").split(" of ")[1],
            new Set(new Uint32Array(data.buffer)).size > 20];""",
    ) == ["1,207 events lost in 2 places", "events lost on 2 CPUs", "1,024 events", True]


@pytest.mark.long
def test_too_many_events_are_refused_but_a_window_is_not():
    trace = Trace(cpus=1)
    event = trace.define("demo", "tick", [("u64", "n"), ("u64", "m")], '""')
    for ns in range(100_001):
        trace.add(0, START + ns, event, 1)
    data = trace.write(Path("in.dat")).read_bytes()
    inputs = [Path(f"{n}.dat") for n in range(100)]
    for path in inputs:
        path.write_bytes(data)
    refusal = ours("export", "-o", "page.html", *inputs, status=1).refusal()
    assert "10 million" in refusal and "--from" in refusal and "Perfetto" in refusal
    assert not Path("page.html").exists()
    ours("export", "-o", "page.html", "--to", "+100ns", *inputs)


def test_android_markers_are_drawn(show):
    page = show(shared_file("cases/android-markers.dat"))
    names = page.run("""const { nameOf } = await import("#items");
        return store.trace.rows.flatMap((row) => Array.from({ length: row.length },
            (_, index) => nameOf(store.trace, { row, index })))""")
    written = re.findall(
        r"[NG]\|\d+\|[^|]*\|([^|\n]*)", ours("report", shared_file("cases/android-markers.dat")).out
    )
    assert written and set(written) <= set(names)
    assert not [name for name in names if re.match(r"[A-Z]\|", name)]
