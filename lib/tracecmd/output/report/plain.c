// SPDX-License-Identifier: MIT
#include "output/report/plain.h"

#include "cursor/run.h"
#include "output/report/bodies.h"

#define TYPE_GROUPS 128
#define MOST_WAITING BODY_MOST_STORES
#define TASKS_BYTES (16 * KIB)

#define TYPE_SLOTS 2048

/*
 * A type whose fields seldom repeat would only push the others' bodies out of memory. So storing one
 * adds to its type's debt, which is paid off by those that are found, and slowly by the rest.
 */
#define STORE_COST 32
#define MOST_DEBT (STORE_COST * 1000)
#define FOUND_SAMPLING 16
#define FOUND_CREDIT (2 * STORE_COST * FOUND_SAMPLING)

/* What printing a record needs of its type of event. */
struct type {
	const struct kernel_style *kernel;
	const struct tcmd_event *event;
	const struct event_style *style;
	uint16_t code;
	int16_t debt;
};

/* What the records of one run share. */
struct run_task {
	const struct buffer_style *buffer;
	uint64_t shift; /* from their raw times to those shown */
	uint32_t cpu;
	uint32_t length;
	char text[]; /* a buffer's prefix, a task and a CPU */
};

struct waiting {
	const struct run_task *task;
	const uint8_t *data;
	uint64_t raw_ts;
	uint64_t key;
	const char *body; /* from the label to the newline */
	uint32_t length;
	uint32_t size;
};

struct plain {
	struct heads *heads;
	struct print_worker *const *printers;
	struct bodies bodies;
	struct buf printed; /* the bodies of those that wait and were not remembered */
	struct buf tasks; /* of those that wait, so it grows only while none does */
	size_t longest_task;
	struct waiting *end; /* of those that wait */
	struct waiting waiting[MOST_WAITING];
	struct type types[TYPE_SLOTS];
};

struct tcmd_error *plain_create(struct heads *heads, struct print_worker *const *printers,
				size_t body_bytes, struct plain **ret)
{
	cleanup_free struct plain *plain = calloc(1, sizeof(*plain));

	if (!plain || !bodies_init(&plain->bodies, body_bytes))
		return error_nomem();
	plain->heads = heads;
	plain->printers = printers;
	plain->end = plain->waiting;
	*ret = take_ptr(plain);
	return NULL;
}

void plain_destroy(struct plain *plain)
{
	if (!plain)
		return;
	buf_deinit(&plain->printed);
	buf_deinit(&plain->tasks);
	bodies_deinit(&plain->bodies);
	free(plain);
}

/* It stands for the id of the event, whatever the byte order. */
static inline uint16_t type_code(const uint8_t *data)
{
	return load_u16(data, HOST_BIG_ENDIAN);
}

/* Types that share a slot share its debt, which costs only time. */
static inline struct type *type_slot(struct plain *plain, const struct waiting *record)
{
	return &plain->types[type_code(record->data) % TYPE_SLOTS];
}

static HOT struct type *find_type(struct plain *plain, const struct waiting *record)
{
	const struct kernel_style *kernel = record->task->buffer->kernel;
	struct type *type = type_slot(plain, record);

	if (unlikely(type->code != type_code(record->data) || type->kernel != kernel)) {
		const struct tcmd_catalog *catalog = kernel->catalog;

		type->code = type_code(record->data);
		type->kernel = kernel;
		type->event = catalog->by_id[load_u16(record->data, catalog->big_endian)];
		type->style = kernel->events[type->event->index];
	}
	return type;
}

static inline bool pay_for_store(struct type *type)
{
	bool can = type->debt < MOST_DEBT;

	type->debt = (int16_t)(type->debt + (can ? STORE_COST : -1));
	return can;
}

static void credit_found(struct plain *plain)
{
	for (size_t i = 0; i < (size_t)(plain->end - plain->waiting); i += FOUND_SAMPLING) {
		const struct waiting *record = &plain->waiting[i];
		struct type *type = type_slot(plain, record);

		type->debt = (int16_t)MAX(type->debt - (record->length ? FOUND_CREDIT : 0), 0);
	}
}

static HOT void print_waiting(struct plain *plain, struct waiting *record)
{
	const struct buffer_style *buffer = record->task->buffer;
	struct type *type = find_type(plain, record);
	const struct event_style *style = type->style;
	struct buf *out = &plain->printed;
	const size_t start = out->len;
	char *at = buf_reserve(out, LABEL_COPY_BYTES + style->label_length);
	struct print_input input = {
		type->event,
		record->data,
		record->size,
		record->task->cpu,
		record->raw_ts + record->task->shift,
		record->raw_ts,
		.names_exit = style->names_exits,
	};

	if (unlikely(!at))
		return;
	buf_commit(out, style_put_label(style, at));

	bool is_timeless = print_timeless_body(plain->printers[buffer->kernel_index], &input, out);

	if (unlikely(!(at = buf_reserve(out, 1 + 2 * BODY_BLOCK_BYTES))))
		return;
	*at = '\n';
	record->length = (uint32_t)(++out->len - start);
	if (style->repeats && is_timeless && pay_for_store(type))
		body_store(&plain->bodies, record->key, out->data + start, record->length);
}

