/* SPDX-License-Identifier: MIT */
/*
 * The objects behind upstream's API. That API has a free position on each CPU
 * and records that outlive it, neither of which a tcmd_cursor offers, so it
 * reads chunks through trace-dat/ directly.
 */
#ifndef COMPAT_INPUT_H
#define COMPAT_INPUT_H

#include <trace-cmd/trace-cmd.h>

#include "base/pool.h"
#include "compat/block.h"
#include "event/catalog.h"
#include "trace-dat/meta/clock.h"

/* What the handles of one file share. */
struct compat_file {
	unsigned int references;
	int open_flags;
	int owned_fd;
	struct dat_file *dat;
	const struct dat_meta *meta;
	struct tcmd_catalog *catalog;
	VEC(struct dat_guest) guests;

	pthread_mutex_t lock; /* recursive; for the reading calls */
	struct dat_codec *codec;
	struct block_cache cache;
	struct tracecmd_input *last_read; /* where function_graph looks for a call's end */

	struct tep_bridge *bridge; /* made on first use */
	struct compat_graph *graph;
};

/* A CPU's next chunk, being unpacked on another thread during an iteration. */
struct position_prefetch {
	struct pool_job job;
	struct block *block;
	size_t chunk;
	bool pending;
};

/* One CPU that has data, and a position between two of its records. */
struct cpu_position {
	struct tracecmd_input *input;
	const struct dat_stream *stream;
	uint64_t base_offset; /* tep_record.offset of the stream's first byte */
	size_t chunk;
	struct block *block; /* of that chunk, or NULL if not yet loaded */
	size_t next; /* the entry after the position; SIZE_MAX in an unloaded chunk is its end */
	struct block *spare;
	struct position_prefetch prefetch;
	bool after_damage; /* it came to this chunk from a damaged one */
	uint8_t passed_levels; /* see expr/stacks.h */
};

typedef int follower_fn(struct tracecmd_input *, struct tep_event *, struct tep_record *, int,
			void *);

struct follower {
	const struct tcmd_event *event; /* NULL: it follows losses */
	follower_fn *callback;
	void *data;
};

struct tracecmd_input {
	struct compat_file *file;
	uint32_t buffer;
	struct dat_clock clock;
	VEC(struct cpu_position) positions; /* by CPU, and so by offset */
	bool damaged;
	/* Counts moves of a position from outside an iterator, which must then look again. */
	unsigned int moves;
	struct read_ahead *ahead; /* set while an iterator has a thread */

	VEC(struct follower) followers;
	struct tracecmd_filter *filter;
	struct guest_maps *maps;
	void *private_data;
};

/* log.c */

extern const struct tcmd_observer compat_observer;
void compat_log(enum tep_loglevel level, const char *message);
/* Write @err to standard error if @level allows, destroy it, and set errno. */
void compat_fail(enum tep_loglevel level, struct tcmd_error *err);

/* input.c */

struct tep_event *compat_tep_event(struct compat_file *file, const struct tcmd_event *event);

/* cpu_position.c */

struct read_ahead {
	struct pool *pool;
	struct dat_codec *codecs[2]; /* by pool worker */
};

void cpu_position_deinit(struct cpu_position *position);
void cpu_position_rewind(struct cpu_position *position);
void cpu_position_wind_to_end(struct cpu_position *position);
/* Go to just before the record that holds @offset, or the first after it. */
void cpu_position_seek(struct cpu_position *position, uint64_t offset);
void cpu_position_cancel_prefetch(struct cpu_position *position);

const struct block_entry *cpu_position_load_next(struct cpu_position *position);
const struct block_entry *cpu_position_load_previous(struct cpu_position *position);

/* The record after the position, in its block, or NULL. To take it, increment position->next. */
static inline const struct block_entry *cpu_position_peek(struct cpu_position *position)
{
	if (likely(position->block && position->next < position->block->entries.count))
		return &position->block->entries.items[position->next];
	return cpu_position_load_next(position);
}

/* The record before the position. To take it, decrement position->next. */
static inline const struct block_entry *cpu_position_peek_back(struct cpu_position *position)
{
	if (likely(position->block && position->next))
		return &position->block->entries.items[position->next - 1];
	return cpu_position_load_previous(position);
}

static inline uint64_t cpu_position_time(const struct cpu_position *position,
					 const struct block_entry *entry)
{
	return dat_clock_correct(&position->input->clock, position->stream->cpu, entry->raw_ts);
}

static inline struct tep_record cpu_position_record(const struct cpu_position *position,
						    const struct block_entry *entry)
{
	return (struct tep_record){
		.ts = cpu_position_time(position, entry),
		.offset = position->base_offset +
			  position->stream->chunks[position->chunk].plain_offset + entry->offset -
			  entry->header_bytes,
		.missed_events = entry->lost,
		.record_size = (int)(entry->size + entry->header_bytes),
		.size = (int)entry->size,
		.data = position->block->pages + entry->offset,
		.cpu = (int)position->stream->cpu,
		.ref_count = 1,
	};
}

/* filter.c */

bool compat_filter_passes(struct cpu_position *position, const struct tep_record *record);
void compat_filter_destroy(struct tracecmd_filter *filter);

/* graph.c */

struct tcmd_error *compat_graph_register(struct compat_file *file);
void compat_graph_destroy(struct compat_graph *graph);

/* guests.c */

struct tcmd_error *compat_guests_load(struct compat_file *file);
void compat_maps_leave(struct tracecmd_input *input);

#endif
