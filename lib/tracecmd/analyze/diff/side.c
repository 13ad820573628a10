// SPDX-License-Identifier: MIT
#include "analyze/diff/side.h"

#include "analyze/catalogs.h"
#include "analyze/task_times.h"
#include "model/samples.h"

/* Where a machine's times lie, counted from the start of what is compared. */
struct machine_time {
	bool has_begun;
	uint64_t origin_ts;
	uint64_t earlier; /* the time before the latest step of the clock */
};

struct matched_name {
	const char *own, *matched;
};

void side_deinit(struct side *side)
{
	struct measure *measure;

	group_by_for_each(measure, &side->measures)
		measure_deinit(measure);
	group_by_deinit(&side->measures);
	distribution_deinit(&side->sample_intervals);
	task_choice_deinit(&side->tasks);
	slab_deinit(&side->timelines);
	slab_deinit(&side->task_times);
	slab_deinit(&side->task_names);
	map_deinit(&side->event_measures);
	map_deinit(&side->last_sample_ts);
	model_destroy(side->model);
}

static void *checked(struct side *side, void *object)
{
	if (!object)
		model_fail(side->model);
	return object;
}

static struct measure *measure_of(struct side *side, uint64_t kind, const char *name)
{
	side->has_kind[kind] = true;
	return checked(side, group_by_get(&side->measures,
					  &(struct measure_key){ kind, (uintptr_t)name }));
}

static void join_slices(struct side *side)
{
	struct measure *measure;
	uint32_t spoilt = 0;

	group_by_for_each(measure, &side->measures)
		measure_join_slices(measure);
	for (unsigned int i = 0; i < MAX_PARTS; i++)
		spoilt |= (side->spoilt_slices >> i & 1) << i / 2;
	side->spoilt_slices = spoilt;
	side->slice_bits++;
}

/* How far into the window @ts lies. There is a slice for it afterwards. */
static uint64_t place_of(struct side *side, const struct machine *machine, uint64_t ts)
{
	struct machine_time *time = slab_at(&side->timelines, machine->index);
	struct window window = model_window(side->model);

	ts = MIN(ts, MIN(machine->now, window.to_ts));
	if (unlikely(!time->has_begun))
		*time = (struct machine_time){ true, MAX(ts, window.from_ts) };

	uint64_t place = time->earlier + MAX(ts, time->origin_ts) - time->origin_ts;

	side->length = MAX(side->length, place);
	while (unlikely(place >> side->slice_bits >= MAX_PARTS))
		join_slices(side);
	return place;
}

static size_t slice_of(struct side *side, const struct machine *machine, uint64_t ts)
{
	uint64_t place = place_of(side, machine, ts);

	return (size_t)(place >> side->slice_bits);
}

uint64_t side_slice_length(const struct side *side, size_t index)
{
	if (index > side->length >> side->slice_bits || side->spoilt_slices >> index & 1)
		return 0;
	return MIN(side->length - ((uint64_t)index << side->slice_bits), 1ULL << side->slice_bits);
}

static void take_gap(void *context, const struct gap *gap)
{
	struct side *side = context;

	if (gap->kind == GAP_CLOCK_STEP) {
		uint64_t earlier = place_of(side, gap->machine, gap->from_ts);
		struct machine_time *time = slab_at(&side->timelines, gap->machine->index);

		if (gap->from_ts >= time->origin_ts &&
		    gap->from_ts <= model_window(side->model).to_ts)
			*time = (struct machine_time){ true, gap->to_ts, earlier };
	} else if (gap->is_wanted) {
		size_t last = slice_of(side, gap->machine, gap->to_ts);

		for (size_t i = slice_of(side, gap->machine, gap->from_ts); i <= last; i++)
			side->spoilt_slices |= 1U << i;
	}
}

/* Which of the kernel's workers, or of its threads for each CPU, does a job is left to chance. */
static const char *task_name(struct side *side, const struct task *task)
{
	struct matched_name *name = checked(side, slab_reach(&side->task_names, task->id));

	if (!name || name->own == task->name)
		return name ? name->matched : NULL;

	const char *slash = strchrnul(task->name, '/');
	bool is_numbered = *slash && slash[1] && !slash[1 + strspn(slash + 1, "0123456789")];
	size_t length = is_numbered || str_has_prefix(task->name, "kworker/") ?
				(size_t)(slash - task->name) :
				strlen(task->name);

	*name = (struct matched_name){ task->name, model_intern(side->model, task->name, length) };
	return name->matched;
}

static void note_longest(struct measure *measure, const struct task *task, uint32_t cpu,
			 struct window window)
{
	struct window *longest = &measure->moment.window;

	if (!measure->moment.machine ||
	    window.to_ts - window.from_ts > longest->to_ts - longest->from_ts)
		measure->moment = (struct moment){ task->machine, window, cpu };
}

