"""The bodies that do not come from print formats: rewrites, trace_printk, -R and plug-ins."""

from pathlib import Path

import pytest
from harness import ours, run, shared_file, stock
from harness.bodies import bodies, split_events
from harness.clients import static_binary
from harness.datfile import GUEST, MARKER_IP, TRACEID, Trace

TRACE = Path("trace.dat")
IN_MARKER = MARKER_IP + 8


def one_type(system, name, fields, records, print_fmt='"own format"', **shape):
    """Fields are "TYPE NAME, ..."; a record gives their values in that order."""
    trace = Trace(cpus=1, **shape)
    declared = [tuple(field.rsplit(" ", 1)) for field in fields.split(", ")]
    event = trace.define(system, name, declared, print_fmt)
    names = [f"{declarator.partition('[')[0]}_" for _, declarator in declared]
    for number, values in enumerate(records):
        trace.add(0, 10**9 + number, event, **dict(zip(names, values, strict=True)))
    return trace


KVM_ROLES = [(7, role, 2, role & 1, role & 2) for role in (0, 0x1795, 0xFFFF, 0x1002EE2)]
REWRITTEN = [
    ("sched", "sched_wakeup", "char comm[16], int pid, int prio, int success, int target_cpu",
     [("a b", 7, 120, 1, 3)]),
    ("sched", "sched_wakeup_new", "char comm[16], int pid, int prio, int target_cpu",
     [("a", 7, 0, 1000)]),
    ("timer", "hrtimer_start", "void * hrtimer, void * function, s64 expires, s64 softexpires",
     [(16, MARKER_IP, 5, 4), (0, IN_MARKER, 5, 4), (16, 32, 0, 0)]),
    ("timer", "hrtimer_expire_entry", "void * timer, s64 now, void * function",
     [(16, 9, MARKER_IP)]),
    ("kmem", "kmalloc_node", "unsigned long call_site", [(IN_MARKER,), (4,)]),
    ("tlb", "tlb_flush", "int reason, unsigned long pages", [(n, n - 1) for n in range(6)]),
    ("syscalls", "sys_enter_futex", "int nr, u64 uaddr, u64 op, u64 val, u64 utime, u64 uaddr2, "
     "u64 val3", [(202, 16, op | op % 4 << 7, 17, 18, 19, 20) for op in range(15)]),
    ("kvm", "kvm_entry", "u32 vcpu_id, unsigned long rip", [(1, 16)]),
    ("kvm", "kvm_exit", "u32 exit_reason, unsigned long guest_rip, u32 isa, u64 info1, u64 info2",
     [(reason, 16, isa, 1, 2) for isa in (1, 2, 3) for reason in (*range(160), 1024, -1)]),
    ("kvm", "kvm_emulate_insn", "u64 rip, u32 csbase, u8 len, u8 insn[15], u8 flags, u8 failed",
     [(16, 1, 2, [15, 162], 0, failed) for failed in (0, 1)]),
    ("kvm", "kvm_nested_vmexit", "u64 rip, u32 exit_code, u64 exit_info1, u64 exit_info2, "
     "u32 exit_int_info, u32 exit_int_info_err, u32 isa", [(16, 10, 1, 2, 3, 4, 1)]),
    ("kvm", "kvm_nested_vmexit_inject", "u32 exit_code, u64 exit_info1, u64 exit_info2, "
     "u32 exit_int_info, u32 exit_int_info_err, u32 isa", [(10, 1, 2, 3, 4, 1)]),
    *[("kvmmmu", f"kvm_mmu_{verb}_page", "u64 gfn, u32 role, u32 root_count, u8 unsync, u8 created",
       KVM_ROLES) for verb in ("get", "sync", "unsync", "zap", "prepare_zap")],
    ("mac80211", "drv_bss_info_changed", "char wiphy_name[8], __data_loc char[] vif_name, "
     "int vif_type, u8 assoc, u16 aid, u8 cts, u8 shortpre, u8 shortslot, u8 dtimper, u16 bcnint, "
     "u16 assoc_cap, u32 basic_rates, u8 enable_beacon, u16 ht_operation_mode",
     [("phy0", "wlan0", *range(12))]),
    ("ftrace", "raw_data", "u32 id, char buf[]", [(1000, b"\x01\x00\xff\x20")]),
    ("ftrace", "kernel_stack", "int size, unsigned long caller[]", [(2, [IN_MARKER, 16])]),
    ("ftrace", "func_repeats", "unsigned long ip, unsigned long parent_ip, u16 count, "
     "u16 top_delta_ts, u32 bottom_delta_ts", [(IN_MARKER, 16, 3, 0, 2600)]),
]  # fmt: skip


