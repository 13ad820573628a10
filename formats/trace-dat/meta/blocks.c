// SPDX-License-Identifier: MIT
#include "trace-dat/meta/blocks.h"

#include "trace-dat/page/codec.h"
#include "trace-dat/meta/format_set.h"
#include "trace-dat/meta/lists.h"

#define FTRACE_SYSTEM "ftrace"

const struct dat_block dat_blocks[DAT_BLOCK_COUNT] = {
	{ DAT_OPT_HEADERS, "headers", -1 },
	{ DAT_OPT_FTRACE_EVENTS, "ftrace events", -1 },
	{ DAT_OPT_EVENT_FORMATS, "events format", -1 },
	{ DAT_OPT_KALLSYMS, "kallsyms", DAT_TEXT_KALLSYMS, 4 },
	{ DAT_OPT_PRINTK, "printk", DAT_TEXT_PRINTK, 4 },
	{ DAT_OPT_CMDLINES, "command lines", DAT_TEXT_CMDLINES, 8 },
	{ DAT_OPT_BTF, "btf", DAT_TEXT_BTF, 0, true },
	{ DAT_OPT_MODULES, "modules", DAT_TEXT_MODULES, 0, true },
	{ DAT_SECTION_BLOBS, "blobs", -1, 0, true },
};

static const char *const header_names[] = {
	[DAT_TEXT_HEADER_PAGE] = "header_page", [DAT_TEXT_HEADER_EVENT] = "header_event"
};

const struct dat_block *dat_block_find(uint16_t id)
{
	for (size_t i = 0; i < DAT_BLOCK_COUNT; i++)
		if (dat_blocks[i].id == id)
			return &dat_blocks[i];
	return NULL;
}

static struct dat_text_framing framing_of(const struct dat_block *block,
					  const struct dat_meta *meta)
{
	return (struct dat_text_framing){ block->length_bytes, meta->big_endian };
}

bool dat_block_is_wanted(const struct dat_block *block, const struct dat_meta *meta)
{
	if (!block->optional)
		return true;
	return block->text >= 0 ? meta->texts[block->text] != NULL : meta->blob_count > 0;
}

static bool formats_equal(const struct dat_meta *a, const struct dat_meta *b)
{
	bool equal = a->format_count == b->format_count;

	for (size_t i = 0; equal && i < a->format_count; i++)
		equal = str_equal(a->formats[i].system, b->formats[i].system) &&
			dat_span_equal(a->formats[i].text, b->formats[i].text);
	return equal;
}

static bool blobs_equal(const struct dat_meta *a, const struct dat_meta *b)
{
	bool equal = a->blob_count == b->blob_count;

	for (size_t i = 0; equal && i < a->blob_count; i++)
		equal = str_equal(a->blobs[i].tag, b->blobs[i].tag) &&
			dat_span_equal(a->blobs[i].data, b->blobs[i].data);
	return equal;
}

bool dat_block_equal(const struct dat_block *block, const struct dat_meta *a,
		     const struct dat_meta *b)
{
	switch (block->id) {
	case DAT_OPT_HEADERS:
		return dat_meta_same_text(a, b, DAT_TEXT_HEADER_PAGE) &&
		       dat_meta_same_text(a, b, DAT_TEXT_HEADER_EVENT);
	case DAT_OPT_FTRACE_EVENTS:
	case DAT_OPT_EVENT_FORMATS:
		return formats_equal(a, b);
	case DAT_SECTION_BLOBS:
		return blobs_equal(a, b);
	default:
		return dat_meta_same_text(a, b, block->text);
	}
}

static void emit_span(struct buf *out, struct dat_span span, bool big_endian)
{
	buf_add_uint(out, span.size, 8, big_endian);
	buf_add(out, span.data, span.size);
}

static struct tcmd_error *emit_headers(const struct dat_meta *meta, struct buf *out)
{
	for (size_t id = 0; id < ARRAY_SIZE(header_names); id++) {
		buf_add(out, header_names[id], strlen(header_names[id]) + 1);
		TRY(dat_text_emit(meta->texts[id], (struct dat_text_framing){ 8, meta->big_endian },
				  out));
	}
	return NULL;
}

/* Counts precede what they count, so they start as zero and are raised in place. */
static size_t emit_count(struct buf *out)
{
	buf_fill(out, 0, 4);
	return out->len - 4;
}

static void raise_count(struct buf *out, size_t at, bool big_endian)
{
	if (!out->failed)
		store_u32(out->data + at, load_u32(out->data + at, big_endian) + 1, big_endian);
}

