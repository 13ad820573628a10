// SPDX-License-Identifier: MIT
#include "trace-dat/page/codec.h"

#include <inttypes.h>
#include <stdlib.h>
#include <xxhash.h>
#include <zstd.h>
#include <zstd_errors.h>
#ifdef HAVE_ZLIB
#include <zlib.h>
#endif

#include "base/cleanup.h"
#include "base/io.h"

#define SUM_STEP_BYTES (256 * KIB)
#define PAGES_LEVEL 1
#define METADATA_LEVEL 1
#define METADATA_MIN_MATCH 6 /* one less than the level's own: symbols take 1% less room */
#define DRAFT_LEVEL (-1)
#define REPEATING_LEVEL 3
#define DRAFT_WORTHWHILE_RATIO 16
#define TINY_FRAME_BYTES KIB
#define MAX_DRAFTS_BETWEEN_TRIALS 63
#define MAX_EXPANSION 256
#define FREE_EXPANSION_BYTES (16 * MIB)

struct tcmd_error *dat_codec_create(int level, struct dat_codec **ret)
{
	if (level < ZSTD_minCLevel() || level > ZSTD_maxCLevel())
		return error_new(INVALID, "zstd has no level %d: the highest is %d", level,
				 ZSTD_maxCLevel());
	*ret = calloc(1, sizeof(**ret));
	if (!*ret)
		return error_nomem();
	(*ret)->level = level ?: PAGES_LEVEL;
	return NULL;
}

void dat_codec_destroy(struct dat_codec *codec)
{
	if (!codec)
		return;
	ZSTD_freeCCtx(codec->compressor);
	ZSTD_freeDCtx(codec->decompressor);
	buf_deinit(&codec->packed);
	buf_deinit(&codec->plain);
	buf_deinit(&codec->ids);
	free(codec);
}

static size_t compress_metadata(void *frame, size_t room, const void *data, size_t size)
{
	ZSTD_CCtx *compressor = ZSTD_createCCtx();

	if (!compressor)
		return (size_t)-ZSTD_error_memory_allocation;
	ZSTD_CCtx_setParameter(compressor, ZSTD_c_compressionLevel, METADATA_LEVEL);
	if (size > 256 * KIB) /* below that, the level's own is shorter still */
		ZSTD_CCtx_setParameter(compressor, ZSTD_c_minMatch, METADATA_MIN_MATCH);

	size_t bytes = ZSTD_compress2(compressor, frame, room, data, size);

	ZSTD_freeCCtx(compressor);
	return bytes;
}

static size_t compress_frame(ZSTD_CCtx *compressor, int level, bool draft, void *frame, size_t room,
			     const void *data, size_t size)
{
	if (!compressor)
		return compress_metadata(frame, room, data, size);
	if (!draft)
		return ZSTD_compressCCtx(compressor, frame, room, data, size, level);
	ZSTD_CCtx_reset(compressor, ZSTD_reset_session_and_parameters);
	ZSTD_CCtx_setParameter(compressor, ZSTD_c_compressionLevel, level);
	ZSTD_CCtx_setParameter(compressor, ZSTD_c_contentSizeFlag, 0);
	return ZSTD_compress2(compressor, frame, room, data, size);
}

static struct tcmd_error *compress_at(struct dat_codec *codec, int level, bool draft,
				      const void *data, size_t size, struct buf *out)
{
	size_t room = ZSTD_compressBound(size);
	char *at = buf_reserve(out, room);

	if (codec && !codec->compressor)
		codec->compressor = ZSTD_createCCtx();
	if (!at || (codec && !codec->compressor))
		return error_nomem();

	size_t bytes = compress_frame(codec ? codec->compressor : NULL, level, draft, at, room,
				      data, size);

	if (ZSTD_isError(bytes))
		return error_new(OTHER, "cannot compress: %s", ZSTD_getErrorName(bytes));
	out->len += bytes;
	return NULL;
}

struct tcmd_error *dat_compress(struct dat_codec *codec, const void *data, size_t size,
				struct buf *out)
{
	return compress_at(codec, codec ? codec->level : METADATA_LEVEL, false, data, size, out);
}

/*
 * On most pages every level that gains anything costs several times as much as writing
 * them whole, and the lowest level stores them. But pages that repeat themselves are
 * quicker to compress than to write, so a trial now and then tells which these are.
 *
 * Such pages take little longer at REPEATING_LEVEL than at DRAFT_LEVEL, and less room than at the
 * default level. Unless the frame is tiny, that is worth paying so as not to pack them twice.
 */
struct tcmd_error *dat_compress_draft(struct dat_codec *codec, const void *data, size_t size,
				      struct buf *out)
{
	size_t start = out->len;

	if (codec->drafts_to_store) {
		codec->drafts_to_store--;
		return compress_at(codec, ZSTD_minCLevel(), true, data, size, out);
	}
	TRY(codec->spare_drafts ? compress_at(codec, REPEATING_LEVEL, false, data, size, out) :
				  compress_at(codec, DRAFT_LEVEL, true, data, size, out));

