/* SPDX-License-Identifier: MIT */
/* The numbers of what was written lately, by its hash. What has been pushed out is written again. */
#ifndef TIMELINE_HTML_RECENT_H
#define TIMELINE_HTML_RECENT_H

#include "base/varint.h"

#define RECENT_BITS 16

/* All zeros is a new one. */
struct recent {
	uint32_t count;
	struct recent_entry {
		uint64_t hash;
		uint32_t number; /* from 1 */
		uint32_t note; /* the caller's; 0 at first */
	} entries[1 << RECENT_BITS];
};

static inline struct recent_entry *recent_place(struct recent *recent, uint64_t hash)
{
	return &recent->entries[hash >> (64 - RECENT_BITS)];
}

/* Appends the number of @hash to @out, or 0 if it takes the next new one. */
static inline struct recent_entry *recent_add(struct recent *recent, uint64_t hash, struct buf *out,
					      bool *ret_new)
{
	struct recent_entry *entry = recent_place(recent, hash);

	*ret_new = entry->hash != hash || !entry->number;
	buf_add_varint(out, *ret_new ? 0 : entry->number);
	if (*ret_new)
		*entry = (struct recent_entry){ hash, ++recent->count };
	return entry;
}

#endif
