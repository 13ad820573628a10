/* SPDX-License-Identifier: MIT */
/*
 * Function arguments. With the option func-args or funcgraph-args, the record of a call ends
 * with the registers that carry arguments. The function's prototype, from the catalog's BTF,
 * says which of them count and what they mean. Any number of threads may decode at once.
 */
#ifndef EVENT_ARGUMENTS_H
#define EVENT_ARGUMENTS_H

#include "event/btf/ctype.h"
#include "event/event.h"

/* For plain names and values, use tcmd_event_arguments(). */

/* What JSON, CSV, tables and the bindings call them, beside the event's fields. */
#define ARGUMENTS_NAME "arguments"

#define ARGUMENTS_MAX TCMD_MAX_ARGUMENTS

struct argument {
	const char *name;
	struct ctype type;
	struct ctype_shape shape;
	unsigned int first_register;
	bool known; /* false for what takes more than a register, or lies elsewhere */
	bool is_signed;
	int64_t value; /* cut to the type's size, and extended by its sign */
};

struct arguments {
	uint64_t registers[ARGUMENTS_MAX];
	unsigned int register_count;
	struct argument items[ARGUMENTS_MAX];
	unsigned int count;
	bool has_more; /* the function has parameters past the registers */
	bool is_variadic;
};

/* The field that holds the registers, or NULL if @event's records never do. Ask once. */
const struct tcmd_field *arguments_field(const struct tcmd_event *event);

/* Whether a record of @size bytes holds registers. @field is from arguments_field(). */
static inline bool arguments_are_recorded(const struct tcmd_field *field, size_t size)
{
	return field && field->offset + field->element_bytes <= size;
}

/* Return: whether there are registers and a prototype. If not, only the registers are set. */
bool arguments_decode(const struct tcmd_event *event, const void *data, size_t size,
		      struct arguments *ret);

/* The enumerator that a known argument equals, or NULL. */
const char *argument_enumerator(const struct argument *argument);

#endif
