/* SPDX-License-Identifier: MIT */
/*
 * The inside of the model. Each file uses only those before it: names, identities, dormant,
 * threads, stacks, spans, span events, keyed spans, pairs, markers, timers, states, lifetimes, gaps,
 * machines, and model.c.
 */
#ifndef MODEL_PRIVATE_H
#define MODEL_PRIVATE_H

#include "base/error.h"
#include "base/intern.h"
#include "base/slab.h"
#include "event/catalog.h"
#include "model/model.h"

/* A loss matters to what its buffer records: the scheduler, or spans of some kinds. */
#define TOPIC_OF(span_kind) SPAN_BIT(span_kind)
#define TOPIC_SCHEDULER TOPIC_OF(SPAN_KINDS)
#define TOPIC_FOLLOWED (TOPIC_SCHEDULER << 1) /* see model_follow() */
#define TOPICS_INTERRUPT (TOPIC_OF(SPAN_IRQ) | TOPIC_OF(SPAN_SOFTIRQ) | TOPIC_OF(SPAN_TIMER))

/* With fewer threads than this none is packed; with more, after each so many new ones. */
#define MANY_THREADS 8192

/* What to do with one type of event. */
struct rule {
	const struct tcmd_event *event;
	enum event_role role;
	uint32_t topics;
	uint8_t birth; /* a bit for each event that shows one; else 0 */
	bool is_followed; /* the observer needs what its role tells */
	bool is_in_pair, is_sampler;
	bool has_paired; /* a span that it began has been seen to end */
	struct role_fields fields;
	struct state_bits state_bits;
};

/* Two events of one catalog that a hook names. */
struct pair {
	const struct tcmd_event *start, *end;
	const struct tcmd_field *start_match, *end_match;
	const struct tcmd_field *start_pid; /* NULL: the task that made the record */
	uint64_t key; /* the same in every piece of a recording */
	bool is_pinned, is_global;
};

struct open_span {
	struct open_span *outer; /* the one that its thread began before it */
	struct rule *rule;
	uint64_t start_ts;
	uint64_t key; /* what its end must have */
	union {
		uint64_t function;
		const char *handler; /* interned */
		char *marker; /* owned: the name, and after its NUL any track */
	};
	uint64_t off_cpu_mark, interrupt_mark; /* its thread's totals at the start */
	uint64_t children_time;
	const struct stack *stack;
	struct tcmd_record *first;
	void *cookie;
	uint32_t serial; /* of the record that began it */
	uint32_t cpu;
	uint16_t depth;
	uint16_t height; /* how many spans of any kind its thread had open */
	uint8_t kind;
	bool passes;
	bool is_compat;
	bool has_unknown_child;
};

/* A task while it lives; for pid 0, one CPU's. */
struct thread {
	struct thread *next_watched; /* see machine_state.watched */
	struct task *task;
	struct open_span *spans; /* the latest first */
	uint64_t since; /* when the present state began */
	union {
		uint64_t queued_ts; /* of a wait */
		uint64_t unknown_since; /* of a tentative run: the state before it, held back */
	};
	uint64_t known_since; /* from when its time off the CPU is known; or UNKNOWN_TIME */
	uint64_t off_cpu_time, interrupt_time; /* totals */
	uint64_t cpu_interrupt_mark; /* of a wait: its CPU's total at the start */
	const struct stack *stack;
	struct task *waker; /* of a wait; or of a waking that came while it still ran */
	uint32_t serial; /* of the record that began the state */
	uint32_t cpu, waker_cpu;
	int16_t prio;
	char letter;
	uint8_t kind;
	uint8_t waker_context : 2;
	uint8_t births : 3; /* the events that have shown its birth */
	uint8_t syscall_sources : 3; /* those that have shown its latest entry or exit */
	uint8_t followed : CONTEXT_LEVELS; /* a bit for each level that model_follow() named */
	bool passes : 1;
	bool is_tentative : 1; /* it runs by the word of its own events, not of a switch */
	bool may_be_running : 1; /* it was woken while its state was unknown */
	bool is_first_wait : 1;
	bool was_waking_in_gap : 1;
	bool is_exiting : 1;
	bool is_watched : 1;
	bool is_compat : 1;
	bool has_firm_name : 1;
	bool has_cut_calls : 1; /* so an exit without an entry may belong to one of them */
};

