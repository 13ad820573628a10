/* SPDX-License-Identifier: MIT */
/* The corrections that turn a page's raw timestamps into the times shown. */
#ifndef TRACE_DAT_META_CLOCK_H
#define TRACE_DAT_META_CLOCK_H

#include "trace-dat/meta/options.h"

/* Plain data: after dat_clock_init(), callers adjust it to honour their flags. */
struct dat_clock {
	struct dat_time_shift shift; /* first */
	double ns_per_tick; /* second, if not 0: for --ts2secs */
	struct dat_tsc2nsec tsc; /* second otherwise, if mult is not 0 */
	int64_t date_ns; /* added last; zero it for --nodate */
	int64_t offset_ns; /* added last; add --ts-offset to it */
	bool in_seconds; /* whether times are shown as seconds, not as a bare count */
};

struct tcmd_error *dat_clock_init(struct dat_clock *clock, const struct dat_meta *meta);
void dat_clock_deinit(struct dat_clock *clock);

uint64_t dat_clock_scale(const struct dat_clock *clock, uint32_t cpu, uint64_t raw);

/* Whether the correction is more than an offset. */
static inline bool dat_clock_scales(const struct dat_clock *clock)
{
	return clock->shift.cpu_count || clock->tsc.mult || clock->ns_per_tick != 0;
}

static inline uint64_t dat_clock_offset(const struct dat_clock *clock)
{
	return (uint64_t)clock->date_ns + (uint64_t)clock->offset_ns;
}

static inline uint64_t dat_clock_correct(const struct dat_clock *clock, uint32_t cpu, uint64_t raw)
{
	if (dat_clock_scales(clock))
		raw = dat_clock_scale(clock, cpu, raw);
	return raw + dat_clock_offset(clock);
}

/* Whether times of the trace clock @name are shown as seconds. */
bool dat_clock_name_in_seconds(const char *name);

struct dat_time_text {
	char text[32];
};

/* A corrected time, exactly, for messages. */
struct dat_time_text dat_clock_format(const struct dat_clock *clock, uint64_t ts);

#define DAT_CLOCK_NAME_BYTES 64

/* The name that stands in brackets among the kernel's @choices. Return: false if none does. */
bool dat_chosen_clock(const char *choices, char ret[DAT_CLOCK_NAME_BYTES]);

#endif
