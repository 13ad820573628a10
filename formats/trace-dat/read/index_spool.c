// SPDX-License-Identifier: MIT
#include "trace-dat/read/index_spool.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <zstd.h>

#include "base/cleanup.h"
#include "base/io.h"
#include "base/output_file.h"

#define STEP_BYTES (128 * KIB)
/* The kernel maps at least 64 KiB for each entry that is far from the others. */
#define USES_PER_RELEASE 512
#define WHAT "the index"

DEFINE_CLEANUP(ZSTD_DCtx *, ZSTD_freeDCtx)

static bool succeeds(struct tcmd_error *err)
{
	bool is_fine = !err;

	tcmd_error_destroy(err);
	return is_fine;
}

static bool write_part(int fd, const void *data, size_t bytes, uint64_t *left)
{
	if (bytes > *left)
		return false;
	*left -= bytes;
	return succeeds(io_write(fd, data, bytes, WHAT));
}

static bool unpack_part(ZSTD_DCtx *context, ZSTD_inBuffer in, void *scratch, int fd, uint64_t *left)
{
	for (bool is_full = false; in.pos < in.size || is_full;) {
		ZSTD_outBuffer out = { scratch, STEP_BYTES };
		size_t wanted = ZSTD_decompressStream(context, &out, &in);

		if (ZSTD_isError(wanted) || !write_part(fd, scratch, out.pos, left))
			return false;
		is_full = out.pos == out.size && wanted;
	}
	return true;
}

static bool copy(const struct dat_stored_index *stored, int fd)
{
	cleanup_with(ZSTD_freeDCtx) ZSTD_DCtx *context = ZSTD_createDCtx();
	cleanup_free char *parts = malloc(2 * STEP_BYTES);
	uint64_t left = stored->plain_bytes;
	bool is_fine = context && parts;

	for (uint64_t done = 0; is_fine && done < stored->stored_bytes; done += STEP_BYTES) {
		ZSTD_inBuffer in = { parts, (size_t)MIN(stored->stored_bytes - done, STEP_BYTES) };

		is_fine = succeeds(io_pread(stored->fd, parts, in.size, stored->offset + done,
					    WHAT)) &&
			  (stored->is_compressed ?
				   unpack_part(context, in, parts + STEP_BYTES, fd, &left) :
				   write_part(fd, parts, in.size, &left));
	}
	return is_fine && !left;
}

/* Its room is taken at once, as a full disk would otherwise be a signal. Return: -1 on failure. */
static int create_file(size_t bytes)
{
	cleanup_close int fd = -1;
	struct rlimit limit;

	if (getrlimit(RLIMIT_FSIZE, &limit) || bytes > limit.rlim_cur ||
	    !succeeds(output_create_spool(WHAT, &fd)) || posix_fallocate(fd, 0, (off_t)bytes))
		return -1;
	return take_fd(fd);
}

static void *map(int fd, size_t bytes)
{
	void *data = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

	return data == MAP_FAILED ? NULL : data;
}

void dat_index_spool_create(const struct dat_stored_index *stored, struct dat_index_spool *ret)
{
	ret->bytes = (size_t)stored->plain_bytes;

	cleanup_close int fd = create_file(ret->bytes);

	if (fd >= 0 && copy(stored, fd))
		ret->data = map(fd, ret->bytes);
}

void dat_index_spool_add_summaries(struct dat_index_spool *spool, size_t bytes)
{
	cleanup_close int fd = create_file(bytes);

	spool->summaries_bytes = bytes;
	spool->summaries = fd >= 0 ? map(fd, bytes) : NULL;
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
