// What can be selected: a slice, a state, a counter's value or an event; and how they are related.
import { CONTEXTS, NO_CPU, ROLE, STATE, STATE_NAMES } from "#trace";

/**
 * @import { Row } from "#rows"
 * @import { Actor, Trace } from "#trace"
 * @typedef {{ row: Row | null, index: number }} Item without a row, one of Trace.events
 */

const END_UNKNOWN = " (end unknown)";

/** @param {Item | null} a @param {Item | null} b */
export function isSame(a, b) {
	return a?.row === b?.row && a?.index === b?.index;
}

/** The event that it is, or -1. @param {Item} item */
export function eventOf({ row, index }) {
	return !row ? index : row.holdsInstants ? row.link(index) : -1;
}

/** The instant that draws an event, if one does. @param {Trace} trace @param {number} event @returns {Item} */
export function itemOfEvent(trace, event) {
	const time = trace.events.times[event];
	for (const { instants: row } of trace.actors[trace.events.actors[event]].group.tracks)
		for (let i = row.seek(time); i < row.length && row.start(i) === time; i++)
			if (row.link(i) === event) return { row, index: i };
	return { row: null, index: event };
}

/** Its start and its end. @param {Trace} trace @param {Item} item */
export function timesOf(trace, { row, index }) {
	const time = trace.events.times[index];
	return row ? [row.start(index), row.end(index)] : [time, time];
}

/** Who made an event or ran. @param {Trace} trace @param {Item} item @returns {Actor | undefined} */
export function actorOf(trace, item) {
	const { row, index } = item;
	if (!row || row.holdsInstants) return trace.actors[trace.events.actors[eventOf(item)]];
	return row.state(index) === STATE.runnable ? undefined : trace.actors[row.link(index)];
}

/** Its task, or else its machine's CPUs; and its CPU. @param {Trace} trace @param {Item} item */
export function ownerOf(trace, item) {
	const owner = actorOf(trace, item) ?? item.row?.track;
	return { group: owner?.group ?? trace.machines[0], cpu: owner?.cpu ?? NO_CPU };
}

/** @param {Trace} trace @param {Item} item */
export function nameOf(trace, { row, index }) {
	if (row?.track.isCounter) return `${row.track.name} = ${row.track.values[row.label(index)]}`;
	const label = row ? row.label(index) : trace.events.lines[index];
	const text = trace.texts.get(label);
	if (!row || (row.holdsInstants && label === trace.events.lines[row.link(index)]))
		return text.slice(0, text.indexOf(":"));
	if (!row.track.hasStates) return text;
	const state = row.state(index);
	const actor = trace.actors[row.link(index)];
	let name = STATE_NAMES[state];
	if (state === STATE.running)
		name =
			row.track.role === ROLE.runs
				? `${actor.name}-${actor.pid}`
				: `running on CPU ${actor.cpu}`;
	return text.endsWith(END_UNKNOWN) ? name + END_UNKNOWN : name;
}

/** The item of `row` in which `time` lies. @param {Row | undefined} row @param {number} time */
export function itemAt(row, time) {
	if (!row) return null;
	let index = row.seek(time);
	// Of two that meet there, the later.
	if (index + 1 < row.length && row.start(index + 1) === time) index++;
	return index < row.length && row.start(index) <= time ? { row, index } : null;
}

/**
 * The wait whose wake-up bears on a state: itself, the one that ends a sleep, or the one before a run.
 * @param {Trace} trace
 * @param {Item | null} item
 */
export function wakeupOf(trace, item) {
	if (!item?.row?.track.hasStates) return null;
	const state = item.row.state(item.index);
	const [start, end] = timesOf(trace, item);
	const row = ownerOf(trace, item).group.states?.rows[0];
	if (!row || state === STATE.unknown) return null;
	const time = state === STATE.running || state === STATE.runnable ? start : end;
	for (let index = row.seek(time); index < row.length && row.start(index) <= time; index++) {
		const edge = state === STATE.running ? row.end(index) : row.start(index);
		if (edge === time && row.state(index) === STATE.runnable && row.link(index))
			return { row, index, time: row.start(index), waker: trace.actors[row.link(index)] };
	}
	return null;
}

/** An interrupt's wake-up is not the doing of the task that it interrupted. @param {Actor} waker */
export function wakerText({ name, pid, cpu, context }) {
	return `${context ? `a ${CONTEXTS[context]}` : `${name}-${pid}`} on CPU ${cpu}`;
}

/**
 * What was going on where a wake-up came from: the waker's run, or the innermost interrupt.
 * @param {Trace} trace
 * @param {Actor} waker
 * @param {number} time
 */
export function wakerItem(trace, waker, time) {
	/** @param {string} role */
	const rowsOf = (role) =>
		trace.machines[waker.group.machine].tracks.find(
			(track) => track.role === role && track.cpu === waker.cpu,
		)?.rows ?? [];
	const own = waker.context ? [...rowsOf(ROLE.irq)].reverse() : (waker.group.states?.rows ?? []);
	const event = trace.events
		.at(time)
		.find((i) => trace.actors[trace.events.actors[i]].cpu === waker.cpu);
	const found = own.map((row) => itemAt(row, time)).find(Boolean);
	return found ?? (event === undefined ? null : itemOfEvent(trace, event));
}

/** The events that its task or CPU made at its start and at its end. @param {Trace} trace @param {Item} item */
export function eventsOf(trace, item) {
	const { row } = item;
	if (!row || row.holdsInstants) return [eventOf(item)];
	if (row.track.role === ROLE.gaps) return [];
	const { group, cpu } = ownerOf(trace, item);
	const [start, end] = timesOf(trace, item);
	const times = row.track.isCounter || start === end ? [start] : [start, end];
	return times.flatMap((time) => {
		const all = Array.from(trace.events.at(time));
		const own = all.filter((event) => {
			const actor = trace.actors[trace.events.actors[event]];
			return (
				actor.group.machine === group.machine &&
				(cpu === NO_CPU ? actor.group === group : actor.cpu === cpu)
			);
		});
		// Another task may end these, wake one or switch to it.
		const isShared =
			row.track.role === ROLE.overlapping || row.track.hasStates || row.track.isCounter;
		return own.length || !isShared ? own : all;
	});
}
