// SPDX-License-Identifier: MIT
/* Delivers an existing file, as a recorder would have. */
#include "base/cleanup.h"
#include "base/opts.h"
#include "net/link_state.h"
#include "trace-dat/meta/clock.h"
#include "trace-dat/read/file.h"

/* One CPU's next chunk. */
struct head {
	const struct dat_stream *stream;
	size_t next;
	struct dat_packed *packed; /* NULL at the end */
};

struct delivery {
	const struct tcmd_observer *observer;
	struct dat_file *file;
	struct dat_sink *sink;
	struct dat_codec *codec;
	struct dat_clock clock;
	double speed;
	struct head *heads;
	size_t head_count;
	struct buf pages;
	uint64_t total_bytes;
	uint64_t sent_bytes;
	size_t damaged;
};

static void delivery_deinit(struct delivery *delivery)
{
	if (delivery->sink)
		delivery->sink->ops->destroy(delivery->sink);
	for (size_t i = 0; i < delivery->head_count; i++)
		dat_packed_destroy(delivery->heads[i].packed);
	free(delivery->heads);
	buf_deinit(&delivery->pages);
	dat_clock_deinit(&delivery->clock);
	dat_codec_destroy(delivery->codec);
	dat_file_close(delivery->file);
}

static void note_damage(struct delivery *delivery, const char *message)
{
	notice_warning(delivery->observer, "%s", message);
	delivery->damaged++;
}

static struct tcmd_error *advance(struct delivery *delivery, struct head *head)
{
	dat_packed_destroy(take_ptr(head->packed));
	while (!head->packed && head->next < head->stream->chunk_count) {
		cleanup_error struct tcmd_error *err = dat_file_read_packed(
			delivery->file, head->stream, head->next++, delivery->codec, &head->packed);

		if (err && tcmd_error_kind(err) != TCMD_ERROR_CORRUPT)
			return take_ptr(err);
		if (err)
			note_damage(delivery, tcmd_error_message(err));
	}
	return NULL;
}

static struct tcmd_error *open_heads(struct delivery *delivery)
{
	size_t count;
	const struct dat_stream *streams = dat_file_streams(delivery->file, &count);

	delivery->heads = calloc(count + 1, sizeof(*delivery->heads));
	if (!delivery->heads)
		return error_nomem();
	delivery->head_count = count;
	for (size_t i = 0; i < count; i++) {
		delivery->heads[i].stream = &streams[i];
		delivery->total_bytes += streams[i].plain_bytes;
		TRY(advance(delivery, &delivery->heads[i]));
	}
	return NULL;
}

/* A recorder hands a chunk over when its last event has happened. */
static struct head *earliest(struct delivery *delivery)
{
	struct head *best = NULL;

	for (struct head *head = delivery->heads; head < delivery->heads + delivery->head_count;
	     head++) {
		if (head->packed &&
		    (!best || head->packed->summary.max_ts < best->packed->summary.max_ts))
			best = head;
	}
	return best;
}

static uint64_t first_time_ns(const struct delivery *delivery)
{
	uint64_t first_ns = UINT64_MAX;

	for (size_t i = 0; i < delivery->head_count; i++) {
		const struct dat_packed *packed = delivery->heads[i].packed;

		if (packed && packed->summary.records)
			first_ns = MIN(first_ns, dat_clock_correct(&delivery->clock, packed->cpu,
								   packed->summary.min_ts));
	}
	return first_ns;
}

static void keep_pace(const struct delivery *delivery, const struct dat_packed *packed,
		      uint64_t first_ns, uint64_t start_ns)
{
	uint64_t time_ns = dat_clock_correct(&delivery->clock, packed->cpu, packed->summary.max_ts);

	if (delivery->speed > 0 && time_ns > first_ns) {
		double delay_ns = MIN((double)(time_ns - first_ns) / delivery->speed, 1e18);

		net_poll(NULL, 0, start_ns + (uint64_t)delay_ns);
	}
}

static struct tcmd_error *send_chunk(struct delivery *delivery, const struct dat_packed *packed)
{
	struct dat_sink_chunk chunk = { .buffer = packed->buffer,
					.cpu = packed->cpu,
					.bytes = packed->plain_bytes,
					.packed = packed };

	if (delivery->sink->wants_pages) {
		char *pages = buf_reserve(&delivery->pages, chunk.bytes);

		if (!pages)
			return error_nomem();
		TRY(dat_unpack(delivery->codec, packed, pages));
		chunk.pages = pages;
	}
	TRY(delivery->sink->ops->chunk(delivery->sink, &chunk));
	delivery->sent_bytes += chunk.bytes;
	if (delivery->sent_bytes < delivery->total_bytes)
		observer_progress(delivery->observer, "sending", delivery->sent_bytes,
				  delivery->total_bytes);
	return NULL;
}

static struct tcmd_error *send_chunks(struct delivery *delivery)
{
	uint64_t first_ns = first_time_ns(delivery), start_ns = net_now_ns();

	for (struct head *head; (head = earliest(delivery));) {
		keep_pace(delivery, head->packed, first_ns, start_ns);
		TRY(send_chunk(delivery, head->packed));
		TRY(advance(delivery, head));
	}
	return NULL;
}

struct tcmd_error *tcmd_link_send(struct tcmd_link *link, const char *path,
				  const struct tcmd_send_opts *given)
{
	__attribute__((cleanup(delivery_deinit))) struct delivery delivery = {
		.observer = link->opts.observer,
	};
	struct tcmd_send_opts opts;

	TRY(OPTS_LOAD(&opts, given));
	if (!link->listener_name)
		return error_new(INVALID, "no listener was named");
	delivery.speed = opts.speed;
	TRY(dat_file_open(path, delivery.observer, &delivery.file));
	for (size_t i = 0; dat_file_damage(delivery.file, i); i++)
		note_damage(&delivery, dat_file_damage(delivery.file, i));
	if (dat_file_info(delivery.file)->cut_short)
		notice_warning(delivery.observer, "%s: the recording was cut short", path);

	const struct dat_meta *meta = dat_file_meta(delivery.file);

	TRY(dat_clock_init(&delivery.clock, meta));
	TRY(dat_codec_create(0, &delivery.codec));
	TRY(open_heads(&delivery));
	TRY(net_listener_sink_create(link, NULL, &delivery.sink));
	TRY(delivery.sink->ops->begin(delivery.sink, meta));

	struct tcmd_error *err = send_chunks(&delivery);

	observer_progress(delivery.observer, "sending", delivery.total_bytes, delivery.total_bytes);
	TRY(err);
	TRY(delivery.sink->ops->finish(delivery.sink, meta));
	if (delivery.damaged)
		return error_new(CORRUPT, "%s is damaged; what survives of it was sent", path);
	return NULL;
}
