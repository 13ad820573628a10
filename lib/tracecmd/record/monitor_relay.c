/* SPDX-License-Identifier: MIT */
#include "record/monitor_relay.h"

#include <pthread.h>

#include "base/error.h"
#include "record/live_sink.h"

#define DEFAULT_MAX_NAMES 50000
#define DEFAULT_OVERLAP_NS (10 * NS_PER_S)

struct listener {
	struct dat_sink *live;
	struct tcmd_cursor *cursor;
	struct monitor *monitor;
};

struct monitor_relay {
	struct monitor_relay_opts opts;
	/*
	 * Read-held while pages are given to the listeners. That may wait for them to be read, so
	 * their reader never waits for the lock, and leaves a change to a later round.
	 */
	pthread_rwlock_t lock;
	struct listener *current, *next;
	uint64_t next_since_ts;
};

static void listener_destroy(struct listener *listener)
{
	if (!listener)
		return;
	monitor_destroy(listener->monitor);
	tcmd_cursor_close(listener->cursor);
	if (listener->live)
		listener->live->ops->destroy(listener->live);
	free(listener);
}

DEFINE_CLEANUP(struct listener *, listener_destroy)
DEFINE_CLEANUP(struct monitor_relay *, monitor_relay_destroy)

static struct tcmd_error *listener_create(const struct monitor_relay_opts *opts,
					  const struct dat_meta *meta, struct listener **ret)
{
	struct tcmd_cursor_opts cursor = { .size = sizeof(cursor), .threads = 1, .gaps = true };
	cleanup_with(listener_destroy) struct listener *listener = calloc(1, sizeof(*listener));

	if (!listener)
		return error_nomem();
	TRY(live_sink_create(opts->observer, NULL, NULL, &listener->live));
	TRY(listener->live->ops->begin(listener->live, meta));
	TRY(live_sink_cursor(listener->live, &cursor, &listener->cursor));
	TRY(monitor_create(listener->cursor, opts->conditions, &listener->monitor));
	*ret = take_ptr(listener);
	return NULL;
}

struct tcmd_error *monitor_relay_create(const struct monitor_relay_opts *opts,
					const struct dat_meta *meta, struct monitor_relay **ret)
{
	cleanup_with(monitor_relay_destroy) struct monitor_relay *relay = calloc(1, sizeof(*relay));

	if (!relay)
		return error_nomem();
	pthread_rwlock_init(&relay->lock, NULL);
	relay->opts = *opts;
	relay->opts.max_names = opts->max_names ?: DEFAULT_MAX_NAMES;
	relay->opts.overlap_ns = opts->overlap_ns ?: DEFAULT_OVERLAP_NS;
	vec_for_each(condition, &opts->conditions->all)
		relay->opts.overlap_ns = MAX(relay->opts.overlap_ns, 2 * condition->limit_ns);
	TRY(listener_create(opts, meta, &relay->current));
	*ret = take_ptr(relay);
	return NULL;
}

void monitor_relay_destroy(struct monitor_relay *relay)
{
	if (!relay)
		return;
	listener_destroy(relay->current);
	listener_destroy(relay->next);
	pthread_rwlock_destroy(&relay->lock);
	free(relay);
}

struct tcmd_error *monitor_relay_add(struct monitor_relay *relay,
				     const struct dat_sink_chunk *chunk)
{
	pthread_rwlock_rdlock(&relay->lock);

	struct dat_sink *live = relay->current->live;
	struct tcmd_error *err = live->ops->chunk(live, chunk);

	if (!err && relay->next)
		err = relay->next->live->ops->chunk(relay->next->live, chunk);
	pthread_rwlock_unlock(&relay->lock);
	return err;
}

static struct tcmd_error *start_next(struct monitor_relay *relay, const struct dat_meta *meta)
{
	cleanup_with(listener_destroy) struct listener *next = NULL;

	TRY(listener_create(&relay->opts, meta, &next));
	if (pthread_rwlock_trywrlock(&relay->lock))
		return NULL;
	relay->next = take_ptr(next);
	pthread_rwlock_unlock(&relay->lock);
	relay->next_since_ts = monitor_relay_progress(relay).ts;
	return NULL;
}

/* Both have read the same records, so none is judged twice or not at all. */
static void hand_over(struct monitor_relay *relay)
{
	struct listener *old = relay->current;

	if (pthread_rwlock_trywrlock(&relay->lock))
		return;
	relay->current = take_ptr(relay->next);
	pthread_rwlock_unlock(&relay->lock);
	listener_destroy(old);
}

static struct tcmd_error *read_round(struct monitor_relay *relay, const struct dat_meta *meta,
				     uint64_t deadline_ns, struct breaches *breaches)
{
	TRY(monitor_read(relay->current->monitor,
			 (struct monitor_limits){ UINT64_MAX, deadline_ns }, breaches));

	struct monitor_progress progress = monitor_relay_progress(relay);

	if (!relay->next)
		return progress.names > relay->opts.max_names ? start_next(relay, meta) : NULL;
	TRY(monitor_read(relay->next->monitor, (struct monitor_limits){ progress.ts, UINT64_MAX },
			 NULL));
	if (!progress.is_behind && monitor_progress(relay->next->monitor).ts == progress.ts &&
	    progress.ts - relay->next_since_ts >= relay->opts.overlap_ns)
		hand_over(relay);
	return NULL;
}

struct tcmd_error *monitor_relay_commit(struct monitor_relay *relay, const struct dat_meta *meta)
{
	struct dat_sink *live = relay->current->live;
	struct tcmd_error *err = live->ops->commit(live, meta);

	return relay->next ? error_first(err, live->ops->commit(relay->next->live, meta)) : err;
}

struct tcmd_error *monitor_relay_read(struct monitor_relay *relay, const struct dat_meta *meta,
				      uint64_t deadline_ns, struct breaches *breaches)
{
	struct tcmd_error *err = read_round(relay, meta, deadline_ns, breaches);

	/* Otherwise the workers would wait for room for ever. */
	if (err)
		live_sink_abandon(relay->current->live);
	if (err && relay->next)
		live_sink_abandon(relay->next->live);
	return err;
}

struct tcmd_error *monitor_relay_finish(struct monitor_relay *relay, const struct dat_meta *meta,
					struct breaches *breaches)
{
	struct listener *current = relay->current;

	TRY(current->live->ops->finish(current->live, meta));
	return monitor_read(current->monitor, (struct monitor_limits){ UINT64_MAX, UINT64_MAX },
			    breaches);
}

struct monitor_progress monitor_relay_progress(const struct monitor_relay *relay)
{
	return monitor_progress(relay->current->monitor);
}

struct tcmd_reader *monitor_relay_reader(const struct monitor_relay *relay)
{
	return live_sink_reader(relay->current->live);
}
