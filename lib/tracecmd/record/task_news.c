// SPDX-License-Identifier: MIT
#include "record/task_news.h"

#include <sys/epoll.h>

#include "base/bytes.h"
#include "base/vec.h"
#include "event/catalog.h"
#include "record/perf_ring.h"
#include "trace-dat/meta/meta.h"
#include "tracefs/ftrace.h"

/* Each tracepoint has one on each CPU, with room for some 1,500 tasks. */
#define RING_BYTES (128 * KIB)
#define LARGEST_RECORD_BYTES (PATH_MAX + 256)

static const char *const tracepoints[TASK_NEWS_FDS_PER_CPU][2] = {
	{ "task", "task_newtask" },
	{ "sched", "sched_process_exit" },
	{ "cgroup", "cgroup_attach_task" }, /* a kernel may have no cgroups */
};

struct task_news {
	VEC(struct perf_ring) rings;
	int epoll_fd;
	struct dat_meta *meta;
	struct tcmd_catalog *catalog;
	struct role_fields fields[ARRAY_SIZE(tracepoints)]; /* by event index */
	bool has_cgroup_ids;

	VEC(struct news) items;
	size_t next;
	uint64_t gathered_ns; /* later items wait, since another CPU's may yet precede them */
	uint64_t last_ns; /* of the last record that was read */
	bool lacks_memory;
	uint64_t record[PERF_RECORD_WORDS];
};

static void close_rings(struct task_news *news)
{
	vec_for_each(ring, &news->rings)
		perf_ring_close(ring);
	vec_deinit(&news->rings);
}

void task_news_close(struct task_news *news)
{
	if (!news)
		return;
	close_rings(news);
	close_at_exit(&news->epoll_fd);
	vec_for_each(item, &news->items)
		free(item->text);
	vec_deinit(&news->items);
	catalog_destroy(news->catalog);
	dat_meta_destroy(news->meta);
	free(news);
}

static struct tcmd_error *load_formats(struct task_news *news)
{
	TRY(dat_meta_create(&news->meta));
	for (size_t i = 0; i < ARRAY_SIZE(tracepoints); i++) {
		const char *path = instance_path("", "events/%s/%s/format", tracepoints[i][0],
						 tracepoints[i][1]);
		cleanup_buf struct buf format = {};

		if (str_equal(tracepoints[i][0], "cgroup") && !ftrace_exists(path))
			continue;
		TRY(ftrace_read(path, &format));
		TRY(dat_meta_add_format(news->meta, tracepoints[i][0], format.data, format.len));
	}
	TRY(catalog_create(news->meta, &news->catalog));
	for (size_t i = 0; i < news->catalog->event_count; i++) {
		if (!event_role_fields(&news->catalog->events[i], &news->fields[i]))
			return error_new(UNSUPPORTED, "%s lacks a field",
					 news->catalog->events[i].name);
	}
	return NULL;
}

static struct tcmd_error *open_events(struct task_news *news, unsigned int cpu_count)
{
	for (size_t i = 0; i < news->catalog->event_count; i++) {
		struct perf_event_attr attr = {
			.type = PERF_TYPE_TRACEPOINT,
			.config = news->catalog->events[i].id,
			.sample_period = 1,
			.sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_RAW |
				       (news->has_cgroup_ids ? PERF_SAMPLE_CGROUP : 0),
			.sample_id_all = 1,
			.comm = !i,
			.comm_exec = !i,
			.cgroup = !i && news->has_cgroup_ids,
		};

		for (unsigned int cpu = 0; cpu < cpu_count; cpu++) {
			struct perf_ring *ring = vec_add(&news->rings);

			if (!ring)
				return error_nomem();
			TRY(perf_ring_open(attr, cpu, RING_BYTES, RING_BYTES / 4, news->epoll_fd,
					   ring));
		}
	}
	return NULL;
}

struct tcmd_error *task_news_open(unsigned int cpu_count, bool has_cgroup_ids,
				  struct task_news **ret)
{
	cleanup_with(task_news_close) struct task_news *news = calloc(1, sizeof(*news));

	if (!news)
		return error_nomem();
	news->has_cgroup_ids = has_cgroup_ids;
	news->epoll_fd = epoll_create1(EPOLL_CLOEXEC);
	if (news->epoll_fd < 0)
		return error_from_errno(errno, "epoll_create");
	TRY(load_formats(news));

	struct tcmd_error *err = open_events(news, cpu_count);

	/* Samples have had a cgroup since Linux 5.7. */
	if (err && tcmd_error_errno(err) == EINVAL && news->has_cgroup_ids) {
		tcmd_error_destroy(err);
		close_rings(news);
		news->has_cgroup_ids = false;
		err = open_events(news, cpu_count);
	}
	TRY(err);
	*ret = take_ptr(news);
	return NULL;
}

int task_news_fd(const struct task_news *news)
{
	return news->epoll_fd;
}

static void add_item(struct task_news *news, struct news item, struct field_span text)
{
	item.text = text.data ? strndup(text.data, text.length) : NULL;
	if ((!text.data || item.text) && vec_push(&news->items, item))
		return;
	free(item.text);
	news->lacks_memory = true;
}

