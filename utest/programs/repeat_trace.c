// SPDX-License-Identifier: MIT
/*
 * Writes a long trace: the records of a short one, again and again.
 *
 *	repeat_trace INPUT LAPS OUTPUT
 */
#include <stdio.h>
#include <stdlib.h>

#include <tracereel/writer.h>

static void check(struct tcmd_error *err)
{
	if (err) {
		fprintf(stderr, "%s\n", tcmd_error_message(err));
		exit(1);
	}
}

int main(int argc, char **argv)
{
	const struct tcmd_cursor_opts opts = { sizeof(opts), .threads = 1 };
	struct tcmd_reader *reader;
	struct tcmd_cursor *cursor;
	struct tcmd_writer *writer;
	uint64_t first_ts, last_ts;

	if (argc != 4)
		return 2;
	check(tcmd_reader_open(argv[1], NULL, &reader));
	check(tcmd_reader_time_range(reader, &first_ts, &last_ts));
	check(tcmd_cursor_open(reader, &opts, &cursor));
	check(tcmd_writer_open(argv[3], reader, NULL, &writer));
	for (uint64_t lap = 0, laps = strtoull(argv[2], NULL, 10); lap < laps; lap++) {
		uint64_t shift_ns = lap * (last_ts - first_ts + 1000);

		check(tcmd_cursor_seek(cursor, 0));
		for (const struct tcmd_record *record; (record = tcmd_cursor_next(cursor));)
			check(tcmd_writer_add_payload(writer, record->buffer, record->cpu,
						      record->raw_ts + shift_ns, record->data,
						      record->size));
	}
	check(tcmd_writer_finish(writer));
	tcmd_writer_close(writer);
	tcmd_cursor_close(cursor);
	tcmd_reader_close(reader);
	return 0;
}
