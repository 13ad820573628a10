"""Lists and files as people type and save them act as their clean forms do."""

import textwrap
from pathlib import Path

import pytest
from harness import FIXTURES, ours
from harness.datfile import Trace
from harness.network import Listener


def test_a_key_survives_editors_and_mail():
    ours("keygen", "key")
    key = Path("key").read_text().strip()
    saved = [
        f"\ufeff{key}\r\n",
        key.upper(),
        f"\n \t{key}  \n\n",
        "\r\n".join(textwrap.wrap(key, 20)),
        " ".join(textwrap.wrap(key, 2)),
    ]
    with Listener("--key", "key") as listener:
        send = "send", "-N", listener.address, FIXTURES / "demo.dat", "--key"
        for text in saved:
            ours(*send, "/dev/stdin", input=text.encode())
        for data in (key[1:].encode(), f"{key}0".encode(), key.encode("utf-16"), b""):
            assert "64 hexadecimal" in ours(*send, "/dev/stdin", input=data, status=2).refusal()
        assert len(listener.files) == len(saved)


@pytest.mark.parametrize(
    ("clean", "typed"),
    [
        (["--comm", "bash,Web Content"], ["--comm", " bash , Web Content,"]),
        (["--comm", "bash,sh"], ["--comm", "bash\r\nsh\r\n"]),
        (["--pid", "4"], ["--comm", "cut off "]),
        (["--pid", "1,3"], ["--pid", "1, 3,"]),
        (["--pid", "1,3"], ["--pid", "1 3"]),
        (["--pid", "1,3"], ["--pid", "1\n3\n"]),
        (["--cpu", "0,2-3"], ["--cpu", " 0, 2 - 3,\n"]),
        (["--cpu", "0,2"], ["--cpu", "0 2"]),
        (["-F", "print,sched_switch"], ["-F", "Print, sched_switch, "]),
        (["--format", "csv", "--fields", "ts,pid"], ["--format", "CSV", "--fields", "ts,\tpid,"]),
    ],
)
def test_a_typed_list_acts_as_the_clean_one(clean, typed):
    trace = Trace(cpus=4)
    trace.comms |= {1: "bash", 2: "sh", 3: "Web Content", 4: "cut off "}
    for pid in trace.comms:
        trace.marker(pid - 1, 10**9 + pid, "hello", pid)
    trace.switch(0, 2 * 10**9, ("bash", 1), ("sh", 2))
    trace.write(Path("trace.dat"))
    expected = ours("report", *clean).lines
    assert len(expected) > 1 and ours("report", *typed).lines == expected
    assert ours("report", typed[-2], " , ", status=2).err
