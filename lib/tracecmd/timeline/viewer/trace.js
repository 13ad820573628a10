// What the page knows: groups of tracks, which hold rows, and the events. Times count from `origin`.
import { Events } from "#events";
import { Row } from "#rows";
import { Texts } from "#texts";

/** The letters that html.c gives tracks. */
export const ROLE = {
	runs: "R",
	states: "S",
	gaps: "G",
	irq: "Q",
	counter: "C",
	idleState: "L",
	events: "E",
	overlapping: "O",
	nested: "N",
};
/** enum state_kind, and a run of the idle task. */
export const STATE = { unknown: 0, running: 1, runnable: 2, sleeping: 3, blocked: 4, idle: 5 };
export const STATE_NAMES = Object.keys(STATE);
/** enum context_level */
export const CONTEXTS = ["thread", "softirq", "hardirq", "nmi"];
export const NO_CPU = -1;
const MOST_GAPS_LISTED = 300;

/**
 * A task on a CPU, under the name that it then had.
 * @typedef {{ group: Group, pid: number, cpu: number, context: number, name: string,
 *	buffer: string }} Actor
 *
 * A row of an analysis's table: see html/findings.h.
 * @typedef {{ parent: number, lines: string, closing: string,
 *	cells: Record<string, any> }} TableRow
 * @typedef {Record<string, { parent: string, rows: TableRow[] }>} Result
 *
 * @typedef {{ title: string, kernel: string, isNs: boolean, lost: number, losses: number,
 *	uncountedLosses: number, dropped: number, commands: string[], results: Result[],
 *	isForFindings: boolean }} About
 */

export class Track {
	/** Its slices as they arrive, or a counter's values. */
	items = new Row(this);
	instants = new Row(this, true);
	/** The items, by depth, once the trace is settled. @type {Row[]} */
	rows = [];
	/** @type {number[]} */
	values = [];
	least = 0;
	most = 0;

	/** @param {Group} group @param {string} role @param {string} name */
	constructor(group, role, name, cpu = NO_CPU, rank = 0) {
		this.group = group;
		this.role = role;
		this.name = name;
		this.cpu = cpu;
		this.rank = rank;
	}

	get isCounter() {
		return this.role === ROLE.counter || this.role === ROLE.idleState;
	}

	get hasStates() {
		return this.role === ROLE.runs || this.role === ROLE.states;
	}

	/** Slices arrive as they end, and a clock may step back. @param {number} last */
	settle(last) {
		const items = this.items.sorted(!this.hasStates);
		for (let i = 0; this.isCounter && i < items.length; i++)
			items.times[2 * i + 1] = i + 1 < items.length ? items.start(i + 1) : last;
		this.rows = this.isCounter ? [items] : items.stacked();
		this.instants = this.instants.sorted();
		this.items = new Row(this);
	}
}

/** A task, or a machine's CPUs. */
export class Group {
	name = "";
	pid = 0;
	machine = 0;
	/** All that it was called. @type {string[]} */
	names = [];
	/** @type {Track[]} */
	tracks = [];
	/** A task's, with its runs. @type {Track | undefined} */
	states;
	runTime = 0;
	markCount = 0;

	/** @param {number} id */
	constructor(id) {
		this.id = id;
	}

	get isTask() {
		return this.pid > 0;
	}

	/** @param {string} name */
	addName(name) {
		if (!this.names.includes(name)) this.names.push(name);
	}
}

export class Trace {
	texts = new Texts();
	events = new Events();
	/** By id, with holes until the trace is settled. @type {Group[]} */
	groups = [];
	/** The groups of CPUs, by machine. @type {Group[]} */
	machines = [];
	/** @type {Group[]} */
	tasks = [];
	/** From 1. @type {Actor[]} */
	actors = [];
	/** All that have items. @type {Row[]} */
	rows = [];
	/** For each machine with gaps, those of all its CPUs as one row. @type {Row[]} */
	gaps = [];
	markCount = 0;
	origin = 0n;
	first = 0;
	last = 0;
	about = /** @type {About} */ ({});

	settle() {
		this.events.settle();
		// The names of tasks that are not shown were kept too.
		this.groups = this.groups.filter((group) => group.pid);
		this.tasks = this.groups.filter((group) => group.isTask);
		for (const group of this.groups) {
			if (!group.isTask) this.machines[group.machine] = group;
			group.tracks.sort((a, b) => a.rank - b.rank);
			for (const track of group.tracks) this.addRows(track);
		}
		for (const machine of this.machines) this.joinGaps(machine);
	}

	/** @param {Track} track */
	addRows(track) {
		track.settle(this.last);
		for (const row of [...track.rows, track.instants])
			if (row.length) row.id = this.rows.push(row) - 1;
	}

	/** Gaps that overlap become one item, whose details list them. @param {Group} machine */
	joinGaps(machine) {
		const gaps = machine.tracks
			.filter((track) => track.role === ROLE.gaps)
			.flatMap((track) => track.rows)
			.flatMap((row) =>
				Array.from({ length: row.length }, (_, i) => ({
					start: row.start(i),
					end: row.end(i),
					place: row.track.cpu === NO_CPU ? "all CPUs" : `CPU ${row.track.cpu}`,
					name: this.texts.get(row.label(i)),
				})),
			)
			.sort((a, b) => a.start - b.start);
		const track = new Track(machine, ROLE.gaps, "all gaps");
		for (let first = 0, next = 0; first < gaps.length; first = next) {
			let { end } = gaps[first];
			while (next < gaps.length && gaps[next].start <= end)
				end = Math.max(end, gaps[next++].end);
			const joined = gaps.slice(first, next);
			const places = new Set(joined.map((gap) => gap.place));
			const where = places.size > 1 ? `${places.size} CPUs` : joined[0].place;
			const isLoss = joined.every((gap) => gap.name.endsWith("events lost"));
			const what = isLoss ? "events lost" : `${joined.length} gaps`;
			const label = `${joined.length > 1 ? what : joined[0].name} on ${where}`;
			const lines = joined
				.slice(0, MOST_GAPS_LISTED)
				.map((gap) => `${gap.place}=${gap.name}\n`);
			track.items.push(
				joined[0].start,
				end,
				this.texts.add(label),
				this.texts.add(lines.join("")),
			);
		}
		this.addRows(track);
		if (gaps.length) this.gaps[machine.machine] = track.rows[0];
	}

	/** As every command prints it. @param {Group} group */
	nameOf(group) {
		const name = group.isTask ? `${group.name}-${group.pid}` : "CPUs";
		return this.machines.length > 1 ? `${this.machines[group.machine].name}: ${name}` : name;
	}
}
