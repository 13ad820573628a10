// SPDX-License-Identifier: MIT
#include "trace-dat/meta/clock.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

bool dat_clock_name_in_seconds(const char *name)
{
	static const char *const names[] = { "local", "global", "uptime",  "perf",
					     "mono",  "tai",	"tsc2nsec" };

	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		if (str_has_prefix(name, names[i]))
			return true;
	return false;
}

bool dat_chosen_clock(const char *choices, char ret[DAT_CLOCK_NAME_BYTES])
{
	const char *bracket = strchr(choices, '[');

	return bracket && sscanf(bracket, "[%63[^]]", ret) == 1;
}

static bool shown_in_seconds(const struct dat_meta *meta)
{
	const struct dat_option *option = dat_meta_option(meta, DAT_OPT_TRACECLOCK);
	char name[DAT_CLOCK_NAME_BYTES];

	return !option || !dat_chosen_clock(option->data.data, name) ||
	       dat_meta_option(meta, DAT_OPT_TSC2NSEC) || dat_clock_name_in_seconds(name);
}

struct tcmd_error *dat_clock_init(struct dat_clock *clock, const struct dat_meta *meta)
{
	uint64_t date_us = 0, offset_ns = 0;

	for (size_t i = 0; i < meta->option_count; i++) {
		const struct dat_option *option = &meta->options[i];

		if (option->id == DAT_OPT_DATE)
			date_us += strtoull(option->data.data, NULL, 0);
		else if (option->id == DAT_OPT_OFFSET)
			offset_ns += strtoull(option->data.data, NULL, 0);
	}
	*clock = (struct dat_clock){ .tsc = dat_meta_tsc2nsec(meta),
				     .date_ns = (int64_t)(date_us * NS_PER_US),
				     .offset_ns = (int64_t)offset_ns,
				     .in_seconds = shown_in_seconds(meta) };
	return dat_meta_time_shift(meta, &clock->shift);
}

void dat_clock_deinit(struct dat_clock *clock)
{
	dat_time_shift_deinit(&clock->shift);
}

/* The sample at or before @ts, but never the last, so that it has a successor. */
static const struct dat_shift_sample *find_sample(const struct dat_shift_cpu *cpu, uint64_t ts)
{
	uint32_t low = 0, high = cpu->count - 1;

	while (high - low > 1) {
		uint32_t middle = low + (high - low) / 2;

		if (cpu->samples[middle].time <= (int64_t)ts)
			low = middle;
		else
			high = middle;
	}
	return &cpu->samples[low];
}

/* The arithmetic wraps, as the format defines it. */
static uint64_t shift_time(const struct dat_shift_cpu *cpu, bool interpolate, uint64_t ts)
{
	if (cpu->count < 2)
		return cpu->count ? ts + (uint64_t)cpu->samples[0].offset : ts;

	const struct dat_shift_sample *a = find_sample(cpu, ts), *b = a + 1;
	int64_t span = (int64_t)((uint64_t)b->time - (uint64_t)a->time);
	uint64_t offset = (uint64_t)a->offset;

	if (interpolate && span > 0) {
		uint64_t rise = (ts - (uint64_t)a->time) * ((uint64_t)b->offset - offset);

		offset += (uint64_t)((int64_t)(rise + (uint64_t)span / 2) / span);
	}
	return (ts * (uint64_t)a->scale >> (a->fraction_bits & 63)) + offset;
}

/* (ticks * mult) >> shift with a 96-bit product, which 32-bit hosts have no type for. */
static uint64_t ticks_to_ns(uint64_t ticks, const struct dat_tsc2nsec *tsc)
{
	uint64_t low = (ticks & UINT32_MAX) * tsc->mult;
	uint64_t high = (ticks >> 32) * tsc->mult;

	if (tsc->shift > 32)
		return (high + (low >> 32)) >> (tsc->shift - 32);
	return (high << (32 - tsc->shift)) + (low >> tsc->shift);
}

uint64_t dat_clock_scale(const struct dat_clock *clock, uint32_t cpu, uint64_t raw)
{
	if (cpu < clock->shift.cpu_count)
		raw = shift_time(&clock->shift.cpus[cpu], clock->shift.interpolate, raw);
	if (clock->ns_per_tick != 0) {
		double ns = (double)raw * clock->ns_per_tick;

		return ns < 0x1p64 ? (uint64_t)ns : UINT64_MAX;
	}
	return clock->tsc.mult ? ticks_to_ns(raw, &clock->tsc) : raw;
}

struct dat_time_text dat_clock_format(const struct dat_clock *clock, uint64_t ts)
{
	struct dat_time_text time;

	if (clock->in_seconds)
		snprintf(time.text, sizeof(time.text), "%" PRIu64 ".%09u",
			 (uint64_t)(ts / NS_PER_S), (unsigned int)(ts % NS_PER_S));
	else
		snprintf(time.text, sizeof(time.text), "%" PRIu64, ts);
	return time;
}
