// SPDX-License-Identifier: MIT
/* What becomes of the file that an output replaces. */
#include <fcntl.h>
#include <stdio.h>

#include "base/cleanup.h"
#include "base/file_kind.h"
#include "base/output_parts.h"

#define COMPARE_BYTES (256 * KIB)

/* Past any data, since some network file systems keep readers out of a locked range. */
static struct flock recording_mark(short type)
{
	return (struct flock){ .l_type = type, .l_start = INT64_MAX - 1, .l_len = 1 };
}

void output_mark_recording(int fd)
{
	struct flock mark = recording_mark(F_RDLCK);

	/* A file system without locks can still be recorded to. */
	fcntl(fd, F_OFD_SETLK, &mark);
}

static struct tcmd_error *check_not_recording(const char *path)
{
	cleanup_close int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	struct flock mark = recording_mark(F_WRLCK);

	/* A reader that locks the whole file is no recorder. */
	if (fd < 0 || fcntl(fd, F_OFD_GETLK, &mark) || mark.l_type == F_UNLCK || !mark.l_start)
		return NULL;
	return error_new(BUSY, "another trace-cmd is recording to %s; name another file with -o",
			 path);
}

struct tcmd_error *output_resolve_recording(const char *name, char **ret_path)
{
	cleanup_output_target struct output_target target = {};
	cleanup_buf struct buf folder = {};

	TRY(output_resolve(name, &target));
	if (target.is_stream)
		return error_new(INVALID, "cannot record to %s: it is not a regular file",
				 target.descriptor == STDOUT_FILENO ? "standard output" : name);
	if (faccessat(AT_FDCWD, output_folder_of(target.path, &folder), W_OK | X_OK, AT_EACCESS))
		return error_from_errno(errno, "cannot create %s", target.path);
	TRY(check_not_recording(target.path));
	*ret_path = take_ptr(target.path);
	return NULL;
}

static const char *find_input(struct output_inputs inputs, const struct stat *file)
{
	struct stat input;

	for (size_t i = 0; S_ISREG(file->st_mode) && i < inputs.count; i++)
		if (!output_stat_input(inputs.paths[i], &input) && input.st_dev == file->st_dev &&
		    input.st_ino == file->st_ino)
			return inputs.paths[i];
	return NULL;
}

static const char *with_suffix(const char *path, const char *suffix, struct buf *out)
{
	buf_printf(out, "%s%s", path, suffix);
	return buf_str(out);
}

struct tcmd_error *output_check(const char *name, struct output_inputs inputs)
{
	cleanup_output_target struct output_target target = {};
	cleanup_buf struct buf older = {};
	struct stat status;

	TRY(output_resolve(name, &target));
	if (target.descriptor >= 0 ? fstat(target.descriptor, &status) : stat(target.path, &status))
		return NULL;

	const char *input = find_input(inputs, &status);

	if (input)
		return error_new(INVALID, "the output %s would overwrite the input %s", name,
				 input);
	if (target.is_stream)
		return NULL;
	if (!lstat(with_suffix(target.path, ".older", &older), &status) &&
	    (input = find_input(inputs, &status)))
		return error_new(INVALID, "keeping the earlier %s would overwrite the input %s",
				 name, input);
	return check_not_recording(target.path);
}

static bool has_content(const char *path)
{
	struct stat status;

	return lstat(path, &status) == 0 && status.st_size;
}

/* With a link there is no moment at which @path leads nowhere. A failure changes nothing. */
static struct tcmd_error *give_second_name(const char *path, const char *name)
{
	cleanup_free char *scratch = NULL;

	TRY(output_scratch_name(path, NULL, &scratch));

	int failure = rename(link(path, scratch) ? path : scratch, name) ? errno : 0;

	unlink(scratch);
	return failure ? error_from_errno(failure, "cannot keep the earlier %s as %s", path, name) :
			 NULL;
}

struct tcmd_error *output_keep_for_recording(const char *path, const struct tcmd_observer *observer)
{
	cleanup_buf struct buf name = {};

	if (!has_content(path))
		return NULL;

	const char *old = with_suffix(path, ".old", &name);
	bool had_old = has_content(old);

	TRY(buf_error(&name));
	TRY(check_not_recording(path));
	TRY(give_second_name(path, old));
	notice_info(observer, "the earlier %s is kept as %s%s", path, old,
		    had_old ? ", in place of the one before" : "");
	return NULL;
}

static bool same_content(int a, int b)
{
	cleanup_free char *steps = malloc(2 * COMPARE_BYTES);
	off_t size = lseek(a, 0, SEEK_END);
	struct stat other;

	if (!steps || fstat(b, &other) || other.st_size != size)
		return false;
	for (off_t at = 0; at < size; at += COMPARE_BYTES) {
		ssize_t bytes = (ssize_t)MIN(size - at, (off_t)COMPARE_BYTES);

		if (pread(a, steps, (size_t)bytes, at) != bytes ||
		    pread(b, steps + COMPARE_BYTES, (size_t)bytes, at) != bytes ||
		    memcmp(steps, steps + COMPARE_BYTES, (size_t)bytes) != 0)
			return false;
	}
	return true;
}

/*
 * What is packed or cannot be read may be a trace. A file that is written again unchanged is not
 * kept, so repeating a command never pushes the original out.
 */
static bool is_worth_keeping(const char *path, int fd, bool writes_trace)
{
	if (!has_content(path))
		return false;

	cleanup_close int earlier = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);

	if (earlier < 0)
		return true;
	return (writes_trace || file_identify_fd(earlier).kind != FILE_UNKNOWN) &&
	       !same_content(earlier, fd);
}

struct tcmd_error *output_keep_for_edit(const char *path, int fd, bool writes_trace,
					const struct tcmd_observer *observer)
{
	cleanup_buf struct buf old_name = {}, older_name = {};
	const char *old = with_suffix(path, ".old", &old_name);
	const char *older = with_suffix(path, ".older", &older_name);
	bool had_old = has_content(old), had_older = has_content(older);

	TRY(buf_error(&old_name) ?: buf_error(&older_name));
	TRY(check_not_recording(path));
	if (!is_worth_keeping(path, fd, writes_trace))
		return NULL;
	if (had_old && rename(old, older))
		return error_from_errno(errno, "cannot keep the earlier %s as %s", old, older);
	TRY(give_second_name(path, old));
	if (had_old)
		notice_warning(observer, "the earlier %s is kept as %s, and the earlier %s as %s%s",
			       path, old, old, older,
			       had_older ? ", in place of the one before" : "");
	else
		notice_warning(observer, "the earlier %s is kept as %s", path, old);
	return NULL;
}
