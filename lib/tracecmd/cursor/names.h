/* SPDX-License-Identifier: MIT */
/*
 * The task names that a chunk teaches, as the index stores them. With these a cursor that skips
 * the chunk still learns each name at the very moment when it would have read it.
 *
 * There is one entry per pid, in the order of the records: how far the chunk's highest raw
 * timestamp has risen since the previous entry (from 0), the pid, and the name's length, each as
 * an unsigned LEB128 number; then the name.
 */
#ifndef CURSOR_NAMES_H
#define CURSOR_NAMES_H

#include "base/buf.h"
#include "base/bytes.h"
#include "trace-dat/read/file.h"

/*
 * Appends to @names what @pages teach. @catalog is the const struct tcmd_catalog of their buffer.
 * It is a dat_names_fn, and thread-safe.
 */
struct tcmd_error *names_summarise(void *catalog, const struct dat_pages *pages, struct buf *names);

struct name_entry {
	uint64_t raw_ts; /* zero it before reading a chunk's first entry */
	int32_t pid;
	const char *text; /* not NUL-terminated */
	size_t length;
};

/* Steps @entry on. Return: false at the end, or at a malformed entry. */
bool names_next(struct bytes *in, struct name_entry *entry);

#endif
