// SPDX-License-Identifier: MIT
/* The tasks that are alive, by pid. */
#include "cursor/cursor.h"
#include "model/private.h"

static struct pid_page *open_page(struct model *model, struct pid_page *page)
{
	page->is_in_use = true;
	if (unlikely(page->packed))
		model->failed |= !dormant_unpack(model, page);
	return page;
}

struct thread *thread_find(const struct machine_state *machine, int32_t pid, uint32_t cpu)
{
	if (!pid)
		return cpu < machine->machine.cpu_count ? machine->cpus[cpu].idle : NULL;

	const struct map_entry *entry = map_find(&machine->pid_pages, (uint32_t)pid >> PAGE_BITS);
	const struct pid_page *page =
		entry && entry->ptr ? open_page(machine->model, entry->ptr) : NULL;

	return page ? page->threads[(uint32_t)pid % PAGE_PIDS] : NULL;
}

static struct thread **slot_of(struct model *model, int32_t pid, uint32_t cpu)
{
	if (!pid)
		return &model->machine->cpus[cpu].idle;

	struct map_entry *entry = map_put(&model->machine->pid_pages, (uint32_t)pid >> PAGE_BITS);

	if (entry && !entry->ptr)
		entry->ptr = arena_alloc(&model->arena, sizeof(struct pid_page));
	if (!entry || !entry->ptr)
		return NULL;
	return &open_page(model, entry->ptr)->threads[(uint32_t)pid % PAGE_PIDS];
}

static struct task *new_task(struct model *model, int32_t pid)
{
	struct machine_state *machine = model->machine;

	if (!pid && machine->idle)
		return machine->idle;

	struct task *task = model->tasks.count < UINT32_MAX ? slab_alloc(&model->tasks) : NULL;

	if (!task)
		return NULL;
	*task = (struct task){
		.machine = &machine->machine,
		.name = tcmd_cursor_comm(model->cursor, model->source->buffer, pid),
		.first_ts = model_now(model),
		.id = (uint32_t)model->tasks.count - 1,
		.pid = pid,
		.is_untraced =
			machine->lacks_tasks && !map_find(&machine->traced_pids, (uint32_t)pid),
	};
	if (!pid)
		machine->idle = task;
	identity_refresh(model, task);
	return task;
}

struct thread *thread_get(struct model *model, int32_t pid)
{
	uint32_t cpu = model->event.record->cpu;
	struct thread *thread = thread_find(model->machine, pid, cpu);

	if (likely(thread))
		return thread;

	struct thread **slot = slot_of(model, pid, cpu);
	struct task *task = slot ? new_task(model, pid) : NULL;

	thread = model_checked(model, task ? slab_alloc(&model->threads) : NULL);
	if (!thread)
		return NULL;
	*thread = (struct thread){
		.task = task,
		.since = model_now(model),
		.known_since = UNKNOWN_TIME,
		.cpu = pid ? UNKNOWN_CPU : cpu,
		.prio = UNKNOWN_PRIO,
		.has_firm_name = !pid,
	};
	model->machine->new_threads++;
	return *slot = thread;
}

static bool is_forgotten(const struct thread *thread)
{
	return !thread->task;
}

/* Return: false if no page is left whose threads may have to be watched. */
static bool open_watched_page(struct model *model)
{
	struct pid_page *page = model->machine->watched_pages;

	if (!page)
		return false;
	model->machine->watched_pages = page->next_watched;
	open_page(model, page)->is_watched = false;
	return true;
}

/* Keeps on the list those for which @cut, which may be NULL, leaves something to lose. */
void threads_cut(struct model *model, void (*cut)(struct model *, struct thread *, void *),
		 void *context)
{
	struct machine_state *machine = model->machine;
	struct thread *kept = NULL;

	/* Threads join the list as they are unpacked, which an observer can cause too. */
	do {
		while (machine->watched) {
			struct thread *thread = machine->watched;

			machine->watched = thread->next_watched;
			if (is_forgotten(thread)) {
				slab_give_back(&model->threads, thread);
				continue;
			}
			if (cut)
				cut(model, thread, context);
			thread->is_watched =
				thread->spans || thread->followed || thread->kind != STATE_UNKNOWN;
			if (thread->is_watched) {
				thread->next_watched = kept;
				kept = thread;
			}
		}
	} while (cut && open_watched_page(model));
	machine->watched = kept;
	machine->forgotten = 0;
}

static void release(struct model *model, struct thread *thread)
{
	if (model->thread == thread)
		model->thread = NULL;
	if (!thread->is_watched)
		return slab_give_back(&model->threads, thread);

	/* The list has one link, so they leave it together, once they are worth a pass. */
	thread->task = NULL;
	thread->serial = 0;
	if (++model->machine->forgotten > model->threads.count / 2)
		threads_cut(model, NULL, NULL);
}

void thread_forget(struct model *model, struct thread *thread)
{
	*slot_of(model, thread->task->pid, thread->cpu) = NULL;
	release(model, thread);
}

static void pack_page(struct model *model, struct pid_page *page)
{
	if (page->packed || !dormant_pack(model, page))
		return;
	for (unsigned int i = 0; i < PAGE_PIDS; i++) {
		if (!page->threads[i])
			continue;
		if (page->threads[i]->is_watched && !page->is_watched) {
			page->is_watched = true;
			page->next_watched = model->machine->watched_pages;
			model->machine->watched_pages = page;
		}
		release(model, take_ptr(page->threads[i]));
	}
}

