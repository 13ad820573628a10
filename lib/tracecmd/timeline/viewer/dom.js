// Making and finding elements. Text only ever becomes text nodes.

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Record<string, string>} attributes
 * @param {(Node | string)[]} children
 */
export function make(tag, attributes = {}, ...children) {
	const element = document.createElement(tag);
	for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
	element.append(...children);
	return element;
}

/** @param {string} label @param {() => void} act @param {Record<string, string>} attributes */
export function button(label, act, attributes = {}) {
	const element = make("button", { type: "button", ...attributes }, label);
	element.addEventListener("click", act);
	return element;
}

/** @param {string} id */
export function byId(id) {
	const element = document.getElementById(id);
	if (!element) throw new Error(`the page has no #${id}`);
	return element;
}

/** @param {string} id */
export function inputById(id) {
	return /** @type {HTMLInputElement} */ (byId(id));
}

/** Replaces the children, and keeps the focus on the one with the same data-key. @param {HTMLElement} parent @param {(Node | string)[]} children */
export function refill(parent, children) {
	const focused = document.activeElement;
	const hadFocus = focused !== parent && parent.contains(focused);
	const key = focused?.getAttribute("data-key");
	parent.replaceChildren(...children);
	if (!hadFocus) return;
	const same = key && parent.querySelector(`[data-key="${CSS.escape(key)}"]`);
	(same instanceof HTMLElement ? same : byId("timeline")).focus({ preventScroll: true });
}

let noticeTimer = 0;

/** Shows a message for a moment, and has a screen reader say it. @param {string} message */
export function notify(message) {
	byId("notice").textContent = message;
	clearTimeout(noticeTimer);
	noticeTimer = setTimeout(() => (byId("notice").textContent = ""), 4000);
}

/** @param {string} text @param {string} what */
export async function copy(text, what) {
	try {
		await navigator.clipboard.writeText(text);
		notify(`Copied ${what}`);
	} catch {
		notify("The browser refused to copy. Select the text and press Ctrl+C.");
	}
}

/** A command to read, select or copy. @param {string} command */
export function commandBox(command) {
	const act = () => copy(command, "the command");
	const copier = button("Copy", act, { "aria-label": "Copy the command", "data-key": "command" });
	// A line may break before an option, and not at its hyphens.
	const parts = command
		.split(/ (?=-)/)
		.flatMap((part) => [" ", make("span", {}, part)])
		.slice(1);
	return command ? make("div", { class: "command" }, make("code", {}, ...parts), copier) : "";
}
