/* SPDX-License-Identifier: MIT */
/* What has gone wrong in a cursor: damage, which it reads past, and a failure, which ends it. */
#ifndef CURSOR_TROUBLE_H
#define CURSOR_TROUBLE_H

#include "base/error.h"

struct trouble {
	struct tcmd_error *failure;
	struct tcmd_error *damage; /* the latest; earlier ones have gone to the observer */
	uint64_t damage_count;
};

/* Takes @err, which may be NULL. TCMD_ERROR_CORRUPT is damage, and all else a failure. */
void trouble_add(struct trouble *trouble, const struct tcmd_observer *observer,
		 struct tcmd_error *err);

/* A new error that sums it up, or NULL. */
struct tcmd_error *trouble_error(const struct trouble *trouble);

void trouble_deinit(struct trouble *trouble);

#endif