@pytest.mark.parametrize("case", REWRITTEN, ids=lambda case: case[1])
def test_rewrites_are_stocks(case):
    one_type(*case).write(TRACE)
    assert ours("report").lines == stock("report").lines
    assert bodies()[0] != "own format"
    for flags in (["-N"], ["-L"], ["-n", case[1].upper()], ["-n", case[0]]):
        assert set(bodies(*flags)) == {"own format"}


def test_guest_addresses_are_named_from_the_guests_file():
    host, guest = Trace(cpus=1), Trace(cpus=1)
    guest.symbols = {0x1000: "guest_idle", 0x2000: "guest_end"}
    guest.option(TRACEID, guest.pack("Q", 77))
    guest.marker(0, 1, "hello")
    host.option(TRACEID, host.pack("Q", 76))
    host.option(GUEST, b"vm\0" + host.pack("QIII", 77, 1, 0, 500))
    names = ["kvm_entry", "kvm_exit", "kvm_emulate_insn", "kvm_nested_vmexit"]
    for system, name, fields, *_ in (case for case in REWRITTEN if case[1] in names):
        declared = [tuple(field.rsplit(" ", 1)) for field in fields.split(", ")]
        event = host.define(system, name, declared, '""')
        rip = "guest_rip" if name == "kvm_exit" else "rip"
        for pid, address in ((500, 0x1000), (500, 0x1010), (500, 0x10), (501, 0x1010)):
            host.add(0, 5, event, pid, **{rip: address})
    words = ["report", "-i", host.write(Path("h.dat")), "-i", guest.write(Path("g.dat"))]
    assert ours(*words).lines == stock(*words).lines
    assert ours(*words).out.count("guest_idle") == 8


def test_an_event_that_lacks_a_rewrites_fields_keeps_its_format():
    one_type("kvm", "kvm_entry", "unsigned long pc", [(16,)], '"PC: %lx", REC->pc').write(TRACE)
    assert bodies() == ["PC: 10"]


def test_scsi_commands_and_hypercalls_are_named_as_in_stock():
    opcodes = [0x00, 0x08, 0x28, 0x2F, 0x41, 0x42, 0x7F, 0x88, 0x93, 0x9E, 0xA3, 0xAA]
    records = [(op % 57, bytes([op, 0x30, *range(1, 7), 0, 9, *range(22)])) for op in opcodes]
    text = '"%s %s", xen_hypercall_name(REC->op), '
    text += "scsi_trace_parse_cdb(p, __get_dynamic_array(cdb), 32)"
    one_type("demo", "e", "u32 op, __data_loc u8[] cdb", records, text).write(TRACE)
    assert ours("report").lines == stock("report").lines


@pytest.mark.parametrize(
    ("letters", "states", "shown"),
    [
        ("SDTtXZPI", [0, 1, 3, 16, 32, 128, 256], ["R", "S", "S|D", "X", "Z", "I", "R"]),
        ("SDTtZXxKWPN", [16, 130, 512, 1026, 4096], ["Z", "D|K", "P", "D", "R"]),
    ],
)
def test_task_states_take_their_letters_from_the_file(letters, states, shown):
    table = ", ".join(f'{{ {1 << bit}, "{letter}" }}' for bit, letter in enumerate(letters))
    fields = "char prev_comm[16], int prev_pid, int prev_prio, long prev_state, "
    fields += "char next_comm[16], int next_pid, int next_prio"
    records = [("a", 1, -1, state, "b", 2, 120) for state in states]
    text = f'"%s", __print_flags(REC->prev_state, "|", {table})'
    one_type("sched", "sched_switch", fields, records, text).write(TRACE)
    assert bodies() == [f"a:1 [-1] {letter} ==> b:2 [120]" for letter in shown]


