// SPDX-License-Identifier: MIT
/* A record's way through the model. */
#include <xxhash.h>

#include "cursor/run.h"
#include "model/private.h"
#include "model/samples.h"

/* How far past the window a model that stops early reads on, for the last stacks. */
#define LOOK_AHEAD_NS NS_PER_S

static uint32_t topics_of(enum event_role role)
{
	switch (role) {
	case EVENT_ROLE_SWITCH:
	case EVENT_ROLE_WAKING:
	case EVENT_ROLE_WAKEUP:
		return TOPIC_SCHEDULER;
	case EVENT_ROLE_SYSCALL_ENTRY:
	case EVENT_ROLE_SYSCALL_EXIT:
		return TOPIC_OF(SPAN_SYSCALL);
	case EVENT_ROLE_IRQ_ENTRY:
	case EVENT_ROLE_IRQ_EXIT:
		return TOPIC_OF(SPAN_IRQ);
	case EVENT_ROLE_SOFTIRQ_ENTRY:
	case EVENT_ROLE_SOFTIRQ_EXIT:
		return TOPIC_OF(SPAN_SOFTIRQ);
	case EVENT_ROLE_TIMER_ENTRY:
	case EVENT_ROLE_TIMER_EXIT:
	case EVENT_ROLE_TIMER_START ... EVENT_ROLE_NOISE_SAMPLE:
		return TOPIC_OF(SPAN_TIMER);
	case EVENT_ROLE_WORK_START:
	case EVENT_ROLE_WORK_END:
		return TOPIC_OF(SPAN_WORK);
	case EVENT_ROLE_GRAPH_ENTRY:
	case EVENT_ROLE_GRAPH_EXIT:
		return TOPIC_OF(SPAN_CALL);
	case EVENT_ROLE_PRINT:
		return TOPIC_OF(SPAN_MARKER) | TOPIC_OF(SPAN_ASYNC);
	case EVENT_ROLE_BLOCK_MAKE ... EVENT_ROLE_BLOCK_COMPLETE:
		return TOPIC_OF(SPAN_BLOCK);
	default:
		return 0;
	}
}

static struct rule *make_rule(struct model *model, const struct tcmd_event *event)
{
	struct rule *rule = model_checked(model, arena_alloc(&model->arena, sizeof(*rule)));

	if (!rule || !event)
		return rule;
	rule->event = event;
	rule->is_in_pair = pairs_have(model, event);
	rule->is_sampler = event_is_sampler(event);
	rule->topics = rule->is_in_pair ? TOPIC_OF(SPAN_PAIR) : 0;
	if (!event_role_fields(event, &rule->fields))
		return rule;
	rule->role = event->role;
	rule->topics |= topics_of(event->role);
	rule->is_followed = event->role != EVENT_ROLE_NONE &&
			    (!topics_of(event->role) ||
			     (topics_of(event->role) & (model->span_bits | TOPIC_SCHEDULER)));
	if (event->role == EVENT_ROLE_SWITCH)
		rule->state_bits = state_bits_of(event);
	/* In the order in which they come: task_newtask, sched_process_fork, sched_wakeup_new. */
	if (event_shows_birth(event))
		rule->birth = event->role == EVENT_ROLE_WAKEUP	? 4 :
			      str_equal(event->system, "sched") ? 2 :
								  1;
	return rule;
}

/* An event that two buffers record counts from the first that showed it on that CPU. */
static bool is_repeat(struct model *model)
{
	const struct tcmd_record *record = model->event.record;

	if (!model->rule->topics && !model->rule->birth)
		return false;
	/* A marker is written to one buffer. */
	if (model->rule->role == EVENT_ROLE_PRINT)
		return false;

	struct map_entry *first =
		model_checked(model, map_put(&model->machine->first_buffers,
					     (uint64_t)record->event_id << 32 | record->cpu));

	if (first && !first->ptr)
		first->ptr = model->source->machine_buffer;
	return first && first->ptr != model->source->machine_buffer;
}

