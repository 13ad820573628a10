// SPDX-License-Identifier: MIT
#include "analyze/why/interrupts.h"

#define NET_RX_VECTOR 3

/*
 * A packet for the same machine, by loopback or veth, is delivered in a soft interrupt that its
 * sender raises and then runs. That is the sender's own work, and interrupts nobody.
 */
static void take_raise(struct cpu_signs *signs, const struct task *task, enum context_level level)
{
	const struct task *sender = level == CONTEXT_THREAD  ? task :
				    level == CONTEXT_SOFTIRQ ? signs->sender :
							       NULL;

	signs->has_outside_packets |=
		!sender || (signs->next_sender && signs->next_sender != sender);
	signs->next_sender = sender;
}

static bool is_net_rx(const struct model_event *event)
{
	return record_unsigned(event->record, event->fields->of[ROLE_ID]) == NET_RX_VECTOR;
}

static const char *disk_of(struct model *model, const struct model_event *event)
{
	return model_span_name(
		model,
		&(struct span){ .kind = SPAN_BLOCK,
				.event = event->record->event,
				.id = record_unsigned(event->record, event->fields->of[ROLE_ID]) });
}

void cpu_signs_take(struct cpu_signs *signs, struct model *model, const struct model_event *event)
{
	enum context_level level = context_level_of(event->record->flags);

	if (level < signs->disk_level)
		signs->disk = NULL;
	switch (event->role) {
	case EVENT_ROLE_BLOCK_COMPLETE:
		signs->disk = disk_of(model, event);
		signs->disk_level = level;
		return;
	case EVENT_ROLE_SOFTIRQ_RAISE:
		if (is_net_rx(event))
			take_raise(signs, event->task, level);
		return;
	case EVENT_ROLE_IRQ_ENTRY:
		/* A device may add its packets to a round that has begun, and raise nothing. */
		if (event->fields->of[ROLE_NAME])
			signs->sender = NULL;
		return;
	case EVENT_ROLE_SOFTIRQ_ENTRY:
		if (is_net_rx(event)) {
			signs->sender = signs->has_outside_packets ? NULL : signs->next_sender;
			signs->next_sender = NULL;
			signs->has_outside_packets = false;
		}
		return;
	case EVENT_ROLE_SOFTIRQ_EXIT:
		signs->sender = NULL;
		break;
	case EVENT_ROLE_IRQ_EXIT:
	case EVENT_ROLE_TIMER_EXIT:
	case EVENT_ROLE_SYSCALL_EXIT:
	case EVENT_ROLE_WORK_END:
	case EVENT_ROLE_SWITCH:
		break;
	default:
		return;
	}
	if (level == signs->disk_level)
		signs->disk = NULL;
}

static enum cause cause_of_softirq(const char *name)
{
	if (str_equal(name, "TIMER") || str_equal(name, "HRTIMER"))
		return CAUSE_TIMER;
	if (str_equal(name, "NET_RX") || str_equal(name, "NET_TX"))
		return CAUSE_NETWORK;
	return str_equal(name, "BLOCK") || str_equal(name, "IRQ_POLL") ? CAUSE_DISK :
									 CAUSE_INTERRUPT;
}

static struct origin origin_of_handler(struct model *model, const struct span *handler)
{
	const char *name = model_span_name(model, handler);

	if (handler->kind == SPAN_SOFTIRQ) {
		enum cause cause = cause_of_softirq(name);

		return (struct origin){ cause, cause == CAUSE_INTERRUPT ? name : NULL };
	}
	if (str_equal(name, "local_timer") ||
	    (handler->text && str_equal(handler->text, "arch_timer")))
		return (struct origin){ CAUSE_TIMER };
	return (struct origin){ CAUSE_INTERRUPT, name };
}

struct origin origin_of(const struct cpu_signs *signs, struct model *model,
			const struct wakeup *wakeup, bool is_blocked)
{
	const struct task *task = wakeup->waker;
	const char *disk = signs->disk_level == wakeup->context ? signs->disk : NULL;
	struct span handler, timer, softirq;

	if (disk && is_blocked)
		return (struct origin){ CAUSE_DISK, disk };
	/* An idle task only finishes a wake-up that another CPU began. */
	if (wakeup->context == CONTEXT_THREAD)
		return (struct origin){ task->pid ? CAUSE_TASK : CAUSE_UNKNOWN };
	if (wakeup->context == CONTEXT_SOFTIRQ && signs->sender == task && task->pid)
		return (struct origin){ CAUSE_TASK };

	bool is_soft = wakeup->context == CONTEXT_SOFTIRQ;
	bool has_handler =
		model_open_span(task, wakeup->cpu, is_soft ? SPAN_SOFTIRQ : SPAN_IRQ, &handler);

	if (disk && has_handler)
		return (struct origin){ CAUSE_DISK, disk };
	/* A timer that this interrupt has itself interrupted is not the waker. */
	if (model_open_span(task, wakeup->cpu, SPAN_TIMER, &timer) &&
	    (has_handler ? timer.depth > handler.depth :
			   !model_open_span(task, wakeup->cpu, SPAN_SOFTIRQ, &softirq)))
		return (struct origin){ CAUSE_TIMER,
					timer.id ? model_span_name(model, &timer) : NULL };
	return has_handler ? origin_of_handler(model, &handler) :
			     (struct origin){ CAUSE_INTERRUPT };
}
