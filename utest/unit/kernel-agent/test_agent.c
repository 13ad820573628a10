// SPDX-License-Identifier: MIT
/* The kernel agent, fed through ordinary pipes and sockets. */
#include <fcntl.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/socket.h>

#include <cmocka.h>

#include "base/io.h"
#include "base/pool.h"
#include "kernel-agent/agent.h"
#include "kernel-agent/reader.h"
#include "record/threads.h"

#define PAGE 4096
#define PATIENCE_MS 60000
#define CONSUMERS 3

/* A page starts with its source and number, where the timestamp would be. */
struct stamp {
	uint32_t source;
	uint32_t number;
};

struct rig {
	struct kagent *agent;
	size_t count;
	size_t page_bytes;
	struct kagent_source *sources;
	int *feeds;
	uint32_t *fed;
	uint32_t *seen; /* each entry is touched only while its source is held */
	atomic_uint out_of_order;
	pthread_t consumers[CONSUMERS];
};

static struct rig *rig_create(size_t count, size_t page_bytes, struct kagent_opts opts,
			      bool sockets)
{
	struct rig *rig = calloc(1, sizeof(*rig));

	*rig = (struct rig){ .count = count,
			     .page_bytes = page_bytes,
			     .sources = calloc(count, sizeof(*rig->sources)),
			     .feeds = calloc(count, sizeof(*rig->feeds)),
			     .fed = calloc(count, sizeof(*rig->fed)),
			     .seen = calloc(count, sizeof(*rig->seen)) };
	for (size_t i = 0; i < count; i++) {
		int fds[2];

		assert_int_equal(sockets ? socketpair(AF_UNIX, SOCK_STREAM, 0, fds) : pipe(fds), 0);
		rig->sources[i] = (struct kagent_source){ fds[0], page_bytes };
		rig->feeds[i] = fds[1];
	}
	opts.long_bytes = sizeof(uint64_t);
	assert_null(kagent_create(rig->sources, count, &opts, &rig->agent));
	kagent_start(rig->agent);
	return rig;
}

static void rig_destroy(struct rig *rig)
{
	assert_null(kagent_error(rig->agent));
	kagent_destroy(rig->agent);
	for (size_t i = 0; i < rig->count; i++) {
		close(rig->sources[i].fd);
		close_at_exit(&rig->feeds[i]);
	}
	free(rig->sources);
	free(rig->feeds);
	free(rig->fed);
	free(rig->seen);
	free(rig);
}

/* Writes in pieces of @piece_bytes, to split pages over a pipe's slots. */
static void feed_page(struct rig *rig, size_t source, size_t piece_bytes)
{
	struct stamp stamp = { source, rig->fed[source]++ };
	cleanup_free char *page = calloc(1, rig->page_bytes);

	memcpy(page, &stamp, sizeof(stamp));
	for (size_t at = 0; at < rig->page_bytes; at += piece_bytes)
		assert_null(io_write(rig->feeds[source], page + at,
				     MIN(piece_bytes, rig->page_bytes - at), "feed"));
}

static enum kagent_status consume_one(struct rig *rig, int timeout_ms)
{
	struct kagent_batch batch;
	enum kagent_status status = kagent_take(rig->agent, timeout_ms, &batch);

	if (status != KAGENT_BATCH)
		return status;
	for (size_t at = 0; at < batch.bytes; at += rig->page_bytes) {
		struct stamp stamp;

		memcpy(&stamp, (char *)batch.pages + at, sizeof(stamp));
		if (stamp.source != batch.source || stamp.number != rig->seen[batch.source]++)
			rig->out_of_order++;
	}
	kagent_release(rig->agent, &batch);
	return status;
}

static void *consume_all(void *rig)
{
	while (consume_one(rig, -1) == KAGENT_BATCH)
		;
	return NULL;
}

static void start_consumers(struct rig *rig)
{
	for (size_t i = 0; i < CONSUMERS; i++)
		assert_null(thread_start("consumer", consume_all, rig, &rig->consumers[i]));
}

static void join_consumers(struct rig *rig)
{
	for (size_t i = 0; i < CONSUMERS; i++)
		pthread_join(rig->consumers[i], NULL);
}

