/* SPDX-License-Identifier: MIT */
/* Scanning metadata text, which has no terminating NUL and may hold any bytes. */
#ifndef EVENT_SCAN_H
#define EVENT_SCAN_H

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

struct scan {
	const char *at;
	const char *end;
};

static inline struct scan scan_of(const char *text, size_t length)
{
	if (!length)
		text = "";
	return (struct scan){ text, text + length };
}

static inline size_t scan_left(struct scan scan)
{
	return (size_t)(scan.end - scan.at);
}

/* Take everything before the next @stop, or the rest, and step over the @stop. */
static inline struct scan scan_until(struct scan *scan, char stop)
{
	const char *found = memchr(scan->at, stop, scan_left(*scan));
	struct scan taken = { scan->at, found ? found : scan->end };

	scan->at = found ? found + 1 : scan->end;
	return taken;
}

static inline bool scan_line(struct scan *scan, struct scan *ret)
{
	if (!scan_left(*scan))
		return false;
	*ret = scan_until(scan, '\n');
	return true;
}

static inline bool scan_is_blank(char c)
{
	return c == ' ' || c == '\t';
}

static inline bool scan_is_digit(char c)
{
	return c >= '0' && c <= '9';
}

static inline bool scan_is_word(char c)
{
	return scan_is_digit(c) || c == '_' || ((c | 0x20) >= 'a' && (c | 0x20) <= 'z');
}

static inline void scan_blanks(struct scan *scan)
{
	while (scan->at < scan->end && scan_is_blank(*scan->at))
		scan->at++;
}

static inline struct scan scan_trim(struct scan scan)
{
	scan_blanks(&scan);
	while (scan.at < scan.end && scan_is_blank(scan.end[-1]))
		scan.end--;
	return scan;
}

/* Step over blanks, and then over @text if it comes next. */
static inline bool scan_take(struct scan *scan, const char *text)
{
	size_t length = strlen(text);

	scan_blanks(scan);
	if (scan_left(*scan) < length || memcmp(scan->at, text, length) != 0)
		return false;
	scan->at += length;
	return true;
}

static inline bool scan_equals(struct scan scan, const char *text)
{
	return scan_left(scan) == strlen(text) && !memcmp(scan.at, text, scan_left(scan));
}

/* Blanks, then a decimal number of at most @limit. */
static inline bool scan_decimal(struct scan *scan, uint32_t limit, uint32_t *ret)
{
	uint64_t value = 0;

	scan_blanks(scan);
	if (!scan_left(*scan) || !scan_is_digit(*scan->at))
		return false;
	for (; scan->at < scan->end && scan_is_digit(*scan->at); scan->at++) {
		value = value * 10 + (uint64_t)(*scan->at - '0');
		if (value > limit)
			return false;
	}
	*ret = (uint32_t)value;
	return true;
}

/* One to sixteen hexadecimal digits. */
static inline bool scan_hex(struct scan *scan, uint64_t *ret)
{
	const char *start = scan->at;
	uint64_t value = 0;

	for (; scan->at < scan->end && scan->at - start < 16; scan->at++) {
		int c = (unsigned char)*scan->at;

		if (!scan_is_digit((char)c) && ((c | 0x20) < 'a' || (c | 0x20) > 'f'))
			break;
		value = value << 4 | (uint64_t)((c & 0xf) + 9 * (c >> 6));
	}
	*ret = value;
	return scan->at > start;
}

#endif
