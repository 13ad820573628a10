// SPDX-License-Identifier: MIT
/*
 * Commits a linked file. Nothing that a reader can reach is overwritten: new
 * chunks and sections are written and synced first, and only then do the seal,
 * the options link and the counts move. Any subset of those few patches leaves
 * a valid file.
 */
#include <fcntl.h>

#include "base/cleanup.h"
#include "base/io.h"
#include "base/output_file.h"
#include "trace-dat/page/codec.h"
#include "trace-dat/write/linked.h"

#define SLOT_SLACK_BYTES 64

struct tcmd_error *dat_writer_sync(const struct dat_writer *writer, int fd)
{
	if (!(writer->flags & DAT_WRITER_NO_SYNC) && fdatasync(fd) < 0 && errno != EINVAL)
		return error_from_errno(errno, "cannot write %s", writer->path);
	return NULL;
}

/* Not every file system lets a directory be opened or synced, so this is best effort. */
void dat_writer_sync_name(const struct dat_writer *writer)
{
	if (!(writer->flags & DAT_WRITER_NO_SYNC))
		output_sync_folder(writer->path);
}

static struct dat_slot *find_free_slot(const struct dat_writer *writer, size_t bytes)
{
	struct dat_slot *best = NULL;

	vec_for_each(slot, &writer->slots)
		if (!slot->busy && slot->bytes >= bytes && (!best || slot->bytes < best->bytes))
			best = slot;
	return best;
}

/* The first checkpoint's slots are exact and kept for good. Later ones leave room to grow. */
static struct tcmd_error *write_section(struct dat_writer *writer, const struct buf *section,
					uint64_t *ret_offset)
{
	struct dat_slot *free_slot = find_free_slot(writer, section->len);
	struct dat_slot slot = { .bytes = section->len, .busy = true };

	if (free_slot) {
		free_slot->busy = true;
		*ret_offset = free_slot->offset;
		return io_pwrite(writer->fd, section->data, section->len, *ret_offset,
				 writer->path);
	}
	if (writer->meta)
		slot.bytes += section->len / 4 + SLOT_SLACK_BYTES;
	pthread_mutex_lock(&writer->lock);

	struct tcmd_error *err =
		dat_writer_add_slot(writer, section, (uint32_t)slot.bytes, &slot.offset);

	pthread_mutex_unlock(&writer->lock);
	*ret_offset = slot.offset;
	if (!err && writer->meta && !vec_push(&writer->slots, slot))
		return error_nomem();
	return err;
}

static const struct dat_extent *find_section(const struct dat_writer *writer, uint16_t id,
					     uint32_t buffer)
{
	for (size_t i = writer->fixed_sections; i < writer->sections.count; i++)
		if (writer->sections.items[i].id == id &&
		    writer->sections.items[i].buffer == buffer)
			return &writer->sections.items[i];
	return NULL;
}

/* Put @section in the log, unless @old, which may be NULL, holds the same bytes. */
static struct tcmd_error *place(struct dat_writer *writer, const struct buf *section,
				const struct dat_extent *old, struct dat_extent *extent)
{
	extent->bytes = section->len;
	extent->sum = dat_sum(section->data, section->len);
	if (!old || old->bytes != extent->bytes || old->sum != extent->sum)
		return write_section(writer, section, &extent->offset);
	extent->offset = old->offset;
	return NULL;
}

static struct tcmd_error *place_and_list(struct dat_writer *writer, uint16_t id, uint32_t buffer,
					 const struct buf *section, dat_extents *next)
{
	struct dat_extent extent = { id, buffer };

	TRY(place(writer, section, find_section(writer, id, buffer), &extent));
	return vec_push(next, extent) ? NULL : error_nomem();
}

static struct tcmd_error *place_block(struct dat_writer *writer, const struct dat_block *block,
				      const struct dat_meta *meta, dat_extents *next)
{
	const struct dat_extent *old = find_section(writer, block->id, 0);
	cleanup_buf struct buf section = {};

	if (old && dat_block_equal(block, meta, writer->meta))
		return vec_push(next, *old) ? NULL : error_nomem();
	TRY(dat_emit_block_section(block, meta, true, &section));
	return place_and_list(writer, block->id, 0, &section, next);
}

static struct tcmd_error *place_sections(struct dat_writer *writer, const struct dat_meta *meta,
					 dat_extents *next, struct dat_extent *directory)
{
	cleanup_buf struct buf section = {};

	for (size_t i = 0; i < writer->fixed_sections; i++)
		if (!vec_push(next, writer->sections.items[i]))
			return error_nomem();
	for (size_t i = 0; i < DAT_BLOCK_COUNT; i++)
		if (dat_block_is_wanted(&dat_blocks[i], meta))
			TRY(place_block(writer, &dat_blocks[i], meta, next));
	for (uint32_t i = 0; i < meta->buffer_count; i++, section.len = 0)
		if (meta->buffers[i].latency)
			TRY(dat_emit_latency_section(meta, i, true, &section) ?:
				    place_and_list(writer, DAT_OPT_BUFFER_TEXT, i, &section, next));
	TRY(dat_emit_description(meta, next, &section));
	TRY(place_and_list(writer, DAT_OPT_DONE, 0, &section, next));
	section.len = 0;
	TRY(dat_emit_directory(next, writer->big_endian, &section));
	return place(writer, &section, &writer->seal.directory, directory);
}

