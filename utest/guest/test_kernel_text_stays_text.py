"""What any user can write into the kernel's tracing files does not act on root's terminal."""

from harness.hostile import CONTROLS


def test_show_stat_and_list_escape_control_characters(guest):
    shown = guest.run(
        r"""
        name=$(printf 'odd\033[2J')
        mkdir "$T/instances/$name"
        trap 'rmdir "$T/instances/$name"' EXIT
        echo "$name" >$T/trace_marker
        trace-cmd show | tail -n 1
        trace-cmd stat
        trace-cmd list -B
        """
    ).out
    assert shown.count(r"odd\x1b[2J") == 3 and not CONTROLS.search(shown)
