/* SPDX-License-Identifier: MIT */
/*
 * A line is a copy of a record together with all that its text owes to other records. Lines can
 * therefore be formatted in any order, on any thread. One whose record owes nothing may also stand
 * for the rest of its run (cursor/run.h).
 */
#ifndef OUTPUT_REPORT_LINE_H
#define OUTPUT_REPORT_LINE_H

#include <stdalign.h>

#include "output/report/style.h"

struct line {
	struct tcmd_record record; /* its data pointer is set when the line is formatted */
	uint32_t run_bytes; /* they follow the payload */
	/* The rest is for text only. */
	uint32_t exit_size; /* of the payload of a folded exit, which follows the line's own */
	const struct buffer_style *buffer;
	const struct event_style *event; /* NULL: its kernel has it, for the worker to look up */
	int64_t ts_diff;
	uint64_t wakeup_ns;
	uint16_t indent;
	bool has_ts_diff;
	bool has_wakeup;
	alignas(8) uint8_t payload[];
};

static inline size_t line_bytes(size_t payload_bytes)
{
	return (sizeof(struct line) + payload_bytes + 7) & ~(size_t)7;
}

/* Return: the line at *@at, ready to format, which it moves past. */
static inline struct line *line_take(char **at)
{
	struct line *line = (struct line *)(void *)*at;

	*at += line_bytes(line->record.size + line->exit_size + line->run_bytes);
	if (likely(line->record.data))
		line->record.data = line->payload;
	return line;
}

#endif
