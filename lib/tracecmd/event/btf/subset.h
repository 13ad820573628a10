/* SPDX-License-Identifier: MIT */
/*
 * The part of a kernel's BTF that names function arguments, as one self-contained BTF:
 * functions, the types of their parameters, and structures without their members.
 *
 * Readers look a function up by its bare name. Two modules may use one name, so a module's
 * function is there as "MODULE:NAME" too.
 */
#ifndef EVENT_BTF_SUBSET_H
#define EVENT_BTF_SUBSET_H

#include "base/buf.h"
#include "event/btf/btf.h"

#define BTF_SUBSET_SEPARATOR ":"

/* Appends raw BTF with the @count functions @names, or with all if @count is 0. */
struct tcmd_error *btf_subset_write(const struct btf_set *set, char *const *names, size_t count,
				    struct buf *out);

#endif
