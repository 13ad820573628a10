// SPDX-License-Identifier: MIT
#include "event/roles.h"

#include <fnmatch.h>
#include <stdlib.h>

#include "base/util.h"
#include "event/event.h"

const char *const context_level_names[] = { "thread", "softirq", "hardirq", "nmi" };

#define TASK_FIELDS [ROLE_PID] = "pid", [ROLE_COMM] = "comm?", [ROLE_PRIO] = "prio?"
#define WAKEUP_FIELDS TASK_FIELDS, [ROLE_CPU] = "target_cpu?", [ROLE_RESULT] = "success?"
#define CALL_FIELDS [ROLE_FUNCTION] = "func", [ROLE_DEPTH] = "depth?"
#define NOISE_FIELDS [ROLE_START_TIME] = "start", [ROLE_DURATION] = "duration"
#define REQUEST_FIELDS                                                              \
	[ROLE_ID] = "dev", [ROLE_SECTOR] = "sector", [ROLE_SECTORS] = "nr_sector?", \
	[ROLE_NAME] = "rwbs?"

/*
 * The first row that matches counts. A field may have several names, with '|' between them,
 * and one that ends in '?' may be absent.
 */
static const struct role_row {
	const char *system, *event; /* the event is a glob */
	enum event_role role;
	const char *fields[ROLE_FIELDS];
} rows[] = {
	/* clang-format off */
	{ "sched", "sched_switch", EVENT_ROLE_SWITCH,
	  { [ROLE_PID] = "prev_pid", [ROLE_COMM] = "prev_comm?", [ROLE_PRIO] = "prev_prio?",
	    [ROLE_STATE] = "prev_state", [ROLE_NEXT_PID] = "next_pid",
	    [ROLE_NEXT_COMM] = "next_comm?", [ROLE_NEXT_PRIO] = "next_prio?" } },
	{ "sched", "sched_waking", EVENT_ROLE_WAKING, { WAKEUP_FIELDS } },
	{ "sched", "sched_wakeup", EVENT_ROLE_WAKEUP, { WAKEUP_FIELDS } },
	{ "sched", "sched_wakeup_new", EVENT_ROLE_WAKEUP, { WAKEUP_FIELDS } },
	{ "sched", "sched_migrate_task", EVENT_ROLE_MIGRATE,
	  { TASK_FIELDS, [ROLE_CPU] = "dest_cpu", [ROLE_OLD_CPU] = "orig_cpu?" } },
	{ "sched", "sched_process_fork", EVENT_ROLE_FORK,
	  { [ROLE_PID] = "child_pid", [ROLE_COMM] = "child_comm?" } },
	{ "sched", "sched_process_exec", EVENT_ROLE_EXEC,
	  { [ROLE_PID] = "pid", [ROLE_OLD_PID] = "old_pid?", [ROLE_NAME] = "filename?" } },
	{ "sched", "sched_process_exit", EVENT_ROLE_TASK_EXIT, { TASK_FIELDS } },
	{ "sched", "sched_process_free", EVENT_ROLE_TASK_FREE, { TASK_FIELDS } },
	{ "task", "task_newtask", EVENT_ROLE_FORK, { TASK_FIELDS, [ROLE_FLAGS] = "clone_flags?" } },
	/* Some kernels leave out the pid, which is then the record's own. */
	{ "task", "task_rename", EVENT_ROLE_RENAME,
	  { [ROLE_PID] = "pid?", [ROLE_COMM] = "newcomm", [ROLE_OLD_COMM] = "oldcomm?" } },
	{ "cgroup", "cgroup_attach_task", EVENT_ROLE_CGROUP_MOVE,
	  { [ROLE_PID] = "pid", [ROLE_ID] = "dst_root", [ROLE_NAME] = "dst_path" } },

	{ "ftrace", "function", EVENT_ROLE_FUNCTION,
	  { [ROLE_FUNCTION] = "ip", [ROLE_CALLER] = "parent_ip?" } },
	{ "ftrace", "func_repeats", EVENT_ROLE_FUNC_REPEATS },
	{ "ftrace", "funcgraph_entry", EVENT_ROLE_GRAPH_ENTRY, { CALL_FIELDS } },
	{ "ftrace", "fgraph_retaddr_entry", EVENT_ROLE_GRAPH_ENTRY, { CALL_FIELDS } },
	{ "ftrace", "funcgraph_exit", EVENT_ROLE_GRAPH_EXIT,
	  { CALL_FIELDS, [ROLE_START_TIME] = "calltime?", [ROLE_END_TIME] = "rettime?",
	    [ROLE_RESULT] = "retval?" } },
	{ "ftrace", "kernel_stack", EVENT_ROLE_KERNEL_STACK, { [ROLE_CALLER] = "caller" } },
	{ "ftrace", "user_stack", EVENT_ROLE_USER_STACK,
	  { [ROLE_CALLER] = "caller", [ROLE_TGID] = "tgid?" } },
	{ "ftrace", "print", EVENT_ROLE_PRINT, { [ROLE_NAME] = "buf" } },
	{ "ftrace", "bprint", EVENT_ROLE_BPRINT },
	{ "ftrace", "bputs", EVENT_ROLE_BPUTS },

	{ "raw_syscalls", "sys_enter", EVENT_ROLE_SYSCALL_ENTRY,
	  { [ROLE_ID] = "id", [ROLE_ARGUMENTS] = "args?" } },
	{ "raw_syscalls", "sys_exit", EVENT_ROLE_SYSCALL_EXIT,
	  { [ROLE_ID] = "id", [ROLE_RESULT] = "ret?" } },
	{ "syscalls", "sys_enter_*", EVENT_ROLE_SYSCALL_ENTRY, { [ROLE_ID] = "__syscall_nr|nr?" } },
	{ "syscalls", "sys_exit_*", EVENT_ROLE_SYSCALL_EXIT,
	  { [ROLE_ID] = "__syscall_nr|nr?", [ROLE_RESULT] = "ret?" } },
	{ "probe", "sys_enter_*", EVENT_ROLE_SYSCALL_ENTRY },
	{ "probe", "sys_exit_*", EVENT_ROLE_SYSCALL_EXIT, { [ROLE_RESULT] = "ret|retval?" } },
	{ "probe", "sys_data_*", EVENT_ROLE_SYSCALL_DATA, { [ROLE_ID] = "user_addr?" } },

	{ "irq", "irq_handler_entry", EVENT_ROLE_IRQ_ENTRY,
	  { [ROLE_ID] = "irq", [ROLE_NAME] = "name?" } },
	{ "irq", "irq_handler_exit", EVENT_ROLE_IRQ_EXIT,
	  { [ROLE_ID] = "irq", [ROLE_RESULT] = "ret?" } },
	{ "irq_vectors", "*_entry", EVENT_ROLE_IRQ_ENTRY, { [ROLE_ID] = "vector?" } },
	{ "irq_vectors", "*_exit", EVENT_ROLE_IRQ_EXIT, { [ROLE_ID] = "vector?" } },
	{ "ipi", "ipi_entry", EVENT_ROLE_IRQ_ENTRY },
	{ "ipi", "ipi_exit", EVENT_ROLE_IRQ_EXIT },
	{ "irq", "softirq_entry", EVENT_ROLE_SOFTIRQ_ENTRY, { [ROLE_ID] = "vec" } },
	{ "irq", "softirq_exit", EVENT_ROLE_SOFTIRQ_EXIT, { [ROLE_ID] = "vec" } },
	{ "irq", "softirq_raise", EVENT_ROLE_SOFTIRQ_RAISE, { [ROLE_ID] = "vec" } },
	{ "timer", "hrtimer_expire_entry", EVENT_ROLE_TIMER_ENTRY,
	  { [ROLE_ID] = "hrtimer", [ROLE_FUNCTION] = "function?", [ROLE_START_TIME] = "now?" } },
	{ "timer", "hrtimer_start", EVENT_ROLE_TIMER_START,
	  { [ROLE_ID] = "hrtimer", [ROLE_END_TIME] = "expires" } },
	{ "timer", "hrtimer_expire_exit", EVENT_ROLE_TIMER_EXIT, { [ROLE_ID] = "hrtimer" } },
	{ "timer", "timer_expire_entry", EVENT_ROLE_TIMER_ENTRY,
	  { [ROLE_ID] = "timer", [ROLE_FUNCTION] = "function?" } },
	{ "timer", "timer_expire_exit", EVENT_ROLE_TIMER_EXIT, { [ROLE_ID] = "timer" } },
	{ "workqueue", "workqueue_execute_start", EVENT_ROLE_WORK_START,
	  { [ROLE_ID] = "work", [ROLE_FUNCTION] = "function?" } },
	{ "workqueue", "workqueue_execute_end", EVENT_ROLE_WORK_END, { [ROLE_ID] = "work" } },

	{ "block", "block_getrq", EVENT_ROLE_BLOCK_MAKE, { REQUEST_FIELDS } },
	{ "block", "block_rq_insert", EVENT_ROLE_BLOCK_MAKE, { REQUEST_FIELDS } },
	{ "block", "block_rq_issue", EVENT_ROLE_BLOCK_ISSUE, { REQUEST_FIELDS } },
	{ "block", "block_rq_requeue", EVENT_ROLE_BLOCK_REQUEUE, { REQUEST_FIELDS } },
	{ "block", "block_rq_complete", EVENT_ROLE_BLOCK_COMPLETE,
	  { REQUEST_FIELDS, [ROLE_RESULT] = "error|errors?" } },

	/* The scheduler has no events for these, so `record --for` probes its functions. */
	{ "probe", "throttle_cfs_rq_entry", EVENT_ROLE_THROTTLE, { [ROLE_ID] = "cfs_rq|arg0" } },
	{ "probe", "throttle_cfs_rq_work_entry", EVENT_ROLE_THROTTLE_TASK },
	{ "probe", "unthrottle_cfs_rq_entry", EVENT_ROLE_UNTHROTTLE, { [ROLE_ID] = "cfs_rq|arg0" } },

	{ "ftrace", "timerlat", EVENT_ROLE_TIMERLAT,
	  { [ROLE_ID] = "seqnum", [ROLE_STATE] = "context", [ROLE_DURATION] = "timer_latency" } },
	{ "osnoise", "thread_noise", EVENT_ROLE_NOISE,
	  { NOISE_FIELDS, [ROLE_PID] = "pid", [ROLE_COMM] = "comm" } },
	{ "osnoise", "irq_noise", EVENT_ROLE_NOISE, { NOISE_FIELDS, [ROLE_NAME] = "desc" } },
	{ "osnoise", "softirq_noise", EVENT_ROLE_NOISE, { NOISE_FIELDS, [ROLE_ID] = "vector" } },
	{ "osnoise", "nmi_noise", EVENT_ROLE_NOISE, { NOISE_FIELDS } },
	{ "osnoise", "sample_threshold", EVENT_ROLE_NOISE_SAMPLE, { NOISE_FIELDS } },

	{ "power", "cpu_frequency", EVENT_ROLE_CPU_FREQUENCY,
	  { [ROLE_STATE] = "state", [ROLE_CPU] = "cpu_id" } },
	{ "power", "cpu_idle", EVENT_ROLE_CPU_IDLE,
	  { [ROLE_STATE] = "state", [ROLE_CPU] = "cpu_id" } },
	/* clang-format on */
};

