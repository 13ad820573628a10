# SPDX-License-Identifier: MIT
"""The blob of task identities, written from file-format.md and not from the library."""

from dataclasses import dataclass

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
