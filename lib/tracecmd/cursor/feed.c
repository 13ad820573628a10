// SPDX-License-Identifier: MIT
#include "cursor/feed.h"

#include <pthread.h>

/* The stop flag is set from signal handlers, which cannot wake anyone: waits are this short. */
#define STOP_POLL_MS 100
/* Where every round wakes the cursor anyway, it need not disturb an idle machine as often. */
#define ROUND_POLL_MS 500

struct block {
	struct block *next;
	size_t stream;
	size_t bytes;
	uint8_t pages[];
};

struct block_list {
	struct block *first;
	struct block *last;
};

/* One stream's blocks; only the cursor's thread touches them. */
struct inbox {
	struct feed *feed;
	struct block_list waiting;
	struct block *current;
};

struct feed {
	const struct tcmd_reader *reader;
	struct feed_source source;
	const atomic_bool *stopped;
	struct cursor_errors *errors;
	uint64_t collections;

	pthread_mutex_t lock;
	pthread_cond_t changed;
	struct block_list incoming;
	size_t queued_bytes; /* pushed and not yet read */
	uint64_t watermark;
	uint64_t newest_ts; /* of all that was pushed */
	uint64_t round_ts; /* newest_ts when the last round ended */
	bool news;
	bool ended;
	struct tcmd_error *end_error;

	size_t inbox_count;
	struct inbox inboxes[];
};

static void list_append(struct block_list *list, struct block *block)
{
	block->next = NULL;
	*(list->first ? &list->last->next : &list->first) = block;
	list->last = block;
}

static struct block *list_pop(struct block_list *list)
{
	struct block *block = list->first;

	if (block)
		list->first = block->next;
	return block;
}

static void list_free(struct block_list *list)
{
	while (list->first)
		free(list_pop(list));
}

static void wait_for_change(struct feed *feed, unsigned int timeout_ms)
{
	struct timespec until = timespec_from_ns(clock_ns(CLOCK_MONOTONIC) +
						 MIN(timeout_ms, ROUND_POLL_MS) * NS_PER_MS);

	pthread_cond_timedwait(&feed->changed, &feed->lock, &until);
}

static void announce_and_unlock(struct feed *feed)
{
	feed->news = true;
	pthread_cond_broadcast(&feed->changed);
	pthread_mutex_unlock(&feed->lock);
}

static uint64_t newest_in(const struct tcmd_reader *reader, unsigned int buffer, unsigned int cpu,
			  const struct block *block)
{
	struct dat_page_format format = dat_meta_page_format(reader->meta, buffer);
	struct dat_page page;
	struct dat_record record;
	uint64_t newest = 0;

	for (size_t end = block->bytes; end && !newest; end -= format.page_bytes) {
		dat_page_open(&page, &format, block->pages + end - format.page_bytes);
		while (dat_page_next(&page, &record))
			newest = MAX(newest, record.ts);
	}
	return newest ? dat_clock_correct(&reader->clock, cpu, newest) : 0;
}

/* Whether the consumer has called tcmd_cursor_stop() or is closing the cursor. */
static bool feed_is_stopped(struct feed *feed)
{
	return atomic_load_explicit(feed->stopped, memory_order_relaxed);
}

struct tcmd_error *feed_push(struct feed *feed, unsigned int buffer, unsigned int cpu,
			     const void *pages, size_t bytes)
{
	const struct dat_meta *meta = feed->reader->meta;

	if (buffer >= meta->buffer_count || cpu >= meta->cpu_count ||
	    bytes % meta->buffers[buffer].page_bytes)
		return error_new(INVALID, "%zu bytes for CPU %u of buffer %u do not fit the trace",
				 bytes, cpu, buffer);
	if (!bytes || feed_is_stopped(feed))
		return NULL;

	struct block *block = malloc(sizeof(*block) + bytes);

	if (!block)
		return error_nomem();
	block->stream = (size_t)buffer * meta->cpu_count + cpu;
	block->bytes = bytes;
	memcpy(block->pages, pages, bytes);

	uint64_t newest_ts = newest_in(feed->reader, buffer, cpu, block);

	pthread_mutex_lock(&feed->lock);
	while (!feed->source.pull && feed->queued_bytes >= FEED_QUEUE_BYTES &&
	       !feed_is_stopped(feed))
		wait_for_change(feed, STOP_POLL_MS);
	list_append(&feed->incoming, block);
	feed->queued_bytes += bytes;
	feed->newest_ts = MAX(feed->newest_ts, newest_ts);
	announce_and_unlock(feed);
	return NULL;
}

void feed_advance(struct feed *feed, uint64_t ts)
{
	pthread_mutex_lock(&feed->lock);
	feed->watermark = MAX(feed->watermark, ts);
	announce_and_unlock(feed);
}

void feed_end_round(struct feed *feed)
{
	pthread_mutex_lock(&feed->lock);
	feed->watermark = MAX(feed->watermark, feed->round_ts);
	feed->round_ts = feed->newest_ts;
	announce_and_unlock(feed);
}

