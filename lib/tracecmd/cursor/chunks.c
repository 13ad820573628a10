// SPDX-License-Identifier: MIT
#include "cursor/chunks.h"

#include "cursor/run_map.h"

#define BUDGET_BYTES (64 * MIB)
#define MAX_SLOTS 16 /* the chunk in use, and those ahead of it */
#define AHEAD_BYTES (512 * KIB) /* per stream; more would only fall out of the caches */
/* Where even one chunk per stream is over budget, each is unpacked again for every slice of it. */
#define MAX_SLICES 16
/* With fewer, the merging thread has time to spare, and run maps would only add work. */
#define MAPPING_THREADS 8

struct slot {
	struct pool_job job;
	struct chunk_queue *queue;
	size_t chunk;
	uint8_t *pages;
	struct run_map map;
	unsigned int map_round; /* see struct chunks */
	const uint32_t *steps;
	struct tcmd_error *error;
};

/* One stream's place in its list of chunks. */
struct chunk_queue {
	struct chunks *shared;
	const struct tcmd_reader *reader;
	const struct tcmd_catalog *catalog;
	const struct dat_stream *source;
	struct namer_track *track; /* NULL unless the namer wants to see the pages */
	size_t next_chunk; /* the first that the stream has not been given */
	size_t planned; /* chunks before this one are in a slot, or are to be skipped */
	size_t slice_offset; /* how much of next_chunk the stream has been given */
	uint64_t reached_ts; /* raw: the highest of the chunks that were planned */
	size_t current_chunk;
	size_t reported_chunk;
	struct slot slots[MAX_SLOTS]; /* a ring */
	unsigned int first_slot;
	unsigned int busy_slots;
	VEC(uint8_t *) spare_pages; /* back from a loan */
};

/* Pages that their stream has left, but whose runs are still being read. */
struct loan {
	struct chunk_queue *queue;
	uint8_t *pages;
	uint64_t number;
};

struct chunks {
	struct pool *pool;
	struct cursor_errors *errors;
	struct dat_codec **codecs; /* by worker, made on first use */
	unsigned int threads;
	unsigned int slot_count;
	unsigned int slices;
	unsigned int map_round; /* odd while run maps are made; those of another round are stale */
	VEC(struct loan) loans; /* by number */
	uint64_t loan_number;
	uint8_t *scratch; /* a whole chunk, for slicing */
	size_t count;
	struct chunk_queue queues[];
};

static struct tcmd_error *read_chunk(struct chunk_queue *queue, size_t chunk, unsigned int worker,
				     uint8_t *pages)
{
	struct dat_codec **codec = &queue->shared->codecs[worker];

	if (!pages)
		return error_nomem();
	if (!*codec)
		TRY(dat_codec_create(0, codec));
	TRY(dat_file_read(queue->reader->file, queue->source, chunk, *codec, pages));
	if (queue->track)
		namer_offer(queue->track, chunk, pages);
	return NULL;
}

static void *take_unpacked(const struct chunk_queue *queue, size_t chunk)
{
	return queue->track ? namer_hand_over(queue->track, chunk) : NULL;
}

static void fill_slot(struct pool_job *job, unsigned int worker)
{
	struct slot *slot = container_of(job, struct slot, job);
	const struct dat_stream *source = slot->queue->source;
	uint8_t *unpacked = take_unpacked(slot->queue, slot->chunk);

	if (unpacked) {
		free(slot->pages);
		slot->pages = unpacked;
	} else {
		slot->pages = slot->pages ?: malloc(source->max_plain_bytes);
		/* Other cores may cache the pages. This claims them far faster than unpacking would. */
		if (slot->pages && slot->queue->shared->threads > 1)
			memset(slot->pages, 0, source->chunks[slot->chunk].plain_bytes);
		slot->error = read_chunk(slot->queue, slot->chunk, worker, slot->pages);
	}

	const struct dat_pages pages = { source->buffer, source->cpu, source->format, slot->pages,
					 source->chunks[slot->chunk].plain_bytes };

	slot->steps = slot->map_round % 2 && !slot->error ?
			      run_map_fill(&slot->map, slot->queue->catalog, &pages) :
			      NULL;
}

