// The mouse and touch on the timeline, and the tooltip.
import { itemText } from "#describe";
import { byId } from "#dom";
import { isSame, itemAt } from "#items";
import { extentOf } from "#lanes";
import { RULER_HEIGHT } from "#layout";
import { openList, select, setMarkers, zoomTo } from "#navigate";

/**
 * @import { Item } from "#items"
 * @import { Store } from "#store"
 * @typedef {{ x: number, y: number }} Point on the canvas
 */

/** In pixels. */
const REACH = 4;
const SNAP = 7;
const MOST_TIP_LINES = 16;

/** @param {Store} store @param {Point} point @returns {Item | null} */
function itemUnder({ layout, view }, { x, y }) {
	const lane = x >= view.left ? layout.laneAt(y) : undefined;
	if (!lane) return null;
	const time = view.timeAt(x);
	const row =
		lane.strip && (!lane.row || y >= extentOf(lane, lane.strip)[0]) ? lane.strip : lane.row;
	const gap = lane.isHeading ? itemAt(lane.section.gaps, time) : null;
	if (gap || !row) return gap;
	const index = row.nearest(time);
	const distance = Math.max(row.start(index) - time, time - row.end(index));
	return distance <= REACH * view.perPixel ? { row, index } : null;
}

/** The nearest edge of an item, in the lane under the point or else in any. @param {Store} store @param {Point} point */
function snappedTime({ layout, view, trace }, { x, y }) {
	const time = Math.max(trace.first, Math.min(view.timeAt(x), trace.last));
	const under = layout.laneAt(y);
	let [best, least] = [time, SNAP * view.perPixel];
	for (const { row } of under?.row ? [under] : layout.panes.flatMap((pane) => pane.visible)) {
		if (!row) continue;
		const i = row.nearest(time);
		for (const edge of [row.start(i), row.end(i)])
			if (Math.abs(edge - time) < least) [best, least] = [edge, Math.abs(edge - time)];
	}
	return best;
}

export class Pointer {
	area = byId("timeline");
	/** `marker` is the one being moved, or -1 to pan. @type {{ start: Point, last: Point, marker: number, hasMoved: boolean } | null} */
	drag = null;

	/** @param {Store} store */
	constructor(store) {
		const { area } = this;
		this.store = store;
		area.addEventListener("pointerdown", (event) => this.press(event));
		area.addEventListener("pointermove", (event) => this.move(event));
		area.addEventListener("pointerup", (event) => this.release(event));
		area.addEventListener("pointercancel", () => (this.drag = null));
		area.addEventListener("pointerleave", () => {
			store.pointer = null;
			this.hover(null);
		});
		area.addEventListener("wheel", (event) => this.wheel(event), { passive: false });
		area.addEventListener("dblclick", (event) => {
			const item = itemUnder(store, this.pointOf(event));
			if (item) zoomTo(store, item);
		});
		// What was under the mouse is there no longer.
		store.on(["window", "rows", "scroll", "selection"], () => this.hover(null));
	}

	/** @param {MouseEvent} event @returns {Point} */
	pointOf(event) {
		const box = this.area.getBoundingClientRect();
		return { x: event.clientX - box.left, y: event.clientY - box.top };
	}

	/** @param {Point} point */
	isOnPlot({ x }) {
		return x >= this.store.view.left && x < this.store.view.right;
	}

	/** @param {Item | null} item @param {MouseEvent} [event] */
	hover(item, event) {
		const tip = byId("tip");
		tip.hidden = !item;
		if (!isSame(item, this.store.hover)) {
			this.store.hover = item;
			this.store.changed("hover");
			const lines = item ? itemText(this.store, item, false).split("\n") : [];
			tip.textContent = lines.slice(0, MOST_TIP_LINES).join("\n");
		}
		if (!item || !event) return;
		const below = event.clientY + 18;
		const top =
			below + tip.offsetHeight > innerHeight ? event.clientY - tip.offsetHeight - 12 : below;
		tip.style.left = `${Math.max(0, Math.min(event.clientX + 14, innerWidth - tip.offsetWidth - 8))}px`;
		tip.style.top = `${Math.max(0, top)}px`;
	}

	/** @param {PointerEvent} event */
	press(event) {
		const { store } = this;
		const point = this.pointOf(event);
		if (event.button || !this.isOnPlot(point)) return;
		let marker = -1;
		if (event.shiftKey || point.y < RULER_HEIGHT) {
			marker = store.markers.findIndex(
				(time) => Math.abs(store.view.xOf(time) - point.x) <= SNAP,
			);
			// A second click sets the second marker, and a third starts afresh.
			if (marker < 0) {
				marker = store.markers.length % 2;
				setMarkers(store, [...store.markers.slice(0, marker), snappedTime(store, point)]);
				if (!marker) marker = 1;
			}
		}
		this.drag = { start: point, last: point, marker, hasMoved: false };
		this.area.setPointerCapture(event.pointerId);
	}

	/** @param {PointerEvent} event */
	move(event) {
		const { store, drag } = this;
		const { view, layout } = store;
		const point = this.pointOf(event);
		store.pointer = this.isOnPlot(point) ? view.timeAt(point.x) : null;
		if (!drag) return this.hover(itemUnder(store, point), event);
		drag.hasMoved ||= Math.hypot(point.x - drag.start.x, point.y - drag.start.y) > REACH;
		if (!drag.hasMoved) return;
		this.hover(null);
		if (drag.marker >= 0) {
			const markers = [...store.markers];
			markers[drag.marker] = snappedTime(store, point);
			setMarkers(store, markers);
		} else {
			const pane = layout.panes[Number(drag.start.y >= layout.panes[1].top)];
			view.pan((drag.last.x - point.x) * view.perPixel);
			layout.scrollTo(pane, pane.scroll + drag.last.y - point.y);
		}
		drag.last = point;
	}

	/** @param {PointerEvent} event */
	release(event) {
		const { store, drag } = this;
		this.drag = null;
		if (!drag) return;
		if (drag.marker < 0 && !drag.hasMoved) select(store, itemUnder(store, this.pointOf(event)));
		else if (drag.marker >= 0 && store.range) openList(store, "totals");
	}

	/** @param {WheelEvent} event */
	wheel(event) {
		const { view } = this.store;
		const point = this.pointOf(event);
		if (!this.isOnPlot(point)) return;
		event.preventDefault();
		const pixels = event.deltaMode ? 16 : 1;
		if (Math.abs(event.deltaX) > Math.abs(event.deltaY))
			view.pan(event.deltaX * pixels * view.perPixel);
		else view.zoom(Math.exp((event.deltaY * pixels) / 400), view.timeAt(point.x));
	}
}