static void take_by_role(struct model *model)
{
	switch (model->event.role) {
	case EVENT_ROLE_SWITCH:
	case EVENT_ROLE_WAKEUP:
	case EVENT_ROLE_WAKING ... EVENT_ROLE_TASK_FREE:
		return lifetimes_take(model);
	case EVENT_ROLE_SYSCALL_ENTRY:
		return span_events_enter_syscall(model);
	case EVENT_ROLE_SYSCALL_EXIT:
		return span_events_exit_syscall(model);
	case EVENT_ROLE_IRQ_ENTRY:
		return span_events_enter(model, SPAN_IRQ);
	case EVENT_ROLE_IRQ_EXIT:
		return span_events_exit(model, SPAN_IRQ);
	case EVENT_ROLE_SOFTIRQ_ENTRY:
		return span_events_enter(model, SPAN_SOFTIRQ);
	case EVENT_ROLE_SOFTIRQ_EXIT:
		return span_events_exit(model, SPAN_SOFTIRQ);
	case EVENT_ROLE_TIMER_ENTRY:
		return span_events_enter(model, SPAN_TIMER);
	case EVENT_ROLE_TIMER_EXIT:
		return span_events_exit(model, SPAN_TIMER);
	case EVENT_ROLE_WORK_START:
		return span_events_enter(model, SPAN_WORK);
	case EVENT_ROLE_WORK_END:
		return span_events_exit(model, SPAN_WORK);
	case EVENT_ROLE_GRAPH_ENTRY:
		return span_events_call(model);
	case EVENT_ROLE_GRAPH_EXIT:
		return span_events_return(model);
	case EVENT_ROLE_PRINT:
		return markers_take(model);
	case EVENT_ROLE_BLOCK_MAKE ... EVENT_ROLE_BLOCK_COMPLETE:
		return keyed_take_request(model);
	case EVENT_ROLE_USER_STACK:
		if (model_has(model, ROLE_TGID))
			model->event.task->tgid = (int32_t)model_number(model, ROLE_TGID);
		return;
	default:
		return;
	}
}

static HOT void join_stacks(struct model *model, const struct tcmd_record *record)
{
	const enum context_level level = context_level_of(record->flags);
	struct cpu_stream *stream = model->stream;
	struct stack_owner *owner = model->owner = &stream->owners[level];

	if (model->event.role == EVENT_ROLE_KERNEL_STACK ||
	    model->event.role == EVENT_ROLE_USER_STACK)
		return stacks_take(model);
	/* Nearly always, the event before was of this level and had no stack. */
	if (likely(stream->owner_levels >> level == 1 && !owner->stack && !model->opts.tags)) {
		*owner = (struct stack_owner){ .serial = model->serial, .pid = record->pid };
		return;
	}
	if (stream->owner_levels >> level)
		stacks_settle(model, stream, level);
	/* Where stacks are not kept, only a tag needs an owner. */
	if (model->opts.stacks)
		stacks_await(model);
}

/* @goes_on is a constant: whether the record has a format, and follows an event of its stream. */
static HOT void take_event(struct model *model, const struct tcmd_record *record, bool goes_on)
{
	struct machine_state *machine = model->machine;
	struct source *source = model->source;
	struct cpu_stream *stream = model->stream;
	/* The last slot is for events without a format. */
	struct rule **slot =
		&source->rules[goes_on || record->event ? record->event_id :
							  source->buffer->catalog->id_limit];

	if (unlikely(!*slot) && !(*slot = make_rule(model, record->event)))
		return;

	struct rule *rule = model->rule = *slot;

	model->event.fields = &rule->fields;
	model->event.role = rule->role;
	model->event.is_in_pair = rule->is_in_pair;
	model->event.is_sampler = rule->is_sampler;

	bool repeats = unlikely(machine->buffers.count > 1) && is_repeat(model);

	if (repeats)
		model->event.role = EVENT_ROLE_NONE;
	else
		source->machine_buffer->topics |= rule->topics;

	if (unlikely(record->ts < machine->machine.now || record->ts >= machine->next_edge_ts))
		gaps_advance(model, record->ts);
	else
		machine->machine.now = record->ts;
	if (!goes_on) {
		if (unlikely(stream->in_loss))
			gaps_end_loss(model, source->machine_buffer, stream);
		stream->has_events = true;
	}
	stream->last_ts = machine->machine.now;

	if (unlikely(record->raw_ts >= source->next_identity_ts))
		lifetimes_take_identities(model);
	if (unlikely(machine->new_threads >= MANY_THREADS))
		threads_pack_dormant(model);
	if (unlikely(!++model->serial))
		model->serial = 1;
	if (model->opts.stacks || model->opts.tags)
		join_stacks(model, record);
	lifetimes_find_maker(model, record);
	if (repeats || !model->thread)
		return;
	if (unlikely(rule->is_in_pair))
		pairs_take(model);
	if (!rule->is_followed)
		return;
	take_by_role(model);
	if (model->follows_timers)
		timers_take(model);
}

