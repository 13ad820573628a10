// SPDX-License-Identifier: MIT
/* Drives the latency analysis, and keeps its tables. */
#include <stdio.h>

#include "analyze/latency/state.h"
#include "analyze/objects.h"
#include "base/cleanup.h"
#include "private/cursor.h"
#include "private/parse.h"

#define DEFAULT_WORST 3

const char *const latency_kind_names[] = { "wakeup", "syscall", "irq", "softirq", "block" };

struct task_state *latency_task(const struct latency_step *step, int32_t pid)
{
	struct task_state *task =
		object_at(&step->latency->tasks, task_key(step->trace, pid, step->record->cpu),
			  sizeof(*task));

	step->latency->failed |= !task;
	return task;
}

struct cpu_state *latency_cpu(const struct latency_step *step, uint32_t cpu)
{
	struct cpu_state *state =
		object_at(&step->latency->cpus, task_key(step->trace, 0, cpu), sizeof(*state));

	step->latency->failed |= !state;
	return state;
}

bool latency_crosses_loss(const struct latency_step *step, uint64_t start_ts)
{
	const struct loss_list *losses = &step->latency->losses[step->trace];
	const struct loss_window *windows = losses->windows.items;
	size_t low = 0, count = losses->windows.count;

	for (size_t high = count; low < high;) {
		size_t middle = low + (high - low) / 2;

		if (windows[middle].to <= start_ts)
			low = middle + 1;
		else
			high = middle;
	}
	return low < count && windows[low].from < step->record->ts;
}

static bool list_has(const char *list, const char *item)
{
	size_t length = strlen(item);

	for (const char *at = list; at; at = strchr(at, ',')) {
		at += *at == ',';
		if (strncmp(at, item, length) == 0 && (!at[length] || at[length] == ','))
			return true;
	}
	return false;
}

static bool is_task_wanted(const struct latency *latency, const struct task_id *task)
{
	char pid[16];

	if (!latency->opts.tasks)
		return true;
	snprintf(pid, sizeof(pid), "%d", task->pid);
	return list_has(latency->opts.tasks, pid) || list_has(latency->opts.tasks, task->comm);
}

static struct latency_row *add_to_row(struct latency *latency, struct map *rows, uint64_t key,
				      uint64_t span)
{
	struct latency_row *row = object_at(rows, key, sizeof(*row));

	latency->failed |= !row || !distribution_add(&row->spans, span);
	return row;
}

bool latency_tally(const struct latency_step *step, enum latency_kind kind,
		   const struct task_id *task, const char *source, uint64_t start_ts,
		   bool is_broken)
{
	struct latency *latency = step->latency;
	struct latency_table *table = &latency->tables[kind];
	uint64_t span = step->record->ts - start_ts;
	struct latency_row *row;

	if (!table->is_wanted || step->record->ts < start_ts)
		return false;
	if (!is_task_wanted(latency, task)) {
		table->has_others = true;
		return false;
	}
	if (is_broken) {
		table->left_out++;
		return false;
	}
	latency->failed |= !distribution_add(&table->spans, span);
	table->buckets[span ? 64 - __builtin_clzll(span) : 0]++;
	if ((row = add_to_row(latency, &table->task_map, task_key(step->trace, task->pid, 0),
			      span)))
		row->task = *task;
	if (*source && (row = add_to_row(latency, &table->source_map, key_of_text(source), span)) &&
	    !row->source[0])
		snprintf(row->source, sizeof(row->source), "%s", source);
	return true;
}

/* @window ends last of all so far, but may reach back over earlier ones. */
static bool add_window(struct loss_list *losses, struct loss_window window)
{
	while (losses->windows.count) {
		const struct loss_window *last = &losses->windows.items[losses->windows.count - 1];

		if (last->to < window.from)
			break;
		window = (struct loss_window){ MIN(last->from, window.from),
					       MAX(last->to, window.to) };
		losses->windows.count--;
	}
	return vec_push(&losses->windows, window);
}

/*
 * A loss is announced only where it ends. To leave out the spans that other CPUs
 * closed in the meantime, the losses are found in a pass of their own.
 */
static struct tcmd_error *find_losses(struct latency *latency, struct tcmd_cursor *main_cursor)
{
	VEC(struct tcmd_reader *) readers = {};
	struct tcmd_cursor_opts opts = { .size = sizeof(opts), .gaps = true };
	cleanup_with(tcmd_cursor_close) struct tcmd_cursor *cursor = NULL;
	cleanup_map struct map last_seen = {};
	struct tcmd_error *err = NULL;
	struct tcmd_reader *reader;

