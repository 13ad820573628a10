/* SPDX-License-Identifier: MIT */
/*
 * What replaces private names and numbers. Stand-ins are numbered in the order in which values
 * come, so they tell nothing of a value but which others equal it. All zeros is a new set.
 */
#ifndef REDACT_STAND_INS_H
#define REDACT_STAND_INS_H

#include "event/field.h"
#include "redact/findings.h"

struct stand_ins {
	struct findings *findings; /* may be NULL */
	struct map names, numbers, ports, networks;
	uint32_t name_counts[PRIVATE_KINDS];
	bool failed; /* memory ran out */
};

void stand_ins_deinit(struct stand_ins *set);

/*
 * Appends a word such as "task3", or nothing for an empty @name. The names of the kernel's standard
 * threads and the recorder's stay. A path keeps its slashes, and each part is replaced.
 */
void stand_in_name(struct stand_ins *set, enum private_kind kind, struct field_span name,
		   struct buf *out);
void stand_in_path(struct stand_ins *set, enum private_kind kind, struct field_span path,
		   struct buf *out);

/* A number of @bytes, which begins with 0xde if it has four or more. 0 stays. */
uint64_t stand_in_number(struct stand_ins *set, enum private_kind kind, uint64_t value,
			 unsigned int bytes, const char *place);

/* Fills as many bytes at @out, which are zero, as a network address or a struct sockaddr has. */
void stand_in_network(struct stand_ins *set, struct field_span address, bool big_endian,
		      const char *place, char *out);

#endif
