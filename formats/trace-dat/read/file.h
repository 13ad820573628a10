/* SPDX-License-Identifier: MIT */
/*
 * An open trace file of any version: its metadata, and each CPU's pages as a
 * list of chunks. Uncompressed data is presented as chunks too.
 *
 * A dat_file holds one descriptor and no read changes it, so any number of
 * threads may read it at once.
 *
 * Opening succeeds whenever something can be read. What was found damaged on
 * the way is listed by dat_file_damage(), and whoever shows the file's events
 * must pass that on, together with the failures of dat_file_read().
 */
#ifndef TRACE_DAT_READ_FILE_H
#define TRACE_DAT_READ_FILE_H

#include "trace-dat/page/chunk.h"
#include "trace-dat/read/index_spool.h"

struct dat_file;
struct tcmd_observer;

enum dat_layout {
	DAT_LAYOUT_CLASSIC, /* each CPU's data is contiguous */
	DAT_LAYOUT_LINKED, /* CPUs are interleaved, as while recording */
};

/* How a file is stored. All zero is the default: version 7, zstd, classic. */
struct dat_storage {
	unsigned int version; /* 6 or 7; 0 means 7 */
	enum dat_compression compression; /* of the pages; version 6 implies none */
	enum dat_layout layout;
	/* For packing drafts when it is written: zstd's level, and how many threads may work. */
	int level;
	unsigned int threads;
	/* Stock's frames look like drafts. So among copies, only an uncompressed one is packed. */
	bool has_copied_chunks;
};

struct dat_chunk {
	uint64_t offset; /* of the packed bytes in the file */
	uint32_t packed_bytes;
	uint32_t plain_bytes; /* whole pages; never 0, at most DAT_MAX_CHUNK_BYTES */
	uint64_t plain_offset; /* the plain bytes of the stream's earlier chunks */
	uint64_t sum; /* valid with @summary */
	const struct dat_summary *summary; /* NULL if the file has no index */
};

/* Where a log has a chunk's entry. */
struct dat_label {
	uint64_t offset;
	size_t bytes;
};

/* One CPU of one buffer. Only those that have pages are listed. */
struct dat_stream {
	uint32_t buffer;
	uint32_t cpu;
	struct dat_page_format format;
	enum dat_compression compression;
	struct dat_chunk *chunks;
	struct dat_label *labels; /* one for each chunk, or NULL */
	size_t chunk_count; /* at least 1 */
	uint32_t max_plain_bytes; /* of any one chunk */
	uint64_t plain_bytes; /* of all */
	struct dat_index_spool *index_spool; /* its file's */
};

/* The way to go through summaries, which may be on disk. NULL without an index. */
static inline const struct dat_summary *dat_stream_summary(const struct dat_stream *stream,
							   size_t chunk)
{
	dat_index_spool_use(stream->index_spool);
	return stream->chunks[chunk].summary;
}

struct dat_file_info {
	const char *path;
	uint64_t file_bytes;
	struct dat_storage storage;
	bool spooled; /* it was piped or packed, so a plain copy is read */
	bool sealed; /* we wrote it, with sums over its metadata */
	bool indexed; /* every chunk has a summary and a sum */
	bool cut_short; /* its recorder never finished; that is no damage, but worth a notice */
};

/*
 * @path may be a pipe, "-" for standard input, or packed with gzip or zstd. Warnings, such as a
 * skipped option, go to @observer, which may be NULL.
 */
struct tcmd_error *dat_file_open(const char *path, const struct tcmd_observer *observer,
				 struct dat_file **ret);
/* Reads through a duplicate of @fd. @name is for messages. */
struct tcmd_error *dat_file_open_fd(int fd, const char *name, const struct tcmd_observer *observer,
				    struct dat_file **ret);
void dat_file_close(struct dat_file *file);

