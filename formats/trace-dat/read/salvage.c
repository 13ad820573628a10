// SPDX-License-Identifier: MIT
/*
 * Upstream writes a buffer's option after its data, so a cut takes the list of
 * CPUs with it. The data still shows where each CPU starts, and the statistics,
 * which come earlier, say which CPUs had any.
 */
#include <stdio.h>

#include "base/cleanup.h"
#include "trace-dat/read/loader.h"

struct salvage {
	struct dat_loader *loader;
	struct dat_region region;
	uint32_t page_bytes;
	uint64_t end;
	size_t next_statistic; /* among the options */
};

/* Sections come in the order of the statistics: the top buffer's, then each instance's. */
static struct tcmd_error *choose_buffer(struct salvage *salvage)
{
	struct dat_meta *meta = salvage->loader->meta;
	const struct dat_option *clock = dat_meta_option(meta, DAT_OPT_TRACECLOCK);
	char name[256] = "";

	while (salvage->loader->buffer_offsets[0] && dat_meta_find_buffer(meta, name) >= 0) {
		if (salvage->next_statistic == meta->option_count) {
			snprintf(name, sizeof(name), "recovered-%zu", meta->buffer_count);
			break;
		}

		const char *heading =
			dat_statistics_heading(&meta->options[salvage->next_statistic++]);

		if (heading)
			snprintf(name, sizeof(name), "%.*s", (int)strcspn(heading, "\n"), heading);
	}
	TRY(dat_meta_set_buffer(meta, name, "", meta->page_bytes, &salvage->region.buffer));
	return clock ? dat_take_clock(meta, salvage->region.buffer, clock->data.data) : NULL;
}

/* The next CPU that the statistics show to have had events, or else simply the next. */
static void choose_cpu(struct salvage *salvage)
{
	const struct dat_meta *meta = salvage->loader->meta;

	while (salvage->next_statistic < meta->option_count &&
	       !dat_statistics_heading(&meta->options[salvage->next_statistic])) {
		const struct dat_option *option = &meta->options[salvage->next_statistic++];
		const char *text = option->data.data;

		if (option->id != DAT_OPT_CPUSTAT || !str_has_prefix(text, "CPU: "))
			continue;

		unsigned long cpu = strtoul(text + strlen("CPU: "), NULL, 10);

		if (cpu >= salvage->region.cpu && cpu < DAT_MAX_CPUS &&
		    (dat_statistic(text, "entries:") || dat_statistic(text, "read events:"))) {
			salvage->region.cpu = (uint32_t)cpu;
			return;
		}
	}
}

/* A chain that breaks is given the rest of the section; loading it names the break. */
static struct tcmd_error *measure_chain(struct salvage *salvage, uint64_t *ret_end)
{
	const struct dat_file *file = salvage->loader->file;
	struct dat_chain chain = {};
	struct dat_chunk chunk;
	cleanup_error struct tcmd_error *err = dat_chain_open(file, salvage->region.offset, &chain);

	*ret_end = salvage->region.offset;
	if (!err && !chain.left)
		return NULL;
	while (!err && chain.left && chain.offset < salvage->end)
		err = dat_chain_next(file, &chain, &chunk);
	*ret_end = err ? salvage->end : MIN(chain.offset, salvage->end);
	return err && tcmd_error_kind(err) != TCMD_ERROR_CORRUPT ? take_ptr(err) : NULL;
}

/* Plain CPUs follow each other without a mark, but time starts over with each. */
static struct tcmd_error *measure_plain(struct salvage *salvage, uint64_t *ret_end)
{
	const struct dat_file *file = salvage->loader->file;
	uint64_t offset = salvage->region.offset, last_ts = 0;

	for (; offset + salvage->page_bytes <= salvage->end; offset += salvage->page_bytes) {
		uint8_t stamp[sizeof(uint64_t)];

		TRY(dat_pread(file, offset, stamp, sizeof(stamp), "a page"));
		if (load_u64(stamp, file->meta->big_endian) < last_ts)
			break;
		last_ts = load_u64(stamp, file->meta->big_endian);
	}
	*ret_end = offset;
	return NULL;
}

struct tcmd_error *dat_salvage_buffer(struct dat_loader *loader, const struct dat_section *section)
{
	struct salvage salvage = { loader,
				   { .section_offset = section->offset },
				   loader->meta->page_bytes };
	struct dat_region *region = &salvage.region;
	uint64_t at = section->offset + DAT_SECTION_HEADER_BYTES;
	bool compressed = section->flags & DAT_SECTION_COMPRESSED;

	salvage.end = at + MIN(section->bytes, loader->file->info.file_bytes - at);
	TRY(choose_buffer(&salvage));
	loader->buffer_offsets[region->buffer] = section->offset;
	loader->buffer_compressed[region->buffer] = compressed;
	TRY(dat_damage(loader, "the list of CPUs of %s%s is lost, so their numbers are inferred",
		       region->buffer ? "buffer " : "the top buffer",
		       loader->meta->buffers[region->buffer].name));
	while ((region->offset = roundup(at, salvage.page_bytes)) < salvage.end) {
		TRY(compressed ? measure_chain(&salvage, &at) : measure_plain(&salvage, &at));
		region->bytes = at - region->offset;
		if (!region->bytes) {
			at++;
			continue;
		}
		choose_cpu(&salvage);
		TRY(dat_add_region(loader, *region));
		region->cpu++;
	}
	return NULL;
}
