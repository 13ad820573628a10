// The drawer below the timeline: its tabs, the search box, and the table that is open.
import { button, byId, commandBox, copy, inputById, make, refill } from "#dom";
import { openList, setQuery, stepInMatches } from "#navigate";
import { eventTable, pinTable, sliceTable, totalsTable } from "#tables";

/**
 * @import { Store } from "#store"
 * @import { Choices, Entry, Heading, Table } from "#tables"
 */

const TABS = { events: "Events", slices: "Slices", totals: "Markers", pins: "Pins" };
/** How long typing, or moving the view, must pause before a list follows. */
const PAUSE_MS = 200;

export class Lists {
	/** @type {Choices} */
	choices = { order: "", scope: "all", start: null };
	timer = 0;

	/** @param {Store} store */
	constructor(store) {
		this.store = store;
		for (const [name, label] of Object.entries(TABS)) {
			const toggle = () => openList(store, store.list === name ? "" : name);
			byId("tabs").append(
				button(label, toggle, { id: `tab-${name}`, "aria-controls": "list" }),
			);
		}
		this.setUpSearch();
		byId("list").addEventListener("keydown", (event) => this.press(event));
		store.on(["list", "search", "selection", "pins", "markers", "window"], (changed) => {
			if (changed.has("list")) this.choices.order = "";
			this.choices.start = null;
			clearTimeout(this.timer);
			const isMoving = [...changed].every((topic) =>
				["window", "scroll", "hover"].includes(topic),
			);
			if (!isMoving) this.show();
			else if (store.list === "events" || this.choices.scope === "view")
				this.timer = setTimeout(() => this.show(), PAUSE_MS);
		});
		this.show();
	}

	setUpSearch() {
		const { store } = this;
		const [query, scope] = [inputById("query"), inputById("scope")];
		let timer = 0;
		const search = () => {
			clearTimeout(timer);
			setQuery(store, query.value);
			if (store.list !== "slices" && store.list !== "events") openList(store, "events");
		};
		query.addEventListener("input", () => {
			clearTimeout(timer);
			timer = setTimeout(search, PAUSE_MS);
		});
		query.addEventListener("keydown", (event) => {
			if (event.key !== "Enter") return;
			search();
			if (store.list === "events") stepInMatches(store, event.shiftKey ? -1 : 1);
		});
		store.on(["search"], () => document.activeElement !== query && (query.value = store.query));
		scope.addEventListener("change", () => {
			this.choices.scope = scope.value;
			search();
			this.show();
		});
	}

	/** @returns {Table | null} */
	table() {
		const { store, choices } = this;
		/** @param {number} start */
		const turnTo = (start) => {
			choices.start = start;
			byId("list").scrollTop = 0;
			this.show();
		};
		if (store.list === "events") return eventTable(store, choices, turnTo);
		if (store.list === "slices") return sliceTable(store, choices);
		if (store.list === "totals") return totalsTable(store, choices);
		return store.list === "pins" ? pinTable(store) : null;
	}

	/** @param {Heading} heading */
	headingCell({ name, isNumber, order }) {
		const cell = make("th", { class: isNumber ? "number" : "" }, name);
		if (order === undefined) return cell;
		const sort = () => {
			this.choices.order = order;
			this.show();
		};
		if (order === this.choices.order)
			cell.setAttribute("aria-sort", isNumber ? "descending" : "ascending");
		cell.replaceChildren(button(name, sort, { title: "Sort by this", "data-key": name }));
		return cell;
	}

	/** @param {Entry} entry @param {Heading[]} headings @param {boolean} takesTab */
	entryRow({ key, cells, choose, isSelected }, headings, takesTab) {
		const row = make(
			"tr",
			{
				"data-key": key,
				tabindex: takesTab ? "0" : "-1",
				"aria-current": String(Boolean(isSelected)),
			},
			...cells.map((cell, i) =>
				make("td", { class: headings[i].isNumber ? "number" : "" }, cell),
			),
		);
		// Dragging over a line selects its text, and not the item.
		row.addEventListener(
			"click",
			(event) => (!event.detail || getSelection()?.isCollapsed) && choose(),
		);
		return row;
	}

	/** @param {Table} table */
	showBar({ summary, entries, headings, actions = [] }) {
		const names = entries[0]?.line ? [] : [headings.map((heading) => heading.name).join("\t")];
		const lines = () => [
			...names,
			...entries.map((entry) => entry.line ?? entry.cells.join("\t")),
		];
		/** @type {typeof actions} */
		const copier = entries.length ? [["Copy", () => copy(lines().join("\n"), "the list")]] : [];
		refill(byId("list-bar"), [
			make("span", { id: "list-summary" }, summary),
			...[...actions, ...copier].map(([label, act]) =>
				button(label, act, { "data-key": label }),
			),
		]);
	}

	show() {
		const list = byId("list");
		const table = this.table();
		for (const name of Object.keys(TABS))
			byId(`tab-${name}`).setAttribute("aria-expanded", String(name === this.store.list));
		list.hidden = byId("list-bar").hidden = !table;
		if (!table) return;
		const { headings, entries } = table;
		const current = entries.findIndex((entry) => entry.isSelected || entry.isHere);
		const rows = entries.map((entry, i) =>
			this.entryRow(entry, headings, i === Math.max(0, current)),
		);
		const head = make(
			"thead",
			{},
			make("tr", {}, ...headings.map((each) => this.headingCell(each))),
		);
		this.showBar(table);
		refill(list, [
			rows.length ? make("table", {}, head, make("tbody", {}, ...rows)) : "",
			commandBox(table.command ?? ""),
		]);
		const row = rows[current];
		const top = row ? row.offsetTop - head.offsetHeight : 0;
		const isInView =
			row &&
			top + 4 >= list.scrollTop &&
			row.offsetTop + 8 < list.scrollTop + list.clientHeight;
		if (!isInView && (row || list.dataset.shown !== table.summary)) list.scrollTop = top;
		list.dataset.shown = table.summary;
	}

	/** @param {KeyboardEvent} event */
	press(event) {
		const row = event.target;
		if (!(row instanceof HTMLTableRowElement)) return;
		const next = {
			ArrowUp: row.previousElementSibling,
			ArrowDown: row.nextElementSibling,
			Enter: row,
		}[event.key];
		if (!(next instanceof HTMLElement)) return;
		event.preventDefault();
		next.focus();
		next.click();
	}
}
