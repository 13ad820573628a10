// SPDX-License-Identifier: MIT
#include "print/spec.h"

#include <ctype.h>

#include "base/digits.h"

static const char *parse_amount(const char *at, int16_t *ret)
{
	int amount = 0;

	for (; isdigit((unsigned char)*at); at++)
		amount = MIN(amount * 10 + (*at - '0'), SPEC_MAX_WIDTH);
	*ret = (int16_t)amount;
	return at;
}

static const char *parse_length(const char *at, unsigned int long_bytes, uint8_t *ret)
{
	bool doubled = at[0] && at[0] == at[1];

	switch (*at) {
	case 'h':
		*ret = doubled ? 1 : 2;
		return at + 1 + doubled;
	case 'l':
		*ret = doubled ? 8 : (uint8_t)long_bytes;
		return at + 1 + doubled;
	case 'L':
	case 'j':
		*ret = 8;
		return at + 1;
	case 'z':
	case 'Z':
	case 't':
		*ret = (uint8_t)long_bytes;
		return at + 1;
	default:
		*ret = 4;
		return at;
	}
}

const char *spec_parse(const char *text, unsigned int long_bytes, struct spec *ret)
{
	static const char flags[] = "-+ #0"; /* in the order of enum spec_flag */
	const char *at = text;

	*ret = (struct spec){ .width = -1, .precision = -1 };
	for (const char *flag; *at && (flag = strchr(flags, *at)); at++)
		ret->flags |= (uint8_t)(1 << (flag - flags));
	if (*at == '*') {
		ret->flags |= SPEC_STAR_WIDTH;
		at++;
	} else if (isdigit((unsigned char)*at)) {
		at = parse_amount(at, &ret->width);
	}
	if (at[0] == '.' && at[1] == '*') {
		ret->flags |= SPEC_STAR_PRECISION;
		at += 2;
	} else if (*at == '.') {
		at = parse_amount(at + 1, &ret->precision);
	}
	at = parse_length(at, long_bytes, &ret->bytes);
	if (!*at || !strchr("diuxXocsp%", *at))
		return at;

	ret->conversion = *at++;
	if (ret->conversion != 'p')
		return at;
	ret->bytes = (uint8_t)long_bytes;
	for (size_t i = 0; isalnum((unsigned char)*at); i++, at++) {
		if (i < sizeof(ret->extension) - 1)
			ret->extension[i] = *at;
	}
	return at;
}

void spec_set_width(struct spec *spec, int32_t width)
{
	if (width < 0)
		spec->flags |= SPEC_LEFT;
	spec->width = (int16_t)MIN(width < 0 ? -(int64_t)width : width, SPEC_MAX_WIDTH);
}

void spec_set_precision(struct spec *spec, int32_t precision)
{
	spec->precision = (int16_t)(precision < 0 ? -1 : MIN(precision, INT16_MAX));
}

static size_t write_digits(char conversion, uint64_t value, char *text)
{
	if (conversion == 'o') {
		size_t count = (size_t)(66 - __builtin_clzll(value | 1)) / 3;

		for (size_t i = count; i--; value >>= 3)
			text[i] = (char)('0' + (value & 7));
		return count;
	}
	if (conversion != 'x' && conversion != 'X')
		return (size_t)(digits_unsigned(text, value) - text);

	size_t count = (size_t)(digits_hex(text, value, 1) - text);

	for (size_t i = 0; conversion == 'X' && i < count; i++)
		text[i] = (char)toupper((unsigned char)text[i]);
	return count;
}

static const char *number_prefix(const struct spec *spec, bool negative, bool zero,
				 bool kernel_style)
{
	if (spec->conversion == 'd' || spec->conversion == 'i') {
		if (negative)
			return "-";
		return spec->flags & SPEC_PLUS ? "+" : spec->flags & SPEC_SPACE ? " " : "";
	}
	if (!(spec->flags & SPEC_ALTERNATE) || spec->conversion == 'u')
		return "";
	if (spec->conversion == 'o')
		return zero ? "" : "0";
	if (zero && !kernel_style)
		return "";
	return spec->conversion == 'x' ? "0x" : "0X";
}

void spec_add_number(const struct spec *spec, uint64_t value, bool kernel_style, struct buf *out)
{
	unsigned int unused_bits = 64 - 8 * spec->bytes;
	bool negative = (spec->conversion == 'd' || spec->conversion == 'i') &&
			(int64_t)(value << unused_bits) < 0;
	char text[DIGITS_ROOM];

	value = (negative ? -value : value) << unused_bits >> unused_bits;

	const char *prefix = number_prefix(spec, negative, !value, kernel_style);
	int count = (int)write_digits(spec->conversion, value, text);

	if (!value && !spec->precision && !kernel_style)
		count = 0;

	int zeros = MAX(spec->precision - count, 0);
	int padding = MAX(spec->width - count - zeros - (int)strlen(prefix), 0);

	if ((spec->flags & (SPEC_ZERO | SPEC_LEFT)) == SPEC_ZERO &&
	    (spec->precision < 0 || kernel_style)) {
		zeros += padding;
		padding = 0;
	}
	if (!(spec->flags & SPEC_LEFT))
		buf_fill(out, ' ', (size_t)padding);
	buf_add_str(out, prefix);
	buf_fill(out, '0', (size_t)zeros);
	buf_add(out, text, (size_t)count);
	if (spec->flags & SPEC_LEFT)
		buf_fill(out, ' ', (size_t)padding);
}

void spec_fit(const struct spec *spec, size_t start, struct buf *out)
{
	if (spec->precision >= 0)
		out->len = MIN(out->len, start + (size_t)spec->precision);

	size_t length = out->len - start;

	if (spec->width < 0 || length >= (size_t)spec->width)
		return;
	buf_fill(out, ' ', (size_t)spec->width - length);
	if (!(spec->flags & SPEC_LEFT) && !out->failed)
		digits_pad(out->data + start, out->data + start + length, (size_t)spec->width, ' ');
}

void print_hex_bytes(struct buf *out, const void *data, size_t count, char separator)
{
	const uint8_t *bytes = data;
	char *at = buf_reserve(out, count * 3 + DIGITS_ROOM);

	if (!at)
		return;
	for (size_t i = 0; i < count; i++) {
		if (i && separator)
			*at++ = separator;
		at = digits_hex(at, bytes[i], 2);
	}
	buf_commit(out, at);
}
