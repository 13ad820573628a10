// SPDX-License-Identifier: MIT
#include "cursor/preview.h"

#include "cursor/cursor.h"

bool cursor_can_preview(const struct tcmd_cursor *cursor)
{
	return !cursor->feed && !cursor->stage.push;
}

struct tcmd_error *cursor_preview(struct tcmd_cursor *cursor,
				  struct tcmd_error *(*read)(struct tcmd_cursor *, void *context),
				  void *context)
{
	uint64_t from_ts =
		MAX(cursor->selection.from_ts, cursor->started ? cursor->last_key + 1 : 0);
	uint64_t loss_count = cursor->loss_count, lost_events = cursor->lost_events;
	struct cursor_errors errors = cursor->errors;

	cursor->errors = (struct cursor_errors){ .is_quiet = true };

	struct tcmd_error *err = read(cursor, context);

	err = error_first(err, take_ptr(cursor->errors.failure));
	cursor_errors_deinit(&cursor->errors);
	cursor->errors = errors;
	cursor->loss_count = loss_count;
	cursor->lost_events = lost_events;
	/* So that the seek starts afresh. */
	cursor->last_key = MERGE_KEY_MAX;
	return err ?: tcmd_cursor_seek(cursor, from_ts);
}
