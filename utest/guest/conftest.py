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


@pytest.fixture
def few_symbols_for_sampling(guest):
    """The same, with the one that a profile needs."""
    guest.run(
        """
        [ -s /tmp/timer ] || grep -m1 -B20 ' perf_swevent_hrtimer$' /proc/kallsyms >/tmp/timer
        mount -n --bind /tmp/timer /proc/kallsyms
        """
    )
    yield
    guest.run("umount -nl /proc/kallsyms")