/* What PERF_SAMPLE_TID and PERF_SAMPLE_TIME give: it starts a sample, and ends any other record. */
struct sample_id {
	int32_t tgid, pid;
	uint64_t time_ns;
};

static void take_sample(struct task_news *news, struct sample_id id, struct bytes *in)
{
	struct news item = { id.time_ns, NEWS_EXIT };
	struct field_span path = {};
	const void *data;
	uint32_t size;

	if (!bytes_u32(in, &size) || !(data = bytes_take(in, size)))
		return;

	const struct tcmd_event *event = catalog_record_event(news->catalog, data, size);

	if (!event)
		return;

	const struct tcmd_field *const *fields = news->fields[event->index].of;

	item.pid = (int32_t)field_number(fields[ROLE_PID], data, size);
	if (event->role == EVENT_ROLE_FORK && fields[ROLE_FLAGS]) {
		item.kind = NEWS_BIRTH;
		item.maker = id.pid;
		item.maker_tgid = id.tgid;
		item.clone_flags = field_unsigned(fields[ROLE_FLAGS], data, size) |
				   (fields[ROLE_FLAGS]->size < 8 ? ~(uint64_t)UINT32_MAX : 0);
	} else if (event->role == EVENT_ROLE_CGROUP_MOVE) {
		/* Version 1 numbers its hierarchies from 1. */
		if (field_number(fields[ROLE_ID], data, size))
			return;
		item.kind = NEWS_MOVE;
		path = field_string(fields[ROLE_NAME], data, size);
	} else if (news->has_cgroup_ids) {
		bytes_u64(in, &item.cgroup_id);
	}
	add_item(news, item, path);
}

static void take_record(struct task_news *news)
{
	const struct perf_event_header *record = (const void *)news->record;
	struct bytes in =
		bytes_over(record + 1, record->size - sizeof(*record), HOST_BIG_ENDIAN, "perf");
	bool is_sample = record->type == PERF_RECORD_SAMPLE;
	struct sample_id id;
	uint32_t tgid, pid;
	const char *text;

	if (bytes_left(&in) < sizeof(id))
		return;
	memcpy(&id, is_sample ? bytes_take(&in, sizeof(id)) : in.end - sizeof(id), sizeof(id));
	news->last_ns = id.time_ns;

	struct news item = { id.time_ns, NEWS_CGROUP };

	if (is_sample) {
		take_sample(news, id, &in);
	} else if (record->type == PERF_RECORD_CGROUP) {
		if (bytes_u64(&in, &item.cgroup_id) && bytes_cstr(&in, &text))
			add_item(news, item, (struct field_span){ text, strlen(text) });
	} else if (record->type == PERF_RECORD_COMM && bytes_u32(&in, &tgid) &&
		   bytes_u32(&in, &pid) && pid == tgid && bytes_cstr(&in, &text)) {
		item.kind = record->misc & PERF_RECORD_MISC_COMM_EXEC ? NEWS_EXEC : NEWS_NAME;
		item.pid = (int32_t)pid;
		add_item(news, item, (struct field_span){ text, strlen(text) });
	}
}

/* Return: false if it was ever so full that a record may have been dropped. */
static bool drain(struct task_news *news, struct perf_ring *ring)
{
	uint64_t start = ring->control ? ring->control->data_tail : 0;

	perf_ring_mark(ring);
	while (perf_ring_take(ring, news->record))
		take_record(news);
	perf_ring_mark(ring);
	return ring->mark - start + LARGEST_RECORD_BYTES < RING_BYTES;
}

/* A coarse clock can give a birth and an exit one time. */
static int compare_items(const void *a, const void *b)
{
	const struct news *x = a, *y = b;

	if (x->time_ns != y->time_ns)
		return x->time_ns < y->time_ns ? -1 : 1;
	return (x->kind == NEWS_EXIT) - (y->kind == NEWS_EXIT) ?: (int)x->kind - (int)y->kind;
}

static void drop_taken(struct task_news *news)
{
	if (!news->next)
		return;
	for (size_t i = 0; i < news->next; i++)
		free(news->items.items[i].text);
	news->items.count -= news->next;
	memmove(news->items.items, news->items.items + news->next,
		news->items.count * sizeof(struct news));
	news->next = 0;
}

bool task_news_gather(struct task_news *news)
{
	uint64_t earlier_ns = news->gathered_ns;

	drop_taken(news);
	news->gathered_ns = clock_ns(CLOCK_MONOTONIC);
	vec_for_each(ring, &news->rings) {
		news->last_ns = earlier_ns;
		if (drain(news, ring) && !news->lacks_memory)
			continue;

		struct news loss = { news->lacks_memory ? earlier_ns : news->last_ns, NEWS_LOSS };

		news->lacks_memory = false;
		add_item(news, loss, (struct field_span){});
		loss.time_ns = clock_ns(CLOCK_MONOTONIC);
		add_item(news, loss, (struct field_span){});
	}
	if (news->items.count)
		qsort(news->items.items, news->items.count, sizeof(struct news), compare_items);
	return news->items.count;
}

const struct news *task_news_next(struct task_news *news)
{
	if (news->next == news->items.count ||
	    news->items.items[news->next].time_ns > news->gathered_ns)
		return NULL;
	return &news->items.items[news->next++];
}
