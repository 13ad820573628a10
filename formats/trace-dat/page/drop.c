// SPDX-License-Identifier: MIT
#include "trace-dat/page/drop.h"

#include <string.h>

#define TIME_RECORD_BYTES 8

/* Writes at @to a time record that stands in for events which took @delta in all. */
static void keep_time(uint8_t *to, uint64_t delta, bool big_endian)
{
	uint32_t type = DAT_TYPE_TIME_EXTEND, low = delta & DAT_DELTA_MASK;

	store_u32(to, big_endian ? type << DAT_DELTA_BITS | low : low << 5 | type, big_endian);
	store_u32(to + 4, (uint32_t)(delta >> DAT_DELTA_BITS), big_endian);
}

/* Moves up the rest of the page at @data, a count of lost events included, by @bytes to @to. */
static void close_gap(const struct dat_page_format *format, uint8_t *data, uint8_t *to,
		      size_t bytes)
{
	uint8_t *end = data + format->page_bytes;
	uint8_t *low_half =
		data + sizeof(uint64_t) + (format->big_endian ? format->long_bytes - 4 : 0);

	memmove(to, to + bytes, (size_t)(end - to) - bytes);
	memset(end - bytes, 0, bytes);
	store_u32(low_half, load_u32(low_half, format->big_endian) - (uint32_t)bytes,
		  format->big_endian);
}

void dat_page_drop(const struct dat_page_format *format, void *data, dat_keeps_fn *keeps,
		   const void *context)
{
	struct dat_page page;
	struct dat_record record;
	uint8_t *to = data;
	const uint8_t *from = data; /* what lies between the two is a gap */
	uint64_t delta = 0; /* of the latest run of dropped records */

	dat_page_open(&page, format, data);
	while (dat_page_next(&page, &record)) {
		const uint8_t *header = record.data - record.header_bytes;

		if (keeps(context, format, &record))
			continue;

		uint32_t head = load_u32(header, format->big_endian);

		if (header != from) {
			memmove(to, from, (size_t)(header - from));
			to += header - from + TIME_RECORD_BYTES;
			delta = 0;
		}
		delta += dat_head_delta(head, format->big_endian);
		keep_time(to - TIME_RECORD_BYTES, delta, format->big_endian);
		from = page.next;
	}
	if (from != to)
		close_gap(format, data, to, (size_t)(from - to));
}
