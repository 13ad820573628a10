// SPDX-License-Identifier: MIT
/* Assembling a cursor from its streams, and taking it apart. */
#include "base/opts.h"
#include "cursor/chunks.h"
#include "cursor/cursor.h"
#include "cursor/feed.h"
#include "private/cursor.h"

/* One thread names the tasks and writes; it cannot keep more than about this many busy. */
#define DEFAULT_MAX_THREADS 16u
#define MAX_THREADS 64u

static struct tcmd_error *begin_cursor(struct tcmd_cursor *cursor,
				       struct tcmd_reader *const *readers, size_t count,
				       const struct tcmd_cursor_opts *given)
{
	struct tcmd_cursor_opts opts;

	TRY(OPTS_LOAD(&opts, given));
	if (!count)
		return error_new(INVALID, "a cursor needs a trace to read");
	if (!cursor || !(cursor->readers = calloc(count, sizeof(struct tcmd_reader *))))
		return error_nomem();
	memcpy(cursor->readers, readers, count * sizeof(struct tcmd_reader *));
	cursor->reader_count = count;
	cursor->gaps = opts.gaps;
	TRY(selection_init(&cursor->selection, readers, count, &opts));
	cursor->threads = opts.threads ? MIN(opts.threads, MAX_THREADS) :
					 MIN(available_cpus(), DEFAULT_MAX_THREADS);
	TRY(pool_create(cursor->threads - 1, "trace-read", &cursor->pool));
	vec_for_each(selected, &cursor->selection.buffers)
		namer_use_pool(selected->namer, cursor->pool, cursor->threads);
	return NULL;
}

static void load_symbols(struct pool_job *job, unsigned int worker)
{
	catalog_symbols(container_of(job, struct tcmd_cursor, symbols_job)->selection.catalogs[0]);
}

void cursor_load_symbols(struct tcmd_cursor *cursor)
{
	if (cursor->threads == 1 || cursor->symbols_job.run)
		return;
	cursor->symbols_job.run = load_symbols;
	pool_submit(cursor->pool, &cursor->symbols_job);
}

static struct tcmd_error *make_room(struct tcmd_cursor *cursor, size_t stream_count)
{
	cursor->streams = calloc(stream_count + 1, sizeof(*cursor->streams));
	return cursor->streams && merge_init(&cursor->merge, stream_count) ? NULL : error_nomem();
}

static void add_stream(struct tcmd_cursor *cursor, struct selected_buffer *selected, uint32_t cpu)
{
	const struct tcmd_reader *reader = selected->buffer->reader;

	if (!selected->stream_count++)
		selected->first_stream = cursor->stream_count;
	cursor->streams[cursor->stream_count++] = (struct stream){
		.head = { .buffer = selected->buffer, .cpu = cpu },
		.clock = &reader->clock,
		.scales = dat_clock_scales(&reader->clock),
		.clock_offset = dat_clock_offset(&reader->clock),
		.scope = selected->scope,
		.namer = selected->namer,
		.is_live = !reader->file,
		.chosen = selection_has_cpu(&cursor->selection, selected, cpu),
		.format = dat_meta_page_format(reader->meta, selected->buffer->index),
		.selection = &cursor->selection,
	};
}

static struct tcmd_error *add_file_streams(struct tcmd_cursor *cursor)
{
	size_t total = 0, count;

	for (size_t i = 0; i < cursor->reader_count; i++) {
		reader_streams(cursor->readers[i], &count);
		total += count;
	}
	TRY(make_room(cursor, total));

	cleanup_free const struct dat_stream **sources =
		calloc(total + 1, sizeof(const struct dat_stream *));

	if (!sources)
		return error_nomem();
	vec_for_each(selected, &cursor->selection.buffers) {
		const struct dat_stream *all = reader_streams(selected->buffer->reader, &count);

		for (size_t i = 0; i < count; i++) {
			if (all[i].buffer != selected->buffer->index)
				continue;
			sources[cursor->stream_count] = &all[i];
			add_stream(cursor, selected, all[i].cpu);

			struct stream *stream = &cursor->streams[cursor->stream_count - 1];

			stream->dormant = !stream->chosen && !selected->scope->teaches;
			if (cursor->selection.buffers.count > 1)
				stream->start_key =
					reader_stream_start(selected->buffer->reader, &all[i]);
		}
	}
	return chunks_create(cursor->streams, sources, cursor->stream_count, cursor->pool,
			     cursor->threads, &cursor->errors, &cursor->chunks);
}

