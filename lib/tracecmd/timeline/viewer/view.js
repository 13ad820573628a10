// The window of time that is in view, and where a time lies on the canvas.

/** @import { Trace } from "#trace" */

const LEAST_SPAN = 20;

export class View {
	from = 0;
	to = 1;
	/** The pixels between which times are drawn. */
	left = 0;
	right = 1;

	/** @param {Trace} trace @param {() => void} changed */
	constructor(trace, changed) {
		this.trace = trace;
		this.changed = changed;
	}

	get span() {
		return this.to - this.from;
	}

	get middle() {
		return (this.from + this.to) / 2;
	}

	get perPixel() {
		return this.span / (this.right - this.left);
	}

	/** @param {number} x */
	timeAt(x) {
		return this.from + (x - this.left) * this.perPixel;
	}

	/** @param {number} time */
	xOf(time) {
		return this.left + (time - this.from) / this.perPixel;
	}

	/** Likewise, but never far off the canvas. @param {number} time */
	clampedX(time) {
		return Math.max(this.left - 4, Math.min(this.xOf(time), this.right + 4));
	}

	/** As much of that as the trace has. @param {number} from @param {number} to */
	show(from, to) {
		const whole = Math.max(this.trace.last - this.trace.first, 100);
		const margin = whole / 100;
		const span = Math.min(Math.max(to - from, LEAST_SPAN), whole + 2 * margin);
		const latest = this.trace.first + whole + margin - span;
		this.from = Math.max(this.trace.first - margin, Math.min(from, latest));
		this.to = this.from + span;
		this.changed();
	}

	showAll() {
		this.show(-Infinity, Infinity);
	}

	/** With some room around it; an instant is zoomed in on. @param {number} start @param {number} end */
	fit(start, end) {
		const margin = end > start ? (end - start) / 8 : this.span / 20;
		this.show(start - margin, end + margin);
	}

	/** @param {number} time */
	centre(time, span = this.span) {
		this.show(time - span / 2, time + span / 2);
	}

	/** @param {number} factor of the span */
	zoom(factor, at = this.middle) {
		const allowed = Math.max(factor, LEAST_SPAN / this.span);
		this.show(at - (at - this.from) * allowed, at + (this.to - at) * allowed);
	}

	/** @param {number} time */
	pan(time) {
		this.show(this.from + time, this.to + time);
	}
}
