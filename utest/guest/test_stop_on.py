"""record --stop-on, and timers' latencies on real kernels."""

import re
import shlex

import pytest
from harness import ours
from harness.scenes import answer, records

MS = 10**6

# A stall of the host can breach too, so the hog comes back until it has been named twice.
PLANTED = """
    realtime tick ticker 1 50 20 &
    realtime spin bystander 0 0 600000 &
    set -m
    trace-cmd record --stop-on 'timer:ticker > 300ms' --rearm --recorder-cpus 0 >said &
    wait_for grep -q Ctrl said
    plant() {
        sleep 0.1; realtime spin hog 1 90 400; sleep 0.6
        [ $(grep -c 'waiting for CPU 1, held by hog-' said) -ge 2 ]
    }
    for attempt in $(seq 40); do ! plant || break; done
    kill -INT $!; wait $!; kill %1 %2
    cat said
"""


def test_a_late_timer_is_saved_and_explained_each_time(guest, few_symbols):
    said = guest.run(PLANTED).out
    assert "bystander" not in said
    found = re.findall(
        r"at (\S+): .* for ticker-\d+\n(?:  .*\n)*?.*by hog-.*\n(?:  .*\n)*?  (trace-cmd .*)", said
    )
    assert len(found) >= 2
    paths = []
    for end, command in found:
        words = shlex.split(command)[1:]
        words[2] = path = guest.fetch(words[2])
        assert "==> ticker:" in ours(*words).lines[-1]
        assert f"breach of 'timer:ticker > 300ms' at {end}" in ours("report", "--stat", path).out
        window = ["--from", end, "--to", end, "--comm", "ticker"]
        (late,) = answer("latency", *window, path)["timer"]["latest"]
        assert late["latency"] > 300 * MS and late["parts"][2]["culprits"][0]["name"] == "hog"
        paths.append(path)
    counts = [answer("latency", *some)["timer"]["count"] for some in (paths, paths[-1:])]
    assert counts[0] == counts[1] > 0, "files that overlap count each event once"


def test_an_event_stops_the_recording_and_only_the_newest_pages_are_kept(guest, few_symbols):
    said = guest.run("""
        flood() { for n in $(seq 3000); do echo "filler $n"; done >$T/trace_marker; }
        export -f flood
        trace-cmd record -m 16K --stop-on 'sys_enter_kill: sig == 18' taskset 1 bash -c '
            flood; sleep 1; echo before >$T/trace_marker; kill -0 $$; kill -CONT $$; exec sleep 600'
        trace-cmd record -o calm.dat --stop-on 'wakeup > 1000s' sleep 0.1
        ! trace-cmd record -o none.dat --stop-on 'function > 1ms' true 2>&1
        ! trace-cmd record -o none.dat --stop-on 'sched_swich' -e irq true 2>&1
        [ ! -e none.dat ]
    """).out
    assert re.search(r"sig == 18' at \S+: sys_enter_kill from bash-\d+ on CPU 0", said)
    assert "no breach; the longest of" in said
    assert "name the function" in said and "sched_swich" in said
    path = guest.fetch("trace.dat")
    text = ours("report", path).out
    assert "before" in text and "filler 3000" in text
    assert records("-F", "sys_enter_kill", path)[-1]["fields"]["sig"] == 18
    assert ("filler 1\n" in text) != ("EVENTS DROPPED" in text)


@pytest.mark.long
def test_old_files_go_and_a_signal_saves_one(guest, few_symbols):
    names = guest.run("""
        set -m
        trace-cmd record --stop-on 'print: buf ~ "*bang*"' --rearm --keep 3 -e task >said &
        wait_for grep -q Ctrl said
        for n in 1 2 3; do echo bang >$T/trace_marker; wait_for test -e trace.dat.$n; done
        kill -USR1 $!; wait_for test -e trace.dat.4
        kill -INT $!; wait $!
        ls trace.dat*
    """).lines
    assert names == ["trace.dat", "trace.dat.3", "trace.dat.4"]


@pytest.mark.long
@pytest.mark.kernels("6.1", "7", "6.12-rt", "7-rt")
def test_a_late_timer_is_explained_on_other_kernels(guest, few_symbols):
    assert "bystander" not in guest.run(PLANTED).out
