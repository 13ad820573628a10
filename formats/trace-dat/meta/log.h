/* SPDX-License-Identifier: MIT */
/*
 * The log of a linked file is a run of items that describe themselves.
 *
 * A chunk item is an ordinary compressed chunk whose data opens with a
 * skippable zstd frame, the label, and is followed by a hop: an empty chunk
 * that takes other readers to the same CPU's next one. We read the labels and
 * need no hops. A slot item is room for a section, or for relay hops.
 */
#ifndef TRACE_DAT_META_LOG_H
#define TRACE_DAT_META_LOG_H

#include "trace-dat/page/entry.h"

#define DAT_HOP_BYTES 16
#define DAT_LABEL_MAGIC "TRlg"
#define DAT_LABEL_MAGIC_OFFSET 16
/* Enough of an item to tell how long its head is. */
#define DAT_ITEM_PREFIX_BYTES (DAT_LABEL_MAGIC_OFFSET + 4)

struct dat_item {
	bool is_chunk;
	uint64_t sequence; /* how many chunks of its CPU precede it */
	struct dat_packed entry;
	struct dat_span entry_bytes;
	uint64_t bytes; /* of the whole item */
};

/* The head is all of an item before its zstd data or its room. */
struct tcmd_error *dat_emit_chunk_head(const struct dat_packed *packed, uint64_t sequence,
				       bool big_endian, struct buf *out);
struct tcmd_error *dat_emit_slot_head(uint32_t room_bytes, bool big_endian, struct buf *out);

/* Return: the length of the head, or 0 if no item starts like this. */
size_t dat_item_head_bytes(const uint8_t prefix[DAT_ITEM_PREFIX_BYTES]);
/* Return: false if it fails its checksum. @ret borrows from @head. */
bool dat_item_parse(const void *head, size_t head_bytes, bool big_endian, struct dat_item *ret);

/* A hop that lands @distance bytes from its own start. */
void dat_hop_store(uint8_t hop[DAT_HOP_BYTES], uint64_t distance, bool big_endian);

#endif
