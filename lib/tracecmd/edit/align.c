// SPDX-License-Identifier: MIT
/* Decides how far the times of each recording move in a merge. */
#include "edit/recording.h"
#include "trace-dat/meta/wall_clock.h"

static bool counts_ns(const struct recording *recording)
{
	return recording->clock.in_seconds ||
	       str_equal(recording->new_meta.meta->buffers[0].clock, "boot");
}

static struct tcmd_error *check_units(const struct recording *a, const struct recording *b)
{
	const char *a_clock = a->new_meta.meta->buffers[0].clock;
	const char *b_clock = b->new_meta.meta->buffers[0].clock;

	if (counts_ns(a) == counts_ns(b) && (counts_ns(a) || str_equal(a_clock, b_clock)))
		return NULL;
	return error_new(UNSUPPORTED,
			 "the clock '%s' of %s and the clock '%s' of %s count different units, and "
			 "cannot be aligned; 'trace-cmd report -i A -i B' shows them together",
			 *a_clock ? a_clock : "local", recording_path(a),
			 *b_clock ? b_clock : "local", recording_path(b));
}

/* A guest's time shift has already put it on its host's clock. Return: the host, or itself. */
static const struct recording *host_of(const struct recording *recordings, size_t count,
				       const struct recording *guest)
{
	uint64_t id = guest->clock.shift.cpu_count ? guest->clock.shift.peer_trace_id : 0;

	for (size_t i = 0; id && i < count; i++)
		if (dat_meta_trace_id(recordings[i].new_meta.meta) == id)
			return &recordings[i];
	return guest;
}

static bool share_host(const struct recording *a, const struct recording *b)
{
	return a == b || (a->clock.shift.cpu_count && b->clock.shift.cpu_count &&
			  a->clock.shift.peer_trace_id == b->clock.shift.peer_trace_id);
}

static void align_clocks(struct recording *recordings, size_t count,
			 const struct tcmd_observer *observer)
{
	const struct recording *without_wall = NULL;
	bool one_host = true, moved_by_hand = false;
	uint64_t offset;

	for (size_t i = 0; i < count; i++) {
		const struct recording *host = host_of(recordings, count, &recordings[i]);

		one_host &= share_host(host, host_of(recordings, count, recordings));
		moved_by_hand |= recordings[i].given_offset_ns != 0;
		if (!without_wall && !dat_wall_offset(host->new_meta.meta, &host->clock, &offset))
			without_wall = host;
	}
	for (size_t i = 0; i < count; i++) {
		const struct recording *host = host_of(recordings, count, &recordings[i]);

		offset = 0;
		if (!one_host && !without_wall)
			dat_wall_offset(host->new_meta.meta, &host->clock, &offset);
		offset += (uint64_t)host->clock.date_ns - (uint64_t)recordings[i].clock.date_ns;
		recordings[i].offset_ns = (int64_t)offset;
	}
	if (!one_host && without_wall && !moved_by_hand)
		notice_warning(observer,
			       "%s has no wall clock or time shift, so all times stay as they are; "
			       "--align and --offset move them",
			       recording_path(without_wall));
}

static void align_starts(struct recording *recordings, size_t count)
{
	const struct recording *first = NULL;

	for (size_t i = 0; i < count; i++) {
		if (!recordings[i].records)
			continue;
		first = first ?: &recordings[i];
		recordings[i].offset_ns = (int64_t)(first->first_ts - recordings[i].first_ts);
	}
}

struct tcmd_error *edit_align(struct recording *recordings, size_t count, enum tcmd_align align,
			      const struct tcmd_observer *observer)
{
	for (size_t i = 1; i < count; i++)
		TRY(check_units(recordings, &recordings[i]));
	if (align == TCMD_ALIGN_CLOCK)
		align_clocks(recordings, count, observer);
	else if (align == TCMD_ALIGN_START)
		align_starts(recordings, count);
	else if (align != TCMD_ALIGN_NONE)
		return error_new(INVALID, "there is no alignment %d", align);
	for (struct recording *each = recordings; each < recordings + count; each++) {
		uint64_t moved;

		if (__builtin_add_overflow(each->offset_ns, each->given_offset_ns,
					   &each->offset_ns) ||
		    (each->records &&
		     __builtin_add_overflow(each->first_ts, each->offset_ns, &moved)))
			return error_new(INVALID, "the offset moves %s to before time 0",
					 recording_path(each));
	}
	return NULL;
}
