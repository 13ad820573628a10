// SPDX-License-Identifier: MIT
/* A new file's mode and owner. */
#include "base/output_file.h"

#include <fcntl.h>
#include <pwd.h>
#include <stdio.h>
#include <sys/stat.h>

#include <tracereel/file.h>

#include "base/cleanup.h"
#include "base/io.h"
#include "private/parse.h"
#include "base/output_parts.h"

#define MODE_VARIABLE "TRACE_CMD_FILE_MODE"
#define PRIVATE_MODE 0600
#define PUBLIC_MODE 0644

const char *output_folder_of(const char *path, struct buf *out)
{
	out->len = 0;
	if (basename(path) == path)
		buf_add_str(out, "./");
	else
		buf_add(out, path, (size_t)(basename(path) - path));
	return buf_str(out);
}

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

bool output_find_caller(uid_t *user, gid_t *group)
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

	return !output_find_caller(&user, &group) || fchown(fd, user, group) == 0;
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

	return create(output_folder_of(path, &folder), O_TMPFILE, is_public);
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

int output_stat_input(const char *path, struct stat *ret)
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
		if (output_stat_input(inputs.paths[i], &status) || !everyone_reads(&status))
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
