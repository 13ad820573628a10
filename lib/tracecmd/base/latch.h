/* SPDX-License-Identifier: MIT */
/* A flag that one thread raises and others test or poll() for. */
#ifndef BASE_LATCH_H
#define BASE_LATCH_H

#include <poll.h>
#include <stdatomic.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "base/error.h"
#include "base/util.h"

/* All zeros is a latch that was never opened, and may be closed. */
struct latch {
	int fd; /* readable while raised */
	bool open;
	atomic_bool raised;
};

static inline struct tcmd_error *latch_open(struct latch *latch)
{
	latch->fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	latch->open = latch->fd >= 0;
	return latch->open ? NULL : error_from_errno(errno, "create an event descriptor");
}

static inline void latch_close(struct latch *latch)
{
	if (latch->open)
		close(latch->fd);
}

/* Safe in a signal handler. */
static inline void latch_raise(struct latch *latch)
{
	int saved_errno = errno;

	latch->raised = true;
	eventfd_write(latch->fd, 1);
	errno = saved_errno;
}

/* Call it before looking for what the latch announces. */
static inline void latch_lower(struct latch *latch)
{
	eventfd_t count;

	latch->raised = false;
	eventfd_read(latch->fd, &count);
}

/* These two accept NULL, a latch that is never raised. */
static inline bool latch_is_raised(const struct latch *latch)
{
	return latch && latch->raised;
}

static inline struct pollfd latch_pollfd(const struct latch *latch)
{
	return (struct pollfd){ .fd = latch ? latch->fd : -1, .events = POLLIN };
}

#define NET_FOREVER UINT64_MAX

static inline uint64_t net_now_ns(void)
{
	return clock_ns(CLOCK_MONOTONIC);
}

static inline uint64_t net_deadline(uint64_t timeout_ns)
{
	uint64_t now_ns = net_now_ns();

	return timeout_ns > NET_FOREVER - now_ns ? NET_FOREVER : now_ns + timeout_ns;
}

/* Like poll(), but outlasts signals. Returns false once @deadline_ns has passed. */
static inline bool net_poll(struct pollfd *fds, size_t count, uint64_t deadline_ns)
{
	for (;;) {
		uint64_t now_ns = net_now_ns();
		struct timespec left =
			timespec_from_ns(deadline_ns > now_ns ? deadline_ns - now_ns : 0);
		int ready = ppoll(fds, count, deadline_ns == NET_FOREVER ? NULL : &left, NULL);

		if (ready >= 0 || errno != EINTR)
			return ready > 0;
	}
}

/* Returns whether the latch was raised in time. */
static inline bool latch_wait(const struct latch *latch, uint64_t timeout_ns)
{
	struct pollfd polled = latch_pollfd(latch);

	return net_poll(&polled, 1, net_deadline(timeout_ns));
}

#endif
