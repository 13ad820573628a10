/* SPDX-License-Identifier: MIT */
/*
 * A line is a copy of a record together with all that its text owes to other records. Lines can
 * therefore be formatted in any order, on any thread. One whose record owes nothing may also stand
 * for the rest of its run (cursor/run.h).
 */
#ifndef OUTPUT_REPORT_LINE_H
#define OUTPUT_REPORT_LINE_H

#include <stdalign.h>

#include "cursor/merge.h"
#include "output/report/style.h"

struct line {
	struct tcmd_record record; /* its data pointer is set when the line is formatted */
	uint32_t run_bytes; /* they follow the payload */
	uint32_t exit_size; /* of the payload of a folded exit, which follows the line's own */
	struct merge_node place; /* in the merge; only for output/report/interleave.h */
	/* The rest is for text only. */
	const struct buffer_style *buffer;
	const struct event_style *event; /* NULL: its kernel has it, for the worker to look up */
	int64_t ts_diff;
	uint64_t wakeup_ns;
	uint16_t indent;
	bool is_borrowed; /* the payload and what follows it are not here, but at record.data */
	bool has_ts_diff;
	bool has_wakeup;
	alignas(8) uint8_t payload[];
};

static inline size_t line_bytes(size_t payload_bytes)
{
	return (sizeof(struct line) + payload_bytes + 7) & ~(size_t)7;
}

static inline size_t line_data_bytes(const struct line *line)
{
	return (size_t)line->record.size + line->exit_size + line->run_bytes;
}

static inline const void *line_data(const struct line *line)
{
	return line->is_borrowed || !line->record.data ? line->record.data : line->payload;
}

static inline size_t line_size(const struct line *line)
{
	return line_bytes(line->is_borrowed ? 0 : line_data_bytes(line));
}

/* Return: the line at *@at, ready to format, which it moves past. */
static inline struct line *line_take(char **at)
{
	struct line *line = (struct line *)(void *)*at;

	*at += line_size(line);
	line->record.data = line_data(line);
	return line;
}

#endif