/* Pids are handed out in order, so a page of neighbours is mostly full. */
#define PAGE_BITS 5
#define PAGE_PIDS (1U << PAGE_BITS)

struct pid_page {
	struct thread *threads[PAGE_PIDS];
	struct packed_threads *packed; /* in place of them all, while they are dormant */
	struct pid_page *next_watched; /* see machine_state.watched_pages */
	bool is_watched;
	bool is_in_use; /* looked into since the last search for dormant ones */
};

struct cpu {
	struct thread *current; /* NULL if unknown */
	struct thread *idle;
	struct task *leaving; /* events go on in its name for a moment after a switch */
	uint64_t confirmed_ts; /* when the current thread was last seen here */
	uint64_t earliest_ts; /* see thread_state */
	uint64_t idle_ts; /* when it last went idle */
	uint64_t interrupt_time, interrupt_since;
	bool is_in_interrupt;
};

/* The last event of one context level of a CPU, to which the stacks that follow belong. */
struct stack_owner {
	uint32_t serial; /* 0 if there is none */
	int32_t pid;
	struct thread *thread; /* whose state it began */
	struct open_span *spans[2]; /* that it began: by its role, and as one of a pair */
	void *tag;
	const struct stack *stack;
};

/* One CPU of one buffer, through all the pieces of a recording. */
struct cpu_stream {
	uint64_t last_ts;
	uint8_t owner_levels; /* a bit for each of the owners that there is */
	const struct source *last_source;
	uint64_t last_sum; /* of its last record, where pieces overlap */
	bool has_events;
	bool in_loss; /* until its next event */
	uint32_t planned_gaps; /* that are in force */
	struct gap loss;
	struct stack_owner owners[CONTEXT_LEVELS];
	uint64_t tags[CONTEXT_LEVELS]
		     [MODEL_TAG_BYTES / sizeof(uint64_t)]; /* see model_make_tag() */
};

struct machine_buffer {
	const char *name;
	uint32_t topics; /* that it has been seen to record */
	uint32_t gap_count; /* in force, on any of its CPUs */
	struct cpu_stream streams[];
};

/* The start or the end of a gap that the files tell of beforehand. */
struct gap_edge {
	uint64_t ts;
	bool begins;
	struct machine_buffer *buffer;
	struct gap gap;
};

struct machine_state {
	struct machine machine;
	struct model *model;
	const char *clock;
	struct cpu *cpus;
	VEC(struct source *) sources;
	VEC(struct machine_buffer *) buffers;
	struct map pid_pages; /* of threads */
	struct task *idle;
	VEC(const char *) cgroups; /* interned */
	struct map cgroup_numbers; /* by those */
	const struct source *identified_by; /* whose identities were last taken */
	struct map traced_pids;
	struct map late_pids; /* the raw time from which each of these was recorded too */
	bool lacks_tasks, traces_children; /* only those were recorded; and their children */
	bool lacks_cpus;
	uint64_t recorder_ran_ts; /* when one of the recorder's threads last left a CPU */
	bool has_overlaps; /* filtered pieces may hold the same records */
	struct thread *watched; /* all that a gap would take something from, and some more */
	size_t forgotten; /* how many of those are dead or packed */
	struct pid_page *watched_pages; /* that such threads were packed in */
	size_t new_threads; /* since the last search for dormant ones */
	struct map keyed_spans;
	struct timers *timers; /* NULL until one is armed */
	struct map first_buffers; /* by event and CPU, where several buffers may repeat it */
	VEC(struct gap_edge) edges; /* the next is the last */
	uint32_t gap_count; /* of all its buffers */
	uint64_t next_edge_ts; /* 0 before the first event */
	bool has_begun, has_stepped;
	uint64_t first_ts; /* since any step of the clock */
	uint64_t step_from_ts;
	uint64_t switch_ts; /* of the latest switch */
	bool missed_switch; /* since then */
	uint64_t end_ts[SPAN_KINDS]; /* when a span of each kind last ended */
};

