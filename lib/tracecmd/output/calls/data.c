// SPDX-License-Identifier: MIT
#include "output/calls/data.h"

#include <stdlib.h>

#include "event/syscall_signatures.h"

size_t call_stem_length(const char *name)
{
	const char *last = strrchr(name, '_');

	if (last && last[1] && !last[1 + strspn(last + 1, "0123456789")])
		return (size_t)(last - name);
	return strlen(name);
}

static bool have_one_stem(const char *a, const char *b)
{
	size_t length = call_stem_length(a);

	return length == call_stem_length(b) && memcmp(a, b, length) == 0;
}

bool call_data_is_from_entry(const struct tcmd_record *record, const char *name)
{
	const char *own = record->event->name + strlen(SYSCALL_DATA_PREFIX);

	return have_one_stem(own, name) || have_one_stem(own, syscall_kernel_name(name) ?: name);
}

static struct call_data *find(const struct map *by_task, const struct task *task)
{
	const struct map_entry *entry = map_find(by_task, task->id);

	return entry ? entry->ptr : NULL;
}

const struct call_data *call_data_of(const struct map *by_task, const struct task *task)
{
	static const struct call_data none;

	return find(by_task, task) ?: &none;
}

/* Where returns are not recorded, a call stays open until the next begins. */
static bool is_early(const struct call_data *data, const struct tcmd_record *record,
		     const char *open_call)
{
	for (size_t i = 0; i < data->count; i++) {
		if (i >= data->own || data->records[i]->event == record->event)
			return true;
	}
	return !call_data_is_from_entry(record, open_call);
}

void call_data_keep(struct map *by_task, struct model *model, const struct model_event *event)
{
	const struct tcmd_record *record = event->record;
	bool is_from_within = event->fields->of[ROLE_ID];
	struct span open;
	bool is_in_call = model_open_span(event->task, record->cpu, SPAN_SYSCALL, &open);

	if (is_from_within && !is_in_call)
		return;

	struct map_entry *entry = map_put(by_task, event->task->id);

	if (entry && !entry->ptr)
		entry->ptr = calloc(1, sizeof(struct call_data));

	struct call_data *data = entry ? entry->ptr : NULL;

	if (data && data->count == CALL_DATA_MAX_RECORDS)
		return;
	if (!data || !(data->records[data->count] = copy_record(record)))
		return model_fail(model);
	if (is_from_within ||
	    (is_in_call && !is_early(data, record, model_span_name(model, &open))))
		data->own = data->count + 1;
	data->count++;
}

void call_data_begin(struct map *by_task, const struct span *span)
{
	struct call_data *data = find(by_task, span->task);

	if (data)
		data->own = data->count;
}

static void free_records(struct call_data *data, size_t count)
{
	for (size_t i = 0; i < count; i++)
		free(data->records[i]);
	data->count -= count;
	data->own = 0;
	memmove(data->records, data->records + count, data->count * sizeof(struct tcmd_record *));
}

void call_data_forget(struct map *by_task, const struct task *task, bool all)
{
	struct call_data *data = find(by_task, task);

	if (data)
		free_records(data, all ? data->count : data->own);
	if (data && !data->count) {
		free(data);
		map_remove(by_task, map_find(by_task, task->id));
	}
}

void call_data_deinit(struct map *by_task)
{
	map_for_each(entry, by_task) {
		struct call_data *data = entry->ptr;

		if (data)
			free_records(data, data->count);
		free(data);
	}
	map_deinit(by_task);
}
