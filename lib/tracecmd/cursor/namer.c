// SPDX-License-Identifier: MIT
#include "cursor/namer.h"

#include <stdatomic.h>

#include "base/list.h"
#include "base/pool.h"
#include "cursor/merge.h"
#include "cursor/names.h"
#include "private/parse.h"

/*
 * Once it has read this many chunks of a CPU in a row, the namer has the pool read that many more.
 * With a thread for each, it does so at once.
 */
#define BATCH_CHUNKS 16
/* How much of what it unpacks ahead of the cursor is kept for that. */
#define KEPT_BYTES (16 * MIB)

struct chunk_sightings {
	size_t size;
	char data[];
};

/* Stands for the sightings of a chunk that the namer has passed. */
static struct chunk_sightings passed;

/* Stands for the pages of a chunk that the cursor has come to. */
static char taken;

/* One stream of the file. */
struct namer_track {
	struct namer *namer;
	const struct dat_stream *source;
	_Atomic(struct chunk_sightings *) *offers; /* by chunk; NULL if the index has them all */
	_Atomic(char *) *kept; /* likewise: pages that wait for the cursor */
	size_t next_chunk;
	size_t misses; /* how many chunks in a row the cursor has not offered */
	size_t batch_end; /* the chunk after the last that the pool read for it */
	struct chunk_sightings *held;
	struct bytes in;
	struct sighting head;
	uint64_t reached_ts;
	int32_t last_pid; /* of the chunk before */
	bool has_head; /* if not, its key is only a time before which it has no sighting */
};

struct read_job {
	struct pool_job job;
	struct namer_track *track;
	size_t chunk;
};

struct namer {
	const struct tcmd_buffer *buffer;
	const struct task_table *tasks;
	struct sighting_events *events;
	enum owners_kind kind;
	struct owners *owners;
	struct namer *of_last_names; /* made on first use, since it keeps a name for every task */
	struct owner_list listed;
	VEC(struct namer_track) tracks; /* in the order of the file's streams */
	struct merge merge;
	struct pool *pool;
	unsigned int threads;
	struct dat_codec **codecs; /* by worker, made on first use */
	bool has_skipped_runs; /* it does not know which pids ran in some chunk */
	atomic_size_t kept_bytes;
	atomic_bool failed;
};

static bool is_live(const struct namer *namer)
{
	return namer->kind == OWNERS_LIVE;
}

static bool must_read(const struct namer *namer, const struct dat_summary *summary)
{
	return namer->buffer->reader->opts.no_index ||
	       summary_hides_sightings(namer->events, summary);
}

static struct tcmd_error *add_track(struct namer *namer, const struct dat_stream *source)
{
	struct namer_track *track = vec_add(&namer->tracks);

	if (!track)
		return error_nomem();
	*track = (struct namer_track){ namer, source, .last_pid = -1 };
	for (size_t i = 0; i < source->chunk_count && !track->offers; i++) {
		if (must_read(namer, dat_stream_summary(source, i)) &&
		    (!(track->kept = calloc(source->chunk_count, sizeof(*track->kept))) ||
		     !(track->offers = calloc(source->chunk_count, sizeof(*track->offers)))))
			return error_nomem();
	}
	return NULL;
}

bool namer_serves(const struct namer *namer, const struct tcmd_buffer *buffer)
{
	return buffer->catalog == namer->buffer->catalog &&
	       str_equal(buffer->clock, namer->buffer->clock);
}

DEFINE_CLEANUP(struct namer *, namer_destroy)

static struct tcmd_error *create(const struct tcmd_buffer *buffer, const struct task_table *tasks,
				 enum owners_kind kind, struct namer **ret)
{
	cleanup_with(namer_destroy) struct namer *namer = calloc(1, sizeof(*namer));
	size_t count;
	const struct dat_stream *streams = reader_streams(buffer->reader, &count);

