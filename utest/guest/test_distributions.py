"""Set-up, the demo, the build and the tests on systems other than the one they run on."""

import os
import sys
from pathlib import Path

import pytest
from harness import BUILD, ROOT, Guest, run, run_in_tree
from harness.debian import minimal_tree

SETUP = ROOT / ".ci/setup"
DEBIAN = "ID=debian"
HOURS = 3600


def packages(purpose, system=DEBIAN):
    Path("os-release").write_text(system + "\n")
    release = {"OS_RELEASE": str(Path("os-release").absolute())}
    return run(SETUP, "--list", purpose, env=release).lines


def make_in(suite, purpose, *words):
    """Run make on a system that has only what set-up installs for that purpose."""
    tree = minimal_tree(suite, *packages(purpose))
    build = os.path.relpath(BUILD / suite, ROOT)
    command = ["make", "-C", ROOT, f"BUILD={build}", "WERROR=1", *words]
    done = run_in_tree(tree, *command, env={"MAKEFLAGS": ""}, timeout=3 * HOURS)
    assert "warning:" not in done.err and "Installing with apt-get" not in done.out
    return done


def test_set_up_names_each_distributions_own_packages():
    debian = set(packages("test"))
    ubuntu = set(packages("test", "ID=ubuntu\nID_LIKE=debian"))
    fedora = packages("test", "ID=fedora")
    assert debian ^ ubuntu == {"chromium", "debian-archive-keyring"}
    assert "pkgconfig(libtracefs)" in fedora
    assert [name for name in fedora if name.endswith("-dev") or "qemu" in name] == []


def test_a_test_that_can_get_no_guest_says_why(tmp_path):
    Path("bin").mkdir()
    Path("bin/uname").write_text("#!/bin/sh\necho riscv64\n")
    Path("bin/uname").chmod(0o755)
    elsewhere = {"PATH": f"{tmp_path}/bin:{os.environ['PATH']}"}
    test = [sys.executable, "-m", "pytest", ROOT / "utest/guest/test_harness.py"]
    skipped = run(*test, env=elsewhere | {"REQUIRE_ALL": ""}).out
    assert "no guest can run here" in skipped and "must be x86-64" in skipped
    run(*test, env=elsewhere | {"REQUIRE_ALL": "1"}, status=1)


@pytest.mark.long
@pytest.mark.parametrize("suite", ["bookworm", "trixie"])
def test_the_demo_records_on_a_fresh_debian(suite):
    shown = make_in(suite, "demo", "demo").out
    assert "guest# trace-cmd why" in shown and "bundled recording" not in shown
    assert "Cause:" in shown and "why.html" in shown


@pytest.mark.long
def test_debian_13_builds_without_warnings_and_passes_the_tests():
    assert " passed" in make_in("trixie", "test", "test", "PYTEST_FLAGS=").out


@pytest.mark.long
@pytest.mark.parametrize("suite", ["bookworm", "trixie"])
def test_the_packages_install_on_a_fresh_debian_and_answer(suite, tmp_path):
    if os.geteuid():
        pytest.skip("needs root, to install in a tree")
    root = tmp_path / "root"
    run("cp", "-a", minimal_tree(suite, "kmod", "procps", "iproute2", "mount"), root)
    make_in(suite, "deb", "deb", f"DEB_DIR={root}/tmp")
    install = "apt-get -qq update && apt-get -qq install -y --no-install-recommends /tmp/*.deb"
    enter = """cp /etc/resolv.conf /etc/hosts "$0/etc"; mount --rbind /dev "$0/dev"
        exec chroot "$0" sh -ec "$1" """
    quiet = {"DEBIAN_FRONTEND": "noninteractive"}
    run("unshare", "--mount", "sh", "-ec", enter, root, install, env=quiet, timeout=HOURS)
    with Guest("6.12", root=root) as guest:
        shown = guest.run("""
            /usr/bin/trace-cmd why -- sleep 2
            /usr/bin/trace-cmd report -F sched_process_exec
            python3 -c 'import tracecmd as t; print(t.__file__, bool([*t.Trace("trace.dat")]))'
        """).out
    assert "woken by a timer" in shown and "/sleep" in shown
    assert "/usr/lib/python3/dist-packages/tracecmd/__init__.py True" in shown
