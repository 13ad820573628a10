/* SPDX-License-Identifier: MIT */
/*
 * A stage holds records back, drops them or lets them through, as speculation does.
 *
 * It sits after the merge, the choice of CPUs and time, and the naming of tasks, and before
 * the filter. So it sees every event, and every LOSS and DAMAGE record, in time order; the
 * cursor hides afterwards what its user did not ask for.
 */
#ifndef CURSOR_STAGE_H
#define CURSOR_STAGE_H

#include <tracereel/cursor.h>

struct cursor_stage {
	void *context;
	/* To keep @record, copy it and its payload; its other pointers stay valid. */
	struct tcmd_error *(*push)(void *context, const struct tcmd_record *record);
	/*
	 * The next record to let through, valid until the next call on the stage, or NULL if
	 * it needs more input. The cursor pulls until NULL after every push, and a pushed
	 * record is valid until then, so it may be handed straight back.
	 */
	const struct tcmd_record *(*pull)(void *context);
	/* The input has ended; pulls follow. */
	struct tcmd_error *(*finish)(void *context);
	void (*destroy)(void *context);
};

/*
 * Gives @cursor its one stage, before the first record is read. The cursor copies @stage and
 * destroys its context, on failure too. A cursor with a stage cannot seek.
 */
struct tcmd_error *cursor_set_stage(struct tcmd_cursor *cursor, const struct cursor_stage *stage);

#endif