static void emit_formats(const struct dat_meta *meta, bool ftrace, struct buf *out)
{
	size_t outer_count = emit_count(out), event_count = outer_count;
	const char *system = NULL;

	for (size_t i = 0; i < meta->format_count; i++) {
		const struct dat_format *format = &meta->formats[i];

		if (str_equal(format->system, FTRACE_SYSTEM) != ftrace)
			continue;
		if (!ftrace && (!system || !str_equal(system, format->system))) {
			system = format->system;
			raise_count(out, outer_count, meta->big_endian);
			buf_add(out, system, strlen(system) + 1);
			event_count = emit_count(out);
		}
		raise_count(out, event_count, meta->big_endian);
		emit_span(out, format->text, meta->big_endian);
	}
}

struct tcmd_error *dat_block_emit(const struct dat_block *block, const struct dat_meta *meta,
				  struct buf *out)
{
	if (block->text >= 0)
		return dat_text_emit(meta->texts[block->text], framing_of(block, meta), out);
	if (block->id == DAT_OPT_HEADERS)
		return emit_headers(meta, out);
	if (block->id == DAT_SECTION_BLOBS) {
		for (size_t i = 0; i < meta->blob_count; i++) {
			buf_add(out, meta->blobs[i].tag, strlen(meta->blobs[i].tag) + 1);
			emit_span(out, meta->blobs[i].data, meta->big_endian);
		}
	} else {
		emit_formats(meta, block->id == DAT_OPT_FTRACE_EVENTS, out);
	}
	return buf_error(out);
}

struct tcmd_error *dat_block_emit_packed(const struct dat_block *block, const struct dat_meta *meta,
					 struct buf *out)
{
	cleanup_buf struct buf plain = {};

	if (block->text >= 0)
		return dat_text_emit_packed(meta->texts[block->text], framing_of(block, meta), out);
	TRY(dat_block_emit(block, meta, &plain));
	return dat_emit_packed(plain.data, plain.len, meta->big_endian, out);
}

static struct tcmd_error *parse_span(struct bytes *in, unsigned int length_bytes,
				     struct dat_span *ret)
{
	const void *length = bytes_take(in, length_bytes);

	if (!length)
		return bytes_corrupt(in, "it is cut short");

	uint64_t size =
		length_bytes ? load_uint(length, length_bytes, in->big_endian) : bytes_left(in);

	*ret = (struct dat_span){ bytes_take(in, size), (size_t)size };
	return ret->data ? NULL : bytes_corrupt(in, "it is cut short inside a text");
}

static struct tcmd_error *parse_text(struct bytes *in, unsigned int length_bytes, int id,
				     struct dat_meta *meta)
{
	struct dat_span text = {};

	TRY(parse_span(in, length_bytes, &text));
	return dat_meta_set_text(meta, id, text.data, text.size);
}

static struct tcmd_error *parse_headers(struct bytes *in, struct dat_meta *meta)
{
	for (size_t id = 0; id < ARRAY_SIZE(header_names); id++) {
		const char *name;

		if (!bytes_cstr(in, &name) || !str_equal(name, header_names[id]))
			return bytes_corrupt(in, "%s is missing", header_names[id]);
		TRY(parse_text(in, 8, (int)id, meta));
	}
	return NULL;
}

static struct tcmd_error *parse_system(struct bytes *in, const char *system, struct dat_meta *meta)
{
	uint32_t count;

	if (!bytes_u32(in, &count))
		return bytes_corrupt(in, "the count of event formats is cut short");
	while (count--) {
		struct dat_span text = {};

		TRY(parse_span(in, 8, &text));
		TRY(dat_meta_add_format(meta, system, text.data, text.size));
	}
	return NULL;
}

static struct tcmd_error *parse_systems(struct bytes *in, struct dat_meta *meta)
{
	uint32_t count;

	if (!bytes_u32(in, &count))
		return bytes_corrupt(in, "the count of event systems is cut short");
	while (count--) {
		const char *system;

		if (!bytes_cstr(in, &system))
			return bytes_corrupt(in, "the name of an event system is cut short");
		TRY(parse_system(in, system, meta));
	}
	return NULL;
}

static struct tcmd_error *parse_blobs(struct bytes *in, struct dat_meta *meta)
{
	for (size_t count = 0; bytes_left(in); count++) {
		struct dat_span data = {};
		const char *tag;

		if (count == DAT_MAX_BLOBS || !bytes_cstr(in, &tag))
			return bytes_corrupt(in, "a blob is malformed");
		TRY(parse_span(in, 8, &data));
		TRY(dat_meta_set_blob(meta, tag, data.data, data.size));
	}
	return NULL;
}

struct tcmd_error *dat_block_parse(const struct dat_block *block, struct bytes *in,
				   struct dat_meta *meta)
{
	switch (block->id) {
	case DAT_OPT_HEADERS:
		return parse_headers(in, meta);
	case DAT_OPT_FTRACE_EVENTS:
		return parse_system(in, FTRACE_SYSTEM, meta);
	case DAT_OPT_EVENT_FORMATS:
		return parse_systems(in, meta);
	case DAT_SECTION_BLOBS:
		return parse_blobs(in, meta);
	default:
		return parse_text(in, block->length_bytes, block->text, meta);
	}
}

