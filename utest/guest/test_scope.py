"""Tracing a whole process or a cgroup, beside a bystander that does the same."""

import json
import re
from collections import Counter

import pytest
from harness import ours
from harness.ftrace import each, state
from harness.recordings import FEW_SYMBOLS, events

pytestmark = [
    FEW_SYMBOLS,
    pytest.mark.kernels(
        "6.12", *(pytest.param(kernel, marks=pytest.mark.long) for kernel in ("6.1", "7"))
    ),
]

CALL = "-e sys_enter_getpgid"
WHOLE = {"early": 30, "late": 30}
# `serve NAME COMMAND...` starts a server, whose pid is then in NAME.pid. `ask NAME...` lets each
# do its work and end.
SERVERS = """
    cp $(which workers) bystander
    serve() { mkfifo $1.in; "${@:2}" <>$1.in >$1.pid & echo $! >$1.job; wait_for test -s $1.pid; }
    ask() { for n; do echo >$n.in; done; for n; do wait $(<$n.job); rm $n.{in,pid}; done; }
    record() { rm -f said; "$@" >said & recorder=$!; wait_for grep -qs Ctrl said; }
    stop() { kill $recorder; wait $recorder; }
    traced() { wait_for grep -qx $(<$1.pid) $T/set_event_pid; }
    C=/tmp/cgroups; mkdir -p $C; mountpoint -q $C || mount -t cgroup2 none $C
    enter() { echo $BASHPID >$C/$1/cgroup.procs; exec "${@:2}"; }
"""


def calls(guest, name):
    found = events(guest.fetch(name))
    return Counter(event["comm"] for event in found if event["event"] == "sys_enter_getpgid")


def test_a_process_is_its_threads_now_and_to_come(guest):
    before = state(guest)
    ran = guest.run(
        f"""{SERVERS}
    serve a workers; serve b ./bystander
    trace-cmd start -B one {CALL} -P $(<a.pid) -c
    trace-cmd start -B all {CALL} --process $(ls /proc/$(<a.pid)/task | sort -n | tail -1)
    record trace-cmd record {CALL} -e sched_switch -e sched_waking -e task --process workers
    cat a.pid; ask a b; stop
    for name in one all; do trace-cmd extract -B $name -o $name.dat >/dev/null; done
    trace-cmd reset -B one -d -B all -d
    """
    )
    server = int(ran.out)
    assert calls(guest, "trace.dat") == calls(guest, "all.dat") == WHOLE
    assert calls(guest, "one.dat") == {"late": 30}
    assert ran.err.count("leaves out") == 1
    assert f"-P {server} leaves out 3 other threads of its process; --process {server}" in ran.err
    assert state(guest) == before

    path = guest.fetch("trace.dat")
    threads = {event["pid"] for event in events(path) if event["event"] == "sys_enter_getpgid"}
    tasks = json.loads(ours("summary", "--format", "json", path).out)["tasks"]
    known = {task["pid"] for task in tasks if task["pid"] and task["run_time"] is not None}
    assert known <= threads | {server} < {task["pid"] for task in tasks}
    assert len(known) > 4


def test_a_cgroup_is_all_below_it_and_all_that_enter(guest):
    before = state(guest)
    ran = guest.run(
        f"""{SERVERS}
    mkdir -p $C/app/old $C/app2 $C/empty
    serve old enter app/old workers; serve moved workers; serve b enter app2 ./bystander
    record trace-cmd record {CALL} --cgroup /app
    echo $(<moved.pid) >$C/app/cgroup.procs
    mkdir $C/app/new; serve new enter app/new workers
    serve cloned workers $C/app/old
    traced moved; traced new; traced cloned
    ask old moved new cloned b; stop

    record trace-cmd record -o empty.dat {CALL} --cgroup $C/empty
    serve b ./bystander; ask b
    rmdir $C/empty; mkdir $C/empty
    serve new enter empty workers; traced new; ask new; stop
    find $C/app $C/app2 $C/empty -type d -delete
    """
    )
    assert ran.err == ""
    assert calls(guest, "trace.dat") == {"early": 120, "late": 120}
    assert calls(guest, "empty.dat") == WHOLE
    assert state(guest) == before


@pytest.mark.long
def test_live_commands_and_pid_namespaces(guest):
    ran = guest.run(
        f"""{SERVERS}
    echo 'n = 0 trace.on("sys_enter_getpgid", function() n = n + 1 end)
          trace.finish(function() print("counted " .. n) end)' >count.lua
    echo 'echo >a.in; echo >b.in
          while grep -qs Threads:.[^1] /proc/$(cat a.pid)/status; do :; done' >ask.sh
    mkdir -p $C/live
    serve a enter live workers; serve b ./bystander
    trace-cmd script count.lua --cgroup live -- sh ask.sh; wait; rm ?.in ?.pid
    rmdir $C/live
    serve b ./bystander
    unshare -pf --mount-proc bash -ec "$(declare -f serve wait_for); serve a workers
        trace-cmd stream {CALL} --process workers sh ask.sh"
    """
    )
    assert ran.lines[0] == "counted 60"
    assert len(re.findall("sys_enter_getpgid", ran.out)) == 60


def test_what_names_no_task_is_refused(guest):
    guest.run(f"{SERVERS}\n    mkdir -p $C/idle")
    refused = {
        "record -e sched --process 4000000": "there is no process 4000000",
        "record -e sched --process trace-cmd": "no running process is called 'trace-cmd'",
        "record -e sched --cgroup absent": "there is no cgroup 'absent'",
        "record -e sched --cgroup /etc": "there is no cgroup '/etc'",
        "start -e sched --cgroup idle": "has no tasks",
    }
    results = each(guest, [f"trace-cmd {words}" for words in refused])
    for result, reason in zip(results, refused.values(), strict=True):
        assert reason in result.refusal()
