// Finding tasks by name, events by their text, and slices by their names.
import { ROLE, STATE_NAMES } from "#trace";

/**
 * @import { Item } from "#items"
 * @import { Group, Trace } from "#trace"
 */

/**
 * Tells the tasks that any term of a list with commas names: a pid, part of any name that the task
 * has had, or both as in "bash-12", "bash:12" and "bash 12".
 * @param {Trace} trace
 * @param {string} filter
 * @returns {(task: Group) => boolean}
 */
export function taskMatcher(trace, filter) {
	const terms = filter.toLowerCase().split(",");
	const wanted = terms.map((term) => term.trim()).filter(Boolean);
	if (!wanted.length) return () => true;
	/** @param {Group} task @param {string} term */
	const isNamed = (task, term) => {
		const machine = trace.machines.length > 1 ? `${trace.machines[task.machine].name}: ` : "";
		const [, stem, pid] = /^(.*?)\s*[-: /]\s*(\d+)$/.exec(term) ?? [];
		return task.names.some((each) => {
			const name = (machine + each).toLowerCase();
			// A latency layout shows only the first eight letters of a name.
			return name.includes(term) || (Number(pid) === task.pid && name.includes(stem));
		});
	};
	return (task) => wanted.some((term) => term === String(task.pid) || isNamed(task, term));
}

/** Words, and phrases in double quotes. @param {string} query */
function wordsOf(query) {
	return Array.from(query.matchAll(/"([^"]+)"?|[^\s"]+/g), (match) => match[1] ?? match[0]);
}

/** How a report's line starts. @param {Trace} trace @param {number} actor */
export function actorText(trace, actor) {
	const { buffer, name, pid, cpu } = trace.actors[actor];
	return `${buffer && `${buffer}: `}${name}-${pid} [${String(cpu).padStart(3, "0")}]`;
}

/**
 * The events whose line, with its task and CPU, holds every word.
 * @param {Trace} trace
 * @param {string} query
 */
export function findEvents(trace, query) {
	const { actors, lines, byTime } = trace.events;
	/** @type {Uint32Array} */
	let found = byTime;
	for (const word of wordsOf(query)) {
		const inLine = trace.texts.holding(word);
		const inActor = Uint8Array.from(trace.actors, (actor, i) =>
			Number(
				Boolean(actor) && actorText(trace, i).toLowerCase().includes(word.toLowerCase()),
			),
		);
		const kept = new Uint32Array(found.length);
		let count = 0;
		for (let i = 0; i < found.length; i++)
			if (inLine[lines[found[i]]] || inActor[actors[found[i]]]) kept[count++] = found[i];
		found = kept.slice(0, count);
	}
	return found;
}

/**
 * Finds the slices whose name, track or task holds every word. States must be asked for by a word.
 * @param {Trace} trace
 * @param {string} query
 * @returns {(from: number, to: number, most: number, byDuration: boolean) =>
 *	{ count: number, items: Item[] }} the first of those that touch a window
 */
export function sliceFinder(trace, query) {
	const words = wordsOf(query).map((word) => ({
		word: word.toLowerCase(),
		inText: trace.texts.holding(word),
	}));
	const rows = trace.rows.filter(({ track, holdsInstants }) => {
		if (track.role === ROLE.states)
			return /\b(runnable|running|sleeping|blocked)\b/i.test(query);
		return !holdsInstants && !track.isCounter && !track.hasStates && track.role !== ROLE.gaps;
	});
	return (from, to, most, byDuration) => {
		/** @type {(Item & { key: number })[]} */
		let items = [];
		let [count, worstKey] = [0, Infinity];
		const trim = () => (items = items.sort((a, b) => a.key - b.key).slice(0, most));
		for (const row of rows) {
			const isStates = row.track.hasStates;
			const owner = `${trace.nameOf(row.track.group)} ${row.track.name}`.toLowerCase();
			const open = words.filter(({ word }) => !owner.includes(word));
			for (let i = row.seek(from); i < row.length && row.start(i) <= to; i++) {
				const fits = open.every(({ word, inText }) =>
					isStates ? STATE_NAMES[row.state(i)] === word : inText[row.label(i)],
				);
				if (!fits) continue;
				const key = byDuration ? row.start(i) - row.end(i) : row.start(i);
				count++;
				if (key < worstKey && items.push({ row, index: i, key }) > 2 * most)
					worstKey = trim()[most - 1].key;
			}
		}
		return { count, items: trim() };
	};
}
