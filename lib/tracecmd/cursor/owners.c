// SPDX-License-Identifier: MIT
#include "cursor/owners.h"

#include "base/intern.h"
#include "base/list.h"
#include "base/vec.h"
#include "private/parse.h"

#define PID_LIMIT (1u << 22) /* the kernel's PID_MAX_LIMIT */
#define PIDS_PER_PAGE 1024u

enum phase {
	PHASE_UNSEEN,
	PHASE_BORN, /* and has not run, so more events of the same birth may come */
	PHASE_ALIVE,
	PHASE_DEAD,
};

/* All that most pids cost. */
struct pid_state {
	uint32_t history; /* 1 + an index into histories, or 0 */
	uint32_t phase : 2;
	uint32_t is_named : 1;
	uint32_t birth : 3; /* the last sighting of it in @buffer */
	/* Where it was born or died. The low bits are enough to tell places apart. */
	uint32_t buffer : 12;
	uint32_t cpu : 14;
};

/* A time for which a pid reads the same. */
struct period {
	uint64_t start_ts;
	const char *name; /* as in struct owner_name; of the last period, the last name seen */
};

/*
 * For a pid that has a saved name or a second owner; with OWNERS_LAST_NAMES, for any. A period
 * starts with each owner, and when an owner gives up the saved name. One in which the saved name
 * is seen keeps that name.
 */
struct history {
	const char *saved;
	struct period *periods;
	uint32_t count;
	int32_t pid;
	bool was_born, is_reused;
	bool period_had_saved, owner_had_saved, earlier_owner_had_saved;
};

struct owners {
	const struct task_table *tasks;
	enum owners_kind kind;
	bool failed;
	VEC(struct history) histories;
	struct text_pool names;
	struct pid_state *pages[PID_LIMIT / PIDS_PER_PAGE];
};

struct owners *owners_create(const struct task_table *tasks, enum owners_kind kind)
{
	struct owners *owners = calloc(1, sizeof(*owners));

	if (owners) {
		owners->tasks = tasks;
		owners->kind = kind;
	}
	return owners;
}

void owners_destroy(struct owners *owners)
{
	if (!owners)
		return;
	vec_for_each(history, &owners->histories)
		free(history->periods);
	vec_deinit(&owners->histories);
	arena_deinit(&owners->names.texts);
	for (size_t i = 0; i < ARRAY_SIZE(owners->pages); i++)
		free(owners->pages[i]);
	free(owners);
}

static bool is_name(const char *text, struct field_span name)
{
	return text && !strncmp(text, name.data, name.length) && !text[name.length];
}

static const char *store_name(struct owners *owners, struct field_span name)
{
	const char *text = text_pool_copy(&owners->names, name.data, name.length);

	owners->failed |= !text;
	return text;
}

static struct period *last_period(const struct history *history)
{
	return &history->periods[history->count - 1];
}

/* Settles the name of the last period, and starts another. */
static void add_period(struct owners *owners, struct history *history, uint64_t start_ts,
		       const char *settled)
{
	history->period_had_saved = false;
	if (owners->kind == OWNERS_LIVE) {
		last_period(history)->name = NULL;
		return;
	}
	/* The array has room up to the next power of two. */
	if (powerof2(history->count)) {
		struct period *periods = reallocarray(history->periods, 2 * (size_t)history->count,
						      sizeof(*periods));

		owners->failed |= !periods;
		if (!periods)
			return;
		history->periods = periods;
	}
	last_period(history)->name = settled;
	history->periods[history->count++] = (struct period){ start_ts };
}

static struct history *history_of(const struct owners *owners, const struct pid_state *state)
{
	return state && state->history ? &owners->histories.items[state->history - 1] : NULL;
}

static struct history *add_history(struct owners *owners, struct pid_state *state, int32_t pid,
				   const char *saved)
{
	struct history history = { saved, calloc(1, sizeof(struct period)), 1, pid };

	if (!history.periods || !vec_push(&owners->histories, history)) {
		free(history.periods);
		owners->failed = true;
		return NULL;
	}
	state->history = (uint32_t)owners->histories.count;
	return history_of(owners, state);
}

/* NULL if no task can have the pid, or without memory. */
static struct pid_state *state_of(struct owners *owners, int32_t pid)
{
	if (pid <= 0 || (uint32_t)pid >= PID_LIMIT)
		return NULL;

	struct pid_state **page = &owners->pages[(uint32_t)pid / PIDS_PER_PAGE];

	if (!*page && !(*page = calloc(PIDS_PER_PAGE, sizeof(**page)))) {
		owners->failed = true;
		return NULL;
	}

	struct pid_state *state = &(*page)[(uint32_t)pid % PIDS_PER_PAGE];

	if (state->phase == PHASE_UNSEEN && !state->history && owners->kind != OWNERS_LIVE) {
		const struct task_name *saved = tasks_find_saved(owners->tasks, pid);

		if (saved || owners->kind == OWNERS_LAST_NAMES)
			add_history(owners, state, pid, saved ? saved->text : NULL);
	}
	return state;
}

