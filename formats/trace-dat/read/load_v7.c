// SPDX-License-Identifier: MIT
/*
 * Loads a version 7 file that has no seal, by following its options. A walk
 * over the sections then finds what the options should have led to but did not.
 */
#include <inttypes.h>
#include <stdio.h>

#include "base/cleanup.h"
#include "trace-dat/read/loader.h"

struct tcmd_error *dat_load_block(struct dat_loader *loader, const struct dat_block *block,
				  uint64_t offset)
{
	const struct dat_file *file = loader->file;
	cleanup_buf struct buf body = {};
	struct dat_section section;
	char what[64];

	snprintf(what, sizeof(what), "the section '%s'", block->name);
	TRY(dat_read_section_header(file, offset, &section));
	if (section.id != block->id)
		return error_new(CORRUPT, "%s is not at offset %" PRIu64, what, offset);
	loader->file->blocks[block - dat_blocks] = section;
	TRY(dat_pread_buf(file, offset + DAT_SECTION_HEADER_BYTES, section.bytes, what, &body));
	if (section.flags & DAT_SECTION_COMPRESSED)
		return dat_block_adopt_packed(block, &body, what, file->info.storage.compression,
					      loader->meta);

	struct bytes in = bytes_over(body.data, body.len, loader->meta->big_endian, what);

	TRY(dat_block_parse(block, &in, loader->meta));
	return bytes_left(&in) ? bytes_corrupt(&in, "stray bytes follow it") : NULL;
}

static struct tcmd_error *follow_options(struct dat_loader *loader, struct map *seen)
{
	uint64_t offset = loader->file->options_offset;

	if (!offset)
		return error_new(CORRUPT, "its header does not point to the options");
	while (offset) {
		if (map_find(seen, offset))
			return error_new(CORRUPT, "the options sections form a loop");
		if (!map_put(seen, offset))
			return error_nomem();
		dat_expect(loader, offset, DAT_SECTION_HEADER_BYTES);
		TRY(dat_load_options(loader, offset, &offset));
	}
	return NULL;
}

/* Past a broken link, the options themselves may well be sound. */
static struct tcmd_error *load_options(struct dat_loader *loader, const dat_sections *sections)
{
	cleanup_map struct map seen = {};
	struct tcmd_error *err = follow_options(loader, &seen);
	uint64_t next;

	if (!err)
		return NULL;
	TRY(dat_absorb(loader, err));
	vec_for_each(section, sections)
		if (section->id == DAT_OPT_DONE && !map_find(&seen, section->offset))
			TRY(dat_absorb(loader, dat_load_options(loader, section->offset, &next)));
	return NULL;
}

static const struct dat_section *find_section(const dat_sections *sections, uint16_t id)
{
	vec_for_each(section, sections)
		if (section->id == id)
			return section;
	return NULL;
}

static struct tcmd_error *load_block(struct dat_loader *loader, const struct dat_block *block,
				     const dat_sections *sections)
{
	const struct dat_section *walked = find_section(sections, block->id);
	uint64_t offset = loader->block_offsets[block - dat_blocks];
	struct tcmd_error *err = offset ? dat_load_block(loader, block, offset) : NULL;
	bool loaded = dat_block_is_loaded(loader, block);

	if (err && block->optional && !loaded) {
		/* A program that does not know the option copied it without its section. */
		notice_warning(loader->observer, "%s: skipping a stale pointer to '%s'",
			       loader->file->info.path, block->name);
		tcmd_error_destroy(err);
		return NULL;
	}
	TRY(dat_absorb(loader, err));
	if (loaded || (!walked && block->id != DAT_OPT_HEADERS))
		return NULL;
	if (!walked)
		return loader->damage.count ?
			       NULL :
			       dat_damage(loader, "the section 'headers' is missing");
	if (!block->optional && !loader->damage.count)
		TRY(dat_damage(loader, "no option points to the section '%s'", block->name));
	return dat_absorb(loader, dat_load_block(loader, block, walked->offset));
}

static void check_last_section(struct dat_loader *loader, const dat_sections *sections)
{
	if (!sections->count)
		return;

	const struct dat_section *last = &sections->items[sections->count - 1];
	uint64_t body = last->offset + DAT_SECTION_HEADER_BYTES;

	if (!dat_section_name(last->id) || last->id == DAT_SECTION_LOG ||
	    !dat_expect(loader, body, last->bytes))
		return;

	/* A few more bytes are the start of a truncated header. */
	uint64_t rest = loader->file->info.file_bytes - body - last->bytes;

	loader->cut |= rest && rest < DAT_SECTION_HEADER_BYTES;
}

static bool is_described(const struct dat_loader *loader, const struct dat_section *section)
{
	for (size_t i = 0; i < loader->meta->buffer_count; i++)
		if (loader->buffer_offsets[i] == section->offset)
			return true;
	return false;
}

static struct tcmd_error *load_strays(struct dat_loader *loader, const dat_sections *sections)
{
	vec_for_each(section, sections) {
		if (section->id == DAT_OPT_BUFFER && section->bytes &&
		    !is_described(loader, section))
			TRY(dat_salvage_buffer(loader, section));
		if (section->id == DAT_OPT_BUFFER_TEXT && !loader->latency_bytes &&
		    !loader->meta->buffers[0].latency)
			return error_new(CORRUPT, "no option points to the latency text");
	}
	if (!loader->buffer_offsets[0] && !loader->meta->buffers[0].latency &&
	    loader->meta->buffer_count == 1 && !loader->damage.count)
		return error_new(CORRUPT, "it describes no buffer, so its writer never finished");
	return NULL;
}

static struct tcmd_error *load(struct dat_loader *loader, dat_sections *sections)
{
	TRY(dat_walk_sections(loader->file, sections));
	TRY(load_options(loader, sections));
	check_last_section(loader, sections);
	for (size_t i = 0; i < DAT_BLOCK_COUNT; i++)
		TRY(load_block(loader, &dat_blocks[i], sections));
	return loader->start_only ? NULL : dat_absorb(loader, load_strays(loader, sections));
}

struct tcmd_error *dat_load_v7(struct dat_loader *loader)
{
	dat_sections sections = {};
	struct tcmd_error *err = load(loader, &sections);

	vec_deinit(&sections);
	return err;
}
