// SPDX-License-Identifier: MIT
#include "base/staged.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/buf.h"

static struct tcmd_error *open_temporary(struct staged *file)
{
	cleanup_buf struct buf name = {};

	do {
		name.len = 0;
		buf_printf(&name, "%s.%" PRIx64 ".tmp", file->path, clock_ns(CLOCK_MONOTONIC));
		TRY(buf_error(&name));
		file->fd = open(buf_str(&name), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
	} while (file->fd < 0 && errno == EEXIST);
	if (file->fd < 0)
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
	file->fd = -1;
	/* A symbolic link stays one; what it points to is replaced. */
	file->path = realpath(path, NULL) ?: strdup(path);
	if (!file->path)
		return error_nomem();
	if (exists && !S_ISREG(status.st_mode))
		file->fd = open(path, O_WRONLY | O_CLOEXEC);
	else
		TRY(open_temporary(file));
	if (file->fd < 0)
		return error_from_errno(errno, "cannot open %s", path);
	if (exists && file->temporary)
		fchmod(file->fd, status.st_mode & ACCESSPERMS);
	*ret = take_ptr(file);
	return NULL;
}

void staged_destroy(struct staged *file)
{
	if (!file)
		return;
	if (file->fd >= 0)
		close(file->fd);
	if (file->temporary)
		unlink(file->temporary);
	free(file->temporary);
	free(file->path);
	free(file);
}

struct tcmd_error *staged_commit(struct staged *file)
{
	if (close(take_fd(file->fd)))
		return error_from_errno(errno, "cannot write %s", file->path);
	if (file->temporary && rename(file->temporary, file->path))
		return error_from_errno(errno, "cannot replace %s", file->path);
	free(take_ptr(file->temporary));
	return NULL;
}