	for (size_t i = 0; !err && (reader = tcmd_cursor_reader(main_cursor, i)); i++) {
		if (!reader_file(reader))
			err = error_new(UNSUPPORTED, "latency is worked out from files, not live");
		else if (!vec_push(&readers, reader))
			err = error_nomem();
	}
	err = err ?: tcmd_cursor_open_many(readers.items, readers.count, &opts, &cursor);
	vec_deinit(&readers);
	TRY(err);

	for (const struct tcmd_record *record; (record = tcmd_cursor_next(cursor));) {
		struct map_entry *last = map_put(&last_seen, stream_key(record));

		if (!last ||
		    (record->kind != TCMD_RECORD_EVENT &&
		     !add_window(&latency->losses[catalog_list_index(&latency->catalogs, record)],
				 (struct loss_window){ last->value, record->ts })))
			return error_nomem();
		last->value = record->ts;
	}
	return NULL;
}

static struct tcmd_error *choose_kinds(struct latency *latency, const char *kinds)
{
	cleanup_free char *copy = strdup(kinds ?: "wakeup,syscall,irq,softirq,block");

	if (!copy)
		return error_nomem();
	for (char *rest = copy, *name; (name = strsep(&rest, ","));) {
		struct tcmd_nearest nearest = { .wanted = name };
		int kind = 0;

		for (; kind < LATENCY_KINDS && !str_equal(name, latency_kind_names[kind]); kind++)
			tcmd_nearest_offer(&nearest, latency_kind_names[kind]);
		if (kind == LATENCY_KINDS)
			return error_new(INVALID, "'%s' is no kind of latency%s", name,
					 tcmd_nearest_hint(&nearest));
		latency->tables[kind].is_wanted = true;
	}
	return NULL;
}

static void take(struct latency *latency, const struct tcmd_record *record)
{
	struct latency_step step = { latency, record,
				     .trace = catalog_list_index(&latency->catalogs, record) };

	if (record->kind != TCMD_RECORD_EVENT) {
		struct cpu_state *cpu = latency_cpu(&step, record->cpu);

		if (cpu)
			cpu->last_gap_ts = record->ts;
		return;
	}
	if (!record->event)
		return;

	struct latency_rule *rule =
		object_at(&latency->rules, (uintptr_t)record->event, sizeof(*rule));

	latency->failed |= !rule;
	if (rule && !rule->is_settled)
		latency_settle_rule(rule, record->event);
	step.rule = rule;
	if (rule && rule->handle)
		rule->handle(&step);
}

static int compare_rows(const void *a, const void *b)
{
	const struct latency_row *x = *(void *const *)a, *y = *(void *const *)b;

	return descending(x->spans.max, y->spans.max) ?:
		       strcmp(x->source, y->source)   ?:
		       descending((uint32_t)y->task.pid, (uint32_t)x->task.pid);
}

struct tcmd_error *latency_gather(struct latency *latency, struct tcmd_cursor *cursor,
				  const struct tcmd_latency_opts *opts)
{
	const struct tcmd_record *record;

	latency->opts = *opts;
	latency->opts.worst = opts->worst ?: DEFAULT_WORST;
	TRY(choose_kinds(latency, opts->kinds));
	TRY(refuse_latency_text(cursor));
	TRY(catalog_list_init(&latency->catalogs, cursor));
	latency->losses = calloc(latency->catalogs.all.count, sizeof(*latency->losses));
	if (!latency->losses)
		return error_nomem();
	TRY(find_losses(latency, cursor));
	while (!latency->failed && (record = tcmd_cursor_next(cursor)))
		take(latency, record);

	for (int kind = 0; kind < LATENCY_KINDS; kind++) {
		struct latency_table *table = &latency->tables[kind];

		table->tasks = (void *)objects_sorted(&table->task_map, compare_rows);
		table->sources = (void *)objects_sorted(&table->source_map, compare_rows);
		latency->failed |= !table->tasks || !table->sources;
	}
	return latency->failed ? error_nomem() : NULL;
}

static void free_rows(struct map *rows)
{
	map_for_each(entry, rows)
		distribution_deinit(&((struct latency_row *)entry->ptr)->spans);
	objects_deinit(rows);
}

void latency_deinit(struct latency *latency)
{
	for (int kind = 0; kind < LATENCY_KINDS; kind++) {
		struct latency_table *table = &latency->tables[kind];

		distribution_deinit(&table->spans);
		free(table->tasks);
		free(table->sources);
		free_rows(&table->task_map);
		free_rows(&table->source_map);
	}
	vec_deinit(&latency->worst);
	for (size_t i = 0; latency->losses && i < latency->catalogs.all.count; i++)
		vec_deinit(&latency->losses[i].windows);
	free(latency->losses);
	vec_deinit(&latency->catalogs.all);
	objects_deinit(&latency->rules);
	objects_deinit(&latency->tasks);
	objects_deinit(&latency->cpus);
	objects_deinit(&latency->requests);
}
