// SPDX-License-Identifier: MIT
#include "trace-dat/read/index_spool.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <zstd.h>

#include "base/cleanup.h"
#include "base/io.h"
#include "base/output_file.h"

#define STEP_BYTES (128 * KIB)
/* The kernel maps at least 64 KiB for each entry that is far from the others. */
#define USES_PER_RELEASE 512
#define WHAT "the index"

DEFINE_CLEANUP(ZSTD_DCtx *, ZSTD_freeDCtx)

static struct tcmd_error *wrong_size(void)
{
	return error_new(CORRUPT, WHAT " does not unpack to the size that it states");
}

static struct tcmd_error *in_spool(struct tcmd_error *err)
{
	return error_wrap(err, "in %s, which TMPDIR changes", output_spool_folder());
}

static struct tcmd_error *write_part(int fd, const void *data, size_t bytes, uint64_t *left)
{
	if (bytes > *left)
		return wrong_size();
	*left -= bytes;
	return in_spool(io_write(fd, data, bytes, WHAT));
}

static struct tcmd_error *unpack_part(ZSTD_DCtx *context, ZSTD_inBuffer in, void *scratch, int fd,
				      uint64_t *left)
{
	for (bool is_full = false; in.pos < in.size || is_full;) {
		ZSTD_outBuffer out = { scratch, STEP_BYTES };
		size_t wanted = ZSTD_decompressStream(context, &out, &in);

		if (ZSTD_isError(wanted))
			return error_new(CORRUPT, WHAT ": zstd: %s", ZSTD_getErrorName(wanted));
		TRY(write_part(fd, scratch, out.pos, left));
		is_full = out.pos == out.size && wanted;
	}
	return NULL;
}

static struct tcmd_error *copy(const struct dat_stored_index *stored, int fd)
{
	cleanup_with(ZSTD_freeDCtx) ZSTD_DCtx *context = ZSTD_createDCtx();
	cleanup_free char *parts = malloc(2 * STEP_BYTES);
	uint64_t left = stored->plain_bytes;

	if (!context || !parts)
		return error_nomem();
	for (uint64_t done = 0; done < stored->stored_bytes; done += STEP_BYTES) {
		ZSTD_inBuffer in = { parts, (size_t)MIN(stored->stored_bytes - done, STEP_BYTES) };

		TRY(io_pread(stored->fd, parts, in.size, stored->offset + done, WHAT));
		TRY(stored->is_compressed ?
			    unpack_part(context, in, parts + STEP_BYTES, fd, &left) :
			    write_part(fd, parts, in.size, &left));
	}
	return left ? wrong_size() : NULL;
}

static struct tcmd_error *map(int fd, size_t bytes, void **ret)
{
	void *data = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

	if (data == MAP_FAILED)
		return error_from_errno(errno, "cannot map " WHAT);
	*ret = data;
	return NULL;
}

struct tcmd_error *dat_index_spool_create(const struct dat_stored_index *stored,
					  struct dat_index_spool *ret)
{
	cleanup_close int fd = -1;

	TRY(output_create_spool(WHAT, &fd) ?: copy(stored, fd));
	ret->bytes = (size_t)stored->plain_bytes;
	return map(fd, ret->bytes, &ret->data);
}

struct tcmd_error *dat_index_spool_add_summaries(struct dat_index_spool *spool, size_t bytes)
{
	cleanup_close int fd = -1;

	TRY(output_create_spool(WHAT, &fd));

	/* A full disk would otherwise be a signal. */
	int errnum = posix_fallocate(fd, 0, (off_t)bytes);

	if (errnum)
		return in_spool(error_from_errno(errnum, "cannot write " WHAT));
	spool->summaries_bytes = bytes;
	return map(fd, bytes, &spool->summaries);
}

void dat_index_spool_deinit(struct dat_index_spool *spool)
{
	if (spool->data)
		munmap(take_ptr(spool->data), spool->bytes);
	if (spool->summaries)
		munmap(take_ptr(spool->summaries), spool->summaries_bytes);
}

void dat_index_spool_use(struct dat_index_spool *spool)
{
	if (!spool->data || ++spool->uses % USES_PER_RELEASE)
		return;
	madvise(spool->data, spool->bytes, MADV_DONTNEED);
	if (spool->summaries)
		madvise(spool->summaries, spool->summaries_bytes, MADV_DONTNEED);
}
