// SPDX-License-Identifier: MIT
/* Sampled stacks, in the form that Perfetto makes flame graphs of. */
#include "timeline/perfetto/packets.h"

enum {
	SAMPLE_CPU = 1,
	SAMPLE_PID = 2,
	SAMPLE_TID = 3,
	SAMPLE_CALLSTACK = 4,
	SAMPLE_MODE = 5,
	MODE_KERNEL = 1,
	MODE_USER = 2,
	CALLSTACK_FRAMES = 2,
	FRAME_FUNCTION = 2,
	FRAME_MAPPING = 3,
	MAPPING_PATH = 7,
};

static uint64_t mapping_number(struct sequence *sequence, bool is_user)
{
	uint64_t number = entry_find(sequence, TABLE_MAPPINGS, is_user);

	if (number)
		return number;
	number = entry_of_name(sequence, TABLE_MAPPING_PATHS, is_user ? "user" : "kernel");
	protobuf_number(&sequence->writer->entry, MAPPING_PATH, number);
	return entry_add(sequence, TABLE_MAPPINGS, is_user, &sequence->writer->entry);
}

static uint64_t frame_number(struct perfetto *perfetto, struct sequence *sequence,
			     const struct stack *stack, unsigned int index)
{
	const char *name = model_frame_name(perfetto->timeline.format.model, stack, index);
	bool is_user = index >= stack->kernel_count;
	uint64_t key = key_mix((uintptr_t)name, is_user);
	uint64_t number = entry_find(sequence, TABLE_FRAMES, key);

	if (number)
		return number;

	uint64_t mapping = mapping_number(sequence, is_user);
	uint64_t function = entry_of_name(sequence, TABLE_FUNCTION_NAMES, name);

	protobuf_number(&sequence->writer->entry, FRAME_FUNCTION, function);
	protobuf_number(&sequence->writer->entry, FRAME_MAPPING, mapping);
	return entry_add(sequence, TABLE_FRAMES, key, &sequence->writer->entry);
}

void perfetto_take_sample(struct timeline *timeline, const struct sample *sample,
			  const struct stack *stack)
{
	struct perfetto *perfetto = perfetto_of(timeline);
	const struct task *task = sample->task;
	struct sequence *sequence = sequence_of(&perfetto->writer, task->machine->index);
	unsigned int first = sample_first_frame(timeline->format.model, sample, stack);
	struct buf *out = timeline->format.out;

	if (!sequence || first == stack->count)
		return;

	uint64_t key = key_mix((uintptr_t)stack, first);
	uint64_t number = entry_find(sequence, TABLE_CALLSTACKS, key);

	if (!number) {
		for (unsigned int i = stack->count; i > first; i--)
			protobuf_number(&perfetto->frames, CALLSTACK_FRAMES,
					frame_number(perfetto, sequence, stack, i - 1));
		number = entry_add(sequence, TABLE_CALLSTACKS, key, &perfetto->frames);
	}
	timeline_show(timeline, task);

	size_t packet = packet_open(out, sequence);

	packet_add_time(out, sequence, sample->ts);
	packet_add_entries(sequence->writer);

	size_t fields = protobuf_open(out, PACKET_PERF_SAMPLE);

	protobuf_number(out, SAMPLE_CPU, sample->cpu);
	protobuf_number(out, SAMPLE_PID, (uint32_t)(task->pid ? task->tgid ?: task->pid : 0));
	protobuf_number(out, SAMPLE_TID, (uint32_t)task->pid);
	protobuf_number(out, SAMPLE_CALLSTACK, number);
	protobuf_number(out, SAMPLE_MODE, first < stack->kernel_count ? MODE_KERNEL : MODE_USER);
	protobuf_close(out, fields);
	protobuf_close(out, packet);
}
