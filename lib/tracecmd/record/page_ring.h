/* SPDX-License-Identifier: MIT */
/* The newest pages of each CPU, in memory. Any thread may add; one at a time does the rest. */
#ifndef RECORD_PAGE_RING_H
#define RECORD_PAGE_RING_H

#include "cursor/reader.h"
#include "trace-dat/write/sink.h"

struct page_ring;

struct tcmd_error *page_ring_create(const struct dat_meta *meta, uint64_t cpu_bytes,
				    struct page_ring **ret);
void page_ring_destroy(struct page_ring *ring);

struct tcmd_error *page_ring_add(struct page_ring *ring, const struct dat_sink_chunk *chunk);

/*
 * Leaves each CPU its allowance of what came up to the raw time @raw_ts, and what came later.
 * That too is dropped, oldest first, once a live cursor could not be so far behind.
 */
void page_ring_trim(struct page_ring *ring, uint64_t raw_ts);

/* From when no CPU has had anything dropped, in @reader's time. */
uint64_t page_ring_whole_since(struct page_ring *ring, const struct tcmd_reader *reader);

/* Gives @sink all that is held now, with a mark of loss where some was dropped. */
struct tcmd_error *page_ring_copy(struct page_ring *ring, const struct tcmd_catalog *catalog,
				  int level, struct dat_sink *sink, uint64_t *events);

#endif
