/* SPDX-License-Identifier: MIT */
/*
 * Making trace files from trace files, and checking them.
 *
 * These calls stream, and make their outputs as Documentation/files.md
 * says. All but tcmd_verify() and tcmd_recover() refuse a
 * damaged input. Every options pointer may be NULL, and is not kept.
 *
 * Threads: the calls share nothing, so any number may run at once.
 */
#ifndef TRACEREEL_EDIT_H
#define TRACEREEL_EDIT_H

#include <tracereel/base.h>

TCMD_BEGIN_DECLS

struct tcmd_filter;
struct tcmd_speculation_opts;

/*
 * How a file is written. The default is version 7 with zstd, in the classic
 * layout; only tcmd_split() starts from its input's version and compression.
 * $TRACE_CMD_FILE_VERSION changes the default version.
 */
struct tcmd_output_opts {
	size_t size;
	const struct tcmd_observer *observer; /* hears of warnings and progress */
	unsigned int version; /* 6 or 7 */
	const char *compression; /* "zstd", "none", or "any" for the best */
	int level; /* zstd's; if set, chunks are recompressed instead of copied */
	bool linked; /* interleave the CPUs, as a recording in progress does */
};

/** tcmd_convert - write the trace @input again, stored as @opts says */
TCMD_API struct tcmd_error *tcmd_convert(const char *input, const char *output,
					 const struct tcmd_output_opts *opts);

struct tcmd_redact_opts {
	size_t size;
	const struct tcmd_output_opts *output;
	/* Events whose fields stay: globs for SYSTEM, EVENT or SYSTEM:EVENT, ending with NULL. */
	const char *const *keep;
};

/**
 * tcmd_redact - write a copy of @input without its private data
 *
 * Documentation/redaction.md says what remains. The analysis "private_data" lists what goes.
 */
TCMD_API struct tcmd_error *tcmd_redact(const char *input, const char *output,
					const struct tcmd_redact_opts *opts);

struct tcmd_split_opts {
	size_t size;
	const struct tcmd_output_opts *output;

	/* Which records to keep. */
	const char *from; /* inclusive, in the forms of tcmd_parse_time(); NULL for no bound */
	const char *to;
	const struct tcmd_filter *filter;
	const struct tcmd_speculation_opts *speculation;
	const char *cpus; /* a list such as "0,2-4"; NULL for all */
	const char *const *buffers; /* names, "" for the top one, ending with NULL; NULL for all */
	const char *promote; /* the instance that becomes the top buffer */
	const char *demote; /* the name that the top buffer gets, as an instance */

	/* Where a piece ends; at most one may be set. */
	uint64_t max_ns; /* this long after its start, inclusive */
	uint64_t max_events;
	uint64_t max_pages; /* implies per_cpu */
	bool per_cpu; /* the limit applies to each CPU by itself */
	bool repeat; /* go on with further pieces, all named OUTPUT.0001, OUTPUT.0002, ... */
};

/**
 * tcmd_split - cut one piece, or a series, out of @input
 * @ret_pieces: if not NULL, receives how many files were written
 *
 * Return: TCMD_ERROR_NOT_FOUND, giving the trace's time range, if nothing is selected.
 */
TCMD_API struct tcmd_error *tcmd_split(const char *input, const char *output,
				       const struct tcmd_split_opts *opts, size_t *ret_pieces);

enum tcmd_align {
	TCMD_ALIGN_CLOCK, /* by stored time shifts or wall clocks, if the files have them */
	TCMD_ALIGN_START, /* every recording starts when the first does */
	TCMD_ALIGN_NONE, /* each keeps the times that it shows alone */
};

struct tcmd_merge_opts {
	size_t size;
	const struct tcmd_output_opts *output;
	enum tcmd_align align;
	/* NULL, or one for each input. What is given for one piece holds for its recording. */
	const int64_t *offsets_ns; /* added after aligning */
	const char *const *names; /* of the buffers; a NULL item selects the file's own name */
};

/**
 * tcmd_merge - join @count traces into one
 *
 * Pieces of one recording, in any order and overlapping or not, join into that
 * recording. Different recordings become named buffers.
 */
TCMD_API struct tcmd_error *tcmd_merge(const char *const *inputs, size_t count, const char *output,
				       const struct tcmd_merge_opts *opts);

struct tcmd_verdict {
	size_t size; /* set by the caller */
	uint64_t events; /* that can be read */
	uint64_t chunks;
	uint64_t damage; /* how many places are damaged */
	bool checksummed; /* otherwise only the structure could be checked */
	bool cut_short; /* the recorder did not finish; that is no damage */
};

/**
 * tcmd_verify - check every checksum, link and page of the file @path
 * @observer: hears a warning for each damaged place; may be NULL
 *
 * Return: an error only if the file cannot be examined. Damage is counted in @ret.
 */
TCMD_API struct tcmd_error *tcmd_verify(const char *path, const struct tcmd_observer *observer,
					struct tcmd_verdict *ret);

/**
 * tcmd_recover - write a clean file with all that can be read of @input
 * @ret: if not NULL, receives what was found in the input
 *
 * Where events were destroyed, the output marks a loss of unknown size.
 */
TCMD_API struct tcmd_error *tcmd_recover(const char *input, const char *output,
					 const struct tcmd_output_opts *opts,
					 struct tcmd_verdict *ret);

TCMD_END_DECLS

#endif
