// SPDX-License-Identifier: MIT
/* Arrow streams, over a scan, a table of an analysis, or batches already made. */
#include "base/opts.h"
#include "base/vec.h"
#include "arrow/result.h"
#include "arrow/scan.h"

struct stream {
	struct ArrowSchema schema;
	struct tcmd_scan *scan;
	const struct tcmd_rows *rows;
	VEC(struct tcmd_batch *) batches; /* without either of those */
	size_t next; /* row or batch */
	struct tcmd_error *last_error;
};

static void stream_destroy(struct stream *stream)
{
	if (stream->schema.release)
		stream->schema.release(&stream->schema);
	tcmd_scan_close(stream->scan);
	vec_for_each(batch, &stream->batches)
		tcmd_batch_destroy(*batch);
	vec_deinit(&stream->batches);
	tcmd_error_destroy(stream->last_error);
	free(stream);
}
DEFINE_CLEANUP(struct stream *, stream_destroy)

static int result(struct stream *stream, struct tcmd_error *err)
{
	tcmd_error_destroy(stream->last_error);
	stream->last_error = err;
	if (!err)
		return 0;
	return tcmd_error_kind(err) == TCMD_ERROR_NOMEM ? ENOMEM : EIO;
}

static int get_schema(struct ArrowArrayStream *self, struct ArrowSchema *out)
{
	struct stream *stream = self->private_data;

	return result(stream, arrow_schema_copy(&stream->schema, out));
}

static struct tcmd_error *next_array(struct stream *stream, struct ArrowArray *out)
{
	cleanup_with(tcmd_batch_destroy) struct tcmd_batch *batch = NULL;

	*out = (struct ArrowArray){};
	if (stream->scan)
		TRY(tcmd_scan_next(stream->scan, &batch));
	else if (stream->rows)
		TRY(result_batch(stream->rows, &stream->next, &batch));
	else if (stream->next < stream->batches.count) {
		batch = take_ptr(stream->batches.items[stream->next]);
		stream->next++;
	}
	return batch ? tcmd_batch_export(batch, out) : NULL;
}

static int get_next(struct ArrowArrayStream *self, struct ArrowArray *out)
{
	return result(self->private_data, next_array(self->private_data, out));
}

static const char *get_last_error(struct ArrowArrayStream *self)
{
	struct stream *stream = self->private_data;

	return stream->last_error ? tcmd_error_message(stream->last_error) : NULL;
}

static void release(struct ArrowArrayStream *self)
{
	stream_destroy(self->private_data);
	self->release = NULL;
}

static struct ArrowArrayStream publish(struct stream *stream)
{
	return (struct ArrowArrayStream){ get_schema, get_next, get_last_error, release, stream };
}

struct tcmd_error *tcmd_table_stream(struct tcmd_reader *reader, const struct tcmd_event *event,
				     const struct tcmd_scan_opts *given,
				     struct ArrowArrayStream *ret)
{
	cleanup_with(stream_destroy) struct stream *stream = calloc(1, sizeof(*stream));
	struct tcmd_scan_opts opts;

	if (!stream)
		return error_nomem();
	TRY(OPTS_LOAD(&opts, given));
	TRY(scan_open(reader, &event, 1, &opts, &stream->scan));
	TRY(arrow_event_schema(event, opts.extra_columns, &stream->schema));
	*ret = publish(take_ptr(stream));
	return NULL;
}

struct tcmd_error *tcmd_batches_stream(const struct tcmd_event *event,
				       struct tcmd_batch *const *batches, size_t count,
				       struct ArrowArrayStream *ret)
{
	cleanup_with(stream_destroy) struct stream *stream = calloc(1, sizeof(*stream));

	if (!stream)
		return error_nomem();
	for (size_t i = 0; i < count; i++) {
		if (batches[i]->event != table_event(event))
			return error_new(INVALID, "batch %zu is not one of %s", i, event->name);
		if (!vec_push(&stream->batches, batch_hold(batches[i])))
			return error_nomem();
	}
	TRY(tcmd_table_schema(event, &stream->schema));
	*ret = publish(take_ptr(stream));
	return NULL;
}

struct tcmd_error *tcmd_rows_stream(const struct tcmd_rows *rows, struct ArrowArrayStream *ret)
{
	cleanup_with(stream_destroy) struct stream *stream = calloc(1, sizeof(*stream));

	if (!stream)
		return error_nomem();
	stream->rows = rows;
	TRY(result_schema(rows, &stream->schema));
	*ret = publish(take_ptr(stream));
	return NULL;
}
