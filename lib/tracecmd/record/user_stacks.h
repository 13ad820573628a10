/* SPDX-License-Identifier: MIT */
/*
 * Making user stacks true while their processes can still be looked at. The kernel follows
 * frame pointers for up to eight frames, whatever they lead to. Here its stack is cut where it
 * leaves the code, a profile's is replaced by an unwound one, and the frames get their names.
 *
 * A thread keeps up with the kernel's news of mappings and with the profile's samples.
 * Every call is thread-safe, and is to be made without borrowed rights.
 */
#ifndef RECORD_USER_STACKS_H
#define RECORD_USER_STACKS_H

#include "base/buf.h"
#include "trace-dat/meta/meta.h"
#include "trace-dat/page/builder.h"

struct session;
struct tcmd_catalog;
struct user_stacks;
struct user_symbols;

/* Everything is borrowed. */
struct user_stacks_opts {
	struct session *session;
	const struct tcmd_catalog *catalog;
	struct user_symbols *live; /* gets each name at once; may be NULL */
	const struct tcmd_observer *observer;
	uint64_t sample_period_ns; /* of the profile; 0: there is none */
};

/* How many descriptors it may have open, besides one for each buffer. */
size_t user_stacks_descriptors(unsigned int nr_cpus);

/* Notes the mappings of the processes that exist, and follows those that come. */
struct tcmd_error *user_stacks_create(const struct user_stacks_opts *opts,
				      struct user_stacks **ret);

/* These two accept NULL. */
void user_stacks_destroy(struct user_stacks *stacks);

/* Whether it has the profile's timers, which user_stacks_start_sampling() then starts. */
bool user_stacks_unwinds(const struct user_stacks *stacks);
struct tcmd_error *user_stacks_start_sampling(struct user_stacks *stacks);

/*
 * Adds the records of @pages to @out, with each user_stack rewritten, and flushes it.
 * If none needs it, @out stays empty. A CPU's pages must come in order.
 */
struct tcmd_error *user_stacks_rewrite(struct user_stacks *stacks, uint32_t buffer, uint32_t cpu,
				       const void *pages, size_t bytes, struct dat_builder *out);

/* If there are new names, stores them all in @meta and sets *@changed. Call it now and then. */
struct tcmd_error *user_stacks_save(struct user_stacks *stacks, struct dat_meta *meta,
				    bool *changed);

/* Adds to @meta stock's PROCMAPS option with the code of @pid, which may have ended. */
struct tcmd_error *user_stacks_add_proc_maps(struct user_stacks *stacks, int pid,
					     struct dat_meta *meta);

#endif
