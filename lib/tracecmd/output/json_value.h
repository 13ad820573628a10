/* SPDX-License-Identifier: MIT */
/* One field of one record as a JSON value. */
#ifndef OUTPUT_JSON_VALUE_H
#define OUTPUT_JSON_VALUE_H

#include <tracereel/cursor.h>

#include "event/typed.h"

/* @typed describes the record's event, and may be NULL. */
void json_add_value(const struct typed_event *typed, const struct tcmd_field *field,
		    const struct tcmd_record *record, struct buf *out);

/* Appends a function's arguments as an object. Return: false, adding nothing, if there are none. */
bool json_add_arguments(const struct tcmd_record *record, struct buf *out);

/* Ends a list whose items each left a comma behind. */
static inline void json_close_list(struct buf *out, char bracket)
{
	if (out->len && out->data[out->len - 1] == ',')
		out->len--;
	buf_add_char(out, bracket);
}

#endif
