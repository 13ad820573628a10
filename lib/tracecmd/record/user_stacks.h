/* SPDX-License-Identifier: MIT */
/*
 * Naming the frames of user stacks while the processes that they belong to can
 * still be looked at. The answers are lines as event/user_symbols.h describes.
 */
#ifndef RECORD_USER_STACKS_H
#define RECORD_USER_STACKS_H

#include "base/buf.h"
#include "trace-dat/meta/meta.h"

struct tcmd_catalog;
struct user_stacks;
struct user_symbols;

/*
 * Notes the mappings of the processes that exist, and follows those that come.
 * @catalog is borrowed. So is @live, which may be NULL, and gets each answer at once.
 */
struct tcmd_error *user_stacks_create(const struct tcmd_catalog *catalog, struct user_symbols *live,
				      const struct tcmd_observer *observer,
				      struct user_stacks **ret);

/* Accepts NULL. */
void user_stacks_destroy(struct user_stacks *stacks);

/* Looks up the new addresses in the user_stack records of @pages. Thread-safe. */
void user_stacks_inspect(struct user_stacks *stacks, const struct dat_page_format *format,
			 const void *pages, size_t bytes);

/*
 * Catches up with the kernel's news of mappings, so call it about once a second. If there are
 * new answers, stores them all in @meta and sets *@changed. Safe beside user_stacks_inspect().
 */
struct tcmd_error *user_stacks_save(struct user_stacks *stacks, struct dat_meta *meta,
				    bool *changed);

/* Adds to @meta stock's PROCMAPS option with the code of @pid, which may have ended. */
struct tcmd_error *user_stacks_add_proc_maps(struct user_stacks *stacks, int pid,
					     struct dat_meta *meta);

#endif
