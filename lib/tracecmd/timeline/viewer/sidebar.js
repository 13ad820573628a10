// The list of findings beside the timeline.
import { button, byId, commandBox, make, refill } from "#dom";
import { readNotes } from "#findings";
import { itemAt } from "#items";
import { goTo, showFinding } from "#navigate";

/**
 * @import { Finding, Step } from "#findings"
 * @import { Store } from "#store"
 */

/** @type {Record<string, string>} */
const HEADINGS = {
	why: "Stalls, from trace-cmd why",
	latency: "Worst latencies, from trace-cmd latency",
};
const NONE =
	"trace-cmd why and trace-cmd latency found nothing here. " +
	"They need the scheduler's events: record with -e sched.";

/** Selects the longest state of its task, or run on its CPU. @param {Store} store @param {Finding} finding @param {Step} step */
function goToStep(store, finding, { task, cpu, from, to }) {
	const row = store.layout.sectionOf(task ?? finding.machine, cpu)?.states;
	let item = itemAt(row, from);
	for (
		let index = row?.seek(from) ?? 0, most = 0;
		row && index < row.length && row.start(index) < to;
		index++
	) {
		const part = Math.min(row.end(index), to) - Math.max(row.start(index), from);
		if (part > most) [most, item] = [part, { row, index }];
	}
	if (item) goTo(store, item, from);
}

/** @param {Store} store @param {Finding} finding @param {number} number */
function card(store, finding, number) {
	const isOpen = finding === store.finding;
	const title = button(finding.title, () => showFinding(store, isOpen ? null : finding), {
		class: "title",
		"aria-expanded": String(isOpen),
		"data-key": `finding ${number}`,
	});
	title.append(make("small", {}, isOpen ? finding.cause : finding.cause.split("\n")[0]));
	if (!isOpen) return make("div", { class: "finding" }, title);
	const steps = finding.steps
		.filter((step) => step.text)
		.map((step, i) => {
			const element = button(step.text, () => goToStep(store, finding, step), {
				class: step.isOnPath ? "step on-path" : "step",
				"data-key": `step ${i}`,
			});
			element.style.setProperty("--depth", String(Math.min(step.depth, 8)));
			return element;
		});
	return make("div", { class: "finding open" }, title, ...steps, commandBox(finding.command));
}

/** @param {Store} store */
export function setUpSidebar(store) {
	const { findings } = store;
	const show = () => {
		const cards = findings.flatMap((finding, i) => [
			finding.source === findings[i - 1]?.source
				? ""
				: make("h3", {}, HEADINGS[finding.source]),
			card(store, finding, i),
		]);
		const hint = findings.length ? "Click one to see it on the timeline." : NONE;
		const notes = readNotes(store.trace).map((note) => make("p", { class: "hint" }, note));
		refill(byId("findings"), [
			store.finding ? "" : make("p", { class: "hint" }, hint),
			...cards,
			...notes,
		]);
	};
	store.on(["finding"], show);
	show();
}
