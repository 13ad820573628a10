"""record -N with listen: our own peers, and stock in either role."""

import json
import re

import pytest
from harness import ours, stock
from harness.peers import DIALOGUE, OURS_THEN_STOCK, marks, run, slow


def received(guest, pattern="trace.*:*.dat"):
    (name,) = guest.run(f"ls {pattern}").lines
    return guest.fetch(name)


def test_a_recording_arrives_whole_with_instances_names_and_statistics(guest):
    run(
        guest,
        """
        trace-cmd keygen key
        serve_ours listen -p $PORT --key key
        trace-cmd record -N 127.0.0.1:$PORT --key key -e sched_process_exec \
            -B extra -e sched_switch markers 50000
        test ! -e trace.dat
        fails grep 'open to the network' server.log
        """,
    )
    file = received(guest, "trace.localhost:*.dat")
    assert marks(file) == marks(file, stock) == list(range(50000))
    shown = ours("report", file).out
    assert re.search(r"markers-\d+ .* mark 7\n", shown)
    assert re.search("extra: .*sched_switch", shown)
    assert "read events" in ours("report", "--stat", file).out


def test_a_listener_open_to_the_network_warns_once_and_needs_no_root(guest):
    log = run(
        guest,
        """
        mkdir -m 777 box
        serve setpriv --reuid 65534 --regid 65534 --clear-groups trace-cmd listen -p $PORT -d box \
            --allow any
        says server.log listening
        trace-cmd record -N "[::1]:$PORT" -e sched_process_exec markers 10
        trace-cmd record -N 127.0.0.1:$PORT -e sched_process_exec markers 10
        says server.log 127.0.0.1.*wrote
        cat server.log
        """,
    ).out
    assert log.count("open to the network") == 1 and log.count(" wrote ") == 2


def test_merge_lines_up_machines_by_the_listeners_clock(guest):
    run(
        guest,
        f"""
        serve_ours listen -p $PORT
        trace-cmd record -N 127.0.0.1:$PORT -C tai -e sched_process_exec \
            trace-cmd record -N 127.0.0.1:$PORT -B host -C mono -e sched_process_exec {DIALOGUE}
        """,
    )
    files = [guest.fetch(name) for name in guest.run("ls trace.*:*.dat").lines]
    ours("merge", "-o", "both.dat", *files)
    assert re.findall(r"turn (\d)", ours("report", "both.dat").out) == list("0123456789")


@pytest.mark.parametrize("flags", ["", slow("--udp")])
@pytest.mark.new_stock_too
def test_stocks_listener_takes_our_recording(guest, flags):
    if flags and "3.1.6" not in guest.run("stock --version", status=None).out:
        pytest.skip("see --udp in Documentation/compatibility.md")
    count = 2000 if flags else 50000
    run(
        guest,
        f"""
        serve_stock listen
        trace-cmd record -N 127.0.0.1:$PORT {flags} -e sched_process_exec markers {count}
        fails grep -i 'cannot' server.log
        """,
    )
    assert marks(received(guest), stock) == list(range(count))


@pytest.mark.parametrize(
    "flags", ["", slow("-t"), slow("-t --file-version 6"), slow("-t --compression none")]
)
@pytest.mark.new_stock_too
def test_our_listener_takes_stocks_recording(guest, flags):
    run(
        guest,
        f"""
        serve_ours listen -p $PORT
        stock record -N 127.0.0.1:$PORT {flags} -e sched_process_exec markers 20000
        says server.log wrote
        """,
    )
    file = received(guest, "trace.localhost:*.dat")
    assert marks(file) == marks(file, stock) == list(range(20000))


@pytest.mark.parametrize(("sender", "listener"), OURS_THEN_STOCK)
@pytest.mark.new_stock_too
def test_listen_over_vsock(guest, sender, listener):
    run(
        guest,
        f"""
        modprobe vsock_loopback
        serve {listener} listen -V -p $PORT
        await_vsock
        {sender} record -V 1:$PORT -e sched_process_exec markers 5000
        [ {listener} = stock ] || says server.log wrote
        """,
    )
    assert marks(received(guest, "trace.V1:*.dat")) == list(range(5000))


