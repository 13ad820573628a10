// SPDX-License-Identifier: MIT
#include "tracefs/empty.h"

#include "base/cpus.h"
#include "base/util.h"
#include "tracefs/ftrace.h"

/* The two times are the only statistics that an empty buffer does not give as 0. */
static bool counts_anything(const struct names *stats)
{
	names_each(line, stats) {
		if (!strstr(line, " ts:") && strpbrk(line, "123456789"))
			return true;
	}
	return false;
}

/* Emptying waits for a grace period, and a virtual machine may have hundreds of absent CPUs. */
static struct tcmd_error *empty_if_used(const char *instance, unsigned int cpu)
{
	cleanup_names struct names stats = {};

	TRY(ftrace_read_lines(instance_path(instance, "per_cpu/cpu%u/stats", cpu), &stats));
	if (!counts_anything(&stats))
		return NULL;
	return ftrace_write(instance_path(instance, "per_cpu/cpu%u/trace", cpu), "");
}

struct tcmd_error *empty_buffers(const char *instance)
{
	uint8_t online[CPUS_MAX] = {};
	unsigned int count;

	/* This reaches only the CPUs that are online. */
	TRY(ftrace_write(instance_path(instance, "trace"), ""));
	TRY(ftrace_count_cpus(&count));
	cpus_read_list("online", online);
	for (unsigned int cpu = 0; cpu < MIN(count, CPUS_MAX); cpu++) {
		if (!online[cpu])
			TRY(empty_if_used(instance, cpu));
	}
	return NULL;
}
