// SPDX-License-Identifier: MIT
#include "analyze/hist.h"

#include "analyze/objects.h"
#include "event/symbols.h"

/* A record that is not yet counted, since what follows may tell its callers or take its place. */
struct pending {
	struct hist_entry *entry;
	struct call_chain callers;
};

struct stack_context {
	struct pending event;
	struct pending *latest; /* what a stack trace here would belong to, or NULL */
};

struct call_fields {
	const struct tcmd_field *function, *parent, *depth;
};

/* Where the function around @address begins, so that all its call sites count as one. */
static uint64_t function_start(struct hist *hist, const struct tcmd_catalog *catalog,
			       uint64_t address)
{
	struct map_entry *known =
		map_put(&hist->function_starts, key_mix((uintptr_t)catalog, address));
	struct symbol symbol;

	if (!known)
		return address;
	if (!known->value)
		known->value = symbols_find(catalog_symbols(catalog), address, &symbol) ?
				       symbol.address :
				       address;
	return known->value;
}

static void flush(struct hist *hist, struct pending *pending)
{
	if (pending->entry) {
		pending->entry->count++;
		hist->total++;
		call_forest_add(&hist->forest, &pending->entry->callers, &pending->callers, 0, 0);
	}
	pending->entry = NULL;
	pending->callers.count = 0;
}

static void take_stack(struct hist *hist, struct pending *pending, const struct tcmd_record *record)
{
	struct call_chain *chain = &pending->callers;
	unsigned int first = 0;

	if (!pending->entry)
		return;
	call_chain_read(chain, record);
	for (unsigned int i = 0; i < chain->count; i++) {
		chain->frames[i] = function_start(hist, record->event->catalog, chain->frames[i]);
		/* A traced function's stack begins with the tracer and the function itself. */
		if (!first && chain->frames[i] == pending->entry->function)
			first = i + 1;
	}
	chain->count -= first;
	memmove(chain->frames, chain->frames + first, chain->count * sizeof(*chain->frames));
	flush(hist, pending);
}

/* The function tracer names only the parent, so the stack is pieced together call by call. */
static void unwind_to_parent(struct call_chain *stack, uint64_t parent)
{
	while (stack->count && stack->frames[stack->count - 1] != parent)
		stack->count--;
	if (!stack->count)
		stack->frames[stack->count++] = parent;
}

/* Returns the function called, or 0 without memory. The task's @stack has its outermost frame first. */
static uint64_t take_call(struct hist *hist, unsigned int trace, const struct tcmd_record *record,
			  struct pending *pending)
{
	struct call_chain *callers = &pending->callers;
	const struct tcmd_event *event = record->event;
	uint64_t context = task_key(trace, record->pid, record->cpu);
	bool is_graph = event->role == EVENT_ROLE_GRAPH_ENTRY;
	struct call_fields *fields =
		object_at(&hist->call_fields, (uintptr_t)event, sizeof(*fields));
	struct call_chain *stack = object_at(
		&hist->call_stacks,
		key_mix(context, is_graph ? CONTEXT_LEVELS : context_level_of(record->flags)),
		sizeof(*stack));

	if (!fields || !stack) {
		hist->forest.failed = true;
		return 0;
	}
	if (!fields->function)
		*fields = (struct call_fields){ tcmd_event_find_field(event,
								      is_graph ? "func" : "ip"),
						tcmd_event_find_field(event, "parent_ip"),
						tcmd_event_find_field(event, "depth") };

	uint64_t function =
		function_start(hist, event->catalog, record_unsigned(record, fields->function));
	uint64_t depth = MIN(record_unsigned(record, fields->depth), CALL_CHAIN_FRAMES);

	if (is_graph) {
		while (stack->count < depth)
			stack->frames[stack->count++] = 0;
		stack->count = (unsigned int)depth;
	} else {
		uint64_t parent = function_start(hist, event->catalog,
						 record_unsigned(record, fields->parent));

		/* Only the ends of chains count: a caller shows in the trees of its callees. */
		if (pending->entry && pending->entry->function == parent)
			pending->entry = NULL;
		unwind_to_parent(stack, parent);
	}
	flush(hist, pending);
	for (unsigned int i = stack->count; i && stack->frames[i - 1]; i--)
		callers->frames[callers->count++] = stack->frames[i - 1];
	if (stack->count < CALL_CHAIN_FRAMES)
		stack->frames[stack->count++] = function;
	return function;
}

