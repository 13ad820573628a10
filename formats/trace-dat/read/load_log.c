// SPDX-License-Identifier: MIT
/* Builds the index of a linked file from the labels in its log. */
#include <inttypes.h>

#include "base/cleanup.h"
#include "trace-dat/page/entry.h"
#include "trace-dat/read/loader.h"
#include "trace-dat/meta/log.h"

#define USUAL_HEAD_BYTES 1024
#define SEARCH_BYTES (64 * KIB)
#define MAX_FALSE_STARTS 1000

struct scan {
	struct dat_loader *loader;
	uint64_t end;
	struct buf head;
	struct map sequences; /* the next expected of each stream */
	struct map times; /* the last seen of each stream */
	unsigned int false_starts;
};

static void scan_deinit(struct scan *scan)
{
	buf_deinit(&scan->head);
	map_deinit(&scan->sequences);
	map_deinit(&scan->times);
}

/* Sets @ret->bytes to 0 if no intact item starts at @offset. */
static struct tcmd_error *read_item(struct scan *scan, uint64_t offset, struct dat_item *ret)
{
	const struct dat_file *file = scan->loader->file;
	struct buf *head = &scan->head;
	uint64_t left = scan->end - offset;

	ret->bytes = 0;
	head->len = 0;
	if (left < DAT_ITEM_PREFIX_BYTES)
		return NULL;
	TRY(dat_pread_buf(file, offset, MIN(left, USUAL_HEAD_BYTES), "the log", head));

	size_t bytes = dat_item_head_bytes((const uint8_t *)head->data);

	if (!bytes || bytes > left)
		return NULL;
	if (bytes > head->len)
		TRY(dat_pread_buf(file, offset + head->len, bytes - head->len, "the log", head));
	if (!dat_item_parse(head->data, bytes, file->meta->big_endian, ret))
		ret->bytes = 0;
	return NULL;
}

/* Move @offset on to the next place that looks like an item, or to the end. */
static struct tcmd_error *find_item(struct scan *scan, uint64_t *offset)
{
	const size_t magic_bytes = strlen(DAT_LABEL_MAGIC);
	uint64_t at = *offset + DAT_LABEL_MAGIC_OFFSET + 1;

	*offset = scan->end;
	if (++scan->false_starts > MAX_FALSE_STARTS)
		return NULL;
	for (; at < scan->end; at += SEARCH_BYTES - magic_bytes) {
		scan->head.len = 0;
		TRY(dat_pread_buf(scan->loader->file, at, MIN(scan->end - at, SEARCH_BYTES),
				  "the log", &scan->head));

		char *found = memmem(scan->head.data, scan->head.len, DAT_LABEL_MAGIC, magic_bytes);

		if (found) {
			*offset = at + (uint64_t)(found - scan->head.data) - DAT_LABEL_MAGIC_OFFSET;
			break;
		}
	}
	return NULL;
}

static struct tcmd_error *note_gap(struct scan *scan, const struct dat_packed *next,
				   const struct map_entry *last_time)
{
	const struct dat_file *file = scan->loader->file;

	if (!last_time)
		TRY(dat_lose_end(scan->loader, next->buffer, next->cpu, DAT_STREAM_START));
	return dat_damage(scan->loader, "%s lacks events from %s to %s",
			  dat_cpu_name(file->meta, next->buffer, next->cpu).text,
			  last_time ? dat_file_time(file, next->cpu, last_time->value).text :
				      "the start",
			  dat_file_time(file, next->cpu, next->summary.min_ts).text);
}

static struct tcmd_error *keep_label(const struct scan *scan, const struct dat_item *item,
				     uint64_t offset, uint64_t data_offset)
{
	struct dat_label label = { offset + (uint64_t)(item->entry_bytes.data - scan->head.data),
				   item->entry_bytes.size };

	TRY(dat_load_entry(scan->loader, &item->entry, data_offset, NULL));
	return dat_label_chunk(scan->loader, item->entry.buffer, item->entry.cpu, label);
}

struct tcmd_error *dat_read_summary(const struct dat_file *file, const struct dat_stream *stream,
				    size_t index, struct buf *scratch, struct dat_summary *ret)
{
	const struct dat_label *label = &stream->labels[index];
	struct dat_packed entry;

	scratch->len = 0;
	TRY(dat_pread_buf(file, label->offset, label->bytes, "the log", scratch));

	struct bytes in = bytes_over(scratch->data, scratch->len, false, "the log");

	if (!dat_entry_parse(&in, &entry))
		return bytes_corrupt(&in, "an entry is malformed");
	*ret = entry.summary;
	return NULL;
}

static struct tcmd_error *take_chunk(struct scan *scan, const struct dat_item *item,
				     uint64_t offset)
{
	uint64_t data_offset = offset + dat_item_head_bytes((uint8_t *)scan->head.data);
	uint64_t key = dat_stream_key(item->entry.buffer, item->entry.cpu);
	struct map_entry *sequence = map_put(&scan->sequences, key);
	struct buf *index = &scan->loader->file->index;

	if (!sequence)
		return error_nomem();
	if (item->sequence < sequence->value)
		return dat_damage(scan->loader, "a chunk at offset %" PRIu64 " is out of order",
				  data_offset);
	if (item->sequence > sequence->value)
		TRY(note_gap(scan, &item->entry, map_find(&scan->times, key)));
	sequence->value = item->sequence + 1;

	struct map_entry *time = map_put(&scan->times, key);

	if (!time)
		return error_nomem();
	time->value = item->entry.summary.max_ts;
	if (scan->loader->file->has_labels)
		return keep_label(scan, item, offset, data_offset);
	buf_add_uint(index, data_offset, 8, false);
	buf_add(index, item->entry_bytes.data, item->entry_bytes.size);
	return buf_error(index);
}

static struct tcmd_error *scan_items(struct scan *scan)
{
	bool astray = false;

	for (uint64_t offset = scan->loader->file->seal.data_offset; offset < scan->end;) {
		struct dat_item item;

		TRY(read_item(scan, offset, &item));
		if (!item.bytes) {
			if (!astray)
				TRY(dat_damage(scan->loader, "the log is broken at offset %" PRIu64,
					       offset));
			astray = true;
			TRY(find_item(scan, &offset));
			continue;
		}
		astray = false;
		if (item.is_chunk)
			TRY(take_chunk(scan, &item, offset));
		offset += item.bytes;
	}
	return NULL;
}

/* No later label tells of a CPU's lost last chunks, but the count at its head does. */
static struct tcmd_error *note_lost_tails(struct scan *scan)
{
	const struct dat_file *file = scan->loader->file;

	vec_for_each(region, &file->regions) {
		const struct map_entry *sequence =
			map_find(&scan->sequences, dat_stream_key(region->buffer, region->cpu));
		struct dat_chain chain;

		TRY(dat_chain_open(file, region->offset, &chain));
		if (chain.left / 2 > (sequence ? sequence->value : 0))
			TRY(dat_note_early_end(scan->loader, region->buffer, region->cpu, NULL));
	}
	return NULL;
}

struct tcmd_error *dat_load_log(struct dat_loader *loader)
{
	struct dat_file *file = loader->file;
	__attribute__((cleanup(scan_deinit))) struct scan scan = {
		.loader = loader,
		.end = MIN(file->seal.end, file->info.file_bytes),
	};

	file->index.len = 0;
	TRY(scan_items(&scan));
	TRY(dat_absorb(loader, dat_load_entries(loader, 0)));
	file->info.indexed = true;
	return scan.false_starts || loader->cut ? dat_absorb(loader, note_lost_tails(&scan)) : NULL;
}
