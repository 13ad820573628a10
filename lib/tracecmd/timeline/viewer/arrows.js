// Wake-ups, as arrows from the waker's row to that of the task that it woke.
import { wakeupOf } from "#items";
import { STATE } from "#trace";

/**
 * @import { Frame } from "#lanes"
 * @import { Row } from "#rows"
 * @import { Store } from "#store"
 * @typedef {{ time: number, fromY: number, toY: number, kind: "plain" | "path" | "chosen" }} Arrow
 */

/** With more wake-ups than this in view, only those that were asked about have arrows. */
const MOST_PLAIN = 40;
const MOST_IN_STEP = 20;

/** The waits that begin with a wake-up in a window, or null for too many. @param {Row} row @param {number} from @param {number} to @param {number} most */
function wakeupsIn(row, from, to, most) {
	const first = row.seek(from);
	if (row.seek(to, first) - first > 4 * most) return null;
	const found = [];
	for (let i = first; i < row.length && row.start(i) <= to; i++)
		if (row.state(i) === STATE.runnable && row.link(i) && row.start(i) >= from) found.push(i);
	return found.length > most ? null : found;
}

/** @param {Store} store @param {Row} row @param {number} i @param {Arrow["kind"]} kind @returns {Arrow[]} */
function arrowTo({ trace, layout, view }, row, i, kind) {
	const waker = trace.actors[row.link(i)];
	const time = row.start(i);
	// An interrupt's comes from its CPU, and not from the task that it interrupted.
	const sources = [
		waker.context ? undefined : layout.sectionOf(waker.group, waker.cpu),
		layout.cpuSection(waker.group, waker.cpu),
		layout.machines[waker.group.machine],
	].flatMap((section) => (section && layout.places.get(section)) ?? []);
	const source = sources.find((lane) => lane.pane.visible.includes(lane)) ?? sources[0];
	const target = layout.places.get(row);
	if (!source || !target || time < view.from || time > view.to) return [];
	return [{ time, kind, fromY: layout.middleOf(source), toY: layout.middleOf(target) }];
}

/** @param {Store} store */
export function arrowsInView(store) {
	const { trace, layout, view, finding } = store;
	const rows = layout.panes
		.flatMap((pane) => pane.visible)
		.flatMap(({ row, section }) =>
			section.kind === "task" && row?.track.hasStates ? row : [],
		);
	const waits = rows.map((row) => wakeupsIn(row, view.from, view.to, MOST_PLAIN));
	const plain = waits.includes(null)
		? []
		: rows.flatMap((row, n) =>
				(waits[n] ?? []).flatMap((i) => arrowTo(store, row, i, "plain")),
			);
	const path = (finding?.steps ?? []).flatMap(({ task, from, to, isOnPath }) => {
		const row = isOnPath ? task?.states?.rows[0] : undefined;
		return row
			? (wakeupsIn(row, from, to, MOST_IN_STEP) ?? []).flatMap((i) =>
					arrowTo(store, row, i, "path"),
				)
			: [];
	});
	const chosen = [store.selection, store.hover].flatMap((item) => {
		const wakeup = wakeupOf(trace, item);
		return wakeup ? arrowTo(store, wakeup.row, wakeup.index, "chosen") : [];
	});
	return [...(plain.length > MOST_PLAIN || path.length ? [] : plain), ...path, ...chosen];
}

/** @param {Frame} frame @param {Arrow} arrow */
export function drawArrow({ pen, theme, view }, { time, fromY, toY, kind }) {
	const x = Math.round(view.xOf(time)) + 0.5;
	const size = kind === "plain" ? 3 : 5;
	const direction = Math.sign(toY - fromY) || 1;
	const tip = toY - 5 * direction;
	pen.strokeStyle = pen.fillStyle = { plain: theme.faint, path: theme.path, chosen: theme.ink }[
		kind
	];
	pen.lineWidth = kind === "plain" ? 1 : 2;
	pen.beginPath();
	pen.moveTo(x, fromY);
	pen.lineTo(x, tip - size * direction);
	pen.stroke();
	pen.beginPath();
	pen.arc(x, fromY, size * 0.7, 0, 2 * Math.PI);
	pen.moveTo(x, tip);
	pen.lineTo(x - size, tip - 2 * size * direction);
	pen.lineTo(x + size, tip - 2 * size * direction);
	pen.fill();
	pen.lineWidth = 1;
}
