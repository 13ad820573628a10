// SPDX-License-Identifier: MIT
#include "model/samples.h"
#include "event/arch.h"

_Static_assert(sizeof(struct sample) <= MODEL_TAG_BYTES, "a sample is a tag");

void sample_await(struct model *model, const struct model_event *event)
{
	struct sample *sample = model_make_tag(model);

	if (sample)
		*sample =
			(struct sample){ event->task, event->record->ts, event->record->cpu,
					 event_is_timer(event->record->event), event->is_sampler };
}

static bool is_interrupt_entry(const char *function)
{
	for (size_t i = 0; i < TIMER_INTERRUPT_ENTRIES; i++) {
		if (strstr(function, timer_interrupt_entries[i]))
			return true;
	}
	return false;
}

unsigned int sample_first_frame(struct model *model, const struct sample *sample,
				const struct stack *stack)
{
	for (unsigned int i = stack->kernel_count; sample->is_from_timer && i; i--) {
		if (is_interrupt_entry(model_frame_name(model, stack, i - 1)))
			return i;
	}
	return 0;
}
