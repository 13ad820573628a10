/* SPDX-License-Identifier: MIT */
/* The export formats. Each observes a model, and appends to a buffer. */
#ifndef TIMELINE_FORMATS_H
#define TIMELINE_FORMATS_H

#include <tracereel/export.h>

#include "base/buf.h"
#include "model/model.h"

/* The first member of a format's own structure, which is the context of its observer. */
struct export_format {
	struct model_opts model_opts;
	/* In place of model_run(); may be NULL. */
	struct tcmd_error *(*read)(struct export_format *format);
	/* Each record, wanted or not, after what the model has told of it. */
	void (*event)(struct export_format *format, const struct model_event *event);
	/* After the last record. */
	struct tcmd_error *(*finish)(struct export_format *format);
	void (*destroy)(struct export_format *format);
	struct buf *out; /* its failure flag also carries the format's own lack of memory */
	struct tcmd_error *error; /* the first failure, which stops the export */
	struct model *model; /* made from model_opts, before the first record */
	/*
	 * Set with the model. One record, or the end of the trace, may end the states of any number
	 * of tasks, so a format calls this between them to have @out written if it is full.
	 */
	void (*drain)(struct export_format *format);
	/* Likewise. It has @more written after @out, without a copy, and leaves both empty. */
	void (*append)(struct export_format *format, struct buf *more);
};

/* Return: @pointer, having noted if it is NULL. */
static inline void *format_checked(const struct export_format *format, void *pointer)
{
	format->out->failed |= !pointer;
	return pointer;
}

static inline bool format_has_machines(const struct export_format *format)
{
	return model_machine(format->model, 1);
}

/* These return NULL without memory. */
struct export_format *export_perfetto_create(struct buf *out, struct tcmd_cursor *cursor);
struct export_format *export_chrome_create(struct buf *out);

struct flame_graph;

/* Unless @graph is NULL, the paths become its next side, and nothing is written. */
struct export_format *export_folded_create(struct buf *out, const struct tcmd_export_opts *opts,
					   struct flame_graph *graph);

/* It reads @cursor ahead, for its size. Destroy *@ret on failure too. */
struct tcmd_error *export_html_create(struct buf *out, struct tcmd_cursor *cursor,
				      const struct tcmd_export_opts *opts,
				      struct export_format **ret);

#endif
