// SPDX-License-Identifier: MIT
#include "record/perf_ring.h"

#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "base/cleanup.h"
#include "base/util.h"

struct tcmd_error *perf_ring_open(struct perf_event_attr attr, unsigned int cpu, size_t bytes,
				  uint32_t wake_bytes, int epoll_fd, struct perf_ring *ret)
{
	attr.size = sizeof(attr);
	attr.use_clockid = 1;
	attr.clockid = CLOCK_MONOTONIC;
	attr.watermark = 1;
	attr.wakeup_watermark = wake_bytes;

	cleanup_close int fd =
		(int)syscall(SYS_perf_event_open, &attr, -1, cpu, -1, PERF_FLAG_FD_CLOEXEC);

	*ret = (struct perf_ring){};
	if (fd < 0)
		return errno == ENODEV ? NULL : error_from_errno(errno, "perf_event_open");

	void *control = mmap(NULL, (size_t)getpagesize() + bytes, PROT_READ | PROT_WRITE,
			     MAP_SHARED, fd, 0);

	if (control == MAP_FAILED)
		return error_from_errno(errno, "map a perf buffer");
	*ret = (struct perf_ring){ control, bytes, .fd = take_fd(fd) };
	if (epoll_ctl(epoll_fd, EPOLL_CTL_ADD, ret->fd, &(struct epoll_event){ .events = EPOLLIN }))
		return error_from_errno(errno, "watch a perf buffer");
	return NULL;
}

void perf_ring_close(struct perf_ring *ring)
{
	if (!ring->control)
		return;
	munmap(take_ptr(ring->control), (size_t)getpagesize() + ring->bytes);
	close(ring->fd);
}

void perf_ring_mark(struct perf_ring *ring)
{
	if (ring->control)
		ring->mark = __atomic_load_n(&ring->control->data_head, __ATOMIC_ACQUIRE);
}

static void copy_out(const struct perf_ring *ring, void *to, size_t bytes)
{
	const char *data = (const char *)ring->control + getpagesize();
	size_t offset = ring->control->data_tail % ring->bytes;
	size_t first = MIN(bytes, ring->bytes - offset);

	memcpy(to, data + offset, first);
	memcpy((char *)to + first, data, bytes - first);
}

bool perf_ring_take(struct perf_ring *ring, void *to)
{
	struct perf_event_header header;

	if (!ring->control || ring->control->data_tail >= ring->mark)
		return false;
	copy_out(ring, &header, sizeof(header));
	copy_out(ring, to, header.size);
	__atomic_store_n(&ring->control->data_tail,
			 header.size ? ring->control->data_tail + header.size : ring->mark,
			 __ATOMIC_RELEASE);
	return header.size;
}
