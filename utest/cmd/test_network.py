"""send, replay -N, listen and keygen, on loopback."""

import contextlib
import os
import random
import re
import select
import signal
import socket
import subprocess
import threading
from pathlib import Path

import pytest
from harness import TRACE_CMD, ours, stock, wait_for
from harness.datfile import Trace, busy_trace
from harness.network import (
    CLOSE,
    NOT_SUPP,
    SEND_DATA,
    Listener,
    Relay,
    StockSender,
    message,
    stock_prefix,
)
from harness.paths import FIXTURES
from harness.workloads import mixed_trace

DEMO = FIXTURES / "demo.dat"


def report(path):
    return ours("report", "-t", path).out


def start(*words):
    return subprocess.Popen([TRACE_CMD, *map(str, words)], stderr=subprocess.PIPE, text=True)


def new_key(name="shared.key"):
    ours("keygen", name)
    return name


@pytest.fixture
def listener():
    with Listener() as running:
        yield running


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    """About 4 MB when compressed, in many chunks."""
    return mixed_trace(400_000).write(tmp_path_factory.mktemp("net") / "large.dat")


def test_a_sent_file_reports_as_the_original_here_and_in_stock(listener):
    sent = ours("send", "-N", listener.address, DEMO)
    assert re.fullmatch(r"trace\.localhost:\d+\.dat", listener.file.name)
    assert listener.file.name in sent.err
    assert report(listener.file) == report(DEMO)
    assert stock("report", listener.file).out == stock("report", DEMO).out
    wait_for(lambda: os.listdir(listener.folder) == [listener.file.name])


@pytest.mark.parametrize(
    ("shape", "storage"),
    [
        ({}, {"version": 6}),
        ({"big_endian": True, "long_size": 4}, {"compression": "zlib"}),
        ({"page_size": 65536, "cpus": 300}, {"compression": "none"}),
    ],
)
def test_instances_losses_and_foreign_layouts_arrive(listener, shape, storage):
    trace = Trace(**shape)
    trace.instance("extra")
    path = busy_trace(3000, trace=trace, losses=True).write(Path("in.dat"), **storage)
    ours("send", "-N", listener.address, "-i", path)
    assert report(listener.file) == report(path)


@pytest.mark.parametrize("protocol", ["--tcp", "--udp"])
def test_the_symbols_that_a_listener_keeps_only_on_disk_reach_the_final_file(listener, protocol):
    trace = busy_trace(10)
    trace.symbols[0x90000000] = "kept_on_disk"
    ours("send", protocol, "-N", listener.address, trace.write(Path("in.dat")))
    assert "kept_on_disk" in ours("report", "-f", listener.file).out
    assert "linked layout" not in listener.log


def test_ipv6_and_numeric_names():
    with socket.socket(socket.AF_INET6) as probe:
        try:
            probe.bind(("::1", 0))
        except OSError:
            pytest.skip("needs IPv6 on loopback")
    with Listener("--numeric", "-o", "fleet", "--allow", "::1/128", bind="::1") as listener:
        ours("send", "-N", listener.address, DEMO)
        assert re.fullmatch(r"fleet\.::1:\d+\.dat", listener.file.name)
        assert report(listener.file) == report(DEMO)


def test_udp_is_used_only_on_request(listener):
    ours("send", "-t", "-N", listener.address, DEMO)
    assert "UDP" not in listener.log
    listener.file.unlink()
    ours("send", "--udp", "-N", listener.address, DEMO)
    assert "over UDP" in listener.log
    assert report(listener.file) == report(DEMO)


