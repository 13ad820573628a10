"""record -A with agent: our own peers, and stock in either role.

Both ends share one kernel. So the recorder keeps to the instance "host", and leaves the top
buffer, where markers land, to the agent.
"""

import json
import re
import struct

import pytest
from harness import ours, stock
from harness.network import TRACE_REQ, message
from harness.peers import DIALOGUE, OURS_THEN_STOCK, marks, run, slow

# Stock's agent starts tracing only after its recorder has run the command.
AWAIT_AGENT = """sh -c 'until grep -q sched $T/set_event && grep -q 1 $T/tracing_on; do
    sleep 0.1; done; exec "$@"' -"""
RECORD_BOTH = "record -o both.dat -B host -C mono -e sched_process_exec"
# Emulation can keep a peer quiet for longer than the default allows.
PATIENCE = {"trace-cmd": "--retry-time 60", "stock": ""}
AGENT_OPTIONS = "-C tai -e sched_process_fork"


def clock_samples(path):
    return int(re.search(r"(\d+) \[samples count", stock("dump", "--options", path).out)[1])


def assert_on_one_clock(host, agent):
    """The agent traces with `tai`, which is decades ahead of the recorder's `mono`."""
    for reader in (ours, stock):
        shown = reader("report", "-i", host, "-i", agent).out
        assert re.findall(r"turn (\d)", shown) == list("0123456789")
    assert marks(agent) == list(range(1000))


@pytest.mark.parametrize(
    ("recorder", "agent"),
    [slow("trace-cmd", "trace-cmd"), slow("stock", "trace-cmd"), ("trace-cmd", "stock")],
)
@pytest.mark.new_stock_too
def test_host_and_agent_report_together_on_one_clock(guest, recorder, agent):
    serving = "serve_stock agent" if agent == "stock" else "serve_ours agent -p $PORT"
    run(
        guest,
        f"""
        {serving} -N 127.0.0.1
        {recorder} {RECORD_BOTH} {PATIENCE[recorder]} -A 127.0.0.1:$PORT {AGENT_OPTIONS} \
            {AWAIT_AGENT if agent == "stock" else ""} {DIALOGUE}
        """,
    )
    host, remote = guest.fetch("both.dat"), guest.fetch("both-127.0.0.1.dat")
    assert_on_one_clock(host, remote)
    assert clock_samples(remote) <= 2
    assert "sched_process_fork" in ours("report", remote).out
    assert "sched_process_fork" not in ours("report", host).out


@pytest.mark.long
def test_a_keyed_agent_resumes_after_a_cut_and_a_name_is_only_a_label(guest):
    run(
        guest,
        f"""
        modprobe tcp_diag
        trace-cmd keygen key
        serve_ours agent -p $PORT --key key
        fails trace-cmd {RECORD_BOTH} -A 127.0.0.1:$PORT -e sched true 2>plain.log
        grep -q -e --key plain.log
        trace-cmd {RECORD_BOTH} --key key --tsync-interval 200 \
            -A 127.0.0.1:$PORT --name guest {AGENT_OPTIONS} sh -c '
                ss -tK dport = $0 >&2
                until grep -q resumed server.log; do sleep 0.1; done; exec "$@"' $PORT {DIALOGUE}
        """,
    )
    remote = guest.fetch("both-guest.dat")
    assert_on_one_clock(guest.fetch("both.dat"), remote)
    assert clock_samples(remote) > 4, "connecting twice and ending make three"


@pytest.mark.long
def test_without_time_sync_the_agents_times_stay_its_own(guest):
    run(
        guest,
        f"""
        serve_ours agent -p $PORT --allow 127.0.0.0/8
        trace-cmd {RECORD_BOTH} --tsync-interval -1 -A 127.0.0.1:$PORT {AGENT_OPTIONS} markers 1
        """,
    )
    event = ours("report", "--format", "json", guest.fetch("both-127.0.0.1.dat")).lines[-1]
    assert json.loads(event)["ts"] > 10**18


def test_a_recorder_may_trace_nothing_but_its_agent(guest):
    run(
        guest,
        """
        serve_ours agent -N 127.0.0.1 -p $PORT
        trace-cmd record -A 127.0.0.1:$PORT -e sched_process_exec true
        """,
    )
    assert "/true" in ours("report", guest.fetch("trace-127.0.0.1.dat")).out
    assert ours("report", guest.fetch("trace.dat")).lines == ["cpus=2"]


@pytest.mark.long
@pytest.mark.new_stock_too
def test_the_recording_options_that_stock_passes_on_are_honoured(guest):
    threads = run(
        guest,
        """
        serve_ours agent -N 127.0.0.1 -p $PORT
        stock record --tsync-interval -1 -A 127.0.0.1:$PORT -e sched_process_exec \
            -s 500 -r 7 -q --date ps -Lo rtprio,comm -p $server
        """,
    ).out
    assert re.search(r"7 trace-agent", threads)
    event = ours("report", "--format", "json", guest.fetch("trace-127.0.0.1.dat")).lines[-1]
    assert json.loads(event)["ts"] > 10**18


