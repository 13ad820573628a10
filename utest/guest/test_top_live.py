"""top and inline Lua on a kernel."""

import csv
import json
import shlex

from harness.ftrace import state

# Three rounds, which no interval can hold all of: ten writes of 7 bytes each.
WRITES = "dd if=/dev/zero of=/dev/null bs=7 count=10 status=none"
WRITER = f"sh -c 'for i in 1 2 3; do {WRITES}; sleep 0.2; done'"
QUERY = "-e syscalls:sys_enter_write -f 'count == 7' --sum count --interval 100ms"


def test_piped_it_prints_each_interval_and_they_add_up(guest, few_symbols):
    before = state(guest)
    out = guest.run(f"trace-cmd top {QUERY} --by thread --json -- {WRITER}").out
    intervals = [json.loads(line) for line in out.splitlines()]
    groups = [group for interval in intervals for group in interval["groups"]]
    assert len(intervals) > 1 and {group["comm"] for group in groups} == {"dd"}
    assert len({group["pid"] for group in groups}) == 3
    assert sum(group["sum_count"] for group in groups) == 210
    out = guest.run(f"trace-cmd top {QUERY} --format csv -F -c -- {WRITER}").out
    assert sum(int(row["count"]) for row in csv.DictReader(out.splitlines())) == 30
    assert guest.run(f"trace-cmd top {QUERY} | head -n 1").out == "0 events\n"
    assert "no selected event" in guest.run(f"trace-cmd top {QUERY} --by x", status=2).err
    assert state(guest) == before


def test_on_a_terminal_it_redraws_the_totals_in_place(guest, few_symbols):
    command = f"trace-cmd top {QUERY} -- {WRITER}"
    out = guest.run(f"TERM=xterm script -qec {shlex.quote(command)} /dev/null").out
    frames = out.split("\x1b[H\x1b[J")
    assert len(frames) > 2
    assert frames[-1].split()[-4:] == ["30", "100.0", "210", "sys_enter_write"]


def test_a_probe_and_inline_lua_need_no_file(guest, few_symbols):
    probe = "--probe 'syscall:write:entry if count == 7' --counts total --json"
    out = guest.run(f"trace-cmd top {probe} --by count -- {WRITER}").out
    assert json.loads(out.splitlines()[-1])["groups"] == [{"field_count": 7, "count": 30}]
    code = 'trace.on("sched_process_exec", function(ev) print(ev.filename) end)'
    assert guest.run(f"trace-cmd script -e '{code}' -- /bin/true").out == "/bin/true\n"
