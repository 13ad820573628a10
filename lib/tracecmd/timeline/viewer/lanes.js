// Draws one lane. The cost depends on the number of pixels, not of items: what is too narrow for a
// box is summed up for each pixel, and drawn as high as its share of that time.
import { nameOf } from "#items";
import { drawState, LABEL_INK, nameColour } from "#theme";
import { ROLE, STATE } from "#trace";

/**
 * @import { Bars } from "#bars"
 * @import { Lane, Section } from "#layout"
 * @import { Row } from "#rows"
 * @import { Theme } from "#theme"
 * @import { Trace } from "#trace"
 * @import { View } from "#view"
 * @typedef {{ pen: CanvasRenderingContext2D, bars: Bars, theme: Theme, trace: Trace,
 *	view: View }} Frame
 */

const LEAST_BOX = 3;
const LEAST_LABEL = 24;
const LEAST_GAP = 6;
const LETTER_WIDTH = 6.2;
const STRIP_HEIGHT = 5;
/** Of the items in a pixel, how many are looked at for its colour. */
const SAMPLES = 6;
const STACKED_STATES = [STATE.running, STATE.runnable, STATE.blocked];

/**
 * @param {CanvasRenderingContext2D} pen
 * @param {string} text
 * @param {string} ink
 * @param {number} x
 * @param {number} y
 * @param {number} room
 */
export function write(pen, text, ink, x, y, room) {
	const letters = Math.floor(room / LETTER_WIDTH);
	if (letters < 3) return;
	pen.fillStyle = ink;
	pen.fillText(text.length > letters ? `${text.slice(0, letters - 1)}…` : text, x, y, room);
}

/** @param {Trace} trace @param {Row} row @param {number} i */
function colourOf(trace, row, i) {
	const isRun = row.track.role === ROLE.runs;
	return nameColour(isRun ? 7 * trace.actors[row.link(i)].pid : trace.texts.hash(row.label(i)));
}

/** @param {Frame} frame @param {Row} row @param {number} i @param {number[]} box */
function drawBox({ pen, theme, trace }, row, i, [x, y, width, height]) {
	const state = row.state(i);
	const byState = row.track.role === ROLE.states || state === STATE.idle;
	if (byState) {
		drawState(pen, theme, state, [x, y, width, height]);
	} else {
		pen.fillStyle = colourOf(trace, row, i).css;
		pen.fillRect(x, y, width - Number(width > LEAST_BOX), height);
	}
	const isBare = byState && !STACKED_STATES.includes(state);
	if (width < (isBare ? 3 : 1) * LEAST_LABEL) return;
	const name = nameOf(trace, { row, index: i });
	pen.fillStyle = theme.paper;
	if (isBare && state === STATE.unknown)
		pen.fillRect(x, y, Math.min(width, name.length * LETTER_WIDTH + 10), height);
	write(pen, name, isBare ? theme.faint : LABEL_INK, x + 3, y + height / 2 + 0.5, width - 6);
}

/**
 * The pixel at `x` of a task's states, whose first item is `first`, and `next` that of the next.
 * @param {Frame} frame @param {Row} row @param {number} first @param {number} next @param {number[]} box
 */
function drawStatesPixel({ bars, theme, view }, row, first, next, [x, y, height]) {
	const [from, to] = [view.timeAt(x), view.timeAt(x + 1)];
	/** @param {number} state */
	const shareOf = (state) =>
		(row.timeBefore(state, to, next) - row.timeBefore(state, from, first)) / (to - from);
	let top = y + height;
	let sum = 0;
	let most = 0;
	let wash = -1;
	for (const state of STACKED_STATES) {
		const share = shareOf(state);
		if (share <= 0) continue;
		if (share > most) [most, wash] = [share, state];
		const bottom = top;
		top = Math.max(y, Math.min(bottom - 1, y + height - Math.round((sum += share) * height)));
		bars.fill(x, top, bottom, theme.states[state]);
	}
	if (wash >= 0) bars.fill(x, y, top, theme.states[wash], 0.16);
	else if (shareOf(STATE.sleeping) > 0) bars.fill(x, top - 1, top, theme.states[STATE.sleeping]);
}