static const struct role_row *find_row(const char *system, const char *name)
{
	for (const struct role_row *row = rows; row < rows + ARRAY_SIZE(rows); row++) {
		if (*row->system == *system && str_equal(row->system, system) &&
		    fnmatch(row->event, name, 0) == 0)
			return row;
	}
	return NULL;
}

enum event_role event_role_of(const char *system, const char *name)
{
	const struct role_row *row = find_row(system, name);

	return row ? row->role : EVENT_ROLE_NONE;
}

static const struct tcmd_field *find_field(const struct tcmd_event *event, const char *names)
{
	const struct event_layout *layout = event_layout(event);

	for (size_t length; (length = strcspn(names, "|?")); names += length + !!names[length]) {
		for (unsigned int i = 0; i < layout->field_count; i++) {
			const char *name = layout->fields[i].name;

			if (strncmp(name, names, length) == 0 && !name[length])
				return &layout->fields[i];
		}
	}
	return NULL;
}

bool event_role_fields(const struct tcmd_event *event, struct role_fields *ret)
{
	const struct role_row *row = find_row(event->system, event->name);
	bool is_complete = true;

	*ret = (struct role_fields){};
	for (size_t i = 0; row && i < ROLE_FIELDS; i++) {
		if (!row->fields[i])
			continue;
		ret->of[i] = find_field(event, row->fields[i]);
		is_complete &= ret->of[i] || strchr(row->fields[i], '?');
	}
	return is_complete;
}

