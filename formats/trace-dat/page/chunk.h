/* SPDX-License-Identifier: MIT */
/*
 * A chunk is a run of one CPU's pages, compressed as a unit. Packing also
 * summarises it, and the summaries are the file's index.
 */
#ifndef TRACE_DAT_PAGE_CHUNK_H
#define TRACE_DAT_PAGE_CHUNK_H

#include "trace-dat/meta/meta.h"
#include "trace-dat/page/drop.h"

enum dat_compression {
	DAT_COMPRESSION_ZSTD,
	DAT_COMPRESSION_NONE,
	DAT_COMPRESSION_ZLIB, /* read only */
};

/* The writer numbers the chunk's records on from the previous chunk of its CPU. */
#define DAT_ORDINAL_NEXT UINT64_MAX

struct dat_summary {
	uint64_t min_ts; /* raw; over records and loss marks */
	uint64_t max_ts;
	uint64_t ordinal; /* how many records this CPU had in the recording before these */
	uint64_t lost; /* the sum of the counted losses */
	uint32_t loss_marks; /* pages that follow a loss, counted or not */
	uint32_t uncounted_marks;
	uint32_t records;
	uint32_t id_count;
	const uint8_t *ids; /* the event ids that occur: ascending, little-endian u16 */
	/* What the chunk teaches about task names, as cursor/ defines it. */
	bool has_names; /* false: nobody looked, so the chunk may teach anything */
	struct dat_span names;
	/* Gaps in the records' ordinals, as edit/ defines them; empty if there are none. */
	struct dat_span gaps;
};

static inline uint16_t dat_summary_id(const struct dat_summary *summary, uint32_t i)
{
	return load_u16(summary->ids + 2 * (size_t)i, false);
}

/* A zstd chunk in memory. It owns all that it points to, in one allocation. */
struct dat_packed {
	uint32_t buffer; /* an index into the dat_meta's buffers */
	uint32_t cpu;
	uint32_t plain_bytes;
	uint32_t packed_bytes;
	uint64_t sum; /* XXH3 of @data */
	struct dat_summary summary;
	const uint8_t *data;
};

void dat_packed_destroy(struct dat_packed *packed);

static inline void dat_packed_destroyp(struct dat_packed **packed)
{
	dat_packed_destroy(*packed);
}
#define cleanup_dat_packed __attribute__((cleanup(dat_packed_destroyp)))

/* Compression state and scratch space. Use one per thread; they share nothing. */
struct dat_codec;

/* @level is zstd's, for packing; 0 selects the recorder's default. */
struct tcmd_error *dat_codec_create(int level, struct dat_codec **ret);
void dat_codec_destroy(struct dat_codec *codec);

static inline void dat_codec_destroyp(struct dat_codec **codec)
{
	dat_codec_destroy(*codec);
}
#define cleanup_dat_codec __attribute__((cleanup(dat_codec_destroyp)))

struct dat_pages {
	uint32_t buffer;
	uint32_t cpu;
	struct dat_page_format format;
	const void *data;
	size_t size; /* whole pages, at least one; aim for DAT_CHUNK_BYTES */
	bool has_names;
	struct dat_span names;
	struct dat_span gaps;
};

/* Summarise, compress and sum. The ordinal is DAT_ORDINAL_NEXT; callers may change it. */
struct tcmd_error *dat_pack(struct dat_codec *codec, const struct dat_pages *pages,
			    struct dat_packed **ret);

/*
 * The last two steps alone, for a @view whose summary dat_summarise() has filled in. It
 * then borrows from @codec, until its next use.
 *
 * A @draft is a valid chunk that is made in a fraction of the time, and may be as large
 * as its pages; it may also turn out a proper one. The copy into the classic layout packs it properly.
 */
struct tcmd_error *dat_pack_view(struct dat_codec *codec, const struct dat_pages *pages, bool draft,
				 struct dat_packed *view);

/* @pages has room for packed->plain_bytes. */
struct tcmd_error *dat_unpack(struct dat_codec *codec, const struct dat_packed *packed,
			      void *pages);

/*
 * Summarise only. @ret borrows from @pages and from @codec, until its next use.
 * Return: false if a page is damaged; the summary then covers what can be read.
 */
bool dat_summarise(struct dat_codec *codec, const struct dat_pages *pages, struct dat_summary *ret);

/* Records to drop, which are few and come from known tasks. */
struct dat_unwanted {
	/* By the low 16 bits of a pid. @keeps sees only the pages that have such a record. */
	bool suspect_pids[UINT16_MAX + 1];
	dat_keeps_fn *keeps;
	const void *context;
};

/* The same, but drops the @unwanted records on its way. pages->data must be writable. */
bool dat_summarise_without(struct dat_codec *codec, const struct dat_pages *pages,
			   const struct dat_unwanted *unwanted, struct dat_summary *ret);

/*
 * A machine-independent form for the wire or a spool, appended to @out.
 * Decoding checks sizes and sums; the writer checks buffer, CPU and page size.
 */
struct tcmd_error *dat_packed_encode(const struct dat_packed *packed, struct buf *out);
struct tcmd_error *dat_packed_decode(const void *data, size_t size, struct dat_packed **ret);

#endif
