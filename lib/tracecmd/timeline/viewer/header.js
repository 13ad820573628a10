// The bars above and below the timeline: the title, the losses, the controls and the legend.
import { reportCommand } from "#describe";
import { byId, copy, inputById, make, notify } from "#dom";
import { showHelp } from "#keys";
import { hashOf } from "#links";
import { goToNextGap, goToTime, setMarkers } from "#navigate";
import { drawState, readTheme } from "#theme";
import { counted } from "#time";
import { STATE, STATE_NAMES } from "#trace";

/**
 * @import { Store } from "#store"
 * @import { Trace } from "#trace"
 */

const LEGEND = [STATE.running, STATE.runnable, STATE.blocked, STATE.sleeping, STATE.unknown];

/** @param {Trace} trace */
function lossText({ about, gaps }) {
	const { lost, losses, uncountedLosses, dropped } = about;
	const count = lost ? `${uncountedLosses ? "Over " : ""}${counted(lost, "event")}` : "Events";
	const parts = [];
	if (losses) parts.push(`${count} lost in ${counted(losses, "place")}`);
	else if (gaps.length)
		parts.push(
			counted(
				gaps.reduce((sum, row) => sum + row.length, 0),
				"gap",
			),
		);
	if (dropped) parts.push(`${counted(dropped, "event")} dropped at unknown times`);
	return parts.join("; ");
}

/** @param {Store} store */
function showSummary({ trace, clock }) {
	const { title, kernel } = trace.about;
	const parts = [
		counted(trace.events.count, "event"),
		counted(trace.tasks.length, "task"),
		clock.duration(trace.last - trace.first),
		trace.machines.length > 1 ? counted(trace.machines.length, "machine") : kernel,
	];
	byId("title").textContent = document.title = title;
	byId("summary").textContent = byId("summary").title = parts.filter(Boolean).join(" · ");
	byId("losses").textContent = lossText(trace);
}

/** @param {Store} store @param {string} text */
function goToTyped(store, text) {
	const { trace, clock, view } = store;
	const window = /--from[ =]\s*(\S+).*--to[ =]\s*(\S+)/.exec(text);
	const times = (window ? window.slice(1) : [text]).map((word) => clock.parse(word));
	const [first, last] = [clock.timestamp(trace.first), clock.timestamp(trace.last)];
	if (times.some(Number.isNaN))
		return notify(
			`Type a time such as ${first}, or ${clock.isNs ? "+20ms" : "+200"} from the start`,
		);
	// A report rounds to microseconds.
	const slack = clock.isNs ? 1000 : 0;
	if (Math.max(...times) < trace.first - slack || Math.min(...times) > trace.last + slack)
		return notify(`This page goes from ${first} to ${last}`);
	setMarkers(store, times);
	if (window) view.fit(Math.min(...times), Math.max(...times));
	else goToTime(store, times[0]);
	store.changed("jump");
	byId("timeline").focus();
}

function drawLegend() {
	const entries = LEGEND.map((state) => {
		const swatch = make("canvas", { width: "22", height: "12" });
		const pen = /** @type {CanvasRenderingContext2D} */ (swatch.getContext("2d"));
		drawState(pen, readTheme(pen), state, [0, 0, swatch.width, swatch.height]);
		return make("span", {}, swatch, STATE_NAMES[state]);
	});
	byId("legend").replaceChildren(...entries, make("span", { class: "interrupt" }, "interrupt"));
}

/** The system's choice holds until the button is pressed. @param {Store} store */
function setUpTheme(store) {
	const system = matchMedia("(prefers-color-scheme: dark)");
	const { dataset } = document.documentElement;
	/** @param {boolean} isDark */
	const choose = (isDark) => {
		dataset.theme = isDark ? "dark" : "light";
		byId("theme").textContent = isDark ? "Light" : "Dark";
		drawLegend();
		store.changed("theme");
	};
	system.addEventListener("change", () => choose(system.matches));
	byId("theme").addEventListener("click", () => choose(dataset.theme !== "dark"));
	choose(system.matches);
}

/** @param {Store} store */
export function setUpHeader(store) {
	const { view, layout, trace, clock } = store;
	const inView = () => [Math.max(view.from, trace.first), Math.min(view.to, trace.last)];
	const clicks = {
		losses: () => goToNextGap(store),
		"zoom-in": () => view.zoom(0.5),
		"zoom-out": () => view.zoom(2),
		whole: () => (view.showAll(), store.changed("jump")),
		link: () => copy(new URL(hashOf(store), location.href).href, "a link to this view"),
		"show-help": showHelp,
		window: () =>
			copy(
				reportCommand(store, inView()[0], inView()[1]),
				"the report command for this view",
			),
	};
	for (const [id, act] of Object.entries(clicks)) byId(id).addEventListener("click", act);

	const [filter, time] = [inputById("filter"), inputById("time")];
	filter.addEventListener("input", () => {
		layout.featured = [];
		layout.setFilter(filter.value);
	});
	time.addEventListener(
		"keydown",
		(event) => event.key === "Enter" && goToTyped(store, time.value),
	);
	store.on(["rows"], () => filter.value !== layout.filter && (filter.value = layout.filter));
	store.on(["window"], () => {
		const [from, to] = inView().map((edge) => clock.timestamp(edge));
		byId("window").textContent = `--from ${from} --to ${to}`;
		byId("span").textContent = `${clock.duration(view.span)} in view`;
	});
	showSummary(store);
	setUpTheme(store);
}
