"""The two promises, against release 0.1 as it is in the repository's history."""

import os
import re
import shutil
import sys
from pathlib import Path

import pytest
from harness import BUILD, FIXTURES, ROOT, TRACE_CMD, manual, ours, run
from harness.clients import OUR_LIBRARY, compile_c, pkg_config
from harness.scenes import records

RELEASE = "05e6a6e50a2329601bc66204bffbff6fa3641452"


@pytest.fixture(scope="module")
def release(tmp_path_factory):
    archive = run("git", "-C", ROOT, "archive", RELEASE, status=None)
    if archive.status:
        pytest.skip("needs the repository's history")
    folder = tmp_path_factory.mktemp("release")
    run("tar", "-xC", folder, input=archive.raw)
    return folder


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```$", page.read_text(), re.M | re.S)


def in_fresh_folder(name, *words, **options):
    Path(name).mkdir()
    shutil.copy(FIXTURES / "demo.dat", Path(name, "trace.dat"))
    return run(*words, cwd=name, **options)


def examples(release):
    pages = sorted(release.glob("Documentation/man/trace-cmd*.1.md"))
    return {page.stem: manual.examples(page) for page in pages}


def test_the_offline_examples_of_its_manual_run(release):
    path = {"PATH": f"{TRACE_CMD.parent}:{os.environ['PATH']}"}
    scripts = {name: text for name, text in examples(release).items() if manual.is_offline(text)}
    assert len(scripts) > 15
    for name, script in scripts.items():
        in_fresh_folder(name, "bash", "-ec", script, env=path)


def test_its_programs_in_c_run_when_built_with_its_headers(release):
    headers = release / "lib/tracecmd/include"
    flags = [f"-I{headers}", f"-I{headers}/trace-cmd", f"-L{BUILD}/lib", "-ltracecmd"]
    pages = [page for page in release.glob("Documentation/man/*.3.md") if "record" not in page.name]
    programs = [text for page in pages for text in blocks(page, "c") if "main(" in text]
    assert len(programs) > 4
    for number, text in enumerate(programs):
        Path("old.c").write_text(text)
        program = compile_c("old.c", Path("old").absolute(), *flags, *pkg_config("libtracefs"))
        in_fresh_folder(f"run{number}", program, env=OUR_LIBRARY)


@pytest.mark.parametrize("page", ["python.md", "analyses.md"])
def test_its_programs_in_python_run(release, page):
    offline = blocks(release / "Documentation" / page, "python")
    code = "\n".join(text for text in offline if "record(" not in text and "Fleet" not in text)
    ours_first = {"PYTHONPATH": str(BUILD / "python"), "MPLBACKEND": "agg"}
    assert in_fresh_folder("run", sys.executable, "-c", code, env=ours_first).out


def python_example(release, word):
    [text] = [
        text for text in blocks(release / "Documentation/python.md", "python") if word in text
    ]
    return text


@pytest.mark.long
def test_its_fleet_example_runs(release):
    Path("example.py").write_text(python_example(release, "Fleet("))
    shutil.copy(FIXTURES / "demo.dat", "trace.dat")
    ours("split", "-F", "sched_switch", "-o", "sched.dat")
    done = run(sys.executable, "example.py", env={"PYTHONPATH": str(BUILD / "python")})
    switches = sum(row.get("event") == "sched_switch" for row in records("trace.dat"))
    assert re.search(rf"^demo +{2 * switches}$", done.out, re.M)
    assert list(Path("dataset/host=demo/event=sched_waking").glob("*.parquet"))


@pytest.mark.long
def test_its_example_of_recording_from_python_runs(guest, release):
    (guest.share / "old.py").write_text("import tracecmd\n" + python_example(release, "record("))
    done = guest.run(f"PYTHONPATH={BUILD}/python /usr/bin/python3 -B $SHARE/old.py")
    assert done.lines == ["1 0"]


@pytest.mark.long
def test_the_live_examples_of_its_manual_run(guest, release):
    for script in examples(release).values():
        if not manual.is_offline(script):
            guest.reset()
            guest.run(f"mkdir -p /var/lib; cp $ROOT/utest/fixtures/demo.dat trace.dat\n{script}")


@pytest.mark.long
def test_what_it_stores_opens_whole(guest, release):
    run(
        "make",
        "-C",
        release,
        "-j2",
        "CFLAGS=-O0",
        "build/bin/trace-cmd",
        env={"MAKEFLAGS": "", "WERROR": "", "BUILD": "build"},
        timeout=3600,
    )
    old = shutil.copy(release / "build/bin/trace-cmd", guest.share / "old")
    names = guest.run("""
        cp $SHARE/old .; mkdir made; cd made
        what='-e sched -B two -e irq --probe syscall:openat'
        ../old record $what -o plain.dat ls / >&2
        ../old record $what -o six.dat --file-version 6 ls / >&2
        ../old record $what -o linked.dat --layout linked --symbols used ls / >&2
        ../old record $what -o turn.dat --rotate 1s sleep 2.5 >&2
        ../old record $what -o killed.dat sh -c 'sleep 3; kill -9 $PPID' >&2 || :
        ../old split -i plain.dat -F sched_switch -o piece.dat
        ../old merge -o merged.dat plain.dat linked.dat
        ls *.dat*
    """).lines
    assert len(names) >= 8
    for name in names:
        path = guest.fetch(f"made/{name}")
        then = run(old, "report", "--format", "csv", path).lines
        assert ours("report", "--format", "csv", path).lines == then and records(path), name
    run(old, "keygen", "old.key")
    shutil.copy("old.key", guest.share)
    guest.run("""
        set -m; install -m 600 $SHARE/old.key key; mkdir got
        trace-cmd listen -p 7099 -d got --key key >log 2>&1 & wait_for grep -q listening log
        ./old send -N 127.0.0.1:7099 --key key made/plain.dat; ls got/*.dat
    """)
