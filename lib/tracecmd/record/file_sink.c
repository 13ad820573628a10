/* SPDX-License-Identifier: MIT */
#include "record/file_sink.h"

#include <fcntl.h>
#include <stdatomic.h>
#include <sys/stat.h>

#include "base/buf.h"
#include "base/file_kind.h"
#include "base/output_file.h"
#include "base/pool.h"
#include "record/file_names.h"
#include "record/trim.h"

/* Trimming rewrites the metadata too, so it is hurried only for this much. */
#define HURRY_TRIM_BYTES (32 * MIB)
#define MAX_RETIRED 4

/* A piece that was cut off and waits to be completed. */
struct retired {
	struct pool_job job;
	struct file_sink *sink;
	struct piece *piece;
	struct dat_meta *meta;
	unsigned long number;
	struct tcmd_error *err;
	struct retired *next;
};

struct file_sink {
	struct dat_sink sink;
	struct file_sink_opts opts;
	char *output;
	struct dat_meta *meta; /* the latest, for starting the next piece */
	_Atomic uint64_t deadline_ns;
	atomic_bool cut_requested;

	pthread_mutex_t lock; /* for appending, and for the members down to the backlog */
	struct piece *piece; /* only commit() replaces it, so commit() reads it freely */
	uint64_t packed_bytes; /* appended to this piece */
	uint64_t untrimmed_bytes; /* come since a trim was last asked for */
	atomic_bool full; /* a chunk did not fit within the size for rotation */
	bool holding; /* the piece is about to be replaced, so chunks wait in the backlog */
	bool broken; /* held chunks were lost, and later ones would hide the gap */
	struct buf backlog; /* encoded chunks, each after its size */

	unsigned int nr_retired;
	struct pool *finisher;
	struct retired *retired, **retired_end; /* oldest first */
	unsigned long first_number, last_number; /* of the pieces cut off; none if first > last */
};

static struct file_sink *of(const struct dat_sink *sink)
{
	return container_of(sink, struct file_sink, sink);
}

static const char *numbered(const struct file_sink *sink, unsigned long number, struct buf *name)
{
	buf_printf(name, "%s.%lu", sink->output, number);
	return buf_str(name);
}

static void start_age(struct file_sink *sink)
{
	if (sink->opts.rotate_ns)
		sink->deadline_ns = clock_ns(CLOCK_MONOTONIC) + sink->opts.rotate_ns;
}

static struct tcmd_error *remember(struct file_sink *sink, const struct dat_meta *meta)
{
	struct dat_meta *copy;

	TRY(dat_meta_copy(meta, &copy));
	dat_meta_destroy(sink->meta);
	sink->meta = copy;
	return NULL;
}

static struct tcmd_error *begin(struct dat_sink *base, const struct dat_meta *meta)
{
	struct file_sink *sink = of(base);

	TRY(remember(sink, meta));
	return error_wrap(piece_create(sink->output, sink->opts.temp_dir, meta, &sink->piece),
			  "cannot record to %s", sink->output);
}

/* The newest piece of an earlier run has the output's name, however that run ended. */
static struct tcmd_error *number_earlier_piece(struct file_sink *sink)
{
	cleanup_close int fd = open(sink->output, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	cleanup_buf struct buf name = {};

	if (fd < 0 || file_identify_fd(fd).kind != FILE_TRACE_DAT)
		return NULL;
	numbered(sink, sink->last_number + 1, &name);
	TRY(buf_error(&name));
	TRY(output_check(sink->output, (struct output_inputs){}));
	TRY(output_keep_for_recording(name.data, sink->opts.observer));
	TRY(file_names_move(sink->output, name.data));
	notice_info(sink->opts.observer, "the earlier %s is kept as %s", sink->output, name.data);
	sink->last_number++;
	sink->first_number++;
	return NULL;
}

struct tcmd_error *file_sink_publish(struct dat_sink *base)
{
	struct file_sink *sink = of(base);
	struct tcmd_error *err = NULL;

	if (sink->opts.is_series)
		TRY(number_earlier_piece(sink));
	if (sink->opts.temp_dir) {
		sink->piece->scratch = false;
	} else {
		TRY(output_keep_for_recording(sink->output, sink->opts.observer));
		pthread_mutex_lock(&sink->lock);
		err = piece_rename(sink->piece, sink->output);
		pthread_mutex_unlock(&sink->lock);
	}
	start_age(sink);
	return err;
}

static struct tcmd_error *add_to_backlog(struct file_sink *sink, const struct dat_packed *packed)
{
	cleanup_buf struct buf encoded = {};

