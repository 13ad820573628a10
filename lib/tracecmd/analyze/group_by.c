// SPDX-License-Identifier: MIT
#include "analyze/group_by.h"

/* Fewer are sorted before a worker would wake. */
#define LEAST_SHARED_SORT 4096

void group_by_close(struct group_by *groups)
{
	free(groups->index);
	groups->index = NULL;
	groups->index_slots = 0;
}

void group_by_deinit(struct group_by *groups)
{
	slab_deinit(&groups->groups);
	group_by_close(groups);
}

static inline uint32_t hash_of(const struct group_by *groups, const void *key)
{
	uint64_t hash = 0;

	for (size_t i = 0; i < groups->key_words; i++)
		hash = (hash ^ hash >> 32 ^ key_word(key, i)) * 0x9e3779b97f4a7c15ULL;
	return (uint32_t)((hash ^ hash >> 29) * 0xbf58476d1ce4e5b9ULL >> 32);
}

/*
 * A slot has a group's number, from 1, in the bits of this mask. The rest are those of its hash, which
 * spares a look at nearly all groups but the right one.
 */
static inline uint32_t mask_of(const struct group_by *groups)
{
	return (uint32_t)groups->index_slots - 1;
}

static inline void *group_in(const struct group_by *groups, uint32_t slot)
{
	return slot ? slab_at(&groups->groups, (slot & mask_of(groups)) - 1) : NULL;
}

/* The first slot from @at on that is free, or may hold a key with @hash. */
static inline uint32_t next_candidate(const struct group_by *groups, uint32_t hash, uint32_t at)
{
	uint32_t mask = mask_of(groups);

	while (groups->index[at & mask] && (groups->index[at & mask] ^ hash) & ~mask)
		at++;
	return at & mask;
}

/* The slot that holds @key, or else the free one where it belongs. */
static inline uint32_t *find_slot(const struct group_by *groups, const void *key, uint32_t hash)
{
	uint32_t at = next_candidate(groups, hash, hash);

	while (groups->index[at] &&
	       !group_has_key(groups, group_in(groups, groups->index[at]), key))
		at = next_candidate(groups, hash, at + 1);
	return &groups->index[at];
}

static inline uint32_t slot_for(const struct group_by *groups, uint32_t hash, size_t number)
{
	return (hash & ~mask_of(groups)) | (uint32_t)number;
}

static bool grow(struct group_by *groups)
{
	size_t slots = 64;

	while (slots <= 2 * groups->groups.count)
		slots *= 2;
	group_by_close(groups);

	uint32_t *index = slots <= UINT32_MAX ? calloc(slots, sizeof(*index)) : NULL;

	if (!index)
		return false;
	groups->index = index;
	groups->index_slots = slots;
	for (size_t i = 0; i < groups->groups.count; i++) {
		const void *group = slab_at(&groups->groups, i);
		uint32_t hash = hash_of(groups, group);

		*find_slot(groups, group, hash) = slot_for(groups, hash, i + 1);
	}
	return true;
}

static inline void *get(struct group_by *groups, const void *key, uint32_t hash)
{
	if (unlikely(2 * groups->groups.count >= groups->index_slots) && !grow(groups))
		return NULL;

	uint32_t *slot = find_slot(groups, key, hash);

	if (likely(*slot))
		return group_in(groups, *slot);

	void *group = slab_alloc(&groups->groups);

	if (!group)
		return NULL;
	*slot = slot_for(groups, hash, groups->groups.count);
	return memcpy(group, key, groups->key_words * sizeof(uint64_t));
}

void *group_by_get(struct group_by *groups, const void *key)
{
	return get(groups, key, hash_of(groups, key));
}

static HOT bool get_many(struct group_by *groups, size_t key_words, const uint64_t *words,
			 size_t count, void **ret)
{
	/* A copy stays in registers, but knows nothing of the groups that are added at the end. */
	struct group_by known = *groups;
	uint32_t hashes[GROUP_BY_BATCH];

	known.key_words = key_words;
	for (size_t i = 0; i < count; i++) {
		hashes[i] = hash_of(&known, words + i * key_words);
		__builtin_prefetch(&known.index[hashes[i] & mask_of(&known)]);
	}
	for (size_t i = 0; i < count; i++) {
		ret[i] =
			group_in(&known, known.index[next_candidate(&known, hashes[i], hashes[i])]);
		__builtin_prefetch(ret[i]);
	}
	for (size_t i = 0; i < count; i++, words += key_words) {
		if (likely(ret[i] && group_has_key(&known, ret[i], words)))
			continue;
		if (!(ret[i] = get(groups, words, hashes[i])))
			return false;
	}
	return true;
}

