// Every event of the page, in the trace's order.
import { bisect, grown } from "#bytes";

export class Events {
	count = 0;
	times = new Float64Array(0);
	/** Places in Trace.actors. */
	actors = new Uint32Array(0);
	/** Texts of the form "name: body". */
	lines = new Uint32Array(0);
	/** Their numbers in the order of time, which differs only after a step of the clock. */
	byTime = new Uint32Array(0);

	/** @param {number} time @param {number} actor @param {number} line */
	push(time, actor, line) {
		const i = this.count++;
		if (i === this.times.length) {
			this.times = grown(this.times, this.count);
			this.actors = grown(this.actors, this.count);
			this.lines = grown(this.lines, this.count);
		}
		this.times[i] = time;
		this.actors[i] = actor;
		this.lines[i] = line;
	}

	settle() {
		const { times } = this;
		let isSorted = true;
		this.byTime = new Uint32Array(this.count);
		for (let i = 0; i < this.count; i++) {
			this.byTime[i] = i;
			if (i && times[i] < times[i - 1]) isSorted = false;
		}
		if (!isSorted) this.byTime.sort((a, b) => times[a] - times[b] || a - b);
	}

	/**
	 * The first place in `list` whose event is at or after `time`, and of those at it, `event`.
	 * @param {Uint32Array} list some of byTime
	 * @param {number} time
	 */
	seek(list, time, event = 0) {
		return bisect(0, list.length, (i) => (this.times[list[i]] - time || list[i] - event) < 0);
	}

	/** The events at exactly that time. @param {number} time */
	at(time) {
		const { byTime } = this;
		return byTime.subarray(this.seek(byTime, time), this.seek(byTime, time, Infinity));
	}
}
