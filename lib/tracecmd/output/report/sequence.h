/* SPDX-License-Identifier: MIT */
/* The serial pass of a text report: it settles whatever a line owes to the lines before it. */
#ifndef OUTPUT_REPORT_SEQUENCE_H
#define OUTPUT_REPORT_SEQUENCE_H

#include "output/report/indent.h"
#include "output/report/line.h"
#include "output/report/wakeups.h"

struct sequence {
	const struct style *style;
	struct tcmd_cursor *cursor;
	struct indents indents;
	struct wakeups wakeups;
	struct map last_ts; /* by buffer and CPU */
	uint64_t previous_time; /* in the unit of ts_diff */
	bool failed; /* memory ran out */
};

void sequence_deinit(struct sequence *sequence);

/* The level of a LINE_FUNCTION record. sequence_settle() calls it for those that are shown. */
uint16_t sequence_indent(struct sequence *sequence, const struct event_style *event,
			 const struct tcmd_record *record);

/* Completes @line, whose styles are set and whose record is still the cursor's current one. */
void sequence_settle(struct sequence *sequence, struct line *line);

/*
 * For a LINE_GRAPH_ENTRY: the exit to fold into @line, or NULL. The cursor's current record does
 * not outlive this call.
 */
const struct tcmd_record *sequence_find_exit(struct sequence *sequence, const struct line *line);

#endif
