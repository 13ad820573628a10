/* SPDX-License-Identifier: MIT */
#include "record/placement.h"

#include <sys/syscall.h>

#include "base/cleanup.h"

/* Return: whether the thread was moved. */
static bool avoid_reserved_cpus(const struct cpus *allowed)
{
	uint8_t reserved[CPUS_MAX] = {};
	struct cpus ordinary = {}, ordinary_allowed = {};
	bool allows_reserved = false;

	cpus_read_list("isolated", reserved);
	cpus_read_list("nohz_full", reserved);
	for (size_t cpu = 0; cpu < CPUS_MAX; cpu++) {
		allows_reserved |= reserved[cpu] && cpus_has(allowed, cpu);
		if (!reserved[cpu])
			cpus_add(&ordinary, cpu);
		if (!reserved[cpu] && cpus_has(allowed, cpu))
			cpus_add(&ordinary_allowed, cpu);
	}
	/* Whoever starts us on reserved CPUs alone means them for the command. */
	return allows_reserved &&
	       (cpus_confine_thread(0, &ordinary_allowed) || cpus_confine_thread(0, &ordinary));
}

static struct tcmd_error *confine_to_list(const char *list)
{
	uint8_t listed[CPUS_MAX] = {};
	struct cpus cpus = {};

	TRY(cpus_parse_list(list, listed, CPUS_MAX));
	for (size_t cpu = 0; cpu < CPUS_MAX; cpu++) {
		if (listed[cpu])
			cpus_add(&cpus, cpu);
	}
	if (cpus_confine_thread(0, &cpus))
		return NULL;
	if (errno == EINVAL)
		return error_new(
			INVALID,
			"the recorder cannot run on CPU %s: none of those is online and allowed",
			list);
	return error_from_errno(errno, "move the recorder to CPU %s", list);
}

struct tcmd_error *placement_enter(struct placement *placement, const char *list)
{
	if (!cpus_of_thread(0, &placement->before))
		return list ? error_from_errno(errno, "find the recorder's CPUs") : NULL;
	if (list)
		TRY(confine_to_list(list));
	if (list || avoid_reserved_cpus(&placement->before))
		placement->thread = (pid_t)syscall(SYS_gettid);
	return NULL;
}

void placement_leave(struct placement *placement)
{
	/* A thread that has ended may have left its id to a stranger. */
	if (placement->thread && !syscall(SYS_tgkill, getpid(), placement->thread, 0))
		cpus_confine_thread(placement->thread, &placement->before);
	placement->thread = 0;
}
