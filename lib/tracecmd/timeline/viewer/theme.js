// The colours of the canvas, and the shapes that tell states apart without them.
import { STATE } from "#trace";

/** @typedef {{ css: string, pixel: number }} Colour `pixel` is 0xBBGGRR, as ImageData has it */

/** @param {string} css as "#rrggbb" @returns {Colour} */
function colour(css) {
	const [red, green, blue] = [1, 3, 5].map((at) => parseInt(css.slice(at, at + 2), 16));
	return { css, pixel: (blue << 16) | (green << 8) | red };
}

/** For names. All are light enough for dark text, and none is the red of a gap. */
const NAME_COLOURS = (
	"#7fb2e5 #86c98f #d9b65f #b79be0 #5fc4c0 #e0a072 #d896c4 #a9c25f " +
	"#93a4ee #6fc9a9 #c7ab8b #78c0e0 #c99fd9 #c6c470 #9db8b0 #b0a9d6"
)
	.split(" ")
	.map(colour);

export const LABEL_INK = "#101418";
export const FONT = "11px system-ui, sans-serif";

/** @param {number} hash */
export function nameColour(hash) {
	return NAME_COLOURS[hash % NAME_COLOURS.length];
}

/**
 * Lines in a square of 8 pixels, each as x, y, x, y.
 * @param {CanvasRenderingContext2D} pen
 * @param {string} ground
 * @param {string} ink
 * @param {number[][]} lines
 */
function pattern(pen, ground, ink, lines) {
	const tile = new OffscreenCanvas(8, 8);
	const tilePen = /** @type {OffscreenCanvasRenderingContext2D} */ (tile.getContext("2d"));
	tilePen.fillStyle = ground;
	tilePen.fillRect(0, 0, 8, 8);
	tilePen.strokeStyle = ink;
	tilePen.lineWidth = 2;
	for (const [x0, y0, x1, y1] of lines) {
		tilePen.moveTo(x0, y0);
		tilePen.lineTo(x1, y1);
	}
	tilePen.stroke();
	return pen.createPattern(tile, "repeat") ?? ground;
}

/** As the style sheet now has them. @param {CanvasRenderingContext2D} pen */
export function readTheme(pen) {
	const style = getComputedStyle(document.documentElement);
	/** @param {string} name */
	const read = (name) => style.getPropertyValue(`--${name}`).trim();
	const states = ["faint", "running", "runnable", "faint", "blocked", "faint"].map((name) =>
		colour(read(name)),
	);
	const rising = [-8, 0, 8].map((x) => [x - 1, 9, x + 9, -1]);
	const falling = [-8, 0, 8].map((x) => [x - 1, -1, x + 9, 9]);
	/** @type {(string | CanvasPattern)[]} */
	const fills = states.map((each) => each.css);
	fills[STATE.runnable] = pattern(pen, read("runnable"), "#ffffff88", rising);
	fills[STATE.blocked] = pattern(pen, read("blocked"), "#ffffff88", [[4, 0, 4, 8]]);
	fills[STATE.unknown] = pattern(pen, "#00000000", `${read("faint")}88`, [
		[1, 2, 3, 2],
		[5, 6, 7, 6],
	]);
	return {
		paper: read("paper"),
		band: read("band"),
		ink: read("ink"),
		faint: read("faint"),
		rule: read("rule"),
		accent: read("accent"),
		path: read("path"),
		gap: read("gap"),
		gapFill: pattern(pen, read("gap-ground"), `${read("gap")}55`, falling),
		interrupt: colour(read("interrupt")),
		load: colour(read("load")),
		states,
		fills,
	};
}

/** @typedef {ReturnType<typeof readTheme>} Theme */

/**
 * Running is solid, runnable has slanted stripes, blocked has upright bars, unknown has dots, and
 * sleeping is a line.
 * @param {CanvasRenderingContext2D} pen
 * @param {Theme} theme
 * @param {number} state
 * @param {number[]} box x, y, width and height
 */
export function drawState(pen, theme, state, [x, y, width, height]) {
	const isLine = state === STATE.sleeping || state === STATE.idle;
	pen.fillStyle = theme.fills[state];
	pen.fillRect(x, isLine ? y + height - 1 : y, width, isLine ? 1 : height);
}
