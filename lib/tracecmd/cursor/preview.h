/* SPDX-License-Identifier: MIT */
/* Reading what a cursor has left to yield, and then putting it back. */
#ifndef CURSOR_PREVIEW_H
#define CURSOR_PREVIEW_H

#include <tracereel/cursor.h>

/* Not a live or a speculating one. */
bool cursor_can_preview(const struct tcmd_cursor *cursor);

/*
 * Lets @read move @cursor as it likes. Damage and losses that it meets are neither told nor
 * counted, since the reading that follows will meet them again.
 */
struct tcmd_error *cursor_preview(struct tcmd_cursor *cursor,
				  struct tcmd_error *(*read)(struct tcmd_cursor *, void *context),
				  void *context);

#endif
