// The keyboard, and the help that lists it.
import { itemText } from "#describe";
import { byId, copy, make, notify } from "#dom";
import { timesOf } from "#items";
import * as go from "#navigate";

/**
 * @import { Item } from "#items"
 * @import { Store } from "#store"
 * @typedef {[keys: string[], meaning: string, act: (store: Store, which: number) => void]} Binding
 *	`which` is the place of the key that was pressed
 */

/** @param {(store: Store, item: Item) => void} act @returns {Binding[2]} */
const withSelection = (act) => (store) =>
	store.selection
		? act(store, store.selection)
		: notify("Select something first: click it, or press ↓");

/** @param {number} which */
const directionOf = (which) => (which ? 1 : -1);

/** Around the mouse, or else the selection. @param {Store} store @param {number} which */
function zoom({ view, pointer, selection, trace }, which) {
	const [start, end] = selection ? timesOf(trace, selection) : [NaN, NaN];
	const middle = (start + end) / 2;
	const at = pointer ?? (middle > view.from && middle < view.to ? middle : view.middle);
	view.zoom(which % 2 ? 1.5 : 1 / 1.5, at);
}

/** @param {Store} store @param {number} which */
function pan({ view }, which) {
	view.pan((directionOf(which) * view.span) / 8);
}

/** @param {Store} store */
function clear(store) {
	if (store.selection) go.select(store, null);
	else if (store.markers.length) go.setMarkers(store, []);
	else go.showFinding(store, null);
}

/** @param {Store} store @param {number} which */
function stepInFindings(store, which) {
	const { findings, finding } = store;
	const at = finding ? findings.indexOf(finding) + directionOf(which) : 0;
	if (findings.length) go.showFinding(store, findings[(at + findings.length) % findings.length]);
}

/** @type {Binding[]} */
const BINDINGS = [
	[["w", "s", "+", "-"], "Zoom in, out", zoom],
	[["a", "d"], "Pan left, right", pan],
	[["0"], "Show the whole trace", (store) => (store.view.showAll(), store.changed("jump"))],
	[
		["ArrowLeft", "ArrowRight"],
		"Select the previous or next in the row; with no selection, pan",
		(store, which) =>
			store.selection
				? go.stepInRow(store, store.selection, directionOf(which))
				: pan(store, which),
	],
	[
		["ArrowUp", "ArrowDown"],
		"Select in the row above or below",
		(store, which) => go.stepInLanes(store, directionOf(which)),
	],
	[
		["PageUp", "PageDown"],
		"Scroll the tasks",
		({ layout }, which) => {
			const pane = layout.panes[1];
			layout.scrollTo(pane, pane.scroll + directionOf(which) * pane.height * 0.9);
		},
	],
	[["f"], "Zoom to the selection", withSelection(go.zoomTo)],
	[["b"], "Go back along the wake-up, to the waker", withSelection(go.goToWaker)],
	[["[", "]"], "Previous, next finding", stepInFindings],
	[["l"], "Next loss or other gap", go.goToNextGap],
	[
		["m"],
		"Put the markers around the selection, or one at the mouse",
		(store) =>
			go.mark(
				store,
				store.selection
					? timesOf(store.trace, store.selection)
					: [store.pointer ?? store.view.middle],
			),
	],
	[["p"], "Pin the selection", withSelection(go.togglePin)],
	[
		["c"],
		"Copy its details",
		withSelection((store, item) => copy(itemText(store, item), "the details")),
	],
	[
		["x"],
		"Fold or unfold its task or CPU",
		withSelection((store, item) => store.layout.toggle(go.sectionOfItem(store, item))),
	],
	[
		["k"],
		"Keep its task or CPU in view",
		withSelection((store, item) => store.layout.togglePin(go.sectionOfItem(store, item))),
	],
	[["/"], "Search events and slices", () => byId("query").focus()],
	[
		["N", "n"],
		"Previous, next event that the search finds",
		(store, which) => go.stepInMatches(store, directionOf(which)),
	],
	[["t"], "Find tasks", () => byId("filter").focus()],
	[["g"], "Go to a time", () => byId("time").focus()],
	[["Escape"], "Clear the selection, then the markers, then the finding", clear],
	[["?"], "This help", () => showHelp()],
];

/** @type {Record<string, string>} */
const KEY_NAMES = {
	ArrowLeft: "←",
	ArrowRight: "→",
	ArrowUp: "↑",
	ArrowDown: "↓",
	N: "Shift+N",
	Escape: "Esc",
};

export function showHelp() {
	/** @type {HTMLDialogElement} */ (byId("help")).showModal();
}

/** @param {Store} store @param {KeyboardEvent} event */
function press(store, event) {
	const { target } = event;
	if (event.ctrlKey || event.metaKey || event.altKey || event.defaultPrevented) return;
	if (!(target instanceof Element) || target.closest("dialog, select")) return;
	if (target.closest("input")) {
		if (event.key !== "Escape") return;
		// It leaves the box, and not empty.
		event.preventDefault();
		return byId("timeline").focus();
	}
	// The panels scroll with these.
	if (/^(Page|Arrow(Up|Down))/.test(event.key) && target.closest("aside, #list")) return;
	// Whether a letter is a capital depends on Shift alone, and not on Caps Lock.
	const isLetter = /^[a-z]$/i.test(event.key);
	const key = isLetter ? event.key.toLowerCase() : event.key;
	for (const wanted of isLetter && event.shiftKey ? [key.toUpperCase(), key] : [key]) {
		const binding = BINDINGS.find(([keys]) => keys.includes(wanted));
		if (!binding) continue;
		event.preventDefault();
		return binding[2](store, binding[0].indexOf(wanted));
	}
}

/** @param {Store} store */
export function setUpKeys(store) {
	addEventListener("keydown", (event) => press(store, event));
	for (const [keys, meaning] of BINDINGS) {
		const names = keys.map(
			(key) => KEY_NAMES[key] ?? (key.length > 1 ? key : key.toUpperCase()),
		);
		const caps = names.map((name) => make("kbd", {}, name));
		byId("keys").append(make("dt", {}, ...caps), make("dd", {}, meaning));
	}
}
