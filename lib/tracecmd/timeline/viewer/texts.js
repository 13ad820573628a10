// The page's texts, by number. They stay as bytes until they are shown. See html/texts.h.
import { bisect, grown } from "#bytes";

/** @import { Column } from "#bytes" */

const SPACE = 32;
const COLON = 58;
const utf8 = new TextDecoder();
const byteForByte = new TextDecoder("latin1");

export class Texts {
	/** Each holds texts that end with a NUL. @type {{ first: number, bytes: Uint8Array }[]} */
	chunks = [{ first: 0, bytes: new Uint8Array(1) }];
	/** Where each text starts in its chunk. Number 0 is empty. */
	starts = new Uint32Array(1);
	count = 1;
	/** The last text of each family. @type {{ bytes: Uint8Array, start: number }[]} */
	latest = [];
	hashes = new Uint8Array(0);

	/** @param {Column} column */
	read(column) {
		const first = this.count;
		const input = column.bytes;
		let bytes = new Uint8Array(4 * input.length);
		let end = 0;
		while (column.hasMore) {
			const family = (this.latest[column.number()] ??= {
				bytes: new Uint8Array(1),
				start: 0,
			});
			const old = family.bytes;
			let from = family.start;
			family.start = end;
			this.starts = grown(this.starts, this.count + 1);
			this.starts[this.count++] = end;
			for (let byte = 1; byte;) {
				let same = column.number();
				bytes = grown(bytes, end + same + input.length - column.at);
				while (same--) bytes[end++] = old[from++];
				do bytes[end++] = byte = input[column.at++];
				while (byte > SPACE);
				while (old[from] > SPACE) from++;
				if (old[from]) from++;
			}
			family.bytes = bytes;
		}
		this.chunks.push({ first, bytes: bytes.slice(0, end) });
	}

	/** Adds a text of the viewer's own, once all have been read. @param {string} text */
	add(text) {
		this.chunks.push({ first: this.count, bytes: new TextEncoder().encode(`${text}\0`) });
		this.starts = grown(this.starts, this.count + 1);
		this.starts[this.count] = 0;
		return this.count++;
	}

	/** @param {number} number */
	bytesOf(number) {
		const { chunks } = this;
		const { bytes } = chunks[bisect(0, chunks.length, (i) => chunks[i].first <= number) - 1];
		return bytes.subarray(this.starts[number], bytes.indexOf(0, this.starts[number]));
	}

	/** @param {number} number */
	get(number) {
		return utf8.decode(this.bytesOf(number));
	}

	/** From 1 to 255, of what precedes any colon: an event's name. @param {number} number */
	hash(number) {
		this.hashes = grown(this.hashes, this.count);
		if (!this.hashes[number]) {
			let hash = 7;
			for (const byte of this.bytesOf(number)) {
				if (byte === COLON) break;
				hash = Math.imul(hash ^ byte, 0x9e3779b1);
			}
			this.hashes[number] = hash >>> 24 || 1;
		}
		return this.hashes[number];
	}

	/** For each text, 1 if it holds the word, in either case. @param {string} word */
	holding(word) {
		const literal = byteForByte.decode(new TextEncoder().encode(word));
		const pattern = new RegExp(
			`${literal.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&")}[^\\0]*`,
			"gi",
		);
		const found = new Uint8Array(this.count);
		this.chunks.forEach(({ first, bytes }, i) => {
			const last = (this.chunks[i + 1]?.first ?? this.count) - 1;
			const text = byteForByte.decode(bytes);
			for (let number = first; pattern.test(text); found[number] = 1)
				while (number < last && this.starts[number + 1] <= pattern.lastIndex) number++;
		});
		return found;
	}
}