/* One buffer of one reader. */
struct source {
	const struct tcmd_buffer *buffer;
	struct machine_state *machine;
	struct machine_buffer *machine_buffer;
	struct rule **rules; /* by event id; shared by the sources of a catalog */
	struct identities *identities; /* from its first event on */
	uint64_t identified_ts, next_identity_ts; /* raw: no identity starts between the two */
	uint64_t *repeated; /* by CPU: how many first records another piece has too; or NULL */
};

#define MAX_OBSERVERS 3

struct observer {
	struct model_observer calls;
	uint32_t spans; /* the SPAN_BIT()s whose ends it is told of */
};

#define observers_for_each(each, model)                        \
	for (const struct observer *each = (model)->observers; \
	     each < (model)->observers + (model)->observer_count; each++)

#define TELL(model, call, ...)                                                \
	observers_for_each(each_, model)                                      \
	{                                                                     \
		if (each_->calls.call)                                        \
			each_->calls.call(each_->calls.context, __VA_ARGS__); \
	}

struct model {
	struct tcmd_cursor *cursor;
	struct model_opts opts; /* what all its observers need */
	struct observer observers[MAX_OBSERVERS];
	unsigned int observer_count;
	bool follows_timers;
	struct window window;
	bool is_selective; /* some CPUs or events are not wanted */
	bool is_wide, is_finished, failed;
	uint64_t
		lone_exit_ts; /* the last return from a system call that began before the first event */
	VEC(struct machine_state *) machines;
	struct map machine_names; /* how many machines have each */
	struct map sources; /* by buffer */
	struct map rules; /* by catalog */
	VEC(struct pair) pairs;
	uint32_t span_bits; /* that are followed */
	struct slab tasks, threads, spans, keyed_spans;
	struct interned names;
	struct text_pool task_names;
	struct map cached_names;
	struct map stacks;
	struct arena arena; /* what lives as long as the model */

	/* The present record. */
	struct model_event event;
	struct marker marker;
	const struct task *moved; /* to another cgroup */
	uint32_t serial;
	bool is_in_simple_run; /* no filter or choice of CPUs applies, and no record is a copy */
	struct source *source;
	struct machine_state *machine;
	struct cpu *cpu;
	struct cpu_stream *stream;
	struct stack_owner *owner;
	struct thread *thread; /* NULL if its task has just died */
	struct rule *rule;
};

static inline struct machine_state *machine_state_of(const struct machine *machine)
{
	return container_of(machine, struct machine_state, machine);
}

static inline uint64_t model_now(const struct model *model)
{
	return model->machine->machine.now;
}

/* Returns @object, and notes that memory ran out if it is NULL. */
static inline void *model_checked(struct model *model, void *object)
{
	model->failed |= !object;
	return object;
}

static inline bool model_has(const struct model *model, enum role_field field)
{
	return model->rule->fields.of[field];
}

static inline int64_t model_number(const struct model *model, enum role_field field)
{
	return record_number(model->event.record, model->rule->fields.of[field]);
}

static inline uint64_t model_unsigned(const struct model *model, enum role_field field)
{
	return record_unsigned(model->event.record, model->rule->fields.of[field]);
}

static inline struct field_span model_string(const struct model *model, enum role_field field)
{
	return record_string(model->event.record, model->rule->fields.of[field]);
}

static inline bool model_wants(const struct model *model, uint64_t from_ts, uint64_t to_ts,
			       uint32_t cpu)
{
	return to_ts >= model->window.from_ts && from_ts <= model->window.to_ts &&
	       (!model->is_selective || cpu == UNKNOWN_CPU || cursor_wants_cpu(model->cursor, cpu));
}

/* Whether events about @topics may be going missing now on @cpu; for UNKNOWN_CPU, on any. */
static inline bool in_gap(const struct machine_state *machine, uint32_t topics, uint32_t cpu)
{
	if (likely(!machine->gap_count))
		return false;
	vec_for_each(each, &machine->buffers) {
		const struct machine_buffer *buffer = *each;

		if (buffer->gap_count && (buffer->topics & topics) &&
		    (cpu == UNKNOWN_CPU || buffer->streams[cpu].in_loss ||
		     buffer->streams[cpu].planned_gaps))
			return true;
	}
	return false;
}

