// Draws the rows on a canvas and follows the mouse and keys. The cost of a frame depends on the
// number of pixels, not of events: each row is searched once for every pixel that has anything.

const GUTTER = 230, RULER = 26, SLICE = 17, TICKS = 11, COUNTER = 22, HEADING = 22;
const element = (id) => document.getElementById(id);

class Viewer {
	constructor(trace) {
		this.trace = trace;
		this.canvas = element("canvas");
		this.scroller = element("scroller");
		this.pen = this.canvas.getContext("2d");
		this.colours = [];
		element("title").textContent = document.title = trace.title;
		const tasks = trace.groups.filter((group) => group.pid !== CPU_GROUP).length;
		element("summary").textContent = [
			`${trace.marks.toLocaleString("en")} slices and events`, `${tasks} tasks`,
			this.duration(trace.last - trace.first), trace.machine,
		].filter(Boolean).join(" · ");
		this.showAll();
		this.arrange("");
		this.listen();
	}

	duration(time) {
		if (!this.trace.inSeconds) return `${Math.round(time)} ticks`;
		const [scale, unit] = [[1e9, "s"], [1e6, "ms"], [1e3, "µs"]].find(([size]) => time >= size) ?? [1, "ns"];
		return `${Number((time / scale).toPrecision(4))} ${unit}`;
	}

	// As `trace-cmd report` prints it, so that it serves for --from and --to.
	timestamp(time, decimals = 9) {
		const digits = String(this.trace.origin + BigInt(Math.round(time)));
		if (!this.trace.inSeconds) return digits;
		const padded = digits.padStart(10, "0");
		return padded.slice(0, -9) + (decimals ? `.${padded.slice(-9).slice(0, decimals)}` : "");
	}

	colour(name) {
		if (!this.colours[name]) {
			let hash = 7;
			for (const letter of this.trace.names[name]) hash = Math.imul(hash ^ letter.codePointAt(0), 0x9e3779b1);
			this.colours[name] = `hsl(${(hash >>> 8) % 360} 52% ${62 + (hash >>> 29) * 2}%)`;
		}
		return this.colours[name];
	}

	// Stacks the rows of the CPUs, then those of the tasks that match, busiest first.
	arrange(wanted) {
		const label = (group) => (group.pid === CPU_GROUP ? group.name : `${group.name} ${group.pid}`);
		const groups = this.trace.groups
			.filter((group) => group.marks || group.running.length)
			.filter((group) => group.pid === CPU_GROUP || label(group).toLowerCase().includes(wanted.toLowerCase()))
			.sort((a, b) => (b.pid === CPU_GROUP) - (a.pid === CPU_GROUP) || b.busy - a.busy || b.marks - a.marks);
		this.lanes = [];
		let top = 0;
		const add = (lane) => { this.lanes.push({ ...lane, top }); top += lane.height; };
		for (const group of groups) {
			add({ heading: true, label: label(group), height: HEADING, row: group.running });
			for (const track of group.tracks.sort((a, b) => a.rank - b.rank)) {
				track.rows.forEach((row, depth) =>
					add({ track, row, label: depth ? "" : track.name, height: track.isCounter ? COUNTER : SLICE }));
				if (track.instants.length)
					add({ track, row: track.instants, instants: true, label: track.rows.length ? "" : track.name,
						height: track.rows.length ? TICKS : SLICE });
			}
		}
		this.contentHeight = top + RULER;
		this.resize();
	}

	resize() {
		this.width = this.scroller.clientWidth;
		this.height = this.scroller.clientHeight;
		this.canvas.width = this.width * devicePixelRatio;
		this.canvas.height = this.height * devicePixelRatio;
		this.canvas.style.width = `${this.width}px`;
		this.canvas.style.height = `${this.height}px`;
		element("spacer").style.height = `${Math.max(0, this.contentHeight - this.height)}px`;
		this.redraw();
	}

	show(from, to) {
		const whole = Math.max(this.trace.last - this.trace.first, 100), margin = whole / 100;
		const span = Math.min(Math.max(to - from, 20), whole + 2 * margin);
		this.from = Math.max(this.trace.first - margin, Math.min(from, this.trace.first + whole + margin - span));
		this.to = this.from + span;
		this.redraw();
	}

	showAll() { this.show(-Infinity, Infinity); }
	zoom(factor, at) { this.show(at - (at - this.from) * factor, at + (this.to - at) * factor); }
	pan(time) { this.show(this.from + time, this.to + time); }
	get perPixel() { return (this.to - this.from) / (this.width - GUTTER); }
	timeAt(x) { return this.from + (x - GUTTER) * this.perPixel; }
	xOf(time) { return GUTTER + (time - this.from) / this.perPixel; }