def test_an_agent_explains_its_refusals_and_goes_on_serving(guest):
    said = run(
        guest,
        f"""
        fails trace-cmd agent --bind 127.0.0.1 -p 7001 2>&1
        trace-cmd agent -D -N 127.0.0.2 -p 7002 -l strict.log
        fails trace-cmd {RECORD_BOTH} -A 127.0.0.1:7002 -e sched true 2>&1
        kill $(</var/run/trace-cmd-agent.pid)
        serve_ours agent -N 127.0.0.1 -p $PORT
        fails trace-cmd {RECORD_BOTH} -A 127.0.0.1:$PORT -e sched_swich true 2>&1
        fails trace-cmd {RECORD_BOTH} -A 127.0.0.1:$PORT -e sched ./absent 2>&1
        fails ls both*
        trace-cmd {RECORD_BOTH} -A 127.0.0.1:$PORT -e sched_process_fork \
            trace-cmd record -B second -e sched_process_exit -A 127.0.0.1:$PORT -e irq true 2>&1
        wait_for sh -c '! grep -q sched $T/set_event'
        """,
    ).out
    for words in ("an allowed client", "not allowed", "sched_switch", "absent", "busy"):
        assert words in said


def stock_request(*words):
    value = struct.pack(">I", len(words)) + b"".join(word.encode() + b"\0" for word in words)
    return message(TRACE_REQ, bytes(16), struct.pack(">II", 0, len(value)) + value)


def test_an_agent_runs_no_command_and_writes_no_path_for_a_peer(guest):
    refusals = {
        "touch owned": "does not take 'touch'",
        "-o owned": "does not take '-o'",
        "-e sched -ik": "does not take '-k'",
        "-B ../../../../tmp/work/owned -e sched": "name of a buffer",
        "-e sched -O ../tracing_on": "../tracing_on",
    }
    for number, words in enumerate(refusals):
        (guest.share / f"request{number}").write_bytes(stock_request(*words.split()))
    answers = run(
        guest,
        """
        serve_ours agent -N 127.0.0.1 -p $PORT
        for request in $SHARE/request?; do
            exec 3<>/dev/tcp/127.0.0.1/$PORT
            cat $request >&3
            timeout 60 cat <&3
            exec 3<&-
            echo @@
        done
        test ! -e owned
        """,
    ).out.split("@@")
    for refusal, answer in zip(refusals.values(), answers[:-1], strict=True):
        assert refusal in answer


@pytest.mark.parametrize("agent", ["trace-cmd", "stock"])
@pytest.mark.long
def test_a_stalled_agent_delays_the_end_only_by_the_retry_time(guest, agent):
    said = run(
        guest,
        f"""
        serve {agent} agent -N 127.0.0.1 -p $PORT; wait_for listening $PORT
        trace-cmd {RECORD_BOTH} --retry-time 4 -A 127.0.0.1:$PORT -e sched_process_fork \
            sh -c "kill -STOP -$server"
        """,
        status=1,
    ).err
    assert re.search(r"agent 127.0.0.1: .*idle for [2-9]\.\d s", said)
    assert "trying to resume" in said or agent == "stock"
    ours("verify", guest.fetch("both.dat"))


@pytest.mark.long
def test_a_killed_recorder_frees_the_agent_and_a_killed_agent_fails_the_recorder(guest):
    said = run(
        guest,
        f"""
        serve_ours agent -N 127.0.0.1 -p $PORT
        trace-cmd {RECORD_BOTH} -A 127.0.0.1:$PORT -e sched_process_fork sh -c 'kill -9 $PPID' || :
        says server.log 'gone away'
        wait_for test ! -e $T/instances/host
        trace-cmd {RECORD_BOTH} --retry-time 2 -A 127.0.0.1:$PORT -e sched_process_fork sh -c "
            markers 100
            until trace-cmd report both-127.0.0.1.dat 2>&1 | grep -q 'mark 99'; do sleep 0.1; done
            kill -9 $server"
        """,
        status=1,
    ).err
    assert "cut short" in said
    assert marks(guest.fetch("both-127.0.0.1.dat")) == list(range(100))


# test_kvm.py's real guest has one CPU. These stand in for QEMU's process, its ports and
# KVM's debugfs; the "guest" is this kernel, over the vsock loopback.
PRETEND_GUEST = """
modprobe vsock_loopback
(exec -a qemu-system-x86_64 sh -c 'printf "CPU 1/KVM" >/proc/self/comm; sleep 600; :' \
    -name guest=builder,debug-threads=on -device vhost-vsock-pci,guest-cid=1) &
qemu=$!
wait_for grep -q KVM /proc/$qemu/comm
trap 'rm -rf /var/lib/trace-cmd /dev/virtio-ports' EXIT
export TRACE_CMD_AGENT_ALLOW=1
"""


