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
# Made by utest/tools/record-fixtures.
RECORDINGS = FIXTURES / "recordings"
# Other people's recordings and the large ones, which are not part of the project.
TRACES = Path(os.environ.get("TRACES", ROOT.parent / "shared/traces")).resolve()


def unavailable(reason):
    """Skip for what this machine lacks. Continuous integration must lack nothing."""
    (pytest.fail if os.environ.get("REQUIRE_ALL") else pytest.skip)(reason)


def shared_file(name):
    """The path of e.g. "kernel/sched-6.12.dat", unpacked if need be. Skips if it is absent.

    Names in "recordings/" are the project's own, and never absent.
    """
    collection = FIXTURES if name.startswith(f"{RECORDINGS.name}/") else TRACES
    if (collection / name).exists():
        return collection / name
    packed = collection / f"{name}.zst"
    if not packed.exists():
        pytest.skip(f"needs the outside trace {name}; set TRACES to its collection")
    unpacked = BUILD / "traces" / name
    # zstd gives its output the time of its input.
    if not unpacked.exists() or int(unpacked.stat().st_mtime) != int(packed.stat().st_mtime):
        unpacked.parent.mkdir(parents=True, exist_ok=True)
        partial = unpacked.with_name(f"{unpacked.name}.{os.getpid()}")
        subprocess.run(["zstd", "-qdf", packed, "-o", partial], check=True)
        partial.rename(unpacked)
    return unpacked


def shared_traces():
    """Names for shared_file() of the project's recordings, and of any outside ones."""
    return [
        f"{folder.name}/{path.name.removesuffix('.zst')}"
        for folder in (RECORDINGS, TRACES / "kernel", TRACES / "public")
        for path in sorted(folder.glob("*.dat*"))
    ]
