// SPDX-License-Identifier: MIT
#include "support/unit.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <tracereel/writer.h>

#define DEMO "utest/fixtures/demo.dat"

struct files {
	char folder[32];
	char path[64];
	struct tcmd_reader *demo;
	struct tcmd_writer *writer;
};

static int setup(void **state)
{
	struct files *f = *state = calloc(1, sizeof(*f));

	*f = (struct files){ .folder = "/tmp/writer.XXXXXX" };
	assert_non_null(mkdtemp(f->folder));
	snprintf(f->path, sizeof(f->path), "%s/out.dat", f->folder);
	assert_ok(tcmd_reader_open(DEMO, NULL, &f->demo));
	assert_ok(tcmd_writer_open(f->path, f->demo, NULL, &f->writer));
	return 0;
}

static int teardown(void **state)
{
	struct files *f = *state;

	tcmd_writer_close(f->writer);
	tcmd_reader_close(f->demo);
	unlink(f->path);
	assert_int_equal(rmdir(f->folder), 0);
	free(f);
	return 0;
}

static void a_copy_of_every_record_reads_as_the_original(void **state)
{
	struct files *f = *state;
	struct tcmd_cursor *original, *copied;
	struct tcmd_reader *copy;
	const struct tcmd_record *a;

	assert_ok(tcmd_cursor_open(f->demo, NULL, &original));
	while ((a = tcmd_cursor_next(original)))
		assert_ok(tcmd_writer_add(f->writer, a));
	assert_int_equal(access(f->path, F_OK), -1);
	assert_ok(tcmd_writer_finish(f->writer));

	assert_ok(tcmd_reader_open(f->path, NULL, &copy));
	assert_ok(tcmd_cursor_open(copy, NULL, &copied));
	assert_ok(tcmd_cursor_seek(original, 0));
	while ((a = tcmd_cursor_next(original))) {
		const struct tcmd_record *b = tcmd_cursor_next(copied);

		assert_non_null(b);
		assert_true(a->ts == b->ts && a->cpu == b->cpu && a->ordinal == b->ordinal);
		assert_int_equal(a->size, b->size);
		assert_memory_equal(a->data, b->data, a->size);
	}
	assert_null(tcmd_cursor_next(copied));
	assert_ok(tcmd_cursor_error(copied));
	tcmd_cursor_close(copied);
	tcmd_cursor_close(original);
	tcmd_reader_close(copy);
}

static void a_payload_that_cannot_be_stored_is_refused_and_harms_nothing(void **state)
{
	static const char payload[4096] = "\377\377own";
	struct files *f = *state;
	const struct tcmd_buffer *top = tcmd_reader_buffer(f->demo, 0);
	struct tcmd_verdict verdict = { .size = sizeof(verdict) };

	assert_error(tcmd_writer_add_payload(f->writer, top, 2, 1, payload, 8), INVALID,
		     "no CPU 2");
	assert_error(tcmd_writer_add_payload(f->writer, top, 0, 1, payload, 4073), INVALID,
		     "cannot hold");
	assert_ok(tcmd_writer_add_payload(f->writer, top, 1, 5, payload, 4072));
	assert_ok(tcmd_writer_add_payload(f->writer, top, 1, 6, payload, 5));
	assert_ok(tcmd_writer_finish(f->writer));
	assert_error(tcmd_writer_add_payload(f->writer, top, 1, 7, payload, 8), INVALID,
		     "finished");
	assert_ok(tcmd_verify(f->path, NULL, &verdict));
	assert_true(verdict.events == 2 && !verdict.damage);
}

static void the_input_is_never_overwritten(void **state)
{
	struct files *f = *state;
	struct tcmd_writer *writer;

	assert_error(tcmd_writer_open("./" DEMO, f->demo, NULL, &writer), INVALID, "demo.dat");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup_teardown(a_copy_of_every_record_reads_as_the_original, setup,
						teardown),
		cmocka_unit_test_setup_teardown(
			a_payload_that_cannot_be_stored_is_refused_and_harms_nothing, setup,
			teardown),
		cmocka_unit_test_setup_teardown(the_input_is_never_overwritten, setup, teardown),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
