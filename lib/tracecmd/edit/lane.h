/* SPDX-License-Identifier: MIT */
/*
 * Moves through one CPU of an input, by counts of records, and hands what is
 * wanted to a repacker. Only a chunk that is partly wanted is unpacked.
 *
 * A loss mark belongs to the next record of its chunk or, if there is none, to
 * the one before it. So every cut puts each mark in exactly one piece.
 */
#ifndef EDIT_LANE_H
#define EDIT_LANE_H

#include "edit/repacker.h"
#include "trace-dat/clock.h"

/* How records change on their way. */
struct lane_rewrite {
	const struct dat_clock *clock; /* NULL, or the corrections to bake into the times */
	const uint16_t *ids; /* NULL, or the new event id for each old one */
	bool repack; /* copy no chunk, even if nothing changes */
};

enum lane_mode {
	LANE_SKIP,
	LANE_SKIP_KEEPING_LOSSES,
	LANE_COPY,
};

struct lane {
	const struct dat_file *file;
	const struct dat_stream *stream; /* its chunks have summaries */
	struct lane_rewrite rewrite;

	size_t chunk;
	uint32_t done; /* records of that chunk */
	struct ordinal_reader ordinals;

	/* The unpacked chunk, if any. Skipping leaves it behind until it is needed. */
	struct buf pages;
	size_t next_page;
	struct dat_page page;
	uint32_t decoded;
};

/* @rewrite may be NULL. */
void lane_init(struct lane *lane, const struct dat_file *file, const struct dat_stream *stream,
	       const struct lane_rewrite *rewrite);

/* Free its memory. It keeps its place, and can go on. */
void lane_rest(struct lane *lane);

/* Move over @count records, or as many as are left. */
struct tcmd_error *lane_move(struct lane *lane, uint64_t count, enum lane_mode mode,
			     struct repacker *repacker);

/* The next record's ordinal. Return: how many follow on from it in its chunk; 0 at the end. */
uint64_t lane_peek(const struct lane *lane, uint64_t *ret_ordinal);

#endif
