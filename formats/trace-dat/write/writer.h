/* SPDX-License-Identifier: MIT */
/*
 * Writes a trace file in one pass, in the linked layout. From its creation on
 * the file is valid, and shows what it held at the last commit.
 *
 * One thread may append while another commits: appending never waits for the
 * disk to sync. Everything else needs the writer to itself.
 */
#ifndef TRACE_DAT_WRITE_WRITER_H
#define TRACE_DAT_WRITE_WRITER_H

#include "trace-dat/read/file.h"

struct dat_writer;

enum dat_writer_flags {
	/* Never sync: for output that is worthless until it is finished. */
	DAT_WRITER_NO_SYNC = 1 << 0,
};

/*
 * Create @path, which must not exist, holding @meta and no events. The byte
 * order, the CPU count and the buffers are fixed from here on. To replace a
 * file, create a temporary name and dat_writer_rename() it.
 */
struct tcmd_error *dat_writer_create(const char *path, const struct dat_meta *meta,
				     unsigned int flags, struct dat_writer **ret);

/* Go on with an undamaged linked file, from its last commit. */
struct tcmd_error *dat_writer_resume(const char *path, unsigned int flags, struct dat_writer **ret);

/* Close. The file stays; unless it was finished, it reads as cut short at its last commit. */
void dat_writer_destroy(struct dat_writer *writer);

static inline void dat_writer_destroyp(struct dat_writer **writer)
{
	dat_writer_destroy(*writer);
}
#define cleanup_dat_writer __attribute__((cleanup(dat_writer_destroyp)))

/*
 * Each CPU's chunks must come in order. After a failure, such as a full disk,
 * the earlier chunks can still be committed.
 */
struct tcmd_error *dat_writer_append(struct dat_writer *writer, const struct dat_packed *packed);

/*
 * Make all chunks appended so far durable and visible. A @meta that is not
 * NULL replaces the file's; only what changed is written, into space that is
 * reused. If there is no room for it, the chunks are committed all the same
 * and the error is returned.
 */
struct tcmd_error *dat_writer_commit(struct dat_writer *writer, const struct dat_meta *meta);

/* Commit, and mark the file as whole. It stays linked; only the calls below may follow. */
struct tcmd_error *dat_writer_finish(struct dat_writer *writer, const struct dat_meta *meta);

/* The version that $TRACE_CMD_FILE_VERSION sets for files of which no form is asked, or 0. */
struct tcmd_error *dat_default_version(unsigned int *ret);

/*
 * Replace the finished file by a copy stored as @storage (NULL: the default).
 * Only drafts are recompressed. On failure the linked file stays, whole.
 */
struct tcmd_error *dat_writer_store(struct dat_writer *writer, const struct dat_storage *storage);

/*
 * Write such a copy to the empty, seekable and readable @fd instead. @name is for messages. Unless it stays
 * linked, the copy gets @meta, which may have more blobs than the file was finished with.
 */
struct tcmd_error *dat_writer_export(struct dat_writer *writer, const struct dat_storage *storage,
				     const struct dat_meta *meta, int fd, const char *name);

/* Move the file, at any time, over whatever is at @path. */
struct tcmd_error *dat_writer_rename(struct dat_writer *writer, const char *path);

/* Number the records on from where @previous, an earlier piece of the recording, stands. */
void dat_writer_continue(struct dat_writer *writer, const struct dat_writer *previous);

/* The metadata as of the last commit; valid until the next. */
const struct dat_meta *dat_writer_meta(const struct dat_writer *writer);

struct dat_totals {
	uint64_t chunks;
	uint64_t records;
	uint64_t lost;
	uint64_t uncounted_marks;
	uint64_t plain_bytes;
	uint64_t packed_bytes;
};

/* What has been appended for one CPU, including before a resume. Safe beside any call. */
struct dat_totals dat_writer_totals(struct dat_writer *writer, uint32_t buffer, uint32_t cpu);
/* The file's present size. Safe beside appending and committing. */
uint64_t dat_writer_bytes(struct dat_writer *writer);

#endif
