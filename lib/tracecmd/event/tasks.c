// SPDX-License-Identifier: MIT
#include "event/tasks.h"

#include "base/error.h"
#include "base/util.h"
#include "event/scan.h"
#include "trace-dat/meta/meta.h"
#include "base/list.h"
#include "private/parse.h"

#define FIRST_SLOTS 256

/* Room for any name. With less than this left in a block, the next name starts a new one. */
#define MAX_NAME_WORDS (1 + howmany(TASKS_MAX_NAME_BYTES + 1, 4))

const struct task_name tasks_unknown = { .pid = -1, .text = "<...>" };

static uint32_t place_after(uint32_t place, size_t name_length)
{
	place += 1 + howmany((uint32_t)name_length + 1, 4);
	if (TASKS_BLOCK_WORDS - place % TASKS_BLOCK_WORDS < MAX_NAME_WORDS)
		return roundup(place, TASKS_BLOCK_WORDS);
	return place;
}

const struct task_name *tasks_next(const struct task_table *table, uint32_t *place)
{
	if (*place == table->end)
		return NULL;

	const struct task_name *name = tasks_at(table, *place);

	*place = place_after(*place, strlen(name->text));
	return name;
}

static bool resize(struct task_table *table, uint32_t slot_count)
{
	uint32_t *slots = calloc(slot_count, sizeof(*slots));
	const struct task_name *name;

	if (!slots)
		return false;
	free(table->slots);
	table->slots = slots;
	table->mask = slot_count - 1;
	for (uint32_t place = 1, next = 1; (name = tasks_next(table, &next)); place = next)
		slots[tasks_slot(table, name->pid)] = place;
	return true;
}

static bool add_block(struct task_table *table)
{
	int32_t *block = malloc(TASKS_BLOCK_WORDS * sizeof(*block));

	if (block && vec_push(&table->blocks, block))
		return true;
	free(block);
	return false;
}

bool tasks_add(struct task_table *table, int32_t pid, const char *text, size_t length)
{
	uint32_t slot_count = table->mask + 1;

	if (tasks_find(table, pid) || table->count == TASKS_MAX_COUNT)
		return false;
	if (table->count == slot_count / 2 && !resize(table, slot_count * 2))
		return false;
	if (table->end / TASKS_BLOCK_WORDS == table->blocks.count && !add_block(table))
		return false;

	struct task_name *name = (struct task_name *)tasks_at(table, table->end);

	length = strnlen(text, MIN(length, TASKS_MAX_NAME_BYTES));
	name->pid = pid;
	*(char *)mempcpy(name->text, text, length) = '\0';
	table->slots[tasks_slot(table, pid)] = table->end;
	table->end = place_after(table->end, length);
	table->count++;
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

	if (!table)
		return error_nomem();
	table->end = 1;
	if (!resize(table, FIRST_SLOTS) || !tasks_add(table, 0, "<idle>", 6))
		return error_nomem();
	if (catalog) {
		struct dat_span saved;

		TRY(dat_meta_text(catalog->meta, DAT_TEXT_CMDLINES, &saved));
		tasks_add_saved(table, saved.data, saved.size);
	}
	table->saved_count = table->count;
	table->saved_end = table->end;
	*ret = take_ptr(table);
	return NULL;
}

void tasks_destroy(struct task_table *table)
{
	if (!table)
		return;
	vec_for_each(block, &table->blocks)
		free(*block);
	vec_deinit(&table->blocks);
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
		int32_t *named = &table->named[(uint32_t)pid % TASKS_RECENT_PIDS];

		/* A pid that does not fit reads as 0, which is known. */
		if (likely(*named == pid))
			continue;
		if (tasks_find(table, pid)) {
			*named = pid;
			continue;
		}
		if (!field_fits(comm, size))
			continue;

		struct field_span name = field_bytes(comm, data, size);

		tasks_add(table, pid, name.data, name.length);
	}
}

bool tasks_have_name(const struct task_table *table, struct tcmd_nearest *nearest)
{
	bool found = false;

	tasks_for_each(name, table)
		found |= str_is_item(name->text, nearest->wanted);
	tasks_for_each(name, table)
		if (!found)
			tcmd_nearest_offer(nearest, name->text);
	return found;
}

struct tcmd_error *tasks_refuse_name(struct tcmd_nearest *nearest)
{
	return error_new(INVALID, "the trace has no task called '%s'%s", nearest->wanted,
			 *tcmd_nearest_hint(nearest) ? tcmd_nearest_hint(nearest) :
						       "; 'trace-cmd summary' lists the tasks");
}
