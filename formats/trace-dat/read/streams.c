// SPDX-License-Identifier: MIT
/* Builds each CPU's list of chunks. */
#include <inttypes.h>

#include "base/cleanup.h"
#include "trace-dat/meta/lists.h"
#include "trace-dat/read/loader.h"

/* A reader holds one chunk of every stream. Only a large file may make that much. */
#define FREE_WORKING_BYTES (256 * MIB)
#define WORKING_BYTES_PER_FILE_BYTE 256

static struct dat_stream *find_stream(const struct dat_loader *loader, uint32_t buffer,
				      uint32_t cpu)
{
	const struct map_entry *entry =
		map_find(&loader->stream_positions, dat_stream_key(buffer, cpu));

	return entry ? &loader->file->streams.items[entry->value] : NULL;
}

static struct dat_stream *add_stream(struct dat_loader *loader, uint32_t buffer, uint32_t cpu)
{
	struct dat_file *file = loader->file;
	struct dat_stream stream = { .buffer = buffer,
				     .index_spool = &loader->file->index_spool,
				     .cpu = cpu,
				     .format = dat_meta_page_format(file->meta, buffer),
				     .compression = loader->buffer_compressed[buffer] ?
							    file->info.storage.compression :
							    DAT_COMPRESSION_NONE };
	struct map_entry *entry = map_put(&loader->stream_positions, dat_stream_key(buffer, cpu));

	if (!entry || !vec_push(&file->streams, stream))
		return NULL;
	entry->value = file->streams.count - 1;
	return &file->streams.items[entry->value];
}

struct tcmd_error *dat_add_chunk(struct dat_loader *loader, uint32_t buffer, uint32_t cpu,
				 struct dat_chunk chunk)
{
	if (chunk.plain_bytes % loader->meta->buffers[buffer].page_bytes ||
	    (!loader->buffer_compressed[buffer] && chunk.plain_bytes != chunk.packed_bytes))
		return error_new(CORRUPT, "the chunk at offset %" PRIu64 " is not whole pages",
				 chunk.offset);
	loader->chunk_bytes += chunk.packed_bytes;
	if (loader->chunk_bytes > loader->file->info.file_bytes)
		return error_new(CORRUPT, "the CPUs claim more data than the file holds");

	struct dat_stream *stream =
		find_stream(loader, buffer, cpu) ?: add_stream(loader, buffer, cpu);

	if (!stream || !dat_list_reserve(&stream->chunks, stream->chunk_count, sizeof(chunk)))
		return error_nomem();
	chunk.plain_offset = stream->plain_bytes;
	stream->chunks[stream->chunk_count++] = chunk;
	stream->plain_bytes += chunk.plain_bytes;
	stream->max_plain_bytes = MAX(stream->max_plain_bytes, chunk.plain_bytes);
	return NULL;
}

struct tcmd_error *dat_label_chunk(struct dat_loader *loader, uint32_t buffer, uint32_t cpu,
				   struct dat_label label)
{
	struct dat_stream *stream = find_stream(loader, buffer, cpu);

	if (!stream)
		return NULL;
	if (!dat_list_reserve(&stream->labels, stream->chunk_count - 1, sizeof(label)))
		return error_nomem();
	stream->labels[stream->chunk_count - 1] = label;
	return NULL;
}

struct tcmd_error *dat_lose_end(struct dat_loader *loader, uint32_t buffer, uint32_t cpu,
				enum dat_stream_end end)
{
	struct map_entry *entry = map_put(&loader->file->lost_ends, dat_stream_key(buffer, cpu));

	if (!entry)
		return error_nomem();
	entry->value |= end;
	return NULL;
}

unsigned int dat_file_lost_ends(const struct dat_file *file, uint32_t buffer, uint32_t cpu)
{
	const struct map_entry *entry = map_find(&file->lost_ends, dat_stream_key(buffer, cpu));

	return entry ? (unsigned int)entry->value : 0;
}

