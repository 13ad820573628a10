// SPDX-License-Identifier: MIT
#include "net/stock/outlet.h"

#include <pthread.h>

#include "base/cleanup.h"
#include "net/output.h"

struct net_outlet {
	struct net_outlet_opts opts;
	struct dat_meta *meta;
	struct net_conn *conns;
	size_t conn_count;

	pthread_mutex_t lock;
	struct tcmd_error *failure;
	struct net_output rescue;
	struct dat_codec *codec;
};

DEFINE_CLEANUP(struct net_outlet *, net_outlet_destroy)

struct tcmd_error *net_outlet_create(const struct net_outlet_opts *opts,
				     const struct dat_meta *meta, struct net_outlet **ret)
{
	cleanup_with(net_outlet_destroy) struct net_outlet *outlet = calloc(1, sizeof(*outlet));
	size_t count = meta->buffer_count * meta->cpu_count;

	if (!outlet)
		return error_nomem();
	outlet->opts = *opts;
	outlet->rescue.replace = true;
	pthread_mutex_init(&outlet->lock, NULL);
	outlet->conns = calloc(count + 1, sizeof(*outlet->conns));
	if (!outlet->conns)
		return error_nomem();
	while (outlet->conn_count < count)
		outlet->conns[outlet->conn_count++] = net_conn_closed(NULL, opts->retry_ns);
	TRY(dat_meta_copy(meta, &outlet->meta));
	*ret = take_ptr(outlet);
	return NULL;
}

void net_outlet_destroy(struct net_outlet *outlet)
{
	if (!outlet)
		return;
	for (size_t i = 0; i < outlet->conn_count; i++)
		net_conn_close(&outlet->conns[i]);
	net_output_close(&outlet->rescue);
	tcmd_error_destroy(outlet->failure);
	dat_codec_destroy(outlet->codec);
	dat_meta_destroy(outlet->meta);
	pthread_mutex_destroy(&outlet->lock);
	free(outlet->conns);
	free(outlet);
}

struct net_conn *net_outlet_conn(struct net_outlet *outlet, uint32_t buffer, uint32_t cpu)
{
	return &outlet->conns[(size_t)buffer * outlet->meta->cpu_count + cpu];
}

void net_outlet_fail(struct net_outlet *outlet, struct tcmd_error *why)
{
	if (!why)
		return;
	pthread_mutex_lock(&outlet->lock);
	if (!outlet->failure && outlet->opts.rescue_path)
		notice_warning(outlet->opts.observer, "%s: %s; any further events go to %s",
			       outlet->opts.peer_name, tcmd_error_message(why),
			       outlet->opts.rescue_path);
	outlet->failure =
		error_first(outlet->failure, error_wrap(why, "%s", outlet->opts.peer_name));
	pthread_mutex_unlock(&outlet->lock);
}

static bool has_failed(struct net_outlet *outlet)
{
	pthread_mutex_lock(&outlet->lock);

	bool failed = outlet->failure;

	pthread_mutex_unlock(&outlet->lock);
	return failed;
}

static struct tcmd_error *send_pages(struct net_outlet *outlet, const struct dat_sink_chunk *chunk)
{
	struct net_conn *conn = net_outlet_conn(outlet, chunk->buffer, chunk->cpu);
	size_t step = outlet->opts.datagrams ? outlet->meta->buffers[chunk->buffer].page_bytes :
					       chunk->bytes;

	for (size_t at = 0; at < chunk->bytes; at += step)
		TRY(net_conn_write(conn, (const char *)chunk->pages + at, step));
	return NULL;
}

static struct tcmd_error *rescue_pages(struct net_outlet *outlet,
				       const struct dat_sink_chunk *chunk)
{
	cleanup_dat_packed struct dat_packed *packed = NULL;
	const struct dat_pages pages = { .buffer = chunk->buffer,
					 .cpu = chunk->cpu,
					 .format =
						 dat_meta_page_format(outlet->meta, chunk->buffer),
					 .data = chunk->pages,
					 .size = chunk->bytes };

	if (!outlet->opts.rescue_path)
		return tcmd_error_copy(outlet->failure);
	if (!outlet->rescue.path) {
		TRY(net_format(&outlet->rescue.path, "%s", outlet->opts.rescue_path));
		TRY(dat_codec_create(0, &outlet->codec));
		TRY(net_output_create(&outlet->rescue, outlet->meta));
	}
	if (!outlet->rescue.writer)
		return tcmd_error_copy(outlet->failure);
	TRY(dat_pack(outlet->codec, &pages, &packed));
	return net_output_append(&outlet->rescue, packed);
}

struct tcmd_error *net_outlet_chunk(struct net_outlet *outlet, const struct dat_sink_chunk *chunk)
{
	if (!has_failed(outlet)) {
		struct tcmd_error *failure = send_pages(outlet, chunk);

		if (!failure)
			return NULL;
		net_outlet_fail(outlet, failure);
	}

	pthread_mutex_lock(&outlet->lock);

	struct tcmd_error *err = rescue_pages(outlet, chunk);

	pthread_mutex_unlock(&outlet->lock);
	return err;
}

struct tcmd_error *net_outlet_commit(struct net_outlet *outlet, const struct dat_meta *meta)
{
	pthread_mutex_lock(&outlet->lock);

	struct tcmd_error *err =
		outlet->rescue.writer ? dat_writer_commit(outlet->rescue.writer, meta) : NULL;

	pthread_mutex_unlock(&outlet->lock);
	return err;
}

struct tcmd_error *net_outlet_finish(struct net_outlet *outlet, const struct dat_meta *meta)
{
	for (size_t i = 0; i < outlet->conn_count; i++) {
		if (!outlet->opts.datagrams && !has_failed(outlet))
			net_outlet_fail(outlet, net_conn_drain(&outlet->conns[i]));
		net_conn_close(&outlet->conns[i]);
	}
	if (outlet->rescue.writer) {
		TRY(net_output_finish(&outlet->rescue, meta));
		notice_warning(outlet->opts.observer,
			       "the %llu events that were not delivered are in %s",
			       (unsigned long long)net_output_totals(&outlet->rescue).records,
			       outlet->rescue.path);
		net_output_store(&outlet->rescue, outlet->opts.observer);
	}
	return tcmd_error_copy(outlet->failure);
}
