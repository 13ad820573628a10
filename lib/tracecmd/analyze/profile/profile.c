// SPDX-License-Identifier: MIT
#include "analyze/profile/profile.h"

#include <stdio.h>

#include "analyze/objects.h"

/* The keys of the scheduler's two spans; those of pairs are their addresses. */
enum {
	SPAN_OFF_CPU = 1,
	SPAN_WAKEUP
};

struct open_span {
	const struct tcmd_event *event;
	uint64_t value, start_ts, gaps;
	struct call_chain *stack; /* NULL until one is seen */
};

/* What the next stack trace of a place belongs to: an open span, a counted event, or nothing. */
struct stack_context {
	uint64_t span_key;
	struct profile_entry *entry;
};

/* What to do with one type of event. */
struct rule {
	bool is_settled;
	bool is_paired;
	const struct tcmd_field *value; /* what tells its counts apart; a wake-up's pid */
	const struct tcmd_field *comm, *depth;
	struct switch_fields switches;
	uint64_t known_states;
};

struct step {
	struct profile *profile;
	const struct tcmd_record *record;
	const struct rule *rule;
	struct stack_context *context;
	unsigned int trace;
};

static void *checked(const struct step *step, void *object)
{
	step->profile->forest.failed |= !object;
	return object;
}

static struct profile_owner *owner_of(const struct step *step, enum owner_kind kind,
				      struct task_id task)
{
	struct profile *profile = step->profile;
	uint64_t key = task_key(step->trace, task.pid, 0);

	if (kind == OWNER_TASK && profile->opts.by_comm) {
		kind = OWNER_GROUP;
		key = key_of_text(task.comm);
		task.pid = 0;
	}

	struct profile_owner *owner =
		checked(step, object_at(&profile->owners, key_mix(key, kind), sizeof(*owner)));

	if (owner && !owner->order)
		*owner = (struct profile_owner){ kind, task, profile->owners.count };
	return owner;
}

/* The name that reports show, so that a task is in one group whichever event mentions it. */
static struct task_id task_named(const struct step *step, struct task_id told)
{
	const struct tcmd_record *record = step->record;
	const char *comm = told.pid == record->pid ? record->comm :
						     tcmd_cursor_comm(step->profile->cursor,
								      record->buffer, told.pid);

	if (!str_equal(comm, "<...>") || !told.comm[0])
		snprintf(told.comm, sizeof(told.comm), "%s", comm);
	return told;
}

static struct profile_entry *entry_of(const struct step *step, const struct profile_owner *owner,
				      const struct tcmd_event *event, uint64_t value, bool is_timed)
{
	uint64_t key =
		key_mix(key_mix(key_mix((uintptr_t)owner, is_timed), (uintptr_t)event), value);
	struct profile_entry *entry =
		owner ? checked(step, object_at(&step->profile->entry_map, key, sizeof(*entry))) :
			NULL;

	if (entry && !entry->owner)
		*entry = (struct profile_entry){ owner, event, value, is_timed };
	return entry;
}

static void start_span(const struct step *step, uint64_t key, uint64_t value)
{
	struct open_span *span = checked(step, object_at(&step->profile->open, key, sizeof(*span)));

	if (!span)
		return;
	free(span->stack);
	*span = (struct open_span){ step->record->event, value, step->record->ts,
				    step->profile->gaps };
	step->context->span_key = key;
}

/* Closes the span @key, if it is open. It is counted unless @task is NULL. */
static void end_span(const struct step *step, uint64_t key, enum owner_kind kind,
		     const struct task_id *task)
{
	struct profile *profile = step->profile;
	struct map_entry *found = map_find(&profile->open, key);
	uint64_t now = step->record->ts;

	if (!found)
		return;

	struct open_span *span = found->ptr;
	struct profile_entry *entry = NULL;

	if (task && span->gaps != profile->gaps)
		profile->left_out++;
	else if (task && now >= span->start_ts)
		entry = entry_of(step, owner_of(step, kind, *task), span->event, span->value, true);
	if (entry)
		time_tally_add(&entry->tally, now - span->start_ts, now);
	if (entry && span->stack)
		call_forest_add(&profile->forest, &entry->stacks, span->stack, now - span->start_ts,
				span->start_ts);
	free(span->stack);
	free(span);
	map_remove(&profile->open, found);
}

static uint64_t sched_key(const struct step *step, int32_t pid, int which)
{
	return key_mix(which, task_key(step->trace, pid, step->record->cpu));
}

