"""The record, stream and profile command lines of other programs, and what each relies on."""

import re

from harness import ours, stock
from harness.recordings import RECORDING, events, marks, named


def kinds(trace):
    return {event["event"] for event in events(trace)}


def test_devlib_stops_record_with_sigint(guest):
    guest.run(f"""{RECORDING}
        recording -o out.dat -b 4000 --cmdlines-size 512 -C mono -e sched_switch -e cpu_idle \
            -p function -l ksys_write
        markers 5; kill -INT $pid; wait $pid
    """)
    trace = guest.fetch("out.dat")

    assert marks(stock("report", trace)) == list(range(5))
    assert {"sched_switch", "function"} <= kinds(trace)


def test_gpuvis_skips_absent_events(guest):
    guest.run("""
        trace-cmd record -C mono -b 8000 -D -o out.dat -i -e sched:sched_switch \
            -e amdgpu:amdgpu_vm_flush -e '*fence:*fence_signaled' sleep 0.1
    """)
    assert kinds(guest.fetch("out.dat")) == {"sched_switch"}


def test_kernelshark_records_all_events(guest):
    guest.run("trace-cmd record -e all -o out.dat true")
    trace = guest.fetch("out.dat")

    assert {"sched_process_exec", "kmalloc", "sys_enter_exit_group"} <= kinds(trace)
    assert "UNKNOWN EVENT" not in stock("report", trace).out


def test_benchkit_follows_a_pid_from_the_background(guest):
    done = guest.run(f"""{RECORDING}
        probed late-thread >ready & target=$!
        wait_for test -s ready
        recording -e sys_enter_fsync -P $target -o out.dat
        sync ready; kill -USR1 $target; wait $target
        kill $pid; wait $pid; echo $target
    """)
    assert [event["pid"] for event in events(guest.fetch("out.dat"))] == [int(done.out)]


def test_damo_splits_a_stream_on_white_space_and_stops_it_with_sigint(guest):
    done = guest.run("""
        trace-cmd stream -e sched_process_exec >out 2>said & pid=$!
        wait_for grep -q Ctrl said; /bin/true; kill -INT $pid; wait $pid
        grep true out
    """)
    task, cpu, time, event, *fields = done.out.split()

    assert re.fullmatch(r"true-\d+ \[00\d\] \d+\.\d{6}:", f"{task} {cpu} {time}")
    assert (event, fields[0]) == ("sched_process_exec:", "filename=/bin/true")


def test_langraph_keeps_stacks_in_a_flight_recorder(guest):
    guest.run("trace-cmd record -e sched -e irq -C perf -m 65536 -s 1000000 -b 65536 -T sleep 0.1")
    assert "=> schedule" in stock("report", guest.fetch("trace.dat")).out


def test_a_recipe_graphs_one_function_of_one_command(guest):
    guest.run("""
        trace-cmd record -p function_graph -l 'do_sys_open*' -l do_filp_open -g do_sys_openat2 \
            -F --user nobody cat /dev/null
    """)
    trace = guest.fetch("trace.dat")

    assert re.search(r"do_sys_openat2\(\) \{\n.*do_filp_open\(\)", stock("report", trace).out)
    assert {event["comm"] for event in named(trace, "funcgraph_entry")} == {"cat"}


def test_profile_times_sleeps_and_hooks_without_a_file(guest):
    hook = "hrtimer_expire_entry,hrtimer/hrtimer_expire_exit,hrtimer,gp"
    done = guest.run(f"""
        trace-cmd profile -q -p nop -F sleep 0.3
        trace-cmd profile -q -S -H {hook} -o hooks.txt sleep 0.1
        ls
    """)
    sleeps = re.findall(r"Event: sched_switch:S \(\d+\) Total: (\d+)", done.out)

    assert max(map(int, sleeps)) >= 0.29e9
    assert done.lines[-1] == "hooks.txt"
    hooked = guest.fetch("hooks.txt").read_text()
    assert "Event: hrtimer_expire_entry" in hooked
    assert "sched_switch" not in hooked


def test_interrupts_can_be_charged_to_cpus(guest):
    live = guest.run("""
        trace-cmd record -q --profile -G --by-comm -p nop sleep 0.1
        trace-cmd profile -q -G --by-comm --stderr -p nop sleep 0.1
    """)

    assert live.out == ""
    assert "Global" in live.err
    trace = guest.fetch("trace.dat")
    assert "Global" in ours("report", "--profile", trace).out
    assert (
        ours("report", "--profile", trace).out
        == ours("report", "--profile", "--by-comm", trace).out
    )
