// SPDX-License-Identifier: MIT
/* What the model's states, spans and gaps, and the events left over, draw on a timeline. */
#include <inttypes.h>
#include <xxhash.h>

#include "timeline/timeline.h"

/* A track for spans that may overlap. Those of one name share as few as their overlap allows. */
struct lane {
	struct track track;
	uint64_t key;
	struct lane *next_spare;
};

static void *checked(struct timeline *timeline, void *pointer)
{
	return format_checked(&timeline->format, pointer);
}

/* Starts the name of the next mark. */
static struct buf *new_name(struct timeline *timeline)
{
	timeline->name.len = 0;
	return &timeline->name;
}

static struct field_span built_name(struct timeline *timeline)
{
	return (struct field_span){ timeline->name.data ?: "", timeline->name.len };
}

static bool is_drawn(const struct timeline *timeline, const struct interval *interval)
{
	return interval->is_wanted && interval->passes &&
	       (interval->end_ts > model_window(timeline->format.model).from_ts ||
		!interval_length(interval));
}

/* Draws what the window holds of @interval, under the name that has been built. */
static void draw_interval(struct timeline *timeline, struct mark *mark,
			  const struct interval *interval, bool starts_with_outer)
{
	struct window part = model_clip(timeline->format.model, interval);
	bool lacks_start = part.from_ts > interval->start_ts;
	bool lacks_end = part.to_ts < interval->end_ts;

	if (lacks_start || lacks_end)
		details_add_text(&timeline->details, "clipped",
				 !lacks_end ? "start" : (lacks_start ? "start and end" : "end"));
	if (!lacks_end && interval->ending != ENDING_SEEN) {
		details_add_text(&timeline->details, "ending", ending_names[interval->ending]);
		if (interval->ending != ENDING_DEATH)
			buf_add_str(&timeline->name, " (end unknown)");
	}
	if (lacks_start)
		mark->wakeup = NULL;
	mark->ts = part.from_ts;
	mark->end_ts = part.to_ts;
	mark->name = built_name(timeline);
	timeline_put(timeline, mark, starts_with_outer);
}

static void add_waker(struct details *details, const struct wakeup *wakeup)
{
	if (wakeup->context != CONTEXT_THREAD) {
		details_add_text(details, "waker_context", context_level_names[wakeup->context]);
	} else {
		details_add_text(details, "waker", wakeup->waker->name);
		details_add_number(details, "waker_pid", wakeup->waker->pid);
	}
	details_add_number(details, "waker_cpu", wakeup->cpu);
}

void timeline_draw_state(struct timeline *timeline, const struct thread_state *state)
{
	const struct task *task = state->task;
	struct details *details = &timeline->details;
	struct mark mark = { MARK_SLICE };

	if (state->kind == STATE_RUNNING) {
		mark.track = timeline_cpu_track(timeline, task->machine, state->cpu, TRACK_CPU);
		mark.runner = task;
		timeline_show(timeline, task);
		details_add_number(details, "pid", task->pid);
		if (state->letter)
			details_add_text(details, "end_state", (char[]){ state->letter, 0 });
	} else {
		mark.track = timeline_task_track(timeline, task, state->cpu, TRACK_STATES);
		mark.wakeup = state->kind == STATE_RUNNABLE ? state->wakeup : NULL;
	}
	if (state->prio != UNKNOWN_PRIO && state->kind != STATE_UNKNOWN)
		details_add_number(details, "prio", state->prio);
	if (mark.wakeup)
		add_waker(details, mark.wakeup);
	buf_add_str(new_name(timeline), mark.runner ? task->name :
					mark.wakeup ? "wake-up" :
						      state_kind_names[state->kind]);

	struct interval interval = state->interval;

	/* That it is unknown is known to the end. */
	if (state->kind == STATE_UNKNOWN)
		interval.ending = ENDING_SEEN;
	draw_interval(timeline, &mark, &interval, false);
}

static void name_span(struct timeline *timeline, const struct span *span)
{
	struct buf *name = new_name(timeline);

	/* The model would keep each name that it is asked for, and markers can all differ. */
	if (span->kind == SPAN_MARKER || span->kind == SPAN_ASYNC)
		return buf_add_str(name, span->text ?: "");
	if (span->kind == SPAN_SOFTIRQ || span->kind == SPAN_TIMER || span->kind == SPAN_BLOCK ||
	    (span->kind == SPAN_IRQ && str_equal(span->event->system, "irq"))) {
		buf_add_str(name, span_kind_names[span->kind]);
		buf_add_char(name, ' ');
	}
	buf_add_str(name, model_span_name(timeline->format.model, span));
}

