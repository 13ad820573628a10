// SPDX-License-Identifier: MIT
#include "edit/cpu_copier.h"

static const struct dat_summary *summary_of(const struct cpu_copier *copier, size_t chunk)
{
	return dat_stream_summary(copier->stream, chunk);
}

static void enter_chunk(struct cpu_copier *copier, size_t chunk)
{
	copier->chunk = chunk;
	copier->done = 0;
	copier->pages.len = 0;
	if (chunk < copier->stream->chunk_count)
		copier->ordinals = ordinal_reader_of(summary_of(copier, chunk));
}

void cpu_copier_init(struct cpu_copier *copier, const struct dat_file *file,
		     const struct dat_stream *stream, const struct lane_rewrite *rewrite)
{
	*copier = (struct cpu_copier){ .file = file, .stream = stream };
	if (rewrite)
		copier->rewrite = *rewrite;
	enter_chunk(copier, 0);
}

void cpu_copier_rest(struct cpu_copier *copier)
{
	buf_deinit(&copier->pages);
	copier->pages = (struct buf){};
}

uint64_t cpu_copier_peek(const struct cpu_copier *copier, uint64_t *ret_ordinal)
{
	for (size_t chunk = copier->chunk; chunk < copier->stream->chunk_count; chunk++) {
		const struct dat_summary *summary = summary_of(copier, chunk);
		bool current = chunk == copier->chunk;
		struct ordinal_reader ordinals =
			current ? copier->ordinals : ordinal_reader_of(summary);

		*ret_ordinal = ordinals.next;
		if (summary->records)
			return MIN(ordinals.run, summary->records - (current ? copier->done : 0));
	}
	return 0;
}

static uint64_t new_time(const struct cpu_copier *copier, uint64_t ts)
{
	const struct dat_clock *clock = copier->rewrite.clock;

	return clock ? dat_clock_correct(clock, copier->stream->cpu, ts) : ts;
}

static struct tcmd_error *open_page(struct cpu_copier *copier, enum cpu_copier_mode mode,
				    struct repacker *repacker)
{
	struct dat_record first;

	dat_page_open(&copier->page, &copier->stream->format,
		      copier->pages.data + copier->next_page);
	copier->next_page += copier->stream->format.page_bytes;
	if (copier->rewrite.drop_marks)
		copier->page.lost = 0;
	if (!copier->page.lost || mode == COPIER_SKIP)
		return NULL;

	struct dat_page ahead = copier->page;
	uint64_t ts = new_time(copier, copier->page.ts);

	if (mode == COPIER_COPY && !dat_page_next(&ahead, &first))
		return repacker_add_mark(repacker, ts, copier->page.lost);
	repacker_lose(repacker, ts, copier->page.lost);
	return NULL;
}

static struct tcmd_error *next_record(struct cpu_copier *copier, enum cpu_copier_mode mode,
				      struct repacker *repacker, struct dat_record *ret)
{
	while (!dat_page_next(&copier->page, ret)) {
		if (copier->page.damaged || copier->next_page == copier->pages.len)
			return dat_file_page_error(copier->file, copier->stream, copier->chunk);
		TRY(open_page(copier, mode, repacker));
	}
	copier->decoded++;
	return NULL;
}

static struct tcmd_error *catch_up(struct cpu_copier *copier, struct repacker *repacker)
{
	struct dat_record record;

	if (!copier->pages.len) {
		uint32_t bytes = copier->stream->chunks[copier->chunk].plain_bytes;

		TRY(dat_file_read(copier->file, copier->stream, copier->chunk,
				  repacker_codec(repacker), buf_reserve(&copier->pages, bytes)));
		copier->pages.len = bytes;
		copier->next_page = 0;
		copier->page = (struct dat_page){};
		copier->decoded = 0;
	}
	while (copier->decoded < copier->done)
		TRY(next_record(copier, COPIER_SKIP, repacker, &record));
	return NULL;
}

