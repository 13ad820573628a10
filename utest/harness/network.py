"""Listeners, relays and hand-made peers on loopback."""

import contextlib
import re
import socket
import struct
import subprocess
import threading
from pathlib import Path

from .paths import TRACE_CMD
from .process import wait_for

CLOSE, TINIT, RINIT, SEND_DATA, FIN_DATA, NOT_SUPP, TRACE_REQ = range(7)


class Listener:
    """Our listener on a free loopback port, with its files in `folder`."""

    def __init__(self, *options, folder="received", bind="127.0.0.1"):
        self.folder = Path(folder)
        self.folder.mkdir(exist_ok=True)
        self.options = ["--bind", bind, "-d", folder, *map(str, options)]
        self.host, self.port = bind, 0
        self._log = self.folder.with_suffix(".log")
        self._log.write_text("")
        self.start()

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.kill()

    def start(self):
        """After a kill it takes the same port again."""
        before = len(self.log)
        with self._log.open("a") as log:
            words = [TRACE_CMD, "listen", "-p", str(self.port), *self.options]
            self.process = subprocess.Popen(words, stderr=log, stdin=subprocess.DEVNULL)
        ready = wait_for(lambda: re.search(r"listening on port (\d+)\n", self.log[before:]))
        self.port = int(ready[1])

    def kill(self):
        self.process.kill()
        self.process.wait()

    @property
    def address(self):
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"

    @property
    def log(self):
        return self._log.read_text()

    def await_log(self, text):
        wait_for(lambda: text in self.log)

    @property
    def files(self):
        return sorted(self.folder.glob("*.dat"))

    @property
    def file(self):
        (only,) = self.files
        return only

    @property
    def peak_mb(self):
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(re.search(r"VmHWM:\s*(\d+)", status)[1]) * 1024 / 1e6


class Relay:
    """Stands between senders and a listener. `meddle(sent_so_far, data)` sees what goes up,
    and returns what to pass on, or None to cut the connection."""

    def __init__(self, port, meddle=lambda sent, data: data):
        self.target, self.meddle = port, meddle
        self.carried = bytearray()
        self.connections = 0
        self._server = socket.create_server(("127.0.0.1", 0))
        self.address = f"127.0.0.1:{self._server.getsockname()[1]}"
        threading.Thread(target=self._accept, daemon=True).start()

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self._server.shutdown(socket.SHUT_RDWR)
        self._server.close()

    def _accept(self):
        with contextlib.suppress(OSError):
            while True:
                near = self._server.accept()[0]
                self.connections += 1
                threading.Thread(target=self._serve, args=[near], daemon=True).start()

    def _serve(self, near):
        with near, contextlib.suppress(OSError):
            with socket.create_connection(("127.0.0.1", self.target)) as far:
                down = threading.Thread(target=self._copy, args=[far, near, lambda data: data])
                down.start()
                self._copy(near, far, self._pass_up)
                down.join()

    def _pass_up(self, data):
        passed = self.meddle(len(self.carried), data)
        self.carried += data
        return passed

    @staticmethod
    def _copy(source, sink, change):
        with contextlib.suppress(OSError):
            while (data := source.recv(16384)) and (data := change(data)) is not None:
                sink.sendall(data)
        for end in (source, sink):
            with contextlib.suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)


def message(command, fixed=b"", payload=b""):
    return (
        struct.pack(">III", 12 + len(fixed) + len(payload), command, len(fixed)) + fixed + payload
    )


class StockSender:
    """Speaks stock's protocol step by step, so that a test can stray from it."""

    def __init__(self, port, source="127.0.0.1"):
        self.control = socket.create_connection(("127.0.0.1", port), 60, (source, 0))
        self.reader = self.control.makefile("rb")
        self.banner = self.reader.read(8)

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.hang_up()

    def hang_up(self):
        self.reader.close()
        self.control.close()

    def read_message(self):
        size, command, fixed = struct.unpack(">III", self.reader.read(12))
        return command, self.reader.read(size - 12)[fixed:]

    def greet(self, cpus, tcp=True):
        """Returns the answer to TINIT, and notes the ports in it."""
        self.control.sendall(b"-1V3\0")
        assert self.reader.read(3) == b"V3\0"
        self.control.sendall(b"766679\0\0")
        assert self.reader.read(2) == b"OK"
        self.control.sendall(message(TINIT, struct.pack(">III", cpus, 4096, tcp), b"tcp\0" * tcp))
        command, payload = self.read_message()
        self.ports = [int(port) for port in payload.split(b"\0")[:-1]] if command == RINIT else []
        return command, payload

    def send_metadata(self, prefix):
        for at in range(0, len(prefix), 8180):
            self.control.sendall(message(SEND_DATA, payload=prefix[at : at + 8180]))
        self.control.sendall(message(FIN_DATA))

    def send_pages(self, cpu, pages, source="127.0.0.1"):
        with socket.create_connection(("127.0.0.1", self.ports[cpu]), 60, (source, 0)) as data:
            data.sendall(pages)

    def close(self):
        """Say CLOSE, and wait until the listener has written the file."""
        self.control.sendall(message(CLOSE))
        assert self.reader.read() == b""


def stock_prefix(trace):
    """The version 6 metadata that stock would send for a datfile.Trace."""
    whole = trace.write(Path("whole.dat"), version=6).read_bytes()
    return whole[: whole.index(b"flyrecord\0")]