	redraw() {
		this.frame ??= requestAnimationFrame(() => { this.frame = null; this.draw(); });
	}

	draw() {
		const { pen } = this, style = getComputedStyle(document.documentElement);
		const theme = Object.fromEntries(["paper", "band", "ink", "faint", "rule"]
			.map((name) => [name, style.getPropertyValue(`--${name}`)]));
		pen.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
		pen.textBaseline = "middle";
		this.fill(theme.paper, 0, 0, this.width, this.height);
		const offset = RULER - this.scroller.scrollTop;
		for (const lane of this.lanes) {
			const y = lane.top + offset;
			if (y > this.height) break;
			if (y + lane.height > RULER) this.drawLane(lane, y, theme);
		}
		this.drawRuler(theme);
		if (this.drag?.picking)
			this.fill("#4a90e244", this.drag.x, 0, this.pointer.x - this.drag.x, this.height);
		element("window").textContent = `--from ${this.timestamp(Math.max(this.from, this.trace.first))}` +
			` --to ${this.timestamp(this.to)} (${this.duration(this.to - this.from)})`;
	}

	fill(colour, x, y, width, height) {
		this.pen.fillStyle = colour;
		this.pen.fillRect(x, y, width, height);
	}

	write(text, colour, x, y, room) {
		const letters = Math.floor(room / 6.6);
		this.pen.fillStyle = colour;
		this.pen.fillText(text.length > letters ? `${text.slice(0, letters - 1)}…` : text, x, y, room);
	}

	drawLane(lane, y, theme) {
		if (lane.heading) {
			this.fill(theme.band, 0, y, this.width, lane.height);
			this.fill(theme.rule, 0, y, this.width, 1);
		}
		const indent = lane.heading ? 10 : 24;
		this.pen.font = `${lane.heading ? "600 12px" : "12px"} system-ui, sans-serif`;
		this.write(lane.label, lane.heading ? theme.ink : theme.faint, indent, y + lane.height / 2, GUTTER - indent - 6);
		this.pen.font = "11px system-ui, sans-serif";
		const pad = lane.heading ? 3 : 1;
		this.drawRow(lane, y + pad, lane.height - 2 * pad + !lane.heading);
	}

	drawRow({ row, track, instants }, y, height) {
		const { from, to, perPixel } = this;
		// Neighbouring pixels of one colour become one rectangle.
		let run = { colour: null, left: 0, right: 0 };
		const flush = () => run.colour && this.fill(run.colour, run.left, y, run.right - run.left, height);
		for (let i = row.seek(from), drawn = GUTTER; i < row.length && row.start(i) <= to; ) {
			const left = Math.max(drawn, Math.floor(GUTTER + (row.start(i) - from) / perPixel));
			const end = Math.floor(GUTTER + (Math.min(row.end(i), to) - from) / perPixel);
			drawn = Math.max(left + (instants ? 2 : 1), end);
			if (track?.isCounter) {
				const scale = height / (track.most - track.least || 1);
				const base = track.kind === KIND.idle ? track.least : 0;
				this.fill("#8fb4dc", left, y + height - (base - track.least) * scale, drawn - left,
					(base - row.label(i)) * scale || -1);
			} else if (run.right === left && drawn - left < 4 && run.colour === this.colour(row.label(i))) {
				run.right = drawn;
			} else {
				flush();
				run = { colour: this.colour(row.label(i)), left, right: drawn - (drawn - left >= 4) };
				if (drawn - left > 26) {
					flush();
					run.colour = null;
					this.write(this.trace.names[row.label(i)], "#101418", left + 3, y + height / 2 + 1, drawn - left - 6);
				}
			}
			i = row.seek(from + (drawn - GUTTER) * perPixel, i + 1);
		}
		flush();
	}

	drawRuler(theme) {
		const least = Math.max(1, 130 * this.perPixel), power = 10 ** Math.floor(Math.log10(least));
		const step = [1, 2, 5, 10].map((times) => times * power).find((size) => size >= least);
		const decimals = Math.max(0, 9 - Math.floor(Math.log10(step) + 1e-9));
		const shift = Number(this.trace.origin % BigInt(step));
		this.fill(theme.paper, 0, 0, this.width, RULER);
		this.fill(theme.rule, 0, RULER - 1, this.width, 1);
		this.fill(theme.rule, GUTTER - 1, 0, 1, this.height);
		for (let time = Math.ceil((this.from + shift) / step) * step - shift; time < this.to; time += step) {
			const x = Math.round(this.xOf(time));
			this.fill("#8883", x, 6, 1, this.height);
			this.write(this.timestamp(time, decimals), theme.faint, x + 4, RULER / 2, 140);
		}
	}

