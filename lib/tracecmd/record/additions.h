/* SPDX-License-Identifier: MIT */
/* What a recorder's options add to its plan. */
#ifndef RECORD_ADDITIONS_H
#define RECORD_ADDITIONS_H

#include <tracereel/record.h>

#include "tracefs/plan.h"

struct tcmd_error *additions_apply(struct tcmd_plan *plan, const struct tcmd_recorder_opts *opts);

#endif
