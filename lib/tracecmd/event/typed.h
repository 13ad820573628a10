/* SPDX-License-Identifier: MIT */
/*
 * Typed events: those of probes, whose values have flag names or are copies of
 * structures. Such an event's format is an ordinary one that any reader prints,
 * and its last argument, printed with "%.0s", is a string that describes the
 * types. They therefore survive every conversion. Documentation/probes.md gives
 * the grammar.
 *
 * A struct typed_event is constant, so any number of threads may use it.
 */
#ifndef EVENT_TYPED_H
#define EVENT_TYPED_H

#include "base/buf.h"
#include "event/event.h"

#define TYPED_MARK "typed:"

struct typed_event;

/* Return: NULL if @event is not typed, as nearly all are not, or its description is damaged. */
struct typed_event *typed_event_create(const struct tcmd_event *event);
void typed_event_destroy(struct typed_event *typed);

/* Appends the whole body, such as "nfds=1 ufds=[{fd=3, events=POLLIN, revents=0}]". */
void typed_event_print(const struct typed_event *typed, const void *data, size_t size,
		       struct buf *out);

/* Whether @field holds captured memory. @typed may be NULL. */
bool typed_event_captures(const struct typed_event *typed, const struct tcmd_field *field);

/* Appends a string or bytes in quotes, with C's escapes. */
void typed_print_string(struct field_span string, struct buf *out);

/* Appends just the value of a @field that the description has. */
void typed_event_print_field(const struct typed_event *typed, const struct tcmd_field *field,
			     const void *data, size_t size, struct buf *out);

enum typed_kind {
	TYPED_SIGNED,
	TYPED_UNSIGNED,
	TYPED_FLOAT,
	TYPED_STRING,
	TYPED_NOTHING, /* a structure that could not be read */
	TYPED_ARRAY, /* its elements follow, then TYPED_ARRAY_END */
	TYPED_ARRAY_END,
	TYPED_STRUCT, /* its members follow, then TYPED_STRUCT_END */
	TYPED_STRUCT_END,
};

struct typed_item {
	enum typed_kind kind;
	const char *name; /* of a member, in letters, digits and '_'; NULL for anything else */
	size_t index; /* among its siblings; for an end, how many items it closes */
	union {
		int64_t i;
		uint64_t u;
		double f;
		struct field_span string; /* any bytes */
	};
	const struct typed_node *node; /* private */
};

#define TYPED_MAX_DEPTH 16

/* Calls @visit for each item of a @field that typed_event_captures(), depth first. */
void typed_event_walk(const struct typed_event *typed, const struct tcmd_field *field,
		      const void *data, size_t size,
		      void (*visit)(void *context, const struct typed_item *item), void *context);

#endif
