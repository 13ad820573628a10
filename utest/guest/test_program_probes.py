"""USDT probes, and uprobes on C++ and Rust functions."""

import pytest
from harness import ours, stock
from harness.ftrace import state
from harness.recordings import FEW_SYMBOLS, SETUID, events

pytestmark = FEW_SYMBOLS


def hits(trace):
    return [
        (
            event["event"],
            {name: value for name, value in event["fields"].items() if "_" not in name},
        )
        for event in events(trace)
    ]


@pytest.mark.kernels("6.1", "7")
def test_usdt_probes_have_their_arguments_and_raise_their_semaphores(guest):
    before = state(guest)
    done = guest.run(
        """
        mkfifo gate; shop wait <gate >early & exec 3>gate
        wait_for grep -q libc /proc/$!/maps
        trace-cmd record -q --probe 'usdt:shop:shop:order(count=arg0, item=string arg1)' \\
            --probe usdt:shop:stock --probe 'usdt:shop:*:price if arg1 > 100' \\
            sh -c "echo >&3; tail --pid=$! -s 0.1 -f /dev/null; shop"
        cat early; shop
        """
    )
    trace = guest.fetch("trace.dat")

    assert done.lines == ["watched", "watched", "alone"]
    assert hits(trace) == 2 * [
        ("shop_order", {"count": -3, "item": "tea"}),
        ("shop_order", {"count": -4, "item": "again"}),
        ("shop_stock", {"arg0": 20, "arg1": -2, "arg2": -5, "arg3": 1 << 40}),
        ("shop_price", {"arg1": 150}),
    ]
    assert "count=-4 item=again" in stock("report", trace).out
    assert state(guest) == before


@pytest.mark.kernels("6.1", "7")
def test_uprobes_take_the_names_of_the_source(guest):
    guest.run(
        """
        trace-cmd record --probe 'uprobe:shop:shop::weigh(long arg0)' \\
            --probe 'uprobe:shop:"shop::Basket<int, char>::add":return' \\
            --probe 'uprobe:shop:shop::till::t*' \\
            --probe uprobe:shop:_RNvNtCs1234_4shop4till7receipt shop
        """
    )
    assert hits(guest.fetch("trace.dat")) == [
        ("shop__weigh_entry", {"arg0": 40}),
        ("shop__weigh_2_entry", {"arg0": 50}),
        ("shop__till__receipt_entry", {}),
        ("shop__till__total_entry", {}),
        ("shop__Basket_int__char___add_return", {"ret": 8}),
    ]


def test_usdt_works_in_start_and_lua_and_under_setuid_only_on_readable_files(guest):
    done = guest.run(
        f"""{SETUID}
        cp $(type -p shop) secret; cp secret/shop home
        as_user start --probe usdt:secret/shop:order || echo refused
        as_user list --probes secret/shop || echo refused
        as_user start --probe usdt:home/shop:order home/shop
        grep -c shop_order $T/trace; as_user reset; cat $T/dynamic_events
        echo 'trace.on("usdt:shop:shop:stock", function(ev) print(ev.arg0) end)' >stock.lua
        trace-cmd script stock.lua -- sh -c 'shop >/dev/null'
        """
    )
    assert done.lines == ["refused", "refused", "watched", "2", "20"]


@pytest.mark.long
@pytest.mark.kernels("6.1", "7")
def test_the_probes_of_debians_python(guest):
    guest.run(
        """
        printf 'def planted():\\n    pass\\nplanted()\\n' >known.py
        probe='usdt:/usr/bin/python3:function__return(name=string arg1, line=arg2)'
        trace-cmd record --probe "$probe if name == \\"planted\\"" /usr/bin/python3 -S known.py
        """
    )
    trace = guest.fetch("trace.dat")
    assert hits(trace) == [("python_function__return", {"name": "planted", "line": 2})]
    assert 'name="planted" line=2' in ours("report", trace).out
