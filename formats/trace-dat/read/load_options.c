// SPDX-License-Identifier: MIT
/* Loads options, and the buffers that they describe. */
#include <stdio.h>

#include "base/cleanup.h"
#include "trace-dat/page/codec.h"
#include "trace-dat/read/loader.h"

static struct tcmd_error *skip_option(struct dat_loader *loader, uint16_t id, size_t bytes)
{
	notice_warning(loader->observer, "%s: skipping the malformed option %u, of %zu bytes",
		       loader->file->info.path, id, bytes);
	return NULL;
}

static struct tcmd_error *load_cpu_count(struct dat_loader *loader, struct bytes payload)
{
	uint32_t count;

	/* Other programs have used this id for data of their own. */
	if (bytes_left(&payload) != sizeof(count) || !bytes_u32(&payload, &count))
		return skip_option(loader, DAT_OPT_CPUCOUNT, bytes_left(&payload));
	if (count > DAT_MAX_CPUS)
		return dat_damage(loader, "%u CPUs are past the limit of %u", count, DAT_MAX_CPUS);
	loader->stated_cpus = count;
	return NULL;
}

static struct tcmd_error *load_extra_block(struct dat_loader *loader, struct bytes payload)
{
	uint16_t id;
	const struct dat_block *block = bytes_u16(&payload, &id) ? dat_block_find(id) : NULL;

	if (!block || !block->optional)
		return skip_option(loader, DAT_OPT_EXTRA_BLOCK, bytes_left(&payload));
	return dat_absorb(loader, dat_block_parse(block, &payload, loader->meta));
}

static struct tcmd_error *load_v6_index(struct dat_loader *loader, struct bytes payload)
{
	const size_t head_bytes = DAT_ID_BYTES + sizeof(uint64_t);
	struct dat_file *file = loader->file;
	size_t summed = bytes_left(&payload) - sizeof(uint64_t);

	/* Other programs copy the option into files that it does not describe. */
	if (file->info.storage.version != 6 || bytes_left(&payload) < head_bytes + sizeof(uint64_t))
		return NULL;
	if (load_u64(payload.at + summed, false) != dat_sum(payload.at, summed))
		return dat_damage(loader, "the index fails its checksum");
	if (load_u64(payload.at + DAT_ID_BYTES, false) != file->info.file_bytes)
		return NULL;
	memcpy(file->meta->recording_id, payload.at, DAT_ID_BYTES);
	file->index.len = 0;
	buf_add(&file->index, payload.at + head_bytes, summed - head_bytes);
	return buf_error(&file->index);
}

static bool changes_times(uint16_t id)
{
	return id == DAT_OPT_DATE || id == DAT_OPT_OFFSET || id == DAT_OPT_TIME_SHIFT ||
	       id == DAT_OPT_TSC2NSEC;
}

struct tcmd_error *dat_load_option(struct dat_loader *loader, uint16_t id, struct bytes payload)
{
	if (id == DAT_OPT_CPUCOUNT)
		return load_cpu_count(loader, payload);
	if (id == DAT_OPT_EXTRA_BLOCK)
		return load_extra_block(loader, payload);
	if (id == DAT_OPT_V6_INDEX)
		return load_v6_index(loader, payload);

	struct tcmd_error *err =
		dat_meta_add_option(loader->meta, id, payload.at, bytes_left(&payload));

	if (!err || tcmd_error_kind(err) != TCMD_ERROR_CORRUPT)
		return err;
	if (changes_times(id))
		return dat_absorb(loader, error_wrap(err, "the times cannot be corrected"));
	tcmd_error_destroy(err);
	return skip_option(loader, id, bytes_left(&payload));
}

struct tcmd_error *dat_take_clock(struct dat_meta *meta, uint32_t buffer, const char *text)
{
	char name[DAT_CLOCK_NAME_BYTES];

	if (!dat_chosen_clock(text, name))
		return NULL;
	return dat_meta_set_buffer(meta, meta->buffers[buffer].name, name,
				   meta->buffers[buffer].page_bytes, NULL);
}

struct tcmd_error *dat_add_region(struct dat_loader *loader, struct dat_region region)
{
	if (region.cpu >= DAT_MAX_CPUS)
		return dat_damage(loader, "CPU %u is past the limit of %u", region.cpu,
				  DAT_MAX_CPUS);
	if (loader->file->regions.count == DAT_MAX_STREAMS)
		return error_new(LIMIT, "the buffers have more CPUs than the limit of %u in all",
				 DAT_MAX_STREAMS);
	return vec_push(&loader->file->regions, region) ? NULL : error_nomem();
}

/* A second option for the same buffer replaces the first. */
static void drop_regions(dat_regions *regions, uint32_t buffer)
{
	size_t kept = 0;

	vec_for_each(region, regions)
		if (region->buffer != buffer)
			regions->items[kept++] = *region;
	regions->count = kept;
}

