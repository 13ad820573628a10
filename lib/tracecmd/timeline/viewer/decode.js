// Reads the operations that html/html.c wrote into a Trace.
import { Column } from "#bytes";
import { Group, ROLE, STATE, Trace, Track } from "#trace";

/** @typedef {{ encoding: string | undefined, base64: string }} Packed a column of a block */

/** @param {Packed} packed */
async function unpack({ encoding, base64 }) {
	const text = atob(base64);
	const bytes = new Uint8Array(text.length);
	for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
	if (encoding !== "deflate") return new Column(bytes);
	const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"));
	return new Column(new Uint8Array(await new Response(stream).arrayBuffer()));
}

class Decoder {
	trace = new Trace();
	/** From 1. @type {Track[]} */
	tracks = [];
	/** By actor, where its events are drawn. @type {Track[]} */
	eventTracks = [];
	textCount = 0;
	actorCount = 0;
	lastActor = 0;
	now = 0;
	isWhole = false;
	times = new Column(new Uint8Array(0));
	operations = this.times;
	textNumbers = this.times;

	/** @param {Column[]} columns */
	read([texts, textNumbers, times, operations]) {
		this.trace.texts.read(texts);
		this.textNumbers = textNumbers;
		this.times = times;
		this.operations = operations;
		while (operations.hasMore) this.readOperation(String.fromCharCode(operations.number()));
	}

	/** @param {string} letter */
	readOperation(letter) {
		switch (letter) {
			case "E":
			case "e":
				return this.readEvent(letter === "E");
			case "I":
			case "i":
				return this.readInstant(letter === "I");
			case "R":
			case "S":
				return this.readSlice(letter === "R");
			case "C":
				return this.readCount();
			case "T":
				return this.readTrack();
			case "G":
				return this.readGroup();
			case "A":
				return this.group().addName(this.string());
			case "O":
				this.trace.origin = BigInt(this.string());
				return;
			case "Z":
				this.trace.about = JSON.parse(this.string());
				this.isWhole = true;
				return;
			default:
				throw new Error(`unknown operation ${letter}`);
		}
	}

	time() {
		this.now += this.times.signed();
		if (this.now > this.trace.last) this.trace.last = this.now;
		if (this.now < this.trace.first) this.trace.first = this.now;
		return this.now;
	}

	text() {
		return this.textNumbers.number() || ++this.textCount;
	}

	string() {
		return this.trace.texts.get(this.text());
	}

	group() {
		const id = this.operations.number();
		return (this.trace.groups[id] ??= new Group(id));
	}

	actor() {
		const { operations } = this;
		const known = operations.number();
		if (known) return known;
		const actor = {
			group: this.group(),
			pid: operations.signed(),
			cpu: operations.number(),
			context: operations.number(),
			name: this.string(),
			buffer: this.string(),
		};
		actor.group.addName(actor.name);
		this.trace.actors[++this.actorCount] = actor;
		return this.actorCount;
	}

	/** The track of a mark, which is counted. */
	marked(track = this.tracks[this.operations.number()]) {
		track.group.markCount++;
		this.trace.markCount++;
		return track;
	}

	readGroup() {
		const group = this.group();
		group.machine = this.operations.number();
		group.pid = this.operations.signed();
		group.name = this.string();
		group.addName(group.name);
	}

	/** @param {Group} task */
	statesOf(task) {
		if (!task.states) task.tracks.push((task.states = new Track(task, ROLE.states, "states")));
		return task.states;
	}

	readTrack() {
		const group = this.group();
		const role = String.fromCharCode(this.operations.number());
		const cpu = this.operations.number() - 1;
		const rank = this.operations.number();
		const name = this.string();
		const isOwn = role !== ROLE.states;
		const track = isOwn ? new Track(group, role, name, cpu, rank) : this.statesOf(group);
		if (isOwn) group.tracks.push(track);
		this.tracks[this.tracks.length || 1] = track;
	}

	/** @param {boolean} hasActor */
	readEvent(hasActor) {
		const time = this.time();
		if (hasActor) this.lastActor = this.actor();
		this.trace.events.push(time, this.lastActor, this.text());
	}

	/** @param {boolean} hasLabels */
	readInstant(hasLabels) {
		const { events } = this.trace;
		const event = events.count - 1;
		const time = events.times[event];
		if (hasLabels) {
			const track = (this.eventTracks[this.lastActor] = this.marked());
			track.instants.push(time, time, this.text(), this.text(), event);
		} else {
			const track = this.marked(this.eventTracks[this.lastActor]);
			track.instants.push(time, time, events.lines[event], 0, event);
		}
	}

	/** @param {boolean} isState */
	readSlice(isState) {
		const end = this.time();
		const start = end - this.times.number();
		const track = this.marked();
		const label = this.text();
		const details = this.text();
		const state = isState ? this.operations.number() : 0;
		const actor = isState && this.operations.number() ? this.actor() : 0;
		track.items.push(start, end, label, details, actor, state);
		if (start < this.trace.first) this.trace.first = start;
		if (state !== STATE.running) return;
		// A run is one of its task's states too.
		const task = this.trace.actors[actor].group;
		this.statesOf(task).items.push(start, end, label, details, actor, state);
		task.runTime += end - start;
	}

	readCount() {
		const time = this.time();
		const track = this.marked();
		const value = this.operations.signed();
		track.items.push(time, time, track.values.push(value) - 1);
		track.least = Math.min(track.least, value);
		track.most = Math.max(track.most, value);
	}
}

/**
 * @param {Packed[]} columns four for each block; it is left empty
 * @param {(share: number) => void} progress
 */
export async function decode(columns, progress = () => {}) {
	const decoder = new Decoder();
	for (const all = columns.length; columns.length; progress(1 - columns.length / all))
		decoder.read(await Promise.all(columns.splice(0, 4).map(unpack)));
	if (!decoder.isWhole) throw new Error("its end is missing");
	decoder.trace.settle();
	return decoder.trace;
}