static struct tcmd_error *take_packed(struct bytes *in, struct dat_span *packed,
				      uint32_t *plain_bytes)
{
	uint32_t packed_bytes;

	if (!bytes_u32(in, &packed_bytes) || !bytes_u32(in, plain_bytes) ||
	    packed_bytes > bytes_left(in))
		return bytes_corrupt(in, "the compressed data is cut short");
	*packed = (struct dat_span){ bytes_take(in, packed_bytes), packed_bytes };
	return error_wrap(dat_check_expansion(packed_bytes, *plain_bytes), "%s", in->what);
}

static struct tcmd_error *unpack(struct bytes *in, enum dat_compression compression,
				 char *(*reserve)(struct buf *, size_t), struct buf *out)
{
	struct dat_span packed = {};
	uint32_t plain_bytes = 0;

	TRY(take_packed(in, &packed, &plain_bytes));

	char *at = reserve(out, plain_bytes);

	if (!at)
		return error_nomem();
	/* Upstream writes no frame at all for an empty block. */
	if (packed.size || plain_bytes)
		TRY(error_wrap(dat_decompress(NULL, compression, packed.data, packed.size, at,
					      plain_bytes),
			       "%s", in->what));
	out->len += plain_bytes;
	return NULL;
}

struct tcmd_error *dat_parse_packed(struct bytes *in, enum dat_compression compression,
				    struct buf *out)
{
	return unpack(in, compression, buf_reserve_to_fill, out);
}

static bool stays_packed(const struct dat_block *block)
{
	return block->id == DAT_OPT_KALLSYMS || block->id == DAT_OPT_BTF;
}

/* Takes the memory of @packed. */
static struct tcmd_error *keep_packed(const struct dat_block *block, struct buf *packed,
				      uint32_t plain_bytes, const char *what,
				      enum dat_compression compression, struct dat_meta *meta)
{
	struct dat_text *text;

	TRY(dat_text_create_packed(packed, plain_bytes, compression, framing_of(block, meta), what,
				   &text));
	dat_text_release(meta->texts[block->text]);
	meta->texts[block->text] = text;
	return NULL;
}

static struct tcmd_error *unpack_block(const struct dat_block *block, struct bytes *in,
				       enum dat_compression compression, struct dat_meta *meta)
{
	cleanup_buf struct buf plain = {};

	TRY(unpack(in, compression, buf_reserve, &plain));

	struct bytes unpacked = bytes_over(plain.data, plain.len, in->big_endian, in->what);

	TRY(dat_block_parse(block, &unpacked, meta));
	return bytes_left(&unpacked) ? bytes_corrupt(&unpacked, "stray bytes follow it") : NULL;
}

static struct tcmd_error *unpack_formats(const struct dat_block *block, struct bytes *in,
					 enum dat_compression compression, struct dat_meta *meta)
{
	struct bytes ahead = *in;
	struct dat_span packed = {};
	size_t first = meta->format_count;
	uint32_t plain_bytes;
	bool is_known;

	TRY(take_packed(&ahead, &packed, &plain_bytes));
	/* With the sizes before it, which damage may have changed alone. */
	packed = (struct dat_span){ (const char *)in->at, bytes_left(in) - bytes_left(&ahead) };
	TRY(dat_format_set_recall(meta, packed, &is_known));
	if (is_known) {
		*in = ahead;
		return NULL;
	}
	TRY(unpack_block(block, in, compression, meta));
	dat_format_set_remember(meta, packed, first);
	return NULL;
}

struct tcmd_error *dat_block_parse_packed(const struct dat_block *block, struct bytes *in,
					  enum dat_compression compression, struct dat_meta *meta)
{
	cleanup_buf struct buf copy = {};
	struct dat_span packed = {};
	uint32_t plain_bytes = 0;

	if (block->id == DAT_OPT_EVENT_FORMATS)
		return unpack_formats(block, in, compression, meta);
	if (!stays_packed(block))
		return unpack_block(block, in, compression, meta);
	TRY(take_packed(in, &packed, &plain_bytes));
	buf_add(&copy, packed.data, packed.size);
	return keep_packed(block, &copy, plain_bytes, in->what, compression, meta);
}

struct tcmd_error *dat_block_adopt_packed(const struct dat_block *block, struct buf *body,
					  const char *what, enum dat_compression compression,
					  struct dat_meta *meta)
{
	struct bytes in = bytes_over(body->data, body->len, meta->big_endian, what);
	struct dat_span packed = {};
	uint32_t plain_bytes = 0;

	if (!stays_packed(block))
		return dat_block_parse_packed(block, &in, compression, meta);
	TRY(take_packed(&in, &packed, &plain_bytes));
	memmove(body->data, packed.data, packed.size);
	body->len = packed.size;
	return keep_packed(block, body, plain_bytes, what, compression, meta);
}
