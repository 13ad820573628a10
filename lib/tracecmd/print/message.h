/* SPDX-License-Identifier: MIT */
/* The text of trace_printk calls and markers, for machine output. */
#ifndef PRINT_MESSAGE_H
#define PRINT_MESSAGE_H

#include <tracereel/cursor.h>

#include "base/buf.h"
#include "base/vec.h"
#include "event/event.h"

struct message_printer {
	const struct tcmd_catalog *catalog;
	struct print_set *set;
	struct print_worker *worker;
};

/* All zeros is a new one. It belongs to one thread, and takes records of any trace. */
struct message_decoder {
	VEC(struct message_printer) printers;
	struct buf text;
	bool uses_plugins; /* as a report does by default */
};

void message_decoder_deinit(struct message_decoder *decoder);

static inline bool event_has_message(const struct tcmd_event *event)
{
	return event->role == EVENT_ROLE_BPRINT || event->role == EVENT_ROLE_BPUTS;
}

/* The message of such an event, until the next call. Without memory it sets text.failed. */
struct field_span message_decode(struct message_decoder *decoder, const struct tcmd_record *record);

/* Likewise the body of any event's line, as a report prints it. */
struct field_span message_body(struct message_decoder *decoder, const struct tcmd_record *record);

/* See print_set_needs_only_fields(). */
bool message_needs_only_fields(struct message_decoder *decoder, const struct tcmd_event *event);

/*
 * For such an event, a hash that is equal for records whose fields and symbols read the same.
 * @event_number is the caller's, and differs for each event of each catalog.
 */
uint64_t message_key(const struct tcmd_record *record, uint32_t event_number);

/* A string field, less the newline that the kernel adds to every marker. */
static inline struct field_span message_field_text(const struct tcmd_field *field,
						   const struct tcmd_record *record)
{
	struct field_span text = field_string(field, record->data, record->size);

	if (record->event->role == EVENT_ROLE_PRINT && text.length &&
	    text.data[text.length - 1] == '\n')
		text.length--;
	return text;
}

#endif
