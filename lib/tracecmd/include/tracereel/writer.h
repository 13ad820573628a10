/* SPDX-License-Identifier: MIT */
/*
 * Writing a trace record by record, with the metadata of another.
 *
 * Threads: a writer belongs to one thread at a time.
 */
#ifndef TRACEREEL_WRITER_H
#define TRACEREEL_WRITER_H

#include <tracereel/cursor.h>
#include <tracereel/edit.h>

TCMD_BEGIN_DECLS

struct tcmd_writer;

/**
 * tcmd_writer_open - start a file with the formats, symbols, clocks and buffers of @like
 * @like: must outlive the writer, as must the observer in @opts
 * @opts: may be NULL
 *
 * The file counts as a new recording, so tcmd_merge() never takes it for a piece of @like.
 */
TCMD_API struct tcmd_error *tcmd_writer_open(const char *path, struct tcmd_reader *like,
					     const struct tcmd_output_opts *opts,
					     struct tcmd_writer **ret);

/** tcmd_writer_close - free @writer, which may be NULL; unless finished, it leaves no file */
TCMD_API void tcmd_writer_close(struct tcmd_writer *writer);

/**
 * tcmd_writer_add - append a record of a cursor over the writer's trace
 *
 * Its task's name and its count of lost events go with it. LOSS and DAMAGE
 * records are refused: the events after them already carry that count.
 */
TCMD_API struct tcmd_error *tcmd_writer_add(struct tcmd_writer *writer,
					    const struct tcmd_record *record);

/**
 * tcmd_writer_add_payload - append any payload, from common_type on, in the trace's byte order
 * @buffer: one of the writer's trace
 * @raw_ts: the time before corrections, like tcmd_record.raw_ts
 */
TCMD_API struct tcmd_error *tcmd_writer_add_payload(struct tcmd_writer *writer,
						    const struct tcmd_buffer *buffer,
						    unsigned int cpu, uint64_t raw_ts,
						    const void *data, size_t size);

/** tcmd_writer_finish - put the file in place; afterwards the writer can only be closed */
TCMD_API struct tcmd_error *tcmd_writer_finish(struct tcmd_writer *writer);

TCMD_END_DECLS

#endif
