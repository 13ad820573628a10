/* SPDX-License-Identifier: MIT */
/* What may stay of each event and each of its fields. */
#ifndef REDACT_RULES_H
#define REDACT_RULES_H

#include "event/event.h"

enum event_trust {
	TRUST_KEPT, /* the user vouches for it */
	TRUST_KNOWN, /* of a kernel system whose numbers are counts, times, ids and flags */
	TRUST_UNKNOWN, /* any other of the kernel's, or a probe on the kernel */
	TRUST_USER_NAMED, /* likewise, but someone on that machine chose its names */
};

enum field_action {
	ACTION_REMOVE,
	ACTION_COPY,
	/* These apply to each number of the field. */
	ACTION_NUMBER, /* stays, unless it looks like a kernel address */
	ACTION_ARGUMENT, /* of a system call: stays, unless it looks like any address */
	ACTION_OPAQUE, /* could be any data: only 0, 1 and error numbers stay */
	ACTION_ADDRESS,
	ACTION_TEXT_OFFSET, /* a distance from _stext */
	ACTION_PRINTK_FORMAT,
	ACTION_NETWORK_NUMBER,
	/* These apply to the whole. */
	ACTION_NETWORK_BYTES,
	ACTION_TASK_NAME,
	ACTION_CGROUP_PATH,
	ACTION_STRING,
	ACTION_KEPT_STRING,
	ACTION_MARKER,
};

struct field_rule {
	const struct tcmd_field *field;
	enum field_action action;
	char *place; /* "EVENT.FIELD" */
};

struct event_rule {
	enum event_trust trust;
	uint64_t text_start; /* the address of _stext, if a field needs it */
	unsigned int count;
	struct field_rule fields[]; /* those that lie in the record */
};

enum event_trust rules_trust(const struct tcmd_event *event);

/* Return: NULL without memory. */
struct event_rule *event_rule_create(const struct tcmd_event *event, enum event_trust trust);
void event_rule_destroy(struct event_rule *rule);

/* Whether @word matches one of @globs, which have spaces between them. */
bool rules_match(const char *globs, const char *word);

#endif
