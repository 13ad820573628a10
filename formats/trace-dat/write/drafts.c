// SPDX-License-Identifier: MIT
/*
 * Packs the drafts of a finished linked file properly. The classic layout puts the
 * index before the chunks, so their sizes must be known before the copy begins. They
 * wait past the end of the linked file, where no reader looks.
 */
#include "base/cleanup.h"
#include "base/io.h"
#include "base/pool.h"
#include "trace-dat/page/codec.h"
#include "trace-dat/write/linked.h"

#define MAX_THREADS 16
#define JOBS_PER_THREAD 2

struct repacking;

struct job {
	struct pool_job job;
	const struct repacking *repacking;
	const struct dat_stream *stream; /* NULL: the job is free */
	size_t index;
	struct buf frame; /* stays empty unless the chunk is a draft that shrinks */
	uint64_t sum;
	struct tcmd_error *err;
};

struct repacking {
	struct dat_file *file;
	struct dat_writer *writer;
	uint64_t end;
	bool no_room;
	struct pool *pool;
	struct dat_codec *codecs[MAX_THREADS];
	struct job jobs[MAX_THREADS * JOBS_PER_THREAD];
	size_t nr_jobs, next_job;
};

static void repacking_deinit(struct repacking *repacking)
{
	pool_destroy(repacking->pool);
	for (size_t i = 0; i < ARRAY_SIZE(repacking->codecs); i++)
		dat_codec_destroy(repacking->codecs[i]);
	for (size_t i = 0; i < ARRAY_SIZE(repacking->jobs); i++) {
		buf_deinit(&repacking->jobs[i].frame);
		tcmd_error_destroy(repacking->jobs[i].err);
	}
}

static struct tcmd_error *repack(struct job *job, struct dat_codec *codec)
{
	const struct dat_file *file = job->repacking->file;
	const struct dat_chunk *chunk = &job->stream->chunks[job->index];
	uint8_t head[DAT_FRAME_HEAD_BYTES];
	size_t head_bytes = MIN(chunk->packed_bytes, sizeof(head));

	TRY(dat_pread(file, chunk->offset, head, head_bytes, "a chunk"));
	if (!dat_is_draft(head, head_bytes))
		return NULL;

	void *pages = buf_reserve(&codec->plain, chunk->plain_bytes);

	TRY(dat_file_read(file, job->stream, job->index, codec, pages));
	TRY(dat_compress(codec, pages, chunk->plain_bytes, &job->frame));
	if (job->frame.len > chunk->packed_bytes)
		job->frame.len = 0;
	job->sum = dat_sum(job->frame.data, job->frame.len);
	return NULL;
}

static void run(struct pool_job *base, unsigned int worker)
{
	struct job *job = container_of(base, struct job, job);

	job->frame.len = 0;
	job->err = repack(job, job->repacking->codecs[worker]);
}

/* A draft is a valid chunk, so on a full disk it stays one. */
static struct tcmd_error *collect(struct repacking *repacking, struct job *job)
{
	if (!job->stream)
		return NULL;
	pool_wait(repacking->pool, &job->job);

	struct dat_chunk *chunk = &take_ptr(job->stream)->chunks[job->index];

	if (job->err || !job->frame.len || repacking->no_room)
		return take_ptr(job->err);

	cleanup_error struct tcmd_error *err =
		io_pwrite(repacking->writer->fd, job->frame.data, job->frame.len, repacking->end,
			  repacking->writer->path);

	repacking->no_room = err != NULL;
	if (err)
		return NULL;
	chunk->offset = repacking->end;
	chunk->packed_bytes = (uint32_t)job->frame.len;
	chunk->sum = job->sum;
	repacking->end += job->frame.len;
	return NULL;
}

static struct tcmd_error *submit(struct repacking *repacking, const struct dat_stream *stream,
				 size_t index)
{
	struct job *job = &repacking->jobs[repacking->next_job++ % repacking->nr_jobs];

	TRY(collect(repacking, job));
	job->job.run = run;
	job->repacking = repacking;
	job->stream = stream;
	job->index = index;
	pool_submit(repacking->pool, &job->job);
	return NULL;
}

struct tcmd_error *dat_repack_drafts(struct dat_writer *writer, const struct dat_storage *storage,
				     struct dat_file *file)
{
	size_t threads = MIN(MAX(storage->threads, 1), MAX_THREADS);
	__attribute__((cleanup(repacking_deinit))) struct repacking repacking = {
		.file = file,
		.writer = writer,
		.end = writer->end,
		.nr_jobs = threads * JOBS_PER_THREAD,
	};

	for (size_t i = 0; i < threads; i++)
		TRY(dat_codec_create(storage->level, &repacking.codecs[i]));
	TRY(pool_create(threads - 1, "tcmd-repack", &repacking.pool));
	vec_for_each(stream, &file->streams)
		for (size_t i = 0; i < stream->chunk_count && !repacking.no_room; i++)
			if (!storage->has_copied_chunks ||
			    stream->chunks[i].packed_bytes >= stream->chunks[i].plain_bytes)
				TRY(submit(&repacking, stream, i));
	for (size_t i = 0; i < repacking.nr_jobs; i++)
		TRY(collect(&repacking, &repacking.jobs[i]));
	file->info.file_bytes = repacking.end;
	return NULL;
}

struct tcmd_error *dat_drop_repacked(struct dat_writer *writer)
{
	if (ftruncate(writer->fd, (off_t)writer->end) < 0)
		return error_from_errno(errno, "cannot write %s", writer->path);
	return NULL;
}
