/* SPDX-License-Identifier: MIT */
/*
 * What events mean. One table, in roles.c, gives each known event a role and says which of
 * its fields hold what, so that a new kernel's layout is one change.
 */
#ifndef EVENT_ROLES_H
#define EVENT_ROLES_H

#include "event/field.h"

enum event_role {
	EVENT_ROLE_NONE,
	EVENT_ROLE_SWITCH,
	EVENT_ROLE_WAKEUP, /* a task is put on a run queue, perhaps for the first time */
	EVENT_ROLE_FUNCTION,
	EVENT_ROLE_FUNC_REPEATS,
	EVENT_ROLE_GRAPH_ENTRY,
	EVENT_ROLE_GRAPH_EXIT,
	EVENT_ROLE_KERNEL_STACK,
	EVENT_ROLE_USER_STACK,
	EVENT_ROLE_PRINT, /* ftrace:print, which markers use */
	EVENT_ROLE_BPRINT,
	EVENT_ROLE_BPUTS,
	EVENT_ROLE_WAKING, /* a wake-up begins, in the waker's context */
	EVENT_ROLE_MIGRATE,
	EVENT_ROLE_FORK,
	EVENT_ROLE_EXEC,
	EVENT_ROLE_RENAME,
	EVENT_ROLE_CGROUP_MOVE,
	EVENT_ROLE_TASK_EXIT, /* the task begins to exit, and runs on until its last switch */
	EVENT_ROLE_TASK_FREE,
	EVENT_ROLE_SYSCALL_ENTRY,
	EVENT_ROLE_SYSCALL_EXIT,
	EVENT_ROLE_SYSCALL_DATA, /* memory behind a call's arguments; see event/syscall_signatures.h */
	EVENT_ROLE_IRQ_ENTRY,
	EVENT_ROLE_IRQ_EXIT,
	EVENT_ROLE_SOFTIRQ_ENTRY,
	EVENT_ROLE_SOFTIRQ_EXIT,
	EVENT_ROLE_TIMER_ENTRY,
	EVENT_ROLE_TIMER_EXIT,
	EVENT_ROLE_WORK_START,
	EVENT_ROLE_WORK_END,
	EVENT_ROLE_BLOCK_MAKE, /* a request is made or queued, by the task that wants it */
	EVENT_ROLE_BLOCK_ISSUE,
	EVENT_ROLE_BLOCK_REQUEUE,
	EVENT_ROLE_BLOCK_COMPLETE,
	EVENT_ROLE_CPU_FREQUENCY,
	EVENT_ROLE_CPU_IDLE,
	EVENT_ROLE_SOFTIRQ_RAISE,
	EVENT_ROLE_THROTTLE, /* a cgroup has used up its CPU quota on one run queue */
	EVENT_ROLE_THROTTLE_TASK, /* a task of such a cgroup takes itself off the CPU */
	EVENT_ROLE_UNTHROTTLE,
	EVENT_ROLE_TIMER_START, /* a high-resolution timer is armed */
	EVENT_ROLE_TIMERLAT, /* that tracer's interrupt or thread tells how late it is */
	EVENT_ROLE_NOISE, /* a task or an interrupt has disturbed timerlat's or osnoise's thread */
	EVENT_ROLE_NOISE_SAMPLE, /* osnoise's thread has been kept from running */
	EVENT_ROLES,
};

enum role_field {
	ROLE_PID, /* the task that the event is about; of a switch, the one that leaves */
	ROLE_COMM,
	ROLE_PRIO,
	ROLE_STATE,
	ROLE_NEXT_PID,
	ROLE_NEXT_COMM,
	ROLE_NEXT_PRIO,
	ROLE_OLD_PID,
	ROLE_OLD_COMM,
	ROLE_TGID,
	ROLE_CPU,
	ROLE_FLAGS,
	ROLE_ID, /* what a span's two ends share: a number, vector, address or device */
	ROLE_NAME,
	ROLE_FUNCTION, /* an address */
	ROLE_CALLER,
	ROLE_DEPTH,
	ROLE_RESULT,
	ROLE_START_TIME,
	ROLE_END_TIME,
	ROLE_DURATION,
	ROLE_SECTOR,
	ROLE_SECTORS,
	ROLE_OLD_CPU,
	ROLE_ARGUMENTS, /* of a system call: an array */
	ROLE_FIELDS,
};

struct role_fields {
	const struct tcmd_field *of[ROLE_FIELDS]; /* NULL where the event has none */
};

enum event_role event_role_of(const char *system, const char *name);

/* Not cheap: ask once for each event. Return: false if it lacks a field that its role needs. */
bool event_role_fields(const struct tcmd_event *event, struct role_fields *ret);

/* Whether the event's ROLE_PID is a task that has just been made. */
bool event_shows_birth(const struct tcmd_event *event);

/* Whether the task that makes the event is ending, and will return from nothing any more. */
bool event_shows_exit(const struct tcmd_event *event);

/* These take a NULL @field, which reads as zero or as empty. */
static inline int64_t record_number(const struct tcmd_record *record,
				    const struct tcmd_field *field)
{
	return field && field_is_number(field) ? field_number(field, record->data, record->size) :
						 0;
}

static inline uint64_t record_unsigned(const struct tcmd_record *record,
				       const struct tcmd_field *field)
{
	return field ? field_unsigned(field, record->data, record->size) : 0;
}

static inline struct field_span record_string(const struct tcmd_record *record,
					      const struct tcmd_field *field)
{
	return field ? field_string(field, record->data, record->size) :
		       (struct field_span){ "", 0 };
}

/* How deeply a record's context interrupts its task. */
enum context_level {
	CONTEXT_THREAD,
	CONTEXT_SOFTIRQ,
	CONTEXT_HARDIRQ,
	CONTEXT_NMI,
	CONTEXT_LEVELS,
};

extern const char *const context_level_names[CONTEXT_LEVELS];

static inline enum context_level context_level_of(uint8_t common_flags)
{
	/* By the bits for a hard interrupt (1), a soft one (2) and an NMI (8). */
	static const uint8_t levels[] = {
		[1] = CONTEXT_HARDIRQ, [2] = CONTEXT_SOFTIRQ,  [3] = CONTEXT_HARDIRQ,
		[9] = CONTEXT_NMI,     [10] = CONTEXT_SOFTIRQ, [11] = CONTEXT_NMI,
	};

	return levels[common_flags >> 3 & 11];
}

/* What the state in a switch says of the task that leaves the CPU. */
enum leave_reason {
	LEAVE_PREEMPTED,
	LEAVE_SLEEPS, /* also idle (I), stopped or parked */
	LEAVE_BLOCKS, /* uninterruptibly, and counting towards the load */
	LEAVE_DIES,
};

/* The bits of a switch's state, whose values differ between kernels. */
struct state_bits {
	char letters[16]; /* by bit; 0 for one that has none */
	uint16_t known, blocked, dead, no_load;
};

/* By the table of letters in the print format of @event, a switch. */
struct state_bits state_bits_of(const struct tcmd_event *event);

static inline enum leave_reason state_leave_reason(const struct state_bits *bits, uint64_t state)
{
	if (!(state & bits->known))
		return LEAVE_PREEMPTED;
	if (state & bits->dead)
		return LEAVE_DIES;
	return (state & bits->blocked) && !(state & bits->no_load) ? LEAVE_BLOCKS : LEAVE_SLEEPS;
}

/* The one letter that ps would show. */
char state_letter(const struct state_bits *bits, uint64_t state);

/* Such as "TIMER", or NULL. */
const char *softirq_name(uint64_t vector);

#endif
