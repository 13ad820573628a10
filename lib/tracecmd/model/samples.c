// SPDX-License-Identifier: MIT
#include "model/samples.h"

struct sample *sample_slot(struct map *slots, struct arena *arena, const struct model_event *event)
{
	const struct tcmd_record *record = event->record;
	struct sample *sample = tag_slot(slots, arena, event, sizeof(*sample));

	if (sample)
		*sample = (struct sample){ event->task, record->ts, record->cpu,
					   event_is_timer(event), event_is_sampler(event) };
	return sample;
}

static bool is_interrupt_entry(const char *function)
{
	return strstr(function, "apic_timer_interrupt") ||
	       str_has_prefix(function, "el1h_64_irq") || str_has_prefix(function, "el0t_64_irq");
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
