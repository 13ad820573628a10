/* SPDX-License-Identifier: MIT */
/* The arguments of a system call, gathered from its events and put into words. */
#ifndef OUTPUT_CALLS_ARGUMENTS_H
#define OUTPUT_CALLS_ARGUMENTS_H

#include "event/syscall_signatures.h"
#include "output/calls/data.h"

/* What has been worked out about each event and call. All zeros at first. */
struct call_decoder {
	struct map forms, typed_events;
	bool failed; /* memory ran out */
	bool lacked_paths; /* some path was only a pointer */
};

void call_decoder_deinit(struct call_decoder *decoder);

struct call {
	const struct span *span;
	const char *name; /* from model_span_name() */
	const struct call_data *data;
};

/* It has no parameters if the call is not known. NULL without memory. */
const struct syscall_signature *call_signature(struct call_decoder *decoder,
					       const struct call *call);

/* Appends the arguments to @text, and unless @json is NULL, an object of them to that. */
void call_print_arguments(struct call_decoder *decoder, const struct call *call, struct buf *text,
			  struct buf *json);

static inline unsigned int call_word_bytes(const struct call *call)
{
	return call->span->is_compat ? 4 : call->span->event->catalog->long_bytes;
}

#endif
