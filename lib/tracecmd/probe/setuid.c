/* SPDX-License-Identifier: MIT */
#include "probe/setuid.h"

#include <fcntl.h>
#include <sys/fsuid.h>

#include "base/buf.h"
#include "base/cleanup.h"

/* The kernel's isspace() is that of Latin-1. */
#define KERNEL_BLANKS " \t\n\v\f\r\xa0"

void held_files_deinit(struct held_files *files)
{
	vec_for_each(fd, &files->fds)
		close(*fd);
	vec_deinit(&files->fds);
}

struct tcmd_error *setuid_check_definition(const char *line)
{
	const char *head = line + strspn(line, KERNEL_BLANKS);
	const char *target = head + strcspn(head, KERNEL_BLANKS);

	target += strspn(target, KERNEL_BLANKS);
	if (getuid() == geteuid() || !strchr("pr", *head) ||
	    !memchr(target, '/', strcspn(target, KERNEL_BLANKS)))
		return NULL;
	return error_new(PERMISSION,
			 "only root may set a uprobe by offset: use --probe uprobe:FILE:FUNCTION");
}

struct tcmd_error *setuid_hold_file(struct held_files *files, char **path)
{
	if (getuid() == geteuid())
		return NULL;

	uid_t before = (uid_t)setfsuid(getuid());
	cleanup_close int fd = open(*path, O_PATH | O_CLOEXEC);
	cleanup_buf struct buf name = {};
	int errnum = errno;

	setfsuid(before);
	if (fd < 0)
		return error_from_errno(errnum, "%s", *path);
	buf_printf(&name, "/proc/self/fd/%d", fd);
	TRY(buf_error(&name));
	if (!vec_push(&files->fds, fd))
		return error_nomem();
	fd = -1;
	free(*path);
	*path = buf_take(&name);
	return NULL;
}
