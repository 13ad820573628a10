/* SPDX-License-Identifier: MIT */
/* What the user chose: some tasks, and the command that shows a moment of the same trace. */
#ifndef ANALYZE_SELECTION_H
#define ANALYZE_SELECTION_H

#include "base/buf.h"
#include "model/model.h"

/* Whether @list, of pids and names with commas between, has @task. NULL has all. */
bool task_is_listed(const char *list, const struct task *task);

/*
 * Appends "trace-cmd report" with what shows @window of @machine, on the @cpu_count CPUs that
 * are listed, perhaps twice, in @cpus; or on all for none.
 */
void add_report_command(struct buf *out, const struct model *model, struct tcmd_cursor *cursor,
			const struct machine *machine, struct window window, const uint32_t *cpus,
			size_t cpu_count);

#endif
