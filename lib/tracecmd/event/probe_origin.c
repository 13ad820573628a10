/* SPDX-License-Identifier: MIT */
#include "event/probe_origin.h"

#include <stdlib.h>

#include "base/util.h"
#include "event/catalog.h"
#include "trace-dat/meta/meta.h"

bool probe_origin_is(const struct tcmd_event *event, const char *spec)
{
	const struct dat_span *blob = dat_meta_blob(event->catalog->meta, PROBE_ORIGIN_TAG);

	for (const char *line = blob ? blob->data : ""; *line;) {
		const char *end = strchrnul(line, '\n');
		char *text;

		if (strtoul(line, &text, 10) == event->id && *text++ == ' ' &&
		    str_has_prefix(text, spec) && strchr("( \n", text[strlen(spec)]))
			return true;
		line = end + (*end == '\n');
	}
	return false;
}
