/* SPDX-License-Identifier: MIT */
/* Storage for the lists that this module shows to others as a bare pointer and count. */
#ifndef TRACE_DAT_META_LISTS_H
#define TRACE_DAT_META_LISTS_H

#include "base/vec.h"
#include "trace-dat/meta/meta.h"

/* Make room for one more item. The capacity is implied: the next power of two. */
static inline bool dat_list_reserve(void *items_member, size_t count, size_t item_bytes)
{
	size_t cap = count;

	return !powerof2(count) || vec_grow(items_member, &cap, count + 1, item_bytes);
}

/*
 * A copy with a NUL after it, to be freed by dat_span_free(). Its data is NULL on failure.
 * The spans of a dat_meta never change, so equal ones are stored once.
 */
struct dat_span dat_span_copy(const void *data, size_t size);

/* Another reference to what dat_span_copy() made. */
struct dat_span dat_span_share(struct dat_span span);
void dat_span_free(struct dat_span span);

static inline struct dat_format dat_format_share(struct dat_format format)
{
	dat_span_share((struct dat_span){ format.system });
	dat_span_share(format.text);
	return format;
}

static inline void dat_format_free(struct dat_format format)
{
	dat_span_free((struct dat_span){ format.system });
	dat_span_free(format.text);
}

static inline bool dat_span_equal(struct dat_span a, struct dat_span b)
{
	return a.size == b.size && (!a.size || memcmp(a.data, b.data, a.size) == 0);
}

#endif
