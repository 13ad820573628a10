// SPDX-License-Identifier: MIT
#include "base/io.h"

#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <sys/stat.h>

#include "base/cleanup.h"

#define READ_STEP_BYTES (64 * KIB)

struct tcmd_error *io_write(int fd, const void *data, size_t bytes, const char *what)
{
	for (size_t done = 0; done < bytes;) {
		ssize_t count = write(fd, (const char *)data + done, bytes - done);

		if (count >= 0)
			done += count;
		else if (errno == EAGAIN) /* an inherited descriptor may be non-blocking */
			poll(&(struct pollfd){ .fd = fd, .events = POLLOUT }, 1, -1);
		else if (errno != EINTR)
			return error_from_errno(errno, "cannot write %s", what);
	}
	return NULL;
}

struct tcmd_error *io_pwrite(int fd, const void *data, size_t bytes, uint64_t offset,
			     const char *what)
{
	for (size_t done = 0; done < bytes;) {
		ssize_t count =
			pwrite(fd, (const char *)data + done, bytes - done, (off_t)(offset + done));

		if (count >= 0)
			done += count;
		else if (errno != EINTR)
			return error_from_errno(errno, "cannot write %s", what);
	}
	return NULL;
}

static struct tcmd_error *cut_short(const char *what, size_t bytes, uint64_t offset)
{
	return error_new(CORRUPT, "%s is cut short: it lacks %zu bytes at offset %" PRIu64, what,
			 bytes, offset);
}

struct tcmd_error *io_read_some(int fd, void *data, size_t bytes, const char *what,
				size_t *ret_bytes)
{
	for (*ret_bytes = 0; *ret_bytes < bytes;) {
		ssize_t count = read(fd, (char *)data + *ret_bytes, bytes - *ret_bytes);

		if (count == 0)
			break;
		if (count > 0)
			*ret_bytes += count;
		else if (errno == EAGAIN)
			poll(&(struct pollfd){ .fd = fd, .events = POLLIN }, 1, -1);
		else if (errno != EINTR)
			return error_from_errno(errno, "cannot read %s", what);
	}
	return NULL;
}

struct tcmd_error *io_pread_some(int fd, void *data, size_t bytes, uint64_t offset,
				 const char *what, size_t *ret_bytes)
{
	for (*ret_bytes = 0; *ret_bytes < bytes;) {
		ssize_t count = pread(fd, (char *)data + *ret_bytes, bytes - *ret_bytes,
				      (off_t)(offset + *ret_bytes));

		if (count == 0)
			break;
		if (count > 0)
			*ret_bytes += count;
		else if (errno != EINTR)
			return error_from_errno(errno, "cannot read %s", what);
	}
	return NULL;
}

struct tcmd_error *io_pread(int fd, void *data, size_t bytes, uint64_t offset, const char *what)
{
	size_t done = 0;

	if (offset <= (uint64_t)INT64_MAX - bytes)
		TRY(io_pread_some(fd, data, bytes, offset, what, &done));
	return done < bytes ? cut_short(what, bytes - done, offset + done) : NULL;
}

struct tcmd_error *io_read_all(int fd, size_t max_bytes, const char *what, struct buf *out)
{
	for (size_t start = out->len; out->len - start <= max_bytes;) {
		/* A small file's second read only finds the end, and is not worth a larger buffer. */
		bool small = out->len > start && out->len - start < READ_STEP_BYTES / 2;
		size_t step_bytes = small ? READ_STEP_BYTES / 2 : READ_STEP_BYTES;
		char *at = buf_reserve(out, step_bytes);

		if (!at)
			return error_nomem();

		ssize_t count = read(fd, at, step_bytes);

		if (count == 0)
			return NULL;
		if (count > 0)
			out->len += count;
		else if (errno != EINTR)
			return error_from_errno(errno, "cannot read %s", what);
	}
	return error_new(LIMIT, "%s is larger than the limit of %zu bytes", what, max_bytes);
}

struct tcmd_error *io_read_file(const char *path, size_t max_bytes, struct buf *out)
{
	cleanup_close int fd = open(path, O_RDONLY | O_CLOEXEC);

	if (fd < 0)
		return error_from_errno(errno, "cannot open %s", path);
	return io_read_all(fd, max_bytes, path, out);
}

bool io_same_file(const char *a, const char *b)
{
	struct stat first, second;

	return stat(a, &first) == 0 && stat(b, &second) == 0 && first.st_dev == second.st_dev &&
	       first.st_ino == second.st_ino;
}

bool io_is_stdin(const char *path)
{
	return str_equal(path, "-") || str_equal(path, "/dev/stdin");
}

const char *io_setting(const char *variable)
{
	const char *value =
		getuid() == geteuid() && getgid() == getegid() ? getenv(variable) : NULL;

	return value && *value ? value : NULL;
}
