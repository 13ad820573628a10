// SPDX-License-Identifier: MIT
#include "tracefs/persistent.h"

#include <inttypes.h>

#include "base/util.h"
#include "trace-dat/meta/move_symbols.h"
#include "tracefs/ftrace.h"

/*
 * What kernels before 6.15 have in place of the addresses. It is 0 for the present boot, and for
 * an earlier one that had the same addresses.
 */
#define DELTA_LABEL "text delta:"

static struct tcmd_error *read_info(const char *instance, struct buf *out)
{
	return ftrace_read(instance_path(instance, "last_boot_info"), out);
}

static int64_t text_delta(const char *info)
{
	return str_has_prefix(info, DELTA_LABEL) ? strtoll(info + strlen(DELTA_LABEL), NULL, 10) :
						   0;
}

bool persistent_buffer(const char *instance)
{
	return *instance && ftrace_exists(instance_path(instance, "last_boot_info"));
}

static struct tcmd_error *count_events(const char *instance, uint64_t *count)
{
	cleanup_names struct names cpus = {};

	TRY(ftrace_list_dir(instance_path(instance, "per_cpu"), &cpus));
	names_each(cpu, &cpus) {
		cleanup_buf struct buf stats = {};

		TRY(ftrace_read(instance_path(instance, "per_cpu/%s/stats", cpu), &stats));
		if (str_has_prefix(buf_str(&stats), "entries:"))
			*count += strtoull(stats.data + strlen("entries:"), NULL, 10);
	}
	return NULL;
}

static bool is_of_earlier_boot(const char *instance, const char *info)
{
	if (!str_has_prefix(info, DELTA_LABEL))
		return strstr(info, DAT_BOOT_KERNEL);

	/* With nokaslr the only sign is that nothing has been set up that could have written it. */
	return text_delta(info) ||
	       (ftrace_value_is(instance_path(instance, "tracing_on"), "0") &&
		ftrace_value_is(instance_path(instance, "set_event"), "") &&
		ftrace_value_is(instance_path(instance, "current_tracer"), "nop"));
}

static uint64_t waiting_events(const char *instance)
{
	cleanup_buf struct buf info = {};
	uint64_t count = 0;

	if (!persistent_buffer(instance))
		return 0;

	cleanup_error struct tcmd_error *err = read_info(instance, &info);

	if (!err && is_of_earlier_boot(instance, buf_str(&info)))
		err = count_events(instance, &count);
	return count;
}

bool persistent_trace_waits(const char *instance)
{
	return waiting_events(instance);
}

struct tcmd_error *persistent_check_saved(const char *instance)
{
	if (!persistent_trace_waits(instance))
		return NULL;
	return error_new(BUSY,
			 "the buffer '%s' holds a trace of an earlier boot; `trace-cmd extract -B "
			 "%s` saves it, and `trace-cmd reset -B %s --force` discards it",
			 instance, instance, instance);
}

struct tcmd_error *persistent_boot_info(const char *instance, uint64_t kernel_base, struct buf *out)
{
	cleanup_buf struct buf info = {};

	TRY(read_info(instance, &info));

	uint64_t delta = (uint64_t)text_delta(buf_str(&info));

	if (str_has_prefix(buf_str(&info), DELTA_LABEL))
		buf_printf(out, "%" PRIx64 "\t" DAT_BOOT_KERNEL "\n",
			   kernel_base ? kernel_base - delta : 0);
	else
		buf_add(out, info.data, info.len);
	return buf_error(out);
}

struct tcmd_error *persistent_describe(const char *instance, struct buf *out)
{
	cleanup_names struct names instances = {};

	TRY(*instance ? names_add(&instances, instance) : ftrace_list_instances(&instances));
	names_each(name, &instances) {
		uint64_t count = waiting_events(name);

		if (count)
			buf_printf(
				out,
				"\nA trace of an earlier boot waits in the buffer %s (%" PRIu64
				" events).\nSave it with: trace-cmd extract -B %s -o crash.dat\n",
				name, count, name);
	}
	return NULL;
}