static void assert_all_arrived(struct rig *rig)
{
	assert_int_equal(rig->out_of_order, 0);
	assert_memory_equal(rig->seen, rig->fed, rig->count * sizeof(*rig->fed));
}

static void carry(struct rig *rig, unsigned int pages, size_t piece_bytes)
{
	start_consumers(rig);
	for (unsigned int page = 0; page < pages; page++) {
		for (size_t source = 0; source < rig->count; source++)
			feed_page(rig, source, piece_bytes);
		if (page % 97 == 0)
			kagent_flush(rig->agent);
	}
	kagent_stop(rig->agent);
	join_consumers(rig);
	assert_all_arrived(rig);
	rig_destroy(rig);
}

static void pages_arrive_once_and_in_order(void **state)
{
	carry(rig_create(4, PAGE, (struct kagent_opts){ .threads = 2 }, false), 1500, PAGE);
}

static void busy_polling_delivers_too(void **state)
{
	carry(rig_create(2, PAGE, (struct kagent_opts){ .busy_poll = true }, false), 50, PAGE);
}

static void pages_larger_than_a_batch_arrive_whole(void **state)
{
	carry(rig_create(2, 512 * KIB, (struct kagent_opts){}, false), 12, 512 * KIB);
}

static void fragments_from_a_socket_become_whole_pages(void **state)
{
	carry(rig_create(2, PAGE, (struct kagent_opts){}, true), 200, 300);
}

static void five_hundred_cpus_share_a_few_threads(void **state)
{
	enum {
		CPUS = 512,
		DESCRIPTORS = 4 * CPUS + 64
	};
	struct rlimit limit;
	struct thread_list before = {}, added = {};

	assert_int_equal(getrlimit(RLIMIT_NOFILE, &limit), 0);
	if (limit.rlim_max < DESCRIPTORS)
		skip();
	limit.rlim_cur = MAX(limit.rlim_cur, DESCRIPTORS);
	assert_int_equal(setrlimit(RLIMIT_NOFILE, &limit), 0);
	assert_null(thread_list_read(NULL, &before));

	struct rig *rig = rig_create(CPUS, PAGE, (struct kagent_opts){}, false);

	assert_null(thread_list_read(&before, &added));
	assert_int_equal(added.ids.count, KAGENT_MAX_THREADS);
	thread_list_deinit(&before);
	thread_list_deinit(&added);
	carry(rig, 5, PAGE);
}

static void a_short_batch_waits_for_a_flush(void **state)
{
	struct rig *rig = rig_create(2, PAGE, (struct kagent_opts){}, false);

	feed_page(rig, 1, PAGE);
	assert_int_equal(consume_one(rig, 20), KAGENT_IDLE);

	uint64_t ticket = kagent_flush(rig->agent);

	assert_false(kagent_wait_flushed(rig->agent, ticket, 20));
	assert_int_equal(consume_one(rig, -1), KAGENT_BATCH);
	assert_true(kagent_wait_flushed(rig->agent, ticket, PATIENCE_MS));
	assert_all_arrived(rig);
	rig_destroy(rig);
}

static void a_finished_flush_covers_all_earlier_pages(void **state)
{
	struct rig *rig = rig_create(3, PAGE, (struct kagent_opts){ .threads = 3 }, false);

	start_consumers(rig);
	for (unsigned int round = 0; round < 100; round++) {
		for (unsigned int page = 0; page < round; page++)
			feed_page(rig, page % 3, PAGE);
		assert_true(kagent_wait_flushed(rig->agent, kagent_flush(rig->agent), PATIENCE_MS));
		assert_all_arrived(rig);
	}
	kagent_stop(rig->agent);
	join_consumers(rig);
	rig_destroy(rig);
}

