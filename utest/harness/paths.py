"""Where the build, the peer and the traces are."""

import os
import platform
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / os.environ.get("BUILD", "build")
# Set TRACE_CMD to test another build, such as a sanitized or cross-compiled one.
TRACE_CMD = Path(os.environ.get("TRACE_CMD", BUILD / "bin/trace-cmd"))
# The peer is Debian 12's trace-cmd 3.1.6. On other systems .ci/setup fetches it, if it can.
if platform.freedesktop_os_release().get("VERSION_CODENAME") == "bookworm":
    STOCK_ROOT, STOCK = Path("/"), Path("/usr/bin/trace-cmd")
else:
    STOCK_ROOT, STOCK = BUILD / "stock/root", BUILD / "stock/trace-cmd"
STOCK = Path(os.environ.get("STOCK_TRACE_CMD", STOCK))
PROGRAMS = BUILD / "programs"
ZEROED_MALLOC = BUILD / "preload/zeroed_malloc.so"
FIXTURES = ROOT / "utest/fixtures"
# Other people's recordings and the large ones, which are not part of the project.
TRACES = Path(os.environ.get("TRACES", ROOT.parent / "shared/traces")).resolve()


def unavailable(reason):
    """Skip for what this machine lacks. Continuous integration must lack nothing."""
    (pytest.fail if os.environ.get("REQUIRE_ALL") else pytest.skip)(reason)


def shared_file(name):
    """The path of e.g. "kernel/sched-6.12.dat", unpacked if need be. Skips if it is absent."""
    if (TRACES / name).exists():
        return TRACES / name
    packed = TRACES / f"{name}.zst"
    if not packed.exists():
        pytest.skip(f"needs the outside trace {name}; set TRACES to its collection")
    unpacked = BUILD / "traces" / name
    if not unpacked.exists():
        unpacked.parent.mkdir(parents=True, exist_ok=True)
        partial = unpacked.with_name(f"{unpacked.name}.{os.getpid()}")
        subprocess.run(["zstd", "-qdf", packed, "-o", partial], check=True)
        partial.rename(unpacked)
    return unpacked


def shared_traces(*folders):
    """Names for shared_file() of all traces in the folders, by default kernel and public.

    Never empty, so that a test parametrized by it skips with a reason.
    """
    folders = folders or ("kernel", "public")
    names = [
        f"{folder}/{path.name.removesuffix('.zst')}"
        for folder in folders
        for path in sorted((TRACES / folder).glob("*.dat*"))
    ]
    return names or [f"{folders[0]}/any.dat"]
