// Keeps the view in the address, so that it can be sent as a link and Back returns to the last.
import { feature, revealRow, setQuery } from "#navigate";

/**
 * @import { Item } from "#items"
 * @import { Store } from "#store"
 */

/** Changes that follow each other more closely than this are one step for Back. */
const STEP_MS = 700;
/** Browsers limit how often the address may change. */
const WRITE_MS = 150;

/** @param {Item} item */
function itemKey({ row, index }) {
	return `${row ? row.id : "e"}.${index}`;
}

/** @param {Store} store @param {string} key @returns {Item[]} */
function itemsOfKey({ trace }, key) {
	const [, id, digits] = /^(e|\d+)\.(\d+)$/.exec(key) ?? [];
	const row = trace.rows[Number(id)] ?? null;
	const index = Number(digits);
	return index < (id === "e" ? trace.events.count : row?.length) ? [{ row, index }] : [];
}

/** @param {Store} store */
export function hashOf(store) {
	const { clock, view, layout, selection, finding } = store;
	const parts = {
		from: clock.timestamp(view.from),
		to: clock.timestamp(view.to),
		select: selection ? itemKey(selection) : "",
		finding: finding ? String(store.findings.indexOf(finding) + 1) : "",
		markers: store.markers.map((time) => clock.timestamp(time)).join(" "),
		pins: store.pins.map(itemKey).join(" "),
		tasks: layout.filter,
		search: store.query,
		list: store.list,
		toggled: Array.from(layout.toggled, (section) => section.key).join(" "),
		kept: Array.from(layout.pinned, (section) => section.key).join(" "),
	};
	return `#${new URLSearchParams(Object.entries(parts).filter(([, value]) => value))}`;
}

/** What cannot be understood is passed over. @param {Store} store @param {string} hash */
function restore(store, hash) {
	const { clock, view, layout } = store;
	const parts = new URLSearchParams(hash.slice(1));
	/** @param {string} name */
	const text = (name) => parts.get(name) ?? "";
	/** @param {string} name */
	const words = (name) => text(name).split(" ").filter(Boolean);
	/** @param {string} name */
	const sections = (name) =>
		new Set(words(name).flatMap((key) => layout.sections.get(key) ?? []));

	const [from, to] = [clock.parse(text("from")), clock.parse(text("to"))];
	if (from <= to) view.show(from, to);
	else view.showAll();
	layout.filter = text("tasks");
	layout.toggled = sections("toggled");
	layout.pinned = sections("kept");
	feature(store, store.findings[Number(text("finding")) - 1] ?? null);
	store.markers = words("markers")
		.map((word) => clock.parse(word))
		.filter(Number.isFinite)
		.slice(0, 2);
	store.pins = words("pins").flatMap((key) => itemsOfKey(store, key));
	store.selection = itemsOfKey(store, text("select"))[0] ?? null;
	if (store.selection) revealRow(store, store.selection);
	store.list = text("list");
	setQuery(store, text("search"));
	store.changed("selection", "markers", "pins", "list");
}

/** Starts from the address, if that has a view. @param {Store} store */
export function setUpLinks(store) {
	let [lastChange, timer] = [-Infinity, 0];
	let written = "";
	const write = () => {
		if (timer) history.replaceState(null, "", written);
		clearTimeout(timer);
		timer = 0;
	};
	const follow = () => {
		clearTimeout(timer);
		timer = 0;
		restore(store, location.hash);
		[written, lastChange] = [hashOf(store), -Infinity];
	};
	if (location.hash) follow();
	else history.replaceState(null, "", (written = hashOf(store)));
	addEventListener("popstate", follow);
	store.on(
		["window", "rows", "selection", "markers", "pins", "search", "list", "finding", "jump"],
		(changed) => {
			const hash = hashOf(store);
			if (hash === written) return;
			const now = performance.now();
			const isStep = changed.has("jump") || now - lastChange > STEP_MS;
			if (isStep) {
				write();
				history.pushState(null, "", hash);
			} else {
				timer ||= setTimeout(write, WRITE_MS);
			}
			[written, lastChange] = [hash, changed.has("jump") ? -Infinity : now];
		},
	);
}
