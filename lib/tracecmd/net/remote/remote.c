// SPDX-License-Identifier: MIT
#include "net/remote/remote.h"

#include <arpa/inet.h>
#include <stdio.h>

#include "base/pool.h"
#include "net/key_file.h"
#include "net/stock/prefix.h"
#include "net/vm/fifos.h"
#include "tracefs/plan.h"

#define AGENT_PORT 823

DEFINE_CLEANUP(struct net_remote *, net_remote_destroy)

static bool is_ip_address(const char *host)
{
	struct in_addr address;

	return strchr(host, ':') || inet_pton(AF_INET, host, &address) == 1;
}

/* A name is a guest's if one of that name is running, and otherwise a host's. */
static struct tcmd_error *locate(struct net_remote *remote, const char *address)
{
	struct net_endpoint *endpoint = &remote->endpoint;
	const char *at_sign = strrchr(address, '@');
	const char *place = at_sign ? at_sign + 1 : address;
	bool by_cid = at_sign || (*place && strchr(":", place[strspn(place, "0123456789")]) &&
				  strchr(place, ':') == strrchr(place, ':'));
	uint32_t cid = 0;

	TRY(net_endpoint_parse(place, by_cid, AGENT_PORT, endpoint));
	if (by_cid && !net_parse_number(endpoint->host, UINT32_MAX, &cid))
		return error_new(INVALID, "'%s' is not a vsock CID", endpoint->host);
	if (!remote->proxy && (by_cid || !is_ip_address(endpoint->host)))
		remote->vm = net_vm_find(by_cid ? NULL : endpoint->host, cid);

	if (at_sign && at_sign != address)
		TRY(net_format(&remote->label, "%.*s", (int)(at_sign - address), address));
	else
		TRY(net_format(&remote->label, "%s",
			       *remote->vm.name ? remote->vm.name : endpoint->host));
	if (remote->vm.pid) {
		snprintf(endpoint->host, sizeof(endpoint->host), "%u", remote->vm.cid);
		endpoint->vsock = true;
	}
	return NULL;
}

/* Saying no here spares starting anything for an agent that would refuse. */
static struct tcmd_error *spell_plan(struct net_remote *remote, const struct tcmd_remote_opts *opts)
{
	cleanup_with(tcmd_plan_destroy) struct tcmd_plan *check = NULL;

	if (opts->plan)
		TRY(plan_to_words(opts->plan, &remote->words));
	TRY(tcmd_plan_create(&check));
	TRY(plan_add_remote_words(check, remote->words.count,
				  (const char *const *)remote->words.at));
	return opts->date ? names_add(&remote->words, "--date") : NULL;
}

struct tcmd_error *net_remote_create(const struct tcmd_link *link,
				     const struct tcmd_remote_opts *opts, struct net_remote **ret)
{
	cleanup_with(net_remote_destroy) struct net_remote *remote = calloc(1, sizeof(*remote));

	if (!remote)
		return error_nomem();
	remote->link = link;
	remote->proxy = opts->proxy;
	remote->output.replace = true;
	remote->output.observer = link->opts.observer;
	remote->conn = net_conn_closed(&remote->cancel, NET_STOCK_PATIENCE_NS);
	TRY(locate(remote, opts->address));
	if (opts->name) {
		free(take_ptr(remote->label));
		TRY(net_format(&remote->label, "%s", opts->name));
	}
	if (!*remote->label || strchr(remote->label, '/'))
		return error_new(INVALID, "'%s' cannot be part of a file name", remote->label);
	if (opts->proxy && (link->key || !remote->endpoint.vsock))
		return error_new(INVALID, "a proxy is reached by its vsock CID, and takes no key");
	TRY(spell_plan(remote, opts));
	TRY(latch_open(&remote->started));
	TRY(latch_open(&remote->stop));
	TRY(latch_open(&remote->ended));
	TRY(latch_open(&remote->cancel));
	*ret = take_ptr(remote);
	return NULL;
}

void net_remote_destroy(struct net_remote *remote)
{
	if (!remote)
		return;
	if (remote->has_thread) {
		latch_raise(&remote->cancel);
		pthread_join(remote->thread, NULL);
	}
	net_sync_destroy(remote->sync);
	net_intake_destroy(remote->intake);
	net_conn_close(&remote->conn);
	net_output_close(&remote->output);
	vec_for_each(fd, &remote->fifos)
		close_at_exit(fd);
	vec_deinit(&remote->fifos);
	latch_close(&remote->started);
	latch_close(&remote->stop);
	latch_close(&remote->ended);
	latch_close(&remote->cancel);
	net_trace_req_deinit(&remote->request);
	tcmd_error_destroy(remote->error);
	buf_deinit(&remote->prefix);
	buf_deinit(&remote->own_options);
	names_free(&remote->words);
	free(remote->label);
	free(remote);
}

static struct tcmd_error *open_fifos(struct net_remote *remote)
{
	for (int fd; (fd = net_fifo_open_on_host(*remote->vm.name ? remote->vm.name : remote->label,
						 remote->fifos.count)) >= 0;) {
		if (!vec_push(&remote->fifos, fd)) {
			close(fd);
			return error_nomem();
		}
	}
	return NULL;
}

