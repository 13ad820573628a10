// SPDX-License-Identifier: MIT
/* %p and the kernel's extensions of it. */
#include <ctype.h>

#include "base/bytes.h"
#include "event/flag_names.h"
#include "base/digits.h"
#include "print/run.h"

/* The traced kernel's values, whatever the host's are. */
#define KERNEL_AF_INET 2
#define KERNEL_AF_INET6 10

static bool add_error_pointer(const struct spec *spec, uint64_t value, struct buf *out)
{
	int64_t error = field_sign_extend(value, spec->bytes);

	if (error >= 0 || error < -MAX_ERRNO)
		return false;

	const char *name = flag_names_errno((uint64_t)-error);

	if (name)
		buf_printf(out, "-%s", name);
	else
		buf_add_signed(out, error);
	return true;
}

static void add_address(const struct print_run *run, const struct spec *spec, uint64_t value,
			struct buf *out)
{
	if (run->kernel_style) {
		struct spec hex = *spec;

		hex.conversion = 'x';
		if (hex.width < 0) {
			hex.width = (int16_t)(2 * hex.bytes);
			hex.flags |= SPEC_ZERO;
		}
		spec_add_number(&hex, value, true, out);
	} else if (value) {
		buf_add_hex(out, "0x", value, 1);
	} else {
		buf_add_str(out, "(nil)");
	}
}

void print_pointer(const struct print_run *run, const struct spec *spec, uint64_t value,
		   struct buf *out)
{
	char kind = spec->extension[0];
	size_t start = out->len;

	if (kind && strchr("sfSFB", kind)) {
		print_symbol(run, value, strchr("sf", kind) ? SYMBOL_NAME : SYMBOL_OFFSET, out);
		if (run->kernel_style)
			spec_fit(spec, start, out);
	} else if (kind != 'e' || !add_error_pointer(spec, value, out)) {
		add_address(run, spec, value, out);
	}
}

static bool has_option(const struct spec *spec, size_t from, char option)
{
	return strchr(spec->extension + from, option);
}

static void add_mac(const struct spec *spec, const uint8_t *mac, struct buf *out)
{
	char separator = has_option(spec, 1, 'F') ? '-' : ':';

	for (int i = 0; i < 6; i++) {
		if (i && spec->extension[0] == 'M')
			buf_add_char(out, separator);
		buf_add_hex(out, "", mac[has_option(spec, 1, 'R') ? 5 - i : i], 2);
	}
}

static void add_ipv4(const uint8_t *ip, bool padded, bool reversed, struct buf *out)
{
	char *at = buf_reserve(out, sizeof("255.255.255.") + DIGITS_ROOM);

	if (!at)
		return;
	for (int i = 0; i < 4; i++) {
		at = digits_zero_padded(at, ip[reversed ? 3 - i : i], padded ? 3 : 1);
		*at++ = '.';
	}
	buf_commit(out, at - 1);
}

/* RFC 5952: the first longest run of two or more zero words becomes "::". */
static void add_ipv6_compressed(const uint8_t *ip, struct buf *out)
{
	static const uint8_t mapped[12] = { [10] = 0xff, [11] = 0xff };
	bool isatap = (ip[8] | 2) == 2 && !ip[9] && ip[10] == 0x5e && ip[11] == 0xfe;
	size_t words = isatap || memcmp(ip, mapped, sizeof(mapped)) == 0 ? 6 : 8;
	size_t gap = words, gap_words = 1;
	const char *separator = "";

	for (size_t i = 0, zeros = 0; i < words; i++) {
		zeros = load_u16(ip + 2 * i, true) ? 0 : zeros + 1;
		if (zeros > gap_words) {
			gap_words = zeros;
			gap = i + 1 - zeros;
		}
	}
	for (size_t i = 0; i < words; i += i == gap ? gap_words : 1) {
		if (i == gap)
			buf_add_str(out, "::");
		else
			buf_add_hex(out, separator, load_u16(ip + 2 * i, true), 1);
		separator = i == gap ? "" : ":";
	}
	if (words == 6) {
		buf_add_str(out, separator);
		add_ipv4(ip + 12, false, false, out);
	}
}

static void add_ipv6(const struct spec *spec, const uint8_t *ip, struct buf *out)
{
	bool colons = spec->extension[0] == 'I';

	if (colons && has_option(spec, 2, 'c')) {
		add_ipv6_compressed(ip, out);
		return;
	}
	for (size_t i = 0; i < 8; i++)
		buf_add_hex(out, i && colons ? ":" : "", load_u16(ip + 2 * i, true), 4);
}

static void add_ipv4_by_spec(const struct print_run *run, const struct spec *spec,
			     const uint8_t *ip, struct buf *out)
{
	bool reversed =
		has_option(spec, 2, 'l') || (has_option(spec, 2, 'h') && !run->catalog->big_endian);

	add_ipv4(ip, spec->extension[0] == 'i', reversed, out);
}

static void add_socket_address(const struct print_run *run, const struct spec *spec,
			       const uint8_t *address, struct buf *out)
{
	unsigned int family = load_u16(address, run->catalog->big_endian);
	bool v6 = family == KERNEL_AF_INET6, port = has_option(spec, 2, 'p');
	bool flow = v6 && has_option(spec, 2, 'f'), scope = v6 && has_option(spec, 2, 's');
	bool brackets = port || flow || scope;

	if (v6) {
		buf_add_str(out, brackets ? "[" : "");
		add_ipv6(spec, address + 8, out);
		buf_add_str(out, brackets ? "]" : "");
	} else if (family == KERNEL_AF_INET) {
		add_ipv4_by_spec(run, spec, address + 4, out);
	} else {
		buf_add_str(out, run->kernel_style ? "(einval)" : "");
		return;
	}
	if (port) {
		buf_add_char(out, ':');
		buf_add_unsigned(out, load_u16(address + 2, true));
	}
	if (flow)
		buf_printf(out, "/%u", load_u32(address + 4, true) & 0x0fffffff);
	if (scope)
		buf_printf(out, "%%%u", load_u32(address + 24, run->catalog->big_endian));
}

