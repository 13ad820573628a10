// SPDX-License-Identifier: MIT
/* A compiled statement as shell commands, and as a plan that stays. */

#include "base/opts.h"
#include "private/kernel.h"
#include "tracefs/ftrace.h"
#include "tracefs/plan.h"
#include "tracefs/sql.h"

static void add_echo(struct buf *out, const char *text, const char *dir, const char *path)
{
	buf_add_str(out, "echo '");
	for (; *text; text++)
		buf_add_str(out, *text == '\'' ? "'\\''" : (char[]){ *text, '\0' });
	buf_printf(out, "' >> %s/%s\n", dir, path);
}

static struct tcmd_error *apply(const struct sql_program *program, const struct tcmd_sql_opts *opts)
{
	cleanup_with(tcmd_plan_destroy) struct tcmd_plan *plan = NULL;

	TRY(tcmd_plan_create(&plan));
	TRY(tcmd_plan_add(plan, TCMD_PLAN_BUFFER, opts->buffer ?: ""));
	if (program->definition)
		TRY(tcmd_plan_add(plan, TCMD_PLAN_DYNAMIC_EVENT, program->definition));
	for (size_t i = 0; i < program->events.count; i++)
		TRY(plan_add_trigger(plan, program->events.at[i], program->triggers.at[i]));
	return tcmd_kernel_apply(plan,
				 &(struct tcmd_apply_opts){ .size = sizeof(struct tcmd_apply_opts),
							    .observer = opts->observer,
							    .settings_only = true });
}

struct tcmd_error *tcmd_sql(const char *statement, const struct tcmd_sql_opts *caller_opts,
			    char **ret_commands)
{
	cleanup_with(sql_program_destroy) struct sql_program *program = NULL;
	cleanup_buf struct buf out = {};
	struct tcmd_sql_opts opts;

	TRY(OPTS_LOAD(&opts, caller_opts));
	TRY(ftrace_check_name(opts.buffer ?: ""));
	TRY(sql_compile(statement, &opts, &program));

	/* The commands for a copy are for another machine, and to ask may mount tracefs here. */
	const char *dir = opts.tracing_dir ? "/sys/kernel/tracing" : ftrace_dir();

	if (program->definition)
		add_echo(&out, program->definition, dir, "dynamic_events");
	for (size_t i = 0; i < program->events.count; i++)
		add_echo(&out, program->triggers.at[i], dir,
			 event_path(opts.buffer ?: "", program->events.at[i], "trigger"));
	TRY(buf_error(&out));
	if (opts.apply)
		TRY(apply(program, &opts));
	*ret_commands = buf_take(&out);
	return *ret_commands ? NULL : error_nomem();
}
