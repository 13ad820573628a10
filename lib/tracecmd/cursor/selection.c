// SPDX-License-Identifier: MIT
#include "cursor/selection.h"

#include "base/cpus.h"
#include "base/error.h"
#include "cursor/seen_identities.h"
#include "expr/stacks.h"
#include "private/parse.h"

enum {
	FLAG_HARDIRQ = 0x08,
	FLAG_SOFTIRQ = 0x10,
};

static struct tcmd_error *find_scope(struct selection *selection, struct tcmd_catalog *catalog,
				     struct scope **ret)
{
	vec_for_each(known, &selection->scopes) {
		*ret = *known;
		if ((*ret)->catalog == catalog)
			return NULL;
	}

	struct scope *scope = calloc(1, sizeof(*scope));

	if (!scope || !vec_push(&selection->scopes, scope)) {
		free(scope);
		return error_nomem();
	}
	*ret = scope;
	scope->catalog = catalog;
	scope->early_id = NO_EVENT_ID;
	if (!(scope->traits = calloc(catalog->id_limit + 1, 1)))
		return error_nomem();
	for (size_t i = 0; i < catalog->event_count; i++)
		scope->teaches |= tasks_event_teaches(&catalog->events[i]);
	return tasks_create(catalog, &scope->tasks);
}

static struct tcmd_error *find_namer(struct selected_buffer *selected)
{
	struct scope *scope = selected->scope;

	vec_for_each(known, &scope->namers) {
		selected->namer = *known;
		if (namer_serves(*known, selected->buffer))
			return NULL;
	}

	struct namer **slot = vec_add(&scope->namers);

	if (!slot)
		return error_nomem();
	TRY(namer_create(selected->buffer, scope->tasks, slot));
	selected->namer = *slot;
	return NULL;
}

static struct tcmd_error *add_buffer(struct selection *selection, const struct tcmd_buffer *buffer)
{
	struct selected_buffer *selected = vec_add(&selection->buffers);

	if (!selected)
		return error_nomem();
	selected->buffer = buffer;
	selected->chosen = true;
	return find_scope(selection, buffer->catalog, &selected->scope) ?: find_namer(selected);
}

static struct tcmd_error *add_buffers(struct selection *selection,
				      struct tcmd_reader *const *readers, size_t count)
{
	for (size_t i = 0; i < count; i++)
		TRY(add_buffer(selection, &readers[i]->buffers[0]));
	for (size_t i = 0; i < count; i++)
		for (size_t j = 1; j < readers[i]->meta->buffer_count; j++)
			TRY(add_buffer(selection, &readers[i]->buffers[j]));
	vec_for_each(selected, &selection->buffers) {
		struct map_entry *entry =
			map_put(&selection->selected_buffer_of, (uintptr_t)selected->buffer);

		if (!entry)
			return error_nomem();
		if (entry->ptr)
			return error_new(INVALID, "a cursor cannot merge a reader with itself");
		entry->ptr = selected;
	}
	selection->catalogs = calloc(selection->scopes.count + 1, sizeof(struct tcmd_catalog *));
	if (!selection->catalogs)
		return error_nomem();
	for (size_t i = 0; i < selection->scopes.count; i++)
		selection->catalogs[i] = selection->scopes.items[i]->catalog;
	return NULL;
}

static struct tcmd_error *choose_buffers(struct selection *selection, const char *const *names)
{
	vec_for_each(selected, &selection->buffers)
		selected->chosen = false;
	for (; *names; names++) {
		struct tcmd_nearest nearest = { .wanted = *names };
		bool found = false;

		vec_for_each(selected, &selection->buffers) {
			if (str_equal(selected->buffer->name, *names))
				found = selected->chosen = true;
			else if (*selected->buffer->name)
				tcmd_nearest_offer(&nearest, selected->buffer->name);
		}
		if (!found)
			return error_new(NOT_FOUND, "the trace has no instance '%s'%s", *names,
					 nearest.count ? tcmd_nearest_hint(&nearest) :
							 "; 'trace-cmd dump' lists them");
	}
	return NULL;
}

static struct tcmd_error *choose_cpus(struct selection *selection, const char *list)
{
	unsigned long cpu_count = 0;

