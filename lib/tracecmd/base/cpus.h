/* SPDX-License-Identifier: MIT */
/* Lists of CPUs such as 0,2-4, and sets of this machine's CPUs. */
#ifndef BASE_CPUS_H
#define BASE_CPUS_H

#include <sched.h>

#include "base/error.h"

/* The most that a kernel can be built for. */
#define CPUS_MAX 8192

struct cpus {
	cpu_set_t bits[CPUS_MAX / CPU_SETSIZE];
};

static inline bool cpus_has(const struct cpus *cpus, size_t cpu)
{
	return CPU_ISSET_S(cpu, sizeof(cpus->bits), cpus->bits);
}

static inline void cpus_add(struct cpus *cpus, size_t cpu)
{
	CPU_SET_S(cpu, sizeof(cpus->bits), cpus->bits);
}

/* The CPUs that a thread, or the caller for 0, may run on. These return false and set errno. */
static inline bool cpus_of_thread(pid_t thread, struct cpus *ret)
{
	return !sched_getaffinity(thread, sizeof(ret->bits), ret->bits);
}

static inline bool cpus_confine_thread(pid_t thread, const struct cpus *cpus)
{
	return !sched_setaffinity(thread, sizeof(cpus->bits), cpus->bits);
}

/* Sets the flag in @listed of each CPU in @list. Numbers from @count up are passed over. */
struct tcmd_error *cpus_parse_list(const char *list, uint8_t *listed, size_t count);

/* The same for one of the kernel's lists, such as "online". One that it lacks is empty. */
void cpus_read_list(const char *name, uint8_t listed[CPUS_MAX]);

#endif
