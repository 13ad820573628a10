/* SPDX-License-Identifier: MIT */
/* Compression and checksums, for this module's own use. */
#ifndef TRACE_DAT_PAGE_CODEC_H
#define TRACE_DAT_PAGE_CODEC_H

#include "base/buf.h"
#include "trace-dat/page/chunk.h"

#define DAT_EVENT_IDS 65536

struct dat_codec {
	int level;
	struct ZSTD_CCtx_s *compressor; /* both are made on first use */
	struct ZSTD_DCtx_s *decompressor;
	unsigned int drafts_to_store; /* before compressing one is tried again */
	unsigned int drafts_between_trials; /* doubles while the trials fail */
	bool spare_drafts; /* the last chunk was about as quick to pack properly */
	struct buf packed; /* scratch */
	struct buf plain; /* scratch */
	struct buf ids; /* the last summary's */
	uint16_t highest_id; /* ever seen */
	uint8_t seen_ids[DAT_EVENT_IDS];
};

/* Append one zstd frame to @out. Without a @codec, use the level that suits metadata. */
struct tcmd_error *dat_compress(struct dat_codec *codec, const void *data, size_t size,
				struct buf *out);

/* Append one zstd frame in as little time as can be. Unless that is the proper one, it is marked as a draft. */
struct tcmd_error *dat_compress_draft(struct dat_codec *codec, const void *data, size_t size,
				      struct buf *out);

/* Enough of a frame for dat_is_draft(). */
#define DAT_FRAME_HEAD_BYTES 18
bool dat_is_draft(const void *frame, size_t bytes);

/* Anything but exactly @plain_bytes is TCMD_ERROR_CORRUPT. @codec may be NULL. */
struct tcmd_error *dat_decompress(struct dat_codec *codec, enum dat_compression compression,
				  const void *packed, size_t packed_bytes, void *plain,
				  size_t plain_bytes);

/* Refuse metadata that claims to expand past the limit, or further than real text can. */
struct tcmd_error *dat_check_expansion_to(uint64_t packed_bytes, uint64_t plain_bytes,
					  uint64_t most);

/* The same, up to the size of a section. */
static inline struct tcmd_error *dat_check_expansion(uint64_t packed_bytes, uint64_t plain_bytes)
{
	return dat_check_expansion_to(packed_bytes, plain_bytes, DAT_MAX_SECTION_BYTES);
}

uint64_t dat_sum(const void *data, size_t size);
/* The same sum, of @bytes of a file. @what is for messages. */
struct tcmd_error *dat_sum_file(int fd, uint64_t offset, uint64_t bytes, const char *what,
				uint64_t *ret);

/* The name in a version 7 header. */
const char *dat_compression_name(enum dat_compression compression);

#endif
