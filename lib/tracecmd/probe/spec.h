/* SPDX-License-Identifier: MIT */
/* The syntax of a probe: DESCRIPTION[(ARGUMENT, ...)] [stack] [ustack] [if PREDICATE] */
#ifndef PROBE_SPEC_H
#define PROBE_SPEC_H

#include "base/error.h"
#include "tracefs/names.h"

enum provider {
	PROVIDER_TRACEPOINT,
	PROVIDER_SYSCALL,
	PROVIDER_KPROBE,
	PROVIDER_UPROBE,
	PROVIDER_USDT,
	PROVIDER_PROFILE,
	PROVIDER_COUNT,
};

extern const char *const provider_names[PROVIDER_COUNT];

#define PROBE_ALL_CLASSES (~0u) /* the calls that are in none too */

struct probe_spec {
	char *text;
	enum provider provider;
	const char *scope; /* a tracepoint's system or the file of a probe in a program */
	const char *function; /* a glob; for a tracepoint, of events; for USDT, of PROVIDER:NAME */
	unsigned int classes; /* of system calls, if the function names some: enum syscall_class */
	bool at_entry, at_return;
	bool edge_named; /* the description says which */
	uint64_t period_ns; /* of a profile */

	bool has_arguments; /* a list was given, if only an empty one */
	struct names arguments;
	bool stack, user_stack;
	const char *predicate; /* NULL: none */

	struct names parts; /* of the description */
};

struct tcmd_error *probe_spec_parse(const char *text, struct probe_spec *spec);
void probe_spec_deinit(struct probe_spec *spec);
#define cleanup_probe_spec __attribute__((cleanup(probe_spec_deinit)))

static inline bool provider_has_file(enum provider provider)
{
	return provider == PROVIDER_UPROBE || provider == PROVIDER_USDT;
}

static inline bool is_glob(const char *pattern)
{
	return pattern[__builtin_strcspn(pattern, "*?[")];
}

#endif
