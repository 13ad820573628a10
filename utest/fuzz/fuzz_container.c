// SPDX-License-Identifier: MIT
/* Opens any bytes as a file and reads all of it; tries them as each of our own encodings too. */
#include <sys/mman.h>

#include "base/cleanup.h"
#include "base/io.h"
#include "fuzz/fuzz.h"
#include "trace-dat/page/entry.h"
#include "trace-dat/meta/origins.h"
#include "trace-dat/read/structure.h"

static void read_stream(const struct dat_file *file, const struct dat_stream *stream,
			struct dat_codec *codec)
{
	for (size_t i = 0; i < stream->chunk_count; i++) {
		cleanup_dat_packed struct dat_packed *packed = NULL;
		cleanup_error struct tcmd_error *err =
			dat_file_read_packed(file, stream, i, codec, &packed);

		if (!err)
			dat_file_time(file, stream->cpu, packed->summary.max_ts);
	}
}

/* Metadata that was accepted must be fit to pass on. */
static void check_metadata(const struct dat_meta *meta)
{
	cleanup_dat_meta struct dat_meta *copy = NULL;
	cleanup_buf struct buf encoded = {};
	struct dat_origins origins;
	struct dat_span text;

	for (int id = 0; id < DAT_TEXT_COUNT; id++)
		tcmd_error_destroy(dat_meta_text(meta, id, &text));
	tcmd_error_destroy(dat_origins_load(meta, &origins));
	dat_origins_deinit(&origins);

	cleanup_error struct tcmd_error *err = dat_meta_encode(meta, NULL, &encoded);

	if (!err && dat_meta_decode(encoded.data, encoded.len, NULL, &copy))
		abort();
}

static struct tcmd_error *read_file(const uint8_t *data, size_t size)
{
	cleanup_close int fd = memfd_create("fuzz", MFD_CLOEXEC);
	cleanup_dat_codec struct dat_codec *codec = NULL;
	cleanup_dat_file struct dat_file *file = NULL;

	if (io_write(fd, data, size, "the input") || dat_codec_create(0, &codec))
		abort();
	TRY(dat_file_open_fd(fd, "the input", NULL, &file));
	vec_for_each(stream, &file->streams)
		read_stream(file, stream, codec);
	check_metadata(file->meta);
	return dat_file_check_links(file);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	cleanup_dat_meta struct dat_meta *start = NULL, *decoded = NULL;
	struct bytes in = bytes_over(data, size, false, "the input");
	struct dat_packed entry;

	tcmd_error_destroy(read_file(data, size));
	tcmd_error_destroy(dat_file_parse_start(data, size, "the input", NULL, &start));
	tcmd_error_destroy(dat_meta_decode(data, size, NULL, &decoded));
	dat_entry_parse(&in, &entry);
	return 0;
}
