// Which rows are shown, and where: in a pinned pane, and in one that scrolls below it.
import { bisect } from "#bytes";
import { taskMatcher } from "#search";
import { NO_CPU, ROLE } from "#trace";

/**
 * @import { Row } from "#rows"
 * @import { Group, Trace, Track } from "#trace"
 *
 * A task, a CPU, all of a machine's CPUs, or its other tracks. It folds to its heading.
 * @typedef {object} Section
 * @property {string} key names it in a link
 * @property {"task" | "cpu" | "machine" | "other"} kind
 * @property {string} label
 * @property {Group} group
 * @property {Track[]} tracks
 * @property {Row | undefined} states drawn in the heading
 * @property {Row | undefined} gaps drawn over them
 * @property {Section[]} cpus of a machine
 * @property {boolean} startsOpen
 *
 * @typedef {object} Lane
 * @property {Section} section
 * @property {Pane} pane
 * @property {boolean} isHeading
 * @property {string} label
 * @property {Row | undefined} row
 * @property {Row | undefined} strip a folded CPU's interrupts
 * @property {number} top within the pane's contents
 * @property {number} height
 */

export const RULER_HEIGHT = 32;
const HEIGHT = { heading: 24, slices: 17, ticks: 15, counter: 24 };
/** Past these, sections start folded. */
const MOST_OPEN_CPUS = 16;
const MOST_OPEN_ROWS = 16;
const PINNED_SHARE = 0.45;

export class Pane {
	/** @type {Lane[]} */
	lanes = [];
	contentHeight = 0;
	scroll = 0;
	/** On the canvas. */
	top = 0;
	height = 0;

	/** The lanes that are in view. */
	get visible() {
		const { lanes } = this;
		const first = bisect(0, lanes.length, (i) => lanes[i].top + lanes[i].height <= this.scroll);
		const end = bisect(first, lanes.length, (i) => lanes[i].top < this.scroll + this.height);
		return lanes.slice(first, end);
	}

	/** @param {Lane} lane */
	yOf(lane) {
		return this.top + lane.top - this.scroll;
	}

	/** @param {number} scroll */
	scrollTo(scroll) {
		this.scroll = Math.round(Math.max(0, Math.min(scroll, this.contentHeight - this.height)));
	}
}

/** The rows that unfolding adds. @param {Section} section */
export function innerRows(section) {
	return section.tracks
		.flatMap((track) => [...track.rows, track.instants])
		.filter((row) => row.length && row !== section.states && row !== section.gaps);
}

export class Layout {
	panes = [new Pane(), new Pane()];
	/** @type {Map<string, Section>} */
	sections = new Map();
	/** Sections that are not as they started. @type {Set<Section>} */
	toggled = new Set();
	/** @type {Set<Section>} */
	pinned = new Set();
	/** Shown first, whatever the filter and the folding of CPUs. @type {Section[]} */
	featured = [];
	filter = "";
	matchCount = 0;
	height = 0;
	/** @type {Map<Row | Section, Lane>} */
	places = new Map();

	/** @param {Trace} trace @param {(topic: "rows" | "scroll") => void} changed */
	constructor(trace, changed) {
		this.trace = trace;
		this.changed = changed;
		this.machines = trace.machines.map((group) => this.addMachine(group));
		this.others = [...this.sections.values()].filter((section) => section.kind === "other");
		this.tasks = [...trace.tasks]
			.sort((a, b) => b.runTime - a.runTime || b.markCount - a.markCount)
			.map((task) => this.add(`t${task.id}`, "task", trace.nameOf(task), task, task.tracks));

		let rowCount = 0;
		for (const section of this.sections.values()) rowCount += innerRows(section).length;
		if (rowCount <= MOST_OPEN_ROWS)
			for (const section of this.sections.values())
				section.startsOpen ||= section.kind !== "machine";
		else if (this.tasks.length) this.tasks[0].startsOpen = true;
		this.arrange();
	}

	/**
	 * @param {string} key
	 * @param {Section["kind"]} kind
	 * @param {string} label
	 * @param {Group} group
	 * @param {Track[]} tracks
	 */
	add(key, kind, label, group, tracks) {
		const states = tracks.find((track) => track.hasStates)?.rows[0];
		const gaps = tracks.find((track) => track.role === ROLE.gaps)?.rows[0];
		/** @type {Section} */
		const section = {
			key,
			kind,
			label,
			group,
			tracks,
			states,
			gaps,
			cpus: [],
			startsOpen: false,
		};
		this.sections.set(key, section);
		return section;
	}

	/** @param {Group} group */
	addMachine(group) {
		const name = this.trace.nameOf(group);
		const machine = this.add(`m${group.machine}`, "machine", name, group, []);
		/** @type {Map<number, Track[]>} */
		const byCpu = new Map();
		for (const track of group.tracks)
			if (!byCpu.get(track.cpu)?.push(track)) byCpu.set(track.cpu, [track]);
		for (const [cpu, tracks] of byCpu) {
			const key = `c${group.machine}.${cpu}`;
			if (cpu !== NO_CPU)
				machine.cpus.push(this.add(key, "cpu", `CPU ${cpu}`, group, tracks));
			else if (tracks.some((track) => track.role !== ROLE.gaps))
				this.add(
					key,
					"other",
					name.replace(/CPUs$/, "Devices and counters"),
					group,
					tracks,
				);
		}
		machine.label += ` (${machine.cpus.length})`;
		machine.startsOpen = machine.cpus.length <= MOST_OPEN_CPUS;
		return machine;
	}

