/* SPDX-License-Identifier: MIT */
/*
 * A log of what every task and CPU did. A wait is explained backwards from its end, when its waker
 * is known at last, so nothing can be dropped before. The newest entries stay in memory, and older
 * ones go to a temporary file.
 */
#ifndef ANALYZE_WHY_LOG_H
#define ANALYZE_WHY_LOG_H

#include "base/vec.h"
#include "base/error.h"
#include "model/types.h"

/* The source of a wait whose cause is unknown because the end of a throttling is. */
#define SOURCE_THROTTLING "throttling"

/* What a stretch of time is put down to. */
enum cause {
	CAUSE_UNKNOWN,
	CAUSE_RUNNING, /* the task itself was on a CPU */
	CAUSE_TASK, /* it slept until another task woke it */
	CAUSE_BIRTH, /* it did not exist until another task made it */
	CAUSE_QUEUE, /* it waited for a CPU, which was one of the next three, or in an interrupt */
	CAUSE_BUSY_CPU,
	CAUSE_IDLE_CPU,
	CAUSE_RECORDER,
	CAUSE_THROTTLED,
	CAUSE_TIMER,
	CAUSE_DISK,
	CAUSE_NETWORK,
	CAUSE_INTERRUPT,
	CAUSE_UNENDED, /* it still slept when the trace ended */
	CAUSE_OTHER, /* parts too small to list */
	CAUSES,
};

/* Entries are numbered from 1, and refer only to earlier ones. */
#define NO_ENTRY 0

/* A task's state, or an interrupt. */
struct log_entry {
	uint64_t start_ts, end_ts;
	const char
		*source; /* an interrupt's name; of a sleep, the timer's, disk's or interrupt's */
	union {
		struct { /* of a sleep */
			const char *call;
			const struct stack *stack;
		};
		struct { /* of a run */
			uint64_t earliest_ts; /* see thread_state */
			uint32_t interrupts; /* its CPU's latest */
		};
	};
	uint32_t previous; /* of the same task; of an interrupt, on the same CPU */
	/* Of a sleep, its waker's latest entry. Of a wait or a run, its CPU's latest other run. */
	uint32_t link;
	uint32_t task; /* its id */
	uint32_t cpu;
	int16_t prio;
	uint8_t state; /* enum state_kind */
	uint8_t cause;
	bool was_preempted : 1; /* a wait that began at a switch */
	bool met_refill : 1; /* and in which some cgroup got new CPU quota */
};

#define LOG_BLOCK_ENTRIES 1024
#define LOG_MEMORY_BLOCKS 256 /* 16 MiB */
#define LOG_CACHED_BLOCKS 64

/* Start from all zeros. */
struct log {
	/* It spares memory and time, at the cost of a larger file. Set it before the first entry. */
	bool is_sparing;
	uint32_t count;
	struct log_entry *newest[LOG_MEMORY_BLOCKS]; /* a ring */
	struct log_block {
		struct log_entry *entries;
		uint32_t number;
	} cached[LOG_CACHED_BLOCKS]; /* read back from the file */
	uint32_t spooled; /* how many blocks the file has */
	int fd;
	bool has_file;
	VEC(uint64_t) ends; /* of each block in the file, where it is compressed */
	struct ZSTD_CCtx_s *compressor;
	void *frame;
	struct tcmd_error
		*error; /* the first; after it nothing is added, and entries read as empty */
};

void log_deinit(struct log *log);

/* Return: its number, or NO_ENTRY on failure. */
uint32_t log_add(struct log *log, const struct log_entry *entry);

struct log_entry log_get(struct log *log, uint32_t number);

#endif
