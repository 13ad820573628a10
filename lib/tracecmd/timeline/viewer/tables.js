// What each list holds: events, slices, the totals between the markers, and pins.
import { eventLine, reportCommand } from "#describe";
import { eventOf, isSame, itemOfEvent, nameOf, ownerOf, timesOf } from "#items";
import { goTo, setMarkers, zoomTo } from "#navigate";
import { sliceFinder } from "#search";
import { counted } from "#time";
import { NO_CPU, STATE, STATE_NAMES } from "#trace";

/**
 * @import { Item } from "#items"
 * @import { Store } from "#store"
 *
 * @typedef {{ key: string, cells: string[], choose: () => void, isSelected?: boolean,
 *	isHere?: boolean, line?: string }} Entry
 *	`isHere` is scrolled to, and `line` is what is copied in place of the cells
 * @typedef {{ name: string, isNumber?: boolean, order?: string }} Heading a click sorts by `order`
 * @typedef {{ summary: string, headings: Heading[], entries: Entry[], command?: string,
 *	actions?: [label: string, act: () => void][] }} Table
 * @typedef {{ order: string, scope: string, start: number | null }} Choices
 *	`start` is the first match that is listed; null follows the selection or the view
 */

export const MOST_ENTRIES = 200;
const TOTALS = [STATE.running, STATE.runnable, STATE.sleeping, STATE.blocked, STATE.unknown];

/** @param {Store} store @param {string} scope */
function scopeOf({ view, range }, scope) {
	if (scope === "view") return [view.from, view.to];
	return (scope === "markers" && range) || [-Infinity, Infinity];
}

/** @param {Store} store @param {Choices} choices @param {(start: number) => void} turnTo @returns {Table} */
export function eventTable(store, choices, turnTo) {
	const { trace, clock, view, selection } = store;
	const { events } = trace;
	const [from, to] = scopeOf(store, choices.scope);
	const matches = store.matches.subarray(
		events.seek(store.matches, from),
		events.seek(store.matches, to, Infinity),
	);
	const selected = selection ? eventOf(selection) : -1;
	const time = selection ? timesOf(trace, selection)[0] : NaN;
	const isNear = selection && timesOf(trace, selection)[1] >= view.from && time <= view.to;
	const here = isNear ? events.seek(matches, time, selected) : events.seek(matches, view.from);
	const wanted = choices.start ?? here - (here % MOST_ENTRIES);
	const start = Math.max(0, wanted < matches.length ? wanted : matches.length - MOST_ENTRIES);
	const entries = Array.from(matches.subarray(start, start + MOST_ENTRIES), (event, i) => {
		const { name, pid, cpu, buffer } = trace.actors[events.actors[event]];
		const text = trace.texts.get(events.lines[event]).replace(/\s*\n\s*/g, " ");
		return {
			key: `e${event}`,
			cells: [
				clock.timestamp(events.times[event]),
				`${cpu}`,
				`${name}-${pid}`,
				buffer ? `${buffer}: ${text}` : text,
			],
			line: eventLine(store, event),
			isSelected: event === selected,
			isHere: choices.start === null && start + i === here,
			choose: () => goTo(store, itemOfEvent(trace, event)),
		};
	});
	const part =
		entries.length < matches.length
			? `${(start + 1).toLocaleString("en")} to ${(start + entries.length).toLocaleString("en")} of `
			: "";
	/** @type {Table["actions"]} */
	const actions = [];
	if (start) actions.push(["Earlier", () => turnTo(Math.max(0, start - MOST_ENTRIES))]);
	if (start + MOST_ENTRIES < matches.length)
		actions.push(["Later", () => turnTo(start + MOST_ENTRIES)]);
	return {
		summary: matches.length ? part + counted(matches.length, "event") : "No event matches",
		headings: [
			{ name: "Time" },
			{ name: "CPU", isNumber: true },
			{ name: "Task" },
			{ name: "Event" },
		],
		entries,
		actions,
	};
}

