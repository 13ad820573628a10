/* SPDX-License-Identifier: MIT */
/*
 * One thread's memory of the bodies that it has printed lately, each with its label and newline.
 * Most records repeat the fields of a recent one, and copying that one's text is several times
 * quicker than printing it.
 *
 * The texts lie in a ring, where the newest overwrite the oldest. Whether one is found cannot be
 * predicted, so neither finding nor storing branches on it.
 */
#ifndef OUTPUT_REPORT_BODIES_H
#define OUTPUT_REPORT_BODIES_H

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "base/large.h"
#include "base/util.h"
#include "print/print.h"

#define BODY_RING_BYTES_PER_SET 64
#define BODY_LENGTH_BITS 9
#define BODY_MAX_BYTES ((1u << BODY_LENGTH_BITS) - 1)
/* Texts are copied in blocks of this size, and at least two of them. */
#define BODY_BLOCK_BYTES ((size_t)64)
/* A text that was found stays while so many more are stored. */
#define BODY_MOST_STORES 512
/* The oldest bytes of the ring, which those may overwrite. */
#define BODY_DOOMED_BYTES ((size_t)BODY_MOST_STORES * BODY_MAX_BYTES + 2 * BODY_BLOCK_BYTES)

struct body_set {
	uint64_t keys[2];
	uint64_t places[2]; /* what `written` was, above the bits of the length */
};

struct bodies {
	char *sets;
	char *ring; /* a text that begins near its end runs on past it */
	size_t set_mask; /* of the offsets of the sets */
	size_t ring_mask;
	uint64_t written; /* the bytes of all texts so far, after a whole ring of none */
};

static inline size_t bodies_bytes(const struct bodies *bodies)
{
	return bodies->set_mask + sizeof(struct body_set) + bodies->ring_mask + 1 + BODY_MAX_BYTES +
	       2 * BODY_BLOCK_BYTES;
}

/* @ring_bytes is a power of two, and far more than the most stores fill. Return: false without memory. */
static inline bool bodies_init(struct bodies *bodies, size_t ring_bytes)
{
	size_t set_bytes = ring_bytes / BODY_RING_BYTES_PER_SET * sizeof(struct body_set);

	*bodies = (struct bodies){ .set_mask = set_bytes - sizeof(struct body_set),
				   .ring_mask = ring_bytes - 1,
				   .written = ring_bytes };
	bodies->sets = large_table_alloc(bodies_bytes(bodies));
	if (bodies->sets)
		bodies->ring = bodies->sets + set_bytes;
	return bodies->sets;
}

static inline void bodies_deinit(struct bodies *bodies)
{
	large_table_free(bodies->sets, bodies_bytes(bodies));
}

/* It may read and write up to two blocks more. Return: the end of the copy. */
static inline char *body_copy(char *to, const char *text, size_t length)
{
	memcpy(to, text, 2 * BODY_BLOCK_BYTES);
	for (size_t at = 2 * BODY_BLOCK_BYTES; unlikely(at < length); at += BODY_BLOCK_BYTES)
		memcpy(to + at, text + at, BODY_BLOCK_BYTES);
	return to + length;
}

static inline struct body_set *body_set_of(const struct bodies *bodies, uint64_t key)
{
	return (struct body_set *)(void *)(bodies->sets + (key & bodies->set_mask));
}

/*
 * @type tells apart records whose equal fields make different texts. @size is at least
 * PRINT_COMMON_BYTES. Return: the record's key, whose set is on its way.
 */
static inline uint64_t body_expect(const struct bodies *bodies, uint64_t type, const uint8_t *data,
				   size_t size)
{
	uint64_t key = XXH3_64bits(data + PRINT_COMMON_BYTES, size - PRINT_COMMON_BYTES) +
		       type * sizeof(struct body_set);

	__builtin_prefetch(body_set_of(bodies, key));
	return key;
}

/* If so, body_find() is likely to find it. */
static inline bool body_was_stored(const struct bodies *bodies, uint64_t key)
{
	const struct body_set *set = body_set_of(bodies, key);

	return set->keys[0] == key || set->keys[1] == key;
}

/* Return: the length of the text, which is on its way, or 0. */
static inline size_t body_find(const struct bodies *bodies, uint64_t key, const char **text)
{
	const struct body_set *set = body_set_of(bodies, key);
	const uint64_t oldest = bodies->written - bodies->ring_mask + BODY_DOOMED_BYTES;
	const bool way = set->keys[1] == key;
	uint64_t place = set->places[way] & -(uint64_t)(set->keys[way] == key);

	place &= -(uint64_t)(oldest << BODY_LENGTH_BITS < place);
	*text = bodies->ring + (place >> BODY_LENGTH_BITS & bodies->ring_mask);
	__builtin_prefetch(*text);
	__builtin_prefetch(*text + CACHE_LINE_BYTES);
	__builtin_prefetch(*text + 2 * BODY_BLOCK_BYTES - 1);
	return place & BODY_MAX_BYTES;
}

/* It takes the way that has @key, or else the older. @text is read as by body_copy(). */
static inline void body_store(struct bodies *bodies, uint64_t key, const char *text, size_t length)
{
	struct body_set *set = body_set_of(bodies, key);
	unsigned int way =
		(set->keys[1] == key) | ((set->keys[0] != key) & (set->places[1] < set->places[0]));

	if (length > BODY_MAX_BYTES)
		return;
	set->keys[way] = key;
	set->places[way] = bodies->written << BODY_LENGTH_BITS | length;
	body_copy(bodies->ring + (bodies->written & bodies->ring_mask), text, length);
	bodies->written += length;
}

#endif
