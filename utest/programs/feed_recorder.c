/* SPDX-License-Identifier: MIT */
/*
 * The agent and the recorder without a kernel:
 *
 *	feed_recorder TRACE PREFIX		writes each CPU's pages to PREFIX.N
 *	feed_recorder TRACE PREFIX OUTPUT	records those files, through pipes
 *	feed_recorder TRACE PREFIX OUTPUT HOST:PORT	the same, to a listener
 */
#include <fcntl.h>
#include <stdio.h>

#include "base/io.h"
#include "base/pool.h"
#include "event/catalog.h"
#include "net/link.h"
#include "private/net.h"
#include "record/file_sink.h"
#include "record/pack_workers.h"

#define MAX_SOURCES 64
#define COMMIT_MS 1000

struct feeder {
	int file, pipe[2];
	pthread_t thread;
};

static void check(struct tcmd_error *err)
{
	if (!err)
		return;
	fprintf(stderr, "feed_recorder: %s\n", tcmd_error_message(err));
	exit(1);
}

static int open_pages(const char *prefix, size_t index, int flags)
{
	cleanup_buf struct buf path = {};

	buf_printf(&path, "%s.%zu", prefix, index);

	int fd = open(buf_str(&path), flags, 0666);

	check(fd < 0 ? error_from_errno(errno, "%s", buf_str(&path)) : NULL);
	return fd;
}

static void write_pages(const struct dat_file *file, const struct dat_stream *stream, int fd)
{
	cleanup_dat_codec struct dat_codec *codec = NULL;
	cleanup_free char *pages = malloc(stream->max_plain_bytes);

	check(dat_codec_create(0, &codec));
	for (size_t i = 0; i < stream->chunk_count; i++) {
		check(dat_file_read(file, stream, i, codec, pages));
		check(io_write(fd, pages, stream->chunks[i].plain_bytes, "pages"));
	}
	close(fd);
}

static void *feed(void *argument)
{
	struct feeder *feeder = argument;

	while (splice(feeder->file, NULL, feeder->pipe[1], NULL, MIB, 0) > 0)
		continue;
	close(feeder->pipe[1]);
	return NULL;
}

static void record(const struct dat_meta *meta, struct pack_workers_opts *opts, const char *output,
		   const char *listener)
{
	const struct tcmd_link_opts link_opts = { .size = sizeof(link_opts), .listener = listener };
	struct tcmd_link *link;
	cleanup_with(catalog_destroy) struct tcmd_catalog *catalog = NULL;
	struct pack_workers *pack_workers;

	check(catalog_create(meta, &catalog));
	check(tcmd_link_create(&link_opts, &link));
	check(listener ?
		      net_link_open_sink(link, output, &opts->sink) :
		      file_sink_create(&(struct file_sink_opts){ .output = output }, &opts->sink));
	check(opts->sink->ops->begin(opts->sink, meta));
	check(listener ? NULL : file_sink_publish(opts->sink));
	opts->catalog = catalog;
	check(pack_workers_create(opts, &pack_workers));
	pack_workers_start(pack_workers);
	while (!pack_workers_wait(pack_workers, COMMIT_MS))
		check(opts->sink->ops->commit(opts->sink, NULL));
	check(pack_workers_error(pack_workers));
	check(opts->sink->ops->finish(opts->sink, meta));
	pack_workers_destroy(pack_workers);
	opts->sink->ops->destroy(opts->sink);
	tcmd_link_destroy(link);
}

int main(int argc, char **argv)
{
	cleanup_dat_file struct dat_file *file = NULL;
	struct pack_workers_source sources[MAX_SOURCES];
	struct feeder feeders[MAX_SOURCES];
	size_t count;

	check(argc < 3 ? error_new(INVALID, "usage: TRACE PREFIX [OUTPUT]") : NULL);
	check(dat_file_open(argv[1], NULL, &file));

	const struct dat_stream *streams = dat_file_streams(file, &count);

	check(count > MAX_SOURCES ? error_new(LIMIT, "too many CPUs") : NULL);
	if (argc == 3) {
		for (size_t i = 0; i < count; i++)
			write_pages(file, &streams[i],
				    open_pages(argv[2], i, O_WRONLY | O_CREAT | O_TRUNC));
		return 0;
	}
	for (size_t i = 0; i < count; i++) {
		feeders[i].file = open_pages(argv[2], i, O_RDONLY);
		check(pipe(feeders[i].pipe) ? error_from_errno(errno, "pipe") : NULL);
		/* As much as the kernel's buffer has when it wakes its reader. */
		fcntl(feeders[i].pipe[1], F_SETPIPE_SZ, (int)MIB);
		sources[i] = (struct pack_workers_source){ feeders[i].pipe[0], streams[i].buffer,
							   streams[i].cpu };
		check(thread_start("feeder", feed, &feeders[i], &feeders[i].thread));
	}
	record(dat_file_meta(file),
	       &(struct pack_workers_opts){ .sources = sources, .nr_sources = count }, argv[3],
	       argv[4]);
	for (size_t i = 0; i < count; i++)
		pthread_join(feeders[i].thread, NULL);
	return 0;
}
