// SPDX-License-Identifier: MIT
#include "options/plan.h"

#include "private/plan_options.h"

struct tcmd_error *plan_args_finish(struct plan_args *args)
{
	return args->plan ? NULL : tcmd_plan_create(&args->plan);
}

void plan_args_deinit(struct plan_args *args)
{
	tcmd_plan_destroy(args->plan);
	*args = (struct plan_args){};
}

struct tcmd_error *plan_args_add(void *context, const struct cli_option *option, const char *value)
{
	enum tcmd_plan_key key = (enum tcmd_plan_key)option->tag;
	struct plan_args *args = context;

	if (key == TCMD_PLAN_BUFFER)
		args->current = NULL;
	if (args->current && key != TCMD_PLAN_ONLY_COMMAND && key != TCMD_PLAN_KEEP)
		return tcmd_plan_add(args->current, key, value);
	return plan_args_finish(args) ?: tcmd_plan_add(args->plan, key, value);
}

#define AS_CLI_OPTION(key, letter, name, value, flags, help) \
	{ letter,                                            \
	  name,                                              \
	  value,                                             \
	  help,                                              \
	  CLI_CALL(plan_args_add),                           \
	  .tag = TCMD_PLAN_##key,                            \
	  .rare = (flags)&PLAN_RARE },

const struct cli_option plan_options[] = { PLAN_OPTIONS(AS_CLI_OPTION){} };
