// An item in words, for the tooltip, the details panel and the clipboard.
import { actorOf, eventOf, eventsOf, nameOf, ownerOf, timesOf, wakerText, wakeupOf } from "#items";
import { actorText } from "#search";
import { CONTEXTS, NO_CPU, ROLE, STATE } from "#trace";

/**
 * @import { Item } from "#items"
 * @import { Store } from "#store"
 */

const MOST_EVENTS = 6;

/** @type {Record<string, string>} */
const LETTERS = {
	R: "preempted, still runnable",
	S: "asleep",
	I: "asleep, as an idle kernel thread",
	D: "blocked, uninterruptibly",
	T: "stopped",
	t: "stopped by a tracer",
	P: "parked",
	X: "dead",
	Z: "dead",
	x: "dead",
};

/** @type {Record<string, string>} */
const ENDINGS = {
	trace: "unknown: it was still going on when the trace ended",
	gap: "unknown: a gap may hide it",
	missing: "unknown: it was not recorded",
	death: "its task died",
	preempted: "it was preempted",
};

/** @type {Record<number, string>} */
const MEANINGS = {
	[STATE.runnable]: "Ready to run, and waiting for a CPU.",
	[STATE.sleeping]: "Waiting for something to wake it.",
	[STATE.blocked]: "Waiting uninterruptibly, as for a disk or a kernel lock.",
	[STATE.unknown]: "The trace does not show what it did.",
	[STATE.idle]: "The CPU had nothing to run.",
};

/** As `trace-cmd report -t` prints it, less the padding. @param {Store} store @param {number} event */
export function eventLine({ trace, clock }, event) {
	const { actors, times, lines } = trace.events;
	const line = trace.texts.get(lines[event]).trimEnd();
	return `${actorText(trace, actors[event])} ${clock.timestamp(times[event])}: ${line}`;
}

/**
 * The command that prints a window, or "" for a trace that has no file.
 * @param {Store} store
 * @param {number} from
 * @param {number} to
 */
export function reportCommand({ trace, clock }, from, to, machine = 0, cpus = [NO_CPU]) {
	const whole = trace.about.commands[machine] ?? "";
	const chosen = cpus.includes(NO_CPU) ? "" : ` --cpu ${[...new Set(cpus)]}`;
	const window = ` --from ${clock.timestamp(from)} --to ${clock.timestamp(to)}`;
	return whole.replace(/ --from \S+ --to \S+$/, chosen + window);
}

/** One of a slice's details, in plain words. @param {string} line @param {boolean} isState */
function factOf(line, isState) {
	const at = line.indexOf("=");
	const [name, value] = [line.slice(0, at), line.slice(at + 1)];
	const letter = `${LETTERS[value] ?? "in state"} (${value})`;
	if (name === "ending") return [["end", ENDINGS[value] ?? value]];
	if (name === "clipped") return [["cut off", `its ${value}, by the page's window`]];
	if (!isState) return [[name, value]];
	if (name === "end_state") return [["left the CPU", letter]];
	if (name === "state") return [["state", letter]];
	if (name === "cpu") return [["waits for", `CPU ${value}`]];
	return name === "pid" || name.startsWith("waker") ? [] : [[name, value]];
}

/** @param {Store} store @param {Item} item */
export function describe(store, item) {
	const { trace, clock } = store;
	const { row, index } = item;
	const [start, end] = timesOf(trace, item);
	const { group, cpu } = ownerOf(trace, item);
	const isEvent = eventOf(item) >= 0;
	const isState = Boolean(row?.track.hasStates);
	const context = actorOf(trace, item)?.context;
	const wakeup = wakeupOf(trace, item);

	const facts = [[isEvent ? "time" : "start", clock.timestamp(start)]];
	if (!isEvent) facts.push(["duration", clock.duration(end - start)]);
	if (group.isTask) facts.push([context ? "interrupted" : "task", trace.nameOf(group)]);
	if (cpu !== NO_CPU)
		facts.push(["CPU", context ? `${cpu}, in a ${CONTEXTS[context]}` : `${cpu}`]);
	if (wakeup)
		facts.push(["woken by", `${wakerText(wakeup.waker)} at ${clock.timestamp(wakeup.time)}`]);
	for (const line of trace.texts.get(row?.details(index) ?? 0).split("\n"))
		if (line) facts.push(...factOf(line, isState));

	let meaning = row && isState ? (MEANINGS[row.state(index)] ?? "") : "";
	if (row?.track.role === ROLE.gaps)
		meaning = "The trace is incomplete here. Nothing is drawn across it.";
	const isOwnWakeup = wakeup && wakeup.time >= start;
	return {
		name: nameOf(trace, item),
		meaning,
		facts,
		lines: eventsOf(trace, item)
			.slice(0, MOST_EVENTS)
			.map((event) => eventLine(store, event)),
		command: reportCommand(store, start, end, group.machine, [isOwnWakeup ? NO_CPU : cpu]),
	};
}

/** @param {Store} store @param {Item} item */
export function itemText(store, item, withCommand = true) {
	const { name, facts, lines, command } = describe(store, item);
	const all = [name, ...facts.map((fact) => fact.join(": ")), ...lines];
	return (withCommand ? [...all, command] : all).join("\n").trimEnd();
}
