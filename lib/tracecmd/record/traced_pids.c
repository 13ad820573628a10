// SPDX-License-Identifier: MIT
#include "record/traced_pids.h"

#include "base/io.h"
#include "trace-dat/meta/meta.h"
#include "trace-dat/meta/traced_pids.h"

#define MAX_LIST_BYTES (32 * MIB)

/* A buffer that lacks the file has no such setting. */
static void add_file(struct buf *out, const char *dir, const char *file)
{
	cleanup_buf struct buf path = {};

	buf_printf(&path, "%s/%s", dir, file);
	tcmd_error_destroy(io_read_file(buf_str(&path), MAX_LIST_BYTES, out));
}

struct tcmd_error *traced_pids_capture(const struct session *session, struct dat_meta *meta)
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
