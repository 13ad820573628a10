"""Buffers of an earlier boot in files that stock wrote, whose symbols are the later boot's."""

import re
from pathlib import Path

import pytest
from harness import datfile, ours, shared_file, stock

LAST_BOOT_INFO = 24
NOW, THEN = 0xFFFFFFFF81000000, 0xFFFFFFFF81200000
STOCKS = "linux-7/lastboot-up34-7.3.dat"


def crash_trace(with_top=False, info=f"{THEN:x}\t[kernel]\n"):
    """Each address of the earlier boot is in `bystander` now."""
    trace = datfile.Trace()
    trace.symbols = {NOW: "_text", NOW + 0x100: "culprit", THEN: "bystander", THEN + 0x900: "_end"}
    trace.printk = {NOW + 0x800: "last words", THEN + 0x800: "other words"}
    trace.comms = {7: "later"}
    trace.option(LAST_BOOT_INFO, f"boot:{info}")
    fields = [("unsigned long", "ip"), ("const char *", "why")]
    died = trace.define("test", "died", fields, '"%pS %s", (void *)REC->ip, REC->why')
    for ts, buffer in enumerate(["boot", *[""] * with_top]):
        trace.add(0, 1000 + ts, died, 7, buffer, ip=THEN + 0x110, why=THEN + 0x800)
    return trace.write(Path("trace.dat"))


def deaths(path, reader=ours):
    return re.findall(r"(\S+)-7 .* died: +(\w+\S*) (.*)", reader("report", path).out)


EARLIER = ("<...>", "culprit+0x10", "last words")
LATER = ("later", "bystander+0x110", "other words")


def test_symbols_strings_and_task_names_are_the_earlier_boots_and_survive_edits():
    assert deaths(crash_trace()) == [EARLIER]
    assert f"{NOW + 0x100:x} T culprit" in ours("dump", "--kallsyms").lines
    ours("convert", "-o", "converted.dat")
    ours("convert", "--file-version", "6", "-i", "converted.dat", "-o", "six.dat")
    ours("split", "-B", "boot", "-t", "-o", "top.dat")
    for path in ("converted.dat", "six.dat", "top.dat"):
        assert deaths(path) == deaths(path, stock) == [EARLIER]
    ours("index", "trace.dat")
    ours("verify", "trace.dat")
    assert deaths("trace.dat") == [EARLIER]


def test_a_file_may_hold_buffers_of_two_boots():
    assert deaths(crash_trace(with_top=True)) == [EARLIER, LATER]
    ours("convert", "-o", "converted.dat")
    assert deaths("converted.dat") == [EARLIER, LATER]
    ours("split", "-B", "boot", "-t", "-o", "top.dat")
    assert deaths("top.dat") == [EARLIER]
    datfile.busy_trace(10).write(Path("other.dat"))
    ours("merge", "-o", "merged.dat", "other.dat", "trace.dat")
    assert deaths("merged.dat") == [EARLIER, LATER]


def test_a_buffer_of_the_present_boot_keeps_its_names():
    assert deaths(crash_trace(info="# Current\n")) == [LATER]


@pytest.mark.parametrize("info", ["0\t[kernel]\n", "x\t[kernel]", "\n\n1\t\n2\n\t[kernel]\n3\tm"])
def test_without_that_boots_address_no_name_is_guessed(info):
    ((task, place, _),) = deaths(crash_trace(info=info))
    assert (task, place) == ("<...>", f"{THEN + 0x110:#x}")


def test_a_real_crash_trace_has_the_kernels_names_and_offsets():
    path = shared_file(STOCKS)
    kernels = shared_file(STOCKS.replace(".dat", ".bm2.kernel.txt")).read_text()
    shown = ours("report", path).out
    for pattern in (r"call_site=(\w+\+0x\w+)", r"hrtimer_start: .*?function=(\w+)"):
        assert re.findall(pattern, shown) == re.findall(pattern, kernels) != []
    functions = re.findall(r" function: +(\w+)", shown)
    assert functions == re.findall(r": (\w+) <-", kernels) and "lo_open" in functions


@pytest.mark.parametrize(
    "command", ["report --format json", "report --kernel", "export --format folded -o /dev/stdout"]
)
def test_every_output_has_those_names(command):
    shown = ours(*command.split(), "-i", shared_file(STOCKS)).out
    assert "bprm_execve" in shown and "orc_header" not in shown


def test_dump_shows_the_modules_as_they_are_stored():
    shown = ours("dump", "--modules", shared_file(STOCKS)).lines
    assert "loop 49152 0 - Live 0xffffffffc0834000" in shown
