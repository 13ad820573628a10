/* SPDX-License-Identifier: MIT */
/* Where a catalog's types come from: its file, read on first use, or files that the user names. */
#ifndef EVENT_BTF_SOURCE_H
#define EVENT_BTF_SOURCE_H

#include "event/btf/btf.h"

struct btf_source;
struct dat_meta;

/* Borrows @meta. Any number of threads may use the result. Return: NULL without memory. */
struct btf_source *btf_source_create(const struct dat_meta *meta);
void btf_source_destroy(struct btf_source *source);

/* The types, indexed, which live as long as @source. Never NULL, but often empty. */
const struct btf_set *btf_source_types(struct btf_source *source);

/* Takes the place of the file's own. @paths is vmlinux's, modules', NULL; or NULL for no change. */
struct tcmd_error *btf_source_use_files(struct btf_source *source, const char *const *paths);

/* A new error if the file's BTF turned out to be damaged; else NULL. */
struct tcmd_error *btf_source_error(struct btf_source *source);

#endif
