/* SPDX-License-Identifier: MIT */
/*
 * A parsed rule. It names events and fields but knows no trace. Rules never
 * change once made, and are shared by counting references.
 */
#ifndef EXPR_RULE_H
#define EXPR_RULE_H

#include "base/cleanup.h"
#include "base/vec.h"

#include "expr/lex.h"
#include "expr/pattern.h"

/* These bound the recursion of parsing, binding and matching. */
#define FILTER_MAX_NESTING 100
#define FILTER_MAX_NODES 4096
#define FILTER_MAX_CPUS 8192

/* A term of the expression. TOKEN_NOT has only a left operand; "-x" is "0 - x". */
struct rule_node {
	enum filter_token_kind kind;
	size_t at; /* in the rule's text */
	uint32_t left, right; /* indexes of the operands */
	uint64_t number;
	char *text; /* a name without its suffix, or a string without its quotes */
	size_t length;
	bool as_function; /* a name with the suffix ".function" */
	regex_t *regex; /* of a string that follows =~ or !~ */
	uint8_t *cpus; /* FILTER_MAX_CPUS bits */
};

enum rule_kind {
	RULE_EXPRESSION,
	RULE_PIDS,
	RULE_COMMS,
	/* These limit what the others pass. */
	RULE_PROCESS,
	RULE_CGROUP,
};

struct filter_rule {
	unsigned int references;
	enum rule_kind kind;
	bool exclude;
	bool is_value; /* its expression need be no test */
	char *text;
	VEC(struct event_pattern) events;
	/* Operands precede their operator, so the root is last. Empty without an expression. */
	VEC(struct rule_node) nodes;
	VEC(int32_t) pids;
	VEC(char *) comms;
	int32_t process; /* 0 if the text is its name */
};

static inline bool filter_rule_limits(const struct filter_rule *rule)
{
	return rule->kind == RULE_PROCESS || rule->kind == RULE_CGROUP;
}

struct tcmd_filter {
	VEC(struct filter_rule *) rules;
};

/* Fills in the events and nodes of @rule from its text. */
struct tcmd_error *filter_rule_parse(struct filter_rule *rule);

struct filter_rule *filter_rule_hold(struct filter_rule *rule);
void filter_rule_release(struct filter_rule *rule);
DEFINE_CLEANUP(struct filter_rule *, filter_rule_release)

/* Whether the EVENTS of @rule include @event. A rule about tasks includes them all. */
bool filter_rule_selects(const struct filter_rule *rule, const struct tcmd_event *event);

#endif
