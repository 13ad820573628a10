// SPDX-License-Identifier: MIT
/* Reading single records, which the caller then owns. */
#include "compat/input.h"

static struct lane *lane_of_cpu(struct tracecmd_input *input, int cpu)
{
	/* Lanes are sorted, and usually every CPU has one. */
	for (size_t i = MIN((size_t)cpu + 1, input->lanes.count); cpu >= 0 && i--;) {
		if (input->lanes.items[i].stream->cpu == (uint32_t)cpu)
			return &input->lanes.items[i];
	}
	return NULL;
}

static struct lane *lane_of_offset(struct tracecmd_input *input, uint64_t offset)
{
	vec_for_each(lane, &input->lanes) {
		if (offset - lane->base_offset < lane->stream->plain_bytes)
			return lane;
	}
	return NULL;
}

/* With the file's lock held. */
static struct tep_record *take_record(struct lane *lane)
{
	const struct block_entry *entry = lane_peek(lane);
	struct tep_record *record = entry ? malloc(sizeof(*record)) : NULL;

	if (!record)
		return NULL;
	*record = lane_record(lane, entry);
	record->priv = block_hold(lane->block);
	lane->next++;
	lane->input->moves++;
	lane->input->file->last_read = lane->input;
	return record;
}

static struct tep_record *read_cpu(struct tracecmd_input *input, int cpu, bool first)
{
	struct lane *lane = input ? lane_of_cpu(input, cpu) : NULL;

	if (!lane)
		return NULL;
	pthread_mutex_lock(&input->file->lock);
	if (first)
		lane_rewind(lane);

	struct tep_record *record = take_record(lane);

	pthread_mutex_unlock(&input->file->lock);
	return record;
}

struct tep_record *tracecmd_read_cpu_first(struct tracecmd_input *handle, int cpu)
{
	return read_cpu(handle, cpu, true);
}

struct tep_record *tracecmd_read_data(struct tracecmd_input *handle, int cpu)
{
	return read_cpu(handle, cpu, false);
}

struct tep_record *tracecmd_read_at(struct tracecmd_input *handle, unsigned long long offset,
				    int *cpu)
{
	struct lane *lane = handle ? lane_of_offset(handle, offset) : NULL;

	if (!lane) {
		errno = EINVAL;
		return NULL;
	}
	pthread_mutex_lock(&handle->file->lock);
	lane_seek(lane, offset);

	/* In a damaged chunk, the next record may be far from the one that was meant. */
	bool lost =
		!lane->block || (lane->block->damage && lane->next == lane->block->entries.count);
	struct tep_record *record = lost ? NULL : take_record(lane);

	pthread_mutex_unlock(&handle->file->lock);
	if (record && cpu)
		*cpu = record->cpu;
	return record;
}

void tracecmd_free_record(struct tep_record *record)
{
	/* An iterator's record has no block of its own. */
	if (!record || !record->priv || --record->ref_count > 0)
		return;
	block_release(record->priv);
	free(record);
}

unsigned long long tracecmd_get_first_ts(struct tracecmd_input *handle)
{
	uint64_t first = UINT64_MAX;

	vec_for_each(lane, &handle->lanes) {
		struct lane start = { .input = handle, .stream = lane->stream };
		const struct block_entry *entry = lane_peek(&start);

		if (entry)
			first = MIN(first, lane_time(&start, entry));
		lane_cancel_prefetch(&start);
		lane_deinit(&start);
	}
	return first == UINT64_MAX ? 0 : first;
}
