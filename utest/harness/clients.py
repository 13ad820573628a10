"""Building C programs that use libtracecmd: ours, or Debian's."""

import os

import pytest

from .examples import code_blocks
from .paths import BUILD, ROOT
from .process import run

CLIENTS = ROOT / "utest/python/clients"
# With this in its environment, a program that was linked against Debian's library gets ours.
OUR_LIBRARY = {"LD_LIBRARY_PATH": str(BUILD / "lib")}


def make(*words, **options):
    """Run make in the checkout, on the build under test."""
    return run("make", "-C", ROOT, f"BUILD={os.environ.get('BUILD', 'build')}", *words, **options)


def static_binary():
    done = make("static", timeout=600, status=None)
    if "undefined reference to `eu_" in done.err:
        pytest.skip("this system's libelf.a lacks part of itself, as Debian 13's does")
    done.expect(0)
    return BUILD / "static/trace-cmd"


def pkg_config(*packages, env=None):
    return run("pkg-config", "--cflags", "--libs", *packages, env=env).out.split()


def compile_c(source, program, *flags):
    run("cc", "-O2", "-Wall", "-Werror", "-D_GNU_SOURCE", source, "-o", program, *flags)
    return program


def against_debian(source, folder):
    return compile_c(source, folder / source.stem, *pkg_config("libtracecmd"))


def against_ours(source, folder):
    headers = ROOT / "lib/tracecmd/include"
    return compile_c(
        source,
        folder / source.stem,
        f"-I{headers}",
        f"-I{headers}/trace-cmd",
        f"-L{BUILD}/lib",
        f"-Wl,-rpath,{BUILD}/lib",
        "-ltracecmd",
        *pkg_config("libtracefs"),
    )


def manual_examples(page, folder):
    """The programs in a manual page of the library, built."""
    programs = []
    for number, block in enumerate(code_blocks(f"man/{page}.3.md", "c")):
        source = folder / f"{page}-{number}.c"
        source.write_text(block)
        programs.append(against_ours(source, folder))
    return programs
