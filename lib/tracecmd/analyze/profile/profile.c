// SPDX-License-Identifier: MIT
/* Where each task's time went: the model's states and spans, and counts of the other events. */
#include "analyze/profile/profile.h"

#include "analyze/analysis.h"
#include "analyze/profile/tables.h"
#include "cursor/cursor.h"
#include "trace-dat/meta/options.h"

#define RAISE_HOOK "irq:softirq_raise,vec/irq:softirq_entry,vec,p"

static void profile_deinit(struct profile *profile)
{
	model_destroy(profile->model);
	task_groups_deinit(&profile->groups);
	group_by_deinit(&profile->owners);
	group_by_deinit(&profile->labels);
	group_by_deinit(&profile->entries);
	group_by_deinit(&profile->chains);
	map_deinit(&profile->rules);
	arena_deinit(&profile->arena);
	group_by_deinit(&profile->callers.nodes);
	slab_deinit(&profile->tallies);
	slab_deinit(&profile->ended_sleeps);
	map_deinit(&profile->sleeps);
}

static void *checked(struct profile *profile, void *object)
{
	if (!object)
		model_fail(profile->model);
	return object;
}

static const struct label *make_label(struct profile *profile, const char *name,
				      enum value_style style, bool is_timed, uint32_t rank)
{
	struct label wanted = { { (uintptr_t)model_intern(profile->model, name, SIZE_MAX), style,
				  is_timed } };
	struct label *label = checked(profile, group_by_get(&profile->labels, &wanted));

	if (label && !label->number) {
		label->number = (uint32_t)profile->labels.groups.count;
		label->rank = rank;
	}
	return label;
}

static const struct label *label_event(struct profile *profile, const struct tcmd_event *event,
				       bool is_timed)
{
	if (event->role == EVENT_ROLE_FUNCTION)
		return make_label(profile, "func", VALUE_NAME, is_timed, RANK_FUNCTION);
	return make_label(profile, event->name,
			  str_has_prefix(event->name, "softirq_") ? VALUE_SOFTIRQ :
			  str_equal(event->name, "sys_enter")	  ? VALUE_DECIMAL :
								    VALUE_HEX,
			  is_timed, RANK_OTHERS + event->id);
}

static uint32_t other_owner(struct profile *profile, enum owner_kind kind,
			    const struct machine *machine, uint64_t which)
{
	struct owner wanted = { { kind, machine ? machine->index : 0, which } };
	struct owner *owner = checked(profile, group_by_get(&profile->owners, &wanted));

	if (owner && !owner->number)
		owner->number = (uint32_t)profile->owners.groups.count;
	return owner ? NOT_A_TASK | owner->number : 0;
}

/* A group goes by the name that reports show, which lasts for the task's lifetime. */
static __attribute__((noinline)) uint32_t named_owner(struct profile *profile,
						      const struct task *task)
{
	return other_owner(profile, OWNER_GROUP, NULL,
			   (uintptr_t)model_intern(profile->model,
						   model_report_name(profile->model, task),
						   SIZE_MAX));
}

static inline uint32_t task_owner(struct profile *profile, const struct task *task)
{
	return profile->by_comm ? named_owner(profile, task) : task_group(&profile->groups, task);
}

static struct entry *entry_of(struct profile *profile, uint32_t owner, const struct label *label,
			      uint64_t value)
{
	if (!label)
		return NULL;
	return checked(profile, group_by_get(&profile->entries,
					     &(struct entry){ { owner, label->number, value } }));
}

static void add_chain(struct profile *profile, const struct entry *entry, const struct stack *stack,
		      struct time_tally tally)
{
	struct chain wanted = { { (uintptr_t)entry, (uintptr_t)stack } };
	struct chain *chain = checked(profile, group_by_get(&profile->chains, &wanted));

	if (chain)
		time_tally_add(&chain->tally, tally);
}

static void add_time(struct profile *profile, struct entry *entry, uint64_t start_ts,
		     uint64_t end_ts, const struct stack *stack)
{
	if (!entry ||
	    (!entry->tally && !(entry->tally = checked(profile, slab_alloc(&profile->tallies)))))
		return;
	time_tally_add(entry->tally, time_tally_of(end_ts - start_ts, end_ts));
	if (stack)
		add_chain(profile, entry, stack, time_tally_of(end_ts - start_ts, start_ts));
}

/* Whether @interval is whole and wanted. */
static bool counts(struct profile *profile, const struct interval *interval)
{
	if (!model_counts(profile->model, interval))
		return false;
	profile->left_out += interval->ending == ENDING_GAP;
	return interval->ending == ENDING_SEEN;
}

static void add_off_cpu(struct profile *profile, const struct task *task, struct ended_sleep off,
			uint64_t end_ts)
{
	add_time(profile,
		 entry_of(profile, task_owner(profile, task), profile->switches,
			  (uint8_t)off.letter),
		 off.start_ts, end_ts, off.stack);
}

