// SPDX-License-Identifier: MIT
/* What a plan must trace for a profile to be drawn from it. */
#include "base/list.h"
#include "tracefs/ftrace.h"
#include "tracefs/inventory.h"
#include "tracefs/plan.h"

static const struct {
	const char *event;
	const char *trigger;
} profile_events[] = {
	{ "sched:sched_switch", "stacktrace" },
	{ "sched:sched_wakeup", "stacktrace" },
	{ "sched:sched_process_exec" },
	{ "exceptions:page_fault_user" },
	{ "irq:irq_handler_entry" },
	{ "irq:irq_handler_exit" },
	{ "irq:softirq_raise" },
	{ "irq:softirq_entry" },
	{ "irq:softirq_exit" },
	{ "raw_syscalls:sys_enter" },
	{ "raw_syscalls:sys_exit" },
};

/* @trigger may be NULL. */
static struct tcmd_error *add_event(struct tcmd_plan *plan, const char *event, const char *trigger)
{
	TRY(tcmd_plan_add(plan, TCMD_PLAN_BUFFER, ""));
	TRY(tcmd_plan_add(plan, TCMD_PLAN_EVENT, event));
	return trigger ? tcmd_plan_add(plan, TCMD_PLAN_TRIGGER, trigger) : NULL;
}

static struct tcmd_error *add_profile(struct tcmd_plan *plan)
{
	TRY(ftrace_require(W_OK));
	for (size_t i = 0; i < ARRAY_SIZE(profile_events); i++) {
		if (ftrace_exists(event_path("", profile_events[i].event, "enable")))
			TRY(add_event(plan, profile_events[i].event, profile_events[i].trigger));
	}

	cleanup_error struct tcmd_error *no_graph = inventory_check_tracer("", "function_graph");

	if (plan->buffers[0].tracer || no_graph)
		return NULL;
	TRY(tcmd_plan_add(plan, TCMD_PLAN_TRACER, "function_graph"));
	return plan->buffers[0].graph_depth ? NULL :
					      tcmd_plan_add(plan, TCMD_PLAN_GRAPH_DEPTH, "1");
}

/* START,MATCH[,PID]/END,MATCH[,FLAGS], where the flag s asks for the start's stack. */
static struct tcmd_error *add_hook(struct tcmd_plan *plan, const char *hook)
{
	cleanup_names struct names halves = {}, start = {}, end = {};

	TRY(names_split(&halves, hook, "/"));
	if (halves.count == 2) {
		TRY(names_split(&start, halves.at[0], "," LIST_BLANKS));
		TRY(names_split(&end, halves.at[1], "," LIST_BLANKS));
	}
	if (start.count < 2 || start.count > 3 || end.count < 2 || end.count > 3)
		return error_new(INVALID,
				 "the hook '%s' is not START,FIELD[,PID]/END,FIELD[,FLAGS]", hook);

	bool stack = end.count == 3 && strpbrk(end.at[2], "sS");

	TRY(add_event(plan, start.at[0], stack ? "stacktrace" : NULL));
	return add_event(plan, end.at[0], NULL);
}

struct tcmd_error *plan_add_profile(struct tcmd_plan *plan, bool standard, const char *const *hooks)
{
	if (standard)
		TRY(add_profile(plan));
	for (const char *const *hook = hooks; hook && *hook; hook++)
		TRY(add_hook(plan, *hook));
	return NULL;
}
