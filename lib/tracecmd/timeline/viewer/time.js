// Times and durations, as people read and type them.

/** @import { Trace } from "#trace" */

/** @type {Record<string, number>} */
const UNITS = { s: 1e9, ms: 1e6, us: 1e3, ns: 1 };

export class Clock {
	/** @param {Trace} trace */
	constructor(trace) {
		this.trace = trace;
		this.isNs = trace.about.isNs;
	}

	/** To three digits, as the commands print it. @param {number} time */
	duration(time) {
		if (!this.isNs) return `${Math.round(time)} ticks`;
		const unit = Object.keys(UNITS).find((name) => time >= 0.9995 * UNITS[name]) ?? "ns";
		const value = time / UNITS[unit];
		return `${unit === "ns" || value >= 100 ? Math.round(value) : value.toPrecision(3)} ${unit}`;
	}

	/** As `trace-cmd report -t` prints it, so that it serves for --from and --to. @param {number} time */
	timestamp(time, decimals = 9) {
		const exact = this.trace.origin + BigInt(Math.round(time));
		const digits = String(exact < 0n ? 0 : exact);
		if (!this.isNs) return digits;
		const padded = digits.padStart(10, "0");
		return padded.slice(0, -9) + (decimals ? `.${padded.slice(-9).slice(0, decimals)}` : "");
	}

	/** Of a table's cell, which has a timestamp's digits. @param {string} digits */
	timeOf(digits) {
		return Number(BigInt(digits) - this.trace.origin);
	}

	/**
	 * A timestamp, or a time from the page's start such as "+20ms"; else NaN.
	 * @param {string} text
	 */
	parse(text) {
		const word = text.replace(/\s|:\s*$/g, "").replace("µ", "u");
		const offset = /^\+(\d+\.?\d*|\.\d+)(s|ms|us|ns)?$/.exec(word);
		if (offset) {
			const scale = this.isNs ? UNITS[offset[2] ?? "s"] : offset[2] ? NaN : 1;
			return this.trace.first + Math.round(Number(offset[1]) * scale);
		}
		const stamp = (this.isNs ? /^(\d+)(?:\.(\d{0,9}))?$/ : /^(\d+)$/).exec(word);
		if (!stamp) return NaN;
		return this.timeOf(stamp[1] + (this.isNs ? (stamp[2] ?? "").padEnd(9, "0") : ""));
	}
}

/** Such as "1 event" or "2,000 events". @param {number} count @param {string} noun */
export function counted(count, noun, plural = `${noun}s`) {
	return `${count.toLocaleString("en")} ${count === 1 ? noun : plural}`;
}
