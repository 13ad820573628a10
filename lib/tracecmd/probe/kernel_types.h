/* SPDX-License-Identifier: MIT */
/* The running kernel's types and functions, by the names that probes give them. */
#ifndef PROBE_KERNEL_TYPES_H
#define PROBE_KERNEL_TYPES_H

#include "event/btf/ctype.h"

struct ctypes;

/* Loads nothing yet. A kernel without BTF, or a build without libbpf, simply has no types. */
struct ctypes *ctypes_create(void);
void ctypes_destroy(struct ctypes *types);

/* Reads C such as "const struct pollfd *". */
struct tcmd_error *ctypes_parse(struct ctypes *types, const char *text, struct ctype *ret);

/* The same without the slow search for similar names. On failure *@ret is all zero. */
bool ctypes_try(struct ctypes *types, const char *text, struct ctype *ret);

/* Return: whether the function is known. Its members are its parameters; its element, its result. */
bool ctypes_function(struct ctypes *types, const char *name, struct ctype *ret);

#endif
