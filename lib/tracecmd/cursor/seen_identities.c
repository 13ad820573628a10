// SPDX-License-Identifier: MIT
#include "cursor/seen_identities.h"

#include "base/buf.h"
#include "event/task_log.h"

/* What one record shows. */
struct clue {
	uint64_t raw_ts, flags;
	int32_t pid, other; /* the maker of a birth, the old pid of an exec, or a stack's process */
	uint32_t cgroup;
	enum event_role role;
	bool has_flags;
};

struct search {
	const struct tcmd_catalog *catalog;
	struct map fields; /* by event id: struct role_fields, for the events that give clues */
	struct map stacks; /* by pid: the process that its last stack showed */
	VEC(struct clue) clues;
	bool has_flags; /* some births have them, so the others are repeats */
	struct task_log log;
	struct dat_codec *codec;
	struct buf pages;
};

static void search_deinit(struct search *search)
{
	map_for_each(entry, &search->fields)
		free(entry->ptr);
	map_deinit(&search->fields);
	map_deinit(&search->stacks);
	vec_deinit(&search->clues);
	task_log_deinit(&search->log);
	dat_codec_destroy(search->codec);
	buf_deinit(&search->pages);
}

static bool gives_clues(enum event_role role)
{
	return role == EVENT_ROLE_FORK || role == EVENT_ROLE_EXEC ||
	       role == EVENT_ROLE_CGROUP_MOVE || role == EVENT_ROLE_USER_STACK;
}

static struct tcmd_error *find_events(struct search *search)
{
	for (size_t id = 0; id < search->catalog->id_limit; id++) {
		const struct tcmd_event *event = search->catalog->by_id[id];
		struct role_fields fields;

		if (!event || !gives_clues(event->role) || !event_role_fields(event, &fields))
			continue;

		struct map_entry *entry = map_put(&search->fields, id);

		if (!entry || !(entry->ptr = malloc(sizeof(fields))))
			return error_nomem();
		memcpy(entry->ptr, &fields, sizeof(fields));
	}
	return NULL;
}

/* Most of a task's stacks only repeat the one before. */
static bool is_new_stack(struct search *search, const struct clue *clue)
{
	struct map_entry *last = map_put(&search->stacks, (uint32_t)clue->pid);
	bool is_new = !last || last->value != (uint64_t)clue->other;

	if (last)
		last->value = (uint64_t)clue->other;
	return is_new;
}

static bool take_record(struct search *search, const struct tcmd_record *record,
			const struct tcmd_field *const *fields)
{
	int32_t own = (int32_t)record_number(record, event_layout(record->event)->pid);
	struct clue clue = { record->raw_ts,
			     record_unsigned(record, fields[ROLE_FLAGS]),
			     (int32_t)record_number(record, fields[ROLE_PID]),
			     own,
			     .role = record->event->role,
			     fields[ROLE_FLAGS] };
	struct field_span path = record_string(record, fields[ROLE_NAME]);

	if (clue.role == EVENT_ROLE_USER_STACK) {
		clue.pid = own;
		clue.other = (int32_t)record_number(record, fields[ROLE_TGID]);
		if (clue.other <= 0 || !is_new_stack(search, &clue))
			return true;
	} else if (clue.role == EVENT_ROLE_EXEC) {
		clue.other = (int32_t)record_number(record, fields[ROLE_OLD_PID]);
	} else if (clue.role == EVENT_ROLE_CGROUP_MOVE) {
		if (record_number(record, fields[ROLE_ID]))
			return true;
		clue.cgroup = dat_identities_number(&search->log.list, path.data, path.length);
	}
	search->has_flags |= clue.has_flags;
	return clue.pid <= 0 || vec_push(&search->clues, clue);
}

static bool may_have_clues(const struct search *search, const struct dat_summary *summary)
{
	for (uint32_t i = 0; summary && i < summary->id_count; i++) {
		if (map_find(&search->fields, dat_summary_id(summary, i)))
			return true;
	}
	return !summary;
}