static struct tcmd_error *load_buffer_section(struct dat_loader *loader, uint32_t buffer,
					      uint64_t offset)
{
	struct dat_section section;
	bool compressed_file = loader->file->info.storage.compression != DAT_COMPRESSION_NONE;

	if (loader->buffer_offsets[buffer])
		drop_regions(&loader->file->regions, buffer);
	loader->buffer_offsets[buffer] = offset;
	loader->buffer_compressed[buffer] = compressed_file;
	if (!dat_expect(loader, offset, DAT_SECTION_HEADER_BYTES) || loader->file->info.sealed)
		return NULL;
	TRY(dat_read_section_header(loader->file, offset, &section));
	if (section.id != DAT_OPT_BUFFER ||
	    section.flags > (compressed_file ? DAT_SECTION_COMPRESSED : 0))
		return dat_damage(loader, "the header of a buffer's section is damaged");
	loader->buffer_compressed[buffer] = section.flags & DAT_SECTION_COMPRESSED;
	return NULL;
}

static struct tcmd_error *load_buffer(struct dat_loader *loader, struct bytes *in)
{
	struct dat_region region;
	uint32_t page_bytes, count;
	const char *name, *clock;

	if (!bytes_u64(in, &region.section_offset) || !bytes_cstr(in, &name) ||
	    !bytes_cstr(in, &clock) || !bytes_u32(in, &page_bytes) || !bytes_u32(in, &count))
		return error_new(CORRUPT, "a buffer's option is cut short");
	if (!*name && page_bytes != loader->meta->page_bytes)
		TRY(dat_damage(loader, "the header has pages of %u bytes, the top buffer of %u",
			       loader->meta->page_bytes, page_bytes));
	TRY(dat_meta_set_buffer(loader->meta, name, clock, page_bytes, &region.buffer));
	TRY(load_buffer_section(loader, region.buffer, region.section_offset));
	for (; bytes_u32(in, &region.cpu) && bytes_u64(in, &region.offset) &&
	       bytes_u64(in, &region.bytes);
	     count--)
		TRY(dat_add_region(loader, region));
	return count ? error_new(CORRUPT, "a buffer's option miscounts its CPUs") : NULL;
}

static struct tcmd_error *read_latency(const struct dat_file *file, uint64_t offset,
				       struct buf *text)
{
	static const char what[] = "the latency text";
	cleanup_buf struct buf packed = {};
	struct dat_section section;
	uint32_t count;

	TRY(dat_read_section_header(file, offset, &section));
	if (section.id != DAT_OPT_BUFFER_TEXT)
		return error_new(CORRUPT, "%s is not where its option points", what);
	TRY(dat_pread_buf(file, offset + DAT_SECTION_HEADER_BYTES, section.bytes, what,
			  section.flags & DAT_SECTION_COMPRESSED ? &packed : text));
	if (!(section.flags & DAT_SECTION_COMPRESSED))
		return NULL;

	struct bytes in = bytes_over(packed.data, packed.len, file->meta->big_endian, what);

	if (!bytes_u32(&in, &count))
		return bytes_corrupt(&in, "it is cut short");
	while (count--)
		TRY(dat_parse_packed(&in, file->info.storage.compression, text) ?:
			    dat_check_expansion(packed.len, text->len));
	return bytes_left(&in) ? bytes_corrupt(&in, "its chunks are miscounted") : NULL;
}

static struct tcmd_error *load_latency(struct dat_loader *loader, struct bytes *in)
{
	struct dat_meta *meta = loader->meta;
	cleanup_buf struct buf text = {};
	const char *name, *clock;
	uint32_t buffer;
	uint64_t offset;

	if (!bytes_u64(in, &offset) || !bytes_cstr(in, &name) || !bytes_cstr(in, &clock))
		return error_new(CORRUPT, "the option of the latency text is cut short");

	int known = dat_meta_find_buffer(meta, name);

	TRY(dat_meta_set_buffer(meta, name, clock, meta->buffers[MAX(known, 0)].page_bytes,
				&buffer));
	TRY(dat_absorb(loader, read_latency(loader->file, offset, &text)));
	loader->latency_bytes += text.len;
	TRY(dat_check_expansion(loader->file->info.file_bytes, loader->latency_bytes));
	return dat_meta_set_latency(meta, buffer, text.data, text.len);
}

struct tcmd_error *dat_load_options(struct dat_loader *loader, uint64_t offset, uint64_t *ret_next)
{
	cleanup_buf struct buf body = {};
	struct bytes payload;
	uint16_t id;

	*ret_next = 0;
	TRY(dat_read_section(loader->file, offset, DAT_OPT_DONE, &body));
	loader->options_bytes += body.len;
	TRY(dat_check_expansion(loader->file->info.file_bytes, loader->options_bytes));

	struct bytes in = bytes_over(body.data, body.len, loader->meta->big_endian, "the options");

	while (bytes_u16(&in, &id) && dat_take_payload(&in, &payload)) {
		const struct dat_block *block = id < DAT_SECTION_SEAL ? dat_block_find(id) : NULL;

		if (id == DAT_OPT_DONE) {
			if (!bytes_u64(&payload, ret_next) || bytes_left(&in))
				break;
			return NULL;
		}
		if (id == DAT_OPT_BUFFER)
			TRY(load_buffer(loader, &payload));
		else if (id == DAT_OPT_BUFFER_TEXT)
			TRY(load_latency(loader, &payload));
		else if (!block || !bytes_u64(&payload, &loader->block_offsets[block - dat_blocks]))
			TRY(dat_load_option(loader, id, payload));
	}
	*ret_next = 0;
	return bytes_corrupt(&in, "they do not end with their section");
}
