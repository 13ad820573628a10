# SPDX-License-Identifier: MIT
"""The blob of task identities, written from file-format.md and not from the library."""

from dataclasses import dataclass

from .scenes import START, Scene

TAG = "task-identities"


@dataclass
class Identity:
    pid: int
    tgid: int = 0
    ppid: int = 0
    ns_pid: int = 0
    cgroup: str = ""
    name: str = ""
    start: int = 0
    until: int | None = None
    continues: bool = False


def leb128(number):
    out = bytearray()
    while number >= 0x80:
        out.append(number & 0x7F | 0x80)
        number >>= 7
    return bytes([*out, number])


def zigzag(change):
    return 2 * change if change >= 0 else -2 * change - 1


def encode(identities):
    out, texts, last = b"", [], Identity(0)
    for each in identities:
        numbers = [
            zigzag(each.pid - last.pid),
            zigzag(each.start - last.start),
            0 if each.until is None else 1 + each.until - each.start,
            each.continues,
            *(pid and 1 + zigzag(each.pid - pid) for pid in (each.tgid, each.ppid, each.ns_pid)),
        ]
        out += b"".join(map(leb128, numbers))
        for text in each.cgroup, each.name:
            if text and text not in texts:
                texts.append(text)
                out += leb128(len(texts)) + text.encode(errors="surrogateescape") + b"\0"
            else:
                out += leb128(texts.index(text) + 1 if text else 0)
        last = each
    return out


def store(trace, identities):
    """Gives a datfile.Trace the blob, as a version 6 file carries it."""
    blob = identities if isinstance(identities, bytes) else encode(identities)
    trace.blob(TAG, blob)


def service():
    """A scene in which web (2, with the threads 3 and 4) runs beside cron (5).

    The thread 4 is called cron too. At 250 us the process moves from /app/web to /app/idle. At
    400 us the pid 5 passes to a thread of web, with no event to show it.
    """
    scene = Scene()
    scene.comms |= {3: "worker", 4: "cron", 5: "cron"}
    del scene.comms[2]
    for us, prev, following in [(0, 0, 3), (100, 3, 4), (130, 4, 5), (200, 5, 0), (300, 0, 3)]:
        if following:
            scene.wake(us - 10, following, event="sched_waking", pid=prev)
        scene.swap(us, prev, following)
        if following:
            scene.at(us + 1, "step", pid=following, n=us)
    scene.swap(350, 3, 0)
    scene.swap(410, 0, 5)
    scene.at(411, "step", pid=5, n=410)
    scene.swap(430, 5, 0)

    moved, reused = START + 250_000, START + 400_000
    web = [(2, 1, "web"), (3, 2, ""), (4, 3, "")]
    identities = [
        *(Identity(pid, 2, 1, inside, "/app/web", name) for pid, inside, name in web),
        *(
            Identity(pid, 2, 1, inside, "/app/idle", name, moved, continues=True)
            for pid, inside, name in web
        ),
        Identity(5, 5, 1, 5, "/application", "cron"),
        Identity(5, 2, 1, 0, "/app/idle", start=reused),
    ]
    store(scene, identities)
    return scene
