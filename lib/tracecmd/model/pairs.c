// SPDX-License-Identifier: MIT
/* Spans between any two events that the user names. */
#include <xxhash.h>

#include "base/list.h"
#include "cursor/cursor.h"
#include "cursor/reader.h"
#include "model/private.h"
#include "private/parse.h"
#include "trace-dat/meta/options.h"

static struct tcmd_error *find_field(const struct tcmd_event *event, const char *name,
				     const struct tcmd_field **ret)
{
	struct tcmd_nearest nearest = { .wanted = name };

	*ret = tcmd_event_find_field(event, name);
	if (*ret)
		return field_is_number(*ret) ?
			       NULL :
			       error_new(INVALID, "%s of %s is not a number", name, event->name);
	for (size_t i = 0; i < tcmd_event_field_count(event); i++)
		tcmd_nearest_offer(&nearest, tcmd_event_field(event, i)->name);
	return error_new(INVALID, "%s has no field '%s'%s", event->name, name,
			 tcmd_nearest_hint(&nearest));
}

static struct tcmd_error *read_flags(struct pair *pair, const char *flags)
{
	if (flags[strspn(flags, "pPsSgG")])
		return error_new(INVALID, "the flags are p, s and g");
	pair->is_pinned = strpbrk(flags, "pP");
	pair->is_global = strpbrk(flags, "gG");
	return NULL;
}

static struct tcmd_error *add_hook(struct model *model, const struct tcmd_catalog *catalog,
				   const char *hook)
{
	cleanup_free char *copy = strdup(hook);
	struct pair pair = {};

	if (!copy)
		return error_nomem();

	char *end_half = copy, *start_half = strsep(&end_half, "/");
	char *start = list_next(&start_half, ","), *start_match = list_next(&start_half, ",");
	char *end = list_next(&end_half, ","), *end_match = list_next(&end_half, ",");

	if (!start_match || !end_match)
		return error_new(INVALID, "expected START,FIELD[,PID]/END,FIELD[,FLAGS]");
	TRY(read_flags(&pair, end_half ? str_trim(end_half) : ""));
	TRY(tcmd_catalog_find_event(catalog, start, &pair.start));
	TRY(tcmd_catalog_find_event(catalog, end, &pair.end));
	TRY(find_field(pair.start, start_match, &pair.start_match));
	TRY(find_field(pair.end, end_match, &pair.end_match));
	if (start_half)
		TRY(find_field(pair.start, str_trim(start_half), &pair.start_pid));

	pair.key = key_mix(XXH3_64bits(pair.start->name, strlen(pair.start->name)),
			   XXH3_64bits(pair.end->name, strlen(pair.end->name)));

	/* A later hook on the same two events replaces the earlier. */
	vec_for_each(known, &model->pairs) {
		if (known->start == pair.start && known->end == pair.end) {
			*known = pair;
			return NULL;
		}
	}
	return vec_push(&model->pairs, pair) ? NULL : error_nomem();
}

struct tcmd_error *model_add_pair(struct model *model, const char *hook)
{
	cleanup_error struct tcmd_error *err = NULL;
	bool suits = false;

	vec_for_each(machine, &model->machines) {
		vec_for_each(source, &(*machine)->sources) {
			struct tcmd_error *failure =
				add_hook(model, (*source)->buffer->catalog, hook);

			suits |= !failure;
			err = error_first(err, failure);
		}
	}
	return suits ? NULL : error_wrap(take_ptr(err), "hook '%s'", hook);
}

void model_add_stored_pairs(struct model *model)
{
	for (size_t r = 0; r < model->cursor->reader_count; r++) {
		const struct tcmd_reader *reader = model->cursor->readers[r];

		for (size_t i = 0; i < reader->meta->option_count; i++) {
			const struct dat_option *option = &reader->meta->options[i];
			cleanup_error struct tcmd_error *err =
				option->id == DAT_OPT_HOOK ?
					model_add_pair(model, option->data.data) :
					NULL;

			if (err)
				notice_warning(reader->opts.observer, "%s",
					       tcmd_error_message(err));
		}
	}
}

bool pairs_have(const struct model *model, const struct tcmd_event *event)
{
	vec_for_each(pair, &model->pairs) {
		if (pair->start == event || pair->end == event)
			return true;
	}
	return false;
}

static uint64_t key_of(const struct model *model, const struct pair *pair, const struct task *task,
		       uint64_t match)
{
	bool has_cpu = pair->is_pinned || (!pair->is_global && !task->pid);
	uint64_t key = key_mix(pair->key, pair->is_global ? 0 : task->id);

	return key_mix(key_mix(key, has_cpu ? model->event.record->cpu : 0), match);
}

static void begin(struct model *model, const struct pair *pair)
{
	const struct tcmd_record *record = model->event.record;
	const struct thread *thread =
		pair->start_pid ?
			thread_get(model, (int32_t)record_number(record, pair->start_pid)) :
			model->thread;

	if (!thread)
		return;

	uint64_t match = record_unsigned(record, pair->start_match);
	uint64_t key = key_of(model, pair, thread->task, match);
	struct keyed_span *keyed = keyed_begin(model, key, SPAN_PAIR, match);

	if (!keyed)
		return;
	keyed->task = thread->task;
	keyed->is_pinned = pair->is_pinned;
	keyed->is_global = pair->is_global;
	keyed_commit(model, key, keyed);
}

void pairs_take(struct model *model)
{
	const struct tcmd_record *record = model->event.record;

	vec_for_each(pair, &model->pairs) {
		if (pair->end == record->event)
			keyed_end(model,
				  key_of(model, pair, model->event.task,
					 record_unsigned(record, pair->end_match)),
				  ENDING_SEEN);
	}
	vec_for_each(pair, &model->pairs) {
		if (pair->start == record->event)
			begin(model, pair);
	}
}
