/* SPDX-License-Identifier: MIT */
/* The triggers of a speculation, compiled for each trace that a cursor reads. */
#ifndef ANALYZE_SPECULATION_TRIGGER_H
#define ANALYZE_SPECULATION_TRIGGER_H

#include <tracereel/cursor.h>
#include <tracereel/speculation.h>

#include "model/model.h"

enum trigger_kind {
	TRIGGER_BEGIN,
	TRIGGER_COMMIT,
	TRIGGER_DISCARD,
	TRIGGER_KINDS,
};

/* What one record means to speculation. */
struct trigger_hit {
	bool fired[TRIGGER_KINDS];
};

struct triggers;

struct tcmd_error *triggers_create(struct tcmd_cursor *cursor,
				   const struct tcmd_speculation_opts *opts, struct triggers **ret);
void triggers_destroy(struct triggers *triggers);

struct trigger_hit triggers_test(const struct triggers *triggers, const struct model_event *event);

/* Whether a speculation that a function began ends when that call returns. */
bool triggers_end_with_call(const struct triggers *triggers);

#endif
