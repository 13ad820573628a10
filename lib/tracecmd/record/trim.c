/* SPDX-License-Identifier: MIT */
#include "record/trim.h"

#include "base/cleanup.h"
#include "base/error.h"
#include "base/util.h"

static uint64_t allowance(uint64_t cpu_bytes, uint32_t page_bytes)
{
	return MAX(cpu_bytes - cpu_bytes % page_bytes, page_bytes);
}

struct trim_balance trim_weigh(struct dat_writer *writer, uint64_t cpu_bytes)
{
	const struct dat_meta *meta = dat_writer_meta(writer);
	struct trim_balance balance = {};

	for (uint32_t buffer = 0; buffer < meta->buffer_count; buffer++) {
		uint64_t allowed = allowance(cpu_bytes, meta->buffers[buffer].page_bytes);

		for (uint32_t cpu = 0; cpu < meta->cpu_count; cpu++) {
			uint64_t held = dat_writer_totals(writer, buffer, cpu).plain_bytes;

			balance.kept_bytes += MIN(held, allowed);
			balance.surplus_bytes += held - MIN(held, allowed);
		}
	}
	return balance;
}

/* Appends @whole without its first @skip_bytes. */
static struct tcmd_error *copy_tail(const struct dat_stream *stream, const struct dat_packed *whole,
				    size_t skip_bytes, struct dat_codec *codec,
				    struct dat_writer *to)
{
	cleanup_free char *data = malloc(whole->plain_bytes);
	cleanup_dat_packed struct dat_packed *tail = NULL;

	if (!data)
		return error_nomem();
	TRY(dat_unpack(codec, whole, data));

	/* The names that the whole chunk taught need not be the tail's, so it claims none. */
	struct dat_pages pages = {
		.buffer = stream->buffer,
		.cpu = stream->cpu,
		.format = stream->format,
		.data = data + skip_bytes,
		.size = whole->plain_bytes - skip_bytes,
	};

	TRY(dat_pack(codec, &pages, &tail));
	tail->summary.ordinal =
		whole->summary.ordinal + whole->summary.records - tail->summary.records;
	return dat_writer_append(to, tail);
}

static struct tcmd_error *copy_stream(const struct dat_file *file, const struct dat_stream *stream,
				      uint64_t cpu_bytes, struct dat_codec *codec,
				      struct dat_writer *to)
{
	uint64_t allowed = allowance(cpu_bytes, stream->format.page_bytes);
	uint64_t from = stream->plain_bytes - MIN(stream->plain_bytes, allowed);

	for (size_t i = 0; i < stream->chunk_count; i++) {
		const struct dat_chunk *chunk = &stream->chunks[i];
		cleanup_dat_packed struct dat_packed *packed = NULL;

		if (chunk->plain_offset + chunk->plain_bytes <= from)
			continue;
		TRY(dat_file_read_packed(file, stream, i, codec, &packed));
		if (chunk->plain_offset < from)
			TRY(copy_tail(stream, packed, (size_t)(from - chunk->plain_offset), codec,
				      to));
		else
			TRY(dat_writer_append(to, packed));
	}
	return NULL;
}

struct tcmd_error *trim_copy(const char *path, uint64_t cpu_bytes, struct dat_writer *to)
{
	cleanup_dat_file struct dat_file *file = NULL;
	cleanup_dat_codec struct dat_codec *codec = NULL;
	size_t count;

	TRY(dat_file_open(path, NULL, &file));
	if (dat_file_damage(file, 0))
		return error_new(CORRUPT, "%s", dat_file_damage(file, 0));
	TRY(dat_codec_create(0, &codec));

	const struct dat_stream *streams = dat_file_streams(file, &count);

	for (size_t i = 0; i < count; i++)
		TRY(copy_stream(file, &streams[i], cpu_bytes, codec, to));
	return NULL;
}