	TRY(dat_packed_encode(packed, &encoded));
	if (!buf_reserve(&sink->backlog, sizeof(encoded.len) + encoded.len))
		return error_nomem();
	buf_add(&sink->backlog, &encoded.len, sizeof(encoded.len));
	buf_add(&sink->backlog, encoded.data, encoded.len);
	return NULL;
}

static bool would_overfill(const struct file_sink *sink, const struct dat_packed *packed)
{
	return sink->opts.rotate_bytes && !sink->full && sink->packed_bytes &&
	       sink->packed_bytes + packed->packed_bytes > sink->opts.rotate_bytes;
}

static struct tcmd_error *append(struct file_sink *sink, const struct dat_packed *packed)
{
	sink->packed_bytes += packed->packed_bytes;
	return dat_writer_append(sink->piece->writer, packed);
}

/* With the lock held. Stops holding, unless the backlog fills the piece. */
static struct tcmd_error *release_backlog(struct file_sink *sink)
{
	struct tcmd_error *err = NULL;

	for (size_t at = 0, bytes; !err && at < sink->backlog.len; at += sizeof(bytes) + bytes) {
		cleanup_dat_packed struct dat_packed *packed = NULL;

		memcpy(&bytes, sink->backlog.data + at, sizeof(bytes));
		err = dat_packed_decode(sink->backlog.data + at + sizeof(bytes), bytes, &packed);
		if (!err && would_overfill(sink, packed)) {
			sink->full = true;
			buf_consume(&sink->backlog, at);
			return NULL;
		}
		err = err ?: append(sink, packed);
	}
	buf_deinit(&sink->backlog);
	sink->holding = false;
	sink->broken |= err != NULL;
	return err;
}

static bool is_time_to_trim(struct file_sink *sink, const struct dat_packed *packed)
{
	uint64_t cpu_bytes = sink->opts.finish.max_cpu_bytes;

	sink->untrimmed_bytes += packed->plain_bytes;
	if (!cpu_bytes || sink->untrimmed_bytes < MAX(cpu_bytes, HURRY_TRIM_BYTES))
		return false;
	sink->untrimmed_bytes = 0;
	return true;
}

static struct tcmd_error *add_chunk(struct dat_sink *base, const struct dat_sink_chunk *chunk)
{
	struct file_sink *sink = of(base);
	struct tcmd_error *err;

	pthread_mutex_lock(&sink->lock);

	bool hurry = is_time_to_trim(sink, chunk->packed);

	if (!sink->holding && would_overfill(sink, chunk->packed)) {
		sink->full = true;
		sink->holding = true;
		hurry = true;
	}
	if (sink->broken)
		err = error_new(OTHER, "%s takes no more events after a failure", sink->output);
	else if (sink->holding)
		err = add_to_backlog(sink, chunk->packed);
	else
		err = append(sink, chunk->packed);
	pthread_mutex_unlock(&sink->lock);
	if (hurry && sink->opts.hurry)
		sink->opts.hurry(sink->opts.context);
	return err;
}

/* Completes @piece and sees that it ends up at @path. */
static struct tcmd_error *deliver(struct file_sink *sink, struct piece *piece,
				  const struct dat_meta *meta, const char *path,
				  unsigned int threads)
{
	struct piece_finish how = sink->opts.finish;

	how.storage.threads = threads;
	if (piece_is_displaced(piece))
		notice_warning(sink->opts.observer,
			       "%s was moved or removed during the recording, and is written again",
			       piece->path);

	struct tcmd_error *err = piece_complete(piece, meta, &how, sink->opts.observer);

	if (!sink->opts.temp_dir)
		return err;

	struct tcmd_error *unmoved = output_keep_for_recording(path, sink->opts.observer);

	unmoved = unmoved ?: file_names_move(piece->path, path);
	return error_first(err, error_wrap(unmoved, "the recording stays in %s", piece->path));
}

static void complete_retired(struct pool_job *job, unsigned int worker)
{
	struct retired *retired = container_of(job, struct retired, job);
	cleanup_buf struct buf name = {};
	const char *path = numbered(retired->sink, retired->number, &name);

	retired->err =
		buf_error(&name) ?: deliver(retired->sink, retired->piece, retired->meta, path, 1);
	if (!retired->err)
		notice_debug(retired->sink->opts.observer, "finished %s", path);
}

static void retired_destroy(struct retired *retired)
{
	piece_destroy(retired->piece);
	dat_meta_destroy(retired->meta);
	tcmd_error_destroy(retired->err);
	free(retired);
}
DEFINE_CLEANUP(struct retired *, retired_destroy)

/* Removes the oldest pieces, up to the one numbered @complete, that are too many. */
static void prune(struct file_sink *sink, unsigned long complete)
{
	while (sink->opts.keep && sink->first_number <= complete &&
	       sink->last_number - sink->first_number + 2 > sink->opts.keep) {
		cleanup_buf struct buf name = {};

		unlink(numbered(sink, sink->first_number++, &name));
	}
}

/* Collects the results of the pieces that are complete; with @wait, of all. */
static struct tcmd_error *collect(struct file_sink *sink, bool wait)
{
	struct tcmd_error *err = NULL;

