// SPDX-License-Identifier: MIT
#include "output/csv.h"

#include "base/map.h"
#include "cursor/seen_identities.h"
#include "event/arguments.h"
#include "output/columns.h"
#include "output/csv_cell.h"
#include "base/digits.h"
#include "output/json.h"
#include "output/json_value.h"
#include "print/message.h"
#include "base/quote.h"

#define DEFAULT_COLUMNS "ts,cpu,pid,comm,buffer,system,event,fields"

#define NAME_CACHE_BITS 10
#define CACHED_CELLS_BYTES 64
#define CACHED_TASKS 256
#define CACHED_EVENTS 1024

/* The cell of a name that never moves or changes: a task's, a buffer's or an event's. */
struct cached_name {
	const char *name;
	uint8_t length;
	char cell[39];
};

/* Some cells that several records in a row share, with a comma after each. */
struct cached_cells {
	const void *owner, *other_owner;
	int32_t pid;
	uint32_t cpu;
	uint8_t length;
	char text[CACHED_CELLS_BYTES];
};

struct csv_encoder {
	struct columns columns;
	bool shows_notices; /* a column can tell a loss from an event */
	bool has_default_columns;
	struct map fields; /* by the address of the event: its field for each column */
	struct json_encoder *json;
	struct message_decoder messages;
	struct buf cell; /* before quoting */
	struct cached_name names[1U << NAME_CACHE_BITS];
	struct cached_cells tasks[CACHED_TASKS], events[CACHED_EVENTS];
};

struct tcmd_error *csv_encoder_create(const char *fields, struct csv_encoder **ret)
{
	cleanup_with(csv_encoder_destroy) struct csv_encoder *encoder = calloc(1, sizeof(*encoder));

	if (!encoder)
		return error_nomem();
	TRY(columns_init(&encoder->columns, fields ?: DEFAULT_COLUMNS));
	TRY(json_encoder_create(NULL, &encoder->json));
	json_encoder_double_quotes(encoder->json);
	encoder->has_default_columns = !fields;
	vec_for_each(column, &encoder->columns.list)
		encoder->shows_notices |=
			column->kind == COLUMN_EVENT || column->kind == COLUMN_ALL_FIELDS;
	*ret = take_ptr(encoder);
	return NULL;
}

void csv_encoder_destroy(struct csv_encoder *encoder)
{
	if (!encoder)
		return;
	map_for_each(entry, &encoder->fields)
		free(entry->ptr);
	map_deinit(&encoder->fields);
	columns_deinit(&encoder->columns);
	json_encoder_destroy(encoder->json);
	message_decoder_deinit(&encoder->messages);
	buf_deinit(&encoder->cell);
	free(encoder);
}

static void add_string(struct buf *cell, const char *text)
{
	csv_add_text(cell, text, strlen(text));
}

void csv_encode_header(const struct csv_encoder *encoder, struct buf *out)
{
	cleanup_buf struct buf cell = {};

	vec_for_each(column, &encoder->columns.list) {
		if (column != encoder->columns.list.items)
			buf_add_char(out, ',');
		add_string(&cell, column->title);
		csv_flush_cell(&cell, out);
	}
	buf_add_char(out, '\n');
}

/* The field of @event that column @index names, or NULL. */
static const struct tcmd_field *field_at(struct csv_encoder *encoder,
					 const struct tcmd_event *event, size_t index)
{
	const struct columns *columns = &encoder->columns;
	struct map_entry *entry = map_put(&encoder->fields, (uintptr_t)event);
	const struct tcmd_field **fields = entry ? entry->ptr : NULL;

	if (entry && !fields) {
		entry->ptr = fields = calloc(columns->list.count, sizeof(void *));
		for (size_t i = 0; fields && i < columns->list.count; i++)
			fields[i] = tcmd_event_find_field(event, columns->list.items[i].name);
	}
	encoder->cell.failed |= !fields;
	return fields ? fields[index] : NULL;
}

