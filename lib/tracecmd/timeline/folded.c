// SPDX-License-Identifier: MIT
/*
 * Folded stacks: "task;outer;inner NUMBER", one line for each call path. Paths share their
 * beginnings in a tree, so memory follows their variety and not the length of the trace.
 * A flame graph is given the same paths.
 */
#include <inttypes.h>

#include "analyze/selection.h"
#include "base/cleanup.h"
#include "base/quote.h"
#include "base/vec.h"
#include "model/samples.h"
#include "timeline/flame/graph.h"
#include "timeline/formats.h"

#define ROOT 0
#define MAX_TRACING_FRAMES 8

struct node {
	const char *name; /* interned by the model */
	uint32_t parent;
	enum frame_kind kind;
	uint64_t samples, timer_samples; /* the second are among the first */
	uint64_t off_cpu_ns;
	uint64_t own_ns;
	uint64_t lone_ns; /* likewise, by exits that have no entries */
};

/* A call that has been entered, and has yet to return. */
struct call {
	uint32_t node;
	uint64_t children_ns;
};

/* With a threshold the tracer writes only exits, so a call is seen before its caller. */
struct lone_exit {
	const char *name;
	uint64_t start_ts, total_ns, own_ns;
	size_t descendants; /* they come just before it */
	uint32_t node;
};

struct task_calls {
	const struct task *task;
	VEC(struct call) open;
	VEC(struct lone_exit) exits;
};

struct folded {
	struct export_format format;
	enum tcmd_export_weight weight;
	bool has_entries, has_calls, has_samples, has_timer_samples, has_off_cpu_stacks;
	struct flame_graph *graph; /* to add a side to, in place of the lines; or NULL */
	struct task_choice tasks;
	struct map left_at; /* by task: the stack with which it last left a CPU */
	struct window seen; /* the first and last wanted events */
	VEC(struct node) nodes;
	struct map children; /* by parent and name */
	struct map calls; /* by task, and for the idle tasks by CPU */
	struct arena arena;
	const struct tcmd_event *exit_event;
	struct role_fields exit_fields;
};

static struct folded *folded_of(struct export_format *format)
{
	return container_of(format, struct folded, format);
}

/* Note whether there was the memory. */
static bool check(struct folded *folded, bool succeeded)
{
	folded->format.out->failed |= !succeeded;
	return succeeded;
}

static uint32_t child_of(struct folded *folded, uint32_t parent, const char *name,
			 enum frame_kind kind)
{
	struct map_entry *entry = map_put(
		&folded->children,
		key_mix((uintptr_t)name, (uint64_t)(folded->graph ? kind : 0) << 32 | parent));

	if (!check(folded, entry))
		return ROOT;
	if (!entry->value &&
	    check(folded, vec_push(&folded->nodes, (struct node){ name, parent, kind })))
		entry->value = folded->nodes.count - 1;
	return (uint32_t)entry->value;
}

static uint32_t task_node(struct folded *folded, const struct task *task)
{
	uint32_t above = format_has_machines(&folded->format) ?
				 child_of(folded, ROOT, task->machine->name, FRAME_TASK) :
				 ROOT;

	return child_of(folded, above, model_intern(folded->format.model, task->name, SIZE_MAX),
			FRAME_TASK);
}

static struct task_calls *calls_of(struct folded *folded, const struct span *span)
{
	uint64_t key = (uint64_t)span->task->id << 32 | (span->task->pid ? 0 : span->cpu);
	struct map_entry *entry = map_put(&folded->calls, key);

	if (entry && !entry->ptr)
		entry->ptr = arena_alloc(&folded->arena, sizeof(struct task_calls));

	struct task_calls *calls = format_checked(&folded->format, entry ? entry->ptr : NULL);

	if (calls)
		calls->task = span->task;
	return calls;
}

static void *enter(void *context, const struct span *span)
{
	struct folded *folded = context;
	struct task_calls *calls = calls_of(folded, span);

	if (!calls)
		return NULL;

	size_t depth = calls->open.count;
	uint32_t caller = depth ? calls->open.items[depth - 1].node : task_node(folded, span->task);
	struct call call = { child_of(folded, caller, model_span_name(folded->format.model, span),
				      FRAME_KERNEL) };

	folded->has_entries = true;
	return check(folded, vec_push(&calls->open, call)) ? calls : NULL;
}

