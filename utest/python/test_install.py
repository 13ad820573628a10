"""`make install` and `pip install`, each used outside the checkout on a real recording."""

import re
import shutil
import sys
from pathlib import Path

import pytest
from harness.clients import compile_c, make, pkg_config
from harness.datfile import busy_trace
from harness.examples import code_blocks
from harness.paths import BUILD, FIXTURES, ROOT
from harness.process import ours, run

COUNT = """
import tracecmd
print(tracecmd.__file__, len(list(tracecmd.Trace("trace.dat", "sched_switch"))))
"""
PIP_INSTALL = [sys.executable, "-m", "pip", "install", "-q", "--no-index", "--no-cache-dir"]
# The extension is built against one Python's headers and tested on two.
SYSTEM_PYTHON = "/usr/bin/python3"


@pytest.fixture(autouse=True)
def real_trace():
    shutil.copy(FIXTURES / "demo.dat", "trace.dat")


def assert_package_reads_the_trace(folder):
    switches = ours("report", "-F", "sched_switch").out.count(" sched_switch: ")
    for python in (sys.executable, SYSTEM_PYTHON):
        found = run(python, "-c", COUNT, env={"PYTHONPATH": str(folder)}).out.split()
        assert found == [str(folder / "tracecmd/__init__.py"), str(switches)]
    assert (folder / "tracecmd/py.typed").exists() and (folder / "tracecmd/_native.pyi").exists()


def test_make_install_honours_prefix_and_destdir(tmp_path):
    stage = tmp_path / "stage"
    make("install", "prefix=/opt/reel", f"DESTDIR={stage}")
    prefix = stage / "opt/reel"
    assert [path.name for path in stage.glob("*/*")] == ["reel"]
    assert run(prefix / "bin/trace-cmd", "report").out == ours("report").out
    assert_package_reads_the_trace(next(prefix.glob("lib/python3*/*-packages")))

    for name in [
        "share/man/man1/trace-cmd-report.1",
        "share/man/man3/libtracecmd.3",
        "share/bash-completion/completions/trace-cmd",
        "share/zsh/site-functions/_trace-cmd",
        "share/doc/tracereel/python.md",
    ]:
        assert (prefix / name).stat().st_size
    docs = prefix / "share/doc/tracereel"
    links = re.findall(r"]\(([^)#]+)", (docs / "README.md").read_text())
    assert links and [link for link in links if not (docs / link).exists()] == []
    units = [path.read_text() for path in prefix.glob("lib/systemd/system/*.service")]
    assert len(units) == 2 and all("ExecStart=/opt/reel/bin/trace-cmd " in unit for unit in units)

    config = {"PKG_CONFIG_PATH": str(prefix / "lib/pkgconfig")}
    flags = [f.replace("/opt/reel", str(prefix)) for f in pkg_config("libtracecmd", env=config)]
    assert f"-L{prefix}/lib" in flags
    for page in ("libtracecmd-read", "libtracecmd-compat"):
        Path("example.c").write_text(code_blocks(f"man/{page}.3.md", "c")[0])
        program = compile_c("example.c", tmp_path / "example", *flags)
        assert run(program, env={"LD_LIBRARY_PATH": str(prefix / "lib")}).lines


@pytest.mark.long
def test_without_the_optional_libraries_it_reports_and_says_what_it_lacks(tmp_path):
    libraries = ("ZLIB", "LIBDEFLATE", "LUA", "OPENSSL", "LIBBPF", "LIBDW", "LIBIBERTY")
    without = [f"WITH_{name}=0" for name in libraries]
    make("-j2", f"BUILD={BUILD}/minimal", "CFLAGS=-O0", "WERROR=1", *without, timeout=1800)
    command = BUILD / "minimal/bin/trace-cmd"
    assert run(command, "report").out == ours("report").out
    run(command, "export", "--format", "html", "-o", "page.html")
    assert Path("page.html").stat().st_size

    Path("empty").touch()
    ours("keygen", "key")
    for library, words in {
        "zlib": ["report", busy_trace(10).write(Path("zlib.dat"), compression="zlib")],
        "Lua": ["script", "empty", "-i", "trace.dat"],
        "OpenSSL": ["listen", "--bind", "127.0.0.1", "-p", "1", "--key", "key"],
        "libbpf": ["report", "--btf", "empty"],
    }.items():
        assert f"{library}, which this build lacks" in run(command, *words, status=None).refusal()


def test_a_wheel_builds_offline_and_installs(tmp_path):
    shutil.rmtree(BUILD / "dist", ignore_errors=True)
    make("wheel")
    (wheel,) = (BUILD / "dist").glob("tracecmd-*-cp310-abi3-linux_*.whl")
    run(*PIP_INSTALL, "--target", tmp_path / "site", wheel)
    assert_package_reads_the_trace(tmp_path / "site")


@pytest.mark.long
def test_pip_installs_from_a_git_url(tmp_path):
    # A repository of the present files, which need not be committed or even be a checkout.
    git = [
        "git",
        f"--git-dir={tmp_path}/source.git",
        "-c",
        "user.name=test",
        "-c",
        "user.email=test",
    ]
    run("git", "init", "-q", "--bare", tmp_path / "source.git")
    run(*git, f"--work-tree={ROOT}", "add", ".", cwd=ROOT)
    run(*git, f"--work-tree={ROOT}", "commit", "-qm", "All", cwd=ROOT)
    # Unoptimised, since this compiles the whole library again.
    environment = {"CFLAGS": "-O0", "BUILD": "build", "MAKEFLAGS": ""}
    url = f"git+file://{tmp_path}/source.git"
    run(*PIP_INSTALL, "--target", tmp_path / "site", url, env=environment, timeout=1800)
    assert_package_reads_the_trace(tmp_path / "site")