/* Whether the span that @span lies in is drawn from the same moment. */
static bool starts_with_outer(const struct timeline *timeline, const struct span *span)
{
	bool is_interrupt = span_is_interrupt(span->kind);
	struct span outer;

	if (!span->depth)
		return false;
	if (span->interval.start_ts <= model_window(timeline->format.model).from_ts)
		return true;
	for (enum span_kind kind = is_interrupt ? SPAN_IRQ : span->kind;
	     kind <= (is_interrupt ? SPAN_TIMER : span->kind); kind++) {
		if (model_open_span(span->task, span->cpu, kind, &outer) &&
		    outer.interval.start_ts == span->interval.start_ts)
			return true;
	}
	return false;
}

static void draw_span(struct timeline *timeline, const struct span *span, struct track track,
		      bool with_outer)
{
	struct mark mark = { MARK_SLICE, track };

	/* The fields of calls and markers only repeat the name and the times. */
	if (span->kind == SPAN_CALL) {
		details_add_arguments(&timeline->details, span->first);
	} else if (span->kind != SPAN_MARKER && span->kind != SPAN_ASYNC &&
		   !timeline->encoder->lists_events) {
		mark.first = span->first ?: span->last;
		mark.last = span->first ? span->last : NULL;
	}
	name_span(timeline, span);
	draw_interval(timeline, &mark, &span->interval, with_outer);
}

/* A real-time kernel preempts soft interrupts. Each run of one is a slice of its own. */
static void draw_preempted(struct timeline *timeline, const struct thread_state *run)
{
	struct span span;

	for (enum span_kind kind = SPAN_SOFTIRQ; kind <= SPAN_TIMER; kind++) {
		if (!model_open_span(run->task, run->cpu, kind, &span) ||
		    span.interval.start_ts > run->interval.end_ts)
			continue;

		/* A timer without a soft interrupt is one whose end is not being recorded. */
		if (kind == SPAN_TIMER && !span.depth)
			continue;

		struct task_tracks *tracks = timeline_show(timeline, run->task);

		if (tracks)
			tracks->was_preempted = true;
		span.interval.start_ts = MAX(span.interval.start_ts, run->interval.start_ts);
		span.interval.end_ts = run->interval.end_ts;
		span.interval.is_wanted =
			run->interval.is_wanted &&
			span.interval.start_ts <= model_window(timeline->format.model).to_ts;
		if (!is_drawn(timeline, &span.interval))
			continue;
		details_add_text(&timeline->details, "ending", "preempted");
		draw_span(timeline, &span,
			  timeline_cpu_track(timeline, run->task->machine, run->cpu, TRACK_IRQ),
			  false);
	}
}

static void take_state(void *context, const struct thread_state *state)
{
	struct timeline *timeline = context;
	const struct timeline_encoder *encoder = timeline->encoder;

	if (state->kind == STATE_RUNNING && state->interval.ending == ENDING_SEEN &&
	    state->task->pid)
		draw_preempted(timeline, state);
	if (!is_drawn(timeline, &state->interval) ||
	    (encoder->state && encoder->state(timeline, state)) || state->task->pid <= 0)
		return;
	if (encoder->state || state->kind == STATE_RUNNING ||
	    (state->kind == STATE_RUNNABLE && state->wakeup))
		timeline_draw_state(timeline, state);
}

static void draw_interrupt(struct timeline *timeline, struct span span)
{
	const struct task *task = span.task;
	struct task_tracks *tracks =
		task->id < timeline->tasks.count ? slab_at(&timeline->tasks, task->id) : NULL;
	bool with_outer = starts_with_outer(timeline, &span);
	struct thread_state run;

	if (tracks && tracks->was_preempted && span.kind != SPAN_IRQ) {
		tracks->was_preempted = span.depth;
		if (span.last &&
		    model_running(timeline->format.model, task->machine, span.last->cpu, &run)) {
			with_outer = span.depth && span.interval.start_ts <= run.interval.start_ts;
			span.interval.start_ts = MAX(span.interval.start_ts, run.interval.start_ts);
			span.cpu = run.cpu;
		} else {
			span.interval.start_ts = span.interval.end_ts;
		}
		if (span.interval.start_ts > model_window(timeline->format.model).to_ts)
			return;
	}
	if (is_drawn(timeline, &span.interval))
		draw_span(timeline, &span,
			  timeline_cpu_track(timeline, task->machine, span.cpu, TRACK_IRQ),
			  with_outer);
}

static struct field_span lane_name(struct timeline *timeline, const struct span *span)
{
	if (span->track)
		return span_of(span->track);
	name_span(timeline, span);
	return built_name(timeline);
}

