// SPDX-License-Identifier: MIT
#include "trace-dat/read/unpack.h"

#include <inttypes.h>
#include <sys/stat.h>
#include <zstd.h>
#include <zstd_errors.h>
#ifdef HAVE_ZLIB
#include <zlib.h>
#endif

#include "base/cleanup.h"
#include "base/file_kind.h"
#include "base/io.h"
#include "base/output_file.h"
#include "base/resources.h"
#include "private/parse.h"

#define LIMIT_VARIABLE "TRACE_CMD_UNPACK_LIMIT"
#define DEFAULT_LIMIT_BYTES (UINT64_C(16) * GIB)
#define STEP_BYTES (128 * KIB)

struct unpacker {
	int fd;
	bool seekable;
	uint64_t offset;
	size_t in_bytes; /* 0 at the end */
	const char *packing; /* its description, or NULL */

	int spool_fd;
	uint64_t limit_bytes, room_bytes, written_bytes;
	char start[FILE_KIND_BYTES]; /* of what was written */

	char in[STEP_BYTES], out[STEP_BYTES];
};

/* Fills the buffer, unless the input ends first. */
static struct tcmd_error *read_step(struct unpacker *unpacker)
{
	if (unpacker->seekable)
		TRY(io_pread_some(unpacker->fd, unpacker->in, STEP_BYTES, unpacker->offset, "it",
				  &unpacker->in_bytes));
	else
		TRY(io_read_some(unpacker->fd, unpacker->in, STEP_BYTES, "it",
				 &unpacker->in_bytes));
	unpacker->offset += unpacker->in_bytes;
	return NULL;
}

static struct tcmd_error *check_start(const struct unpacker *unpacker)
{
	struct file_identity found = file_identify(
		unpacker->start, (size_t)MIN(unpacker->written_bytes, (uint64_t)FILE_KIND_BYTES));

	if (found.kind == FILE_TRACE_DAT)
		return NULL;
	if (!unpacker->written_bytes)
		found.description = "empty";
	if (unpacker->packing)
		return error_new(FOREIGN, "not a trace.dat file: it is %s, and what it holds is %s",
				 unpacker->packing, found.description ?: "no trace");
	return error_new(FOREIGN, "not a trace.dat file%s%s", found.description ? ": it is " : "",
			 found.description ?: "");
}

static struct tcmd_error *write_step(struct unpacker *unpacker, const char *data, size_t bytes)
{
	uint64_t before = unpacker->written_bytes;

	unpacker->written_bytes += bytes;
	if (before < FILE_KIND_BYTES) {
		memcpy(unpacker->start + before, data,
		       MIN(bytes, FILE_KIND_BYTES - (size_t)before));
		if (unpacker->written_bytes >= FILE_KIND_BYTES)
			TRY(check_start(unpacker));
	}
	if (unpacker->written_bytes > unpacker->limit_bytes)
		return error_new(LIMIT,
				 "a piped or packed trace may have %" PRIu64
				 " bytes; save it as a plain file, or raise " LIMIT_VARIABLE,
				 unpacker->limit_bytes);
	if (unpacker->written_bytes > unpacker->room_bytes)
		return error_new(LIMIT,
				 "its plain copy would take over half of the free space in %s; "
				 "set TMPDIR to another folder",
				 output_spool_folder());
	return io_write(unpacker->spool_fd, data, bytes, "its plain copy");
}

static struct tcmd_error *copy_plain(struct unpacker *unpacker)
{
	while (unpacker->in_bytes) {
		TRY(write_step(unpacker, unpacker->in, unpacker->in_bytes));
		TRY(read_step(unpacker));
	}
	return NULL;
}

DEFINE_CLEANUP(ZSTD_DCtx *, ZSTD_freeDCtx)

static struct tcmd_error *zstd_error(size_t code)
{
	if (ZSTD_getErrorCode(code) == ZSTD_error_frameParameter_windowTooLarge)
		return error_new(LIMIT, "its zstd window is past 128 MiB; unpack it first");
	return error_new(CORRUPT, "its zstd packing is damaged: %s", ZSTD_getErrorName(code));
}

static struct tcmd_error *copy_zstd(struct unpacker *unpacker)
{
	cleanup_with(ZSTD_freeDCtx) ZSTD_DCtx *context = ZSTD_createDCtx();
	size_t wanted = 0;

	if (!context)
		return error_nomem();
	while (unpacker->in_bytes) {
		ZSTD_inBuffer in = { unpacker->in, unpacker->in_bytes };

		for (bool full = false; in.pos < in.size || (full && wanted);) {
			ZSTD_outBuffer out = { unpacker->out, STEP_BYTES };

			wanted = ZSTD_decompressStream(context, &out, &in);
			if (ZSTD_isError(wanted))
				return zstd_error(wanted);
			TRY(write_step(unpacker, unpacker->out, out.pos));
			full = out.pos == out.size;
		}
		TRY(read_step(unpacker));
	}
	return wanted ? error_new(CORRUPT, "its zstd packing is cut short") : NULL;
}

