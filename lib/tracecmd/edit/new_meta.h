/* SPDX-License-Identifier: MIT */
/*
 * The metadata of an output while it is being edited. Symbols and task names
 * have scopes: number 0 is the file's own, and a merged file has one more for
 * each origin.
 */
#ifndef EDIT_NEW_META_H
#define EDIT_NEW_META_H

#include "base/error.h"
#include "trace-dat/meta/origins.h"

struct new_meta {
	struct dat_meta *meta;
	struct dat_origins origins;
};

/* On failure too, it is to be deinitialised. */
struct tcmd_error *new_meta_init(struct new_meta *new_meta, const struct dat_meta *meta);
/* The same, for less time and memory, where the origins are already loaded. */
struct tcmd_error *new_meta_init_shared(struct new_meta *new_meta, const struct dat_meta *meta,
					const struct dat_origins *origins);
void new_meta_deinit(struct new_meta *new_meta);
#define cleanup_new_meta __attribute__((cleanup(new_meta_deinit)))

static inline size_t new_meta_scope_count(const struct new_meta *new_meta)
{
	return 1 + new_meta->origins.count;
}

static inline struct dat_meta *new_meta_scope(const struct new_meta *new_meta, size_t scope)
{
	return scope ? new_meta->origins.metas[scope - 1] : new_meta->meta;
}

static inline size_t new_meta_scope_of(const struct new_meta *new_meta, const char *buffer)
{
	int origin = dat_origins_find(&new_meta->origins, buffer);

	return origin < 0 ? 0 : (size_t)origin + 1;
}

/* Store the origins in new_meta->meta again. */
struct tcmd_error *new_meta_save(struct new_meta *new_meta);

void edit_remove_instances(struct dat_meta *meta);

/* Append the statistics of one buffer of @from to @to. The top buffer's must come first. */
struct tcmd_error *edit_copy_statistics(const struct dat_meta *from, const char *from_buffer,
					struct dat_meta *to, const char *to_buffer);

/* Make @clock the top buffer's, which decides how times are shown. */
struct tcmd_error *edit_set_clock(struct dat_meta *meta, const char *clock);

/* In a piece that lacks some buffers: the names of all, in order, each ending with a NUL. */
#define EDIT_BUFFER_ORDER_TAG "buffer-order"

#endif
