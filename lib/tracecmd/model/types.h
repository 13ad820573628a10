/* SPDX-License-Identifier: MIT */
/*
 * What a machine did: its tasks, their states, spans and stacks, and the gaps in what is known.
 * Documentation/model.md gives the rules. Machines, tasks, stacks and their names live as long
 * as the model; the rest only during the call that shows it.
 */
#ifndef MODEL_TYPES_H
#define MODEL_TYPES_H

#include <stdlib.h>

#include <tracereel/cursor.h>

#include "base/util.h"
#include "event/roles.h"

#define UNKNOWN_TIME UINT64_MAX
#define UNKNOWN_CPU UINT32_MAX
#define UNKNOWN_PRIO INT16_MIN

/* One boot of one kernel, on one clock. The pieces of a recording share it. */
struct machine {
	uint32_t index; /* dense, from 0 */
	uint32_t cpu_count;
	const char *name; /* its host's, or else its file's; no two have the same */
	const char *host; /* NULL if it was not recorded */
	const struct tcmd_reader *reader; /* the first that holds it */
	const struct tcmd_catalog *catalog; /* likewise */
	const char *const *cgroups; /* see machine_cgroup() */
	uint64_t now; /* of its latest record */
	bool has_switches, has_wakeups; /* so far */
};

/* A pid for one lifetime. Pid 0 stands for the idle tasks of all CPUs. */
struct task {
	struct machine *machine;
	const char *name; /* the latest */
	struct task *parent; /* NULL unless its birth was seen */
	uint64_t first_ts, last_ts; /* its states lie between; the last is set when it ends */
	uint32_t id; /* dense, from 0: a key for side tables */
	int32_t pid;
	int32_t tgid; /* its process; 0 if unknown */
	int32_t ppid; /* the parent of that process; 0 if unknown or none */
	int32_t ns_pid; /* its pid in its own pid namespace; 0 if unknown */
	uint32_t cgroup : 24; /* where it is now, by a number of its machine's; 0 if unknown */
	bool was_born : 1; /* within the trace */
	bool has_died : 1;
	bool is_untraced : 1; /* the recording chose other tasks, and has it only where it met them */
	bool is_left_out : 1; /* now, by a choice of processes or cgroups; nothing of it is wanted */
	bool has_threads : 1; /* it leads a process in which the birth of another was seen */
	bool misses_switches : 1; /* one was not recorded, though no loss explains it */
};

/* A cgroup's path, such as "/system.slice/cron.service"; NULL for the number 0. */
static inline const char *machine_cgroup(const struct machine *machine, uint32_t number)
{
	return number ? machine->cgroups[number - 1] : NULL;
}

static inline const char *task_cgroup(const struct task *task)
{
	return machine_cgroup(task->machine, task->cgroup);
}

/* By the names that they give themselves. */
static inline bool name_is_recorders(const char *name)
{
	return name[0] == 't' && (str_has_prefix(name, "tcmd-") || str_equal(name, "trace-agent"));
}

static inline bool task_is_recorder(const struct task *task)
{
	return name_is_recorders(task->name);
}

/* Its first thread has the name of any other trace-cmd. */
static inline bool task_may_be_recorder(const struct task *task)
{
	return task->name[0] == 't' &&
	       (task_is_recorder(task) || str_equal(task->name, "trace-cmd"));
}

/* Innermost first: the kernel's frames, then the user's. Equal stacks have one address. */
struct stack {
	const struct tcmd_catalog *catalog;
	uint32_t process; /* for naming the user's frames */
	uint16_t kernel_count, count;
	bool depends_on_time; /* some frame has been in several modules */
	uint64_t raw_ts; /* of its first record, for naming those */
	uint64_t frames[];
};

/* Why an interval stops where it does. After any but the first, its true end is unknown. */
enum ending {
	ENDING_SEEN,
	ENDING_TRACE, /* it was still going on when the trace ended */
	ENDING_GAP, /* a gap may hide its end */
	ENDING_MISSING, /* later events show that its end was not recorded */
	ENDING_DEATH, /* its task died, as in exit() */
};

struct interval {
	uint64_t start_ts;
	uint64_t end_ts; /* if the end is unknown, the last moment when it surely went on */
	enum ending ending;
	bool is_wanted; /* it touches the cursor's window, on a chosen CPU; see is_left_out */
	bool passes; /* the cursor's filter passes the event at one of its ends */
};

enum state_kind {
	STATE_UNKNOWN,
	STATE_RUNNING,
	STATE_RUNNABLE,
	STATE_SLEEPING,
	STATE_BLOCKED,
	STATE_KINDS,
};

struct wakeup {
	struct task *waker; /* in an interrupt's context, just the task that was interrupted */
	uint64_t ts; /* of sched_waking, or without it of sched_wakeup */
	uint64_t queued_ts; /* of sched_wakeup; UNKNOWN_TIME if that is yet to come, or never */
	uint32_t cpu; /* the waker's */
	enum context_level context;
	bool is_first; /* of a task that has just been made */
};

/* A task's states follow each other without a break, from its first_ts to its last_ts. */
struct thread_state {
	struct interval interval;
	struct task *task;
	enum state_kind kind;
	/*
	 * As ps shows it: how a run ended, or how the task left the CPU before a sleep; else 0.
	 * A sleep that no wake-up ends is STATE_UNKNOWN, since it holds a wait too, but keeps this.
	 */
	char letter;
	uint32_t cpu; /* where it ran, waited or last ran; may be UNKNOWN_CPU */
	uint32_t next_cpu; /* where it runs from the end on, or UNKNOWN_CPU */
	int prio; /* the kernel's, by the latest event that gave it; may be UNKNOWN_PRIO */
	const struct wakeup *wakeup; /* what began a wait or ended a sleep; else NULL */
	const struct stack *stack; /* of the event that began it, or NULL */
	uint64_t interrupt_time; /* of a wait: in its CPU's interrupts; may be UNKNOWN_TIME */
	uint64_t earliest_ts; /* of a run: no other task was seen on its CPU since then */
};