@pytest.mark.parametrize("options", ["parent", "ftrace:offset", "ftrace:parent=1 offset indent=0"])
def test_function_options_are_stocks(options):
    records = [(IN_MARKER, MARKER_IP), (16, IN_MARKER), (IN_MARKER, 16)]
    one_type("ftrace", "function", "unsigned long ip, unsigned long parent_ip", records).write(
        TRACE
    )
    flags = [word for option in options.split() for word in ("-O", option)]
    assert ours("report", *flags).lines == stock("report", *flags).lines


def test_a_graph_result_is_shown_on_request():
    fields = "unsigned long func, long retval, int depth, u64 calltime, u64 rettime"
    one_type("ftrace", "funcgraph_exit", fields, [(MARKER_IP, -2, 0, 0, 1500)]).write(TRACE)
    plain = "1.500 us   |  } /* tracing_mark_write */"
    assert bodies() == [plain]
    assert bodies("-O", "fgraph:retval-dec") == [f"{plain} (ret=-2)"]
    assert bodies("-O", "retval-hex") == [f"{plain} (ret=0xfffffffffffffffe)"]
    assert bodies("-O", "retval-hex", "-O", "retval-skip") == bodies()

    ints = [(MARKER_IP, result, 0, 0, 1500) for result in (2**32 - 2, 2**32 - 4096, 2**33 - 2)]
    one_type("ftrace", "funcgraph_exit", fields, ints).write(TRACE)
    assert bodies("-O", "retval-dec") == [
        f"{plain} (ret={result})" for result in (-2, 2**32 - 4096, 2**33 - 2)
    ]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["-O", "tailprnit"], "fgraph:tailprint"),
        (["-O", "parent=maybe"], "true or false"),
        (["-r", "a["], "event pattern 'a['"),
        (["--btf", "absent.btf"], "absent.btf"),
        (["--btf", TRACE], "BTF"),
    ],
)
def test_a_bad_choice_is_refused(words, message):
    Trace().write(TRACE)
    assert message in ours("report", *words, status=None).refusal()


@pytest.mark.parametrize("shape", [{}, {"big_endian": True, "long_size": 4}], ids=str)
def test_trace_printk_arguments_are_unpacked(shape):
    trace = Trace(cpus=1, **shape)
    long = "Q" if trace.long_size == 8 else "I"
    trace.printk = {16: r"%d %c%s %hd %llx %*u %ps %pI4 %lu%%\n", 32: r"plain\n"}
    packed = trace.pack("i", -1) + b"xabc\0\0" + trace.pack("hQiI", -2, 2**40, 3, 7)
    packed += trace.pack(long, IN_MARKER) + b"10.0.0.1\0\0\0\0" + trace.pack(long, 9)
    head = [("unsigned long", "ip")]
    fields = [*head, ("const char *", "fmt"), ("u32", "buf[]")]
    bprint = trace.define("ftrace", "bprint", fields, '"%ps: %s", (void *)REC->ip, REC->fmt')
    fields = [*head, ("const char *", "str")]
    bputs = trace.define("ftrace", "bputs", fields, '"%ps: %s", (void *)REC->ip, REC->str')
    trace.add(0, 1, bprint, ip=MARKER_IP, fmt=16, buf=packed)
    trace.add(0, 2, bprint, ip=MARKER_IP, fmt=48)
    trace.add(0, 3, bputs, ip=MARKER_IP, str=32)
    message = "-1 xabc -2 10000000000   7 tracing_mark_write 10.0.0.1 9%"
    expected = [message, "(NO FORMAT FOUND at 30)", "plain"]
    assert bodies(trace.write(TRACE)) == [f"tracing_mark_write: {text}" for text in expected]
    assert bodies("-R")[0] == f"ip=0x81001000 fmt=0x10 buf={message}"


def test_raw_trace_printk_records_hold_their_message():
    path = shared_file("public/arm64-bprint-sched.dat")
    assert bodies("-R", "-F", "bprint", path)[0].endswith("buf=fig: cpu=0\n gid=4")


