/* SPDX-License-Identifier: MIT */
/* An expression of the filter language that gives a value, and is no test. */
#ifndef EXPR_VALUE_H
#define EXPR_VALUE_H

#include "expr/program.h"

/* An expression, bound to one event. */
struct bound_value {
	enum operand_type type;
	uint32_t op;
};

/*
 * Parses "EVENTS: EXPRESSION", and checks it against the traces as filter_check() would.
 * Release *@ret with filter_rule_release().
 */
struct tcmd_error *value_parse(const char *text, const struct tcmd_catalog *const *catalogs,
			       size_t count, struct filter_rule **ret);

/* The op is for filter_run(), or by its type for filter_run_text(). */
struct bound_value filter_bind_value(struct filter_binder *binder, const struct tcmd_event *event);

/* Empty for an address that points to nothing known. */
struct field_span filter_run_text(const struct filter_program *program, const struct filter_op *op,
				  const struct tcmd_record *record);

#endif
