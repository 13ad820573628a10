// SPDX-License-Identifier: MIT
#include "record/mapping_news.h"

#include <limits.h>
#include <sys/sysmacros.h>

#include "base/cleanup.h"
#include "record/perf_ring.h"
#include "tracefs/ftrace.h"

/* A second's worth of some five hundred programs starting on one CPU. */
#define RING_BYTES (256 * KIB)

/* It fires right after perf's news of a fork, and has the child's pid as tracing knows it. */
#define NEW_TASK_EVENT "task:task_newtask"
#define NEW_TASK_PID " pid;\toffset:"

/* The records that were asked for, as perf_event_open(2) lays them out. Each ends with its time. */
union news_item {
	uint64_t room[PERF_RECORD_WORDS];
	struct perf_event_header header;
	struct {
		struct perf_event_header header;
		uint32_t pid, tid;
		uint64_t start, bytes, offset;
		uint32_t major, minor;
		uint64_t inode, generation;
		uint32_t protection, flags;
		char path[PATH_MAX];
	} mmap;
	struct {
		struct perf_event_header header;
		uint32_t pid, parent, tid, parent_tid;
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
	struct {
		struct perf_event_header header;
		uint32_t pid, tid;
		uint64_t time_ns;
		uint32_t bytes;
		char event[128];
	} new_task; /* but this one */
};

struct news_source {
	struct perf_ring ring;
	uint32_t forker, child; /* of the latest fork, until its event comes; the child may be 0 */
};

struct mapping_news {
	VEC(struct news_source) sources;
	struct map *own_pids;
	size_t child_offset; /* in NEW_TASK_EVENT */
	union news_item item;
};

void mapping_news_close(struct mapping_news *news)
{
	if (!news)
		return;
	vec_for_each(source, &news->sources)
		perf_ring_close(&source->ring);
	vec_deinit(&news->sources);
	free(news);
}
DEFINE_CLEANUP(struct mapping_news *, mapping_news_close)

static struct tcmd_error *ask_for_new_tasks(struct mapping_news *news, struct perf_event_attr *attr)
{
	cleanup_buf struct buf format = {};

	TRY(ftrace_read(event_path("", NEW_TASK_EVENT, "format"), &format));

	const char *id = strstr(buf_str(&format), "\nID:");
	const char *offset = strstr(buf_str(&format), NEW_TASK_PID);

	news->child_offset = offset ? strtoul(offset + strlen(NEW_TASK_PID), NULL, 10) : SIZE_MAX;
	if (!id || news->child_offset > sizeof(news->item.new_task.event) - sizeof(uint32_t))
		return error_new(UNSUPPORTED, "the format of " NEW_TASK_EVENT " cannot be read");
	attr->type = PERF_TYPE_TRACEPOINT;
	attr->config = strtoull(id + strlen("\nID:"), NULL, 10);
	attr->sample_period = 1;
	attr->sample_type |= PERF_SAMPLE_RAW;
	return NULL;
}

struct tcmd_error *mapping_news_open(unsigned int nr_cpus, struct map *own_pids, int epoll_fd,
				     struct mapping_news **ret)
{
	cleanup_with(mapping_news_close) struct mapping_news *news = calloc(1, sizeof(*news));
	struct perf_event_attr attr = {
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_DUMMY,
		.sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_TIME,
		.sample_id_all = 1,
		.mmap = 1,
		.mmap2 = 1,
		.comm = 1,
		.comm_exec = 1,
		.task = 1,
	};

	if (!news)
		return error_nomem();
	news->own_pids = own_pids;
	if (own_pids)
		TRY(ask_for_new_tasks(news, &attr));
	for (unsigned int cpu = 0; cpu < nr_cpus; cpu++) {
		struct news_source *source = vec_add(&news->sources);

		if (!source)
			return error_nomem();
		TRY(perf_ring_open(attr, cpu, RING_BYTES, 1, epoll_fd, &source->ring));
	}
	*ret = take_ptr(news);
	return NULL;
}

static void learn_pid(struct mapping_news *news, struct news_source *source)
{
	uint32_t kernel_pid, child = source->forker == news->item.new_task.tid ? source->child : 0;

	memcpy(&kernel_pid, news->item.new_task.event + news->child_offset, sizeof(kernel_pid));
	source->child = 0;

	struct map_entry *entry =
		child ? map_put(news->own_pids, kernel_pid) : map_find(news->own_pids, kernel_pid);

	if (entry)
		entry->value = child;
}

/* Return: the number of lost items that the item in hand tells of. */
static uint64_t pass_on(struct mapping_news *news, struct news_source *source,
			struct mappings *mappings)
{
	const union news_item *item = &news->item;
	uint64_t time_ns = item->room[item->header.size / sizeof(uint64_t) - 1];

	switch (item->header.type) {
	case PERF_RECORD_MMAP2:
		mappings_add(mappings, item->mmap.pid,
			     (struct mapping){ item->mmap.start,
					       item->mmap.start + item->mmap.bytes,
					       item->mmap.offset, time_ns },
			     (struct code_identity){ item->mmap.path,
						     makedev(item->mmap.major, item->mmap.minor),
						     item->mmap.inode });
		return 0;
	case PERF_RECORD_FORK:
		source->forker = item->fork.parent_tid;
		source->child = item->fork.pid == item->fork.tid ? item->fork.pid : 0;
		mappings_fork(mappings, source->child, item->fork.parent, time_ns);
		return 0;
	case PERF_RECORD_SAMPLE:
		learn_pid(news, source);
		return 0;
	case PERF_RECORD_COMM:
		if (item->header.misc & PERF_RECORD_MISC_COMM_EXEC)
			mappings_exec(mappings, item->comm.pid, item->comm.name, time_ns);
		return 0;
	case PERF_RECORD_LOST:
		source->child = 0;
		return item->lost.count;
	default:
		return 0;
	}
}

uint64_t mapping_news_drain(struct mapping_news *news, struct mappings *mappings)
{
	uint64_t lost = 0;

	for (size_t i = 0; news && i < news->sources.count; i++) {
		struct news_source *source = &news->sources.items[i];

		perf_ring_mark(&source->ring);
		while (perf_ring_take(&source->ring, &news->item))
			lost += pass_on(news, source, mappings);
	}
	return lost;
}
