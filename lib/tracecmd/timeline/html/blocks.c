// SPDX-License-Identifier: MIT
#include "timeline/html/blocks.h"

#define XXH_INLINE_ALL
#include <xxhash.h>
#ifdef HAVE_LIBDEFLATE
#include <libdeflate.h>
#endif

/* In a batch, the text follows, or else a record. */
struct text_head {
	const void *family;
	size_t length;
};

#define IS_LINE SIZE_MAX

static inline void put_four_digits(char *at, uint32_t bits)
{
	static const char digits[] =
		"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

	at[0] = digits[bits >> 18];
	at[1] = digits[bits >> 12 & 63];
	at[2] = digits[bits >> 6 & 63];
	at[3] = digits[bits & 63];
}

void add_base64(struct buf *out, const void *data, size_t bytes)
{
	char *at = buf_reserve(out, bytes / 3 * 4 + 4);
	const uint8_t *in = data;

	if (!at)
		return;
	for (; bytes > 3; bytes -= 3, in += 3, at += 4)
		put_four_digits(at, load_u32(in, true) >> 8);
	if (bytes) {
		uint8_t last[4] = {};

		put_four_digits(at, load_u32(memcpy(last, in, bytes), true) >> 8);
		at += bytes + 1;
	}
	buf_commit(out, at);
}

static void add_element(struct buf *out, const char *encoding, const struct buf *data)
{
	buf_printf(out, "<script type=\"text/plain\" data-encoding=\"%s\">", encoding);
	add_base64(out, data->data, data->len);
	buf_add_str(out, "</script>\n");
	out->failed |= data->failed;
}

static void add_plain_column(struct blocks *blocks, struct buf *column)
{
	add_element(&blocks->elements, "plain", column);
	column->len = 0;
}

#ifdef HAVE_LIBDEFLATE
#define FASTEST_LEVEL 1

static void add_column(struct blocks *blocks, struct buf *plain)
{
	size_t room = libdeflate_zlib_compress_bound(NULL, plain->len);
	struct buf *packed = &blocks->packed;

	blocks->compressor = blocks->compressor ?: libdeflate_alloc_compressor(FASTEST_LEVEL);
	packed->len = 0;
	if (blocks->compressor && buf_reserve(packed, room))
		packed->len = libdeflate_zlib_compress(blocks->compressor, plain->data ?: "",
						       plain->len, packed->data, room);
	packed->failed |= !packed->len || plain->failed;
	add_element(&blocks->elements, "deflate", packed);
	plain->len = 0;
}
#else
#define add_column add_plain_column
#define libdeflate_free_compressor(compressor)
#endif

/* Return: whether the text is new, and has to be stored. */
static bool add_number(struct blocks *blocks, uint64_t hash)
{
	bool is_new;

	recent_add(&blocks->recent, hash, &blocks->next.text_numbers, &is_new);
	return is_new;
}

/* Looking a line up waits for memory, so it is put off until the next text. */
static void settle_line(struct blocks *blocks)
{
	if (blocks->line_hash && !add_number(blocks, blocks->line_hash))
		blocks->relay.open.len = blocks->line_start;
	blocks->line_hash = 0;
}

static void add_head(struct blocks *blocks, const void *family, size_t length)
{
	struct text_head *head = relay_reserve(&blocks->relay, sizeof(*head));

	if (head)
		*head = (struct text_head){ family, length };
}

void blocks_add_text(struct blocks *blocks, const void *family, struct field_span text)
{
	uint64_t hash = XXH3_64bits(text.data, text.length);

	__builtin_prefetch(recent_place(&blocks->recent, hash));
	settle_line(blocks);
	if (!add_number(blocks, hash))
		return;
	add_head(blocks, family, text.length);
	relay_add(&blocks->relay, text.data, text.length);
}

void blocks_add_line(struct blocks *blocks, const struct tcmd_record *record)
{
	/* A line without a key gets one that no text has had. */
	uint64_t hash = relay_key(&blocks->relay, record) ?: key_mix(++blocks->keyless_lines, 0);

	__builtin_prefetch(recent_place(&blocks->recent, hash));
	settle_line(blocks);
	blocks->line_hash = hash | 1;
	blocks->line_start = blocks->relay.open.len;
	add_head(blocks, record->event, IS_LINE);
	relay_add_record(&blocks->relay, record);
}

static void word_line(struct blocks *blocks, struct tcmd_record record, struct buf *line)
{
	struct field_span body = record.event ? message_body(&blocks->messages, &record) :
						(struct field_span){ "", 0 };

	line->failed |= blocks->messages.text.failed;
	buf_add_str(line, record.event ? record.event->name : "unknown event");
	buf_add(line, ": ", 2);
	buf_add(line, body.data, body.length);
}

static void pack_block(struct relay *relay, const char *at, const char *end)
{
	struct blocks *blocks = container_of(relay, struct blocks, relay);
	struct texts *texts = &blocks->texts;

	while (at < end) {
		const struct text_head *head = relay_next(&at, sizeof(*head));

		if (head->length == IS_LINE)
			word_line(blocks, relay_next_record(&at), &texts->next);
		else
			buf_add(&texts->next, relay_next(&at, head->length), head->length);
		texts_add(texts, head->family);
	}
	add_column(blocks, &texts->column);
	add_column(blocks, &blocks->packing.text_numbers);
	/* Deflating saves these only an eighth. */
	add_plain_column(blocks, &blocks->packing.times);
	add_column(blocks, &blocks->packing.operations);
}

static void collect(struct blocks *blocks, struct export_format *format)
{
	relay_wait(&blocks->relay);
	format->append(format, &blocks->elements);
}

void blocks_flush(struct blocks *blocks, struct export_format *format)
{
	settle_line(blocks);

	struct block full = blocks->next;

	collect(blocks, format);
	blocks->next = blocks->packing;
	blocks->packing = full;
	format->out->failed |= !relay_pass(&blocks->relay);
}

void blocks_finish(struct blocks *blocks, struct export_format *format)
{
	blocks_flush(blocks, format);
	collect(blocks, format);
}

void blocks_init(struct blocks *blocks, const struct tcmd_cursor *cursor)
{
	relay_init(&blocks->relay, cursor, &blocks->messages, pack_block);
	blocks->messages.uses_plugins = true;
}

static void block_deinit(struct block *block)
{
	buf_deinit(&block->text_numbers);
	buf_deinit(&block->times);
	buf_deinit(&block->operations);
}

void blocks_deinit(struct blocks *blocks)
{
	relay_deinit(&blocks->relay);
	block_deinit(&blocks->next);
	block_deinit(&blocks->packing);
	message_decoder_deinit(&blocks->messages);
	libdeflate_free_compressor(blocks->compressor);
	buf_deinit(&blocks->packed);
	buf_deinit(&blocks->elements);
	texts_deinit(&blocks->texts);
}
