"""Who the recorder says each task is, against what the tasks say of themselves."""

import json

import pytest
from harness import ours, stock
from harness.recordings import FEW_SYMBOLS
from harness.scenes import answer, records

pytestmark = [FEW_SYMBOLS, pytest.mark.kernels("6.1", pytest.param("7", marks=pytest.mark.long))]

CALL = "-e sys_enter_getpgid"
FACTS = ("tgid", "ppid", "ns_pid", "cgroup")
# `serve` starts a server in /app/web, and `ask` lets it act and end.
SETUP = """
    C=/tmp/who; mkdir -p $C; mountpoint -q $C || mount -t cgroup2 none $C
    mkdir -p $C/{app/{web,pool/one},other}; echo threaded >$C/app/pool/one/cgroup.type
    echo +pids >$C/cgroup.subtree_control; echo -pids >$C/cgroup.subtree_control
    RUN="echo 0 >$C/app/web/cgroup.procs; exec identities $C"
    serve() { mkfifo in; sh -c "$RUN serve" <>in >told 2>up & server=$!; wait_for [ -s up ]; }
    ask() { echo >in; wait $server; }
    record() { "$@" >said & recorder=$!; wait_for grep -qs Ctrl said; }
"""
# These have gone before /proc can be asked, unless the machine is slow.
NS_PID_IS_SURE = {"first", "old-thread", "brief-thread", "container-init", "moved"}


def check(told, events, sure=NS_PID_IS_SURE):
    """Each task that told who it is made one event, which says the same."""
    said = {e["fields"]["pid"]: e for e in events if e["event"] == "sys_enter_getpgid"}
    assert len(told.splitlines()) == 17
    for line in told.splitlines():
        label, number, *pids, cgroup = line.split()
        wanted = dict(zip(FACTS, [*map(int, pids), cgroup], strict=True))
        found = {fact: said[int(number)][fact] for fact in FACTS}
        if label not in sure and found["ns_pid"] is None:
            wanted["ns_pid"] = None
        assert found == wanted, label


def test_a_server_and_its_briefest_tasks(guest):
    guest.run(
        f"""{SETUP}
    serve; record trace-cmd record {CALL} -e sched_switch -e sched_waking
    ask; kill $recorder; wait $recorder
    """
    )
    path, told = guest.fetch("trace.dat"), guest.fetch("told").read_text()
    check(told, records(path))
    assert stock("report", path).out.count("sys_enter_getpgid") == 17

    server = int(told.split()[2])
    rows = answer("summary", "--by", "process", "--process", server, path)["tasks"]
    assert [(row["pid"], row["comm"], row["threads"]) for row in rows] == [
        (server, "identities", 3)
    ]
    rows = answer("summary", "--by", "cgroup", "--cgroup", "/app", path)["tasks"]
    assert {row["cgroup"] for row in rows} == {"/app/web", "/app/pool", "/app/pool/one"}


def test_killed_and_rotated_files_have_them(guest):
    guest.run(
        f"""{SETUP}
    serve; record trace-cmd record {CALL} --rotate 1s
    ask
    saved() {{ [ $(trace-cmd report trace.dat* 2>/dev/null | grep -c getpgid) = 17 ]; }}
    wait_for saved; last=$(ls trace.dat.* | wc -l); wait_for test -e trace.dat.$((last + 2))
    kill -9 $recorder; wait $recorder || :
    trace-cmd merge -o merged.dat trace.dat* 2>/dev/null
    """
    )
    told = guest.fetch("told").read_text()
    check(told, records(guest.fetch("merged.dat")))
    assert '"task-identities"' in ours("dump", "--options", guest.fetch("trace.dat")).out


@pytest.mark.long
@pytest.mark.parametrize("clock", ["local", "mono", "x86-tsc"])
def test_a_stream_from_another_cgroup_namespace(guest, clock):
    done = guest.run(
        f"""{SETUP}
    echo $BASHPID >$C/other/cgroup.procs
    serve; (wait_for test -e go; echo >in) &
    unshare -C trace-cmd stream -C {clock} --format json {CALL} \\
        sh -c "touch go; while [ \\$(wc -l <told) != 17 ]; do sleep 0.1; done; sleep 0.5"
    echo $BASHPID >$C/cgroup.procs
    """
    )
    check(guest.fetch("told").read_text(), map(json.loads, done.lines))


@pytest.mark.long
def test_a_listener_gets_them(guest):
    guest.run(
        f"""{SETUP}
    mkdir got; trace-cmd listen -p 7701 -d got >listening 2>&1 & listener=$!
    wait_for grep -qi listening listening
    serve; record trace-cmd record {CALL} -N 127.0.0.1:7701
    ask; kill $recorder; wait $recorder; kill $listener; wait $listener || :
    cp $(find got -name '*.dat') sent.dat
    """
    )
    check(guest.fetch("told").read_text(), records(guest.fetch("sent.dat")))


@pytest.mark.long
def test_news_that_is_lost_leaves_tasks_unknown_and_never_wrong(guest):
    done = guest.run(
        f"""{SETUP}
    trace-cmd record -q {CALL} -o calm.dat identities storm 2000
    serve; record trace-cmd record {CALL} -b 8000
    kill -STOP $recorder; taskset 1 identities storm 2000
    taskset 1 sh -c "echo $server >$C/other/cgroup.procs"
    kill -CONT $recorder; sleep 3; ask; kill $recorder; wait $recorder
    """
    )
    assert done.err.count("too fast to follow") == 1
    calm = [event["tgid"] for event in records(guest.fetch("calm.dat"))]
    assert len(calm) == 2000 and len(set(calm)) == 1 and calm[0]
    check(guest.fetch("told").read_text(), records(guest.fetch("trace.dat")))