/** @param {Frame} frame @param {Row} row @param {number} first @param {number} next @param {number[]} box */
function drawSlicesPixel({ bars, theme, trace, view }, row, first, next, [x, y, height]) {
	const [from, to] = [view.timeAt(x), view.timeAt(x + 1)];
	const state = row.track.hasStates ? STATE.running : 0;
	const time = row.timeBefore(state, to, next) - row.timeBefore(state, from, first);
	const last = Math.min(next, row.length - 1);
	let longest = -1;
	let most = -1;
	// An odd step meets both of two that take turns.
	for (let i = first, step = Math.floor((last - first) / SAMPLES) | 1; i <= last; i += step) {
		const part = Math.min(row.end(i), to) - Math.max(row.start(i), from);
		if (part > most && part >= 0 && row.state(i) === state) [most, longest] = [part, i];
	}
	let colour = height > STRIP_HEIGHT ? theme.load : theme.interrupt;
	if (longest >= 0 && height > STRIP_HEIGHT) colour = colourOf(trace, row, longest);
	if (longest >= 0 || time > 0) bars.share(x, y, height, time / (to - from), colour);
}

/** @param {Frame} frame @param {Row} row @param {number} y @param {number} height */
function drawSlices(frame, row, y, height) {
	const { view } = frame;
	const drawPixel = row.track.role === ROLE.states ? drawStatesPixel : drawSlicesPixel;
	const least = height > STRIP_HEIGHT ? LEAST_BOX * view.perPixel : Infinity;
	/** @param {number} i */
	const isWide = (i) => row.end(i) - row.start(i) >= least;
	for (let i = row.seek(view.from), x = view.left; i < row.length;) {
		x = Math.max(x, Math.floor(view.xOf(row.start(i))));
		if (x >= view.right) break;
		if (isWide(i)) {
			const end = Math.min(Math.floor(view.xOf(row.end(i))), view.right);
			if (end > x) drawBox(frame, row, i, [x, y, end - x, height]);
			x = Math.max(x, end);
			i++;
			continue;
		}
		i = row.seek(view.timeAt(x), Math.max(0, i - 1));
		const next = row.seek(view.timeAt(x + 1), i);
		if (i < row.length) drawPixel(frame, row, i, next, [x, y, height]);
		[x, i] = [x + 1, next];
	}
}

/** A tick for each, or where they crowd, a bar that grows with their number. @param {Frame} frame @param {Row} row @param {number} y @param {number} height */
function drawInstants({ pen, bars, theme, trace, view }, row, y, height) {
	for (let i = row.seek(view.from), x = view.left; i < row.length; x++) {
		x = Math.max(x, Math.floor(view.xOf(row.start(i))));
		if (x >= view.right) break;
		const next = row.seek(view.timeAt(x + 1), i + 1);
		const room =
			Math.min(next < row.length ? view.xOf(row.start(next)) : Infinity, view.right) - x;
		const share = room > 3 ? 1 : 0.3 + Math.log10(next - i) / 5;
		const colour = colourOf(trace, row, i);
		bars.share(x, y, height, share, colour, 0);
		if (room > 3) bars.share(x + 1, y, height, share, colour, 0);
		if (room > 2 * LEAST_LABEL && next === i + 1)
			write(
				pen,
				nameOf(trace, { row, index: i }),
				theme.faint,
				x + 5,
				y + height / 2 + 0.5,
				room - 9,
			);
		i = next;
	}
}

/** Each pixel has the mean of its values over time. @param {Frame} frame @param {Row} row @param {number} y @param {number} height */
function drawCounter({ bars, theme, view }, row, y, height) {
	const { values, least, most, role } = row.track;
	/** @param {number} value */
	const yOf = (value) =>
		y + height - Math.round(((value - least) / (most - least || 1)) * height);
	const base = yOf(role === ROLE.idleState ? least : 0);
	for (let x = view.left, i = 0; x < view.right; x++) {
		const [from, to] = [view.timeAt(x), view.timeAt(x + 1)];
		i = row.seek(from, i);
		if (i === row.length || row.start(i) > to) continue;
		let sum = 0;
		for (let part = 0.5; part < SAMPLES; part++) {
			const at = Math.min(row.seek(from + ((to - from) * part) / SAMPLES, i), row.length - 1);
			sum += values[row.label(at)];
		}
		const level = yOf(sum / SAMPLES);
		bars.fill(x, Math.min(level, base - 1), Math.max(level, base), theme.load);
	}
}

