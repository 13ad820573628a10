/* SPDX-License-Identifier: MIT */
/* Arbitrary bytes made safe for programs and terminals. */
#ifndef BASE_QUOTE_H
#define BASE_QUOTE_H

#include "base/buf.h"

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

/* The most that quote_json_at() writes for @length bytes. */
#define QUOTE_JSON_BYTES(length) (6 * (size_t)(length) + 2)

/* Writes a JSON string, in which what is not UTF-8 becomes U+FFFD, and returns its end. */
char *quote_json_at(char *at, const char *text, size_t length);

void quote_json(struct buf *out, const char *text, size_t length);

static inline void quote_json_str(struct buf *out, const char *text)
{
	quote_json(out, text, strlen(text));
}

/* Appends @text with C escapes for backslashes, control characters and what is not UTF-8. */
void quote_printable(struct buf *out, const char *text, size_t length);

#endif