	vec_for_each(selected, &selection->buffers)
		cpu_count = MAX(cpu_count, selected->buffer->reader->meta->cpu_count);
	selection->cpu_count = cpu_count;
	selection->cpus = calloc(cpu_count + 1, 1);
	if (!selection->cpus)
		return error_nomem();
	TRY(cpus_parse_list(list, selection->cpus, cpu_count));
	if (!memchr(selection->cpus, true, cpu_count))
		return error_new(INVALID, "the trace has no CPU %s: it has %lu, numbered from 0",
				 list, cpu_count);
	return NULL;
}

static struct tcmd_error *compile_filter(struct scope *scope, const struct tcmd_filter *filter)
{
	const struct tcmd_catalog *catalog = scope->catalog;

	TRY(filter_compile(filter, scope->catalog, &scope->matcher));
	for (size_t i = 0; i < catalog->event_count; i++) {
		/* Any record between an entry and its exit decides how the entry is shown. */
		if (catalog->events[i].role == EVENT_ROLE_GRAPH_ENTRY &&
		    filter_may_pass(scope->matcher, catalog->events[i].id))
			return NULL;
	}
	scope->interest = malloc(EVENT_MAX_ID + 1);
	if (!scope->interest)
		return error_nomem();
	for (unsigned int id = 0; id <= EVENT_MAX_ID; id++) {
		const struct tcmd_event *event = catalog_event_by_id(catalog, id);

		if (filter_may_pass(scope->matcher, id))
			scope->interest[id] = INTEREST_WANTED;
		else if (event_is_stack(event))
			scope->interest[id] = INTEREST_STACK;
		else
			scope->interest[id] =
				event && (tasks_event_teaches(event) ||
					  namer_needs_event(scope->namers.items[0], (uint16_t)id)) ?
					INTEREST_NAMES :
					0;
	}
	return NULL;
}

static bool has_name(void *context, struct tcmd_nearest *nearest)
{
	const struct selection *selection = context;

	vec_for_each(scope, &selection->scopes)
		vec_for_each(namer, &(*scope)->namers)
			if (namer_has_name(*namer, nearest))
				return true;
	return false;
}

bool selection_knows_name(struct selection *selection, struct tcmd_nearest *nearest)
{
	vec_for_each(scope, &selection->scopes)
		if (tasks_have_name((*scope)->tasks, nearest))
			return true;
	return has_name(selection, nearest);
}

const char *selection_last_name(const struct selection *selection, const struct tcmd_buffer *buffer,
				int32_t pid, uint64_t raw_ts)
{
	const struct selected_buffer *selected = selection_find_buffer(selection, buffer);

	return namer_find_last(selected->namer, pid, raw_ts) ?:
		       tasks_name(selected->scope->tasks, pid)->text;
}

static const char *name_of(void *context, const struct tcmd_record *record, int32_t pid)
{
	return selection_last_name(context, record->buffer, pid, record->raw_ts);
}

/* Only a filter that asks for them is worth a search of the events. */
static struct tcmd_error *find_identities(struct scope *scope, const struct tcmd_buffer *buffer)
{
	if (!filter_needs_identities(scope->matcher))
		return NULL;
	scope->identities = buffer_identities(buffer);
	return filter_matcher_use_identities(scope->matcher, scope->identities);
}

struct identities *scope_identities(const struct scope *scope)
{
	return scope->identities ?: catalog_identities(scope->catalog);
}

static struct tcmd_error *check_processes(struct selection *selection,
					  const struct tcmd_filter *filter, bool *may_miss)
{
	const struct filter_namer namer = { has_name, name_of, selection };
	size_t count = selection->scopes.count;
	cleanup_free struct identities **tables = calloc(count + 1, sizeof(struct identities *));

	if (!tables)
		return error_nomem();
	for (size_t i = 0; i < count; i++)
		tables[i] = scope_identities(selection->scopes.items[i]);
	return filter_check_processes(
		filter, &(struct filter_traces){ selection->catalogs, tables, count, &namer },
		may_miss);
}

