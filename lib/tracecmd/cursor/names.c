// SPDX-License-Identifier: MIT
#include "cursor/names.h"

#include "base/map.h"
#include "base/varint.h"
#include "base/vec.h"
#include "event/tasks.h"

#define KIND_BITS 3
#define RECENT_PIDS 64
#define NO_PID INT64_MIN

/* What the chunk has said of one pid so far. */
struct pid_news {
	int32_t pid;
	bool is_taught;
	bool is_alive; /* it has been seen since any birth or death */
	uint8_t birth; /* the kind of its last sighting, if that was a birth */
	struct field_span name; /* inside the pages */
	const char *plain_name; /* the same, if it has SIGHTING_COMM_BYTES there; else NULL */
};

struct entry_list {
	struct buf *out;
	uint64_t written_ts;
};

struct summariser {
	const struct tcmd_catalog *catalog;
	struct entry_list names; /* out is NULL if they are not wanted */
	struct entry_list sightings;
	int64_t running; /* the pid of the last record */
	int32_t sighted_pid; /* that of the last sighting */
	uint64_t max_ts;
	VEC(struct pid_news) news;
	struct map positions; /* by pid: 1 + an index into news */
	uint32_t recent[RECENT_PIDS]; /* a cache of those */
};

static struct pid_news *add_news(struct summariser *state, int32_t pid)
{
	struct map_entry *entry = map_put(&state->positions, (uint32_t)pid);

	if (!entry || (!entry->value && !vec_push(&state->news, (struct pid_news){ pid }))) {
		state->sightings.out->failed = true;
		return NULL;
	}
	entry->value = entry->value ?: state->news.count;
	state->recent[(uint32_t)pid % RECENT_PIDS] = (uint32_t)entry->value;
	return &state->news.items[entry->value - 1];
}

/* NULL without memory. */
static inline struct pid_news *news_of(struct summariser *state, int32_t pid)
{
	uint32_t position = state->recent[(uint32_t)pid % RECENT_PIDS];

	if (likely(position && state->news.items[position - 1].pid == pid))
		return &state->news.items[position - 1];
	return add_news(state, pid);
}

static void add_entry(struct entry_list *list, uint64_t ts, uint64_t key,
		      const struct field_span *name)
{
	buf_add_varint(list->out, ts - list->written_ts);
	buf_add_varint(list->out, key);
	if (name) {
		buf_add_varint(list->out, name->length);
		buf_add(list->out, name->data, name->length);
	}
	list->written_ts = ts;
}

static bool kind_has_name(enum sighting_kind kind)
{
	return kind == SIGHTING_NAME || sighting_is_birth(kind);
}

static void add_sighting(struct summariser *state, enum sighting_kind kind, int32_t pid,
			 const struct field_span *name)
{
	uint32_t change = (uint32_t)pid - (uint32_t)state->sighted_pid;
	uint64_t zigzag = change << 1 ^ -(change >> 31);

	state->sighted_pid = pid;
	add_entry(&state->sightings, state->max_ts, zigzag << KIND_BITS | kind,
		  kind_has_name(kind) ? name : NULL);
}

static void note_offers(struct summariser *state, const struct tcmd_event *event,
			const struct dat_record *record)
{
	struct task_offer offers[2];
	unsigned int count = tasks_offered(event, record->data, record->size, offers);

	for (const struct task_offer *offer = offers; offer < offers + count; offer++) {
		struct pid_news *news = offer->pid ? news_of(state, offer->pid) : NULL;

		if (!news || news->is_taught)
			continue;
		news->is_taught = true;
		add_entry(&state->names, state->max_ts, (uint32_t)offer->pid, &offer->name);
	}
}