static void *take_lane(void *context, const struct span *span)
{
	struct timeline *timeline = context;
	const struct task *owner =
		span->kind == SPAN_BLOCK || span->task->pid <= 0 ? NULL : task_leader(span->task);
	struct field_span name = lane_name(timeline, span);
	uint64_t key = XXH3_64bits_withSeed(name.data, name.length,
					    (uintptr_t)owner ?: (uintptr_t)span->task->machine);
	struct map_entry *spare = map_find(&timeline->spare_lanes, key);
	struct lane *lane = spare ? spare->ptr : NULL;

	if (lane)
		spare->ptr = lane->next_spare;
	else if ((lane = checked(timeline, arena_alloc(&timeline->arena, sizeof(*lane)))))
		*lane = (struct lane){
			{ 0, TRACK_OVERLAPPING, INT32_MAX, span->task->machine, owner }, key
		};
	return lane;
}

static void draw_on_lane(struct timeline *timeline, const struct span *span, struct lane *lane)
{
	struct map_entry *spare = checked(timeline, map_put(&timeline->spare_lanes, lane->key));

	if (spare) {
		lane->next_spare = spare->ptr;
		spare->ptr = lane;
	}
	if (!is_drawn(timeline, &span->interval))
		return;
	if (!lane->track.id)
		timeline_open_track(timeline, &lane->track, lane_name(timeline, span));
	draw_span(timeline, span, lane->track, false);
}

static void take_span(void *context, const struct span *span)
{
	static const enum track_kind kinds[SPAN_KINDS] = { [SPAN_SYSCALL] = TRACK_SYSCALLS,
							   [SPAN_WORK] = TRACK_WORK,
							   [SPAN_CALL] = TRACK_CALLS,
							   [SPAN_MARKER] = TRACK_EVENTS };
	struct timeline *timeline = context;

	if (!span->has_start)
		timeline->is_lone_end = true;
	else if (span_is_interrupt(span->kind))
		draw_interrupt(timeline, *span);
	else if (span->cookie)
		draw_on_lane(timeline, span, span->cookie);
	else if (span->kind < SPAN_BLOCK && is_drawn(timeline, &span->interval))
		draw_span(timeline, span,
			  timeline_task_track(timeline, span->task, span->cpu, kinds[span->kind]),
			  starts_with_outer(timeline, span));
}

static void take_gap(void *context, const struct gap *gap)
{
	struct timeline *timeline = context;
	struct interval interval = { gap->from_ts, MAX(gap->from_ts, gap->to_ts) };

	if (!gap->is_wanted)
		return;
	if (timeline->encoder->gap)
		timeline->encoder->gap(timeline, gap);

	struct mark mark = { MARK_SLICE,
			     timeline_cpu_track(timeline, gap->machine, gap->cpu, TRACK_GAPS) };
	struct buf *name = new_name(timeline);

	if (gap->kind == GAP_LOSS && gap->lost > 0)
		buf_printf(name, "%" PRId64 " ", gap->lost);
	buf_add_str(name, gap->kind == GAP_LOSS	  ? "events lost" :
			  gap->kind == GAP_DAMAGE ? "damaged data" :
						    gap_kind_names[gap->kind]);
	if (gap->buffer && *gap->buffer)
		details_add_text(&timeline->details, "buffer", gap->buffer);
	draw_interval(timeline, &mark, &interval, false);
}

static void draw_instant(struct timeline *timeline, const struct model_event *event,
			 struct field_span name, bool has_fields)
{
	const struct tcmd_record *record = event->record;
	/* Every member is named, as in span_describe(). */
	struct mark mark = {
		.kind = MARK_INSTANT,
		.track = timeline_task_track(timeline, event->task, record->cpu, TRACK_EVENTS),
		.ts = record->ts,
		.end_ts = record->ts,
		.name = name,
		.value = 0,
		.runner = NULL,
		.wakeup = NULL,
		.details = &timeline->details.list,
		.first = has_fields ? record : NULL,
		.last = NULL,
	};

	timeline_put(timeline, &mark, false);
}

static void draw_count(struct timeline *timeline, const struct model_event *event,
		       struct track track, int64_t value)
{
	uint64_t ts = event->record->ts;

	timeline_put(timeline, &(struct mark){ MARK_COUNTER, track, ts, ts, .value = value },
		     false);
}

