// SPDX-License-Identifier: MIT
#include "tracefs/stand_in.h"

#include <fcntl.h>
#include <sched.h>
#include <stdio.h>
#include <sys/stat.h>
#include <tracefs.h>

#include "base/cleanup.h"
#include "base/io.h"

static const char *const files[][2] = {
	{ "proc/mounts", "tracefs / tracefs rw 0 0\n" },
	{ "dynamic_events", "" },
	{ "synthetic_events", "" },
};

static struct tcmd_error *fill(const char *dir)
{
	cleanup_close int dir_fd = open(dir, O_PATH | O_CLOEXEC);

	if (dir_fd < 0 || mkdirat(dir_fd, "proc", 0700) < 0)
		return error_from_errno(errno, "%s", dir);
	for (size_t i = 0; i < ARRAY_SIZE(files); i++) {
		cleanup_close int fd =
			openat(dir_fd, files[i][0], O_WRONLY | O_CREAT | O_CLOEXEC, 0600);

		if (fd < 0)
			return error_from_errno(errno, "%s", dir);
		TRY(io_pwrite(fd, files[i][1], strlen(files[i][1]), 0, dir));
	}
	return NULL;
}

struct tcmd_error *stand_in_create(char **ret_dir)
{
	const char *parent = io_setting("TMPDIR") ?: "/tmp";
	char *dir;

	if (asprintf(&dir, "%s/tracereel-XXXXXX", parent) < 0)
		return error_nomem();

	struct tcmd_error *err = mkdtemp(dir) ?
					 fill(dir) :
					 error_from_errno(errno, "make a directory in %s", parent);

	if (err)
		stand_in_destroy(dir);
	else
		*ret_dir = dir;
	return err;
}

void stand_in_destroy(char *dir)
{
	cleanup_close int dir_fd = dir ? open(dir, O_PATH | O_CLOEXEC) : -1;

	if (dir_fd >= 0) {
		for (size_t i = 0; i < ARRAY_SIZE(files); i++)
			unlinkat(dir_fd, files[i][0], 0);
		unlinkat(dir_fd, "proc", AT_REMOVEDIR);
		rmdir(dir);
	}
	free(dir);
}

void stand_in_enter(char *dir)
{
	/* A user who can do neither cannot mount anything either. */
	bool confined = !chroot(dir) || (!unshare(CLONE_NEWUSER) && !chroot(dir));

	tracefs_set_tracing_dir(confined ? "/" : dir);
}
