/* SPDX-License-Identifier: MIT */
/* Storage for the lists that this module shows to others as a bare pointer and count. */
#ifndef TRACE_DAT_META_LISTS_H
#define TRACE_DAT_META_LISTS_H

#include <stdatomic.h>

#include "base/vec.h"
#include "trace-dat/meta/meta.h"

/* Make room for one more item. The capacity is implied: the next power of two. */
static inline bool dat_list_reserve(void *items_member, size_t count, size_t item_bytes)
{
	size_t cap = count;

	return !powerof2(count) || vec_grow(items_member, &cap, count + 1, item_bytes);
}

/* The spans of a dat_meta never change, so its copies share them. */
struct dat_shared_bytes {
	atomic_size_t references;
	char data[];
};

static inline struct dat_shared_bytes *dat_span_owner(struct dat_span span)
{
	return (void *)((char *)span.data - offsetof(struct dat_shared_bytes, data));
}

/* A copy with a NUL after it, to be freed by dat_span_free(). Its data is NULL on failure. */
static inline struct dat_span dat_span_copy(const void *data, size_t size)
{
	struct dat_shared_bytes *copy = malloc(sizeof(*copy) + size + 1);

	if (!copy)
		return (struct dat_span){};
	atomic_init(&copy->references, 1);
	if (size)
		memcpy(copy->data, data, size);
	copy->data[size] = '\0';
	return (struct dat_span){ copy->data, size };
}

/* Another reference to what dat_span_copy() made. */
static inline struct dat_span dat_span_share(struct dat_span span)
{
	atomic_fetch_add(&dat_span_owner(span)->references, 1);
	return span;
}

static inline void dat_span_free(struct dat_span span)
{
	if (span.data && atomic_fetch_sub(&dat_span_owner(span)->references, 1) == 1)
		free(dat_span_owner(span));
}

static inline bool dat_span_equal(struct dat_span a, struct dat_span b)
{
	return a.size == b.size && (!a.size || memcmp(a.data, b.data, a.size) == 0);
}

#endif
