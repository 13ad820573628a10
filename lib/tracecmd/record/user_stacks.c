// SPDX-License-Identifier: MIT
#include "record/user_stacks.h"

#include <inttypes.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>

#include "base/pool.h"
#include "event/catalog.h"
#include "event/probe_origin.h"
#include "event/user_symbols.h"
#include "record/buffer_clock.h"
#include "record/frame_names.h"
#include "record/mapping_news.h"
#include "record/rights.h"
#include "record/stack_samples.h"
#include "trace-dat/meta/options.h"
#include "tracefs/pids.h"
#include "tracefs/session.h"

#define MAX_HEAD_BYTES 32 /* of a user_stack record, before its frames */
/* ftrace records a tick a moment before perf does. */
#define SAMPLE_WAIT_MS 20

struct user_stacks {
	struct user_stacks_opts opts;
	const struct tcmd_event *event; /* ftrace:user_stack, or NULL */
	const struct tcmd_field *tgid, *frames;
	struct map tick_fields; /* the time of the tick in each profile event, by its id */
	bool in_namespace;
	int epoll_fd, stop_fd;
	pthread_t follower;
	bool has_follower;

	pthread_mutex_t names_lock; /* for this group; it is taken first */
	VEC(struct buffer_clock) clocks; /* by the buffer's index in the metadata */
	struct map ticks; /* by buffer and CPU: the time of one whose stack may be still to come */
	struct frame_names names;
	size_t saved_bytes;

	pthread_mutex_t lock; /* for all that follows */
	struct mapping_news *news;
	struct stack_samples *samples; /* NULL: nothing is unwound */
	struct mappings mappings;
	struct map own_pids; /* in a pid namespace: ours, by the kernel's */
	bool news_loss_told, sample_loss_told;
};

DEFINE_CLEANUP(struct user_stacks *, user_stacks_destroy)

static void catch_up(struct user_stacks *stacks)
{
	stack_samples_mark(stacks->samples);
	if (mapping_news_drain(stacks->news, &stacks->mappings) && !stacks->news_loss_told) {
		stacks->news_loss_told = true;
		notice_warning(stacks->opts.observer, "programs are starting too fast to follow, "
						      "so some user stacks will have no names");
	}
	if (stack_samples_unwind(stacks->samples, &stacks->mappings) && !stacks->sample_loss_told) {
		stacks->sample_loss_told = true;
		notice_warning(stacks->opts.observer, "samples are coming too fast to unwind, "
						      "so some user stacks will be cut");
	}
}

static void *follow(void *argument)
{
	struct user_stacks *stacks = argument;

	for (struct epoll_event event = {}; !event.data.u32;) {
		pthread_mutex_lock(&stacks->lock);
		catch_up(stacks);
		pthread_mutex_unlock(&stacks->lock);
		epoll_wait(stacks->epoll_fd, &event, 1, -1);
	}
	return NULL;
}

static struct tcmd_error *find_events(struct user_stacks *stacks)
{
	const struct tcmd_catalog *catalog = stacks->opts.catalog;
	const struct tcmd_event *stack = catalog_event_by_name(catalog, "ftrace", "user_stack");

	stacks->tgid = stack ? tcmd_event_find_field(stack, "tgid") : NULL;
	stacks->frames = stack ? tcmd_event_find_field(stack, "caller") : NULL;
	if (stacks->tgid && stacks->frames && stacks->frames->offset <= MAX_HEAD_BYTES)
		stacks->event = stack;
	for (size_t i = 0; i < catalog->event_count; i++) {
		const struct tcmd_event *event = &catalog->events[i];

		if (!str_equal(event->system, PROBE_SYSTEM) ||
		    !str_has_prefix(event->name, "profile") ||
		    !tcmd_event_find_field(event, "timer"))
			continue;

		struct map_entry *entry = map_put(&stacks->tick_fields, event->id);

		if (!entry)
			return error_nomem();
		entry->ptr = (void *)tcmd_event_find_field(event, "now");
	}
	return NULL;
}

static struct tcmd_error *open_clocks(struct user_stacks *stacks)
{
	const struct dat_meta *meta = stacks->opts.catalog->meta;

	while (stacks->clocks.count < meta->buffer_count) {
		if (!vec_push(&stacks->clocks, (struct buffer_clock){ .fd = -1 }))
			return error_nomem();
	}
	for (size_t i = 0; i < session_nr_buffers(stacks->opts.session); i++) {
		const struct session_buffer *buffer = session_buffer(stacks->opts.session, i);

		buffer_clock_open(&stacks->clocks.items[dat_meta_find_buffer(meta, buffer->name)],
				  buffer->dir);
	}
	return NULL;
}

