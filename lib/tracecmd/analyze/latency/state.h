/* SPDX-License-Identifier: MIT */
/* What the latency analysis remembers between a span's two events. */
#ifndef ANALYZE_LATENCY_STATE_H
#define ANALYZE_LATENCY_STATE_H

#include "analyze/latency/latency.h"

/* How many switches back a CPU can say what it ran. */
#define CPU_HISTORY 1024

struct open_span {
	bool is_open;
	uint64_t start_ts;
	int64_t id; /* its end must have the same */
	char source[LATENCY_SOURCE_BYTES];
};

enum wake_state {
	WAKE_NONE,
	WAKE_WHILE_RUNNING, /* the waker is known, but there may be nothing to wait for */
	WAKE_WAKING,
	WAKE_QUEUED,
};

struct task_state {
	struct task_id id; /* by the scheduler's latest word; without a name until then */
	bool is_running;
	enum wake_state wake;
	struct task_id waker;
	enum context_level waker_context;
	uint32_t waker_cpu, queued_cpu;
	uint64_t waking_ts, wake_ts;
	uint64_t interrupt_time; /* of the queued CPU, at the wake-up */
	struct open_span syscall;
	bool syscall_is_named;
};

struct cpu_slice {
	uint64_t start_ts;
	struct task_id task;
	int prio;
};

struct cpu_state {
	struct open_span irq, softirq;
	uint64_t last_gap_ts;
	uint64_t interrupt_time;
	uint64_t slice_count;
	struct cpu_slice slices[CPU_HISTORY]; /* a ring */
};

/* One record, with all that its handler needs. */
struct latency_step {
	struct latency *latency;
	const struct tcmd_record *record;
	const struct latency_rule *rule;
	unsigned int trace;
};

/* What to do with one type of event. */
struct latency_rule {
	bool is_settled;
	void (*handle)(const struct latency_step *step);
	const struct tcmd_field *fields[3];
	struct switch_fields switches;
};

/* These return NULL without memory, which they note. */
struct task_state *latency_task(const struct latency_step *step, int32_t pid);
struct cpu_state *latency_cpu(const struct latency_step *step, uint32_t cpu);

/* Whether events were lost anywhere between @start_ts and the step's record. */
bool latency_crosses_loss(const struct latency_step *step, uint64_t start_ts);

/* Counts a span that ends at the step's record, and tells if it was wanted. @source may be "". */
bool latency_tally(const struct latency_step *step, enum latency_kind kind,
		   const struct task_id *task, const char *source, uint64_t start_ts,
		   bool is_broken);

/* wakeups.c; the fields of a wake-up are pid and target_cpu. */
void latency_on_waking(const struct latency_step *step);
void latency_on_wakeup(const struct latency_step *step);
void latency_on_switch(const struct latency_step *step);

/* spans.c */
void latency_settle_rule(struct latency_rule *rule, const struct tcmd_event *event);

#endif
