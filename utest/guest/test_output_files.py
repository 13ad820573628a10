"""Who may read a recording, and what it does to earlier files."""

import pytest
from harness.recordings import RECORDING

pytestmark = pytest.mark.usefixtures("few_symbols")

USERS = """
    umask 022; mkdir -m 755 home suid; chown 65534 home; chmod 755 .
    install -m 4755 $(which trace-cmd) suid; cd home
    as() { local id=$1; shift; setpriv --reuid $id --regid $id --clear-groups "$@"; }
    QUICK="-q -b 16 -e sched_process_exec"
    owners() { stat -c '%n %u:%g %a' "$@"; }
    version() { head -c 11 $1 | tail -c 1; echo; }
"""


def test_what_sudo_records_is_the_callers_alone(guest):
    done = guest.run(f"""{USERS}
        export SUDO_UID=65534 SUDO_GID=65534
        trace-cmd record $QUICK --rotate 1h --temp /dev/shm -o cut.dat \\
            sh -c 'stat -c "spool %u:%g %a" /dev/shm/*.part; kill -USR1 $PPID
                   until [ -e cut.dat.1 ]; do sleep 0.1; done'
        trace-cmd start -e sched_switch; trace-cmd stop; trace-cmd extract -q; trace-cmd reset
        trace-cmd profile -q -S -e sched_process_exec -o profile.txt true
        trace-cmd listen -D --pid-file /tmp/listen.pid --bind 127.0.0.1 -p 8811 -o far
        trace-cmd send -N 127.0.0.1:8811 trace.dat 2>/dev/null; kill $(cat /tmp/listen.pid)
        unset SUDO_UID SUDO_GID
        mv far*.dat received.dat
        PKEXEC_UID=65534 trace-cmd record $QUICK -o pkexec.dat true
        DOAS_USER=nobody trace-cmd convert -o doas.dat
        trace-cmd convert -o root.dat
        owners *
        as 65534 ../suid/trace-cmd report cut.dat.1 | grep -c 'filename=.*/stat'
        as 1000 cat trace.dat 2>/dev/null || echo refused
    """)
    names = "spool cut.dat cut.dat.1 doas.dat pkexec.dat profile.txt received.dat".split()
    assert done.lines == [
        *(f"{name} 65534:65534 600" for name in names),
        "root.dat 0:0 600",
        "trace.dat 65534:65534 600",
        "1",
        "refused",
    ]


def test_a_setuid_capture_script_gets_its_mode_and_version_from_the_environment(guest):
    done = guest.run(f"""{USERS}
        user() {{ SUDO_UID=1000 as 65534 ../suid/trace-cmd "$@"; }}
        user record $QUICK -o private.dat true
        export TRACE_CMD_FILE_VERSION=6 TRACE_CMD_FILE_MODE=644
        user start -C mono -b 16 -i -e sched_switch; user stop; user extract -q -k -o extract.dat
        user reset
        user record -C mono $QUICK -i -o record.dat true
        user record $QUICK --compression zstd -o zstd.dat true
        user listen -D --pid-file listen.pid --bind 127.0.0.1 -p 8812 -o far
        user send -N 127.0.0.1:8812 private.dat 2>/dev/null
        wait_for grep -q tracing6 far*.dat
        kill $(cat listen.pid); mv far*.dat received.dat
        for file in *.dat; do echo $(owners $file) $(version $file); done
        user report record.dat | grep -c sched_process_exec
    """)
    assert done.lines == [
        "extract.dat 65534:65534 644 6",
        "private.dat 65534:65534 600 7",
        "received.dat 65534:65534 644 6",
        "record.dat 65534:65534 644 6",
        "zstd.dat 65534:65534 644 7",
        "1",
    ]


def test_restarts_of_a_killed_rotation_lose_no_piece(guest):
    done = guest.run(f"""{RECORDING}
        for run in one two; do
            recording -b 16 -e sched_process_fork --rotate 1h --sync-interval 0.1
            echo run $run >$T/trace_marker
            wait_for sh -c "trace-cmd report 2>/dev/null | grep -q 'run $run'"
            kill -9 $pid; wait $pid || :
            wait_for sh -c '! grep -qs ^trace-cmd /proc/[0-9]*/comm'
        done 2>/dev/null
        trace-cmd record -b 16 -e sched_process_fork --rotate 1h --keep 1 \\
            sh -c "echo run three >$T/trace_marker" >/dev/null
        for file in trace.dat*; do
            echo $file $(trace-cmd report $file 2>/dev/null | grep -o 'run .*')
        done
    """)
    assert done.lines == ["trace.dat run three", "trace.dat.1 run one", "trace.dat.2 run two"]
    assert "the earlier trace.dat is kept as trace.dat.2" in done.err


def test_a_recording_says_what_it_keeps_and_refuses_standard_output(guest):
    done = guest.run(f"""{USERS}
        echo first >trace.dat.old; echo second >trace.dat; echo earlier >all
        trace-cmd record -b 16 -e sched_process_exec true 2>&1 >/dev/null
        trace-cmd record $QUICK -o - true 2>&1 || :
        trace-cmd extract -o /dev/stdout 2>&1 >>all || :
        mkdir -m 1777 shared; as 1000 ln -s ../all shared/trace.dat
        trace-cmd record $QUICK -o shared/trace.dat true 2>&1 || :
        cat trace.dat.old all; echo *
    """)
    assert [line.removeprefix("trace-cmd: ") for line in done.lines] == [
        "the earlier trace.dat is kept as trace.dat.old, in place of the one before",
        *["cannot record to standard output: it is not a regular file"] * 2,
        "cannot write shared/trace.dat: it is another user's symbolic link in a shared folder",
        "second",
        "earlier",
        "all shared trace.dat trace.dat.old",
    ]


def test_an_edit_leaves_a_listeners_unfinished_file_alone(guest):
    done = guest.run(f"""{RECORDING}
        trace-cmd record -q -b 16 -e sched_process_exec -o other.dat true
        trace-cmd listen -D --pid-file listen.pid -p 8813 -o far
        recording -b 16 -e sched_process_exec -N 127.0.0.1:8813
        wait_for sh -c 'test -s far.*.dat'
        trace-cmd convert -i other.dat -o far.*.dat || echo refused
        kill $pid; wait $pid; kill $(cat listen.pid)
    """)
    assert done.lines == ["refused"]
    assert "another trace-cmd is recording to far." in done.err
