// SPDX-License-Identifier: MIT
/* Where an output's name leads. */
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <linux/magic.h>
#include <sys/vfs.h>

#include "base/cleanup.h"
#include "base/io.h"
#include "base/output_parts.h"

#define MAX_LINKS 40

static bool is_kernel_file(const char *path)
{
	static const uint32_t types[] = {
		PROC_SUPER_MAGIC, SYSFS_MAGIC,	      TRACEFS_MAGIC,
		DEBUGFS_MAGIC,	  CGROUP_SUPER_MAGIC, CGROUP2_SUPER_MAGIC
	};
	struct statfs system;

	if (statfs(path, &system))
		return false;
	for (size_t i = 0; i < ARRAY_SIZE(types); i++)
		if ((uint32_t)system.f_type == types[i])
			return true;
	return false;
}

/* As with fs.protected_symlinks: in a folder such as /tmp, a stranger's link is not followed. */
static bool may_follow(const struct stat *link, const char *folder)
{
	struct stat parent;
	uid_t caller;
	gid_t group;

	if (stat(folder, &parent))
		return false;
	return !(parent.st_mode & S_ISVTX) || !(parent.st_mode & S_IWOTH) ||
	       link->st_uid == parent.st_uid || link->st_uid == geteuid() ||
	       (output_find_caller(&caller, &group) && link->st_uid == caller);
}

static struct tcmd_error *follow_link(const char *folder, struct output_target *target)
{
	char text[PATH_MAX];
	ssize_t length = readlink(target->path, text, sizeof(text));
	cleanup_buf struct buf path = {};

	if (length < 0)
		return error_from_errno(errno, "cannot write %s", target->path);
	buf_printf(&path, "%s%.*s", *text == '/' || str_equal(folder, "./") ? "" : folder,
		   (int)length, text);
	free(target->path);
	target->path = buf_take(&path);
	return target->path ? NULL : error_nomem();
}

static struct tcmd_error *follow_links(const char *name, struct output_target *target)
{
	cleanup_buf struct buf folder = {};
	struct stat status;

	for (int links = 0; lstat(target->path, &status) == 0; links++) {
		if (S_ISDIR(status.st_mode))
			return error_from_errno(EISDIR, "cannot write %s", name);
		if (!S_ISLNK(status.st_mode)) {
			target->is_stream =
				!S_ISREG(status.st_mode) || is_kernel_file(target->path);
			return NULL;
		}
		/* /proc/PID/fd/N leads to an open file, whatever name that once had. */
		if (is_kernel_file(output_folder_of(target->path, &folder))) {
			target->is_stream = true;
			if (io_same_file(buf_str(&folder), "/proc/self/fd"))
				target->descriptor = (int)strtol(basename(target->path), NULL, 10);
			return NULL;
		}
		if (links == MAX_LINKS)
			return error_from_errno(ELOOP, "cannot write %s", name);
		if (!may_follow(&status, buf_str(&folder)))
			return error_new(PERMISSION,
					 "cannot write %s: it is another user's symbolic link in a "
					 "shared folder",
					 target->path);
		TRY(follow_link(buf_str(&folder), target));
	}
	if (errno != ENOENT || !*basename(target->path))
		return error_from_errno(errno, "cannot write %s", name);
	return NULL;
}

struct tcmd_error *output_resolve(const char *name, struct output_target *ret)
{
	bool is_stdout = str_equal(name, "-") || str_equal(name, "/dev/stdout");

	*ret = (struct output_target){ .path = strdup(is_stdout ? "standard output" : name),
				       .is_stream = is_stdout,
				       .descriptor = is_stdout ? STDOUT_FILENO : -1 };
	if (!ret->path)
		return error_nomem();
	TRY(output_check_mode());
	return is_stdout ? NULL : follow_links(name, ret);
}

void output_target_deinit(struct output_target *target)
{
	free(take_ptr(target->path));
}

struct tcmd_error *output_open_stream(const struct output_target *target, int *ret_fd)
{
	/* Opening a descriptor's name anew would lose its position, and that it appends. */
	if (target->descriptor >= 0)
		*ret_fd = fcntl(target->descriptor, F_DUPFD_CLOEXEC, 0);
	else
		*ret_fd = open(target->path,
			       O_WRONLY | O_NOCTTY | O_CLOEXEC |
				       (is_kernel_file(target->path) ? O_TRUNC : O_APPEND));
	return *ret_fd < 0 ? error_from_errno(errno, "cannot open %s", target->path) : NULL;
}

struct tcmd_error *output_scratch_name(const char *path, const char *folder, char **ret)
{
	cleanup_buf struct buf name = {};

	if (folder)
		buf_printf(&name, "%s/", folder);
	else
		output_folder_of(path, &name);
	buf_printf(&name, "%.200s.%d-%" PRIx64 ".part", basename(path), getpid(),
		   clock_ns(CLOCK_MONOTONIC));
	*ret = buf_take(&name);
	return *ret ? NULL : error_nomem();
}

void output_sync_folder(const char *path)
{
	cleanup_buf struct buf name = {};
	cleanup_close int folder =
		open(output_folder_of(path, &name), O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	if (folder >= 0)
		fsync(folder);
}
