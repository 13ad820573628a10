/* SPDX-License-Identifier: MIT */
/* One cell of CSV, safe for terminals and spreadsheets. */
#ifndef OUTPUT_CSV_CELL_H
#define OUTPUT_CSV_CELL_H

#include "base/quote.h"

/* Doubles each '"' of @out from @start on. */
static inline void csv_double_quotes(struct buf *out, size_t start)
{
	size_t count = 0;

	for (size_t i = start; i < out->len; i++)
		count += out->data[i] == '"';
	if (!count || !buf_reserve(out, count))
		return;

	char *from = out->data + out->len, *to = from + count;

	for (out->len += count; to > from;) {
		if ((*--to = *--from) == '"')
			*--to = '"';
	}
}

/* Moves @cell to @out, quoted as RFC 4180 has it. Some spreadsheets also split at ';'. */
static inline void csv_flush_cell(struct buf *cell, struct buf *out)
{
	bool is_quoted = false;

	for (size_t i = 0; i < cell->len && !is_quoted; i++)
		is_quoted = cell->data[i] == ',' || cell->data[i] == ';' || cell->data[i] == '"';
	if (is_quoted) {
		csv_double_quotes(cell, 0);
		buf_add_char(out, '"');
		buf_add_char(cell, '"');
	}
	buf_add(out, cell->data, cell->len);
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
