/* SPDX-License-Identifier: MIT */
#include "event/probe_origin.h"

#include <stdlib.h>

#include "base/util.h"
#include "event/catalog.h"
#include "trace-dat/meta/meta.h"

/* Steps through @event's probes, from *@at = 0. Return: NULL after the last. */
static const char *next_spec(const struct tcmd_event *event, size_t *at)
{
	const struct dat_span *blob = dat_meta_blob(event->catalog->meta, PROBE_ORIGIN_TAG);

	while (blob && blob->data[*at]) {
		const char *line = blob->data + *at, *end = strchrnul(line, '\n');
		char *text;

		*at = (size_t)(end - blob->data) + (*end == '\n');
		if (strtoul(line, &text, 10) == event->id && *text == ' ')
			return text + 1;
	}
	return NULL;
}

struct field_span probe_origin_of(const struct tcmd_event *event)
{
	const char *spec = next_spec(event, &(size_t){ 0 }) ?: "";

	return (struct field_span){ spec, strcspn(spec, "\n") };
}

bool probe_origin_is(const struct tcmd_event *event, const char *spec)
{
	size_t at = 0;

	for (const char *text; (text = next_spec(event, &at));) {
		if (str_has_prefix(text, spec) && strchr("( \n", text[strlen(spec)]))
			return true;
	}
	return false;
}
