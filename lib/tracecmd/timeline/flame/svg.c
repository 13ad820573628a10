// SPDX-License-Identifier: MIT
/* A flame graph as SVG. It is whole without its script, which adds zooming and searching. */
#include <inttypes.h>
#include <math.h>

#include "analyze/humanize.h"
#include "base/cleanup.h"
#include "base/embed.h"
#include "timeline/flame/graph.h"

EMBED_TEXT(flame_script, "lib/tracecmd/timeline/flame/flame.js");
EMBED_TEXT(flame_style, "lib/tracecmd/timeline/flame/flame.css");

#define ROW_PIXELS 17
#define HEAD_PIXELS 84
#define FOOT_PIXELS 34
#define NARROWEST 1e-4 /* of the whole; narrower frames count only within their callers */
#define NARROWEST_LABEL 0.015

/* Where a frame goes. The first side of two is scaled to the length of the second. */
struct box {
	double own[FLAME_SIDES], total[FLAME_SIDES];
	double x, width, used;
	uint32_t depth;
	bool is_drawn;
};

struct drawing {
	const struct flame_graph *graph;
	const struct flame_side *side; /* the last */
	struct box *boxes;
	uint32_t rows;
	struct buf *out;
};

static const char *const kind_names[] = { "task", "user", "kernel", "note" };

static const char *const titles[] = {
	[FLAME_TIMER_SAMPLES] = "Samples",
	[FLAME_EVENT_STACKS] = "Stacks of events",
	[FLAME_CALL_TIME] = "Time in function calls",
	[FLAME_OFF_CPU_TIME] = "Time off the CPU",
};

static bool compares(const struct drawing *drawing)
{
	return drawing->graph->side_count == FLAME_SIDES;
}

/* XML has no way to write control characters, nor U+FFFE and U+FFFF. */
static void add_text(struct buf *out, const char *text)
{
	cleanup_buf struct buf printable = {};

	quote_printable(&printable, text, strlen(text));
	for (const char *at = buf_str(&printable); *at; at++) {
		if (strchr("<>&", *at))
			buf_printf(out, "&#%d;", *at);
		else if (str_has_prefix(at, "\xef\xbf\xbe") || str_has_prefix(at, "\xef\xbf\xbf"))
			buf_printf(out, "\\xef\\xbf\\x%02x", (unsigned char)*(at += 2));
		else
			buf_add_char(out, *at);
	}
	out->failed |= printable.failed;
}

static void add_weight(const struct drawing *drawing, double weight)
{
	enum flame_unit unit = drawing->side->unit;
	bool is_time = unit >= FLAME_CALL_TIME;

	if (is_time)
		buf_add_str(drawing->out, humanize_duration((uint64_t)fmin(round(weight), 0x1p63),
							    drawing->side->is_ns)
						  .text);
	else
		buf_printf(drawing->out, "%.*f %s%s", weight != round(weight), weight,
			   unit == FLAME_TIMER_SAMPLES ? "sample" : "stack",
			   weight == 1 ? "" : "s");
	if (is_time && !drawing->side->is_ns)
		buf_add_str(drawing->out, " ticks");
}

/* A frame is as wide as its larger side, so that what has gone is still to be seen. */
static void weigh(struct drawing *drawing)
{
	const struct flame_graph *graph = drawing->graph;
	double scale = compares(drawing) && graph->sides[0].length && graph->sides[1].length ?
			       (double)graph->sides[1].length / (double)graph->sides[0].length :
			       1;

	for (size_t i = graph->frames.count; i--;) {
		const struct flame_frame *frame = &graph->frames.items[i];
		struct box *box = &drawing->boxes[i], *parent = &drawing->boxes[frame->parent];

		box->own[0] = (double)frame->own[0] * scale;
		box->own[1] = (double)frame->own[1];
		box->width += fmax(box->own[0], box->own[1]);
		for (size_t side = 0; side < FLAME_SIDES; side++) {
			box->total[side] += box->own[side];
			parent->total[side] += i == FLAME_ROOT ? 0 : box->total[side];
		}
		parent->width += i == FLAME_ROOT ? 0 : box->width;
	}
}

