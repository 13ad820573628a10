// SPDX-License-Identifier: MIT
#include "analyze/latency/monitor.h"

#include "analyze/humanize.h"
#include "analyze/latency/cause.h"
#include "analyze/selection.h"
#include "cursor/cursor.h"
#include "event/event.h"
#include "expr/match.h"

/* Reading the clock for every record would cost as much as decoding it. */
#define RECORDS_PER_CLOCK_CHECK 4096
/* How much of what led to an event its command shows. */
#define LEAD_UP_NS (10 * NS_PER_MS)

struct monitor {
	struct tcmd_cursor *cursor;
	const struct conditions *conditions;
	struct filter_matcher **matchers; /* for each condition that is an event's */
	struct model *model;
	struct occupancy occupancy;
	struct breaches *breaches; /* while it reads */
	struct monitor_progress progress;
	size_t task_count; /* so far counted among the names */
	uint64_t record_ts; /* of the one that the model is taking */
};

DEFINE_CLEANUP(struct monitor *, monitor_destroy)
DEFINE_CLEANUP(struct tcmd_filter *, tcmd_filter_destroy)

void breaches_deinit(struct breaches *breaches)
{
	buf_deinit(&breaches->explanation);
	buf_deinit(&breaches->selection);
}

static bool is_ns(const struct monitor *monitor)
{
	return tcmd_reader_ts_is_ns(monitor->cursor->readers[0]);
}

/* Return: where the rest of the explanation goes, or NULL if a worse breach has it. */
static struct buf *count_breach(struct monitor *monitor, const struct condition *condition,
				uint64_t weight, struct window when)
{
	struct breaches *breaches = monitor->breaches;
	struct buf *out = &breaches->explanation;

	if (breaches->count++ && weight <= breaches->weight)
		return NULL;
	breaches->weight = weight;
	breaches->when = when;
	out->len = breaches->selection.len = 0;
	buf_add_str(out, "breach of '");
	quote_printable(out, condition->text, strlen(condition->text));
	buf_printf(out, "' at %s: ", humanize_time(when.to_ts, is_ns(monitor)).text);
	return out;
}

static void add_line(struct buf *out, struct buf *line)
{
	buf_add_str(out, "  ");
	quote_printable(out, buf_str(line), line->len);
	buf_add_char(out, '\n');
	line->len = 0;
}

static void explain(struct monitor *monitor, struct buf *out, const struct latency *latency)
{
	cleanup_buf struct buf line = {};
	struct incident incident;
	uint32_t cpus[INCIDENT_CPUS];

	incident_describe(&monitor->occupancy, latency, &incident);
	buf_printf(out, "%s for %s\n", humanize_duration(incident.time, true).text,
		   humanize_task(incident.task_name, incident.task->pid).text);
	for (enum timer_part part = 0; part < PARTS; part++) {
		if (incident.parts[part].time == UNKNOWN_TIME)
			continue;
		incident_add_part(&line, &incident, part, true);
		add_line(out, &line);
	}
	if (latency->span) {
		incident_add_cause(&line, &incident, true);
		add_line(out, &line);
	}
	add_report_selection(&monitor->breaches->selection, true, incident_moment(&incident), cpus,
			     incident_cpus(&incident, cpus));
}

static void judge(struct monitor *monitor, const struct latency *latency)
{
	struct breaches *breaches = monitor->breaches;
	const struct interval *interval = latency->interval;

	/* A record that reaches us late takes the model's time, which is not when it ended. */
	if (!breaches || interval->ending != ENDING_SEEN || interval->end_ts > monitor->record_ts ||
	    task_is_recorder(latency->task))
		return;

	bool is_covered = false;

	vec_for_each(condition, &monitor->conditions->all) {
		if (!condition_covers(condition, monitor->model, latency))
			continue;
		is_covered = true;
		if (latency->time <= condition->limit_ns)
			continue;

		struct buf *out =
			count_breach(monitor, condition, latency_weight(latency),
				     (struct window){ interval->start_ts, interval->end_ts });

		if (out)
			explain(monitor, out, latency);
		break;
	}
	breaches->measured += is_covered;
	if (is_covered)
		breaches->longest_ns = MAX(breaches->longest_ns, latency->time);
}

static void take_state(void *context, const struct thread_state *state)
{
	struct monitor *monitor = context;
	struct latency latency;

	if (state->kind == STATE_RUNNING)
		occupancy_note_run(&monitor->occupancy, state);
	else if (latency_of_state(state, &latency))
		judge(monitor, &latency);
}

static void take_span(void *context, const struct span *span)
{
	struct monitor *monitor = context;
	struct latency latency;

	if (span_is_interrupt(span->kind))
		occupancy_note_interrupt(&monitor->occupancy, span);
	if (latency_of_span(span, &latency))
		judge(monitor, &latency);
}

static void take_timer(void *context, const struct timer_wait *timer)
{
	struct latency latency = latency_of_timer(timer);

	judge(context, &latency);
}

static void take_noise(void *context, const struct noise *noise)
{
	occupancy_note_noise(&((struct monitor *)context)->occupancy, noise);
}

