// SPDX-License-Identifier: MIT
/*
 * The input's first line is SYSTEM, and an event's format follows up to a NUL. The rest is a
 * record of that event, and also the text of a trace_printk format at address 0x10.
 */
#include "fuzz/fuzz.h"

#include "base/buf.h"
#include "event/catalog.h"
#include "print/print.h"
#include "trace-dat/meta/meta.h"

static void print_in_style(const struct tcmd_catalog *catalog, const struct print_options *options,
			   const void *record, size_t size)
{
	struct print_input input = { .event = &catalog->events[0],
				     .data = record,
				     .size = (uint32_t)size,
				     .exit_data = record,
				     .exit_size = (uint32_t)size };
	cleanup_buf struct buf out = {};
	struct print_set *set;
	struct print_worker *worker;

	if (print_set_create(catalog, options, &set) || print_worker_create(set, NULL, &worker))
		abort();
	print_body(worker, &input, &out);

	/* The second time, symbols and flags come from the cache. */
	size_t length = out.len;

	print_body(worker, &input, &out);
	if (out.len != 2 * length || (length && memcmp(out.data, out.data + length, length) != 0))
		abort();
	print_message(worker, &input, &out);
	print_worker_destroy(worker);
	print_set_destroy(set);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const struct print_options styles[] = {
		{ .errno_names = true },
		{ .kernel_style = true, .plugins = PRINT_PLUGINS_NONE },
		{ .raw = true, .plugins = PRINT_PLUGINS_NONE },
	};
	static const char kallsyms[] = "10 T first\n1000 t second\t[module]\nffff0000 T last\n";
	const char *text = (const char *)data;
	size_t text_bytes = size ? strnlen(text, size) : 0;
	const char *format = text_bytes ? memchr(text, '\n', text_bytes) : NULL;

	if (!format || text_bytes == size)
		return 0;

	const char *record = text + text_bytes + 1;
	size_t record_bytes = size - text_bytes - 1;
	cleanup_free char *system = strndup(text, (size_t)(format++ - text));
	cleanup_buf struct buf printk = {};
	cleanup_dat_meta struct dat_meta *meta = NULL;
	cleanup_with(catalog_destroy) struct tcmd_catalog *catalog = NULL;

	buf_printf(&printk, "0x10 : \"%.*s\"\n", (int)record_bytes, record_bytes ? record : "");
	if (dat_meta_create(&meta))
		abort();
	meta->big_endian = size & 1;
	meta->long_bytes = size & 2 ? 4 : 8;

	cleanup_error struct tcmd_error *err =
		dat_meta_add_format(meta, system, format, strlen(format));

	err = err ?: dat_meta_set_text(meta, DAT_TEXT_KALLSYMS, kallsyms, sizeof(kallsyms) - 1);
	err = err ?: dat_meta_set_text(meta, DAT_TEXT_PRINTK, printk.data, printk.len);
	err = err ?: catalog_create(meta, &catalog);
	for (size_t i = 0; !err && catalog->event_count && i < ARRAY_SIZE(styles); i++)
		print_in_style(catalog, &styles[i], record, record_bytes);
	return 0;
}
