/* SPDX-License-Identifier: MIT */
/*
 * Tasks for planting a late timer. Each takes NAME, runs on CPU, and has the SCHED_FIFO PRIORITY,
 * or for 0 the normal policy.
 *
 *	realtime tick NAME CPU PRIORITY MS	sleeps that long, again and again
 *	realtime spin NAME CPU PRIORITY MS	computes for that long
 */
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>

#include "base/util.h"

int main(int argc, char **argv)
{
	if (argc != 6)
		return 2;

	struct sched_param param = { (int)strtol(argv[4], NULL, 10) };
	uint64_t length_ns = strtoull(argv[5], NULL, 10) * NS_PER_MS;
	struct timespec length = timespec_from_ns(length_ns);
	cpu_set_t cpus;

	CPU_ZERO(&cpus);
	CPU_SET(strtoul(argv[3], NULL, 10), &cpus);
	if (prctl(PR_SET_NAME, argv[2]) || sched_setaffinity(0, sizeof(cpus), &cpus) ||
	    (param.sched_priority && sched_setscheduler(0, SCHED_FIFO, &param))) {
		perror("realtime");
		return 1;
	}
	while (str_equal(argv[1], "tick"))
		nanosleep(&length, NULL);
	for (uint64_t end_ns = clock_ns(CLOCK_MONOTONIC) + length_ns;
	     clock_ns(CLOCK_MONOTONIC) < end_ns;)
		;
	return 0;
}
