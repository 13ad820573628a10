/* SPDX-License-Identifier: MIT */
/* Arbitrary bytes made safe for programs and terminals. */
#ifndef BASE_QUOTE_H
#define BASE_QUOTE_H

#include "base/buf.h"
#include "base/controls.h"

/* The most that quote_json_at() writes for @length bytes. */
#define QUOTE_JSON_BYTES(length) (6 * (size_t)(length) + 2)

/* Whether @byte stands for itself in a JSON string. */
static inline bool quote_json_keeps(uint8_t byte)
{
	return byte >= ' ' && byte < 0x7f && byte != '"' && byte != '\\';
}

/* Of eight bytes of text: the top bit of the lowest that is outside ' ' to '~', and maybe of higher ones. */
static inline uint64_t quote_unprintable_bytes(uint64_t word)
{
	return (word | (word - EACH_BYTE(' ')) | (word + EACH_BYTE(1))) & EACH_BYTE(0x80);
}

/* The same for those that quote_json_keeps() does not. */
static inline uint64_t quote_json_changed_bytes(uint64_t word)
{
	uint64_t marks = ((word ^ EACH_BYTE('"')) - EACH_BYTE(1)) |
			 ((word ^ EACH_BYTE('\\')) - EACH_BYTE(1));

	return quote_unprintable_bytes(word) | (marks & EACH_BYTE(0x80));
}

/* Writes a JSON string, in which what is not UTF-8 becomes U+FFFD, and returns its end. */
char *quote_json_at(char *at, const char *text, size_t length);

void quote_json(struct buf *out, const char *text, size_t length);

static inline void quote_json_str(struct buf *out, const char *text)
{
	quote_json(out, text, strlen(text));
}

/* Appends @text with C escapes for backslashes, control characters and what is not UTF-8. */
void quote_printable(struct buf *out, const char *text, size_t length);

/* Applies controls_escape() to what @out holds from @start on. */
void quote_controls(struct buf *out, size_t start, bool keep_newlines);

#endif
