// SPDX-License-Identifier: MIT
#include "output/print/plan.h"

#include <stdio.h>

void plan_print_program(const struct plan *plan, const struct print_run *run, struct buf *out)
{
	program_run(plan->program, run, out);
}

bool plan_use(struct plan *plan, const struct tcmd_event *event, plan_print_fn *print,
	      const char *names)
{
	for (size_t i = 0; *names && i < PLAN_MAX_FIELDS; i++) {
		bool optional = *names == '?';
		size_t length = strcspn(names += optional, " ");
		char name[32];

		(void)snprintf(name, sizeof(name), "%.*s", (int)length, names);
		plan->fields[i] = tcmd_event_find_field(event, name);
		if (!plan->fields[i] && !optional)
			return false;
		names += length + (names[length] == ' ');
	}
	plan->print = print;
	return true;
}

bool plan_compile(struct plan *plan, struct compilation *job, const char *text)
{
	const struct program *program = compile_format(job, text);

	if (program) {
		plan->program = program;
		plan->print = plan_print_program;
	}
	return program;
}
