/* SPDX-License-Identifier: MIT */
/*
 * syscall_loop COUNT [varied]
 *
 * Calls getppid COUNT times without a pause, and prints the seconds that this took.
 * With "varied" it passes arguments, which the kernel ignores and a trace shows, so
 * that the pages compress about as well as those of real work.
 */
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/util.h"

int main(int argc, char **argv)
{
	long count = argc > 1 ? strtol(argv[1], NULL, 10) : 1;
	uint64_t began_ns = clock_ns(CLOCK_MONOTONIC);

	while (count-- > 0) {
		if (argc > 2)
			syscall(SYS_getppid, random(), random() % 4096, random(), 0L, 0L, 0L);
		else
			getppid();
	}
	printf("%.6f\n", (double)(clock_ns(CLOCK_MONOTONIC) - began_ns) / NS_PER_S);
	return 0;
}
