/* SPDX-License-Identifier: MIT */
/* One printf conversion: reading it, and writing numbers and padding by it. */
#ifndef PRINT_SPEC_H
#define PRINT_SPEC_H

#include "base/digits.h"

#define SPEC_MAX_WIDTH 4096

enum spec_flag {
	SPEC_LEFT = 1 << 0,
	SPEC_PLUS = 1 << 1,
	SPEC_SPACE = 1 << 2,
	SPEC_ALTERNATE = 1 << 3,
	SPEC_ZERO = 1 << 4,
	SPEC_STAR_WIDTH = 1 << 5,
	SPEC_STAR_PRECISION = 1 << 6,
};

struct spec {
	char conversion; /* one of "diuxXocsp%", or 0 if it is none of them */
	uint8_t flags;
	uint8_t bytes; /* of the argument */
	char extension[7]; /* what follows %p */
	int16_t width; /* -1 for none */
	int16_t precision; /* -1 for none */
};

/* @text follows a '%' and ends with a NUL. Returns the end of the conversion. */
const char *spec_parse(const char *text, unsigned int long_bytes, struct spec *ret);

/* Supply what a '*' stands for. */
void spec_set_width(struct spec *spec, int32_t width);
void spec_set_precision(struct spec *spec, int32_t precision);

/* An integer conversion. The kernel's printf and the C library's differ over zero. */
void spec_add_number(const struct spec *spec, uint64_t value, bool kernel_style, struct buf *out);

/* Cut and pad what was appended since @start, as %s does. */
void spec_fit(const struct spec *spec, size_t start, struct buf *out);

/* Two hex digits a byte, with @separator between them unless that is 0. */
void print_hex_bytes(struct buf *out, const void *data, size_t count, char separator);

#endif