static void note_sighting(struct summariser *state, struct sighting *sighting, bool is_plain)
{
	struct pid_news *news = news_of(state, sighting->pid);
	struct field_span name = sighting->name;

	if (!news)
		return;

	bool is_same_name = name.length == news->name.length &&
			    (!name.length || !memcmp(name.data, news->name.data, name.length));

	news->plain_name = is_plain && sighting->kind == SIGHTING_NAME ? name.data : NULL;
	if (sighting->kind == SIGHTING_NAME && is_same_name)
		return;
	if (news->birth && news->birth < sighting->kind && is_same_name)
		sighting->name.length = 0;
	add_sighting(state, sighting->kind, sighting->pid, &sighting->name);
	news->name = name;
	news->is_alive = sighting->kind == SIGHTING_NAME;
	news->birth = sighting_is_birth(sighting->kind) ? sighting->kind : 0;
}

/* Most events only repeat the names that their tasks have had in the chunk, byte for byte. */
static inline bool is_repeat(struct summariser *state, const struct sighting_fields *fields,
			     const struct dat_record *record)
{
	if (record->size < fields->plain_bytes)
		return false;
	for (unsigned int i = 0; i < fields->task_count; i++) {
		int32_t pid;

		memcpy(&pid, record->data + fields->tasks[i].pid->offset, sizeof(pid));

		const struct pid_news *news = pid ? news_of(state, pid) : NULL;

		if (pid && (!news || !news->plain_name ||
			    memcmp(news->plain_name, record->data + fields->tasks[i].comm->offset,
				   SIGHTING_COMM_BYTES) != 0 ||
			    (state->names.out && !news->is_taught)))
			return false;
	}
	return !fields->state ||
	       !(field_unsigned(fields->state, record->data, record->size) & fields->dead_states);
}

static __attribute__((noinline)) void note_task_event(struct summariser *state,
						      const struct sighting_fields *fields,
						      const struct dat_record *record, uint16_t id)
{
	if (is_repeat(state, fields, record))
		return;

	const struct tcmd_event *event = catalog_event_by_id(state->catalog, id);
	struct sighting sightings[SIGHTINGS_PER_RECORD];
	unsigned int count = sightings_of_record(fields, record->data, record->size, sightings);

	for (unsigned int i = 0; i < count; i++)
		note_sighting(state, &sightings[i], record->size >= fields->plain_bytes);
	if (state->names.out && tasks_event_teaches(event))
		note_offers(state, event, record);
}

static __attribute__((noinline)) void note_run(struct summariser *state, int32_t pid)
{
	if (state->running == NO_PID)
		return add_sighting(state, SIGHTING_CHUNK_START, pid, NULL);

	struct pid_news *news = pid > 0 ? news_of(state, pid) : NULL;

	if (!news || news->is_alive)
		return;
	news->is_alive = true;
	news->birth = 0;
	add_sighting(state, SIGHTING_RUNS, pid, NULL);
}

/* Nearly all time is spent here, so the state is kept in locals and the byte order is a constant. */
static inline void note_page(struct summariser *state, const struct sighting_events *events,
			     struct dat_page page, bool big_endian)
{
	const size_t id_limit = events->id_limit;
	int64_t running = state->running;
	uint64_t max_ts = state->max_ts;
	struct dat_record record = { page.ts, page.next };

	while (dat_record_follow(&record, page.end, big_endian)) {
		uint16_t id = dat_record_event_id(&record, big_endian);
		int32_t pid = dat_record_pid(&record, big_endian);

		max_ts = MAX(max_ts, record.ts);
		if (unlikely(pid != running)) {
			state->max_ts = max_ts;
			note_run(state, pid);
			state->running = running = pid;
		}
		if (likely(id < id_limit) && unlikely(events->by_id[id])) {
			const struct dat_record copy = record;

			state->max_ts = max_ts;
			note_task_event(state, sighting_fields_of(events, id), &copy, id);
		}
	}
	state->max_ts = max_ts;
}

