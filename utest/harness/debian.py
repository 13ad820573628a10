"""Userlands of newer Debian releases, and upstream trace-cmd 3.4 from one of them."""

import functools
from pathlib import Path

from .paths import ROOT, ZEROED_MALLOC, unavailable
from .process import run

# Stock, and what our build and the guest's scripts need in order to run.
PACKAGES = (
    *("trace-cmd", "libtracecmd-dev", "libtraceevent-dev", "libtracefs-dev"),
    *(
        "libtraceevent1-plugin",
        "libzstd1",
        "libxxhash0",
        "zlib1g",
        "libdeflate0",
        "liblua5.4-0",
        "libssl3t64",
    ),
    *("libbpf1", "libdw1t64", "kmod", "procps", "iproute2", "mount"),
)


@functools.cache
def debian_tree(suite, *more_packages):
    """The folder of a cached "unstable" or "trixie" (Debian 13). Skips if it cannot be built.

    Building one takes about a minute and the network, so a test that uses it is `long`.
    """
    return minimal_tree(suite, *PACKAGES, *more_packages)


def minimal_tree(suite, *packages):
    """Like debian_tree(), with no packages but these."""
    done = run(ROOT / "utest/tools/debian-tree", suite, *packages, status=None, timeout=3600)
    if done.status == 125:
        unavailable(f"needs a Debian {suite} tree: {done.err.strip()[-500:]}")
    return Path(done.expect(0).out.strip())


def run_in_tree(tree, *words, **options):
    """Like run(), with the tree's /usr and /etc. For offline commands only."""
    return run(ROOT / "utest/tools/with-userland", tree, *words, **options)


def new_stock(*words, **options):
    """Debian unstable's trace-cmd on this machine: for offline commands only.

    It is `stock` in a guest whose root is debian_tree("unstable").
    """
    preload = f"LD_PRELOAD={ZEROED_MALLOC}"
    return run_in_tree(debian_tree("unstable"), "env", preload, "trace-cmd", *words, **options)


def new_stock_words():
    """The command line that starts that trace-cmd, for timing. None until its tree is built."""
    found = run(ROOT / "utest/tools/debian-tree", "--cached", "unstable", *PACKAGES, status=None)
    if found.status:
        return None
    return [ROOT / "utest/tools/with-userland", found.out.strip(), "trace-cmd"]
