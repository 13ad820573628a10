/* SPDX-License-Identifier: MIT */
/* Pages go through pipes, the agent and the workers to each sink, while commits run beside them. */
#include <glob.h>
#include <signal.h>
#include <stdio.h>
#include <sys/resource.h>

#include <tracereel/speculation.h>

#include "base/io.h"
#include "base/pool.h"
#include "event/catalog.h"
#include "record/file_sink.h"
#include "record/live_sink.h"
#include "record/pack_workers.h"
#include "record/speculating_sink.h"
#include "support/fixture.h"
#include "support/unit.h"

#define CPUS 4
#define EVENTS 40000
#define PAGE_BYTES 4096

struct feeder {
	struct dat_pages pages;
	int fd;
	pthread_t thread;
};

struct rig {
	struct fixture *trace;
	struct tcmd_catalog *catalog;
	struct file_sink_opts file;
	struct feeder feeders[CPUS];
	struct pack_workers_source sources[CPUS];
	uint8_t seen[EVENTS]; /* how often each event was read back */
};

static int set_up(void **state)
{
	struct rig *rig = *state = calloc(1, sizeof(*rig));

	signal(SIGPIPE, SIG_IGN);
	rig->trace = fixture_create(CPUS);
	for (unsigned int i = 0; i < EVENTS; i++)
		fixture_add_switch(rig->trace, i % CPUS, FIXTURE_START_NS + i, 1 + (int32_t)i % 7,
				   (int32_t)i);
	assert_ok(catalog_create(rig->trace->meta, &rig->catalog));
	rig->file.output = rig->trace->path;
	return 0;
}

static int tear_down(void **state)
{
	struct rig *rig = *state;

	catalog_destroy(rig->catalog);
	fixture_destroy(rig->trace);
	free(rig);
	return 0;
}

static void *feed(void *argument)
{
	struct feeder *feeder = argument;

	tcmd_error_destroy(io_write(feeder->fd, feeder->pages.data, feeder->pages.size, "pipe"));
	close(feeder->fd);
	return NULL;
}

/* Commits without pause until the pipes end. @sink has begun. Return: the first failure. */
static struct tcmd_error *pack_workers_all(struct rig *rig, struct dat_sink *sink)
{
	struct pack_workers_opts opts = { rig->sources, CPUS, rig->catalog, sink,
					  .agent.batch_bytes = 4 * (size_t)PAGE_BYTES };
	struct tcmd_error *err = NULL;
	struct pack_workers *pack_workers;

	for (uint32_t cpu = 0; cpu < CPUS; cpu++) {
		struct feeder *feeder = &rig->feeders[cpu];
		int ends[2];

		assert_int_equal(pipe(ends), 0);
		rig->sources[cpu] = (struct pack_workers_source){ .fd = ends[0], .cpu = cpu };
		*feeder = (struct feeder){ fixture_pages(rig->trace, 0, cpu), ends[1] };
		assert_ok(thread_start("feeder", feed, feeder, &feeder->thread));
	}
	assert_ok(pack_workers_create(&opts, &pack_workers));
	pack_workers_start(pack_workers);
	while (!pack_workers_wait(pack_workers, 1))
		err = error_first(
			err, sink->wants_pages ? NULL : sink->ops->commit(sink, rig->trace->meta));
	err = error_first(pack_workers_error(pack_workers), err);
	pack_workers_destroy(pack_workers);
	for (uint32_t cpu = 0; cpu < CPUS; cpu++) {
		close(rig->sources[cpu].fd);
		pthread_join(rig->feeders[cpu].thread, NULL);
	}
	return error_first(err, sink->ops->finish(sink, rig->trace->meta));
}

static struct tcmd_error *record_to_files(struct rig *rig, unsigned int *files)
{
	struct dat_sink *sink;
	uint64_t bytes;

	assert_ok(file_sink_create(&rig->file, &sink));
	assert_ok(sink->ops->begin(sink, rig->trace->meta));
	assert_ok(file_sink_publish(sink));

	struct tcmd_error *err = pack_workers_all(rig, sink);

	file_sink_totals(sink, files, &bytes);
	sink->ops->destroy(sink);
	return err;
}

static size_t read_cursor(struct rig *rig, struct tcmd_cursor *cursor)
{
	size_t count = 0;

	for (const struct tcmd_record *record; (record = tcmd_cursor_next(cursor)); count++) {
		uint64_t number = record->ts - FIXTURE_START_NS;

		assert_in_range(number, 0, EVENTS - 1);
		assert_int_equal(record->cpu, number % CPUS);
		assert_int_equal(++rig->seen[number], 1);
	}
	assert_ok(tcmd_cursor_error(cursor));
	tcmd_cursor_close(cursor);
	return count;
}

/* @piece 0 is the output itself. */
static size_t read_back(struct rig *rig, unsigned int piece)
{
	struct tcmd_reader *reader;
	struct tcmd_cursor *cursor;
	char path[128];

	snprintf(path, sizeof(path), piece ? "%s.%u" : "%s", rig->trace->path, piece);
	assert_ok(tcmd_reader_open(path, NULL, &reader));
	assert_ok(tcmd_cursor_open(reader, NULL, &cursor));

	size_t count = read_cursor(rig, cursor);

	tcmd_reader_close(reader);
	return count;
}

static void every_event_reaches_the_file_once(void **state)
{
	struct rig *rig = *state;
	unsigned int files;

	assert_ok(record_to_files(rig, &files));
	assert_int_equal(files, 1);
	assert_int_equal(read_back(rig, 0), EVENTS);
	assert_int_equal(rig->sources[0].events, EVENTS / CPUS);
}

