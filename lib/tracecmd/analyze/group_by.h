/* SPDX-License-Identifier: MIT */
/*
 * Groups, found by their keys. A group is any structure whose first member, "key", is a whole
 * number of 64-bit words with no padding. Start from GROUP_BY(type).
 */
#ifndef ANALYZE_GROUP_BY_H
#define ANALYZE_GROUP_BY_H

#include "base/compare.h"
#include "base/pool.h"
#include "base/slab.h"

struct group_by {
	struct slab groups; /* in order of first appearance */
	size_t key_words;
	uint32_t *index; /* 0 for a free slot; at most half full */
	size_t index_slots;
};

#define GROUP_BY(type) \
	((struct group_by){ SLAB_OF(type), sizeof(((type *)NULL)->key) / sizeof(uint64_t) })

void group_by_deinit(struct group_by *groups);

/* Frees the index, which only group_by_get() needs. */
void group_by_close(struct group_by *groups);

/* The group with @key, which is otherwise zero if it is new. NULL without memory. */
void *group_by_get(struct group_by *groups, const void *key);

#define GROUP_BY_BATCH 64

/*
 * Gets the groups of up to GROUP_BY_BATCH @keys. Among very many groups, that is far quicker than
 * waiting for memory twice for each. Return: false without memory.
 */
bool group_by_get_many(struct group_by *groups, const void *keys, size_t count, void **ret);

/* NULL if there is none, or the index has been freed. */
void *group_by_find(const struct group_by *groups, const void *key);

static inline uint64_t key_word(const void *key, size_t index)
{
	uint64_t word;

	memcpy(&word, (const char *)key + index * sizeof(word), sizeof(word));
	return word;
}

static inline bool group_has_key(const struct group_by *groups, const void *group, const void *key)
{
	uint64_t difference = 0;

	for (size_t i = 0; i < groups->key_words; i++)
		difference |= key_word(group, i) ^ key_word(key, i);
	return !difference;
}

/* A word of a key that holds an address. */
static inline void *key_pointer(uint64_t word)
{
	return (void *)(uintptr_t)word;
}

/*
 * The groups' addresses, ending with NULL, for the caller to free; NULL without memory. @compare
 * is given two groups. Equal ones keep their order.
 */
void **group_by_sorted(const struct group_by *groups, int (*compare)(const void *, const void *));
/* With a @pool, a worker sorts half of them, so @compare must change nothing. */
void **group_by_sorted_r(const struct group_by *groups,
			 int (*compare)(const void *, const void *, void *), void *context,
			 struct pool *pool);

#define group_by_for_each(group, by) \
	for (size_t index_ = 0;      \
	     index_ < (by)->groups.count && ((group) = slab_at(&(by)->groups, index_)); index_++)

/*
 * Calls @visit for each group of @sorted, which it frees bit by bit, so that the rows being made can
 * take over its memory. Return: false without memory.
 */
bool group_by_visit(void **sorted, void (*visit)(void *context, const void *group), void *context);

#endif
