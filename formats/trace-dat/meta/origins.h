/* SPDX-License-Identifier: MIT */
/*
 * A merged file holds buffers from several kernels, whose symbols, printk
 * formats and pids clash. Its own metadata is a compromise for other programs.
 * We read each buffer with its origin instead: the metadata of the recording
 * that it came from, with event ids as they are in the merged file.
 */
#ifndef TRACE_DAT_META_ORIGINS_H
#define TRACE_DAT_META_ORIGINS_H

#include "trace-dat/meta/meta.h"

/* Each origin is a blob, whose tag is this and its number. */
#define DAT_ORIGIN_TAG "origin-"

struct dat_origins {
	struct dat_meta **metas; /* each lists the buffers that are its own, by name */
	size_t count; /* 0 unless the file is merged */
};

struct tcmd_error *dat_origins_load(const struct dat_meta *meta, struct dat_origins *ret);
void dat_origins_deinit(struct dat_origins *origins);

struct tcmd_error *dat_origins_add_copy(struct dat_origins *origins, const struct dat_meta *origin);

/* Refuse origins that would unpack to far more than a file of @file_bytes accounts for. */
struct tcmd_error *dat_origins_check_size(const struct dat_meta *meta, uint64_t file_bytes);

/* Return: the index of the origin of the buffer @name, or -1 if the file's metadata serves. */
int dat_origins_find(const struct dat_origins *origins, const char *name);

/* Store @origin as number @index, counting from 0. The kallsyms of @meta must not change later. */
struct tcmd_error *dat_meta_set_origin(struct dat_meta *meta, size_t index,
				       const struct dat_meta *origin);
void dat_meta_remove_origins(struct dat_meta *meta);

static inline bool dat_meta_has_origins(const struct dat_meta *meta)
{
	return dat_meta_blob(meta, DAT_ORIGIN_TAG "0");
}

#endif
