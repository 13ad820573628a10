// SPDX-License-Identifier: MIT
#include "trace-dat/meta/seal.h"

#include "trace-dat/page/codec.h"

#define SUMMED_BYTES (DAT_SEAL_BYTES - sizeof(uint64_t))

size_t dat_emit_sealed_header(const struct dat_meta *meta, enum dat_compression compression,
			      struct buf *file)
{
	dat_emit_header(meta, 7, compression, meta->buffers[0].page_bytes, file);
	dat_emit_section_header(DAT_SECTION_SEAL, false, DAT_SEAL_BYTES, meta->big_endian, file);
	buf_fill(file, 0, DAT_SEAL_BYTES);
	return file->len - DAT_SEAL_BYTES;
}

struct dat_seal dat_seal_header(const struct dat_meta *meta, uint64_t options_offset,
				size_t seal_offset, struct buf *file)
{
	struct dat_seal seal = { .revision = DAT_SEAL_REVISION };

	store_u64(file->data + seal_offset - DAT_SECTION_HEADER_BYTES - sizeof(uint64_t),
		  options_offset, meta->big_endian);
	memcpy(seal.recording_id, meta->recording_id, DAT_ID_BYTES);
	seal.header_sum = dat_sum(file->data, seal_offset);
	return seal;
}

void dat_seal_store(const struct dat_seal *seal, uint8_t body[DAT_SEAL_BYTES])
{
	const uint64_t numbers[] = { seal->data_offset,
				     seal->end,
				     seal->directory.offset,
				     seal->directory.bytes,
				     seal->directory.sum,
				     seal->first_directory.offset,
				     seal->first_directory.bytes,
				     seal->first_directory.sum,
				     seal->header_sum };

	memcpy(body, DAT_SEAL_MAGIC, DAT_SEAL_MAGIC_BYTES);
	store_u32(body + 8, seal->revision, false);
	store_u32(body + 12, seal->flags, false);
	memcpy(body + 16, seal->recording_id, DAT_ID_BYTES);
	for (size_t i = 0; i < ARRAY_SIZE(numbers); i++)
		store_u64(body + 32 + 8 * i, numbers[i], false);
	store_u64(body + SUMMED_BYTES, dat_sum(body, SUMMED_BYTES), false);
}

static bool parse_place(struct bytes *in, struct dat_extent *ret)
{
	return bytes_u64(in, &ret->offset) && bytes_u64(in, &ret->bytes) &&
	       bytes_u64(in, &ret->sum);
}

bool dat_seal_parse(const uint8_t body[DAT_SEAL_BYTES], struct dat_seal *ret)
{
	struct bytes in = bytes_over(body + 32, SUMMED_BYTES - 32, false, "seal");

	if (load_u64(body + SUMMED_BYTES, false) != dat_sum(body, SUMMED_BYTES))
		return false;
	*ret = (struct dat_seal){ .revision = load_u32(body + 8, false),
				  .flags = load_u32(body + 12, false),
				  .directory.id = DAT_SECTION_DIRECTORY,
				  .first_directory.id = DAT_SECTION_DIRECTORY };
	memcpy(ret->recording_id, body + 16, DAT_ID_BYTES);
	return bytes_u64(&in, &ret->data_offset) && bytes_u64(&in, &ret->end) &&
	       parse_place(&in, &ret->directory) && parse_place(&in, &ret->first_directory) &&
	       bytes_u64(&in, &ret->header_sum);
}

struct tcmd_error *dat_emit_directory(const dat_extents *sections, bool big_endian, struct buf *out)
{
	cleanup_buf struct buf body = {};

	vec_for_each(section, sections) {
		buf_add_uint(&body, section->id, 2, false);
		buf_add_uint(&body, section->offset, 8, false);
		buf_add_uint(&body, section->bytes, 8, false);
		buf_add_uint(&body, section->sum, 8, false);
	}
	TRY(buf_error(&body));
	return dat_emit_section(DAT_SECTION_DIRECTORY, false, body.data, body.len, big_endian, out);
}

bool dat_directory_next(struct bytes *in, struct dat_extent *ret)
{
	*ret = (struct dat_extent){};
	return bytes_u16(in, &ret->id) && parse_place(in, ret);
}
