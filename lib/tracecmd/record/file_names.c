/* SPDX-License-Identifier: MIT */
#include "record/file_names.h"

#include <ctype.h>
#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/sendfile.h>
#include <sys/stat.h>

#include "base/buf.h"
#include "base/cleanup.h"

static const char *base_name(const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash ? slash + 1 : path;
}

/* The directory of @path, ending in a slash. */
static const char *directory_of(const char *path, struct buf *out)
{
	if (base_name(path) == path)
		buf_add_str(out, "./");
	else
		buf_add(out, path, (size_t)(base_name(path) - path));
	return buf_str(out);
}

struct tcmd_error *file_names_resolve(const char *output, char **ret)
{
	struct stat status;
	bool exists = stat(output, &status) == 0;

	if (!*base_name(output) || (exists && !S_ISREG(status.st_mode)))
		return error_new(INVALID, "cannot record to '%s': it is not a regular file",
				 output);
	if (exists && lstat(output, &status) == 0 && S_ISLNK(status.st_mode))
		*ret = realpath(output, NULL);
	else
		*ret = strdup(output);
	return *ret ? NULL : error_from_errno(errno, "cannot record to %s", output);
}

struct tcmd_error *file_names_scratch_name(const char *output, const char *dir, char **ret)
{
	cleanup_buf struct buf name = {};

	if (dir)
		buf_printf(&name, "%s/", dir);
	else
		directory_of(output, &name);
	buf_printf(&name, "%.200s.%d-%llx.part", base_name(output), getpid(),
		   (unsigned long long)clock_ns(CLOCK_MONOTONIC));
	*ret = buf_take(&name);
	return *ret ? NULL : error_nomem();
}

struct tcmd_error *file_names_check_writable(const char *output)
{
	cleanup_buf struct buf dir = {};

	if (faccessat(AT_FDCWD, directory_of(output, &dir), W_OK | X_OK, AT_EACCESS))
		return error_from_errno(errno, "cannot create %s", output);
	return NULL;
}

/* Past any data, since some network file systems keep readers out of a locked range. */
static struct flock in_use_mark(short type)
{
	return (struct flock){ .l_type = type, .l_start = INT64_MAX - 1, .l_len = 1 };
}

struct tcmd_error *file_names_mark_in_use(const char *path, int *ret_fd)
{
	struct flock mark = in_use_mark(F_RDLCK);

	*ret_fd = open(path, O_RDONLY | O_CLOEXEC);
	if (*ret_fd < 0)
		return error_from_errno(errno, "open %s", path);
	/* A file system without locks can still be recorded to. */
	fcntl(*ret_fd, F_OFD_SETLK, &mark);
	return NULL;
}

struct tcmd_error *file_names_check_unused(const char *output)
{
	cleanup_close int fd = open(output, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	struct flock mark = in_use_mark(F_WRLCK);

	/* A reader that locks the whole file is no recorder. */
	if (fd < 0 || fcntl(fd, F_OFD_GETLK, &mark) || mark.l_type == F_UNLCK || !mark.l_start)
		return NULL;
	return error_new(BUSY, "another trace-cmd is recording to %s; name another file with -o",
			 output);
}

unsigned long file_names_last_piece(const char *output)
{
	cleanup_buf struct buf path = {};
	DIR *dir = opendir(directory_of(output, &path));
	const char *base = base_name(output);
	unsigned long last = 0;

	if (!dir)
		return 0;
	for (const struct dirent *entry; (entry = readdir(dir));) {
		if (!str_has_prefix(entry->d_name, base))
			continue;

		const char *suffix = entry->d_name + strlen(base);
		char *end;

		if (suffix[0] != '.' || !isdigit((unsigned char)suffix[1]))
			continue;

		unsigned long number = strtoul(suffix + 1, &end, 10);

		if (!*end && number < INT32_MAX)
			last = MAX(last, number);
	}
	closedir(dir);
	return last;
}

struct tcmd_error *file_names_keep_old(const char *output)
{
	cleanup_buf struct buf old = {};
	struct stat status;

	if (lstat(output, &status))
		return NULL;
	TRY(file_names_check_unused(output));
	buf_printf(&old, "%s.old", output);
	TRY(buf_error(&old));

	/* With a link there is no moment at which the name leads nowhere. */
	unlink(buf_str(&old));
	if (link(output, buf_str(&old)) && rename(output, buf_str(&old)))
		return error_from_errno(errno, "cannot keep the earlier %s as %s", output,
					buf_str(&old));
	return NULL;
}

static struct tcmd_error *copy_file(const char *from, const char *to)
{
	cleanup_close int in = open(from, O_RDONLY | O_CLOEXEC);

	if (in < 0)
		return error_from_errno(errno, "open %s", from);

	cleanup_close int out = open(to, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);

	if (out < 0)
		return error_from_errno(errno, "create %s", to);
	for (ssize_t sent; (sent = sendfile(out, in, NULL, GIB));) {
		if (sent < 0 && errno != EINTR)
			return error_from_errno(errno, "write %s", to);
	}
	return fdatasync(out) ? error_from_errno(errno, "write %s", to) : NULL;
}

static struct tcmd_error *move_by_copying(const char *from, const char *to)
{
	cleanup_free char *copy = NULL;

	TRY(file_names_scratch_name(to, NULL, &copy));

	struct tcmd_error *err = copy_file(from, copy);

	if (!err && rename(copy, to))
		err = error_from_errno(errno, "rename %s to %s", copy, to);
	unlink(err ? copy : from);
	return err;
}

/* Makes the names in @path's directory survive a power cut, as far as the file system lets us. */
static void sync_names(const char *path)
{
	cleanup_buf struct buf name = {};
	cleanup_close int dir = open(directory_of(path, &name), O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	if (dir >= 0)
		fsync(dir);
}

struct tcmd_error *file_names_move(const char *from, const char *to)
{
	if (rename(from, to)) {
		if (errno != EXDEV)
			return error_from_errno(errno, "rename %s to %s", from, to);
		TRY(move_by_copying(from, to));
	}
	sync_names(to);
	return NULL;
}