/* In the window. A whole call's is as a report shows it, by the tracer's own clock readings. */
static uint64_t duration_of(struct folded *folded, const struct span *span)
{
	struct window part = model_clip(folded->format.model, &span->interval);
	const struct tcmd_field *const *fields = folded->exit_fields.of;

	if (folded->exit_event != span->last->event) {
		folded->exit_event = span->last->event;
		event_role_fields(folded->exit_event, &folded->exit_fields);
	}

	uint64_t from = record_unsigned(span->last, fields[ROLE_START_TIME]);
	uint64_t to = record_unsigned(span->last, fields[ROLE_END_TIME]);

	if (!from || part.to_ts - part.from_ts < interval_length(&span->interval))
		return part.to_ts - part.from_ts;
	return to - MIN(from, to);
}

static bool is_chosen(struct folded *folded, const struct task *task)
{
	return task_choice_has(&folded->tasks, folded->format.model, task);
}

static uint64_t own_time(struct folded *folded, const struct span *span, uint64_t total_ns,
			 uint64_t children_ns)
{
	return span->interval.is_wanted && span->interval.passes && is_chosen(folded, span->task) ?
		       total_ns - children_ns :
		       0;
}

static void leave(struct folded *folded, struct task_calls *calls, const struct span *span)
{
	const struct call *call = &calls->open.items[--calls->open.count];
	/* A call whose return was not recorded has no known time of its own. */
	uint64_t total_ns =
		MAX(span_is_whole(span) ? duration_of(folded, span) : 0, call->children_ns);

	folded->nodes.items[call->node].own_ns +=
		own_time(folded, span, total_ns, call->children_ns);
	if (calls->open.count)
		calls->open.items[calls->open.count - 1].children_ns += total_ns;
}

static void count_exits(struct folded *folded, struct task_calls *calls)
{
	struct lone_exit *all = calls->exits.items;
	uint32_t top = calls->exits.count ? task_node(folded, calls->task) : ROOT;

	/* Callers come first this way round, and leave their node with their children. */
	for (size_t i = calls->exits.count; i--;) {
		uint32_t node = child_of(folded, all[i].node ?: top, all[i].name, FRAME_KERNEL);

		folded->nodes.items[node].lone_ns += all[i].own_ns;
		for (size_t end = i; end > i - all[i].descendants;
		     end -= all[end - 1].descendants + 1)
			all[end - 1].node = node;
	}
	calls->exits.count = 0;
}

static void leave_alone(struct folded *folded, const struct span *span)
{
	struct task_calls *calls = calls_of(folded, span);

	if (!calls)
		return;

	const struct lone_exit *all = calls->exits.items;
	struct lone_exit call = { model_span_name(folded->format.model, span),
				  span->interval.start_ts };
	size_t end = calls->exits.count;
	uint64_t children_ns = 0;

	for (; end && all[end - 1].start_ts >= call.start_ts; end -= all[end - 1].descendants + 1)
		children_ns += all[end - 1].total_ns;
	call.descendants = calls->exits.count - end;
	call.total_ns = MAX(duration_of(folded, span), children_ns);
	call.own_ns = own_time(folded, span, call.total_ns, children_ns);
	if (check(folded, vec_push(&calls->exits, call)) && !span->depth)
		count_exits(folded, calls);
}

static void take_span(void *context, const struct span *span)
{
	struct folded *folded = context;

	if (span->kind != SPAN_CALL)
		return;
	folded->has_calls |= span->has_start && span->interval.is_wanted && span->interval.passes;
	if (span->cookie)
		leave(folded, span->cookie, span);
	/* Among entries, this is a call from before the trace, whose first callees are unknown. */
	else if (span->has_start && !folded->has_entries && span->last)
		leave_alone(folded, span);
}

/* @first is the innermost frame that counts. */
static uint32_t stack_node(struct folded *folded, const struct task *task,
			   const struct stack *stack, unsigned int first)
{
	uint32_t node = task_node(folded, task);

	for (unsigned int i = stack->count; i > first; i--)
		node = child_of(folded, node, model_frame_name(folded->format.model, stack, i - 1),
				i > stack->kernel_count ? FRAME_USER : FRAME_KERNEL);
	return node;
}

/* The stack of a tracepoint starts within the code that records it. */
static unsigned int past_tracepoint(struct model *model, const struct stack *stack)
{
	for (unsigned int i = MIN(stack->kernel_count, MAX_TRACING_FRAMES); i; i--) {
		const char *name = model_frame_name(model, stack, i - 1);

		if (str_has_prefix(name, "trace_event_raw_event_") ||
		    str_has_prefix(name, "__traceiter_"))
			return i;
	}
	return 0;
}

static bool is_off_cpu(const struct thread_state *state)
{
	/* Without wake-ups, only the division into a sleep and a wait is unknown. */
	if (state->kind == STATE_UNKNOWN)
		return state->letter && state->interval.ending == ENDING_SEEN;
	return state->kind != STATE_RUNNING;
}

