// SPDX-License-Identifier: MIT
// Zooming and searching in a flame graph. All that it knows is in the picture.
"use strict";

/**
 * Places are in percent of the whole; a caller has a larger y than its callees.
 * @typedef {object} Frame
 * @property {SVGSVGElement} element
 * @property {string} name
 * @property {number} x
 * @property {number} width
 * @property {number} y
 */

const SVG = "http://www.w3.org/2000/svg";
const HTML = "http://www.w3.org/1999/xhtml";
const ROUNDING = 1e-5;
const NARROWEST_LABEL = 1.5;

const page = document.documentElement;
const details = /** @type {Element} */ (document.getElementById("details"));
const box = /** @type {HTMLInputElement} */ (document.createElementNS(HTML, "input"));
const verdict = document.createElementNS(HTML, "span");

/** @type {Frame[]} */
const boxes = Array.from(document.querySelectorAll("svg.frame"), (element) => ({
	element: /** @type {SVGSVGElement} */ (element),
	name: element.querySelector("text")?.textContent ?? "",
	x: parseFloat(element.getAttribute("x") ?? ""),
	width: parseFloat(element.getAttribute("width") ?? ""),
	y: parseFloat(element.getAttribute("y") ?? ""),
}));

/**
 * @param {Frame} outer
 * @param {Frame} inner
 */
function holds(outer, inner) {
	return (
		inner.y <= outer.y &&
		inner.x >= outer.x - ROUNDING &&
		inner.x + inner.width <= outer.x + outer.width + ROUNDING
	);
}

/** @param {Frame} chosen */
function zoom(chosen) {
	for (const frame of boxes) {
		const isCaller = frame !== chosen && holds(frame, chosen);
		const isShown = isCaller || holds(chosen, frame);
		const width = isCaller ? 100 : (100 * frame.width) / chosen.width;
		const { element } = frame;

		element.classList.toggle("outside", !isShown);
		if (!isShown) continue;
		element.classList.toggle("caller", isCaller);
		element.classList.toggle("narrow", width < NARROWEST_LABEL);
		element.setAttribute("x", `${isCaller ? 0 : (100 * (frame.x - chosen.x)) / chosen.width}%`);
		element.setAttribute("width", `${width}%`);
	}
}

/**
 * Frames within each other count once.
 * @param {Frame[]} found
 */
function share(found) {
	let sum = 0;
	let end = 0;

	for (const frame of found.sort((a, b) => a.x - b.x)) {
		sum += Math.max(0, frame.x + frame.width - Math.max(frame.x, end));
		end = Math.max(end, frame.x + frame.width);
	}
	return sum;
}

function search() {
	/** @type {RegExp | undefined} */
	let pattern;

	verdict.textContent = "Click a frame to zoom. / searches, and Escape resets.";
	try {
		pattern = box.value ? new RegExp(box.value, "i") : undefined;
	} catch {
		verdict.textContent = "That is not a regular expression.";
	}

	const found = boxes.filter((frame) =>
		frame.element.classList.toggle("found", pattern?.test(frame.name) ?? false),
	);

	if (pattern) verdict.textContent = `Found in ${share(found).toFixed(1)}% of the whole width.`;
}

/** @param {KeyboardEvent} event */
function takeKey(event) {
	if (event.key === "Escape") {
		box.value = "";
		box.blur();
		search();
		zoom(boxes[0]);
	} else if (event.key === "/" && event.target !== box) {
		event.preventDefault();
		box.focus();
	}
}

function start() {
	const bar = document.createElementNS(SVG, "foreignObject");

	for (const [key, value] of Object.entries({ x: "1%", y: "52", width: "98%", height: "28" }))
		bar.setAttribute(key, value);
	box.placeholder = box.ariaLabel = "Search by regular expression";
	box.addEventListener("input", search);
	bar.append(box, verdict);
	page.append(bar);
	document.addEventListener("keydown", takeKey);
	for (const frame of boxes) {
		frame.element.addEventListener("click", () => zoom(frame));
		frame.element.addEventListener("mouseenter", () => {
			details.textContent = frame.element.querySelector("title")?.textContent ?? "";
		});
	}
	search();
}

start();
