/* SPDX-License-Identifier: MIT */
/* Speculation as a stage of any cursor. */
#ifndef PRIVATE_SPECULATION_H
#define PRIVATE_SPECULATION_H

#include <tracereel/cursor.h>
#include <tracereel/speculation.h>

/** tcmd_cursor_speculate - make @cursor speculate; call it once, before the first record */
struct tcmd_error *tcmd_cursor_speculate(struct tcmd_cursor *cursor,
					 const struct tcmd_speculation_opts *given);

#endif
