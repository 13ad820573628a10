// SPDX-License-Identifier: MIT
/* Turning records into rows. */
#include "output/arrow/batch.h"

#include <inttypes.h>
#include <stdio.h>

#include "cursor/reader.h"
#include "event/catalog.h"
#include "event/symbols.h"

struct tcmd_error *batch_create(const struct tcmd_event *event, const struct tcmd_batch *like,
				struct tcmd_batch **ret)
{
	cleanup_free struct column_spec *specs = NULL;
	size_t count;

	TRY(column_specs(event, &specs, &count));

	struct tcmd_batch *batch = malloc(sizeof(*batch) + count * sizeof(struct column));

	if (!batch)
		return error_nomem();
	*batch = (struct tcmd_batch){ .references = 1, .event = event, .column_count = count };
	for (size_t i = 0; i < count; i++)
		column_init(&batch->columns[i], &specs[i], like ? &like->columns[i] : NULL);
	*ret = batch;
	return NULL;
}

void tcmd_batch_destroy(struct tcmd_batch *batch)
{
	if (!batch || __atomic_sub_fetch(&batch->references, 1, __ATOMIC_ACQ_REL))
		return;
	for (size_t i = 0; i < batch->column_count; i++)
		column_deinit(&batch->columns[i]);
	free(batch);
}

const struct tcmd_event *tcmd_batch_event(const struct tcmd_batch *batch)
{
	return batch->event;
}

size_t tcmd_batch_rows(const struct tcmd_batch *batch)
{
	return batch->rows;
}

static void add_message(struct column *column, const struct tcmd_record *record,
			struct message_decoder *decoder)
{
	struct field_span text = { "", 0 };

	if (event_has_message(record->event)) {
		text = message_decode(decoder, record);
		column->values.failed |= decoder->text.failed;
	} else if (column->spec.field) {
		text = message_field_text(column->spec.field, record);
	}
	column_add_text(column, text);
}

/* Its data is NULL if the frame has no name. */
static struct field_span frame_name(const struct tcmd_record *record, uint64_t address)
{
	const struct tcmd_catalog *catalog = record->event->catalog;
	struct symbol symbol;

	if (record->event->role == EVENT_ROLE_USER_STACK) {
		const struct tcmd_field *tgid = tcmd_event_find_field(record->event, "tgid");
		uint32_t process =
			tgid ? (uint32_t)field_unsigned(tgid, record->data, record->size) : 0;
		const char *name = tcmd_catalog_user_symbol(catalog, process, address, NULL);

		return (struct field_span){ name, name ? strlen(name) : 0 };
	}
	if (!symbols_find_first(catalog_symbols(catalog), address, &symbol))
		return (struct field_span){};
	return (struct field_span){ symbol.name, symbol.name_length };
}

static void add_symbols(struct column *column, const struct tcmd_record *record)
{
	const struct tcmd_field *field = column->spec.field;
	struct field_span stack = field_stack(field, record->data, record->size);

	for (size_t i = 0; i < field_count(field, stack); i++) {
		uint64_t address = (uint64_t)field_element(field, stack, i);
		struct field_span name = frame_name(record, address);
		char hex[20];

		if (!name.data)
			name = (struct field_span){ hex, (size_t)snprintf(hex, sizeof(hex),
									  "0x%" PRIx64, address) };
		column_add_list_text(column, name);
	}
	column_end_row(column);
}

static void add_array(struct column *column, const struct tcmd_record *record)
{
	const struct tcmd_field *field = column->spec.field;
	struct field_span span = field_elements(field, record->data, record->size);
	size_t count = field_count(field, span);

	if (column->spec.layout == COLUMN_TEXT_LIST) {
		for (size_t i = 0; i < count; i++)
			column_add_list_text(
				column, field_string_element(field, record->data, record->size, i));
	} else if (field->flags & FIELD_SWAPPED) {
		for (size_t i = 0; i < count; i++)
			column_add_number(&column->values, (uint64_t)field_element(field, span, i),
					  field->element_bytes);
	} else {
		buf_add(&column->values, span.data, count * field->element_bytes);
	}
	column_end_row(column);
}

static void add_other(struct column *column, const struct tcmd_record *record, size_t row,
		      struct message_decoder *decoder)
{
	const struct tcmd_field *field = column->spec.field;

	if (column->spec.source == SOURCE_MESSAGE)
		add_message(column, record, decoder);
	else if (!field_fits(field, record->size))
		column_add_null(column, row);
	else if (column->spec.source == SOURCE_SYMBOLS)
		add_symbols(column, record);
	else if (column->spec.layout == COLUMN_TEXT)
		column_add_text(column, field_string(field, record->data, record->size));
	else
		add_array(column, record);
}

/* Return: the bytes added. */
static inline size_t add_head(struct column *columns, const struct tcmd_record *record,
			      uint64_t seq)
{
	const struct field_span comm = { record->comm, strlen(record->comm) };
	const char *name = record->buffer->name;
	const struct field_span buffer = { name, *name ? strlen(name) : 0 };
	const struct tcmd_field *preempt_count = event_layout(record->event)->preempt_count;

	column_add_number(&columns[HEAD_SEQ].values, seq, 8);
	column_add_number(&columns[HEAD_TS].values, record->ts, 8);
	column_add_number(&columns[HEAD_CPU].values, record->cpu, 4);
	column_add_number(&columns[HEAD_PID].values, (uint32_t)record->pid, 4);
	column_add_text(&columns[HEAD_COMM], comm);
	if (buffer.length)
		column_add_utf8(&columns[HEAD_BUFFER], buffer);
	column_add_number(&columns[HEAD_BUFFER].offsets, columns[HEAD_BUFFER].values.len, 4);
	column_add_number(&columns[HEAD_FLAGS].values, record->flags, 1);
	column_add_number(&columns[HEAD_PREEMPT_COUNT].values,
			  field_unsigned(preempt_count, record->data, record->size), 1);
	return 8 + 8 + 4 + 4 + 4 + comm.length + 4 + buffer.length + 1 + 1;
}

struct tcmd_error *batch_add(struct tcmd_batch *batch, const struct tcmd_record *record,
			     uint64_t seq, struct message_decoder *decoder)
{
	struct column *column = batch->columns + HEAD_COLUMNS;
	struct column *end = batch->columns + batch->column_count;
	size_t bytes = add_head(batch->columns, record, seq);
	const void *data = record->data;
	size_t size = record->size;

	for (; column < end; column++) {
		const struct tcmd_field *field = column->spec.field;

		if (column->spec.layout == COLUMN_NUMBER &&
		    likely(field->offset + field->size <= size)) {
			column_add_number(&column->values, field_unsigned(field, data, size),
					  field->size);
			bytes += field->size;
			continue;
		}
		bytes -= column_bytes(column);
		add_other(column, record, batch->rows, decoder);
		bytes += column_bytes(column);
		if (unlikely(column_bytes(column) > INT32_MAX))
			return error_new(LIMIT, "a record of %s is too large for a table",
					 record->event->name);
	}
	batch->rows++;
	batch->bytes += bytes;
	return NULL;
}

struct tcmd_error *batch_finish(struct tcmd_batch *batch)
{
	for (size_t i = 0; i < batch->column_count; i++) {
		if (!column_finish(&batch->columns[i], batch->rows))
			return error_nomem();
	}
	return NULL;
}
