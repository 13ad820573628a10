/* SPDX-License-Identifier: MIT */
/*
 * The metadata of an output while it is being edited. Symbols and task names
 * have scopes: number 0 is the file's own, and a merged file has one more for
 * each origin.
 */
#ifndef EDIT_DRAFT_H
#define EDIT_DRAFT_H

#include "base/error.h"
#include "trace-dat/meta/origins.h"

struct draft {
	struct dat_meta *meta;
	struct dat_origins origins;
};

/* On failure too, the draft is to be deinitialised. */
struct tcmd_error *draft_init(struct draft *draft, const struct dat_meta *meta);
/* The same, for less time and memory, where the origins are already loaded. */
struct tcmd_error *draft_init_shared(struct draft *draft, const struct dat_meta *meta,
				     const struct dat_origins *origins);
void draft_deinit(struct draft *draft);
#define cleanup_draft __attribute__((cleanup(draft_deinit)))

static inline size_t draft_scope_count(const struct draft *draft)
{
	return 1 + draft->origins.count;
}

static inline struct dat_meta *draft_scope(const struct draft *draft, size_t scope)
{
	return scope ? draft->origins.metas[scope - 1] : draft->meta;
}

static inline size_t draft_scope_of(const struct draft *draft, const char *buffer)
{
	int origin = dat_origins_find(&draft->origins, buffer);

	return origin < 0 ? 0 : (size_t)origin + 1;
}

/* Store the origins in draft->meta again. */
struct tcmd_error *draft_save(struct draft *draft);

void edit_remove_instances(struct dat_meta *meta);

/* Append the statistics of one buffer of @from to @to. The top buffer's must come first. */
struct tcmd_error *edit_copy_statistics(const struct dat_meta *from, const char *from_buffer,
					struct dat_meta *to, const char *to_buffer);

/* Make @clock the top buffer's, which decides how times are shown. */
struct tcmd_error *edit_set_clock(struct dat_meta *meta, const char *clock);

/* In a piece that lacks some buffers: the names of all, in order, each ending with a NUL. */
#define EDIT_BUFFER_ORDER_TAG "buffer-order"

#endif
