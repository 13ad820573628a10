/* SPDX-License-Identifier: MIT */
/*
 * Where in its recording each loss of one CPU happened. A filter moves loss marks to the
 * records that it keeps, and sums them, so a filtered piece also lists their true places.
 * A merge then counts once a loss that several pieces show.
 */
#ifndef EDIT_LOSSES_H
#define EDIT_LOSSES_H

#include "base/vec.h"
#include "trace-dat/read/file.h"

#define LOSSES_TAG "loss-places"

struct loss {
	/* 2n + 1: the mark belongs to the record with ordinal n. 2n: to the record before that. */
	uint64_t place;
	uint64_t ts; /* raw */
	int64_t lost; /* a count or DAT_LOST_UNKNOWN */
};

typedef VEC(struct loss) loss_list;

/* The ordinal of the record that follows the loss. */
static inline uint64_t loss_next_record(const struct loss *loss)
{
	return loss->place / 2;
}

/* The ordinal of the record with which the mark goes into a piece. */
static inline uint64_t loss_owner(const struct loss *loss)
{
	return loss->place ? (loss->place - 1) / 2 : 0;
}

/* Whether @file lists the losses of @stream, as its marks may have moved. */
bool losses_are_listed(const struct dat_file *file, const struct dat_stream *stream);

/* Appends the listed losses or, if there are none, those that the stream's pages mark. */
struct tcmd_error *losses_read(const struct dat_file *file, const struct dat_stream *stream,
			       struct dat_codec *codec, loss_list *list);

/* Sorts the losses of several pieces by place, and keeps one of each. */
void losses_unite(loss_list *list);

/* Appends one CPU's list, unless it is empty, to what losses_store() takes. */
void losses_encode(struct buf *lists, const char *buffer, uint32_t cpu, const struct loss *losses,
		   size_t count);

/* Replaces the lists that @meta has. They hold while it keeps its recording id. */
struct tcmd_error *losses_store(struct dat_meta *meta, const struct buf *lists);

#endif
