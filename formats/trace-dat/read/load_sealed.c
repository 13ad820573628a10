// SPDX-License-Identifier: MIT
/* Loads a file that we wrote, through its directory, checking every section's sum. */
#include <inttypes.h>
#include <stdio.h>

#include "base/cleanup.h"
#include "trace-dat/page/codec.h"
#include "trace-dat/read/loader.h"

struct tcmd_error *dat_check_extent(const struct dat_file *file, const struct dat_extent *extent)
{
	char what[64];
	uint64_t sum;

	snprintf(what, sizeof(what), "the section '%s'", dat_section_name(extent->id) ?: "?");
	TRY(dat_check_range(file, extent->offset, extent->bytes, what));
	TRY(dat_sum_file(file->fd, extent->offset, extent->bytes, what, &sum));
	return sum == extent->sum ? NULL : error_new(CORRUPT, "%s fails its checksum", what);
}

static struct tcmd_error *read_directory(const struct dat_file *file,
					 const struct dat_extent *place, dat_extents *ret)
{
	cleanup_buf struct buf body = {};
	struct dat_extent extent;
	uint64_t total = 0;

	TRY(dat_check_extent(file, place));
	TRY(dat_read_section(file, place->offset, DAT_SECTION_DIRECTORY, &body));

	struct bytes in = bytes_over(body.data, body.len, false, "the directory");

	while (dat_directory_next(&in, &extent)) {
		total += dat_file_has(file, extent.offset, extent.bytes) ? extent.bytes : 0;
		if (total > file->info.file_bytes || ret->count > 3 * (size_t)DAT_MAX_BUFFERS) {
			ret->count = 0;
			return error_new(CORRUPT, "the directory lists more than the file holds");
		}
		if (!vec_push(ret, extent))
			return error_nomem();
	}
	return NULL;
}

/* Without these nothing can be shown, so even a damaged one is worth trying. */
static bool is_vital(uint16_t id)
{
	return id == DAT_OPT_DONE || (id >= DAT_OPT_HEADERS && id <= DAT_OPT_EVENT_FORMATS);
}

static struct tcmd_error *load_extent(struct dat_loader *loader, const struct dat_extent *extent)
{
	const struct dat_block *block = dat_block_find(extent->id);
	uint64_t next;

	if (extent->id == DAT_SECTION_INDEX || (block && dat_block_is_loaded(loader, block)))
		return NULL;

	bool present = dat_expect(loader, extent->offset, extent->bytes);
	struct tcmd_error *err = dat_check_extent(loader->file, extent);
	bool usable = !err || (present && is_vital(extent->id));

	TRY(dat_absorb(loader, err));
	if (usable && block)
		return dat_load_block(loader, block, extent->offset);
	if (usable && extent->id == DAT_OPT_DONE)
		return dat_load_options(loader, extent->offset, &next);
	return NULL;
}

/* A damaged checkpoint still leaves the blocks that the recording began with. */
static struct tcmd_error *load_first_blocks(struct dat_loader *loader)
{
	dat_extents first = {};
	struct tcmd_error *err =
		read_directory(loader->file, &loader->file->seal.first_directory, &first);

	vec_for_each(extent, &first)
		if (!err && dat_block_find(extent->id))
			err = dat_absorb(loader, load_extent(loader, extent));
	vec_deinit(&first);
	return dat_absorb(loader, err);
}

static struct tcmd_error *read_seal(struct dat_loader *loader, bool *ret_found)
{
	struct dat_file *file = loader->file;
	size_t offset = (size_t)file->header_bytes + DAT_SECTION_HEADER_BYTES;
	cleanup_buf struct buf start = {};

	if (!dat_file_has(file, offset, DAT_SEAL_BYTES))
		return NULL;
	TRY(dat_pread_buf(file, 0, offset + DAT_SEAL_BYTES, "the seal", &start));
	/* Either sign is enough, so that damage to one cannot hide the seal. */
	if (load_u16(start.data + file->header_bytes, loader->meta->big_endian) !=
		    DAT_SECTION_SEAL &&
	    memcmp(start.data + offset, DAT_SEAL_MAGIC, DAT_SEAL_MAGIC_BYTES) != 0)
		return NULL;
	if (!dat_seal_parse((const uint8_t *)start.data + offset, &file->seal))
		return dat_damage(loader, "the seal is damaged, so no checksum can be used");
	if (file->seal.revision != DAT_SEAL_REVISION) {
		notice_warning(loader->observer, "%s: its checksums are of a later release, unused",
			       file->info.path);
		return NULL;
	}
	*ret_found = true;
	if (file->seal.header_sum != dat_sum(start.data, offset))
		return dat_damage(loader, "the header fails its checksum");
	return NULL;
}

struct tcmd_error *dat_load_sealed(struct dat_loader *loader)
{
	struct dat_file *file = loader->file;
	const struct dat_seal *seal = &file->seal;
	bool found = false;

	TRY(read_seal(loader, &found));
	if (!found)
		return NULL;
	memcpy(loader->meta->recording_id, seal->recording_id, DAT_ID_BYTES);
	if (!dat_expect(loader, 0, seal->end))
		TRY(dat_damage(loader, "%" PRIu64 " of %" PRIu64 " bytes are left",
			       file->info.file_bytes, seal->end));

	bool has_checkpoint = seal->directory.offset != seal->first_directory.offset;

	TRY(dat_absorb(loader, read_directory(file, &seal->directory, &file->directory)));
	if (!file->directory.count && has_checkpoint)
		TRY(dat_absorb(loader,
			       read_directory(file, &seal->first_directory, &file->directory)));
	if (!file->directory.count)
		return NULL;
	file->info.sealed = true;
	file->info.cut_short = !(seal->flags & DAT_SEAL_FINISHED);
	if (seal->flags & DAT_SEAL_LINKED)
		file->info.storage.layout = DAT_LAYOUT_LINKED;
	vec_for_each(extent, &file->directory)
		TRY(dat_absorb(loader, load_extent(loader, extent)));
	return loader->damage.count && has_checkpoint ? load_first_blocks(loader) : NULL;
}
