/* SPDX-License-Identifier: MIT */
/* A record's fields as the numbers and texts that viewers show beside a mark. */
#ifndef TIMELINE_DETAILS_H
#define TIMELINE_DETAILS_H

#include "base/map.h"
#include "print/message.h"

struct detail {
	const char *name;
	struct tcmd_value value; /* SIGNED, UNSIGNED or STRING */
};

/* All zeros is a new one. */
struct details {
	const struct tcmd_record *record;
	const struct typed_event *typed; /* of the record; NULL for most */
	unsigned int next;
	struct map types; /* by event */
	struct message_decoder messages;
	struct buf text;
};

void details_deinit(struct details *details);

/* Start on @record, which has an event, or on nothing for NULL. */
void details_start(struct details *details, const struct tcmd_record *record);

/* The next detail, valid until the next call; false after the last. */
bool details_next(struct details *details, struct detail *ret);

struct tcmd_error *details_error(const struct details *details);

/* Append the name of the function at @address in a stack record, or else the address. */
void details_add_frame(const struct tcmd_record *stack, uint64_t address, struct buf *out);

#endif