	while (sink->retired && (wait || pool_is_done(sink->finisher, &sink->retired->job))) {
		struct retired *oldest = sink->retired;

		pool_wait(sink->finisher, &oldest->job);
		err = error_first(err, take_ptr(oldest->err));
		prune(sink, oldest->number);
		sink->retired = oldest->next;
		sink->nr_retired--;
		retired_destroy(oldest);
	}
	if (!sink->retired) {
		sink->retired_end = &sink->retired;
		prune(sink, sink->last_number);
	}
	return err;
}

/* Gives the caller the piece to itself, without making the workers wait. */
static void hold(struct file_sink *sink)
{
	pthread_mutex_lock(&sink->lock);
	sink->holding = true;
	pthread_mutex_unlock(&sink->lock);
}

/* The present piece gets its number, and @next the output's name. */
static struct tcmd_error *hand_over_name(struct file_sink *sink, struct piece *next,
					 unsigned long number)
{
	cleanup_buf struct buf name = {};

	if (sink->opts.temp_dir) {
		next->scratch = false;
		return NULL;
	}
	numbered(sink, number, &name);
	TRY(buf_error(&name));
	TRY(output_keep_for_recording(name.data, sink->opts.observer));
	TRY(piece_rename(sink->piece, name.data));
	return piece_rename(next, sink->output);
}

static struct tcmd_error *cut(struct file_sink *sink)
{
	cleanup_with(retired_destroy) struct retired *retired = calloc(1, sizeof(*retired));
	cleanup_with(piece_destroy) struct piece *next = NULL;

	if (!retired)
		return error_nomem();
	*retired = (struct retired){ .job.run = complete_retired,
				     .sink = sink,
				     .number = sink->last_number + 1 };
	TRY(dat_meta_copy(sink->meta, &retired->meta));
	TRY(piece_create(sink->output, sink->opts.temp_dir, sink->meta, &next));
	hold(sink);
	TRY(hand_over_name(sink, next, retired->number));

	pthread_mutex_lock(&sink->lock);
	dat_writer_continue(next->writer, sink->piece->writer);
	retired->piece = sink->piece;
	sink->piece = take_ptr(next);
	sink->packed_bytes = 0;
	sink->full = false;

	struct tcmd_error *err = release_backlog(sink);

	pthread_mutex_unlock(&sink->lock);
	start_age(sink);

	/* The finisher may be busy, and these events must not wait for it to be safe. */
	err = error_first(err, dat_writer_commit(retired->piece->writer, sink->meta));
	sink->last_number = retired->number;
	sink->nr_retired++;
	*sink->retired_end = retired;
	sink->retired_end = &retired->next;
	pool_submit(sink->finisher, &take_ptr(retired)->job);
	return err;
}

/* Waiting until half of the file is surplus copies each chunk about once. */
static bool wants_trimming(const struct file_sink *sink)
{
	if (!sink->opts.finish.max_cpu_bytes)
		return false;

	struct trim_balance balance =
		trim_weigh(sink->piece->writer, sink->opts.finish.max_cpu_bytes);

	return balance.surplus_bytes > balance.kept_bytes;
}

static struct tcmd_error *trim(struct file_sink *sink)
{
	cleanup_with(piece_destroy) struct piece *other = NULL;

	hold(sink);

	struct tcmd_error *err = dat_writer_commit(sink->piece->writer, NULL);

	err = err   ?:
		      piece_trimmed(sink->piece, sink->meta, sink->opts.finish.max_cpu_bytes,
				    &other);
	err = err ?: piece_rename(other, sink->piece->path);

	pthread_mutex_lock(&sink->lock);
	if (!err) {
		struct piece *replaced = sink->piece;

		sink->piece = other;
		other = replaced;
	}
	err = error_first(err, release_backlog(sink));
	pthread_mutex_unlock(&sink->lock);
	return err;
}

/* Lets the piece grow past its size, until a later cut. */
static struct tcmd_error *overfill(struct file_sink *sink)
{
	pthread_mutex_lock(&sink->lock);

	struct tcmd_error *err = release_backlog(sink);