static inline void dat_file_closep(struct dat_file **file)
{
	dat_file_close(*file);
}
#define cleanup_dat_file __attribute__((cleanup(dat_file_closep)))

/*
 * Parse the start of a file, which may end where its pages would begin: what
 * upstream sends to a listener, or leaves for "restore". Any damage is an
 * error. @ret_storage may be NULL.
 */
struct tcmd_error *dat_file_parse_start(const void *data, size_t size, const char *name,
					struct dat_storage *ret_storage, struct dat_meta **ret);

/* Fails unless the file's path leads to the plain trace. */
struct tcmd_error *dat_file_check_changeable(const struct dat_file *file);

/* The descriptor that is read, which stays the file's. */
int dat_file_fd(const struct dat_file *file);
const struct dat_meta *dat_file_meta(const struct dat_file *file);
const struct dat_file_info *dat_file_info(const struct dat_file *file);

/* Sorted by buffer, then CPU. */
const struct dat_stream *dat_file_streams(const struct dat_file *file, size_t *ret_count);

/* Return: one line, which starts with the file's path, for each @i from 0; then NULL. */
const char *dat_file_damage(const struct dat_file *file, size_t i);

enum dat_stream_end {
	DAT_STREAM_START = 1 << 0,
	DAT_STREAM_FINISH = 1 << 1,
};

/* Return: the ends of a CPU's chunks that the damage took, as enum dat_stream_end. */
unsigned int dat_file_lost_ends(const struct dat_file *file, uint32_t buffer, uint32_t cpu);

/*
 * Check chunk @index of @stream and unpack it into @pages, which has room for
 * its plain_bytes. A TCMD_ERROR_CORRUPT names the file, the CPU and, if known,
 * the time range; the stream's other chunks can still be read.
 */
struct tcmd_error *dat_file_read(const struct dat_file *file, const struct dat_stream *stream,
				 size_t index, struct dat_codec *codec, void *pages);

/* The TCMD_ERROR_CORRUPT, worded likewise, for a chunk in which dat_page found damage. */
struct tcmd_error *dat_file_page_error(const struct dat_file *file, const struct dat_stream *stream,
				       size_t index);

/*
 * The same chunk, ready for a writer or the wire. A summarised zstd chunk is
 * checked and copied; another is unpacked to be summarised, and is compressed
 * only if it was not zstd. Without an index its ordinal is DAT_ORDINAL_NEXT.
 */
struct tcmd_error *dat_file_read_packed(const struct dat_file *file,
					const struct dat_stream *stream, size_t index,
					struct dat_codec *codec, struct dat_packed **ret);

/*
 * Check the links and counts that other programs follow against the index,
 * which is what we follow. Return: a TCMD_ERROR_CORRUPT for the first mismatch.
 */
struct tcmd_error *dat_file_check_links(const struct dat_file *file);

/* Append to @names what @pages teach about task names; see struct dat_summary. */
typedef struct tcmd_error *dat_names_fn(void *context, const struct dat_pages *pages,
					struct buf *names);

/*
 * Read every chunk, and give each a summary with names, in memory only. Nothing
 * else may be using @file. On failure it is as before.
 */
struct tcmd_error *dat_file_build_index(struct dat_file *file, dat_names_fn *names, void *context,
					const struct tcmd_observer *observer);

/* Free the texts, formats and blobs of the file's metadata, to keep many files open at once. */
void dat_file_unload_meta(struct dat_file *file);
/* Likewise, keep its index compressed: no chunk has a summary until that is fetched. */
struct tcmd_error *dat_file_shelve_index(struct dat_file *file);
struct tcmd_error *dat_file_fetch_index(struct dat_file *file);

/*
 * Read every chunk of the undamaged version 7 @file and append an index to
 * it, replacing one added earlier. No other byte changes. Open the file again
 * to use the index.
 */
struct tcmd_error *dat_file_add_index(const struct dat_file *file, dat_names_fn *names,
				      void *context);

#endif
