// SPDX-License-Identifier: MIT
/* The iterators' filters, compiled as those of "report" are. */
#include <tracereel/cursor.h>

#include "compat/input.h"

/* libtraceevent has a macro of this name. */
#undef FILTER_MISS

#include "expr/stacks.h"
#include "event/tasks.h"

struct tracecmd_filter {
	struct tcmd_filter *rules;
	struct filter_matcher *matcher;
	struct task_table *tasks;
};

void compat_filter_destroy(struct tracecmd_filter *filter)
{
	if (!filter)
		return;
	filter_matcher_destroy(filter->matcher);
	tcmd_filter_destroy(filter->rules);
	tasks_destroy(filter->tasks);
	free(filter);
}
DEFINE_CLEANUP(struct tracecmd_filter *, compat_filter_destroy)

/* A rule is tried alone first, since a bad one could not be taken back. */
static struct tcmd_error *check_rule(const struct tcmd_catalog *catalog, const char *rule)
{
	struct tcmd_filter *alone;

	TRY(tcmd_filter_create(&alone));

	struct tcmd_error *err =
		tcmd_filter_add(alone, rule, false) ?: filter_check(alone, &catalog, 1);

	tcmd_filter_destroy(alone);
	return err;
}

static struct tcmd_error *add_rule(struct tracecmd_input *input, const char *rule, bool exclude)
{
	struct tcmd_catalog *catalog = input->file->catalog;
	cleanup_with(compat_filter_destroy) struct tracecmd_filter *fresh = NULL;
	struct tracecmd_filter *filter = input->filter;
	struct filter_matcher *matcher;

	TRY(check_rule(catalog, rule));
	if (!filter) {
		filter = fresh = calloc(1, sizeof(*fresh));
		if (!filter)
			return error_nomem();
		TRY(tcmd_filter_create(&filter->rules));
		TRY(tasks_create(catalog, &filter->tasks));
	}
	TRY(tcmd_filter_add(filter->rules, rule, exclude));
	TRY(filter_compile(filter->rules, catalog, &matcher));
	filter_matcher_destroy(filter->matcher);
	filter->matcher = matcher;
	input->filter = take_ptr(fresh) ?: filter;
	return NULL;
}

struct tracecmd_filter *tracecmd_filter_add(struct tracecmd_input *handle, const char *rule,
					    bool exclude)
{
	struct tcmd_error *err = add_rule(handle, rule, exclude);

	if (err) {
		compat_fail(TEP_LOG_WARNING, err);
		return NULL;
	}
	return handle->filter;
}

static enum filter_verdict match_record(struct tracecmd_filter *filter,
					const struct tcmd_event *event,
					const struct tep_record *from)
{
	struct tcmd_record record = {
		.ts = from->ts,
		.data = from->data,
		.size = (uint32_t)from->size,
		.cpu = (uint32_t)from->cpu,
		.event = event,
		.comm = tasks_unknown.text,
	};

	if (event) {
		record.event_id = (uint16_t)event->id;
		record.pid = event_pid(event, record.data, record.size);
		record.comm = tasks_name(filter->tasks, record.pid)->text;
		tasks_learn(filter->tasks, event, record.data, record.size);
	}
	return filter_match(filter->matcher, &record);
}

bool compat_filter_passes(struct cpu_position *position, const struct tep_record *record)
{
	struct tracecmd_input *input = position->input;

	if (!input->filter)
		return true;

	const struct tcmd_event *event =
		catalog_record_event(input->file->catalog, record->data, (size_t)record->size);
	enum filter_verdict verdict = match_record(input->filter, event, record);
	uint8_t flags = event ? (uint8_t)field_unsigned(event_layout(event)->flags, record->data,
							(size_t)record->size) :
				0;

	if (record->missed_events)
		position->passed_levels = 0;
	return passes_with_stacks(&position->passed_levels, event, flags, verdict);
}
