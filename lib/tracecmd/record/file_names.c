/* SPDX-License-Identifier: MIT */
#include "record/file_names.h"

#include <ctype.h>
#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/sendfile.h>

#include "base/staged.h"
#include "base/util.h"

unsigned long file_names_last_piece(const char *output)
{
	const char *base = basename(output);
	cleanup_free char *folder = strndup(output, (size_t)(base - output));
	DIR *dir = folder ? opendir(*folder ? folder : ".") : NULL;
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

static struct tcmd_error *move_by_copying(const char *from, const char *to)
{
	cleanup_with(tcmd_file_close) struct tcmd_file *copy = NULL;
	cleanup_close int in = open(from, O_RDONLY | O_CLOEXEC);

	if (in < 0)
		return error_from_errno(errno, "open %s", from);
	TRY(staged_create_copy(to, in, &copy));
	for (ssize_t sent; (sent = sendfile(copy->fd, in, NULL, GIB));) {
		if (sent < 0 && errno != EINTR)
			return error_from_errno(errno, "write %s", to);
	}
	if (fdatasync(copy->fd))
		return error_from_errno(errno, "write %s", to);
	TRY(tcmd_file_commit(copy));
	unlink(from);
	return NULL;
}

struct tcmd_error *file_names_move(const char *from, const char *to)
{
	if (rename(from, to)) {
		if (errno != EXDEV)
			return error_from_errno(errno, "rename %s to %s", from, to);
		TRY(move_by_copying(from, to));
	}
	output_sync_folder(to);
	return NULL;
}
