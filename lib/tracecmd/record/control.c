// SPDX-License-Identifier: MIT
/* The public calls that drive the kernel's tracer by hand. */
#include <stdio.h>

#include "base/opts.h"
#include "private/kernel.h"
#include "record/crash_trace.h"
#include "record/event_sets.h"
#include "tracefs/empty.h"
#include "tracefs/inventory.h"
#include "probe/probe.h"
#include "tracefs/persistent.h"
#include "tracefs/setup.h"
#include "tracefs/workload.h"

static struct tcmd_error *start(struct session *session, const struct tcmd_apply_opts *opts,
				struct workload *workload)
{
	if (opts->command)
		TRY(workload_spawn((char *const *)opts->command, opts->user, workload));
	TRY(session_apply(session));
	crash_trace_prepare(session);
	if (opts->command)
		TRY(session_trace_command(session, workload->pid));
	return session_start(session);
}

struct tcmd_error *tcmd_kernel_apply(const struct tcmd_plan *plan,
				     const struct tcmd_apply_opts *caller_opts)
{
	cleanup_with(tcmd_plan_destroy) struct tcmd_plan *full = NULL;
	struct workload workload = {};
	struct tcmd_apply_opts opts;
	cleanup_with(probes_destroy) struct probes *probes = NULL;
	struct session *session;
	int status;

	TRY(OPTS_LOAD(&opts, caller_opts));
	if (opts.command && !opts.command[0])
		opts.command = NULL;
	if (!opts.command && (opts.user || opts.no_wait))
		return error_new(INVALID, "--user and --fork need a command to run");
	TRY(plan_copy_for_purposes(plan, true, &full));
	TRY(plan_add_profile(full, opts.profile, opts.hooks));
	TRY(probes_expand(full, true, &probes));
	TRY(session_open(
		full,
		&(struct session_opts){ .mode = opts.settings_only ? SESSION_SET : SESSION_START,
					.observer = opts.observer,
					.has_command = opts.command },
		&session));

	struct tcmd_error *err = start(session, &opts, &workload);

	err = error_first(err, session_close(session));
	if (err || !opts.command) {
		workload_abandon(&workload);
		return err;
	}
	TRY(workload_release(&workload));
	return opts.no_wait ? NULL : workload_wait(&workload, &status);
}

struct tcmd_error *tcmd_kernel_act(const char *buffer, enum tcmd_buffer_action action, int cpu)
{
	static const struct {
		const char *file, *value;
	} writes[] = {
		[TCMD_BUFFER_STOP] = { "tracing_on", "0" },
		[TCMD_BUFFER_RESTART] = { "tracing_on", "1" },
		[TCMD_BUFFER_CLEAR] = { "trace", "" },
		[TCMD_BUFFER_TAKE_SNAPSHOT] = { "snapshot", "1" },
		[TCMD_BUFFER_CLEAR_SNAPSHOT] = { "snapshot", "2" },
		[TCMD_BUFFER_FREE_SNAPSHOT] = { "snapshot", "0" },
	};

	if ((size_t)action >= ARRAY_SIZE(writes) || !writes[action].file)
		return error_new(INVALID, "unknown buffer action %d", action);
	TRY(ftrace_require_instance(buffer, W_OK));
	if (action == TCMD_BUFFER_CLEAR || action == TCMD_BUFFER_RESTART)
		TRY(persistent_check_saved(buffer));

	const char *file = writes[action].file, *path = instance_path(buffer, "%s", file);

	if (!ftrace_exists(path))
		return error_new(UNSUPPORTED,
				 "this kernel has no snapshots: it needs CONFIG_TRACER_SNAPSHOT");
	if (cpu == TCMD_EVERY_CPU && action == TCMD_BUFFER_CLEAR)
		return empty_buffers(buffer);
	if (cpu == TCMD_EVERY_CPU)
		return ftrace_write(path, writes[action].value);
	if (action == TCMD_BUFFER_FREE_SNAPSHOT || str_equal(file, "tracing_on"))
		return error_new(INVALID, "that cannot be done for one CPU alone");
	path = instance_path(buffer, "per_cpu/cpu%d/%s", cpu, file);
	if (!ftrace_exists(path))
		return error_new(NOT_FOUND, "there is no CPU %d", cpu);

