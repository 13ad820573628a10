// SPDX-License-Identifier: MIT
#include "base/write_behind.h"

#include <sys/stat.h>

#include "base/io.h"

static void write_parts(struct pool_job *job, unsigned int worker)
{
	struct write_behind *writer = container_of(job, struct write_behind, job);

	for (struct buf *part = writer->parts; part < writer->parts + ARRAY_SIZE(writer->parts);
	     part++) {
		if (!writer->error)
			writer->error = io_write(writer->fd, part->data, part->len, writer->what);
		part->len = 0;
	}
}

void write_behind_init(struct write_behind *writer, struct pool *pool, int fd, const char *what)
{
	struct stat status;
	bool is_regular = fstat(fd, &status) == 0 && S_ISREG(status.st_mode);

	*writer = (struct write_behind){ { write_parts }, is_regular ? pool : NULL, fd, what };
}

void write_behind_deinit(struct write_behind *writer)
{
	for (size_t i = 0; i < ARRAY_SIZE(writer->parts); i++)
		buf_deinit(&writer->parts[i]);
}

/* An empty one keeps its memory, or its lack of any. */
static void exchange(struct buf *full, struct buf *spare)
{
	struct buf taken = *full;

	if (!taken.len)
		return;
	*full = *spare;
	*spare = taken;
}

struct tcmd_error *write_behind_add(struct write_behind *writer, struct buf *first,
				    struct buf *second)
{
	TRY(write_behind_finish(writer) ?: buf_error(first) ?: buf_error(second));
	exchange(first, &writer->parts[0]);
	exchange(second, &writer->parts[1]);
	if (writer->pool)
		pool_submit(writer->pool, &writer->job);
	else
		write_parts(&writer->job, 0);
	return NULL;
}

struct tcmd_error *write_behind_finish(struct write_behind *writer)
{
	if (writer->pool)
		pool_wait(writer->pool, &writer->job);
	return take_ptr(writer->error);
}
