// SPDX-License-Identifier: MIT
#include "base/staged.h"

#include <fcntl.h>
#include <inttypes.h>
#include <libgen.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/io.h"

#define SPOOL_STEP_BYTES (256 * KIB)

struct fd_path {
	char text[32];
};

static struct fd_path path_of(int fd)
{
	struct fd_path path;

	snprintf(path.text, sizeof(path.text), "/proc/self/fd/%d", fd);
	return path;
}

/* Return: -1 if the file system cannot do it, or if there is no /proc to name it through. */
static int open_nameless(const char *beside)
{
	cleanup_free char *copy = strdup(beside);
	cleanup_close int fd =
		copy ? open(dirname(copy), O_WRONLY | O_TMPFILE | O_CLOEXEC, 0666) : -1;

	return fd >= 0 && access(path_of(fd).text, F_OK) == 0 ? take_fd(fd) : -1;
}

static bool claim_name(struct staged *file, const char *name)
{
	if (file->fd >= 0)
		return !linkat(AT_FDCWD, path_of(file->fd).text, AT_FDCWD, name, AT_SYMLINK_FOLLOW);
	file->fd = open(name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
	return file->fd >= 0;
}

/* Names the file if it is open, and otherwise creates it. */
static struct tcmd_error *make_temporary(struct staged *file)
{
	cleanup_buf struct buf name = {};
	bool claimed;

	do {
		name.len = 0;
		buf_printf(&name, "%s.%" PRIx64 ".tmp", file->path, clock_ns(CLOCK_MONOTONIC));
		TRY(buf_error(&name));
		claimed = claim_name(file, buf_str(&name));
	} while (!claimed && errno == EEXIST);
	if (!claimed)
		return error_from_errno(errno, "cannot create %s", file->path);
	file->temporary = buf_take(&name);
	return NULL;
}

struct tcmd_error *staged_create(const char *path, struct staged **ret)
{
	cleanup_with(staged_destroy) struct staged *file = calloc(1, sizeof(*file));
	struct stat status;
	bool exists = stat(path, &status) == 0;

	if (!file)
		return error_nomem();
	file->fd = file->stream_fd = -1;
	/* A symbolic link stays one; what it points to is replaced. */
	file->path = realpath(path, NULL) ?: strdup(path);
	if (!file->path)
		return error_nomem();
	file->replaces = !exists || S_ISREG(status.st_mode);
	file->fd = file->replaces ? open_nameless(file->path) : open(path, O_WRONLY | O_CLOEXEC);
	if (file->fd < 0 && !file->replaces)
		return error_from_errno(errno, "cannot open %s", path);
	if (file->fd < 0)
		TRY(make_temporary(file));
	if (exists && file->replaces)
		fchmod(file->fd, status.st_mode & ACCESSPERMS);
	*ret = take_ptr(file);
	return NULL;
}

static struct tcmd_error *start_spool(struct staged *file)
{
	const char *folder = secure_getenv("TMPDIR") ?: "/tmp";
	cleanup_buf struct buf name = {};

	buf_printf(&name, "%s/trace.XXXXXX", folder);
	TRY(buf_error(&name));
	file->stream_fd = file->fd;
	file->fd = mkostemp((char *)buf_str(&name), O_CLOEXEC);
	if (file->fd < 0)
		return error_from_errno(errno, "cannot spool %s in %s", file->path, folder);
	unlink(buf_str(&name));
	return NULL;
}

struct tcmd_error *staged_create_seekable(const char *path, struct staged **ret)
{
	cleanup_with(staged_destroy) struct staged *file = NULL;

	TRY(staged_create(path, &file));
	if (lseek(file->fd, 0, SEEK_CUR) < 0)
		TRY(start_spool(file));
	*ret = take_ptr(file);
	return NULL;
}

void staged_destroy(struct staged *file)
{
	if (!file)
		return;
	if (file->fd >= 0)
		close(file->fd);
	if (file->stream_fd >= 0)
		close(file->stream_fd);
	if (file->temporary)
		unlink(file->temporary);
	free(file->temporary);
	free(file->path);
	free(file);
}

static struct tcmd_error *send_spool(const struct staged *file)
{
	cleanup_free char *step = malloc(SPOOL_STEP_BYTES);
	off_t size = lseek(file->fd, 0, SEEK_END);

	if (!step)
		return error_nomem();
	for (off_t at = 0; at < size; at += SPOOL_STEP_BYTES) {
		size_t bytes = (size_t)MIN(size - at, (off_t)SPOOL_STEP_BYTES);

		TRY(io_pread(file->fd, step, bytes, (uint64_t)at, "the spool"));
		TRY(io_write(file->stream_fd, step, bytes, file->path));
	}
	return NULL;
}

struct tcmd_error *staged_commit(struct staged *file)
{
	if (file->stream_fd >= 0)
		TRY(send_spool(file));
	if (file->replaces && !file->temporary)
		TRY(make_temporary(file));
	if (close(take_fd(file->fd)))
		return error_from_errno(errno, "cannot write %s", file->path);
	if (file->replaces && rename(file->temporary, file->path))
		return error_from_errno(errno, "cannot replace %s", file->path);
	free(take_ptr(file->temporary));
	return NULL;
}
