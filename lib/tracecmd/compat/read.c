// SPDX-License-Identifier: MIT
/* Reading single records, which the caller then owns. */
#include "compat/input.h"

static struct cpu_position *cpu_position_of_cpu(struct tracecmd_input *input, int cpu)
{
	/* Positions are sorted, and usually every CPU has one. */
	for (size_t i = MIN((size_t)cpu + 1, input->positions.count); cpu >= 0 && i--;) {
		if (input->positions.items[i].stream->cpu == (uint32_t)cpu)
			return &input->positions.items[i];
	}
	return NULL;
}

static struct cpu_position *cpu_position_of_offset(struct tracecmd_input *input, uint64_t offset)
{
	vec_for_each(position, &input->positions) {
		if (offset - position->base_offset < position->stream->plain_bytes)
			return position;
	}
	return NULL;
}

/* With the file's lock held. */
static struct tep_record *take_record(struct cpu_position *position)
{
	const struct block_entry *entry = cpu_position_peek(position);
	struct tep_record *record = entry ? malloc(sizeof(*record)) : NULL;

	if (!record)
		return NULL;
	*record = cpu_position_record(position, entry);
	record->priv = block_hold(position->block);
	position->next++;
	position->input->moves++;
	position->input->file->last_read = position->input;
	return record;
}

static struct tep_record *read_cpu(struct tracecmd_input *input, int cpu, bool first)
{
	struct cpu_position *position = input ? cpu_position_of_cpu(input, cpu) : NULL;

	if (!position)
		return NULL;
	pthread_mutex_lock(&input->file->lock);
	if (first)
		cpu_position_rewind(position);

	struct tep_record *record = take_record(position);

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
	struct cpu_position *position = handle ? cpu_position_of_offset(handle, offset) : NULL;

	if (!position) {
		errno = EINVAL;
		return NULL;
	}
	pthread_mutex_lock(&handle->file->lock);
	cpu_position_seek(position, offset);

	/* In a damaged chunk, the next record may be far from the one that was meant. */
	bool lost = !position->block ||
		    (position->block->damage && position->next == position->block->entries.count);
	struct tep_record *record = lost ? NULL : take_record(position);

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

	vec_for_each(position, &handle->positions) {
		struct cpu_position start = { .input = handle, .stream = position->stream };
		const struct block_entry *entry = cpu_position_peek(&start);

		if (entry)
			first = MIN(first, cpu_position_time(&start, entry));
		cpu_position_cancel_prefetch(&start);
		cpu_position_deinit(&start);
	}
	return first == UINT64_MAX ? 0 : first;
}
