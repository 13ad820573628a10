/* SPDX-License-Identifier: MIT */
/* What a scan adds to the fields of its events: machines, who tasks are, and numbers as text. */
#ifndef ARROW_EXTRAS_H
#define ARROW_EXTRAS_H

#include "arrow/column.h"
#include "arrow/rows.h"
#include "base/arena.h"
#include "base/map.h"

/* It does not change once made, so a scan's threads share it. */
struct extras {
	const char **names; /* of the columns asked for, ending with NULL; may be NULL */
	struct map
		machines; /* from the address of a buffer's name; empty unless the file is merged */
	struct map identities; /* likewise; empty unless a column needs them */
	struct arena arena;
};

/* @extras starts zeroed, and needs extras_deinit() even on failure. @names may be NULL. */
struct tcmd_error *extras_init(struct extras *extras, struct tcmd_reader *reader,
			       const char *const *names);
void extras_deinit(struct extras *extras);

/* column_specs(), and then the columns @names, which may be NULL and must outlive the specs. */
struct tcmd_error *extras_specs(const struct tcmd_event *event, const char *const *names,
				struct column_spec **ret, size_t *count_ret);

/* Append @rows to a column of SOURCE_MACHINE or later, which has @first_row rows so far. */
void extras_fill(const struct extras *extras, struct column_data *column, size_t first_row,
		 const struct row *const *rows, size_t count);

#endif
