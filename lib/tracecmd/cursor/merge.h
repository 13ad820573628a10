/* SPDX-License-Identifier: MIT */
/*
 * A tournament tree: which of many streams has the smallest key. Of equal keys the lowest stream
 * wins. An update costs one branch-free step per level, whatever the order of the keys.
 */
#ifndef CURSOR_MERGE_H
#define CURSOR_MERGE_H

#include <stdlib.h>

#include "base/util.h"

/* Below UINT64_MAX, which leaves room for the addition that settles ties. */
#define MERGE_KEY_NONE (UINT64_MAX - 1)
#define MERGE_KEY_MAX (UINT64_MAX - 2)

struct merge_node {
	uint64_t key;
	size_t stream;
};

static inline bool merge_precedes(struct merge_node a, struct merge_node b)
{
	return a.key < b.key || (a.key == b.key && a.stream < b.stream);
}

struct merge {
	struct merge_node *nodes; /* [1] is the root, and the leaves start at [leaf_count] */
	size_t leaf_count;
};

/* Every key starts as MERGE_KEY_NONE. Return: false without memory. */
static inline bool merge_init(struct merge *merge, size_t stream_count)
{
	for (merge->leaf_count = 1; merge->leaf_count < stream_count;)
		merge->leaf_count *= 2;
	merge->nodes = calloc(2 * merge->leaf_count, sizeof(*merge->nodes));
	for (size_t i = 0; merge->nodes && i < 2 * merge->leaf_count; i++)
		merge->nodes[i].key = MERGE_KEY_NONE;
	return merge->nodes;
}

static inline void merge_deinit(struct merge *merge)
{
	free(merge->nodes);
}

static inline struct merge_node merge_winner(const struct merge *merge)
{
	return merge->nodes[1];
}

static inline uint64_t merge_key(const struct merge *merge, size_t stream)
{
	return merge->nodes[merge->leaf_count + stream].key;
}

/* The highest key with which the winner would still win. */
static inline uint64_t merge_winner_limit(const struct merge *merge)
{
	uint64_t limit = MERGE_KEY_MAX;

	for (size_t at = merge->leaf_count + merge_winner(merge).stream; at > 1; at /= 2)
		limit = MIN(limit, merge->nodes[at ^ 1].key - (at & 1));
	return limit;
}

static inline void merge_update(struct merge *merge, size_t stream, uint64_t key)
{
	struct merge_node *nodes = merge->nodes;
	size_t at = merge->leaf_count + stream;

	for (; at > 1; at /= 2) {
		struct merge_node rival = nodes[at ^ 1];
		uint64_t beaten = -(uint64_t)(rival.key < key + (at & 1));

		nodes[at] = (struct merge_node){ key, stream };
		key = MIN(key, rival.key);
		stream ^= (stream ^ rival.stream) & (size_t)beaten;
	}
	nodes[1] = (struct merge_node){ key, stream };
}

#endif
