/* SPDX-License-Identifier: MIT */
/* Copies of records on their way to another thread, laid end to end in a struct buf. */
#ifndef ARROW_ROW_BUFFER_H
#define ARROW_ROW_BUFFER_H

#include "base/buf.h"
#include "cursor/reader.h"

/* Its pointers last as long as the cursor that gave the record. */
struct row {
	uint64_t seq;
	uint64_t ts;
	uint64_t raw_ts; /* which module an address is in depends on it */
	const char *comm;
	const char *buffer;
	const struct tcmd_event *event; /* in the catalog of its own buffer */
	uint32_t cpu;
	int32_t pid;
	uint32_t size;
	uint32_t table; /* the index of its table_event() */
	char data[];
};

static inline size_t row_bytes(uint32_t size)
{
	return roundup(sizeof(struct row) + size, 8);
}

/*
 * A row buffer is in the cache of the core that last had it, and a row's size must arrive before the
 * next row can be found. So ask early for as much as a usual row takes, some way beyond @at.
 * GCC drops a call that only prefetches, unless it is inlined first.
 */
static inline __attribute__((always_inline)) void row_buffer_prefetch(const struct buf *rows,
								      size_t at)
{
	const size_t ahead = 2 * KIB, line = 64, lines = 3;

	if (unlikely(at + ahead + lines * line > rows->cap))
		return;
	for (size_t i = 0; i < lines; i++)
		__builtin_prefetch(rows->data + at + ahead + i * line);
}

static inline void row_buffer_add(struct buf *rows, const struct tcmd_record *record, uint64_t seq,
				  uint32_t table)
{
	struct row *row = (struct row *)buf_reserve(rows, row_bytes(record->size));

	if (unlikely(!row))
		return;
	row_buffer_prefetch(rows, rows->len);
	*row = (struct row){ seq,	   record->ts,		 record->raw_ts,
			     record->comm, record->buffer->name, record->event,
			     record->cpu,  record->pid,		 record->size,
			     table };
	memcpy(row->data, record->data, record->size);
	rows->len += row_bytes(record->size);
}

#endif
