"""What all commands share: help, wrong flags, exit statuses and completion."""

import os
import pty
import select
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest
from harness import FIXTURES, TRACE_CMD, manual, ours, run


def test_the_banner_is_where_programs_look_for_it():
    for result in (ours(status=2), ours("version"), ours("--version")):
        assert result.lines[1].startswith("trace-cmd version 3.1.6 (Tracereel ")


def test_alone_it_leads_with_the_few_commands_that_most_people_need_and_names_all():
    shown = ours(status=2)
    assert [line.split()[0] for line in shown.lines[4:7]] == ["record", "why", "latency"]
    assert len(shown.lines) <= 24 and set(manual.commands()) <= set(shown.out.split())


def test_each_shared_option_is_spelt_alike_wherever_it_is():
    readers = "report summary latency why diff top hist mem export script replay split".split()
    for command in readers:
        assert {"--from", "--to", "--pid", "--process", "--cgroup", "--cpu", "--filter"} <= set(
            manual.options(command)
        ), command
    for command in manual.commands():
        options = manual.options(command)
        if options.get("-o") is False and command not in ("list", "stat"):
            assert "--output" in options, command


def test_every_short_help_fits_a_screen_and_has_an_example():
    assert {"record", "report", "split"} <= set(manual.commands())
    faults = []
    for command in manual.commands():
        lines = ours(command, "-h").lines
        faults += [f"{command}: {len(lines)} lines"] * (len(lines) > 24)
        faults += [f"{command}: too wide: {line}" for line in lines if len(line) > 80]
        assert f"trace-cmd {command}" in "".join(lines[lines.index("Example:") :])
    assert faults == []


def test_every_command_refuses_an_unknown_flag_in_one_line():
    for command in manual.commands():
        assert "'--no-such-flag'" in ours(command, "--no-such-flag", status=2).refusal()


@pytest.mark.parametrize(
    "words, said",
    [
        ("reprot", "unknown command 'reprot'; did you mean 'report'?"),
        ("report --ts-dif=1", "--ts-diff: this option takes no value"),
        ("report --thraeds 2", "did you mean '--threads'?"),
        ("report --threads", "--threads: a value is missing"),
        ("report --threads many", "--threads: 'many' is not a whole number"),
        ("export --format png", "'png' is not one of perfetto|chrome|folded|html|svg"),
        ("record --for speed", "'speed' is not one of why, latency, io and cpu"),
        ("why --save x.dat", "name the command to record after --"),
        ("why trace.dat -- true", "either a trace to read or a command"),
        ("split trace.dat", "name the trace with -i trace.dat"),
        ("convert trace.dat -o x.dat", "name the input with -i trace.dat"),
        ("sql --pid 1 SELECT", "WHERE pid ="),
        ("top -e sched --cpu 1", "need a file"),
        ("version extra", "version does not expect 'extra'"),
        ("report --verbose=loud", "--verbose: 'loud' is not"),
    ],
)
def test_a_mistake_is_named(words, said):
    assert said in ours(*words.split(), status=2).refusal()


def test_a_failed_write_of_any_output_is_an_error():
    with open("/dev/full", "w") as full:
        assert "No space" in ours("help", stdout=full, status=1).refusal()


def test_a_closed_standard_output_is_an_error_too():
    closed = run("sh", "-c", '"$0" report "$1" >&-', TRACE_CMD, FIXTURES / "demo.dat", status=1)
    assert "Bad file descriptor" in closed.refusal()


@pytest.fixture
def shell_env(tmp_path):
    """The PATH leads to a trace-cmd whose `list` answers without a kernel."""
    shutil.copy(FIXTURES / "demo.dat", "trace.dat")
    (tmp_path / "bin").mkdir()
    stand_in = tmp_path / "bin/trace-cmd"
    stand_in.write_text(f"""#!/bin/sh
        case "$*" in
        'list -e') printf '%s\\n' sched:sched_switch irq:softirq_entry ;;
        'list -t') echo function_graph nop ;;
        complet*|report*) exec {shlex.quote(str(TRACE_CMD))} "$@" ;;
        *) exit 1 ;;
        esac
    """)
    stand_in.chmod(0o755)
    return {**os.environ, "PATH": f"{tmp_path}/bin:{os.environ['PATH']}", "TERM": "dumb"}


SHELLS = {
    "bash": ("bash --norc -i", ""),
    "zsh": ("zsh -fi", "autoload compinit; compinit -uD; "),
}
COMPLETIONS = {
    "repo": "report",
    "report --ts-di": "report --ts-diff",
    "export --format perf": "export --format perfetto",
    "export --format=chr": "export --format=chrome",
    "latency --kind workq": "latency --kind workqueue",
    "latency --kind wakeup,workq": "latency --kind wakeup,workqueue",
    "record --for why,lat": "record --for why,latency",
    "why --table cau": "why --table causes",
    "why -- sha256s": "why -- sha256sum",
    "record --for lat": "record --for latency",
    "report -i tra": "report -i trace.dat",
    "report -F sched_swi": "report -F sched_switch",
    "record -e soft": "record -e softirq_entry",
    "record -e sched:sched_s": "record -e sched:sched_switch",
    "record -e irq -p fun": "record -e irq -p function_graph",
    "record -e irq sha256s": "record -e irq sha256sum",
}


@pytest.mark.parametrize("shell", SHELLS)
def test_the_tab_key_completes(shell, shell_env):
    command, set_up = SHELLS[shell]
    # After the tab, go to the start of the line and make it an echo, so that nothing runs.
    keys = f"{set_up}source <(trace-cmd completion {shell})\n"
    keys += "".join(f"trace-cmd {typed}\t\x01echo >>lines \n" for typed in COMPLETIONS) + "exit\n"
    master, slave = pty.openpty()
    process = subprocess.Popen(
        ["setsid", "-wc", *command.split()], stdin=slave, stdout=slave, stderr=slave, env=shell_env
    )
    os.write(master, keys.encode())
    for _ in range(6000):
        if process.poll() is not None:
            break
        if select.select([master], [], [], 0.2)[0]:
            os.read(master, 65536)
    process.kill()
    os.close(master)
    os.close(slave)
    assert Path("lines").read_text().splitlines() == [
        f"trace-cmd {line}" for line in COMPLETIONS.values()
    ]
