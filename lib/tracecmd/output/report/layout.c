// SPDX-License-Identifier: MIT
#include "output/report/layout.h"

#include <inttypes.h>
#include <stdio.h>

#include "cursor/run.h"
#include "event/kernel_traits.h"
#include "event/symbols.h"
#include "base/digits.h"
#include "output/report/heads.h"
#include "output/report/plain.h"
#include "output/report/terminal.h"
#include "output/report/wakeups.h"

/* Enough for any task, CPU, flags, time and difference, and for the fixed-size copies' excess. */
#define HEAD_BYTES (TASK_COLUMNS_BYTES + 192)
#define MAX_FLOW_DEPTH 1024
#define UNKNOWN_TAG "[UNKNOWN EVENT]"

struct layout {
	const struct style *style;
	struct tcmd_report_opts opts;
	bool has_flags;
	struct plain *plain; /* NULL if some option adds to a line */
	struct heads heads;
	struct print_worker **printers; /* by kernel */
	bool has_lazy_flag[]; /* likewise */
};

static char *put_flags(const struct layout *layout, const struct line *line, char *at)
{
	const struct tcmd_record *record = &line->record;
	unsigned int flags = record->flags;

	if (layout->opts.raw)
		return at + sprintf(at, "-0x%x", flags);
	if (!layout->opts.latency_layout)
		*at++ = ' ';

	uint64_t depth = field_unsigned(event_layout(record->event)->preempt_count,
					line->record.data, record->size);
	bool lazy = layout->has_lazy_flag[line->buffer->kernel_index];

	*at++ = (lazy ? ".d.d" : ".dXd")[flags & 3];
	*at++ = (lazy ? ".LNN" : "..NN")[flags >> 1 & 3];
	*at++ = ".hsH"[flags >> 3 & 3];
	*at++ = ".123456789abcdef"[depth & 15];
	*at++ = ".123456789abcdef"[depth >> 4 & 15];
	for (size_t i = 0; i < ARRAY_SIZE(line->event->extra_flags); i++) {
		const struct tcmd_field *field = line->event->extra_flags[i];
		int value = field ? (int)field_number(field, line->record.data, record->size) : 0;

		if (field)
			at += value < 0 ? sprintf(at, ".") : sprintf(at, "%d", value);
	}
	return at;
}

static __attribute__((noinline)) char *put_date(const struct layout *layout, uint64_t ts, char *at)
{
	*at++ = ' ';
	at = calendar_put(&layout->style->calendar, at, ts, layout->opts.nanoseconds);
	*at++ = ':';
	return at;
}

static HOT char *put_time(struct layout *layout, const struct line *line, char *at)
{
	uint64_t ts = line->record.ts;

	if (unlikely(!line->buffer->in_seconds)) {
		if (layout->opts.calendar)
			return put_date(layout, ts, at);
		/* The count has no space of its own, and must not run into the flags. */
		if (layout->has_flags && ts >= 100 * NS_PER_S)
			*at++ = ' ';
		at = heads_put_padded(at, ts, 12);
		*at++ = ':';
		return at;
	}
	return heads_put_seconds(&layout->heads, ts, at);
}

static char *put_ts_diff(const struct line *line, char *at)
{
	char *column_end = at + 9;

	if (line->has_ts_diff) {
		at = digits_signed(stpcpy(at, " (+"), line->ts_diff);
		*at++ = ')';
	}
	return heads_fill_to(at, column_end);
}

static HOT char *put_who(struct layout *layout, const struct line *line, char *at)
{
	if (unlikely(!line->record.event))
		return stpcpy(at, layout->has_flags ? UNKNOWN_TAG UNKNOWN_TAG : UNKNOWN_TAG);
	at = heads_put_task(&layout->heads, &line->record, at);
	return unlikely(layout->has_flags) ? put_flags(layout, line, at) : at;
}

static HOT char *put_when(struct layout *layout, const struct line *line, char *at)
{
	at = likely(line->record.event) ? put_time(layout, line, at) : stpcpy(at, UNKNOWN_TAG);
	return unlikely(layout->opts.ts_diff) ? put_ts_diff(line, at) : at;
}

static void add_flow_body(const struct line *line, struct buf *out)
{
	const struct tcmd_field *const *fields = line->event->fields;
	uint32_t size = line->record.size;
	uint64_t address = field_unsigned(fields[0], line->record.data, size);
	int64_t depth = field_number(fields[1], line->record.data, size);
	struct symbol symbol;

	buf_fill(out, ' ', 2 * (size_t)MIN(MAX(depth, 0), MAX_FLOW_DEPTH));
	buf_add_str(out, line->event->role == LINE_FLOW_ENTRY ? "-> " : "<- ");
	if (symbols_find_at(catalog_symbols(line->buffer->kernel->catalog), address,
			    line->record.raw_ts, &symbol))
		buf_add(out, symbol.name, symbol.name_length);
	else
		buf_printf(out, "0x%" PRIx64, address);
	if (line->event->role == LINE_FLOW_ENTRY)
		return;

	uint64_t ns = field_unsigned(fields[3], line->record.data, size) -
		      field_unsigned(fields[2], line->record.data, size);

	buf_printf(out, " (%" PRIu64 ".%03u us)", (uint64_t)(ns / NS_PER_US),
		   (unsigned int)(ns % NS_PER_US));
}