static void rotation_divides_the_events_between_files(void **state)
{
	struct rig *rig = *state;
	unsigned int files;
	size_t count = 0;

	rig->file.rotate_bytes = 8 * KIB;
	assert_ok(record_to_files(rig, &files));
	assert_true(files > 2);
	for (unsigned int piece = 0; piece < files; piece++)
		count += read_back(rig, piece);
	assert_int_equal(count, EVENTS);
}

static void keep_leaves_the_newest_files(void **state)
{
	struct rig *rig = *state;
	unsigned int files;

	rig->file.rotate_bytes = 8 * KIB;
	rig->file.keep = 2;
	assert_ok(record_to_files(rig, &files));
	assert_int_equal(files, 2);

	/* The output itself is empty if the last cut came after the last event. */
	char pattern[128];
	glob_t kept;

	snprintf(pattern, sizeof(pattern), "%s.*", rig->trace->path);
	assert_int_equal(glob(pattern, 0, NULL, &kept), 0);
	assert_int_equal(kept.gl_pathc, 1);

	unsigned int piece = strtoul(strrchr(kept.gl_pathv[0], '.') + 1, NULL, 10);

	globfree(&kept);
	assert_true(piece > 1);
	assert_in_range(read_back(rig, piece) + read_back(rig, 0), 1, EVENTS - 1);
}

static void a_limit_keeps_the_newest_pages_of_each_cpu(void **state)
{
	struct rig *rig = *state;
	const size_t per_page = (PAGE_BYTES - 16) / 68;
	unsigned int files;

	rig->file.finish.max_cpu_bytes = 5 * PAGE_BYTES + 100;
	assert_ok(record_to_files(rig, &files));

	size_t count = read_back(rig, 0);

	assert_in_range(count, 4 * per_page * CPUS, 5 * per_page * CPUS);
	assert_null(memchr(rig->seen + EVENTS - count, 0, count));
}

static void a_full_disk_leaves_each_cpus_oldest_events(void **state)
{
	struct rig *rig = *state;
	struct rlimit before;
	unsigned int files;

	signal(SIGXFSZ, SIG_IGN);
	getrlimit(RLIMIT_FSIZE, &before);
	setrlimit(RLIMIT_FSIZE, &(struct rlimit){ 60 * KIB, before.rlim_max });

	cleanup_error struct tcmd_error *err = record_to_files(rig, &files);

	setrlimit(RLIMIT_FSIZE, &before);
	assert_non_null(err);
	assert_int_equal(tcmd_error_errno(err), EFBIG);
	assert_in_range(read_back(rig, 0), 1, EVENTS - 1);
	for (size_t i = CPUS; i < EVENTS; i++)
		assert_true(rig->seen[i] <= rig->seen[i - CPUS]);
}

static void an_unpublished_recording_leaves_the_earlier_file(void **state)
{
	struct rig *rig = *state;
	struct dat_sink *sink;

	fixture_write(rig->trace, NULL);
	assert_ok(file_sink_create(&rig->file, &sink));
	assert_ok(sink->ops->begin(sink, rig->trace->meta));
	sink->ops->destroy(sink);
	assert_int_equal(read_back(rig, 0), EVENTS);
}

struct live_run {
	struct rig *rig;
	struct dat_sink *sink;
};

static void *pack_workers_live(void *argument)
{
	struct live_run *run = argument;

	return pack_workers_all(run->rig, run->sink);
}

static void a_live_cursor_gets_every_event_once(void **state)
{
	struct live_run run = { .rig = *state };
	struct tcmd_cursor *cursor;
	pthread_t thread;
	void *err;

	assert_ok(live_sink_create(NULL, NULL, NULL, &run.sink));
	assert_ok(run.sink->ops->begin(run.sink, run.rig->trace->meta));
	assert_ok(live_sink_cursor(run.sink, NULL, &cursor));
	assert_ok(thread_start("pump", pack_workers_live, &run, &thread));
	assert_int_equal(read_cursor(run.rig, cursor), EVENTS);
	pthread_join(thread, &err);
	assert_ok(err);
	run.sink->ops->destroy(run.sink);
}

static void only_committed_speculations_reach_the_file(void **state)
{
	struct rig *rig = *state;
	struct tcmd_speculation_opts speculation = {
		.size = sizeof(speculation),
		.begin = (const char *[]){ "sched_switch:next_pid==700", NULL },
		.commit = (const char *[]){ "sched_switch:next_pid==721", NULL },
	};
	struct tcmd_recorder_opts opts = { .speculation = &speculation, .commit_ms = 1 };
	struct dat_sink *file, *sink;

	assert_ok(file_sink_create(&rig->file, &file));
	assert_ok(speculating_sink_create(&opts, file, &sink));
	assert_ok(sink->ops->begin(sink, rig->trace->meta));
	assert_ok(file_sink_publish(file));
	assert_ok(pack_workers_all(rig, sink));
	sink->ops->destroy(sink);
	assert_int_equal(read_back(rig, 0), 4);
	assert_true(rig->seen[700] && rig->seen[707] && rig->seen[714] && rig->seen[721]);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(every_event_reaches_the_file_once),
		TEST(rotation_divides_the_events_between_files),
		TEST(keep_leaves_the_newest_files),
		TEST(a_limit_keeps_the_newest_pages_of_each_cpu),
		TEST(a_full_disk_leaves_each_cpus_oldest_events),
		TEST(an_unpublished_recording_leaves_the_earlier_file),
		TEST(a_live_cursor_gets_every_event_once),
		TEST(only_committed_speculations_reach_the_file),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
