// SPDX-License-Identifier: MIT
#include "record/user_stacks.h"

#include <inttypes.h>
#include <pthread.h>

#include "event/catalog.h"
#include "event/user_symbols.h"
#include "record/mapping_news.h"
#include "trace-dat/meta/options.h"

/* Without frame pointers a stack is mostly noise, which must not keep /proc busy. */
#define REREAD_NS NS_PER_S

struct user_stacks {
	const struct tcmd_event *event; /* ftrace:user_stack, or NULL */
	const struct tcmd_field *tgid, *frames;
	struct user_symbols *live;
	const struct tcmd_observer *observer;

	pthread_mutex_t lock; /* for all that follows */
	struct mapping_news *news;
	struct mappings mappings;
	struct map answered; /* by answer_key() */
	struct buf answers;
	size_t saved_bytes;
	bool loss_told;
};

struct tcmd_error *user_stacks_create(const struct tcmd_catalog *catalog, struct user_symbols *live,
				      const struct tcmd_observer *observer,
				      struct user_stacks **ret)
{
	const struct tcmd_event *event = catalog_event_by_name(catalog, "ftrace", "user_stack");
	struct user_stacks *stacks = calloc(1, sizeof(*stacks));

	if (!stacks)
		return error_nomem();
	*stacks = (struct user_stacks){ .live = live, .observer = observer };
	if (event) {
		stacks->tgid = tcmd_event_find_field(event, "tgid");
		stacks->frames = tcmd_event_find_field(event, "caller");
		stacks->event = stacks->tgid && stacks->frames ? event : NULL;
	}
	pthread_mutex_init(&stacks->lock, NULL);

	/* The news first, so that nothing falls between it and the look at /proc. */
	cleanup_error struct tcmd_error *err = mapping_news_open(&stacks->news);

	if (err)
		notice_warning(observer,
			       "user stacks of short-lived processes will have no names: %s",
			       tcmd_error_message(err));
	mappings_read_all(&stacks->mappings);
	*ret = stacks;
	return NULL;
}

void user_stacks_destroy(struct user_stacks *stacks)
{
	if (!stacks)
		return;
	mapping_news_close(stacks->news);
	mappings_deinit(&stacks->mappings);
	map_deinit(&stacks->answered);
	buf_deinit(&stacks->answers);
	pthread_mutex_destroy(&stacks->lock);
	free(stacks);
}

static void catch_up(struct user_stacks *stacks)
{
	if (!mapping_news_drain(stacks->news, &stacks->mappings) || stacks->loss_told)
		return;
	stacks->loss_told = true;
	notice_warning(
		stacks->observer,
		"programs are starting too fast to follow, so some user stacks will have no names");
}

static const struct mapping *locate(struct user_stacks *stacks, uint32_t pid, uint64_t address)
{
	const struct mapping *mapping = mappings_find(&stacks->mappings, pid, address);
	const struct process *process = mapping ? NULL : mappings_process(&stacks->mappings, pid);

	if (!process || clock_ns(CLOCK_MONOTONIC) - process->read_ns < REREAD_NS)
		return mapping;
	mappings_read_process(&stacks->mappings, pid);
	return mappings_find(&stacks->mappings, pid, address);
}

/* A clash, at one chance in 2^64 a pair, would only leave a frame unnamed. */
static uint64_t answer_key(uint32_t pid, uint64_t address)
{
	return address ^ (pid * 0x9e3779b97f4a7c15ULL);
}

static void answer(struct user_stacks *stacks, uint32_t pid, uint64_t address, bool is_return)
{
	if (map_find(&stacks->answered, answer_key(pid, address)))
		return;

	const struct mapping *mapping = locate(stacks, pid, address);

	if (!mapping || !map_put(&stacks->answered, answer_key(pid, address)))
		return;

	/* A call that never returns can be its function's last instruction. */
	uint64_t offset = address - mapping->start + mapping->offset;
	const struct elf_function *function =
		elf_symbols_find(code_file_symbols(mapping->file, pid), offset - is_return);
	const char *path = mapping->file->path, *slash = strrchr(path, '/');
	const char *name = function ? function->name : slash ? slash + 1 : path;

	buf_printf(&stacks->answers, "%" PRIx32 " %" PRIx64 " %" PRIx64 " %.*s\n", pid, address,
		   offset - (function ? function->offset : 0), (int)strcspn(name, "\n"), name);
}

