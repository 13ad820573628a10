/* SPDX-License-Identifier: MIT */
/* The names of user frames, as the lines that event/user_symbols.h describes. Not thread-safe. */
#ifndef RECORD_FRAME_NAMES_H
#define RECORD_FRAME_NAMES_H

#include "base/buf.h"
#include "record/call_chain.h"

/* Set the first member, and zero the rest. */
struct frame_names {
	pthread_mutex_t *mappings_lock; /* held by the caller; see code_file_functions() */
	struct map answered; /* what each process and address was found to be */
	struct buf symbols, files;
};

void frame_names_deinit(struct frame_names *names);

/*
 * Adds the lines for the new frames of @chain, whose process the trace calls @tgid. It cuts the
 * chain at a frame that lies in no executable mapping, or to which the file already gives
 * another name. The innermost frame is a true instruction, so it may stay without a mapping.
 */
void frame_names_add(struct frame_names *names, struct mappings *mappings, uint32_t tgid,
		     struct call_chain *chain);

#endif