@pytest.mark.parametrize("trouble", [slow("KILL"), "STOP"])
def test_what_a_dead_or_stalled_listener_missed_is_kept_here(guest, few_symbols, trouble):
    said = run(
        guest,
        f"""
        echo earlier >trace.dat
        serve_ours listen -p $PORT
        trace-cmd record -N 127.0.0.1:$PORT --retry-time 6 -e sched_process_exec 2>record.log &
        recorder=$!
        says server.log receiving; wait_for grep -q 1 $T/tracing_on
        markers 300
        wait_for sh -c 'trace-cmd report trace.*:*.dat 2>&1 | grep -c mark\\ [0-9] | grep -q 300'
        kill -{trouble} $server
        for n in 300 301 302; do echo mark $n >$T/trace_marker; done
        kill -INT $recorder
        fails wait $recorder
        kill -9 $server || :
        grep -q earlier trace.dat.old
        cat record.log
        """,
    ).out
    assert "not delivered are in trace.dat" in said
    there, here = received(guest), guest.fetch("trace.dat")
    assert marks(there, stock) == list(range(300))
    assert set(marks(here, stock)) >= {300, 301, 302}
    ours("merge", "-o", "both.dat", there, here)
    assert marks("both.dat") == list(range(303))


@pytest.mark.long
def test_after_stocks_listener_dies_the_rest_is_kept_here(guest):
    run(
        guest,
        """
        serve_stock listen
        trace-cmd record -N 127.0.0.1:$PORT -e sched_process_exec sh -c "
            kill -9 -$server; until grep -q 'further events' record.log; do sleep 0.1; done
            markers 100" 2>record.log
        """,
        status=1,
    )
    assert marks(guest.fetch("trace.dat")) == list(range(100))


def test_a_killed_sender_leaves_a_readable_file_and_the_listener_says_so(guest):
    run(
        guest,
        """
        serve_ours listen -p $PORT
        trace-cmd record -N 127.0.0.1:$PORT -e sched_process_exec \
            sh -c 'markers 500; exec sleep 600' &
        wait_for sh -c 'trace-cmd report trace.*:*.dat 2>&1 | grep -c mark\\ [0-9] | grep -q 500'
        kill -9 $!
        says server.log 'cut short'
        wait_for sh -c '! grep -q sched $T/set_event'
        """,
    )
    assert marks(received(guest), stock) == list(range(500))


@pytest.mark.long
def test_past_the_spool_losses_are_counted_in_the_file(guest):
    said = run(
        guest,
        """
        serve_ours listen -p $PORT
        trace-cmd record -N 127.0.0.1:$PORT --spool 20k --retry-time 60 -b 8000 \
            -e sched_kthread_stop sh -c "
            kill -9 $server; markers 60000
            until grep -q 'spool is full' sender.log; do sleep 0.1; done
            trace-cmd listen -p $PORT 2>second.log &
            until grep -q resuming second.log; do sleep 0.1; done" 2>sender.log
        cat sender.log >&2
        """,
    ).err
    lines = ours("report", "--format", "json", received(guest)).lines
    lost = sum(json.loads(line)["fields"].get("count", 0) for line in lines)
    kept = marks(received(guest))
    assert lost > 0 and len(set(kept)) + lost == 60000 == len(kept) + lost
    assert f"{lost} events were lost" in said


@pytest.mark.long
def test_a_million_markers_survive_link_cuts_and_listener_kills(guest):
    said = run(
        guest,
        """
        modprobe -a veth nf_tables nft_reject_inet
        ip netns add far
        trap 'ip netns del far' EXIT
        ip link add near type veth peer name far netns far
        ip addr add 192.0.2.1/24 dev near && ip link set near up
        ip -n far addr add 192.0.2.2/24 dev far && ip -n far link set far up
        far() { ip netns exec far "$@"; }
        listen() {
            serve ip netns exec far trace-cmd listen -p $PORT --numeric --allow 192.0.2.1
            says server.log listening
        }
        far nft 'add table inet t; add chain inet t in { type filter hook input priority 0; }'
        listen
        trace-cmd record -N 192.0.2.2:$PORT --retry-time 12 -b 30000 -e sched_kthread_stop &
        recorder=$!
        says server.log receiving; wait_for grep -q 1 $T/tracing_on
        RANDOM=6
        for round in $(seq 0 19); do
            seq $((1000000 + round * 50000)) $((1049999 + round * 50000)) |
                sed 's/^1/mark /' >batch
            dd if=batch bs=12 status=none >$T/trace_marker &
            writer=$!
            sleep 0.$((RANDOM % 10))
            case $((RANDOM % 3)) in
            0) kill -9 $server; wait $server || :; rm server.log; listen ;;
            1) far nft add rule inet t in tcp dport $PORT reject with tcp reset; sleep 2 ;;
            2) far nft add rule inet t in tcp dport $PORT drop; sleep $((RANDOM % 2 ? 2 : 8)) ;;
            esac
            far nft flush chain inet t in
            wait $writer
        done
        kill -INT $recorder
        wait $recorder
        """,
        timeout=3000,
    ).err
    assert said.count("resumed") >= 8
    assert marks(received(guest)) == list(range(1_000_000))
