/* SPDX-License-Identifier: MIT */
#include "record/timing.h"

#include <inttypes.h>
#include <linux/perf_event.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "base/cleanup.h"
#include "base/io.h"
#include "trace-dat/meta/clock.h"
#include "tracefs/ftrace.h"
#include "tracefs/clock.h"

#define DATE_TRIES 16

struct tcmd_error *timing_add_tsc2nsec(struct dat_meta *meta)
{
	struct perf_event_attr attr = {
		.size = sizeof(attr),
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_DUMMY,
		.exclude_kernel = 1,
	};
	cleanup_close int fd =
		(int)syscall(SYS_perf_event_open, &attr, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);
	size_t bytes = (size_t)getpagesize();
	struct perf_event_mmap_page *page =
		fd < 0 ? MAP_FAILED : mmap(NULL, bytes, PROT_READ, MAP_SHARED, fd, 0);

	if (page == MAP_FAILED)
		return error_from_errno(errno, "cannot ask perf for the cycle counter's rate");

	struct dat_tsc2nsec tsc = { .mult = page->cap_user_time ? page->time_mult : 0,
				    .shift = page->time_shift };

	munmap(page, bytes);
	if (!tsc.mult)
		return error_new(UNSUPPORTED,
				 "tsc2nsec needs a stable cycle counter, and this kernel has none");
	return dat_meta_set_tsc2nsec(meta, &tsc);
}

/* A CPU's statistics end with the trace clock: in seconds if it counts time, else in ticks. */
static struct tcmd_error *read_clock_us(const char *path, const struct dat_clock *clock,
					uint64_t *ret)
{
	cleanup_buf struct buf text = {};

	TRY(io_read_file(path, 64 * KIB, &text));

	uint64_t ts;
	bool is_ns;

	if (!ftrace_parse_clock(buf_str(&text), &ts, &is_ns))
		return error_new(UNSUPPORTED, "%s does not show the trace clock", path);
	if (is_ns)
		*ret = ts / NS_PER_US;
	else if (clock->tsc.mult)
		*ret = dat_clock_scale(clock, 0, ts) / NS_PER_US;
	else
		return error_new(INVALID, "a date needs a trace clock that counts nanoseconds");
	return NULL;
}

struct tcmd_error *timing_add_date(struct dat_meta *meta, const char *dir)
{
	__attribute__((cleanup(dat_clock_deinit))) struct dat_clock clock = {};
	cleanup_buf struct buf path = {};
	uint64_t quickest_ns = UINT64_MAX, offset_us = 0;
	char text[32];

	TRY(dat_clock_init(&clock, meta));
	buf_printf(&path, "%s/per_cpu/cpu0/stats", dir);
	for (int i = 0; i < DATE_TRIES; i++) {
		uint64_t before_ns = clock_ns(CLOCK_REALTIME), trace_us = 0;

		TRY(read_clock_us(buf_str(&path), &clock, &trace_us));

		uint64_t took_ns = clock_ns(CLOCK_REALTIME) - before_ns;

		if (took_ns < quickest_ns) {
			quickest_ns = took_ns;
			offset_us = (before_ns + took_ns / 2) / NS_PER_US - trace_us;
		}
	}
	snprintf(text, sizeof(text), "0x%" PRIx64, offset_us);
	return dat_meta_add_option_text(meta, DAT_OPT_DATE, text);
}
