/* SPDX-License-Identifier: MIT */
/* A perf event on one CPU, and the reading of its buffer. Its times are on CLOCK_MONOTONIC. */
#ifndef RECORD_PERF_RING_H
#define RECORD_PERF_RING_H

#include <linux/perf_event.h>

#include "base/error.h"

/* Room for any record, whose size is 16 bits. */
#define PERF_RECORD_WORDS (UINT16_MAX / sizeof(uint64_t) + 1)

/* All zero stands for a CPU that is offline, and is always empty. */
struct perf_ring {
	struct perf_event_mmap_page *control;
	size_t bytes;
	uint64_t mark;
	int fd;
};

/* @bytes is a power of two, and at least a page. Each @wake_bytes give @epoll_fd an event of 0. */
struct tcmd_error *perf_ring_open(struct perf_event_attr attr, unsigned int cpu, size_t bytes,
				  uint32_t wake_bytes, int epoll_fd, struct perf_ring *ret);
void perf_ring_close(struct perf_ring *ring);

/* Makes all that the kernel has written so far available to perf_ring_take(). */
void perf_ring_mark(struct perf_ring *ring);

/* Moves the next record to @to, of PERF_RECORD_WORDS. Return: false at the mark. */
bool perf_ring_take(struct perf_ring *ring, void *to);

#endif
