// SPDX-License-Identifier: MIT
#include "kernel-agent/reader.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <string.h>
#include <sys/uio.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "base/cleanup.h"
#include "base/error.h"
#include "base/util.h"

#define PAGE_COMMIT_OFFSET 8
#define COMMIT_LENGTH_MASK ((1u << 27) - 1)

/*
 * Old kernels refuse to splice past a page that was read in part, so the first
 * read may only finish that page. More than two in a row would chase new events for ever.
 * A page that was left early for a large event looks like a tail, but the next one then does not.
 */
#define TAILS_PER_FLUSH 2

/* After a round of this many pages, the few partial ones that reading adds do not matter. */
#define BULK_PAGES 64

/* More would save system calls, but each one past the last full page may be nearly empty. */
#define PAGES_PER_READ 16

struct tcmd_error *kagent_pipe_open(struct kagent_pipe *pipe, size_t wanted_bytes)
{
	*pipe = (struct kagent_pipe){ .fds = { -1, -1 } };
	if (pipe2(pipe->fds, O_CLOEXEC | O_NONBLOCK))
		return error_from_errno(errno, "create a pipe for the CPUs' buffers");

	/* Users other than root have a budget of pipe memory, and may keep a smaller pipe. */
	fcntl(pipe->fds[1], F_SETPIPE_SZ, (int)wanted_bytes);

	int granted = fcntl(pipe->fds[1], F_GETPIPE_SZ);

	pipe->capacity_bytes = granted > 0 ? granted : 0;
	return NULL;
}

void kagent_pipe_close(struct kagent_pipe *pipe)
{
	close_at_exit(&pipe->fds[0]);
	close_at_exit(&pipe->fds[1]);
}

static bool is_ring_buffer(int fd)
{
	struct statfs fs;

	return !fstatfs(fd, &fs) && (fs.f_type == TRACEFS_MAGIC || fs.f_type == DEBUGFS_MAGIC);
}

struct tcmd_error *kagent_reader_init(struct kagent_reader *reader,
				      const struct kagent_source *source, unsigned int long_bytes)
{
	*reader = (struct kagent_reader){
		.fd = source->fd,
		.page_bytes = source->page_bytes,
		.long_bytes = long_bytes,
		.ring_buffer = is_ring_buffer(source->fd),
		.can_splice = true,
	};

	int flags = fcntl(source->fd, F_GETFL);

	if (flags < 0 || fcntl(source->fd, F_SETFL, flags | O_NONBLOCK))
		return error_from_errno(errno, "prepare a CPU's buffer for reading");
	return NULL;
}

void kagent_reader_begin(struct kagent_reader *reader, bool tails)
{
	if (!reader->tails)
		reader->busy = reader->round_bytes >= (uint64_t)BULK_PAGES * reader->page_bytes;
	reader->in_bulk = reader->busy;
	reader->tails = tails;
	reader->round_bytes = 0;
	reader->tails_left = tails ? TAILS_PER_FLUSH : !reader->can_splice;
}

static uint64_t load_long(const struct kagent_reader *reader, const char *at)
{
	uint64_t wide;
	uint32_t narrow;

	if (reader->long_bytes == sizeof(wide)) {
		memcpy(&wide, at, sizeof(wide));
		return wide;
	}
	memcpy(&narrow, at, sizeof(narrow));
	return narrow;
}

static bool is_tail(const struct kagent_reader *reader, const char *page)
{
	uint64_t commit = load_long(reader, page + PAGE_COMMIT_OFFSET);

	return (commit & COMMIT_LENGTH_MASK) < reader->page_bytes / 2;
}

/* Whether a result of read() or splice() only says that there is nothing now. */
static bool is_dry(const struct kagent_reader *reader, ssize_t result)
{
	/* ENODEV is a CPU that has never been online, and may yet be. */
	return result < 0 ? errno == EAGAIN || errno == EINTR || errno == ENODEV :
			    !result && reader->ring_buffer;
}

/* The kernel gives one page for each part of a readv(). */
static ssize_t read_in_bulk(struct kagent_reader *reader, char *pages, size_t room_bytes)
{
	struct iovec parts[PAGES_PER_READ];
	size_t count = MIN(room_bytes / reader->page_bytes, PAGES_PER_READ);

	for (size_t i = 0; i < count; i++)
		parts[i] = (struct iovec){ pages + i * reader->page_bytes, reader->page_bytes };

	ssize_t got = readv(reader->fd, parts, (int)count);

	reader->in_bulk = got == (ssize_t)(count * reader->page_bytes) &&
			  !is_tail(reader, parts[count - 1].iov_base);
	return got;
}

/*
 * Never asks for more than the pipe holds: kernels before 5.9 take the pages
 * out of the ring buffer first and drop those that do not fit.
 */
static ssize_t splice_pages(struct kagent_reader *reader, const struct kagent_pipe *pipe,
			    size_t room_bytes)
{
	size_t bytes = MIN(room_bytes, pipe->capacity_bytes);
	ssize_t moved = 0;

	bytes -= bytes % reader->page_bytes;
	if (bytes)
		moved = splice(reader->fd, NULL, pipe->fds[1], NULL, bytes,
			       SPLICE_F_MOVE | SPLICE_F_NONBLOCK);

	/* If the source itself is broken, read() will say so too. */
	if (!bytes || (moved < 0 && !is_dry(reader, moved))) {
		reader->can_splice = false;
		reader->tails_left = MAX(reader->tails_left, 1);
	}
	return moved;
}

/* Returns as read() does. */
static ssize_t read_ring_buffer(struct kagent_reader *reader, const struct kagent_pipe *pipe,
				char *pages, size_t room_bytes)
{
	if (reader->in_bulk && room_bytes >= reader->page_bytes)
		return read_in_bulk(reader, pages, room_bytes);

	ssize_t got = reader->can_splice ? splice_pages(reader, pipe, room_bytes) : 0;

	if (got > 0)
		return read(pipe->fds[0], pages, got);
	if (!reader->tails_left)
		return 0;
	got = read(reader->fd, pages, MIN(room_bytes, reader->page_bytes));
	if (got != (ssize_t)reader->page_bytes)
		return got;
	if (is_tail(reader, pages))
		reader->tails_left--;
	else if (reader->tails)
		reader->tails_left = TAILS_PER_FLUSH;
	return got;
}

struct kagent_fill kagent_reader_fill(struct kagent_reader *reader, const struct kagent_pipe *pipe,
				      void *pages, size_t room_bytes)
{
	struct kagent_fill fill = { .flow = KAGENT_FLOW_MORE };

	while (fill.bytes < room_bytes) {
		char *at = (char *)pages + fill.bytes;
		size_t left_bytes = room_bytes - fill.bytes;
		ssize_t got = reader->ring_buffer ? read_ring_buffer(reader, pipe, at, left_bytes) :
						    read(reader->fd, at, left_bytes);

		if (got <= 0) {
			bool dry = is_dry(reader, got);

			fill.flow = dry ? KAGENT_FLOW_DRY : KAGENT_FLOW_ENDED;
			fill.error = dry || !got ? 0 : errno;
			break;
		}
		fill.bytes += got;
	}
	reader->round_bytes += fill.bytes;
	return fill;
}
