// SPDX-License-Identifier: MIT
/* Loads the metadata and CPU tables of a version 6 file. */
#include <stdio.h>
#include <sys/mman.h>

#include "base/cleanup.h"
#include "trace-dat/read/loader.h"

/* The blocks have no overall size, so they are parsed from a mapping of the file's start. */
#define MAX_START_BYTES (256 * MIB)
#define MAX_CLOCK_BYTES 1024
#define TABLE_ROW_BYTES 16

static bool is_tag(const char *tag, const char *wanted)
{
	return memcmp(tag, wanted, DAT_TAG_BYTES) == 0;
}

static struct tcmd_error *load_instance_option(struct dat_loader *loader, struct bytes *payload)
{
	uint32_t buffer;
	uint64_t offset;
	const char *name;

	if (!bytes_u64(payload, &offset) || !bytes_cstr(payload, &name) || !*name)
		return dat_damage(loader, "an instance's option is malformed");
	TRY(dat_meta_set_buffer(loader->meta, name, "", loader->meta->page_bytes, &buffer));
	loader->buffer_offsets[buffer] = offset;
	return NULL;
}

static struct tcmd_error *load_options(struct dat_loader *loader, struct bytes *in)
{
	struct bytes payload;
	uint16_t id;

	while (bytes_u16(in, &id)) {
		if (id == DAT_OPT_DONE)
			return NULL;
		if (!dat_take_payload(in, &payload))
			break;
		TRY(id == DAT_OPT_BUFFER ? load_instance_option(loader, &payload) :
					   dat_load_option(loader, id, payload));
	}
	return bytes_corrupt(in, "the options are cut short");
}

/* Old files leave the clock's option empty, and have its text only after the CPU table. */
static struct tcmd_error *load_clock(struct dat_loader *loader, uint32_t buffer, uint64_t offset)
{
	const struct dat_option *option = dat_meta_option(loader->meta, DAT_OPT_TRACECLOCK);
	cleanup_buf struct buf text = {};
	uint8_t length[sizeof(uint64_t)];

	if (!option || !dat_file_has(loader->file, offset, sizeof(length)))
		return NULL;
	TRY(dat_take_clock(loader->meta, buffer, option->data.data));
	TRY(dat_pread(loader->file, offset, length, sizeof(length), "the clock"));

	uint64_t bytes = load_u64(length, loader->meta->big_endian);

	if (bytes > MAX_CLOCK_BYTES || !dat_file_has(loader->file, offset + sizeof(length), bytes))
		return NULL;
	TRY(dat_pread_buf(loader->file, offset + sizeof(length), bytes, "the clock", &text));
	TRY(dat_take_clock(loader->meta, buffer, buf_str(&text)));
	if (buffer || *option->data.data)
		return NULL;
	dat_meta_remove_options(loader->meta, DAT_OPT_TRACECLOCK);
	return dat_meta_add_option_text(loader->meta, DAT_OPT_TRACECLOCK, buf_str(&text));
}

static struct tcmd_error *load_table(struct dat_loader *loader, uint32_t buffer, uint32_t cpus)
{
	struct dat_region region = { .buffer = buffer,
				     .section_offset = loader->buffer_offsets[buffer] };
	uint64_t bytes = DAT_TAG_BYTES + (uint64_t)cpus * TABLE_ROW_BYTES;
	cleanup_buf struct buf table = {};

	dat_expect(loader, region.section_offset, bytes);
	TRY(dat_pread_buf(loader->file, region.section_offset, bytes, "a table of CPUs", &table));
	if (!is_tag(table.data, DAT_TAG_FLYRECORD))
		return error_new(CORRUPT, "the table of CPUs of buffer %s is missing",
				 loader->meta->buffers[buffer].name);
	for (; region.cpu < cpus; region.cpu++) {
		const char *row = table.data + DAT_TAG_BYTES + (size_t)region.cpu * TABLE_ROW_BYTES;

		region.offset = load_u64(row, loader->meta->big_endian);
		region.bytes = load_u64(row + sizeof(uint64_t), loader->meta->big_endian);
		TRY(dat_add_region(loader, region));
	}
	return load_clock(loader, buffer, region.section_offset + bytes);
}

static bool is_known_table(const struct dat_loader *loader, uint64_t offset)
{
	for (size_t i = 0; i < loader->meta->buffer_count; i++)
		if (loader->buffer_offsets[i] == offset)
			return true;
	return false;
}

