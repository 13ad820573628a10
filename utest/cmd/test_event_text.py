"""Real traces: bodies are stock's but for the listed corrections; --kernel gives the kernel's."""

import json
import re
from pathlib import Path

import pytest
from harness import ROOT, TRACE_CMD, ours, run, shared_file, shared_traces, stock
from harness.bodies import bodies, split_events
from harness.datfile import Trace

COMPARE = ROOT / "utest/tools/compare-kernel-text"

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
        ("filp|open|openat", r'""|\(fault\)'),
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


OTHER_LAYOUTS = [
    "graph-6.1",
    "graph-6.12",
    "graph-plain-6.12",
    "latency-text-6.12-rt",
    "wakeup-6.12-rt",
    "wakeup-6.12-rt-316",
]
# The kernel's reader skips a discarded record's time, and joins a marker with a NUL to the next.
FAULTY_TEXT = ["synth-6.12:*", "marker-6.12:print", "subbuf-6.12:print"]
NEED_MODULE_BTF = [
    *(
        f"btrfs_ordered_extent_{verb}"
        for verb in ("add", "lookup", "lookup_first", "put", "remove")
    ),
    *(f"btrfs_ordered_extent_{verb}" for verb in ("lookup_for_logging", "mark_finished", "start")),
    *(f"btrfs_{verb}_extent_bit" for verb in ("set", "clear", "convert")),
    *(f"{verb}_delayed_{kind}_ref" for verb in ("add", "run") for kind in ("data", "tree")),
    "add_delayed_ref_head",
    "btrfs_get_extent",
]
NEED_VMLINUX_BTF = ["kvm_track_tsc", "kvm_update_master_clock"]
NEED_OTHER_FACTS = [
    *(f"mm_page_{verb}" for verb in ("alloc", "alloc_zone_locked", "alloc_extfrag", "pcpu_drain")),
    "mm_page_free",
    "mm_page_free_batched",
    "mm_vmscan_write_folio",
    "writeback_single_inode",
    "writeback_single_inode_start",
    "fscache_active",
]


def compare(*words, status=0):
    return json.loads(run(COMPARE, "--json", "--trace-cmd", TRACE_CMD, *words, status=status).out)


def differing(types):
    return {name for name, tally in types.items() if tally["differ"] or tally["unpaired"]}


def test_kernel_style_matches_the_kernel_for_99_percent_of_event_types():
    folder = shared_file("kernel/INDEX.tsv").parent
    exempt = [f"{name}:*" for name in OTHER_LAYOUTS] + FAULTY_TEXT
    exempt += NEED_MODULE_BTF + NEED_VMLINUX_BTF + NEED_OTHER_FACTS
    types = compare("--at-least=99", *(f"--exempt={e}" for e in exempt), *folder.glob("*.dat*"))
    assert len(types) > 1100
    # No format names an event probe's source. The other is the event swallowed by the NUL marker.
    assert differing(types) <= {"openat", "kmem_cache_alloc"}


def test_btf_supplies_the_enums_that_a_file_lacks():
    trace = shared_file("kernel/all-misc-6.12.dat")
    btf = [f"--btf={shared_file(f'btf/{name}-6.12.btf')}" for name in ("vmlinux", "btrfs")]
    needy = {*NEED_VMLINUX_BTF, *NEED_MODULE_BTF}
    assert differing(compare(trace, status=1)) >= needy
    assert not differing(compare(*btf, trace, status=1)) & needy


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
    types = compare(trace.write(Path("t.dat")), status=1)
    assert differing(types) == {"other_value", "other_pointer", "unpaired", "only_kernel"}
    assert types["hashed"]["events"] == 1