/* A parent comes before its children, and those come by name. */
static int compare_frames(const void *first, const void *second, void *context)
{
	const struct flame_frame *frames = context;
	const struct flame_frame *a = &frames[*(const uint32_t *)first];
	const struct flame_frame *b = &frames[*(const uint32_t *)second];

	if (a->parent != b->parent)
		return a->parent < b->parent ? -1 : 1;
	return strcmp(a->name, b->name) ?: (int)a->kind - (int)b->kind;
}

static void place(struct drawing *drawing, const uint32_t *order, size_t count)
{
	struct box *root = &drawing->boxes[FLAME_ROOT];

	root->is_drawn = true;
	drawing->rows = 1;
	for (size_t i = 0; i < count; i++) {
		struct box *box = &drawing->boxes[order[i]];
		struct box *parent = &drawing->boxes[drawing->graph->frames.items[order[i]].parent];

		box->x = parent->x + parent->used;
		box->depth = parent->depth + 1;
		box->is_drawn = box->width > 0 && box->width >= root->width * NARROWEST;
		parent->used += box->width;
		if (box->is_drawn)
			drawing->rows = MAX(drawing->rows, box->depth + 1);
	}
}

/* Equal names have equal shades, so that neighbours differ and a function is found again. */
static void add_colour(const struct drawing *drawing, const struct flame_frame *frame,
		       const struct box *box)
{
	static const int hues[] = { [FRAME_USER] = 135, [FRAME_KERNEL] = 20, [FRAME_NOTE] = 255 };
	unsigned int hash = 0;

	if (compares(drawing)) {
		double change =
			(box->total[1] - box->total[0]) / fmax(box->total[0], box->total[1]);

		buf_printf(drawing->out, "hsl(%d,%.0f%%,%.0f%%)", change > 0 ? 5 : 212,
			   fmin(90, 400 * fabs(change)), 90 - 24 * fabs(change));
		return;
	}
	for (const char *at = frame->name; *at; at++)
		hash = hash * 31 + (unsigned char)*at;
	buf_printf(drawing->out, "hsl(%u,%d%%,%u%%)", hues[frame->kind] + hash % 23,
		   frame->kind == FRAME_TASK   ? 0 :
		   frame->kind == FRAME_KERNEL ? 90 :
						 50,
		   68 + hash / 23 % 12);
}

static void add_figures(const struct drawing *drawing, const struct box *box)
{
	struct buf *out = drawing->out;

	add_weight(drawing, box->total[0]);
	if (!compares(drawing)) {
		buf_printf(out, ", %.2f%%; itself ",
			   100 * box->total[0] / drawing->boxes->total[0]);
		add_weight(drawing, box->own[0]);
		return;
	}
	buf_add_str(out, " before, ");
	add_weight(drawing, box->total[1]);
	if (box->total[0] > 0)
		buf_printf(out, " after, %+.0f%%", 100 * (box->total[1] / box->total[0] - 1));
	else
		buf_add_str(out, " after, new");
}

static void add_frame(const struct drawing *drawing, uint32_t index)
{
	const struct flame_frame *frame = &drawing->graph->frames.items[index];
	const struct box *box = &drawing->boxes[index];
	double whole = drawing->boxes->width;
	struct buf *out = drawing->out;

	buf_printf(
		out,
		"<svg class=\"frame %s%s\" x=\"%.6f%%\" width=\"%.6f%%\" y=\"%u\" height=\"%d\"><title>",
		kind_names[frame->kind], box->width < whole * NARROWEST_LABEL ? " narrow" : "",
		100 * box->x / whole, 100 * box->width / whole,
		HEAD_PIXELS + (drawing->rows - 1 - box->depth) * ROW_PIXELS, ROW_PIXELS - 1);
	add_text(out, frame->name);
	if (frame->kind == FRAME_USER || frame->kind == FRAME_KERNEL)
		buf_printf(out, " (%s)", kind_names[frame->kind]);
	buf_add_str(out, ": ");
	add_figures(drawing, box);
	buf_add_str(out, "</title><rect width=\"100%\" height=\"100%\" fill=\"");
	add_colour(drawing, frame, box);
	buf_add_str(out, "\"/><text x=\"3\" y=\"12\">");
	add_text(out, frame->name);
	buf_add_str(out, "</text></svg>\n");
}

