/* SPDX-License-Identifier: MIT */
#include "record/condition_events.h"

#include "base/list.h"
#include "tracefs/ftrace.h"
#include "tracefs/inventory.h"

#define SCHEDULER "sched:sched_switch,sched:sched_waking,sched:sched_wakeup,sched:sched_wakeup_new"
#define HARD_INTERRUPTS "irq:irq_handler_*,irq_vectors:*_entry,irq_vectors:*_exit,ipi:ipi_e*"
#define SOFT_INTERRUPTS "irq:softirq_entry,irq:softirq_exit"
#define INTERRUPTS HARD_INTERRUPTS "," SOFT_INTERRUPTS

/* Those that the kernel lacks are left out. */
static const char *const events_of[LATENCY_KINDS] = {
	[LATENCY_WAKEUP] = SCHEDULER,
	[LATENCY_SYSCALL] = SCHEDULER ",raw_syscalls",
	[LATENCY_IRQ] = HARD_INTERRUPTS,
	[LATENCY_SOFTIRQ] = SCHEDULER "," INTERRUPTS,
	[LATENCY_BLOCK] = "block:block_getrq,block:block_rq_*",
	[LATENCY_TIMER] = SCHEDULER "," INTERRUPTS ",timer:hrtimer_start,timer:hrtimer_expire_*",
	[LATENCY_FUNCTION] = SCHEDULER,
	[LATENCY_MARKER] = SCHEDULER,
	[LATENCY_WORKQUEUE] = SCHEDULER ",workqueue:workqueue_execute_*",
	[LATENCY_PAIR] = SCHEDULER,
};

static bool selects_any(const char *pattern, const struct names *known)
{
	names_each(event, known) {
		if (inventory_event_matches(pattern, event))
			return true;
	}
	return false;
}

/* What selects nothing may be a marker or a probe, and is checked against the recording later. */
static struct tcmd_error *add_events(struct tcmd_plan *plan, const struct names *known,
				     const char *list, size_t length)
{
	cleanup_free char *copy = strndup(list, length);

	if (!copy)
		return error_nomem();
	for (char *slash; (slash = strchr(copy, '/'));)
		*slash = ':';
	for (char *rest = copy, *pattern; (pattern = list_next(&rest, ","));) {
		if (selects_any(pattern, known))
			TRY(tcmd_plan_add(plan, TCMD_PLAN_EVENT, pattern));
	}
	return NULL;
}

static struct tcmd_error *add_graph(struct tcmd_plan *plan, const struct condition *condition,
				    const char *tracer)
{
	if (tracer && str_equal(tracer, "function_graph"))
		return NULL;
	if (tracer || !condition->name)
		return error_new(INVALID, "name the function, as in function:vfs_read, or add "
					  "-p function_graph; no other tracer times calls");
	TRY(tcmd_plan_add(plan, TCMD_PLAN_TRACER, "function_graph"));
	return tcmd_plan_add(plan, TCMD_PLAN_GRAPH_FUNCTION, condition->name);
}

/* @tracer is the one that the user chose, or NULL. */
static struct tcmd_error *add_condition(struct tcmd_plan *plan, const struct names *known,
					const struct condition *condition, const char *tracer)
{
	if (condition->is_event)
		return add_events(plan, known, condition->text, strcspn(condition->text, ":"));
	if (condition->kind == LATENCY_TIMER && tracer &&
	    (str_equal(tracer, "timerlat") || str_equal(tracer, "osnoise")))
		return add_events(plan, known, "osnoise", SIZE_MAX);
	if (condition->kind == LATENCY_FUNCTION)
		TRY(add_graph(plan, condition, tracer));
	return add_events(plan, known, events_of[condition->kind], SIZE_MAX);
}

struct tcmd_error *plan_add_conditions(struct tcmd_plan *plan, const struct conditions *conditions,
				       bool has_pairs)
{
	const struct plan_buffer *buffer = &plan->buffers[plan->current];
	const char *tracer = buffer->tracer;
	cleanup_names struct names known = {};

	if (!conditions->all.count)
		return NULL;
	TRY(ftrace_require(W_OK));
	TRY(inventory_events(&known));
	/* Naming the buffer again ends any -v. */
	TRY(tcmd_plan_add(plan, TCMD_PLAN_BUFFER, buffer->name));
	vec_for_each(condition, &conditions->all) {
		bool lacks_pair =
			!condition->is_event && condition->kind == LATENCY_PAIR && !has_pairs;

		TRY(error_wrap(lacks_pair ? error_new(INVALID, "name the two events with --pair") :
					    add_condition(plan, &known, condition, tracer),
			       "--stop-on '%s'", condition->text));
	}
	return NULL;
}
