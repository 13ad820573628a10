/* SPDX-License-Identifier: MIT */
/* The inside of a redactor. */
#ifndef REDACT_STATE_H
#define REDACT_STATE_H

#include "redact/redactor.h"
#include "redact/relocation.h"
#include "redact/rules.h"
#include "redact/stand_ins.h"

/* In a redacted file: the patterns of the events that were kept, each ending with a NUL. */
#define REDACTED_TAG "redacted"

struct redactor {
	const char *const *keep;
	struct findings *findings;
	struct stand_ins stand_ins;
	struct relocation relocation;
	struct map rules; /* from an event's address to its rule */
	bool occurs[EVENT_MAX_ID + 1];
	struct buf record, text;
};

/* Return: NULL without memory. */
const struct event_rule *redactor_rule(struct redactor *redactor, const struct tcmd_event *event);

/*
 * Chooses whether what follows counts as findings: of a file that is already redacted, only the
 * events that were kept do. @event is NULL for metadata.
 */
void redactor_choose_findings(struct redactor *redactor, const struct tcmd_catalog *catalog,
			      const struct tcmd_event *event);

#endif