/* The copies of a record that two filtered pieces hold come one after the other. */
static bool repeats_last_record(struct model *model)
{
	const struct tcmd_record *record = model->event.record;
	struct cpu_stream *stream = model->stream;

	if (record->kind != TCMD_RECORD_EVENT)
		return false;

	uint64_t sum = XXH3_64bits_withSeed(record->data, record->size, record->raw_ts);
	bool repeats = sum == stream->last_sum && model->source != stream->last_source;

	stream->last_sum = sum;
	stream->last_source = model->source;
	return repeats;
}

static HOT void begin_event(struct model *model, const struct tcmd_record *record)
{
	model->owner = NULL;
	model->thread = NULL;
	model->event = (struct model_event){ record, &model->machine->machine };
}

const struct model_event *model_feed(struct model *model, const struct tcmd_record *record)
{
	struct source *source = model->source;

	if (unlikely(!source || source->buffer != record->buffer))
		source = model->source = map_find(&model->sources, (uintptr_t)record->buffer)->ptr;
	model->machine = source->machine;
	model->cpu = &source->machine->cpus[record->cpu];
	model->stream = &source->machine_buffer->streams[record->cpu];
	begin_event(model, record);

	if (unlikely(source->repeated) && record->ordinal < source->repeated[record->cpu])
		return &model->event;
	if (unlikely(source->machine->has_overlaps) && repeats_last_record(model))
		return &model->event;
	if (unlikely(record->kind != TCMD_RECORD_EVENT)) {
		gaps_take_mark(model);
		model->event.is_wanted = record->kind != RECORD_KIND_LOSS_AHEAD &&
					 model_wants(model, record->ts, record->ts, record->cpu);
	} else {
		model->event.passes = !model->is_selective || cursor_passes(model->cursor, record);
		take_event(model, record, false);
		model->event.is_wanted = model->event.passes &&
					 model_wants(model, record->ts, record->ts, record->cpu);
	}
	return likely(!model->failed) ? &model->event : NULL;
}

/* Where the clock steps back, the window may lie after a machine's first records. */
static bool has_seen_enough(const struct model *model, const struct tcmd_record *record)
{
	if (!model->opts.stops_early || record->kind != TCMD_RECORD_EVENT ||
	    record->ts - model->window.to_ts < LOOK_AHEAD_NS)
		return false;
	return model->machine && model->machine->first_ts <= model->window.to_ts;
}

static void finish(struct model *model)
{
	if (model->is_finished)
		return;
	model->is_finished = true;
	model->event.passes = false;
	vec_for_each(machine, &model->machines) {
		model->machine = *machine;
		gaps_finish(model);
		keyed_cut(model, UINT32_MAX, UNKNOWN_CPU, ENDING_TRACE, model_now(model));
		lifetimes_finish(model);
		threads_deinit(*machine);
		memset((*machine)->cpus, 0, (*machine)->machine.cpu_count * sizeof(struct cpu));
	}
	slab_deinit(&model->threads);
	slab_deinit(&model->spans);
	slab_deinit(&model->keyed_spans);
}

/* @record is NULL at the end. */
static __attribute__((noinline)) const struct model_event *feed_or_finish(
	struct model *model, const struct tcmd_record *record)
{
	const struct model_event *event = NULL;

	if (likely(record) &&
	    (likely(record->ts <= model->window.to_ts) || !has_seen_enough(model, record)))
		event = model_feed(model, record);
	if (unlikely(!event))
		finish(model);
	else
		model->is_in_simple_run = !model->is_selective && !model->source->repeated &&
					  !model->machine->has_overlaps;
	return event;
}

const struct model_event *model_next(struct model *model)
{
	if (unlikely(model->is_finished))
		return NULL;

	const struct tcmd_record *record = run_step(model->cursor);

	if (!record)
		return feed_or_finish(model, cursor_fetch(model->cursor));
	if (unlikely(!model->is_in_simple_run || record->ts > model->window.to_ts))
		return feed_or_finish(model, record);
	begin_event(model, record);
	model->event.passes = true;
	take_event(model, record, true);
	model->event.is_wanted = record->ts >= model->window.from_ts;
	return likely(!model->failed) ? &model->event : feed_or_finish(model, NULL);
}

