/* SPDX-License-Identifier: MIT */
/*
 * The model is fed records, and tells an observer of each state, span and gap as it ends:
 *
 *	TRY(model_create(cursor, &opts, &model));
 *	while ((event = model_next(model)))
 *		...
 *	TRY(model_error(model));
 *
 * It reads around the cursor's selection, so that choosing a window, some CPUs or a filter changes
 * no value. The observer hears of everything, and each thing says whether it was asked for.
 *
 * Threads: as for the cursor.
 */
#ifndef MODEL_MODEL_H
#define MODEL_MODEL_H

#include "base/cleanup.h"
#include "cursor/wide.h"
#include "model/types.h"

struct model;

/* One record, and what the model has made of it. Valid until the next. */
struct model_event {
	const struct tcmd_record *record; /* may be a LOSS or a DAMAGE */
	struct machine *machine;
	struct task *task; /* that made the record; NULL if it is no event */
	/* NONE also if a field is lacking, or another buffer has the same event. */
	enum event_role role;
	const struct role_fields *fields; /* never NULL for an event */
	const struct marker *marker; /* for EVENT_ROLE_PRINT; else NULL */
	void *owner_tag; /* of a stack record: that of the event it belongs to, or NULL */
	bool passes; /* the cursor's filter */
	bool is_wanted; /* the cursor would have yielded it */
	bool is_in_pair; /* of a type that model_add_pair() named */
	bool is_sampler; /* see model/samples.h */
	bool is_span_edge; /* it begins or ends a span, or repeats an event that does */
};

/* Any of the calls may be NULL. */
struct model_observer {
	void *context;
	/* At a switch, the run that ends comes before the wait that ends. */
	void (*state)(void *context, const struct thread_state *state);
	/* Inner spans end before outer ones. */
	void (*span)(void *context, const struct span *span);
	/* Only the start is filled in. What it returns is the span's cookie. */
	void *(*span_begins)(void *context, const struct span *span);
	uint32_t begun_spans; /* the SPAN_BIT()s that this is called for */
	void (*gap)(void *context, const struct gap *gap);
	/* The stack of an event that model_tag_event() was called for, if it has one. */
	void (*stack)(void *context, void *tag, const struct stack *stack);
	/* No more stacks can follow that event. */
	void (*tag_expires)(void *context, void *tag);
	/* See model_follow(). @cpu tells the idle tasks apart. */
	void (*loses_sight)(void *context, const struct task *task, uint32_t cpu,
			    enum context_level level, uint64_t ts);
	void (*task_renamed)(void *context, const struct task *task, const char *old_name);
	/* After its last state and span: at its death, or else at the end of the trace. */
	void (*task_ends)(void *context, const struct task *task);
	/* After the state that it ends with. */
	void (*timer)(void *context, const struct timer_wait *wait);
	/* Only for an observer of timers. */
	void (*noise)(void *context, const struct noise *noise);
	/* Only from model_run(): each record, after all that it has ended. */
	void (*event)(void *context, const struct model_event *event);
};

#define SPAN_BIT(kind) (1U << (kind))
#define SPAN_BITS_ALL (SPAN_BIT(SPAN_KINDS) - 1)

struct model_opts {
	struct model_observer observer;
	uint32_t
		spans; /* the SPAN_BIT()s to follow; 0: all, if the observer has a call for spans */
	bool stacks; /* join stacks to their events; memory grows with the distinct ones */
	bool tags; /* without keeping stacks, fill in owner_tag and call tag_expires */
	bool stops_early; /* only what ends within the window matters, so the rest is not read */
	const struct window *reach; /* what to read, if not all; see model_may_lack_start() */
	uint32_t kept_spans; /* the SPAN_BIT()s of those that get a span.first */
	bool is_fed; /* by model_feed(), from a cursor's stage; everything is then wanted */
};

/* @cursor must outlive the model, and is at its end afterwards. */
struct tcmd_error *model_create(struct tcmd_cursor *cursor, const struct model_opts *opts,
				struct model **ret);

/*
 * Before the first record, lets another observer share the reading. Only the first may have tags,
 * and no two the same begun_spans.
 */
struct tcmd_error *model_add_observer(struct model *model, const struct model_opts *opts);

/* Removes the latest observer, and with the last one the model. */
void model_destroy(struct model *model);

DEFINE_CLEANUP(struct model *, model_destroy)

/*
 * Takes one record from the cursor, wanted or not, so tcmd_cursor_wait() tells if it would block.
 * Return: NULL at the end or on failure, having ended all that was still going on.
 */
