"""What a viewer would draw of an export, read back in the same shape from each format."""

import json
import re
import shutil
from collections import defaultdict, namedtuple
from dataclasses import dataclass, field
from pathlib import Path

import pytest

from . import perfetto
from .paths import ROOT
from .process import ours, run

# The owner is a task's name or "CPUs". An instant is a slice that ends where it starts.
Slice = namedtuple("Slice", "owner track name start end")
Count = namedtuple("Count", "name ts value")
VIEWER = ROOT / "lib/tracecmd/timeline/viewer"
IMPORT_ERRORS = "select name, value from stats where severity != 'info' and value > 0"


@dataclass
class Picture:
    slices: list = field(default_factory=list)
    counts: list = field(default_factory=list)
    details: dict = field(default_factory=lambda: defaultdict(dict))  # by name, as text
    errors: list = field(default_factory=list)

    def named(self, name):
        return sorted(each for each in self.slices if each.name == name)

    def lengths(self, name):
        return [each.end - each.start for each in self.named(name)]

    def runs(self):
        return [each for each in self.slices if re.fullmatch(r"CPU \d+", each.track)]


_OWNED = """left join track k on k.id = track_id left join track above on above.id = k.parent_id
    left join thread_track tk on tk.id = track_id left join thread using (utid)
    left join process p using (upid)"""
# Where there are several machines, a process's name has its machine's before it.
_OWNER = "iif(p.name like '%: ' || thread.name, p.name, thread.name)"
_OPEN = "|| iif(dur < 0, ' (end unknown)', ''), ts, iif(dur < 0, trace_end(), ts + dur)"
_QUERIES = [
    f"""select 'slice', coalesce({_OWNER}, above.name), coalesce(k.name, 'events'), s.name {_OPEN}
        from slice s {_OWNED}""",
    f"""select 'slice', iif(p.name like '%: ' || thread.name, replace(p.name, thread.name, ''), '')
        || 'CPUs', 'CPU ' || cpu, thread.name {_OPEN} from sched join thread using (utid)
        left join process p using (upid) where tid > 0 and thread.name != '<unknown>'""",
    f"""select 'slice', {_OWNER}, 'waits', 'wake-up' {_OPEN} from thread_state
        join thread using (utid) left join process p using (upid)
        where state = 'R' and waker_utid is not null""",
    """select 'count', coalesce('CPU ' || cpu || replace(replace(k.name, 'cpufreq', ' frequency'),
        'cpuidle', ' idle state'), k.name), ts, cast(iif(value = 4294967295, -1, value) as int)
        from counter join track k on k.id = track_id
        left join cpu_counter_track c on c.id = k.id""",
    """select distinct 'detail', name, substr(key, 7), display_value
        from slice join args using (arg_set_id) where key like 'debug.%'""",
    f"select 'error', * from ({IMPORT_ERRORS})",
]


def perfetto_picture(*words):
    """By Perfetto's trace processor, with its own runs, waits and counters as slices and counts."""
    ours("export", "-o", "out.pb", *words)
    picture = Picture()
    for kind, *row in perfetto.query("out.pb", *_QUERIES):
        if kind == "slice":
            picture.slices.append(Slice(*row[:3], *map(int, row[3:])))
        elif kind == "count":
            picture.counts.append(Count(row[0], *map(int, row[1:])))
        elif kind == "detail":
            picture.details[row[0]][row[1]] = row[2]
        else:
            picture.errors.append(row[0])
    return picture


def chrome_events(*words):
    """With times in nanoseconds."""
    text = ours("export", "--format", "chrome", "-o", "-", *words).raw.decode()
    return json.loads(text, parse_float=lambda us: int(us.replace(".", "")))["traceEvents"]


def chrome_picture(*words):
    events, picture = chrome_events(*words), Picture()
    names = {
        (event["pid"], event["tid"]): event["args"]["name"]
        for event in events
        if event["ph"] == "M" and "name" in event["args"]
    }
    for event in events:
        if event["ph"] == "C":
            picture.counts.append(Count(event["name"], event["ts"], event["args"]["value"]))
        if event["ph"] not in "Xi" or event["name"] == "wakes":
            continue
        owner, track = names[event["pid"], 0], names[event["pid"], event["tid"]]
        if not owner.endswith("CPUs"):
            own = re.fullmatch(r"(.*) (waits|syscalls|work|kernel calls)", track)
            if own or event["tid"] < 10**7 or track == owner:
                owner, track = own.groups() if own else (track, "events")
            owner = re.sub(r" \d+$", "", owner)
        end = event["ts"] + event.get("dur", 0)
        picture.slices.append(Slice(owner, track, event["name"], event["ts"], end))
        for name, value in event.get("args", {}).items():
            picture.details[event["name"]][name] = str(value)
    return picture


# Of the states it leaves out those that the other formats have no slices for.
_READ_PAGE = """
import { readFileSync } from "node:fs";
import { decode } from "#decode";
import { eventOf, nameOf } from "#items";
import { ROLE, STATE } from "#trace";

const blocks = readFileSync(process.argv[1], "utf8").matchAll(/data-encoding="(\\w+)">([^<]*)/g);
const trace = await decode(Array.from(blocks, ([, encoding, base64]) => ({ encoding, base64 })));
const items = [];
for (const row of trace.rows) for (let index = 0; index < row.length; index++) {
    const { track } = row, state = row.state(index);
    if (index && row.start(index) < row.end(index - 1)) throw new Error(`overlap on ${track.name}`);
    const isWait = state === STATE.runnable && row.link(index);
    const isBlank = state === STATE.idle || trace.gaps.includes(row);
    if (track.role === ROLE.states ? !isWait : isBlank) continue;
    let label = trace.texts.get(row.label(index));
    if (track.isCounter) label = track.values[row.label(index)];
    else if (eventOf({ row, index }) >= 0) label = nameOf(trace, { row, index });
    items.push([trace.nameOf(track.group).replace(/-\\d+$/, ""), isWait ? "waits" : track.name,
        row.start(index), row.end(index), label, trace.texts.get(row.details(index))]);
}
console.log(JSON.stringify([String(trace.origin), items]));
"""


def html_picture(*words):
    """By the page's own script, which must find no two items on one row at once.

    Events' fields are no details here, since the page has each event's line.
    """
    ours("export", "-o", "out.html", *words)
    node = shutil.which("node") or pytest.skip("needs node")
    page = Path("out.html").absolute()
    done = run(node, "--input-type=module", "-e", _READ_PAGE, page, cwd=VIEWER)
    origin, items = json.loads(done.out)
    picture = Picture()
    for owner, track, start, end, label, details in items:
        start, end = start + int(origin), end + int(origin)
        if isinstance(label, int):
            picture.counts.append(Count(track, start, label))
        else:
            picture.slices.append(Slice(owner, track, label, start, end))
            picture.details[label].update(line.split("=", 1) for line in details.splitlines())
    return picture


PICTURES = [perfetto_picture, chrome_picture, html_picture]