static void count_for_process(struct timeline *timeline, const struct model_event *event)
{
	const struct marker *marker = event->marker;
	uint64_t seed = (uint64_t)event->machine->index << 32 | (uint32_t)marker->process;
	struct map_entry *entry = checked(
		timeline,
		map_put(&timeline->tracks,
			XXH3_64bits_withSeed(marker->name.data, marker->name.length, seed)));
	struct track *track = entry ? entry->ptr : NULL;

	if (entry && (!track || (track->task && track->task->has_died))) {
		const struct task *owner =
			model_find_task(event->machine, marker->process) ?: event->task;

		track = entry->ptr =
			checked(timeline, arena_alloc(&timeline->arena, sizeof(*track)));
		if (!track)
			return;
		*track = (struct track){ 0, TRACK_COUNTER, INT32_MAX, event->machine,
					 owner->pid > 0 ? owner : NULL };
		timeline_open_track(timeline, track, marker->name);
	}
	if (track)
		draw_count(timeline, event, *track, marker->value);
}

static void draw_marker(struct timeline *timeline, const struct model_event *event)
{
	const struct marker *marker = event->marker;

	if (marker->type == 'C')
		return count_for_process(timeline, event);
	if (marker->type == 'N')
		details_add_span(&timeline->details, "track", marker->track);
	/* An end whose beginning is not in the trace stays as it was written. */
	draw_instant(timeline, event,
		     !marker->type || strchr("IN", marker->type) ?
			     marker->name :
			     message_field_text(event->fields->of[ROLE_NAME], event->record),
		     false);
}

static void count_for_cpu(struct timeline *timeline, const struct model_event *event)
{
	const struct tcmd_field *const *fields = event->fields->of;
	uint32_t cpu = (uint32_t)record_number(event->record, fields[ROLE_CPU]);
	int64_t value = record_number(event->record, fields[ROLE_STATE]);
	bool is_idle = event->role == EVENT_ROLE_CPU_IDLE;

	/* Leaving idle is state -1, in an unsigned field. */
	draw_count(timeline, event,
		   timeline_cpu_track(timeline, event->machine, cpu,
				      is_idle ? TRACK_IDLE : TRACK_FREQUENCY),
		   is_idle ? (int32_t)value : value);
}

static void take_stack(void *context, void *tag, const struct stack *stack)
{
	struct timeline *timeline = context;

	timeline->encoder->sample(timeline, tag, stack);
}

static void take_event(struct export_format *format, const struct model_event *event)
{
	struct timeline *timeline = timeline_of(format);
	const struct tcmd_record *record = event->record;
	enum event_role role = event->role;
	bool is_in_slice = event->is_span_edge && !timeline->is_lone_end;

	timeline->is_lone_end = false;
	if (!event->task || (timeline->encoder->event && timeline->encoder->event(timeline, event)))
		return;
	if (!event->is_wanted)
		return;
	if (timeline->encoder->sample && event->is_sampler)
		sample_await(format->model, event);
	/* The runs and waits stand for these. */
	if (is_in_slice || role == EVENT_ROLE_SWITCH ||
	    (role == EVENT_ROLE_WAKING && event->machine->has_switches))
		return;
	if (event->marker)
		return draw_marker(timeline, event);
	if (role == EVENT_ROLE_CPU_FREQUENCY || role == EVENT_ROLE_CPU_IDLE)
		return count_for_cpu(timeline, event);
	draw_instant(timeline, event,
		     record->event ? (struct field_span){ record->event->name,
							  record->event->name_length } :
				     span_of("unknown event"),
		     !timeline->encoder->lists_events);
}

/* A thread's process needs its name too. */
static void take_task(void *context, const struct task *task)
{
	struct timeline *timeline = context;

	if (task->id < timeline->tasks.count &&
	    ((struct task_tracks *)slab_at(&timeline->tasks, task->id))->is_shown)
		timeline_show(timeline, task_leader(task));
}

void timeline_init(struct timeline *timeline, const struct timeline_encoder *encoder,
		   struct buf *out)
{
	*timeline = (struct timeline){
		.format = { .event = take_event, .finish = timeline_finish, .out = out },
		.encoder = encoder,
		.tasks = SLAB_OF(struct task_tracks),
	};
	timeline->format.model_opts = (struct model_opts){
		.observer = { .context = timeline,
			      .state = take_state,
			      .span = take_span,
			      .span_begins = take_lane,
			      .begun_spans = SPAN_BITS_ALL & ~(SPAN_BIT(SPAN_BLOCK) - 1),
			      .gap = take_gap,
			      .stack = encoder->sample ? take_stack : NULL,
			      .task_ends = take_task },
		.stacks = encoder->sample,
		.kept_spans = encoder->lists_events ? SPAN_BIT(SPAN_CALL) : SPAN_BITS_ALL,
	};
}
