/* SPDX-License-Identifier: MIT */
/* The scheduler's and the interrupts' events, as the analyses read them. */
#ifndef ANALYZE_SCHED_H
#define ANALYZE_SCHED_H

#include "analyze/catalogs.h"
#include "event/span_edges.h"

#define TASK_NAME_BYTES 32

struct task_id {
	int32_t pid;
	char comm[TASK_NAME_BYTES];
};

/* Any of the fields may be NULL. */
struct switch_fields {
	const struct tcmd_field *prev_pid, *prev_comm, *prev_prio, *prev_state;
	const struct tcmd_field *next_pid, *next_comm, *next_prio;
};

struct switch_fields switch_fields_of(const struct tcmd_catalog *catalog);

/* The task that made @record. */
struct task_id task_id_of(const struct tcmd_record *record);

/* The task that two fields of @record name. */
struct task_id task_id_from(const struct tcmd_record *record, const struct tcmd_field *pid,
			    const struct tcmd_field *comm);

/* The name that the first table of { VALUE, "NAME" } pairs in @event's format gives @value. */
struct field_span format_name_of(const struct tcmd_event *event, uint64_t value);

#endif
