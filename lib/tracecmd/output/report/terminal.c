// SPDX-License-Identifier: MIT
#include "output/report/terminal.h"

#include "base/quote.h"

#define COLOUR_OFF "\033[0m"

void terminal_escape(struct buf *out, size_t start, const char *colour, bool keep_newlines)
{
	quote_controls(out, start, keep_newlines);
	if (!colour || start == out->len || !buf_reserve(out, strlen(colour)))
		return;
	memmove(out->data + start + strlen(colour), out->data + start, out->len - start);
	memcpy(out->data + start, colour, strlen(colour));
	out->len += strlen(colour);
	buf_add_str(out, COLOUR_OFF);
}