static void add_uuid(const struct spec *spec, const uint8_t *uuid, struct buf *out)
{
	static const uint8_t little[8] = { 3, 2, 1, 0, 5, 4, 7, 6 };
	char order = spec->extension[1];
	size_t start = out->len;

	for (int i = 0; i < 16; i++) {
		bool dash = i == 4 || i == 6 || i == 8 || i == 10;
		bool swap = i < 8 && (order == 'l' || order == 'L');

		buf_add_hex(out, dash ? "-" : "", uuid[swap ? little[i] : i], 2);
	}
	for (size_t i = start; (order == 'B' || order == 'L') && i < out->len; i++)
		out->data[i] = (char)toupper((unsigned char)out->data[i]);
}

static void add_hex_string(const struct print_run *run, const struct spec *spec,
			   struct field_span bytes, struct buf *out)
{
	size_t count = spec->width < 0 ?
			       1 :
			       (size_t)MIN(spec->width, run->kernel_style ? 64 : SPEC_MAX_WIDTH);
	char separator = ' ';

	if (spec->extension[1] == 'C')
		separator = ':';
	else if (spec->extension[1] == 'D')
		separator = '-';
	else if (spec->extension[1] == 'N')
		separator = '\0';
	print_hex_bytes(out, bytes.data, MIN(count, bytes.length), separator);
}

static void add_escaped(const struct spec *spec, struct field_span bytes, struct buf *out)
{
	static const char specials[] = "\f\n\r\t\v\a\033", letters[] = "fnrtvae0";
	size_t count = MIN(spec->width < 0 ? 1 : (size_t)spec->width, bytes.length);

	for (size_t i = 0; i < count; i++) {
		uint8_t byte = (uint8_t)bytes.data[i];
		const char *special = strchr(specials, byte);

		if (special)
			buf_printf(out, "\\%c", letters[special - specials]);
		else if (byte < ' ' || byte > '~')
			buf_printf(out, "\\%03o", byte);
		else
			buf_add_char(out, (char)byte);
	}
}

static bool bitmap_test(const struct print_run *run, struct field_span bytes, size_t bit)
{
	size_t byte = bit / 8 ^ (run->catalog->big_endian ? run->catalog->long_bytes - 1 : 0);

	return byte < bytes.length && (uint8_t)bytes.data[byte] >> bit % 8 & 1;
}

static void add_bitmap_list(const struct print_run *run, struct field_span bytes, size_t bits,
			    struct buf *out)
{
	const char *separator = "";

	for (size_t bit = 0; bit < bits; bit++) {
		size_t first = bit;

		if (!bitmap_test(run, bytes, bit))
			continue;
		while (bit + 1 < bits && bitmap_test(run, bytes, bit + 1))
			bit++;
		buf_add_str(out, separator);
		buf_add_unsigned(out, first);
		if (bit > first) {
			buf_add_char(out, '-');
			buf_add_unsigned(out, bit);
		}
		separator = ",";
	}
}

void print_bitmap(const struct print_run *run, struct field_span bytes, size_t bits, bool as_list,
		  struct buf *out)
{
	if (as_list) {
		add_bitmap_list(run, bytes, bits, out);
		return;
	}
	for (size_t end = bits; end;) {
		size_t start = (end - 1) / 32 * 32;
		uint32_t word = 0;

		for (size_t bit = start; bit < end; bit++)
			word |= (uint32_t)bitmap_test(run, bytes, bit) << (bit - start);
		buf_add_hex(out, end == bits ? "" : ",", word, (unsigned int)(end - start + 3) / 4);
		end = start;
	}
}

bool print_pointer_takes_bytes(const struct spec *spec)
{
	return spec->extension[0] && strchr("MmIiUhbaE", spec->extension[0]);
}

void print_pointee(const struct print_run *run, const struct spec *spec, struct field_span bytes,
		   struct buf *out)
{
	uint8_t whole[28] = {}; /* the largest fixed size: a sockaddr_in6 */
	char kind = spec->extension[0], variant = spec->extension[1];
	size_t start = out->len;

	if (kind == 'h') {
		add_hex_string(run, spec, bytes, out);
		return;
	}
	if (kind == 'E') {
		add_escaped(spec, bytes, out);
		return;
	}
	if (kind == 'b') {
		print_bitmap(run, bytes, (size_t)MAX(spec->width, 0), variant == 'l', out);
		return;
	}

	memcpy(whole, bytes.data, MIN(bytes.length, sizeof(whole)));
	if (kind == 'a') {
		unsigned int size = bytes.length >= 8 ? 8 : 4;

		buf_add_hex(out, "0x", load_uint(whole, size, run->catalog->big_endian), 2 * size);
	} else if (kind == 'U') {
		add_uuid(spec, whole, out);
	} else if (kind == 'M' || kind == 'm') {
		add_mac(spec, whole, out);
	} else if (variant == '4') {
		add_ipv4_by_spec(run, spec, whole, out);
	} else if (variant == '6') {
		add_ipv6(spec, whole, out);
	} else {
		add_socket_address(run, spec, whole, out);
	}
	if (run->kernel_style)
		spec_fit(spec, start, out);
}
