"""The shipped units, under a real systemd that is the first process of its own namespace."""

import pytest
from harness import ours
from harness.peers import run

# The guest's /usr and /etc are read-only, so the units look under /run. Nothing else is started.
BOOT = r"""
    mount -t tmpfs run /run
    install -D /tmp/bin/trace-cmd /run/bin/trace-cmd
    mkdir -p /run/units /run/etc/{trace-cmd,default} /var/lib
    for unit in $ROOT/packaging/systemd/*.service; do
        sed -e 's|/usr/bin/|/run/bin/|; s|/etc/|/run/etc/|' \
            -e '/^\[Service\]/a StandardOutput=append:/run/units.log' \
            -e '/^\[Unit\]/a DefaultDependencies=no' $unit >/run/units/${unit##*/}
    done
    printf '%s\n' [Unit] Wants=trace-cmd-{listen,agent}.service >/run/units/tracing.target
    trace-cmd keygen key
    cp key /run/etc/trace-cmd/listen.key
    echo 'OPTIONS=-p 7001 --key /run/etc/trace-cmd/listen.key' >/run/etc/default/trace-cmd-agent
    SYSTEMD_UNIT_PATH=/run/units container=test own_root unshare --pid --fork --mount-proc \
        --propagation shared /lib/systemd/systemd --unit=tracing.target &>/dev/null &
    both_spoke() { (($(grep -sc '' /run/units.log) >= 2)); }
    wait_for both_spoke 2>/dev/null
    cat /run/units.log
    listening 7000
    listening 7001
"""


@pytest.mark.long
def test_the_listener_and_the_agent_work_within_their_units_limits(guest):
    try:
        run(guest, BOOT, timeout=300)
        guest.run("""
            trace-cmd record -N 127.0.0.1:7000 --key key -e sched_process_exec /bin/true
            cp /var/lib/private/trace-cmd-listen/*.dat listened.dat
            trace-cmd record --key key -A 127.0.0.1:7001 --name far -e sched_process_exec /bin/true
        """)
        for name in "listened.dat", "trace-far.dat":
            assert "filename=/bin/true" in ours("report", guest.fetch(name)).out
    finally:
        guest.stop()