static void inspect_record(struct user_stacks *stacks, const struct dat_record *record)
{
	uint32_t pid = (uint32_t)field_unsigned(stacks->tgid, record->data, record->size);
	struct field_span frames = field_elements(stacks->frames, record->data, record->size);

	for (size_t i = 0; i < field_count(stacks->frames, frames); i++)
		answer(stacks, pid, (uint64_t)field_element(stacks->frames, frames, i), i > 0);
}

void user_stacks_inspect(struct user_stacks *stacks, const struct dat_page_format *format,
			 const void *pages, size_t bytes)
{
	if (!stacks->event)
		return;
	pthread_mutex_lock(&stacks->lock);

	size_t before = stacks->answers.len;

	catch_up(stacks);
	for (size_t at = 0; at + format->page_bytes <= bytes; at += format->page_bytes) {
		struct dat_page page;
		struct dat_record record;

		dat_page_open(&page, format, (const char *)pages + at);
		while (dat_page_next(&page, &record))
			if (dat_record_event_id(&record, format->big_endian) == stacks->event->id)
				inspect_record(stacks, &record);
	}
	if (stacks->live && stacks->answers.len > before)
		user_symbols_add(stacks->live, stacks->answers.data + before,
				 stacks->answers.len - before);
	pthread_mutex_unlock(&stacks->lock);
}

struct tcmd_error *user_stacks_save(struct user_stacks *stacks, struct dat_meta *meta,
				    bool *changed)
{
	pthread_mutex_lock(&stacks->lock);
	catch_up(stacks);

	struct tcmd_error *err = buf_error(&stacks->answers);

	if (!err && stacks->answers.len > stacks->saved_bytes) {
		err = dat_meta_set_blob(meta, USER_SYMBOLS_TAG, stacks->answers.data,
					stacks->answers.len);
		stacks->saved_bytes = stacks->answers.len;
		*changed = true;
	}
	pthread_mutex_unlock(&stacks->lock);
	return err;
}

static int by_start(const void *a, const void *b)
{
	const struct mapping *first = a, *second = b;

	return (first->start > second->start) - (first->start < second->start);
}

static void describe_process(struct process *process, int pid, struct buf *text)
{
	cleanup_buf struct buf lines = {};
	size_t count = 0;

	if (process->mappings.count)
		qsort(process->mappings.items, process->mappings.count, sizeof(struct mapping),
		      by_start);
	vec_for_each(mapping, &process->mappings) {
		if (mapping->time_ns < process->exec_ns)
			continue;
		buf_printf(&lines, "%" PRIx64 " %" PRIx64 " %s\n", mapping->start, mapping->end,
			   mapping->file->path);
		count++;
	}
	if (count)
		buf_printf(text, "%x %zx %s\n%s", pid, count, process->name, buf_str(&lines));
}

struct tcmd_error *user_stacks_add_proc_maps(struct user_stacks *stacks, int pid,
					     struct dat_meta *meta)
{
	cleanup_buf struct buf text = {};

	pthread_mutex_lock(&stacks->lock);
	catch_up(stacks);
	mappings_read_process(&stacks->mappings, (uint32_t)pid);

	struct process *process = mappings_process(&stacks->mappings, (uint32_t)pid);

	if (process)
		describe_process(process, pid, &text);
	pthread_mutex_unlock(&stacks->lock);
	TRY(buf_error(&text));
	return text.len ? dat_meta_add_option_text(meta, DAT_OPT_PROCMAPS, buf_str(&text)) : NULL;
}
