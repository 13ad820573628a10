// SPDX-License-Identifier: MIT
#include "net/native/spool.h"

/* A piece that is saved here then tells `merge` where it joins the receiver's piece. */
static uint64_t number_records(struct net_frame_queue *queue, const struct dat_summary *summary)
{
	uint64_t ordinal =
		summary->ordinal == DAT_ORDINAL_NEXT ? queue->next_ordinal : summary->ordinal;

	queue->next_ordinal = ordinal + summary->records;
	return ordinal;
}

struct tcmd_error *net_frame_queue_wrap(struct net_frame_queue *queue,
					const struct dat_packed *packed,
					struct net_queued_frame **ret)
{
	struct dat_packed numbered = *packed;
	cleanup_buf struct buf frame = {};

	numbered.summary.ordinal = number_records(queue, &packed->summary);
	net_frame_begin(&frame);
	TRY(dat_packed_encode(&numbered, &frame));
	TRY(net_frame_end(&frame, NET_FRAME_CHUNK, queue->next_number));

	struct net_queued_frame *queued = malloc(sizeof(*queued) + frame.len);

	if (!queued)
		return error_nomem();
	*queued = (struct net_queued_frame){ .bytes = frame.len };
	memcpy(queued->frame, frame.data, frame.len);
	queue->next_number++;
	*ret = queued;
	return NULL;
}

void net_frame_queue_drop(struct net_frame_queue *queue, const struct dat_packed *packed)
{
	/* Each gap of unknown size stands for at least one event. */
	queue->lost +=
		packed->summary.records + packed->summary.lost + packed->summary.uncounted_marks;
	queue->lost_ts = MAX(queue->lost_ts, packed->summary.max_ts);
}

void net_spool_push(struct net_spool *spool, struct net_queued_frame *queued)
{
	queued->sequence = ++spool->sequence;
	*(spool->last ? &spool->last->next : &spool->first) = queued;
	spool->last = queued;
	spool->bytes += queued->bytes;
}

void net_spool_confirm(struct net_spool *spool, uint64_t sequence)
{
	while (spool->first && spool->first->sequence <= sequence) {
		struct net_queued_frame *queued = spool->first;

		spool->first = queued->next;
		spool->bytes -= queued->bytes;
		free(queued);
	}
	if (!spool->first)
		spool->last = NULL;
}

static struct tcmd_error *append_all(const struct net_spool *spool, struct net_output *output)
{
	for (const struct net_queued_frame *queued = spool->first; queued; queued = queued->next) {
		cleanup_dat_packed struct dat_packed *packed = NULL;

		TRY(dat_packed_decode(queued->frame + NET_FRAME_HEADER_BYTES,
				      queued->bytes - NET_FRAME_HEADER_BYTES, &packed));
		TRY(net_output_append(output, packed));
	}
	return NULL;
}

struct tcmd_error *net_spool_save(const struct net_spool *spool, const struct dat_meta *meta,
				  struct net_output *output)
{
	TRY(net_output_create(output, meta));

	struct tcmd_error *err = append_all(spool, output);

	if (err)
		return error_first(err, dat_writer_commit(output->writer, NULL));
	return net_output_finish(output, NULL);
}
