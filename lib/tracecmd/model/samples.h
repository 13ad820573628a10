/* SPDX-License-Identifier: MIT */
/* Stacks as samples: the event that each belongs to, and which of its frames count. */
#ifndef MODEL_SAMPLES_H
#define MODEL_SAMPLES_H

#include "event/event.h"
#include "model/model.h"

struct sample {
	const struct task *task;
	uint64_t ts;
	uint32_t cpu;
	bool is_from_timer; /* and so starts with that timer's own frames */
	bool is_periodic; /* see event_is_sampler() */
};

static inline bool event_is_timer(const struct tcmd_event *event)
{
	return event && event->role == EVENT_ROLE_TIMER_ENTRY &&
	       str_equal(event->name, "hrtimer_expire_entry");
}

/* Whether a stack of @event shows what a timer interrupted, as the profile probe's does. */
static inline bool event_is_sampler(const struct tcmd_event *event)
{
	return event_is_timer(event) || str_equal(event->name, "profile");
}

/* Asks for the stack of the current event, with a struct sample as its tag. */
void sample_await(struct model *model, const struct model_event *event);

/* The index of the innermost frame that is not the sampling timer's own. */
unsigned int sample_first_frame(struct model *model, const struct sample *sample,
				const struct stack *stack);

#endif
