/* SPDX-License-Identifier: MIT */
/*
 * Reading a caller's sized option structure, which may be older or newer than ours:
 *
 *	struct tcmd_reader_opts opts;
 *
 *	TRY(OPTS_LOAD(&opts, caller_opts));
 *
 * Compilers leave anything in the padding at a structure's end, so it cannot be checked,
 * and no later member may lie in it. Declare a release's first new member so:
 *
 *	TCMD_AFTER_PADDING bool force;
 *
 * `make check-abi` fails where that is needed and missing.
 */
#ifndef BASE_OPTS_H
#define BASE_OPTS_H

#include "base/error.h"

/* Members that @given lacks become zero. Members that we lack must be zero in @given. */
struct tcmd_error *opts_load(void *opts, size_t opts_bytes, const void *given);

#define OPTS_LOAD(opts, given) opts_load(opts, sizeof(*(opts)), 1 ? (given) : (opts))

#endif
