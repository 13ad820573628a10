// SPDX-License-Identifier: MIT
#include "event/event.h"

#include <stdlib.h>

#include "event/layout.h"

/* Threads that race here each parse the format, and the first to finish wins. */
const struct event_layout *event_layout_load(const struct tcmd_event *event)
{
	const struct event_layout **slot = &((struct tcmd_event *)event)->layout;
	struct event_layout *parsed = layout_parse(event);
	const struct event_layout *ours = parsed ?: &layout_unavailable, *theirs = NULL;

	if (__atomic_compare_exchange_n(slot, &theirs, ours, false, __ATOMIC_ACQ_REL,
					__ATOMIC_ACQUIRE))
		return ours;
	free(parsed);
	return theirs;
}

unsigned int tcmd_event_id(const struct tcmd_event *event)
{
	return event->id;
}

const char *tcmd_event_name(const struct tcmd_event *event)
{
	return event->name;
}

const char *tcmd_event_system(const struct tcmd_event *event)
{
	return event->system;
}

const struct tcmd_catalog *tcmd_event_catalog(const struct tcmd_event *event)
{
	return event->catalog;
}

const char *tcmd_event_format(const struct tcmd_event *event, size_t *ret_length)
{
	*ret_length = event->format_bytes;
	return event->format;
}

size_t tcmd_event_field_count(const struct tcmd_event *event)
{
	return event_layout(event)->field_count;
}

const struct tcmd_field *tcmd_event_field(const struct tcmd_event *event, size_t index)
{
	const struct event_layout *layout = event_layout(event);

	return index < layout->field_count ? &layout->fields[index] : NULL;
}

const struct tcmd_field *tcmd_event_find_field(const struct tcmd_event *event, const char *name)
{
	return layout_find_field(event_layout(event), name);
}
