// The panel that describes the selection.
import { describe, itemText } from "#describe";
import { button, byId, commandBox, copy, make, refill } from "#dom";
import { isSame, timesOf, wakeupOf } from "#items";
import { goToWaker, mark, stepInRow, togglePin, zoomTo } from "#navigate";

/**
 * @import { Item } from "#items"
 * @import { Store } from "#store"
 */

const HINT =
	"Click anything on the timeline, or press ↓, to see what it is. " +
	"For a task that waited, this tells who woke it.";

/** @param {Store} store @param {Item} item */
function actions(store, item) {
	const isPinned = store.pins.some((pin) => isSame(pin, item));
	/** @type {[label: string, key: string, act: () => void][]} */
	const all = [
		["Zoom", "F", () => zoomTo(store, item)],
		["‹ Prev", "←", () => stepInRow(store, item, -1)],
		["Next ›", "→", () => stepInRow(store, item, 1)],
		["Mark", "M", () => mark(store, timesOf(store.trace, item))],
		[isPinned ? "Unpin" : "Pin", "P", () => togglePin(store, item)],
		["Copy", "C", () => copy(itemText(store, item), "the details")],
	];
	if (wakeupOf(store.trace, item))
		all.unshift(["Go to waker", "B", () => goToWaker(store, item)]);
	return all.map(([label, key, act]) =>
		button(label, act, { title: `Key: ${key}`, "data-key": key }),
	);
}

/** @param {Store} store @param {Item} item */
function contents(store, item) {
	const { name, meaning, facts, lines, command } = describe(store, item);
	return [
		make("h3", {}, name),
		meaning && make("p", { class: "hint" }, meaning),
		make("div", { class: "actions" }, ...actions(store, item)),
		make(
			"dl",
			{},
			...facts.flatMap(([term, value]) => [make("dt", {}, term), make("dd", {}, value)]),
		),
		commandBox(command),
		...lines.map((line) => make("pre", {}, line)),
	];
}

/** @param {Store} store */
export function setUpDetails(store) {
	const show = () => {
		const item = store.selection;
		refill(
			byId("details"),
			item ? contents(store, item) : [make("p", { class: "hint" }, HINT)],
		);
		byId("spoken").textContent = item ? itemText(store, item, false) : "";
		document.body.classList.toggle("has-selection", Boolean(item));
	};
	store.on(["selection", "pins"], show);
	show();
}
