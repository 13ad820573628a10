// SPDX-License-Identifier: MIT
#include "base/output_file.h"

#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <linux/magic.h>
#include <pwd.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include <tracereel/file.h>

#include "base/cleanup.h"
#include "base/file_kind.h"
#include "base/io.h"
#include "private/parse.h"

#define MODE_VARIABLE "TRACE_CMD_FILE_MODE"
#define PRIVATE_MODE 0600
#define PUBLIC_MODE 0644
#define MAX_LINKS 40
#define COMPARE_BYTES (256 * KIB)

/* The folder of @path, ending in a slash. */
static const char *folder_of(const char *path, struct buf *out)
{
	out->len = 0;
	if (basename(path) == path)
		buf_add_str(out, "./");
	else
		buf_add(out, path, (size_t)(basename(path) - path));
	return buf_str(out);
}

/* Mode and owner */

/* Return: 0 if no mode is asked for, and -1 for what is none. */
static int asked_mode(void)
{
	const char *text = io_setting(MODE_VARIABLE);
	char *end;

	if (!text)
		return 0;

	unsigned long mode = strtoul(text, &end, 8);

	return *end || mode > ACCESSPERMS || (mode & PRIVATE_MODE) != PRIVATE_MODE ? -1 : (int)mode;
}

struct tcmd_error *output_check_mode(void)
{
	if (asked_mode() >= 0)
		return NULL;
	return error_new(INVALID,
			 MODE_VARIABLE " is '%s', not an octal mode such as 644 that lets the "
				       "owner read and write",
			 io_setting(MODE_VARIABLE));
}

static bool read_id(const char *variable, uint32_t *ret)
{
	const char *text = io_setting(variable);
	int64_t id = 0;
	cleanup_error struct tcmd_error *err =
		text ? tcmd_parse_int(text, 0, UINT32_MAX - 1, &id) : NULL;

	if (!text || err)
		return false;
	*ret = (uint32_t)id;
	return true;
}

/* Who became root to run us. A setuid installation opens files as its caller anyway. */
static bool find_caller(uid_t *user, gid_t *group)
{
	const char *doas_user = io_setting("DOAS_USER");
	struct passwd entry, *found = NULL;
	char strings[4096];

	*group = (gid_t)-1;
	if (geteuid() != 0)
		return false;
	if (read_id("SUDO_UID", user)) {
		read_id("SUDO_GID", group);
		return true;
	}
	if (read_id("PKEXEC_UID", user))
		getpwuid_r(*user, &entry, strings, sizeof(strings), &found);
	else if (doas_user)
		getpwnam_r(doas_user, &entry, strings, sizeof(strings), &found);
	if (!found)
		return false;
	*user = entry.pw_uid;
	*group = entry.pw_gid;
	return true;
}

/* Return: false where the file system or a user namespace refuses, and the file stays root's. */
static bool give_to_caller(int fd)
{
	uid_t user;
	gid_t group;

	return !find_caller(&user, &group) || fchown(fd, user, group) == 0;
}

static int create(const char *path, int flags, bool is_public)
{
	int mode = asked_mode();
	int fd = open(path, flags | O_RDWR | O_CLOEXEC,
		      is_public && !mode ? PUBLIC_MODE : PRIVATE_MODE);

	if (fd < 0)
		return -1;
	give_to_caller(fd);
	if (mode > 0)
		fchmod(fd, (mode_t)mode);
	return fd;
}

int output_create(const char *path, bool is_public)
{
	return create(path, O_CREAT | O_EXCL, is_public);
}

int output_create_nameless(const char *path, bool is_public)
{
	cleanup_buf struct buf folder = {};

	return create(folder_of(path, &folder), O_TMPFILE, is_public);
}

void output_inherit(int fd, int original_fd)
{
	struct stat original;

	if (fstat(original_fd, &original))
		return;

	bool same_group = fchown(fd, original.st_uid, original.st_gid) == 0 ||
			  fchown(fd, (uid_t)-1, original.st_gid) == 0;

	fchmod(fd, original.st_mode & (same_group ? ACCESSPERMS : ACCESSPERMS & ~S_IRWXG));
}

struct tcmd_error *tcmd_folder_create(const char *path)
{
	if (mkdir(path, ACCESSPERMS))
		return errno == EEXIST ? NULL : error_from_errno(errno, "cannot create %s", path);

	cleanup_close int fd = open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);

	if (fd >= 0)
		give_to_caller(fd);
	return NULL;
}

static int stat_input(const char *path, struct stat *ret)
{
	return io_is_stdin(path) ? fstat(STDIN_FILENO, ret) : stat(path, ret);
}

static bool everyone_reads(const struct stat *status)
{
	return S_ISREG(status->st_mode) && status->st_mode & S_IRGRP && status->st_mode & S_IROTH;
}

bool output_may_be_public(const char *path, struct output_inputs inputs)
{
	struct stat status;

	for (size_t i = 0; i < inputs.count; i++)
		if (stat_input(inputs.paths[i], &status) || !everyone_reads(&status))
			return false;
	return inputs.count && (stat(path, &status) || everyone_reads(&status));
}

const char *output_spool_folder(void)
{
	return io_setting("TMPDIR") ?: "/tmp";
}

struct tcmd_error *output_create_spool(const char *what, int *ret_fd)
{
	cleanup_buf struct buf name = {};

	buf_printf(&name, "%s/trace.XXXXXX", output_spool_folder());
	TRY(buf_error(&name));
	*ret_fd = mkostemp((char *)buf_str(&name), O_CLOEXEC);
	if (*ret_fd < 0)
		return error_from_errno(errno, "cannot spool %s in %s", what,
					output_spool_folder());
	unlink(buf_str(&name));
	return NULL;
}

/* Where a name leads */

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
	       (find_caller(&caller, &group) && link->st_uid == caller);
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
		if (is_kernel_file(folder_of(target->path, &folder))) {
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
		folder_of(path, &name);
	buf_printf(&name, "%.200s.%d-%" PRIx64 ".part", basename(path), getpid(),
		   clock_ns(CLOCK_MONOTONIC));
	*ret = buf_take(&name);
	return *ret ? NULL : error_nomem();
}

void output_sync_folder(const char *path)
{
	cleanup_buf struct buf name = {};
	cleanup_close int folder = open(folder_of(path, &name), O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	if (folder >= 0)
		fsync(folder);
}

/* The file that is replaced */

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
	if (faccessat(AT_FDCWD, folder_of(target.path, &folder), W_OK | X_OK, AT_EACCESS))
		return error_from_errno(errno, "cannot create %s", target.path);
	TRY(check_not_recording(target.path));
	*ret_path = take_ptr(target.path);
	return NULL;
}

static const char *find_input(struct output_inputs inputs, const struct stat *file)
{
	struct stat input;

	for (size_t i = 0; S_ISREG(file->st_mode) && i < inputs.count; i++)
		if (!stat_input(inputs.paths[i], &input) && input.st_dev == file->st_dev &&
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
