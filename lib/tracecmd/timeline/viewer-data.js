// Reads the operations that html.c wrote into rows that can be searched by time.
"use strict";

// The values of enum track_kind that the page treats specially.
const KIND = { cpu: 0, frequency: 3, idle: 4, counter: 11 };
const CPU_GROUP = -1;
const utf8 = new TextDecoder();

// Items in time order that do not overlap, once the trace is loaded. An instant ends where it starts.
class Row {
	constructor() {
		this.length = 0;
		this.cells = new Float64Array(4 * Row.WIDTH);
	}

	// The label is a name's index or a counter's value; the details are a place in Trace.blocks.
	push(start, end, label, details) {
		if (this.length * Row.WIDTH === this.cells.length) {
			const cells = new Float64Array(2 * this.cells.length);
			cells.set(this.cells);
			this.cells = cells;
		}
		const at = this.length++ * Row.WIDTH;
		this.cells[at] = start;
		this.cells[at + 1] = end;
		this.cells[at + 2] = label;
		this.cells[at + 3] = details;
	}

	setEnd(i, end) { this.cells[i * Row.WIDTH + 1] = end; }

	// The same items by their starts, and of two that start together the longer first.
	sorted() {
		const compare = (a, b) => this.start(a) - this.start(b) || this.end(b) - this.end(a);
		let i = 1;
		while (i < this.length && compare(i - 1, i) <= 0) i++;
		if (i >= this.length) return this;
		const row = new Row();
		for (const at of Array.from({ length: this.length }, (_, n) => n).sort(compare)) row.copy(this, at);
		return row;
	}

	copy(from, i) { this.push(from.start(i), from.end(i), from.label(i), from.details(i)); }

	// Spreads sorted items over as few rows as keep them apart, each below those that enclose it.
	stacked() {
		const rows = [], ends = [];
		for (let i = 0; i < this.length; i++) {
			while (ends.length && ends.at(-1) <= this.start(i)) ends.pop();
			(rows[ends.length] ??= new Row()).copy(this, i);
			ends.push(this.end(i));
		}
		return rows;
	}

	start(i) { return this.cells[i * Row.WIDTH]; }
	end(i) { return this.cells[i * Row.WIDTH + 1]; }
	label(i) { return this.cells[i * Row.WIDTH + 2]; }
	details(i) { return this.cells[i * Row.WIDTH + 3]; }

	// The first item, from `low` on, that ends at or after `time`.
	seek(time, low = 0) {
		let high = this.length;
		while (low < high) {
			const middle = (low + high) >>> 1;
			if (this.end(middle) < time) low = middle + 1;
			else high = middle;
		}
		return low;
	}
}
Row.WIDTH = 4;

class Trace {
	constructor() {
		this.blocks = [];
		this.groups = [];
		this.tracks = [];
		this.names = [];
		this.marks = 0;
		this.origin = 0n;
		this.first = this.last = this.now = 0;
		this.nameIndex = []; // by the number that the data gives a name at present
	}

	static async load() {
		const trace = new Trace();
		for (const element of document.querySelectorAll("script[data-encoding]")) {
			const text = atob(element.textContent);
			let bytes = new Uint8Array(text.length);
			for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
			if (element.dataset.encoding === "deflate") {
				const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"));
				bytes = new Uint8Array(await new Response(stream).arrayBuffer());
			}
			element.remove();
			trace.read(bytes);
		}
		trace.settle();
		return trace;
	}

	number() {
		let value = 0;
		for (let scale = 1; ; scale *= 128) {
			const byte = this.bytes[this.at++];
			value += (byte & 127) * scale;
			if (byte < 128) return value;
		}
	}

	signed() {
		const negative = this.bytes[this.at] & 1;
		const value = this.number();
		return negative ? -(value + 1) / 2 : value / 2;
	}

	text() {
		const length = this.number();
		return utf8.decode(this.bytes.subarray(this.at, (this.at += length)));
	}

	// Details stay as bytes until they are shown. Gives their place, or 0 for none.
	skipDetails() {
		const place = this.blocks.length * 2 ** 32 + this.at;
		const length = this.number();
		this.at += length;
		return length ? place : 0;
	}

	detailsAt(place) {
		if (!place) return "";
		this.bytes = this.blocks[Math.floor(place / 2 ** 32) - 1];
		this.at = place % 2 ** 32;
		return this.text();
	}

	read(bytes) {
		this.blocks.push((this.bytes = bytes));
		for (this.at = 0; this.at < bytes.length; ) {
			const letter = String.fromCharCode(bytes[this.at++]);
			if (letter === "H") [this.title, this.machine, this.inSeconds] = [this.text(), this.text(), this.number()];
			else if (letter === "O") this.origin = BigInt(this.text());
			else if (letter === "N") this.nameIndex[this.number()] = this.names.push(this.text()) - 1;
			else if (letter === "G") this.readGroup();
			else if (letter === "T") this.readTrack();
			else this.readMark(letter);
		}
	}

	group() {
		return (this.groups[this.number()] ??= { tracks: [], running: new Row(), busy: 0, marks: 0 });
	}

	readGroup() {
		const group = this.group();
		group.pid = this.signed();
		group.name = this.text();
	}

	readTrack() {
		const group = this.group();
		const track = { group, kind: this.number(), rank: this.number(), name: this.text() };
		track.isCounter = [KIND.frequency, KIND.idle, KIND.counter].includes(track.kind);
		Object.assign(track, { items: new Row(), instants: new Row(), least: 0, most: 0 });
		track.nameIndex = this.names.push(track.name) - 1;
		this.tracks.push(track);
		group.tracks.push(track);
	}

	// A mark's time is that of its end.
	readMark(letter) {
		const track = this.tracks[this.number()];
		const now = (this.now += this.signed());
		let start = now;
		track.group.marks++;
		this.marks++;

		if (letter === "C") {
			const value = this.signed();
			track.items.push(now, now, value, 0);
			track.least = Math.min(track.least, value);
			track.most = Math.max(track.most, value);
		} else {
			const name = this.nameIndex[this.number()], details = this.skipDetails();
			if (letter === "S") start -= this.number();
			(letter === "S" ? track.items : track.instants).push(start, now, name, details);
			if (track.kind === KIND.cpu) {
				// A run is repeated on its task's row, named after the CPU.
				const task = this.group();
				task.running.push(start, now, track.nameIndex, details);
				task.busy += now - start;
			}
		}
		this.first = Math.min(this.first, start);
		this.last = Math.max(this.last, now);
	}

	// Slices arrive as they end, and a clock may step back.
	settle() {
		this.groups = this.groups.filter(Boolean);
		for (const group of this.groups) group.running = group.running.sorted();
		for (const track of this.tracks) {
			const items = track.items.sorted();
			track.instants = track.instants.sorted();
			track.items = null;
			for (let i = 0; track.isCounter && i < items.length; i++)
				items.setEnd(i, i + 1 < items.length ? items.start(i + 1) : this.last);
			track.rows = track.isCounter ? [items] : items.stacked();
		}
	}
}
