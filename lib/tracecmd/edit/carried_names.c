// SPDX-License-Identifier: MIT
#include "edit/carried_names.h"

#include "base/cleanup.h"
#include "cursor/cursor.h"

#define TIMES_TAG "carried-names"

void carried_names_deinit(struct carried_names *carried)
{
	arena_deinit(&carried->texts);
	owner_list_deinit(&carried->owners);
	vec_deinit(&carried->names);
	map_deinit(&carried->positions);
}

/* A pid's earliest name wins, as in a report. */
static struct tcmd_error *add_name(struct carried_names *carried, struct carried_name name,
				   const char *text, size_t length)
{
	struct map_entry *entry = map_put(&carried->positions, (uint32_t)name.pid);

	if (!entry)
		return error_nomem();
	if (!entry->value) {
		if (!vec_add(&carried->names))
			return error_nomem();
		entry->value = carried->names.count;
	}

	struct carried_name *slot = &carried->names.items[entry->value - 1];

	if (slot->text && (slot->ts <= name.ts || (slot->listed && !name.listed)))
		return NULL;

	char *copy = arena_alloc_bytes(&carried->texts, length + 1);

	if (!copy)
		return error_nomem();
	name.text = memcpy(copy, text, length);
	*slot = name;
	return NULL;
}

struct tcmd_error *carried_names_take(struct carried_names *carried, struct dat_meta *meta)
{
	struct dat_span saved;

	/* Those that are still wanted come back with carried_names_give(). */
	TRY(owner_list_load(&carried->owners, meta));
	TRY(owner_list_store(&(struct owner_list){}, 0, 0, meta));

	const struct dat_span *times = dat_meta_blob(meta, TIMES_TAG);

	if (!times)
		return NULL;
	TRY(dat_meta_text(meta, DAT_TEXT_CMDLINES, &saved));

	struct bytes in = bytes_over(times->data, times->size, false, TIMES_TAG);
	struct carried_name name = { .listed = true };
	const char *line = saved.data, *end;

	for (; bytes_u64(&in, &name.ts) && (end = strchr(line, '\n')); line = end + 1) {
		char *text;

		name.pid = (int32_t)strtol(line, &text, 10);
		if (text >= end || *text++ != ' ')
			break;
		TRY(add_name(carried, name, text, (size_t)(end - text)));
	}
	dat_meta_remove_blob(meta, TIMES_TAG);
	return dat_meta_set_text(meta, DAT_TEXT_CMDLINES, line,
				 saved.size - (size_t)(line - saved.data));
}

static struct bytes names_of(const struct dat_summary *summary)
{
	return bytes_over(summary->names.data, summary->names.size, false, "the index");
}

struct tcmd_error *carried_names_learn(struct carried_names *carried,
				       const struct dat_stream *stream,
				       const struct dat_clock *clock)
{
	for (size_t i = 0; i < stream->chunk_count; i++) {
		struct bytes in = names_of(dat_stream_summary(stream, i));

		for (struct name_entry entry = {}; names_next(&in, &entry);) {
			struct carried_name name = {
				.pid = entry.pid,
				.ts = dat_clock_correct(clock, stream->cpu, entry.raw_ts),
			};

			TRY(add_name(carried, name, entry.text, entry.length));
		}
	}
	return NULL;
}

struct tcmd_error *carried_names_learn_owners(struct carried_names *by_scope,
					      struct tcmd_reader *reader)
{
	cleanup_with(tcmd_cursor_close) struct tcmd_cursor *cursor = NULL;

	TRY(tcmd_cursor_open(reader, NULL, &cursor));
	vec_for_each(scope, &cursor->selection.scopes) {
		size_t index = reader->origins.count;

		while (index && reader->origin_catalogs[index - 1] != (*scope)->catalog)
			index--;
		vec_for_each(namer, &(*scope)->namers)
			TRY(namer_list(*namer, &by_scope[index].owners));
	}
	return NULL;
}

void carried_names_rewrite_times(struct carried_names *carried, const struct dat_clock *clock)
{
	vec_for_each(owner, &carried->owners.owners) {
		owner->from_ts = dat_clock_correct(clock, 0, owner->from_ts);
		owner->name.until_ts = dat_clock_correct(clock, 0, owner->name.until_ts - 1) + 1;
	}
}

void carried_names_shift(struct carried_names *carried, int64_t offset_ns)
{
	vec_for_each(name, &carried->names)
		name->ts += (uint64_t)offset_ns;
}

struct tcmd_error *carried_names_watch(struct carried_names *carried,
				       const struct dat_packed *chunk,
				       const struct dat_clock *clock)
{
	struct bytes in = names_of(&chunk->summary);

	carried->output_from_ts = carried->has_output ?
					  MIN(carried->output_from_ts, chunk->summary.min_ts) :
					  chunk->summary.min_ts;
	carried->output_to_ts = MAX(carried->output_to_ts, chunk->summary.max_ts);
	carried->has_output = true;
	for (struct name_entry entry = {}; carried->names.count && names_next(&in, &entry);) {
		const struct map_entry *position =
			map_find(&carried->positions, (uint32_t)entry.pid);
		struct carried_name *name =
			position ? &carried->names.items[position->value - 1] : NULL;
		uint64_t ts = dat_clock_correct(clock, chunk->cpu, entry.raw_ts);

		if (!name)
			continue;
		name->taught_ts = name->is_taught ? MIN(name->taught_ts, ts) : ts;
		name->is_taught = true;
	}
	return NULL;
}

static bool is_needed(const struct carried_name *name, uint64_t last_ts)
{
	/* A line cannot hold an empty name or a newline, and one bad line would end the list. */
	if (name->pid <= 0 || !name->text || !*name->text || strchr(name->text, '\n'))
		return false;
	return (name->listed || name->ts <= last_ts) &&
	       (!name->is_taught || name->taught_ts > name->ts);
}

static struct tcmd_error *give_owners(struct carried_names *carried, struct dat_meta *meta)
{
	uint64_t to_ts = carried->output_to_ts;

	if (!carried->has_output)
		return NULL;
	carried->has_output = false;
	carried->output_to_ts = 0;
	owner_list_sort(&carried->owners);
	return owner_list_store(&carried->owners, carried->output_from_ts, to_ts, meta);
}

struct tcmd_error *carried_names_give(struct carried_names *carried, uint64_t last_ts,
				      struct dat_meta *meta)
{
	cleanup_buf struct buf lines = {}, times = {};
	struct task_table *known;
	struct dat_span saved;

	TRY(give_owners(carried, meta));
	TRY(dat_meta_text(meta, DAT_TEXT_CMDLINES, &saved));
	TRY(tasks_create(NULL, &known));
	tasks_add_saved(known, saved.data, saved.size);
	vec_for_each(name, &carried->names) {
		if (tasks_find(known, name->pid) || !is_needed(name, last_ts))
			continue;
		buf_printf(&lines, "%d %s\n", name->pid, name->text);
		buf_add_uint(&times, name->ts, 8, false);
	}
	tasks_destroy(known);
	vec_for_each(name, &carried->names)
		name->is_taught = false;
	buf_add(&lines, saved.data, saved.size);
	TRY(buf_error(&lines) ?: buf_error(&times));
	if (!times.len)
		return NULL;
	TRY(dat_meta_set_blob(meta, TIMES_TAG, times.data, times.len));
	return dat_meta_set_text(meta, DAT_TEXT_CMDLINES, lines.data, lines.len);
}