	/** That of a task, or else of a CPU. @param {Group} group @param {number} cpu */
	sectionOf(group, cpu) {
		return this.sections.get(group.isTask ? `t${group.id}` : `c${group.machine}.${cpu}`);
	}

	/** @param {Group} group @param {number} cpu */
	cpuSection(group, cpu) {
		return this.sectionOf(this.trace.machines[group.machine], cpu);
	}

	/** @param {Section} section */
	isOpen(section) {
		return section.startsOpen !== this.toggled.has(section);
	}

	/** @param {Section} section */
	toggle(section) {
		if (!this.toggled.delete(section)) this.toggled.add(section);
		this.arrange();
	}

	/** @param {Section} section */
	togglePin(section) {
		if (!this.pinned.delete(section)) this.pinned.add(section);
		this.arrange();
	}

	/** @param {string} filter */
	setFilter(filter) {
		this.filter = filter;
		this.panes[1].scroll = 0;
		this.arrange();
	}

	/** @param {Pane} pane @param {Section} section @param {Partial<Lane> & { height: number }} lane */
	addLane(pane, section, lane) {
		/** @type {Lane} */
		const whole = {
			...{ section, pane, isHeading: false, label: "", row: undefined, strip: undefined },
			...{ top: pane.contentHeight, ...lane },
		};
		pane.lanes.push(whole);
		pane.contentHeight += whole.height;
		for (const key of [
			whole.row,
			whole.strip,
			...(whole.isHeading ? [section, section.gaps] : []),
		])
			if (key) this.places.set(key, whole);
	}

	/** @param {Pane} pane @param {Section} section */
	place(pane, section) {
		if (this.places.has(section)) return;
		const isOpen = this.isOpen(section);
		const rows = isOpen || !section.states ? innerRows(section) : [];
		const interrupts = section.tracks.find((track) => track.role === ROLE.irq)?.rows[0];
		const strip = isOpen ? undefined : interrupts;
		// Without states, a folded section shows the first of what it has.
		const row = section.states ?? (isOpen ? undefined : rows.find((each) => each !== strip));
		const { label } = section;
		this.addLane(pane, section, { isHeading: true, label, row, strip, height: HEIGHT.heading });
		if (!isOpen) return;
		rows.forEach((inner, i) => {
			const { track } = inner;
			const kind = track.isCounter ? "counter" : inner.holdsInstants ? "ticks" : "slices";
			const name = track === rows[i - 1]?.track ? "" : track.name.replace(`${label} `, "");
			this.addLane(pane, section, { label: name, row: inner, height: HEIGHT[kind] });
		});
	}

	/** @param {Section} machine */
	placeMachine(machine) {
		const [pane] = this.panes;
		const gaps = this.trace.gaps[machine.group.machine];
		if (machine.cpus.length || gaps) this.place(pane, machine);
		if (gaps) this.addLane(pane, machine, { label: "gaps", row: gaps, height: HEIGHT.heading });
		for (const cpu of machine.cpus)
			if (this.isOpen(machine) || this.pinned.has(cpu) || this.featured.includes(cpu))
				this.place(pane, cpu);
	}

	arrange() {
		const [pinned, scrolled] = this.panes;
		const matches = taskMatcher(this.trace, this.filter);
		const tasks = this.tasks.filter((task) => matches(task.group));
		this.matchCount = tasks.length;
		this.places.clear();
		for (const pane of this.panes) [pane.lanes, pane.contentHeight] = [[], 0];
		for (const machine of this.machines) this.placeMachine(machine);
		for (const section of this.pinned) this.place(pinned, section);
		const others = this.filter.trim() ? [] : this.others;
		for (const section of [...this.featured, ...others, ...tasks])
			this.place(scrolled, section);
		this.resize(this.height);
	}

	/** @param {number} height of the canvas */
	resize(height) {
		const [pinned, scrolled] = this.panes;
		const room = Math.max(0, (this.height = height) - RULER_HEIGHT);
		const most = Math.max(Math.round(room * PINNED_SHARE), room - scrolled.contentHeight);
		pinned.top = RULER_HEIGHT;
		pinned.height = Math.min(pinned.contentHeight, most);
		scrolled.top = pinned.top + pinned.height;
		scrolled.height = room - pinned.height;
		for (const pane of this.panes) pane.scrollTo(pane.scroll);
		this.changed("rows");
	}

	/** @param {Pane} pane @param {number} scroll */
	scrollTo(pane, scroll) {
		pane.scrollTo(scroll);
		this.changed("scroll");
	}

	/** Unfolds and scrolls as far as it takes to show that. @param {Section} section @param {Row} [row] */
	reveal(section, row) {
		if (!this.places.has(section)) {
			this.featured.push(section);
			this.arrange();
		}
		if (row && !this.places.has(row) && !this.isOpen(section)) this.toggle(section);
		const lane = (row && this.places.get(row)) ?? this.places.get(section);
		if (!lane) return;
		const { pane } = lane;
		const least = lane.top + lane.height - pane.height;
		this.scrollTo(pane, Math.min(lane.top, Math.max(pane.scroll, least)));
	}

	/** @param {number} y on the canvas */
	laneAt(y) {
		const pane = this.panes.find((each) => y >= each.top && y < each.top + each.height);
		return pane?.visible.find((lane) => y < pane.yOf(lane) + lane.height);
	}

	/** The middle of a lane on the canvas, or the edge of its pane that it is past. @param {Lane} lane */
	middleOf(lane) {
		const { pane } = lane;
		return Math.max(
			pane.top,
			Math.min(pane.yOf(lane) + lane.height / 2, pane.top + pane.height),
		);
	}
}
