// SPDX-License-Identifier: MIT
/* A recorder's sink and a listener in one process, over loopback. */
#include <glob.h>
#include <stdio.h>

#include "base/pool.h"
#include "net/link.h"
#include "private/net.h"
#include "support/fixture.h"
#include "support/unit.h"
#include "trace-dat/write/sink.h"

#define CPUS 2
#define PATIENCE_NS (120 * NS_PER_S)

struct rig {
	struct fixture *trace;
	struct tcmd_listener *listener;
	pthread_t listening;
	unsigned int port;
	char key_path[128];
	struct tcmd_link *link;
	struct dat_sink *sink;
	struct dat_packed *packed[CPUS]; /* sent again and again */
};

static void *run_listener(void *listener)
{
	return tcmd_listener_run(listener);
}

static void start_listener(struct rig *rig)
{
	const struct tcmd_server_opts server = { .size = sizeof(server),
						 .bind = "127.0.0.1",
						 .port = rig->port,
						 .key_file =
							 *rig->key_path ? rig->key_path : NULL };
	const struct tcmd_listener_opts opts = { .size = sizeof(opts),
						 .directory = rig->trace->folder,
						 .prefix = "far",
						 .numeric = true };

	assert_ok(tcmd_listener_create(&server, &opts, &rig->listener));
	rig->port = tcmd_listener_port(rig->listener);
	assert_ok(thread_start("listener", run_listener, rig->listener, &rig->listening));
}

static void stop_listener(struct rig *rig)
{
	void *err;

	tcmd_listener_request_stop(rig->listener);
	pthread_join(rig->listening, &err);
	assert_ok(err);
	tcmd_listener_destroy(take_ptr(rig->listener));
}

static void rig_begin(struct rig *rig, uint64_t spool_bytes, uint64_t retry_ns, bool keyed)
{
	cleanup_dat_codec struct dat_codec *codec = NULL;
	char address[32];

	*rig = (struct rig){ .trace = fixture_create(CPUS) };
	fixture_add_switches(rig->trace, 1000);
	assert_ok(dat_codec_create(0, &codec));
	for (uint32_t cpu = 0; cpu < CPUS; cpu++) {
		struct dat_pages pages = fixture_pages(rig->trace, 0, cpu);

		assert_ok(dat_pack(codec, &pages, &rig->packed[cpu]));
	}
	if (keyed) {
		snprintf(rig->key_path, sizeof(rig->key_path), "%s/key", rig->trace->folder);
		assert_ok(tcmd_key_generate(rig->key_path));
	}
	start_listener(rig);
	snprintf(address, sizeof(address), "127.0.0.1:%u", rig->port);

	const struct tcmd_link_opts opts = { .size = sizeof(opts),
					     .listener = address,
					     .key_file = keyed ? rig->key_path : NULL,
					     .spool_bytes = spool_bytes,
					     .retry_ns = retry_ns };

	assert_ok(tcmd_link_create(&opts, &rig->link));
	assert_ok(net_link_open_sink(rig->link, rig->trace->path, &rig->sink));
	assert_ok(rig->sink->ops->begin(rig->sink, rig->trace->meta));
}

static void rig_end(struct rig *rig)
{
	rig->sink->ops->destroy(rig->sink);
	tcmd_link_destroy(rig->link);
	if (rig->listener)
		stop_listener(rig);
	for (uint32_t cpu = 0; cpu < CPUS; cpu++)
		dat_packed_destroy(rig->packed[cpu]);
	fixture_destroy(rig->trace);
}

/* Each chunk holds 500 events. */
static struct tcmd_error *feed(struct rig *rig, uint32_t cpu, int chunks)
{
	const struct dat_sink_chunk chunk = { .cpu = cpu, .packed = rig->packed[cpu] };

	while (chunks--)
		TRY(rig->sink->ops->chunk(rig->sink, &chunk));
	return NULL;
}

static void *feed_second_cpu(void *rig)
{
	return feed(rig, 1, 300);
}

static struct dat_totals totals_of(const struct rig *rig, const char *name)
{
	cleanup_dat_file struct dat_file *file = NULL;
	struct dat_totals totals = {};
	char pattern[128];
	glob_t found;
	size_t count;

	snprintf(pattern, sizeof(pattern), "%s/%s", rig->trace->folder, name);
	assert_int_equal(glob(pattern, 0, NULL, &found), 0);
	assert_int_equal(found.gl_pathc, 1);
	assert_ok(dat_file_open(found.gl_pathv[0], NULL, &file));
	globfree(&found);
	assert_null(dat_file_damage(file, 0));

	for (const struct dat_stream *stream = dat_file_streams(file, &count); count--; stream++) {
		for (size_t i = 0; i < stream->chunk_count; i++) {
			totals.records += stream->chunks[i].summary->records;
			totals.lost += stream->chunks[i].summary->lost;
		}
	}
	return totals;
}

static void deliver_across_restarts(bool keyed)
{
	struct rig rig;
	pthread_t feeder;
	void *err;

	rig_begin(&rig, 0, PATIENCE_NS, keyed);
	assert_ok(thread_start("feeder", feed_second_cpu, &rig, &feeder));
	for (int round = 0; round < 3; round++) {
		assert_ok(feed(&rig, 0, 100));
		assert_ok(rig.sink->ops->commit(rig.sink, rig.trace->meta));
		stop_listener(&rig);
		start_listener(&rig);
	}
	pthread_join(feeder, &err);
	assert_ok(err);
	assert_ok(rig.sink->ops->finish(rig.sink, rig.trace->meta));
	assert_int_equal(totals_of(&rig, "far.*.dat").records, 600 * 500);
	assert_int_not_equal(access(rig.trace->path, F_OK), 0);
	rig_end(&rig);
}

static void chunks_from_two_threads_arrive_once_across_restarts(void **state)
{
	deliver_across_restarts(false);
}

static void the_same_holds_under_tls(void **state)
{
#ifndef HAVE_OPENSSL
	skip();
#endif
	deliver_across_restarts(true);
}

static void what_overflows_the_spool_is_counted_in_the_file(void **state)
{
	struct rig rig;

	rig_begin(&rig, 10 * KIB, PATIENCE_NS, false);
	stop_listener(&rig);
	assert_ok(feed(&rig, 0, 100));
	start_listener(&rig);
	assert_ok(feed(&rig, 0, 10));
	assert_ok(rig.sink->ops->finish(rig.sink, rig.trace->meta));

	struct dat_totals totals = totals_of(&rig, "far.*.dat");

	assert_true(totals.lost > 0 && totals.records > 0);
	assert_int_equal(totals.records + totals.lost, 110 * 500);
	rig_end(&rig);
}

static void a_listener_that_never_returns_leaves_the_rest_here(void **state)
{
	struct rig rig;

	rig_begin(&rig, 0, 3 * NS_PER_S, false);
	stop_listener(&rig);
	assert_ok(feed(&rig, 1, 7));
	assert_error(rig.sink->ops->finish(rig.sink, rig.trace->meta), OS, "listener 127.0.0.1");
	assert_int_equal(totals_of(&rig, strrchr(rig.trace->path, '/')).records, 7 * 500);
	rig_end(&rig);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(chunks_from_two_threads_arrive_once_across_restarts),
		cmocka_unit_test(the_same_holds_under_tls),
		cmocka_unit_test(what_overflows_the_spool_is_counted_in_the_file),
		cmocka_unit_test(a_listener_that_never_returns_leaves_the_rest_here),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
