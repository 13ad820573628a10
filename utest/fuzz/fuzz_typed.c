/* SPDX-License-Identifier: MIT */
/* The input is the description of a typed event, a newline, and one of its records. */
#include "event/catalog.h"
#include "event/typed.h"
#include "fuzz/fuzz.h"
#include "trace-dat/meta/meta.h"

static const char fields[] = "name: probed\nID: 1\nformat:\n"
			     "\tfield:s64 n;\toffset:0;\tsize:8;\tsigned:1;\n"
			     "\tfield:__data_loc u8[] a;\toffset:8;\tsize:4;\tsigned:0;\n"
			     "\tfield:u8 a_status;\toffset:12;\tsize:1;\tsigned:0;\n"
			     "\tfield:u8 a_addr;\toffset:13;\tsize:1;\tsigned:0;\n"
			     "\nprint fmt: \"%.0s\", \"" TYPED_MARK;

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const uint8_t *end = size ? memchr(data, '\n', size) : NULL;
	cleanup_dat_meta struct dat_meta *meta = NULL;
	cleanup_with(catalog_destroy) struct tcmd_catalog *catalog = NULL;
	cleanup_buf struct buf format = {}, text = {};

	if (!end)
		return 0;
	buf_add_str(&format, fields);
	buf_add(&format, data, (size_t)(end - data));
	buf_add_str(&format, "\"\n");

	cleanup_error struct tcmd_error *err =
		dat_meta_create(&meta)						    ?:
			dat_meta_add_format(meta, "probe", format.data, format.len) ?:
			catalog_create(meta, &catalog);
	struct typed_event *typed = err ? NULL : typed_event_create(&catalog->events[0]);

	if (typed)
		typed_event_print(typed, end + 1, size - (size_t)(end + 1 - data), &text);
	typed_event_destroy(typed);
	return 0;
}
