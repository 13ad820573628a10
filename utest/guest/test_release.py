"""What `make deb` and `make static` give, used away from the checkout and the build."""

import re
import shutil
from pathlib import Path

from harness.clients import compile_c, make, pkg_config, static_binary
from harness.examples import code_blocks
from harness.process import ours, run

RECORD = "record -e sched_process_exec -o execs.dat"
EXECS = """
import tracecmd
execs = tracecmd.Trace("trace.dat", "sched_process_exec")
print(tracecmd.__file__, *(event["filename"] for event in execs))
"""


def assert_apt_would_swap_them_for_debians(packages):
    """Nothing is installed: that would replace the peer that the other tests compare with."""
    plan = run("apt-get", "install", "--simulate", *packages).out
    removed = set(re.findall(r"^Remv ([^ :]+)", plan, re.M))
    assert removed <= {"trace-cmd", "libtracecmd1", "libtracecmd-dev"}
    assert len(re.findall(r"^Inst \S*tracereel", plan, re.M)) == len(packages)


def assert_it_replaces_the_present_owners_of_its_files(package):
    listing = run("dpkg-deb", "--contents", package).out
    files = re.findall(r"^[^d].*? \.(/\S+)", listing, re.M)
    owners = {line.split(":")[0] for line in run("dpkg", "--search", *files, status=None).lines}
    declared = run("dpkg-deb", "--field", package, "Package", "Replaces").out
    assert owners <= set(re.split(r"[,\s]+", declared))


def assert_it_stands_in_for_debians_newest(package):
    for version in re.findall(r"= (\S+)\)", run("dpkg-deb", "--field", package, "Provides").out):
        run("dpkg", "--compare-versions", version, "ge", "3.4-2")


def assert_a_c_program_reads_the_trace(root):
    (config,) = root.glob("usr/lib/*/pkgconfig")
    libdir = config.parent
    flags = pkg_config("libtracecmd", env={"PKG_CONFIG_PATH": str(config)})
    Path("example.c").write_text(code_blocks("man/libtracecmd-compat.3.md", "c")[0])
    paths = [f"-I{root}/usr/include", f"-I{root}/usr/include/trace-cmd", f"-L{libdir}"]
    program = compile_c("example.c", Path("example").absolute(), *paths, *flags)
    packaged = {"LD_LIBRARY_PATH": str(libdir)}
    assert f"{libdir}/libtracecmd.so.1 " in run("ldd", program, env=packaged).out
    assert run(program, env=packaged).lines


def test_the_debian_packages_record_and_read(guest, tmp_path):
    make("deb", f"DEB_DIR={tmp_path}/deb", timeout=900)
    packages = sorted(tmp_path.glob("deb/*.deb"))
    assert len(packages) == 4
    assert_apt_would_swap_them_for_debians(packages)
    root = tmp_path / "root"
    for package in packages:
        assert_it_replaces_the_present_owners_of_its_files(package)
        assert_it_stands_in_for_debians_newest(package)
        run("dpkg-deb", "--extract", package, root)
    command = root / "usr/bin/trace-cmd"

    shutil.copy(command, guest.share / "packaged")
    guest.run(f"cp $SHARE/packaged . && ./packaged {RECORD} -e sched_switch /bin/true")
    shutil.copy(guest.fetch("execs.dat"), "trace.dat")

    report = run(command, "report").out
    assert "filename=/bin/true" in report and report == ours("report").out
    assert_a_c_program_reads_the_trace(root)
    site = root / "usr/lib/python3/dist-packages"
    found = run("/usr/bin/python3", "-c", EXECS, env={"PYTHONPATH": str(site)}).out
    assert found.split() == [str(site / "tracecmd/__init__.py"), "/bin/true"]


def test_the_static_binary_records_and_reports_with_no_other_file_around(guest):
    shutil.copy(static_binary(), guest.share / "static")
    report = guest.run(f"""
        mkdir -p device/{{dev,proc,sys,run}} && cp $SHARE/static device/trace-cmd
        unshare --mount bash -ec '
            for folder in dev proc sys; do mount --rbind /$folder device/$folder; done
            chroot device /trace-cmd {RECORD} /trace-cmd version >&2
            chroot device /trace-cmd report execs.dat'
    """).out
    assert "filename=/trace-cmd" in report
    assert report == ours("report", guest.fetch("device/execs.dat")).out
