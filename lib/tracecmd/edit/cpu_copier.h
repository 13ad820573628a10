/* SPDX-License-Identifier: MIT */
/*
 * Moves through one CPU of an input, by counts of records, and hands what is
 * wanted to a repacker. Only a chunk that is partly wanted is unpacked.
 *
 * A loss mark belongs to the next record of its chunk or, if there is none, to
 * the one before it. So every cut puts each mark in exactly one piece.
 */
#ifndef EDIT_CPU_COPIER_H
#define EDIT_CPU_COPIER_H

#include "edit/repacker.h"
#include "trace-dat/meta/clock.h"

/* How records change on their way. */
struct lane_rewrite {
	const struct dat_clock *clock; /* NULL, or the corrections to bake into the times */
	const uint16_t *ids; /* NULL, or the new event id for each old one */
	bool repack; /* copy no chunk, even if nothing changes */
	bool drop_marks; /* the caller writes the losses itself */
	/* If set, with repack: may point each record at another payload. */
	struct tcmd_error *(*replace)(void *context, struct dat_record *record);
	void *context;
};

enum cpu_copier_mode {
	COPIER_SKIP,
	COPIER_SKIP_KEEPING_LOSSES,
	COPIER_COPY,
};

struct cpu_copier {
	const struct dat_file *file;
	const struct dat_stream *stream; /* its chunks have summaries */
	struct lane_rewrite rewrite;

	size_t chunk;
	uint32_t done; /* records of that chunk */
	struct ordinal_reader ordinals;
	uint64_t reached; /* the ordinal after the last record that it has moved over */
	uint64_t skipped_to; /* the same, of the records that it has moved over with COPIER_SKIP */

	/* The unpacked chunk, if any. Skipping leaves it behind until it is needed. */
	struct buf pages;
	size_t next_page;
	struct dat_page page;
	uint32_t decoded;
};

/* @rewrite may be NULL. */
void cpu_copier_init(struct cpu_copier *copier, const struct dat_file *file,
		     const struct dat_stream *stream, const struct lane_rewrite *rewrite);

/* Free its memory. It keeps its place, and can go on. */
void cpu_copier_rest(struct cpu_copier *copier);

/* Move over @count records, or as many as are left. */
struct tcmd_error *cpu_copier_move(struct cpu_copier *copier, uint64_t count,
				   enum cpu_copier_mode mode, struct repacker *repacker);

static inline bool cpu_copier_at_end(const struct cpu_copier *copier)
{
	return copier->chunk == copier->stream->chunk_count;
}

/* The next record's ordinal. Return: how many follow on from it in its chunk; 0 at the end. */
uint64_t cpu_copier_peek(const struct cpu_copier *copier, uint64_t *ret_ordinal);

#endif
