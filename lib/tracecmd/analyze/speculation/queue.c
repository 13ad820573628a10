// SPDX-License-Identifier: MIT
#include "analyze/speculation/queue.h"

#include "base/error.h"

struct entry {
	uint64_t sequence;
	struct tcmd_record record;
	char payload[];
};

size_t held_entry_bytes(const struct tcmd_record *record)
{
	return roundup(sizeof(struct entry) + record->size, sizeof(uint64_t));
}

void held_add(struct buf *batch, uint64_t sequence, const struct tcmd_record *record)
{
	size_t bytes = held_entry_bytes(record);
	struct entry *entry = (struct entry *)(void *)buf_reserve(batch, bytes);

	if (!entry)
		return;
	entry->sequence = sequence;
	entry->record = *record;
	if (record->size)
		memcpy(entry->payload, record->data, record->size);
	batch->len += bytes;
}

static struct entry *next_entry(const struct queued_batch *batch)
{
	return (struct entry *)(void *)(batch->entries.data + batch->at);
}

size_t held_count(const struct buf *batch)
{
	struct queued_batch walk = { .entries = *batch };
	size_t count = 0;

	for (; walk.at < batch->len; count++)
		walk.at += held_entry_bytes(&next_entry(&walk)->record);
	return count;
}

static bool precedes(const struct queued_batch *a, const struct queued_batch *b)
{
	return next_entry(a)->sequence < next_entry(b)->sequence;
}

void release_queue_deinit(struct release_queue *queue)
{
	vec_for_each(batch, &queue->heap)
		buf_deinit(&batch->entries);
	vec_deinit(&queue->heap);
	buf_deinit(&queue->spent);
	map_deinit(&queue->unreported);
}

struct tcmd_error *release_queue_add(struct release_queue *queue, struct buf *batch)
{
	struct queued_batch added = { .entries = *batch };

	if (batch->failed || !vec_push(&queue->heap, added))
		return error_nomem();
	queue->bytes += batch->cap;
	*batch = (struct buf){};

	struct queued_batch *heap = queue->heap.items;
	size_t i = queue->heap.count - 1;

	for (; i && precedes(&added, &heap[(i - 1) / 2]); i = (i - 1) / 2)
		heap[i] = heap[(i - 1) / 2];
	heap[i] = added;
	return NULL;
}

uint64_t release_queue_first(const struct release_queue *queue)
{
	return queue->heap.count ? next_entry(queue->heap.items)->sequence : UINT64_MAX;
}

static void sift_down(struct queued_batch *heap, size_t count)
{
	struct queued_batch moved = heap[0];
	size_t i = 0;

	for (size_t child; (child = 2 * i + 1) < count; i = child) {
		child += child + 1 < count && precedes(&heap[child + 1], &heap[child]);
		if (!precedes(&heap[child], &moved))
			break;
		heap[i] = heap[child];
	}
	heap[i] = moved;
}

/*
 * A loss is both a record of its own and a mark on the next event of its CPU.
 * That event was probably discarded, so the mark moves to the next one kept.
 */
static void carry_loss(struct release_queue *queue, struct tcmd_record *record)
{
	uint64_t stream = key_mix((uintptr_t)record->buffer, record->cpu);
	struct map_entry *entry;

	if (record->kind == TCMD_RECORD_EVENT) {
		entry = map_find(&queue->unreported, stream);
		record->lost = entry ? (int64_t)entry->value : 0;
		if (entry)
			map_remove(&queue->unreported, entry);
	} else if (record->kind == TCMD_RECORD_LOSS &&
		   (entry = map_put(&queue->unreported, stream))) {
		bool counted = record->lost >= 0 && (int64_t)entry->value >= 0;

		entry->value = counted ? entry->value + (uint64_t)record->lost :
					 (uint64_t)TCMD_LOST_UNKNOWN;
	}
}

const struct tcmd_record *release_queue_take(struct release_queue *queue)
{
	struct queued_batch *heap = queue->heap.items;
	struct entry *entry = next_entry(heap);

	heap->at += held_entry_bytes(&entry->record);
	if (heap->at == heap->entries.len) {
		buf_deinit(&queue->spent);
		queue->spent = heap->entries;
		queue->bytes -= heap->entries.cap;
		*heap = heap[--queue->heap.count];
	}
	sift_down(heap, queue->heap.count);

	if (entry->record.kind == TCMD_RECORD_EVENT)
		entry->record.data = entry->payload;
	carry_loss(queue, &entry->record);
	return &entry->record;
}