	if (!namer)
		return error_nomem();
	namer->buffer = buffer;
	namer->tasks = tasks;
	namer->kind = kind;
	namer->threads = 1;
	namer->events = sighting_events_create(buffer->catalog);
	namer->owners = owners_create(tasks, kind);
	if (!namer->events || !namer->owners)
		return error_nomem();
	TRY(owner_list_load(&namer->listed, buffer->catalog->meta));
	owner_list_sort(&namer->listed);
	for (size_t i = 0; i < count && namer->events->can_show_reuse; i++)
		if (namer_serves(namer, &buffer->reader->buffers[streams[i].buffer]))
			TRY(add_track(namer, &streams[i]));
	if (!merge_init(&namer->merge, namer->tracks.count))
		return error_nomem();
	for (size_t i = 0; i < namer->tracks.count; i++)
		merge_update(&namer->merge, i, 0);
	*ret = take_ptr(namer);
	return NULL;
}

struct tcmd_error *namer_create(const struct tcmd_buffer *buffer, const struct task_table *tasks,
				struct namer **ret)
{
	return create(buffer, tasks, buffer->reader->file ? OWNERS_OF_FILE : OWNERS_LIVE, ret);
}

void namer_destroy(struct namer *namer)
{
	if (!namer)
		return;
	namer_destroy(namer->of_last_names);
	vec_for_each(track, &namer->tracks) {
		for (size_t i = 0; track->offers && i < track->source->chunk_count; i++) {
			if (track->offers[i] != &passed)
				free(track->offers[i]);
			if (track->kept[i] != &taken)
				free(track->kept[i]);
		}
		free(track->kept);
		free(track->offers);
		free(track->held);
	}
	for (unsigned int i = 0; namer->codecs && i < namer->threads; i++)
		dat_codec_destroy(namer->codecs[i]);
	free(namer->codecs);
	vec_deinit(&namer->tracks);
	merge_deinit(&namer->merge);
	owner_list_deinit(&namer->listed);
	owners_destroy(namer->owners);
	free(namer->events);
	free(namer);
}

void namer_use_pool(struct namer *namer, struct pool *pool, unsigned int threads)
{
	if (namer->codecs)
		return;
	namer->pool = pool;
	namer->threads = threads;
}

static int compare_source(const void *source, const void *track)
{
	const struct dat_stream *a = source, *b = ((const struct namer_track *)track)->source;

	return (a > b) - (a < b);
}

struct namer_track *namer_track_of(const struct namer *namer, const struct dat_stream *stream)
{
	struct namer_track *track =
		namer->tracks.count ? bsearch(stream, namer->tracks.items, namer->tracks.count,
					      sizeof(*track), compare_source) :
				      NULL;

	return track && track->offers ? track : NULL;
}

static bool lacks_sightings(const struct namer_track *track, size_t chunk)
{
	return track->offers && !atomic_load(&track->offers[chunk]) &&
	       must_read(track->namer, dat_stream_summary(track->source, chunk));
}

static void note_error(struct namer *namer, struct tcmd_error *err)
{
	if (err && tcmd_error_kind(err) == TCMD_ERROR_NOMEM)
		namer->failed = true;
	tcmd_error_destroy(err);
}

void namer_offer(struct namer_track *track, size_t chunk, const void *pages)
{
	const struct dat_stream *source = track->source;
	struct dat_pages all = { source->buffer, source->cpu, source->format, pages,
				 source->chunks[chunk].plain_bytes };
	cleanup_buf struct buf found = {};
	struct chunk_sightings *offer, *none = NULL;

	if (!lacks_sightings(track, chunk))
		return;
	note_error(track->namer, sightings_summarise(track->namer->events, &all, &found));
	offer = malloc(sizeof(*offer) + found.len);
	if (!offer)
		return note_error(track->namer, error_nomem());
	offer->size = found.len;
	memcpy(offer->data, buf_str(&found), found.len);
	if (!atomic_compare_exchange_strong(&track->offers[chunk], &none, offer))
		free(offer);
}

void *namer_hand_over(struct namer_track *track, size_t chunk)
{
	char *kept = atomic_exchange(&track->kept[chunk], &taken);

	if (!kept || kept == &taken)
		return NULL;
	track->namer->kept_bytes -= track->source->max_plain_bytes;
	return kept;
}

