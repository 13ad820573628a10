/* SPDX-License-Identifier: MIT */
/* Writing a type in the notation that event/typed.h reads. */
#ifndef PROBE_DESCRIBE_H
#define PROBE_DESCRIBE_H

#include "event/btf/ctype.h"

/*
 * The value is called @name in the structure or function @owner, which decides
 * whether its bits have names. Either may be "". Return: false if the type has no
 * size, or is nested too deeply to be written at all.
 */
bool describe_type(struct ctype type, const char *owner, const char *name, struct buf *out);

#endif
