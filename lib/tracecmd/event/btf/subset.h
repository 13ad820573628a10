/* SPDX-License-Identifier: MIT */
/*
 * The part of a kernel's BTF that names function arguments, as one self-contained BTF:
 * functions, the types of their parameters, and structures without their members.
 *
 * Readers look a function up by its bare name. Two modules may use one name, so a module's
 * function is there as "MODULE:NAME" too.
 *
 * A file's BTF is written once. Each module that comes later adds a subset of its own to a
 * blob, behind its size as a little-endian u32.
 */
#ifndef EVENT_BTF_SUBSET_H
#define EVENT_BTF_SUBSET_H

#include "base/buf.h"
#include "event/btf/btf.h"

#define BTF_SUBSET_SEPARATOR ":"
#define LATE_BTF_TAG "late-btf"

/* Appends raw BTF with the @count functions @names, or with all if @count is 0. */
struct tcmd_error *btf_subset_write(const struct btf_set *set, char *const *names, size_t count,
				    struct buf *out);

/* Appends raw BTF with all the functions of @module, which is one of @set's files. */
struct tcmd_error *btf_subset_write_module(const struct btf_set *set, const struct btf_file *module,
					   struct buf *out);

#endif
