// SPDX-License-Identifier: MIT
/* Starts a linked file, or takes one up again, and appends to its log. */
#include <fcntl.h>
#include <stdio.h>

#include "base/cleanup.h"
#include "base/io.h"
#include "base/output_file.h"
#include "trace-dat/page/codec.h"
#include "trace-dat/write/item.h"
#include "trace-dat/write/linked.h"

/* Upstream's "convert" reads each hop whole, so an idle CPU gets relays to keep them short. */
#define RELAY_BYTES (128 * MIB)

void dat_writer_destroy(struct dat_writer *writer)
{
	if (!writer)
		return;
	if (writer->fd >= 0)
		close(writer->fd);
	pthread_mutex_destroy(&writer->lock);
	dat_meta_destroy(writer->meta);
	vec_deinit(&writer->sections);
	vec_deinit(&writer->slots);
	buf_deinit(&writer->item);
	free(writer->page_bytes);
	free(writer->chains);
	free(writer->path);
	free(writer);
}

static struct dat_writer *writer_new(const char *path, const struct dat_meta *meta,
				     unsigned int flags)
{
	struct dat_writer *writer = calloc(1, sizeof(*writer));

	if (!writer)
		return NULL;
	*writer = (struct dat_writer){ .fd = -1,
				       .path = strdup(path),
				       .flags = flags,
				       .big_endian = meta->big_endian,
				       .cpu_count = meta->cpu_count,
				       .buffer_count = (uint32_t)meta->buffer_count,
				       .page_bytes = calloc(meta->buffer_count, sizeof(uint32_t)),
				       .lock = PTHREAD_MUTEX_INITIALIZER };
	writer->chains = calloc(dat_cpu_chain_count(writer), sizeof(*writer->chains));
	if (!writer->path || !writer->page_bytes || !writer->chains) {
		dat_writer_destroy(writer);
		return NULL;
	}
	for (size_t i = 0; i < meta->buffer_count; i++)
		writer->page_bytes[i] = meta->buffers[i].page_bytes;
	return writer;
}

static struct dat_cpu_chain *find_chain(const struct dat_writer *writer, uint32_t buffer,
					uint32_t cpu)
{
	if (buffer >= writer->buffer_count || cpu >= writer->cpu_count)
		return NULL;
	return &writer->chains[(size_t)buffer * writer->cpu_count + cpu];
}

static void emit_open_hop(const struct dat_writer *writer, struct buf *out)
{
	uint8_t hop[DAT_HOP_BYTES];

	dat_hop_store(hop, DAT_HOP_BYTES, writer->big_endian);
	buf_add(out, hop, sizeof(hop));
}

static struct tcmd_error *emit_heads(struct dat_writer *writer, uint32_t buffer, struct buf *front,
				     dat_regions *regions)
{
	struct dat_region region = { buffer, 0, front->len, 0, DAT_HEAD_BYTES };

	dat_emit_section_header(DAT_OPT_BUFFER, true, (uint64_t)writer->cpu_count * DAT_HEAD_BYTES,
				writer->big_endian, front);
	TRY(buf_error(front));
	TRY(dat_extents_add(&writer->sections, DAT_OPT_BUFFER, front,
			    (size_t)region.section_offset));
	for (; region.cpu < writer->cpu_count; region.cpu++) {
		struct dat_cpu_chain *chain = find_chain(writer, buffer, region.cpu);

		chain->head_offset = region.offset = front->len;
		buf_fill(front, 0, sizeof(uint32_t));
		chain->open_hop = front->len;
		emit_open_hop(writer, front);
		if (!vec_push(regions, region))
			return error_nomem();
	}
	return NULL;
}

/* All that precedes the log. */
static struct tcmd_error *emit_front(struct dat_writer *writer, const struct dat_meta *meta,
				     struct buf *front, dat_regions *regions)
{
	size_t seal_offset = dat_emit_sealed_header(meta, DAT_COMPRESSION_ZSTD, front);
	size_t start = front->len;

	if (!vec_add(&writer->sections))
		return error_nomem();
	TRY(dat_emit_strings_section(meta->big_endian, front));
	TRY(dat_extents_add(&writer->sections, DAT_OPT_STRINGS, front, start));
	for (uint32_t buffer = 0; buffer < writer->buffer_count; buffer++)
		TRY(emit_heads(writer, buffer, front, regions));
	start = front->len;
	TRY(dat_emit_structure(meta, regions, front));

	/* The link at its end changes with each checkpoint, so the sum stops short of it. */
	size_t summed = front->len - start - sizeof(uint64_t);

	writer->sections.items[0] = (struct dat_extent){ DAT_OPT_DONE, 0, start, summed,
							 dat_sum(front->data + start, summed) };
	writer->fixed_sections = writer->sections.count;
	dat_emit_section_header(DAT_SECTION_LOG, false, DAT_OPEN_LOG_BYTES, meta->big_endian,
				front);
	TRY(buf_error(front));
	writer->seal = dat_seal_header(meta, start, seal_offset, front);
	writer->seal.flags = DAT_SEAL_LINKED;
	writer->seal.data_offset = writer->end = front->len;
	writer->seal_offset = seal_offset;
	return NULL;
}

