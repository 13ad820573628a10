// The strip above the rows: times, matches of the search, pins and markers.
import { timesOf } from "#items";
import { write } from "#lanes";
import { RULER_HEIGHT } from "#layout";

/**
 * @import { Frame } from "#lanes"
 * @import { Store } from "#store"
 */

export const MARKER_NAMES = ["A", "B"];

/** @param {Frame} frame @param {Store} store */
export function drawTicks({ pen, theme, view, trace }, { clock, layout }) {
	const labelWidth = Math.max(110, 7 * clock.timestamp(view.to).length + 10);
	const least = Math.max(1, labelWidth * view.perPixel);
	const power = 10 ** Math.floor(Math.log10(least));
	const step =
		[1, 2, 5].map((times) => times * power).find((size) => size >= least) ?? 10 * power;
	const decimals = Math.max(0, 9 - Math.floor(Math.log10(step) + 1e-9));
	const shift = Number(trace.origin % BigInt(Math.round(step)));
	const first = Math.ceil((view.from + shift) / step) * step - shift;
	for (let n = 0; n < 100 && first + n * step < view.to; n++) {
		const time = first + n * step;
		const x = Math.round(view.xOf(time));
		pen.fillStyle = `${theme.faint}30`;
		pen.fillRect(x, 3, 1, layout.height);
		write(pen, clock.timestamp(time, decimals), theme.faint, x + 4, 9, labelWidth);
	}
}

/** @param {Frame} frame @param {Store} store */
function drawMatches({ pen, theme, view, trace }, { matches }) {
	const { events } = trace;
	pen.fillStyle = theme.accent;
	for (let i = events.seek(matches, view.from), x = view.left; i < matches.length; x += 2) {
		x = Math.max(x, Math.floor(view.xOf(events.times[matches[i]])));
		if (x >= view.right) break;
		pen.fillRect(x, RULER_HEIGHT - 8, 2, 7);
		i = Math.max(i + 1, events.seek(matches, view.timeAt(x + 2)));
	}
}

/** A flag around `x`. @param {Frame} frame @param {string} text @param {string} colour @param {number} x */
function drawFlag({ pen, theme }, text, colour, x) {
	const width = Math.ceil(pen.measureText(text).width) + 8;
	pen.fillStyle = colour;
	pen.fillRect(Math.round(x - width / 2), RULER_HEIGHT - 16, width, 15);
	pen.fillStyle = theme.paper;
	pen.fillText(text, Math.round(x - width / 2) + 4, RULER_HEIGHT - 8);
}

/** @param {Frame} frame @param {Store} store */
export function drawRulerMarks(frame, store) {
	const { pen, theme, view, trace } = frame;
	const { range, layout } = store;
	if (store.query.trim()) drawMatches(frame, store);
	store.pins.forEach((item, i) =>
		drawFlag(frame, `${i + 1}`, theme.ink, view.xOf(timesOf(trace, item)[0])),
	);
	if (range && range[1] >= view.from && range[0] <= view.to) {
		const [left, right] = range.map((time) => view.clampedX(time));
		pen.fillStyle = `${theme.accent}1c`;
		pen.fillRect(left, RULER_HEIGHT, right - left, layout.height);
		pen.fillStyle = theme.accent;
		pen.fillRect(left, RULER_HEIGHT - 9, right - left, 1);
		const x = right - left > 80 ? (left + right) / 2 : right + 42;
		drawFlag(frame, store.clock.duration(range[1] - range[0]), theme.accent, x);
	}
	store.markers.forEach((time, i) => {
		const x = Math.round(view.xOf(time));
		pen.fillStyle = theme.accent;
		pen.fillRect(x, RULER_HEIGHT - 2, 1, layout.height);
		drawFlag(frame, MARKER_NAMES[i], theme.accent, x);
	});
}