static void take_switch(const struct step *step)
{
	const struct switch_fields *fields = &step->rule->switches;
	const struct tcmd_record *record = step->record;
	struct task_id next =
		task_named(step, task_id_from(record, fields->next_pid, fields->next_comm));
	int32_t prev = (int32_t)record_number(record, fields->prev_pid);

	end_span(step, sched_key(step, next.pid, SPAN_OFF_CPU), OWNER_TASK, &next);
	end_span(step, sched_key(step, next.pid, SPAN_WAKEUP), OWNER_TASK, &next);
	/* A task that was woken while it still ran had nothing to wait for. */
	end_span(step, sched_key(step, prev, SPAN_WAKEUP), OWNER_TASK, NULL);
	start_span(step, sched_key(step, prev, SPAN_OFF_CPU),
		   record_unsigned(record, fields->prev_state) & step->rule->known_states);
}

static void take_wakeup(const struct step *step)
{
	struct task_id task =
		task_named(step, task_id_from(step->record, step->rule->value, step->rule->comm));
	uint64_t off_cpu = sched_key(step, task.pid, SPAN_OFF_CPU);
	const struct map_entry *found = map_find(&step->profile->open, off_cpu);

	/* One that is merely preempted stays so. */
	if (found && !((const struct open_span *)found->ptr)->value)
		return;
	end_span(step, off_cpu, OWNER_TASK, &task);
	start_span(step, sched_key(step, task.pid, SPAN_WAKEUP),
		   step->profile->opts.by_comm ? 0 : (uint32_t)task.pid);
}

static uint64_t pair_key(const struct step *step, const struct event_pair *pair, int32_t pid,
			 uint64_t match)
{
	uint32_t cpu = step->record->cpu;
	uint64_t key = key_mix((uintptr_t)pair, pair->is_global ? 0 : task_key(0, pid, cpu));

	key = key_mix(key, pair->is_pinned ? cpu : 0);
	/* The depth tells a recursive call from the one around it. */
	if (pair->start->role == EVENT_ROLE_GRAPH_ENTRY)
		key = key_mix(key, record_unsigned(step->record, step->rule->depth));
	return key_mix(key, match);
}

static void end_pair(const struct step *step, const struct event_pair *pair)
{
	const struct tcmd_record *record = step->record;
	uint64_t key = pair_key(step, pair, record->pid, record_unsigned(record, pair->end_match));
	struct task_id task = task_id_of(record);

	if (!pair->is_global)
		end_span(step, key, OWNER_TASK, &task);
	else if (pair->is_pinned)
		end_span(step, key, OWNER_CPU, &(struct task_id){ (int32_t)record->cpu });
	else
		end_span(step, key, OWNER_GLOBAL, &(struct task_id){});
}

static void take_pairs(const struct step *step)
{
	const struct tcmd_record *record = step->record;

	vec_for_each(pair, &step->profile->pairs.all) {
		if (pair->end == record->event)
			end_pair(step, pair);
	}
	vec_for_each(pair, &step->profile->pairs.all) {
		if (pair->start != record->event)
			continue;

		int32_t pid = pair->start_pid ? (int32_t)record_number(record, pair->start_pid) :
						record->pid;
		uint64_t match = record_unsigned(record, pair->start_match);

		start_span(step, pair_key(step, pair, pid, match), match);
	}
}

static void take_stack(const struct step *step)
{
	const struct map_entry *found =
		step->context->span_key ? map_find(&step->profile->open, step->context->span_key) :
					  NULL;
	struct open_span *span = found ? found->ptr : NULL;
	struct call_chain chain;

	if (span && !span->stack && checked(step, span->stack = malloc(sizeof(chain)))) {
		call_chain_read(span->stack, step->record);
	} else if (step->context->entry) {
		call_chain_read(&chain, step->record);
		call_forest_add(&step->profile->forest, &step->context->entry->stacks, &chain, 0,
				0);
	}
}

static void count_event(const struct step *step)
{
	const struct tcmd_record *record = step->record;
	struct profile_entry *entry =
		entry_of(step, owner_of(step, OWNER_TASK, task_id_of(record)), record->event,
			 record_unsigned(record, step->rule->value), false);

	if (entry)
		time_tally_add(&entry->tally, 0, record->ts);
	step->context->entry = entry;
}