/** The share of a machine's CPUs that run a task. @param {Frame} frame @param {Section} machine @param {number} y @param {number} height */
function drawLoad({ bars, theme, view }, machine, y, height) {
	const rows = machine.cpus.flatMap((cpu) => cpu.states ?? []);
	if (!rows.length) return;
	const step = Math.ceil(rows.length / 64);
	const busy = new Float64Array(Math.ceil((view.right - view.left) / step) + 1);
	for (const row of rows)
		for (let n = 0, i = 0; n < busy.length; n++) {
			const time = view.timeAt(view.left + n * step);
			busy[n] += row.timeBefore(STATE.running, time, (i = row.seek(time, i)));
		}
	for (let x = view.left; x < view.right; x++) {
		const n = Math.floor((x - view.left) / step);
		const share = (busy[n + 1] - busy[n]) / (step * view.perPixel * rows.length);
		if (share > 0) bars.share(x, y, height, share, theme.load, 0);
	}
}

/**
 * Calls back for the gaps in view, each at least a few pixels wide.
 * @param {View} view
 * @param {Row} row
 * @param {(i: number, x: number, width: number, room: number) => void} draw `room` is up to the next
 */
export function forEachGap(view, row, draw) {
	for (let i = row.seek(view.from); i < row.length && row.start(i) <= view.to;) {
		const x = Math.max(view.left, Math.floor(view.xOf(row.start(i))));
		const end = Math.max(x + LEAST_GAP, Math.ceil(view.clampedX(row.end(i))));
		const next = row.seek(view.timeAt(end), i + 1);
		draw(i, x, end - x, (next < row.length ? view.clampedX(row.start(next)) : view.right) - x);
		i = next;
	}
}

/** @param {Frame} frame @param {Row} row @param {number} y @param {number} height @param {boolean} isAlone in its lane */
function drawGaps({ pen, theme, trace, view }, row, y, height, isAlone) {
	forEachGap(view, row, (index, x, width, room) => {
		const name = nameOf(trace, { row, index });
		const isBeside = isAlone && width < name.length * LETTER_WIDTH && room > 2 * width;
		pen.fillStyle = theme.gapFill;
		pen.fillRect(x, y, width, height);
		pen.strokeStyle = theme.gap;
		pen.strokeRect(x + 0.5, y + 0.5, width - 1, height - 1);
		const [left, space] = isBeside ? [x + width, room - width] : [x, width];
		write(
			pen,
			name,
			isBeside ? theme.gap : theme.ink,
			left + 4,
			y + height / 2 + 0.5,
			space - 8,
		);
	});
}

/** Where in a lane its row lies, or its strip: y and height. @param {Lane} lane @param {Row | null} [row] */
export function extentOf(lane, row = lane.row) {
	const y = lane.pane.yOf(lane);
	if (row && row === lane.strip) return [y + lane.height - STRIP_HEIGHT - 1, STRIP_HEIGHT];
	if (lane.strip) return [y + 2, lane.height - STRIP_HEIGHT - 3];
	return lane.isHeading ? [y + 4, lane.height - 7] : [y + 1, lane.height - 1];
}

/** @param {Frame} frame @param {Lane} lane */
export function drawLane(frame, lane) {
	const { row, strip, section } = lane;
	const [y, height] = extentOf(lane);
	if (lane.isHeading && section.kind === "machine") drawLoad(frame, section, y, height);
	else if (row?.track.role === ROLE.gaps) drawGaps(frame, row, y, height, true);
	else if (row?.track.isCounter) drawCounter(frame, row, y, height);
	else if (row?.holdsInstants) drawInstants(frame, row, y, height);
	else if (row) drawSlices(frame, row, y, height);
	if (strip) drawSlices(frame, strip, extentOf(lane, strip)[0], STRIP_HEIGHT);
	if (lane.isHeading && section.gaps) drawGaps(frame, section.gaps, y, height, !row);
}
