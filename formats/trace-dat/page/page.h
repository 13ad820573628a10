/* SPDX-License-Identifier: MIT */
/*
 * The decoder of ring-buffer pages. It is inline because every event passes
 * through it, and it trusts nothing in the page.
 *
 *	struct dat_page page;
 *	struct dat_record record;
 *
 *	dat_page_open(&page, &format, data);
 *	while (dat_page_next(&page, &record))
 *		...
 *	if (page.damaged)
 *		...
 */
#ifndef TRACE_DAT_PAGE_PAGE_H
#define TRACE_DAT_PAGE_PAGE_H

#include "base/bytes.h"

#define DAT_COMMIT_BYTES_MASK ((1u << 27) - 1)
#define DAT_COMMIT_LOST (1u << 31)
#define DAT_COMMIT_LOST_STORED (1u << 30)

#define DAT_DELTA_BITS 27
#define DAT_DELTA_MASK ((1u << DAT_DELTA_BITS) - 1)
#define DAT_STAMP_MASK ((UINT64_C(1) << 59) - 1)

/* Events were lost, but the kernel had no room to say how many. */
#define DAT_LOST_UNKNOWN (-1)

enum dat_record_type {
	DAT_TYPE_LONG = 0,
	DAT_TYPE_SHORT_MAX = 28,
	DAT_TYPE_PADDING = 29,
	DAT_TYPE_TIME_EXTEND = 30,
	DAT_TYPE_TIME_STAMP = 31,
};

struct dat_page_format {
	uint32_t page_bytes;
	uint8_t long_bytes; /* the kernel's: 4 or 8 */
	bool big_endian;
};

struct dat_page {
	const uint8_t *next;
	const uint8_t *end;
	uint64_t ts; /* the page's base time, then that of the last record */
	int64_t lost; /* events lost before this page: 0, a count or DAT_LOST_UNKNOWN */
	bool big_endian;
	bool damaged; /* a length was impossible, and the rest of the page was given up */
};

struct dat_record {
	uint64_t ts; /* raw */
	const uint8_t *data; /* the payload, inside the page */
	uint32_t size; /* a multiple of 4, and at least 4 */
	uint32_t header_bytes; /* 4 or 8: the record starts that far before @data */
};

static inline uint64_t dat_load_long(const void *at, const struct dat_page_format *format)
{
	return format->long_bytes == 8 ? load_u64(at, format->big_endian) :
					 load_u32(at, format->big_endian);
}

static inline uint32_t dat_page_header_bytes(const struct dat_page_format *format)
{
	return 8u + format->long_bytes;
}

/* @data holds format->page_bytes bytes. A damaged page opens as an empty one. */
static inline void dat_page_open(struct dat_page *page, const struct dat_page_format *format,
				 const void *data)
{
	const uint8_t *start = (const uint8_t *)data + dat_page_header_bytes(format);
	uint32_t room = format->page_bytes - dat_page_header_bytes(format);
	uint32_t commit = (uint32_t)dat_load_long((const uint8_t *)data + 8, format);
	uint32_t used = commit & DAT_COMMIT_BYTES_MASK;

	*page = (struct dat_page){ .next = start,
				   .end = start,
				   .ts = load_u64(data, format->big_endian),
				   .big_endian = format->big_endian,
				   .damaged = used > room };
	if (page->damaged)
		return;
	page->end += used;
	if (!(commit & DAT_COMMIT_LOST))
		return;
	page->lost = DAT_LOST_UNKNOWN;
	if ((commit & DAT_COMMIT_LOST_STORED) && room - used >= format->long_bytes) {
		int64_t count = (int64_t)dat_load_long(page->end, format);

		if (count > 0)
			page->lost = count;
	}
}

static inline bool dat_page_give_up(struct dat_page *page)
{
	page->damaged = true;
	page->next = page->end;
	return false;
}

