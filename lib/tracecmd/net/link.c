// SPDX-License-Identifier: MIT
#include "net/link.h"

#include "base/cleanup.h"
#include "base/opts.h"
#include "net/key_file.h"
#include "net/remote/remote.h"

/* Later arithmetic may add it to a clock. */
#define MAX_RETRY_NS (UINT64_MAX / 4)

DEFINE_CLEANUP(struct tcmd_link *, tcmd_link_destroy)

struct tcmd_error *tcmd_link_create(const struct tcmd_link_opts *given, struct tcmd_link **ret)
{
	cleanup_with(tcmd_link_destroy) struct tcmd_link *link = calloc(1, sizeof(*link));

	if (!link)
		return error_nomem();
	link->clock.fd = -1;

	struct tcmd_link_opts *opts = &link->opts;

	TRY(OPTS_LOAD(opts, given));
	if (opts->udp && (opts->key_file || opts->vsock || !opts->listener))
		return error_new(INVALID,
				 "UDP needs a listener with an IP address, and takes no key");
	opts->spool_bytes = opts->spool_bytes ?: NET_DEFAULT_SPOOL_BYTES;
	opts->retry_ns = MIN(opts->retry_ns ?: NET_DEFAULT_RETRY_NS, MAX_RETRY_NS);
	if (opts->listener) {
		TRY(net_endpoint_parse(opts->listener, opts->vsock, 0, &link->listener));
		TRY(net_format(&link->listener_name, "listener %s", take_ptr(opts->listener)));
	}
	TRY(net_key_load(take_ptr(opts->key_file), opts->observer, &link->key));
	*ret = take_ptr(link);
	return NULL;
}

void tcmd_link_destroy(struct tcmd_link *link)
{
	if (!link)
		return;
	vec_for_each(remote, &link->remotes)
		net_remote_destroy(*remote);
	vec_deinit(&link->remotes);
	net_trace_clock_close(&link->clock);
	net_key_destroy(link->key);
	free(link->listener_name);
	free(link);
}

DEFINE_CLEANUP(struct net_remote *, net_remote_destroy)

struct tcmd_error *tcmd_link_add_agent(struct tcmd_link *link, const struct tcmd_remote_opts *given)
{
	cleanup_with(net_remote_destroy) struct net_remote *remote = NULL;
	struct tcmd_remote_opts opts;

	TRY(OPTS_LOAD(&opts, given));
	if (!opts.address)
		return error_new(INVALID, "an agent needs an address");
	TRY(error_wrap(net_remote_create(link, &opts, &remote), "agent %s", opts.address));
	vec_for_each(other, &link->remotes) {
		if (str_equal((*other)->label, remote->label))
			return error_new(INVALID,
					 "two agents are named %s; --name tells them apart",
					 remote->label);
	}
	if (!vec_push(&link->remotes, remote))
		return error_nomem();
	remote = NULL;
	return NULL;
}

bool net_link_has_destination(const struct tcmd_link *link)
{
	return link && (link->listener_name || link->open_sink);
}

struct tcmd_error *net_link_open_sink(struct tcmd_link *link, const char *output,
				      struct dat_sink **ret)
{
	if (link->open_sink)
		return link->open_sink(link->context, ret);
	return net_listener_sink_create(link, output ?: "trace.dat", ret);
}

struct tcmd_error *net_link_open_clock(struct tcmd_link *link, const char *buffer_dir)
{
	if (link && link->clock.fd >= 0)
		return error_new(INVALID, "a link serves only one recording");
	return link ? net_trace_clock_open(&link->clock, buffer_dir) : NULL;
}

void net_link_close_clock(struct tcmd_link *link)
{
	if (link)
		net_trace_clock_silence(&link->clock);
}

struct tcmd_error *net_link_start(struct tcmd_link *link, const char *output, struct dat_meta *meta)
{
	if (!link)
		return NULL;
	for (uint64_t id; !dat_meta_trace_id(meta);) {
		TRY(net_random(&id, sizeof(id)));
		TRY(dat_meta_set_trace_id(meta, id));
	}
	vec_for_each(remote, &link->remotes)
		TRY(net_remote_start(*remote, output ?: "trace.dat", meta));
	return NULL;
}

struct tcmd_error *net_link_stop(struct tcmd_link *link, struct dat_meta *meta)
{
	struct tcmd_error *err = NULL;

	if (!link)
		return NULL;
	vec_for_each(remote, &link->remotes)
		latch_raise(&(*remote)->stop);
	vec_for_each(remote, &link->remotes)
		err = error_first(err, net_remote_finish(*remote, meta));
	return err;
}
