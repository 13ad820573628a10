// SPDX-License-Identifier: MIT
#include "trace-dat/page/chunk.h"

#include "trace-dat/page/codec.h"
#include "trace-dat/page/entry.h"

static void see_id(struct dat_codec *codec, uint16_t id)
{
	if (__builtin_expect(codec->seen_ids[id], 1))
		return;
	codec->seen_ids[id] = true;
	codec->highest_id = MAX(codec->highest_id, id);
}

/*
 * Passes over the short records that come next, which are nearly all, and returns how many.
 * Time only rises along them, and far enough from the page's end their sizes need no check.
 * It stops at an id not yet seen, and with @pid at the first record of another task.
 */
static uint32_t skim(const struct dat_codec *codec, const uint32_t *pid, struct dat_page *page)
{
	const ptrdiff_t longest = 4 + 4 * DAT_TYPE_SHORT_MAX;
	const uint8_t *next = page->next;
	uint64_t ts = page->ts;
	uint32_t records = 0;

	if (page->end - next <= longest || ts > INT64_MAX)
		return 0;
	for (const uint8_t *end = page->end - longest; next < end; records++) {
		uint32_t head = load_u32(next, page->big_endian);
		size_t type = dat_head_type(head, page->big_endian);

		if (type == DAT_TYPE_LONG || type > DAT_TYPE_SHORT_MAX ||
		    !codec->seen_ids[load_u16(next + 4, page->big_endian)] ||
		    (pid && load_u32(next + 4 + DAT_PID_OFFSET, page->big_endian) != *pid))
			break;
		ts += dat_head_delta(head, page->big_endian);
		next += 4 + 4 * type;
	}
	page->next = next;
	page->ts = ts;
	return records;
}

enum page_verdict {
	PAGE_WHOLE,
	PAGE_DAMAGED,
	PAGE_SUSPECT, /* nothing was added to the summary but the ids of records that stay */
};

static enum page_verdict summarise_page(struct dat_codec *codec,
					const struct dat_page_format *format, bool big_endian,
					const struct dat_unwanted *unwanted, const void *data,
					struct dat_summary *summary)
{
	uint64_t min_ts = summary->min_ts, max_ts = summary->max_ts;
	uint32_t records = 0;
	struct dat_record record;
	struct dat_page page;

	dat_page_open(&page, format, data);
	page.big_endian = big_endian;
	while (dat_page_next(&page, &record)) {
		uint32_t pid = (uint32_t)dat_record_pid(&record, big_endian);

		if (unwanted && unwanted->suspect_pids[(uint16_t)pid])
			return PAGE_SUSPECT;
		see_id(codec, dat_record_event_id(&record, big_endian));
		min_ts = MIN(min_ts, record.ts);
		records += 1 + skim(codec, unwanted ? &pid : NULL, &page);
		max_ts = MAX(max_ts, page.ts);
	}
	if (page.lost) {
		summary->loss_marks++;
		summary->uncounted_marks += page.lost < 0;
		summary->lost += page.lost > 0 ? (uint64_t)page.lost : 0;
	}
	if (page.lost && !records) {
		min_ts = MIN(min_ts, page.ts);
		max_ts = MAX(max_ts, page.ts);
	}
	summary->min_ts = min_ts;
	summary->max_ts = max_ts;
	summary->records += records;
	return page.damaged ? PAGE_DAMAGED : PAGE_WHOLE;
}

/* The recorder runs one of these on every event, so each case gets a loop without calls. */
static __attribute__((flatten, noinline)) enum page_verdict summarise_all(
	struct dat_codec *codec, const struct dat_page_format *format, const void *data,
	struct dat_summary *summary)
{
	return format->big_endian ? summarise_page(codec, format, true, NULL, data, summary) :
				    summarise_page(codec, format, false, NULL, data, summary);
}

