// SPDX-License-Identifier: MIT
#include "analyze/why/subjects.h"

#include <fnmatch.h>

#include "analyze/why/stalls.h"

#define MAX_MARKER_NAMES 8

enum verdict {
	UNJUDGED,
	MATCHES,
	DIFFERS,
};

struct watch {
	struct stall_signs signs;
	struct subject worst; /* one for each task, or the first of a queue would be all there is */
};

void subjects_init(struct subjects *subjects, struct history *history)
{
	subjects->history = history;
	subjects->watches = SLAB_OF(struct watch);
	subjects->watch_of = SLAB_OF(struct watch *);
}

void subjects_deinit(struct subjects *subjects)
{
	task_choice_deinit(&subjects->tasks);
	vec_deinit(&subjects->worst);
	distribution_deinit(&subjects->lengths);
	map_deinit(&subjects->verdicts);
	vec_deinit(&subjects->marker_names);
	slab_deinit(&subjects->watches);
	slab_deinit(&subjects->watch_of);
}

/* Counts one of @length. Return: its place among the worst, to be filled in; or NULL. */
static struct subject *rank(struct subjects *subjects, uint64_t length)
{
	size_t place = subjects->worst.count;

	if (!distribution_add(&subjects->lengths, length))
		model_fail(subjects->history->model);
	while (place && window_length(subjects->worst.items[place - 1].when) < length)
		place--;
	if (place >= subjects->limit)
		return NULL;
	if (subjects->worst.count < subjects->limit && !vec_add(&subjects->worst)) {
		model_fail(subjects->history->model);
		return NULL;
	}

	struct subject *subject = &subjects->worst.items[place];

	memmove(subject + 1, subject, (subjects->worst.count - 1 - place) * sizeof(*subject));
	return subject;
}

static struct watch *watch_of(struct subjects *subjects, const struct task *task)
{
	struct watch **watch = slab_reach(&subjects->watch_of, task->id);

	if (watch && (*watch || (*watch = slab_alloc(&subjects->watches))))
		return *watch;
	model_fail(subjects->history->model);
	return NULL;
}

void subjects_take_event(struct subjects *subjects, const struct model_event *event)
{
	bool wakes = event->role == EVENT_ROLE_WAKING || event->role == EVENT_ROLE_WAKEUP;
	struct watch *watch;

	if ((!wakes && event->role != EVENT_ROLE_SYSCALL_ENTRY) ||
	    subjects->kind != SUBJECT_STALL || !(watch = watch_of(subjects, event->task)))
		return;
	if (!wakes)
		stall_signs_take_call(&watch->signs, event);
	else if (context_level_of(event->record->flags) == CONTEXT_THREAD ||
		 history_sends(subjects->history, event))
		watch->signs.woken = model_task_in(event, ROLE_PID);
}

void subjects_take_state(struct subjects *subjects, const struct thread_state *state,
			 const struct log_entry *entry)
{
	struct model *model = subjects->history->model;
	struct watch *watch, *waker = NULL;
	struct span marker;

	if (subjects->kind != SUBJECT_STALL || state->kind == STATE_RUNNING || !state->task->pid ||
	    !(watch = watch_of(subjects, state->task)))
		return;
	if (entry->cause == CAUSE_TASK ||
	    (entry->cause == CAUSE_QUEUE && state->wakeup && state->wakeup->waker->pid &&
	     state->wakeup->context == CONTEXT_THREAD))
		waker = watch_of(subjects, state->wakeup->waker);

	bool is_in_span = model_open_span(state->task, state->cpu, SPAN_MARKER, &marker);
	enum stall stall =
		stall_judge(&watch->signs, waker ? &waker->signs : NULL, state, entry, is_in_span);
	struct window when = model_clip(model, &state->interval);
	uint32_t latest = history_of(subjects->history, state->task)->latest;

	if (!stall || !state->interval.is_wanted || !state->interval.passes)
		return;
	/* A stall lasts until its task runs. */
	if (state->kind == STATE_RUNNABLE && watch->worst.task &&
	    watch->worst.when.to_ts == when.from_ts && state->wakeup) {
		watch->worst.when.to_ts = when.to_ts;
		watch->worst.entry = latest;
	} else if (window_length(when) > window_length(watch->worst.when)) {
		watch->worst =
			(struct subject){ state->task, when,
					  is_in_span ? model_span_name(model, &marker) : NULL,
					  latest, stall == STALL_FOR_CHILD };
	}
}

