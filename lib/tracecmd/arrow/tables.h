/* SPDX-License-Identifier: MIT */
/*
 * The tables that a scan is filling. Rows of many tables arrive mixed, and
 * writing each across all its columns would miss the cache at every step. So
 * they are sorted by table, and turned into columns a block at a time.
 */
#ifndef ARROW_TABLES_H
#define ARROW_TABLES_H

#include "event/catalog.h"
#include "arrow/batch.h"

typedef VEC(struct tcmd_batch *) batch_list;

struct tables {
	const struct tcmd_catalog *catalog;
	const struct extras *extras;
	size_t batch_rows;
	size_t held_limit; /* beyond this many bytes, batches are finished early */
	batch_list finished; /* for the owner to take */

	/* Private. */
	struct table **by_index;
	VEC(struct table *) used;
	size_t held_bytes;
	struct message_decoder decoder;
};

struct tcmd_error *tables_init(struct tables *tables, const struct tcmd_catalog *catalog,
			       const struct extras *extras, size_t batch_rows, size_t held_limit);
void tables_deinit(struct tables *tables);

struct tcmd_error *tables_add(struct tables *tables, const struct buf *rows);

/* Finish every batch that has rows. */
struct tcmd_error *tables_finish(struct tables *tables);

#endif
