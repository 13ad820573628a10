// SPDX-License-Identifier: MIT
#include "kernel-agent/conduit.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "base/error.h"

/* The kernel wakes a reader when half of its buffer, 1.4 MB by default, is full. */
#define PIPE_BYTES (1024 * 1024)

#define PAGE_COMMIT_OFFSET 8
#define COMMIT_LENGTH_MASK ((1u << 27) - 1)

/*
 * Old kernels refuse to splice past a page that was read in part, so the first
 * read may only finish that page. More than two would chase new events for ever.
 */
#define TAILS_PER_FLUSH 2

static bool is_ring_buffer(int fd)
{
	struct statfs fs;

	return !fstatfs(fd, &fs) && (fs.f_type == TRACEFS_MAGIC || fs.f_type == DEBUGFS_MAGIC);
}

/* Users other than root have a budget of pipe memory, so take the most that is granted. */
static size_t grow_pipe(int fd, size_t wanted_bytes)
{
	int granted = fcntl(fd, F_GETPIPE_SZ);

	for (size_t bytes = wanted_bytes; granted > 0 && bytes > (size_t)granted; bytes /= 2) {
		int grown = fcntl(fd, F_SETPIPE_SZ, (int)bytes);

		if (grown > 0)
			return grown;
	}
	return granted > 0 ? granted : 0;
}

struct tcmd_error *kagent_conduit_open(struct kagent_conduit *conduit,
				       const struct kagent_source *source,
				       const struct kagent_opts *opts)
{
	*conduit = (struct kagent_conduit){
		.source_fd = source->fd,
		.pipe_fds = { -1, -1 },
		.page_bytes = source->page_bytes,
		.long_bytes = opts->long_bytes,
		.ring_buffer = is_ring_buffer(source->fd),
		.can_splice = !opts->no_splice,
	};

	int flags = fcntl(source->fd, F_GETFL);

	if (flags < 0 || fcntl(source->fd, F_SETFL, flags | O_NONBLOCK))
		return error_from_errno(errno, "prepare a CPU's buffer for reading");
	if (pipe2(conduit->pipe_fds, O_CLOEXEC | O_NONBLOCK))
		return error_from_errno(errno, "create a pipe for a CPU's buffer");

	size_t wanted_bytes =
		2 * source->page_bytes > PIPE_BYTES ? 2 * source->page_bytes : PIPE_BYTES;

	conduit->capacity_bytes = grow_pipe(conduit->pipe_fds[1], wanted_bytes);
	if (conduit->capacity_bytes < source->page_bytes)
		return error_from_errno(ENOBUFS, "grow a pipe to one page of %zu bytes",
					source->page_bytes);

	conduit->carry = malloc(source->page_bytes);
	return conduit->carry ? NULL : error_nomem();
}

void kagent_conduit_close(struct kagent_conduit *conduit)
{
	for (int end = 0; end < 2; end++) {
		if (conduit->pipe_fds[end] >= 0)
			close(conduit->pipe_fds[end]);
	}
	free(conduit->carry);
}

static uint64_t load_long(const struct kagent_conduit *conduit, const unsigned char *at)
{
	uint64_t wide;
	uint32_t narrow;

	if (conduit->long_bytes == sizeof(wide)) {
		memcpy(&wide, at, sizeof(wide));
		return wide;
	}
	memcpy(&narrow, at, sizeof(narrow));
	return narrow;
}

static bool carry_is_a_tail(const struct kagent_conduit *conduit)
{
	uint64_t commit = load_long(conduit, conduit->carry + PAGE_COMMIT_OFFSET);

	return conduit->ring_buffer && (commit & COMMIT_LENGTH_MASK) < conduit->page_bytes / 2;
}

/* Says what a result of 0 or less from read() or splice() means for the source. */
static void note_no_data(const struct kagent_conduit *conduit, ssize_t result,
			 struct kagent_fill *fill)
{
	/* ENODEV is an offline CPU, which may come back. */
	bool dry = result < 0 ? errno == EAGAIN || errno == EINTR || errno == ENODEV :
				conduit->ring_buffer;