static struct tcmd_error *translate_pids(struct user_stacks *stacks)
{
	cleanup_names struct names ours = {}, kernels = {};

	map_for_each(entry, &stacks->mappings.processes)
		TRY(names_addf(&ours, "%" PRIu64, entry->key));
	TRY(session_translate_pids(stacks->opts.session, &ours, &kernels));
	for (size_t i = 0; i < kernels.count; i++) {
		struct map_entry *entry =
			map_put(&stacks->own_pids, strtoull(kernels.at[i], NULL, 10));

		if (!entry)
			return error_nomem();
		entry->value = entry->key ? strtoull(ours.at[i], NULL, 10) : 0;
	}
	return NULL;
}

/* Takes @err, which may be NULL. */
static void go_on_without(const struct user_stacks *stacks, const char *outcome,
			  struct tcmd_error *err)
{
	if (err)
		notice_warning(stacks->opts.observer, "%s: %s", outcome, tcmd_error_message(err));
	tcmd_error_destroy(err);
}

static struct tcmd_error *ask_kernel(struct user_stacks *stacks)
{
	unsigned int nr_cpus = session_nr_cpus(stacks->opts.session);

	WITH_ROOT_RIGHTS;

	/* The news first, so that nothing falls between it and the look at /proc. */
	go_on_without(stacks, "user stacks of short-lived processes will have no names",
		      mapping_news_open(nr_cpus, stacks->in_namespace ? &stacks->own_pids : NULL,
					stacks->epoll_fd, &stacks->news));
	mappings_read_all(&stacks->mappings);
	if (stacks->in_namespace)
		go_on_without(stacks, "user stacks of running processes will have no names",
			      translate_pids(stacks));
	if (CAN_UNWIND && stacks->opts.sample_period_ns)
		go_on_without(stacks, "user stacks will need frame pointers",
			      stack_samples_open(nr_cpus, stacks->opts.sample_period_ns,
						 stacks->epoll_fd, &stacks->samples));
	return open_clocks(stacks);
}

size_t user_stacks_descriptors(unsigned int nr_cpus)
{
	return 2 * ((size_t)nr_cpus + MAX_HELD_FILES);
}

struct tcmd_error *user_stacks_create(const struct user_stacks_opts *opts, struct user_stacks **ret)
{
	cleanup_with(user_stacks_destroy) struct user_stacks *stacks = malloc(sizeof(*stacks));
	struct epoll_event stop = { .events = EPOLLIN, .data.u32 = 1 };

	if (!stacks)
		return error_nomem();
	*stacks = (struct user_stacks){ .opts = *opts,
					.in_namespace = pids_need_translation(),
					.epoll_fd = epoll_create1(EPOLL_CLOEXEC),
					.stop_fd = eventfd(0, EFD_CLOEXEC) };
	pthread_mutex_init(&stacks->names_lock, NULL);
	pthread_mutex_init(&stacks->lock, NULL);
	stacks->names.mappings_lock = &stacks->lock;
	if (stacks->epoll_fd < 0 || stacks->stop_fd < 0 ||
	    epoll_ctl(stacks->epoll_fd, EPOLL_CTL_ADD, stacks->stop_fd, &stop))
		return error_from_errno(errno, "create the descriptors that follow programs");
	TRY(find_events(stacks));
	TRY(ask_kernel(stacks));
	mappings_hold_foreign(&stacks->mappings);
	TRY(thread_start("tcmd-stacks", follow, stacks, &stacks->follower));
	stacks->has_follower = true;
	*ret = take_ptr(stacks);
	return NULL;
}

void user_stacks_destroy(struct user_stacks *stacks)
{
	if (!stacks)
		return;
	if (stacks->has_follower) {
		eventfd_write(stacks->stop_fd, 1);
		pthread_join(stacks->follower, NULL);
	}
	stack_samples_close(stacks->samples);
	mapping_news_close(stacks->news);
	mappings_deinit(&stacks->mappings);
	vec_for_each(clock, &stacks->clocks)
		buffer_clock_close(clock);
	vec_deinit(&stacks->clocks);
	map_deinit(&stacks->tick_fields);
	map_deinit(&stacks->own_pids);
	map_deinit(&stacks->ticks);
	frame_names_deinit(&stacks->names);
	close_at_exit(&stacks->epoll_fd);
	close_at_exit(&stacks->stop_fd);
	pthread_mutex_destroy(&stacks->names_lock);
	pthread_mutex_destroy(&stacks->lock);
	free(stacks);
}

bool user_stacks_unwinds(const struct user_stacks *stacks)
{
	return stacks && stacks->samples;
}

struct tcmd_error *user_stacks_start_sampling(struct user_stacks *stacks)
{
	return stack_samples_start(stacks->samples);
}