/* Printing those of one type in a row makes the printer's branches predictable. */
static struct waiting **group_by_type(struct waiting **records, size_t count, struct waiting **room)
{
	if (count < TYPE_GROUPS / 4)
		return records;

	uint16_t starts[TYPE_GROUPS + 1] = {};

	for (size_t i = 0; i < count; i++)
		starts[type_code(records[i]->data) % TYPE_GROUPS + 1]++;
	for (size_t i = 1; i < TYPE_GROUPS; i++)
		starts[i] += starts[i - 1];
	for (size_t i = 0; i < count; i++)
		room[starts[type_code(records[i]->data) % TYPE_GROUPS]++] = records[i];
	return room;
}

/* Return: how many are @unknown. */
static __attribute__((noinline)) size_t recall_bodies(struct plain *plain, struct waiting **unknown)
{
	const struct bodies bodies = plain->bodies;
	size_t count = 0;

	for (struct waiting *record = plain->waiting, *end = plain->end; record < end; record++) {
		size_t length = body_find(&bodies, record->key, &record->body);

		record->length = (uint32_t)length;
		unknown[count] = record;
		count += !length;
	}
	return count;
}

/* Gives each that waits its body. Return: false without memory. */
static __attribute__((noinline)) bool find_bodies(struct plain *plain)
{
	struct waiting *unknown[MOST_WAITING], *room[MOST_WAITING];
	size_t count = recall_bodies(plain, unknown), printed = 0;
	struct waiting **grouped = group_by_type(unknown, count, room);

	credit_found(plain);
	plain->printed.len = 0;
	for (size_t i = 0; i < count; i++) {
		struct waiting *record = grouped[i];

		/* An earlier one of these may have had the same. */
		if (body_was_stored(&plain->bodies, record->key) &&
		    (record->length =
			     (uint32_t)body_find(&plain->bodies, record->key, &record->body)))
			continue;
		print_waiting(plain, record);
		grouped[printed++] = record;
	}
	if (unlikely(plain->printed.failed))
		return false;

	const char *body = plain->printed.data;

	for (size_t i = 0; i < printed; body += grouped[i++]->length)
		grouped[i]->body = body;
	return true;
}

static HOT char *put_waiting(const struct plain *plain, bool nanoseconds, char *at)
{
	struct heads *heads = plain->heads;
	/* Most are in the same millisecond as the one before. */
	uint64_t ms_start_ns = 0, ms_span_ns = 0;
	char ms_text[MILLISECONDS_BYTES] = "";
	size_t ms_length = 0;

	for (const struct waiting *next = plain->waiting, *end = plain->end; next < end; next++) {
		const struct waiting record = *next;
		const size_t task_length = record.task->length;
		uint64_t ns =
			heads_round(record.raw_ts + record.task->shift, nanoseconds) - ms_start_ns;

		memcpy(at, record.task->text, TASK_TEXT_BYTES);
		for (size_t done = TASK_TEXT_BYTES; unlikely(done < task_length);
		     done += TASK_TEXT_BYTES)
			memcpy(at + done, record.task->text + done, TASK_TEXT_BYTES);
		at += task_length;
		if (likely(ns < ms_span_ns)) {
			memcpy(at, ms_text, sizeof(ms_text));
		} else {
			const uint64_t ts = ns + ms_start_ns;

			ms_length = (size_t)(heads_put_milliseconds(heads, ts, at) - at);
			memcpy(ms_text, at, sizeof(ms_text));
			ns = ts % NS_PER_MS;
			ms_start_ns = ts - ns;
			ms_span_ns = MIN(NS_PER_MS, UINT64_MAX - ms_start_ns);
		}
		at = heads_put_fraction(heads, nanoseconds, (uint32_t)ns, at + ms_length);
		at = body_copy(at, record.body, record.length);
	}
	return at;
}