/* Only new threads bring this on, so old ones that wake at random are not packed over and over. */
void threads_pack_dormant(struct model *model)
{
	model->machine->new_threads = 0;
	if (model->threads.count < MANY_THREADS)
		return;
	map_for_each(entry, &model->machine->pid_pages) {
		struct pid_page *page = entry->ptr;

		if (page && page->is_in_use)
			page->is_in_use = false;
		else if (page)
			pack_page(model, page);
	}
}

void threads_visit(struct model *model, void (*visit)(struct model *, struct thread *))
{
	struct machine_state *machine = model->machine;

	map_for_each(entry, &machine->pid_pages) {
		struct pid_page *page = entry->ptr;

		if (!page)
			continue;

		bool was_packed = page->packed;

		open_page(model, page);
		for (unsigned int i = 0; i < PAGE_PIDS; i++) {
			if (page->threads[i])
				visit(model, page->threads[i]);
		}
		if (was_packed)
			pack_page(model, page);
	}
	for (uint32_t cpu = 0; cpu < machine->machine.cpu_count; cpu++) {
		if (machine->cpus[cpu].idle)
			visit(model, machine->cpus[cpu].idle);
	}
}

void threads_deinit(struct machine_state *machine)
{
	map_for_each(entry, &machine->pid_pages) {
		if (entry->ptr)
			free(((struct pid_page *)entry->ptr)->packed);
	}
	map_deinit(&machine->pid_pages);
}

void thread_rename(struct model *model, struct thread *thread, const char *name)
{
	const char *old_name = thread->task->name;

	thread->task->name = name;
	if (!str_equal(old_name, name))
		TELL(model, task_renamed, thread->task, old_name);
}

static bool is_called(const char *name, struct field_span text)
{
	return strncmp(name, text.data, text.length) == 0 &&
	       (memchr(text.data, 0, text.length) || !name[text.length]);
}

void thread_take_name(struct model *model, struct thread *thread, enum role_field which)
{
	const struct tcmd_record *record = model->event.record;
	const struct tcmd_field *field = model->rule->fields.of[which];

	if (!field || !thread->task->pid)
		return;

	struct field_span text = field_bytes(field, record->data, record->size);

	if (!text.length || !*text.data)
		return;
	thread->has_firm_name = true;
	if (likely(is_called(thread->task->name, text)))
		return;

	/* The cursor has most names already. */
	const char *known = tcmd_cursor_comm(model->cursor, record->buffer, thread->task->pid);

	if (!is_called(known, text))
		known = text_pool_copy(&model->task_names, text.data, text.length);
	if (model_checked(model, (void *)known))
		thread_rename(model, thread, known);
}

/* Whether the cursor, asked about its pid, would answer for @task. */
static bool has_its_pid(const struct model *model, const struct task *task)
{
	return !model->is_finished && !task->has_died && task->machine == &model->machine->machine;
}

const char *model_report_name(const struct model *model, const struct task *task)
{
	if (!has_its_pid(model, task))
		return task->name;

	const char *name = tcmd_cursor_comm(model->cursor, model->source->buffer, task->pid);

	return str_equal(name, "<...>") ? task->name : name;
}

const char *model_last_name(const struct model *model, const struct task *task)
{
	if (!has_its_pid(model, task) || !model->cursor->named_ts)
		return model_report_name(model, task);

	const char *name = selection_last_name(&model->cursor->selection, model->source->buffer,
					       task->pid, model->cursor->named_ts);

	return str_equal(name, "<...>") ? task->name : name;
}

void model_follow_buffer(struct model *model)
{
	model->source->machine_buffer->topics |= TOPIC_FOLLOWED;
}

bool model_follow(struct model *model, enum context_level level)
{
	struct thread *thread = model->thread;

	model_follow_buffer(model);
	if (!thread)
		return true;

	bool stays = level != CONTEXT_THREAD || !thread->task->pid || thread_is_on_cpu(thread);

	if (in_gap(model->machine, TOPIC_FOLLOWED, stays ? model->event.record->cpu : UNKNOWN_CPU))
		return false;
	thread->followed |= 1U << level;
	thread_watch(model->machine, thread);
	return true;
}

void thread_lose_sight(struct model *model, struct thread *thread, uint32_t cpu, uint64_t ts)
{
	for (enum context_level level = 0; thread->followed >> level; level++) {
		/* An interrupt stays on its CPU. */
		if (!(thread->followed >> level & 1) ||
		    (level != CONTEXT_THREAD && cpu != UNKNOWN_CPU && cpu != thread->cpu))
			continue;
		thread->followed &= ~(1U << level);
		TELL(model, loses_sight, thread->task, thread->cpu, level, ts);
	}
}

struct task *model_find_task(const struct machine *machine, int32_t pid)
{
	const struct machine_state *state = machine_state_of(machine);
	const struct thread *thread = pid ? thread_find(state, pid, 0) : NULL;

	return thread ? thread->task : pid ? NULL : state->idle;
}

struct task *model_task(const struct model *model, size_t id)
{
	return id < model->tasks.count ? slab_at(&model->tasks, id) : NULL;
}