struct tcmd_error *dat_note_early_end(struct dat_loader *loader, uint32_t buffer, uint32_t cpu,
				      const char *why)
{
	const struct dat_stream *stream = find_stream(loader, buffer, cpu);
	cleanup_buf struct buf line = {};
	uint64_t min_ts, max_ts;

	TRY(dat_lose_end(loader, buffer, cpu, DAT_STREAM_FINISH));
	buf_printf(&line, "%s lacks ", dat_cpu_name(loader->meta, buffer, cpu).text);
	if (!stream)
		buf_add_str(&line, "all its events");
	else if (!loader->unlisted_damage &&
		 dat_chunk_times(loader->file, stream, stream->chunk_count - 1, &min_ts, &max_ts))
		buf_printf(&line, "its events after %s",
			   dat_file_time(loader->file, cpu, max_ts).text);
	else
		buf_add_str(&line, "its last events");
	if (why && !loader->cut)
		buf_printf(&line, ": %s", why);
	return dat_damage(loader, "%s", buf_str(&line));
}

static struct tcmd_error *load_plain(struct dat_loader *loader, const struct dat_region *region)
{
	const struct dat_file *file = loader->file;
	uint32_t page_bytes = loader->meta->buffers[region->buffer].page_bytes;
	uint64_t present = region->bytes;

	if (!dat_expect(loader, region->offset, region->bytes))
		present = file->info.file_bytes - MIN(region->offset, file->info.file_bytes);
	/* Pages are stored at offsets that can be mapped. */
	if (present && region->offset % MIN(page_bytes, 4096))
		return error_new(CORRUPT, "its pages are not where the file says");
	present -= present % page_bytes;
	for (uint64_t done = 0; done < present;) {
		uint32_t bytes = (uint32_t)MIN(present - done, MAX(DAT_CHUNK_BYTES, page_bytes));
		struct dat_chunk chunk = { region->offset + done, bytes, bytes };

		TRY(dat_add_chunk(loader, region->buffer, region->cpu, chunk));
		done += bytes;
	}
	return present < region->bytes ? error_new(CORRUPT, "its data ends inside a page") : NULL;
}

static struct tcmd_error *load_chain(struct dat_loader *loader, const struct dat_region *region)
{
	const struct dat_file *file = loader->file;
	/* Writers disagree on whether the size includes the count, so it is only a lower bound. */
	uint64_t end = region->offset + region->bytes;
	bool linked = false, miscounted = false;
	struct dat_chain chain;

	dat_expect(loader, region->offset, region->bytes);
	TRY(dat_chain_open(file, region->offset, &chain));
	while (chain.left || (!linked && chain.offset < end)) {
		struct dat_chunk chunk;
		bool counted = chain.left;

		if (++loader->links > file->info.file_bytes / DAT_CHUNK_HEADER_BYTES)
			return error_new(CORRUPT, "its chunks are shared with other CPUs");
		TRY(dat_chain_next(file, &chain, &chunk));
		linked |= !chunk.plain_bytes;
		miscounted |= !counted && chunk.plain_bytes;
		if (chunk.plain_bytes)
			TRY(dat_add_chunk(loader, region->buffer, region->cpu, chunk));
	}
	if (miscounted)
		return dat_damage(loader, "%s has more chunks than it counts",
				  dat_cpu_name(loader->meta, region->buffer, region->cpu).text);
	return NULL;
}

static struct tcmd_error *load_region(struct dat_loader *loader, const struct dat_region *region)
{
	if (find_stream(loader, region->buffer, region->cpu))
		return dat_damage(loader, "%s is listed twice",
				  dat_cpu_name(loader->meta, region->buffer, region->cpu).text);

	cleanup_error struct tcmd_error *err = loader->buffer_compressed[region->buffer] ?
						       load_chain(loader, region) :
						       load_plain(loader, region);

	if (!err || tcmd_error_kind(err) != TCMD_ERROR_CORRUPT)
		return take_ptr(err);
	return dat_note_early_end(loader, region->buffer, region->cpu, tcmd_error_message(err));
}

