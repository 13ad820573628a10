// Items in time order that do not overlap, with the time that they cover.
import { grown } from "#bytes";

/** @import { Track } from "#trace" */

const NO_TIMES = new Float64Array(0);
const NO_CELLS = new Uint32Array(0);

export class Row {
	length = 0;
	times = NO_TIMES;
	cells = NO_CELLS;
	/** Its place in Trace.rows. */
	id = 0;
	/** By state: the time in it before each item. @type {Float64Array[]} */
	sums = [];

	/**
	 * @param {Track} track
	 * @param {boolean} holdsInstants which end where they start
	 */
	constructor(track, holdsInstants = false) {
		this.track = track;
		this.holdsInstants = holdsInstants;
	}

	/**
	 * @param {number} start
	 * @param {number} end
	 * @param {number} label a text, or of a counter a place in Track.values
	 * @param {number} details a text
	 * @param {number} link an instant's event, or the actor that ran or that woke a task
	 * @param {number} state
	 */
	push(start, end, label, details = 0, link = 0, state = 0) {
		const i = this.length++;
		if (2 * i === this.times.length) {
			this.times = grown(this.times, 2 * this.length);
			this.cells = grown(this.cells, 4 * this.length);
		}
		const { times, cells } = this;
		times[2 * i] = start;
		times[2 * i + 1] = end;
		cells[4 * i] = label;
		cells[4 * i + 1] = details;
		cells[4 * i + 2] = link;
		cells[4 * i + 3] = state;
	}

	/** @param {number} i */
	start(i) {
		return this.times[2 * i];
	}

	/** @param {number} i */
	end(i) {
		return this.times[2 * i + 1];
	}

	/** @param {number} i */
	label(i) {
		return this.cells[4 * i];
	}

	/** @param {number} i */
	details(i) {
		return this.cells[4 * i + 1];
	}

	/** @param {number} i */
	link(i) {
		return this.cells[4 * i + 2];
	}

	/** @param {number} i */
	state(i) {
		return this.cells[4 * i + 3];
	}

	/** @param {Row} row @param {number} i */
	copy(row, i) {
		this.push(
			row.start(i),
			row.end(i),
			row.label(i),
			row.details(i),
			row.link(i),
			row.state(i),
		);
	}

	/** The same items by their starts. @param {boolean} longerFirst of those that start together */
	sorted(longerFirst = false) {
		/** @param {number} a @param {number} b */
		const compare = (a, b) =>
			this.start(a) - this.start(b) || (this.end(a) - this.end(b)) * (longerFirst ? -1 : 1);
		let i = 1;
		while (i < this.length && compare(i - 1, i) <= 0) i++;
		if (i >= this.length) return this;
		const row = new Row(this.track, this.holdsInstants);
		const order = Array.from({ length: this.length }, (_, at) => at).sort(compare);
		for (const at of order) row.copy(this, at);
		return row;
	}

	/** Spreads sorted items over as few rows as keep them apart, each below those that enclose it. */
	stacked() {
		/** @type {Row[]} */
		const rows = [];
		/** @type {number[]} */
		const ends = [];
		for (let i = 0; i < this.length; i++) {
			while (ends.length && ends[ends.length - 1] <= this.start(i)) ends.pop();
			(rows[ends.length] ??= new Row(this.track)).copy(this, i);
			ends.push(this.end(i));
		}
		return rows;
	}

	/**
	 * The first item, from `low` on, that ends at or after `time`; or else the length.
	 * @param {number} time
	 */
	seek(time, low = 0) {
		let high = low;
		// A frame asks for each pixel in turn, so the answer is usually near.
		for (let step = 1; high < this.length && this.end(high) < time; step *= 4) {
			low = high + 1;
			high += step;
		}
		for (high = Math.min(high, this.length); low < high;) {
			const middle = (low + high) >>> 1;
			if (this.end(middle) < time) low = middle + 1;
			else high = middle;
		}
		return low;
	}

	/** The item at `time` or closest to it, in a row that has some. @param {number} time */
	nearest(time) {
		const i = Math.min(this.seek(time), this.length - 1);
		return i && time - this.end(i - 1) < this.start(i) - time ? i - 1 : i;
	}

	/**
	 * How much of the time before `time` is in `state`.
	 * @param {number} state
	 * @param {number} time
	 */
	timeBefore(state, time, i = this.seek(time)) {
		const sums = this.sums[state] ?? this.sum(state);
		const isInside = i < this.length && this.state(i) === state && time > this.start(i);
		return sums[i] + (isInside ? time - this.start(i) : 0);
	}

	/** @param {number} state @param {number} from @param {number} to */
	timeIn(state, from, to) {
		return this.timeBefore(state, to) - this.timeBefore(state, from);
	}

	/** @param {number} state */
	sum(state) {
		const sums = new Float64Array(this.length + 1);
		for (let i = 0; i < this.length; i++)
			sums[i + 1] = sums[i] + (this.state(i) === state ? this.end(i) - this.start(i) : 0);
		return (this.sums[state] = sums);
	}
}
