// SPDX-License-Identifier: MIT
/* The scheduler's events: which tasks they speak of, and when a pid passes to another task. */
#include <linux/sched.h>

#include "cursor/reader.h"
#include "event/identities.h"
#include "model/private.h"

#define FLAG_IRQS_OFF 0x01

static void tell_end(const struct model *model, const struct task *task)
{
	TELL(model, task_ends, task);
}

/* @was_seen: the present record is its last switch. Otherwise it died at some time before. */
static void die(struct model *model, struct thread *thread, bool was_seen)
{
	struct task *task = thread->task;
	uint64_t now = model_now(model);

	spans_cut(model, thread, UINT32_MAX, was_seen ? ENDING_DEATH : ENDING_MISSING, now);
	states_end(model, thread, was_seen ? ENDING_DEATH : ENDING_MISSING, thread->since);
	task->has_died = true;
	thread_forget(model, thread);
	tell_end(model, task);
}

/* A switch runs with interrupts off, in the name of the task that leaves. */
static bool may_be_within_switch(const struct model *model)
{
	const struct tcmd_record *record = model->event.record;
	enum event_role role = record->event ? record->event->role : EVENT_ROLE_NONE;
	enum context_level level = context_level_of(record->flags);

	if (role == EVENT_ROLE_KERNEL_STACK || role == EVENT_ROLE_USER_STACK)
		return true;
	/* Another buffer may repeat the switch itself. */
	if (role == EVENT_ROLE_SWITCH)
		return model->event.role == EVENT_ROLE_NONE;
	return (record->flags & FLAG_IRQS_OFF) && level != CONTEXT_HARDIRQ;
}

void lifetimes_find_any_maker(struct model *model)
{
	const struct tcmd_record *record = model->event.record;
	struct cpu *cpu = model->cpu;
	struct thread *thread = cpu->current;

	if (likely(thread && thread->task->pid == record->pid)) {
		cpu_confirm(cpu, model_now(model));
	} else if (cpu->leaving && cpu->leaving->pid == record->pid &&
		   may_be_within_switch(model)) {
		model->event.task = cpu->leaving;
		model->thread = cpu->leaving->has_died ?
					NULL :
					thread_find(model->machine, record->pid, record->cpu);
		return;
	} else if ((thread = thread_get(model, record->pid))) {
		cpu->leaving = NULL;
		states_see_running(model, thread);
	} else {
		return;
	}
	model->thread = thread;
	model->event.task = thread->task;
	if (unlikely(!thread->has_firm_name) && record->comm != thread->task->name &&
	    !str_equal(record->comm, "<...>"))
		thread_rename(model, thread, record->comm);
}

/* A newcomer to a traced cgroup is known from its first switch after the recorder added it. */
static void admit_newcomer(struct model *model, struct task *task)
{
	struct map *late_pids = &model->machine->late_pids;
	struct map_entry *late = map_find(late_pids, (uint32_t)task->pid);

	if (!late || late->value > model->event.record->raw_ts)
		return;
	task->is_untraced = false;
	map_remove(late_pids, late);
}

static void take_switch(struct model *model)
{
	struct thread *prev = thread_get(model, (int32_t)model_number(model, ROLE_PID));
	struct thread *next = thread_get(model, (int32_t)model_number(model, ROLE_NEXT_PID));

	if (!prev || !next)
		return;
	thread_take_name(model, prev, ROLE_COMM);
	thread_take_name(model, next, ROLE_NEXT_COMM);
	/* The idle task is never chosen, so the other must have been. */
	if (unlikely(model->machine->traces_children) && !prev->task->pid != !next->task->pid)
		(prev->task->pid ? prev : next)->task->is_untraced = false;
	states_switch(model, prev, next);
	if (unlikely(model->machine->late_pids.count)) {
		admit_newcomer(model, prev->task);
		admit_newcomer(model, next->task);
	}
	model->cpu->leaving = prev->task;
	if (prev != next && prev->task->pid &&
	    state_leave_reason(&model->rule->state_bits, model_unsigned(model, ROLE_STATE)) ==
		    LEAVE_DIES)
		die(model, prev, true);
}

/* What the recorder stored comes first. */
static void inherit(struct task *task, const struct task *maker, uint64_t flags)
{
	if (!task->tgid)
		task->tgid = flags & CLONE_THREAD ? maker->tgid : task->pid;
	if (!task->ppid)
		task->ppid = flags & (CLONE_THREAD | CLONE_PARENT) ? maker->ppid : maker->tgid;
	if (!task->ns_pid && flags & CLONE_NEWPID)
		task->ns_pid = 1;
	if (!task->cgroup && !(flags & CLONE_INTO_CGROUP))
		task->cgroup = maker->cgroup;
}

/* Up to three events show one birth. Any other shows that the pid's last owner is gone. */
static struct thread *take_birth(struct model *model, int32_t pid)
{
	struct thread *thread = thread_find(model->machine, pid, 0);
	struct task *parent = model->event.task;
	uint8_t birth = model->rule->birth;

	if (thread && (!thread->births || thread->births >= birth || thread->is_exiting))
		die(model, thread, false);
	if (!(thread = thread_get(model, pid)))
		return NULL;
	if (!thread->births) {
		thread->task->was_born = true;
		thread->task->parent = parent;
		thread->task->is_untraced &=
			!model->machine->traces_children || parent->is_untraced;
		thread->is_compat = model->thread && model->thread->is_compat;
		/* It starts with its parent's name, which later events may not correct. */
		thread_take_name(model, thread, ROLE_COMM);
		thread->has_firm_name = false;
	}
	thread->births |= birth;
	if (model_has(model, ROLE_FLAGS))
		inherit(thread->task, parent, model_unsigned(model, ROLE_FLAGS));

