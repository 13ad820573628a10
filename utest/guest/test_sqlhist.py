"""Histograms and synthetic events from SQL."""

import re

import pytest
from harness import ours
from harness.ftrace import both_kernels, each, every_kernel, quick_on, settings, state

WAKEUP = (
    "SELECT s.pid, (e.TIMESTAMP_USECS - s.TIMESTAMP_USECS) AS lat, e.next_prio"
    " FROM sched_waking AS s JOIN sched_switch AS e ON s.pid = e.next_pid"
)


def events(guest, name):
    """The fields of each such event in the guest's trace.dat."""
    lines = ours("report", "-R", guest.fetch("trace.dat")).lines
    return [dict(re.findall(r"(\w+)=(\S+)", line)) for line in lines if f" {name}: " in line]


@every_kernel
def test_wakeup_latency_is_measured_in_the_kernel_and_the_set_up_removed(guest):
    before = state(guest)
    recorded = guest.run(
        f"""
        mkfifo never
        echo so that the triggers get a trial first >$T/trace_marker
        trace-cmd record -q --sql 'wakeup={WAKEUP} WHERE s.comm == "bash"' \\
            bash -c 'exec 3<>never; echo $$; for i in 1 2 3 4 5; do read -t 0.05 -u 3; done; :'
        """
    )
    own = [event for event in events(guest, "wakeup") if event["pid"] == recorded.lines[0]]
    assert len(own) >= 5
    assert all(0 < int(event["lat"]) < 30_000_000 for event in own)
    assert state(guest) == before


@quick_on("6.12")
@pytest.mark.usefixtures("few_symbols")
def test_no_latency_begins_before_tracing_or_before_its_end_is_armed(guest):
    """The clocks differ by the time since 1970, and the loop keeps wake-ups waiting."""
    guest.run(
        f"""
        (while :; do :; done) & (while :; do :; done) & (while :; do sleep 0.01; done) &
        nice -n -20 \\
            trace-cmd record -q -C tai -e sched_waking --no-filter --sql 'wakeup={WAKEUP}' sleep 0.5
        kill $(jobs -p)
        """
    )
    lines = ours("report", "-R", "-t", guest.fetch("trace.dat")).lines
    start_us = float(re.search(r" (\d+\.\d+):", lines[1])[1]) * 1e6
    ends = re.findall(r" (\d+\.\d+): wakeup: .* lat=(\d+)", "\n".join(lines))
    assert len(ends) > 5
    assert all(float(end) * 1e6 - int(lat) > start_us - 1000 for end, lat in ends)


@both_kernels
def test_a_latency_event_joins_two_kprobes_and_feeds_a_filtered_histogram(guest):
    before = state(guest)
    recorded = guest.run(
        """
        trace-cmd record --dynamic-event 'p:t/call vfs_write bytes=$arg3:u64' \\
            --dynamic-event 'r:t/back vfs_write' \\
            --sql 'write_time=SELECT s.bytes, (e.TIMESTAMP - s.TIMESTAMP) AS ns
                   FROM call AS s JOIN back AS e ON s.common_pid = e.common_pid' \\
            --sql 'SELECT bytes FROM write_time WHERE bytes > 700' -F -c bash -c '
                dd if=/dev/zero of=/dev/null bs=333 count=3 status=none
                dd if=/dev/zero of=/dev/null bs=777 count=7 status=none'
        """
    )
    writes = events(guest, "write_time")
    assert [event["bytes"] for event in writes] == ["333"] * 3 + ["777"] * 7
    # The guest's clock stands still while a tick is overdue.
    times = sorted(int(event["ns"]) for event in writes)
    assert 0 < times[5] <= times[-1] < 10**10
    stored = ours("report", "--stat", guest.fetch("trace.dat")).out
    for text in recorded.err, stored:
        assert re.findall(r"\{ bytes: +(\d+) \} hitcount: +(\d+)", text) == [("777", "7")]
    assert state(guest) == before


def test_a_full_histogram_reports_what_it_dropped(guest):
    recorded = guest.run(
        """
        trace-cmd record -q -v -e sys_enter_write -R hist:keys=common_timestamp:size=128 \\
            -F dd if=/dev/zero of=/dev/null bs=1 count=200 status=none
        """
    )
    assert "dropped 72 events" in recorded.err