/* Return: whether it has taken @pages over. */
static bool keep_pages(struct namer_track *track, size_t chunk, char *pages)
{
	size_t bytes = track->source->max_plain_bytes;
	char *none = NULL;

	if (atomic_fetch_add(&track->namer->kept_bytes, bytes) + bytes <= KEPT_BYTES &&
	    atomic_compare_exchange_strong(&track->kept[chunk], &none, pages))
		return true;
	track->namer->kept_bytes -= bytes;
	return false;
}

static struct tcmd_error *read_chunk(struct namer_track *track, size_t chunk, unsigned int worker)
{
	struct dat_codec **codec = &track->namer->codecs[worker];

	if (!lacks_sightings(track, chunk))
		return NULL;

	cleanup_free char *pages = malloc(track->source->max_plain_bytes);

	if (!pages)
		return error_nomem();
	if (!*codec)
		TRY(dat_codec_create(0, codec));
	TRY(dat_file_read(track->namer->buffer->reader->file, track->source, chunk, *codec, pages));
	namer_offer(track, chunk, pages);
	if (track->namer->kind == OWNERS_OF_FILE && keep_pages(track, chunk, pages))
		pages = NULL;
	return NULL;
}

static void run_read_job(struct pool_job *job, unsigned int worker)
{
	struct read_job *read = container_of(job, struct read_job, job);

	note_error(read->track->namer, read_chunk(read->track, read->chunk, worker));
}

/* Reads the track's next chunk, and in a long look ahead those after it too. */
static void read_ahead(struct namer_track *track)
{
	struct namer *namer = track->namer;
	struct read_job jobs[BATCH_CHUNKS] = {};
	size_t count = MIN(BATCH_CHUNKS, track->source->chunk_count - track->next_chunk);

	if (!namer->codecs && !(namer->codecs = calloc(namer->threads, sizeof(struct dat_codec *))))
		return note_error(namer, error_nomem());
	if (namer->threads == 1 ||
	    (namer->threads < BATCH_CHUNKS && track->misses++ < BATCH_CHUNKS))
		return note_error(namer, read_chunk(track, track->next_chunk, 0));
	for (size_t i = 0; i < count; i++) {
		jobs[i] = (struct read_job){ { run_read_job }, track, track->next_chunk + i };
		pool_submit(namer->pool, &jobs[i].job);
	}
	for (size_t i = 0; i < count; i++)
		pool_wait(namer->pool, &jobs[i].job);
	track->batch_end = track->next_chunk + count;
}

static void open_next_chunk(struct namer_track *track)
{
	const struct dat_summary *summary = dat_stream_summary(track->source, track->next_chunk);

	if (lacks_sightings(track, track->next_chunk))
		read_ahead(track);
	else if (track->next_chunk >= track->batch_end)
		track->misses = 0;
	free(track->held);
	track->held =
		track->offers ? atomic_exchange(&track->offers[track->next_chunk], &passed) : NULL;
	track->next_chunk++;
	track->head = (struct sighting){};
	if (track->held) {
		track->in = bytes_over(track->held->data, track->held->size, false, "sightings");
	} else if (!summary_sightings(summary, &track->in)) {
		track->in = bytes_over("", 0, false, "sightings");
		track->namer->has_skipped_runs |= !summary || summary->records;
	}
}

static void note_head(struct namer_track *track)
{
	struct sighting sighting = track->head;

	sighting.raw_ts = track->reached_ts;
	if (sighting.kind == SIGHTING_CHUNK_END) {
		track->last_pid = sighting.pid;
		return;
	}
	if (sighting.kind == SIGHTING_CHUNK_START) {
		if (sighting.pid == track->last_pid)
			return;
		sighting.kind = SIGHTING_RUNS;
	}
	owners_note(track->namer->owners, &sighting, track->source->buffer, track->source->cpu);
}

/* The time before which all sightings have been noted. */
static uint64_t noted_ts(const struct namer *namer)
{
	return merge_winner(&namer->merge).key;
}

static bool is_complete(const struct namer *namer)
{
	return noted_ts(namer) == MERGE_KEY_NONE;
}

