/* SPDX-License-Identifier: MIT */
/*
 * The head of every line: the task, the CPU and the time. One thread's recent ones are
 * kept ready to copy. The copies have fixed sizes, and so write past the end that they return.
 */
#ifndef OUTPUT_REPORT_HEADS_H
#define OUTPUT_REPORT_HEADS_H

#include <tracereel/report.h>

#include "base/digits.h"
#include "event/tasks.h"

#define TASK_CACHE_BITS 10
#define TASK_TEXT_BYTES 32
/* The room that each needs. */
#define TASK_COLUMNS_BYTES (TASKS_MAX_NAME_BYTES + 64)
#define SECONDS_COLUMN_BYTES 32

/* The columns of a task and a CPU, ready to copy. */
struct task_text {
	const char *comm;
	int32_t pid;
	uint32_t cpu;
	uint8_t length;
	char text[TASK_TEXT_BYTES];
};

struct heads {
	bool is_short, nanoseconds;
	uint64_t second_start_ns; /* the second whose text is cached */
	size_t second_length;
	char second_text[16];
	char thousandths[1000][4]; /* "000:" to "999:" */
	struct task_text tasks[1 << TASK_CACHE_BITS];
};

/* @heads is all zeros. */
void heads_init(struct heads *heads, const struct tcmd_report_opts *opts);

char *heads_make_task(const struct heads *heads, const struct tcmd_record *record,
		      struct task_text *cached, char *start);
void heads_start_second(struct heads *heads, uint64_t ts);

static inline char *heads_fill_to(char *at, const char *end)
{
	while (at < end)
		*at++ = ' ';
	return at;
}

static inline char *heads_put_padded(char *at, uint64_t value, size_t columns)
{
	return digits_pad(at, digits_unsigned(at, value), columns, ' ');
}

static inline char *heads_put_task(struct heads *heads, const struct tcmd_record *record, char *at)
{
	uint32_t hash =
		((uint32_t)record->pid + (record->cpu << 22) + (uint32_t)(uintptr_t)record->comm) *
		0x9e3779b1u;
	struct task_text *task = &heads->tasks[(hash >> (32 - TASK_CACHE_BITS))];

	if (unlikely(task->comm != record->comm || task->pid != record->pid ||
		     task->cpu != record->cpu))
		return heads_make_task(heads, record, task, at);
	memcpy(at, task->text, TASK_TEXT_BYTES);
	return at + task->length;
}

static inline char *heads_put_thousandths(const struct heads *heads, uint32_t count, char *at)
{
	memcpy(at, heads->thousandths[count], sizeof(*heads->thousandths));
	return at + 3;
}

static inline uint64_t heads_round(uint64_t ts, bool nanoseconds)
{
	return nanoseconds ? ts : ts + NS_PER_US / 2;
}

/* The time up to its milliseconds, which fits in MILLISECONDS_BYTES. @ts has been rounded. */
#define MILLISECONDS_BYTES 16
static inline char *heads_put_milliseconds(struct heads *heads, uint64_t ts, char *at)
{
	if (unlikely(ts < heads->second_start_ns || ts - heads->second_start_ns >= NS_PER_S))
		heads_start_second(heads, ts);

	uint32_t ns = (uint32_t)(ts - heads->second_start_ns);

	memcpy(at, heads->second_text, sizeof(heads->second_text));
	return heads_put_thousandths(heads, ns / 1000000, at + heads->second_length);
}

/* The rest of it, and its colon. */
static inline char *heads_put_fraction(const struct heads *heads, bool nanoseconds, uint32_t ns,
				       char *at)
{
	at = heads_put_thousandths(heads, ns / 1000, at);
	return (nanoseconds ? heads_put_thousandths(heads, ns % 1000, at) : at) + 1;
}

static inline char *heads_put_seconds(struct heads *heads, uint64_t ts, char *at)
{
	ts = heads_round(ts, heads->nanoseconds);
	at = heads_put_milliseconds(heads, ts, at);
	return heads_put_fraction(heads, heads->nanoseconds,
				  (uint32_t)(ts - heads->second_start_ns) % 1000000, at);
}

#endif
