// All that the user has chosen. Each part of the page redraws itself when a topic of its changes.
import { Layout } from "#layout";
import { Clock } from "#time";
import { View } from "#view";

/**
 * @import { Finding } from "#findings"
 * @import { Item } from "#items"
 * @import { Trace } from "#trace"
 * @typedef {"window" | "rows" | "scroll" | "selection" | "hover" | "markers" | "pins" | "search"
 *	| "list" | "finding" | "theme" | "jump"} Topic a jump is a step that Back undoes
 */

export class Store {
	/** @type {Item | null} */
	selection = null;
	/** @type {Item | null} */
	hover = null;
	/** The time under the mouse. @type {number | null} */
	pointer = null;
	/** None, one or two times. @type {number[]} */
	markers = [];
	/** @type {Item[]} */
	pins = [];
	/** @type {Finding | null} */
	finding = null;
	/** The list that is open, or "". */
	list = "";
	query = "";
	/** The events that the query finds, in the order of time. @type {Uint32Array} */
	matches;
	/** @type {{ topics: Topic[], update: (changed: Set<Topic>) => void }[]} */
	listeners = [];
	/** @type {Set<Topic>} */
	pending = new Set();

	/** @param {Trace} trace @param {Finding[]} findings */
	constructor(trace, findings) {
		this.trace = trace;
		this.findings = findings;
		this.matches = trace.events.byTime;
		this.clock = new Clock(trace);
		this.view = new View(trace, () => this.changed("window"));
		this.layout = new Layout(trace, (topic) => this.changed(topic));
		this.view.showAll();
	}

	/** @param {Topic[]} topics @param {(changed: Set<Topic>) => void} update */
	on(topics, update) {
		this.listeners.push({ topics, update });
	}

	/** @param {Topic[]} topics */
	changed(...topics) {
		if (!this.pending.size) requestAnimationFrame(() => this.flush());
		for (const topic of topics) this.pending.add(topic);
	}

	flush() {
		const changed = this.pending;
		this.pending = new Set();
		for (const { topics, update } of this.listeners)
			if (topics.some((topic) => changed.has(topic))) update(changed);
	}

	/** The times of both markers in order, if there are two. */
	get range() {
		return this.markers.length === 2 ? [...this.markers].sort((a, b) => a - b) : null;
	}
}