static HOT void add_body(struct layout *layout, const struct line *line, struct buf *out)
{
	const struct tcmd_record *record = &line->record;
	enum line_role role = line->event->role;
	struct print_input input = {
		.event = record->event,
		.data = line->record.data,
		.size = record->size,
		.cpu = record->cpu,
		.ts = record->ts,
		.raw_ts = record->raw_ts,
		.indent = line->indent,
		.names_exit = line->event->names_exits,
		.exit_size = line->exit_size,
		.exit_data = line->exit_size ? (const char *)record->data + record->size : NULL,
	};

	if (unlikely(!record->event))
		buf_add_str(out, UNKNOWN_TAG);
	else if (unlikely(role == LINE_FLOW_ENTRY || role == LINE_FLOW_EXIT))
		add_flow_body(line, out);
	else
		print_body(layout->printers[line->buffer->kernel_index], &input, out);
	if (unlikely(line->has_wakeup))
		wakeups_print_one(line->wakeup_ns, out);
}

static void escape_and_colour(const struct layout *layout, struct buf *out, size_t start,
			      const char *colour)
{
	if (layout->opts.terminal || layout->opts.colour)
		terminal_escape(out, start, layout->opts.colour ? colour : NULL, false);
}

/* The prefix goes on the notice, and the line after it has none: scripts expect that. */
static void add_prefix_and_loss(const struct layout *layout, const struct line *line,
				struct buf *out)
{
	const struct tcmd_record *record = &line->record;
	size_t start = out->len;

	buf_add(out, line->buffer->prefix, line->buffer->prefix_length);
	if (record->lost > 0)
		buf_printf(out, "CPU:%u [%" PRId64 " EVENTS DROPPED]", record->cpu, record->lost);
	else if (record->lost)
		buf_printf(out, "CPU:%u [EVENTS DROPPED]", record->cpu);
	escape_and_colour(layout, out, start, record->lost ? COLOUR_WARNING : NULL);
	if (record->lost)
		buf_add_char(out, '\n');
}

static __attribute__((noinline)) void add_for_terminal(struct layout *layout,
						       const struct line *line, struct buf *out)
{
	char head[HEAD_BYTES];
	size_t start = out->len;

	buf_add(out, head, (size_t)(put_who(layout, line, head) - head));
	escape_and_colour(layout, out, start, COLOUR_TASK);
	start = out->len;
	buf_add(out, head, (size_t)(put_when(layout, line, head) - head));
	escape_and_colour(layout, out, start, COLOUR_TIME);
	start = out->len;
	buf_add(out, line->event->label, line->event->label_length);
	escape_and_colour(layout, out, start, COLOUR_EVENT);
	start = out->len;
	add_body(layout, line, out);
	terminal_escape(out, start, NULL, line->event->multiline);
}

static HOT void add_line(struct layout *layout, const struct line *line, struct buf *out)
{
	if (unlikely(line->buffer->prefix_length || line->record.lost))
		add_prefix_and_loss(layout, line, out);
	if (unlikely(layout->opts.terminal || layout->opts.colour)) {
		add_for_terminal(layout, line, out);
	} else {
		char *at = buf_reserve(out, HEAD_BYTES + line->event->label_length);

		if (unlikely(!at))
			return;
		at = put_when(layout, line, put_who(layout, line, at));
		buf_commit(out, style_put_label(line->event, at));
		add_body(layout, line, out);
	}
	buf_add_char(out, '\n');
}

void layout_lines(struct layout *layout, const struct buf *lines, struct buf *out)
{
	for (char *at = lines->data; at < lines->data + lines->len;) {
		struct line *line = line_take(&at);
		struct tcmd_record *record = &line->record;

		if (likely(!line->event && layout->plain && line->buffer->in_seconds)) {
			plain_add(layout->plain, line, out);
			continue;
		}
		if (layout->plain)
			plain_flush(layout->plain, out);

		struct dat_page run =
			line->run_bytes ? run_open(record, line->run_bytes) : (struct dat_page){};

		do {
			line->event =
				line->event ?: line->buffer->kernel->events[record->event->index];
			add_line(layout, line, out);
			line->event = NULL;
		} while (run_next(&run, record));
	}
	if (layout->plain)
		plain_flush(layout->plain, out);
}

struct plain *layout_plain(const struct layout *layout)
{
	return layout->plain;
}

DEFINE_CLEANUP(struct layout *, layout_destroy)

struct tcmd_error *layout_create(const struct style *style, size_t body_bytes, struct layout **ret)
{
	cleanup_with(layout_destroy) struct layout *layout =
		calloc(1, sizeof(*layout) + style->kernel_count * sizeof(bool));

	if (!layout ||
	    !(layout->printers = calloc(style->kernel_count + 1, sizeof(struct print_worker *))))
		return error_nomem();
	layout->style = style;
	layout->opts = *style->opts;
	layout->has_flags = layout->opts.latency_layout || layout->opts.flags_column;
	heads_init(&layout->heads, &layout->opts);
	for (size_t i = 0; i < style->kernel_count; i++) {
		TRY(print_worker_create(style->kernels[i].printers, layout->printers[0],
					&layout->printers[i]));
		layout->has_lazy_flag[i] =
			layout->has_flags && kernel_has_lazy_flag(style->kernels[i].catalog);
	}
	if (!layout->has_flags && !layout->opts.ts_diff && !layout->opts.terminal &&
	    !layout->opts.colour)
		TRY(plain_create(&layout->heads, layout->printers, body_bytes, &layout->plain));
	*ret = take_ptr(layout);
	return NULL;
}

void layout_destroy(struct layout *layout)
{
	if (!layout)
		return;
	for (size_t i = 0; layout->printers && i < layout->style->kernel_count; i++)
		print_worker_destroy(layout->printers[i]);
	free(layout->printers);
	plain_destroy(layout->plain);
	free(layout);
}
