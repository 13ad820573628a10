/* SPDX-License-Identifier: MIT */
/*
 * markers COUNT [PAUSE_US [FILE]]
 *
 * Writes "mark 0" to "mark COUNT-1", each once, to trace_marker or FILE. Every
 * CPU takes its turn of 100. With a pause between markers, each also tells the
 * seconds since boot. A marker refused because tracing is off ends it.
 */
#include <fcntl.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/util.h"

#define TURN 100

static void move_to(long cpu)
{
	cpu_set_t set;

	CPU_ZERO(&set);
	CPU_SET(cpu, &set);
	sched_setaffinity(0, sizeof(set), &set);
}

int main(int argc, char **argv)
{
	long count = argc > 1 ? strtol(argv[1], NULL, 10) : 1;
	long pause_us = argc > 2 ? strtol(argv[2], NULL, 10) : 0;
	const char *path = argc > 3 ? argv[3] : "/sys/kernel/tracing/trace_marker";
	long cpus = sysconf(_SC_NPROCESSORS_ONLN);
	int fd = open(path, O_WRONLY | O_CLOEXEC);

	for (long i = 0; i < count; i++) {
		char text[64];
		int length = snprintf(text, sizeof(text), "mark %ld", i);

		if (i % TURN == 0)
			move_to(i / TURN % cpus);
		if (pause_us) {
			usleep((useconds_t)pause_us);
			length += snprintf(text + length, sizeof(text) - (size_t)length, " at %.3f",
					   (double)clock_ns(CLOCK_BOOTTIME) / NS_PER_S);
		}
		if (write(fd, text, (size_t)length) < 0) {
			perror(path);
			return 1;
		}
	}
	return 0;
}
