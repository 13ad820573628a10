/* SPDX-License-Identifier: MIT */
/*
 * A flight recorder's monitor without a kernel:
 *
 *	feed_monitor TRACE MAX_NAMES OVERLAP_NS CONDITION...
 *
 * Each round takes one chunk of every CPU, so they must advance evenly. It prints the number of
 * breaches, the most names that a monitor held, and the explanation.
 */
#include <inttypes.h>
#include <stdio.h>

#include "record/monitor_relay.h"
#include "trace-dat/read/file.h"

static void check(struct tcmd_error *err)
{
	if (!err)
		return;
	fprintf(stderr, "feed_monitor: %s\n", tcmd_error_message(err));
	exit(1);
}

/* Return: whether any CPU has a chunk of that number. */
static bool add_chunks(struct monitor_relay *relay, const struct dat_file *file,
		       struct dat_codec *codec, size_t number)
{
	size_t count;
	const struct dat_stream *streams = dat_file_streams(file, &count);
	bool has_any = false;

	for (const struct dat_stream *stream = streams; stream < streams + count; stream++) {
		if (number >= stream->chunk_count)
			continue;

		size_t bytes = stream->chunks[number].plain_bytes;
		cleanup_free void *pages = malloc(bytes);

		check(dat_file_read(file, stream, number, codec, pages));
		check(monitor_relay_add(
			relay,
			&(struct dat_sink_chunk){ stream->buffer, stream->cpu, pages, bytes }));
		has_any = true;
	}
	return has_any;
}

int main(int argc, char **argv)
{
	if (argc < 5)
		return 2;

	cleanup_dat_file struct dat_file *file = NULL;
	cleanup_dat_codec struct dat_codec *codec = NULL;
	struct conditions conditions = {};
	struct monitor_relay_opts opts = { NULL, &conditions, strtoull(argv[2], NULL, 10),
					   strtoull(argv[3], NULL, 10) };
	struct monitor_relay *relay;
	struct breaches breaches = {};
	uint64_t most_names = 0;

	check(conditions_parse(&conditions, (const char *const *)argv + 4));
	check(dat_file_open(argv[1], NULL, &file));
	check(dat_codec_create(0, &codec));

	const struct dat_meta *meta = dat_file_meta(file);

	check(monitor_relay_create(&opts, meta, &relay));
	for (size_t number = 0; add_chunks(relay, file, codec, number); number++) {
		check(monitor_relay_commit(relay, NULL));
		check(monitor_relay_read(relay, meta, UINT64_MAX, &breaches));
		most_names = MAX(most_names, monitor_relay_progress(relay).names);
	}
	check(monitor_relay_finish(relay, meta, &breaches));
	printf("%" PRIu64 " %" PRIu64 "\n%s", breaches.count, most_names,
	       buf_str(&breaches.explanation));
	monitor_relay_destroy(relay);
	breaches_deinit(&breaches);
	conditions_deinit(&conditions);
	return 0;
}