	struct task *leader =
		thread->task->tgid && thread->task->tgid != pid ?
			model_find_task(&model->machine->machine, thread->task->tgid) :
			NULL;

	if (leader)
		leader->has_threads = true;
	return thread;
}

static void take_wakeup(struct model *model, int32_t pid)
{
	/* Old kernels also log a wake-up that finds its task awake. */
	if (model_has(model, ROLE_RESULT) && !model_number(model, ROLE_RESULT))
		return;

	struct thread *thread =
		model->rule->birth ? take_birth(model, pid) : thread_get(model, pid);

	if (!thread)
		return;
	if (!model->rule->birth)
		thread_take_name(model, thread, ROLE_COMM);
	states_wake(model, thread);
}

/* A thread that calls exec takes over the pid of its process, and gives up its own. */
static void take_exec(struct model *model, struct thread *thread)
{
	int32_t old_pid = (int32_t)model_number(model, ROLE_OLD_PID);
	struct thread *old = old_pid ? thread_find(model->machine, old_pid, 0) : NULL;

	thread->task->tgid = thread->task->pid;
	thread->has_firm_name = false;
	if (old && old != thread)
		die(model, old, false);
}

static void follow_leader(struct model *model, struct thread *thread)
{
	if (thread->task->tgid == model->moved->pid)
		thread->task->cgroup = model->moved->cgroup;
}

/* The event names a whole process by its first thread. Version 1 numbers its hierarchies from 1. */
static void take_move(struct model *model, int32_t pid)
{
	if (model_number(model, ROLE_ID) ||
	    catalog_stores_identities(model->source->buffer->catalog))
		return;

	struct thread *thread = thread_get(model, pid);

	if (!thread)
		return;
	thread->task->cgroup = cgroup_number(model, model_string(model, ROLE_NAME));
	model->moved = thread->task;
	if (thread->task->has_threads)
		threads_visit(model, follow_leader);
}

struct change {
	int32_t pid;
	uint64_t new_task_ts; /* raw, from when another task has the pid; or 0 */
};

struct changes {
	struct model *model;
	VEC(struct change) all;
};

static void note_change(void *context, const struct identity *identity)
{
	struct changes *changes = context;
	struct change change = { identity->pid, identity->replaces_task ? identity->from_ts : 0 };

	if (thread_find(changes->model->machine, identity->pid, 0) &&
	    !vec_push(&changes->all, change))
		changes->model->failed = true;
}

void lifetimes_take_identities(struct model *model)
{
	const struct tcmd_record *record = model->event.record;
	struct source *source = model->source;
	struct changes changes = { model };

	source->identities = source->identities ?: cursor_identities(model->cursor, source->buffer);
	source->next_identity_ts = identities_visit_starts(
		source->identities, source->identified_ts, record->raw_ts, note_change, &changes);
	source->identified_ts = record->raw_ts;
	model->machine->identified_by = source;
	vec_for_each(change, &changes.all) {
		struct thread *thread = thread_find(model->machine, change->pid, 0);

		if (thread && change->new_task_ts &&
		    thread->task->first_ts <
			    reader_correct_ts(source->buffer, record->cpu, change->new_task_ts))
			die(model, thread, false);
		else if (thread)
			identity_refresh(model, thread->task);
	}
	vec_deinit(&changes.all);
}

void lifetimes_take(struct model *model)
{
	enum event_role role = model->event.role;
	int32_t pid = model_has(model, ROLE_PID) ? (int32_t)model_number(model, ROLE_PID) :
						   model->event.record->pid;

	if (role == EVENT_ROLE_SWITCH)
		return take_switch(model);
	if (pid <= 0)
		return;
	if (role == EVENT_ROLE_WAKING || role == EVENT_ROLE_WAKEUP)
		return take_wakeup(model, pid);
	if (role == EVENT_ROLE_CGROUP_MOVE)
		return take_move(model, pid);
	if (role == EVENT_ROLE_FORK) {
		take_birth(model, pid);
		return;
	}

	struct thread *thread = thread_find(model->machine, pid, 0);

	if (!thread)
		return;
	if (role == EVENT_ROLE_MIGRATE)
		states_migrate(model, thread);
	else if (role == EVENT_ROLE_EXEC)
		take_exec(model, thread);
	else if (role != EVENT_ROLE_TASK_FREE)
		thread_take_name(model, thread, ROLE_COMM);
	/* A task is freed late, when its pid may be another's. */
	else if (thread->is_exiting && thread->kind != STATE_RUNNING)
		return die(model, thread, false);
	thread->is_exiting |= role == EVENT_ROLE_TASK_EXIT;
}

static void finish_thread(struct model *model, struct thread *thread)
{
	uint64_t now = model_now(model);

	spans_cut(model, thread, UINT32_MAX, ENDING_TRACE,
		  model->machine->missed_switch ? MAX(model->machine->switch_ts, thread->since) :
						  now);
	states_end(model, thread, ENDING_TRACE, now);
	if (thread->task->pid)
		tell_end(model, thread->task);
}

void lifetimes_finish(struct model *model)
{
	threads_visit(model, finish_thread);
	if (model->machine->idle)
		tell_end(model, model->machine->idle);
}

const char *model_process_name(const struct model *model, const struct task *task)
{
	if (!task->tgid)
		return NULL;

	const struct task *leader =
		task->tgid == task->pid ? task : model_find_task(task->machine, task->tgid);
	const struct source *source = machine_state_of(task->machine)->identified_by;

	if (leader)
		return leader->name;
	return identities_process_name(source->identities, task->tgid, source->identified_ts) ?:
		       tcmd_cursor_comm(model->cursor, source->buffer, task->tgid);
}
