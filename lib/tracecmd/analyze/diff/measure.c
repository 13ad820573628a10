// SPDX-License-Identifier: MIT
#include "analyze/diff/measure.h"

const char *measure_kind_name(uint64_t kind)
{
	if (kind_is_latency(kind))
		return latency_kinds[kind].name;
	if (kind_is_state(kind))
		return state_kind_names[kind - MEASURE_RUNNING + STATE_RUNNING];
	return kind == MEASURE_SAMPLE ? "sample" : "event";
}

void measure_deinit(struct measure *measure)
{
	vec_for_each(batch, &measure->batches)
		distribution_deinit(batch);
	vec_deinit(&measure->batches);
}

static bool join_batches(struct measure *measure)
{
	struct distribution *batches = measure->batches.items;
	bool ok = true;

	for (size_t i = 0; i < MAX_PARTS / 2; i++) {
		ok &= distribution_merge(&batches[2 * i], &batches[2 * i + 1]);
		distribution_deinit(&batches[2 * i + 1]);
		batches[i] = batches[2 * i];
	}
	measure->batches.count = MAX_PARTS / 2;
	measure->batch_bits++;
	return ok;
}

bool measure_add_duration(struct measure *measure, uint64_t duration)
{
	size_t count = measure->batches.count;

	if (!count || measure->batches.items[count - 1].count >> measure->batch_bits) {
		if ((count == MAX_PARTS && !join_batches(measure)) ||
		    !vec_push(&measure->batches, (struct distribution){}))
			return false;
	}
	return distribution_add(&measure->batches.items[measure->batches.count - 1], duration);
}

void measure_join_slices(struct measure *measure)
{
	uint64_t *slices = measure->slices;

	for (size_t i = 0; i < MAX_PARTS; i++)
		slices[i] = i < MAX_PARTS / 2 ? slices[2 * i] + slices[2 * i + 1] : 0;
}

bool measure_durations(const struct measure *measure, struct distribution *ret)
{
	vec_for_each(batch, &measure->batches) {
		if (!distribution_merge(ret, batch))
			return false;
	}
	return true;
}
