// The names beside the rows, which fold and pin them, and the two panes' scrolling.
import { button, byId, make, refill } from "#dom";
import { innerRows } from "#layout";

/**
 * @import { Lane, Layout } from "#layout"
 * @import { Store } from "#store"
 */

/** @param {Layout} layout @param {Lane} lane */
function headingParts(layout, { section, label }) {
	const { key, kind, group } = section;
	const earlier = kind === "task" ? group.names.filter((name) => name !== group.name) : [];
	const title = earlier.length ? `${label}, also called ${earlier.join(", ")}` : label;
	const fold = button(label, () => layout.toggle(section), {
		class: "fold",
		title,
		"data-key": key,
	});
	if (kind === "machine" || innerRows(section).length)
		fold.setAttribute("aria-expanded", String(layout.isOpen(section)));
	else fold.disabled = true;
	// While its machine is open, every CPU is in the pinned pane already.
	if (kind === "machine") return [fold];
	const pin = button("", () => layout.togglePin(section), {
		class: "pin",
		title: `Keep ${label} in view`,
		"aria-pressed": String(layout.pinned.has(section)),
		"data-key": `pin ${key}`,
	});
	return [fold, pin];
}

/** @param {Layout} layout @param {Lane} lane */
function laneLabel(layout, lane) {
	const element = lane.isHeading
		? make("div", { class: `lane heading ${lane.section.kind}` }, ...headingParts(layout, lane))
		: make("div", { class: "lane", title: lane.label }, make("span", {}, lane.label));
	element.style.top = `${lane.top}px`;
	element.style.height = `${lane.height}px`;
	return element;
}

/** @param {Store} store */
export function setUpGutter(store) {
	const { layout } = store;
	layout.panes.forEach((pane, i) => {
		const scroller = byId(["pinned", "scrolled"][i]);
		const contents = scroller.appendChild(make("div", { class: "lanes" }));
		scroller.addEventListener("scroll", () => {
			if (Math.round(scroller.scrollTop) !== pane.scroll)
				layout.scrollTo(pane, scroller.scrollTop);
		});
		store.on(["rows", "scroll"], () => {
			scroller.style.top = `${pane.top}px`;
			scroller.style.height = `${pane.height}px`;
			contents.style.height = `${pane.contentHeight}px`;
			if (Math.round(scroller.scrollTop) !== pane.scroll) scroller.scrollTop = pane.scroll;
			refill(
				contents,
				pane.visible.map((lane) => laneLabel(layout, lane)),
			);
		});
	});
	store.on(["rows"], () => {
		const hasNone = layout.filter.trim() && !layout.matchCount;
		byId("no-match").textContent = hasNone ? `No task matches “${layout.filter.trim()}”` : "";
	});
}