static void count_call(struct side *side, const struct task *task)
{
	struct measure *running = measure_of(side, MEASURE_RUNNING, task_name(side, task));

	if (running)
		running->calls++;
}

static void take_latency(struct side *side, const struct latency *latency)
{
	const struct interval *interval = latency->interval;
	const struct task *task = latency->task;

	if (interval->ending != ENDING_SEEN || !model_counts(side->model, interval) ||
	    !task_choice_has(&side->tasks, side->model, task))
		return;

	const char *name = kind_is_delay(latency->kind) ? task_name(side, task) :
							  latency_source(side->model, latency);
	bool is_on_one_cpu =
		latency->wait || (latency->span && span_is_interrupt(latency->span->kind));
	size_t slice = slice_of(side, task->machine, interval->end_ts);
	struct measure *both[] = { measure_of(side, latency->kind, NULL),
				   measure_of(side, latency->kind, name) };

	if (latency->kind == LATENCY_SYSCALL || latency->kind == LATENCY_MARKER)
		count_call(side, task);
	for (size_t i = 0; i < ARRAY_SIZE(both) && both[i]; i++) {
		both[i]->count++;
		both[i]->slices[slice]++;
		note_longest(both[i], task, is_on_one_cpu ? latency->cpu : UNKNOWN_CPU,
			     (struct window){ interval->start_ts, interval->end_ts });
		if (!measure_add_duration(both[i], latency->time))
			model_fail(side->model);
	}
}

static void take_span(void *context, const struct span *span)
{
	struct latency latency;

	if (latency_of_span(span, &latency))
		take_latency(context, &latency);
}

static void take_timer(void *context, const struct timer_wait *timer)
{
	struct latency latency = latency_of_timer(timer);

	take_latency(context, &latency);
}

static void add_state_time(struct side *side, const struct thread_state *state)
{
	struct window part = model_clip(side->model, &state->interval);
	uint64_t to = place_of(side, state->task->machine, part.to_ts);
	uint64_t from = place_of(side, state->task->machine, part.from_ts);
	struct measure *measure = measure_of(side, MEASURE_RUNNING + state->kind - STATE_RUNNING,
					     task_name(side, state->task));

	if (!measure)
		return;
	measure->count++;
	note_longest(measure, state->task, state->kind <= STATE_RUNNABLE ? state->cpu : UNKNOWN_CPU,
		     part);
	while (from < to) {
		uint64_t last = MIN(from | ((1ULL << side->slice_bits) - 1), to - 1);

		measure->slices[from >> side->slice_bits] += last + 1 - from;
		from = last + 1;
	}
}

static void take_state(void *context, const struct thread_state *state)
{
	struct side *side = context;
	const struct task *task = state->task;
	struct latency latency;

	if (!task->pid || !task_choice_has(&side->tasks, side->model, task))
		return;
	task_times_add_state(&side->task_times, side->model, state);
	/* A wait that never ends may have ended in a switch between the recorder's threads. */
	if (state->kind == STATE_RUNNABLE && state->interval.ending == ENDING_TRACE)
		return;
	if (state->interval.is_wanted && state->interval.passes && state->kind != STATE_UNKNOWN &&
	    task->machine->has_switches)
		add_state_time(side, state);
	if (latency_of_state(state, &latency))
		take_latency(side, &latency);
}

/* Notes how much of each of the task's states the trace may hide. */
static void end_task(void *context, const struct task *task)
{
	struct side *side = context;
	const struct task_times *times =
		task->id < side->task_times.count ? slab_at(&side->task_times, task->id) : NULL;

	if (!times || !times->task || !task->machine->has_switches)
		return;

	uint64_t unseen = task->was_born ? 0 : place_of(side, task->machine, task->first_ts);
	bool is_doubtful = task->is_untraced || task_times_is_doubtful(times);

	for (uint64_t kind = MEASURE_RUNNING; kind <= MEASURE_BLOCKED; kind++) {
		struct measure_key key = { kind, (uintptr_t)task_name(side, task) };
		struct measure *measure = checked(side, group_by_get(&side->measures, &key));

		if (!measure)
			return;
		measure->is_unknown |= is_doubtful;
		if (kind == MEASURE_SLEEPING)
			measure->unseen_time += unseen;
	}
}

static void count_one(struct side *side, struct measure *measure, const struct task *task,
		      uint64_t ts)
{
	size_t slice = slice_of(side, task->machine, ts);

	if (!measure)
		return;
	measure->count++;
	measure->slices[slice]++;
	measure->moment.machine = measure->moment.machine ?: task->machine;
}

