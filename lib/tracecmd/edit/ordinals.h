/* SPDX-License-Identifier: MIT */
/*
 * A record's ordinal is its place among its CPU's records in the whole
 * recording. A chunk stores the first, and the gaps that filtering left: pairs
 * of LEB128 numbers, for a run of records and then the ordinals passed over.
 */
#ifndef EDIT_ORDINALS_H
#define EDIT_ORDINALS_H

#include "base/varint.h"
#include "trace-dat/page/chunk.h"

struct ordinal_reader {
	uint64_t next;
	uint64_t run; /* how many follow without a gap, this one included; never 0 */
	struct bytes gaps;
};

static inline void ordinal_reader_load_run(struct ordinal_reader *reader)
{
	if (!bytes_varint(&reader->gaps, &reader->run) || !reader->run)
		reader->run = UINT64_MAX;
}

static inline struct ordinal_reader ordinal_reader_of(const struct dat_summary *summary)
{
	struct ordinal_reader reader = {
		.next = summary->ordinal,
		.gaps = bytes_over(summary->gaps.data, summary->gaps.size, false, "gaps"),
	};

	ordinal_reader_load_run(&reader);
	return reader;
}

static inline void ordinal_reader_advance(struct ordinal_reader *reader, uint64_t count)
{
	while (count >= reader->run) {
		uint64_t gap;

		bytes_varint(&reader->gaps, &gap);
		count -= reader->run;
		reader->next += reader->run + gap;
		ordinal_reader_load_run(reader);
	}
	reader->next += count;
	reader->run -= count;
}

struct ordinal_writer {
	uint64_t first;
	uint64_t next;
	uint64_t run; /* 0 before the chunk's first record */
	struct buf gaps;
};

static inline void ordinal_writer_add(struct ordinal_writer *writer, uint64_t ordinal)
{
	if (!writer->run) {
		writer->first = ordinal;
	} else if (ordinal != writer->next) {
		buf_add_varint(&writer->gaps, writer->run);
		buf_add_varint(&writer->gaps, ordinal - writer->next);
		writer->run = 0;
	}
	writer->next = ordinal + 1;
	writer->run++;
}

static inline void ordinal_writer_restart(struct ordinal_writer *writer)
{
	writer->first = writer->next;
	writer->run = 0;
	writer->gaps.len = 0;
}

#endif
