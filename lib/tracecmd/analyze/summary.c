// SPDX-License-Identifier: MIT
#include "analyze/summary.h"

#include "analyze/objects.h"
#include "base/cleanup.h"
#include "private/cursor.h"
#include "trace-dat/meta/meta.h"
#include "trace-dat/meta/options.h"

struct running_task {
	struct summary_task *task; /* NULL if unknown */
	uint64_t since;
};

/* Unlike elsewhere, the idle tasks of all CPUs count as one. */
static struct summary_task *task_at(struct summary *summary, unsigned int trace, int32_t pid)
{
	return object_at(&summary->task_map, task_key(trace, pid, 0), sizeof(struct summary_task));
}

static struct running_task *running_on(struct summary *summary, unsigned int trace, uint32_t cpu)
{
	return object_at(&summary->running, task_key(trace, 0, cpu), sizeof(struct running_task));
}

static bool count_switch(struct summary *summary, unsigned int trace,
			 const struct switch_fields *fields, const struct tcmd_record *record)
{
	struct task_id prev = task_id_from(record, fields->prev_pid, fields->prev_comm);
	struct task_id next = task_id_from(record, fields->next_pid, fields->next_comm);
	struct running_task *running = running_on(summary, trace, record->cpu);
	struct summary_task *task = task_at(summary, trace, next.pid);

	if (!running || !task)
		return false;
	if (running->task && running->task->id.pid == prev.pid && record->ts >= running->since) {
		running->task->run_time += record->ts - running->since;
		running->task->id = prev;
		summary->has_run_times = true;
	}
	task->id = next;
	*running = (struct running_task){ task, record->ts };
	return true;
}

static void count_gap(struct summary_stream *stream, const struct tcmd_record *record)
{
	if (record->kind == TCMD_RECORD_DAMAGE) {
		stream->damaged++;
		return;
	}
	stream->gaps++;
	if (record->lost < 0)
		stream->uncounted_gaps++;
	else
		stream->lost += (uint64_t)record->lost;
}

static bool count_record(struct summary *summary, const struct switch_fields *switches,
			 const struct tcmd_record *record)
{
	unsigned int trace = catalog_list_index(&summary->catalogs, record);
	struct summary_stream *stream =
		object_at(&summary->stream_map, stream_key(record), sizeof(*stream));

	if (!stream)
		return false;
	stream->buffer = record->buffer;
	stream->cpu = record->cpu;
	if (record->kind != TCMD_RECORD_EVENT) {
		struct running_task *running = running_on(summary, trace, record->cpu);

		count_gap(stream, record);
		count_gap(&summary->total, record);
		if (running)
			running->task = NULL;
		return running;
	}

	struct summary_type *type =
		object_at(&summary->type_map, (uintptr_t)record->event, sizeof(*type));
	struct summary_task *task = task_at(summary, trace, record->pid);

	if (!type || !task)
		return false;
	if (!task->id.comm[0])
		task->id = task_id_of(record);
	type->event = record->event;
	type->events++;
	task->events++;
	stream->events++;
	summary->first_ts = summary->events++ ? MIN(summary->first_ts, record->ts) : record->ts;
	summary->last_ts = MAX(summary->last_ts, record->ts);
	return !record->event || record->event->role != EVENT_ROLE_SWITCH ||
	       count_switch(summary, trace, &switches[trace], record);
}

/* The sum of the numbers that follow @label in the file's statistics. */
static uint64_t statistic(const struct dat_meta *meta, const char *label)
{
	uint64_t sum = 0;

	for (size_t i = 0; i < meta->option_count; i++) {
		if (meta->options[i].id != DAT_OPT_CPUSTAT)
			continue;
		for (const char *at = meta->options[i].data.data; (at = strstr(at, label));) {
			at += strlen(label);
			sum += strtoull(at, NULL, 10);
		}
	}
	return sum;
}

static void count_statistics(struct summary *summary, const struct dat_meta *meta)
{
	summary->dropped_by_statistics += statistic(meta, "\noverrun:") +
					  statistic(meta, "\ncommit overrun:") +
					  statistic(meta, "\ndropped events:");
	summary->probe_misses += statistic(meta, "\nmissed:");
	summary->histogram_drops += statistic(meta, "\n    Dropped:");
}

static int compare_types(const void *a, const void *b)
{
	const struct summary_type *x = *(void *const *)a, *y = *(void *const *)b;

	return descending(x->events, y->events) ?:
		       strcmp(x->event ? x->event->name : "", y->event ? y->event->name : "");
}

static int compare_streams(const void *a, const void *b)
{
	const struct summary_stream *x = *(void *const *)a, *y = *(void *const *)b;

	return descending(y->buffer->index, x->buffer->index) ?: descending(y->cpu, x->cpu);
}

static int compare_tasks(const void *a, const void *b)
{
	const struct summary_task *x = *(void *const *)a, *y = *(void *const *)b;

	/* Idling is not being busy. */
	return descending(x->id.pid != 0, y->id.pid != 0)   ?:
		       descending(x->run_time, y->run_time) ?:
		       descending(x->events, y->events)	    ?:
		       descending((uint32_t)y->id.pid, (uint32_t)x->id.pid);
}

struct tcmd_error *summary_gather(struct summary *summary, struct tcmd_cursor *cursor)
{
	const struct tcmd_record *record;
	const struct tcmd_reader *reader;

	TRY(catalog_list_init(&summary->catalogs, cursor));

	cleanup_free struct switch_fields *switches =
		calloc(summary->catalogs.all.count, sizeof(*switches));

	if (!switches)
		return error_nomem();
	for (size_t i = 0; i < summary->catalogs.all.count; i++)
		switches[i] = switch_fields_of(summary->catalogs.all.items[i]);
	while ((record = tcmd_cursor_next(cursor))) {
		if (!count_record(summary, switches, record))
			return error_nomem();
	}
	for (size_t i = 0; (reader = tcmd_cursor_reader(cursor, i)); i++)
		count_statistics(summary, reader_meta(reader));

	summary->types = (void *)objects_sorted(&summary->type_map, compare_types);
	summary->streams = (void *)objects_sorted(&summary->stream_map, compare_streams);
	summary->tasks = (void *)objects_sorted(&summary->task_map, compare_tasks);
	return summary->types && summary->streams && summary->tasks ? NULL : error_nomem();
}

void summary_deinit(struct summary *summary)
{
	free(summary->types);
	free(summary->streams);
	free(summary->tasks);
	objects_deinit(&summary->type_map);
	objects_deinit(&summary->stream_map);
	objects_deinit(&summary->task_map);
	objects_deinit(&summary->running);
	vec_deinit(&summary->catalogs.all);
}
