// What the analyses found, as moments on the timeline. Nothing is worked out here: the rows and
// their words are those of `trace-cmd why` and `trace-cmd latency`.
import { Clock } from "#time";
import { NO_CPU } from "#trace";

/**
 * @import { Group, Result, TableRow, Trace } from "#trace"
 *
 * A line of an explanation, and the stretch of a task's row, or else a CPU's, that it is about.
 * @typedef {object} Step
 * @property {string} text
 * @property {number} depth
 * @property {Group | undefined} task
 * @property {number} cpu
 * @property {number} from
 * @property {number} to
 * @property {boolean} isOnPath it is outlined, and its task's wake-ups have arrows
 *
 * @typedef {{ source: string, title: string, cause: string, machine: Group, from: number,
 *	to: number, steps: Step[], command: string }} Finding
 */

/** Without their indents, or a rank before the first. @param {string} text */
function linesOf(text) {
	const lines = text.replace(/^\s*\d+\. /, "").split("\n");
	return lines.map((line) => line.trim()).filter(Boolean);
}

/** @param {Result} result @param {string} table @param {TableRow} parent */
function childrenOf(result, table, parent) {
	const index = result[result[table].parent].rows.indexOf(parent);
	return result[table].rows.filter((row) => row.parent === index);
}

/** The parts that all findings have, and a maker of steps. @param {Trace} trace @param {TableRow["cells"]} cells */
function begin(trace, cells) {
	const clock = new Clock(trace);
	const machine = trace.machines.find(({ name }) => name === cells.machine) ?? trace.machines[0];
	const [from, to] = [clock.timeOf(cells.ts), clock.timeOf(cells.end_ts)];
	/** Of the lifetimes of a pid, the one that lasts into that time. @param {number | null} pid @param {number} time */
	const taskOf = (pid, time) => {
		const tasks = trace.tasks.filter(
			(task) => task.pid === pid && task.machine === machine.machine,
		);
		const lastsThen = tasks.find(({ states }) =>
			states?.rows.some((row) => row.end(row.length - 1) > time),
		);
		return lastsThen ?? tasks.at(-1);
	};
	/** @param {string} text @param {number | null} pid @param {number | null} cpu @param {Partial<Step>} more @returns {Step} */
	const step = (text, pid, cpu, more = {}) => {
		const task = taskOf(pid, more.from ?? from);
		return { text, depth: 0, task, cpu: cpu ?? NO_CPU, from, to, isOnPath: false, ...more };
	};
	return { clock, step, finding: { machine, from, to, command: cells.report } };
}

/** @param {Trace} trace @param {Result} result @param {TableRow} row @returns {Finding} */
function whyFinding(trace, result, row) {
	const { clock, step, finding } = begin(trace, row.cells);
	const [title, ...rest] = linesOf(row.lines);
	const steps = childrenOf(result, "steps", row).map(({ cells, lines }) => {
		// What had the CPU is about that task, and not the one that waited.
		const pid = cells.cause === "busy_cpu" ? cells.by_pid : cells.pid;
		const times = cells.ts
			? { from: clock.timeOf(cells.ts), to: clock.timeOf(cells.end_ts) }
			: {};
		const more = { ...times, depth: cells.depth, isOnPath: Boolean(cells.on_path) };
		return step(linesOf(lines).join("\n"), pid, cells.cpu, more);
	});
	const causes = childrenOf(result, "causes", row).flatMap(({ lines }) => linesOf(lines));
	return {
		...finding,
		source: "why",
		title,
		cause: causes.join("\n"),
		steps: [step(rest.join("\n"), row.cells.pid, null), ...steps],
	};
}

/**
 * @typedef {ReturnType<typeof begin>["step"]} StepMaker
 * @param {Result} result @param {TableRow} row @param {StepMaker} step
 */
function wakeupSteps(result, row, step) {
	const { cells, lines, closing } = row;
	const wakerPid = cells.waker_context === "thread" ? cells.waker_pid : null;
	const waking = step(linesOf(lines).slice(1).join("\n"), wakerPid, cells.waker_cpu);
	const rest = linesOf(closing).filter((line) => line !== cells.report);
	return [
		{ ...waking, to: waking.from },
		...childrenOf(result, "meanwhile", row).map((each) =>
			step(each.lines.trim(), each.cells.pid, cells.cpu),
		),
		...rest.map((line) => step(line, null, cells.cpu)),
	];
}

/** The parts of a timer's latency follow each other. @param {Result} result @param {TableRow} row @param {StepMaker} step */
function timerSteps(result, row, step) {
	let { from } = step("", null, null);
	return childrenOf(result, "parts", row).flatMap((part) => {
		const { cpu, time } = part.cells;
		const times = { from, to: (from += time ?? 0) };
		const culprits = childrenOf(result, "culprits", part).map(({ lines, cells }) =>
			step(lines.trim(), cells.pid, cpu, { ...times, depth: 1 }),
		);
		return [
			step(part.lines.trim(), null, cpu, { ...times, isOnPath: Boolean(time) }),
			...culprits,
		];
	});
}

/** @param {Trace} trace @param {Result} result @param {TableRow} row @returns {Finding} */
function latencyFinding(trace, result, { cells }) {
	const { clock, step, finding } = begin(trace, cells);
	const [wakeup, timer] = [result.worst.rows[0], result.latest.rows[0]];
	const isOfCpu = cells.kind === "irq" || cells.kind === "softirq";
	const who = isOfCpu ? `on CPU ${cells.cpu}` : `of ${cells.comm}-${cells.pid}`;
	const steps = [step("", isOfCpu ? null : cells.pid, cells.cpu, { isOnPath: true })];
	if (cells.kind === "wakeup" && wakeup) steps.push(...wakeupSteps(result, wakeup, step));
	if (cells.kind === "timer" && timer) steps.push(...timerSteps(result, timer, step));
	const title = `${clock.duration(cells.latency)} ${cells.kind} latency ${who}`;
	return { ...finding, source: "latency", title, cause: cells.cause ?? "", steps };
}

/** @param {Trace} trace */
export function readFindings(trace) {
	return trace.about.results.flatMap((result) =>
		(result.findings?.rows ?? []).map((row) =>
			(result.steps ? whyFinding : latencyFinding)(trace, result, row),
		),
	);
}

/** What `why` says that the trace lacks. @param {Trace} trace */
export function readNotes(trace) {
	return trace.about.results
		.flatMap((result) => result.notes?.rows ?? [])
		.map((row) => row.lines.trim());
}