static struct tcmd_error *set_filter(struct selection *selection, const struct tcmd_reader *reader,
				     const struct tcmd_filter *filter)
{
	const struct filter_namer namer = { has_name, name_of, selection };

	selection->filters = true;
	TRY(filter_check_with(filter, selection->catalogs, selection->scopes.count, &namer));
	vec_for_each(selected, &selection->buffers) {
		if (selected->buffer->reader != reader)
			continue;
		if (!selected->scope->matcher)
			TRY(compile_filter(selected->scope, filter) ?:
				    find_identities(selected->scope, selected->buffer));
		selection->limits_tasks |= filter_limits_tasks(selected->scope->matcher);
		filter_matcher_use_namer(selected->scope->matcher, &namer);
		selected->passed_levels = calloc(reader->meta->cpu_count + 1, 1);
		if (!selected->passed_levels)
			return error_nomem();
	}
	return NULL;
}

static const struct tcmd_filter *filter_of(const struct tcmd_cursor_opts *opts, size_t reader)
{
	return (opts->reader_filters ? opts->reader_filters[reader] : NULL) ?: opts->filter;
}

struct tcmd_error *selection_init(struct selection *selection, struct tcmd_reader *const *readers,
				  size_t count, const struct tcmd_cursor_opts *opts)
{
	selection->from_ts = opts->from_ts;
	selection->to_ts = opts->to_ts ?: UINT64_MAX;
	if (selection->from_ts > selection->to_ts)
		return error_new(INVALID, "the time window ends before it starts");
	selection->dropped_flags =
		(opts->skip_hardirq ? FLAG_HARDIRQ : 0) | (opts->skip_softirq ? FLAG_SOFTIRQ : 0);
	selection->filters = selection->dropped_flags;

	TRY(add_buffers(selection, readers, count));
	if (opts->buffers)
		TRY(choose_buffers(selection, opts->buffers));
	if (opts->cpus)
		TRY(choose_cpus(selection, opts->cpus));
	for (size_t i = 0; i < count; i++) {
		if (filter_of(opts, i))
			TRY(set_filter(selection, readers[i], filter_of(opts, i)));
	}

	bool may_miss = false;

	for (size_t i = 0; selection->limits_tasks && i < count; i++) {
		if (filter_of(opts, i))
			TRY(check_processes(selection, filter_of(opts, i), &may_miss));
	}
	if (may_miss)
		notice_warning(readers[0]->opts.observer,
			       "processes and cgroups were not recorded, so a thread is left out "
			       "unless the events show where it belongs");
	return NULL;
}

void selection_want_all_ids(struct selection *selection)
{
	vec_for_each(scope, &selection->scopes)
		free(take_ptr((*scope)->interest));
}

void selection_deinit(struct selection *selection)
{
	selection_want_all_ids(selection);
	vec_for_each(each, &selection->scopes) {
		struct scope *scope = *each;

		if (scope->matcher)
			filter_matcher_destroy(scope->matcher);
		vec_for_each(namer, &scope->namers)
			namer_destroy(*namer);
		vec_deinit(&scope->namers);
		if (scope->tasks)
			tasks_destroy(scope->tasks);
		map_deinit(&scope->asked);
		free(scope->traits);
		free(scope);
	}
	vec_for_each(selected, &selection->buffers)
		free(selected->passed_levels);
	vec_deinit(&selection->scopes);
	vec_deinit(&selection->buffers);
	map_deinit(&selection->selected_buffer_of);
	free(selection->catalogs);
	free(selection->cpus);
}

void selection_forget_passes(const struct selection *selection)
{
	vec_for_each(selected, &selection->buffers)
		if (selected->passed_levels)
			memset(selected->passed_levels, 0,
			       selected->buffer->reader->meta->cpu_count);
}

bool selection_passes(const struct selection *selection, const struct tcmd_record *record)
{
	if (record->flags & selection->dropped_flags)
		return false;

	const struct selected_buffer *selected = selection_find_buffer(selection, record->buffer);

	if (!selected->scope->matcher)
		return true;

	uint8_t *passed_levels = &selected->passed_levels[record->cpu];

	if (unlikely(record->lost))
		*passed_levels = 0;
	return passes_with_stacks(passed_levels, record->event, record->flags,
				  filter_match(selected->scope->matcher, record));
}
