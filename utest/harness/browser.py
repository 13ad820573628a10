"""Headless Chromium, driven through its DevTools pipe."""

import itertools
import json
import os
import select
import shutil
import signal
import subprocess
import tempfile

import pytest

FLAGS = [
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND",
    "--remote-debugging-pipe",
]
TIMEOUT_S = 180


class Browser:
    """One page. `requests` lists the addresses that it asked for, and `errors` what it threw."""

    def __init__(self, width=1280, height=720):
        program = shutil.which("chromium") or pytest.skip("needs chromium")
        self._profile = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
        words = [program, *FLAGS, f"--user-data-dir={self._profile.name}"]
        words += ["--no-sandbox"] * (os.geteuid() == 0)
        self._process = subprocess.Popen(
            ["sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >/dev/null 2>&1', "sh", *words],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            bufsize=0,
            start_new_session=True,
        )
        self._ids = itertools.count(1)
        self._unread = b""
        self._session = {}
        self.requests, self.errors = [], []
        target = self.call("Target.createTarget", url="about:blank")
        self._session = self.call("Target.attachToTarget", **target, flatten=True)
        size = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False}
        self.call("Emulation.setDeviceMetricsOverride", **size)
        self.call("Network.enable")
        self.call("Page.enable")
        self.call("Runtime.enable")

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        os.killpg(self._process.pid, signal.SIGKILL)
        self._process.communicate()
        self._profile.cleanup()

    def _receive(self, is_awaited):
        while True:
            while b"\0" not in self._unread:
                assert select.select([self._process.stdout], [], [], TIMEOUT_S)[0], "it hangs"
                more = self._process.stdout.read(1 << 20)
                assert more, "Chromium ended"
                self._unread += more
            text, _, self._unread = self._unread.partition(b"\0")
            message = json.loads(text)
            assert "error" not in message, message
            if message.get("method") == "Network.requestWillBeSent":
                self.requests.append(message["params"]["request"]["url"])
            if message.get("method") == "Runtime.exceptionThrown":
                self.errors.append(message["params"]["exceptionDetails"])
            if is_awaited(message):
                return message

    def _send(self, method, params):
        number = next(self._ids)
        request = {"id": number, "method": method, "params": params, **self._session}
        self._process.stdin.write(json.dumps(request).encode() + b"\0")
        return number

    def call(self, method, **params):
        number = self._send(method, params)
        return self._receive(lambda message: message.get("id") == number)["result"]

    def open(self, path, fragment=""):
        self.visit(path.resolve().as_uri() + fragment)

    def visit(self, url):
        self._send("Page.navigate", {"url": url})
        self._receive(lambda message: message.get("method") == "Page.loadEventFired")

    def evaluate(self, script):
        answer = self.call(
            "Runtime.evaluate", expression=script, awaitPromise=True, returnByValue=True
        )
        assert "exceptionDetails" not in answer, answer
        return answer["result"].get("value")

    def mouse(self, action, x, y, **details):
        """Act, such as "Moved" or "Wheel", and wait until the page has drawn again."""
        self.call("Input.dispatchMouseEvent", type=f"mouse{action}", x=x, y=y, **details)
        self.evaluate("new Promise(r => requestAnimationFrame(() => requestAnimationFrame(r)))")
