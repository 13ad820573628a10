/* SPDX-License-Identifier: MIT */
#include "record/live_sink.h"

#include <pthread.h>
#include <stdio.h>

#include "base/cleanup.h"
#include "base/io.h"
#include "cursor/reader.h"
#include "cursor/source.h"
#include "event/catalog.h"
#include "event/identities.h"
#include "event/tasks.h"
#include "trace-dat/meta/meta.h"
#include "tracefs/pids.h"

struct live_sink {
	struct dat_sink sink;
	const struct tcmd_observer *observer;
	void (*closed)(void *context);
	void *context;
	struct dat_meta *meta;
	struct tcmd_reader *reader;
	bool proc_has_kernel_pids;

	pthread_rwlock_t feed_lock; /* read-held while the next two are used */
	struct tcmd_cursor *cursor;
	struct feed *feed;

	pthread_mutex_t names_lock;
	struct task_table *names; /* those that the kernel has saved since the beginning */
};

static struct live_sink *of(const struct dat_sink *sink)
{
	return container_of(sink, struct live_sink, sink);
}

static struct tcmd_error *begin(struct dat_sink *base, const struct dat_meta *meta)
{
	struct live_sink *sink = of(base);
	struct tcmd_reader_opts opts = { .size = sizeof(opts), .observer = sink->observer };

	TRY(dat_meta_copy(meta, &sink->meta));
	/* What the kernel saved before the start names the command after us, who forked it. */
	TRY(dat_meta_set_text(sink->meta, DAT_TEXT_CMDLINES, "", 0));
	TRY(tasks_create(NULL, &sink->names));
	TRY(reader_from_meta(sink->meta, &opts, &sink->reader));

	struct identities *identities = catalog_identities(sink->reader->catalog);

	if (!identities)
		return error_nomem();
	identities_make_live(identities);
	return NULL;
}

static struct tcmd_error *add_chunk(struct dat_sink *base, const struct dat_sink_chunk *chunk)
{
	struct live_sink *sink = of(base);
	struct tcmd_error *err = NULL;

	pthread_rwlock_rdlock(&sink->feed_lock);
	if (sink->feed)
		err = feed_push(sink->feed, chunk->buffer, chunk->cpu, chunk->pages, chunk->bytes);
	pthread_rwlock_unlock(&sink->feed_lock);
	return err;
}

static struct tcmd_error *learn(struct live_sink *sink, const struct dat_meta *meta)
{
	struct task_table *names;
	struct dat_span text;

	TRY(dat_meta_text(meta, DAT_TEXT_CMDLINES, &text));
	TRY(tasks_create(NULL, &names));
	tasks_add_saved(names, text.data, text.size);
	pthread_mutex_lock(&sink->names_lock);
	tasks_destroy(sink->names);
	sink->names = names;
	pthread_mutex_unlock(&sink->names_lock);
	return catalog_update(tcmd_reader_catalog(sink->reader), meta);
}

static struct tcmd_error *commit(struct dat_sink *base, const struct dat_meta *meta)
{
	struct live_sink *sink = of(base);
	struct tcmd_error *err = meta ? learn(sink, meta) : NULL;

	pthread_rwlock_rdlock(&sink->feed_lock);
	if (sink->feed)
		feed_end_round(sink->feed);
	pthread_rwlock_unlock(&sink->feed_lock);
	return err;
}

static struct tcmd_error *finish(struct dat_sink *base, const struct dat_meta *meta)
{
	struct live_sink *sink = of(base);
	struct tcmd_error *err = learn(sink, meta);

	pthread_rwlock_rdlock(&sink->feed_lock);
	if (sink->feed)
		feed_end(sink->feed, NULL);
	pthread_rwlock_unlock(&sink->feed_lock);
	return err;
}

static void destroy(struct dat_sink *base)
{
	struct live_sink *sink = of(base);

	tcmd_reader_close(sink->reader);
	dat_meta_destroy(sink->meta);
	tasks_destroy(sink->names);
	pthread_mutex_destroy(&sink->names_lock);
	pthread_rwlock_destroy(&sink->feed_lock);
	free(sink);
}

static const struct dat_sink_ops live_sink_ops = {
	.begin = begin,
	.chunk = add_chunk,
	.commit = commit,
	.finish = finish,
	.destroy = destroy,
};

struct tcmd_error *live_sink_create(const struct tcmd_observer *observer,
				    void (*closed)(void *context), void *context,
				    struct dat_sink **ret)
{
	struct live_sink *sink = malloc(sizeof(*sink));

	if (!sink)
		return error_nomem();
	*sink = (struct live_sink){
		.sink = { .ops = &live_sink_ops, .wants_pages = true },
		.observer = observer,
		.closed = closed,
		.context = context,
		.proc_has_kernel_pids = !pids_need_translation(),
	};
	pthread_rwlock_init(&sink->feed_lock, NULL);
	pthread_mutex_init(&sink->names_lock, NULL);
	*ret = &sink->sink;
	return NULL;
}

struct tcmd_reader *live_sink_reader(const struct dat_sink *sink)
{
	return of(sink)->reader;
}

static bool find_running_comm(int32_t pid, char *comm, size_t comm_bytes)
{
	cleanup_buf struct buf text = {};
	char path[32];

	snprintf(path, sizeof(path), "/proc/%d/comm", pid);

	cleanup_error struct tcmd_error *err = io_read_file(path, KIB, &text);

	if (err || !text.len)
		return false;
	snprintf(comm, comm_bytes, "%.*s", (int)text.len - 1, text.data);
	return true;
}

static bool find_comm(void *context, int32_t pid, char *comm, size_t comm_bytes)
{
	struct live_sink *sink = context;

	if (sink->proc_has_kernel_pids && find_running_comm(pid, comm, comm_bytes))
		return true;
	pthread_mutex_lock(&sink->names_lock);

	const struct task_name *name = tasks_find(sink->names, pid);

	if (name)
		snprintf(comm, comm_bytes, "%s", name->text);
	pthread_mutex_unlock(&sink->names_lock);
	return name;
}

static void release(void *context)
{
	struct live_sink *sink = context;

	if (sink->closed)
		sink->closed(sink->context);
	pthread_rwlock_wrlock(&sink->feed_lock);
	sink->cursor = NULL;
	sink->feed = NULL;
	pthread_rwlock_unlock(&sink->feed_lock);
}

struct tcmd_error *live_sink_cursor(struct dat_sink *base, const struct tcmd_cursor_opts *opts,
				    struct tcmd_cursor **ret)
{
	struct live_sink *sink = of(base);
	struct feed_source source = { .context = sink, .find_comm = find_comm, .release = release };

	if (sink->cursor)
		return error_new(INVALID, "a recorder has only one cursor");
	TRY(cursor_open_live(sink->reader, opts, &source, &sink->cursor, &sink->feed));
	*ret = sink->cursor;
	return NULL;
}

void live_sink_abandon(struct dat_sink *base)
{
	struct live_sink *sink = of(base);

	pthread_rwlock_rdlock(&sink->feed_lock);
	if (sink->cursor)
		tcmd_cursor_stop(sink->cursor);
	pthread_rwlock_unlock(&sink->feed_lock);
}