	// The item under a point of the canvas, give or take two pixels.
	itemAt({ x, y }) {
		const top = y - RULER + this.scroller.scrollTop;
		const lane = x >= GUTTER && y >= RULER && this.lanes.find((each) => top < each.top + each.height);
		if (!lane) return null;
		for (const slack of [0, 2]) {
			const i = lane.row.seek(this.timeAt(x - slack));
			if (i < lane.row.length && lane.row.start(i) <= this.timeAt(x + slack)) return { lane, row: lane.row, i };
		}
		return null;
	}

	describe({ lane, row, i }) {
		const name = lane.track?.isCounter ? `${lane.track.name} = ${row.label(i)}` : this.trace.names[row.label(i)];
		const length = lane.instants ? "" : ` for ${this.duration(row.end(i) - row.start(i))}`;
		const details = this.trace.detailsAt(row.details(i));
		return `${name}\nat ${this.timestamp(row.start(i))}${length}\n${details}`.trimEnd();
	}

	hover(event) {
		const tip = element("tip"), item = !this.drag && this.itemAt(this.pointer);
		tip.hidden = !item;
		if (!item) return;
		tip.textContent = this.describe(item);
		tip.style.left = `${Math.max(0, Math.min(event.clientX + 14, innerWidth - tip.offsetWidth - 20))}px`;
		tip.style.top = `${Math.max(0, Math.min(event.clientY + 14, innerHeight - tip.offsetHeight - 4))}px`;
	}

	follow(event) {
		const box = this.canvas.getBoundingClientRect(), before = this.pointer;
		this.pointer = { x: event.clientX - box.left, y: event.clientY - box.top };
		if (this.drag && !this.drag.picking) {
			this.pan((before.x - this.pointer.x) * this.perPixel);
			this.scroller.scrollTop += before.y - this.pointer.y;
		}
		if (this.drag) this.redraw();
		this.hover(event);
	}

	release() {
		const times = this.drag?.picking && [this.drag.x, this.pointer.x].map((x) => this.timeAt(x));
		this.drag = null;
		if (times && times[0] !== times[1]) this.show(Math.min(...times), Math.max(...times));
		this.redraw();
	}

	wheel(event) {
		this.follow(event);
		if (this.pointer.x < GUTTER) return;
		event.preventDefault();
		const lines = event.deltaMode ? 16 : 1;
		if (Math.abs(event.deltaX) > Math.abs(event.deltaY)) this.pan(event.deltaX * lines * this.perPixel);
		else this.zoom(Math.exp((event.deltaY * lines) / 400), this.timeAt(this.pointer.x));
	}

	press(event) {
		if (event.target === element("search") || event.ctrlKey || event.metaKey) return;
		const span = this.to - this.from;
		const at = this.pointer?.x > GUTTER ? this.timeAt(this.pointer.x) : this.from + span / 2;
		({
			w: () => this.zoom(1 / 1.4, at), s: () => this.zoom(1.4, at), 0: () => this.showAll(),
			a: () => this.pan(-span / 8), d: () => this.pan(span / 8),
		})[event.key.toLowerCase()]?.();
	}

	fit() {
		const item = this.itemAt(this.pointer);
		if (!item) return;
		const start = item.row.start(item.i), end = item.row.end(item.i);
		const margin = end > start ? (end - start) / 10 : (this.to - this.from) / 20;
		this.show(start - margin, end + margin);
	}

	listen() {
		const on = (target, type, act) => target.addEventListener(type, act, { passive: false });
		on(this.canvas, "pointerdown", (event) => {
			this.follow(event);
			this.drag = { x: this.pointer.x, picking: event.shiftKey };
		});
		on(window, "pointermove", (event) => this.follow(event));
		on(window, "pointerup", () => this.release());
		on(window, "pointercancel", () => this.release());
		on(this.canvas, "wheel", (event) => this.wheel(event));
		on(this.canvas, "dblclick", () => this.fit());
		on(window, "keydown", (event) => this.press(event));
		on(window, "resize", () => this.resize());
		on(this.scroller, "scroll", () => this.redraw());
		on(element("search"), "input", (event) => this.arrange(event.target.value));
		on(element("whole"), "click", () => this.showAll());
	}
}

window.viewerReady = Trace.load().then((trace) => new Viewer(trace));
window.viewerReady.catch((error) => { element("title").textContent = `Cannot read the data: ${error}`; });
