/* SPDX-License-Identifier: MIT */
/*
 * Keeps control characters in a trace's text from acting on a terminal. Inline only and free of
 * allocation, so errors, cmd/ and python/ may use it too. Others use base/quote.h.
 */
#ifndef BASE_CONTROLS_H
#define BASE_CONTROLS_H

#include <stdlib.h>

#include "base/util.h"

/* The length of the well-formed UTF-8 character at @text, which is not ASCII, or 0. */
static inline size_t quote_utf8_length(const uint8_t *text, size_t left)
{
	size_t length = text[0] >= 0xf0 ? 4 : text[0] >= 0xe0 ? 3 : 2;
	/* The second byte's range rules out overlong forms, surrogates and values too high. */
	uint8_t low = text[0] == 0xe0 ? 0xa0 : text[0] == 0xf0 ? 0x90 : 0x80;
	uint8_t high = text[0] == 0xed ? 0x9f : text[0] == 0xf4 ? 0x8f : 0xbf;

	if (text[0] < 0xc2 || text[0] > 0xf4 || left < length || text[1] < low || text[1] > high)
		return 0;
	for (size_t i = 2; i < length; i++) {
		if ((text[i] & 0xc0) != 0x80)
			return 0;
	}
	return length;
}

/* U+0080 to U+009F, which terminals obey as they do an escape. */
static inline bool controls_is_c1(const uint8_t *text, size_t length)
{
	return length == 2 && text[0] == 0xc2 && text[1] < 0xa0;
}

/* The most that controls_escape() writes for @length bytes, with a NUL after them. */
#define CONTROLS_BYTES(length) (4 * (size_t)(length) + 1)

/*
 * Copies @text to @at with \xNN for control characters and what is not UTF-8, and returns the end.
 * Tabs and backslashes stay, so ordinary text is unchanged, and so is text that is escaped already.
 */
static inline char *controls_escape(char *at, const char *text, size_t length, bool keep_newlines)
{
	static const char hex[] = "0123456789abcdef";
	const uint8_t *c = (const uint8_t *)text, *end = c + length;

	while (c < end) {
		size_t bytes = *c < 0x80 ? 0 : quote_utf8_length(c, (size_t)(end - c));

		if (likely(*c >= ' ' && *c < 0x7f) || *c == '\t' || (*c == '\n' && keep_newlines)) {
			*at++ = (char)*c++;
		} else if (bytes && !controls_is_c1(c, bytes)) {
			at = mempcpy(at, c, bytes);
			c += bytes;
		} else if (*c == '\n') {
			at = mempcpy(at, "\\n", 2);
			c++;
		} else {
			at = mempcpy(at, (char[]){ '\\', 'x', hex[*c >> 4], hex[*c & 15] }, 4);
			c++;
		}
	}
	return at;
}

/* The same as a string that the caller frees, or NULL if memory ran out or @text is NULL. */
static inline char *controls_dup(const char *text, bool keep_newlines)
{
	char *copy = text ? malloc(CONTROLS_BYTES(strlen(text))) : NULL;

	if (copy)
		*controls_escape(copy, text, strlen(text), keep_newlines) = '\0';
	return copy;
}

#endif
