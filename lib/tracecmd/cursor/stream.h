/* SPDX-License-Identifier: MIT */
/*
 * A stream walks the pages of one CPU of one buffer, wherever they come from, and offers the
 * merge one head at a time.
 *
 * A head's key is the highest timestamp that its stream has reached. Merging by key gives the same
 * order as merging by timestamp, even where a clock steps back, and that order does not change
 * when records are left out before the merge. Both ends of a window apply to the key too, so
 * adjacent windows share out the records without losing one.
 */
#ifndef CURSOR_STREAM_H
#define CURSOR_STREAM_H

#include "cursor/merge.h"
#include "cursor/names.h"
#include "cursor/selection.h"
#include "cursor/wide.h"

/* Heads that never leave the cursor. */
enum {
	RECORD_KIND_NAME = 0xfe, /* only teaches stream.name */
	RECORD_KIND_DROPPED = 0xff,
};

enum supply_result {
	SUPPLY_PAGES,
	SUPPLY_SKIPPED, /* a chunk that nobody wants, known by its summary */
	SUPPLY_DAMAGE, /* something unreadable was passed over */
	SUPPLY_NOTHING, /* for now if live, else for good */
};

struct supply_item {
	const uint8_t *pages;
	size_t bytes;
	const uint32_t *steps; /* the pages' run map, or NULL */
	const struct dat_summary *summary;
};

struct stream;

/* Where a stream's pages come from. */
struct supply {
	/* The item stays valid until the next call. */
	enum supply_result (*next)(struct stream *stream, struct supply_item *ret);
	/* A page of the present item made no sense. */
	void (*bad_page)(struct stream *stream);
};

/* Someone who points into a stream's pages, and is told to stop before the stream leaves them. */
struct borrower {
	void (*give_back)(struct borrower *borrower);
};

struct stream {
	struct tcmd_record head; /* but for what the payload says, which the cursor adds */
	uint64_t key;
	uint64_t ordinal; /* of the next record */
	int64_t lost; /* before the next record */
	struct dat_page page;
	const uint32_t *steps; /* the present chunk's run map, or NULL */
	bool has_lent; /* a run of that chunk */
	struct borrower *borrower; /* of the present pages, or NULL */
	uint64_t steps_ordinal; /* of the record that the first step is for */
	const struct dat_clock *clock;
	bool scales; /* its clock does; if not, the clock only adds this */
	uint64_t clock_offset;
	struct scope *scope;
	struct namer *namer;
	uint64_t raw_key; /* the highest raw timestamp reached, by which tasks are named */
	const struct task_name *table_name; /* for its last event's pid */
	int32_t named_pid; /* the namer's last answer is about this pid */
	struct owner_name owner;
	bool picky; /* some records need not reach the merge */
	bool chosen; /* if not, it is read only for the names of tasks */
	uint8_t wanted_levels; /* the context levels whose last event was wanted; see expr/stacks.h */
	uint64_t start_key; /* if not 0, it has nothing before that, and is not read until then */
	bool is_live; /* its namer learns from its records */
	bool dormant; /* not read at all, unless the cursor is widened */
	bool is_awake; /* its start_key has been merged */
	bool warns_of_losses, has_warned; /* see RECORD_KIND_LOSS_AHEAD */
	bool follows_steps; /* after a step of the clock, keys go on above all those before it */
	uint64_t key_shift;

	struct dat_page_format format;
	const uint8_t *next_page;
	const uint8_t *pages_end;
	const struct dat_summary *skipped; /* while its names are being taught */
	struct bytes names;
	struct name_entry name;

	const struct selection *selection;
	const struct supply *supply;
	void *supply_state;
};

/* Goes back to before the first record. The supply must be rewound too. */
void stream_reset(struct stream *stream);

/*
 * Whether a chunk may hold something that the stream's user wants, judged by its summary.
 * @reached_ts is the highest raw timestamp of this chunk and all before it.
 */
bool stream_wants_chunk(const struct stream *stream, const struct dat_summary *summary,
			const struct dat_summary *previous, uint64_t reached_ts);

/* Whether the window closes before @raw_ts. Good enough only to guide reading ahead. */
bool stream_ends_before(const struct stream *stream, uint64_t raw_ts);

uint64_t stream_advance_slowly(struct stream *stream);
void stream_step_back(struct stream *stream, uint64_t key);

static inline void stream_reach(struct stream *stream, uint64_t ts)
{
	uint64_t key = MIN(ts + stream->key_shift, MERGE_KEY_MAX);

	if (likely(key >= stream->key))
		stream->key = key;
	else if (stream->follows_steps)
		stream_step_back(stream, key);
}

static inline bool stream_has_begun(const struct stream *stream)
{
	return stream->key >= stream->selection->from_ts;
}

/* Whether each record from here on is to reach the merge. */
static inline bool stream_wants_all(const struct stream *stream)
{
	return !stream->scope->interest && stream->chosen && stream_has_begun(stream);
}

/* Whether the head, an event, is late enough to be wanted. */
static inline bool stream_head_is_due(const struct stream *stream)
{
	return stream_has_begun(stream) || stream->head.event_id == stream->scope->early_id;
}

static inline __attribute__((always_inline)) void stream_take(struct stream *stream,
							      const struct dat_record *record)
{
	struct tcmd_record *head = &stream->head;

	head->raw_ts = record->ts;
	head->ts = unlikely(stream->scales) ?
			   dat_clock_correct(stream->clock, head->cpu, record->ts) :
			   record->ts + stream->clock_offset;
	head->ordinal = stream->ordinal++;
	head->lost = stream->lost;
	head->data = record->data;
	head->size = record->size;
	head->event_id = dat_record_event_id(record, stream->page.big_endian);
	head->kind = TCMD_RECORD_EVENT;
	stream->lost = 0;
	stream->raw_key = MAX(stream->raw_key, record->ts);
	stream_reach(stream, head->ts);
}

/* Moves to the next head. Return: its key, or MERGE_KEY_NONE if there is none. */
static inline __attribute__((always_inline, flatten)) uint64_t stream_advance(struct stream *stream)
{
	struct dat_record record;

	if (unlikely(stream->picky || !dat_page_next(&stream->page, &record)))
		return stream_advance_slowly(stream);
	/* The processor follows only a few streams by itself. */
	__builtin_prefetch(stream->page.next + 3 * CACHE_LINE_BYTES);
	stream_take(stream, &record);
	return stream->key;
}

#endif