static void hold_sleep(struct profile *profile, const struct task *task, struct ended_sleep sleep)
{
	struct map_entry *slot = checked(profile, map_put(&profile->sleeps, task->id));

	if (slot && (slot->ptr = checked(profile, slab_alloc(&profile->ended_sleeps))))
		*(struct ended_sleep *)slot->ptr = sleep;
}

static void settle_sleep(struct profile *profile, const struct thread_state *next)
{
	struct map_entry *slot = map_find(&profile->sleeps, next->task->id);

	if (!slot || !slot->ptr)
		return;
	add_off_cpu(profile, next->task, *(struct ended_sleep *)slot->ptr,
		    next->wakeup ? wakeup_queued_ts(next->wakeup) : next->interval.start_ts);
	slab_give_back(&profile->ended_sleeps, slot->ptr);
	map_remove(&profile->sleeps, slot);
}

static void take_state(void *context, const struct thread_state *state)
{
	struct profile *profile = context;
	const struct interval *interval = &state->interval;
	const struct wakeup *wakeup = state->wakeup;
	struct ended_sleep off = { interval->start_ts, state->stack, state->letter };

	if (state->kind == STATE_RUNNING)
		return;
	settle_sleep(profile, state);
	if ((!state->letter && !wakeup) || !counts(profile, interval))
		return;
	if (!wakeup)
		add_off_cpu(profile, state->task, off, interval->end_ts);
	else if (state->kind != STATE_RUNNABLE)
		hold_sleep(profile, state->task, off);
	else
		add_time(profile,
			 entry_of(profile, task_owner(profile, state->task),
				  wakeup->is_first ? profile->first_wakeups : profile->wakeups,
				  profile->by_comm || profile->groups.by != BY_THREAD ?
					  0 :
					  (uint32_t)state->task->pid),
			 wakeup_queued_ts(wakeup), interval->end_ts, state->stack);
}

/* As in stock, the events that name a system call or a vector are only counted. */
static bool is_timed(const struct tcmd_event *event)
{
	switch (event->role) {
	case EVENT_ROLE_SYSCALL_ENTRY:
	case EVENT_ROLE_SYSCALL_EXIT:
		return str_equal(event->system, "raw_syscalls");
	case EVENT_ROLE_IRQ_ENTRY ... EVENT_ROLE_SOFTIRQ_EXIT:
		return str_equal(event->system, "irq");
	case EVENT_ROLE_SWITCH:
	case EVENT_ROLE_WAKEUP:
	case EVENT_ROLE_GRAPH_ENTRY ... EVENT_ROLE_USER_STACK:
		return true;
	default:
		return false;
	}
}

static struct rule *make_rule(struct profile *profile, const struct tcmd_event *event)
{
	const struct tcmd_field *first = tcmd_event_field(event, event_layout(event)->common_count);
	const struct label *label = is_timed(event) ? NULL : label_event(profile, event, false);
	struct rule *rule = checked(profile, arena_alloc(&profile->arena, sizeof(*rule)));

	if (is_timed(event) && event->role == EVENT_ROLE_SYSCALL_ENTRY)
		profile->raw_syscalls = label_event(profile, event, true);
	if (rule)
		*rule = (struct rule){ event, label ? label->number : 0,
				       label && label->key.style == VALUE_NAME,
				       .value = first && field_is_number(first) ? first : NULL };
	return rule;
}

static inline struct rule *rule_of(struct profile *profile, const struct tcmd_event *event,
				   uint32_t id)
{
	struct rule **recent = &profile->recent_rules[id % RECENT_RULES];

	if (likely(*recent && (*recent)->event == event))
		return *recent;

	struct map_entry *entry = checked(profile, map_put(&profile->rules, (uintptr_t)event));

	if (entry && !entry->ptr)
		entry->ptr = make_rule(profile, event);
	return *recent = entry ? entry->ptr : NULL;
}

static const struct label *label_span(struct profile *profile, const struct span *span)
{
	if (span->kind == SPAN_CALL)
		return profile->calls;
	if (span->kind == SPAN_SYSCALL)
		return profile->raw_syscalls;

	struct rule *rule = rule_of(profile, span->event, span->event->id);

	if (rule && !rule->timed && (span->kind == SPAN_PAIR || is_timed(span->event)))
		rule->timed = label_event(profile, span->event, true);
	return rule ? rule->timed : NULL;
}

static uint32_t span_owner(struct profile *profile, const struct span *span)
{
	const struct machine *machine = span->task->machine;

	if (span->is_global ? span->is_pinned :
			      profile->has_global_irqs && span_is_interrupt(span->kind))
		return other_owner(profile, OWNER_CPU, machine, span->cpu);
	return span->is_global ? other_owner(profile, OWNER_GLOBAL, machine, 0) :
				 task_owner(profile, span->task);
}

