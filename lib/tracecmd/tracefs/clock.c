// SPDX-License-Identifier: MIT
#include "tracefs/clock.h"

#include "tracefs/ftrace.h"

bool ftrace_parse_clock(const char *text, uint64_t *ret_ts, bool *ret_is_ns)
{
	const char *line = strstr(text, "now ts:");
	char *end;

	if (!line)
		return false;
	*ret_ts = strtoull(line + strlen("now ts:"), &end, 10);
	*ret_is_ns = *end == '.';
	if (*ret_is_ns)
		*ret_ts = *ret_ts * NS_PER_S + strtoull(end + 1, NULL, 10) * NS_PER_US;
	return true;
}

struct tcmd_error *ftrace_read_clock(const char *instance, uint64_t *ret_ts)
{
	const char *path = instance_path(instance, "per_cpu/cpu0/stats");
	cleanup_buf struct buf text = {};
	bool is_ns;

	TRY(ftrace_read(path, &text));
	if (!ftrace_parse_clock(buf_str(&text), ret_ts, &is_ns))
		return error_new(UNSUPPORTED, "%s does not show the trace clock", path);
	return NULL;
}

bool ftrace_poll_clock(int fd, uint64_t *ret_ts, bool *ret_is_ns)
{
	char text[512] = "";

	return pread(fd, text, sizeof(text) - 1, 0) > 0 &&
	       ftrace_parse_clock(text, ret_ts, ret_is_ns);
}