const struct model_event *model_next(struct model *model);

/* In place of that, for a model that is fed. */
const struct model_event *model_feed(struct model *model, const struct tcmd_record *record);

/*
 * Makes spans of two more events, before the first record. @hook is
 * "[SYSTEM:]START,FIELD[,PID_FIELD]/[SYSTEM:]END,FIELD[,FLAGS]", as in Documentation/profile.md.
 * It fails only if it suits none of the traces.
 */
struct tcmd_error *model_add_pair(struct model *model, const char *hook);

/* Adds those that the traces were recorded with, and warns of any that does not suit. */
void model_add_stored_pairs(struct model *model);

/* Runs the model to its end. Return: model_error(). */
struct tcmd_error *model_run(struct model *model);

/* For an observer that has run out of memory: it stops the model. */
void model_fail(struct model *model);

/* Whether memory ran out. The cursor's own error is left to the caller. */
struct tcmd_error *model_error(const struct model *model);

/*
 * Asks for the current event's stack, which follows it. @tag is not NULL.
 * Return: false if it can have none.
 */
bool model_tag_event(struct model *model, void *tag);

#define MODEL_TAG_BYTES 24

/* The same, with a tag of that size that the model keeps and the caller fills in. NULL if it can have none. */
void *model_make_tag(struct model *model);

/*
 * For a client that times something of its own, from the current event on, in context @level of
 * its task. loses_sight is called, once, when a gap would cut a span that began here.
 * Return: false if one would already.
 */
bool model_follow(struct model *model, enum context_level level);

/* Says that the current event's buffer records the ends of such things. */
void model_follow_buffer(struct model *model);

/* Once it has ended: whether events before its reach could tell more about the time from @ts on. */
bool model_may_lack_start(const struct model *model, uint64_t ts);

struct window model_window(const struct model *model);

/* The part of @interval that lies in the window. */
static inline struct window model_clip(const struct model *model, const struct interval *interval)
{
	struct window window = model_window(model);

	return (struct window){ MIN(MAX(interval->start_ts, window.from_ts), window.to_ts),
				MIN(MAX(interval->end_ts, window.from_ts), window.to_ts) };
}

/* Whether a count of durations should have @interval: each is counted where it ends. */
static inline bool model_counts(const struct model *model, const struct interval *interval)
{
	return interval->is_wanted && interval->passes &&
	       interval->end_ts <= model_window(model).to_ts;
}

/* NULL past the last. */
struct machine *model_machine(const struct model *model, size_t index);
struct task *model_task(const struct model *model, size_t id);

struct machine *model_machine_of(const struct model *model, const struct tcmd_buffer *buffer);

/* Whether only some of its CPUs were recorded, so that a task may have run unseen. */
bool model_lacks_cpus(const struct machine *machine);

/* The task that has @pid now, or NULL if none is known. */
struct task *model_find_task(const struct machine *machine, int32_t pid);

/* The same for the pid in a @field of @event. */
static inline struct task *model_task_in(const struct model_event *event, enum role_field field)
{
	return model_find_task(event->machine,
			       (int32_t)record_number(event->record, event->fields->of[field]));
}

/* The name that a report would give @task now, or else its latest. */
const char *model_report_name(const struct model *model, const struct task *task);
/* The name by which it is chosen: the saved one, or else its last, which may need a search. */
const char *model_last_name(const struct model *model, const struct task *task);

/* The name of @task's process, which is that of its first thread. NULL if the process is unknown. */
const char *model_process_name(const struct model *model, const struct task *task);

/* The run that is going on, up to now. Return: false if it is not known. */
bool model_running(const struct model *model, const struct machine *machine, uint32_t cpu,
		   struct thread_state *ret);

/*
 * The innermost span of @kind that @task is in, as span_begins shows one. @cpu tells the idle
 * tasks apart. Return: false if there is none.
 */
bool model_open_span(const struct task *task, uint32_t cpu, enum span_kind kind, struct span *ret);

/* These names live as long as the model, and equal ones have one address. Never NULL. */
const char *model_intern(struct model *model, const char *text, size_t length);
/* Such as "futex", "9 disk", "local_timer", "NET_RX", "8:1" or a function's. */
const char *model_span_name(struct model *model, const struct span *span);
/* As at the present record's time. The address in hex, where no symbol covers it. */
const char *model_function_name(struct model *model, const struct tcmd_catalog *catalog,
				uint64_t address);
const char *model_frame_name(struct model *model, const struct stack *stack, unsigned int index);

#endif
