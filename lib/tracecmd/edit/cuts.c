// SPDX-License-Identifier: MIT
#include "edit/cuts.h"

#include <tracereel/speculation.h>

#include "base/opts.h"
#include "cursor/reader.h"
#include "private/speculation.h"
#include "trace-dat/page/builder.h"

/* A step is a LEB128 number: a count, then an enum cpu_copier_mode or this in the low two bits. */
#define STEP_NEXT_PIECE 3
#define STEP_BITS 2

/* How full the present piece is, for all CPUs or for one. */
struct gauge {
	size_t piece;
	uint64_t events;
	uint64_t start_ts;
	uint64_t full_pages;
	bool closed;
};

struct track {
	struct buf *steps;
	size_t piece;
	uint64_t position; /* the records that the steps and @run have dealt with */
	uint64_t run; /* records to copy that have no step yet */
	bool touched; /* the selection has reached this CPU */
	uint64_t losses_end; /* the position after the last record that follows a loss */
	struct gauge gauge;
	struct dat_builder pages; /* only to count them */
};

struct cutter {
	const struct tcmd_split_opts *opts;
	struct cuts *cuts;
	struct track *tracks; /* by stream */
	struct track **by_cpu; /* by buffer, then CPU */
	uint32_t cpu_count;
	uint64_t from_ts;
	bool sparse; /* records inside the window are left out, but not their losses */
	struct gauge gauge;
};

void cuts_deinit(struct cuts *cuts)
{
	for (size_t i = 0; cuts->steps && i < cuts->stream_count; i++)
		buf_deinit(&cuts->steps[i]);
	free(cuts->steps);
	vec_deinit(&cuts->pieces);
}

static void cutter_deinit(struct cutter *cutter)
{
	for (size_t i = 0; cutter->tracks && i < cutter->cuts->stream_count; i++)
		dat_builder_deinit(&cutter->tracks[i].pages);
	free(cutter->tracks);
	free((void *)cutter->by_cpu);
}

static struct tcmd_error *cutter_init(struct cutter *cutter, const struct tcmd_reader *reader)
{
	const struct dat_meta *meta = reader_meta(reader);
	struct cuts *cuts = cutter->cuts;
	const struct dat_stream *streams = reader_streams(reader, &cuts->stream_count);

	cutter->cpu_count = meta->cpu_count;
	cuts->steps = calloc(cuts->stream_count + 1, sizeof(*cuts->steps));
	cutter->tracks = calloc(cuts->stream_count + 1, sizeof(*cutter->tracks));
	cutter->by_cpu = calloc(meta->buffer_count * meta->cpu_count, sizeof(struct track *));
	if (!cuts->steps || !cutter->tracks || !cutter->by_cpu)
		return error_nomem();
	for (size_t i = 0; i < cuts->stream_count; i++) {
		cutter->tracks[i].steps = &cuts->steps[i];
		dat_builder_init(&cutter->tracks[i].pages, &streams[i].format);
		cutter->by_cpu[(size_t)streams[i].buffer * meta->cpu_count + streams[i].cpu] =
			&cutter->tracks[i];
	}
	return NULL;
}

static void add_step(struct track *track, unsigned int kind, uint64_t count)
{
	if (count)
		buf_add_varint(track->steps, count << STEP_BITS | kind);
}

static void move_to(const struct cutter *cutter, struct track *track, size_t piece,
		    uint64_t position)
{
	add_step(track, COPIER_COPY, track->run);
	track->run = 0;
	for (; track->piece < piece; track->piece++)
		add_step(track, STEP_NEXT_PIECE, 1);
	add_step(track, cutter->sparse && track->touched ? COPIER_SKIP_KEEPING_LOSSES : COPIER_SKIP,
		 position - track->position);
	track->position = position;
	track->touched = true;
}

static struct tcmd_error *count_pages(struct track *track, const struct tcmd_record *record)
{
	dat_builder_lose(&track->pages, record->lost);
	TRY(dat_builder_add(&track->pages, record->raw_ts, record->data, record->size));
	if (track->pages.done_bytes) {
		track->gauge.full_pages++;
		dat_builder_consume(&track->pages);
	}
	return NULL;
}

static bool is_full(const struct tcmd_split_opts *opts, const struct gauge *gauge, uint64_t ts)
{
	if (opts->max_ns)
		return ts > gauge->start_ts && ts - gauge->start_ts > opts->max_ns;
	if (opts->max_pages)
		return gauge->full_pages == opts->max_pages;
	return opts->max_events && gauge->events == opts->max_events;
}

