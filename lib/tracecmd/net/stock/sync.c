// SPDX-License-Identifier: MIT
#include "net/stock/sync.h"

#include "base/pool.h"
#include "net/samples.h"

struct net_sync {
	struct net_sync_opts opts;
	struct net_conn conn;
	struct net_exchange exchange;
	net_samples *samples; /* for each guest CPU */
	struct latch stop;
	struct latch cancel;
	pthread_t thread;
	bool has_thread;
	struct tcmd_error *error;
};

DEFINE_CLEANUP(struct net_sync *, net_sync_destroy)

static struct tcmd_error *measure_all_cpus(struct net_sync *sync)
{
	for (uint32_t cpu = 0; cpu < sync->opts.guest_cpus; cpu++) {
		struct dat_shift_sample sample = {};

		TRY(net_exchange_as_host(&sync->exchange, cpu, &sample));
		if (sample.time)
			TRY(net_samples_add(&sync->samples[cpu], &sample));
	}
	return NULL;
}

static struct tcmd_error *lead(struct net_sync *sync)
{
	for (bool last = false; !last;) {
		last = latch_wait(&sync->stop, sync->opts.interval_ns ?: NET_FOREVER);
		TRY(measure_all_cpus(sync));
	}
	return net_exchange_end(&sync->exchange);
}

static void *run(void *argument)
{
	struct net_sync *sync = argument;

	sync->error = sync->opts.host ? lead(sync) : net_exchange_as_guest(&sync->exchange);
	net_conn_close(&sync->conn);
	return NULL;
}

struct tcmd_error *net_sync_start(const struct net_sync_opts *opts, struct net_conn *conn,
				  struct net_sync **ret)
{
	cleanup_with(net_sync_destroy) struct net_sync *sync = calloc(1, sizeof(*sync));

	if (!sync)
		return error_nomem();
	sync->opts = *opts;
	sync->conn = net_conn_closed(&sync->cancel, conn->idle_ns);
	net_conn_move(&sync->conn, conn);
	sync->exchange = (struct net_exchange){
		.method = opts->method, .conn = &sync->conn, .clock = opts->clock, .vm = opts->vm
	};
	sync->samples = calloc(opts->guest_cpus + 1, sizeof(*sync->samples));
	if (!sync->samples)
		return error_nomem();
	TRY(latch_open(&sync->stop));
	TRY(latch_open(&sync->cancel));
	if (opts->host)
		TRY(error_wrap(measure_all_cpus(sync), "cannot align the clocks"));
	TRY(thread_start("trace-sync", run, sync, &sync->thread));
	sync->has_thread = true;
	*ret = take_ptr(sync);
	return NULL;
}

void net_sync_stop(struct net_sync *sync)
{
	if (sync)
		latch_raise(&sync->stop);
}

struct tcmd_error *net_sync_finish(struct net_sync *sync)
{
	if (!sync || !sync->has_thread)
		return NULL;

	/* A guest waits for a host that may never end the exchanges. */
	struct timespec deadline =
		timespec_from_ns(clock_ns(CLOCK_REALTIME) + NET_STOCK_PATIENCE_NS);

	net_sync_stop(sync);
	if (pthread_timedjoin_np(sync->thread, NULL, &deadline)) {
		latch_raise(&sync->cancel);
		pthread_join(sync->thread, NULL);
	}
	sync->has_thread = false;
	return error_wrap(take_ptr(sync->error), "cannot align the clocks");
}

void net_sync_destroy(struct net_sync *sync)
{
	if (!sync)
		return;
	if (sync->has_thread)
		latch_raise(&sync->cancel);
	tcmd_error_destroy(net_sync_finish(sync));
	net_conn_close(&sync->conn);
	latch_close(&sync->stop);
	latch_close(&sync->cancel);
	for (uint32_t cpu = 0; sync->samples && cpu < sync->opts.guest_cpus; cpu++)
		vec_deinit(&sync->samples[cpu]);
	free(sync->samples);
	free(sync);
}

struct tcmd_error *net_sync_store(const struct net_sync *sync, uint64_t host_trace_id,
				  struct dat_meta *guest)
{
	return net_samples_store(sync->samples, sync->opts.guest_cpus, host_trace_id,
				 sync->opts.method == NET_SYNC_PTP, guest);
}
