// SPDX-License-Identifier: MIT
#include "trace-dat/meta/log.h"

#include "trace-dat/page/codec.h"
#include "trace-dat/meta/sections.h"

#define LABEL_FRAME 0x184D2A5Au
#define HOP_FRAME 0x184D2A50u
#define FRAME_HEADER_BYTES 8
#define SUM_BYTES 8
#define MAX_LABEL_BYTES (4 + 8 + DAT_MAX_ENTRY_BYTES + SUM_BYTES)

static size_t begin_head(struct buf *out)
{
	size_t start = out->len;

	buf_fill(out, 0, DAT_LABEL_MAGIC_OFFSET);
	buf_add_str(out, DAT_LABEL_MAGIC);
	return start;
}

static struct tcmd_error *end_head(size_t start, uint32_t data_bytes, uint32_t plain_bytes,
				   bool big_endian, struct buf *out)
{
	TRY(buf_error(out));

	char *head = out->data + start;
	size_t label_bytes = out->len - start - DAT_LABEL_MAGIC_OFFSET + SUM_BYTES;

	if (label_bytes > MAX_LABEL_BYTES)
		return error_new(LIMIT, "a chunk's summary is past the limit of %u bytes",
				 DAT_MAX_ENTRY_BYTES);
	store_u32(head, (uint32_t)(FRAME_HEADER_BYTES + label_bytes + data_bytes), big_endian);
	store_u32(head + 4, plain_bytes, big_endian);
	store_u32(head + 8, LABEL_FRAME, false);
	store_u32(head + 12, (uint32_t)label_bytes, false);
	buf_add_uint(out, dat_sum(head, out->len - start), SUM_BYTES, false);
	return buf_error(out);
}

struct tcmd_error *dat_emit_chunk_head(const struct dat_packed *packed, uint64_t sequence,
				       bool big_endian, struct buf *out)
{
	size_t start = begin_head(out);

	buf_add_uint(out, sequence, 8, false);
	dat_entry_emit(packed, out);
	return end_head(start, packed->packed_bytes, packed->plain_bytes, big_endian, out);
}

struct tcmd_error *dat_emit_slot_head(uint32_t room_bytes, bool big_endian, struct buf *out)
{
	return end_head(begin_head(out), room_bytes, 0, big_endian, out);
}

size_t dat_item_head_bytes(const uint8_t prefix[DAT_ITEM_PREFIX_BYTES])
{
	uint32_t label_bytes = load_u32(prefix + 12, false);

	if (load_u32(prefix + 8, false) != LABEL_FRAME ||
	    memcmp(prefix + DAT_LABEL_MAGIC_OFFSET, DAT_LABEL_MAGIC, 4) != 0 ||
	    label_bytes < 4 + SUM_BYTES || label_bytes > MAX_LABEL_BYTES)
		return 0;
	return DAT_LABEL_MAGIC_OFFSET + label_bytes;
}

bool dat_item_parse(const void *head, size_t head_bytes, bool big_endian, struct dat_item *ret)
{
	const char *start = head;
	size_t summed = head_bytes - SUM_BYTES;
	struct bytes in = bytes_over(start + DAT_ITEM_PREFIX_BYTES, summed - DAT_ITEM_PREFIX_BYTES,
				     false, "label");

	if (load_u64(start + summed, false) != dat_sum(head, summed))
		return false;
	ret->is_chunk = load_u32(start + 4, big_endian) != 0;
	ret->bytes = DAT_CHUNK_HEADER_BYTES + (uint64_t)load_u32(head, big_endian);
	if (!ret->is_chunk)
		return ret->bytes >= head_bytes;
	ret->bytes += DAT_HOP_BYTES;
	if (!bytes_u64(&in, &ret->sequence))
		return false;
	ret->entry_bytes = (struct dat_span){ (const char *)in.at, bytes_left(&in) };
	return dat_entry_parse(&in, &ret->entry) && !bytes_left(&in) &&
	       ret->bytes == (uint64_t)head_bytes + ret->entry.packed_bytes + DAT_HOP_BYTES;
}

void dat_hop_store(uint8_t hop[DAT_HOP_BYTES], uint64_t distance, bool big_endian)
{
	store_u32(hop, (uint32_t)(distance - DAT_CHUNK_HEADER_BYTES), big_endian);
	store_u32(hop + 4, 0, big_endian);
	store_u32(hop + 8, HOP_FRAME, false);
	store_u32(hop + 12, (uint32_t)(distance - DAT_HOP_BYTES), false);
}