static struct tcmd_error *start_file(struct dat_writer *writer, const struct dat_meta *meta)
{
	cleanup_buf struct buf front = {};
	dat_regions regions = {};
	struct tcmd_error *err = emit_front(writer, meta, &front, &regions);

	vec_deinit(&regions);
	TRY(err);
	TRY(io_pwrite(writer->fd, front.data, front.len, 0, writer->path));
	TRY(dat_writer_commit(writer, meta));
	dat_writer_sync_name(writer);
	return NULL;
}

struct tcmd_error *dat_writer_create(const char *path, const struct dat_meta *meta,
				     unsigned int flags, struct dat_writer **ret)
{
	TRY(dat_check_shape(meta));
	if (!meta->cpu_count)
		return error_new(INVALID, "a trace needs at least one CPU");

	cleanup_dat_writer struct dat_writer *writer = writer_new(path, meta, flags);

	if (!writer)
		return error_nomem();
	writer->fd = output_create(path, false);
	if (writer->fd < 0)
		return error_from_errno(errno, "cannot create %s", path);
	dat_claim(writer->fd);
	output_mark_recording(writer->fd);

	struct tcmd_error *err = start_file(writer, meta);

	if (err)
		unlink(path);
	else
		*ret = take_ptr(writer);
	return err;
}

static void count_chunk(struct dat_cpu_chain *chain, const struct dat_packed *entry)
{
	chain->ordinal = entry->summary.ordinal + entry->summary.records;
	chain->totals.chunks++;
	chain->totals.records += entry->summary.records;
	chain->totals.lost += entry->summary.lost;
	chain->totals.uncounted_marks += entry->summary.uncounted_marks;
	chain->totals.plain_bytes += entry->plain_bytes;
	chain->totals.packed_bytes += entry->packed_bytes;
}

static struct tcmd_error *resume_chain(struct dat_writer *writer, const struct dat_file *file,
				       const struct dat_region *region)
{
	const struct dat_stream *stream = dat_file_find_stream(file, region->buffer, region->cpu);
	struct dat_cpu_chain *chain = find_chain(writer, region->buffer, region->cpu);
	struct dat_chain on_disk;

	if (!chain)
		return error_new(CORRUPT, "it lists more CPUs than it counts");
	TRY(dat_chain_open(file, region->offset, &on_disk));
	chain->head_offset = region->offset;
	chain->links_on_disk = on_disk.left;
	while (stream && chain->totals.chunks < stream->chunk_count) {
		const struct dat_chunk *chunk = &stream->chunks[chain->totals.chunks];
		struct dat_chunk link;

		TRY(dat_chain_next(file, &on_disk, &link));
		chain->links++;
		if (link.plain_bytes)
			count_chunk(chain,
				    &(struct dat_packed){ .plain_bytes = chunk->plain_bytes,
							  .packed_bytes = chunk->packed_bytes,
							  .summary = *chunk->summary });
	}
	chain->links_to_commit = chain->links;
	chain->open_hop = on_disk.offset;
	return NULL;
}

static struct tcmd_error *adopt(struct dat_writer *writer, const struct dat_file *file)
{
	writer->seal = file->seal;
	writer->seal.flags &= ~(uint32_t)DAT_SEAL_FINISHED;
	writer->seal_offset = file->header_bytes + DAT_SECTION_HEADER_BYTES;
	writer->end = file->seal.end;
	TRY(dat_meta_copy(file->meta, &writer->meta));
	vec_for_each(extent, &file->directory) {
		struct dat_extent adopted = *extent;

		adopted.buffer = extent->id == DAT_OPT_BUFFER_TEXT ? UINT32_MAX : 0;
		writer->fixed_sections += extent->offset < file->seal.data_offset;
		if (!vec_push(&writer->sections, adopted))
			return error_nomem();
	}
	if (file->regions.count != dat_cpu_chain_count(writer))
		return error_new(CORRUPT, "it lists fewer CPUs than it counts");
	vec_for_each(region, &file->regions)
		TRY(resume_chain(writer, file, region));
	return NULL;
}

struct tcmd_error *dat_writer_resume(const char *path, unsigned int flags, struct dat_writer **ret)
{
	cleanup_close int fd = open(path, O_RDWR | O_CLOEXEC);
	cleanup_dat_file struct dat_file *file = NULL;

	if (fd < 0)
		return error_from_errno(errno, "cannot open %s", path);
	if (!dat_claim(fd))
		return error_new(BUSY, "%s is still being written", path);
	output_mark_recording(fd);
	TRY(dat_file_open_fd(fd, path, NULL, &file));
	TRY(dat_file_check_changeable(file));
	if (file->damage.count)
		return error_new(CORRUPT, "%s", file->damage.items[0]);
	if (file->info.storage.layout != DAT_LAYOUT_LINKED)
		return error_new(UNSUPPORTED, "cannot extend %s: it is not in the linked layout",
				 path);

	cleanup_dat_writer struct dat_writer *writer = writer_new(path, file->meta, flags);

