// SPDX-License-Identifier: MIT
#include "edit/history.h"

#include "trace-dat/meta/identities.h"
#include "trace-dat/meta/late_pids.h"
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

/* A long recording forgets tasks that ended, so no piece need know them all. */
static struct tcmd_error *unite_identities(struct dat_meta *later, const struct dat_meta *earlier)
{
	const struct dat_span *own = dat_meta_blob(later, DAT_IDENTITIES_TAG);
	const struct dat_span *other = dat_meta_blob(earlier, DAT_IDENTITIES_TAG);
	cleanup_dat_identities struct dat_identities all = {};

	if (!own || !other ||
	    (own->size == other->size && !memcmp(own->data, other->data, own->size)))
		return NULL;
	TRY(dat_identities_load(&all, later));
	dat_identities_sort(&all);

	size_t own_count = all.entries.count, count = own_count;

	TRY(dat_identities_load(&all, earlier));
	for (size_t i = own_count; i < all.entries.count; i++) {
		struct dat_identity *entries = all.entries.items;

		if (!bsearch(&entries[i], entries, own_count, sizeof(*entries),
			     dat_identities_compare))
			entries[count++] = entries[i];
	}
	all.entries.count = count;
	dat_identities_sort(&all);
	return dat_identities_store(&all, later);
}

static size_t late_pids_progress(const struct dat_meta *meta)
{
	const struct dat_span *blob = dat_meta_blob(meta, DAT_LATE_PIDS_TAG);

	return blob ? blob->size : 0;
}

struct tcmd_error *edit_unite_history(struct dat_meta *into, const struct dat_meta *other)
{
	if (changes_progress(other) > changes_progress(into))
		TRY(copy_blob(into, other, DAT_CHANGES_TAG));
	if (modules_progress(other) > modules_progress(into))
		TRY(copy_blob(into, other, DAT_MODULES_TAG));
	if (late_pids_progress(other) > late_pids_progress(into))
		TRY(copy_blob(into, other, DAT_LATE_PIDS_TAG));
	return unite_identities(into, other);
}

struct tcmd_error *edit_share_history(struct dat_meta *to, const struct dat_meta *from)
{
	static const char *const tags[] = { DAT_MODULES_TAG, DAT_IDENTITIES_TAG,
					    DAT_LATE_PIDS_TAG };

	for (size_t i = 0; i < ARRAY_SIZE(tags); i++) {
		dat_meta_remove_blob(to, tags[i]);
		if (dat_meta_blob(from, tags[i]))
			TRY(copy_blob(to, from, tags[i]));
	}
	return NULL;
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

static struct tcmd_error *correct_identities(struct dat_meta *meta, const struct dat_clock *clock)
{
	cleanup_dat_identities struct dat_identities all = {};

	TRY(dat_identities_load(&all, meta));
	vec_for_each(entry, &all.entries) {
		entry->from_ts = correct(clock, entry->from_ts);
		entry->until_ts = correct(clock, entry->until_ts);
	}
	return dat_identities_store(&all, meta);
}

static struct tcmd_error *correct_late_pids(struct dat_meta *meta, const struct dat_clock *clock)
{
	cleanup_buf struct buf blob = {};
	struct dat_late_pid late;

	for (size_t at = 0; dat_meta_next_late_pid(meta, &at, &late);) {
		late.from_ts = correct(clock, late.from_ts);
		dat_late_pid_encode(&late, &blob);
	}
	TRY(buf_error(&blob));
	return blob.len ? dat_meta_set_blob(meta, DAT_LATE_PIDS_TAG, blob.data, blob.len) : NULL;
}

struct tcmd_error *edit_correct_history(struct dat_meta *meta, const struct dat_clock *clock)
{
	cleanup_buf struct buf blob = {};
	struct dat_module_span span;

	TRY(correct_identities(meta, clock));
	TRY(correct_late_pids(meta, clock));
	for (size_t at = 0; dat_meta_next_module_span(meta, &at, &span);) {
		span.from_ts = correct(clock, span.from_ts);
		span.until_ts = correct(clock, span.until_ts);
		dat_module_span_encode(&span, &blob);
	}
	TRY(buf_error(&blob));
	return blob.len ? dat_meta_set_blob(meta, DAT_MODULES_TAG, blob.data, blob.len) : NULL;
}
