// SPDX-License-Identifier: MIT
#include "net/stock/prefix.h"

#include "base/cleanup.h"
#include "net/trace_clock.h"
#include "trace-dat/meta/sections.h"

static struct tcmd_error *emit_sections(const struct dat_meta *meta, dat_extents *sections,
					struct buf *out)
{
	for (size_t i = 0; i < DAT_BLOCK_COUNT; i++) {
		size_t start = out->len;

		if (dat_blocks[i].optional)
			continue;
		TRY(dat_emit_block_section(&dat_blocks[i], meta, true, out));
		TRY(dat_extents_add(sections, dat_blocks[i].id, out, start));
	}
	return NULL;
}

struct tcmd_error *net_prefix_emit(const struct dat_meta *meta, uint32_t buffer, struct buf *out,
				   size_t *ret_options_at)
{
	dat_extents sections = {};

	dat_emit_header(meta, 7, DAT_COMPRESSION_ZSTD, meta->buffers[buffer].page_bytes, out);

	size_t link_at = out->len - sizeof(uint64_t);
	struct tcmd_error *err = buf_error(out) ?: emit_sections(meta, &sections, out);

	if (ret_options_at)
		*ret_options_at = out->len;
	if (!err) {
		store_u64(out->data + link_at, out->len, meta->big_endian);
		err = dat_emit_description(meta, &sections, out);
	}
	vec_deinit(&sections);
	return err;
}

/* An option that only describes the sender's own file, or is malformed, is left out. */
struct tcmd_error *net_options_parse(struct bytes *in, struct dat_meta *meta)
{
	uint16_t id;

	while (bytes_u16(in, &id) && id != DAT_OPT_DONE) {
		struct bytes payload;

		if (!dat_take_payload(in, &payload))
			return bytes_corrupt(in, "an option is cut short");

		struct tcmd_error *err =
			dat_meta_add_option(meta, id, payload.at, bytes_left(&payload));

		if (err && tcmd_error_kind(err) == TCMD_ERROR_NOMEM)
			return err;
		tcmd_error_destroy(err);
	}
	return NULL;
}

/* The oldest senders stop after the blocks. */
static struct tcmd_error *parse_version_6(struct bytes *in, struct dat_meta *meta)
{
	for (size_t i = 0; i < DAT_BLOCK_COUNT; i++) {
		if (!dat_blocks[i].optional)
			TRY(dat_block_parse(&dat_blocks[i], in, meta));
	}

	const char *tag = bytes_take(in, sizeof(uint32_t)) ? bytes_take(in, DAT_TAG_BYTES) : NULL;

	if (!tag || memcmp(tag, DAT_TAG_OPTIONS, DAT_TAG_BYTES) != 0)
		return NULL;
	return net_options_parse(in, meta);
}

struct unpacking {
	enum dat_compression compression;
	const struct net_limits *limits;
	uint64_t bytes; /* so far */
};

static struct tcmd_error *parse_packed(const struct dat_block *block, struct bytes *body,
				       struct unpacking *unpacking, struct dat_meta *meta)
{
	struct bytes sizes = *body;
	uint32_t plain_bytes;

	if (bytes_take(&sizes, sizeof(uint32_t)) && bytes_u32(&sizes, &plain_bytes))
		unpacking->bytes += plain_bytes;
	TRY(net_limits_check_unpacked(unpacking->limits, unpacking->bytes));
	return dat_block_parse_packed(block, body, unpacking->compression, meta);
}

static struct tcmd_error *parse_section(struct bytes *in, struct unpacking *unpacking,
					struct dat_meta *meta)
{
	struct bytes body;
	uint16_t id, flags;
	uint64_t bytes;

	if (!bytes_u16(in, &id) || !bytes_u16(in, &flags) || !bytes_take(in, sizeof(uint32_t)) ||
	    !bytes_u64(in, &bytes) || !bytes_sub(in, bytes, &body))
		return bytes_corrupt(in, "a section is cut short");

	const struct dat_block *block = dat_block_find(id);

	if (!block)
		return id == DAT_OPT_DONE ? net_options_parse(&body, meta) : NULL;
	if (flags & DAT_SECTION_COMPRESSED)
		return parse_packed(block, &body, unpacking, meta);
	return dat_block_parse(block, &body, meta);
}

/* Sections are taken as they come: a proxy sends the options that point to them only later. */
static struct tcmd_error *parse_version_7(struct bytes *in, const struct net_limits *limits,
					  struct dat_meta *meta)
{
	const char *name, *version;

	if (!bytes_cstr(in, &name) || !bytes_cstr(in, &version) ||
	    !bytes_take(in, sizeof(uint64_t)))
		return bytes_corrupt(in, "the header is cut short");

	bool zlib = str_equal(name, "zlib");
	struct unpacking unpacking = { .compression =
					       zlib ? DAT_COMPRESSION_ZLIB : DAT_COMPRESSION_ZSTD,
				       .limits = limits };

	if (!zlib && !str_equal(name, "zstd") && !str_equal(name, "none"))
		return bytes_corrupt(in, "the compression is unknown");
	do
		TRY(parse_section(in, &unpacking, meta));
	while (bytes_left(in));
	return NULL;
}

static struct tcmd_error *name_clock(struct dat_meta *meta, uint32_t page_bytes)
{
	const struct dat_option *option = dat_meta_option(meta, DAT_OPT_TRACECLOCK);
	char clock[NET_CLOCK_NAME_BYTES];

	net_clock_name(option ? option->data.data : "", clock);
	return dat_meta_set_buffer(meta, "", clock, page_bytes, NULL);
}

struct tcmd_error *net_prefix_parse(const struct buf *prefix, uint32_t cpus,
				    const struct net_limits *limits, struct dat_meta **ret)
{
	struct bytes in = bytes_over(prefix->data, prefix->len, false, "the peer's metadata");
	const char *magic = bytes_take(&in, DAT_MAGIC_BYTES);
	cleanup_dat_meta struct dat_meta *meta = NULL;
	const char *version;
	uint8_t big_endian;
	uint32_t page_bytes;

	TRY(dat_meta_create(&meta));
	if (!magic || memcmp(magic, DAT_MAGIC, DAT_MAGIC_BYTES) != 0 ||
	    !bytes_cstr(&in, &version) || (!str_equal(version, "6") && !str_equal(version, "7")) ||
	    !bytes_u8(&in, &big_endian))
		return bytes_corrupt(&in, "this is not a trace of version 6 or 7");
	meta->big_endian = in.big_endian = big_endian;
	meta->cpu_count = cpus;
	if (!bytes_u8(&in, &meta->user_long_bytes) || !bytes_u32(&in, &page_bytes))
		return bytes_corrupt(&in, "the header is cut short");

	TRY(*version == '6' ? parse_version_6(&in, meta) : parse_version_7(&in, limits, meta));
	TRY(name_clock(meta, page_bytes));
	TRY(dat_check_shape(meta));
	*ret = take_ptr(meta);
	return NULL;
}