static bool fits(const char *pattern, const char *name)
{
	return str_equal(pattern, name) || !fnmatch(pattern, name, 0);
}

static void note_marker(struct subjects *subjects, const struct span *span)
{
	if (subjects->marker_names.count == MAX_MARKER_NAMES || !span_is_whole(span))
		return;
	vec_for_each(known, &subjects->marker_names) {
		if (str_equal(*known, span->text))
			return;
	}
	if (!vec_push(&subjects->marker_names, model_span_name(subjects->history->model, span)))
		model_fail(subjects->history->model);
}

/* A marker's name may hold a serial number, and so is not interned until it is chosen. */
static bool has_name(struct subjects *subjects, const struct span *span)
{
	struct model *model = subjects->history->model;

	if (!subjects->pattern)
		return span->kind == SPAN_PAIR;
	if (span->kind == SPAN_MARKER || span->kind == SPAN_ASYNC)
		return fits(subjects->pattern, span->text ?: "");

	const char *name = model_span_name(model, span);
	struct map_entry *verdict = map_put(&subjects->verdicts, (uintptr_t)name);

	if (!verdict) {
		model_fail(model);
		return false;
	}
	if (verdict->value == UNJUDGED)
		verdict->value = fits(subjects->pattern, name) ? MATCHES : DIFFERS;
	return verdict->value == MATCHES;
}

void subjects_take_span(struct subjects *subjects, const struct span *span)
{
	struct model *model = subjects->history->model;

	if (span->text && span->kind != SPAN_IRQ)
		note_marker(subjects, span);
	if (subjects->kind != SUBJECT_SPAN || !has_name(subjects, span))
		return;
	if (!model_counts(model, &span->interval) ||
	    !task_choice_has(&subjects->tasks, model, span->task)) {
		subjects->unselected++;
		return;
	}
	if (!span_is_whole(span)) {
		subjects->unfinished++;
		return;
	}

	struct subject *subject = rank(subjects, interval_length(&span->interval));

	if (!subject)
		return;
	*subject = (struct subject){ .when = { span->interval.start_ts, span->interval.end_ts },
				     .name = model_span_name(model, span) };
	subject->entry = history_end_of(subjects->history, span, &subject->task);
}

/* Ends the watch on @task. Return: its worst stall, or one of no length. */
static struct subject take_worst_stall(struct subjects *subjects, const struct task *task)
{
	struct watch **watch =
		task->id < subjects->watch_of.count ? slab_at(&subjects->watch_of, task->id) : NULL;
	struct subject worst = {};

	if (!watch || !*watch)
		return worst;
	if (!task_may_be_recorder(task))
		worst = (*watch)->worst;
	slab_give_back(&subjects->watches, take_ptr(*watch));
	return worst;
}

void subjects_take_end(struct subjects *subjects, const struct task *task)
{
	struct model *model = subjects->history->model;
	struct subject found = take_worst_stall(subjects, task);
	struct subject *place;

	if (subjects->kind == SUBJECT_TASK && task->pid &&
	    task_choice_has(&subjects->tasks, model, task)) {
		const struct task_history *known = history_of(subjects->history, task);
		struct interval life = { known->since_ts ?: task->first_ts, task->last_ts };

		found = (struct subject){ task, model_clip(model, &life), .entry = known->latest };
	}
	if (window_length(found.when) && (place = rank(subjects, window_length(found.when))))
		*place = found;
}