static __attribute__((flatten, noinline, nonnull)) enum page_verdict summarise_wanted(
	struct dat_codec *codec, const struct dat_page_format *format,
	const struct dat_unwanted *unwanted, void *data, struct dat_summary *summary)
{
	enum page_verdict verdict =
		format->big_endian ? summarise_page(codec, format, true, unwanted, data, summary) :
				     summarise_page(codec, format, false, unwanted, data, summary);

	if (verdict != PAGE_SUSPECT)
		return verdict;
	dat_page_drop(format, data, unwanted->keeps, unwanted->context);
	return summarise_all(codec, format, data, summary);
}

/* Also clears the set for the next chunk. */
static void list_seen_ids(struct dat_codec *codec)
{
	codec->ids.len = 0;
	for (uint8_t *seen = codec->seen_ids, *end = seen + codec->highest_id + 1;
	     (seen = memchr(seen, true, (size_t)(end - seen))); *seen++ = false)
		buf_add_uint(&codec->ids, (uint64_t)(seen - codec->seen_ids), 2, false);
}

bool dat_summarise_without(struct dat_codec *codec, const struct dat_pages *pages,
			   const struct dat_unwanted *unwanted, struct dat_summary *ret)
{
	bool whole = true;

	*ret = (struct dat_summary){ .min_ts = UINT64_MAX,
				     .ordinal = DAT_ORDINAL_NEXT,
				     .has_names = pages->has_names,
				     .names = pages->names,
				     .gaps = pages->gaps };
	for (size_t at = 0; at < pages->size; at += pages->format.page_bytes) {
		char *page = (char *)pages->data + at;
		enum page_verdict verdict =
			unwanted ? summarise_wanted(codec, &pages->format, unwanted, page, ret) :
				   summarise_all(codec, &pages->format, page, ret);

		whole &= verdict == PAGE_WHOLE;
	}
	if (ret->min_ts > ret->max_ts)
		ret->min_ts = ret->max_ts = load_u64(pages->data, pages->format.big_endian);
	list_seen_ids(codec);
	ret->ids = (const uint8_t *)codec->ids.data;
	ret->id_count = (uint32_t)(codec->ids.len / 2);
	return whole;
}

bool dat_summarise(struct dat_codec *codec, const struct dat_pages *pages, struct dat_summary *ret)
{
	return dat_summarise_without(codec, pages, NULL, ret);
}

struct tcmd_error *dat_pack_view(struct dat_codec *codec, const struct dat_pages *pages, bool draft,
				 struct dat_packed *view)
{
	codec->packed.len = 0;
	TRY(buf_error(&codec->ids));
	TRY((draft ? dat_compress_draft : dat_compress)(codec, pages->data, pages->size,
							&codec->packed));
	view->buffer = pages->buffer;
	view->cpu = pages->cpu;
	view->plain_bytes = (uint32_t)pages->size;
	view->data = (const uint8_t *)codec->packed.data;
	view->packed_bytes = (uint32_t)codec->packed.len;
	view->sum = dat_sum(view->data, view->packed_bytes);
	return NULL;
}

struct tcmd_error *dat_pack(struct dat_codec *codec, const struct dat_pages *pages,
			    struct dat_packed **ret)
{
	if (!pages->size || pages->size > DAT_MAX_CHUNK_BYTES ||
	    pages->size % pages->format.page_bytes)
		return error_new(INVALID, "%zu bytes are not a chunk of %u-byte pages", pages->size,
				 pages->format.page_bytes);

	struct dat_packed view;

	/* A page that we cannot follow is stored all the same; readers will name it. */
	dat_summarise(codec, pages, &view.summary);
	TRY(dat_pack_view(codec, pages, false, &view));
	return dat_packed_copy(&view, ret);
}

struct tcmd_error *dat_unpack(struct dat_codec *codec, const struct dat_packed *packed, void *pages)
{
	return error_wrap(dat_decompress(codec, DAT_COMPRESSION_ZSTD, packed->data,
					 packed->packed_bytes, pages, packed->plain_bytes),
			  "a chunk of CPU %u is damaged", packed->cpu);
}