def test_raw_fields_are_stocks():
    fields = "int a, short b, s8 c, unsigned long d, void * e, u32 f, unsigned long ip, "
    fields += "char name[8], u16 list[2], u8 mac[2], __data_loc char[] path, u32 last, u32 after"
    values = (-1, 3, -4, 16, 0, 17, IN_MARKER, "abc", [1, 2], [200, 1], "/etc", 18, 19)
    text = '"0x%04x %x %ps %x", REC->f, REC->after, (void *)REC->ip, REC->last'
    one_type("demo", "e", fields, [values], text).write(TRACE)
    for flags in (["-R"], ["-r", "DEM."]):
        assert ours("report", *flags).lines == stock("report", *flags).lines
    assert bodies("-r", "dem") == bodies()


PLUGIN = r"""
#include <event-parse.h>
#include <trace-seq.h>

static struct tep_plugin_option options[] = { { .name = "loud", .plugin_alias = "mine" }, {} };

static int handle(struct trace_seq *s, struct tep_record *r, struct tep_event *e, void *context)
{
	static int count;

	tep_print_num_field(s, options[0].set ? "N=%d" : "n=%d", e, "n", r, 1);
	trace_seq_printf(s, " #%d", count++);
	return 0;
}

static unsigned long long twice(struct trace_seq *s, unsigned long long *args)
{
	return 2 * args[0];
}

int TEP_PLUGIN_LOADER(struct tep_handle *tep)
{
	tep_plugin_add_options("mine", options);
	tep_register_event_handler(tep, -1, "demo", "handled", handle, NULL);
	return tep_register_print_function(
		tep, twice, TEP_FUNC_ARG_INT, "twice", TEP_FUNC_ARG_INT, TEP_FUNC_ARG_VOID);
}
"""


@pytest.mark.native
@pytest.mark.parametrize("place", [".local/lib/traceevent/plugins", ".trace-cmd/plugins", "named"])
def test_a_users_plugin_prints_events_in_order_and_supplies_functions(place):
    Path(place).mkdir(parents=True)
    flags = run("pkg-config", "--cflags", "--libs", "libtraceevent").out.split()
    run("cc", "-shared", "-fPIC", "-xc", "-", *flags, f"-o{place}/mine.so", input=PLUGIN.encode())
    env = {"HOME": str(Path.cwd()), "TRACEEVENT_PLUGIN_DIR": "named"}
    count = 20_000
    trace = one_type("demo", "handled", "int n", [(n,) for n in range(count)])
    trace.add(0, 2 * 10**9, trace.define("demo", "f", [("int", "n")], '"%d", twice(REC->n)'), n=21)
    trace.write(TRACE)

    expected = [*(f"n={n} #{n}" for n in range(count)), "42"]
    assert bodies("--threads", 4, env=env) == expected
    assert bodies("-L", "-O", "mine:loud", env=env)[0] == "N=0 #0"
    assert bodies("-n", "handled", env=env)[-2:] == ["own format", "42"]
    assert bodies("-N", env=env)[-2:] == ["own format", "n=21"]
    ours("report", "--check-events", env=env)


def test_a_broken_plugin_is_named_and_skipped():
    Path("broken.so").write_text("not a library")
    one_type("demo", "e", "int n", [(1,)]).write(TRACE)
    result = ours("report", env={"TRACEEVENT_PLUGIN_DIR": "."})
    assert split_events(result.out) == [("e", "own format")]
    assert "broken.so" in result.err


@pytest.mark.native
def test_the_static_binary_names_the_plugins_that_it_leaves_out():
    binary = static_binary()
    flags = run("pkg-config", "--cflags", "--libs", "libtraceevent").out.split()
    run("cc", "-shared", "-fPIC", "-xc", "-", *flags, "-omine.so", input=PLUGIN.encode())
    one_type("demo", "handled", "int n", [(1,)]).write(TRACE)
    result = run(binary, "report", env={"TRACEEVENT_PLUGIN_DIR": "."})
    assert split_events(result.out) == [("handled", "own format")]
    assert "mine.so: a statically linked trace-cmd loads no plug-ins" in result.err
    assert run(binary, "report").err == ""
