// SPDX-License-Identifier: MIT
#include "output/report/pipeline.h"

#include "base/io.h"
#include "event/btf/source.h"
#include "output/csv.h"
#include "output/json.h"
#include "output/report/layout.h"

#define BATCHES_PER_THREAD 3
/* With more, the merge leaves the reporting thread little time to format. */
#define MOST_THREADS_FOR_DIRECT 2
/* What all threads remember of printed bodies. So many streams' chunks take a thread's share of it. */
#define BODY_BUDGET_BYTES (8 * MIB)
#define STREAMS_PER_SHARE 32

/* One worker's state; of the first three, only that for the report's format is set. */
struct encoder {
	struct layout *text;
	struct json_encoder *json;
	struct csv_encoder *csv;
	struct interleaver interleaver;
};

static size_t share_of_bodies(size_t threads, size_t stream_count)
{
	size_t shares = threads + stream_count / STREAMS_PER_SHARE;
	size_t bytes = BODY_BUDGET_BYTES;

	while (bytes > MIB && bytes > BODY_BUDGET_BYTES / shares)
		bytes /= 2;
	return bytes;
}

/* A layout has megabytes to clear, so its own worker makes it, and only if it gets work. */
static bool has_layout(struct encoder *encoder, const struct pipeline *pipeline)
{
	cleanup_error struct tcmd_error *no_memory =
		encoder->text ?
			NULL :
			layout_create(pipeline->style, pipeline->body_bytes, &encoder->text);

	return !no_memory;
}

static void flush_direct(const struct pipeline *pipeline)
{
	if (pipeline->is_direct)
		plain_flush(pipeline->own_plain, &pipeline->open->text);
}

static void format_batch(struct pool_job *job, unsigned int worker)
{
	struct batch *batch = container_of(job, struct batch, job);
	const struct pipeline *pipeline = batch->pipeline;
	struct encoder *encoder = &pipeline->encoders[worker];
	const struct buf *lines = &batch->lines;

	if (worker == 0)
		flush_direct(pipeline);
	if (pipeline->long_runs.latest)
		lines = interleave(&encoder->interleaver, pipeline->long_runs.stream_count, lines,
				   &batch->span);
	if (!lines || (pipeline->style && !has_layout(encoder, pipeline))) {
		batch->text.failed = true;
		return;
	}
	if (pipeline->style)
		return layout_lines(encoder->text, lines, &batch->text);
	for (char *at = lines->data; at < lines->data + lines->len;) {
		struct line *line = line_take(&at);
		struct tcmd_record *record = &line->record;
		struct dat_page run =
			line->run_bytes ? run_open(record, line->run_bytes) : (struct dat_page){};

		do {
			if (encoder->json)
				json_encode(encoder->json, record, &batch->text);
			else
				csv_encode(encoder->csv, record, &batch->text);
		} while (run_next(&run, record));
	}
}

static struct tcmd_error *write_text(const struct pipeline *pipeline, struct buf *text)
{
	size_t bytes = text->len;

	text->len = 0;
	return buf_error(text) ?: io_write(pipeline->fd, text->data, bytes, "the report");
}

static struct batch *batch_at(const struct pipeline *pipeline, uint64_t number)
{
	return &pipeline->batches[number % pipeline->batch_count];
}

/* Writes the oldest batches until no more than @most_pending are left. */
static struct tcmd_error *write_batches(struct pipeline *pipeline, size_t most_pending)
{
	while (pipeline->submitted - pipeline->written > most_pending) {
		struct batch *batch = batch_at(pipeline, pipeline->written++);

		pool_wait(pipeline->pool, &batch->job);
		batch->lines.len = 0;
		TRY(write_text(pipeline, &batch->text));
	}
	return NULL;
}

struct tcmd_error *pipeline_interleave(struct pipeline *pipeline, struct tcmd_cursor *cursor)
{
	struct long_runs *runs = &pipeline->long_runs;

	pipeline->lender = cursor;
	runs->stream_count = cursor->stream_count;
	runs->latest = calloc(runs->stream_count + 1, sizeof(*runs->latest));
	return runs->latest ? NULL : error_nomem();
}

static void give_back_runs(struct borrower *borrower)
{
	flush_direct(container_of(borrower, struct pipeline, borrower));
}

struct tcmd_error *pipeline_allow_direct(struct pipeline *pipeline, size_t stream_count)
{
	if (!pipeline->style || pipeline->encoder_count > MOST_THREADS_FOR_DIRECT)
		return NULL;
	/* This thread then prints nearly all, so it remembers as much as if it were alone. */
	TRY(layout_create(pipeline->style, share_of_bodies(1, stream_count),
			  &pipeline->encoders[0].text));
	pipeline->borrower.give_back = give_back_runs;
	pipeline->own_plain = layout_plain(pipeline->encoders[0].text);
	pipeline->is_direct = pipeline->own_plain;
	return NULL;
}

static struct tcmd_error *carry_runs(struct pipeline *pipeline)
{
	struct batch *batch = pipeline->open, *next = batch_at(pipeline, pipeline->submitted + 1);

	TRY(write_batches(pipeline, pipeline->batch_count - 2));
	long_runs_carry(&pipeline->long_runs, &batch->lines, &batch->span, &next->lines,
			&next->span);
	cursor_pass_loans(pipeline->lender, pipeline->submitted + 1, pipeline->written);
	return buf_error(&next->lines);
}

