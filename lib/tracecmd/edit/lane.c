// SPDX-License-Identifier: MIT
#include "edit/lane.h"

static const struct dat_summary *summary_of(const struct lane *lane, size_t chunk)
{
	return lane->stream->chunks[chunk].summary;
}

static void enter_chunk(struct lane *lane, size_t chunk)
{
	lane->chunk = chunk;
	lane->done = 0;
	lane->pages.len = 0;
	if (chunk < lane->stream->chunk_count)
		lane->ordinals = ordinal_reader_of(summary_of(lane, chunk));
}

void lane_init(struct lane *lane, const struct dat_file *file, const struct dat_stream *stream,
	       const struct lane_rewrite *rewrite)
{
	*lane = (struct lane){ .file = file, .stream = stream };
	if (rewrite)
		lane->rewrite = *rewrite;
	enter_chunk(lane, 0);
}

void lane_rest(struct lane *lane)
{
	buf_deinit(&lane->pages);
	lane->pages = (struct buf){};
}

uint64_t lane_peek(const struct lane *lane, uint64_t *ret_ordinal)
{
	for (size_t chunk = lane->chunk; chunk < lane->stream->chunk_count; chunk++) {
		const struct dat_summary *summary = summary_of(lane, chunk);
		bool current = chunk == lane->chunk;
		struct ordinal_reader ordinals =
			current ? lane->ordinals : ordinal_reader_of(summary);

		*ret_ordinal = ordinals.next;
		if (summary->records)
			return MIN(ordinals.run, summary->records - (current ? lane->done : 0));
	}
	return 0;
}

static uint64_t new_time(const struct lane *lane, uint64_t ts)
{
	const struct dat_clock *clock = lane->rewrite.clock;

	return clock ? dat_clock_correct(clock, lane->stream->cpu, ts) : ts;
}

static struct tcmd_error *open_page(struct lane *lane, enum lane_mode mode,
				    struct repacker *repacker)
{
	struct dat_record first;

	dat_page_open(&lane->page, &lane->stream->format, lane->pages.data + lane->next_page);
	lane->next_page += lane->stream->format.page_bytes;
	if (!lane->page.lost || mode == LANE_SKIP)
		return NULL;

	struct dat_page ahead = lane->page;
	uint64_t ts = new_time(lane, lane->page.ts);

	if (mode == LANE_COPY && !dat_page_next(&ahead, &first))
		return repacker_add_mark(repacker, ts, lane->page.lost);
	repacker_lose(repacker, ts, lane->page.lost);
	return NULL;
}

static struct tcmd_error *next_record(struct lane *lane, enum lane_mode mode,
				      struct repacker *repacker, struct dat_record *ret)
{
	while (!dat_page_next(&lane->page, ret)) {
		if (lane->page.damaged || lane->next_page == lane->pages.len)
			return dat_file_page_error(lane->file, lane->stream, lane->chunk);
		TRY(open_page(lane, mode, repacker));
	}
	lane->decoded++;
	return NULL;
}

static struct tcmd_error *catch_up(struct lane *lane, struct repacker *repacker)
{
	struct dat_record record;

	if (!lane->pages.len) {
		uint32_t bytes = lane->stream->chunks[lane->chunk].plain_bytes;

		TRY(dat_file_read(lane->file, lane->stream, lane->chunk, repacker_codec(repacker),
				  buf_reserve(&lane->pages, bytes)));
		lane->pages.len = bytes;
		lane->next_page = 0;
		lane->page = (struct dat_page){};
		lane->decoded = 0;
	}
	while (lane->decoded < lane->done)
		TRY(next_record(lane, LANE_SKIP, repacker, &record));
	return NULL;
}

static struct tcmd_error *copy_record(struct lane *lane, const struct dat_record *record,
				      struct repacker *repacker)
{
	bool big_endian = lane->stream->format.big_endian;

	/* The record lies in the lane's own copy of the pages. */
	if (lane->rewrite.ids)
		store_u16((void *)record->data,
			  lane->rewrite.ids[dat_record_event_id(record, big_endian)], big_endian);
	return repacker_add(repacker, new_time(lane, record->ts), record->data, record->size,
			    lane->ordinals.next);
}

/* Marks after a chunk's last record must end a chunk in the output too, to keep their owner. */
static struct tcmd_error *take_last_marks(struct lane *lane, enum lane_mode mode,
					  struct repacker *repacker)
{
	bool any = false;

	while (lane->next_page < lane->pages.len) {
		TRY(open_page(lane, mode, repacker));
		any |= lane->page.lost != 0;
	}
	return any && mode == LANE_COPY ? repacker_end_chunk(repacker) : NULL;
}

static struct tcmd_error *move_within_chunk(struct lane *lane, uint32_t count, enum lane_mode mode,
					    struct repacker *repacker)
{
	const struct dat_summary *summary = summary_of(lane, lane->chunk);
	struct dat_record record;

	if (mode == LANE_SKIP || (mode == LANE_SKIP_KEEPING_LOSSES && !summary->loss_marks)) {
		ordinal_reader_advance(&lane->ordinals, count);
		lane->done += count;
		return NULL;
	}
	TRY(catch_up(lane, repacker));
	for (; count; count--, lane->done++) {
		TRY(next_record(lane, mode, repacker, &record));
		if (mode == LANE_COPY)
			TRY(copy_record(lane, &record, repacker));
		ordinal_reader_advance(&lane->ordinals, 1);
	}
	return lane->done == summary->records ? take_last_marks(lane, mode, repacker) : NULL;
}

static bool can_copy_chunk(const struct lane *lane, const struct repacker *repacker)
{
	const struct dat_summary *summary = summary_of(lane, lane->chunk);

	for (uint32_t i = 0; lane->rewrite.ids && i < summary->id_count; i++)
		if (lane->rewrite.ids[dat_summary_id(summary, i)] != dat_summary_id(summary, i))
			return false;
	return !lane->rewrite.clock && !lane->rewrite.repack &&
	       repacker_can_copy(repacker, lane->stream);
}

struct tcmd_error *lane_move(struct lane *lane, uint64_t count, enum lane_mode mode,
			     struct repacker *repacker)
{
	while (lane->chunk < lane->stream->chunk_count) {
		uint32_t records = summary_of(lane, lane->chunk)->records;
		uint32_t step = (uint32_t)MIN(count, records - lane->done);

		if (!count && records)
			break;
		if (mode == LANE_COPY && step == records && can_copy_chunk(lane, repacker)) {
			TRY(repacker_copy(repacker, lane->file, lane->stream, lane->chunk));
			lane->done = records;
		} else {
			TRY(move_within_chunk(lane, step, mode, repacker));
		}
		count -= step;
		if (lane->done == records)
			enter_chunk(lane, lane->chunk + 1);
	}
	return NULL;
}