static void add_fact(struct buf *cell, enum identity_fact fact, const struct tcmd_record *record)
{
	struct identity task;

	identities_find(buffer_identities(record->buffer), record->pid, record->raw_ts, &task);
	if (fact == FACT_CGROUP)
		add_string(cell, task.cgroup ?: "");
	else if (identity_number(&task, fact))
		buf_add_signed(cell, identity_number(&task, fact));
}

static void add_field(struct csv_encoder *encoder, const struct column *column,
		      const struct tcmd_record *record)
{
	struct buf *cell = &encoder->cell;
	struct field_span text;

	if (!record->event) {
		if (record->kind == TCMD_RECORD_LOSS && record->lost > 0 &&
		    str_equal(column->name, "count"))
			buf_add_unsigned(cell, (uint64_t)record->lost);
		return;
	}

	const struct tcmd_field *field =
		field_at(encoder, record->event, (size_t)(column - encoder->columns.list.items));

	if (event_has_message(record->event) && str_equal(column->name, "message")) {
		text = message_decode(&encoder->messages, record);
		cell->failed |= encoder->messages.text.failed;
		csv_add_text(cell, text.data, text.length);
	} else if (!field && str_equal(column->name, ARGUMENTS_NAME)) {
		json_add_arguments(record, cell);
	} else if (!field && column->fact < IDENTITY_FACTS) {
		add_fact(cell, column->fact, record);
	} else if (field && field->type == TCMD_TYPE_STRING) {
		text = message_field_text(field, record);
		csv_add_text(cell, text.data, text.length);
	} else if (field && field_has_value(field, record->data, record->size)) {
		json_encode_value(encoder->json, field, record, cell);
	}
}

static inline void add_name(struct csv_encoder *encoder, struct buf *out, const char *name)
{
	uint64_t hash = (uint64_t)(uintptr_t)name * 0x9e3779b97f4a7c15ULL;
	struct cached_name *cached = &encoder->names[hash >> (64 - NAME_CACHE_BITS)];
	char *at = buf_reserve(out, sizeof(cached->cell));
	size_t start = out->len;

	if (likely(at && cached->name == name)) {
		memcpy(at, cached->cell, sizeof(cached->cell));
		return buf_commit(out, at + cached->length);
	}
	add_string(&encoder->cell, name);
	csv_flush_cell(&encoder->cell, out);
	if (!out->failed && out->len - start <= sizeof(cached->cell)) {
		*cached = (struct cached_name){ name, (uint8_t)(out->len - start) };
		memcpy(cached->cell, out->data + start, cached->length);
	}
}

static void add_all_fields(struct csv_encoder *encoder, const struct tcmd_record *record,
			   struct buf *out)
{
	size_t start = out->len;

	buf_add_char(out, '"');
	json_encode_fields(encoder->json, record, out);
	buf_add_char(out, '"');
	if (unlikely(out->len - start == strlen("\"{}\""))) {
		out->len = start;
		buf_add_str(out, "{}");
	}
}

static void add_cell(struct csv_encoder *encoder, const struct column *column,
		     const struct tcmd_record *record, struct buf *out)
{
	switch (column->kind) {
	case COLUMN_TS:
		buf_add_unsigned(out, record->ts);
		break;
	case COLUMN_CPU:
		buf_add_unsigned(out, record->cpu);
		break;
	case COLUMN_PID:
		buf_add_signed(out, record->pid);
		break;
	case COLUMN_COMM:
		add_name(encoder, out, record->kind == TCMD_RECORD_EVENT ? record->comm : "");
		break;
	case COLUMN_BUFFER:
		add_name(encoder, out, record->buffer->name);
		break;
	case COLUMN_SYSTEM:
		add_name(encoder, out, record->event ? record->event->system : JSON_NOTICE_SYSTEM);
		break;
	case COLUMN_EVENT:
		add_name(encoder, out,
			 record->event ? record->event->name : json_notice_name(record));
		break;
	case COLUMN_FILE:
		add_name(encoder, out, tcmd_reader_path(record->buffer->reader));
		break;
	case COLUMN_ALL_FIELDS:
		add_all_fields(encoder, record, out);
		break;
	case COLUMN_FIELD:
		add_field(encoder, column, record);
		csv_flush_cell(&encoder->cell, out);
		break;
	}
}