static void start_owner(struct owners *owners, struct pid_state *state,
			const struct sighting *first)
{
	struct history *history = history_of(owners, state);
	/* Without a saved name, the table has the first that was learnt. */
	bool keeps_table_name = history ? history->period_had_saved : state->is_named;

	if (!history && !(history = add_history(owners, state, first->pid, NULL)))
		return;
	add_period(owners, history, first->raw_ts,
		   keeps_table_name	      ? NULL :
		   last_period(history)->name ?:
						tasks_unknown.text);
	history->was_born = true;
	history->is_reused |= state->phase != PHASE_UNSEEN;
	history->earlier_owner_had_saved |= history->owner_had_saved;
	history->owner_had_saved = false;
}

static void note_name(struct owners *owners, struct pid_state *state,
		      const struct sighting *sighting)
{
	struct history *history = history_of(owners, state);

	state->is_named = true;
	if (!history)
		return;

	struct field_span name = field_span_to_nul((struct field_span){
		sighting->name.data, MIN(sighting->name.length, TASKS_MAX_NAME_BYTES) });

	if (is_name(history->saved, name)) {
		/* An owner that takes the name back has had it throughout. */
		if (history->owner_had_saved && !history->period_had_saved && history->count > 1)
			history->count--;
		history->period_had_saved = history->owner_had_saved = true;
		return;
	}
	if (history->period_had_saved)
		add_period(owners, history, sighting->raw_ts, NULL);
	if (!is_name(last_period(history)->name, name))
		last_period(history)->name = store_name(owners, name);
}

static void note_birth(struct owners *owners, struct pid_state *state, const struct sighting *birth,
		       const struct pid_state *here)
{
	if (state->phase == PHASE_BORN && state->buffer != here->buffer)
		return;
	if (state->phase != PHASE_BORN || birth->kind <= state->birth) {
		if (state->phase != PHASE_UNSEEN || state->history ||
		    (owners->kind == OWNERS_LIVE && tasks_find(owners->tasks, birth->pid)))
			start_owner(owners, state, birth);
	}
	state->phase = PHASE_BORN;
	state->birth = birth->kind;
	state->buffer = here->buffer;
}

void owners_note(struct owners *owners, const struct sighting *sighting, uint32_t buffer,
		 uint32_t cpu)
{
	struct pid_state *state = state_of(owners, sighting->pid);
	const struct pid_state here = { .buffer = buffer, .cpu = cpu };

	if (!state)
		return;
	if (sighting_is_birth(sighting->kind)) {
		note_birth(owners, state, sighting, &here);
	} else if (sighting->kind == SIGHTING_DEATH) {
		state->phase = PHASE_DEAD;
		state->buffer = here.buffer;
		state->cpu = here.cpu;
	} else if (state->phase == PHASE_DEAD) {
		/* Another buffer may record the last switch, and what follows it, a moment later. */
		if (state->cpu == here.cpu && state->buffer != here.buffer)
			return;
		start_owner(owners, state, sighting);
		state->phase = PHASE_ALIVE;
	} else if (state->phase == PHASE_UNSEEN || sighting->kind == SIGHTING_RUNS) {
		state->phase = PHASE_ALIVE;
	}
	if (sighting->name.length)
		note_name(owners, state, sighting);
}

/* The saved name is the last owner's, unless only an earlier one was seen with it. */
static const char *last_name(const struct history *history)
{
	if (history->saved && (history->owner_had_saved || !history->earlier_owner_had_saved))
		return NULL;
	return last_period(history)->name ?: tasks_unknown.text;
}

bool owners_find(struct owners *owners, int32_t pid, uint64_t raw_ts, bool is_complete,
		 struct owner_name *ret)
{
	const struct history *history = history_of(owners, state_of(owners, pid));

	*ret = (struct owner_name){ NULL, UINT64_MAX };
	if (!history)
		return true;
	if (raw_ts >= last_period(history)->start_ts) {
		ret->text = last_name(history);
		return is_complete || history->period_had_saved;
	}

	const struct period *low = history->periods, *high = last_period(history);

	while (high - low > 1) {
		const struct period *middle = low + (high - low) / 2;

		*(middle->start_ts <= raw_ts ? &low : &high) = middle;
	}
	*ret = (struct owner_name){ low->name, high->start_ts };
	return true;
}

int32_t owners_next_reused(const struct owners *owners, bool may_have_run_unseen, size_t *position)
{
	while (*position < owners->histories.count) {
		const struct history *history = &owners->histories.items[(*position)++];

		if (history->is_reused || (may_have_run_unseen && history->was_born))
			return history->pid;
	}
	return 0;
}

bool owners_have_name(const struct owners *owners, struct tcmd_nearest *nearest)
{
	vec_for_each(history, &owners->histories) {
		for (uint32_t i = 0; i < history->count; i++) {
			const char *text = i + 1 < history->count ? history->periods[i].name :
								    last_name(history);

			if (!text || text == tasks_unknown.text)
				continue;
			if (str_is_item(text, nearest->wanted))
				return true;
			tcmd_nearest_offer(nearest, text);
		}
	}
	return false;
}

bool owners_failed(const struct owners *owners)
{
	return owners->failed;
}
