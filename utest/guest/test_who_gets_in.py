"""Whom a listener and an agent take by default, and the disk that a listener leaves free."""

import re
import shutil

from harness import ours
from harness.datfile import Trace, busy_trace
from harness.peers import run


def test_a_listener_takes_loopback_until_it_is_told_otherwise(guest):
    said = run(
        guest,
        """
        ip addr add 192.0.2.1/32 dev lo
        trap 'ip addr del 192.0.2.1/32 dev lo' EXIT
        demo=$ROOT/utest/fixtures/demo.dat
        afar() { trace-cmd send -N 192.0.2.1:$PORT $demo 2>&1; }
        again() { kill $server; wait $server; rm server.log; serve_ours listen -p $PORT "$@"; }

        serve_ours listen -p $PORT
        trace-cmd send -N 127.0.0.1:$PORT $demo
        trace-cmd send -N "[::1]:$PORT" $demo
        fails afar
        says server.log 'would let'
        cat server.log
        again --allow 192.0.2.1; afar
        again --bind 0.0.0.0; afar
        export TRACE_CMD_LISTEN_ALLOW='198.51.100.0/24, 192.0.2.0/24'
        again; afar
        again --allow 127.0.0.1; fails afar >/dev/null
        fails grep 'open to the network' server.log
        ls *.dat | wc -l
        """,
    )
    assert said.out.count("; listen --allow 192.0.2.1 would let it in") == 2
    assert "only loopback senders are taken; for others" in said.out
    assert "open to the network" not in said.out and said.lines[-1] == "5"


def test_an_agent_on_vsock_refuses_local_users_until_it_is_told_otherwise(guest):
    said = run(
        guest,
        """
        modprobe vsock_loopback
        ask() { trace-cmd record -B host -e sched_process_exec --retry-time 60 \
            -A $1:$PORT -e sched_process_fork true 2>&1; }
        again() { kill $server; wait $server; rm server.log; serve_ours agent -p $PORT "$@"; }

        fails trace-cmd agent --allow any 2>&1
        serve_ours agent -p $PORT
        fails ask 1
        cat server.log
        again --vsock --allow 1; ask 1
        TRACE_CMD_AGENT_ALLOW=any again; ask 1
        """,
    ).out
    assert "only the host (CID 2) may trace this kernel; for others" in said
    assert "; agent --vsock --allow 1 would let it in" in said and "add --vsock" in said


def test_a_listener_leaves_its_disk_some_room(guest, tmp_path):
    trace = busy_trace(20000, trace=Trace(cpus=1)).write(tmp_path / "in.dat")
    shutil.copy(trace, guest.share)
    said = run(
        guest,
        """
        mkdir small; mount -t tmpfs -o size=20M small small
        trap 'umount -l small' EXIT
        free_kib() { df --output=avail small | tail -1; }
        head -c $((19 * 1024 - 100))K /dev/zero >small/other
        serve_ours listen -p $PORT -d small
        fails trace-cmd send -N 127.0.0.1:$PORT $SHARE/in.dat 2>&1
        echo free $(free_kib)
        cp $(ls -S small/*.dat | head -1) part.dat
        kill $server; wait $server; cat server.log; rm server.log
        serve_ours listen -p $PORT -d small --min-free 0
        trace-cmd send -N 127.0.0.1:$PORT $SHARE/in.dat
        echo free $(free_kib)
        """,
    ).out
    kept, used = map(int, re.findall(r"^free (\d+)", said, re.M))
    assert 1016 <= kept < 1124 and used < 1000
    assert "leaves the last 1048576 bytes" in said and "leaving 1 MiB of the disk free" in said
    assert "marker" in ours("report", guest.fetch("part.dat")).out
