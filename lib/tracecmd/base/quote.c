// SPDX-License-Identifier: MIT
#include "base/quote.h"

static char *escape_byte(char *at, const char *hex_prefix, uint8_t byte)
{
	static const char hex[] = "0123456789abcdef", bytes[] = "\n\r\t\\\"", letters[] = "nrt\\\"";
	const char *known = byte ? strchr(bytes, byte) : NULL;

	*at++ = '\\';
	if (known) {
		*at++ = letters[known - bytes];
		return at;
	}
	at = mempcpy(at, hex_prefix, strlen(hex_prefix));
	*at++ = hex[byte >> 4];
	*at++ = hex[byte & 15];
	return at;
}

char *quote_json_at(char *at, const char *text, size_t length)
{
	const uint8_t *c = (const uint8_t *)text, *end = c + length;

	*at++ = '"';
	while (c < end) {
		if (likely(quote_json_keeps(*c))) {
			*at++ = (char)*c++;
			continue;
		}

		size_t bytes = *c < 0x80 ? 1 : quote_utf8_length(c, (size_t)(end - c));

		if (!bytes)
			at = mempcpy(at, "\\ufffd", 6);
		else if (bytes == 1 || controls_is_c1(c, bytes))
			at = escape_byte(at, "u00", c[bytes - 1]);
		else
			at = mempcpy(at, c, bytes);
		c += bytes ?: 1;
	}
	*at++ = '"';
	return at;
}

void quote_json(struct buf *out, const char *text, size_t length)
{
	char *at = buf_reserve(out, QUOTE_JSON_BYTES(length));

	if (at)
		buf_commit(out, quote_json_at(at, text, length));
}

void quote_printable(struct buf *out, const char *text, size_t length)
{
	const uint8_t *c = (const uint8_t *)text, *end = c + length;
	char *at = buf_reserve(out, 4 * length);

	if (!at)
		return;
	while (c < end) {
		if (likely(*c >= ' ' && *c < 0x7f && *c != '\\')) {
			*at++ = (char)*c++;
			continue;
		}

		size_t bytes = *c < 0x80 ? 0 : quote_utf8_length(c, (size_t)(end - c));

		if (!bytes || controls_is_c1(c, bytes)) {
			at = escape_byte(at, "x", *c++);
		} else {
			at = mempcpy(at, c, bytes);
			c += bytes;
		}
	}
	buf_commit(out, at);
}

void quote_controls(struct buf *out, size_t start, bool keep_newlines)
{
	/* The new text is built behind the old, and then moved over it. */
	char *at = out->len > start ? buf_reserve(out, CONTROLS_BYTES(out->len - start)) : NULL;

	if (!at)
		return;

	size_t length =
		(size_t)(controls_escape(at, out->data + start, out->len - start, keep_newlines) -
			 at);

	memmove(out->data + start, at, length);
	out->len = start + length;
}
