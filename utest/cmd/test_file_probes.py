"""What list --probes says of a file, for which it needs no kernel."""

import random
from pathlib import Path

import pytest
from harness import ours
from harness.paths import PROGRAMS

pytestmark = pytest.mark.native


@pytest.fixture(autouse=True)
def shop():
    Path("shop").write_bytes((PROGRAMS / "shop").read_bytes())


def listed(pattern, status=0):
    return ours("list", "--probes", pattern, status=status)


def test_a_file_shows_its_usdt_probes_and_then_its_functions():
    lines = listed("./shop").lines
    assert lines[:3] == [
        "usdt:./shop:shop:order(s32 arg0, u64 arg1)",
        "usdt:./shop:shop:price(unreadable arg0, s32 arg1)",
        "usdt:./shop:shop:stock(s32 arg0, s8 arg1, s32 arg2, u64 arg3)",
    ]
    assert listed("usdt:./shop").lines == lines[:3]
    assert listed("usdt:./shop:sh*:p*").lines == lines[1:2]
    # Each line's description selects that very probe.
    for name in ('"shop::Basket<int, char>::add"', "shop::till::total", "shop::till::receipt"):
        description = f"uprobe:./shop:{name}:return"
        assert f"{description}(ret)" in lines
        assert listed(description).lines == [f"{description}(ret)"]


@pytest.mark.parametrize(
    ("pattern", "reason"),
    [
        ("usdt:./shop:shop:ordr", "shop:order"),
        ("usdt:/bin/true", "has no USDT probes"),
        ("usdt:/etc/passwd", "not an ELF"),
        ("usdt", "name a program"),
        ("usdt:./shop:a:b:c", "expected usdt:FILE"),
        ('uprobe:./shop:"open', "not closed"),
        ("./absent", "No such file"),
    ],
)
def test_what_cannot_be_listed_is_refused_with_the_reason(pattern, reason):
    assert reason in listed(pattern, status=None).refusal()


def test_damaged_notes_and_symbols_are_survived():
    whole = Path("shop").read_bytes()
    start, rng = whole.index(b"stapsdt\0") - 12, random.Random(1)
    for _ in range(30):
        damaged = bytearray(whole)
        for _ in range(8):
            end = rng.choice([start + 400, len(whole)])
            damaged[rng.randrange(start, end)] = rng.choice(b"\0\xff[]()@%+-$ ")
        Path("shop").write_bytes(damaged)
        assert listed("./shop", status=None).status in (0, 1, 3)