static void count_name(void *context, const struct task *task, const char *old_name)
{
	((struct monitor *)context)->progress.names++;
}

static void judge_event(struct monitor *monitor, const struct model_event *event)
{
	const struct tcmd_record *record = event->record;

	for (size_t i = 0; i < monitor->conditions->all.count; i++) {
		if (!monitor->matchers[i] ||
		    filter_match(monitor->matchers[i], record) != FILTER_PASS)
			continue;

		struct window when = { record->ts, record->ts };
		struct buf *out =
			count_breach(monitor, &monitor->conditions->all.items[i], 0, when);

		if (!out)
			return;
		buf_printf(out, "%s from %s on CPU %u\n", record->event->name,
			   humanize_task(event->task->name, record->pid).text, record->cpu);
		when.from_ts -= MIN(when.from_ts, LEAD_UP_NS);
		return add_report_selection(&monitor->breaches->selection, is_ns(monitor), when,
					    &(uint32_t){ record->cpu }, 1);
	}
}

struct tcmd_error *monitor_read(struct monitor *monitor, struct monitor_limits limits,
				struct breaches *breaches)
{
	struct tcmd_cursor *cursor = monitor->cursor;
	struct monitor_progress *progress = &monitor->progress;

	monitor->breaches = breaches;
	progress->is_behind = false;
	for (unsigned int count = 1; !progress->is_behind && tcmd_cursor_wait(cursor, 0); count++) {
		monitor->record_ts = cursor->held ? cursor->held->ts : 0;
		if (monitor->record_ts > limits.to_ts)
			break;

		const struct model_event *event = model_next(monitor->model);

		if (!event)
			break;
		if (event->task) {
			progress->ts = event->record->ts;
			progress->raw_ts = event->record->raw_ts;
		}
		if (event->task && event->record->event && breaches)
			judge_event(monitor, event);
		progress->is_behind = count % RECORDS_PER_CLOCK_CHECK == 0 &&
				      clock_ns(CLOCK_MONOTONIC) > limits.deadline_ns;
	}
	monitor->breaches = NULL;
	for (; model_task(monitor->model, monitor->task_count); monitor->task_count++)
		progress->names++;
	TRY(model_error(monitor->model));
	return cursor->errors.failure ? tcmd_cursor_error(cursor) : NULL;
}

struct monitor_progress monitor_progress(const struct monitor *monitor)
{
	return monitor->progress;
}

static struct tcmd_error *compile(const struct tcmd_catalog *catalog, const char *rule,
				  struct filter_matcher **ret)
{
	cleanup_with(tcmd_filter_destroy) struct tcmd_filter *filter = NULL;

	TRY(tcmd_filter_create(&filter));
	TRY(tcmd_filter_add(filter, rule, false));
	TRY(filter_check(filter, &catalog, 1));
	return filter_compile(filter, catalog, ret);
}

static struct tcmd_error *prepare(struct monitor *monitor, const struct condition *condition,
				  struct model_opts *opts, struct filter_matcher **ret_matcher)
{
	if (condition->is_event)
		return compile(tcmd_reader_catalog(monitor->cursor->readers[0]), condition->text,
			       ret_matcher);
	if (!is_ns(monitor))
		return error_new(INVALID, "the trace's clock does not count nanoseconds");
	opts->spans |= latency_kinds[condition->kind].spans;
	if (condition->kind == LATENCY_TIMER) {
		opts->observer.timer = take_timer;
		opts->observer.noise = take_noise;
	}
	return NULL;
}

struct tcmd_error *monitor_create(struct tcmd_cursor *cursor, const struct conditions *conditions,
				  struct monitor **ret)
{
	cleanup_with(monitor_destroy) struct monitor *monitor = calloc(1, sizeof(*monitor));

	if (!monitor)
		return error_nomem();
	monitor->cursor = cursor;
	monitor->conditions = conditions;
	monitor->matchers = calloc(conditions->all.count, sizeof(struct filter_matcher *));
	if (!monitor->matchers)
		return error_nomem();

	struct model_opts opts = { { monitor, take_state, take_span, .task_renamed = count_name },
				   SPAN_BIT(SPAN_IRQ) };

	for (size_t i = 0; i < conditions->all.count; i++) {
		const struct condition *condition = &conditions->all.items[i];

		TRY(error_wrap(prepare(monitor, condition, &opts, &monitor->matchers[i]),
			       "--stop-on '%s'", condition->text));
	}
	TRY(model_create(cursor, &opts, &monitor->model));
	model_add_stored_pairs(monitor->model);
	monitor->occupancy.model = monitor->model;
	*ret = take_ptr(monitor);
	return NULL;
}

void monitor_destroy(struct monitor *monitor)
{
	if (!monitor)
		return;
	model_destroy(monitor->model);
	occupancy_deinit(&monitor->occupancy);
	for (size_t i = 0; monitor->matchers && i < monitor->conditions->all.count; i++)
		filter_matcher_destroy(monitor->matchers[i]);
	free((void *)monitor->matchers);
	free(monitor);
}