static struct tcmd_error *search_chunk(struct search *search, const struct tcmd_reader *reader,
				       const struct dat_stream *stream, size_t chunk)
{
	size_t bytes = stream->chunks[chunk].plain_bytes;
	char *pages = buf_reserve(&search->pages, bytes);

	if (!pages)
		return error_nomem();

	cleanup_error struct tcmd_error *err =
		dat_file_read(reader->file, stream, chunk, search->codec, pages);

	if (err)
		return tcmd_error_kind(err) == TCMD_ERROR_CORRUPT ? NULL : take_ptr(err);
	for (size_t at = 0; at + stream->format.page_bytes <= bytes;
	     at += stream->format.page_bytes) {
		struct dat_page page;
		struct dat_record raw;

		dat_page_open(&page, &stream->format, pages + at);
		while (dat_page_next(&page, &raw)) {
			const struct tcmd_event *event =
				catalog_record_event(search->catalog, raw.data, raw.size);
			const struct map_entry *known =
				event && gives_clues(event->role) ?
					map_find(&search->fields, event->id) :
					NULL;
			struct tcmd_record record = {
				.raw_ts = raw.ts, .data = raw.data, .size = raw.size, .event = event
			};

			if (known &&
			    !take_record(search, &record, ((struct role_fields *)known->ptr)->of))
				return error_nomem();
		}
	}
	return NULL;
}

static int compare_clues(const void *a, const void *b)
{
	const struct clue *x = a, *y = b;

	if (x->raw_ts != y->raw_ts)
		return x->raw_ts < y->raw_ts ? -1 : 1;
	return (int)x->role - (int)y->role;
}

static void follow_clue(struct search *search, const struct clue *clue)
{
	struct task_log *log = &search->log;
	const struct dat_identity *maker = task_log_find(log, clue->other);

	switch (clue->role) {
	case EVENT_ROLE_FORK:
		if (clue->has_flags)
			task_log_birth(log, clue->pid, clue->other, maker ? maker->tgid : 0,
				       clue->flags, clue->raw_ts);
		else if (!search->has_flags)
			task_log_bare_birth(log, clue->pid, clue->raw_ts);
		return;
	case EVENT_ROLE_CGROUP_MOVE:
		task_log_meet(log, &(struct task_facts){ clue->pid }, 0);
		return task_log_move(log, clue->pid, dat_identities_text(&log->list, clue->cgroup),
				     (struct time_bounds){ clue->raw_ts, clue->raw_ts });
	case EVENT_ROLE_EXEC:
		if (clue->other > 0)
			task_log_set_process(log, clue->other, clue->pid);
		return task_log_set_process(log, clue->pid, clue->pid);
	default:
		return task_log_set_process(log, clue->pid, clue->other);
	}
}

static struct tcmd_error *search_events(const void *context, struct identities *table)
{
	const struct tcmd_buffer *buffer = context;
	const struct tcmd_reader *reader = buffer->reader;
	const struct tcmd_catalog *catalog = buffer->catalog;
	__attribute__((cleanup(search_deinit))) struct search search = { catalog };
	size_t count;
	const struct dat_stream *streams = reader_streams(reader, &count);

	TRY(find_events(&search));
	TRY(dat_codec_create(0, &search.codec));
	for (const struct dat_stream *stream = streams; count--; stream++) {
		if (reader->buffers[stream->buffer].catalog != catalog)
			continue;
		for (size_t i = 0; i < stream->chunk_count; i++) {
			if (reader->opts.no_index ||
			    may_have_clues(&search, dat_stream_summary(stream, i)))
				TRY(search_chunk(&search, reader, stream, i));
		}
	}
	if (search.clues.count)
		qsort(search.clues.items, search.clues.count, sizeof(struct clue), compare_clues);
	vec_for_each(clue, &search.clues)
		follow_clue(&search, clue);
	return search.log.list.failed ? error_nomem() : identities_adopt(table, &search.log.list);
}

struct identities *buffer_identities(const struct tcmd_buffer *buffer)
{
	if (!buffer->reader->file || catalog_stores_identities(buffer->catalog))
		return catalog_identities(buffer->catalog);
	return catalog_seen_identities(buffer->catalog, search_events, buffer);
}

void tcmd_buffer_identity(const struct tcmd_buffer *buffer, int32_t pid, uint64_t raw_ts,
			  struct tcmd_identity *ret)
{
	struct identity found;

	identities_find(buffer_identities(buffer), pid, raw_ts, &found);
	*ret = (struct tcmd_identity){ found.tgid, found.ppid, found.ns_pid, found.cgroup };
}
