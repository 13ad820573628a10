// SPDX-License-Identifier: MIT
/* Joins one CPU's share of several pieces, by the records' ordinals. */
#include "edit/recording.h"
#include "trace-dat/read/structure.h"

struct sweep {
	VEC(struct cpu_copier) parts; /* one for each piece */
	struct repacker *repacker;
	uint64_t wanted; /* the lowest ordinal that is not yet written */
	const struct dat_summary *last_marks; /* of the last copier that had nothing else */
	loss_list *losses; /* if not empty, these are written in place of the pieces' marks */
	size_t losses_done;
};

static void sweep_deinit(struct sweep *sweep)
{
	vec_for_each(part, &sweep->parts)
		cpu_copier_rest(part);
	vec_deinit(&sweep->parts);
}

struct offer {
	struct cpu_copier *part;
	uint64_t ordinal;
	uint64_t run; /* 0: it has only loss marks */
};

/* After a gap, a record may bear the loss marks of those that a filter left out. */
static bool follows_on(const struct offer *offer)
{
	return offer->part->reached == offer->ordinal;
}

static bool is_better(const struct offer *a, const struct offer *b)
{
	if (!b->part || a->ordinal != b->ordinal)
		return !b->part || a->ordinal < b->ordinal;
	if (!a->run || !b->run)
		return b->run;
	return follows_on(a) == follows_on(b) ? a->run > b->run : follows_on(a);
}

/* Bring every part up to what is wanted, and find the one that goes on first, and furthest. */
static struct tcmd_error *best_offer(struct sweep *sweep, struct offer *ret)
{
	*ret = (struct offer){};
	vec_for_each(copier, &sweep->parts) {
		struct offer offer = { copier };

		while ((offer.run = cpu_copier_peek(copier, &offer.ordinal)) &&
		       offer.ordinal < sweep->wanted)
			TRY(cpu_copier_move(copier, MIN(offer.run, sweep->wanted - offer.ordinal),
					    COPIER_SKIP, sweep->repacker));
		if (cpu_copier_at_end(copier))
			cpu_copier_rest(copier);
		else if (is_better(&offer, ret))
			*ret = offer;
	}
	return NULL;
}

static struct tcmd_error *take_marks(struct sweep *sweep, struct cpu_copier *copier)
{
	const struct dat_summary *marks = copier->stream->chunks[copier->chunk].summary;
	bool repeated = sweep->last_marks && sweep->last_marks->ordinal == marks->ordinal &&
			sweep->last_marks->min_ts == marks->min_ts;

	sweep->last_marks = marks;
	return cpu_copier_move(copier, 0, repeated ? COPIER_SKIP : COPIER_COPY, sweep->repacker);
}

/* Where a piece's marks may have moved, the marks of all give way to one list. */
static struct tcmd_error *gather_losses(struct sweep *sweep, const struct dat_clock *clock)
{
	bool listed = false;

	vec_for_each(part, &sweep->parts)
		listed |= losses_are_listed(part->file, part->stream);
	if (!listed)
		return NULL;
	vec_for_each(part, &sweep->parts) {
		TRY(losses_read(part->file, part->stream, repacker_codec(sweep->repacker),
				sweep->losses));
		part->rewrite.drop_marks = true;
	}
	losses_unite(sweep->losses);
	vec_for_each(loss, sweep->losses)
		if (clock)
			loss->ts =
				dat_clock_correct(clock, sweep->parts.items->stream->cpu, loss->ts);
	return NULL;
}

/* Write the listed losses that come before the record @ordinal. */
static struct tcmd_error *write_losses(struct sweep *sweep, uint64_t ordinal)
{
	for (; sweep->losses_done < sweep->losses->count; sweep->losses_done++) {
		const struct loss *loss = &sweep->losses->items[sweep->losses_done];

		if (loss_next_record(loss) > ordinal)
			break;
		if (loss->place != 2 * sweep->wanted) {
			repacker_lose(sweep->repacker, loss->ts, loss->lost);
			continue;
		}
		/* It stood alone after the record just written, and stays with that. */
		TRY(repacker_add_mark(sweep->repacker, loss->ts, loss->lost));
		TRY(repacker_end_chunk(sweep->repacker));
	}
	return NULL;
}

/* Copy what is offered, up to the next listed loss. */
static struct tcmd_error *take_records(struct sweep *sweep, const struct offer *offer)
{
	uint64_t count = offer->run;

	TRY(write_losses(sweep, offer->ordinal));
	if (sweep->losses_done < sweep->losses->count)
		count = MIN(count, loss_next_record(&sweep->losses->items[sweep->losses_done]) -
					   offer->ordinal);
	sweep->wanted = offer->ordinal + count;
	return cpu_copier_move(offer->part, count, COPIER_COPY, sweep->repacker);
}

struct tcmd_error *recording_copy(const struct recording *recording, uint32_t buffer, uint32_t cpu,
				  const struct lane_rewrite *rewrite, struct repacker *repacker,
				  loss_list *losses, bool *ret_gaps)
{
	__attribute__((cleanup(sweep_deinit))) struct sweep sweep = { .repacker = repacker,
								      .losses = losses };
	const char *name = recording->new_meta.meta->buffers[buffer].name;
	struct offer offer;

	vec_for_each(piece, &recording->pieces) {
		int own = dat_meta_find_buffer(dat_file_meta(*piece), name);
		const struct dat_stream *stream =
			own < 0 ? NULL : dat_file_find_stream(*piece, (uint32_t)own, cpu);

		if (stream && !vec_add(&sweep.parts))
			return error_nomem();
		if (stream)
			cpu_copier_init(&sweep.parts.items[sweep.parts.count - 1], *piece, stream,
					rewrite);
	}
	TRY(gather_losses(&sweep, rewrite->clock));
	for (;;) {
		TRY(best_offer(&sweep, &offer));
		if (!offer.part)
			return write_losses(&sweep, UINT64_MAX);
		if (!offer.run) {
			TRY(take_marks(&sweep, offer.part));
			continue;
		}
		*ret_gaps |= sweep.wanted && offer.ordinal > sweep.wanted && sweep.parts.count > 1;
		TRY(take_records(&sweep, &offer));
	}
}
