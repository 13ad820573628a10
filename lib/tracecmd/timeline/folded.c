// SPDX-License-Identifier: MIT
/*
 * Folded stacks: "task;outer;inner NUMBER", one line for each call path. Paths
 * share their beginnings in a tree, so memory follows their variety and not the
 * length of the trace.
 */
#include <inttypes.h>

#include "analyze/call_tree.h"
#include "timeline/details.h"
#include "timeline/formats.h"
#include "timeline/names.h"
#include "base/quote.h"

#define ROOT 0
#define LINES_AT_ONCE 1024

struct node {
	uint32_t parent;
	uint32_t name; /* an index into name_starts */
	uint64_t samples;
	uint64_t self_ns;
};

struct call {
	uint32_t node;
	uint64_t start_ts;
	uint64_t children_ns;
};

struct stack {
	bool is_taken;
	VEC(uint32_t) names; /* outermost first */
};

/* What is under way on one track. */
struct progress {
	VEC(struct call) calls;
	/* An event's two stacks come in either order, so each waits for the other. */
	struct stack user, kernel;
	uint32_t task_name;
	bool in_timer; /* the latest event came from a timer, whose own frames are no sample's */
};

struct folded {
	struct export_format format;
	enum tcmd_export_weight weight;
	bool has_calls, has_samples;
	VEC(struct node) nodes;
	struct map children; /* by parent and name */
	struct map names;
	VEC(size_t) name_starts; /* in name_text */
	struct buf name_text, scratch;
	VEC(struct progress) tracks;
	size_t next_to_print;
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

static uint32_t name_index(struct folded *folded, struct field_span name)
{
	struct buf *text = &folded->name_text;
	size_t start = text->len;
	bool is_new;
	uint32_t number = name_number(&folded->names, name, &is_new);

	if (!check(folded, number && (!is_new || vec_push(&folded->name_starts, start))))
		return 0;
	if (is_new) {
		quote_printable(text, name.data, name.length);
		for (size_t i = start; i < text->len; i++)
			text->data[i] = text->data[i] == ';' ? ':' : text->data[i];
		buf_add_char(text, '\0');
		check(folded, !text->failed);
	}
	return number - 1;
}

static uint32_t child_of(struct folded *folded, uint32_t parent, uint32_t name)
{
	struct map_entry *entry = map_put(&folded->children, (uint64_t)parent << 32 | name);

	if (!check(folded, entry))
		return ROOT;
	if (!entry->value && check(folded, vec_push(&folded->nodes, (struct node){ parent, name })))
		entry->value = folded->nodes.count - 1;
	return (uint32_t)entry->value;
}

static uint32_t task_name(struct folded *folded, const struct timeline_mark *mark)
{
	const struct timeline_group *group = mark->track->group;

	return name_index(folded, span_of(group->pid > 0 ? group->name : mark->record->comm));
}

static void enter(struct folded *folded, struct progress *progress,
		  const struct timeline_mark *mark)
{
	size_t depth = progress->calls.count;
	uint32_t caller = depth ? progress->calls.items[depth - 1].node :
				  child_of(folded, ROOT, task_name(folded, mark));
	struct call call = { child_of(folded, caller, name_index(folded, mark->name)), mark->ts };

	check(folded, vec_push(&progress->calls, call));
	folded->has_calls = true;
}

/* As a report shows it, by the tracer's own clock readings where the record has them. */
static uint64_t duration_of(const struct call *call, const struct timeline_mark *end)
{
	const struct tcmd_record *exit = end->record;
	const struct tcmd_field *called = tcmd_event_find_field(exit->event, "calltime");
	const struct tcmd_field *returned = tcmd_event_find_field(exit->event, "rettime");

	if (!called || !returned)
		return end->ts - call->start_ts;

	uint64_t from = field_unsigned(called, exit->data, exit->size);
	uint64_t to = field_unsigned(returned, exit->data, exit->size);

	return to - MIN(from, to);
}

static void leave(struct folded *folded, struct progress *progress,
		  const struct timeline_mark *mark)
{
	if (!progress->calls.count)
		return;

	const struct call *call = &progress->calls.items[--progress->calls.count];
	/* A call whose return was not recorded has no known time of its own. */
	uint64_t total_ns = MAX(mark->record ? duration_of(call, mark) : 0, call->children_ns);

	folded->nodes.items[call->node].self_ns += total_ns - call->children_ns;
	if (progress->calls.count)
		progress->calls.items[progress->calls.count - 1].children_ns += total_ns;
}

static void count_sample(struct folded *folded, struct progress *progress)
{
	if (progress->user.names.count || progress->kernel.names.count) {
		uint32_t node = child_of(folded, ROOT, progress->task_name);

		vec_for_each(name, &progress->user.names)
			node = child_of(folded, node, *name);
		vec_for_each(name, &progress->kernel.names)
			node = child_of(folded, node, *name);
		folded->nodes.items[node].samples++;
		folded->has_samples = true;
	}
	progress->user.names.count = progress->kernel.names.count = 0;
	progress->user.is_taken = progress->kernel.is_taken = false;
}

static bool is_interrupt_entry(const char *function)
{
	return strstr(function, "apic_timer_interrupt") ||
	       str_has_prefix(function, "el1h_64_irq") || str_has_prefix(function, "el0t_64_irq");
}

static void take_stack(struct folded *folded, struct progress *progress, struct stack *stack,
		       const struct timeline_mark *mark)
{
	struct call_chain chain;

	if (stack->is_taken) {
		count_sample(folded, progress);
		progress->in_timer = false;
	}
	stack->is_taken = true;
	progress->task_name = task_name(folded, mark);
	call_chain_read(&chain, mark->record);
	while (chain.count--) {
		folded->scratch.len = 0;
		details_add_frame(mark->record, chain.frames[chain.count], &folded->scratch);

		const char *name = buf_str(&folded->scratch);

		if (progress->in_timer && is_interrupt_entry(name))
			break;
		check(folded, !folded->scratch.failed &&
				      vec_push(&stack->names, name_index(folded, span_of(name))));
	}
}

static void add_instant(struct folded *folded, struct progress *progress,
			const struct timeline_mark *mark)
{
	const struct tcmd_event *event = mark->record->event;

	if (record_is_stack(mark->record)) {
		take_stack(folded, progress,
			   event->role == EVENT_ROLE_USER_STACK ? &progress->user :
								  &progress->kernel,
			   mark);
		return;
	}
	count_sample(folded, progress);
	progress->in_timer = event && str_equal(event->name, "hrtimer_expire_entry");
}

static void add_mark(struct export_format *format, const struct timeline_mark *mark)
{
	struct folded *folded = folded_of(format);

	if (format->out->failed)
		return;

	struct progress *progress = &folded->tracks.items[mark->track->id];

	if (mark->kind == MARK_INSTANT)
		add_instant(folded, progress, mark);
	else if (mark->track->kind == TRACK_CALLS && mark->kind == MARK_BEGIN)
		enter(folded, progress, mark);
	else if (mark->track->kind == TRACK_CALLS)
		leave(folded, progress, mark);
}

static void add_group(struct export_format *format, const struct timeline_group *group)
{
	/* A task's name is taken when a path begins. */
}

static void add_track(struct export_format *format, const struct timeline_track *track)
{
	check(folded_of(format), vec_add(&folded_of(format)->tracks));
}

static void print_path(struct folded *folded, const struct node *node)
{
	if (node->parent != ROOT) {
		print_path(folded, &folded->nodes.items[node->parent]);
		buf_add_char(folded->format.out, ';');
	}
	buf_add_str(folded->format.out,
		    folded->name_text.data + folded->name_starts.items[node->name]);
}

static struct tcmd_error *settle_weight(struct folded *folded)
{
	vec_for_each(progress, &folded->tracks)
		count_sample(folded, progress);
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

static struct tcmd_error *finish(struct export_format *format, bool *ret_done)
{
	struct folded *folded = folded_of(format);
	size_t end = folded->next_to_print + LINES_AT_ONCE;

