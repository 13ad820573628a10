// SPDX-License-Identifier: MIT
/* How often each task hit each event and function, and from where. The text is in stock's layout. */
#include "analyze/analysis.h"
#include "analyze/callers.h"
#include "analyze/task_groups.h"
#include "event/event.h"

#define MAX_PATH_FRAMES 128
#define ALL_TASKS UINT32_MAX

/* What was hit: an event, or a function of it. Both are interned. */
struct label {
	struct {
		uint64_t event, function;
	} key;
	uint32_t number;
};

struct entry {
	struct {
		uint32_t group, label;
	} key;
	uint64_t count : 63, has_stacks : 1;
};

/* A chain of calls that the trace shows one by one. */
struct path {
	struct {
		uint64_t caller; /* a path, or 0 */
		uint64_t function;
	} key;
	unsigned int length;
};

/* The hits of an entry that came by one stack, or by one path. */
struct chain {
	struct {
		uint64_t entry, stack, path;
	} key;
	uint64_t count;
};

/* The function tracer names only the parent, so a task's calls are pieced together. */
struct tracing_task {
	struct {
		uint32_t task, cpu;
	} key;
	const struct path *paths[CONTEXT_LEVELS];
	struct chain *last_call;
};

struct hist {
	struct model *model;
	struct tcmd_result *result;
	bool merges_tasks;
	struct task_groups groups;
	uint64_t total;
	struct group_by labels, entries, paths, chains, tracing_tasks;
	struct map label_of_event;
	struct callers callers;
	/* What the model has just told of the present record. */
	const struct path *call; /* the callers of the call that it begins */
	bool ends_lone_call;
};

static void hist_deinit(struct hist *hist)
{
	model_destroy(hist->model);
	task_groups_deinit(&hist->groups);
	group_by_deinit(&hist->labels);
	group_by_deinit(&hist->entries);
	group_by_deinit(&hist->paths);
	group_by_deinit(&hist->chains);
	group_by_deinit(&hist->tracing_tasks);
	group_by_deinit(&hist->callers.nodes);
	map_deinit(&hist->label_of_event);
}

static void *get(struct hist *hist, struct group_by *groups, const void *key)
{
	void *group = group_by_get(groups, key);

	if (!group)
		model_fail(hist->model);
	return group;
}

static struct entry *entry_of(struct hist *hist, const struct model_event *event,
			      const char *function)
{
	const struct tcmd_event *type = event->record->event;
	struct map_entry *known =
		map_put(&hist->label_of_event, key_mix((uintptr_t)type, (uintptr_t)function));

	if (known && !known->ptr) {
		const char *name = model_intern(hist->model, type->name, SIZE_MAX);
		struct label *label =
			get(hist, &hist->labels,
			    &(struct label){ { (uintptr_t)name, (uintptr_t)function } });

		if (label && !label->number)
			label->number = (uint32_t)hist->labels.groups.count;
		known->ptr = label;
	}
	if (!known || !known->ptr) {
		model_fail(hist->model);
		return NULL;
	}
	return get(hist, &hist->entries,
		   &(struct entry){ { hist->merges_tasks ? ALL_TASKS :
							   task_group(&hist->groups, event->task),
				      ((struct label *)known->ptr)->number } });
}

static const struct label *label_of(const struct hist *hist, const struct entry *entry)
{
	return slab_at(&hist->labels.groups, entry->key.label - 1);
}

/* Past the limit, the outer frames stay and the inner ones are left off. */
static const struct path *extend(struct hist *hist, const struct path *caller, const char *function)
{
	if (caller && caller->length == MAX_PATH_FRAMES)
		return caller;

	struct path *path = get(hist, &hist->paths,
				&(struct path){ { (uintptr_t)caller, (uintptr_t)function } });

	if (path)
		path->length = caller ? caller->length + 1 : 1;
	return path;
}

static struct chain *count_chain(struct hist *hist, struct entry *entry, const struct stack *stack,
				 const struct path *path)
{
	struct chain *chain =
		get(hist, &hist->chains,
		    &(struct chain){ { (uintptr_t)entry, (uintptr_t)stack, (uintptr_t)path } });

	if (chain)
		chain->count++;
	return chain;
}

static struct entry *count_hit(struct hist *hist, const struct model_event *event,
			       const char *function)
{
	struct entry *entry = entry_of(hist, event, function);

	if (entry) {
		entry->count++;
		hist->total++;
		model_tag_event(hist->model, entry);
	}
	return entry;
}

static void take_stack(void *context, void *tag, const struct stack *stack)
{
	struct entry *entry = tag;

	entry->has_stacks = true;
	count_chain(context, entry, stack, NULL);
}

static void *begin_call(void *context, const struct span *span)
{
	struct hist *hist = context;

	hist->call = span->outer_cookie;
	return (void *)extend(hist, hist->call, model_span_name(hist->model, span));
}

static const char *function_in(struct hist *hist, const struct model_event *event,
			       enum role_field field)
{
	return model_function_name(hist->model, event->record->event->catalog,
				   record_unsigned(event->record, event->fields->of[field]));
}

