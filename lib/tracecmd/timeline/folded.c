// SPDX-License-Identifier: MIT
/*
 * Folded stacks: "task;outer;inner NUMBER", one line for each call path. Paths share their
 * beginnings in a tree, so memory follows their variety and not the length of the trace.
 */
#include <inttypes.h>

#include "base/quote.h"
#include "base/vec.h"
#include "model/samples.h"
#include "timeline/formats.h"

#define ROOT 0

struct node {
	const char *name; /* interned by the model */
	uint32_t parent;
	uint64_t samples;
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
	bool has_entries, has_calls, has_samples;
	VEC(struct node) nodes;
	struct map children; /* by parent and name */
	struct map calls; /* by task, and for the idle tasks by CPU */
	struct map samples;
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

static uint32_t child_of(struct folded *folded, uint32_t parent, const char *name)
{
	struct map_entry *entry = map_put(&folded->children, key_mix((uintptr_t)name, parent));

	if (!check(folded, entry))
		return ROOT;
	if (!entry->value && check(folded, vec_push(&folded->nodes, (struct node){ name, parent })))
		entry->value = folded->nodes.count - 1;
	return (uint32_t)entry->value;
}

static uint32_t task_node(struct folded *folded, const struct task *task)
{
	uint32_t above = format_has_machines(&folded->format) ?
				 child_of(folded, ROOT, task->machine->name) :
				 ROOT;

	return child_of(folded, above, model_intern(folded->format.model, task->name, SIZE_MAX));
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
	struct task_calls *calls = span->kind == SPAN_CALL ? calls_of(folded, span) : NULL;

	if (!calls)
		return NULL;

	size_t depth = calls->open.count;
	uint32_t caller = depth ? calls->open.items[depth - 1].node : task_node(folded, span->task);
	struct call call = { child_of(folded, caller,
				      model_span_name(folded->format.model, span)) };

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

static uint64_t own_time(const struct span *span, uint64_t total_ns, uint64_t children_ns)
{
	return span->interval.is_wanted && span->interval.passes ? total_ns - children_ns : 0;
}

static void leave(struct folded *folded, struct task_calls *calls, const struct span *span)
{
	const struct call *call = &calls->open.items[--calls->open.count];
	/* A call whose return was not recorded has no known time of its own. */
	uint64_t total_ns =
		MAX(span_is_whole(span) ? duration_of(folded, span) : 0, call->children_ns);

	folded->nodes.items[call->node].own_ns += own_time(span, total_ns, call->children_ns);
	if (calls->open.count)
		calls->open.items[calls->open.count - 1].children_ns += total_ns;
}

static void count_exits(struct folded *folded, struct task_calls *calls)
{
	struct lone_exit *all = calls->exits.items;
	uint32_t top = calls->exits.count ? task_node(folded, calls->task) : ROOT;

	/* Callers come first this way round, and leave their node with their children. */
	for (size_t i = calls->exits.count; i--;) {
		uint32_t node = child_of(folded, all[i].node ?: top, all[i].name);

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
	call.own_ns = own_time(span, call.total_ns, children_ns);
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

static void take_stack(void *context, void *tag, const struct stack *stack)
{
	struct folded *folded = context;
	struct model *model = folded->format.model;
	const struct sample *sample = tag;
	unsigned int first = sample_first_frame(model, sample, stack);

	if (first == stack->count)
		return;

	uint32_t node = task_node(folded, sample->task);

	for (unsigned int i = stack->count; i > first; i--)
		node = child_of(folded, node, model_frame_name(model, stack, i - 1));
	folded->nodes.items[node].samples++;
	folded->has_samples = true;
}

static void take_event(struct export_format *format, const struct model_event *event)
{
	struct folded *folded = folded_of(format);

	if (!event->is_wanted || !event->task || event->role == EVENT_ROLE_KERNEL_STACK ||
	    event->role == EVENT_ROLE_USER_STACK)
		return;

	struct sample *sample = sample_slot(&folded->samples, &folded->arena, event);

	if (check(folded, sample))
		model_tag_event(format->model, sample);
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
	return buf_error(folded->format.out);
}

static struct tcmd_error *finish(struct export_format *format)
{
	struct folded *folded = folded_of(format);

	map_for_each(entry, &folded->calls) {
		if (entry->ptr && !folded->has_entries)
			count_exits(folded, entry->ptr);
	}
	TRY(settle_weight(folded));
	for (size_t i = ROOT + 1; i < folded->nodes.count; i++) {
		const struct node *node = &folded->nodes.items[i];
		uint64_t ns = folded->has_entries ? node->own_ns : node->lone_ns;
		uint64_t weight = folded->weight == TCMD_EXPORT_WEIGHT_TIME ? ns : node->samples;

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
	map_deinit(&folded->samples);
	arena_deinit(&folded->arena);
	free(folded);
}

struct export_format *export_folded_create(struct buf *out, enum tcmd_export_weight weight)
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
			      .stack = take_stack },
		.spans = SPAN_BIT(SPAN_CALL),
		.stacks = true,
	};
	folded->weight = weight;
	return &folded->format;
}
