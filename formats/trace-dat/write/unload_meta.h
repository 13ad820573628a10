/* SPDX-License-Identifier: MIT */
/*
 * A writer keeps its metadata in memory, and most of that is the kernel's symbols
 * and types. Whoever has many writers open can leave those on disk in between.
 */
#ifndef TRACE_DAT_WRITE_UNLOAD_META_H
#define TRACE_DAT_WRITE_UNLOAD_META_H

#include "trace-dat/write/writer.h"

/*
 * Replaces those texts in dat_writer_meta() by empty stand-ins. Committing metadata
 * that shares a stand-in keeps the text that is in the file.
 */
struct tcmd_error *dat_writer_unload_meta(struct dat_writer *writer);

/* Reads them back, as must be done before the file is stored or exported. */
struct tcmd_error *dat_writer_recall(struct dat_writer *writer);

#endif
