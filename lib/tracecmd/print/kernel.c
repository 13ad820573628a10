// SPDX-License-Identifier: MIT
/* --kernel: the events that the kernel prints by its own code, not by their formats. */
#include "print/event_printer.h"

static const struct {
	const char *name, *format;
} tracer_formats[] = {
	{ "print", "\"%s: %s\", rewrite_bare_symbol(REC->ip), REC->buf" },
	{ "hwlat",
	  "\"#%-5u inner/outer(us): %4llu/%-5llu ts:%lld.%09ld count:%d%s\", REC->seqnum,"
	  "REC->duration, REC->outer_duration, REC->tv_sec, REC->tv_nsec, REC->count, ({"
	  "	const char *nmi = trace_seq_buffer_ptr(p);"
	  "	if (REC->nmi_count)"
	  "		trace_seq_printf(p, \" nmi-total:%llu nmi-count:%u\", REC->nmi_total_ts,"
	  "				 REC->nmi_count);"
	  "	nmi; })" },
	{ "timerlat", "\"#%-5u context %6s timer_latency %9llu ns\", REC->seqnum,"
		      "REC->context == 0 ? \"irq\" : REC->context == 1 ? \"thread\" : \"user-ret\","
		      "REC->timer_latency" },
	{ "osnoise",
	  "\"%llu %10llu %3llu.%05llu %7llu %6u %6u %6u %6u %6u\", REC->runtime, REC->noise,"
	  "(REC->runtime - REC->noise) * 10000000 / REC->runtime / 100000,"
	  "(REC->runtime - REC->noise) * 10000000 / REC->runtime % 100000, REC->max_sample,"
	  "REC->hw_count, REC->nmi_count, REC->irq_count, REC->softirq_count, REC->thread_count" },
};

bool event_printer_kernel_rewrite(struct event_printer *how, struct compilation *job)
{
	if (str_equal(job->event->system, "syscalls"))
		return event_printer_kernel_syscall(how, job);
	if (!str_equal(job->event->system, "ftrace"))
		return false;
	for (size_t i = 0; i < ARRAY_SIZE(tracer_formats); i++) {
		if (str_equal(job->event->name, tracer_formats[i].name))
			return event_printer_compile(how, job, tracer_formats[i].format);
	}
	return false;
}