/* Whether @thread is known to be on its CPU, so that no other CPU can end anything of its. */
static inline bool thread_is_on_cpu(const struct thread *thread)
{
	return thread->kind == STATE_RUNNING && thread->task->machine->has_switches &&
	       !thread->task->is_untraced;
}

/* A record at @now shows that its current thread is still there. */
static inline void cpu_confirm(struct cpu *cpu, uint64_t now)
{
	cpu->confirmed_ts = now;
	cpu->leaving = NULL;
}

static inline uint64_t cpu_interrupt_time(const struct cpu *cpu, uint64_t now)
{
	return cpu->interrupt_time + (cpu->is_in_interrupt ? now - cpu->interrupt_since : 0);
}

/* The calls below act on model->machine. Those that return pointers note a lack of memory. */

/* dormant.c */
/* Copies the threads and takes their spans. Return: false if they must stay as they are. */
bool dormant_pack(struct model *model, struct pid_page *page);
/* For a page of any machine. Return: false without memory. */
bool dormant_unpack(struct model *model, struct pid_page *page);

/* threads.c. @cpu matters only for pid 0. */
struct thread *thread_find(const struct machine_state *machine, int32_t pid, uint32_t cpu);
struct thread *thread_get(struct model *model, int32_t pid);
void thread_forget(struct model *model, struct thread *thread);
/* Packs those that have long been silent. Threads move, so this is for between two records. */
void threads_pack_dormant(struct model *model);
/* Takes the name that a field of the present record gives @thread, if there is that field. */
void thread_take_name(struct model *model, struct thread *thread, enum role_field which);
void thread_rename(struct model *model, struct thread *thread, const char *name);
/* Calls @visit, which may forget the thread, for each of the machine's. */
void threads_visit(struct model *model, void (*visit)(struct model *, struct thread *));
void threads_deinit(struct machine_state *machine);
/* Calls @cut for the watched threads, and watches on those that still have something to lose. */
void threads_cut(struct model *model, void (*cut)(struct model *, struct thread *, void *),
		 void *context);

static inline void thread_watch(struct machine_state *machine, struct thread *thread)
{
	if (likely(thread->is_watched))
		return;
	thread->is_watched = true;
	thread->next_watched = machine->watched;
	machine->watched = thread;
}

/* From @ts on, a gap on @cpu, or for UNKNOWN_CPU on any, may hide what @thread does. */
void thread_lose_sight(struct model *model, struct thread *thread, uint32_t cpu, uint64_t ts);

/* identities.c */
uint32_t cgroup_number(struct model *model, struct field_span path);
/* Gives @task what is stored for its pid at the present record. */
void identity_refresh(struct model *model, struct task *task);

/* stacks.c */
void stacks_take(struct model *model);

/* Makes the present event the owner of the stacks that follow. */
static inline void stacks_await(struct model *model)
{
	model->owner->serial = model->serial;
	model->owner->pid = model->event.record->pid;
	model->stream->owner_levels |= 1U << context_level_of(model->event.record->flags);
}

/* No more stacks can follow the owners from @level up. */
void stacks_settle(struct model *model, struct cpu_stream *stream, enum context_level level);

/* spans.c */
void span_fill(struct model *model, struct open_span *open, enum span_kind kind, uint64_t key);
void span_announce(struct model *model, struct open_span *open, struct task *task);
struct span span_describe(const struct open_span *open, struct task *task);
/* Completes @span, tells the observer, and frees what @open holds. @open may be NULL. */
void span_report(struct model *model, struct open_span *open, struct span *span, enum ending ending,
		 uint64_t end_ts);
/* Until when a span that the trace does not end surely went on. */
uint64_t span_horizon(const struct model *model, const struct open_span *open);
/* The span is the present thread's innermost. Fill in its union, then call spans_commit(). */
struct open_span *spans_begin(struct model *model, enum span_kind kind, uint64_t key);
void spans_commit(struct model *model, struct open_span *open);
struct open_span *spans_innermost(const struct thread *thread, enum span_kind kind);
/* Moves the start of @open to the present record. */
void spans_restart(struct model *model, struct open_span *open, uint64_t key);
/* Ends a span of the present thread, and before it, as missing, any that nest in it. */
void spans_close(struct model *model, struct open_span *open, enum ending ending);
/* The present record ends a span whose start was not recorded. @length may be UNKNOWN_TIME. */
void spans_end_alone(struct model *model, enum span_kind kind, uint64_t id, uint64_t length);
/* Cuts the spans of @thread that are about @topics, at @ts. */
void spans_cut(struct model *model, struct thread *thread, uint32_t topics, enum ending ending,
	       uint64_t ts);