	struct tcmd_error *err = ftrace_write(path, writes[action].value);

	if (err && action == TCMD_BUFFER_TAKE_SNAPSHOT && tcmd_error_errno(err) == EINVAL)
		return error_wrap(
			err, "a snapshot of one CPU needs CONFIG_TRACER_SNAPSHOT_PER_CPU_SWAP");
	return err;
}

struct tcmd_error *tcmd_kernel_mark(const char *buffer, const char *text)
{
	TRY(ftrace_require_instance(buffer, W_OK));
	TRY(persistent_check_saved(buffer));
	if (ftrace_value_is(instance_path(buffer, "tracing_on"), "0"))
		return error_new(OTHER, "tracing is stopped, so the marker would be lost");
	return ftrace_append(instance_path(buffer, "trace_marker"), text);
}

struct tcmd_error *tcmd_kernel_stack_tracer(enum tcmd_stack_action action, char **ret_text)
{
	cleanup_names struct names lines = {};
	cleanup_buf struct buf text = {};

	TRY(ftrace_require(action == TCMD_STACK_SHOW ? R_OK : W_OK));
	if (!ftrace_exists("stack_trace"))
		return error_new(
			UNSUPPORTED,
			"this kernel lacks the stack tracer: it needs CONFIG_STACK_TRACER");
	if (action == TCMD_STACK_START || action == TCMD_STACK_STOP)
		TRY(ftrace_write(STACK_TRACER_SYSCTL, action == TCMD_STACK_START ? "1" : "0"));
	if (action == TCMD_STACK_RESET)
		TRY(ftrace_write("stack_max_size", "0"));
	buf_printf(&text, "(stack tracer %srunning)\n",
		   ftrace_value_is(STACK_TRACER_SYSCTL, "1") ? "" : "not ");
	TRY(ftrace_read_lines("stack_trace", &lines));
	names_each(line, &lines)
		buf_printf(&text, "%s\n", line);
	*ret_text = buf_take(&text);
	return *ret_text ? NULL : error_nomem();
}

static struct tcmd_error *find_event(const char *pattern, char **ret)
{
	cleanup_names struct names events = {};

	if (strchr(pattern, ':') && ftrace_exists(event_path("", pattern, "format"))) {
		*ret = strdup(pattern);
		return *ret ? NULL : error_nomem();
	}
	TRY(inventory_events(&events));
	names_each(event, &events) {
		if (!str_equal(strchrnul(event, ':') + 1, pattern))
			continue;
		*ret = strdup(event);
		return *ret ? NULL : error_nomem();
	}
	return inventory_unknown_event(&events, pattern);
}

struct tcmd_error *tcmd_kernel_open(const char *buffer, const char *event_name, const char *file,
				    int *ret_fd, char **ret_path)
{
	cleanup_free char *event = NULL;
	cleanup_close int fd = -1;

	TRY(ftrace_require_instance(buffer, R_OK));
	if (event_name)
		TRY(find_event(event_name, &event));

	const char *path =
		event ? event_path(buffer, event, file) : instance_path(buffer, "%s", file);

	if (!ftrace_exists(path))
		return error_new(NOT_FOUND, "this kernel has no tracing file %s", path);
	TRY(ftrace_open(path, O_RDONLY, &fd));
	if (ret_path && asprintf(ret_path, "%s/%s", ftrace_dir(), path) < 0) {
		*ret_path = NULL;
		return error_nomem();
	}
	*ret_fd = take_fd(fd);
	return NULL;
}
