// SPDX-License-Identifier: MIT
#include "output/report/interleave.h"

#include "cursor/run.h"

/* What is left of a line and its run. */
struct open_run {
	const struct line *line;
	struct tcmd_record record; /* the first that is left */
	struct dat_page rest;
};

static const struct line *latest_of(const struct long_runs *runs, const struct buf *lines,
				    size_t stream)
{
	return (const struct line *)(const void *)(lines->data + runs->latest[stream].offset);
}

static bool goes_on(const struct long_runs *runs, size_t stream)
{
	uint64_t end_key = runs->latest[stream].end_key;

	return end_key && merge_precedes(runs->last, (struct merge_node){ end_key, stream });
}

void long_runs_carry(struct long_runs *runs, const struct buf *lines, struct batch_span *span,
		     struct buf *next, struct batch_span *next_span)
{
	for (size_t i = 0; i < runs->stream_count; i++) {
		if (!goes_on(runs, i)) {
			runs->latest[i].end_key = 0;
			continue;
		}

		const struct line *line = latest_of(runs, lines, i);
		size_t bytes = line_data_bytes(line);
		struct line *copy = (struct line *)(void *)buf_reserve(next, line_bytes(bytes));

		if (!copy)
			return;
		runs->latest[i].offset = next->len;
		next->len += line_bytes(bytes);
		*copy = *line;
		copy->is_borrowed = false;
		memcpy(copy->payload, line_data(line), bytes);
	}
	span->last = runs->last;
	*next_span = (struct batch_span){ next->len, runs->last };
}

static struct open_run open_run(const struct line *line)
{
	struct open_run run = { line, line->record };

	run.record.data = line_data(line);
	if (line->run_bytes)
		run.rest = run_open(&run.record, line->run_bytes);
	return run;
}

bool long_runs_intervene(const struct long_runs *runs, const struct buf *lines,
			 struct merge_node place)
{
	for (size_t i = 0; runs->end_key >= runs->last.key && i < runs->stream_count; i++) {
		if (!goes_on(runs, i) ||
		    latest_of(runs, lines, i)->record.buffer !=
			    latest_of(runs, lines, runs->last.stream)->record.buffer)
			continue;
		for (struct open_run run = open_run(latest_of(runs, lines, i));
		     run_next(&run.rest, &run.record);) {
			struct merge_node at = { run.record.ts, i };

			if (merge_precedes(runs->last, at) && merge_precedes(at, place))
				return true;
		}
	}
	return false;
}

void interleaver_deinit(struct interleaver *interleaver)
{
	merge_deinit(&interleaver->merge);
	free(interleaver->runs);
	buf_deinit(&interleaver->lines);
}

/* Passes the records after the run's first that are no later than @last_ts. Return: their bytes. */
static uint32_t pass_until(struct open_run *run, uint64_t last_ts)
{
	const uint64_t shift = run->record.ts - run->record.raw_ts;
	const uint8_t *start = run->rest.next;
	struct dat_page ahead = run->rest;
	struct dat_record record;

	while (dat_page_next(&ahead, &record) && record.ts + shift <= last_ts) {
		run->rest.next = ahead.next;
		run->rest.ts = ahead.ts;
		run->record.ordinal++;
	}
	return (uint32_t)(run->rest.next - start);
}

static void take_line(struct open_run *run, uint64_t last_ts, struct buf *out)
{
	struct line *line = (struct line *)(void *)buf_reserve(out, line_bytes(0));

	if (unlikely(!line))
		return;
	out->len += line_bytes(0);
	*line = *run->line;
	if (run->record.ordinal != line->record.ordinal)
		line->event = NULL;
	line->is_borrowed = true;
	line->record = run->record;
	line->run_bytes = pass_until(run, last_ts);
}

/* Makes lines of all that is left of the open runs, up to and with @last. */
static void take_until(struct interleaver *interleaver, struct merge_node last)
{
	struct merge *merge = &interleaver->merge;

	for (struct merge_node winner; !merge_precedes(last, winner = merge_winner(merge));) {
		struct open_run *run = &interleaver->runs[winner.stream];

		take_line(run,
			  MIN(merge_winner_limit(merge), last.key - (winner.stream > last.stream)),
			  &interleaver->lines);
		merge_update(merge, winner.stream,
			     run_next(&run->rest, &run->record) ? run->record.ts : MERGE_KEY_NONE);
	}
}

/* Another core has unpacked it. */
static inline __attribute__((always_inline)) void prefetch_data(const struct line *line)
{
	for (size_t at = 0; line->is_borrowed && at < line_data_bytes(line); at += CACHE_LINE_BYTES)
		__builtin_prefetch((const char *)line->record.data + at);
}

/* Opens the lines from @at to @end. Each waits for the records before it if @in_turn. */
static void open_lines(struct interleaver *interleaver, char *at, const char *end, bool in_turn)
{
	while (at < end) {
		const struct line *line = line_take(&at);

		if (at < end)
			prefetch_data((const struct line *)(const void *)at);
		if (in_turn)
			take_until(interleaver, line->place);
		interleaver->runs[line->place.stream] = open_run(line);
		merge_update(&interleaver->merge, line->place.stream, line->place.key);
	}
}

const struct buf *interleave(struct interleaver *interleaver, size_t stream_count,
			     const struct buf *lines, const struct batch_span *span)
{
	struct merge *merge = &interleaver->merge;
	char *fresh = lines->data + span->carried_bytes;

	if ((!merge->nodes && !merge_init(merge, stream_count)) ||
	    (!interleaver->runs &&
	     !(interleaver->runs = calloc(stream_count, sizeof(*interleaver->runs)))))
		return NULL;
	open_lines(interleaver, lines->data, fresh, false);
	take_until(interleaver, span->after);
	interleaver->lines.len = 0;
	open_lines(interleaver, fresh, lines->data + lines->len, true);
	take_until(interleaver, span->last);
	while (merge_winner(merge).key != MERGE_KEY_NONE)
		merge_update(merge, merge_winner(merge).stream, MERGE_KEY_NONE);
	return interleaver->lines.failed ? NULL : &interleaver->lines;
}