static struct tcmd_error *check_fixed(const struct dat_writer *writer, const struct dat_meta *meta)
{
	bool same = meta->big_endian == writer->big_endian &&
		    meta->cpu_count == writer->cpu_count &&
		    meta->buffer_count == writer->buffer_count;

	for (size_t i = 0; same && i < meta->buffer_count; i++)
		same = meta->buffers[i].page_bytes == writer->page_bytes[i];
	if (!same)
		return error_new(INVALID, "the CPUs and buffers of %s cannot change", writer->path);
	return NULL;
}

/* Write the sections of @meta, and adopt them only if all were written. */
static struct tcmd_error *checkpoint(struct dat_writer *writer, const struct dat_meta *meta)
{
	struct dat_extent directory = { DAT_SECTION_DIRECTORY };
	cleanup_dat_meta struct dat_meta *copy = NULL;
	dat_extents next = {};

	TRY(check_fixed(writer, meta));
	TRY(dat_meta_copy(meta, &copy));

	struct tcmd_error *err = place_sections(writer, copy, &next, &directory);

	if (err) {
		vec_deinit(&next);
		return err;
	}
	if (!writer->meta)
		writer->seal.first_directory = directory;
	writer->seal.directory = directory;
	vec_deinit(&writer->sections);
	writer->sections = next;
	dat_meta_destroy(writer->meta);
	writer->meta = take_ptr(copy);
	return NULL;
}

static void free_unused_slots(struct dat_writer *writer)
{
	vec_for_each(slot, &writer->slots) {
		slot->busy = slot->offset == writer->seal.directory.offset;
		vec_for_each(section, &writer->sections)
			slot->busy |= slot->offset == section->offset;
	}
}

static struct tcmd_error *patch(const struct dat_writer *writer, uint64_t offset, uint64_t value,
				unsigned int bytes)
{
	uint8_t data[sizeof(value)];

	store_uint(data, value, bytes, writer->big_endian);
	return io_pwrite(writer->fd, data, bytes, offset, writer->path);
}

static struct tcmd_error *patch_links(struct dat_writer *writer)
{
	const struct dat_extent *structure = &writer->sections.items[0];
	const struct dat_extent *description = &writer->sections.items[writer->sections.count - 1];

	TRY(patch(writer, structure->offset + structure->bytes, description->offset, 8));
	for (struct dat_cpu_chain *chain = writer->chains;
	     chain < writer->chains + dat_cpu_chain_count(writer); chain++) {
		if (chain->links_on_disk == chain->links_to_commit)
			continue;
		TRY(patch(writer, chain->head_offset, chain->links_to_commit, 4));
		chain->links_on_disk = chain->links_to_commit;
	}
	return NULL;
}

struct tcmd_error *dat_writer_publish(struct dat_writer *writer)
{
	const struct dat_seal *seal = &writer->seal;
	bool finished = seal->flags & DAT_SEAL_FINISHED;
	uint8_t body[DAT_SEAL_BYTES];

	writer->published_end = 0;
	TRY(patch(writer, seal->data_offset - sizeof(uint64_t),
		  finished ? seal->end - seal->data_offset : DAT_OPEN_LOG_BYTES, 8));
	TRY(dat_writer_sync(writer, writer->fd));
	TRY(patch_links(writer));
	dat_seal_store(seal, body);
	TRY(io_pwrite(writer->fd, body, sizeof(body), writer->seal_offset, writer->path));
	TRY(dat_writer_sync(writer, writer->fd));
	free_unused_slots(writer);
	writer->published_end = seal->end;
	return NULL;
}

struct tcmd_error *dat_writer_commit(struct dat_writer *writer, const struct dat_meta *meta)
{
	if (writer->finished)
		return error_new(INVALID, "%s is already finished", writer->path);

	struct tcmd_error *err = meta ? checkpoint(writer, meta) : NULL;

	if (!writer->meta)
		return err;
	pthread_mutex_lock(&writer->lock);

	bool changed = meta || writer->published_end != writer->end;

	writer->seal.end = writer->end;
	for (size_t i = 0; i < dat_cpu_chain_count(writer); i++)
		writer->chains[i].links_to_commit = writer->chains[i].links;
	pthread_mutex_unlock(&writer->lock);
	/* An idle recording leaves the disk alone. */
	return changed ? error_first(err, dat_writer_publish(writer)) : NULL;
}

struct tcmd_error *dat_writer_finish(struct dat_writer *writer, const struct dat_meta *meta)
{
	/* This frees what a failed append left, which on a full disk may be just enough. */
	if (!writer->finished && ftruncate(writer->fd, (off_t)writer->end) < 0)
		return error_from_errno(errno, "cannot write %s", writer->path);
	/* Two steps, as a finished seal promises that every count has arrived. */
	TRY(dat_writer_commit(writer, meta));
	writer->finished = true;
	writer->seal.flags |= DAT_SEAL_FINISHED;
	return dat_writer_publish(writer);
}
