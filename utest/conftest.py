"""Fixtures for all tests.

A test that takes `guest` runs on kernel 6.12, or on those that its `kernels` mark names. A name
such as "7+unstable" adds that Debian suite's userland. Each guest boots once. A test that sets
event filters or triggers by hand removes them itself, or calls guest.stop().
"""

import contextlib
import os
import sys

import pytest
from harness import BUILD, Guest, debian_tree

DEFAULT_KERNEL = "6.12"

# Only the default build has the tests' Python beside it, where `trace-cmd sql` looks.
if not (BUILD / "pyenv").exists():
    os.environ.setdefault("TRACE_CMD_PYTHON", sys.executable)


def pytest_addoption(parser):
    parser.addoption("--kernel", help="run guest tests only on this kernel")


def kernel_of(item):
    return item.callspec.params.get("guest", "") if hasattr(item, "callspec") else ""


def pytest_generate_tests(metafunc):
    if "guest" in metafunc.fixturenames:
        mark = metafunc.definition.get_closest_marker("kernels")
        kernels = mark.args if mark else [DEFAULT_KERNEL]
        if metafunc.definition.get_closest_marker("new_stock_too"):
            kernels = [*kernels, pytest.param("7+unstable", marks=pytest.mark.long)]
        metafunc.parametrize("guest", kernels, indirect=True)


def pytest_collection_modifyitems(config, items):
    only = config.getoption("--kernel")
    if only:
        config.hook.pytest_deselected(items=[i for i in items if kernel_of(i) not in ("", only)])
        items[:] = [item for item in items if kernel_of(item) in ("", only)]
    items.sort(key=kernel_of)


@pytest.fixture(scope="session")
def booted_guests():
    with contextlib.ExitStack() as running:
        yield running, {}


@pytest.fixture
def guest(request, booted_guests):
    """A guest with a clean tracefs and an empty working folder."""
    running, guests = booted_guests
    if request.param in guests:
        guests[request.param].reset()
    else:
        running.close()
        guests.clear()
        kernel, _, suite = request.param.partition("+")
        root = debian_tree(suite) if suite else None
        guests[request.param] = running.enter_context(Guest(kernel, root=root))
    return guests[request.param]


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    """Every test starts in an empty folder of its own."""
    monkeypatch.chdir(tmp_path)