uint64_t feed_newest(struct feed *feed)
{
	pthread_mutex_lock(&feed->lock);
	uint64_t newest_ts = MIN(feed->newest_ts, MERGE_KEY_MAX);
	pthread_mutex_unlock(&feed->lock);
	return newest_ts;
}

void feed_end(struct feed *feed, struct tcmd_error *error)
{
	pthread_mutex_lock(&feed->lock);
	feed->ended = true;
	feed->end_error = error_first(feed->end_error, error);
	announce_and_unlock(feed);
}

static enum supply_result next_block(struct stream *stream, struct supply_item *ret)
{
	struct inbox *inbox = stream->supply_state;
	struct feed *feed = inbox->feed;

	if (inbox->current) {
		pthread_mutex_lock(&feed->lock);
		feed->queued_bytes -= inbox->current->bytes;
		pthread_cond_broadcast(&feed->changed);
		pthread_mutex_unlock(&feed->lock);
		free(inbox->current);
	}
	inbox->current = list_pop(&inbox->waiting);
	if (!inbox->current)
		return SUPPLY_NOTHING;
	ret->pages = inbox->current->pages;
	ret->bytes = inbox->current->bytes;
	return SUPPLY_PAGES;
}

static void report_damaged_page(struct stream *stream)
{
	const struct feed *feed = ((struct inbox *)stream->supply_state)->feed;

	cursor_errors_add(feed->errors, feed->reader->opts.observer,
			  error_new(CORRUPT, "%s: a page of CPU %u is damaged",
				    tcmd_reader_path(feed->reader), stream->head.cpu));
}

static const struct supply live_pages = { next_block, report_damaged_page };

bool feed_collect(struct feed *feed, unsigned int timeout_ms, uint64_t *ret_watermark)
{
	if (feed->source.pull) {
		struct tcmd_error *err = feed->source.pull(feed->source.context, feed,
							   MIN(timeout_ms, STOP_POLL_MS));

		if (err)
			feed_end(feed, err);
	}

	pthread_mutex_lock(&feed->lock);
	if (!feed->source.pull && !feed->news && timeout_ms)
		wait_for_change(feed, timeout_ms);
	for (struct block *block; (block = list_pop(&feed->incoming));)
		list_append(&feed->inboxes[block->stream].waiting, block);

	bool ended = feed->ended;
	bool blocks_source = !feed->source.pull && feed->queued_bytes >= FEED_QUEUE_BYTES;

	*ret_watermark = ended || blocks_source ? MERGE_KEY_MAX : feed->watermark;
	feed->news = false;
	pthread_mutex_unlock(&feed->lock);
	feed->collections++;
	return !ended;
}

struct tcmd_error *feed_take_error(struct feed *feed)
{
	pthread_mutex_lock(&feed->lock);
	struct tcmd_error *err = take_ptr(feed->end_error);
	pthread_mutex_unlock(&feed->lock);
	return err;
}

void feed_learn_name(struct feed *feed, struct scope *scope, int32_t pid)
{
	struct map_entry *asked =
		feed->source.find_comm ? map_put(&scope->asked, (uint32_t)pid) : NULL;
	char comm[TASKS_MAX_NAME_BYTES + 1];

	if (!asked || asked->value == feed->collections)
		return;
	asked->value = feed->collections;
	if (feed->source.find_comm(feed->source.context, pid, comm, sizeof(comm))) {
		tasks_add(scope->tasks, pid, comm, strnlen(comm, sizeof(comm)));
		map_remove(&scope->asked, asked);
	}
}

struct tcmd_error *feed_create(const struct tcmd_reader *reader, struct stream *streams,
			       const struct feed_source *source, const atomic_bool *stopped,
			       struct cursor_errors *errors, struct feed **ret)
{
	size_t count = reader->meta->buffer_count * reader->meta->cpu_count;
	struct feed *feed = calloc(1, sizeof(*feed) + count * sizeof(feed->inboxes[0]));
	pthread_condattr_t monotonic;

	if (!feed)
		return error_nomem();
	feed->reader = reader;
	feed->source = *source;
	feed->stopped = stopped;
	feed->errors = errors;
	feed->inbox_count = count;
	pthread_mutex_init(&feed->lock, NULL);
	pthread_condattr_init(&monotonic);
	pthread_condattr_setclock(&monotonic, CLOCK_MONOTONIC);
	pthread_cond_init(&feed->changed, &monotonic);
	pthread_condattr_destroy(&monotonic);
	for (size_t i = 0; i < count; i++) {
		feed->inboxes[i].feed = feed;
		streams[i].supply = &live_pages;
		streams[i].supply_state = &feed->inboxes[i];
	}
	*ret = feed;
	return NULL;
}

void feed_destroy(struct feed *feed)
{
	if (!feed)
		return;
	if (feed->source.release)
		feed->source.release(feed->source.context);
	for (size_t i = 0; i < feed->inbox_count; i++) {
		list_free(&feed->inboxes[i].waiting);
		free(feed->inboxes[i].current);
	}
	list_free(&feed->incoming);
	tcmd_error_destroy(feed->end_error);
	pthread_cond_destroy(&feed->changed);
	pthread_mutex_destroy(&feed->lock);
	free(feed);
}
