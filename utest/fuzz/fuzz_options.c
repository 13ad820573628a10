// SPDX-License-Identifier: MIT
/* The input is the value of an option, for each of the parsers that have no target of their own. */
#include "fuzz/fuzz.h"

#include <tracereel/filter.h>

#include "analyze/diff/check.h"
#include "analyze/latency/conditions.h"
#include "base/cleanup.h"
#include "base/cpus.h"
#include "probe/spec.h"
#include "tracefs/plan.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	cleanup_free char *text = strndup((const char *)data, size);
	cleanup_with(tcmd_plan_destroy) struct tcmd_plan *plan = NULL;
	cleanup_probe_spec struct probe_spec spec = {};
	struct conditions conditions = {};
	struct tcmd_filter *filter;
	struct check check = {};
	uint8_t cpus[100] = {};

	if (!text || tcmd_plan_create(&plan) || tcmd_filter_create(&filter))
		abort();
	tcmd_error_destroy(conditions_parse(&conditions, (const char *const[]){ text, NULL }));
	conditions_deinit(&conditions);
	tcmd_error_destroy(check_parse(text, size & 1, &check));
	free(check.name);
	tcmd_error_destroy(probe_spec_parse(text, &spec));
	tcmd_error_destroy(cpus_parse_list(text, cpus, sizeof(cpus)));
	tcmd_error_destroy(tcmd_filter_add_process(filter, text));
	tcmd_error_destroy(tcmd_filter_add_cgroup(filter, text));
	tcmd_filter_destroy(filter);
	for (enum tcmd_plan_key key = TCMD_PLAN_BUFFER; key <= TCMD_PLAN_PURPOSE; key++)
		tcmd_error_destroy(tcmd_plan_add(plan, key, text));
	return 0;
}
