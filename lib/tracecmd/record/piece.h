/* SPDX-License-Identifier: MIT */
/* One file of a recording, from its first chunk to its final form. */
#ifndef RECORD_PIECE_H
#define RECORD_PIECE_H

#include "base/cleanup.h"
#include "trace-dat/write/writer.h"

/* What is done to a piece once its last chunk is in. */
struct piece_finish {
	uint64_t max_cpu_bytes; /* 0: keep everything */
	bool used_symbols_only;
	struct dat_storage storage;
};

struct piece {
	struct dat_writer *writer;
	char *path;
	int fd; /* of the writer's file, to tell whether the path still leads to it */
	bool scratch; /* it has no name yet that anyone knows, so destroying it removes it */
};

/* An empty, valid file under a scratch name in @dir, or beside @output for NULL. */
struct tcmd_error *piece_create(const char *output, const char *dir, const struct dat_meta *meta,
				struct piece **ret);
void piece_destroy(struct piece *piece);
DEFINE_CLEANUP(struct piece *, piece_destroy)

/* Moves it, within its file system, over whatever is at @path. */
struct tcmd_error *piece_rename(struct piece *piece, const char *path);

/* A scratch piece beside @piece with the newest @cpu_bytes of each CPU that it has committed. */
struct tcmd_error *piece_trimmed(const struct piece *piece, const struct dat_meta *meta,
				 uint64_t cpu_bytes, struct piece **ret);

/* Whether someone else has removed, moved or replaced the file. */
bool piece_is_displaced(const struct piece *piece);

/*
 * Each step that fails is skipped, so the file is as complete and readable as can be.
 * A displaced piece is written to its path again, in full.
 */
struct tcmd_error *piece_complete(struct piece *piece, const struct dat_meta *meta,
				  const struct piece_finish *how,
				  const struct tcmd_observer *observer);

#endif
