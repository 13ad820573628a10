/* SPDX-License-Identifier: MIT */
/* Names for the common flags that are macros, and so are missing from BTF. */
#ifndef EVENT_FLAG_NAMES_H
#define EVENT_FLAG_NAMES_H

#include "base/buf.h"
#include "event/arch.h"

/* It applies when (number & mask) == value. Of names whose masks overlap, the first wins. */
struct flag_name {
	const char *name;
	uint64_t value, mask;
};

struct flag_table {
	const char *name; /* such as "open" or "signal" */
	const struct flag_name *names;
	size_t count;
	bool exclusive; /* an enumeration: one name at most applies */
};

/* With this machine's values. Return: NULL if there is no such table, or past the last. */
const struct flag_table *flag_names_find(const char *name);
const struct flag_table *flag_names_at(size_t index);

/* With the values of @arch. Return: NULL also if those are not known. */
const struct flag_table *flag_names_on(enum arch arch, const char *name);

/*
 * Appends the @names that apply to the low @bits of @number, joined by '|', and the rest in hex.
 * Return: false if none applies, and then nothing is appended.
 */
bool flag_names_print(const struct flag_name *names, size_t count, uint64_t number,
		      unsigned int bits, struct buf *out);

/* From here on they never reach a program, but a probe sees them. */
#define FLAG_NAMES_FIRST_KERNEL_ERRNO 512

/* "ENOENT" for 2, with the kernel's own codes such as ERESTARTSYS; NULL if unknown. */
const char *flag_names_errno(uint64_t number);

#endif
