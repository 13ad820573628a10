// Reads the page's data, and sets up its parts. Tests and the console have `await viewer`.
import { decode } from "#decode";
import { setUpDetails } from "#details";
import { byId } from "#dom";
import { readFindings } from "#findings";
import { setUpGutter } from "#gutter";
import { setUpHeader } from "#header";
import { setUpKeys } from "#keys";
import { setUpLinks } from "#links";
import { Lists } from "#lists";
import { showFinding } from "#navigate";
import { Plot } from "#plot";
import { Pointer } from "#pointer";
import { setUpSidebar } from "#sidebar";
import { Store } from "#store";

const EMPTY =
	"This page has no events: the trace is empty, or none were in the part that was exported.";

function takeColumns() {
	return Array.from(document.querySelectorAll("script[data-encoding]"), (element) => {
		element.remove();
		return {
			encoding: element.getAttribute("data-encoding") ?? "",
			base64: element.textContent ?? "",
		};
	});
}

async function start() {
	const status = byId("status");
	const trace = await decode(takeColumns(), (share) => {
		status.textContent = `Loading… ${Math.floor(100 * share)}%`;
	});
	const store = new Store(trace, readFindings(trace));
	const isEmpty = !trace.events.count && !trace.markCount;
	status.textContent = isEmpty ? EMPTY : "";
	document.body.className = isEmpty ? "empty" : "";
	setUpHeader(store);
	setUpGutter(store);
	setUpSidebar(store);
	setUpDetails(store);
	setUpKeys(store);
	new Lists(store);
	new Pointer(store);
	new Plot(store);
	if (trace.about.isForFindings && !location.hash) showFinding(store, store.findings[0] ?? null);
	setUpLinks(store);
	store.flush();
	return store;
}

const viewer = start();
Object.assign(globalThis, { viewer });
viewer.catch((error) => {
	document.body.className = "loading";
	byId("status").textContent =
		`This page is damaged (${error.message}). Copy or export it again.`;
});
