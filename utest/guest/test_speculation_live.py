"""Speculation while recording, and the latency analysis of a real delay."""

import json
import re

import pytest
from harness import ours, stock
from harness.ftrace import both_kernels, every_kernel
from harness.scenes import records

FAILING = "--begin sys_enter_openat --commit 'sys_exit_openat:ret<0' --discard sys_exit_openat"


def calls(path, *options):
    """The functions entered, in order."""
    return [
        line["symbols"]["func"]
        for line in records(*options, path)
        if line["event"] == "funcgraph_entry"
    ]


def in_order(wanted, found):
    rest = iter(found)
    return all(name in rest for name in wanted)


def only(functions):
    """Under emulation, patching every function in the kernel takes half a minute."""
    return " ".join(f"-l '{name}'" for name in functions.split())


@every_kernel
@pytest.mark.parametrize(
    "options",
    [
        pytest.param(only("do_sys_openat2 path_openat filp_close"), id="few"),
        pytest.param("-b 60M", id="all", marks=pytest.mark.long),
    ],
)
def test_of_a_thousand_opens_the_file_holds_the_two_failing_call_flows(guest, options):
    guest.run(
        f"trace-cmd record -p function_graph {options} -e syscalls {FAILING} -F known_calls opens"
    )
    path = guest.fetch("trace.dat")
    lines = records(path)
    syscalls = [
        (line["event"], line["fields"].get("ret")) for line in lines if line["system"] != "ftrace"
    ]
    assert syscalls == [("sys_enter_openat", None), ("sys_exit_openat", -2)] * 2
    assert re.search(r"speculation: \d+ begun, 2 committed", ours("report", "--stat", path).out)
    assert (lines[0]["event"], lines[-1]["event"]) == ("sys_enter_openat", "sys_exit_openat")
    assert calls(path).count("path_openat") == 2
    assert stock("report", path).out.count("path_openat") == 2
    assert re.search(r"-> path_openat.*<- path_openat", ours("report", "--flow", path).out, re.S)


def test_stream_prints_only_the_committed_calls(guest):
    result = guest.run(
        f"trace-cmd stream -e 'sys_*_openat' -e 'sys_*_close' {FAILING} -F known_calls opens"
    )
    assert re.findall(r"sys_\w+", result.out) == ["sys_enter_openat", "sys_exit_openat"] * 2
    assert "2 committed" in result.err


@both_kernels
def test_a_packets_path_is_shown_both_ways(guest):
    functions = only("""__sys_sendto udp_sendmsg ip_output __dev_queue_xmit loopback_xmit
        net_rx_action ip_rcv udp_rcv sock_def_readable""")
    guest.run(
        f"ip link set lo up; trace-cmd record -p function_graph {functions} -F known_calls udp"
    )
    path = guest.fetch("trace.dat")
    sent, received = (
        calls(path, "--begin", first, "--commit", last, "--discard", f"{first}:return")
        for first, last in [
            ("__sys_sendto", "loopback_xmit"),
            ("net_rx_action", "sock_def_readable"),
        ]
    )
    assert (sent[0], sent[-1], sent.count("__sys_sendto")) == ("__sys_sendto", "loopback_xmit", 1)
    assert in_order(["udp_sendmsg", "ip_output", "__dev_queue_xmit"], sent)
    assert (received[0], received[-1]) == ("net_rx_action", "sock_def_readable")
    assert in_order(["ip_rcv", "udp_rcv"], received)
    assert "udp_sendmsg" not in received
    # The packet is received in a softirq that interrupts the call that sent it.
    whole = calls(path, "--begin", "__sys_sendto", "--commit", "__sys_sendto:return")
    assert "loopback_xmit" in whole and "ip_rcv" not in whole


def test_latency_names_a_planted_real_time_hog(guest):
    guest.run("trace-cmd record -e sched -e irq known_calls hog")
    path = guest.fetch("trace.dat")
    worst = json.loads(ours("latency", "--json", "--comm", "victim", path).out)["wakeup"]["worst"][
        0
    ]
    assert worst["latency"] > 250_000_000 and worst["cpu"] == 1
    assert (worst["meanwhile"][0]["comm"], worst["meanwhile"][0]["prio"]) == ("rt-hog", 49)
    assert worst["waker"]["pid"] == worst["meanwhile"][0]["pid"]
    assert re.search(r"meanwhile rt-hog-\d+ \(prio 49, real-time\)", ours("latency", path).out)
