// SPDX-License-Identifier: MIT
#include "event/span_edges.h"

#include <stdio.h>

#include "base/util.h"

static const struct {
	const char *start, *end;
} words[] = {
	{ "enter", "exit" }, { "entry", "exit" },   { "entry", "return" }, { "start", "end" },
	{ "begin", "end" },  { "start", "finish" }, { "start", "done" },   { "issue", "complete" },
};

/* Where @word stands in @name as a whole word, or NULL. */
static const char *find_word(const char *name, const char *word)
{
	size_t length = strlen(word);

	for (const char *at = name; (at = strstr(at, word)); at++) {
		if ((at == name || at[-1] == '_') && (!at[length] || at[length] == '_'))
			return at;
	}
	return NULL;
}

/* The event whose name is @event's with @word replaced by @other, or NULL. */
static const struct tcmd_event *partner(const struct tcmd_event *event, const char *word,
					const char *other)
{
	const char *at = find_word(event->name, word);
	char name[256];

	if (!at)
		return NULL;
	snprintf(name, sizeof(name), "%.*s%s%s", (int)(at - event->name), event->name, other,
		 at + strlen(word));
	return catalog_event_by_name(event->catalog, event->system, name);
}

const struct tcmd_event *span_end_of(const struct tcmd_event *start)
{
	const struct tcmd_event *end = NULL;

	for (size_t i = 0; i < ARRAY_SIZE(words) && !end; i++)
		end = partner(start, words[i].start, words[i].end);
	return end;
}

enum span_edge span_edge_of(const struct tcmd_event *event)
{
	/* A file may hold the format of only one half of these pairs. */
	if (str_has_prefix(event->name, "sys_enter") || tcmd_event_find_field(event, "__probe_ip"))
		return SPAN_EDGE_START;
	if (str_has_prefix(event->name, "sys_exit") ||
	    tcmd_event_find_field(event, "__probe_ret_ip"))
		return SPAN_EDGE_END;
	if (span_end_of(event))
		return SPAN_EDGE_START;
	for (size_t i = 0; i < ARRAY_SIZE(words); i++) {
		if (partner(event, words[i].end, words[i].start))
			return SPAN_EDGE_END;
	}
	return SPAN_EDGE_NONE;
}
