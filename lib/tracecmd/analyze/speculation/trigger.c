// SPDX-License-Identifier: MIT
#include "analyze/speculation/trigger.h"

#include <fnmatch.h>
#include <stdio.h>

#include "analyze/catalogs.h"
#include "base/buf.h"
#include "expr/match.h"
#include "event/span_edges.h"
#include "event/symbols.h"
#include "private/parse.h"

struct address_range {
	uint64_t start, size;
};

struct function_set {
	VEC(struct address_range) ranges; /* sorted */
};

struct trace_triggers {
	const struct tcmd_catalog *catalog;
	struct filter_matcher *events[TRIGGER_KINDS]; /* NULL where there is no such trigger */
	struct function_set entries[TRIGGER_KINDS], returns[TRIGGER_KINDS];
};

struct triggers {
	struct catalog_list catalogs;
	struct trace_triggers *traces; /* one for each catalog */
	struct tcmd_filter *filters[TRIGGER_KINDS];
	bool end_with_call;
};

static const char *const kind_names[] = { "begin", "commit", "discard" };

void triggers_destroy(struct triggers *triggers)
{
	if (!triggers)
		return;
	for (int kind = 0; kind < TRIGGER_KINDS; kind++) {
		for (size_t i = 0; triggers->traces && i < triggers->catalogs.all.count; i++) {
			filter_matcher_destroy(triggers->traces[i].events[kind]);
			vec_deinit(&triggers->traces[i].entries[kind].ranges);
			vec_deinit(&triggers->traces[i].returns[kind].ranges);
		}
		tcmd_filter_destroy(triggers->filters[kind]);
	}
	vec_deinit(&triggers->catalogs.all);
	free(triggers->traces);
	free(triggers);
}

DEFINE_CLEANUP(struct triggers *, triggers_destroy)
DEFINE_CLEANUP(struct tcmd_filter *, tcmd_filter_destroy)

static int compare_ranges(const void *a, const void *b)
{
	const struct address_range *x = a, *y = b;

	return (x->start > y->start) - (x->start < y->start);
}

static int compare_address(const void *key, const void *item)
{
	const struct address_range *range = item;
	uint64_t address = *(const uint64_t *)key;

	return address < range->start ? -1 : address - range->start >= range->size;
}

static bool function_set_has(const struct function_set *set, uint64_t address)
{
	return set->ranges.count && bsearch(&address, set->ranges.items, set->ranges.count,
					    sizeof(*set->ranges.items), compare_address);
}

/* Adds the functions that match nearest->wanted, and offers their names to @nearest if asked. */
static struct tcmd_error *function_set_add(struct function_set *set,
					   const struct tcmd_catalog *catalog,
					   struct tcmd_nearest *nearest, bool offer, size_t *found)
{
	const struct symbol_table *symbols = catalog_symbols(catalog);

	for (size_t i = 0; i < symbols_count(symbols); i++) {
		struct symbol symbol;
		char name[512] = "";

		symbols_at(symbols, i, &symbol);
		*(char *)mempcpy(name, symbol.name, MIN(symbol.name_length, sizeof(name) - 1)) =
			'\0';
		/* The compiler's suffixes, such as ".isra.0", are not part of the name. */
		if (!strchr(nearest->wanted, '.') && !strstr(name, ".cold"))
			*strchrnul(name, '.') = '\0';
		if (offer)
			tcmd_nearest_offer(nearest, name);
		if (fnmatch(nearest->wanted, name, 0) != 0)
			continue;
		if (!vec_push(&set->ranges,
			      (struct address_range){ symbol.address, symbol.size ?: 1 }))
			return error_nomem();
		++*found;
	}
	if (set->ranges.count)
		qsort(set->ranges.items, set->ranges.count, sizeof(*set->ranges.items),
		      compare_ranges);
	return NULL;
}

static struct tcmd_error *add_function(struct triggers *triggers, enum trigger_kind kind,
				       const char *name, bool at_return)
{
	struct tcmd_nearest nearest = { .wanted = name };
	size_t found = 0;

	/* Weighing every symbol as a suggestion is slow, so it waits for a second pass. */
	for (int pass = 0; pass < 2 && !found; pass++) {
		for (size_t i = 0; i < triggers->catalogs.all.count; i++) {
			struct trace_triggers *trace = &triggers->traces[i];

			TRY(function_set_add(at_return ? &trace->returns[kind] :
							 &trace->entries[kind],
					     trace->catalog, &nearest, pass, &found));
			for (size_t e = 0; pass && e < trace->catalog->event_count; e++)
				tcmd_nearest_offer(&nearest, trace->catalog->events[e].name);
		}
	}
	if (found)
		return NULL;
	return error_new(INVALID, "the trace has no event or function '%s'%s", name,
			 tcmd_nearest_hint(&nearest));
}

static struct tcmd_error *check_rule(const struct triggers *triggers, const char *rule)
{
	cleanup_with(tcmd_filter_destroy) struct tcmd_filter *filter = NULL;

	TRY(tcmd_filter_create(&filter));
	TRY(tcmd_filter_add(filter, rule, false));
	return filter_check(filter, triggers->catalogs.all.items, triggers->catalogs.all.count);
}

