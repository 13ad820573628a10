/* SPDX-License-Identifier: MIT */
/*
 * Work that a format hands to one of the cursor's workers, a batch at a time and in order, while the
 * model goes on. Where batches end depends only on what they hold, not on the threads.
 */
#ifndef TIMELINE_RELAY_H
#define TIMELINE_RELAY_H

#include "base/buf.h"
#include "cursor/cursor.h"
#include "print/message.h"

#define RELAY_AHEAD_BYTES 1024

struct relay {
	struct buf open; /* the batch that is being filled */
	struct pool *pool;
	void (*take)(struct relay *relay, const char *batch, const char *end); /* on any thread */
	struct message_decoder *messages; /* the worker's */
	struct map event_numbers; /* 0 for an event whose records have no key */
	struct buf passed;
	struct pool_job job;
};

void relay_init(struct relay *relay, const struct tcmd_cursor *cursor,
		struct message_decoder *messages,
		void (*take)(struct relay *relay, const char *batch, const char *end));
void relay_deinit(struct relay *relay);

/* From its return until relay_pass(), the worker's state is the caller's. */
static inline void relay_wait(struct relay *relay)
{
	pool_wait(relay->pool, &relay->job);
}

/* After relay_wait(), hands the open batch over. Return: false if memory ran out in filling it. */
bool relay_pass(struct relay *relay);

/* The slow half of relay_key(). Return: the event's number. */
uint32_t relay_learn_event(struct relay *relay, const struct tcmd_event *event);

/* A hash that stands for all that the worker can make of @record; 0 if none does. */
static inline uint64_t relay_key(struct relay *relay, const struct tcmd_record *record)
{
	const struct map_entry *known = map_find(&relay->event_numbers, (uintptr_t)record->event);
	uint32_t number =
		likely(known) ? (uint32_t)known->value : relay_learn_event(relay, record->event);

	return number ? message_key(record, number) : 0;
}

/* The parts of a batch are aligned. */
static inline size_t relay_room(size_t bytes)
{
	return roundup(bytes, sizeof(uint64_t));
}

/* Adds a part for the caller to fill in. NULL without memory. */
static inline void *relay_reserve(struct relay *relay, size_t bytes)
{
	char *at = buf_reserve(&relay->open, relay_room(bytes));

	if (likely(at)) {
		/* Another processor had these bytes last. */
		__builtin_prefetch(at + RELAY_AHEAD_BYTES, 1);
		relay->open.len += relay_room(bytes);
	}
	return at;
}

static inline void relay_add(struct relay *relay, const void *data, size_t bytes)
{
	void *at = bytes ? relay_reserve(relay, bytes) : NULL;

	if (at)
		memcpy(at, data, bytes);
}

/* Return: the part at *@at, which it moves past. */
static inline const void *relay_next(const char **at, size_t bytes)
{
	const char *part = *at;

	__builtin_prefetch(part + RELAY_AHEAD_BYTES);
	*at += relay_room(bytes);
	return part;
}

/* All that a record's text and fields depend on. Its payload follows. */
struct relayed_record {
	const struct tcmd_event *event;
	uint64_t ts, raw_ts;
	uint32_t size, cpu;
};

static inline void relay_add_record(struct relay *relay, const struct tcmd_record *record)
{
	struct relayed_record *head = relay_reserve(relay, sizeof(*head));

	if (head)
		*head = (struct relayed_record){ record->event, record->ts, record->raw_ts,
						 record->size, record->cpu };
	relay_add(relay, record->data, record->size);
}

static inline struct tcmd_record relay_next_record(const char **at)
{
	const struct relayed_record *head = relay_next(at, sizeof(*head));

	return (struct tcmd_record){ head->ts,
				     head->raw_ts,
				     .data = relay_next(at, head->size),
				     .event = head->event,
				     .size = head->size,
				     .cpu = head->cpu };
}

#endif