def test_the_printed_commands_work_in_a_shell_and_start_leaves_them_alone(guest):
    script = f"""
        echo '{WAKEUP};' >query
        trace-cmd sqlhist -n wakeup -f - <query >commands
        test -z "$(<$T/dynamic_events)"
        . ./commands
        trace-cmd start -e wakeup
        wait_for grep -q lat= $T/trace
        trace-cmd reset
    """
    assert settings(guest, script, "dynamic_events", "set_event") == [[], []]


ACTIONS = [
    ("-m lat", "max:", True),
    ("-c next_prio", "changed:", True),
    ("-m lat -s", "Snapshot taken", False),
    ("-m lat -T", "Snapshot taken", True),
    ("-m lat -S prev_comm,prev_pid", "prev_comm:", False),
]


def test_actions_follow_the_watched_field(guest):
    for flags, in_histogram, traced in ACTIONS:
        shown = guest.run(
            f"""
            trace-cmd sqlhist -e -B h -n wakeup {flags} '{WAKEUP}'
            H=$T/instances/h
            echo 1 >$H/events/synthetic/wakeup/enable
            wait_for grep -q '{in_histogram}' $H/events/sched/sched_switch/hist
            echo 0 >$H/tracing_on
            cat $H/trace $H/snapshot
            trace-cmd reset -B h -d
            : >$T/dynamic_events
            """
        ).out
        assert ("$__lat" if "lat" in flags else "$__arg") in re.findall(
            r"on\w+\((\$__\w{3})", shown
        )
        assert (" wakeup: pid=" in shown) == traced, flags


def test_a_histogram_goes_to_the_buffer_named(guest):
    script = "trace-cmd sqlhist -e -B h SELECT prio FROM sched_waking"
    top, [own] = settings(
        guest,
        script,
        "events/sched/sched_waking/trigger",
        "instances/h/events/sched/sched_waking/trigger",
    )
    assert top == []
    assert own.startswith("hist:keys=prio:")


def test_a_copy_of_the_formats_needs_no_rights_and_no_tracefs(guest):
    command = f"trace-cmd sqlhist -t 'copy[1]' -n wakeup '{WAKEUP}'"
    script = f"""
        mkdir 'copy[1]'; cd $T; cp --parents events/sched/sched_{{waking,switch}}/format ~-/copy*
        cd ~-; chmod -R a+rX .
        own_root bash -e <<'END'
        umount -a -l -t tracefs,debugfs
        {command}
        setpriv --reuid 65534 --regid 65534 --clear-groups {command}
        [[ $(</proc/mounts) != *" "@(tracefs|debugfs)" "* ]]
        END
        setpriv --reuid 65534 {command} # with tracefs, but with no user namespace to be had
        test ! -e /tmp/tracereel-??????
    """
    lines = guest.run(script).lines
    assert len(lines) == 9
    for definition, start, end in zip(lines[::3], lines[1::3], lines[2::3]):
        assert definition.startswith("echo 's:wakeup pid_t pid; u64 lat;")
        assert start.endswith(" >> /sys/kernel/tracing/events/sched/sched_waking/trigger")
        assert ":onmatch(sched.sched_waking)." in end


def test_a_file_saved_on_windows_gives_the_same_histogram(guest):
    statement = r"SELECT pid\nFROM sched_waking\nWHERE prio < 100;\n"
    windows = r"\xef\xbb\xbf" + statement.replace(r"\n", r"\r\n")
    texts = statement, windows, statement.replace(r"\nWHERE", r"\0WHERE")
    plain, saved, cut = each(guest, [f"printf '{t}' | trace-cmd sqlhist -f -" for t in texts])
    assert "hist:keys=pid if prio < 100" in plain.out
    assert saved.out == plain.out
    assert "NUL byte" in cut.refusal()


BAD_SQL = {
    "SELECT pid FROM sched_wakin": "event not found",
    "SELECT pdi FROM sched_waking": "sched_waking has comm pid",
    "SELECT pid FROM": "syntax error",
    "-m pid SELECT pid FROM sched_waking": "needs a JOIN",
    f"-m lta '{WAKEUP}'": "did you mean 'lat'",
    f"-s '{WAKEUP}'": "needs a field to watch",
    f"-m lat -S nope '{WAKEUP}'": "the kernel refused",
    "-t /etc SELECT pid FROM sched_waking": "not a copy of tracefs",
}


def test_bad_sql_is_named_and_leaves_nothing(guest):
    results = each(guest, [f"trace-cmd sqlhist -e {arguments}" for arguments in BAD_SQL])
    for failed, words in zip(results, BAD_SQL.values()):
        assert 0 < failed.status < 3
        assert words in failed.err
    assert settings(guest, "", "dynamic_events", "set_event") == [[], []]