/* To be asked about every chunk, in order. */
static bool may_skip(const struct stream *stream, struct chunk_queue *queue, size_t index)
{
	const struct dat_chunk *chunk = &queue->source->chunks[index];

	if (!dat_stream_summary(queue->source, index) || queue->reader->opts.no_index)
		return false;
	queue->reached_ts = MAX(queue->reached_ts, chunk->summary->max_ts);
	return !stream_wants_chunk(stream, chunk->summary, index ? chunk[-1].summary : NULL,
				   queue->reached_ts);
}

static void plan_ahead(const struct stream *stream, struct chunk_queue *queue)
{
	struct chunks *shared = queue->shared;

	/* Refilling in bursts spares the workers a sleep and a wake-up for every chunk. */
	if (queue->busy_slots > shared->slot_count / 2)
		return;
	for (;
	     queue->busy_slots < shared->slot_count && queue->planned < queue->source->chunk_count;
	     queue->planned++) {
		if (queue->busy_slots && stream_ends_before(stream, queue->reached_ts))
			break;
		if (may_skip(stream, queue, queue->planned))
			continue;

		unsigned int at = (queue->first_slot + queue->busy_slots++) % shared->slot_count;
		struct slot *slot = &queue->slots[at];

		slot->job.run = fill_slot;
		slot->queue = queue;
		slot->chunk = queue->planned;
		if (!slot->pages && queue->spare_pages.count)
			slot->pages = queue->spare_pages.items[--queue->spare_pages.count];
		slot->map_round = stream->picky ? 0 : shared->map_round;
		if (slot->map_round % 2)
			run_map_prepare(&slot->map, stream->scope);
		pool_submit(shared->pool, &slot->job);
	}
}

static void release_slot(struct chunk_queue *queue)
{
	struct slot *slot = &queue->slots[queue->first_slot];

	pool_wait(queue->shared->pool, &slot->job);
	tcmd_error_destroy(take_ptr(slot->error));
	queue->first_slot = (queue->first_slot + 1) % queue->shared->slot_count;
	queue->busy_slots--;
}

static void free_pages(struct chunk_queue *queue)
{
	for (unsigned int i = 0; i < MAX_SLOTS; i++) {
		free(take_ptr(queue->slots[i].pages));
		run_map_deinit(&queue->slots[i].map);
	}
	vec_for_each(pages, &queue->spare_pages)
		free(*pages);
	vec_deinit(&queue->spare_pages);
}

/* No slot is busy. */
static enum supply_result end_stream(struct chunk_queue *queue)
{
	free_pages(queue);
	return SUPPLY_NOTHING;
}

/* Takes the present chunk's pages out of their slot. Return: false without memory. */
static bool lend_pages(struct chunk_queue *queue)
{
	struct slot *slot = &queue->slots[queue->first_slot];

	if (!vec_push(&queue->shared->loans,
		      (struct loan){ queue, slot->pages, queue->shared->loan_number }))
		return false;
	slot->pages = NULL;
	return true;
}

void chunks_pass_loans(struct chunks *chunks, uint64_t present, uint64_t repaid)
{
	size_t left = 0;

	chunks->loan_number = present;
	vec_for_each(loan, &chunks->loans) {
		struct chunk_queue *queue = loan->queue;

		if (loan->number >= repaid)
			chunks->loans.items[left++] = *loan;
		else if (queue->spare_pages.count == chunks->slot_count || !queue->busy_slots ||
			 !vec_push(&queue->spare_pages, loan->pages))
			free(loan->pages);
	}
	chunks->loans.count = left;
}

static enum supply_result skip_chunk(struct chunk_queue *queue, struct supply_item *ret)
{
	ret->summary = dat_stream_summary(queue->source, queue->next_chunk++);
	return SUPPLY_SKIPPED;
}

static enum supply_result fail_chunk(struct stream *stream, struct chunk_queue *queue,
				     struct tcmd_error *err)
{
	const struct dat_summary *summary = queue->source->chunks[queue->current_chunk].summary;
	struct cursor_errors *errors = queue->shared->errors;

	if (summary)
		stream->ordinal += summary->records;
	cursor_errors_add(errors, queue->reader->opts.observer, err);
	return errors->failure ? SUPPLY_NOTHING : SUPPLY_DAMAGE;
}

static enum supply_result next_chunk(struct stream *stream, struct supply_item *ret)
{
	struct chunk_queue *queue = stream->supply_state;

	if (stream->has_lent && !lend_pages(queue))
		return fail_chunk(stream, queue, error_nomem());
	stream->has_lent = false;
	stream->steps = NULL;
	if (queue->busy_slots && queue->slots[queue->first_slot].chunk < queue->next_chunk)
		release_slot(queue);
	if (queue->next_chunk == queue->source->chunk_count)
		return end_stream(queue);
	plan_ahead(stream, queue);

