// SPDX-License-Identifier: MIT
#include "net/samples.h"

#include "base/cleanup.h"

#define MAX_SAMPLES 2048

struct tcmd_error *net_samples_add(net_samples *samples, const struct dat_shift_sample *sample)
{
	if (samples->count == MAX_SAMPLES) {
		samples->count /= 2;
		for (size_t i = 0; i < samples->count; i++)
			samples->items[i] = samples->items[2 * i];
	}
	return vec_push(samples, *sample) ? NULL : error_nomem();
}

struct tcmd_error *net_samples_store(const net_samples *lists, uint32_t count,
				     uint64_t peer_trace_id, bool interpolate,
				     struct dat_meta *meta)
{
	cleanup_free struct dat_shift_cpu *cpus = calloc(meta->cpu_count, sizeof(*cpus));
	const struct dat_time_shift shift = { .peer_trace_id = peer_trace_id,
					      .interpolate = interpolate,
					      .cpu_count = meta->cpu_count,
					      .cpus = cpus };

	if (!cpus)
		return error_nomem();
	for (uint32_t cpu = 0; cpu < meta->cpu_count; cpu++) {
		const net_samples *list = &lists[MIN(cpu, count - 1)];

		if (!list->count)
			return error_new(PROTOCOL, "the clock of CPU %u was never measured", cpu);
		cpus[cpu] = (struct dat_shift_cpu){ list->items, list->count };
	}
	return dat_meta_set_time_shift(meta, &shift);
}
