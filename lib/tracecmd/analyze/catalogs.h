/* SPDX-License-Identifier: MIT */
/* What every analysis needs: the kernels behind a cursor, and fields that may be absent. */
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

/* The field @name of the event @event, or NULL. */
const struct tcmd_field *catalog_field(const struct tcmd_catalog *catalog, const char *event,
				       const char *name);

static inline bool record_is_stack(const struct tcmd_record *record)
{
	return record->event && (record->event->role == EVENT_ROLE_KERNEL_STACK ||
				 record->event->role == EVENT_ROLE_USER_STACK);
}

/* The function that a frame of the user stack @stack lies in, or NULL. */
const char *record_user_symbol(const struct tcmd_record *stack, uint64_t address);

#endif
