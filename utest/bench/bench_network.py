"""Delivery to a listener on loopback, against recording the same pages to a file."""

import shutil

from bench import inputs
from harness import PROGRAMS, TRACE_CMD, ours, run
from harness.network import Listener, Relay

FEED = PROGRAMS / "feed_recorder"


def bench_loopback(bench):
    trace, key = inputs.mixed(bench), bench.scratch / "bench.key"
    run(FEED, trace, bench.scratch / "pages")
    pages = sorted(bench.scratch.glob("pages.*"))
    ours("keygen", key)

    local = bench.time(FEED, trace, "pages", "fed.dat")
    with Listener(folder=bench.scratch / "received") as listener:
        remote = bench.time(FEED, trace, "pages", "fed.dat", listener.address)
        plain = bench.time(TRACE_CMD, "send", "--verbose=warning", "-N", listener.address, trace)
        with Relay(listener.port) as relay:
            run(FEED, trace, "pages", "fed.dat", relay.address, cwd=bench.scratch)
    with Listener("--key", key, folder=bench.scratch / "received") as listener:
        keyed = bench.time(
            TRACE_CMD, "send", "--verbose=warning", "-N", listener.address, trace, "--key", key
        )

    bench.speedup("record to a listener, against to a file", local, remote, at_least=0.8)
    # Stock sends every page as it is; its metadata is left out, to its advantage.
    share = len(relay.carried) / sum(path.stat().st_size for path in pages)
    bench.row("  bytes on the wire, against stock's", share, at_most=0.333)
    bench.speedup("send with a key, against without", plain, keyed)
    shutil.rmtree(listener.folder)
    for path in [*pages, *bench.scratch.glob("fed.dat*")]:
        path.unlink()