/* Notes the earliest sighting, or opens the chunk that may hold it. */
static void step(struct namer *namer)
{
	size_t index = merge_winner(&namer->merge).stream;
	struct namer_track *track = &namer->tracks.items[index];

	if (track->has_head)
		note_head(track);
	else if (track->next_chunk < track->source->chunk_count)
		open_next_chunk(track);
	else
		return merge_update(&namer->merge, index, MERGE_KEY_NONE);
	track->has_head = sightings_next(&track->in, &track->head);
	if (track->has_head)
		track->reached_ts = MAX(track->reached_ts, MIN(track->head.raw_ts, MERGE_KEY_MAX));
	merge_update(&namer->merge, index, track->reached_ts);
}

struct owner_name namer_find(struct namer *namer, int32_t pid, uint64_t raw_ts)
{
	const struct listed_owner *listed = owner_list_find(&namer->listed, pid, raw_ts);
	struct owner_name name;

	if (listed && listed->from_ts <= raw_ts)
		return listed->name;
	while (!is_complete(namer) && noted_ts(namer) <= raw_ts)
		step(namer);
	while (!owners_find(namer->owners, pid, raw_ts, is_complete(namer), &name))
		step(namer);
	name.until_ts = is_live(namer) ? 0 : MIN(name.until_ts, noted_ts(namer));
	if (listed)
		name.until_ts = MIN(name.until_ts, listed->from_ts);
	return name;
}

/* @namer itself if it is live, or has failed. */
static struct namer *of_last_names(struct namer *namer)
{
	if (!namer->of_last_names && !is_live(namer) && !namer->failed) {
		note_error(namer, create(namer->buffer, namer->tasks, OWNERS_LAST_NAMES,
					 &namer->of_last_names));
		if (namer->of_last_names)
			namer_use_pool(namer->of_last_names, namer->pool, namer->threads);
	}
	return namer->of_last_names ?: namer;
}

const char *namer_find_last(struct namer *namer, int32_t pid, uint64_t raw_ts)
{
	if (pid > 0 && !tasks_find_saved(namer->tasks, pid)) {
		const char *last = namer_find(of_last_names(namer), pid, raw_ts).text;

		if (last != tasks_unknown.text)
			return last;
	}
	return namer_find(namer, pid, raw_ts).text;
}

bool namer_needs_event(const struct namer *namer, uint16_t id)
{
	return is_live(namer) && sighting_fields_of(namer->events, id);
}

void namer_learn(struct namer *namer, const struct tcmd_record *record)
{
	const struct sighting_fields *fields = sighting_fields_of(namer->events, record->event_id);
	struct sighting sightings[SIGHTINGS_PER_RECORD];
	unsigned int count =
		fields ? sightings_of_record(fields, record->data, record->size, sightings) : 0;

	for (unsigned int i = 0; i < count; i++)
		owners_note(namer->owners, &sightings[i], record->buffer->index, record->cpu);
}

bool namer_has_name(struct namer *namer, struct tcmd_nearest *nearest)
{
	vec_for_each(listed, &namer->listed.owners)
		if (listed->name.text && str_is_item(listed->name.text, nearest->wanted))
			return true;

	struct namer *last = of_last_names(namer);

	while (!is_complete(last))
		step(last);
	return owners_have_name(last->owners, nearest);
}

struct tcmd_error *namer_list(struct namer *namer, struct owner_list *list)
{
	while (!is_complete(namer))
		step(namer);
	vec_for_each(listed, &namer->listed.owners)
		TRY(owner_list_add(list, *listed));

	size_t position = 0;

	for (int32_t pid;
	     (pid = owners_next_reused(namer->owners, namer->has_skipped_runs, &position));) {
		for (struct listed_owner owner = { pid }; owner.from_ts < MERGE_KEY_MAX;
		     owner.from_ts = owner.name.until_ts) {
			owner.name = namer_find(namer, pid, owner.from_ts);
			TRY(owner_list_add(list, owner));
		}
	}
	return namer_error(namer);
}

struct tcmd_error *namer_error(const struct namer *namer)
{
	if (namer->failed || owners_failed(namer->owners))
		return error_nomem();
	return namer->of_last_names ? namer_error(namer->of_last_names) : NULL;
}
