// What the mouse, the keys and the buttons all do.
import { notify } from "#dom";
import { eventOf, isSame, itemOfEvent, ownerOf, timesOf, wakerItem, wakeupOf } from "#items";
import { innerRows } from "#layout";
import { findEvents } from "#search";

/**
 * @import { Finding } from "#findings"
 * @import { Item } from "#items"
 * @import { Store } from "#store"
 */

/** How many events are in view after going to a moment, at most. */
const EVENTS_AROUND = 100;
const MOST_ROWS_OPENED = 6;

/** @param {Store} store @param {Item | null} item */
export function select(store, item) {
	store.selection = item;
	store.changed("selection");
}

/** The section that draws it. @param {Store} store @param {Item} item */
export function sectionOfItem({ trace, layout }, item) {
	const { group, cpu } = item.row?.track ?? ownerOf(trace, item);
	const isJoinedGap = item.row === trace.gaps[group.machine];
	return (
		(isJoinedGap ? undefined : layout.sectionOf(group, cpu)) ?? layout.machines[group.machine]
	);
}

/** @param {Store} store @param {Item} item */
export function revealRow(store, item) {
	const section = sectionOfItem(store, item);
	store.layout.reveal(section, section.kind === "machine" ? undefined : (item.row ?? undefined));
}

/** Selects it, and moves no more than it takes to show it. @param {Store} store @param {Item} item */
export function goTo(store, item, time = timesOf(store.trace, item)[0]) {
	const { view } = store;
	const [start, end] = timesOf(store.trace, item);
	select(store, item);
	revealRow(store, item);
	if (end < view.from || start > view.to) view.centre(time);
}

/** Zooms in on a moment until events can be told apart. @param {Store} store @param {number} time */
export function goToTime(store, time) {
	const { times, byTime } = store.trace.events;
	const at = store.trace.events.seek(byTime, time);
	const early = times[byTime[Math.max(0, at - EVENTS_AROUND / 2)]];
	const late = times[byTime[Math.min(byTime.length - 1, at + EVENTS_AROUND / 2)]];
	store.view.centre(time, Math.min(store.view.span, late - early || Infinity));
	store.changed("jump");
}

/** Selects it, and fills the view with it. @param {Store} store @param {Item} item */
export function zoomTo(store, item) {
	const [start, end] = timesOf(store.trace, item);
	goTo(store, item);
	if (end > start) store.view.fit(start, end);
	else goToTime(store, start);
	store.changed("jump");
}

/** To the next or the last item of the same row. @param {Store} store @param {Item} item @param {1 | -1} direction */
export function stepInRow(store, item, direction) {
	const { row } = item;
	if (!row) return stepInMatches(store, direction);
	const index = item.index + direction;
	if (index >= 0 && index < row.length) goTo(store, { row, index });
	else notify(`That is the ${direction > 0 ? "last" : "first"} in its row`);
}

/** To the nearest item in the lane below or above. @param {Store} store @param {1 | -1} direction */
export function stepInLanes(store, direction) {
	const { layout, view, selection, trace } = store;
	const lanes = layout.panes.flatMap((pane) => pane.lanes);
	const here =
		selection &&
		((selection.row && layout.places.get(selection.row)) ??
			layout.places.get(sectionOfItem(store, selection)));
	const [start, end] = selection ? timesOf(trace, selection) : [view.from, view.to];
	const time = (Math.max(start, view.from) + Math.min(end, view.to)) / 2;
	for (
		let at = here ? lanes.indexOf(here) + direction : 0;
		lanes[at];
		at += here ? direction : 1
	) {
		const { row } = lanes[at];
		if (!row) continue;
		const item = { row, index: row.nearest(time) };
		select(store, item);
		return revealRow(store, item);
	}
}

/** @param {Store} store @param {Item | null} item */
export function goToWaker(store, item) {
	const wakeup = wakeupOf(store.trace, item);
	const cause = wakeup && wakerItem(store.trace, wakeup.waker, wakeup.time);
	if (!cause)
		return notify(
			wakeup ? "Its waker is not on this page" : "No wake-up belongs to the selection",
		);
	goTo(store, cause, wakeup.time);
	if (wakeup.time < store.view.from || wakeup.time > store.view.to)
		store.view.centre(wakeup.time);
	store.changed("jump");
}

/** @param {Store} store @param {string} query */
export function setQuery(store, query) {
	if (query === store.query) return;
	store.query = query;
	store.matches = findEvents(store.trace, query);
	store.changed("search");
}

/** To the next or the last event that the search finds. @param {Store} store @param {1 | -1} direction */
export function stepInMatches(store, direction) {
	const { trace, matches, selection, view } = store;
	if (!matches.length) return notify("No event matches");
	const event = selection ? eventOf(selection) : -1;
	const time = selection ? timesOf(trace, selection)[0] : view.from;
	const next = trace.events.seek(matches, time, event + Number(direction > 0));
	const at = (next - Number(direction < 0) + matches.length) % matches.length;
	goTo(store, itemOfEvent(trace, matches[at]));
}

/** @param {Store} store */
export function goToNextGap(store) {
	const { trace, selection } = store;
	const rows = trace.gaps.filter(Boolean);
	if (!rows.length) return notify("The trace marks no gaps");
	const at = rows.findIndex((row) => row === selection?.row);
	const hasMore = selection && at >= 0 && selection.index + 1 < rows[at].length;
	const row = rows[hasMore ? at : (at + 1) % rows.length];
	zoomTo(store, { row, index: hasMore ? selection.index + 1 : 0 });
}

/** @param {Store} store @param {Item} item */
export function togglePin(store, item) {
	const others = store.pins.filter((pin) => !isSame(pin, item));
	store.pins = others.length < store.pins.length ? others : [...others, item];
	store.changed("pins");
}

/** @param {Store} store @param {number[]} times */
export function setMarkers(store, times) {
	store.markers = times.map(Math.round);
	store.changed("markers");
}

/** @param {Store} store @param {string} list */
export function openList(store, list) {
	store.list = list;
	store.changed("list");
}

/** Around a slice; an instant becomes the later of the two. @param {Store} store @param {number[]} times */
export function mark(store, [start, end = start]) {
	setMarkers(store, end > start ? [start, end] : [...store.markers.slice(-1), start]);
	if (store.range) openList(store, "totals");
}

/** Puts its tasks and CPUs first. @param {Store} store @param {Finding | null} finding */
export function feature(store, finding) {
	const { layout } = store;
	store.finding = finding;
	layout.featured = (finding?.steps ?? []).flatMap(({ task, cpu }) =>
		[
			task && layout.sectionOf(task, cpu),
			finding && layout.cpuSection(finding.machine, cpu),
		].flatMap((section) => section ?? []),
	);
	layout.panes[1].scroll = 0;
	layout.arrange();
	store.changed("finding");
}

/** @param {Store} store @param {Finding | null} finding */
export function showFinding(store, finding) {
	const { layout } = store;
	feature(store, finding);
	store.changed("jump");
	if (!finding) return;
	// The path is easiest to follow with its rows together, and only the sufferer's open.
	layout.featured
		.filter((section) => section.kind === "task")
		.forEach((section, _, all) => {
			const shouldOpen = section === all[0] && innerRows(section).length <= MOST_ROWS_OPENED;
			if (layout.isOpen(section) !== shouldOpen) layout.toggle(section);
		});
	const cpu = layout.featured.find((section) => section.kind === "cpu");
	if (cpu) layout.reveal(cpu);
	select(store, null);
	store.view.fit(finding.from, finding.to);
}