static void settle_rule(const struct profile *profile, struct rule *rule,
			const struct tcmd_event *event)
{
	const struct tcmd_field *first = tcmd_event_field(event, event_layout(event)->common_count);

	rule->is_settled = true;
	rule->value = first && field_is_number(first) ? first : NULL;
	rule->depth = tcmd_event_find_field(event, "depth");
	vec_for_each(pair, &profile->pairs.all)
		rule->is_paired |= pair->start == event || pair->end == event;

	if (event->role == EVENT_ROLE_WAKEUP) {
		rule->value = tcmd_event_find_field(event, "pid");
		rule->comm = tcmd_event_find_field(event, "comm");
	} else if (event->role == EVENT_ROLE_SWITCH) {
		rule->switches = switch_fields_of(event->catalog);
		/* Above the states that have a letter is the bit that marks a preemption. */
		for (uint64_t bit = 1; bit <= UINT16_MAX; bit <<= 1)
			rule->known_states |= format_name_of(event, bit).length ? bit : 0;
		rule->known_states = rule->known_states ?: UINT8_MAX;
	}
}

static void take(struct profile *profile, const struct tcmd_record *record)
{
	struct step step = { profile, record,
			     .trace = catalog_list_index(&profile->catalogs, record) };
	struct rule *rule =
		checked(&step, object_at(&profile->rules, (uintptr_t)record->event, sizeof(*rule)));
	enum event_role role = record->event->role;

	step.rule = rule;
	step.context = checked(
		&step, object_at(&profile->contexts, context_key(record), sizeof(*step.context)));
	if (!rule || !step.context)
		return;
	if (!rule->is_settled)
		settle_rule(profile, rule, record->event);

	/* It may stand between an event and its kernel stack. */
	if (role == EVENT_ROLE_USER_STACK)
		return;
	if (role == EVENT_ROLE_KERNEL_STACK)
		take_stack(&step);
	*step.context = (struct stack_context){};
	if (rule->is_paired)
		take_pairs(&step);
	if (role == EVENT_ROLE_SWITCH)
		take_switch(&step);
	else if (role == EVENT_ROLE_WAKEUP)
		take_wakeup(&step);
	else if (!rule->is_paired && !record_is_stack(record))
		count_event(&step);
}

/* The scheduler's events first, then functions, then the rest. */
static uint64_t rank_of(const struct tcmd_event *event)
{
	bool leads = event->role >= EVENT_ROLE_SWITCH && event->role <= EVENT_ROLE_GRAPH_ENTRY;

	return leads ? event->role : (uint64_t)EVENT_ROLE_GRAPH_EXIT + event->id;
}

static int compare_entries(const void *a, const void *b)
{
	const struct profile_entry *x = *(void *const *)a, *y = *(void *const *)b;
	const uint64_t keys[][2] = {
		{ y->owner->kind, x->owner->kind },
		{ (uint32_t)y->owner->task.pid, (uint32_t)x->owner->task.pid },
		{ y->owner->order, x->owner->order },
		{ rank_of(y->event), rank_of(x->event) },
		{ x->tally.total, y->tally.total },
		{ x->tally.count, y->tally.count },
		{ y->value, x->value },
		{ y->event->id, x->event->id },
	};
	size_t i = 0;

	while (i + 1 < ARRAY_SIZE(keys) && keys[i][0] == keys[i][1])
		i++;
	return descending(keys[i][0], keys[i][1]);
}

struct tcmd_error *profile_gather(struct profile *profile, struct tcmd_cursor *cursor,
				  const struct tcmd_profile_opts *opts)
{
	const struct tcmd_record *record;

	profile->opts = *opts;
	profile->cursor = cursor;
	TRY(catalog_list_init(&profile->catalogs, cursor));
	TRY(pair_list_init(&profile->pairs, cursor, &profile->catalogs, opts));
	while (!profile->forest.failed && (record = tcmd_cursor_next(cursor))) {
		profile->gaps += record->kind != TCMD_RECORD_EVENT || record->lost;
		if (record->event)
			take(profile, record);
	}
	call_forest_sort(&profile->forest);
	profile->entries = (void *)objects_sorted(&profile->entry_map, compare_entries);
	return profile->entries && !profile->forest.failed ? NULL : error_nomem();
}

void profile_deinit(struct profile *profile)
{
	free(profile->entries);
	call_forest_deinit(&profile->forest);
	vec_deinit(&profile->catalogs.all);
	vec_deinit(&profile->pairs.all);
	map_for_each(entry, &profile->open)
		free(((struct open_span *)entry->ptr)->stack);
	objects_deinit(&profile->open);
	objects_deinit(&profile->rules);
	objects_deinit(&profile->owners);
	objects_deinit(&profile->entry_map);
	objects_deinit(&profile->contexts);
}