bool group_by_get_many(struct group_by *groups, const void *keys, size_t count, void **ret)
{
	if (!groups->index && !grow(groups))
		return false;
	/* As a constant, the usual length of a key makes its loops vanish. */
	return groups->key_words == 2 ? get_many(groups, 2, keys, count, ret) :
					get_many(groups, groups->key_words, keys, count, ret);
}

void *group_by_find(const struct group_by *groups, const void *key)
{
	return groups->index ? group_in(groups, *find_slot(groups, key, hash_of(groups, key))) :
			       NULL;
}

struct ordering {
	const struct slab *groups;
	int (*compare)(const void *, const void *);
	int (*compare_r)(const void *, const void *, void *);
	void *context;
	struct pool *pool;
};

static int compare_numbers(const void *a, const void *b, void *context)
{
	const struct ordering *ordering = context;
	uintptr_t first = (uintptr_t) * (void *const *)a, second = (uintptr_t) * (void *const *)b;
	const void *x = slab_at(ordering->groups, first), *y = slab_at(ordering->groups, second);
	int order = ordering->compare ? ordering->compare(x, y) :
					ordering->compare_r(x, y, ordering->context);

	return order ?: ascending(first, second);
}

struct half {
	struct pool_job job;
	struct ordering *ordering;
	void **at, **end;
};

static void sort_half(struct pool_job *job, unsigned int worker)
{
	struct half *half = container_of(job, struct half, job);

	qsort_r(half->at, (size_t)(half->end - half->at), sizeof(*half->at), compare_numbers,
		half->ordering);
}

/* Return: false without memory. */
static bool sort_on_two_threads(struct ordering *ordering, void **all, size_t count)
{
	cleanup_free void **copy = reallocarray(NULL, count / 2, sizeof(*all));

	if (!copy)
		return false;
	memcpy(copy, all, count / 2 * sizeof(*all));

	struct half low = { { sort_half }, ordering, copy, copy + count / 2 };
	struct half high = { {}, ordering, all + count / 2, all + count };

	pool_submit(ordering->pool, &low.job);
	sort_half(&high.job, 0);
	pool_wait(ordering->pool, &low.job);
	while (low.at < low.end) {
		bool is_high = high.at < high.end && compare_numbers(high.at, low.at, ordering) < 0;

		*all++ = is_high ? *high.at++ : *low.at++;
	}
	return true;
}

static void **sort(struct ordering ordering)
{
	size_t count = ordering.groups->count;
	void **all = calloc(count + 1, sizeof(*all));

	if (!all)
		return NULL;
	for (uintptr_t i = 0; i < count; i++)
		all[i] = (void *)i;
	if (!ordering.pool || count < LEAST_SHARED_SORT ||
	    !sort_on_two_threads(&ordering, all, count))
		qsort_r(all, count, sizeof(*all), compare_numbers, &ordering);
	for (size_t i = 0; i < count; i++)
		all[i] = slab_at(ordering.groups, (uintptr_t)all[i]);
	return all;
}

void **group_by_sorted(const struct group_by *groups, int (*compare)(const void *, const void *))
{
	return sort((struct ordering){ &groups->groups, compare });
}

void **group_by_sorted_r(const struct group_by *groups,
			 int (*compare)(const void *, const void *, void *), void *context,
			 struct pool *pool)
{
	return sort((struct ordering){ &groups->groups, NULL, compare, context, pool });
}

bool group_by_visit(void **sorted, void (*visit)(void *context, const void *group), void *context)
{
	struct slab queue = SLAB_OF(void *);
	bool is_whole = sorted;

	for (size_t i = 0; is_whole && sorted[i]; i++) {
		void **place = slab_alloc(&queue);

		if (place)
			*place = sorted[i];
		is_whole = place;
	}
	free((void *)sorted);
	for (size_t i = 0; is_whole && i < queue.count; i++) {
		visit(context, *(void **)slab_at(&queue, i));
		slab_release_behind(&queue, i);
	}
	slab_deinit(&queue);
	return is_whole;
}