static uint32_t note_node(struct folded *folded, uint32_t parent, const char *note)
{
	return child_of(folded, parent, model_intern(folded->format.model, note, SIZE_MAX),
			FRAME_NOTE);
}

static void take_state(void *context, const struct thread_state *state)
{
	struct folded *folded = context;
	struct model *model = folded->format.model;
	struct map_entry *left = map_find(&folded->left_at, state->task->id);
	/* The stack of a wait that a wake-up began is the waker's. */
	const struct stack *stack = state->kind != STATE_RUNNABLE || !state->wakeup ? state->stack :
				    left					    ? left->ptr :
										      NULL;

	if (left)
		map_remove(&folded->left_at, left);
	if (!state->task->pid || !is_off_cpu(state))
		return;
	if (stack && state->wakeup && state->kind != STATE_RUNNABLE &&
	    check(folded, (left = map_put(&folded->left_at, state->task->id))))
		left->ptr = (void *)stack;
	if (!state->interval.is_wanted ||
	    !(folded->tasks.list ? is_chosen(folded, state->task) : state->interval.passes))
		return;

	struct window part = model_clip(model, &state->interval);
	uint32_t node =
		stack ? stack_node(folded, state->task, stack, past_tracepoint(model, stack)) :
			note_node(folded, task_node(folded, state->task), "[stack unknown]");

	if (state->kind == STATE_RUNNABLE)
		node = note_node(folded, node, "[waiting for a CPU]");
	folded->nodes.items[node].off_cpu_ns += part.to_ts - part.from_ts;
	folded->has_off_cpu_stacks |= stack != NULL;
}

static void take_stack(void *context, void *tag, const struct stack *stack)
{
	struct folded *folded = context;
	struct model *model = folded->format.model;
	const struct sample *sample = tag;
	unsigned int first = sample_first_frame(model, sample, stack);

	if (first == stack->count)
		return;
	if (folded->graph && !sample->is_periodic)
		first = past_tracepoint(model, stack);

	uint32_t node = stack_node(folded, sample->task, stack, first);

	folded->nodes.items[node].samples++;
	folded->nodes.items[node].timer_samples += sample->is_periodic;
	folded->has_timer_samples |= sample->is_periodic;
	folded->has_samples = true;
}

static void take_event(struct export_format *format, const struct model_event *event)
{
	struct folded *folded = folded_of(format);
	struct window window = model_window(format->model);

	if (event->task && event->record->ts >= window.from_ts &&
	    event->record->ts <= window.to_ts) {
		folded->seen.from_ts = MIN(folded->seen.from_ts, event->record->ts);
		folded->seen.to_ts = MAX(folded->seen.to_ts, event->record->ts);
	}
	if (folded->weight == TCMD_EXPORT_WEIGHT_OFFCPU || !event->is_wanted || !event->task ||
	    event->role == EVENT_ROLE_KERNEL_STACK || event->role == EVENT_ROLE_USER_STACK ||
	    !is_chosen(folded, event->task))
		return;
	sample_await(format->model, event);
}

static void print_path(struct folded *folded, const struct node *node)
{
	struct buf *out = folded->format.out;

	if (node->parent != ROOT) {
		print_path(folded, &folded->nodes.items[node->parent]);
		buf_add_char(out, ';');
	}

	size_t start = out->len;

	quote_printable(out, node->name, strlen(node->name));
	for (size_t i = start; i < out->len; i++)
		out->data[i] = out->data[i] == ';' ? ':' : out->data[i];
}

static struct tcmd_error *settle_weight(struct folded *folded)
{
	if (folded->weight == TCMD_EXPORT_WEIGHT_AUTO && !folded->has_calls && !folded->has_samples)
		return error_new(NOT_FOUND,
				 "the trace has neither stacks nor calls to fold; "
				 "record with --probe profile:hz:97, -T or -p function_graph");
	if (folded->weight == TCMD_EXPORT_WEIGHT_AUTO)
		folded->weight =
			folded->has_calls ? TCMD_EXPORT_WEIGHT_TIME : TCMD_EXPORT_WEIGHT_SAMPLES;
	if (folded->weight == TCMD_EXPORT_WEIGHT_TIME && !folded->has_calls)
		return error_new(NOT_FOUND,
				 "the trace has no calls; record with -p function_graph");
	if (folded->weight == TCMD_EXPORT_WEIGHT_SAMPLES && !folded->has_samples)
		return error_new(NOT_FOUND, "the trace has no stacks; record with -T");
	if (folded->weight == TCMD_EXPORT_WEIGHT_OFFCPU && !folded->has_off_cpu_stacks)
		return error_new(NOT_FOUND,
				 "no task leaves a CPU with a stack; record with "
				 "--probe 'tracepoint:sched_switch stack ustack' -e sched_waking");
	return buf_error(folded->format.out);
}

