// SPDX-License-Identifier: MIT
/* Turns a finished linked file into the form that was asked for. */
#include "base/io.h"
#include "base/staged.h"
#include "trace-dat/write/linked.h"
#include "trace-dat/write/chunk_copier.h"

#define COPY_BYTES MIB

struct tcmd_error *dat_default_version(unsigned int *ret)
{
	const char *text = io_setting("TRACE_CMD_FILE_VERSION");

	if (text && !str_equal(text, "6") && !str_equal(text, "7"))
		return error_new(INVALID,
				 "TRACE_CMD_FILE_VERSION is '%s', which is neither 6 nor 7", text);
	*ret = text ? (unsigned int)(*text - '0') : 0;
	return NULL;
}

static struct tcmd_error *copy_linked(const struct dat_file *file, int fd, const char *name)
{
	cleanup_dat_chunk_copier struct dat_chunk_copier copier = { file, fd, name };

	while (copier.offset < file->info.file_bytes) {
		TRY(dat_pread_buf(file, copier.offset,
				  MIN(file->info.file_bytes - copier.offset, COPY_BYTES),
				  file->info.path, &copier.pending));
		TRY(dat_chunk_copier_flush(&copier));
	}
	return NULL;
}

static bool stays_linked(const struct dat_storage *storage)
{
	return storage && storage->layout == DAT_LAYOUT_LINKED && storage->version != 6 &&
	       storage->compression == DAT_COMPRESSION_ZSTD;
}

struct tcmd_error *dat_writer_export(struct dat_writer *writer, const struct dat_storage *storage,
				     const struct dat_meta *meta, int fd, const char *name)
{
	struct dat_storage wanted = storage ? *storage : (struct dat_storage){};
	cleanup_dat_file struct dat_file *file = NULL;

	if (!writer->finished)
		return error_new(INVALID, "%s is not finished", writer->path);
	if (wanted.version != 6 && wanted.compression == DAT_COMPRESSION_ZLIB)
		return error_new(UNSUPPORTED, "zlib is read, but not written: use zstd or none");
	TRY(wanted.version == 6 ? dat_file_open_fd(writer->fd, writer->path, NULL, &file) :
				  dat_file_open_log(writer->fd, writer->path, &file));
	if (file->damage.count)
		return error_new(CORRUPT, "%s", file->damage.items[0]);
	if (stays_linked(&wanted))
		return copy_linked(file, fd, name);
	if (wanted.version == 6)
		return dat_store_v6(file, meta, fd, name);
	if (wanted.compression == DAT_COMPRESSION_NONE)
		return dat_store_v7(file, meta, wanted.compression, fd, name);

	struct tcmd_error *err = dat_repack_drafts(writer, &wanted, file) ?:
					 dat_store_v7(file, meta, wanted.compression, fd, name);

	return error_first(err, dat_drop_repacked(writer));
}

struct tcmd_error *dat_writer_store(struct dat_writer *writer, const struct dat_storage *storage)
{
	cleanup_with(tcmd_file_close) struct tcmd_file *copy = NULL;

	if (stays_linked(storage))
		return NULL;
	TRY(staged_create_copy(writer->path, writer->fd, &copy));
	TRY(dat_writer_export(writer, storage, writer->meta, copy->fd, writer->path));
	TRY(dat_writer_sync(writer, copy->fd));
	TRY(tcmd_file_commit(copy));
	dat_writer_sync_name(writer);
	return NULL;
}
