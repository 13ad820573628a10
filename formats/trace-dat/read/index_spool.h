/* SPDX-License-Identifier: MIT */
/*
 * A large index is unpacked into a nameless file, and mapped from there. Pointers into it always
 * stay good, but its pages are given back as it is read, so that memory does not grow with the trace.
 */
#ifndef TRACE_DAT_READ_INDEX_SPOOL_H
#define TRACE_DAT_READ_INDEX_SPOOL_H

#include <stdatomic.h>

#include "base/util.h"

/* An index of more than this is spooled. */
#define DAT_HELD_INDEX_BYTES (8u << 20)

struct dat_index_spool {
	void *data; /* NULL if there is none */
	size_t bytes;
	void *summaries; /* in a second such file */
	size_t summaries_bytes;
	atomic_uint uses;
};

/* Where an index section's entries are stored. */
struct dat_stored_index {
	int fd;
	uint64_t offset, stored_bytes, plain_bytes;
	bool is_compressed; /* by zstd */
};

/* Sets ret->data, if it can. */
void dat_index_spool_create(const struct dat_stored_index *stored, struct dat_index_spool *ret);

/* Sets spool->summaries to @bytes of zeros, if it can. */
void dat_index_spool_add_summaries(struct dat_index_spool *spool, size_t bytes);
void dat_index_spool_deinit(struct dat_index_spool *spool);

/* To be called for each entry that is read, by any thread. */
void dat_index_spool_use(struct dat_index_spool *spool);

#endif
