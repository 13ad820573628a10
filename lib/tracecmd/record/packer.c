/* SPDX-License-Identifier: MIT */
#include "record/packer.h"

#include "cursor/names.h"
#include "event/tasks.h"

void packer_deinit(struct packer *packer)
{
	dat_codec_destroy(packer->codec);
	buf_deinit(&packer->names);
}

uint64_t packer_count_events(const struct dat_pages *pages)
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

/* These two fill in @view, which borrows from the packer. */
static struct tcmd_error *summarise(struct packer *packer, const struct dat_pages *pages,
				    struct dat_packed *view, bool *ret_emptied)
{
	if (!packer->codec)
		TRY(dat_codec_create(packer->level, &packer->codec));

	/* A page that we cannot follow is stored all the same; readers will name it. */
	bool whole = dat_summarise_without(packer->codec, pages, packer->unwanted, &view->summary);

	*ret_emptied =
		packer->unwanted && whole && !view->summary.records && !view->summary.loss_marks;
	return NULL;
}

static struct tcmd_error *pack(struct packer *packer, const struct dat_pages *pages,
			       struct dat_packed *view)
{
	packer->names.len = 0;
	if (summary_teaches_names(packer->catalog, &view->summary))
		TRY(names_summarise((void *)packer->catalog, pages, &packer->names));
	view->summary.has_names = true;
	view->summary.names = (struct dat_span){ buf_str(&packer->names), packer->names.len };
	return dat_pack_view(packer->codec, pages, packer->draft, view);
}

struct tcmd_error *packer_put(struct packer *packer, uint32_t buffer, uint32_t cpu,
			      const void *data, size_t bytes, uint64_t *events)
{
	struct dat_packed view;
	struct dat_packed *packed = packer->sink->wants_pages ? NULL : &view;
	struct dat_pages pages = {
		.buffer = buffer,
		.cpu = cpu,
		.format = dat_meta_page_format(packer->catalog->meta, buffer),
		.data = data,
		.size = bytes,
	};

	if (packed) {
		bool emptied;

		TRY(summarise(packer, &pages, packed, &emptied));
		if (emptied)
			return NULL;
		TRY(pack(packer, &pages, packed));
	}

	struct dat_sink_chunk chunk = {
		.buffer = buffer,
		.cpu = cpu,
		.pages = data,
		.bytes = bytes,
		.packed = packed,
	};

	TRY(packer->sink->ops->chunk(packer->sink, &chunk));
	*events += packed ? packed->summary.records : packer_count_events(&pages);
	return NULL;
}
