/* SPDX-License-Identifier: MIT */
/* Carrying through an edit what happened during a recording: changes to tracing, modules, tasks. */
#ifndef EDIT_HISTORY_H
#define EDIT_HISTORY_H

#include "trace-dat/meta/clock.h"

/* Gives @into what @other, an earlier piece of its recording, knows and it does not. */
struct tcmd_error *edit_unite_history(struct dat_meta *into, const struct dat_meta *other);

/* Adds the changes of a buffer to @to, under a new name. @clock, if not NULL, corrects them. */
struct tcmd_error *edit_copy_changes(const struct dat_meta *from, const char *from_buffer,
				     const struct dat_clock *clock, struct dat_meta *to,
				     const char *to_buffer);

/* Gives @to the modules and the tasks of @from in place of its own. */
struct tcmd_error *edit_share_history(struct dat_meta *to, const struct dat_meta *from);

/* For a file whose pages have had the corrections of @clock applied. */
struct tcmd_error *edit_correct_history(struct dat_meta *meta, const struct dat_clock *clock);

#endif
