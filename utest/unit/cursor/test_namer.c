// SPDX-License-Identifier: MIT
/* Reused pids, through what only the library can do: live cursors, seeks and the writer. */
#include "support/unit.h"

#include <stdio.h>

#include <tracereel/filter.h>
#include <tracereel/writer.h>

#include "cursor/feed.h"
#include "cursor/reader.h"
#include "support/fixture.h"

#define FORK_ID 310
#define RENAME_ID 311
#define OWNERS 2000
#define PID 500

static uint64_t time_of(unsigned int owner, unsigned int step)
{
	return FIXTURE_START_NS + owner * 10000ull + step * 1000ull;
}

/* Owner N of one pid is born on CPU 0, names itself job-N, and writes that as a marker on CPU 1. */
static struct fixture *make_trace(const char *saved)
{
	struct fixture *trace = fixture_create(2);

	trace->chunk_bytes = 4096;
	fixture_define(trace, "sched", "sched_process_fork", FORK_ID,
		       "\tfield:pid_t child_pid;\toffset:8;\tsize:4;\tsigned:1;\n"
		       "\tfield:char child_comm[16];\toffset:12;\tsize:16;\tsigned:0;\n",
		       "\"\"");
	fixture_define(trace, "task", "task_rename", RENAME_ID,
		       "\tfield:pid_t pid;\toffset:8;\tsize:4;\tsigned:1;\n"
		       "\tfield:char newcomm[16];\toffset:12;\tsize:16;\tsigned:0;\n",
		       "\"\"");
	assert_ok(dat_meta_set_text(trace->meta, DAT_TEXT_CMDLINES, saved, strlen(saved)));
	for (unsigned int owner = 0; owner < OWNERS; owner++) {
		struct {
			uint8_t pid[4];
			char comm[16];
		} body = { .comm = "sh" };

		store_u32(body.pid, PID, false);
		fixture_add(trace, 0, time_of(owner, 0), FORK_ID, 100, &body, sizeof(body));
		snprintf(body.comm, sizeof(body.comm), "job-%u", owner);
		fixture_add(trace, 1, time_of(owner, 1), RENAME_ID, PID, &body, sizeof(body));
		fixture_add_marker(trace, 1, time_of(owner, 2), PID, body.comm);
	}
	return trace;
}

static const struct tcmd_record *expect_marker(struct tcmd_cursor *cursor, unsigned int owner)
{
	const struct tcmd_record *record;
	char name[16];

	do
		assert_non_null(record = tcmd_cursor_next(cursor));
	while (record->event_id != FIXTURE_MARKER_ID);
	snprintf(name, sizeof(name), "job-%u", owner);
	assert_string_equal(record->comm, name);
	assert_string_equal(tcmd_cursor_comm(cursor, record->buffer, PID), name);
	return record;
}

static void a_live_cursor_follows_each_new_owner(void **state)
{
	struct fixture *trace = make_trace("500 long-gone\n");
	struct tcmd_reader *reader;
	struct tcmd_filter *markers;

	assert_ok(reader_from_meta(trace->meta, NULL, &reader));
	assert_ok(tcmd_filter_create(&markers));
	assert_ok(tcmd_filter_add(markers, "print", false));
	for (int filtered = 0; filtered <= 1; filtered++) {
		struct tcmd_cursor_opts opts = { sizeof(opts),
						 .filter = filtered ? markers : NULL };
		struct feed_source source = {};
		struct tcmd_cursor *cursor;
		struct feed *feed;

		assert_ok(cursor_open_live(reader, &opts, &source, &cursor, &feed));
		for (uint32_t cpu = 0; cpu < 2; cpu++) {
			struct dat_pages pages = fixture_pages(trace, 0, cpu);

			assert_ok(feed_push(feed, 0, cpu, pages.data, pages.size));
		}
		feed_advance(feed, time_of(OWNERS, 0));
		for (unsigned int owner = 0; owner < OWNERS; owner++)
			expect_marker(cursor, owner);
		tcmd_cursor_close(cursor);
	}
	tcmd_filter_destroy(markers);
	tcmd_reader_close(reader);
	fixture_destroy(trace);
}

static void any_seek_finds_the_owner_of_that_time(void **state)
{
	struct fixture *trace = make_trace("500 job-1999\n");
	struct tcmd_cursor_opts opts = { sizeof(opts), .threads = 3 };
	struct tcmd_reader *reader;
	struct tcmd_cursor *cursor;
	uint64_t seed = 1;

	assert_ok(tcmd_reader_open(fixture_write(trace, NULL), NULL, &reader));
	assert_ok(tcmd_cursor_open(reader, &opts, &cursor));
	for (int i = 0; i < 100; i++) {
		unsigned int owner = i ? (unsigned int)(unit_random(&seed) % OWNERS) : OWNERS - 1;

		assert_ok(tcmd_cursor_seek(cursor, time_of(owner, 2)));
		expect_marker(cursor, owner);
	}
	assert_ok(tcmd_cursor_error(cursor));
	tcmd_cursor_close(cursor);
	tcmd_reader_close(reader);
	fixture_destroy(trace);
}

static void written_records_keep_their_names_without_the_births(void **state)
{
	struct fixture *trace = make_trace("500 job-1999\n");
	struct tcmd_reader *reader;
	struct tcmd_cursor *cursor;
	struct tcmd_writer *writer;
	char path[128];

	snprintf(path, sizeof(path), "%s/markers.dat", trace->folder);
	assert_ok(tcmd_reader_open(fixture_write(trace, NULL), NULL, &reader));
	assert_ok(tcmd_cursor_open(reader, NULL, &cursor));
	assert_ok(tcmd_writer_open(path, reader, NULL, &writer));
	for (unsigned int owner = 0; owner < OWNERS; owner++)
		assert_ok(tcmd_writer_add(writer, expect_marker(cursor, owner)));
	assert_ok(tcmd_writer_finish(writer));
	tcmd_writer_close(writer);
	tcmd_cursor_close(cursor);
	tcmd_reader_close(reader);

	assert_ok(tcmd_reader_open(path, NULL, &reader));
	assert_ok(tcmd_cursor_open(reader, NULL, &cursor));
	for (unsigned int owner = 0; owner < OWNERS; owner++)
		expect_marker(cursor, owner);
	tcmd_cursor_close(cursor);
	tcmd_reader_close(reader);
	fixture_destroy(trace);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_live_cursor_follows_each_new_owner),
		cmocka_unit_test(any_seek_finds_the_owner_of_that_time),
		cmocka_unit_test(written_records_keep_their_names_without_the_births),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