static __attribute__((flatten)) void note_pages(struct summariser *state,
						const struct sighting_events *events,
						const struct dat_pages *pages)
{
	for (size_t at = 0; at < pages->size; at += pages->format.page_bytes) {
		struct dat_page page;

		dat_page_open(&page, &pages->format, (const char *)pages->data + at);
		if (page.big_endian)
			note_page(state, events, page, true);
		else
			note_page(state, events, page, false);
	}
	if (state->running != NO_PID)
		add_sighting(state, SIGHTING_CHUNK_END, (int32_t)state->running, NULL);
}

static struct tcmd_error *summarise(const struct sighting_events *events,
				    const struct dat_pages *pages, struct buf *names,
				    struct buf *sightings)
{
	struct summariser state = { events->catalog, { names }, { sightings }, NO_PID };

	note_pages(&state, events, pages);
	vec_deinit(&state.news);
	map_deinit(&state.positions);
	return buf_error(sightings);
}

struct tcmd_error *sightings_summarise(const struct sighting_events *events,
				       const struct dat_pages *pages, struct buf *out)
{
	return summarise(events, pages, NULL, out);
}

struct tcmd_error *names_summarise(void *catalog, const struct dat_pages *pages, struct buf *names)
{
	cleanup_free struct sighting_events *events = sighting_events_create(catalog);
	cleanup_buf struct buf entries = {}, sightings = {};

	if (!events)
		return error_nomem();
	TRY(summarise(events, pages, &entries, &sightings) ?: buf_error(&entries));
	/* They stand as the name of pid 0, which no reader learns. */
	buf_add_varint(names, 0);
	buf_add_varint(names, 0);
	buf_move_sized(names, &sightings);
	buf_add(names, entries.data, entries.len);
	return buf_error(names);
}

static bool next_entry(struct bytes *in, struct name_entry *entry)
{
	uint64_t rise, pid, length;

	if (!bytes_varint(in, &rise) || !bytes_varint(in, &pid) || !bytes_varint(in, &length))
		return false;
	entry->raw_ts += rise;
	entry->pid = (int32_t)pid;
	entry->length = (size_t)length;
	entry->text = bytes_take(in, length);
	return entry->text;
}

bool names_next(struct bytes *in, struct name_entry *entry)
{
	while (next_entry(in, entry))
		if (entry->pid)
			return true;
	return false;
}

bool summary_sightings(const struct dat_summary *summary, struct bytes *ret)
{
	if (!summary || !summary->has_names)
		return false;

	struct bytes in = bytes_over(summary->names.data, summary->names.size, false, "the index");
	struct name_entry first = {};

	if (!next_entry(&in, &first) || first.pid)
		return false;
	*ret = bytes_over(first.text, first.length, false, "the index");
	return true;
}

bool summary_teaches_names(const struct tcmd_catalog *catalog, const struct dat_summary *summary)
{
	for (uint32_t i = 0; i < summary->id_count; i++) {
		const struct tcmd_event *event =
			catalog_event_by_id(catalog, dat_summary_id(summary, i));

		if (event && tasks_event_teaches(event))
			return true;
	}
	return false;
}

bool summary_hides_sightings(const struct sighting_events *events,
			     const struct dat_summary *summary)
{
	struct bytes sightings;

	if (summary_sightings(summary, &sightings))
		return false;
	for (uint32_t i = 0; summary && i < summary->id_count; i++)
		if (sighting_fields_of(events, dat_summary_id(summary, i)))
			return true;
	return !summary;
}

bool sightings_next(struct bytes *in, struct sighting *sighting)
{
	uint64_t rise, key, length = 0;

	if (!bytes_varint(in, &rise) || !bytes_varint(in, &key))
		return false;

	uint32_t zigzag = (uint32_t)(key >> KIND_BITS);

	sighting->raw_ts += rise;
	sighting->pid = (int32_t)((uint32_t)sighting->pid + (zigzag >> 1 ^ -(zigzag & 1)));
	sighting->kind = key & ((1 << KIND_BITS) - 1);
	if (kind_has_name(sighting->kind) && !bytes_varint(in, &length))
		return false;
	sighting->name = (struct field_span){ bytes_take(in, length), (size_t)length };
	return sighting->name.data;
}
