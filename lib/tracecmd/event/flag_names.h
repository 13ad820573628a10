/* SPDX-License-Identifier: MIT */
/* Names for the common flags that are macros, and so are missing from BTF. The values are this machine's. */
#ifndef EVENT_FLAG_NAMES_H
#define EVENT_FLAG_NAMES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* It applies when (number & mask) == value. Of names whose masks overlap, the first wins. */
struct flag_name {
	const char *name;
	uint64_t value, mask;
};

struct flag_table {
	const char *name; /* poll, epoll, epoll_ctl, open, dirfd, prot, mmap or signal */
	const struct flag_name *names;
	size_t count;
	bool exclusive; /* an enumeration: one name at most applies */
};

/* Return: NULL if there is no such table, or past the last. */
const struct flag_table *flag_names_find(const char *name);
const struct flag_table *flag_names_at(size_t index);

/* "ENOENT" for 2, with the kernel's own codes such as ERESTARTSYS; NULL if unknown. */
const char *flag_names_errno(uint64_t number);

#endif
