"""Headless Firefox, driven through Marionette on a loopback port of its own choosing."""

import json
import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from pathlib import Path

import pytest

TIMEOUT_S = 300
PREFERENCES = {
    "marionette.port": 0,
    "network.dns.disabled": True,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
}


def _receive(stream):
    length = b"".join(iter(lambda: stream.read(1) or pytest.fail("Firefox ended"), b":"))
    return json.loads(stream.read(int(length)))


def _call(stream, command, **parameters):
    message = json.dumps([0, 1, f"WebDriver:{command}", parameters]).encode()
    stream.write(b"%d:%s" % (len(message), message))
    stream.flush()
    _, _, error, result = _receive(stream)
    assert error is None, error
    return result


def _port(profile, process):
    path, deadline = Path(profile) / "MarionetteActivePort", time.monotonic() + TIMEOUT_S
    while not (path.exists() and path.read_text()):
        assert process.poll() is None and time.monotonic() < deadline, "Firefox did not start"
        time.sleep(0.2)
    return int(path.read_text())


def in_firefox(page, body):
    """What the body of an asynchronous function returns in that page."""
    program = shutil.which("firefox-esr") or shutil.which("firefox") or pytest.skip("needs firefox")
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as profile:
        lines = [f'user_pref("{name}", {json.dumps(to)});' for name, to in PREFERENCES.items()]
        (Path(profile) / "user.js").write_text("\n".join(lines))
        process = subprocess.Popen(
            [program, "--headless", "--marionette", "--no-remote", "--profile", profile],
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            env=os.environ | {"HOME": profile},
            start_new_session=True,
        )
        try:
            address = ("127.0.0.1", _port(profile, process))
            with (
                socket.create_connection(address, TIMEOUT_S) as link,
                link.makefile("rwb") as stream,
            ):
                _receive(stream)
                _call(stream, "NewSession", timeouts={"script": 1000 * TIMEOUT_S})
                _call(stream, "Navigate", url=page.resolve().as_uri())
                script = f"return (async () => {{ {body} }})()"
                return _call(stream, "ExecuteScript", script=script, args=[])["value"]
        finally:
            os.killpg(process.pid, signal.SIGKILL)
            process.wait()
