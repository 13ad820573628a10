// SPDX-License-Identifier: MIT
#include "base/bytes.h"

#include "base/buf.h"

struct tcmd_error *bytes_corrupt(const struct bytes *in, const char *format, ...)
{
	cleanup_buf struct buf text = {};
	va_list args;

	va_start(args, format);
	buf_vprintf(&text, format, args);
	va_end(args);
	return error_new(CORRUPT, "%s, byte %zu: %s", in->what, bytes_offset(in), buf_str(&text));
}
