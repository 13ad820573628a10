// SPDX-License-Identifier: MIT
#include "output/report/wakeups.h"

#include <inttypes.h>

static void take_state(void *context, const struct thread_state *state)
{
	struct wakeups *wakeups = context;

	if (!state_is_whole_wait(state))
		return;
	wakeups->has_wait = true;
	wakeups->is_realtime = prio_is_realtime(state->prio);
	wakeups->wait_ns = state->interval.end_ts - wakeup_queued_ts(state->wakeup);
}

struct tcmd_error *wakeups_open(struct wakeups *wakeups, struct tcmd_cursor *cursor)
{
	struct model_opts opts = { { wakeups, .state = take_state }, .stops_early = true };

	return model_create(cursor, &opts, &wakeups->model);
}

const struct model_event *wakeups_next(struct wakeups *wakeups)
{
	wakeups->has_wait = false;
	return model_next(wakeups->model);
}

static void add_latency(struct wakeup_totals *totals, uint64_t latency_ns, uint64_t ts)
{
	if (!totals->count || latency_ns < totals->min_ns) {
		totals->min_ns = latency_ns;
		totals->min_ts = ts;
	}
	if (!totals->count || latency_ns > totals->max_ns) {
		totals->max_ns = latency_ns;
		totals->max_ts = ts;
	}
	totals->count++;
	totals->sum_ns += latency_ns;
}

bool wakeups_count(struct wakeups *wakeups, uint64_t ts, uint64_t *ret_ns)
{
	if (!wakeups->has_wait)
		return false;
	*ret_ns = wakeups->wait_ns;
	add_latency(&wakeups->all, *ret_ns, ts);
	if (wakeups->is_realtime)
		add_latency(&wakeups->realtime, *ret_ns, ts);
	return true;
}

static void print_us(const char *label, uint64_t ns, struct buf *out)
{
	buf_printf(out, "%s: %" PRIu64 ".%03u usecs", label, (uint64_t)(ns / NS_PER_US),
		   (unsigned int)(ns % NS_PER_US));
}

void wakeups_print_one(uint64_t latency_ns, struct buf *out)
{
	print_us(" Latency", latency_ns, out);
}

static void print_extreme(const char *label, uint64_t ns, uint64_t ts, struct buf *out)
{
	uint64_t us = (ts + NS_PER_US / 2) / NS_PER_US;

	print_us(label, ns, out);
	buf_printf(out, " at timestamp: %" PRIu64 ".%06u\n", us / 1000000,
		   (unsigned int)(us % 1000000));
}

static void print_totals(const struct wakeup_totals *totals, struct buf *out)
{
	print_us("\nAverage wakeup latency", totals->sum_ns / totals->count, out);
	print_extreme("\nMaximum Latency", totals->max_ns, totals->max_ts, out);
	print_extreme("Minimum Latency", totals->min_ns, totals->min_ts, out);
	buf_add_char(out, '\n');
}

void wakeups_print_summary(const struct wakeups *wakeups, struct buf *out)
{
	if (wakeups->all.count)
		print_totals(&wakeups->all, out);
	if (wakeups->realtime.count) {
		buf_add_str(out, "RT task timings:\n");
		print_totals(&wakeups->realtime, out);
	}
}

void wakeups_deinit(struct wakeups *wakeups)
{
	model_destroy(wakeups->model);
}
