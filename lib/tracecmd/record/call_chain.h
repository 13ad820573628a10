/* SPDX-License-Identifier: MIT */
/* The frames of one user stack, innermost first. */
#ifndef RECORD_CALL_CHAIN_H
#define RECORD_CALL_CHAIN_H

#include "record/mappings.h"

#define MAX_CHAIN_FRAMES 127

struct chain_frame {
	uint64_t address;
	bool is_return; /* it follows a call, which may be its function's last instruction */
};

struct call_chain {
	struct address_space space;
	bool is_cut; /* more frames lie beyond the last */
	unsigned int count;
	struct chain_frame frames[MAX_CHAIN_FRAMES]; /* a stored one has only @count */
};

static inline size_t call_chain_bytes(const struct call_chain *chain)
{
	return offsetof(struct call_chain, frames) + chain->count * sizeof(*chain->frames);
}

#endif
