// SPDX-License-Identifier: MIT
/*
 * A file as a live source. Each page is pushed when its first record falls due, and the watermark
 * follows the wall clock, so the live merge releases every record at its own time.
 */
#include <math.h>

#include "base/opts.h"
#include "cursor/merge.h"
#include "cursor/reader.h"
#include "cursor/source.h"
#include "cursor/errors.h"
#include "private/cursor.h"

#define TICK_NS (2 * NS_PER_MS)
#define PAGES_PER_PULL 32
#define MAX_TRACK_BYTES (256 * MIB) /* a chunk of every CPU */

/* One CPU's place in the file. */
struct track {
	const struct dat_stream *source;
	size_t next_chunk;
	uint8_t *pages;
	size_t offset; /* of the next page to push */
	size_t bytes;
};

struct replay {
	const struct tcmd_reader *reader;
	double speed;
	uint64_t start_ts;
	uint64_t start_wall_ns; /* 0 until the pages before start_ts have been pushed */
	struct dat_codec *codec;
	struct cursor_errors errors;
	struct merge due; /* by the time of each track's next page */
	size_t track_count;
	struct track tracks[];
};

static uint64_t next_page_ts(struct replay *replay, struct track *track)
{
	const struct dat_stream *source = track->source;
	const struct tcmd_reader *reader = replay->reader;

	while (track->offset == track->bytes) {
		if (track->next_chunk == source->chunk_count || replay->errors.failure)
			return MERGE_KEY_NONE;

		size_t chunk = track->next_chunk++;
		struct tcmd_error *err =
			dat_file_read(reader->file, source, chunk, replay->codec, track->pages);

		track->offset = 0;
		track->bytes = err ? 0 : source->chunks[chunk].plain_bytes;
		cursor_errors_add(&replay->errors, reader->opts.observer, err);
	}

	struct dat_page page;
	struct dat_record first = {};

	dat_page_open(&page, &source->format, track->pages + track->offset);
	if (!dat_page_next(&page, &first))
		return 0;
	return MIN(dat_clock_correct(&reader->clock, source->cpu, first.ts), MERGE_KEY_MAX);
}

/* How far into the trace the wall clock has come. */
static uint64_t trace_now(struct replay *replay)
{
	if (isinf(replay->speed))
		return MERGE_KEY_MAX;
	if (!replay->start_wall_ns) {
		if (merge_winner(&replay->due).key < replay->start_ts)
			return replay->start_ts;
		replay->start_wall_ns = clock_ns(CLOCK_MONOTONIC);
	}

	double played = (double)(clock_ns(CLOCK_MONOTONIC) - replay->start_wall_ns) * replay->speed;
	uint64_t room = MERGE_KEY_MAX - replay->start_ts;

	return replay->start_ts + (played < (double)room ? MIN((uint64_t)played, room) : room);
}

static struct tcmd_error *push_due_pages(struct replay *replay, struct feed *feed, uint64_t now_ts)
{
	for (int i = 0; i < PAGES_PER_PULL && merge_winner(&replay->due).key <= now_ts; i++) {
		size_t index = merge_winner(&replay->due).stream;
		struct track *track = &replay->tracks[index];
		const struct dat_stream *source = track->source;

		TRY(feed_push(feed, source->buffer, source->cpu, track->pages + track->offset,
			      source->format.page_bytes));
		track->offset += source->format.page_bytes;
		merge_update(&replay->due, index, next_page_ts(replay, track));
	}
	return NULL;
}

static struct tcmd_error *pull(void *context, struct feed *feed, unsigned int timeout_ms)
{
	struct replay *replay = context;

	if (timeout_ms && merge_winner(&replay->due).key > trace_now(replay) &&
	    !isinf(replay->speed)) {
		struct timespec tick = timespec_from_ns(MIN(TICK_NS, timeout_ms * NS_PER_MS));

		nanosleep(&tick, NULL);
	}

	uint64_t now_ts = trace_now(replay);

	TRY(push_due_pages(replay, feed, now_ts));

	uint64_t unpushed_ts = merge_winner(&replay->due).key;

	if (replay->errors.failure ||
	    (unpushed_ts == MERGE_KEY_NONE && now_ts >= feed_newest(feed)))
		feed_end(feed, cursor_errors_result(&replay->errors));
	else if (unpushed_ts)
		feed_advance(feed, MIN(now_ts, unpushed_ts - 1));
	return NULL;
}

static void replay_destroy(void *context)
{
	struct replay *replay = context;

	for (size_t i = 0; i < replay->track_count; i++)
		free(replay->tracks[i].pages);
	dat_codec_destroy(replay->codec);
	cursor_errors_deinit(&replay->errors);
	merge_deinit(&replay->due);
	free(replay);
}

DEFINE_CLEANUP(struct replay *, replay_destroy)

static struct tcmd_error *load_tracks(struct replay *replay, const struct dat_stream *sources,
				      size_t count)
{
	uint64_t total_bytes = 0;

	for (size_t i = 0; i < count; i++)
		total_bytes += sources[i].max_plain_bytes;
	if (total_bytes > MAX_TRACK_BYTES)
		return error_new(
			LIMIT,
			"cannot replay %s: a chunk of each CPU is past the limit of %llu MiB",
			tcmd_reader_path(replay->reader), MAX_TRACK_BYTES / MIB);
	TRY(dat_codec_create(0, &replay->codec));
	if (!merge_init(&replay->due, count))
		return error_nomem();
	for (size_t i = 0; i < count; i++) {
		struct track *track = &replay->tracks[replay->track_count++];

		track->source = &sources[i];
		track->pages = malloc(sources[i].max_plain_bytes);
		if (!track->pages)
			return error_nomem();
		merge_update(&replay->due, i, next_page_ts(replay, track));
	}
	return NULL;
}

struct tcmd_error *tcmd_cursor_open_replay(struct tcmd_reader *reader,
					   const struct tcmd_cursor_opts *opts,
					   const struct tcmd_replay_opts *replay_opts,
					   struct tcmd_cursor **ret)
{
	struct tcmd_cursor_opts selection;
	struct tcmd_replay_opts pace;
	size_t count;
	const struct dat_stream *sources = reader_streams(reader, &count);

	TRY(OPTS_LOAD(&selection, opts));
	TRY(OPTS_LOAD(&pace, replay_opts));
	if (!(pace.speed >= 0))
		return error_new(INVALID, "the speed of a replay must be positive");
	if (!isinf(pace.speed) && !tcmd_reader_ts_is_ns(reader))
		notice_warning(reader->opts.observer,
			       "the clock of %s counts ticks; each is played as a nanosecond",
			       tcmd_reader_path(reader));

	cleanup_with(replay_destroy) struct replay *replay =
		calloc(1, sizeof(*replay) + count * sizeof(replay->tracks[0]));
	struct feed_source source = { .context = replay, .pull = pull, .release = replay_destroy };
	struct feed *feed;

	if (!replay)
		return error_nomem();
	replay->reader = reader;
	replay->speed = pace.speed == 0 ? 1 : pace.speed;
	TRY(readers_edge(&reader, 1, READER_FIRST, &replay->start_ts));
	replay->start_ts = MIN(MAX(replay->start_ts, selection.from_ts), MERGE_KEY_MAX);
	TRY(load_tracks(replay, sources, count));
	TRY(cursor_open_live(reader, opts, &source, ret, &feed));
	replay = NULL;
	return NULL;
}