@pytest.mark.long
@pytest.mark.parametrize(("recorder", "agent"), OURS_THEN_STOCK)
def test_pages_travel_through_a_guests_fifos(guest, recorder, agent):
    run(
        guest,
        f"""{PRETEND_GUEST}
        mkdir -p /var/lib /dev/virtio-ports
        trace-cmd setup-guest -c 2 builder
        for cpu in 0 1; do
            mkfifo /dev/virtio-ports/trace-pipe-cpu$cpu
            exec {{port}}<>/dev/virtio-ports/trace-pipe-cpu$cpu
            tee -a carried <&$port 1<>/var/lib/trace-cmd/virt/builder/trace-pipe-cpu$cpu.out &
        done
        serve {agent} agent; await_vsock
        {recorder} {RECORD_BOTH} {PATIENCE[recorder]} -A builder@1 {AGENT_OPTIONS} \
            {AWAIT_AGENT if agent == "stock" else ""} {DIALOGUE}
        grep -q 'mark 999' carried
        """,
    )
    assert_on_one_clock(guest.fetch("both.dat"), guest.fetch("both-builder.dat"))


@pytest.mark.long
def test_a_guest_is_found_by_name_and_no_fifos_keeps_to_vsock(guest):
    qemu = run(
        guest,
        f"""{PRETEND_GUEST}
        mkdir -p /var/lib
        trace-cmd setup-guest -c 2 builder
        serve_ours agent
        trace-cmd {RECORD_BOTH} --no-fifos -A builder {AGENT_OPTIONS} {DIALOGUE}
        echo $qemu
        """,
    ).lines[-1]
    host, remote = guest.fetch("both.dat"), guest.fetch("both-builder.dat")
    assert_on_one_clock(host, remote)
    assert re.search(rf"\b1 +{qemu}\b", stock("dump", "--options", host).out)
    assert "read events" in ours("report", "--stat", remote).out, "only our protocol has these"


@pytest.mark.long
@pytest.mark.parametrize("agent", ["trace-cmd", "stock"])
def test_kvm_sync_stores_the_hypervisors_offset(guest, agent):
    said = run(
        guest,
        f"""{PRETEND_GUEST}
        mount -t tmpfs kvm /sys/kernel/debug
        trap 'umount /sys/kernel/debug' EXIT
        for apic_id in 0 4; do
            mkdir -p /sys/kernel/debug/kvm/$qemu-9/vcpu$apic_id
            echo -1000000 >/sys/kernel/debug/kvm/$qemu-9/vcpu$apic_id/tsc-offset
        done
        serve {agent} agent; await_vsock
        trace-cmd record --verbose=debug -o both.dat -B host -C x86-tsc -e sched_process_exec \
            --retry-time 60 -A builder -e sched_process_fork {AWAIT_AGENT} markers 1
        """,
    ).err
    remote = guest.fetch("both-builder.dat")
    shifted, raw = (
        json.loads(ours("report", "--format", "json", *flag, remote).lines[-1])["ts"]
        for flag in ([], ["--raw-ts"])
    )
    assert "by kvm" in said and shifted - raw == 1_000_000


@pytest.mark.long
@pytest.mark.parametrize(("recorder", "agent"), OURS_THEN_STOCK)
def test_a_guest_traces_its_host_through_a_proxy(guest, recorder, agent):
    run(
        guest,
        f"""{PRETEND_GUEST}
        serve {agent} agent -P 1; await_vsock
        {recorder} {RECORD_BOTH} {PATIENCE[recorder]} \
            --proxy 1 {AGENT_OPTIONS} {AWAIT_AGENT} markers 1000
        """,
    )
    own, machine = guest.fetch("both.dat"), guest.fetch("both-1.dat")
    assert marks(machine) == marks(machine, stock) == list(range(1000))
    times = [
        json.loads(ours("report", "--format", "json", file).lines[-1])["ts"]
        for file in (own, machine)
    ]
    assert abs(times[0] - times[1]) < 60 * 10**9


def test_setup_guest_makes_fifos_and_attaches_them_through_virsh(guest):
    shown = guest.run(
        """
        mkdir -p /var/lib bin
        trap 'rm -rf /var/lib/trace-cmd' EXIT
        printf '#!/bin/sh\\n[ $1 = vcpucount ] && echo 3 || { echo "$@"; cat; } >>attached\\n' \
            >bin/virsh
        chmod +x bin/virsh
        PATH=$PWD/bin:$PATH trace-cmd setup-guest -p 0640 -g daemon -a builder
        trace-cmd setup-guest -c 1 ../escape && exit 1
        stat -c '%A %G %n' /var/lib/trace-cmd/virt/builder/*
        cat attached
        """
    ).out
    assert len(re.findall(r"prw-r----- daemon .*/trace-pipe-cpu[012]\.(in|out)\n", shown)) == 6
    assert shown.count("attach-device --config builder") == 3
    assert "<source path='/var/lib/trace-cmd/virt/builder/trace-pipe-cpu2'/>" in shown