static void add_title(const struct drawing *drawing)
{
	buf_printf(drawing->out, "%s: ", titles[drawing->side->unit]);
	add_text(drawing->out, drawing->graph->sides[0].name);
	if (compares(drawing)) {
		buf_add_str(drawing->out, " to ");
		add_text(drawing->out, drawing->side->name);
	}
}

static void add_head(const struct drawing *drawing)
{
	struct buf *out = drawing->out;

	buf_printf(
		out,
		"<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"100%%\" height=\"%u\">\n<title>",
		HEAD_PIXELS + drawing->rows * ROW_PIXELS + FOOT_PIXELS);
	add_title(drawing);
	buf_printf(out,
		   "</title>\n<style>\n%s</style>\n"
		   "<rect width=\"100%%\" height=\"100%%\" fill=\"white\"/>\n"
		   "<text id=\"heading\" x=\"1%%\" y=\"22\">",
		   flame_style);
	add_title(drawing);
	buf_printf(
		out, "</text>\n<text x=\"1%%\" y=\"42\">%s</text>\n",
		compares(drawing) ?
			"<tspan fill=\"#c0392b\">Red grew</tspan> and <tspan fill=\"#1c64b8\">blue shrank</tspan>, "
			"with the first trace scaled to the second's length. "
			"Each path has the width of its larger side. "
			"<tspan class=\"kernel\">Kernel frames slant.</tspan>" :
			"<tspan fill=\"#1e7a46\">User frames are green</tspan>; "
			"<tspan class=\"kernel\" fill=\"#b8500c\">kernel frames are orange, and slant</tspan>.");
}

struct tcmd_error *flame_graph_draw(const struct flame_graph *graph, struct buf *out)
{
	size_t count = graph->frames.count;
	cleanup_free struct box *boxes = calloc(count + 1, sizeof(*boxes));
	cleanup_free uint32_t *order = calloc(count + 1, sizeof(*order));
	struct drawing drawing = { graph, &graph->sides[graph->side_count - 1], boxes, .out = out };

	if (!boxes || !order || graph->failed)
		return error_nomem();
	if (graph->sides[0].unit != drawing.side->unit ||
	    graph->sides[0].is_ns != drawing.side->is_ns)
		return error_new(
			INVALID, "the traces do not measure the same: '%s' against '%s'%s",
			titles[graph->sides[0].unit], titles[drawing.side->unit],
			graph->sides[0].is_ns == drawing.side->is_ns ? "" : ", on unlike clocks");
	weigh(&drawing);
	if (boxes->width <= 0)
		return error_new(NOT_FOUND,
				 "there is nothing to draw: no call or stack has any weight");
	for (uint32_t i = 0; i < count; i++)
		order[i] = i;
	qsort_r(order + 1, count - 1, sizeof(*order), compare_frames, graph->frames.items);
	place(&drawing, order + 1, count - 1);
	add_head(&drawing);
	buf_add_str(out, "<svg x=\"1%\" width=\"98%\">\n");
	for (size_t i = 0; i < count; i++) {
		if (boxes[order[i]].is_drawn)
			add_frame(&drawing, order[i]);
	}
	buf_printf(
		out,
		"</svg>\n<text id=\"details\" x=\"1%%\" y=\"%u\"/>\n<script><![CDATA[\n%s]]></script>\n</svg>\n",
		HEAD_PIXELS + drawing.rows * ROW_PIXELS + FOOT_PIXELS / 2, flame_script);
	return buf_error(out);
}
