// SPDX-License-Identifier: MIT
/*
 * Finding buffers that others are using. A recorder marks its buffers with flock()
 * on their directories, which every user and container sees and which ends with
 * the process. Other tools show only by what they have switched on.
 */
#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>

#include "tracefs/inventory.h"
#include "tracefs/persistent.h"
#include "tracefs/setup.h"

struct tcmd_error *claim_instance(const char *instance, int *ret_fd)
{
	cleanup_close int fd = -1;

	TRY(ftrace_open(instance_path(instance, "."), O_RDONLY | O_DIRECTORY, &fd));
	if (flock(fd, LOCK_EX | LOCK_NB) < 0 && errno == EWOULDBLOCK)
		return error_new(BUSY, "another trace-cmd is recording it");
	*ret_fd = take_fd(fd);
	return NULL;
}

/* Recent kernels let only one reader at a time open the pipe. Older ones do not tell. */
static bool has_reader(const char *instance)
{
	cleanup_close int fd = -1;
	cleanup_error struct tcmd_error *err =
		ftrace_open(instance_path(instance, "trace_pipe"), O_RDONLY | O_NONBLOCK, &fd);

	return err && tcmd_error_errno(err) == EBUSY;
}

static struct tcmd_error *check_no_triggers(const char *instance, const struct names *events)
{
	cleanup_names struct names filters = {}, triggers = {};

	TRY(ftrace_read_lines(instance_path(instance, "set_ftrace_filter"), &filters));
	names_each(filter, &filters)
		if (change_is_function_trigger(filter))
			return error_new(BUSY, "the trigger %s is set", filter);
	names_each(event, events) {
		TRY(ftrace_read_lines(event_path(instance, event, "trigger"), &triggers));
		if (triggers.count)
			return error_new(BUSY, "%s has a trigger", event);
	}
	return NULL;
}

/* A BUSY error that says what is running in @target's buffer, if anything is. */
static struct tcmd_error *check_idle(const struct session *session, const struct target *target)
{
	const char *instance = target->instance;
	cleanup_names struct names events = {};
	cleanup_free char *tracer = NULL;

	TRY(ftrace_read_value(instance_path(instance, "current_tracer"), &tracer));
	/* This lists the events that only have triggers too. */
	TRY(ftrace_read_lines(instance_path(instance, "set_event"), &events));

	/* What `stop` and `extract` leave: a set-up that collects nothing and holds nothing. */
	bool spent = ftrace_value_is(instance_path(instance, "tracing_on"), "0") &&
		     !inventory_is_latency_tracer(tracer) && !target_holds_events(session, target);

	if (!spent && !str_equal(tracer, "nop"))
		return error_new(BUSY, "the %s tracer is set", tracer);
	if (!spent && events.count)
		return error_new(BUSY, "%s%s enabled", events.at[0],
				 events.count > 1 ? " and other events are" : " is");
	TRY(names_add(&events, MARKER_EVENT));
	TRY(check_no_triggers(instance, &events));
	return has_reader(instance) ? error_new(BUSY, "someone is reading its trace_pipe") : NULL;
}

static struct tcmd_error *use_stand_in(struct session *session, struct target *target,
				       const char *reason)
{
	free(take_ptr(target->instance));
	close_at_exit(&target->claim_fd);
	target->claim_fd = -1;
	target->busy_reason = strdup(reason);
	for (size_t serial = (size_t)(target - session->targets.items) + 1;;
	     serial += session->targets.count) {
		char name[64];

		snprintf(name, sizeof(name), "tracereel-%d-%zu", getpid(), serial);
		if (ftrace_exists(instance_path(name, "tracing_on")))
			continue;
		target->instance = strdup(name);
		return target->instance && target->busy_reason ? NULL : error_nomem();
	}
}

struct tcmd_error *session_claim(struct session *session, struct target *target)
{
	const struct tcmd_plan *plan = session->plan;
	enum session_mode mode = session->opts.mode;
	bool may_move = mode == SESSION_RECORD && !plan->force && !plan->on_top;

	if (mode == SESSION_EXTRACT)
		TRY(ftrace_require_instance(target->instance, W_OK));
	else if (!plan->force)
		TRY(persistent_check_saved(target->instance));
	if (mode == SESSION_SET || !ftrace_exists(instance_path(target->instance, "tracing_on")))
		return NULL;

	cleanup_error struct tcmd_error *err = claim_instance(target->instance, &target->claim_fd);

	if (!err && may_move)
		err = check_idle(session, target);
	if (!err || tcmd_error_kind(err) != TCMD_ERROR_BUSY)
		return take_ptr(err);
	if (may_move)
		return use_stand_in(session, target, tcmd_error_message(err));
	/* Two readers of one buffer would each get a part, so no force helps them. */
	if (mode == SESSION_START && plan->force)
		return NULL;
	if (*target->instance)
		return error_wrap(take_ptr(err), "the buffer '%s' is in use", target->instance);
	return error_wrap(take_ptr(err), "the top buffer is in use");
}
