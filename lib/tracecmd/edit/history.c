// SPDX-License-Identifier: MIT
#include "edit/history.h"

#include "trace-dat/meta/modules.h"

/* During a recording entries are added, get an end and get symbols, so these numbers only grow. */
static uint64_t changes_progress(const struct dat_meta *meta)
{
	struct dat_change change;
	uint64_t progress = 0;

	for (size_t at = 0; dat_meta_next_change(meta, &at, &change);)
		progress += 1 + (change.until_ts != DAT_TO_THE_END);
	return progress;
}

static uint64_t modules_progress(const struct dat_meta *meta)
{
	struct dat_module_span span;
	uint64_t progress = 0;

	for (size_t at = 0; dat_meta_next_module_span(meta, &at, &span);)
		progress += 1 + (span.until_ts != DAT_TO_THE_END) + strlen(span.symbols);
	return progress;
}

static struct tcmd_error *copy_blob(struct dat_meta *to, const struct dat_meta *from,
				    const char *tag)
{
	const struct dat_span *blob = dat_meta_blob(from, tag);

	return dat_meta_set_blob(to, tag, blob->data, blob->size);
}

struct tcmd_error *edit_unite_history(struct dat_meta *into, const struct dat_meta *other)
{
	if (changes_progress(other) > changes_progress(into))
		TRY(copy_blob(into, other, DAT_CHANGES_TAG));
	if (modules_progress(other) > modules_progress(into))
		TRY(copy_blob(into, other, DAT_MODULES_TAG));
	return NULL;
}

struct tcmd_error *edit_share_module_history(struct dat_meta *to, const struct dat_meta *from)
{
	dat_meta_remove_blob(to, DAT_MODULES_TAG);
	return dat_meta_blob(from, DAT_MODULES_TAG) ? copy_blob(to, from, DAT_MODULES_TAG) : NULL;
}

/* 0 and DAT_TO_THE_END stand for no bound. A bound that an offset takes below zero stays there. */
static uint64_t correct(const struct dat_clock *clock, uint64_t ts)
{
	if (!clock || !ts || ts == DAT_TO_THE_END)
		return ts;
	return (uint64_t)MAX((int64_t)dat_clock_correct(clock, 0, ts), 0);
}

struct tcmd_error *edit_copy_changes(const struct dat_meta *from, const char *from_buffer,
				     const struct dat_clock *clock, struct dat_meta *to,
				     const char *to_buffer)
{
	const struct dat_span *present = dat_meta_blob(to, DAT_CHANGES_TAG);
	cleanup_buf struct buf blob = {};
	struct dat_change change;

	if (present)
		buf_add(&blob, present->data, present->size);
	for (size_t at = 0; dat_meta_next_change(from, &at, &change);) {
		if (!str_equal(change.buffer, from_buffer))
			continue;
		change.buffer = to_buffer;
		change.from_ts = correct(clock, change.from_ts);
		change.seen_ts = correct(clock, change.seen_ts);
		change.until_ts = correct(clock, change.until_ts);
		dat_change_encode(&change, &blob);
	}
	TRY(buf_error(&blob));
	return blob.len ? dat_meta_set_blob(to, DAT_CHANGES_TAG, blob.data, blob.len) : NULL;
}

struct tcmd_error *edit_correct_module_times(struct dat_meta *meta, const struct dat_clock *clock)
{
	cleanup_buf struct buf blob = {};
	struct dat_module_span span;

	for (size_t at = 0; dat_meta_next_module_span(meta, &at, &span);) {
		span.from_ts = correct(clock, span.from_ts);
		span.until_ts = correct(clock, span.until_ts);
		dat_module_span_encode(&span, &blob);
	}
	TRY(buf_error(&blob));
	return blob.len ? dat_meta_set_blob(meta, DAT_MODULES_TAG, blob.data, blob.len) : NULL;
}