	if (!writer)
		return error_nomem();
	writer->fd = take_fd(fd);
	TRY(error_wrap(adopt(writer, file), "cannot extend %s", path));
	/* Counts that ran ahead of the seal must be taken back before their chunks go. */
	TRY(dat_writer_publish(writer));
	if (ftruncate(writer->fd, (off_t)writer->end) < 0)
		return error_from_errno(errno, "cannot write %s", path);
	*ret = take_ptr(writer);
	return NULL;
}

/* No count reaches an open hop, so it can be filled in long before the commit. */
static struct tcmd_error *link_to(struct dat_writer *writer, const struct dat_cpu_chain *chain,
				  uint64_t target)
{
	uint8_t hop[DAT_HOP_BYTES];

	dat_hop_store(hop, target - chain->open_hop, writer->big_endian);
	return io_pwrite(writer->fd, hop, sizeof(hop), chain->open_hop, writer->path);
}

static struct tcmd_error *relay_idle_chains(struct dat_writer *writer)
{
	cleanup_buf struct buf hop = {};

	emit_open_hop(writer, &hop);
	TRY(buf_error(&hop));
	for (struct dat_cpu_chain *chain = writer->chains;
	     chain < writer->chains + dat_cpu_chain_count(writer); chain++) {
		uint64_t offset;

		if (chain->open_hop >= writer->last_relay)
			continue;
		TRY(dat_writer_add_slot(writer, &hop, DAT_HOP_BYTES, &offset));
		TRY(link_to(writer, chain, offset));
		chain->open_hop = offset;
		chain->links++;
	}
	writer->last_relay = writer->end;
	return NULL;
}

static struct tcmd_error *append_chunk(struct dat_writer *writer, struct dat_cpu_chain *chain,
				       struct dat_packed entry)
{
	if (writer->finished)
		return error_new(INVALID, "%s is already finished", writer->path);
	if (writer->end - writer->last_relay > RELAY_BYTES)
		TRY(relay_idle_chains(writer));
	if (entry.summary.ordinal == DAT_ORDINAL_NEXT)
		entry.summary.ordinal = chain->ordinal;
	writer->item.len = 0;
	TRY(dat_emit_chunk_head(&entry, chain->totals.chunks, writer->big_endian, &writer->item));
	buf_add(&writer->item, entry.data, entry.packed_bytes);
	emit_open_hop(writer, &writer->item);
	TRY(dat_writer_write_item(writer));
	TRY(link_to(writer, chain, writer->end));
	writer->end += writer->item.len;
	chain->open_hop = writer->end - DAT_HOP_BYTES;
	chain->links += 2;
	count_chunk(chain, &entry);
	return NULL;
}

struct tcmd_error *dat_writer_append(struct dat_writer *writer, const struct dat_packed *packed)
{
	struct dat_cpu_chain *chain = find_chain(writer, packed->buffer, packed->cpu);

	if (!chain)
		return error_new(INVALID, "the trace has no CPU %u in buffer %u", packed->cpu,
				 packed->buffer);
	if (packed->plain_bytes % writer->page_bytes[packed->buffer])
		return error_new(INVALID, "%u bytes are not a chunk of %u-byte pages",
				 packed->plain_bytes, writer->page_bytes[packed->buffer]);
	pthread_mutex_lock(&writer->lock);

	struct tcmd_error *err = append_chunk(writer, chain, *packed);

	pthread_mutex_unlock(&writer->lock);
	return err;
}

struct tcmd_error *dat_writer_rename(struct dat_writer *writer, const char *path)
{
	cleanup_free char *copy = strdup(path);

	if (!copy)
		return error_nomem();
	if (rename(writer->path, path) < 0)
		return error_from_errno(errno, "cannot replace %s", path);
	free(writer->path);
	writer->path = take_ptr(copy);
	dat_writer_sync_name(writer);
	return NULL;
}

void dat_writer_continue(struct dat_writer *writer, const struct dat_writer *previous)
{
	for (uint32_t buffer = 0; buffer < MIN(writer->buffer_count, previous->buffer_count);
	     buffer++)
		for (uint32_t cpu = 0; cpu < MIN(writer->cpu_count, previous->cpu_count); cpu++)
			find_chain(writer, buffer, cpu)->ordinal =
				find_chain(previous, buffer, cpu)->ordinal;
}

const struct dat_meta *dat_writer_meta(const struct dat_writer *writer)
{
	return writer->meta;
}

struct dat_totals dat_writer_totals(struct dat_writer *writer, uint32_t buffer, uint32_t cpu)
{
	const struct dat_cpu_chain *chain = find_chain(writer, buffer, cpu);

	pthread_mutex_lock(&writer->lock);

	struct dat_totals totals = chain ? chain->totals : (struct dat_totals){};

	pthread_mutex_unlock(&writer->lock);
	return totals;
}

uint64_t dat_writer_bytes(struct dat_writer *writer)
{
	pthread_mutex_lock(&writer->lock);

	uint64_t end = writer->end;

	pthread_mutex_unlock(&writer->lock);
	return end;
}
