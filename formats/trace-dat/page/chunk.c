// SPDX-License-Identifier: MIT
#include "trace-dat/page/chunk.h"

#include "trace-dat/page/codec.h"
#include "trace-dat/page/entry.h"

static bool summarise_page(struct dat_codec *codec, const struct dat_page_format *format,
			   const void *data, struct dat_summary *summary)
{
	uint64_t min_ts = summary->min_ts, max_ts = summary->max_ts;
	uint32_t records = 0;
	struct dat_record record;
	struct dat_page page;

	dat_page_open(&page, format, data);
	if (page.lost) {
		summary->loss_marks++;
		summary->uncounted_marks += page.lost < 0;
		summary->lost += page.lost > 0 ? (uint64_t)page.lost : 0;
	}
	while (dat_page_next(&page, &record)) {
		uint16_t id = dat_record_event_id(&record, format->big_endian);

		codec->seen_ids[id / 64] |= UINT64_C(1) << (id % 64);
		min_ts = MIN(min_ts, record.ts);
		max_ts = MAX(max_ts, record.ts);
		records++;
	}
	if (page.lost && !records) {
		min_ts = MIN(min_ts, page.ts);
		max_ts = MAX(max_ts, page.ts);
	}
	summary->min_ts = min_ts;
	summary->max_ts = max_ts;
	summary->records += records;
	return !page.damaged;
}

/* Also clears the set for the next chunk. */
static void list_seen_ids(struct dat_codec *codec)
{
	codec->ids.len = 0;
	for (size_t word = 0; word < ARRAY_SIZE(codec->seen_ids); word++)
		for (uint64_t *bits = &codec->seen_ids[word]; *bits; *bits &= *bits - 1)
			buf_add_uint(&codec->ids, word * 64 + __builtin_ctzll(*bits), 2, false);
}

bool dat_summarise(struct dat_codec *codec, const struct dat_pages *pages, struct dat_summary *ret)
{
	bool whole = true;

	*ret = (struct dat_summary){ .min_ts = UINT64_MAX,
				     .ordinal = DAT_ORDINAL_NEXT,
				     .has_names = pages->has_names,
				     .names = pages->names,
				     .gaps = pages->gaps };
	for (size_t at = 0; at < pages->size; at += pages->format.page_bytes)
		whole &= summarise_page(codec, &pages->format, (const char *)pages->data + at, ret);
	if (ret->min_ts > ret->max_ts)
		ret->min_ts = ret->max_ts = load_u64(pages->data, pages->format.big_endian);
	list_seen_ids(codec);
	ret->ids = (const uint8_t *)codec->ids.data;
	ret->id_count = (uint32_t)(codec->ids.len / 2);
	return whole;
}

struct tcmd_error *dat_pack(struct dat_codec *codec, const struct dat_pages *pages,
			    struct dat_packed **ret)
{
	if (!pages->size || pages->size > DAT_MAX_CHUNK_BYTES ||
	    pages->size % pages->format.page_bytes)
		return error_new(INVALID, "%zu bytes are not a chunk of %u-byte pages", pages->size,
				 pages->format.page_bytes);

	struct dat_packed view = { .buffer = pages->buffer,
				   .cpu = pages->cpu,
				   .plain_bytes = (uint32_t)pages->size };

	/* A page that we cannot follow is stored all the same; readers will name it. */
	dat_summarise(codec, pages, &view.summary);
	codec->packed.len = 0;
	TRY(buf_error(&codec->ids) ?:
				     dat_compress(codec, pages->data, pages->size, &codec->packed));
	view.data = (const uint8_t *)codec->packed.data;
	view.packed_bytes = (uint32_t)codec->packed.len;
	view.sum = dat_sum(view.data, view.packed_bytes);
	return dat_packed_copy(&view, ret);
}

struct tcmd_error *dat_unpack(struct dat_codec *codec, const struct dat_packed *packed, void *pages)
{
	return error_wrap(dat_decompress(codec, DAT_COMPRESSION_ZSTD, packed->data,
					 packed->packed_bytes, pages, packed->plain_bytes),
			  "a chunk of CPU %u is damaged", packed->cpu);
}