static int compare_offsets(const void *left, const void *right)
{
	const struct dat_region *a = left, *b = right;

	return (a->offset > b->offset) - (a->offset < b->offset);
}

static bool holds_events(const struct dat_loader *loader, uint32_t buffer, uint64_t offset)
{
	struct dat_page_format format = dat_meta_page_format(loader->meta, buffer);
	cleanup_buf struct buf data = {};
	cleanup_error struct tcmd_error *err =
		dat_pread_buf(loader->file, offset, format.page_bytes, "a page", &data);
	struct dat_record record;
	struct dat_page page;
	bool any = false;

	if (err)
		return false;
	dat_page_open(&page, &format, data.data);
	while (dat_page_next(&page, &record))
		any = true;
	return any && !page.damaged;
}

/* No checksum covers a CPU table, but a wrong one leaves overlaps, or pages that no CPU owns. */
static struct tcmd_error *check_tiling(struct dat_loader *loader, struct dat_region *regions,
				       size_t count)
{
	qsort(regions, count, sizeof(*regions), compare_offsets);
	for (size_t i = 0; i < count; i++) {
		const struct dat_region *region = &regions[i];
		struct dat_cpu_name name = dat_cpu_name(loader->meta, region->buffer, region->cpu);
		uint64_t next = i + 1 < count ? regions[i + 1].offset : UINT64_MAX;
		uint64_t end = region->offset + region->bytes;

		if (next < end)
			return dat_damage(loader, "the data of %s overlaps another's", name.text);
		if (next > end && loader->file->info.storage.version == 6 &&
		    holds_events(loader, region->buffer, end))
			return dat_damage(loader, "pages that no CPU owns follow those of %s",
					  name.text);
	}
	return NULL;
}

struct tcmd_error *dat_load_regions(struct dat_loader *loader)
{
	const dat_regions *regions = &loader->file->regions;
	cleanup_free struct dat_region *filled = calloc(regions->count + 1, sizeof(*filled));
	size_t count = 0;

	if (!filled)
		return error_nomem();
	vec_for_each(region, regions) {
		if (!region->bytes)
			continue;
		TRY(load_region(loader, region));
		filled[count++] = *region;
	}
	return loader->damage.count ? NULL : check_tiling(loader, filled, count);
}

static int compare_streams(const void *left, const void *right)
{
	const struct dat_stream *a = left, *b = right;
	uint64_t a_key = dat_stream_key(a->buffer, a->cpu);
	uint64_t b_key = dat_stream_key(b->buffer, b->cpu);

	return (a_key > b_key) - (a_key < b_key);
}

const struct dat_stream *dat_file_find_stream(const struct dat_file *file, uint32_t buffer,
					      uint32_t cpu)
{
	struct dat_stream key = { .buffer = buffer, .cpu = cpu };

	if (!file->streams.count)
		return NULL;
	return bsearch(&key, file->streams.items, file->streams.count, sizeof(key),
		       compare_streams);
}

struct tcmd_error *dat_finish_streams(struct dat_loader *loader)
{
	struct dat_file *file = loader->file;
	uint64_t working_bytes = 0;
	uint32_t cpus = 1;

	if (file->streams.count)
		qsort(file->streams.items, file->streams.count, sizeof(*file->streams.items),
		      compare_streams);
	vec_for_each(stream, &file->streams) {
		cpus = MAX(cpus, stream->cpu + 1);
		working_bytes += stream->max_plain_bytes;
	}
	if (loader->stated_cpus && cpus > loader->stated_cpus)
		TRY(dat_damage(loader, "it has events of CPU %u, but counts only %u CPUs", cpus - 1,
			       loader->stated_cpus));
	file->meta->cpu_count = MAX(cpus, loader->stated_cpus);
	if (working_bytes >
	    FREE_WORKING_BYTES + file->info.file_bytes * WORKING_BYTES_PER_FILE_BYTE)
		return error_new(LIMIT,
				 "its chunks would take %" PRIu64
				 " MiB at once, past the limit for a file of its size",
				 working_bytes >> 20);
	return dat_check_shape(file->meta);
}
