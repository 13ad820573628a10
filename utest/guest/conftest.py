"""Fixtures for guest tests."""

import pytest


@pytest.fixture
def few_symbols(guest):
    """Under emulation, reading and packing all of kallsyms is most of a short recording's cost."""
    guest.run(
        "head -n 50 /proc/kallsyms >/tmp/symbols; mount -n --bind /tmp/symbols /proc/kallsyms"
    )
    yield
    guest.run("umount -nl /proc/kallsyms")