	size_t frame_bytes = out->len - start;
	bool repeats = frame_bytes <= size / DRAFT_WORTHWHILE_RATIO;
	/* A proper frame is about half the size of the draft that it replaces. */
	size_t tiny_bytes = codec->spare_drafts ? TINY_FRAME_BYTES / 2 : TINY_FRAME_BYTES;

	codec->spare_drafts = repeats && frame_bytes > tiny_bytes && codec->level == PAGES_LEVEL;
	if (repeats) {
		codec->drafts_between_trials = 0;
	} else {
		codec->drafts_to_store = codec->drafts_between_trials;
		codec->drafts_between_trials =
			MIN(2 * codec->drafts_between_trials + 1, MAX_DRAFTS_BETWEEN_TRIALS);
	}
	return NULL;
}

/* The mark is that the frame does not state its content's size, as all our others do. */
bool dat_is_draft(const void *frame, size_t bytes)
{
	return ZSTD_getFrameContentSize(frame, bytes) == ZSTD_CONTENTSIZE_UNKNOWN;
}

static struct tcmd_error *check_size(size_t found, size_t expected)
{
	if (found != expected)
		return error_new(CORRUPT, "it expands to %zu bytes, not %zu", found, expected);
	return NULL;
}

static struct tcmd_error *decompress_zstd(struct dat_codec *codec, const void *packed,
					  size_t packed_bytes, void *plain, size_t plain_bytes)
{
	if (codec && !codec->decompressor)
		codec->decompressor = ZSTD_createDCtx();
	if (codec && !codec->decompressor)
		return error_nomem();

	size_t bytes = codec ? ZSTD_decompressDCtx(codec->decompressor, plain, plain_bytes, packed,
						   packed_bytes) :
			       ZSTD_decompress(plain, plain_bytes, packed, packed_bytes);

	if (ZSTD_isError(bytes))
		return error_new(CORRUPT, "zstd: %s", ZSTD_getErrorName(bytes));
	return check_size(bytes, plain_bytes);
}

static struct tcmd_error *decompress_zlib(const void *packed, size_t packed_bytes, void *plain,
					  size_t plain_bytes)
{
#ifdef HAVE_ZLIB
	uLongf bytes = plain_bytes;
	int status = uncompress(plain, &bytes, packed, packed_bytes);

	if (status == Z_MEM_ERROR)
		return error_nomem();
	if (status != Z_OK)
		return error_new(CORRUPT, "zlib: %s", zError(status));
	return check_size(bytes, plain_bytes);
#else
	return error_new(UNSUPPORTED, "it is compressed with zlib, which this build lacks");
#endif
}

struct tcmd_error *dat_decompress(struct dat_codec *codec, enum dat_compression compression,
				  const void *packed, size_t packed_bytes, void *plain,
				  size_t plain_bytes)
{
	switch (compression) {
	case DAT_COMPRESSION_ZSTD:
		return decompress_zstd(codec, packed, packed_bytes, plain, plain_bytes);
	case DAT_COMPRESSION_ZLIB:
		return decompress_zlib(packed, packed_bytes, plain, plain_bytes);
	default:
		return error_new(CORRUPT, "it is marked as compressed in an uncompressed file");
	}
}

struct tcmd_error *dat_check_expansion_to(uint64_t packed_bytes, uint64_t plain_bytes,
					  uint64_t most)
{
	if (plain_bytes > most || plain_bytes > FREE_EXPANSION_BYTES + packed_bytes * MAX_EXPANSION)
		return error_new(CORRUPT,
				 "%" PRIu64 " bytes claim to expand to %" PRIu64 ", past the limit",
				 packed_bytes, plain_bytes);
	return NULL;
}

uint64_t dat_sum(const void *data, size_t size)
{
	return XXH3_64bits(data, size);
}

DEFINE_CLEANUP(XXH3_state_t *, XXH3_freeState)

struct tcmd_error *dat_sum_file(int fd, uint64_t offset, uint64_t bytes, const char *what,
				uint64_t *ret)
{
	cleanup_free void *part = malloc((size_t)MIN(bytes + 1, SUM_STEP_BYTES));
	cleanup_with(XXH3_freeState) XXH3_state_t *sum = XXH3_createState();

	if (!part || !sum)
		return error_nomem();
	XXH3_64bits_reset(sum);
	for (uint64_t done = 0; done < bytes; done += SUM_STEP_BYTES) {
		size_t step = (size_t)MIN(bytes - done, SUM_STEP_BYTES);

		TRY(io_pread(fd, part, step, offset + done, what));
		XXH3_64bits_update(sum, part, step);
	}
	*ret = XXH3_64bits_digest(sum);
	return NULL;
}

const char *dat_compression_name(enum dat_compression compression)
{
	static const char *const names[] = { [DAT_COMPRESSION_ZSTD] = "zstd",
					     [DAT_COMPRESSION_NONE] = "none",
					     [DAT_COMPRESSION_ZLIB] = "zlib" };

	return names[compression];
}
