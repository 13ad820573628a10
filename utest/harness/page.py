"""The HTML timeline in Chromium, used as a person uses it."""

import base64
import json
import re

from .browser import Browser

SHIFT = 8
_KEY_CODES = {"Enter": 13, "Escape": 27, "Tab": 9}
_FRAMES = "new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))"
_POINT = """
const lanes = store.layout.panes.flatMap((pane) => pane.visible);
const lane = lanes.find((it) => it.section.label === section && (!track || it.label === track));
const box = document.getElementById("timeline").getBoundingClientRect();
const x = store.view.xOf(store.clock.timeOf(ts));
return [box.left + x, box.top + lane.pane.yOf(lane) + lane.height / 2];
"""


class Page(Browser):
    """Times are timestamps in nanoseconds. A row is its section's label, and perhaps its own."""

    def load(self, path, fragment=""):
        self.visit("about:blank")
        self.open(path, fragment)
        self.evaluate("window.viewer?.then(() => 0, () => 0)")
        self.settle()

    def settle(self):
        self.evaluate(_FRAMES)
        assert self.errors == []

    def run(self, body, **names):
        """The value of a function's body, which has `store` and these names."""
        values = "".join(f"const {name} = {json.dumps(value)};" for name, value in names.items())
        return self.evaluate(f"viewer.then(async (store) => {{ {values} {body} }})")

    def wait_for(self, condition):
        self.run(f"while (!({condition})) await new Promise((done) => setTimeout(done, 20));")
        self.settle()

    def text(self, selector):
        return self.evaluate(f"document.querySelector({json.dumps(selector)}).innerText")

    def texts(self, selector):
        every = f"document.querySelectorAll({json.dumps(selector)})"
        return self.evaluate(f"Array.from({every}, (each) => each.innerText)")

    def rows(self):
        """The cells of the list that is open."""
        return [line.split("\t") for line in self.texts("#list tbody tr")]

    def details(self):
        facts = dict(zip(self.texts("#details dt"), self.texts("#details dd")))
        return {"name": self.text("#details h3"), **facts}

    def window(self):
        return [int(ts.replace(".", "")) for ts in re.findall(r"[\d.]+", self.text("#window"))]

    def point(self, section, ts, track=""):
        return self.run(_POINT, section=section, ts=str(ts), track=track)

    def click_at(self, x, y, count=1, **details):
        for action in "Pressed", "Released":
            self.mouse(action, x, y, button="left", clickCount=count, **details)

    def click(self, selector, label=""):
        """The first such element whose text has the label."""
        self.click_at(
            *self.run(
                """const all = Array.from(document.querySelectorAll(selector));
                const element = all.find((each) => each.innerText.includes(label));
                element.scrollIntoView({ block: "nearest" });
                const box = element.getBoundingClientRect();
                return [box.left + Math.min(box.width / 2, 30), box.top + box.height / 2];""",
                selector=selector,
                label=label,
            )
        )
        self.settle()

    def drag(self, start, end, **details):
        self.mouse("Pressed", *start, button="left", clickCount=1, **details)
        self.mouse("Moved", *end, button="left", **details)
        self.mouse("Released", *end, button="left", clickCount=1, **details)

    def press(self, *keys):
        for key in keys:
            event = {"key": key, "windowsVirtualKeyCode": _KEY_CODES.get(key, 0)}
            event |= {"modifiers": SHIFT * key.isupper(), "text": "\r" * (key == "Enter")}
            self.call("Input.dispatchKeyEvent", type="keyDown", **event)
            self.call("Input.dispatchKeyEvent", type="keyUp", **event)
            self.settle()

    def type(self, selector, text):
        """In place of what the box holds."""
        self.evaluate(f"document.querySelector({json.dumps(selector)}).select()")
        self.evaluate(f"document.querySelector({json.dumps(selector)}).focus()")
        self.call("Input.insertText", text=text)
        self.settle()

    def pixels(self, x, y, width=1, height=1):
        """Colours on the canvas, as (red, green, blue), from a point of the page."""
        data = self.run(
            """const canvas = document.getElementById("canvas");
            const top = y - canvas.getBoundingClientRect().top;
            return Array.from(canvas.getContext("2d").getImageData(x, top, width, height).data);""",
            x=x,
            y=y,
            width=width,
            height=height,
        )
        return [tuple(data[at : at + 3]) for at in range(0, len(data), 4)]

    def colour(self, name):
        css = self.evaluate(f"getComputedStyle(document.body).getPropertyValue('--{name}')")
        return tuple(bytes.fromhex(css.strip()[1:]))

    def resize(self, width, height):
        size = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False}
        self.call("Emulation.setDeviceMetricsOverride", **size)
        self.settle()

    def prefer(self, scheme):
        feature = {"name": "prefers-color-scheme", "value": scheme}
        self.call("Emulation.setEmulatedMedia", features=[feature])
        self.settle()

    def screenshot(self):
        return base64.b64decode(self.call("Page.captureScreenshot")["data"])