static void note_file_damage(struct tcmd_cursor *cursor, const struct tcmd_reader *reader)
{
	const char *damage;

	if (!reader->file)
		return;
	cursor_errors_add(&cursor->errors, reader->opts.observer,
			  reader_format_damage(reader->catalog, tcmd_reader_path(reader)));
	for (size_t i = 0; (damage = dat_file_damage(reader->file, i)); i++)
		cursor_errors_add(&cursor->errors, reader->opts.observer,
				  error_new(CORRUPT, "%s", damage));
}

struct tcmd_error *tcmd_cursor_open_many(struct tcmd_reader *const *readers, size_t count,
					 const struct tcmd_cursor_opts *opts,
					 struct tcmd_cursor **ret)
{
	cleanup_with(tcmd_cursor_close) struct tcmd_cursor *cursor = calloc(1, sizeof(*cursor));

	TRY(begin_cursor(cursor, readers, count, opts));
	TRY(add_file_streams(cursor));
	for (size_t i = 0; i < count; i++)
		note_file_damage(cursor, readers[i]);
	*ret = take_ptr(cursor);
	return NULL;
}

struct tcmd_error *tcmd_cursor_open(struct tcmd_reader *reader, const struct tcmd_cursor_opts *opts,
				    struct tcmd_cursor **ret)
{
	return tcmd_cursor_open_many(&reader, 1, opts, ret);
}

struct tcmd_error *cursor_open_live(struct tcmd_reader *reader, const struct tcmd_cursor_opts *opts,
				    const struct feed_source *source, struct tcmd_cursor **ret,
				    struct feed **ret_feed)
{
	cleanup_with(tcmd_cursor_close) struct tcmd_cursor *cursor = calloc(1, sizeof(*cursor));
	size_t count = reader->meta->buffer_count * reader->meta->cpu_count;

	if (count > DAT_MAX_STREAMS)
		return error_new(LIMIT, "cannot merge %zu live CPU streams; the limit is %u", count,
				 DAT_MAX_STREAMS);
	TRY(begin_cursor(cursor, &reader, 1, opts));
	TRY(make_room(cursor, count));
	vec_for_each(selected, &cursor->selection.buffers)
		for (uint32_t cpu = 0; cpu < reader->meta->cpu_count; cpu++)
			add_stream(cursor, selected, cpu);
	TRY(feed_create(reader, cursor->streams, source, &cursor->stopped, &cursor->errors,
			&cursor->feed));
	note_file_damage(cursor, reader);
	*ret_feed = cursor->feed;
	*ret = take_ptr(cursor);
	return NULL;
}

struct tcmd_error *cursor_set_stage(struct tcmd_cursor *cursor, const struct cursor_stage *stage)
{
	if (cursor->stage.push || cursor->started) {
		stage->destroy(stage->context);
		return error_new(INVALID, "a cursor takes one stage, before its first record");
	}
	cursor->stage = *stage;
	selection_want_all_ids(&cursor->selection);
	return NULL;
}

void tcmd_cursor_close(struct tcmd_cursor *cursor)
{
	if (!cursor)
		return;
	tcmd_cursor_stop(cursor);
	feed_destroy(cursor->feed);
	pool_destroy(cursor->pool);
	chunks_destroy(cursor->chunks);
	if (cursor->stage.push)
		cursor->stage.destroy(cursor->stage.context);
	cursor_errors_deinit(&cursor->errors);
	selection_deinit(&cursor->selection);
	merge_deinit(&cursor->merge);
	free(cursor->streams);
	free(cursor->readers);
	free(cursor);
}

struct tcmd_reader *tcmd_cursor_reader(const struct tcmd_cursor *cursor, size_t index)
{
	return index < cursor->reader_count ? cursor->readers[index] : NULL;
}
