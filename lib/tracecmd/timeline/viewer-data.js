// Reads the operations that html.c wrote into rows that can be searched by time.
"use strict";

// The values of enum track_kind that the page treats specially.
const KIND = { cpu: 0, frequency: 2, idle: 3, wakeup: 5, counter: 9 };
const CPU_GROUP = -1;
const utf8 = new TextDecoder();

// Items that do not overlap, in time order. An instant ends where it starts.
class Row {
	constructor() {
		this.length = 0;
		this.cells = new Float64Array(4 * Row.WIDTH);
	}

	// The label is a name's index or a counter's value; details are places in Trace.blocks.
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

	// Ends the latest item.
	close(end, details = 0) {
		this.cells[this.length * Row.WIDTH - 4] = end;
		this.cells[this.length * Row.WIDTH - 1] = details;
	}

	start(i) { return this.cells[i * Row.WIDTH]; }
	end(i) { return this.cells[i * Row.WIDTH + 1]; }
	label(i) { return this.cells[i * Row.WIDTH + 2]; }
	details(i) { return [this.cells[i * Row.WIDTH + 3], this.cells[i * Row.WIDTH + 4]]; }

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
Row.WIDTH = 5;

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
		for (const track of trace.tracks) if (track.isCounter) track.rows[0]?.close(trace.last);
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

	readGroup() {
		const group = (this.groups[this.number()] ??= { tracks: [], running: new Row(), busy: 0, marks: 0 });
		group.pid = this.signed();
		group.name = this.text();
	}

	readTrack() {
		const group = this.groups[this.number()];
		const track = { group, kind: this.number(), rank: this.number(), name: this.text() };
		track.isCounter = [KIND.frequency, KIND.idle, KIND.counter].includes(track.kind);
		Object.assign(track, { rows: [], instants: new Row(), depth: 0, least: 0, most: 0 });
		track.nameIndex = this.names.push(track.name) - 1;
		this.tracks.push(track);
		group.tracks.push(track);
	}

	readMark(letter) {
		const track = this.tracks[this.number()];
		const now = (this.now += this.signed());
		this.first = Math.min(this.first, now);
		this.last = Math.max(this.last, now);
		track.group.marks++;
		if (letter !== "E") this.marks++;

		if (letter === "I") {
			track.instants.push(now, now, this.nameIndex[this.number()], this.skipDetails());
		} else if (letter === "B") {
			const name = this.nameIndex[this.number()];
			if (track.kind === KIND.cpu) track.task = this.groups[this.number()];
			(track.rows[track.depth++] ??= new Row()).push(now, now, name, this.skipDetails());
		} else if (letter === "E") {
			const row = track.rows[--track.depth];
			row.close(now, this.skipDetails());
			if (track.kind === KIND.cpu) this.addRun(track, row, row.length - 1);
		} else {
			const value = this.signed();
			track.rows[0]?.close(now);
			(track.rows[0] ??= new Row()).push(now, now, value, 0);
			track.least = Math.min(track.least, value);
			track.most = Math.max(track.most, value);
		}
	}

	// Repeats a CPU's slice on its task's row, named after the CPU.
	addRun(track, row, i) {
		const { running } = track.task;
		const start = Math.max(row.start(i), running.length ? running.end(running.length - 1) : -Infinity);
		if (start > row.end(i)) return;
		running.push(start, row.end(i), track.nameIndex, row.details(i)[0]);
		track.task.busy += row.end(i) - start;
	}
}
