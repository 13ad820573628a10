/* SPDX-License-Identifier: MIT */
/* A table of an analysis as batches. */
#ifndef ARROW_RESULT_H
#define ARROW_RESULT_H

#include "arrow/batch.h"

struct tcmd_error *result_schema(const struct tcmd_rows *rows, struct ArrowSchema *ret);

/* The rows from *@next on that fill one batch, or NULL if there are none. It advances *@next. */
struct tcmd_error *result_batch(const struct tcmd_rows *rows, size_t *next,
				struct tcmd_batch **ret);

#endif
