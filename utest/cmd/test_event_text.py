"""Real traces: bodies are stock's but for the listed corrections; --kernel gives the kernel's."""

import re
from pathlib import Path

import pytest
from harness import ROOT, ours, shared_file, shared_traces, stock
from harness.bodies import bodies, compare_kernel_text, differing, split_events
from harness.datfile import Trace

# For each heading of the manual's table: the events it may touch, and the text that may differ.
CORRECTIONS = {
    "Task states": [("sched_switch", r"(?<=\] )[A-Za-z|]+(?= ==> )")],
    "Arithmetic": [
        ("timer_start", r"flags=\S*"),
        ("sock_(send|recv)_length", r"length = -?\d+, error = -?\d+"),
        ("mm_page_alloc_extfrag", r"(pageblock_order|fragmenting)=\d+"),
    ],
    "Tables": [("find_free_extent.*", r"(?<=root=\d{20})\(\w+\)")],
    "Kernel variables": [
        ("mm_page_.*|mm_vmscan_write_folio", r"page=\S+"),
        ("writeback_single_inode.*", r"age=\S+"),
    ],
    "Jiffies": [("jbd2_.*_stats", r"(wait|delay|running|locked|flushing|logging|time) \d+")],
    "Probe values": [
        ("open|enter", r"(how|a)=\{.*?\}"),
        ("filp|open|openat|opening", r'""|\(fault\)'),
    ],
    "Conversions": [("types", r"c='.*'")],
}


def masked(name, body):
    for rules in CORRECTIONS.values():
        for events, text in rules:
            if re.fullmatch(events, name):
                body = re.sub(text, "", body)
    return body


@pytest.mark.parametrize("name", shared_traces())
def test_bodies_differ_from_stocks_only_by_the_listed_corrections(name):
    path = shared_file(name)
    mine, peer = ours("report", path), stock("report", path, status=None)
    assert "showing the fields" not in mine.err
    if not peer.out.startswith("cpus="):
        assert split_events(mine.out), "stock cannot open this file, but it has events"
        return
    for (event, body), (_, stocks) in zip(
        split_events(mine.out), split_events(peer.out), strict=True
    ):
        if body != stocks and not stocks.startswith("[FAILED TO PARSE]"):
            assert masked(event, body) == masked(event, stocks), event


def test_the_manual_lists_each_kind_of_correction():
    manual = (ROOT / "Documentation/event-text.md").read_text()
    assert [kind for kind in CORRECTIONS if f"| {kind} |" not in manual] == []


def test_old_array_helpers_work():
    path = shared_file("public/arm32-thermal-failparse.dat")
    first = bodies("-F", "thermal_power_actor_cpu_get_dyn_power", path)[0]
    assert first == "cpus=000000f0 freq=1900000 raw_cpu_power=1259 load={2 3 2 3} power=124"


def test_check_events_fails_on_an_old_kernels_unprintable_formats():
    path = shared_file("public/arm32-thermal-failparse.dat")
    listed = ours("report", "--check-events", path, status=1).out
    assert "binder:binder_command: " in listed
    assert "thermal_power" not in listed


# These files hold the kernel's text itself, and no events.
TEXT_ONLY = ("latency-text-6.12-rt", "wakeup-6.12-rt", "wakeup-6.12-rt-316")
# The kernel's reader skips a discarded record's time.
BY_ORDER = "--by-order=synth-6.12"
# Other recorders store neither where the kernel's page structures lie, nor an event probe's source.
PAGE_POINTERS = {
    *(f"mm_page_{verb}" for verb in ("alloc", "alloc_zone_locked", "alloc_extfrag", "pcpu_drain")),
    *("mm_page_free", "mm_page_free_batched", "mm_vmscan_write_folio"),
}
EVENT_PROBES = {"openat", "e_open", "e_wake"}


def traces_with_text(folder, suffix=""):
    folder = shared_file(f"{folder}/INDEX.tsv").parent
    # An earlier boot's text is in another style.
    return [
        path
        for path in sorted(folder.glob(f"*{suffix}.dat*"))
        if not path.name.startswith((*TEXT_ONLY, "lastboot", "bitmask-list"))
        and any(folder.glob(f"{path.name.partition('.dat')[0]}*.kernel.txt*"))
    ]


@pytest.mark.parametrize(
    ("folder", "suffix", "btf", "least"),
    [
        ("kernel", "-6.1", ["vmlinux-6.1"], 600),
        ("kernel", "-6.12", ["vmlinux-6.12", "btrfs-6.12"], 1100),
        ("kernel", "-6.12-rt", [], 5),
        ("linux-7", "", [], 300),
        ("arch", "", [], 120),
    ],
)
def test_kernel_style_is_the_kernels_but_for_what_the_file_lacks(folder, suffix, btf, least):
    options = [f"--btf={shared_file(f'btf/{name}.btf')}" for name in btf]
    types = compare_kernel_text(BY_ORDER, *options, *traces_with_text(folder, suffix), status=None)
    print(f"{len(types) - len(differing(types))} of {len(types)} types are identical")
    assert len(types) >= least
    assert differing(types) <= PAGE_POINTERS | EVENT_PROBES
    for name in differing(types) & PAGE_POINTERS:
        kernel, report = types[name]["example"]
        assert report == re.sub(r"page=\w+", "page=?", kernel)


def test_an_option_lists_bitmasks_as_the_kernels_does():
    trace = shared_file("linux-7/bitmask-list-7.3.dat")
    assert differing(compare_kernel_text(trace, status=1)) == {"ipi_send_cpumask"}
    assert not differing(compare_kernel_text("-Obitmask-list", trace))


def test_btf_supplies_the_enums_that_a_file_lacks():
    trace = shared_file("kernel/all-misc-6.12.dat")
    btf = [f"--btf={shared_file(f'btf/{name}-6.12.btf')}" for name in ("vmlinux", "btrfs")]
    for event in "kvm_track_tsc", "btrfs_get_extent":
        assert bodies("-F", event, *btf, trace) != bodies("-F", event, trace)


def test_the_comparison_masks_only_hashes_and_fails_unpaired_events():
    trace = Trace(cpus=1)
    kernel_lines = {
        "hashed": "at=00000000deadbeef n=1",
        "other_value": "at=00000000deadbeef n=2",
        "other_pointer": "at=ffff000000000020 n=1",
        "unpaired": None,
    }
    text = " a-1 [000] ..... 9.000000: only_kernel: x\n"
    for second, (name, line) in enumerate(kernel_lines.items()):
        fields = [("void *", "at"), ("int", "n")]
        event = trace.define("demo", name, fields, '"at=%p n=%d", REC->at, REC->n')
        trace.add(0, second * 10**9, event, at=0xFFFF000000000010, n=1)
        text += f" a-1 [000] ..... {second}.000000: {name}: {line}\n" if line else ""
    Path("t.kernel.txt").write_text(text)
    types = compare_kernel_text(trace.write(Path("t.dat")), status=1)
    assert differing(types) == {"other_value", "other_pointer", "unpaired", "only_kernel"}
    assert types["hashed"]["events"] == 1