static struct tcmd_error *add_rule(struct triggers *triggers, enum trigger_kind kind,
				   const char *rule)
{
	if (!triggers->filters[kind])
		TRY(tcmd_filter_create(&triggers->filters[kind]));
	return tcmd_filter_add(triggers->filters[kind], rule, false);
}

static struct tcmd_error *add_trigger(struct triggers *triggers, enum trigger_kind kind,
				      const char *text)
{
	const char *suffix = strchrnul(text, ':');
	cleanup_free char *name = strndup(text, (size_t)(suffix - text));

	if (!name)
		return error_nomem();
	if (str_equal(suffix, ":entry") || str_equal(suffix, ":return"))
		return add_function(triggers, kind, name, str_equal(suffix, ":return"));

	cleanup_error struct tcmd_error *err = check_rule(triggers, text);

	if (!err)
		return add_rule(triggers, kind, text);
	if (*suffix || strpbrk(name, "/,"))
		return take_ptr(err);
	return add_function(triggers, kind, name, false);
}

/* With nothing to discard it, a timed speculation ends with the span that began it. */
static struct tcmd_error *add_natural_ends(struct triggers *triggers,
					   const struct trace_triggers *trace)
{
	const struct filter_matcher *begin = trace->events[TRIGGER_BEGIN];

	for (size_t i = 0; begin && i < trace->catalog->event_count; i++) {
		const struct tcmd_event *start = &trace->catalog->events[i];

		if (!filter_may_pass(begin, start->id))
			continue;

		const struct tcmd_event *end = span_end_of(start);
		cleanup_buf struct buf rule = {};

		if (!end)
			return error_new(INVALID,
					 "no event is known to end %s; name one with --discard",
					 start->name);
		buf_printf(&rule, "%s/%s", end->system, end->name);
		TRY(add_rule(triggers, TRIGGER_DISCARD, buf_str(&rule)));
	}
	return NULL;
}

static struct tcmd_error *add_kind(struct triggers *triggers, enum trigger_kind kind,
				   const char *const *texts)
{
	for (; texts && *texts; texts++)
		TRY(error_wrap(add_trigger(triggers, kind, *texts), "--%s", kind_names[kind]));
	for (size_t i = 0; triggers->filters[kind] && i < triggers->catalogs.all.count; i++) {
		struct trace_triggers *trace = &triggers->traces[i];

		TRY(filter_compile(triggers->filters[kind], trace->catalog, &trace->events[kind]));
	}
	return NULL;
}

static struct tcmd_error *find_traces(struct triggers *triggers, struct tcmd_cursor *cursor)
{
	TRY(catalog_list_init(&triggers->catalogs, cursor));
	triggers->traces = calloc(triggers->catalogs.all.count, sizeof(*triggers->traces));
	if (!triggers->traces)
		return error_nomem();

	for (size_t i = 0; i < triggers->catalogs.all.count; i++)
		triggers->traces[i].catalog = triggers->catalogs.all.items[i];
	return NULL;
}

struct tcmd_error *triggers_create(struct tcmd_cursor *cursor,
				   const struct tcmd_speculation_opts *opts, struct triggers **ret)
{
	cleanup_with(triggers_destroy) struct triggers *triggers = calloc(1, sizeof(*triggers));

	if (!triggers)
		return error_nomem();
	triggers->end_with_call = opts->commit_slower_ns && !(opts->discard && *opts->discard);

	TRY(find_traces(triggers, cursor));
	TRY(add_kind(triggers, TRIGGER_BEGIN, opts->begin));
	TRY(add_kind(triggers, TRIGGER_COMMIT, opts->commit));
	for (size_t i = 0; triggers->end_with_call && i < triggers->catalogs.all.count; i++)
		TRY(add_natural_ends(triggers, &triggers->traces[i]));
	TRY(add_kind(triggers, TRIGGER_DISCARD, opts->discard));
	*ret = take_ptr(triggers);
	return NULL;
}

bool triggers_end_with_call(const struct triggers *triggers)
{
	return triggers->end_with_call;
}

struct trigger_hit triggers_test(const struct triggers *triggers, const struct model_event *event)
{
	const struct tcmd_record *record = event->record;
	const struct trace_triggers *trace =
		&triggers->traces[catalog_list_index(&triggers->catalogs, record)];
	enum event_role role = record->event ? record->event->role : EVENT_ROLE_NONE;
	const struct function_set *functions = NULL;
	struct trigger_hit hit;

	if (role == EVENT_ROLE_FUNCTION || role == EVENT_ROLE_GRAPH_ENTRY)
		functions = trace->entries;
	else if (role == EVENT_ROLE_GRAPH_EXIT)
		functions = trace->returns;

	uint64_t address =
		functions ? record_unsigned(record, event->fields->of[ROLE_FUNCTION]) : 0;

	for (int kind = 0; kind < TRIGGER_KINDS; kind++)
		hit.fired[kind] = (functions && function_set_has(&functions[kind], address)) ||
				  (trace->events[kind] &&
				   filter_match(trace->events[kind], record) == FILTER_PASS);
	return hit;
}