/* Only the ends of chains count: a caller shows in the trees of its callees. */
static void take_back_call(struct hist *hist, struct chain *call, const char *parent)
{
	struct entry *entry = call ? key_pointer(call->key.entry) : NULL;

	if (!entry || entry->has_stacks || label_of(hist, entry)->key.function != (uintptr_t)parent)
		return;
	call->count--;
	entry->count--;
	hist->total--;
}

static void take_function(struct hist *hist, const struct model_event *event)
{
	struct tracing_task wanted = { { event->task->id,
					 event->task->pid ? 0 : event->record->cpu } };
	struct tracing_task *task = get(hist, &hist->tracing_tasks, &wanted);
	const char *function = function_in(hist, event, ROLE_FUNCTION);
	const char *parent = function_in(hist, event, ROLE_CALLER);

	if (!task)
		return;

	const struct path **path = &task->paths[context_level_of(event->record->flags)];

	take_back_call(hist, task->last_call, parent);
	while (*path && (*path)->key.function != (uintptr_t)parent)
		*path = key_pointer((*path)->key.caller);
	*path = *path ?: extend(hist, NULL, parent);

	struct entry *entry = count_hit(hist, event, function);

	task->last_call = entry ? count_chain(hist, entry, NULL, *path) : NULL;
	*path = extend(hist, *path, function);
}

static void take(struct hist *hist, const struct model_event *event)
{
	struct entry *entry;

	switch (event->record->event->role) {
	case EVENT_ROLE_KERNEL_STACK:
	case EVENT_ROLE_USER_STACK:
		return;
	case EVENT_ROLE_GRAPH_EXIT:
		/* With a threshold, the tracer writes only exits. */
		if (hist->ends_lone_call)
			count_hit(hist, event, function_in(hist, event, ROLE_FUNCTION));
		return;
	case EVENT_ROLE_FUNCTION:
		return take_function(hist, event);
	case EVENT_ROLE_GRAPH_ENTRY:
		entry = count_hit(hist, event, function_in(hist, event, ROLE_FUNCTION));
		if (entry && hist->call)
			count_chain(hist, entry, NULL, hist->call);
		return;
	default:
		count_hit(hist, event, NULL);
	}
}

static void end_call(void *context, const struct span *span)
{
	struct hist *hist = context;

	hist->ends_lone_call = span->kind == SPAN_CALL && span_is_whole(span) && !span->cookie;
}

/* Stacks say more than paths, so an entry that has any is drawn from those alone. */
static void add_chain(struct hist *hist, const struct chain *chain)
{
	const struct entry *entry = key_pointer(chain->key.entry);
	const struct stack *stack = key_pointer(chain->key.stack);
	struct caller *node = callers_root(&hist->callers, entry);
	struct time_tally tally = { chain->count };
	unsigned int first = 0;

	if (!chain->count || entry->has_stacks != !!stack)
		return;
	for (const struct path *path = key_pointer(chain->key.path); path;
	     path = key_pointer(path->key.caller))
		node = callers_add(&hist->callers, node, key_pointer(path->key.function), 0, tally);
	if (!stack)
		return;
	/* A traced function's stack begins with the tracer and the function itself. */
	for (unsigned int i = 0; !first && i < stack->kernel_count; i++) {
		if ((uintptr_t)model_frame_name(hist->model, stack, i) ==
		    label_of(hist, entry)->key.function)
			first = i + 1;
	}
	callers_add_stack(&hist->callers, node, stack, first, false, tally);
}

/* clang-format off */
enum { ENTRY_RANK, ENTRY_TASK, ENTRY_EVENT = ENTRY_TASK + GROUP_CELLS, ENTRY_FUNCTION, ENTRY_COUNT,
       ENTRY_SHARE };
/* clang-format on */

static void add_entry_lines(struct buf *out, const struct tcmd_rows *rows, size_t index)
{
	const union tcmd_cell *row = table_row(rows, index), *task = row + ENTRY_TASK;
	const char *text = row[ENTRY_FUNCTION].text ?: row[ENTRY_EVENT].text;
	const char *star = row[ENTRY_FUNCTION].text ? "" : "*";
	cleanup_buf struct buf name = {};

	quote_printable(&name, text, strlen(text));
	buf_printf(out, "  %%%3.2f ", 100 * row[ENTRY_SHARE].real);
	if (!task[TASK_MACHINE].text)
		buf_add_str(out, "<all pids>");
	else if (!task[TASK_COMM].text || rows->result->by == BY_CGROUP)
		buf_printf(out, " %s", humanize_group(rows, task).text);
	else
		buf_printf(out, " (%" PRId64 ") %s", task[TASK_PID].integer,
			   humanize_name(task[TASK_COMM].text).text);
	if (task[TASK_MACHINE].text && rows->result->has_machines)
		buf_printf(out, " on %s", humanize_name(task[TASK_MACHINE].text).text);
	buf_printf(out, " %30s #%" PRIu64 "\n         |\n         --- %s%s%s\n", buf_str(&name),
		   row[ENTRY_COUNT].number, star, buf_str(&name), star);
}

