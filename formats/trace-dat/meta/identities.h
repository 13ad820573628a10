/* SPDX-License-Identifier: MIT */
/* The blob that says who had each pid when: its process, parent, cgroup and namespace pid. */
#ifndef TRACE_DAT_META_IDENTITIES_H
#define TRACE_DAT_META_IDENTITIES_H

#include "base/intern.h"
#include "base/vec.h"
#include "trace-dat/meta/options.h"

#define DAT_IDENTITIES_TAG "task-identities"
#define DAT_MAX_IDENTITIES (1U << 22)

/* What held for one pid from a raw time until before another. Any 0 but a time is unknown. */
struct dat_identity {
	uint64_t from_ts, until_ts; /* 0 and DAT_TO_THE_END are no bound */
	int32_t pid, tgid, ppid, ns_pid;
	uint32_t cgroup; /* a text's number */
	uint32_t name : 31; /* likewise: the process's last, in the entries of its first thread */
	bool continues : 1; /* the pid's entry before it is of the same task */
};

/* All zeros is an empty one. */
struct dat_identities {
	VEC(struct dat_identity) entries;
	VEC(const char *) texts; /* number 1 is the first; they last as long as the list */
	struct interned pool;
	struct map numbers; /* by a text's address */
	bool failed; /* memory ran out */
};

void dat_identities_deinit(struct dat_identities *list);
#define cleanup_dat_identities __attribute__((cleanup(dat_identities_deinit)))

/* The number of @text, which is copied if it is new. 0 if it is empty, or memory ran out. */
uint32_t dat_identities_number(struct dat_identities *list, const char *text, size_t length);

/* NULL for the number 0. */
static inline const char *dat_identities_text(const struct dat_identities *list, uint32_t number)
{
	return number ? list->texts.items[number - 1] : NULL;
}

/* Adds the entries that @meta has, up to any that is malformed, which is an error. */
struct tcmd_error *dat_identities_load(struct dat_identities *list, const struct dat_meta *meta);

/* Replaces the blob by the entries and the texts that they use. */
struct tcmd_error *dat_identities_store(const struct dat_identities *list, struct dat_meta *meta);

/* By pid, and then by start. */
int dat_identities_compare(const void *a, const void *b);

/* Puts the entries in that order, and ends each where the next of its pid starts, if not before. */
void dat_identities_sort(struct dat_identities *list);

#endif