	if (folded->next_to_print == ROOT)
		TRY(settle_weight(folded));
	while (++folded->next_to_print < folded->nodes.count) {
		const struct node *node = &folded->nodes.items[folded->next_to_print];
		uint64_t weight =
			folded->weight == TCMD_EXPORT_WEIGHT_TIME ? node->self_ns : node->samples;

		if (weight) {
			print_path(folded, node);
			buf_printf(format->out, " %" PRIu64 "\n", weight);
		}
		if (folded->next_to_print == end)
			return NULL;
	}
	*ret_done = true;
	return NULL;
}

static void destroy(struct export_format *format)
{
	struct folded *folded = folded_of(format);

	vec_for_each(progress, &folded->tracks) {
		vec_deinit(&progress->calls);
		vec_deinit(&progress->user.names);
		vec_deinit(&progress->kernel.names);
	}
	vec_deinit(&folded->tracks);
	vec_deinit(&folded->nodes);
	vec_deinit(&folded->name_starts);
	map_deinit(&folded->children);
	map_deinit(&folded->names);
	buf_deinit(&folded->name_text);
	buf_deinit(&folded->scratch);
	free(folded);
}

struct export_format *export_folded_create(struct buf *out, enum tcmd_export_weight weight)
{
	struct folded *folded = calloc(1, sizeof(*folded));

	if (!folded || !vec_add(&folded->nodes)) {
		free(folded);
		return NULL;
	}
	folded->format =
		(struct export_format){ add_group, add_track, add_mark, finish, destroy, out };
	folded->weight = weight;
	return &folded->format;
}
