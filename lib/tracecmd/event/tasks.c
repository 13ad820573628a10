// SPDX-License-Identifier: MIT
#include "event/tasks.h"

#include "base/error.h"
#include "base/util.h"
#include "event/scan.h"
#include "trace-dat/meta/meta.h"

#define FIRST_SLOTS 256

const struct task_name tasks_unknown = {
	.pid = -1, .length = 5, .index = UINT32_MAX, .text = "<...>"
};

/* NOLINTBEGIN(bugprone-sizeof-expression): these are arrays of pointers. */
static bool resize(struct task_table *table, uint32_t slot_count)
{
	const struct task_name **in_order =
		reallocarray(table->in_order, slot_count / 2, sizeof(*in_order));

	if (!in_order)
		return false;
	table->in_order = in_order;

	const struct task_name **slots = calloc(slot_count, sizeof(*slots));

	if (!slots)
		return false;
	free(table->slots);
	table->slots = slots;
	table->mask = slot_count - 1;
	for (uint32_t i = 0; i < table->count; i++)
		slots[tasks_slot(table, in_order[i]->pid)] = in_order[i];
	return true;
}
/* NOLINTEND(bugprone-sizeof-expression) */

bool tasks_add(struct task_table *table, int32_t pid, const char *text, size_t length)
{
	uint32_t slot_count = table->mask + 1;

	if (tasks_find(table, pid) || table->count == TASKS_MAX_COUNT)
		return false;
	if (table->count == slot_count / 2 && !resize(table, slot_count * 2))
		return false;

	length = strnlen(text, MIN(length, TASKS_MAX_NAME_BYTES));

	struct task_name *name = malloc(sizeof(*name) + length + 1);

	if (!name)
		return false;
	*name = (struct task_name){ .pid = pid, .length = (uint32_t)length, .index = table->count };
	*(char *)mempcpy(name->text, text, length) = '\0';
	table->slots[tasks_slot(table, pid)] = name;
	table->in_order[table->count++] = name;
	return true;
}

void tasks_add_saved(struct task_table *table, const char *text, size_t length)
{
	struct scan all = scan_of(text, length), line;

	while (scan_line(&all, &line)) {
		uint32_t pid;

		if (!scan_left(line))
			continue;
		if (!scan_decimal(&line, INT32_MAX, &pid))
			break;
		scan_blanks(&line);
		if (!scan_left(line))
			break;
		tasks_add(table, (int32_t)pid, line.at, scan_left(line));
	}
}

struct tcmd_error *tasks_create(const struct tcmd_catalog *catalog, struct task_table **ret)
{
	cleanup_with(tasks_destroy) struct task_table *table = calloc(1, sizeof(*table));

	if (!table || !resize(table, FIRST_SLOTS) || !tasks_add(table, 0, "<idle>", 6))
		return error_nomem();
	if (catalog) {
		struct dat_span saved;

		TRY(dat_meta_text(catalog->meta, DAT_TEXT_CMDLINES, &saved));
		tasks_add_saved(table, saved.data, saved.size);
	}
	table->saved_count = table->count;
	*ret = take_ptr(table);
	return NULL;
}

void tasks_destroy(struct task_table *table)
{
	if (!table)
		return;
	for (uint32_t i = 0; i < table->count; i++)
		free((void *)table->in_order[i]);
	free(table->in_order);
	free(table->slots);
	free(table);
}

unsigned int tasks_offered(const struct tcmd_event *event, const void *data, size_t size,
			   struct task_offer ret[2])
{
	const struct event_layout *layout = event_layout(event);
	unsigned int count = 0;

	for (unsigned int i = 0; i < layout->task_count; i++) {
		const struct tcmd_field *pid = layout->tasks[i].pid, *comm = layout->tasks[i].comm;

		if (field_fits(pid, size) && field_fits(comm, size))
			ret[count++] = (struct task_offer){ (int32_t)field_number(pid, data, size),
							    field_string(comm, data, size) };
	}
	return count;
}

void tasks_learn_record(struct task_table *table, const struct tcmd_event *event, const void *data,
			size_t size)
{
	const struct event_layout *layout = event_layout(event);

	for (unsigned int i = 0; i < layout->task_count; i++) {
		const struct tcmd_field *comm = layout->tasks[i].comm;
		int32_t pid = (int32_t)field_number(layout->tasks[i].pid, data, size);

		/* A pid that does not fit reads as 0, which is known. */
		if (likely(tasks_find(table, pid)) || !field_fits(comm, size))
			continue;

		struct field_span name = field_bytes(comm, data, size);

		tasks_add(table, pid, name.data, name.length);
	}
}
