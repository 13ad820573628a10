"""A QEMU guest that stays up and runs one shell script after another."""

import fcntl
import itertools
import os
import select
import shlex
import shutil
import signal
import subprocess
import tempfile
import textwrap
import time
from pathlib import Path

from .paths import BUILD, PROGRAMS, ROOT, STOCK_ROOT, TRACE_CMD, unavailable
from .process import Result, run

HERE = Path(__file__).parent
VMRUN = ROOT / "utest/tools/vmrun"
BOOT_TIMEOUT_S = 600
BUILD_TIMEOUT_S = 2 * 3600
LIFETIME_S = 4 * 3600
OTHER_ARCHITECTURES = {"arm64": "aarch64-linux-gnu-gcc", "s390x": "s390x-linux-gnu-gcc"}


def cross_build(architecture):
    """The folder with the static trace-cmd and the workloads for a guest of that architecture."""
    if not shutil.which(OTHER_ARCHITECTURES[architecture]):
        unavailable(f"needs a compiler for {architecture}; see .ci/setup")
    with open(BUILD / f"cross-{architecture}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        words = ["make", "-C", ROOT, f"BUILD={os.path.relpath(BUILD, ROOT)}"]
        run(*words, f"cross-guest-{architecture}", timeout=BUILD_TIMEOUT_S)
    return BUILD / "cross" / architecture / "static"


class GuestDied(AssertionError):
    """The guest crashed or hung, which says nothing certain about the product."""


class Guest:
    """Scripts run as root under `bash -e`, in the RAM folder /tmp/work.

    On the PATH are our trace-cmd, Debian's as `stock`, and utest/programs. $T is tracefs.
    $SHARE is the host's folder `share`, and $ROOT the read-only checkout. `wait_for CMD...`
    retries a command until it succeeds. Background processes live until reset(). Start one
    under `set -m` if it is to get SIGINT. Decode on the host: emulation is slow.

    `append` adds to the kernel's command line, and `reboot` allows crash(). With `root`, a
    debian_tree(), the programs are that tree's, and so is `stock`. The kernels "arm64" and
    "s390x" have bash, busybox, our static trace-cmd, `markers` and `probed`.
    """

    def __init__(self, kernel, cpus=2, clock="real", mem=2048, append="", reboot=False, root=None):
        possible = run(VMRUN, "--kernel", kernel, status=None)
        if possible.status:
            unavailable(possible.err.strip())
        self.kernel = kernel
        self._machine = ["--kernel", kernel, "--cpus", cpus, "--clock", clock, "--mem", mem]
        self._machine += ["--append", append, *(["--reboot"] if reboot else [])]
        self._machine += ["--root", root] if root else []
        self._stock = (root or STOCK_ROOT) / "usr/bin/trace-cmd"
        self._process = None
        self._jobs = itertools.count()
        (BUILD / "guests").mkdir(parents=True, exist_ok=True)
        self.share = Path(tempfile.mkdtemp(dir=BUILD / "guests")).resolve()

    def __enter__(self):
        self.reset()
        return self

    def __exit__(self, *exception):
        self.stop()
        shutil.rmtree(self.share, ignore_errors=True)

    def _gather_programs(self):
        tools = self.share / "bin"
        shutil.rmtree(tools, ignore_errors=True)
        if self.kernel in OTHER_ARCHITECTURES:
            shutil.copytree(cross_build(self.kernel), tools)
            return
        shutil.copytree(PROGRAMS, tools) if PROGRAMS.exists() else tools.mkdir()
        subprocess.run(["objcopy", "--strip-debug", TRACE_CMD, tools / "trace-cmd"], check=True)
        if self._stock.exists():
            shutil.copy(self._stock, tools / "stock")

    def _boot(self):
        self._gather_programs()
        words = [VMRUN, *self._machine, "--timeout", LIFETIME_S, "--stdin"]
        words += ["--ro", ROOT, "--", "bash", HERE / "guest-server.sh", ROOT]
        self._process = subprocess.Popen(
            [str(word) for word in words],
            cwd=self.share,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            bufsize=0,
            start_new_session=True,
        )
        # The first boot of "extras" builds it.
        self._await_reply(BUILD_TIMEOUT_S if self.kernel == "extras" else BOOT_TIMEOUT_S, "booting")

    def stop(self):
        """Cut the power. The next reset() boots afresh."""
        if self._process:
            if self._process.poll() is None:
                os.killpg(self._process.pid, signal.SIGTERM)
            self._process.communicate()
            self._process = None

    def _await_reply(self, timeout, doing):
        deadline = time.monotonic() + timeout
        said = b""
        while not (b"@done " in said and said.endswith(b"\n")):
            left = max(deadline - time.monotonic(), 0)
            ready = select.select([self._process.stdout], [], [], left)[0]
            more = self._process.stdout.read(65536) if ready else b""
            if not more:
                self.stop()
                how = "died" if ready else f"did not answer in {timeout} s"
                raise GuestDied(f"guest {self.kernel} {how} while {doing}\n{said.decode()}")
            said += more
        return int(said.rpartition(b"@done ")[2].split()[0])

    def _request(self, line, timeout, doing):
        self._process.stdin.write(f"{line}\n".encode())
        return self._await_reply(timeout, doing)

    def reset(self):
        """End what earlier scripts left running, empty /tmp/work and put tracefs back."""
        if self._process:
            try:
                if self._request("reset", 120, "resetting") == 0:
                    return
            except (GuestDied, BrokenPipeError):
                pass
            self.stop()
        self._boot()

    def run(self, script, status=0, timeout=300):
        """Run a script that must exit with the status. None accepts any."""
        script = textwrap.dedent(script)
        job = self.share / f"job{next(self._jobs)}"
        job.write_text(script + "\n")
        code = self._request(f"run {job}", timeout, f"running\n{script}")
        err = job.with_suffix(".err").read_text(errors="backslashreplace")
        return Result(script, code, job.with_suffix(".out").read_bytes(), err).expect(status)

    def crash(self):
        """Panic the kernel and wait for the next boot. Only reserved memory and $SHARE survive."""
        self._request("crash", BOOT_TIMEOUT_S, "rebooting")

    def fetch(self, name):
        """Copy a file out of the guest, and return its path on the host."""
        copy = self.share / f"{next(self._jobs)}-{Path(name).name}"
        self.run(f"cp {shlex.quote(str(name))} {copy}")
        return copy