static void a_broken_source_is_reported_and_the_others_go_on(void **state)
{
	cleanup_close int directory = open("/", O_RDONLY);
	char page[PAGE] = { 0 };
	struct kagent_batch batch;
	struct kagent *agent;
	int fds[2];

	assert_int_equal(pipe(fds), 0);

	struct kagent_source sources[] = { { directory, PAGE }, { fds[0], PAGE } };

	assert_null(kagent_create(sources, 2, NULL, &agent));
	assert_null(io_write(fds[1], page, PAGE, "feed"));
	kagent_stop(agent);
	assert_int_equal(kagent_take(agent, -1, &batch), KAGENT_BATCH);
	assert_int_equal(batch.source, 1);
	kagent_release(agent, &batch);
	assert_int_equal(kagent_take(agent, -1, &batch), KAGENT_END);

	cleanup_error struct tcmd_error *error = kagent_error(agent);

	assert_int_equal(tcmd_error_errno(error), EISDIR);
	kagent_destroy(agent);
	close(fds[0]);
	close(fds[1]);
}

/* The source is a file, which is always readable, as a kernel buffer is when half full. */
static void a_stalled_consumer_bounds_the_queue_and_is_told_to_hurry(void **state)
{
	const size_t file_bytes = 24 * MIB, queue_bytes = 16 * MIB;
	cleanup_close int file = memfd_create("pages", 0);
	struct kagent_source source = { file, PAGE };
	struct kagent_batch batch;
	struct kagent *agent;

	assert_int_equal(ftruncate(file, file_bytes), 0);
	assert_null(kagent_create(&source, 1, NULL, &agent));
	kagent_start(agent);
	while (lseek(file, 0, SEEK_CUR) < (off_t)queue_bytes)
		usleep(1000);
	assert_false(kagent_wait_flushed(agent, kagent_flush(agent), 300));
	assert_int_equal(lseek(file, 0, SEEK_CUR), queue_bytes);

	size_t bytes = 0;

	for (; kagent_take(agent, -1, &batch) == KAGENT_BATCH; bytes += batch.bytes) {
		if (!bytes)
			assert_int_equal(batch.urgency, KAGENT_BEHIND);
		kagent_release(agent, &batch);
	}
	assert_int_equal(bytes, file_bytes);
	kagent_destroy(agent);
}

static void abort_frees_waiting_consumers(void **state)
{
	struct rig *rig = rig_create(2, PAGE, (struct kagent_opts){}, false);

	start_consumers(rig);
	feed_page(rig, 0, PAGE);
	kagent_abort(rig->agent);
	join_consumers(rig);
	assert_false(kagent_wait_flushed(rig->agent, kagent_flush(rig->agent), -1));
	rig_destroy(rig);
}

/* Large events leave every other page nearly empty. A mapped buffer cannot be spliced. */
static void short_pages_amid_a_buffer_do_not_end_a_flush(void **state)
{
	static uint64_t pages[9][PAGE / sizeof(uint64_t)];
	int fds[2];

	assert_int_equal(pipe2(fds, O_NONBLOCK), 0);
	for (size_t i = 0; i < 8; i++) {
		pages[i][1] = i % 2 ? PAGE - 100 : 100;
		assert_null(io_write(fds[1], pages[i], PAGE, "feed"));
	}

	struct kagent_reader reader = { .fd = fds[0],
					.page_bytes = PAGE,
					.long_bytes = sizeof(uint64_t),
					.ring_buffer = true };

	kagent_reader_begin(&reader, true);
	assert_int_equal(kagent_reader_fill(&reader, NULL, pages, sizeof(pages)).bytes, 8 * PAGE);
	close(fds[0]);
	close(fds[1]);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(pages_arrive_once_and_in_order),
		cmocka_unit_test(busy_polling_delivers_too),
		cmocka_unit_test(pages_larger_than_a_batch_arrive_whole),
		cmocka_unit_test(fragments_from_a_socket_become_whole_pages),
		cmocka_unit_test(five_hundred_cpus_share_a_few_threads),
		cmocka_unit_test(a_short_batch_waits_for_a_flush),
		cmocka_unit_test(a_finished_flush_covers_all_earlier_pages),
		cmocka_unit_test(a_broken_source_is_reported_and_the_others_go_on),
		cmocka_unit_test(a_stalled_consumer_bounds_the_queue_and_is_told_to_hurry),
		cmocka_unit_test(short_pages_amid_a_buffer_do_not_end_a_flush),
		cmocka_unit_test(abort_frees_waiting_consumers),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
