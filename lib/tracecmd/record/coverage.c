// SPDX-License-Identifier: MIT
#include "record/coverage.h"

#include <ctype.h>

#include "base/cleanup.h"
#include "base/io.h"
#include "trace-dat/meta/meta.h"
#include "trace-dat/meta/coverage.h"

#define MAX_LIST_BYTES (32 * MIB)

/* A buffer that lacks the file has no such setting. */
static void add_file(struct buf *out, const char *dir, const char *file)
{
	cleanup_buf struct buf path = {};

	buf_printf(&path, "%s/%s", dir, file);
	tcmd_error_destroy(io_read_file(buf_str(&path), MAX_LIST_BYTES, out));
}

static struct tcmd_error *capture_pids(const struct session *session, struct dat_meta *meta)
{
	cleanup_buf struct buf text = {}, follows = {};

	buf_add_str(&text, "0\n");
	for (size_t i = 0; i < session_nr_buffers(session); i++) {
		const char *dir = session_buffer(session, i)->dir;
		size_t before = text.len;

		add_file(&text, dir, "set_event_pid");
		if (text.len == before)
			return buf_error(&text);
		add_file(&follows, dir, "options/event-fork");
	}
	TRY(buf_error(&text));
	if (strchr(buf_str(&follows), '1'))
		text.data[0] = '1';
	return dat_meta_set_blob(meta, DAT_TRACED_PIDS_TAG, text.data, text.len);
}

/* The mask is hex, highest CPU first, with commas between its words. */
static void clear_traced(char *omitted, uint32_t cpu_count, const char *mask)
{
	uint32_t cpu = 0;

	for (size_t at = strlen(mask); at--;) {
		if (!isxdigit((unsigned char)mask[at]))
			continue;

		unsigned long bits = strtoul((char[]){ mask[at], 0 }, NULL, 16);

		for (unsigned int bit = 0; bit < 4 && cpu < cpu_count; bit++, cpu++)
			omitted[cpu] &= !(bits >> bit & 1);
	}
}

static struct tcmd_error *capture_cpus(const struct session *session, struct dat_meta *meta)
{
	uint32_t count = session_nr_cpus(session);
	cleanup_free char *omitted = calloc(count + 1, 1);

	if (!omitted)
		return error_nomem();
	memset(omitted, 1, count);
	for (size_t i = 0; i < session_nr_buffers(session); i++) {
		cleanup_buf struct buf mask = {};

		add_file(&mask, session_buffer(session, i)->dir, "tracing_cpumask");
		if (!mask.len)
			return buf_error(&mask);
		clear_traced(omitted, count, buf_str(&mask));
	}
	return memchr(omitted, 1, count) ?
		       dat_meta_set_blob(meta, DAT_OMITTED_CPUS_TAG, omitted, count) :
		       NULL;
}

struct tcmd_error *coverage_capture(const struct session *session, struct dat_meta *meta)
{
	return capture_pids(session, meta) ?: capture_cpus(session, meta);
}
