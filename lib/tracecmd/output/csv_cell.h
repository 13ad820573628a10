/* SPDX-License-Identifier: MIT */
/* One cell of CSV, safe for terminals and spreadsheets. */
#ifndef OUTPUT_CSV_CELL_H
#define OUTPUT_CSV_CELL_H

#include "base/quote.h"

/* Moves @cell to @out, quoted as RFC 4180 has it. Some spreadsheets also split at ';'. */
static inline void csv_flush_cell(struct buf *cell, struct buf *out)
{
	const char *text = cell->data;
	size_t length = cell->len, plain = 0;
	char *at = buf_reserve(out, 2 * length + 3);

	for (;
	     at && plain < length && text[plain] != ',' && text[plain] != ';' && text[plain] != '"';
	     plain++)
		at[plain] = text[plain];
	if (at && plain == length) {
		buf_commit(out, at + length);
	} else if (at) {
		*at++ = '"';
		for (size_t i = 0; i < length; i++) {
			char c = text[i];

			at[0] = at[1] = c;
			at += 1 + (c == '"');
		}
		*at++ = '"';
		buf_commit(out, at);
	}
	out->failed |= cell->failed;
	cell->len = 0;
}

static inline void csv_add_text(struct buf *cell, const char *text, size_t length)
{
	size_t first = 0;

	while (first < length && text[first] == ' ')
		first++;
	/* A spreadsheet would run this as a formula. */
	if (first < length && text[first] && strchr("=+-@", text[first]))
		buf_add_char(cell, '\'');
	quote_printable(cell, text, length);
}

#endif