/* Return: false if @record is past the limit, and there is to be no further piece. */
static bool admit(const struct cutter *cutter, struct gauge *gauge, uint64_t ts)
{
	if (!gauge->events)
		gauge->start_ts = cutter->from_ts ?: ts;
	if (is_full(cutter->opts, gauge, ts)) {
		gauge->closed = !cutter->opts->repeat;
		if (gauge->closed)
			return false;
		*gauge = (struct gauge){ .piece = gauge->piece + (gauge->events > 0),
					 .start_ts = ts };
	}
	gauge->events++;
	return true;
}

static struct tcmd_error *assign_record(struct cutter *cutter, const struct tcmd_record *record)
{
	const struct tcmd_split_opts *opts = cutter->opts;
	struct track *track =
		cutter->by_cpu[(size_t)record->buffer->index * cutter->cpu_count + record->cpu];
	struct gauge *gauge = opts->per_cpu ? &track->gauge : &cutter->gauge;

	if (gauge->closed || record->kind == TCMD_RECORD_DAMAGE)
		return NULL;
	if (record->kind == TCMD_RECORD_LOSS) {
		if (!track->touched)
			move_to(cutter, track, gauge->piece, record->ordinal);
		track->losses_end = record->ordinal + 1;
		return NULL;
	}
	if (opts->max_pages)
		TRY(count_pages(track, record));
	if (!admit(cutter, gauge, record->ts))
		return NULL;
	if (record->ordinal < track->position)
		return error_new(UNSUPPORTED, "the records of CPU %u come out of order",
				 record->cpu);
	if (record->ordinal > track->position || gauge->piece != track->piece || !track->touched)
		move_to(cutter, track, gauge->piece, record->ordinal);
	track->position++;
	track->run++;
	if (gauge->piece == cutter->cuts->pieces.count && !vec_add(&cutter->cuts->pieces))
		return error_nomem();

	struct cut_piece *piece = &cutter->cuts->pieces.items[gauge->piece];

	piece->events++;
	piece->last_ts = MAX(piece->last_ts, record->ts);
	return NULL;
}

static struct tcmd_error *speculate(struct tcmd_cursor *cursor,
				    const struct tcmd_speculation_opts *given)
{
	struct tcmd_speculation_opts opts;

	TRY(OPTS_LOAD(&opts, given));
	opts.size = sizeof(opts);
	opts.at_once = false;
	return tcmd_cursor_speculate(cursor, &opts);
}

static struct tcmd_error *open_cursor(struct cutter *cutter, struct tcmd_reader *reader,
				      struct tcmd_cursor **ret)
{
	const struct tcmd_split_opts *opts = cutter->opts;
	struct tcmd_cursor_opts selection = { .size = sizeof(selection),
					      .filter = opts->filter,
					      .cpus = opts->cpus,
					      .buffers = opts->buffers,
					      .gaps = cutter->sparse };

	if (opts->from)
		TRY(tcmd_parse_time(&reader, 1, opts->from, &selection.from_ts));
	if (opts->to)
		TRY(tcmd_parse_time(&reader, 1, opts->to, &selection.to_ts));
	if (selection.to_ts && selection.to_ts < selection.from_ts)
		return error_new(INVALID, "the end %s is before the start %s", opts->to,
				 opts->from);
	cutter->from_ts = selection.from_ts;
	TRY(tcmd_cursor_open(reader, &selection, ret));
	return opts->speculation ? speculate(*ret, opts->speculation) : NULL;
}

struct tcmd_error *cuts_choose(struct tcmd_reader *reader, const struct tcmd_split_opts *opts,
			       struct cuts *ret)
{
	__attribute__((cleanup(cutter_deinit))) struct cutter cutter = {
		.opts = opts,
		.cuts = ret,
		.sparse = opts->filter || opts->speculation,
	};
	cleanup_with(tcmd_cursor_close) struct tcmd_cursor *cursor = NULL;
	const struct tcmd_record *record;

	*ret = (struct cuts){};
	TRY(cutter_init(&cutter, reader));
	TRY(open_cursor(&cutter, reader, &cursor));
	while (!cutter.gauge.closed && (record = tcmd_cursor_next(cursor)))
		TRY(assign_record(&cutter, record));
	if (!cutter.gauge.closed)
		TRY(tcmd_cursor_error(cursor));
	for (struct track *track = cutter.tracks; track < cutter.tracks + ret->stream_count;
	     track++) {
		move_to(&cutter, track, track->piece, MAX(track->position, track->losses_end));
		TRY(buf_error(track->steps));
	}
	return NULL;
}

struct tcmd_error *cuts_follow(struct bytes *steps, struct cpu_copier *copier,
			       struct repacker *repacker)
{
	uint64_t step;

	while (bytes_varint(steps, &step)) {
		unsigned int kind = step & ((1u << STEP_BITS) - 1);

		if (kind == STEP_NEXT_PIECE)
			break;
		TRY(cpu_copier_move(copier, step >> STEP_BITS, (enum cpu_copier_mode)kind,
				    repacker));
	}
	return NULL;
}
