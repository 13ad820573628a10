"""Lua scripts on a kernel, and every script in Documentation/examples."""

import json
import re

from harness import ROOT, ours
from harness.ftrace import both_kernels, every_kernel, state

EXAMPLES = ROOT / "Documentation/examples"


def example(guest, name, words):
    """Runs it by its first line."""
    return guest.run(f"{EXAMPLES}/{name}.lua {words}").out


def live(guest, source, words, status=0):
    return guest.run(
        f"cat >test.lua <<'END'\n{source}\nEND\ntrace-cmd script test.lua {words}", status
    )


@both_kernels
def test_a_live_script_enables_only_what_it_asks_for(guest):
    source = """
        trace.on("sched_process_exec", {stack = true}, function(ev)
          print(ev.filename, ev.tgid == ev.pid, #ev.stack > 2)
          print(io.open(os.getenv("T") .. "/set_event"):read("a"))
          trace.exit(5)
        end)
        trace.on("no_such_event", print)"""
    before = state(guest)
    result = live(guest, source, "-- /bin/sleep 100", status=5)
    assert result.out.split() == ["/bin/sleep", "true", "true", "sched:sched_process_exec"]
    assert "no_such_event" in result.err
    assert state(guest) == before


def test_a_script_error_gives_its_line_and_restores_the_kernel(guest):
    before = state(guest)
    source = 'trace.on("kprobe:vfs_read:entry", function(ev)\n  error("oops")\nend)'
    assert "test.lua:2: oops" in live(guest, source, "-- sleep 100", status=1).err
    assert state(guest) == before


def test_a_reader_that_has_seen_enough_ends_the_script(guest):
    result = live(guest, 'trace.on("sched_switch", print)', "| head -2; echo ${PIPESTATUS[0]}")
    assert (result.lines[2:], result.err) == (["0"], "")


def test_ticks_come_while_the_trace_is_quiet(guest):
    source = """
        trace.tick("200ms", function(now) print(now); if now >= 6e8 then trace.exit() end end)"""
    result = live(guest, source, "")
    assert (result.lines, result.err) == (["200000000", "400000000", "600000000"], "")


def test_one_interrupt_finishes_a_script_and_a_second_breaks_a_loop(guest):
    before = state(guest)
    result = guest.run("""
        echo 'trace.on("sched_switch", function() end)
              trace.start(function() print("started") end)
              trace.finish(function() print("looping"); io.flush(); while true do end end)
        ' >test.lua
        set -m
        trace-cmd script test.lua >out &
        wait_for grep -q started out
        kill -INT $!
        wait_for grep -q looping out
        kill -INT $!
        wait $!""", status=1)  # fmt: skip
    assert "test.lua:3: interrupted" in result.err
    assert state(guest) == before


@both_kernels
def test_the_epoll_and_workqueue_log(guest):
    out = example(
        guest, "epoll-workqueue", "-- sh -c 'known_calls epoll; sysctl -q vm.stat_refresh=1'"
    )
    calls = re.findall(r"^ +\d+\.\d{6} +known_calls-\d+ +(.*)", out, re.M)
    assert calls[0] == "-> epoll_ctl EPOLL_CTL_ADD fd=10 events=EPOLLIN|EPOLLET"
    assert calls[1] == "<- epoll_ctl = 0" and calls[2].startswith("-> epoll_wait epfd=")
    assert calls[3:] == ["<- epoll_wait = 1"]
    assert re.search(r"kworker\S+ +-> work refresh_vm_stats\n.*<- work refresh_vm_stats", out, re.S)


@both_kernels
def test_every_pollfd_at_entry_and_return_live_and_from_a_file(guest):
    wanted = [
        "known_calls -> poll, 2 descriptors",
        "    fd=10 events=POLLIN|POLLPRI revents=0",
        "    fd=11 events=POLLIN revents=0",
        "known_calls <- poll = 1",
        "    fd=10 events=POLLIN|POLLPRI revents=POLLIN",
        "    fd=11 events=POLLIN revents=0",
    ]
    guest.run(
        "trace-cmd record --probe 'syscall:poll(struct pollfd ufds[nfds])' -F known_calls poll"
    )
    path = guest.fetch("trace.dat")
    outputs = [ours("script", EXAMPLES / "pollfds.lua", "-i", path).out]
    if guest.kernel == "6.12":
        outputs.append(example(guest, "pollfds", "-F -- known_calls poll"))
    for out in outputs:
        assert re.sub(r"-\d+ ", " ", out).splitlines() == wanted
    assert '[{"fd":10,"events":3,"revents":1},' in ours("report", "--format", "json", path).out
    exported = json.loads(ours("export", "--format", "chrome", "-o", "-", path).out)["traceEvents"]
    (call,) = (mark for mark in exported if mark["ph"] != "M")
    assert (call["ph"], call["name"]) == ("X", "poll")
    assert call["args"]["end_ufds"].startswith("[{fd=10, events=POLLIN|POLLPRI, revents=POLLIN}, ")


def test_syscall_counts_by_task_each_tick(guest):
    out = example(guest, "syscalls-by-task", "500ms -F -- known_calls opens")
    assert "at " in out
    assert 1000 <= sum(map(int, re.findall(r"known_calls +openat +(\d+)", out))) < 1010


@every_kernel
def test_failing_opens(guest):
    out = example(guest, "failing-opens", "-F -- known_calls opens")
    assert re.findall(r"known_calls-\d+ (.*)", out) == ["/no-such-file O_RDONLY: ENOENT"] * 2
    assert re.search(r"known_calls +ENOENT +2\n", out)


@both_kernels
def test_the_send_path(guest):
    guest.run("ip link set lo up")
    out = example(guest, "send-path", "-F -- known_calls udp")
    path = "sendto -> udp_sendmsg -> ip_output -> __dev_queue_xmit -> lo (48 bytes)"
    assert re.findall(r"known_calls-\d+ (.*)", out) == [path]


def samples_in_burn(folded):
    return sum(map(int, re.findall(r"^known_calls;(?:.*;)?burn\S* (\d+)$", folded, re.M)))


def test_the_cpu_flame_graph(guest):
    assert samples_in_burn(example(guest, "flame-graph", "199 -- known_calls spin")) > 20


@both_kernels
def test_a_recorded_profile_folds_alike_by_export_and_by_script(guest):
    guest.run("trace-cmd record --probe profile:hz:97 known_calls spin")
    path = guest.fetch("trace.dat")
    exported = ours("export", "--format", "folded", "-o", "-", path)
    scripted = ours("script", EXAMPLES / "flame-graph.lua", "-i", path)
    mine = {line for line in exported.lines if line.startswith("known_calls;")}
    assert mine == {line for line in scripted.lines if line.startswith("known_calls;")}
    assert samples_in_burn(exported.out) > 20