def test_of_a_damaged_file_what_survives_is_sent(listener):
    data = bytearray(DEMO.read_bytes())
    data[len(data) * 3 // 4] ^= 1
    Path("bad.dat").write_bytes(data)
    assert "damaged" in ours("send", "-N", listener.address, "bad.dat", status=3).err
    assert 1000 < len(report(listener.file).splitlines()) < len(report(DEMO).splitlines())


def test_replay_delivers_at_the_recorded_pace_and_the_file_is_valid_meanwhile(listener):
    trace = Trace()
    trace.marker(0, 10**9, "early")
    trace.marker(1, 3600 * 10**9, "an hour later")
    path = trace.write(Path("slow.dat"))
    sender = start("replay", "-N", listener.address, path)
    wait_for(lambda: listener.files and "early" in ours("report", listener.file, status=None).out)
    sender.kill()
    sender.communicate()
    listener.await_log("cut short, with the 1 events")
    for reader in (ours, stock):
        shown = reader("report", listener.file).out
        assert "early" in shown and "later" not in shown

    listener.file.unlink()
    ours("replay", "--speed", "max", "-N", listener.address, path)
    assert report(listener.file) == report(path)


@pytest.mark.parametrize("keyed", [False, True])
def test_link_cuts_and_listener_kills_lose_and_repeat_nothing(large, keyed):
    options = ["--key", new_key()] if keyed else []
    rng = random.Random(6)
    breaks = sorted(rng.sample(range(50_000, large.stat().st_size * 3 // 4), 20))

    def meddle(sent, data):
        if not breaks or sent < breaks[0]:
            return data
        if breaks.pop(0) % 2:
            listener.kill()
            listener.start()
        return None

    with Listener(*options) as listener, Relay(listener.port, meddle) as relay:
        ours("send", "-N", relay.address, "--spool=200k", "--retry-time=60", *options, large)
        assert not breaks and relay.connections > 20
        assert report(listener.file) == report(large)


def test_bytes_changed_on_the_way_are_sent_again(listener, large):
    flips = [100_000, 900_000]

    def meddle(sent, data):
        if flips and sent > flips[0] and len(data) > 4000:
            flips.pop(0)
            return data[:3999] + bytes([data[3999] ^ 4]) + data[4000:]
        return data

    with Relay(listener.port, meddle) as relay:
        ours("send", "-N", relay.address, "--retry-time=60", large)
    assert not flips and "damaged on the way" in listener.log
    assert report(listener.file) == report(large)


def test_the_sender_fails_unless_the_listener_has_the_whole_file(listener, large):
    def meddle(sent, data):
        if sent > 1_000_000:
            listener.kill()
        return data

    with Relay(listener.port, meddle) as relay:
        ours("send", "-N", relay.address, "--spool=200k", "--retry-time=2", large, status=1)
    assert "cut short" in ours("report", listener.file).err


def test_a_listener_that_has_lost_its_file_does_not_pretend(listener, large):
    def meddle(sent, data):
        if sent < 1_000_000 or relay.connections > 1:
            return data
        listener.file.unlink()
        return None

    with Relay(listener.port, meddle) as relay:
        sent = ours("send", "-N", relay.address, "--spool=200k", large, status=1)
    assert "cannot resume" in sent.err


def test_wire_bytes_are_under_a_third_of_the_pages(listener):
    trace = mixed_trace(10_000)
    pages = sum(len(trace.pages(cpu)) for cpu in range(trace.cpus))
    with Relay(listener.port) as relay:
        ours("send", "-N", relay.address, trace.write(Path("in.dat")))
    assert len(relay.carried) < pages / 3


def test_keygen_makes_private_distinct_keys_and_overwrites_nothing():
    first, second = Path(new_key("a")), Path(new_key("b"))
    text = first.read_text()
    assert re.fullmatch(r"[0-9a-f]{64}\n", text) and text != second.read_text()
    assert first.stat().st_mode & 0o777 == 0o600
    assert "exists" in ours("keygen", "-o", first, status=1).refusal()
    assert first.read_text() == text


def test_with_a_key_nothing_travels_in_the_clear():
    for options, readable in (([], True), (["--key", new_key()], False)):
        with Listener(*options) as listener, Relay(listener.port) as relay:
            ours("send", "-N", relay.address, *options, DEMO)
            assert (b"\x28\xb5\x2f\xfd" in relay.carried) == readable, "zstd's magic number"
    assert b"\x00\x2b\x00\x03\x02\x03\x04" in relay.carried, "only TLS 1.3 is offered"


def test_peers_with_no_key_or_another_are_refused():
    with Listener("--key", new_key()) as listener:
        send = ["send", "-N", listener.address, DEMO]
        assert "--key" in ours(*send, status=1).refusal()
        assert "same key" in ours(*send, "--key", new_key("other"), status=1).refusal()
        assert not os.listdir(listener.folder)


def test_a_sender_with_a_key_never_falls_back_to_plain(listener):
    assert "no key" in ours("send", "-N", listener.address, "--key", new_key(), DEMO, status=1).err
    assert not listener.files


def test_only_allowed_networks_get_in():
    with Listener("--numeric", "--allow", "127.0.0.2/31", "--allow", "127.0.1.9") as listener:
        assert "not allowed" in ours("send", "-N", listener.address, DEMO, status=1).refusal()
        for source, allowed in (("127.0.0.3", True), ("127.0.0.4", False), ("127.0.1.9", True)):
            with StockSender(listener.port, source) as sender:
                assert (sender.banner == b"tracecmd") == allowed


@pytest.mark.parametrize(
    ("limit", "value"), [("--max-cpus", "1"), ("--max-message", "2k"), ("--max-disk", "1M")]
)
def test_a_limit_is_named_in_the_refusal(large, limit, value):
    with Listener(limit, value) as listener:
        assert limit in ours("send", "-N", listener.address, large, status=1).refusal()
        assert sum(file.stat().st_size for file in listener.files) < 1.1 * 2**20
        for file in listener.files:
            ours("report", file)
        listener.await_log(limit)


@pytest.mark.parametrize("protocol", ["--tcp", "--udp"])
def test_small_metadata_cannot_unpack_to_a_great_size(protocol):
    trace = Trace()
    trace.printk[1] = "x" * 5_000_000
    with Listener("--max-message", "1M") as listener:
        ours("send", protocol, "-N", listener.address, trace.write(Path("in.dat")), status=1)
        listener.await_log("unpacks to")
        assert not listener.files


def test_room_freed_on_disk_is_used_again():
    with Listener("--max-disk", DEMO.stat().st_size * 3 // 2 // 1024) as listener:
        for _ in range(3):
            ours("send", "-N", listener.address, DEMO)
            listener.file.unlink()


def test_a_silent_client_holds_its_place_only_for_the_idle_time():
    with Listener("--max-clients", 1) as listener, StockSender(listener.port):
        assert "--max-clients" in ours("send", "-N", listener.address, DEMO, status=1).refusal()
    with Listener("--idle-time", "200ms") as listener, StockSender(listener.port) as silent:
        assert silent.reader.read() == b""
        assert "idle" in listener.log


def dawdle(client, morsel):
    """Sends a morsel well within each idle time. Returns whether the listener hung up."""
    for _ in range(1000):
        try:
            client.control.sendall(morsel)
            if select.select([client.control], [], [], 0.03)[0] and not client.control.recv(4096):
                return True
        except ConnectionError:
            return True
    return False


@pytest.mark.parametrize("protocol", ["ours", "stock", "oldest"])
def test_a_client_that_never_completes_its_metadata_loses_its_place(listener, protocol):
    with Relay(listener.port) as relay:
        ours("send", "-N", relay.address, DEMO)
    # Our sender's words up to the first zstd frame, which is inside its metadata.
    opening = relay.carried[: relay.carried.index(b"\x28\xb5\x2f\xfd")]

    with Listener("--idle-time", "500ms", folder="b") as brisk, StockSender(brisk.port) as client:
        if protocol == "stock":
            client.greet(cpus=1)
        else:
            client.control.sendall(opening if protocol == "ours" else b"1\x004096\x000\0")
        assert dawdle(client, message(SEND_DATA) if protocol == "stock" else b"x")
        brisk.await_log("idle")
        wait_for(lambda: not os.listdir(brisk.folder))


@pytest.fixture
def trace():
    return busy_trace(2000, trace=Trace(cpus=2))


def test_a_stock_sender_gets_a_file_that_replaces_no_other(listener, trace):
    with StockSender(listener.port) as sender:
        earlier = listener.folder / f"trace.localhost:{sender.control.getsockname()[1]}.dat"
        earlier.write_text("precious")
        sender.greet(cpus=2)
        sender.send_metadata(stock_prefix(trace))
        for cpu in range(2):
            sender.send_pages(cpu, trace.pages(cpu))
        sender.close()
    assert earlier.read_text() == "precious"
    assert report(earlier.with_stem(earlier.stem + "-2")) == report("whole.dat")


def test_the_oldest_protocol_is_served(listener, trace):
    prefix = stock_prefix(trace)
    with StockSender(listener.port) as sender:
        sender.control.sendall(b"2\x004096\x001\x004\0TCP\0")
        ports = b"".join(iter(lambda: sender.reader.read(1), b"\0"))
        sender.ports = [int(port) for port in ports.split(b",")]
        sender.control.sendall(prefix[: prefix.index(b"options  \0") - 4])
        for cpu in range(2):
            sender.send_pages(cpu, trace.pages(cpu))
    listener.await_log("wrote")
    assert report(listener.file) == report("whole.dat")


@pytest.mark.parametrize("tcp", [True, False])
def test_pages_are_taken_only_from_the_control_peer(listener, tcp):
    forged, true = Trace(cpus=1), Trace(cpus=1)
    forged.marker(0, 1, "forged")
    true.marker(0, 2, "true")
    kind = socket.SOCK_STREAM if tcp else socket.SOCK_DGRAM
    with StockSender(listener.port) as sender:
        sender.greet(cpus=1, tcp=tcp)
        sender.send_metadata(stock_prefix(true))
        for source, pages in (("127.0.0.2", forged), ("127.0.0.1", true)):
            with socket.socket(type=kind) as data, contextlib.suppress(ConnectionError):
                data.bind((source, 0))
                data.connect(("127.0.0.1", sender.ports[0]))
                data.sendall(pages.pages(0))
        sender.close()
    assert report(listener.file) == report("whole.dat")


@pytest.mark.native  # QEMU does not pass on a socket's count of drops
def test_datagrams_that_the_listener_drops_are_reported_and_marked(listener, trace):
    page = trace.pages(0)[:4096]
    with StockSender(listener.port) as sender, socket.socket(type=socket.SOCK_DGRAM) as data:
        sender.greet(cpus=2, tcp=False)
        for _ in range(10_000):
            data.sendto(page, ("127.0.0.1", sender.ports[0]))
        sender.send_metadata(stock_prefix(trace))
        sender.close()
    assert "pages were lost" in listener.log
    assert ours("report", "--fail-on-loss", listener.file, status=4, stdout=subprocess.DEVNULL)


def test_what_arrived_from_a_killed_stock_sender_is_kept(listener, trace):
    with StockSender(listener.port) as sender:
        sender.greet(cpus=2)
        sender.send_metadata(stock_prefix(trace))
        for cpu in range(2):
            sender.send_pages(cpu, trace.pages(cpu))
    listener.await_log("cut short, with the 2000 events")
    assert report(listener.file) == report("whole.dat")


@pytest.mark.parametrize("ending", ["stalls", "breaks off"])
def test_a_stock_stream_that_does_not_end_leaves_the_file_cut_short(listener, trace, ending):
    with StockSender(listener.port) as sender:
        sender.greet(cpus=2)
        sender.send_metadata(stock_prefix(trace))
        with socket.create_connection(("127.0.0.1", sender.ports[0])) as data:
            sender.send_pages(1, trace.pages(1))
            data.sendall(trace.pages(0)[: 4096 if ending == "stalls" else 5000])
            if ending == "breaks off":
                data.close()
            sender.control.sendall(message(CLOSE))
            command, reason = sender.read_message()
    assert command == NOT_SUPP and b"CPU 0 did not all arrive" in reason
    assert "cut short" in ours("report", listener.file).err


def test_a_stock_sender_with_too_many_cpus_is_told_so(listener):
    with StockSender(listener.port) as sender:
        command, reason = sender.greet(cpus=2**31)
    assert command == NOT_SUPP and b"--max-cpus" in reason


def send_garbage(port, stop):
    rng = random.Random(1)
    for _ in range(200):
        with contextlib.suppress(OSError), StockSender(port) as client:
            if rng.random() < 0.5:
                client.greet(cpus=1)
            client.control.sendall(rng.randbytes(rng.randrange(1, 20_000)))
        if stop.wait(0.02):
            return


@pytest.mark.native
@pytest.mark.long
def test_a_hundred_senders_arrive_whole_beside_a_stalled_and_a_garbage_client(listener):
    """Each has as much metadata as a real kernel, and all are connected at once."""
    rng = random.Random(2)
    trace = mixed_trace(20_000)
    trace.symbols |= {0x90000000 + 64 * n: f"f_{rng.getrandbits(48):x}" for n in range(150_000)}
    for n in range(500):
        trace.define("bulk", f"event_{n}", [("int", f"field_{i}") for i in range(12)], '""')
    path = trace.write(Path("in.dat"))
    stop = threading.Event()
    garbage = threading.Thread(target=send_garbage, args=[listener.port, stop])
    garbage.start()
    with StockSender(listener.port) as stalled:
        stalled.greet(cpus=4)
        words = ["replay", "--speed=0.2", "--retry-time=120", "-N", listener.address, path]
        senders = []
        for number in range(1, 101):
            senders.append(start(*words))
            wait_for(lambda count=number: len(listener.files) == count)
            senders[-1].send_signal(signal.SIGSTOP)
        for sender in senders:
            sender.send_signal(signal.SIGCONT)
        outcomes = [(sender.communicate()[1], sender.returncode) for sender in senders]
    stop.set()
    garbage.join()
    assert [said for said, status in outcomes if status] == []
    print(f"the listener's peak: {listener.peak_mb:.0f} MB")
    assert listener.peak_mb < 256
    expected = report(path)
    assert len(listener.files) == 100
    assert all(report(file) == expected for file in listener.files)


def test_a_daemon_logs_to_its_file_and_ends_on_sigterm():
    words = ["listen", "-D", "-p", 0, "--bind", "127.0.0.1", "-l", "log", "--pid-file", "pid"]
    ours(*words, "--verbose=debug", timeout=60)
    pid = int(Path("pid").read_text())
    try:
        port = wait_for(lambda: re.search(r"port (\d+)\n", Path("log").read_text()))[1]
        ours("send", "-N", f"127.0.0.1:{port}", DEMO)
    finally:
        os.kill(pid, signal.SIGTERM)
    wait_for(lambda: not Path("pid").exists())
    assert "6538 events" in Path("log").read_text()


@pytest.mark.parametrize(
    ("words", "status", "said"),
    [
        (["listen"], 2, "-p"),
        (["listen", "-p", "70000", "--bind", "127.0.0.1"], 2, "not a port"),
        (["listen", "-p", "0", "--bind", "127.0.0.1", "-d", "absent"], 1, "absent"),
        (["listen", "-p", "0", "--bind", "127.0.0.1", "--allow", "127.0.0.0/33"], 2, "0 to 32"),
        (["listen", "-p", "0", "--bind", "127.0.0.1", "--key", DEMO], 2, "keygen"),
        (["send", DEMO], 2, "-N"),
        (["send", "-N", "127.0.0.1", DEMO], 2, "HOST:PORT"),
        (["send", "-N", "127.0.0.1:1", "absent.dat"], 1, "absent.dat"),
        (["send", "-N", "127.0.0.1:1", "--udp", "--key", "k", DEMO], 2, "UDP"),
        (["replay", "-N", "127.0.0.1:1", "--format=json", DEMO], 2, "--format"),
        (["replay", "--key", "k", DEMO], 2, "-N"),
    ],
)
def test_bad_usage_gets_one_clear_line(words, status, said):
    assert said in ours(*words, status=status).refusal()


def test_an_absent_listener_is_an_error_at_once():
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{unused.getsockname()[1]}"
        assert "refused" in ours("send", "-N", address, DEMO, status=1).refusal()
