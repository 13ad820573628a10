// SPDX-License-Identifier: MIT
#include <inttypes.h>
#include <stdlib.h>

#include "base/quote.h"
#include "edit/dump.h"
#include "trace-dat/meta/options.h"

static const char *const names[] = {
	[DAT_OPT_DATE] = "DATE",
	[DAT_OPT_CPUSTAT] = "CPUSTAT",
	[DAT_OPT_TRACECLOCK] = "TRACECLOCK",
	[DAT_OPT_UNAME] = "UNAME",
	[DAT_OPT_HOOK] = "HOOK",
	[DAT_OPT_OFFSET] = "OFFSET",
	[DAT_OPT_VERSION] = "VERSION",
	[DAT_OPT_PROCMAPS] = "PROCMAPS",
	[DAT_OPT_TRACEID] = "TRACEID",
	[DAT_OPT_TIME_SHIFT] = "TimeShift",
	[DAT_OPT_GUEST] = "GUEST",
	[DAT_OPT_TSC2NSEC] = "TSC2NSEC",
	[DAT_OPT_LAST_BOOT_INFO] = "LAST_BOOT_INFO",
};

static struct tcmd_error *dump_time_shift(const struct dat_meta *meta, struct buf *out)
{
	struct dat_time_shift shift;

	TRY(dat_meta_time_shift(meta, &shift));
	buf_printf(out, "0x%" PRIX64 " [peer's trace id]\n0x%X [peer's protocol flags]\n",
		   shift.peer_trace_id, shift.interpolate);
	buf_printf(out, "0x%X [peer's CPU count]\n", shift.cpu_count);
	for (uint32_t cpu = 0; cpu < shift.cpu_count; cpu++) {
		buf_printf(out, "%u [samples count for CPU %x]\n", shift.cpus[cpu].count, cpu);
		for (uint32_t i = 0; i < shift.cpus[cpu].count; i++) {
			const struct dat_shift_sample *sample = &shift.cpus[cpu].samples[i];

			buf_printf(out,
				   "\t%" PRId64 " %" PRId64 " %" PRId64 " %" PRId64
				   " [offset * scaling >> fraction @ time]\n",
				   sample->offset, sample->scale, sample->fraction_bits,
				   sample->time);
		}
	}
	dat_time_shift_deinit(&shift);
	return NULL;
}

static struct tcmd_error *dump_guest(const struct dat_meta *meta, const struct dat_option *option,
				     struct buf *out)
{
	struct dat_guest guest;

	TRY(dat_guest_parse(meta, option, &guest));
	buf_printf(out, "%s [Guest's name]\n0x%" PRIX64 " [trace id]\n%u [Guest's CPUs]\n",
		   guest.name, guest.trace_id, guest.cpu_count);
	for (uint32_t cpu = 0; cpu < guest.cpu_count; cpu++)
		buf_printf(out, "  %u %d [guest cpu, host pid]\n", cpu, guest.pids[cpu]);
	free(guest.pids);
	return NULL;
}

static struct tcmd_error *dump_option(const struct dat_meta *meta, const struct dat_option *option,
				      struct buf *out)
{
	const char *name = option->id < ARRAY_SIZE(names) ? names[option->id] : NULL;

	if (!name) {
		buf_printf(out, "\t\t%u %zu\t[Unknown option, size]\n", option->id,
			   option->data.size);
		return NULL;
	}
	buf_printf(out, "\t\t[Option %s, %zu bytes]\n", name, option->data.size);
	if (option->id == DAT_OPT_TIME_SHIFT)
		return dump_time_shift(meta, out);
	if (option->id == DAT_OPT_GUEST)
		return dump_guest(meta, option, out);
	if (option->id == DAT_OPT_TSC2NSEC) {
		struct dat_tsc2nsec tsc = dat_meta_tsc2nsec(meta);

		buf_printf(out, "%u %u %" PRIu64 " [multiplier, shift, offset]\n", tsc.mult,
			   tsc.shift, tsc.offset);
	} else if (option->id == DAT_OPT_TRACEID) {
		buf_printf(out, "0x%" PRIX64 "\n", load_u64(option->data.data, meta->big_endian));
	} else {
		size_t start = out->len;

		/* A line break in a host's name must not start a line of its own. */
		buf_add_str(out, option->data.data);
		quote_controls(out, start, option->id != DAT_OPT_UNAME);
		buf_add_char(out, '\n');
	}
	return NULL;
}

struct tcmd_error *dump_options(const struct dat_meta *meta, struct buf *out)
{
	for (size_t i = 0; i < meta->option_count; i++)
		TRY(dump_option(meta, &meta->options[i], out));
	buf_printf(out, "\t\t[Option CPUCOUNT, 4 bytes]\n%u\n", meta->cpu_count);
	for (size_t i = 0; i < meta->blob_count; i++)
		buf_printf(out, "\t\t[Blob \"%s\", %zu bytes]\n", meta->blobs[i].tag,
			   meta->blobs[i].data.size);
	return NULL;
}