/* Appends the default columns from @first to @last, and keeps them if they fit. */
static __attribute__((noinline)) void add_and_cache(struct csv_encoder *encoder,
						    const struct tcmd_record *record,
						    enum column_kind first, enum column_kind last,
						    struct cached_cells *cached, struct buf *out)
{
	const struct column *column = encoder->columns.list.items;
	size_t start = out->len;

	while (column->kind != first)
		column++;
	do {
		add_cell(encoder, column, record, out);
		buf_add_char(out, ',');
	} while (column++->kind != last);
	if (out->failed || out->len - start > sizeof(cached->text)) {
		cached->owner = NULL;
		return;
	}
	cached->length = (uint8_t)(out->len - start);
	memcpy(cached->text, out->data + start, cached->length);
}

static inline char *put_cached(const struct cached_cells *cached, char *at)
{
	return (char *)memcpy(at, cached->text, sizeof(cached->text)) + cached->length;
}

static void add_cached(const struct cached_cells *cached, struct buf *out)
{
	char *at = buf_reserve(out, sizeof(cached->text));

	if (at)
		buf_commit(out, put_cached(cached, at));
}

static inline bool has_task(const struct cached_cells *task, const struct tcmd_record *record)
{
	return task->owner == record->comm && task->other_owner == record->buffer &&
	       task->pid == record->pid && task->cpu == record->cpu;
}

/* The default columns before the fields, where one of @task and @event is of another record. */
static __attribute__((noinline)) void add_new_head(struct csv_encoder *encoder,
						   const struct tcmd_record *record,
						   struct cached_cells *task,
						   struct cached_cells *event, struct buf *out)
{
	buf_add_unsigned(out, record->ts);
	buf_add_char(out, ',');
	if (has_task(task, record)) {
		add_cached(task, out);
	} else {
		*task = (struct cached_cells){ record->comm, record->buffer, record->pid,
					       record->cpu };
		add_and_cache(encoder, record, COLUMN_CPU, COLUMN_BUFFER, task, out);
	}
	if (event->owner == record->event) {
		add_cached(event, out);
	} else {
		event->owner = record->event;
		add_and_cache(encoder, record, COLUMN_SYSTEM, COLUMN_EVENT, event, out);
	}
}

static __attribute__((flatten)) void add_default_row(struct csv_encoder *encoder,
						     const struct tcmd_record *record,
						     struct buf *out)
{
	struct cached_cells *task =
		&encoder->tasks[((uint32_t)record->pid * 31 + record->cpu) % CACHED_TASKS];
	struct cached_cells *event = &encoder->events[record->event->index % CACHED_EVENTS];
	char *at = buf_reserve(out, DIGITS_ROOM + 2 * CACHED_CELLS_BYTES);

	if (likely(at && has_task(task, record) && event->owner == record->event)) {
		at = digits_unsigned(at, record->ts);
		*at++ = ',';
		buf_commit(out, put_cached(event, put_cached(task, at)));
	} else {
		add_new_head(encoder, record, task, event, out);
	}
	add_all_fields(encoder, record, out);
	buf_add_char(out, '\n');
}

void csv_encode(struct csv_encoder *encoder, const struct tcmd_record *record, struct buf *out)
{
	size_t start = out->len;

	if (likely(encoder->has_default_columns && record->event))
		return add_default_row(encoder, record, out);
	if (record->kind != TCMD_RECORD_EVENT && !encoder->shows_notices)
		return;
	vec_for_each(column, &encoder->columns.list) {
		if (column != encoder->columns.list.items)
			buf_add_char(out, ',');
		add_cell(encoder, column, record, out);
	}
	/* Readers skip a blank line instead of taking it for one empty cell. */
	buf_add_str(out, out->len == start ? "\"\"\n" : "\n");
}
