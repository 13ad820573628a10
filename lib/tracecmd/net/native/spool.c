// SPDX-License-Identifier: MIT
#include "net/native/spool.h"

/* A piece that is saved here then tells `merge` where it joins the receiver's piece. */
static uint64_t number_records(struct net_lane *lane, const struct dat_summary *summary)
{
	uint64_t ordinal =
		summary->ordinal == DAT_ORDINAL_NEXT ? lane->next_ordinal : summary->ordinal;

	lane->next_ordinal = ordinal + summary->records;
	return ordinal;
}

struct tcmd_error *net_lane_wrap(struct net_lane *lane, const struct dat_packed *packed,
				 struct net_parcel **ret)
{
	struct dat_packed numbered = *packed;
	cleanup_buf struct buf frame = {};

	numbered.summary.ordinal = number_records(lane, &packed->summary);
	net_frame_begin(&frame);
	TRY(dat_packed_encode(&numbered, &frame));
	TRY(net_frame_end(&frame, NET_FRAME_CHUNK, lane->next_number));

	struct net_parcel *parcel = malloc(sizeof(*parcel) + frame.len);

	if (!parcel)
		return error_nomem();
	*parcel = (struct net_parcel){ .bytes = frame.len };
	memcpy(parcel->frame, frame.data, frame.len);
	lane->next_number++;
	*ret = parcel;
	return NULL;
}

void net_lane_drop(struct net_lane *lane, const struct dat_packed *packed)
{
	/* Each gap of unknown size stands for at least one event. */
	lane->lost +=
		packed->summary.records + packed->summary.lost + packed->summary.uncounted_marks;
	lane->lost_ts = MAX(lane->lost_ts, packed->summary.max_ts);
}

void net_spool_push(struct net_spool *spool, struct net_parcel *parcel)
{
	parcel->sequence = ++spool->sequence;
	*(spool->last ? &spool->last->next : &spool->first) = parcel;
	spool->last = parcel;
	spool->bytes += parcel->bytes;
}

void net_spool_confirm(struct net_spool *spool, uint64_t sequence)
{
	while (spool->first && spool->first->sequence <= sequence) {
		struct net_parcel *parcel = spool->first;

		spool->first = parcel->next;
		spool->bytes -= parcel->bytes;
		free(parcel);
	}
	if (!spool->first)
		spool->last = NULL;
}

static struct tcmd_error *append_all(const struct net_spool *spool, struct net_output *output)
{
	for (const struct net_parcel *parcel = spool->first; parcel; parcel = parcel->next) {
		cleanup_dat_packed struct dat_packed *packed = NULL;

		TRY(dat_packed_decode(parcel->frame + NET_FRAME_HEADER_BYTES,
				      parcel->bytes - NET_FRAME_HEADER_BYTES, &packed));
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
