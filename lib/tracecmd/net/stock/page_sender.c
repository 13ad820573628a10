// SPDX-License-Identifier: MIT
#include "net/stock/page_sender.h"

#include <pthread.h>

#include "base/cleanup.h"
#include "net/output.h"

struct net_page_sender {
	struct net_page_sender_opts opts;
	struct dat_meta *meta;
	struct net_conn *conns;
	size_t conn_count;

	pthread_mutex_t lock;
	struct tcmd_error *failure;
	struct net_output rescue;
	struct dat_codec *codec;
};

DEFINE_CLEANUP(struct net_page_sender *, net_page_sender_destroy)

struct tcmd_error *net_page_sender_create(const struct net_page_sender_opts *opts,
					  const struct dat_meta *meta, struct net_page_sender **ret)
{
	cleanup_with(net_page_sender_destroy) struct net_page_sender *page_sender =
		calloc(1, sizeof(*page_sender));
	size_t count = meta->buffer_count * meta->cpu_count;

	if (!page_sender)
		return error_nomem();
	page_sender->opts = *opts;
	page_sender->rescue.replace = true;
	page_sender->rescue.observer = opts->observer;
	pthread_mutex_init(&page_sender->lock, NULL);
	page_sender->conns = calloc(count + 1, sizeof(*page_sender->conns));
	if (!page_sender->conns)
		return error_nomem();
	while (page_sender->conn_count < count)
		page_sender->conns[page_sender->conn_count++] =
			net_conn_closed(NULL, opts->retry_ns);
	TRY(dat_meta_copy(meta, &page_sender->meta));
	*ret = take_ptr(page_sender);
	return NULL;
}

void net_page_sender_destroy(struct net_page_sender *page_sender)
{
	if (!page_sender)
		return;
	for (size_t i = 0; i < page_sender->conn_count; i++)
		net_conn_close(&page_sender->conns[i]);
	net_output_close(&page_sender->rescue);
	tcmd_error_destroy(page_sender->failure);
	dat_codec_destroy(page_sender->codec);
	dat_meta_destroy(page_sender->meta);
	pthread_mutex_destroy(&page_sender->lock);
	free(page_sender->conns);
	free(page_sender);
}

struct net_conn *net_page_sender_conn(struct net_page_sender *page_sender, uint32_t buffer,
				      uint32_t cpu)
{
	return &page_sender->conns[(size_t)buffer * page_sender->meta->cpu_count + cpu];
}

void net_page_sender_fail(struct net_page_sender *page_sender, struct tcmd_error *why)
{
	if (!why)
		return;
	pthread_mutex_lock(&page_sender->lock);
	if (!page_sender->failure && page_sender->opts.rescue_path)
		notice_warning(page_sender->opts.observer, "%s: %s; any further events go to %s",
			       page_sender->opts.peer_name, tcmd_error_message(why),
			       page_sender->opts.rescue_path);
	page_sender->failure = error_first(page_sender->failure,
					   error_wrap(why, "%s", page_sender->opts.peer_name));
	pthread_mutex_unlock(&page_sender->lock);
}

static bool has_failed(struct net_page_sender *page_sender)
{
	pthread_mutex_lock(&page_sender->lock);

	bool failed = page_sender->failure;

	pthread_mutex_unlock(&page_sender->lock);
	return failed;
}

static struct tcmd_error *send_pages(struct net_page_sender *page_sender,
				     const struct dat_sink_chunk *chunk)
{
	struct net_conn *conn = net_page_sender_conn(page_sender, chunk->buffer, chunk->cpu);
	size_t step = page_sender->opts.datagrams ?
			      page_sender->meta->buffers[chunk->buffer].page_bytes :
			      chunk->bytes;

	for (size_t at = 0; at < chunk->bytes; at += step)
		TRY(net_conn_write(conn, (const char *)chunk->pages + at, step));
	return NULL;
}

static struct tcmd_error *rescue_pages(struct net_page_sender *page_sender,
				       const struct dat_sink_chunk *chunk)
{
	cleanup_dat_packed struct dat_packed *packed = NULL;
	const struct dat_pages pages = { .buffer = chunk->buffer,
					 .cpu = chunk->cpu,
					 .format = dat_meta_page_format(page_sender->meta,
									chunk->buffer),
					 .data = chunk->pages,
					 .size = chunk->bytes };

	if (!page_sender->opts.rescue_path)
		return tcmd_error_copy(page_sender->failure);
	if (!page_sender->rescue.path) {
		TRY(net_format(&page_sender->rescue.path, "%s", page_sender->opts.rescue_path));
		TRY(dat_codec_create(0, &page_sender->codec));
		TRY(net_output_create(&page_sender->rescue, page_sender->meta));
	}
	if (!page_sender->rescue.writer)
		return tcmd_error_copy(page_sender->failure);
	TRY(dat_pack(page_sender->codec, &pages, &packed));
	return net_output_append(&page_sender->rescue, packed);
}

struct tcmd_error *net_page_sender_chunk(struct net_page_sender *page_sender,
					 const struct dat_sink_chunk *chunk)
{
	if (!has_failed(page_sender)) {
		struct tcmd_error *failure = send_pages(page_sender, chunk);

		if (!failure)
			return NULL;
		net_page_sender_fail(page_sender, failure);
	}

	pthread_mutex_lock(&page_sender->lock);

	struct tcmd_error *err = rescue_pages(page_sender, chunk);

	pthread_mutex_unlock(&page_sender->lock);
	return err;
}

struct tcmd_error *net_page_sender_commit(struct net_page_sender *page_sender,
					  const struct dat_meta *meta)
{
	pthread_mutex_lock(&page_sender->lock);

	struct tcmd_error *err = page_sender->rescue.writer ?
					 dat_writer_commit(page_sender->rescue.writer, meta) :
					 NULL;

	pthread_mutex_unlock(&page_sender->lock);
	return err;
}

struct tcmd_error *net_page_sender_finish(struct net_page_sender *page_sender,
					  const struct dat_meta *meta)
{
	for (size_t i = 0; i < page_sender->conn_count; i++) {
		if (!page_sender->opts.datagrams && !has_failed(page_sender))
			net_page_sender_fail(page_sender, net_conn_drain(&page_sender->conns[i]));
		net_conn_close(&page_sender->conns[i]);
	}
	if (page_sender->rescue.writer) {
		TRY(net_output_finish(&page_sender->rescue, meta));
		notice_warning(page_sender->opts.observer,
			       "the %llu events that were not delivered are in %s",
			       (unsigned long long)net_output_totals(&page_sender->rescue).records,
			       page_sender->rescue.path);
		net_output_store(&page_sender->rescue, page_sender->opts.observer);
	}
	return tcmd_error_copy(page_sender->failure);
}