/* Whether it is a wait for a CPU, from a wake-up to running. */
static inline bool state_is_whole_wait(const struct thread_state *state)
{
	return state->kind == STATE_RUNNABLE && state->wakeup &&
	       state->interval.ending == ENDING_SEEN;
}

/* Where stock starts a wait: at sched_wakeup, if the trace has it. */
static inline uint64_t wakeup_queued_ts(const struct wakeup *wakeup)
{
	return wakeup->queued_ts == UNKNOWN_TIME ? wakeup->ts : wakeup->queued_ts;
}

static inline bool prio_is_realtime(int64_t prio)
{
	return prio < 100;
}

enum span_kind {
	/* These three nest in each other. */
	SPAN_IRQ,
	SPAN_SOFTIRQ,
	SPAN_TIMER,
	/* Each of these nests only in its own kind. */
	SPAN_SYSCALL,
	SPAN_WORK,
	SPAN_CALL,
	SPAN_MARKER,
	/* These overlap freely, and any task may end them. */
	SPAN_BLOCK,
	SPAN_ASYNC,
	SPAN_PAIR,
	SPAN_KINDS,
};

static inline bool span_is_interrupt(enum span_kind kind)
{
	return kind <= SPAN_TIMER;
}

struct span {
	struct interval interval;
	enum span_kind kind;
	struct task *task; /* that began it, or that it interrupted */
	uint32_t cpu; /* where it began */
	uint32_t depth; /* how many it is nested in */
	bool has_start; /* if not, only its end was seen, and start_ts is end_ts */
	const struct tcmd_event *event; /* that began it, or else that ended it */
	/* A call's number, an interrupt's, a vector, a function, a device or a cookie. */
	uint64_t id;
	const char *text; /* a marker's name or a handler's; else NULL. See model_span_name(). */
	const char *track; /* that an asynchronous marker names; else NULL */
	bool is_compat; /* a system call of a 32-bit task */
	bool has_result;
	int64_t result;
	uint64_t off_cpu_time; /* while its task was switched out; may be UNKNOWN_TIME */
	uint64_t own_time; /* less that, its children and interrupts; may be UNKNOWN_TIME */
	const struct stack *stack; /* of the event that began it, or NULL */
	const struct tcmd_record *first; /* that event, if records are kept */
	const struct tcmd_record *last; /* the event that ends it, or NULL */
	void *cookie; /* see model_observer.span_begins */
	void *outer_cookie; /* for span_begins: that of the span that it nests in, or NULL */
	bool is_global, is_pinned; /* of a pair: it belongs to no task; to one CPU */
};

/* Whether both ends were seen, so that it has a duration. */
static inline bool span_is_whole(const struct span *span)
{
	return span->has_start && span->interval.ending == ENDING_SEEN;
}

static inline uint64_t interval_length(const struct interval *interval)
{
	return interval->end_ts - interval->start_ts;
}

/* From a timer's due time to the task that it woke running. */
struct timer_wait {
	struct interval interval;
	struct task *task;
	const char *name; /* the timer's function, "timerlat" or "osnoise"; interned */
	uint64_t fired_ts, woken_ts; /* they divide the interval; either may be UNKNOWN_TIME */
	uint64_t before_ts, told_ts; /* the records that show it lie between these */
	uint32_t cpu, queue_cpu, ran_cpu; /* where the timer fired, the task waited, and it ran */
	int prio; /* may be UNKNOWN_PRIO */
	bool has_no_timer; /* the thread of osnoise spins, and was kept from running */
	struct task *interrupted; /* by the timer; may be NULL */
	const char *interrupted_call; /* that it had been in since the due time, or NULL */
};

/* Something that held a CPU, by the word of timerlat or osnoise. */
struct noise {
	struct machine *machine;
	uint32_t cpu;
	enum context_level level;
	int32_t pid; /* of a task */
	const char *name;
	uint64_t start_ts, end_ts;
};

/* One allocation. NULL without memory. */
static inline struct tcmd_record *copy_record(const struct tcmd_record *record)
{
	struct tcmd_record *copy = malloc(sizeof(*copy) + record->size);

	if (copy) {
		*copy = *record;
		copy->data = memcpy(copy + 1, record->data, record->size);
	}
	return copy;
}

enum gap_kind {
	GAP_LOSS,
	GAP_DAMAGE,
	GAP_CLOCK_STEP, /* the clock went back from from_ts to to_ts */
	GAP_TRACING_CHANGED, /* turned off, emptied or set up anew by another program */
	GAP_MISSING_PIECE,
};

struct gap {
	enum gap_kind kind;
	struct machine *machine;
	const char *buffer; /* its name; NULL for all */
	uint32_t cpu; /* UNKNOWN_CPU for all */
	uint64_t from_ts, to_ts;
	int64_t lost; /* a count, or TCMD_LOST_UNKNOWN */
	bool is_wanted; /* as for an interval */
};

/* A marker in the notation of Android's atrace, such as "B|12|draw". */
struct marker {
	char type; /* B, E, S, F, G, H, I, N or C; 0 for plain text, which is in name */
	int32_t process;
	struct field_span name, track;
	int64_t value; /* a counter's, or a cookie */
};

extern const char *const state_kind_names[STATE_KINDS];
extern const char *const span_kind_names[SPAN_KINDS];
extern const char *const ending_names[];
extern const char *const gap_kind_names[];

#endif