static struct tcmd_error *list_words(struct net_remote *remote, const char *clock)
{
	struct net_trace_req *request = &remote->request;

	if (!names_has(&remote->words, "-C") &&
	    (!vec_push(&request->words, "-C") || !vec_push(&request->words, clock)))
		return error_nomem();
	names_each(word, &remote->words) {
		if (!vec_push(&request->words, word))
			return error_nomem();
	}
	return NULL;
}

/* FIFOs, KVM's clock and the proxy exist only in stock's protocol, and keys only in ours. */
static struct tcmd_error *prepare_request(struct net_remote *remote, const struct dat_meta *meta)
{
	const struct tcmd_link *link = remote->link;
	struct net_trace_req *request = &remote->request;
	const char *clock = link->clock.name;
	bool plain_vsock = remote->endpoint.vsock && !link->key;
	struct dat_shift_sample sample;

	if (plain_vsock && !link->opts.no_fifos && !remote->proxy)
		TRY(open_fifos(remote));
	request->trace_id = dat_meta_trace_id(meta);
	request->fifos = remote->fifos.count;
	request->proxy = remote->proxy;
	request->proxy_cpus = meta->cpu_count;
	request->offers_ptp = link->opts.sync_interval_ms >= 0;
	request->offers_kvm = request->offers_ptp && plain_vsock && str_equal(clock, "x86-tsc") &&
			      (remote->proxy || net_vm_read_tsc(&remote->vm, 0, &sample));
	request->native = !request->fifos && !request->offers_kvm && !request->proxy;
	request->sync_interval_ms = MAX(link->opts.sync_interval_ms, 0);
	TRY(net_random(request->token, sizeof(request->token)));
	return list_words(remote, clock);
}

static struct tcmd_error *name_file(struct net_remote *remote, const char *output)
{
	const char *base = strrchr(output, '/') ?: output;
	const char *suffix = strrchr(base, '.') ?: base + strlen(base);

	return net_format(&remote->output.path, "%.*s-%s%s", (int)(suffix - output), output,
			  remote->label, suffix);
}

static void *run(void *argument)
{
	struct net_remote *remote = argument;
	const struct tcmd_observer *observer = remote->link->opts.observer;

	remote->error = remote->response.native ? net_remote_native_run(remote) :
						  net_remote_stock_run(remote);
	if (latch_is_raised(&remote->started) && !latch_is_raised(&remote->stop) &&
	    !latch_is_raised(&remote->cancel))
		notice_warning(observer, "agent %s has stopped early: %s", remote->label,
			       remote->error ? tcmd_error_message(remote->error) :
					       "it was told to");
	net_conn_close(&remote->conn);
	latch_raise(&remote->ended);
	return NULL;
}

static struct tcmd_error *join(struct net_remote *remote)
{
	pthread_join(remote->thread, NULL);
	remote->has_thread = false;
	return take_ptr(remote->error);
}

static struct tcmd_error *start(struct net_remote *remote, const char *output,
				struct dat_meta *meta)
{
	cleanup_ports struct net_ports ports = {};
	struct pollfd outcomes[] = { latch_pollfd(&remote->started), latch_pollfd(&remote->ended) };

	remote->tsc2nsec = dat_meta_tsc2nsec(meta);
	TRY(name_file(remote, output));
	TRY(prepare_request(remote, meta));
	TRY(net_remote_call(remote, &ports));
	if (!remote->response.native)
		TRY(net_remote_stock_start(remote, &ports));
	TRY(thread_start("trace-remote", run, remote, &remote->thread));
	remote->has_thread = true;

	if (!net_poll(outcomes, ARRAY_SIZE(outcomes), net_deadline(NET_STOCK_PATIENCE_NS)))
		return error_from_errno(ETIMEDOUT, "it did not start tracing");
	if (!latch_is_raised(&remote->started))
		return join(remote) ?: error_new(PROTOCOL, "it did not start tracing");
	if (remote->proxy)
		return NULL;
	return net_vm_describe(&remote->vm, remote->label, remote->response.trace_id,
			       remote->response.cpus, meta);
}

struct tcmd_error *net_remote_start(struct net_remote *remote, const char *output,
				    struct dat_meta *meta)
{
	return error_wrap(start(remote, output, meta), "agent %s", remote->label);
}

struct tcmd_error *net_remote_finish(struct net_remote *remote, struct dat_meta *meta)
{
	if (!remote->has_thread)
		return NULL;

	struct tcmd_error *err = join(remote);
	struct dat_totals totals = net_output_totals(&remote->output);
	struct bytes options = bytes_over(remote->own_options.data, remote->own_options.len,
					  meta->big_endian, "the proxy's options");
	bool lossy = totals.lost || totals.uncounted_marks;

	/* A file with nothing in it must not push an earlier one aside. */
	if (!remote->output.waiting_path)
		observer_notice(remote->link->opts.observer,
				err || lossy ? TCMD_NOTICE_WARNING : TCMD_NOTICE_INFO,
				"%s: %llu events, %s%llu lost%s", remote->output.path,
				(unsigned long long)totals.records,
				totals.uncounted_marks ? "more than " : "",
				(unsigned long long)totals.lost, err ? ", cut short" : "");
	return error_wrap(err ?: net_options_parse(&options, meta), "agent %s", remote->label);
}