static bool oldest_is_done(const struct pipeline *pipeline)
{
	return pool_is_done(pipeline->pool, &batch_at(pipeline, pipeline->written)->job);
}

static struct tcmd_error *close_batch(struct pipeline *pipeline)
{
	struct batch *batch = pipeline->open;

	if (pipeline->long_runs.latest)
		TRY(carry_runs(pipeline));
	if (batch->ordered) {
		TRY(write_batches(pipeline, 0));
		format_batch(&batch->job, 0);
		batch->ordered = false;
	} else if (batch->lines.len) {
		pool_submit(pipeline->pool, &batch->job);
	} else {
		while (pipeline->written < pipeline->submitted && oldest_is_done(pipeline))
			TRY(write_batches(pipeline, pipeline->submitted - pipeline->written - 1));
		/* Filling the same batch again keeps its text in the cache. */
		if (pipeline->written == pipeline->submitted)
			return write_text(pipeline, &batch->text);
	}
	pipeline->open = batch_at(pipeline, ++pipeline->submitted);
	return write_batches(pipeline, pipeline->batch_count - 1);
}

struct tcmd_error *pipeline_submit(struct pipeline *pipeline)
{
	bool is_next_direct = pipeline->own_plain && !pool_is_running_dry(pipeline->pool);

	flush_direct(pipeline);
	TRY(close_batch(pipeline));
	pipeline->borrowed_bytes = 0;
	pipeline->is_direct = is_next_direct;
	return NULL;
}

struct tcmd_error *pipeline_flush(struct pipeline *pipeline)
{
	if (pipeline->open->lines.len || pipeline->borrowed_bytes)
		TRY(pipeline_submit(pipeline));
	return write_batches(pipeline, 0);
}

struct tcmd_error *pipeline_write(struct pipeline *pipeline, struct buf *text)
{
	return pipeline_flush(pipeline) ?: write_text(pipeline, text);
}

static struct tcmd_error *create_encoder(const struct pipeline *pipeline, struct encoder *encoder)
{
	switch (pipeline->opts->format) {
	case TCMD_REPORT_TEXT:
		return NULL;
	case TCMD_REPORT_JSON:
		return json_encoder_create(pipeline->opts->fields, &encoder->json);
	case TCMD_REPORT_CSV:
		return csv_encoder_create(pipeline->opts->fields, &encoder->csv);
	}
	return error_new(INVALID, "unknown report format %d", (int)pipeline->opts->format);
}

struct tcmd_error *pipeline_init(struct pipeline *pipeline, const struct tcmd_cursor *cursor,
				 const struct tcmd_report_opts *opts, const struct style *style,
				 int fd)
{
	size_t batch_count = cursor->threads == 1 ? 1 : BATCHES_PER_THREAD * cursor->threads;

	*pipeline = (struct pipeline){
		.opts = opts,
		.style = style,
		.body_bytes = share_of_bodies(cursor->threads, cursor->stream_count),
		.pool = cursor->pool,
		.fd = fd,
		.encoders = calloc(cursor->threads, sizeof(struct encoder)),
		.batches = aligned_alloc(alignof(struct batch), batch_count * sizeof(struct batch)),
	};
	if (!pipeline->encoders || !pipeline->batches)
		return error_nomem();
	for (; pipeline->batch_count < batch_count; pipeline->batch_count++)
		pipeline->batches[pipeline->batch_count] =
			(struct batch){ .job.run = format_batch, .pipeline = pipeline };
	pipeline->open = pipeline->batches;
	/* For text, the style has taken them. */
	for (size_t i = 0; !style && i < cursor->selection.scopes.count; i++)
		TRY(btf_source_use_files(cursor->selection.scopes.items[i]->catalog->btf,
					 opts->btf_paths));
	while (pipeline->encoder_count < cursor->threads) {
		struct encoder *encoder = &pipeline->encoders[pipeline->encoder_count++];

		TRY(create_encoder(pipeline, encoder));
		if (encoder->json && cursor->reader_count > 1)
			json_encoder_name_files(encoder->json);
	}

	cleanup_buf struct buf header = {};

	if (opts->format == TCMD_REPORT_CSV && !opts->no_header)
		csv_encode_header(pipeline->encoders[0].csv, &header);
	return write_text(pipeline, &header);
}

void pipeline_deinit(struct pipeline *pipeline)
{
	flush_direct(pipeline);
	for (size_t i = 0; i < pipeline->batch_count; i++) {
		pool_wait(pipeline->pool, &pipeline->batches[i].job);
		buf_deinit(&pipeline->batches[i].lines);
		buf_deinit(&pipeline->batches[i].text);
	}
	for (unsigned int i = 0; i < pipeline->encoder_count; i++) {
		struct encoder *encoder = &pipeline->encoders[i];

		layout_destroy(encoder->text);
		interleaver_deinit(&encoder->interleaver);
		if (encoder->json)
			json_encoder_destroy(encoder->json);
		if (encoder->csv)
			csv_encoder_destroy(encoder->csv);
	}
	free(pipeline->long_runs.latest);
	free(pipeline->batches);
	free(pipeline->encoders);
}
