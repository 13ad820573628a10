// SPDX-License-Identifier: MIT
#include "kernel-agent/cpu_pipe.h"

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

struct tcmd_error *kagent_cpu_pipe_open(struct kagent_cpu_pipe *cpu_pipe,
					const struct kagent_source *source,
					const struct kagent_opts *opts)
{
	*cpu_pipe = (struct kagent_cpu_pipe){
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
	if (pipe2(cpu_pipe->pipe_fds, O_CLOEXEC | O_NONBLOCK))
		return error_from_errno(errno, "create a pipe for a CPU's buffer");

	size_t wanted_bytes =
		2 * source->page_bytes > PIPE_BYTES ? 2 * source->page_bytes : PIPE_BYTES;

	cpu_pipe->capacity_bytes = grow_pipe(cpu_pipe->pipe_fds[1], wanted_bytes);
	if (cpu_pipe->capacity_bytes < source->page_bytes)
		return error_from_errno(ENOBUFS, "grow a pipe to one page of %zu bytes",
					source->page_bytes);

	cpu_pipe->carry = malloc(source->page_bytes);
	return cpu_pipe->carry ? NULL : error_nomem();
}

void kagent_cpu_pipe_close(struct kagent_cpu_pipe *cpu_pipe)
{
	for (int end = 0; end < 2; end++) {
		if (cpu_pipe->pipe_fds[end] >= 0)
			close(cpu_pipe->pipe_fds[end]);
	}
	free(cpu_pipe->carry);
}

static uint64_t load_long(const struct kagent_cpu_pipe *cpu_pipe, const unsigned char *at)
{
	uint64_t wide;
	uint32_t narrow;

	if (cpu_pipe->long_bytes == sizeof(wide)) {
		memcpy(&wide, at, sizeof(wide));
		return wide;
	}
	memcpy(&narrow, at, sizeof(narrow));
	return narrow;
}

static bool carry_is_a_tail(const struct kagent_cpu_pipe *cpu_pipe)
{
	uint64_t commit = load_long(cpu_pipe, cpu_pipe->carry + PAGE_COMMIT_OFFSET);

	return cpu_pipe->ring_buffer && (commit & COMMIT_LENGTH_MASK) < cpu_pipe->page_bytes / 2;
}

/* Says what a result of 0 or less from read() or splice() means for the source. */
static void note_no_data(const struct kagent_cpu_pipe *cpu_pipe, ssize_t result,
			 struct kagent_fill *fill)
{
	/* ENODEV is an offline CPU, which may come back. */
	bool dry = result < 0 ? errno == EAGAIN || errno == EINTR || errno == ENODEV :
				cpu_pipe->ring_buffer;

	fill->flow = dry ? KAGENT_FLOW_DRY : KAGENT_FLOW_ENDED;
	fill->error = dry || !result ? 0 : errno;
}

/*
 * Never asks for more than the pipe is known to hold: kernels before 5.9 take
 * the pages out of the ring buffer first and drop those that do not fit.
 */
static void splice_pages(struct kagent_cpu_pipe *cpu_pipe, size_t room_bytes,
			 struct kagent_fill *fill)
{
	for (;;) {
		size_t bytes = room_bytes - fill->bytes;

		if (cpu_pipe->ring_buffer)
			bytes -= bytes % cpu_pipe->page_bytes;
		if (!bytes) {
			fill->flow = KAGENT_FLOW_FULL;
			return;
		}

		ssize_t moved = splice(cpu_pipe->source_fd, NULL, cpu_pipe->pipe_fds[1], NULL,
				       bytes, SPLICE_F_MOVE | SPLICE_F_NONBLOCK);

		if (moved <= 0) {
			note_no_data(cpu_pipe, moved, fill);
			break;
		}
		fill->bytes += moved;
	}

	/* If the source itself is broken, read() will say so too. */
	if (fill->error) {
		cpu_pipe->can_splice = false;
		fill->error = 0;
		fill->flow = KAGENT_FLOW_DRY;
	}
}

static bool pass_carry(struct kagent_cpu_pipe *cpu_pipe, size_t room_bytes,
		       struct kagent_fill *fill)
{
	size_t bytes = cpu_pipe->carry_end - cpu_pipe->carry_at;

	if (!bytes)
		return true;

	/* A ring buffer's pages enter whole, so that counting bytes also counts the pipe's slots. */
	size_t left_bytes = room_bytes - fill->bytes;

	if (bytes > left_bytes)
		bytes = cpu_pipe->ring_buffer ? 0 : left_bytes;

	ssize_t written = write(cpu_pipe->pipe_fds[1], cpu_pipe->carry + cpu_pipe->carry_at, bytes);

	if (written > 0) {
		cpu_pipe->carry_at += written;
		fill->bytes += written;
	}
	if (cpu_pipe->carry_at == cpu_pipe->carry_end)
		return true;
	fill->flow = KAGENT_FLOW_FULL;
	return false;
}

static bool read_carry(struct kagent_cpu_pipe *cpu_pipe, struct kagent_fill *fill)
{
	ssize_t bytes = read(cpu_pipe->source_fd, cpu_pipe->carry, cpu_pipe->page_bytes);

	if (bytes <= 0) {
		note_no_data(cpu_pipe, bytes, fill);
		return false;
	}
	cpu_pipe->carry_at = 0;
	cpu_pipe->carry_end = bytes;
	if (carry_is_a_tail(cpu_pipe))
		cpu_pipe->tails_left--;
	return true;
}

struct kagent_fill kagent_cpu_pipe_fill(struct kagent_cpu_pipe *cpu_pipe, size_t room_bytes,
					bool tails)
{
	struct kagent_fill fill = { .flow = KAGENT_FLOW_DRY };

	cpu_pipe->tails_left = tails ? TAILS_PER_FLUSH : 1;
	while (pass_carry(cpu_pipe, room_bytes, &fill)) {
		if (cpu_pipe->can_splice)
			splice_pages(cpu_pipe, room_bytes, &fill);
		if (fill.flow != KAGENT_FLOW_DRY || !cpu_pipe->tails_left)
			break;
		/*
		 * Between other sources and a pipe, splice() does not tell an empty
		 * source from a pipe whose slots are full of fragments; read() does.
		 */
		if (cpu_pipe->ring_buffer && cpu_pipe->can_splice && !tails)
			break;
		if (!read_carry(cpu_pipe, &fill))
			break;
	}
	return fill;
}

struct tcmd_error *kagent_cpu_pipe_drain(struct kagent_cpu_pipe *cpu_pipe, void *pages,
					 size_t bytes)
{
	unsigned char *out = pages;

	for (size_t done = 0; done < bytes;) {
		ssize_t got = read(cpu_pipe->pipe_fds[0], out + done, bytes - done);

		if (got <= 0)
			return error_from_errno(got ? errno : EPIPE, "take pages out of a pipe");
		done += got;
	}
	return NULL;
}
