"""Builds the package for pip (PEP 517), with make and the standard library alone.

usage: build_backend.py FOLDER    writes a wheel there
"""

from __future__ import annotations

import base64
import hashlib
import io
import os
import re
import subprocess
import sys
import sysconfig
import tarfile
import zipfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
SOURCES = [
    "Makefile",
    "LICENSE",
    "pyproject.toml",
    "cmd",
    "formats",
    "kernel-agent",
    "lib",
    "python",
]
EXTRAS = {"arrow": ["pyarrow>=15"], "sql": ["duckdb>=1.1"]}
EXTRAS["fleet"] = [*EXTRAS["arrow"], "dask[dataframe,distributed]>=2024.3"]


def _name() -> str:
    header = (ROOT / "lib/tracecmd/include/tracereel/base.h").read_text()
    return "tracecmd-" + re.findall(r'#define TCMD_VERSION "(.*)"', header)[0]


def _metadata() -> bytes:
    lines = [
        "Metadata-Version: 2.1",
        "Name: tracecmd",
        f"Version: {_name().partition('-')[2]}",
        "Summary: Read, edit and record Linux ftrace trace.dat files",
        "License: MIT",
        "Requires-Python: >=3.10",
    ]
    for extra, needs in EXTRAS.items():
        lines.append(f"Provides-Extra: {extra}")
        lines += [f'Requires-Dist: {need}; extra == "{extra}"' for need in needs]
    return "\n".join([*lines, ""]).encode()


def _package() -> dict[str, bytes]:
    build = os.environ.get("BUILD", "build")
    headers = f"PYTHON_CFLAGS=-isystem {sysconfig.get_path('include')}"
    jobs = f"-j{len(os.sched_getaffinity(0))}"
    subprocess.run(["make", "-C", ROOT, jobs, f"BUILD={build}", headers, "python"], check=True)
    folder = ROOT / build / "python/tracecmd"
    return {f"tracecmd/{p.name}": p.read_bytes() for p in sorted(folder.iterdir()) if p.is_file()}


def _record_line(name: str, data: bytes) -> str:
    digest = base64.urlsafe_b64encode(hashlib.sha256(data).digest()).rstrip(b"=").decode()
    return f"{name},sha256={digest},{len(data)}\n"


def build_wheel(
    wheel_directory: str, config_settings: object = None, metadata_directory: object = None
) -> str:
    tag = "cp310-abi3-" + re.sub(r"[-.]", "_", sysconfig.get_platform())
    info = f"{_name()}.dist-info"
    files = _package()
    files[f"{info}/LICENSE"] = (ROOT / "LICENSE").read_bytes()
    files[f"{info}/METADATA"] = _metadata()
    files[f"{info}/WHEEL"] = (
        f"Wheel-Version: 1.0\nGenerator: tracecmd\nRoot-Is-Purelib: false\nTag: {tag}\n".encode()
    )
    record = "".join(_record_line(*file) for file in files.items())
    files[f"{info}/RECORD"] = f"{record}{info}/RECORD,,\n".encode()

    wheel = Path(wheel_directory, f"{_name()}-{tag}.whl")
    wheel.parent.mkdir(parents=True, exist_ok=True)
    with zipfile.ZipFile(wheel, "w") as archive:
        for name, data in files.items():
            entry = zipfile.ZipInfo(name)
            entry.external_attr = 0o100644 << 16
            archive.writestr(entry, data, zipfile.ZIP_DEFLATED)
    return wheel.name


def build_sdist(sdist_directory: str, config_settings: object = None) -> str:
    def is_source(entry: tarfile.TarInfo) -> tarfile.TarInfo | None:
        return None if "__pycache__" in entry.name else entry

    sdist = Path(sdist_directory, f"{_name()}.tar.gz")
    with tarfile.open(sdist, "w:gz") as archive:
        for source in SOURCES:
            archive.add(ROOT / source, f"{_name()}/{source}", filter=is_source)
        entry = tarfile.TarInfo(f"{_name()}/PKG-INFO")
        entry.size = len(_metadata())
        archive.addfile(entry, io.BytesIO(_metadata()))
    return sdist.name


if __name__ == "__main__":
    print(Path(sys.argv[1], build_wheel(sys.argv[1])))
