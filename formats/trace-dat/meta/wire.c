// SPDX-License-Identifier: MIT
/*
 * Metadata as one message: the byte order, then compressed section bodies. The
 * first holds the scalars, buffers and options. Each block follows a byte that
 * says whether it is there, as in the base, or absent.
 */
#include "base/cleanup.h"
#include "trace-dat/meta/blocks.h"
#include "trace-dat/meta/sections.h"

enum presence {
	BLOCK_ABSENT,
	BLOCK_PRESENT,
	BLOCK_AS_BASE
};

static struct tcmd_error *emit_buffer(const struct dat_meta *meta, const struct dat_buffer *buffer,
				      struct buf *out)
{
	buf_add(out, buffer->name, strlen(buffer->name) + 1);
	buf_add(out, buffer->clock, strlen(buffer->clock) + 1);
	buf_add_uint(out, buffer->page_bytes, 4, meta->big_endian);
	buf_add_uint(out, buffer->latency != NULL, 1, false);
	return dat_text_emit(buffer->latency, (struct dat_text_framing){ 4, meta->big_endian },
			     out);
}

static struct tcmd_error *emit_outline(const struct dat_meta *meta, struct buf *out)
{
	buf_add_uint(out, meta->user_long_bytes, 1, false);
	buf_add_uint(out, meta->long_bytes, 1, false);
	buf_add_uint(out, meta->cpu_count, 4, meta->big_endian);
	buf_add(out, meta->recording_id, DAT_ID_BYTES);
	buf_add_uint(out, meta->buffer_count, 4, meta->big_endian);
	for (size_t i = 0; i < meta->buffer_count; i++)
		TRY(emit_buffer(meta, &meta->buffers[i], out));
	dat_emit_meta_options(meta, out);
	return buf_error(out);
}

struct tcmd_error *dat_meta_encode(const struct dat_meta *meta, const struct dat_meta *base,
				   struct buf *out)
{
	cleanup_buf struct buf outline = {};

	buf_add_uint(out, meta->big_endian, 1, false);
	TRY(emit_outline(meta, &outline));
	TRY(dat_emit_packed(outline.data, outline.len, meta->big_endian, out));
	for (const struct dat_block *block = dat_blocks; block < dat_blocks + DAT_BLOCK_COUNT;
	     block++) {
		if (!dat_block_is_wanted(block, meta)) {
			buf_add_char(out, BLOCK_ABSENT);
		} else if (base && dat_block_equal(block, meta, base)) {
			buf_add_char(out, BLOCK_AS_BASE);
		} else {
			buf_add_char(out, BLOCK_PRESENT);
			TRY(dat_block_emit_packed(block, meta, out));
		}
	}
	return buf_error(out);
}

static struct tcmd_error *parse_buffer(struct bytes *in, struct dat_meta *meta)
{
	uint32_t page_bytes, text_bytes, index;
	const char *name, *clock, *text;
	uint8_t has_text;

	if (!bytes_cstr(in, &name) || !bytes_cstr(in, &clock) || !bytes_u32(in, &page_bytes) ||
	    !bytes_u8(in, &has_text) || !bytes_u32(in, &text_bytes) ||
	    !(text = bytes_take(in, text_bytes)))
		return bytes_corrupt(in, "a buffer is cut short");
	TRY(dat_meta_set_buffer(meta, name, clock, page_bytes, &index));
	return has_text ? dat_meta_set_latency(meta, index, text, text_bytes) : NULL;
}

static struct tcmd_error *parse_outline(struct bytes *in, struct dat_meta *meta)
{
	uint32_t buffers;
	const void *id;

	if (!bytes_u8(in, &meta->user_long_bytes) || !bytes_u8(in, &meta->long_bytes) ||
	    !bytes_u32(in, &meta->cpu_count) || !(id = bytes_take(in, DAT_ID_BYTES)) ||
	    !bytes_u32(in, &buffers) || buffers > DAT_MAX_BUFFERS)
		return bytes_corrupt(in, "the outline is malformed");
	memcpy(meta->recording_id, id, DAT_ID_BYTES);
	while (buffers--)
		TRY(parse_buffer(in, meta));
	while (bytes_left(in)) {
		struct bytes payload;
		uint16_t option;

		if (!bytes_u16(in, &option) || !dat_take_payload(in, &payload))
			return bytes_corrupt(in, "an option is cut short");
		TRY(dat_meta_add_option(meta, option, payload.at, bytes_left(&payload)));
	}
	return dat_check_shape(meta);
}

static struct tcmd_error *copy_block(const struct dat_block *block, const struct dat_meta *base,
				     struct dat_meta *meta)
{
	cleanup_buf struct buf plain = {};

	if (block->text >= 0) {
		dat_meta_share_text(meta, block->text, base);
		return NULL;
	}
	TRY(dat_block_emit(block, base, &plain));

	struct bytes in = bytes_over(plain.data, plain.len, base->big_endian, block->name);

	return dat_block_parse(block, &in, meta);
}

struct tcmd_error *dat_meta_decode(const void *data, size_t size, const struct dat_meta *base,
				   struct dat_meta **ret)
{
	struct bytes in = bytes_over(data, size, false, "metadata");
	cleanup_dat_meta struct dat_meta *meta = NULL;
	cleanup_buf struct buf plain = {};
	uint8_t byte;

	if (!bytes_u8(&in, &byte) || byte > 1)
		return bytes_corrupt(&in, "the byte order is missing");
	TRY(dat_meta_create(&meta));
	meta->big_endian = in.big_endian = byte;
	TRY(dat_parse_packed(&in, DAT_COMPRESSION_ZSTD, &plain));

	struct bytes outline = bytes_over(plain.data, plain.len, in.big_endian, in.what);

	TRY(parse_outline(&outline, meta));
	for (size_t i = 0; i < DAT_BLOCK_COUNT; i++) {
		if (!bytes_u8(&in, &byte) || byte > (base ? BLOCK_AS_BASE : BLOCK_PRESENT))
			return bytes_corrupt(&in, "the block '%s' is missing", dat_blocks[i].name);
		if (byte == BLOCK_PRESENT)
			TRY(dat_block_parse_packed(&dat_blocks[i], &in, DAT_COMPRESSION_ZSTD,
						   meta));
		else if (byte == BLOCK_AS_BASE)
			TRY(copy_block(&dat_blocks[i], base, meta));
	}
	*ret = take_ptr(meta);
	return NULL;
}

uint64_t dat_meta_encoded_plain_bytes(const void *data, size_t size)
{
	struct bytes in = bytes_over(data, size, false, "metadata");
	uint32_t packed_bytes, plain_bytes;
	uint8_t byte;
	uint64_t total = 0;

	if (!bytes_u8(&in, &byte))
		return 0;
	in.big_endian = byte;
	byte = BLOCK_PRESENT; /* the outline */
	do {
		if (byte != BLOCK_PRESENT)
			continue;
		if (!bytes_u32(&in, &packed_bytes) || !bytes_u32(&in, &plain_bytes) ||
		    !bytes_take(&in, packed_bytes))
			break;
		total += plain_bytes;
	} while (bytes_u8(&in, &byte));
	return total;
}