/** @param {Store} store @param {Item} item @returns {Entry} */
function itemEntry(store, item) {
	const { trace, clock } = store;
	const [start, end] = timesOf(trace, item);
	const { group, cpu } = ownerOf(trace, item);
	const owner = group.isTask || cpu === NO_CPU ? trace.nameOf(group) : `CPU ${cpu}`;
	const duration = eventOf(item) < 0 ? clock.duration(end - start) : "";
	return {
		key: `${item.row?.id}.${item.index}`,
		cells: [clock.timestamp(start), duration, owner, nameOf(trace, item)],
		isSelected: isSame(item, store.selection),
		choose: () => zoomTo(store, item),
	};
}

/** Searching the texts is slow, so the last query's finder is kept. */
let last = /** @type {{ query: string, find: ReturnType<typeof sliceFinder> } | null} */ (null);

/** @param {Store} store @param {Choices} choices @returns {Table} */
export function sliceTable(store, { scope, order }) {
	const { query } = store;
	if (last?.query !== query) last = { query, find: sliceFinder(store.trace, query) };
	const [from, to] = scopeOf(store, scope);
	const byDuration = order !== "start";
	const { count, items } = last.find(from, to, MOST_ENTRIES, byDuration);
	const part =
		count > items.length ? `The ${byDuration ? "longest" : "first"} ${items.length} of ` : "";
	return {
		summary: count ? part + counted(count, "slice") : "No slice matches",
		headings: [
			{ name: "Start", order: "start" },
			{ name: "Duration", isNumber: true, order: "" },
			{ name: "Task or CPU" },
			{ name: "Name" },
		],
		entries: items.map((item) => itemEntry(store, item)),
	};
}

/** Each task's time in each state between the markers. @param {Store} store @param {Choices} choices @returns {Table} */
export function totalsTable(store, { order }) {
	const { trace, clock, layout, range } = store;
	if (!range) {
		const summary =
			"Drag along the ruler, or Shift-drag, to set two markers. M puts them around the selection.";
		return { summary, headings: [], entries: [] };
	}
	const [from, to] = range;
	const column = Math.max(
		0,
		TOTALS.findIndex((state) => STATE_NAMES[state] === order),
	);
	const tasks = trace.tasks
		.map((task) => ({
			task,
			times: TOTALS.map((state) =>
				(task.states?.rows ?? []).reduce(
					(sum, row) => sum + row.timeIn(state, from, to),
					0,
				),
			),
		}))
		.filter(({ times }) => times.some(Boolean))
		.sort((a, b) => b.times[column] - a.times[column] || b.times[1] - a.times[1]);
	const entries = tasks.slice(0, MOST_ENTRIES).map(({ task, times }) => {
		const section = layout.sectionOf(task, NO_CPU);
		// While some of its time is unknown, none in a state is unknown too.
		const hasUnknown = times[TOTALS.indexOf(STATE.unknown)] > 0;
		return {
			key: `t${task.id}`,
			cells: [
				...times.map((time) => (time || !hasUnknown ? clock.duration(time) : "-")),
				trace.nameOf(task),
			],
			choose: () => section && layout.reveal(section),
		};
	});
	const part = tasks.length > entries.length ? `the first ${entries.length} of ` : "";
	const totals = tasks.length
		? part + counted(tasks.length, "task")
		: "no states (record with -e sched)";
	return {
		summary: `${clock.duration(to - from)} between the markers: ${totals}`,
		headings: [
			...TOTALS.map((state, i) => ({
				name: STATE_NAMES[state],
				isNumber: true,
				order: i ? STATE_NAMES[state] : "",
			})),
			{ name: "Task" },
		],
		entries,
		command: reportCommand(store, from, to),
		actions: [
			["Zoom", () => (store.view.fit(from, to), store.changed("jump"))],
			["Clear", () => setMarkers(store, [])],
		],
	};
}

/** @param {Store} store @returns {Table} */
export function pinTable(store) {
	const entries = store.pins.map((item, i) => {
		const entry = itemEntry(store, item);
		return { ...entry, cells: [`${i + 1}`, ...entry.cells] };
	});
	return {
		summary: entries.length
			? counted(entries.length, "pin")
			: "Select something and press P to keep it here, and in the link.",
		headings: [
			{ name: "Pin", isNumber: true },
			{ name: "Start" },
			{ name: "Duration", isNumber: true },
			{ name: "Task or CPU" },
			{ name: "Name" },
		],
		entries,
	};
}