void spans_switch(struct model *model, struct thread *prev, struct thread *next);

/* span_events.c */
void span_events_enter_syscall(struct model *model);
void span_events_exit_syscall(struct model *model);
void span_events_enter(struct model *model, enum span_kind kind);
void span_events_exit(struct model *model, enum span_kind kind);
void span_events_call(struct model *model);
void span_events_return(struct model *model);

/* keyed_spans.c */
struct keyed_span {
	struct open_span open;
	struct task *task;
	bool is_open; /* a block request is known before it is issued */
	bool is_pinned; /* only its own CPU can end it */
	bool is_global;
	const struct rule *made_by; /* the event that first showed a request */
	bool is_requeued, is_partly_done;
	uint32_t sectors; /* that are yet to complete */
	uint32_t in_doubt; /* how many requests with its key are in flight, if several were */
};

/* Any span that has @key already ends as missing. Fill in the union, then keyed_commit(). */
struct keyed_span *keyed_begin(struct model *model, uint64_t key, enum span_kind kind, uint64_t id);
void keyed_commit(struct model *model, uint64_t key, struct keyed_span *keyed);
void keyed_end(struct model *model, uint64_t key, enum ending ending);
void keyed_cut(struct model *model, uint32_t topics, uint32_t cpu, enum ending ending, uint64_t ts);
void keyed_take_request(struct model *model);

/* pairs.c */
bool pairs_have(const struct model *model, const struct tcmd_event *event);
void pairs_take(struct model *model);

/* markers.c */
void markers_take(struct model *model);

/* timers.c */
void timers_take(struct model *model);
/* @state is a wait for a CPU, and the machine has timers. */
void timers_end_wait(const struct model *model, const struct thread_state *state);
/* After a gap, no timer is known to be armed. */
void timers_cut(struct model *model);
void timers_forget(struct machine_state *machine);

/* states.c */
/* The present record shows that @thread is on its CPU. */
void states_see_running(struct model *model, struct thread *thread);
void states_switch(struct model *model, struct thread *prev, struct thread *next);
void states_wake(struct model *model, struct thread *thread);
void states_migrate(struct model *model, struct thread *thread);
/* From @ts on, the state is unknown. */
void states_cut(struct model *model, struct thread *thread, enum ending ending, uint64_t ts);
/* Reports the last state, up to @ts. */
void states_end(struct model *model, struct thread *thread, enum ending ending, uint64_t ts);

/* lifetimes.c */
void lifetimes_find_any_maker(struct model *model);

/* Finds the task of @record, the present one. */
static inline void lifetimes_find_maker(struct model *model, const struct tcmd_record *record)
{
	struct cpu *cpu = model->cpu;
	struct thread *thread = cpu->current;

	if (unlikely(!thread || thread->task->pid != record->pid || !thread->has_firm_name))
		return lifetimes_find_any_maker(model);
	cpu_confirm(cpu, model_now(model));
	model->event.task = thread->task;
	model->thread = thread;
}

void lifetimes_take(struct model *model);
/* Applies the stored moves and births up to the present record. */
void lifetimes_take_identities(struct model *model);
/* Stops all that goes on, as the trace ends. */
void lifetimes_finish(struct model *model);

/* gaps.c */
void gaps_take_mark(struct model *model);
void gaps_end_loss(struct model *model, struct machine_buffer *buffer, struct cpu_stream *stream);
/* Moves the machine's time to @ts, which is before its now or past its next edge. */
void gaps_advance(struct model *model, uint64_t ts);
void gaps_finish(struct model *model);

/* machines.c */
struct tcmd_error *machines_create(struct model *model);
void machines_destroy(struct model *model);

#endif
