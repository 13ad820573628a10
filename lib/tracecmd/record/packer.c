/* SPDX-License-Identifier: MIT */
#include "record/packer.h"

#include "cursor/names.h"
#include "event/tasks.h"

void packer_deinit(struct packer *packer)
{
	dat_codec_destroy(packer->codec);
	buf_deinit(&packer->names);
}

static uint64_t count_events(const struct dat_pages *pages)
{
	uint64_t events = 0;

	for (size_t at = 0; at < pages->size; at += pages->format.page_bytes) {
		struct dat_page page;
		struct dat_record record;

		dat_page_open(&page, &pages->format, (const char *)pages->data + at);
		while (dat_page_next(&page, &record))
			events++;
	}
	return events;
}

static bool any_event_teaches_names(const struct tcmd_catalog *catalog)
{
	for (size_t i = 0; i < catalog->event_count; i++) {
		if (tasks_event_teaches(&catalog->events[i]))
			return true;
	}
	return false;
}

static struct tcmd_error *pack(struct packer *packer, struct dat_pages *pages,
			       struct dat_packed **ret)
{
	if (!packer->codec) {
		TRY(dat_codec_create(packer->level, &packer->codec));
		packer->may_teach_names = any_event_teaches_names(packer->catalog);
	}
	packer->names.len = 0;
	if (packer->may_teach_names)
		TRY(names_summarise((void *)packer->catalog, pages, &packer->names));
	pages->has_names = true;
	pages->names = (struct dat_span){ buf_str(&packer->names), packer->names.len };
	return dat_pack(packer->codec, pages, ret);
}

struct tcmd_error *packer_put(struct packer *packer, uint32_t buffer, uint32_t cpu,
			      const void *data, size_t bytes, uint64_t *events)
{
	cleanup_dat_packed struct dat_packed *packed = NULL;
	struct dat_pages pages = {
		.buffer = buffer,
		.cpu = cpu,
		.format = dat_meta_page_format(packer->catalog->meta, buffer),
		.data = data,
		.size = bytes,
	};

	if (!packer->sink->wants_pages)
		TRY(pack(packer, &pages, &packed));

	struct dat_sink_chunk chunk = {
		.buffer = buffer,
		.cpu = cpu,
		.pages = data,
		.bytes = bytes,
		.packed = packed,
	};

	TRY(packer->sink->ops->chunk(packer->sink, &chunk));
	*events += packed ? packed->summary.records : count_events(&pages);
	return NULL;
}
