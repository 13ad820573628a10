// SPDX-License-Identifier: MIT
#include "cursor/names.h"

#include "base/map.h"
#include "base/varint.h"
#include "event/tasks.h"

struct summariser {
	const struct tcmd_catalog *catalog;
	struct buf *out;
	struct map seen;
	uint64_t max_ts;
	uint64_t written_ts;
};

static void note_offers(struct summariser *state, const struct tcmd_event *event,
			const struct dat_record *record)
{
	struct task_offer offers[2];
	unsigned int count = tasks_offered(event, record->data, record->size, offers);

	for (const struct task_offer *offer = offers; offer < offers + count; offer++) {
		uint32_t pid = (uint32_t)offer->pid;

		if (!pid || map_find(&state->seen, pid))
			continue;
		if (!map_put(&state->seen, pid))
			state->out->failed = true;
		buf_add_varint(state->out, state->max_ts - state->written_ts);
		buf_add_varint(state->out, pid);
		buf_add_varint(state->out, offer->name.length);
		buf_add(state->out, offer->name.data, offer->name.length);
		state->written_ts = state->max_ts;
	}
}

struct tcmd_error *names_summarise(void *catalog, const struct dat_pages *pages, struct buf *names)
{
	struct summariser state = { .catalog = catalog, .out = names };

	for (size_t at = 0; at < pages->size; at += pages->format.page_bytes) {
		struct dat_page page;
		struct dat_record record;

		dat_page_open(&page, &pages->format, (const char *)pages->data + at);
		while (dat_page_next(&page, &record)) {
			const struct tcmd_event *event = catalog_event_by_id(
				state.catalog, dat_record_event_id(&record, page.big_endian));

			state.max_ts = MAX(state.max_ts, record.ts);
			if (event && tasks_event_teaches(event))
				note_offers(&state, event, &record);
		}
	}
	map_deinit(&state.seen);
	return buf_error(names);
}

bool names_next(struct bytes *in, struct name_entry *entry)
{
	uint64_t rise, pid, length;

	if (!bytes_varint(in, &rise) || !bytes_varint(in, &pid) || !bytes_varint(in, &length))
		return false;
	entry->raw_ts += rise;
	entry->pid = (int32_t)pid;
	entry->length = (size_t)length;
	entry->text = bytes_take(in, length);
	return entry->text;
}