static struct tcmd_error *copy_record(struct cpu_copier *copier, struct dat_record *record,
				      struct repacker *repacker)
{
	bool big_endian = copier->stream->format.big_endian;

	/* The record lies in the copier's own copy of the pages. */
	if (copier->rewrite.ids)
		store_u16((void *)record->data,
			  copier->rewrite.ids[dat_record_event_id(record, big_endian)], big_endian);
	if (copier->rewrite.replace)
		TRY(copier->rewrite.replace(copier->rewrite.context, record));
	return repacker_add(repacker, new_time(copier, record->ts), record->data, record->size,
			    copier->ordinals.next);
}

/* Marks after a chunk's last record must end a chunk in the output too, to keep their owner. */
static struct tcmd_error *take_last_marks(struct cpu_copier *copier, enum cpu_copier_mode mode,
					  struct repacker *repacker)
{
	bool any = false;

	while (copier->next_page < copier->pages.len) {
		TRY(open_page(copier, mode, repacker));
		any |= copier->page.lost != 0;
	}
	return any && mode == COPIER_COPY ? repacker_end_chunk(repacker) : NULL;
}

static struct tcmd_error *move_within_chunk(struct cpu_copier *copier, uint32_t count,
					    enum cpu_copier_mode mode, struct repacker *repacker)
{
	const struct dat_summary *summary = summary_of(copier, copier->chunk);
	struct dat_record record;

	if (mode == COPIER_SKIP || (mode == COPIER_SKIP_KEEPING_LOSSES && !summary->loss_marks)) {
		ordinal_reader_advance(&copier->ordinals, count);
		copier->done += count;
		return NULL;
	}
	TRY(catch_up(copier, repacker));
	for (; count; count--, copier->done++) {
		TRY(next_record(copier, mode, repacker, &record));
		if (mode == COPIER_COPY)
			TRY(copy_record(copier, &record, repacker));
		ordinal_reader_advance(&copier->ordinals, 1);
	}
	return copier->done == summary->records ? take_last_marks(copier, mode, repacker) : NULL;
}

static bool can_copy_chunk(const struct cpu_copier *copier, const struct repacker *repacker)
{
	const struct dat_summary *summary = summary_of(copier, copier->chunk);

	for (uint32_t i = 0; copier->rewrite.ids && i < summary->id_count; i++)
		if (copier->rewrite.ids[dat_summary_id(summary, i)] != dat_summary_id(summary, i))
			return false;
	if (copier->rewrite.drop_marks && summary->loss_marks)
		return false;
	return !copier->rewrite.clock && !copier->rewrite.repack &&
	       repacker_can_copy(repacker, copier->stream);
}

static void note_reach(struct cpu_copier *copier, uint32_t step, enum cpu_copier_mode mode)
{
	struct ordinal_reader last = copier->ordinals;

	ordinal_reader_advance(&last, step - 1);
	copier->reached = last.next + 1;
	if (mode == COPIER_SKIP)
		copier->skipped_to = copier->reached;
}

struct tcmd_error *cpu_copier_move(struct cpu_copier *copier, uint64_t count,
				   enum cpu_copier_mode mode, struct repacker *repacker)
{
	while (copier->chunk < copier->stream->chunk_count) {
		uint32_t records = summary_of(copier, copier->chunk)->records;
		uint32_t step = (uint32_t)MIN(count, records - copier->done);

		if (!count && records)
			break;
		if (step)
			note_reach(copier, step, mode);
		if (mode == COPIER_COPY && step == records && can_copy_chunk(copier, repacker)) {
			TRY(repacker_copy(repacker, copier->file, copier->stream, copier->chunk));
			copier->done = records;
		} else {
			TRY(move_within_chunk(copier, step, mode, repacker));
		}
		count -= step;
		if (copier->done == records)
			enter_chunk(copier, copier->chunk + 1);
	}
	return NULL;
}
