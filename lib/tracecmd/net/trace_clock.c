// SPDX-License-Identifier: MIT
#include "net/trace_clock.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>

#include "base/cleanup.h"
#include "base/io.h"
#include "tracefs/clock.h"
#include "trace-dat/meta/clock.h"

static uint64_t read_clock(int fd, bool *in_ns)
{
	uint64_t ts;

	return ftrace_poll_clock(fd, &ts, in_ns) ? ts : 0;
}

void net_clock_name(const char *choices, char ret[NET_CLOCK_NAME_BYTES])
{
	char name[DAT_CLOCK_NAME_BYTES];

	snprintf(ret, NET_CLOCK_NAME_BYTES, "%.*s", NET_CLOCK_NAME_BYTES - 1,
		 dat_chosen_clock(choices, name) ? name : "local");
}

struct tcmd_error *net_trace_clock_open(struct net_trace_clock *clock, const char *buffer_dir)
{
	cleanup_buf struct buf choices = {};
	char path[PATH_MAX];

	*clock = (struct net_trace_clock){ .fd = -1 };
	snprintf(path, sizeof(path), "%s/trace_clock", buffer_dir);
	TRY(io_read_file(path, KIB, &choices));
	net_clock_name(buf_str(&choices), clock->name);

	snprintf(path, sizeof(path), "%s/per_cpu/cpu0/stats", buffer_dir);
	clock->fd = open(path, O_RDONLY | O_CLOEXEC);
	if (clock->fd < 0)
		return error_from_errno(errno, "cannot read the trace clock in %s", path);
	if (!read_clock(clock->fd, &clock->in_ns))
		return error_new(UNSUPPORTED, "%s does not show the trace clock", path);
	return NULL;
}

void net_trace_clock_close(struct net_trace_clock *clock)
{
	if (clock->fd >= 0)
		close(take_fd(clock->fd));
}

void net_trace_clock_silence(const struct net_trace_clock *clock)
{
	cleanup_close int nothing = open("/dev/null", O_RDONLY | O_CLOEXEC);

	if (clock->fd >= 0)
		dup3(nothing, clock->fd, O_CLOEXEC);
}

uint64_t net_trace_clock_now(const struct net_trace_clock *clock)
{
	bool in_ns;

	return read_clock(clock->fd, &in_ns);
}