static void take_span(void *context, const struct span *span)
{
	struct profile *profile = context;
	const struct label *label = span->has_start ? label_span(profile, span) : NULL;
	uint64_t start_ts = span->interval.start_ts, value = span->id;

	if (!label || span->kind == SPAN_TIMER || !counts(profile, &span->interval))
		return;
	if (span->kind == SPAN_CALL)
		value = (uintptr_t)model_span_name(profile->model, span);
	if (span_is_interrupt(span->kind) && span->off_cpu_time != UNKNOWN_TIME)
		start_ts += span->off_cpu_time;
	add_time(profile, entry_of(profile, span_owner(profile, span), label, value), start_ts,
		 span->interval.end_ts, span->stack);
}

static void count_events(struct profile *profile)
{
	size_t count = profile->uncounted_count;
	void *entries[GROUP_BY_BATCH];

	profile->uncounted_count = 0;
	if (!group_by_get_many(&profile->entries, profile->uncounted, count, entries))
		return model_fail(profile->model);
	for (size_t i = 0; i < count; i++)
		((struct entry *)entries[i])->count++;
}

static void take_stack(void *context, void *tag, const struct stack *stack)
{
	struct profile *profile = context;

	count_events(profile);
	add_chain(profile, group_by_find(&profile->entries, tag), stack, (struct time_tally){ 1 });
}

static void take_event(struct profile *profile, const struct model_event *event)
{
	const struct tcmd_record *record = event->record;
	const struct rule *rule = rule_of(profile, record->event, record->event_id);

	if (!rule || !rule->counted || !event->is_wanted || event->is_in_pair ||
	    event->task->is_left_out)
		return;

	uint32_t owner = task_owner(profile, event->task);
	uint64_t value = record_unsigned(record, rule->value);
	struct entry_key *tag = model_make_tag(profile->model);

	if (rule->counts_names)
		value = (uintptr_t)model_function_name(profile->model, record->event->catalog,
						       value);
	if (tag)
		*tag = (struct entry_key){ owner, rule->counted, value };
	profile->uncounted[profile->uncounted_count++] =
		(struct entry_key){ owner, rule->counted, value };
	if (profile->uncounted_count == GROUP_BY_BATCH)
		count_events(profile);
}

static struct tcmd_error *add_hooks(struct profile *profile, const struct analysis_run *run)
{
	const char *hook;

	for (size_t r = 0; r < run->cursor->reader_count; r++)
		profile->has_global_irqs |=
			!!dat_meta_blob(run->cursor->readers[r]->meta, "profile-global");
	/* A trace need not have these events. */
	tcmd_error_destroy(model_add_pair(profile->model,
					  profile->has_global_irqs ? RAISE_HOOK "g" : RAISE_HOOK));
	model_add_stored_pairs(profile->model);
	for (size_t at = 0; (hook = analysis_next_option(run, "hook", &at));)
		TRY(model_add_pair(profile->model, hook));
	return NULL;
}

static struct tcmd_error *make_profile(const struct analysis_run *run)
{
	__attribute__((cleanup(profile_deinit))) struct profile profile = {
		.by_comm = analysis_option(run, "by_comm"),
		.has_global_irqs = analysis_option(run, "global_irqs"),
		.owners = GROUP_BY(struct owner),
		.labels = GROUP_BY(struct label),
		.entries = GROUP_BY(struct entry),
		.chains = GROUP_BY(struct chain),
		.tallies = SLAB_OF(struct time_tally),
		.ended_sleeps = SLAB_OF(struct ended_sleep),
	};
	struct model_opts opts = {
		{ &profile, .state = take_state, .span = take_span, .stack = take_stack },
		SPAN_BIT(SPAN_SYSCALL) | SPAN_BIT(SPAN_CALL) | SPAN_BIT(SPAN_PAIR),
		.stacks = true,
		.stops_early = true,
	};

	TRY(analysis_model(run, &opts, &profile.model));
	TRY(task_groups_init(&profile.groups, run, profile.model));
	/* A recording may ask for by_comm, so the more particular wish comes first. */
	profile.by_comm &= profile.groups.by == BY_THREAD;
	TRY(add_hooks(&profile, run));
	profile.callers = CALLERS(profile.model);
	profile.switches = make_label(&profile, "sched_switch", VALUE_LETTER, true, RANK_SWITCH);
	profile.wakeups = make_label(&profile, "sched_wakeup", VALUE_HEX, true, RANK_WAKEUP);
	profile.first_wakeups =
		make_label(&profile, "sched_wakeup_new", VALUE_HEX, true, RANK_WAKEUP);
	profile.calls = make_label(&profile, "func", VALUE_NAME, true, RANK_CALL);
	for (const struct model_event *event; (event = model_next(profile.model));) {
		if (event->task && event->record->event)
			take_event(&profile, event);
	}
	count_events(&profile);
	TRY(model_error(profile.model));
	profile_add_rows(&profile, run->cursor->pool, run->result);
	return model_error(profile.model);
}

const struct analysis profile_analysis = {
	"profile",
	.options = (const char *const[]){ "hook=", "global_irqs", "by_comm", "by=", NULL },
	.tables = (const struct table_def *const[]){ &profile_owners, &profile_entries,
						     &profile_callers, &profile_totals, NULL },
	.takes_latency_text = true,
	.run = make_profile,
};
