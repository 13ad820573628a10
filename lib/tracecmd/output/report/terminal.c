// SPDX-License-Identifier: MIT
#include "output/report/terminal.h"

#define COLOUR_OFF "\033[0m"

/* The length of the printable character at @text, or 0. */
static size_t printable_length(const uint8_t *text, size_t left)
{
	uint8_t lead = text[0];

	if (lead < 0x80)
		return lead == '\t' || (lead >= ' ' && lead != 0x7f);

	size_t length = lead >= 0xf0 ? 4 : lead >= 0xe0 ? 3 : 2;
	uint32_t code = lead & (0x7f >> length);
	/* By length. The first also rules out the C1 controls. */
	static const uint32_t lowest[] = { [2] = 0xa0, [3] = 0x800, [4] = 0x10000 };

	if (lead < 0xc0 || lead > 0xf4 || length > left)
		return 0;
	for (size_t i = 1; i < length; i++) {
		if ((text[i] & 0xc0) != 0x80)
			return 0;
		code = code << 6 | (text[i] & 0x3f);
	}
	return code >= lowest[length] && code <= 0x10ffff && (code & ~0x7ffu) != 0xd800 ? length :
											  0;
}

void terminal_dress(struct buf *out, size_t start, const char *colour, bool keep_newlines)
{
	size_t end = out->len;

	/* The new text is built behind the old, and then moved over it. */
	if (start == end || !buf_reserve(out, 4 * (end - start) + 32))
		return;
	if (colour)
		buf_add_str(out, colour);
	for (size_t at = start; at < end;) {
		const uint8_t *text = (const uint8_t *)out->data + at;
		size_t length = printable_length(text, end - at);

		if (length)
			buf_add(out, text, length);
		else if (*text == '\n')
			buf_add_str(out, keep_newlines ? "\n" : "\\n");
		else
			buf_printf(out, "\\x%02x", *text);
		at += length ?: 1;
	}
	if (colour)
		buf_add_str(out, COLOUR_OFF);
	memmove(out->data + start, out->data + end, out->len - end);
	out->len -= end - start;
}