/* An instance's table follows the previous buffer's pages, so it is found without its option. */
static struct tcmd_error *find_stray_table(struct dat_loader *loader)
{
	const dat_regions *regions = &loader->file->regions;
	const struct dat_region *last = regions->count ? &regions->items[regions->count - 1] : NULL;
	uint64_t offset = last ? last->offset + last->bytes : 0;
	char tag[DAT_TAG_BYTES], name[32];
	uint32_t buffer;

	if (!last || !dat_file_has(loader->file, offset, sizeof(tag)) ||
	    is_known_table(loader, offset))
		return NULL;
	TRY(dat_pread(loader->file, offset, tag, sizeof(tag), "a table of CPUs"));
	if (!is_tag(tag, DAT_TAG_FLYRECORD))
		return NULL;
	snprintf(name, sizeof(name), "recovered-%zu", loader->meta->buffer_count);
	TRY(dat_meta_set_buffer(loader->meta, name, "", loader->meta->page_bytes, &buffer));
	loader->buffer_offsets[buffer] = offset;
	return dat_damage(loader, "a buffer has lost its name, and is now %s", name);
}

static struct tcmd_error *load_latency(struct dat_loader *loader, uint64_t offset)
{
	const struct dat_option *clock = dat_meta_option(loader->meta, DAT_OPT_TRACECLOCK);
	cleanup_buf struct buf text = {};

	if (clock)
		TRY(dat_take_clock(loader->meta, 0, clock->data.data));
	TRY(dat_pread_buf(loader->file, offset, loader->file->info.file_bytes - offset,
			  "the latency text", &text));
	return dat_meta_set_latency(loader->meta, 0, text.data, text.len);
}

static struct tcmd_error *load_data(struct dat_loader *loader, struct bytes *in, uint32_t cpus)
{
	const char *tag = bytes_take(in, DAT_TAG_BYTES);

	if (tag && is_tag(tag, DAT_TAG_OPTIONS)) {
		TRY(load_options(loader, in));
		tag = bytes_take(in, DAT_TAG_BYTES);
	}
	if (loader->start_only)
		return NULL;
	if (!tag)
		return bytes_corrupt(in, "it ends before its events");
	if (is_tag(tag, DAT_TAG_LATENCY))
		return load_latency(loader, bytes_offset(in));
	if (!is_tag(tag, DAT_TAG_FLYRECORD))
		return bytes_corrupt(in, "neither events nor latency text follow it");
	if (cpus * loader->meta->buffer_count > DAT_MAX_STREAMS)
		return error_new(LIMIT, "the buffers have more CPUs than the limit of %u in all",
				 DAT_MAX_STREAMS);
	loader->buffer_offsets[0] = bytes_offset(in) - DAT_TAG_BYTES;
	for (uint32_t buffer = 0; buffer < loader->meta->buffer_count; buffer++)
		TRY(dat_absorb(loader,
			       load_table(loader, buffer, cpus) ?: find_stray_table(loader)));
	return NULL;
}

static struct tcmd_error *parse(struct dat_loader *loader, struct bytes *in)
{
	uint32_t cpus;

	bytes_take(in, loader->file->header_bytes);
	for (size_t i = 0; i < DAT_BLOCK_COUNT; i++)
		if (!dat_blocks[i].optional)
			TRY(dat_block_parse(&dat_blocks[i], in, loader->meta));
	if (!bytes_u32(in, &cpus))
		return loader->start_only ? NULL : bytes_corrupt(in, "it ends before its events");
	if (cpus > DAT_MAX_CPUS)
		return error_new(LIMIT, "%u CPUs are past the limit of %u", cpus, DAT_MAX_CPUS);
	loader->stated_cpus = cpus;
	return load_data(loader, in, cpus);
}

struct tcmd_error *dat_load_v6(struct dat_loader *loader)
{
	size_t bytes = (size_t)MIN(loader->file->info.file_bytes, MAX_START_BYTES);
	void *start = mmap(NULL, bytes, PROT_READ, MAP_PRIVATE, loader->file->fd, 0);

	if (start == MAP_FAILED)
		return error_from_errno(errno, "cannot map the metadata");

	struct bytes in = bytes_over(start, bytes, loader->meta->big_endian, "the metadata");
	struct tcmd_error *err = parse(loader, &in);

	munmap(start, bytes);
	return err;
}