	pthread_mutex_unlock(&sink->lock);
	return err;
}

/* While the finisher is behind, larger files are better than ever more of them waiting. */
static struct tcmd_error *cut_as_needed(struct file_sink *sink)
{
	struct tcmd_error *err = NULL;

	if (clock_ns(CLOCK_MONOTONIC) >= sink->deadline_ns) {
		sink->cut_requested = true;
		start_age(sink);
	}
	while (!err && sink->full && sink->nr_retired < MAX_RETIRED)
		err = cut(sink);
	if (!err && sink->nr_retired < MAX_RETIRED && atomic_exchange(&sink->cut_requested, false))
		err = cut(sink);
	return sink->full || err ? error_first(err, overfill(sink)) : err;
}

static struct tcmd_error *commit(struct dat_sink *base, const struct dat_meta *meta)
{
	struct file_sink *sink = of(base);
	struct tcmd_error *err = meta ? remember(sink, meta) : NULL;

	err = error_first(err, collect(sink, false));
	if (!sink->full && wants_trimming(sink))
		err = error_first(err, trim(sink));
	err = error_first(err, cut_as_needed(sink));
	return error_first(err, dat_writer_commit(sink->piece->writer, meta));
}

static struct tcmd_error *finish(struct dat_sink *base, const struct dat_meta *meta)
{
	struct file_sink *sink = of(base);
	struct tcmd_error *err = sink->holding ? remember(sink, meta) : NULL;

	while (!err && sink->holding)
		err = cut(sink) ?: collect(sink, true);
	err = error_first(err, overfill(sink));
	err = error_first(err, deliver(sink, sink->piece, meta, sink->output, available_cpus()));
	return error_first(err, collect(sink, true));
}

static void destroy(struct dat_sink *base)
{
	struct file_sink *sink = of(base);

	tcmd_error_destroy(collect(sink, true));
	pool_destroy(sink->finisher);
	piece_destroy(sink->piece);
	dat_meta_destroy(sink->meta);
	buf_deinit(&sink->backlog);
	pthread_mutex_destroy(&sink->lock);
	free(sink->output);
	free(sink);
}

static const struct dat_sink_ops file_sink_ops = {
	.begin = begin,
	.chunk = add_chunk,
	.commit = commit,
	.finish = finish,
	.destroy = destroy,
};

static struct tcmd_error *prepare(struct file_sink *sink)
{
	TRY(output_resolve_recording(sink->opts.output, &sink->output));
	sink->last_number = file_names_last_piece(sink->output);
	sink->first_number = sink->last_number + 1;
	return pool_create(1, "tcmd-finish", &sink->finisher);
}

struct tcmd_error *file_sink_create(const struct file_sink_opts *opts, struct dat_sink **ret)
{
	struct file_sink *sink = calloc(1, sizeof(*sink));

	if (!sink)
		return error_nomem();
	sink->sink.ops = &file_sink_ops;
	sink->opts = *opts;
	sink->deadline_ns = UINT64_MAX;
	sink->retired_end = &sink->retired;
	pthread_mutex_init(&sink->lock, NULL);

	struct tcmd_error *err = prepare(sink);

	if (err)
		destroy(&sink->sink);
	else
		*ret = &sink->sink;
	return err;
}

void file_sink_request_cut(struct dat_sink *sink)
{
	of(sink)->cut_requested = true;
}

struct tcmd_error *file_sink_cut_now(struct dat_sink *base, const struct dat_meta *meta,
				     const struct dat_meta *next_meta, struct buf *path)
{
	struct file_sink *sink = of(base);

	TRY(collect(sink, sink->nr_retired >= MAX_RETIRED));
	TRY(remember(sink, meta));
	TRY(cut(sink));
	numbered(sink, sink->last_number, path);
	return commit(base, next_meta);
}

struct tcmd_error *file_sink_tend(struct dat_sink *base)
{
	return collect(of(base), false);
}

unsigned long file_sink_cuts(const struct dat_sink *sink)
{
	return of(sink)->last_number;
}

uint64_t file_sink_deadline_ns(const struct dat_sink *sink)
{
	return of(sink)->deadline_ns;
}

static void count_file(const char *path, unsigned int *files, uint64_t *bytes)
{
	struct stat status;

	if (stat(path, &status))
		return;
	++*files;
	*bytes += (uint64_t)status.st_size;
}

void file_sink_totals(const struct dat_sink *base, unsigned int *files, uint64_t *bytes)
{
	const struct file_sink *sink = of(base);

	*files = 0;
	*bytes = 0;
	count_file(sink->output, files, bytes);
	for (unsigned long number = sink->first_number; number <= sink->last_number; number++) {
		cleanup_buf struct buf name = {};

		count_file(numbered(sink, number, &name), files, bytes);
	}
}