static struct hist_entry *entry_of(struct hist *hist, unsigned int trace,
				   const struct tcmd_record *record, uint64_t function)
{
	uint64_t owner = task_key(trace, hist->merge_tasks ? 0 : record->pid, 0);
	struct hist_entry *entry = object_at(
		&hist->entry_map, key_mix(key_mix(owner, (uintptr_t)record->event), function),
		sizeof(*entry));

	if (entry && !entry->event)
		*entry = (struct hist_entry){ task_id_of(record), record->event, function,
					      .order = hist->entry_map.count };
	else if (entry && str_equal(entry->task.comm, "<...>"))
		entry->task = task_id_of(record);
	return entry;
}

static bool take(struct hist *hist, const struct tcmd_record *record)
{
	enum event_role role = record->event->role;
	unsigned int trace = catalog_list_index(&hist->catalogs, record);
	struct stack_context *context =
		object_at(&hist->contexts, context_key(record), sizeof(*context));
	struct pending user_stack, *pending = context ? &context->event : NULL;
	uint64_t function = 0;

	if (!context)
		return false;
	if (role == EVENT_ROLE_USER_STACK) {
		/* It counts as an event, but may stand between another and its kernel stack. */
		user_stack.callers.count = 0;
		user_stack.entry = entry_of(hist, trace, record, 0);
		hist->forest.failed |= !user_stack.entry;
		flush(hist, &user_stack);
		return true;
	}
	if (role == EVENT_ROLE_KERNEL_STACK && context->latest)
		take_stack(hist, context->latest, record);
	flush(hist, &context->event);
	context->latest = NULL;
	if (role == EVENT_ROLE_KERNEL_STACK || role == EVENT_ROLE_GRAPH_EXIT)
		return true;

	if (role == EVENT_ROLE_FUNCTION)
		pending = object_at(&hist->last_calls, task_key(trace, record->pid, record->cpu),
				    sizeof(*pending));
	if (!pending)
		return false;
	if (role == EVENT_ROLE_FUNCTION || role == EVENT_ROLE_GRAPH_ENTRY)
		function = take_call(hist, trace, record, pending);
	context->latest = pending;
	pending->entry = entry_of(hist, trace, record, function);
	return pending->entry;
}

static int compare_entries(const void *a, const void *b)
{
	const struct hist_entry *x = *(void *const *)a, *y = *(void *const *)b;

	return descending(x->count, y->count) ?: descending(y->order, x->order);
}

struct tcmd_error *hist_gather(struct hist *hist, struct tcmd_cursor *cursor)
{
	TRY(catalog_list_init(&hist->catalogs, cursor));
	for (const struct tcmd_record *record; (record = tcmd_cursor_next(cursor));) {
		if (record->event && !take(hist, record))
			return error_nomem();
	}
	map_for_each(context, &hist->contexts)
		flush(hist, &((struct stack_context *)context->ptr)->event);
	map_for_each(call, &hist->last_calls)
		flush(hist, call->ptr);
	/* A caller's share is of all the hits, even those whose callers are not known. */
	map_for_each(each, &hist->entry_map) {
		const struct hist_entry *entry = each->ptr;

		if (entry->callers)
			hist->forest.nodes.items[entry->callers].tally.count = entry->count;
	}
	call_forest_sort(&hist->forest);
	hist->entries = (void *)objects_sorted(&hist->entry_map, compare_entries);
	return hist->entries && !hist->forest.failed ? NULL : error_nomem();
}

void hist_deinit(struct hist *hist)
{
	free(hist->entries);
	call_forest_deinit(&hist->forest);
	vec_deinit(&hist->catalogs.all);
	objects_deinit(&hist->entry_map);
	objects_deinit(&hist->contexts);
	objects_deinit(&hist->last_calls);
	objects_deinit(&hist->call_stacks);
	objects_deinit(&hist->call_fields);
	map_deinit(&hist->function_starts);
}
