"""Speculation while recording, and the latency analysis of a real delay."""

import json
import re

import pytest
from harness import ours, stock
from harness.scenes import records

FAILING = "--begin sys_enter_openat --commit 'sys_exit_openat:ret<0' --discard sys_exit_openat"


def calls(path):
    """The functions entered, in order."""
    return [line["symbols"]["func"] for line in records("-F", "funcgraph_entry", path)]


def in_order(wanted, found):
    rest = iter(found)
    return all(name in rest for name in wanted)


@pytest.mark.kernels("6.1", "6.12")
def test_of_a_thousand_opens_the_file_holds_the_two_failing_call_flows(guest):
    guest.run(
        f"trace-cmd record -b 60M -p function_graph -e syscalls {FAILING} -F known_calls opens"
    )
    path = guest.fetch("trace.dat")
    lines = records(path)
    syscalls = [
        (line["event"], line["fields"].get("ret")) for line in lines if line["system"] != "ftrace"
    ]
    assert syscalls == [("sys_enter_openat", None), ("sys_exit_openat", -2)] * 2
    assert (lines[0]["event"], lines[-1]["event"]) == ("sys_enter_openat", "sys_exit_openat")
    assert calls(path).count("do_filp_open") == 2
    assert stock("report", path).out.count("do_filp_open") == 2
    assert re.search(r"-> do_filp_open.*<- do_filp_open", ours("report", "--flow", path).out, re.S)


def test_stream_prints_only_the_committed_calls(guest):
    result = guest.run(f"trace-cmd stream -e syscalls {FAILING} -F known_calls opens")
    assert re.findall(r"sys_\w+", result.out) == ["sys_enter_openat", "sys_exit_openat"] * 2
    assert "2 committed" in result.err


@pytest.mark.kernels("6.1", "6.12")
def test_a_packets_path_is_shown_both_ways(guest):
    # Under emulation, patching every function in the kernel takes half a minute.
    functions = "__sys_sendto udp_* ip_* __dev_queue_xmit loopback_xmit net_rx_action sock_def_*"
    graph = "-p function_graph " + " ".join(f"-l '{name}'" for name in functions.split())
    guest.run(f"""
        ip link set lo up
        trace-cmd record {graph} -o send.dat --begin __sys_sendto --commit loopback_xmit \
            --discard __sys_sendto:return -F known_calls udp
        trace-cmd record {graph} -o receive.dat --begin net_rx_action \
            --commit sock_def_readable --discard net_rx_action:return -F known_calls udp""")
    sent, received = calls(guest.fetch("send.dat")), calls(guest.fetch("receive.dat"))
    assert (sent[0], sent[-1], sent.count("__sys_sendto")) == ("__sys_sendto", "loopback_xmit", 1)
    assert in_order(["udp_sendmsg", "ip_output", "__dev_queue_xmit"], sent)
    assert (received[0], received[-1]) == ("net_rx_action", "sock_def_readable")
    assert in_order(["ip_rcv", "udp_rcv"], received)
    assert "udp_sendmsg" not in received and "ip_rcv" not in sent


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