/* One batch of one CPU's pages. */
struct rewriting {
	struct user_stacks *stacks;
	const struct buffer_clock *clock;
	unsigned int cpu;
	uint64_t tick_ns; /* of the sample that a stack would now belong to; 0: none */
	unsigned int waited_ms;
	struct dat_builder *out;
};

/* @instruction tells our own timer's tick from that of another perf user. */
static const struct call_chain *find_unwound(struct rewriting *rewriting, uint64_t instruction)
{
	struct user_stacks *stacks = rewriting->stacks;
	const struct call_chain *chain;

	if (!stacks->samples || !rewriting->tick_ns)
		return NULL;
	while (!(chain = stack_samples_find(stacks->samples, rewriting->cpu, rewriting->tick_ns)) &&
	       rewriting->waited_ms++ < SAMPLE_WAIT_MS) {
		nanosleep(&(struct timespec){ .tv_nsec = NS_PER_MS }, NULL);
		catch_up(stacks);
	}
	return chain && chain->count && chain->frames[0].address == instruction ? chain : NULL;
}

static uint32_t own_pid(const struct user_stacks *stacks, uint32_t tgid)
{
	const struct map_entry *entry = map_find(&stacks->own_pids, tgid);

	return !stacks->in_namespace ? tgid : entry ? (uint32_t)entry->value : 0;
}

static void read_chain(struct rewriting *rewriting, const struct dat_record *record, uint32_t tgid,
		       struct field_span frames, struct call_chain *chain)
{
	struct user_stacks *stacks = rewriting->stacks;
	uint64_t instruction = (uint64_t)field_element(stacks->frames, frames, 0);
	const struct call_chain *unwound = find_unwound(rewriting, instruction);

	if (unwound) {
		memcpy(chain, unwound, call_chain_bytes(unwound));
		return;
	}
	chain->space = mappings_settle(&stacks->mappings, own_pid(stacks, tgid),
				       buffer_clock_ns(rewriting->clock, record->ts), instruction);
	chain->count = (unsigned int)MIN(field_count(stacks->frames, frames), MAX_CHAIN_FRAMES);
	/* Among unwound samples, one that is not must not pass for whole. */
	chain->is_cut =
		frames.length >= stacks->frames->size || (stacks->samples && rewriting->tick_ns);
	for (unsigned int i = 0; i < chain->count; i++)
		chain->frames[i] =
			(struct chain_frame){ (uint64_t)field_element(stacks->frames, frames, i),
					      i > 0 };
}

static struct tcmd_error *rewrite_stack(struct rewriting *rewriting,
					const struct dat_record *record)
{
	struct user_stacks *stacks = rewriting->stacks;
	const struct tcmd_field *field = stacks->frames;
	struct field_span frames = field_stack(field, record->data, record->size);
	uint32_t tgid = (uint32_t)field_unsigned(stacks->tgid, record->data, record->size);
	char data[MAX_HEAD_BYTES + (MAX_CHAIN_FRAMES + 1) * sizeof(uint64_t)] = {};
	uint32_t bytes = field->offset;
	struct call_chain chain;

	if (!frames.length)
		return dat_builder_add(rewriting->out, record->ts, record->data, record->size);
	read_chain(rewriting, record, tgid, frames, &chain);
	frame_names_add(&stacks->names, &stacks->mappings, tgid, &chain);
	memcpy(data, record->data, bytes);
	for (unsigned int i = 0; i < chain.count + chain.is_cut; i++, bytes += field->element_bytes)
		store_uint(data + bytes, i < chain.count ? chain.frames[i].address : USER_STACK_CUT,
			   field->element_bytes, HOST_BIG_ENDIAN);
	return dat_builder_add(rewriting->out, record->ts, data,
			       MIN(MAX(bytes, record->size), sizeof(data)));
}

/* Only its kernel stack can come between a tick and its user stack. */
static void note_tick(struct rewriting *rewriting, uint16_t id, const struct dat_record *record)
{
	const struct user_stacks *stacks = rewriting->stacks;
	const struct map_entry *entry = map_find(&stacks->tick_fields, id);
	const struct tcmd_event *event = catalog_event_by_id(stacks->opts.catalog, id);

	if (entry && entry->ptr)
		rewriting->tick_ns = field_unsigned(entry->ptr, record->data, record->size);
	else if (!event || event->role != EVENT_ROLE_KERNEL_STACK)
		rewriting->tick_ns = 0;
}

