// SPDX-License-Identifier: MIT
/* Checks the links and counts that are patched in place, and so have no sums of their own. */
#include <inttypes.h>

#include "trace-dat/meta/log.h"
#include "trace-dat/read/structure.h"

static struct tcmd_error *check_hop(const struct dat_file *file, const struct dat_chunk *link)
{
	uint8_t found[DAT_HOP_BYTES], expected[DAT_HOP_BYTES];

	TRY(dat_pread(file, link->offset - DAT_CHUNK_HEADER_BYTES, found, sizeof(found), "a hop"));
	dat_hop_store(expected, (uint64_t)link->packed_bytes + DAT_CHUNK_HEADER_BYTES,
		      file->meta->big_endian);
	if (file->info.sealed && memcmp(found, expected, sizeof(found)) != 0)
		return error_new(CORRUPT, "the hop at offset %" PRIu64 " is malformed",
				 link->offset - DAT_CHUNK_HEADER_BYTES);
	return NULL;
}

static struct tcmd_error *check_chain(const struct dat_file *file, const struct dat_region *region,
				      const struct dat_stream *stream)
{
	size_t seen = 0, count = stream ? stream->chunk_count : 0;
	struct dat_chain chain;

	TRY(dat_chain_open(file, region->offset, &chain));
	/* A crash in mid-commit leaves counts one commit ahead of the seal, or behind it. */
	while (chain.left && (seen < count || !file->info.cut_short)) {
		struct dat_chunk link;

		TRY(dat_chain_next(file, &chain, &link));
		if (!link.plain_bytes) {
			TRY(check_hop(file, &link));
			continue;
		}
		if (seen == count || link.plain_bytes != stream->chunks[seen].plain_bytes ||
		    chain.offset != stream->chunks[seen].offset + stream->chunks[seen].packed_bytes)
			return error_new(CORRUPT, "link %zu leads astray", seen);
		seen++;
	}
	if (seen < count && !file->info.cut_short)
		return error_new(CORRUPT, "they reach %zu of %zu chunks", seen, count);
	return NULL;
}

/* The structure comes first in the directory and links to the description. */
static struct tcmd_error *check_options_link(const struct dat_file *file)
{
	const struct dat_extent *structure = &file->directory.items[0];
	uint8_t link[sizeof(uint64_t)];

	TRY(dat_pread(file, structure->offset + structure->bytes, link, sizeof(link), "a link"));
	vec_for_each(extent, &file->directory)
		if (extent != structure && extent->id == DAT_OPT_DONE &&
		    extent->offset == load_u64(link, file->meta->big_endian))
			return NULL;
	return error_new(CORRUPT, "the link between the options is damaged");
}

static struct tcmd_error *check_log_header(const struct dat_file *file)
{
	struct dat_section log;

	TRY(dat_read_section_header(file, file->seal.data_offset - DAT_SECTION_HEADER_BYTES, &log));
	if (log.id != DAT_SECTION_LOG || log.bytes != file->seal.end - file->seal.data_offset)
		return error_new(CORRUPT, "the header of the log is damaged");
	return NULL;
}

struct tcmd_error *dat_file_check_links(const struct dat_file *file)
{
	if (!file->info.indexed || file->info.storage.compression == DAT_COMPRESSION_NONE)
		return NULL;
	if (file->info.storage.layout == DAT_LAYOUT_LINKED && !file->info.cut_short)
		TRY(error_wrap(check_options_link(file) ?: check_log_header(file), "%s",
			       file->info.path));
	vec_for_each(region, &file->regions) {
		const struct dat_stream *stream =
			dat_file_find_stream(file, region->buffer, region->cpu);

		if (!region->bytes || (stream && stream->compression == DAT_COMPRESSION_NONE))
			continue;
		TRY(error_wrap(check_chain(file, region, stream),
			       "%s: the links that other programs follow through %s are damaged",
			       file->info.path,
			       dat_cpu_name(file->meta, region->buffer, region->cpu).text));
	}
	return NULL;
}