#ifdef HAVE_ZLIB
#define GZIP_WINDOW_BITS (MAX_WBITS + 16)

static struct tcmd_error *copy_gzip(struct unpacker *unpacker)
{
	__attribute__((cleanup(inflateEnd))) z_stream stream = {};
	int status = inflateInit2(&stream, GZIP_WINDOW_BITS);

	if (status != Z_OK)
		return error_nomem();
	while (unpacker->in_bytes) {
		stream.next_in = (Bytef *)unpacker->in;
		stream.avail_in = (uInt)unpacker->in_bytes;
		while (stream.avail_in || (status == Z_OK && !stream.avail_out)) {
			/* Members may follow each other, and zeros may pad the last. */
			if (status == Z_STREAM_END && !*stream.next_in)
				return NULL;
			if (status == Z_STREAM_END)
				inflateReset(&stream);
			stream.next_out = (Bytef *)unpacker->out;
			stream.avail_out = STEP_BYTES;
			status = inflate(&stream, Z_NO_FLUSH);
			TRY(write_step(unpacker, unpacker->out, STEP_BYTES - stream.avail_out));
			if (status != Z_OK && status != Z_STREAM_END && status != Z_BUF_ERROR)
				return error_new(CORRUPT, "its gzip packing is damaged: %s",
						 stream.msg ?: zError(status));
		}
		TRY(read_step(unpacker));
	}
	return status == Z_STREAM_END ? NULL : error_new(CORRUPT, "its gzip packing is cut short");
}
#else
static struct tcmd_error *copy_gzip(struct unpacker *unpacker)
{
	return error_new(UNSUPPORTED, "it is compressed with gzip, and this build lacks zlib");
}
#endif

static struct tcmd_error *create_spool(struct unpacker *unpacker)
{
	const char *limit = io_setting(LIMIT_VARIABLE);
	struct statvfs system;

	unpacker->limit_bytes = DEFAULT_LIMIT_BYTES;
	if (limit)
		TRY(error_wrap(tcmd_parse_size(limit, KIB, &unpacker->limit_bytes),
			       LIMIT_VARIABLE));
	TRY(output_create_spool("it", &unpacker->spool_fd));
	unpacker->room_bytes =
		fstatvfs(unpacker->spool_fd, &system) ? UINT64_MAX : disk_free_bytes(&system) / 2;
	return NULL;
}

static struct tcmd_error *copy(struct unpacker *unpacker)
{
	TRY(read_step(unpacker));
	TRY(create_spool(unpacker));

	struct file_identity found = file_identify(unpacker->in, unpacker->in_bytes);

	if (found.kind != FILE_GZIP && found.kind != FILE_ZSTD)
		return copy_plain(unpacker);
	unpacker->packing = found.description;
	return found.kind == FILE_GZIP ? copy_gzip(unpacker) : copy_zstd(unpacker);
}

static void unpacker_destroy(struct unpacker *unpacker)
{
	close_at_exit(&unpacker->spool_fd);
	free(unpacker);
}
DEFINE_CLEANUP(struct unpacker *, unpacker_destroy)

static struct tcmd_error *spool(int fd, bool seekable, int *ret_fd, struct tcmd_error **ret_damage)
{
	cleanup_with(unpacker_destroy) struct unpacker *unpacker = calloc(1, sizeof(*unpacker));

	if (!unpacker)
		return error_nomem();
	unpacker->fd = fd;
	unpacker->seekable = seekable;
	unpacker->spool_fd = -1;

	cleanup_error struct tcmd_error *err = copy(unpacker);

	if (err && (tcmd_error_kind(err) != TCMD_ERROR_CORRUPT ||
		    unpacker->written_bytes < FILE_KIND_BYTES))
		return take_ptr(err);
	TRY(check_start(unpacker));
	*ret_fd = take_fd(unpacker->spool_fd);
	*ret_damage = take_ptr(err);
	return NULL;
}

struct tcmd_error *dat_spool_input(int fd, int *ret_fd, struct tcmd_error **ret_damage)
{
	struct stat status;

	*ret_fd = -1;
	if (fstat(fd, &status) < 0)
		return error_from_errno(errno, "cannot read it");
	if (S_ISDIR(status.st_mode))
		return NULL;
	if (isatty(fd))
		return error_new(FOREIGN, "not a trace.dat file: it is a terminal");
	if (!S_ISREG(status.st_mode))
		return spool(fd, false, ret_fd, ret_damage);

	/* The kernel's files have no size, and reading one such as trace_pipe empties it. */
	struct file_identity found =
		status.st_size ? file_identify_fd(fd) : (struct file_identity){};

	if (found.kind == FILE_GZIP || found.kind == FILE_ZSTD)
		return spool(fd, true, ret_fd, ret_damage);
	if (found.kind == FILE_UNKNOWN || found.kind == FILE_TRACE_DAT)
		return NULL;
	return error_new(FOREIGN, "not a trace.dat file: it is %s", found.description);
}
