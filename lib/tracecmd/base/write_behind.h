/* SPDX-License-Identifier: MIT */
/* Buffers that a worker writes to a file, in order, while the caller fills others. */
#ifndef BASE_WRITE_BEHIND_H
#define BASE_WRITE_BEHIND_H

#include "base/buf.h"
#include "base/pool.h"

struct write_behind {
	struct pool_job job;
	struct pool *pool; /* NULL: the caller writes */
	int fd;
	const char *what;
	struct buf parts[2];
	struct tcmd_error *error;
};

/*
 * Workers take no signals. So they are left only a regular file, and a closed pipe still raises
 * SIGPIPE; past a limit on a file's size, a write may fail without SIGXFSZ.
 */
void write_behind_init(struct write_behind *writer, struct pool *pool, int fd, const char *what);

/* Only after write_behind_finish(), or on zeros. */
void write_behind_deinit(struct write_behind *writer);

/*
 * Has @first and then @second written, and leaves them empty, perhaps with other memory.
 * Return: their own failure, or that of an earlier write.
 */
struct tcmd_error *write_behind_add(struct write_behind *writer, struct buf *first,
				    struct buf *second);

/* Returns once all is written. */
struct tcmd_error *write_behind_finish(struct write_behind *writer);

#endif