static enum flame_unit unit_of(const struct folded *folded)
{
	if (folded->weight == TCMD_EXPORT_WEIGHT_SAMPLES)
		return folded->graph && folded->has_timer_samples ? FLAME_TIMER_SAMPLES :
								    FLAME_EVENT_STACKS;
	return folded->weight == TCMD_EXPORT_WEIGHT_TIME ? FLAME_CALL_TIME : FLAME_OFF_CPU_TIME;
}

static uint64_t weight_of(const struct folded *folded, const struct node *node)
{
	switch (unit_of(folded)) {
	case FLAME_TIMER_SAMPLES:
		return node->timer_samples;
	case FLAME_EVENT_STACKS:
		return node->samples;
	case FLAME_CALL_TIME:
		return folded->has_entries ? node->own_ns : node->lone_ns;
	default:
		return node->off_cpu_ns;
	}
}

static struct tcmd_error *add_side(const struct folded *folded)
{
	struct flame_graph *graph = folded->graph;
	struct flame_side *side = &graph->sides[graph->side_count];
	const struct tcmd_reader *reader = model_machine(folded->format.model, 0)->reader;
	cleanup_free uint32_t *frames = calloc(folded->nodes.count, sizeof(*frames));

	if (!frames)
		return error_nomem();
	*side = (struct flame_side){ basename(tcmd_reader_path(reader) ?: "live"), unit_of(folded),
				     tcmd_reader_ts_is_ns(reader),
				     folded->seen.to_ts -
					     MIN(folded->seen.from_ts, folded->seen.to_ts) };
	for (size_t i = ROOT + 1; i < folded->nodes.count; i++) {
		const struct node *node = &folded->nodes.items[i];

		frames[i] = flame_graph_child(graph, frames[node->parent], node->name, node->kind);
		if (graph->failed)
			return error_nomem();
		graph->frames.items[frames[i]].own[graph->side_count] += weight_of(folded, node);
	}
	graph->side_count++;
	return NULL;
}

static struct tcmd_error *finish(struct export_format *format)
{
	struct folded *folded = folded_of(format);

	map_for_each(entry, &folded->calls) {
		if (entry->ptr && !folded->has_entries)
			count_exits(folded, entry->ptr);
	}
	TRY(settle_weight(folded));
	if (folded->graph)
		return add_side(folded);
	for (size_t i = ROOT + 1; i < folded->nodes.count; i++) {
		const struct node *node = &folded->nodes.items[i];
		uint64_t weight = weight_of(folded, node);

		if (weight) {
			print_path(folded, node);
			buf_printf(format->out, " %" PRIu64 "\n", weight);
			format->drain(format);
		}
	}
	return NULL;
}

static void destroy(struct export_format *format)
{
	struct folded *folded = folded_of(format);

	map_for_each(entry, &folded->calls) {
		struct task_calls *calls = entry->ptr;

		if (calls) {
			vec_deinit(&calls->open);
			vec_deinit(&calls->exits);
		}
	}
	vec_deinit(&folded->nodes);
	map_deinit(&folded->children);
	map_deinit(&folded->calls);
	map_deinit(&folded->left_at);
	task_choice_deinit(&folded->tasks);
	arena_deinit(&folded->arena);
	free(folded);
}

struct export_format *export_folded_create(struct buf *out, const struct tcmd_export_opts *opts,
					   struct flame_graph *graph)
{
	struct folded *folded = calloc(1, sizeof(*folded));

	if (!folded || !vec_add(&folded->nodes)) {
		free(folded);
		return NULL;
	}
	folded->format = (struct export_format){
		.event = take_event, .finish = finish, .destroy = destroy, .out = out
	};
	folded->format.model_opts = (struct model_opts){
		.observer = { .context = folded,
			      .span = take_span,
			      .span_begins = enter,
			      .begun_spans = SPAN_BIT(SPAN_CALL),
			      .stack = take_stack },
		.spans = SPAN_BIT(SPAN_CALL),
		.stacks = true,
	};
	if (opts->weight == TCMD_EXPORT_WEIGHT_OFFCPU)
		folded->format.model_opts =
			(struct model_opts){ { folded, .state = take_state }, .stacks = true };
	folded->weight = opts->weight;
	folded->graph = graph;
	folded->tasks = TASK_CHOICE(opts->tasks);
	folded->seen.from_ts = UINT64_MAX;
	return &folded->format;
}
