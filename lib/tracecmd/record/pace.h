/* SPDX-License-Identifier: MIT */
/* Tells the pack workers when compressing would take time that is needed elsewhere. */
#ifndef RECORD_PACE_H
#define RECORD_PACE_H

#include <stdatomic.h>

#include "base/cpus.h"

/* When a chunk may be stored as a draft; see dat_pack_view(). Each includes the one before. */
enum pace_drafts {
	PACE_DRAFTS_NEVER,
	PACE_DRAFTS_WHEN_BEHIND, /* with draining */
	PACE_DRAFTS_WHEN_BUSY, /* no CPU is idle */
};

struct pace_opts {
	enum pace_drafts drafts;
	unsigned int commit_ms; /* the time between commits */
	const char *output; /* the file that the drafts go to, unless it is in temp_dir */
	const char *temp_dir;
};

/* All times are on CLOCK_MONOTONIC. After pace_init(), any thread may make any call. */
struct pace {
	enum pace_drafts drafts;
	uint64_t commit_ns;
	uint64_t room_bytes; /* for drafts */
	struct cpus cpus; /* those that the workers may run on */

	_Atomic uint64_t sampled_ns, idle_ns;
	atomic_bool busy;
	_Atomic uint64_t commit_due_ns;
	_Atomic uint64_t slow_disk_until_ns;
	_Atomic uint64_t draft_bytes;
	atomic_bool stopped;
};

/* Call it in the thread that starts the workers. */
void pace_init(struct pace *pace, const struct pace_opts *opts);

/* Tracing begins, a commit begins, and tracing is over. */
void pace_start(struct pace *pace, uint64_t now_ns);
void pace_note_commit(struct pace *pace, uint64_t now_ns);
void pace_stop(struct pace *pace);

/* Whether a chunk of @bytes is to be a draft. */
bool pace_wants_draft(struct pace *pace, size_t bytes, bool behind, uint64_t now_ns);

#endif
