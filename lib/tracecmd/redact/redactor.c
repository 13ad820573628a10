// SPDX-License-Identifier: MIT
#include <fnmatch.h>
#include <stdio.h>

#include "base/error.h"
#include "cursor/reader.h"
#include "redact/state.h"
#include "trace-dat/meta/meta.h"

struct tcmd_error *redactor_create(const char *const *keep, struct findings *findings,
				   struct redactor **ret)
{
	struct redactor *redactor = calloc(1, sizeof(*redactor));

	if (!redactor)
		return error_nomem();
	redactor->keep = keep;
	redactor->findings = findings;
	*ret = redactor;
	return NULL;
}

void redactor_destroy(struct redactor *redactor)
{
	if (!redactor)
		return;
	map_for_each(entry, &redactor->rules)
		event_rule_destroy(entry->ptr);
	map_deinit(&redactor->rules);
	stand_ins_deinit(&redactor->stand_ins);
	relocation_deinit(&redactor->relocation);
	buf_deinit(&redactor->record);
	buf_deinit(&redactor->text);
	free(redactor);
}

void redactor_expect_event(struct redactor *redactor, uint16_t id)
{
	redactor->occurs[id] = true;
}

const struct tcmd_catalog *redactor_scope(const struct tcmd_reader *reader, size_t scope)
{
	if (scope > reader->origins.count)
		return NULL;
	return scope ? reader->origin_catalogs[scope - 1] : reader->catalog;
}

bool redactor_pattern_matches(const char *pattern, const struct tcmd_event *event)
{
	char both[256];

	snprintf(both, sizeof(both), "%s:%s", event->system, event->name);
	if (strchr(pattern, ':'))
		return !fnmatch(pattern, both, 0);
	return !fnmatch(pattern, event->system, 0) || !fnmatch(pattern, event->name, 0);
}

static bool is_kept(const struct redactor *redactor, const struct tcmd_event *event)
{
	for (const char *const *pattern = redactor->keep; pattern && *pattern; pattern++) {
		if (redactor_pattern_matches(*pattern, event))
			return true;
	}
	return false;
}

const struct event_rule *redactor_rule(struct redactor *redactor, const struct tcmd_event *event)
{
	struct map_entry *entry = map_put(&redactor->rules, (uintptr_t)event);

	if (entry && !entry->ptr)
		entry->ptr = event_rule_create(
			event, is_kept(redactor, event) ? TRUST_KEPT : rules_trust(event));
	return entry ? entry->ptr : NULL;
}

void redactor_choose_findings(struct redactor *redactor, const struct tcmd_catalog *catalog,
			      const struct tcmd_event *event)
{
	const struct dat_span *kept =
		redactor->findings ? dat_meta_blob(catalog->meta, REDACTED_TAG) : NULL;
	bool counts = !kept;

	for (size_t at = 0; kept && event && at < kept->size; at += strlen(kept->data + at) + 1)
		counts |= redactor_pattern_matches(kept->data + at, event);
	redactor->stand_ins.findings = counts ? redactor->findings : NULL;
}

struct tcmd_error *redactor_add_symbols(struct redactor *redactor, struct dat_meta *meta)
{
	return redactor->stand_ins.failed ? error_nomem() :
					    relocation_store(&redactor->relocation, meta);
}