static struct tcmd_error *rewrite_page(struct rewriting *rewriting,
				       const struct dat_page_format *format, const void *data)
{
	struct dat_builder *out = rewriting->out;
	struct dat_record record;
	struct dat_page page;

	dat_page_open(&page, format, data);
	if (page.lost) {
		rewriting->tick_ns = 0;
		dat_builder_lose(out, page.lost);
	}
	while (dat_page_next(&page, &record)) {
		uint16_t id = dat_record_event_id(&record, format->big_endian);

		if (id == rewriting->stacks->event->id)
			TRY(rewrite_stack(rewriting, &record));
		else
			TRY(dat_builder_add(out, record.ts, record.data, record.size));
		note_tick(rewriting, id, &record);
	}
	return dat_builder_has_loss(out) ? dat_builder_flush_loss(out, page.ts) : NULL;
}

static bool has_stack_or_tick(const struct user_stacks *stacks,
			      const struct dat_page_format *format, const char *pages, size_t bytes)
{
	for (size_t at = 0; at < bytes; at += format->page_bytes) {
		struct dat_record record;
		struct dat_page page;

		dat_page_open(&page, format, pages + at);
		while (dat_page_next(&page, &record)) {
			uint16_t id = dat_record_event_id(&record, format->big_endian);

			if (id == stacks->event->id || map_find(&stacks->tick_fields, id))
				return true;
		}
	}
	return false;
}

static struct tcmd_error *rewrite_pages(struct rewriting *rewriting, uint32_t buffer,
					const struct dat_page_format *format, const char *pages,
					size_t bytes)
{
	struct user_stacks *stacks = rewriting->stacks;
	struct frame_names *names = &stacks->names;
	struct map_entry *tick = map_put(&stacks->ticks, (uint64_t)buffer << 32 | rewriting->cpu);
	size_t symbols_at = names->symbols.len, files_at = names->files.len;

	if (!tick)
		return error_nomem();
	catch_up(stacks);
	buffer_clock_compare(&stacks->clocks.items[buffer]);
	rewriting->clock = &stacks->clocks.items[buffer];
	rewriting->tick_ns = tick->value;
	for (size_t at = 0; at < bytes; at += format->page_bytes)
		TRY(rewrite_page(rewriting, format, pages + at));
	tick->value = rewriting->tick_ns;
	dat_builder_flush(rewriting->out);
	TRY(buf_error(&names->symbols) ?: buf_error(&names->files));
	if (stacks->opts.live)
		user_symbols_add(stacks->opts.live, buf_str(&names->symbols) + symbols_at,
				 names->symbols.len - symbols_at, buf_str(&names->files) + files_at,
				 names->files.len - files_at);
	return NULL;
}

struct tcmd_error *user_stacks_rewrite(struct user_stacks *stacks, uint32_t buffer, uint32_t cpu,
				       const void *pages, size_t bytes, struct dat_builder *out)
{
	struct rewriting rewriting = { .stacks = stacks, .cpu = cpu, .out = out };

	if (!stacks->event || !has_stack_or_tick(stacks, &out->format, pages, bytes))
		return NULL;
	pthread_mutex_lock(&stacks->names_lock);
	pthread_mutex_lock(&stacks->lock);

	struct tcmd_error *err = rewrite_pages(&rewriting, buffer, &out->format, pages, bytes);

	pthread_mutex_unlock(&stacks->lock);
	pthread_mutex_unlock(&stacks->names_lock);
	return err;
}

static struct tcmd_error *save_names(const struct frame_names *names, struct dat_meta *meta)
{
	TRY(dat_meta_set_blob(meta, USER_SYMBOLS_TAG, names->symbols.data, names->symbols.len));
	if (!names->files.len)
		return NULL;
	return dat_meta_set_blob(meta, USER_FILES_TAG, names->files.data, names->files.len);
}

struct tcmd_error *user_stacks_save(struct user_stacks *stacks, struct dat_meta *meta,
				    bool *changed)
{
	struct tcmd_error *err = NULL;

	pthread_mutex_lock(&stacks->lock);
	code_files_expire(&stacks->mappings.files);
	pthread_mutex_unlock(&stacks->lock);
	pthread_mutex_lock(&stacks->names_lock);
	if (stacks->names.symbols.len > stacks->saved_bytes) {
		err = save_names(&stacks->names, meta);
		stacks->saved_bytes = stacks->names.symbols.len;
		*changed = true;
	}
	pthread_mutex_unlock(&stacks->names_lock);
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
	uint64_t start_ns = process_start_before(process, UINT64_MAX).time_ns;
	size_t count = 0;

	if (process->mappings.count)
		qsort(process->mappings.items, process->mappings.count, sizeof(struct mapping),
		      by_start);
	vec_for_each(mapping, &process->mappings) {
		if (mapping->time_ns < start_ns || code_file_is_anonymous(mapping->file) ||
		    strchr(mapping->file->identity.path, '\n'))
			continue;
		buf_printf(&lines, "%" PRIx64 " %" PRIx64 " %s\n", mapping->start, mapping->end,
			   mapping->file->identity.path);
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
