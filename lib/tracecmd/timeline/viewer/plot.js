// Draws the canvas: the lanes in view, and over them the gaps, the finding and the selection.
import { arrowsInView, drawArrow } from "#arrows";
import { Bars } from "#bars";
import { byId } from "#dom";
import { ownerOf, timesOf } from "#items";
import { drawLane, extentOf, forEachGap } from "#lanes";
import { RULER_HEIGHT } from "#layout";
import { drawRulerMarks, drawTicks } from "#ruler";
import { FONT, readTheme } from "#theme";

/**
 * @import { Finding, Step } from "#findings"
 * @import { Item } from "#items"
 * @import { Frame } from "#lanes"
 * @import { Lane, Pane } from "#layout"
 * @import { Row } from "#rows"
 * @import { Store } from "#store"
 */

/** Pixels that are left for a state's own label. */
const LABEL_ROOM = 110;

export class Plot {
	canvas = /** @type {HTMLCanvasElement} */ (byId("canvas"));

	/** @param {Store} store */
	constructor(store) {
		const pen = /** @type {CanvasRenderingContext2D} */ (this.canvas.getContext("2d"));
		this.store = store;
		/** @type {Frame} */
		this.frame = {
			pen,
			bars: new Bars(),
			theme: readTheme(pen),
			trace: store.trace,
			view: store.view,
		};
		store.on(["theme"], () => (this.frame.theme = readTheme(pen)));
		store.on(
			[
				"window",
				"rows",
				"scroll",
				"selection",
				"hover",
				"markers",
				"pins",
				"search",
				"finding",
				"theme",
			],
			() => this.draw(),
		);
		this.resize();
		new ResizeObserver(() => {
			this.resize();
			store.flush();
		}).observe(byId("timeline"));
	}

	resize() {
		const { view, layout } = this.store;
		const { clientWidth: width, clientHeight: height } = byId("timeline");
		const scrolled = byId("scrolled");
		view.left = Math.round(Math.min(200, width * 0.35));
		view.right = Math.max(view.left + 1, width - (scrolled.offsetWidth - scrolled.clientWidth));
		byId("timeline").style.setProperty("--gutter", `${view.left}px`);
		this.canvas.width = Math.round(width * devicePixelRatio) || 1;
		this.canvas.height = Math.round(height * devicePixelRatio) || 1;
		layout.resize(height);
	}

	/** @param {{ top: number, height: number }} part @param {() => void} draw */
	within({ top, height }, draw) {
		const { pen, bars, view } = this.frame;
		[bars.top, bars.bottom] = [top, top + height];
		pen.save();
		pen.beginPath();
		pen.rect(view.left, top, view.right - view.left, height);
		pen.clip();
		draw();
		pen.restore();
	}

	draw() {
		const { frame, store } = this;
		const { pen, bars, theme, view } = frame;
		const { layout } = store;
		const all = { top: 0, height: layout.height };
		pen.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
		pen.textBaseline = "middle";
		pen.font = FONT;
		pen.fillStyle = theme.paper;
		pen.fillRect(0, 0, this.canvas.width / devicePixelRatio, layout.height);
		bars.clear(view.right + 1, Math.max(1, layout.height));
		this.within(all, () => drawTicks(frame, store));
		for (const pane of layout.panes) this.within(pane, () => this.drawPane(pane));
		bars.drawOn(pen);
		this.within(all, () => {
			if (store.finding) this.drawFinding(store.finding);
			if (store.hover) this.outlineItem(store.hover, theme.faint);
			if (store.selection) this.outlineItem(store.selection, theme.ink);
			for (const arrow of arrowsInView(store)) drawArrow(frame, arrow);
			drawRulerMarks(frame, store);
		});
	}

	/** @param {Pane} pane */
	drawPane(pane) {
		const { pen, theme, trace, view } = this.frame;
		for (const lane of pane.visible) {
			const y = pane.yOf(lane);
			const gaps = trace.gaps[lane.section.group.machine];
			pen.fillStyle = theme.rule;
			if (lane.isHeading) pen.fillRect(view.left, y, view.right - view.left, 1);
			pen.fillStyle = `${theme.gap}1a`;
			if (gaps)
				forEachGap(view, gaps, (_, x, width) => pen.fillRect(x, y, width, lane.height));
			drawLane(this.frame, lane);
		}
	}

	/** @param {Lane} lane @param {Row | null | undefined} row @param {number[]} times @param {string} ink */
	outline(lane, row, times, ink) {
		const { pen, view } = this.frame;
		const [left, right] = times.map((time) => Math.round(view.clampedX(time)));
		const [y, height] = extentOf(lane, row);
		this.within(lane.pane, () => {
			pen.strokeStyle = ink;
			pen.lineWidth = 2;
			pen.strokeRect(left - 1, y - 1, Math.max(right - left, 2) + 2, height + 2);
		});
	}

	/** @param {Item} item @param {string} ink */
	outlineItem(item, ink) {
		const { trace, layout } = this.store;
		const { group, cpu } = ownerOf(trace, item);
		const section = layout.sectionOf(group, cpu);
		const lane =
			(item.row && layout.places.get(item.row)) ?? (section && layout.places.get(section));
		if (lane) this.outline(lane, item.row, timesOf(trace, item), ink);
	}

	/** At its end, where the arrow meets it, if there is room. @param {Lane} lane @param {Step} step */
	labelStep(lane, { text, from, to }) {
		const { pen, theme, view } = this.frame;
		const [label] = text.split("\n");
		const [y, height] = extentOf(lane);
		const width = pen.measureText(label).width + 8;
		const x = Math.round(view.clampedX(to) - width - 10);
		if (!label || x < view.clampedX(from) + LABEL_ROOM) return;
		pen.fillStyle = theme.path;
		pen.fillRect(x, y, width, height);
		pen.fillStyle = theme.paper;
		pen.fillText(label, x + 4, y + height / 2 + 0.5);
	}

	/** Fades what lies outside it, and outlines its steps. @param {Finding} finding */
	drawFinding(finding) {
		const { pen, theme, view } = this.frame;
		const { layout } = this.store;
		const [left, right] = [view.clampedX(finding.from), view.clampedX(finding.to)];
		pen.fillStyle = `${theme.paper}88`;
		pen.fillRect(0, RULER_HEIGHT, left, layout.height);
		pen.fillRect(right, RULER_HEIGHT, view.right - right, layout.height);
		for (const step of finding.steps) {
			const section = layout.sectionOf(step.task ?? finding.machine, step.cpu);
			const lane = section && layout.places.get(section);
			if (!lane || !step.isOnPath) continue;
			this.outline(lane, lane.row, [step.from, step.to], theme.path);
			this.within(lane.pane, () => this.labelStep(lane, step));
		}
	}
}
