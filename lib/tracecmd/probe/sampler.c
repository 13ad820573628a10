/* SPDX-License-Identifier: MIT */
#include "probe/sampler.h"

#include <inttypes.h>
#include <linux/perf_event.h>
#include <sys/syscall.h>

#include "base/cleanup.h"
#include "base/io.h"

static struct tcmd_error *find_timer_function(uint64_t *ret)
{
	cleanup_buf struct buf symbols = {};

	TRY(io_read_file("/proc/kallsyms", DAT_MAX_SECTION_BYTES, &symbols));

	const char *line = strstr(buf_str(&symbols), " perf_swevent_hrtimer\n");

	if (!line)
		return error_new(UNSUPPORTED, "sampling needs a kernel with CONFIG_PERF_EVENTS");
	while (line > symbols.data && line[-1] != '\n')
		line--;
	*ret = strtoull(line, NULL, 16);
	if (!*ret)
		return error_new(PERMISSION,
				 "sampling needs the addresses that kptr_restrict hides");
	return NULL;
}

struct tcmd_error *sampler_prepare(struct probes *probes, uint64_t period_ns, struct buf *filter)
{
	cleanup_free char *predicate = filter->len ? buf_take(filter) : NULL;
	uint64_t function = 0;

	if (probes->sample_period_ns && probes->sample_period_ns != period_ns)
		return error_new(UNSUPPORTED, "all profile probes must have the same rate");
	probes->sample_period_ns = period_ns;
	TRY(find_timer_function(&function));
	buf_printf(filter, "timer==0x%" PRIx64, function);
	if (predicate)
		buf_printf(filter, "&&(%s)", predicate);
	return buf_error(filter);
}

uint64_t probes_sample_period_ns(const struct probes *probes)
{
	return probes ? probes->sample_period_ns : 0;
}

struct tcmd_error *probes_start_sampling(struct probes *probes, unsigned int nr_cpus)
{
	if (!probes || !probes->sample_period_ns)
		return NULL;

	struct perf_event_attr attr = {
		.size = sizeof(attr),
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_CPU_CLOCK,
		.sample_period = probes->sample_period_ns,
	};

	for (unsigned int cpu = 0; cpu < nr_cpus; cpu++) {
		int timer =
			(int)syscall(SYS_perf_event_open, &attr, -1, cpu, -1, PERF_FLAG_FD_CLOEXEC);

		if (timer < 0 && errno == ENODEV)
			continue; /* the CPU is offline */
		if (timer < 0)
			return error_from_errno(errno, "start the sampling timer of CPU %u", cpu);
		if (!vec_push(&probes->timers, timer)) {
			close(timer);
			return error_nomem();
		}
	}
	return NULL;
}