static void take_sample(void *context, void *tag, const struct stack *stack)
{
	struct side *side = context;
	const struct sample *sample = tag;
	unsigned int first = sample_first_frame(side->model, sample, stack);
	struct map_entry *last =
		checked(side, map_put(&side->last_sample_ts,
				      (uint64_t)sample->task->machine->index << 32 | sample->cpu));

	if (last && last->value && sample->ts > last->value &&
	    !distribution_add(&side->sample_intervals, sample->ts - last->value))
		model_fail(side->model);
	if (last)
		last->value = sample->ts;
	if (first < stack->count && sample->task->pid)
		count_one(side,
			  measure_of(side, MEASURE_SAMPLE,
				     model_frame_name(side->model, stack, first)),
			  sample->task, sample->ts);
}

static void take_event(struct side *side, const struct model_event *event)
{
	const struct tcmd_event *type = event->record->event;

	if (!type || type->role == EVENT_ROLE_KERNEL_STACK || type->role == EVENT_ROLE_USER_STACK ||
	    !task_choice_has(&side->tasks, side->model, event->task))
		return;

	struct map_entry *known = checked(side, map_put(&side->event_measures, (uintptr_t)type));

	if (!known)
		return;
	if (!known->ptr)
		known->ptr = measure_of(side, MEASURE_EVENT,
					model_intern(side->model, type->name, SIZE_MAX));
	side->events++;
	count_one(side, known->ptr, event->task, event->record->ts);
	if (event->is_sampler)
		sample_await(side->model, event);
}

/* With the scheduler's events, a state that no task was in is known to have taken no time. */
static void note_known_states(struct side *side)
{
	bool has_switches = false, has_wakeups = false;
	const struct machine *machine;

	for (size_t i = 0; (machine = model_machine(side->model, i)); i++) {
		has_switches |= machine->has_switches;
		has_wakeups |= machine->has_wakeups;
	}
	for (uint64_t kind = MEASURE_RUNNING; kind <= MEASURE_BLOCKED; kind++)
		side->has_kind[kind] = has_switches && (kind == MEASURE_RUNNING || has_wakeups);
}

struct tcmd_error *side_read(struct side *side, const struct analysis_run *run)
{
	struct tcmd_cursor *cursor = run->cursor;
	struct model_opts opts = { { side, take_state, take_span, .gap = take_gap,
				     .stack = take_sample, .task_ends = end_task,
				     .timer = take_timer },
				   .stacks = true };

	*side = (struct side){ cursor,
			       .measures = GROUP_BY(struct measure),
			       .tasks = TASK_CHOICE(analysis_option(run, "tasks")),
			       .timelines = SLAB_OF(struct machine_time),
			       .task_times = SLAB_OF(struct task_times),
			       .task_names = SLAB_OF(struct matched_name) };
	for (size_t kind = 0; kind < LATENCY_KINDS; kind++)
		opts.spans |= latency_kinds[kind].spans;
	TRY(refuse_latency_text(cursor));
	TRY(model_create(cursor, &opts, &side->model));
	TRY(analysis_add_pairs(run, side->model));
	for (size_t i = 0; model_machine(side->model, i); i++) {
		if (!slab_reach(&side->timelines, i))
			return error_nomem();
	}
	for (const struct model_event *event; (event = model_next(side->model));) {
		if (!event->task)
			continue;
		place_of(side, event->machine, event->record->ts);
		if (event->is_wanted)
			take_event(side, event);
	}
	note_known_states(side);
	return model_error(side->model);
}

struct measure *side_find(struct side *side, const struct measure *other)
{
	struct measure_key key = other->key;

	if (key.name)
		key.name = (uintptr_t)model_intern(side->model, key_pointer(key.name), SIZE_MAX);
	return group_by_find(&side->measures, &key);
}

/* What has no duration is shown in the slice that has most of it. */
static struct window busiest_slice(const struct side *side, const struct measure *measure)
{
	const struct machine_time *time = slab_at(&side->timelines, measure->moment.machine->index);
	uint64_t busiest = 0, width = 1ULL << side->slice_bits;

	for (size_t i = 0; i < MAX_PARTS; i++)
		busiest = measure->slices[i] > measure->slices[busiest] ? i : busiest;

	uint64_t from_ts = time->origin_ts + MAX(busiest * width, time->earlier) - time->earlier;

	return (struct window){ from_ts, from_ts + width - 1 };
}

void side_add_report(struct buf *out, struct side *side, const struct measure *measure)
{
	struct moment moment = measure->moment;

	if (measure->key.kind >= MEASURE_SAMPLE)
		moment = (struct moment){ moment.machine, busiest_slice(side, measure),
					  UNKNOWN_CPU };
	add_report_command(out, side->model, side->cursor, moment.machine, moment.window,
			   &moment.cpu, moment.cpu != UNKNOWN_CPU);
}