static __attribute__((noinline)) void add_waiting(struct plain *plain, struct buf *out)
{
	/* For all of a line but a body that was printed, and for the excess of the copies. */
	size_t each = plain->longest_task + SECONDS_COLUMN_BYTES + BODY_MAX_BYTES;
	size_t count = (size_t)(plain->end - plain->waiting);
	char *at = find_bodies(plain) ? buf_reserve(out, count * each + plain->printed.len) : NULL;

	if (unlikely(!at))
		out->failed = true;
	else if (plain->heads->nanoseconds)
		buf_commit(out, put_waiting(plain, true, at));
	else
		buf_commit(out, put_waiting(plain, false, at));
	plain->end = plain->waiting;
}

void plain_flush(struct plain *plain, struct buf *out)
{
	if (plain->end != plain->waiting)
		add_waiting(plain, out);
	plain->tasks.len = plain->longest_task = 0;
}

/* Return: NULL without memory. */
static HOT const struct run_task *add_task(struct plain *plain, const struct buffer_style *buffer,
					   const struct tcmd_record *first, struct buf *out)
{
	const size_t room = sizeof(struct run_task) + buffer->prefix_length + TASK_COLUMNS_BYTES +
			    TASK_TEXT_BYTES;

	if (unlikely(plain->tasks.cap - plain->tasks.len < room)) {
		plain_flush(plain, out);
		if (!buf_reserve(&plain->tasks, MAX(room, TASKS_BYTES))) {
			out->failed = true;
			return NULL;
		}
	}

	struct run_task *task = (struct run_task *)(void *)(plain->tasks.data + plain->tasks.len);
	char *at = task->text;

	if (buffer->prefix_length)
		at = mempcpy(at, buffer->prefix, buffer->prefix_length);

	const size_t length = (size_t)(heads_put_task(plain->heads, first, at) - task->text);

	*task = (struct run_task){ buffer, first->ts - first->raw_ts, first->cpu,
				   (uint32_t)length };
	plain->tasks.len += sizeof(*task) + ((length + 7) & ~(size_t)7);
	plain->longest_task = MAX(plain->longest_task, length);
	return task;
}

/* With a type's code added, it tells apart all that print alike fields differently. */
static inline uint64_t kernel_code(const struct run_task *task)
{
	return (uint64_t)task->buffer->kernel->printers_index * (UINT16_MAX + 1);
}

/* Return: the place after @next. */
static HOT struct waiting *add_record(struct plain *plain, struct waiting *next,
				      const struct run_task *task, uint64_t kernel,
				      const struct dat_record *record, struct buf *out)
{
	next->task = task;
	next->data = record->data;
	next->raw_ts = record->ts;
	next->size = record->size;
	next->key = body_expect(&plain->bodies, kernel + type_code(record->data), record->data,
				record->size);
	if (likely(++next < plain->waiting + MOST_WAITING))
		return next;
	plain->end = next;
	add_waiting(plain, out);
	return plain->waiting;
}

/* The byte order is a constant here. */
static HOT void add_run(struct plain *plain, const struct line *line, const struct run_task *task,
			bool big_endian, struct buf *out)
{
	struct dat_record record = { line->record.raw_ts, line->record.data, line->record.size };
	const uint8_t *const end = record.data + record.size + line->run_bytes;
	const uint64_t kernel = kernel_code(task);
	struct waiting *next = plain->end;

	do
		next = add_record(plain, next, task, kernel, &record, out);
	while (dat_record_follow(&record, end, big_endian));
	plain->end = next;
}

__attribute__((flatten)) void plain_add(struct plain *plain, const struct line *line,
					struct buf *out)
{
	const struct run_task *task = add_task(plain, line->buffer, &line->record, out);

	if (unlikely(!task))
		return;
	if (unlikely(line->buffer->kernel->catalog->big_endian))
		add_run(plain, line, task, true, out);
	else
		add_run(plain, line, task, false, out);
}

/* The byte order is a constant here too. */
static HOT uint32_t take_run(struct plain *plain, struct tcmd_cursor *cursor,
			     const struct run_task *task, bool big_endian, struct buf *out)
{
	struct run_walk walk = run_walk_begin(cursor);
	const uint64_t kernel = kernel_code(task);
	struct waiting *next = plain->end;

	do
		next = add_record(plain, next, task, kernel, &walk.record, out);
	while (run_walk_next(&walk, TRAIT_IN_RUNS, big_endian));
	plain->end = next;
	return run_walk_end(cursor, &walk);
}

__attribute__((flatten)) uint32_t plain_take_run(struct plain *plain, struct tcmd_cursor *cursor,
						 const struct buffer_style *buffer, struct buf *out)
{
	const struct run_task *task = add_task(plain, buffer, &cursor->current->head, out);

	if (unlikely(!task))
		return 0;
	return unlikely(cursor->current->page.big_endian) ?
		       take_run(plain, cursor, task, true, out) :
		       take_run(plain, cursor, task, false, out);
}
