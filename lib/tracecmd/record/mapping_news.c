// SPDX-License-Identifier: MIT
#include "record/mapping_news.h"

#include <limits.h>
#include <linux/perf_event.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "base/cleanup.h"

/* A second's worth of some five hundred programs starting on one CPU. */
#define RING_BYTES (256 * KIB)

struct mapping_news {
	VEC(struct perf_event_mmap_page *) rings;
	size_t page_bytes;
};

/* The records that were asked for, as perf_event_open(2) lays them out. Each ends with its time. */
union news_item {
	struct perf_event_header header;
	struct {
		struct perf_event_header header;
		uint32_t pid, tid;
		uint64_t start, bytes, offset;
		uint32_t major, minor;
		uint64_t inode, generation;
		uint32_t protection, flags;
		char path[PATH_MAX + 16];
	} mmap;
	struct {
		struct perf_event_header header;
		uint32_t pid, parent;
	} fork;
	struct {
		struct perf_event_header header;
		uint32_t pid, tid;
		char name[PROCESS_NAME_BYTES];
	} comm;
	struct {
		struct perf_event_header header;
		uint64_t id, count;
	} lost;
};

void mapping_news_close(struct mapping_news *news)
{
	if (!news)
		return;
	vec_for_each(ring, &news->rings)
		munmap(*ring, news->page_bytes + RING_BYTES);
	vec_deinit(&news->rings);
	free(news);
}
DEFINE_CLEANUP(struct mapping_news *, mapping_news_close)

static struct tcmd_error *add_ring(struct mapping_news *news, int cpu)
{
	struct perf_event_attr attr = {
		.size = sizeof(attr),
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_DUMMY,
		.sample_type = PERF_SAMPLE_TIME,
		.sample_id_all = 1,
		.mmap = 1,
		.mmap2 = 1,
		.comm = 1,
		.comm_exec = 1,
		.task = 1,
		.use_clockid = 1,
		.clockid = CLOCK_MONOTONIC,
	};
	/* The mapping keeps the event alive, so no descriptor is held. */
	cleanup_close int fd =
		(int)syscall(SYS_perf_event_open, &attr, -1, cpu, -1, PERF_FLAG_FD_CLOEXEC);

	if (fd < 0)
		return errno == ENODEV ? NULL : error_from_errno(errno, "perf_event_open");
	if (!vec_reserve(&news->rings, news->rings.count + 1))
		return error_nomem();

	void *ring = mmap(NULL, news->page_bytes + RING_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED,
			  fd, 0);

	if (ring == MAP_FAILED)
		return error_from_errno(errno, "map a perf buffer");
	news->rings.items[news->rings.count++] = ring;
	return NULL;
}

struct tcmd_error *mapping_news_open(struct mapping_news **ret)
{
	cleanup_with(mapping_news_close) struct mapping_news *news = calloc(1, sizeof(*news));

	if (!news)
		return error_nomem();
	news->page_bytes = (size_t)sysconf(_SC_PAGESIZE);
	for (int cpu = 0, count = (int)sysconf(_SC_NPROCESSORS_CONF); cpu < count; cpu++)
		TRY(add_ring(news, cpu));
	*ret = take_ptr(news);
	return NULL;
}

static void copy_out(void *to, const char *ring, uint64_t position, size_t bytes)
{
	size_t offset = position % RING_BYTES, first = MIN(bytes, RING_BYTES - offset);

	memcpy(to, ring + offset, first);
	memcpy((char *)to + first, ring, bytes - first);
}

/* Return: the number of lost items that @item tells of. */
static uint64_t pass_on(const union news_item *item, struct mappings *mappings)
{
	uint64_t time_ns;

	memcpy(&time_ns, (const char *)item + item->header.size - sizeof(time_ns), sizeof(time_ns));
	if (item->header.type == PERF_RECORD_MMAP2)
		mappings_add(mappings, item->mmap.pid,
			     (struct mapping){ item->mmap.start,
					       item->mmap.start + item->mmap.bytes,
					       item->mmap.offset, time_ns },
			     item->mmap.path, item->mmap.inode);
	else if (item->header.type == PERF_RECORD_FORK && item->fork.pid != item->fork.parent)
		mappings_fork(mappings, item->fork.pid, item->fork.parent, time_ns);
	else if (item->header.type == PERF_RECORD_COMM &&
		 (item->header.misc & PERF_RECORD_MISC_COMM_EXEC))
		mappings_exec(mappings, item->comm.pid, item->comm.name, time_ns);
	return item->header.type == PERF_RECORD_LOST ? item->lost.count : 0;
}

uint64_t mapping_news_drain(struct mapping_news *news, struct mappings *mappings)
{
	uint64_t lost = 0;

	for (size_t i = 0; news && i < news->rings.count; i++) {
		struct perf_event_mmap_page *ring = news->rings.items[i];
		const char *data = (const char *)ring + news->page_bytes;
		uint64_t head = __atomic_load_n(&ring->data_head, __ATOMIC_ACQUIRE);
		union news_item item;

		for (uint64_t at = ring->data_tail; at < head; at += item.header.size) {
			copy_out(&item, data, at, sizeof(item.header));
			if (item.header.size <= sizeof(item.header) ||
			    item.header.size > sizeof(item))
				break;
			copy_out(&item, data, at, item.header.size);
			lost += pass_on(&item, mappings);
		}
		__atomic_store_n(&ring->data_tail, head, __ATOMIC_RELEASE);
	}
	return lost;
}
