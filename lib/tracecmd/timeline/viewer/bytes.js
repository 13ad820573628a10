// Reading the varints of one column of a block, and arrays that grow.

export class Column {
	/** @param {Uint8Array} bytes */
	constructor(bytes) {
		this.bytes = bytes;
		this.at = 0;
	}

	get hasMore() {
		return this.at < this.bytes.length;
	}

	number() {
		let value = 0;
		for (let scale = 1; this.at < this.bytes.length; scale *= 128) {
			const byte = this.bytes[this.at++];
			value += (byte & 127) * scale;
			if (byte < 128) return value;
		}
		throw new Error("a number is cut short");
	}

	signed() {
		const isNegative = this.bytes[this.at] & 1;
		const value = this.number();
		return isNegative ? -(value + 1) / 2 : value / 2;
	}
}

/**
 * The same array if it has that length, or else a longer copy.
 * @template {Float64Array | Uint32Array | Uint8Array} T
 * @param {T} array
 * @param {number} length
 * @returns {T}
 */
export function grown(array, length) {
	if (length <= array.length) return array;
	const Kind = /** @type {new (length: number) => T} */ (array.constructor);
	const longer = new Kind(Math.max(length, 2 * array.length));
	longer.set(array);
	return longer;
}

/**
 * The first index from `low` to `high` that is not before what is sought.
 * @param {number} low
 * @param {number} high
 * @param {(index: number) => boolean} isBefore
 */
export function bisect(low, high, isBefore) {
	while (low < high) {
		const middle = (low + high) >>> 1;
		if (isBefore(middle)) low = middle + 1;
		else high = middle;
	}
	return low;
}
