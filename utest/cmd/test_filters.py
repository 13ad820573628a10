"""Filters: the grammar, the types, the errors, and agreement with stock where it is right."""

import json

import pytest
from harness import FIXTURES, ours, shared_file, stock
from harness.datfile import MARKER_IP, Trace

NAMES = ["kworker/0:1", "bash", "Kthreadd", "k", "", 'say "hi"']
RETS = [-2, -1, 0, 1, 5, 2**40]


@pytest.fixture(scope="module", params=[(False, 8), (True, 4)], ids=["le64", "be32"])
def calls(request, tmp_path_factory):
    """Six demo/call events, numbered by n, and one demo/other."""
    big_endian, long_size = request.param
    trace = Trace(cpus=2, big_endian=big_endian, long_size=long_size)
    trace.comms = {10: "kswapd0", 11: "shell"}
    fields = [("int", "n"), ("s64", "ret"), ("u32", "word"), ("s32", "small"), ("u64", "big")]
    fields += [("char", "name[16]"), ("__data_loc char[]", "path"), ("unsigned long", "ip")]
    call = trace.define("demo", "call", [*fields, ("unsigned long", "mask[1]")], '"%d", REC->n')
    other = trace.define("demo", "other", [("int", "n"), ("int", "extra")], '"%d", REC->n')
    for n, (name, ret) in enumerate(zip(NAMES, RETS)):
        values = {"ret": ret, "word": ret, "small": ret, "big": ret, "name": name, "mask": [n]}
        ip = MARKER_IP + 4 if n == 3 else 1
        trace.add(n % 2, 1000 + n, call, 10 + n // 3, n=n, path=f"/p/{name}", ip=ip, **values)
    trace.add(0, 2000, other, 11, n=6, extra=1)
    return trace.write(tmp_path_factory.mktemp("filters") / "calls.dat")


def passed(path, *options):
    lines = ours("report", "--format", "json", "-i", path, *options).lines
    return [json.loads(line)["fields"]["n"] for line in lines]


@pytest.mark.parametrize(
    "rule, wanted",
    [
        ("call:n==0||n==1&&ret==7", [0]),
        ("call:(n==0||n==1)&&ret==-1", [1]),
        ("call:n+1*2==4", [2]),
        ("call:n<<1>6", [4, 5]),
        ("call:n&1&&n>1", [3, 5]),
        ("call:(n&6)==4", [4, 5]),
        ("call:n%3==0&&n/3==1", [3]),
        ("call:!n==0&&n<2", [1]),
        ("call:!(n>0)", [0]),
        ("call:ret<0", [0, 1]),
        ("call:ret>-1", [2, 3, 4, 5]),
        ("call:-1>ret", [0]),
        ("call:small<0", [0, 1]),
        ("call:small==0xffffffff", [1]),
        ("call:word==-1", [1]),
        ("call:word<0", []),
        ("call:big>-4096", [0, 1]),
        ("call:ret==0x10000000000", [5]),
        ("call:ret==n+1", [4]),
        ("call:10/ret==2", [4]),
        ('call:name~"k*"', [0, 3]),
        ('call:name~"[a-c]a?h"', [1]),
        ('call:name~"!k*"', [1, 2, 4, 5]),
        ('call:name=~"^k"', [0, 2, 3]),
        ('call:name!~"a"', [0, 3, 4]),
        ("call : name == 'bash'", [1]),
        ('call:name==""', [4]),
        (r'call:name=="say \"hi\""', [5]),
        ('call:path.ustring~"/p/b*"', [1]),
        ('call:comm~"k*"', [0, 1, 2]),
        ('.*:COMM!="kswapd0"', [3, 4, 5, 6]),
        ("call:CPU==1&&common_pid==11", [3, 5]),
        ("call:cpu&CPUS{1,4-7}", [1, 3, 5]),
        ("call:mask&CPUS{2}", [4, 5]),
        ("call:mask==CPUS{0-1}", [3]),
        ("call:ip.function==tracing_mark_write", [3]),
        ('call:ip=~"mark"', [3]),
        ("demo:extra==1||n==2", [2, 6]),
        ("demo:extra!=5", [6]),
        ("demo/OTHER", [6]),
        ("o.*r", [6]),
        ("ot*", [6]),
        ("other,call:n>4", [5, 6]),
    ],
)
def test_a_rule_follows_the_rules_of_c_and_the_kernels_globs(calls, rule, wanted):
    assert passed(calls, "-F", rule) == wanted


def test_rules_add_up_and_exclusion_wins(calls):
    assert passed(calls, "-F", "call:n<3", "-F", "other", "-v", "-F", "call:n==1") == [0, 2, 6]
    assert passed(calls, "-v", "-F", "call:n") == [0, 6]


def test_tasks_are_chosen_by_pid_or_name(calls):
    assert passed(calls, "--pid", "10,99") == passed(calls, "--comm", "kswapd0") == [0, 1, 2]
    assert "'kswapd0'" in ours("report", "--comm", "kswpad0", calls, status=2).refusal()
    assert "bad pid" in ours("report", "--pid", "1,2x", calls, status=2).refusal()


@pytest.mark.parametrize(
    "marked, said",
    [
        ("call:n==1&&@rte<0", "did you mean 'ret'"),
        ("call:name==@bash", "needs quotes"),
        ("demo:@call", "did you mean 'demo/call'"),
        ("call:n@=1", "did you mean '=='"),
        ("call:name@==1", "compared with a number"),
        ('call:ret@=="R"', "compared with a string"),
        ('call:name@<"a"', "strings take only"),
        ("call:mask@==1", "array"),
        ("call:@name", "needs a comparison"),
        ("call:n@/0", "division by zero"),
        ("call:(n==1@", "expected ')'"),
        ("call:n==1@)", "closes nothing"),
        ("call:n==1 @n", "expected an operator"),
        ("call:n==@", "expected a field"),
        ("call:n==@09", "malformed number"),
        ("call:n==@99999999999999999999", "64 bits"),
        ('call:name==@"a', "never closed"),
        ('call:name=~@"["', "regular expression"),
        (r'call:name=~@"\(a\{99\}\)\{99\}"', "too large"),
        ("call:n&@CPUS{3-1}", "expected a list"),
        ("@,call", "name of an event"),
    ],
)
def test_a_bad_rule_gets_a_caret_and_the_nearest_names(calls, marked, said):
    rule = marked.replace("@", "")
    result = ours("report", "-F", rule, calls, status=2)
    message, shown, caret = result.err.splitlines()
    assert said in message and not result.out
    assert (shown, caret) == ("  " + rule, "  " + " " * marked.index("@") + "^")


@pytest.mark.parametrize(
    "rule, hint", [("cal", "call"), ("dmeo/call", "demo"), ("demo/othr", "other")]
)
def test_an_unknown_event_gets_one_line_with_the_nearest_name(calls, rule, hint):
    assert f"did you mean '{hint}'" in ours("report", "-F", rule, calls, status=2).refusal()


def test_deep_and_long_rules_work_up_to_a_limit_and_are_then_refused(calls):
    assert passed(calls, "-F", "call:" + "(" * 100 + "n==1" + ")" * 100) == [1]
    assert passed(calls, "-F", "call:" + "||".join(f"n=={n}" for n in range(5, 1000))) == [5]
    for expression in ("(" * 30000, "!" * 30000, "-" * 30000):
        assert "100 levels" in ours("report", "-F", "call:" + expression, calls, status=2).err
    assert "4096 terms" in ours("report", "-F", "call:n" + "+1" * 9000, calls, status=2).err


def test_a_name_need_exist_in_only_one_of_several_inputs(calls):
    result = ours("report", "-F", "other:extra==1", "-i", calls, "-i", FIXTURES / "demo.dat")
    assert [line for line in result.lines if "cpus=" not in line][0].split()[-2:] == ["other:", "6"]


def test_the_test_option_shows_each_event_with_its_rule(calls):
    assert ours("report", "-T", "-F", "demo:n>-1&&extra==1||n==2", "-F", "call", calls).lines == [
        " 'call: ((n > (-1)) && (FALSE)) || (n == 2)'",
        " 'other: ((n > (-1)) && (extra == 1)) || (n == 2)'",
        " 'call: TRUE'",
    ]


@pytest.mark.parametrize(
    "options",
    [
        ["-F", "sched_waking,sched_wakeup:prio<120"],
        ["-F", 'sched:comm=="bash"'],
        ["-F", 'sched_switch:next_comm=~"RCU"&&!(prev_pid==0)'],
        ["-F", "irq/soft.*:vec&1"],
        ["-F", "sched", "-v", "-F", '.*:COMM=="bash"'],
        ["--pid", "19", "-F", "cpu_idle"],
        ["--comm", "gzip"],
    ],
)
def test_the_same_records_pass_as_in_stock(options):
    def moments(program):
        lines = program("report", "-t", *options, FIXTURES / "demo.dat").lines[1:]
        return [line.split("] ")[1].split()[:2] for line in lines]

    assert moments(ours) == moments(stock) != []


def test_an_address_compares_as_its_function_as_in_stock():
    words = [
        "report",
        "-F",
        'function:ip=="__rcu_read_unlock"',
        shared_file("kernel/function-6.1.dat"),
    ]
    assert len(ours(*words).lines) == len(stock(*words).lines) == 690