static inline bool dat_page_take(struct dat_page *page, uint32_t header_bytes, uint32_t size,
				 struct dat_record *ret)
{
	if (size > (size_t)(page->end - page->next) - header_bytes)
		return dat_page_give_up(page);
	*ret = (struct dat_record){ page->ts, page->next + header_bytes, size, header_bytes };
	page->next = ret->data + size;
	return true;
}

/* The two parts of a record's first word. */
static inline uint32_t dat_head_type(uint32_t head, bool big_endian)
{
	return big_endian ? head >> DAT_DELTA_BITS : head & 31;
}

static inline uint32_t dat_head_delta(uint32_t head, bool big_endian)
{
	return big_endian ? head & DAT_DELTA_MASK : head >> 5;
}

/* Step to the next event, past padding and time records. Return: false at the page's end. */
static inline __attribute__((always_inline)) bool dat_page_next(struct dat_page *page,
								struct dat_record *ret)
{
	while (page->end - page->next >= 4) {
		uint32_t head = load_u32(page->next, page->big_endian);
		uint32_t type = dat_head_type(head, page->big_endian);
		uint32_t delta = dat_head_delta(head, page->big_endian);

		if (__builtin_expect(type != DAT_TYPE_LONG && type <= DAT_TYPE_SHORT_MAX, 1)) {
			page->ts += delta;
			return dat_page_take(page, 4, type * 4, ret);
		}
		if (type == DAT_TYPE_PADDING && !delta)
			break; /* the rest of the page is unused */

		size_t left = (size_t)(page->end - page->next);

		if (left < 8)
			return dat_page_give_up(page);

		uint32_t word = load_u32(page->next + 4, page->big_endian);
		uint64_t wide = ((uint64_t)word << DAT_DELTA_BITS) + delta;

		if (type == DAT_TYPE_TIME_EXTEND) {
			page->ts += wide;
			page->next += 8;
		} else if (type == DAT_TYPE_TIME_STAMP) {
			page->ts = (page->ts & ~DAT_STAMP_MASK) | wide;
			page->next += 8;
		} else if (type == DAT_TYPE_PADDING) {
			page->ts += delta;
			page->next += word < left - 4 ? 4 + word : left;
		} else if (word <= 4 || word > left) {
			return dat_page_give_up(page);
		} else {
			page->ts += delta;
			return dat_page_take(page, 8, (word - 1) & ~3u, ret);
		}
	}
	page->next = page->end;
	return false;
}

/*
 * Turns @record into the next event of its page, which has no more from @end on. It needs less state
 * than dat_page_next(), but does not tell damage from the end.
 */
static inline __attribute__((always_inline)) bool dat_record_follow(struct dat_record *record,
								    const uint8_t *end,
								    bool big_endian)
{
	const uint8_t *at = record->data + record->size;
	const ptrdiff_t left = end - at - 4;

	if (left < 0)
		return false;

	uint32_t head = load_u32(at, big_endian);
	uint32_t type = dat_head_type(head, big_endian);

	/* The shortest go the slow way, so that here a caller's check for a pid compiles away. */
	if (__builtin_expect(type >= 2 && type <= DAT_TYPE_SHORT_MAX &&
				     4 * (size_t)type <= (size_t)left,
			     1)) {
		uint64_t ts = record->ts + dat_head_delta(head, big_endian);

		*record = (struct dat_record){ ts, at + 4, 4 * type, 4 };
		return true;
	}

	struct dat_page page = { at, end, record->ts, .big_endian = big_endian };

	return dat_page_next(&page, record);
}

static inline uint16_t dat_record_event_id(const struct dat_record *record, bool big_endian)
{
	return load_u16(record->data, big_endian);
}

/* Every event begins with its id, two bytes of flags and its task's pid. */
#define DAT_PID_OFFSET 4

/* Return: -1 if the record is too short to have one. */
static inline int32_t dat_record_pid(const struct dat_record *record, bool big_endian)
{
	if (record->size < DAT_PID_OFFSET + sizeof(int32_t))
		return -1;
	return (int32_t)load_u32(record->data + DAT_PID_OFFSET, big_endian);
}

#endif
