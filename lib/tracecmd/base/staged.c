// SPDX-License-Identifier: MIT
#include "base/staged.h"

#include <fcntl.h>
#include <stdio.h>

#include "base/io.h"
#include "base/opts.h"

#define SPOOL_STEP_BYTES (256 * KIB)

struct fd_path {
	char text[32];
};

static struct fd_path path_of(int fd)
{
	struct fd_path path;

	snprintf(path.text, sizeof(path.text), "/proc/self/fd/%d", fd);
	return path;
}

static bool claim_name(struct tcmd_file *file, const char *name)
{
	if (file->fd >= 0)
		return !linkat(AT_FDCWD, path_of(file->fd).text, AT_FDCWD, name, AT_SYMLINK_FOLLOW);
	file->fd = output_create(name, file->is_public);
	return file->fd >= 0;
}

/* Names the file if it is open, and otherwise creates it. */
static struct tcmd_error *make_temporary(struct tcmd_file *file)
{
	while (!file->temporary) {
		cleanup_free char *name = NULL;

		TRY(output_scratch_name(file->target.path, NULL, &name));
		if (claim_name(file, name))
			file->temporary = take_ptr(name);
		else if (errno != EEXIST)
			return error_from_errno(errno, "cannot write %s", file->target.path);
	}
	return NULL;
}

/* Not every file system has nameless files, and naming one later takes /proc. */
static struct tcmd_error *open_regular(struct tcmd_file *file)
{
	cleanup_close int fd = output_create_nameless(file->target.path, file->is_public);

	if (fd < 0 || access(path_of(fd).text, F_OK))
		return make_temporary(file);
	file->fd = take_fd(fd);
	return NULL;
}

static struct tcmd_error *open_stream(struct tcmd_file *file)
{
	if (file->content != STAGED_TRACE)
		return output_open_stream(&file->target, &file->fd);
	TRY(output_open_stream(&file->target, &file->stream_fd));
	if (isatty(file->stream_fd))
		return error_new(INVALID, "%s is a terminal, and a trace is not text",
				 file->target.path);
	return output_create_spool(file->target.path, &file->fd);
}

static struct tcmd_file *file_new(enum staged_content content, const struct tcmd_observer *observer)
{
	struct tcmd_file *file = malloc(sizeof(*file));

	if (file)
		*file = (struct tcmd_file){
			.fd = -1, .stream_fd = -1, .content = content, .observer = observer
		};
	return file;
}

static struct tcmd_error *create(const char *path, enum staged_content content,
				 struct output_inputs inputs, const struct tcmd_observer *observer,
				 struct tcmd_file **ret)
{
	cleanup_with(tcmd_file_close) struct tcmd_file *file = file_new(content, observer);

	if (!file)
		return error_nomem();
	TRY(output_check(path, inputs));
	TRY(output_resolve(path, &file->target));
	file->is_public = output_may_be_public(file->target.path, inputs);
	TRY(file->target.is_stream ? open_stream(file) : open_regular(file));
	*ret = take_ptr(file);
	return NULL;
}

struct tcmd_error *tcmd_file_create(const char *path, const struct tcmd_file_opts *given,
				    struct tcmd_file **ret)
{
	struct tcmd_file_opts opts;

	TRY(OPTS_LOAD(&opts, given));
	return create(path, STAGED_OTHER, (struct output_inputs){ opts.inputs, opts.input_count },
		      opts.observer, ret);
}

struct tcmd_error *staged_create_trace(const char *path, struct output_inputs inputs,
				       const struct tcmd_observer *observer, struct tcmd_file **ret)
{
	return create(path, STAGED_TRACE, inputs, observer, ret);
}

struct tcmd_error *staged_create_copy(const char *path, int original_fd, struct tcmd_file **ret)
{
	cleanup_with(tcmd_file_close) struct tcmd_file *file = file_new(STAGED_COPY, NULL);

	if (!file || !(file->target.path = strdup(path)))
		return error_nomem();
	TRY(open_regular(file));
	output_inherit(file->fd, original_fd);
	*ret = take_ptr(file);
	return NULL;
}

int tcmd_file_fd(const struct tcmd_file *file)
{
	return file->fd;
}

void tcmd_file_close(struct tcmd_file *file)
{
	if (!file)
		return;
	close_at_exit(&file->fd);
	close_at_exit(&file->stream_fd);
	if (file->temporary)
		unlink(file->temporary);
	free(file->temporary);
	output_target_deinit(&file->target);
	free(file);
}

static struct tcmd_error *send_spool(const struct tcmd_file *file)
{
	cleanup_free char *step = malloc(SPOOL_STEP_BYTES);
	off_t size = lseek(file->fd, 0, SEEK_END);

	if (!step)
		return error_nomem();
	for (off_t at = 0; at < size; at += SPOOL_STEP_BYTES) {
		size_t bytes = (size_t)MIN(size - at, (off_t)SPOOL_STEP_BYTES);

		TRY(io_pread(file->fd, step, bytes, (uint64_t)at, "the spool"));
		TRY(io_write(file->stream_fd, step, bytes, file->target.path));
	}
	return NULL;
}

/* A network file system reports failed writes when any descriptor of the file is closed. */
static struct tcmd_error *check_written(const struct tcmd_file *file)
{
	int copy = fcntl(file->fd, F_DUPFD_CLOEXEC, 0);

	if (copy < 0 || close(copy))
		return error_from_errno(errno, "cannot write %s", file->target.path);
	return NULL;
}

static struct tcmd_error *replace(struct tcmd_file *file)
{
	const char *path = file->target.path;

	TRY(make_temporary(file));
	if (file->content != STAGED_COPY)
		TRY(output_keep_for_edit(path, file->fd, file->content == STAGED_TRACE,
					 file->observer));
	if (rename(file->temporary, path))
		return error_from_errno(errno, "cannot replace %s", path);
	free(take_ptr(file->temporary));
	return NULL;
}

struct tcmd_error *tcmd_file_commit(struct tcmd_file *file)
{
	if (file->stream_fd >= 0)
		TRY(send_spool(file));
	TRY(check_written(file));
	if (!file->target.is_stream)
		TRY(replace(file));
	close(take_fd(file->fd));
	return NULL;
}
