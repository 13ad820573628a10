/* SPDX-License-Identifier: MIT */
#include "record/piece.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "base/error.h"
#include "base/output_file.h"
#include "base/util.h"
#include "record/trim.h"
#include "record/used_symbols.h"

struct tcmd_error *piece_create(const char *output, const char *dir, const struct dat_meta *meta,
				struct piece **ret)
{
	cleanup_with(piece_destroy) struct piece *piece = calloc(1, sizeof(*piece));

	if (!piece)
		return error_nomem();
	piece->fd = -1;
	TRY(output_scratch_name(output, dir, &piece->path));
	piece->scratch = true;
	TRY(dat_writer_create(piece->path, meta, 0, &piece->writer));
	piece->fd = open(piece->path, O_RDONLY | O_CLOEXEC);
	if (piece->fd < 0)
		return error_from_errno(errno, "open %s", piece->path);
	*ret = take_ptr(piece);
	return NULL;
}

void piece_destroy(struct piece *piece)
{
	if (!piece)
		return;
	dat_writer_destroy(piece->writer);
	close_at_exit(&piece->fd);
	if (piece->scratch)
		unlink(piece->path);
	free(piece->path);
	free(piece);
}

struct tcmd_error *piece_rename(struct piece *piece, const char *path)
{
	cleanup_free char *name = strdup(path);

	if (!name)
		return error_nomem();
	TRY(dat_writer_rename(piece->writer, name));
	free(piece->path);
	piece->path = take_ptr(name);
	piece->scratch = false;
	return NULL;
}

struct tcmd_error *piece_trimmed(const struct piece *piece, const struct dat_meta *meta,
				 uint64_t cpu_bytes, struct piece **ret)
{
	cleanup_with(piece_destroy) struct piece *trimmed = NULL;

	if (piece_is_displaced(piece))
		return error_new(OTHER, "%s is no longer this recording, so it cannot be trimmed",
				 piece->path);
	TRY(piece_create(piece->path, NULL, meta, &trimmed));
	TRY(trim_copy(piece->path, cpu_bytes, trimmed->writer));
	TRY(dat_writer_commit(trimmed->writer, NULL));
	*ret = take_ptr(trimmed);
	return NULL;
}

static struct tcmd_error *trim(struct piece *piece, const struct dat_meta *meta, uint64_t cpu_bytes)
{
	cleanup_with(piece_destroy) struct piece *trimmed = NULL;

	if (!cpu_bytes || !trim_weigh(piece->writer, cpu_bytes).surplus_bytes)
		return NULL;
	TRY(dat_writer_commit(piece->writer, NULL));
	TRY(piece_trimmed(piece, meta, cpu_bytes, &trimmed));
	TRY(piece_rename(trimmed, piece->path));
	dat_writer_destroy(piece->writer);
	piece->writer = take_ptr(trimmed->writer);
	close(piece->fd);
	piece->fd = take_fd(trimmed->fd);
	return NULL;
}

static struct tcmd_error *fewer_symbols(struct piece *piece, const struct dat_meta *meta,
					struct dat_meta **ret)
{
	TRY(dat_writer_commit(piece->writer, NULL));
	TRY(dat_meta_copy(meta, ret));
	return used_symbols_keep(piece->path, *ret);
}

bool piece_is_displaced(const struct piece *piece)
{
	struct stat ours, named;

	if (stat(piece->path, &named))
		return errno == ENOENT;
	return !fstat(piece->fd, &ours) &&
	       (ours.st_dev != named.st_dev || ours.st_ino != named.st_ino);
}

/* Only the writer's descriptor still leads to the events, and only the closing copy reads that. */
static struct tcmd_error *complete_displaced(struct piece *piece, const struct dat_meta *meta,
					     const struct piece_finish *how,
					     const struct tcmd_observer *observer)
{
	struct dat_storage storage = how->storage;

	storage.layout = DAT_LAYOUT_CLASSIC;
	TRY(dat_writer_finish(piece->writer, meta));
	TRY(output_keep_for_recording(piece->path, observer));
	return dat_writer_store(piece->writer, &storage);
}

struct tcmd_error *piece_complete(struct piece *piece, const struct dat_meta *meta,
				  const struct piece_finish *how,
				  const struct tcmd_observer *observer)
{
	if (piece_is_displaced(piece))
		return complete_displaced(piece, meta, how, observer);

	cleanup_dat_meta struct dat_meta *lean = NULL;
	struct tcmd_error *err = trim(piece, meta, how->max_cpu_bytes);

	if (how->used_symbols_only)
		err = error_first(err, fewer_symbols(piece, meta, &lean));

	struct tcmd_error *unfinished = dat_writer_finish(piece->writer, lean ?: meta);

	if (unfinished || how->storage.layout == DAT_LAYOUT_LINKED)
		return error_first(err, unfinished);
	return error_first(err,
			   error_wrap(dat_writer_store(piece->writer, &how->storage),
				      "%s is whole, but stays in the layout of a running recording",
				      piece->path));
}
