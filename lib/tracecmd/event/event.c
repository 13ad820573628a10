// SPDX-License-Identifier: MIT
#include "event/event.h"

#include <stdlib.h>

#include "base/util.h"
#include "event/catalog.h"
#include "event/layout.h"

/* A process holds equal formats once, so their addresses tell. */
static bool is_layout_of(struct shared *shared, const void *wanted)
{
	const struct event_layout *layout = container_of(shared, struct event_layout, shared);
	const struct tcmd_event *event = wanted;

	return layout->format == event->format && layout->system == event->system &&
	       layout->long_bytes == event->catalog->long_bytes &&
	       layout->swapped == event->catalog->swapped;
}

static const struct event_layout *hold_layout(const struct tcmd_event *event)
{
	struct shared *known = shared_find((uintptr_t)event->format, is_layout_of, event);
	struct event_layout *layout =
		known ? container_of(known, struct event_layout, shared) : layout_parse(event);

	if (known || !layout)
		return layout ?: &layout_unavailable;
	layout->shared = SHARED_INIT;
	layout->format = event->format;
	layout->system = event->system;
	layout->long_bytes = event->catalog->long_bytes;
	layout->swapped = event->catalog->swapped;
	shared_offer(&layout->shared, (uintptr_t)event->format, is_layout_of);
	return layout;
}

void event_layout_release(const struct event_layout *layout)
{
	struct event_layout *own = (struct event_layout *)layout;

	if (own && own != &layout_unavailable && shared_drop(&own->shared))
		free(own);
}

/* Threads that race here each parse the format, and the first to finish wins. */
const struct event_layout *event_layout_load(const struct tcmd_event *event)
{
	const struct event_layout **slot = &((struct tcmd_event *)event)->layout;
	const struct event_layout *ours = hold_layout(event), *theirs = NULL;

	if (__atomic_compare_exchange_n(slot, &theirs, ours, false, __ATOMIC_ACQ_REL,
					__ATOMIC_ACQUIRE))
		return ours;
	event_layout_release(ours);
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
