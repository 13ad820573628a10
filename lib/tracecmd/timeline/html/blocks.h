/* SPDX-License-Identifier: MIT */
/*
 * Binary data inside a page. A block is four columns, which pack better apart than mixed. Each
 * becomes an element that holds it in base 64; all but the times are deflated, if libdeflate is built in.
 *
 * A worker words the events, stores the new texts and packs a block, while the next is filled.
 */
#ifndef TIMELINE_HTML_BLOCKS_H
#define TIMELINE_HTML_BLOCKS_H

#include "print/message.h"
#include "timeline/formats.h"
#include "timeline/html/recent.h"
#include "timeline/html/texts.h"
#include "timeline/relay.h"

#define BLOCK_BYTES (1 * MIB)

struct block {
	struct buf text_numbers, times, operations;
};

/* All from @packing on is the worker's. */
struct blocks {
	struct block next;
	struct relay relay; /* the new texts of the next block */
	uint64_t line_hash; /* of the last line, until it has been looked up; else 0 */
	size_t line_start; /* in the open batch */
	uint64_t keyless_lines;
	struct recent recent;
	struct block packing;
	struct message_decoder messages;
	struct libdeflate_compressor *compressor;
	struct buf packed, elements;
	struct texts texts;
	char apart_from_next[CACHE_LINE_BYTES];
};

/* Start from zeros. */
void blocks_init(struct blocks *blocks, const struct tcmd_cursor *cursor);
void blocks_deinit(struct blocks *blocks);

/* @family: see texts.h. */
void blocks_add_text(struct blocks *blocks, const void *family, struct field_span text);

/* The text that a report gives @record. */
void blocks_add_line(struct blocks *blocks, const struct tcmd_record *record);

static inline bool blocks_is_full(const struct blocks *blocks)
{
	const struct block *next = &blocks->next;

	return blocks->relay.open.len + next->text_numbers.len + next->times.len +
		       next->operations.len >=
	       BLOCK_BYTES;
}

/* Ends blocks->next, and has @format write the block before it. */
void blocks_flush(struct blocks *blocks, struct export_format *format);

/* Has it write all that is left. */
void blocks_finish(struct blocks *blocks, struct export_format *format);

/* Without padding. */
void add_base64(struct buf *out, const void *data, size_t bytes);

#endif
