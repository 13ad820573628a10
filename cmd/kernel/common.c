// SPDX-License-Identifier: MIT
#include "kernel/common.h"

#include "base/controls.h"

struct tcmd_error *kernel_print(const char *text, size_t length)
{
	cleanup_free char *escaped = malloc(CONTROLS_BYTES(length));

	if (!escaped)
		return tcmd_error_from_errno(ENOMEM, "standard output");
	length = (size_t)(controls_escape(escaped, text, length, true) - escaped);
	if (fwrite(escaped, 1, length, stdout) != length || fflush(stdout))
		return tcmd_error_from_errno(errno, "standard output");
	return NULL;
}

struct tcmd_error *kernel_for_each(enum tcmd_listing listing, const char *regex,
				   struct tcmd_error *(*visit)(const char *line,
							       const void *context),
				   const void *context)
{
	cleanup_free char *text = NULL;
	struct tcmd_error *err = tcmd_kernel_list(listing, regex, &text);

	for (char *rest = text, *line; !err && (line = strsep(&rest, "\n"));)
		err = *line ? visit(line, context) : NULL;
	return err;
}

struct tcmd_error *kernel_print_file(const char *buffer, const char *event, const char *file,
				     bool with_path)
{
	cleanup_free char *path = NULL;
	cleanup_close int fd = -1;
	struct tcmd_error *err = tcmd_kernel_open(buffer, event, file, &fd, &path);
	char block[64 * KIB];
	ssize_t got = 0;

	if (err)
		return err;
	if (with_path)
		puts(path);
	while (!err && (got = TEMP_FAILURE_RETRY(read(fd, block, sizeof(block)))) > 0)
		err = kernel_print(block, (size_t)got);
	return got < 0 ? tcmd_error_from_errno(errno, "%s", path) : err;
}

struct tcmd_error *kernel_join_words(const struct cli_words *words, char **ret)
{
	size_t bytes = 1;

	for (size_t i = 0; i < words->count; i++)
		bytes += strlen(words->items[i]) + 1;

	char *end = *ret = calloc(1, bytes);

	if (!end)
		return tcmd_error_from_errno(ENOMEM, "join the arguments");
	for (size_t i = 0; i < words->count; i++)
		end = stpcpy(stpcpy(end, i ? " " : ""), words->items[i]);
	return NULL;
}
