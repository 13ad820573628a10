/* SPDX-License-Identifier: MIT */
/* The columns of an event's table: which there are, and their Arrow buffers. */
#ifndef ARROW_COLUMN_H
#define ARROW_COLUMN_H

#include "base/buf.h"
#include "event/event.h"

enum column_layout {
	COLUMN_NUMBER,
	COLUMN_TEXT,
	COLUMN_BINARY,
	COLUMN_NUMBER_LIST,
	COLUMN_TEXT_LIST,
	COLUMN_NUMBER_MAP, /* its keys are held as a list of texts */
};

/* Every table starts with these. */
enum head_column {
	HEAD_SEQ,
	HEAD_TS,
	HEAD_CPU,
	HEAD_PID,
	HEAD_COMM,
	HEAD_BUFFER,
	HEAD_FLAGS,
	HEAD_PREEMPT_COUNT,
	HEAD_COLUMNS,
};

enum column_source {
	SOURCE_HEAD,
	SOURCE_FIELD,
	SOURCE_SYMBOLS, /* the names of a stack's frames */
	SOURCE_MESSAGE, /* the text of a marker or a trace_printk */
	SOURCE_ARGUMENTS, /* a function's, by name */
	/* From here on, extras_fill() makes them. */
	SOURCE_MACHINE,
	SOURCE_SYMBOL, /* the name of an address */
	SOURCE_STATE_LETTER,
	SOURCE_IDENTITY, /* the fact about the task that the column's name says */
};

struct column_spec {
	const char *name;
	const struct tcmd_field *field; /* of the first variant that has it */
	uint32_t event_id; /* of that variant */
	enum column_source source;
	enum column_layout layout;
	unsigned int number_bytes;
	bool is_signed;
	const char *format; /* Arrow's, for a number that is no integer */
};

struct column_data {
	struct column_spec spec; /* once the reader is closed, its pointers are stale */
	struct buf values; /* numbers, or the bytes of strings */
	struct buf offsets; /* where each row starts; unused for a number */
	struct buf item_offsets; /* where each string of a list starts */
	struct buf map_values; /* 128-bit decimals, which hold signed and unsigned numbers alike */
	struct buf validity; /* empty until there is a null */
	size_t null_count;
};

/*
 * A merged file may have several variants of an event, from different kernels.
 * They share one table, which is that of the first, and has the fields of all.
 */
const struct tcmd_event *table_event(const struct tcmd_event *event);

/* The field of a variant that fills the column, or NULL. */
const struct tcmd_field *column_field(const struct column_spec *spec,
				      const struct tcmd_event *variant);

/* Free *@ret, which starts as NULL, even on failure. */
struct tcmd_error *column_specs(const struct tcmd_event *event, struct column_spec **ret,
				size_t *count_ret);

#define COLUMN_VARYING_PARTS 4

/* The buffers that it owns: all but the one of a fixed width. */
void column_varying_parts(struct column_data *column, struct buf *ret[COLUMN_VARYING_PARTS]);

void column_deinit(struct column_data *column);

/* The room that the numbers, or else the offsets, of @rows need. */
size_t column_fixed_bytes(const struct column_spec *spec, size_t rows);

/* Start an empty column for at most @rows, which borrows that much at @fixed. */
void column_init(struct column_data *column, const struct column_spec *spec, size_t rows,
		 char *fixed);

/* Complete the buffers of a column of @rows. Return: false if memory ever ran out. */
bool column_finish(struct column_data *column, size_t rows);

static inline size_t column_bytes(const struct column_data *column)
{
	return column->values.len + column->offsets.len + column->item_offsets.len +
	       column->map_values.len;
}

static inline void column_add_number(struct buf *values, uint64_t value, unsigned int bytes)
{
	char *at = buf_reserve(values, 8);

	if (unlikely(!at))
		return;
	if (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__)
		value <<= 64 - 8 * bytes;
	memcpy(at, &value, 8);
	values->len += bytes;
}

/* Append @text to the values as valid UTF-8, with U+FFFD for each byte that is not. */
void column_add_utf8(struct column_data *column, struct field_span text);

static inline void column_add_text(struct column_data *column, struct field_span text)
{
	if (text.length)
		column_add_utf8(column, text);
	column_add_number(&column->offsets, column->values.len, 4);
}

static inline void column_add_list_text(struct column_data *column, struct field_span text)
{
	column_add_utf8(column, text);
	column_add_number(&column->item_offsets, column->values.len, 4);
}

/* @value is a number. */
void column_add_map_entry(struct column_data *column, const char *key,
			  const struct tcmd_value *value);

/* End the present row of any column but a number. */
void column_end_row(struct column_data *column);

void column_add_null(struct column_data *column, size_t row);

#endif