bool event_shows_birth(const struct tcmd_event *event)
{
	return event->role == EVENT_ROLE_FORK ||
	       (event->role == EVENT_ROLE_WAKEUP && str_equal(event->name, "sched_wakeup_new"));
}

bool event_shows_exit(const struct tcmd_event *event)
{
	return event->role == EVENT_ROLE_TASK_EXIT ||
	       (event->role == EVENT_ROLE_SYSCALL_ENTRY &&
		(str_equal(event->name, "sys_enter_exit") ||
		 str_equal(event->name, "sys_enter_exit_group")));
}

/* The first letter of the name that a table of { VALUE, "NAME" } pairs gives @value, or 0. */
static char letter_in_format(const char *format, uint64_t value)
{
	for (const char *at = format; (at = strchr(at, '{')); at++) {
		char *end;

		if (strtoull(at + 1, &end, 0) != value)
			continue;
		end += strspn(end, "UL, ");
		if (*end == '"')
			return end[1];
	}
	return 0;
}

struct state_bits state_bits_of(const struct tcmd_event *event)
{
	const char *format = event_layout(event)->print_format;
	struct state_bits bits = {};

	for (unsigned int i = 0; i < sizeof(bits.letters); i++)
		bits.letters[i] = letter_in_format(format, 1U << i);
	/* Every kernel's table has a zombie. Without it, the bits are those of Linux 4.14 on. */
	if (!memchr(bits.letters, 'Z', sizeof(bits.letters)))
		memcpy(bits.letters, "SDTtXZPI", 8);

	for (unsigned int i = 0; i < sizeof(bits.letters); i++) {
		char letter = bits.letters[i];

		if (!letter)
			continue;
		bits.known |= 1U << i;
		bits.blocked |= (letter == 'D') << i;
		bits.dead |= (letter == 'X' || letter == 'x' || letter == 'Z') << i;
		bits.no_load |= (letter == 'N') << i;
	}
	return bits;
}

char state_letter(const struct state_bits *bits, uint64_t state)
{
	if (!(state & bits->known))
		return 'R';
	if ((state & bits->blocked) && (state & bits->no_load))
		return 'I';
	return bits->letters[__builtin_ctzll(state & bits->known)];
}

const char *softirq_name(uint64_t vector)
{
	static const char *const names[] = { "HI",	 "TIMER",   "NET_TX", "NET_RX",	 "BLOCK",
					     "IRQ_POLL", "TASKLET", "SCHED",  "HRTIMER", "RCU" };

	return vector < ARRAY_SIZE(names) ? names[vector] : NULL;
}
