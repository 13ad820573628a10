/* SPDX-License-Identifier: MIT */
/* What has gone wrong in a cursor: damage, which it reads past, and a failure, which ends it. */
#ifndef CURSOR_ERRORS_H
#define CURSOR_ERRORS_H

#include "base/error.h"

struct cursor_errors {
	struct tcmd_error *failure;
	struct tcmd_error *damage; /* the latest; earlier ones have gone to the observer */
	uint64_t damage_count;
	bool is_quiet; /* no damage goes to the observer */
};

/* Takes @err, which may be NULL. TCMD_ERROR_CORRUPT is damage, and all else a failure. */
void cursor_errors_add(struct cursor_errors *errors, const struct tcmd_observer *observer,
		       struct tcmd_error *err);

/* A new error that sums it up, or NULL. */
struct tcmd_error *cursor_errors_result(const struct cursor_errors *errors);

void cursor_errors_deinit(struct cursor_errors *errors);

#endif
