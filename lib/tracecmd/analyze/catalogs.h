/* SPDX-License-Identifier: MIT */
/* The kernels behind a cursor, and what their traces hold. */
#ifndef ANALYZE_CATALOGS_H
#define ANALYZE_CATALOGS_H

#include "base/error.h"
#include "base/vec.h"
#include "cursor/reader.h"
#include "event/catalog.h"

struct catalog_list {
	VEC(const struct tcmd_catalog *) all; /* each once; never empty */
};

/* Release it with vec_deinit(&list->all), even on failure. */
struct tcmd_error *catalog_list_init(struct catalog_list *list, const struct tcmd_cursor *cursor);

/* Where the catalog of @record stands in @list. */
static inline unsigned int catalog_list_index(const struct catalog_list *list,
					      const struct tcmd_record *record)
{
	unsigned int index = 0;

	while (index + 1 < list->all.count && list->all.items[index] != record->buffer->catalog)
		index++;
	return index;
}

/* Whether a buffer of @reader is the text of a latency tracer, which has no records. */
bool holds_latency_text(const struct tcmd_reader *reader);

/* An error if that is so for an input of @cursor, whose answer would be empty. */
struct tcmd_error *refuse_latency_text(const struct tcmd_cursor *cursor);

/* The function that a frame of the user stack @stack lies in, or NULL. */
const char *record_user_symbol(const struct tcmd_record *stack, uint64_t address);

#endif
