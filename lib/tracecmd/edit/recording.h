/* SPDX-License-Identifier: MIT */
/* The inputs of a merge that are pieces of one recording. */
#ifndef EDIT_RECORDING_H
#define EDIT_RECORDING_H

#include <limits.h>

#include "edit/carried_names.h"
#include "edit/new_meta.h"
#include "edit/cpu_copier.h"
#include "edit/losses.h"
#include "trace-dat/page/codec.h"

#define EDIT_NO_BUFFER UINT32_MAX

/* All zeros is one without pieces. */
struct recording {
	VEC(struct dat_file *) pieces;
	struct new_meta new_meta; /* their metadata, joined */
	struct carried_names *carried; /* by scope */
	struct dat_clock clock;
	uint64_t first_ts; /* corrected */
	uint64_t last_ts;
	uint64_t records; /* with any overlap counted twice */
	uint8_t occurs[DAT_EVENT_IDS / CHAR_BIT]; /* a bit for each event id */

	/* Where it goes in the output. */
	const char *name;
	int64_t given_offset_ns;
	int64_t offset_ns; /* in all */
	uint16_t *new_ids; /* NULL if they stay */
	uint32_t *new_buffers; /* by buffer; may be EDIT_NO_BUFFER */
	size_t *new_scopes; /* by scope; 0 for one that is not kept */
};

void recording_deinit(struct recording *recording);

/* Takes @file, from edit_open(), on failure too. */
struct tcmd_error *recording_add(struct recording *recording, struct dat_file *file,
				 const uint8_t id[DAT_ID_BYTES]);
/* After the last piece. */
struct tcmd_error *recording_settle(struct recording *recording);

static inline const char *recording_path(const struct recording *recording)
{
	return dat_file_info(recording->pieces.items[0])->path;
}

/* All the corrections that a file of several recordings applies to its pages. Borrows from it. */
static inline struct dat_clock recording_full_clock(const struct recording *recording)
{
	struct dat_clock clock = recording->clock;

	clock.offset_ns = (int64_t)((uint64_t)clock.offset_ns + (uint64_t)recording->offset_ns);
	return clock;
}

bool recording_has_pages(const struct recording *recording, const char *buffer);

/*
 * join.c: write each record and each loss of one CPU once. Sets @ret_gaps if some records in between
 * are in no piece. The empty @losses is filled if the output must list them.
 */
struct tcmd_error *recording_copy(const struct recording *recording, uint32_t buffer, uint32_t cpu,
				  const struct lane_rewrite *rewrite, struct repacker *repacker,
				  loss_list *losses, bool *ret_gaps);

/* Add the lines of the text @id of @from that @into lacks. */
struct tcmd_error *edit_unite_text(struct dat_meta *into, const struct dat_meta *from,
				   enum dat_text_id id);

/* Refuse traces that no one file can hold. */
struct tcmd_error *edit_check_machines(const struct dat_file *a, const struct dat_file *b);

/* align.c: set each offset_ns. */
struct tcmd_error *edit_align(struct recording *recordings, size_t count, enum tcmd_align align,
			      const struct tcmd_observer *observer);

/* combine.c: make the metadata of a file of several recordings, and give each its place in it. */
struct tcmd_error *edit_combine(struct recording *recordings, size_t count, struct new_meta *ret);

#endif