	struct slot *slot = &queue->slots[queue->first_slot];

	if (!queue->busy_slots || slot->chunk != queue->next_chunk)
		return skip_chunk(queue, ret);
	queue->current_chunk = queue->next_chunk++;
	pool_wait(queue->shared->pool, &slot->job);
	if (slot->error)
		return fail_chunk(stream, queue, take_ptr(slot->error));
	ret->pages = slot->pages;
	ret->steps = slot->map_round == queue->shared->map_round ? slot->steps : NULL;
	ret->bytes = queue->source->chunks[slot->chunk].plain_bytes;
	return SUPPLY_PAGES;
}

static enum supply_result next_slice(struct stream *stream, struct supply_item *ret)
{
	struct chunk_queue *queue = stream->supply_state;
	const struct dat_stream *source = queue->source;
	struct chunks *shared = queue->shared;

	if (queue->next_chunk == source->chunk_count)
		return end_stream(queue);
	if (!queue->slice_offset && may_skip(stream, queue, queue->next_chunk))
		return skip_chunk(queue, ret);

	size_t slice_bytes = roundup(howmany(source->max_plain_bytes, shared->slices),
				     (size_t)source->format.page_bytes);
	size_t left = source->chunks[queue->next_chunk].plain_bytes - queue->slice_offset;
	struct slot *slot = &queue->slots[0];

	if (!slot->pages)
		slot->pages = malloc(slice_bytes);
	queue->current_chunk = queue->next_chunk;

	cleanup_free uint8_t *unpacked = take_unpacked(queue, queue->current_chunk);
	struct tcmd_error *err =
		!slot->pages ? error_nomem() :
		unpacked     ? NULL :
			       read_chunk(queue, queue->current_chunk, 0, shared->scratch);

	ret->pages = slot->pages;
	ret->bytes = MIN(left, slice_bytes);
	if (!err)
		memcpy(slot->pages, (unpacked ?: shared->scratch) + queue->slice_offset,
		       ret->bytes);
	queue->slice_offset += ret->bytes;
	if (err || ret->bytes == left) {
		queue->next_chunk++;
		queue->slice_offset = 0;
	}
	return err ? fail_chunk(stream, queue, err) : SUPPLY_PAGES;
}

static void report_damaged_chunk(struct stream *stream)
{
	struct chunk_queue *queue = stream->supply_state;

	if (queue->reported_chunk == queue->current_chunk)
		return;
	queue->reported_chunk = queue->current_chunk;
	cursor_errors_add(
		queue->shared->errors, queue->reader->opts.observer,
		dat_file_page_error(queue->reader->file, queue->source, queue->current_chunk));
}

static const struct supply whole_chunks = { next_chunk, report_damaged_chunk };
static const struct supply sliced_chunks = { next_slice, report_damaged_chunk };

/* Where a stream begins or ceases to need room for a chunk. */
struct edge {
	uint64_t key;
	int64_t bytes;
};

static int compare_edges(const void *left, const void *right)
{
	const struct edge *a = left, *b = right;

	return a->key != b->key ? (a->key > b->key) - (a->key < b->key) :
				  (a->bytes < b->bytes) - (a->bytes > b->bytes);
}

static uint64_t end_key(const struct stream *stream, const struct dat_stream *source)
{
	uint64_t raw_ts = 0;

	for (size_t i = 0; i < source->chunk_count; i++) {
		if (!stream->start_key || !dat_stream_summary(source, i))
			return UINT64_MAX;
		raw_ts = MAX(raw_ts, source->chunks[i].summary->max_ts);
	}
	return MAX(dat_clock_correct(stream->clock, source->cpu, raw_ts), stream->start_key);
}

/* The most that one chunk of each stream takes at a time: the pieces of a recording take turns. */
static struct tcmd_error *find_peak(const struct chunks *chunks, const struct stream *streams,
				    uint64_t *ret)
{
	cleanup_free struct edge *edges = calloc(2 * chunks->count + 1, sizeof(*edges));
	uint64_t bytes = 0;

	if (!edges)
		return error_nomem();
	for (size_t i = 0; i < chunks->count; i++) {
		const struct dat_stream *source = chunks->queues[i].source;

		edges[2 * i] = (struct edge){ streams[i].start_key, source->max_plain_bytes };
		edges[2 * i + 1] = (struct edge){ end_key(&streams[i], source),
						  -(int64_t)source->max_plain_bytes };
	}
	qsort(edges, 2 * chunks->count, sizeof(*edges), compare_edges);
	for (size_t i = 0; i < 2 * chunks->count; i++) {
		bytes += (uint64_t)edges[i].bytes;
		*ret = MAX(*ret, bytes);
	}
	return NULL;
}

