"""Running programs and checking how they ended."""

import os
import shlex
import subprocess
import time
from dataclasses import dataclass

from .paths import STOCK, TRACE_CMD, ZEROED_MALLOC, unavailable


@dataclass
class Result:
    """A finished program. Its text keeps invalid UTF-8 as surrogates, so it compares exactly."""

    command: str
    status: int
    raw: bytes
    err: str

    @property
    def out(self):
        return self.raw.decode(errors="surrogateescape")

    @property
    def lines(self):
        return self.out.removesuffix("\n").split("\n") if self.raw else []

    def expect(self, status):
        """Fail unless it exited with that status. None accepts any."""
        assert status is None or self.status == status, (
            f"{self.command}\nexited {self.status}, not {status}\n"
            f"--- stdout\n{self.out[-2000:]}\n--- stderr\n{self.err[-4000:]}"
        )
        return self

    def refusal(self):
        """The message of a clean failure: one line, and an exit status rather than a signal."""
        assert 0 < self.status < 125, f"{self.command}\nexited {self.status}\n{self.err}"
        assert self.err.count("\n") == 1, f"{self.command}\nsaid not one line:\n{self.err}"
        return self.err.strip()


def run(*words, status=0, env=None, timeout=300, **options):
    """Run a program that must exit with the status. env adds to the environment."""
    words = [str(word) for word in words]
    options.setdefault("stdout", subprocess.PIPE)
    if "input" not in options:
        options.setdefault("stdin", subprocess.DEVNULL)
    done = subprocess.run(
        words,
        stderr=subprocess.PIPE,
        env={**os.environ, **(env or {})},
        timeout=timeout,
        check=False,
        **options,
    )
    err = done.stderr.decode(errors="backslashreplace")
    return Result(shlex.join(words), done.returncode, done.stdout or b"", err).expect(status)


def ours(*words, **options):
    """Our trace-cmd on this machine: for offline commands only. Tracing belongs in a guest."""
    return run(TRACE_CMD, *words, **options)


def stock(*words, env=None, **options):
    """Debian's trace-cmd on this machine: for offline commands only."""
    if not STOCK.exists():
        unavailable("needs Debian 12's trace-cmd; see .ci/setup")
    return run(STOCK, *words, env={"LD_PRELOAD": str(ZEROED_MALLOC), **(env or {})}, **options)


def wait_for(condition, timeout=60):
    """Return the first true value of condition()."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < deadline, f"still waiting after {timeout} s"
        time.sleep(0.05)
    return value
