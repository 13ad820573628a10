// SPDX-License-Identifier: MIT
/* The blob that lists what was done to a buffer's tracing while it was recorded. */
#include "base/buf.h"
#include "base/bytes.h"
#include "trace-dat/meta/options.h"

bool dat_meta_next_change(const struct dat_meta *meta, size_t *at, struct dat_change *ret)
{
	const struct dat_span *blob = dat_meta_blob(meta, DAT_CHANGES_TAG);
	uint8_t kind;

	if (!blob)
		return false;

	struct bytes in = bytes_over(blob->data, blob->size, false, DAT_CHANGES_TAG);

	if (!bytes_take(&in, *at) || !bytes_u8(&in, &kind) || !bytes_u64(&in, &ret->from_ts) ||
	    !bytes_u64(&in, &ret->seen_ts) || !bytes_u64(&in, &ret->until_ts) ||
	    !bytes_cstr(&in, &ret->buffer) || !bytes_cstr(&in, &ret->file))
		return false;
	ret->kind = kind;
	*at = bytes_offset(&in);
	return true;
}

void dat_change_encode(const struct dat_change *change, struct buf *blob)
{
	buf_add_uint(blob, change->kind, 1, false);
	buf_add_uint(blob, change->from_ts, 8, false);
	buf_add_uint(blob, change->seen_ts, 8, false);
	buf_add_uint(blob, change->until_ts, 8, false);
	buf_add(blob, change->buffer, strlen(change->buffer) + 1);
	buf_add(blob, change->file, strlen(change->file) + 1);
}