	fill->flow = dry ? KAGENT_FLOW_DRY : KAGENT_FLOW_ENDED;
	fill->error = dry || !result ? 0 : errno;
}

/*
 * Never asks for more than the pipe is known to hold: kernels before 5.9 take
 * the pages out of the ring buffer first and drop those that do not fit.
 */
static void splice_pages(struct kagent_conduit *conduit, size_t room_bytes,
			 struct kagent_fill *fill)
{
	for (;;) {
		size_t bytes = room_bytes - fill->bytes;

		if (conduit->ring_buffer)
			bytes -= bytes % conduit->page_bytes;
		if (!bytes) {
			fill->flow = KAGENT_FLOW_FULL;
			return;
		}

		ssize_t moved = splice(conduit->source_fd, NULL, conduit->pipe_fds[1], NULL, bytes,
				       SPLICE_F_MOVE | SPLICE_F_NONBLOCK);

		if (moved <= 0) {
			note_no_data(conduit, moved, fill);
			break;
		}
		fill->bytes += moved;
	}

	/* If the source itself is broken, read() will say so too. */
	if (fill->error) {
		conduit->can_splice = false;
		fill->error = 0;
		fill->flow = KAGENT_FLOW_DRY;
	}
}

static bool pass_carry(struct kagent_conduit *conduit, size_t room_bytes, struct kagent_fill *fill)
{
	size_t bytes = conduit->carry_end - conduit->carry_at;

	if (!bytes)
		return true;

	/* A ring buffer's pages enter whole, so that counting bytes also counts the pipe's slots. */
	size_t left_bytes = room_bytes - fill->bytes;

	if (bytes > left_bytes)
		bytes = conduit->ring_buffer ? 0 : left_bytes;

	ssize_t written = write(conduit->pipe_fds[1], conduit->carry + conduit->carry_at, bytes);

	if (written > 0) {
		conduit->carry_at += written;
		fill->bytes += written;
	}
	if (conduit->carry_at == conduit->carry_end)
		return true;
	fill->flow = KAGENT_FLOW_FULL;
	return false;
}

static bool read_carry(struct kagent_conduit *conduit, struct kagent_fill *fill)
{
	ssize_t bytes = read(conduit->source_fd, conduit->carry, conduit->page_bytes);

	if (bytes <= 0) {
		note_no_data(conduit, bytes, fill);
		return false;
	}
	conduit->carry_at = 0;
	conduit->carry_end = bytes;
	if (carry_is_a_tail(conduit))
		conduit->tails_left--;
	return true;
}

struct kagent_fill kagent_conduit_fill(struct kagent_conduit *conduit, size_t room_bytes,
				       bool tails)
{
	struct kagent_fill fill = { .flow = KAGENT_FLOW_DRY };

	conduit->tails_left = tails ? TAILS_PER_FLUSH : 1;
	while (pass_carry(conduit, room_bytes, &fill)) {
		if (conduit->can_splice)
			splice_pages(conduit, room_bytes, &fill);
		if (fill.flow != KAGENT_FLOW_DRY || !conduit->tails_left)
			break;
		/*
		 * Between other sources and a pipe, splice() does not tell an empty
		 * source from a pipe whose slots are full of fragments; read() does.
		 */
		if (conduit->ring_buffer && conduit->can_splice && !tails)
			break;
		if (!read_carry(conduit, &fill))
			break;
	}
	return fill;
}

struct tcmd_error *kagent_conduit_drain(struct kagent_conduit *conduit, void *pages, size_t bytes)
{
	unsigned char *out = pages;

	for (size_t done = 0; done < bytes;) {
		ssize_t got = read(conduit->pipe_fds[0], out + done, bytes - done);

		if (got <= 0)
			return error_from_errno(got ? errno : EPIPE, "take pages out of a pipe");
		done += got;
	}
	return NULL;
}