static void close_entry(struct buf *out, const struct tcmd_rows *rows, size_t index)
{
	buf_add_char(out, '\n');
}

static const struct table_def entries_table = {
	"hits",
	(const struct column[]){ { "rank", TCMD_COLUMN_UNSIGNED, .flags = COLUMN_KEY },
				 GROUP_COLUMNS,
				 { "event", TCMD_COLUMN_TEXT },
				 { "function", TCMD_COLUMN_TEXT },
				 { "count", TCMD_COLUMN_UNSIGNED },
				 { "share", TCMD_COLUMN_REAL },
				 {} },
	.is_main = true,
	.is_ranked = true,
	.shows_all = true,
	.add_lines = add_entry_lines,
	.add_closing = close_entry,
};

static void add_caller_lines(struct buf *out, const struct tcmd_rows *rows, size_t index)
{
	const union tcmd_cell *row = table_row(rows, index);
	bool is_branch = row[CALLER_IS_BRANCH].number;
	cleanup_buf struct buf margin = {};

	callers_add_margin(&margin, rows, index, 12, "            ");
	if (is_branch)
		buf_printf(out, "%1$s|\n%1$s|--%%%2$.2f-- ", buf_str(&margin),
			   100 * row[CALLER_SHARE].real);
	else
		buf_printf(out, "%s          ", buf_str(&margin));
	quote_printable(out, row[CALLER_FUNCTION].text, strlen(row[CALLER_FUNCTION].text));
	if (is_branch)
		buf_printf(out, "  # %" PRIu64, row[CALLER_COUNT].number);
	buf_add_char(out, '\n');
}

static const struct table_def callers_table = {
	"callers",
	(const struct column[]){ CALLER_COLUMNS, {} },
	.parent = &entries_table,
	.add_lines = add_caller_lines,
};

static int compare_entries(const void *a, const void *b)
{
	return descending(((const struct entry *)a)->count, ((const struct entry *)b)->count);
}

static void add_row(void *context, const void *group)
{
	struct hist *hist = context;
	const struct entry *entry = group;

	if (!entry->count)
		return;

	struct tcmd_rows *rows = result_table(hist->result, &entries_table);
	const struct label *label = label_of(hist, entry);
	union tcmd_cell *row = table_add(rows);

	row[ENTRY_RANK].number = rows->count;
	if (!hist->merges_tasks)
		table_set_group(rows, row + ENTRY_TASK, &hist->groups, entry->key.group);
	row[ENTRY_EVENT].text = table_text(rows, key_pointer(label->key.event));
	row[ENTRY_FUNCTION].text = table_text(rows, key_pointer(label->key.function));
	row[ENTRY_COUNT].number = entry->count;
	row[ENTRY_SHARE].real = (double)entry->count / (double)hist->total;
	callers_add_rows(&hist->callers, entry, (struct time_tally){ entry->count },
			 result_table(hist->result, &callers_table));
}

static struct tcmd_error *count_hits(const struct analysis_run *run)
{
	__attribute__((cleanup(hist_deinit))) struct hist hist = {
		.result = run->result,
		.merges_tasks = analysis_option(run, "merge_tasks"),
		.labels = GROUP_BY(struct label),
		.entries = GROUP_BY(struct entry),
		.paths = GROUP_BY(struct path),
		.chains = GROUP_BY(struct chain),
		.tracing_tasks = GROUP_BY(struct tracing_task),
	};
	struct model_opts opts = {
		{ &hist, .span = end_call, .span_begins = begin_call,
		  .begun_spans = SPAN_BIT(SPAN_CALL), .stack = take_stack },
		SPAN_BIT(SPAN_CALL),
		.stacks = true,
		.stops_early = true,
	};
	const struct chain *chain;

	TRY(analysis_model(run, &opts, &hist.model));
	TRY(task_groups_init(&hist.groups, run, hist.model));
	if (hist.merges_tasks && hist.groups.by != BY_THREAD)
		return error_new(INVALID, "tasks cannot be added up both all together and by %s",
				 grouping_names[hist.groups.by]);
	hist.callers = CALLERS(hist.model);
	for (const struct model_event *event; (event = model_next(hist.model));) {
		if (event->is_wanted && event->task && !event->task->is_left_out &&
		    event->record->event)
			take(&hist, event);
		hist.call = NULL;
		hist.ends_lone_call = false;
	}
	group_by_close(&hist.entries);
	group_by_for_each(chain, &hist.chains)
		add_chain(&hist, chain);
	if (!group_by_visit(group_by_sorted(&hist.entries, compare_entries), add_row, &hist))
		return error_nomem();
	return model_error(hist.model);
}

const struct analysis hist_analysis = {
	"hist",
	.options = (const char *const[]){ "merge_tasks", "by=", NULL },
	.tables = (const struct table_def *const[]){ &entries_table, &callers_table, NULL },
	.takes_latency_text = true,
	.run = count_hits,
};