static struct tcmd_error *share_budget(struct chunks *chunks, const struct stream *streams)
{
	uint64_t total = 0, pages = 0;
	uint32_t largest = 1;

	TRY(find_peak(chunks, streams, &total));
	for (size_t i = 0; i < chunks->count; i++) {
		const struct dat_stream *source = chunks->queues[i].source;

		pages += source->format.page_bytes;
		largest = MAX(largest, source->max_plain_bytes);
	}
	if (total > MAX_SLICES * BUDGET_BYTES || pages > 4 * BUDGET_BYTES)
		return error_new(LIMIT,
				 "cannot merge %zu CPU streams with chunks of up to %u bytes: "
				 "that is past the memory limit",
				 chunks->count, largest);
	total = MAX(total, 1);
	chunks->slices = (unsigned int)howmany(total, BUDGET_BYTES);
	/* Reading ahead only helps if there are workers, and is not worth more than half the budget. */
	uint64_t ahead = MIN(BUDGET_BYTES / 2 / total, howmany(AHEAD_BYTES, largest));

	chunks->slot_count = chunks->threads == 1 ? 1 : MIN(1 + ahead, MAX_SLOTS);
	if (chunks->slices > 1 && !(chunks->scratch = malloc(largest)))
		return error_nomem();
	return NULL;
}

DEFINE_CLEANUP(struct chunks *, chunks_destroy)

struct tcmd_error *chunks_create(struct stream *streams, const struct dat_stream *const *sources,
				 size_t count, struct pool *pool, unsigned int threads,
				 struct cursor_errors *errors, struct chunks **ret)
{
	cleanup_with(chunks_destroy) struct chunks *chunks =
		calloc(1, sizeof(*chunks) + count * sizeof(chunks->queues[0]));

	if (!chunks || !(chunks->codecs = calloc(threads, sizeof(struct dat_codec *))))
		return error_nomem();
	chunks->pool = pool;
	chunks->errors = errors;
	chunks->threads = threads;
	chunks->count = count;
	for (size_t i = 0; i < count; i++)
		chunks->queues[i] =
			(struct chunk_queue){ .shared = chunks,
					      .reader = streams[i].head.buffer->reader,
					      .catalog = streams[i].scope->catalog,
					      .source = sources[i],
					      .track = namer_track_of(streams[i].namer, sources[i]),
					      .reported_chunk = SIZE_MAX };
	TRY(share_budget(chunks, streams));
	for (size_t i = 0; i < count; i++) {
		streams[i].supply = chunks->slices > 1 ? &sliced_chunks : &whole_chunks;
		streams[i].supply_state = &chunks->queues[i];
	}
	*ret = take_ptr(chunks);
	return NULL;
}

bool chunks_map_runs(struct chunks *chunks, bool is_wanted)
{
	is_wanted &= chunks->threads >= MAPPING_THREADS && chunks->slot_count > 1;
	chunks->map_round += chunks->map_round % 2 != is_wanted;
	return is_wanted;
}

void chunks_rewind(struct chunks *chunks)
{
	for (struct chunk_queue *queue = chunks->queues; queue < chunks->queues + chunks->count;
	     queue++) {
		while (queue->busy_slots)
			release_slot(queue);
		queue->next_chunk = queue->planned = queue->slice_offset = 0;
		queue->reached_ts = 0;
		queue->reported_chunk = SIZE_MAX;
	}
}

void chunks_destroy(struct chunks *chunks)
{
	if (!chunks)
		return;
	for (size_t i = 0; i < chunks->count; i++) {
		free_pages(&chunks->queues[i]);
		for (unsigned int j = 0; j < MAX_SLOTS; j++)
			tcmd_error_destroy(chunks->queues[i].slots[j].error);
	}
	vec_deinit(&chunks->loans);
	for (unsigned int i = 0; i < chunks->threads; i++)
		dat_codec_destroy(chunks->codecs[i]);
	free(chunks->codecs);
	free(chunks->scratch);
	free(chunks);
}
