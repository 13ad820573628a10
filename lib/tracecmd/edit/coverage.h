/* SPDX-License-Identifier: MIT */
/* Noting in a piece what was cut out of it, so that nobody takes silence for sleep. */
#ifndef EDIT_COVERAGE_H
#define EDIT_COVERAGE_H

#include <tracereel/edit.h>

#include "cursor/reader.h"

/* @has_cpu: a flag for each of @input's CPUs, set if the piece has records of it. */
struct tcmd_error *coverage_note(const struct tcmd_reader *input,
				 const struct tcmd_split_opts *opts, const bool *has_cpu,
				 struct dat_meta *piece);

#endif
