/* SPDX-License-Identifier: MIT */
/*
 * A growing array. All zeros is an empty one. Inline only, so cmd/ may use it too.
 *
 *	VEC(struct chunk) chunks = {};
 *
 *	if (!vec_push(&chunks, chunk))
 *		return error_nomem();
 *	vec_for_each(each, &chunks)
 *		total += each->bytes;
 *	vec_deinit(&chunks);
 */
#ifndef BASE_VEC_H
#define BASE_VEC_H

#include <stdlib.h>

#include "base/util.h"

#define VEC(type)                        \
	struct {                         \
		__typeof__(type) *items; \
		size_t count;            \
		size_t cap;              \
	}

/* @items_member is the address of the items pointer, whose type only the macros know. */
static inline bool vec_grow(void *items_member, size_t *cap, size_t wanted, size_t item_bytes)
{
	size_t new_cap = MAX(wanted, MAX(*cap * 2, 8));
	void *items;

	memcpy(&items, items_member, sizeof(items));
	items = reallocarray(items, new_cap, item_bytes);
	if (!items)
		return false;
	memcpy(items_member, &items, sizeof(items));
	*cap = new_cap;
	return true;
}

/* Make room for @wanted items in all. False if memory ran out. */
#define vec_reserve(vec, wanted)   \
	((wanted) <= (vec)->cap || \
	 vec_grow(&(vec)->items, &(vec)->cap, wanted, sizeof(*(vec)->items)))

/* Append a copy of the item. False if memory ran out. */
#define vec_push(vec, ...)                     \
	(vec_reserve(vec, (vec)->count + 1) && \
	 ((vec)->items[(vec)->count] = (__VA_ARGS__), ++(vec)->count))

/* Append a zeroed item and return its address, or NULL if memory ran out. */
#define vec_add(vec)                                                                 \
	((__typeof__((vec)->items))(vec_reserve(vec, (vec)->count + 1) ?             \
					    memset(&(vec)->items[(vec)->count++], 0, \
						   sizeof(*(vec)->items)) :          \
					    NULL))

#define vec_for_each(item, vec)                              \
	for (__typeof__(*(vec)->items) *item = (vec)->items; \
	     item && item < (vec)->items + (vec)->count; item++)

#define vec_deinit(vec) \
	(free((void *)(vec)->items), (vec)->items = NULL, (void)((vec)->count = (vec)->cap = 0))

#endif