struct tcmd_error *model_run(struct model *model)
{
	for (const struct model_event *event; (event = model_next(model));)
		TELL(model, event, event);
	return model_error(model);
}

static uint32_t followed_spans(const struct model_opts *opts)
{
	const struct model_observer *observer = &opts->observer;
	uint32_t bits = opts->spans ?: observer->span || observer->span_begins ? SPAN_BITS_ALL : 0;

	if (observer->timer)
		bits |= SPAN_BIT(SPAN_SYSCALL);
	/* Own times and a wait's time in interrupts need these, and few are open at once. */
	return bits ? bits | TOPICS_INTERRUPT : 0;
}

struct tcmd_error *model_add_observer(struct model *model, const struct model_opts *opts)
{
	const struct model_observer *calls = &opts->observer;
	uint32_t begun_spans = 0;

	observers_for_each(each, model) begun_spans |= each->calls.begun_spans;
	if (model->observer_count == MAX_OBSERVERS || begun_spans & calls->begun_spans ||
	    (model->observer_count && (calls->stack || calls->tag_expires)))
		return error_new(UNSUPPORTED, "these observers cannot share a model");

	uint32_t spans = model->observer_count ? followed_spans(opts) : SPAN_BITS_ALL;

	model->observers[model->observer_count++] =
		(struct observer){ *calls, calls->span ? spans : 0 };
	model->span_bits |= followed_spans(opts);
	model->follows_timers |= calls->timer != NULL;
	model->opts.stacks |= opts->stacks;
	model->opts.kept_spans |= opts->kept_spans;
	model->opts.stops_early &= opts->stops_early;
	return NULL;
}

struct tcmd_error *model_create(struct tcmd_cursor *cursor, const struct model_opts *opts,
				struct model **ret)
{
	cleanup_with(model_destroy) struct model *model = malloc(sizeof(*model));

	if (!model)
		return error_nomem();
	*model = (struct model){
		.cursor = cursor,
		.opts = *opts,
		.window = WINDOW_ALL,
		.tasks = SLAB_OF(struct task),
		.threads = SLAB_OF(struct thread),
		.spans = SLAB_OF(struct open_span),
		.keyed_spans = SLAB_OF(struct keyed_span),
	};
	TRY(model_add_observer(model, opts));
	TRY(machines_create(model));
	if (opts->is_fed) {
		cursor_warn_of_losses(cursor);
	} else {
		cursor_widen(cursor, opts->reach ? *opts->reach : WINDOW_ALL);
		model->is_wide = true;
		model->window = cursor_wanted_window(cursor);
		model->is_selective = cursor_filters(cursor) || cursor->selection.cpus;
	}
	*ret = take_ptr(model);
	return NULL;
}

void model_destroy(struct model *model)
{
	if (!model)
		return;
	model->observers[--model->observer_count] = (struct observer){};
	if (model->observer_count)
		return;
	/* Open spans own some memory, and nobody is listening any more. */
	if (model->source)
		finish(model);
	if (model->is_wide)
		cursor_narrow(model->cursor);
	machines_destroy(model);
	map_deinit(&model->sources);
	map_deinit(&model->rules);
	map_deinit(&model->cached_names);
	map_deinit(&model->stacks);
	slab_deinit(&model->tasks);
	interned_deinit(&model->names);
	arena_deinit(&model->task_names.texts);
	vec_deinit(&model->pairs);
	arena_deinit(&model->arena);
	free(model);
}

void model_fail(struct model *model)
{
	model->failed = true;
}

struct tcmd_error *model_error(const struct model *model)
{
	return model->failed ? error_nomem() : NULL;
}

bool model_may_lack_start(const struct model *model, uint64_t ts)
{
	if (!model->opts.reach || !model->opts.reach->from_ts)
		return false;
	for (size_t id = 0; id < model->tasks.count; id++) {
		const struct task *task = model_task(model, id);

		if (task->pid && !task->was_born && task->first_ts >= ts &&
		    task->first_ts <= model->window.to_ts)
			return true;
	}
	return model->lone_exit_ts && model->lone_exit_ts >= ts;
}

struct window model_window(const struct model *model)
{
	return model->window;
}
