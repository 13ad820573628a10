/* SPDX-License-Identifier: MIT */
#include "record/page_ring.h"

#include <pthread.h>

#include "cursor/source.h"
#include "record/packer.h"

#define MAX_UNREAD_BYTES (2 * (uint64_t)FEED_QUEUE_BYTES)

struct block {
	struct block *next;
	uint64_t raw_ts; /* of its first page */
	uint64_t ordinal; /* of its first record */
	size_t bytes;
	uint8_t pages[];
};

struct queue {
	struct dat_page_format format;
	struct block *first, *last;
	struct block *last_read; /* NULL if not even the first is */
	uint64_t read_bytes;
	uint64_t records; /* ever added */
	bool has_dropped;
};

struct page_ring {
	pthread_mutex_t lock; /* for the links, and the counts of bytes */
	uint64_t cpu_bytes, unread_bytes;
	uint32_t cpu_count;
	size_t count;
	struct queue queues[]; /* by buffer, then CPU */
};

/* Numbers the chunks as in the whole recording, so that files that overlap can be read together. */
struct numbering_sink {
	struct dat_sink sink;
	struct dat_sink *next;
	uint64_t ordinal;
};

struct tcmd_error *page_ring_create(const struct dat_meta *meta, uint64_t cpu_bytes,
				    struct page_ring **ret)
{
	size_t count = meta->buffer_count * meta->cpu_count;
	struct page_ring *ring = calloc(1, sizeof(*ring) + count * sizeof(*ring->queues));

	if (!ring)
		return error_nomem();
	pthread_mutex_init(&ring->lock, NULL);
	ring->cpu_bytes = cpu_bytes;
	ring->cpu_count = meta->cpu_count;
	ring->count = count;
	for (size_t i = 0; i < count; i++)
		ring->queues[i].format =
			dat_meta_page_format(meta, (uint32_t)(i / meta->cpu_count));
	*ret = ring;
	return NULL;
}

static void drop_first(struct queue *queue)
{
	struct block *block = queue->first;

	queue->first = block->next;
	queue->has_dropped = true;
	free(block);
}

void page_ring_destroy(struct page_ring *ring)
{
	if (!ring)
		return;
	for (struct queue *queue = ring->queues; queue < ring->queues + ring->count; queue++) {
		while (queue->first)
			drop_first(queue);
	}
	pthread_mutex_destroy(&ring->lock);
	free(ring);
}

struct tcmd_error *page_ring_add(struct page_ring *ring, const struct dat_sink_chunk *chunk)
{
	struct queue *queue = &ring->queues[(size_t)chunk->buffer * ring->cpu_count + chunk->cpu];
	struct block *block = malloc(sizeof(*block) + chunk->bytes);

	if (!block)
		return error_nomem();
	*block = (struct block){ .raw_ts = load_u64(chunk->pages, queue->format.big_endian),
				 .ordinal = queue->records,
				 .bytes = chunk->bytes };
	memcpy(block->pages, chunk->pages, chunk->bytes);
	queue->records += packer_count_events(&(struct dat_pages){
		.format = queue->format, .data = block->pages, .size = block->bytes });

	pthread_mutex_lock(&ring->lock);
	*(queue->first ? &queue->last->next : &queue->first) = block;
	queue->last = block;
	ring->unread_bytes += block->bytes;
	pthread_mutex_unlock(&ring->lock);
	return NULL;
}

static struct block *first_unread(const struct queue *queue)
{
	return queue->last_read ? queue->last_read->next : queue->first;
}

static void pass_block(struct page_ring *ring, struct queue *queue)
{
	queue->last_read = first_unread(queue);
	queue->read_bytes += queue->last_read->bytes;
	ring->unread_bytes -= queue->last_read->bytes;
	while (queue->first != queue->last_read &&
	       queue->read_bytes - queue->first->bytes >= ring->cpu_bytes) {
		queue->read_bytes -= queue->first->bytes;
		drop_first(queue);
	}
}

void page_ring_trim(struct page_ring *ring, uint64_t raw_ts)
{
	struct queue *end = ring->queues + ring->count;

	pthread_mutex_lock(&ring->lock);
	for (struct queue *queue = ring->queues; queue < end; queue++) {
		while (first_unread(queue) && first_unread(queue)->raw_ts <= raw_ts)
			pass_block(ring, queue);
	}
	while (ring->unread_bytes > MAX_UNREAD_BYTES) {
		for (struct queue *queue = ring->queues; queue < end; queue++) {
			if (first_unread(queue))
				pass_block(ring, queue);
		}
	}
	pthread_mutex_unlock(&ring->lock);
}

uint64_t page_ring_whole_since(struct page_ring *ring, const struct tcmd_reader *reader)
{
	uint64_t ts = 0;

	for (size_t i = 0; i < ring->count; i++) {
		if (ring->queues[i].has_dropped)
			ts = MAX(ts, reader_correct_ts(&reader->buffers[i / ring->cpu_count],
						       (uint32_t)(i % ring->cpu_count),
						       ring->queues[i].first->raw_ts));
	}
	return ts;
}

static struct tcmd_error *number_chunk(struct dat_sink *base, const struct dat_sink_chunk *chunk)
{
	struct numbering_sink *sink = container_of(base, struct numbering_sink, sink);
	struct dat_packed packed = *chunk->packed;
	struct dat_sink_chunk numbered = *chunk;

	packed.summary.ordinal = sink->ordinal;
	numbered.packed = &packed;
	return sink->next->ops->chunk(sink->next, &numbered);
}

/* As the kernel marks a buffer that it has overwritten. A count of its own would be too low. */
static void mark_loss(char *page, const struct dat_page_format *format)
{
	uint64_t commit = dat_load_long(page + 8, format) & DAT_COMMIT_BYTES_MASK;

	store_uint(page + 8, commit | DAT_COMMIT_LOST, format->long_bytes, format->big_endian);
}

static struct tcmd_error *copy_queue(struct page_ring *ring, size_t index, struct packer *packer,
				     uint64_t *events)
{
	struct numbering_sink *sink = container_of(packer->sink, struct numbering_sink, sink);
	const struct queue *queue = &ring->queues[index];
	cleanup_buf struct buf pages = {};

	pthread_mutex_lock(&ring->lock);

	const struct block *first = queue->first, *last = queue->last;

	pthread_mutex_unlock(&ring->lock);
	for (const struct block *block = first; block; block = block == last ? NULL : block->next) {
		if (!pages.len)
			sink->ordinal = block->ordinal;
		buf_add(&pages, block->pages, block->bytes);
		TRY(buf_error(&pages));
		if (block == first && queue->has_dropped)
			mark_loss(pages.data, &queue->format);
		if (block != last && pages.len < DAT_CHUNK_BYTES)
			continue;
		TRY(packer_put(packer, (uint32_t)(index / ring->cpu_count),
			       (uint32_t)(index % ring->cpu_count), pages.data, pages.len, events));
		pages.len = 0;
	}
	return NULL;
}

struct tcmd_error *page_ring_copy(struct page_ring *ring, const struct tcmd_catalog *catalog,
				  int level, struct dat_sink *sink, uint64_t *events)
{
	static const struct dat_sink_ops ops = { .chunk = number_chunk };
	struct numbering_sink numbering = { { &ops }, sink };
	__attribute__((cleanup(packer_deinit))) struct packer packer = { &numbering.sink, catalog,
									 level };

	for (size_t i = 0; i < ring->count; i++)
		TRY(copy_queue(ring, i, &packer, events));
	return NULL;
}
