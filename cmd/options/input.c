// SPDX-License-Identifier: MIT
#include "options/input.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>

#include <tracereel/filter.h>

#include "base/cleanup.h"
#include "base/list.h"
#include "base/resources.h"
#include "private/cursor.h"
#include "private/filter.h"
#include "private/parse.h"

static struct tcmd_error *out_of_memory(void)
{
	return tcmd_error_from_errno(ENOMEM, "cannot read the options");
}

static struct tcmd_error *add_input(void *context, const struct cli_option *option,
				    const char *path)
{
	struct input_args *args = context;

	return vec_push(&args->inputs, (struct input){ .path = path }) ? NULL : out_of_memory();
}

static struct tcmd_error *add_rule(void *context, const struct cli_option *option, const char *text)
{
	struct input_args *args = context;
	bool is_expression = option->tag == RULE_EXPRESSION;
	struct input_rule rule = {
		.kind = option->tag,
		.text = text,
		.exclude = is_expression && args->exclude,
		.inputs_before = is_expression ? args->inputs.count : 0,
	};

	return vec_push(&args->rules, rule) ? NULL : out_of_memory();
}

static struct tcmd_error *add_cpus(void *args, const struct cli_option *option, const char *list)
{
	return cli_append_item(&((struct input_args *)args)->cpus, list);
}

/* The options of the file named last, or the defaults if none has been named yet. */
static struct tcmd_reader_opts *latest_opts(struct input_args *args)
{
	return args->inputs.count ? &args->inputs.items[args->inputs.count - 1].opts :
				    &args->defaults;
}

static struct tcmd_error *set_offset(void *args, const struct cli_option *option, const char *text)
{
	return cli_parse_offset(text, &latest_opts(args)->ts_offset);
}

static struct tcmd_error *set_hz(void *args, const struct cli_option *option, const char *text)
{
	int64_t hz = 0;
	struct tcmd_error *err = tcmd_parse_int(text, 1, INT64_MAX, &hz);

	latest_opts(args)->ts_hz = (uint64_t)hz;
	return err;
}

#define FLAG(member) CLI_FLAG(struct input_args, member)

const struct cli_option input_options[] = {
	{ 'i', "input", "FILE", "a trace to read (trace.dat); repeat to merge",
	  CLI_CALL(add_input) },
	{ 'F', "filter", "FILTER", "show only EVENTS[:EXPRESSION]", CLI_CALL(add_rule),
	  .tag = RULE_EXPRESSION },
	{ 'v', NULL, NULL, "the filters after this hide what they match", FLAG(exclude) },
	{ 0, "pid", "TASKS", "show only these pids or task names", CLI_CALL(add_rule),
	  .tag = RULE_PIDS },
	{ 0, "comm", "NAMES", "show only the tasks of these names", CLI_CALL(add_rule),
	  .tag = RULE_COMMS, .rare = true },
	{ 0, "process", "PID|NAME", "show only the threads of this process", CLI_CALL(add_rule),
	  .tag = RULE_PROCESS },
	{ 0, "cgroup", "PATH", "show only the tasks in this cgroup and below it",
	  CLI_CALL(add_rule), .tag = RULE_CGROUP, .rare = true },
	{ 0, "cpu", "LIST", "show only these CPUs, as in 0,2-4", CLI_CALL(add_cpus) },
	{ 'B', "buffer", "NAME", "show only this instance; '' is the top buffer",
	  CLI_LIST(struct input_args, buffers), .rare = true },
	{ 'I', NULL, NULL, "hide events of hard interrupts", FLAG(opts.skip_hardirq),
	  .rare = true },
	{ 'S', NULL, NULL, "hide events of soft interrupts", FLAG(opts.skip_softirq),
	  .rare = true },
	{ 0, "from", "TIME", "start at 12.5 (seconds) or +20ms (into the trace)",
	  CLI_STRING(struct input_args, from) },
	{ 0, "to", "TIME", "end at that time", CLI_STRING(struct input_args, to) },
	{ 0, "symbols-from", "DIR", "name stripped programs' frames from the files there",
	  CLI_STRING(struct input_args, defaults.symbols_from), .rare = true },
	{ 0, "ts-offset", "TIME", "add to the times of the last -i (bare: ns)",
	  CLI_CALL(set_offset), .rare = true },
	{ 0, "ts2secs", "HZ", "turn the ticks of the last -i into time", CLI_CALL(set_hz),
	  .rare = true },
	{ 0, "nodate", NULL, "undo record --date", FLAG(defaults.no_date), .rare = true },
	{ 0, "raw-ts", NULL, "show timestamps uncorrected", FLAG(defaults.raw_ts), .rare = true },
	{ 0, "no-index", NULL, "read every chunk", FLAG(defaults.no_index), .rare = true },
	{ 0, "fail-on-loss", NULL, "exit with 4 if events were lost", FLAG(fail_on_loss),
	  .rare = true },
	{ 0, "threads", "N", "how many threads to use (one per CPU, up to 16)",
	  CLI_INT(struct input_args, threads, 1, 1024), .rare = true },
	{},
};

static struct tcmd_error *open_readers(struct input_args *args)
{
	for (size_t i = 0; i < args->count; i++) {
		const struct input *input = &args->inputs.items[i];
		struct tcmd_reader_opts opts = args->defaults;

		opts.size = sizeof(opts);
		opts.observer = &cli_observer;
		opts.ts_offset =
			(int64_t)((uint64_t)opts.ts_offset + (uint64_t)input->opts.ts_offset);
		opts.ts_hz = input->opts.ts_hz ?: opts.ts_hz;

		struct tcmd_reader *earlier = take_ptr(args->readers[i]);
		struct tcmd_error *err =
			earlier ? tcmd_reader_reopen(earlier, &opts, &args->readers[i]) :
				  tcmd_reader_open(input->path, &opts, &args->readers[i]);

		tcmd_reader_close(earlier);
		if (err)
			return err;
	}
	return NULL;
}

static bool is_number(const char *item)
{
	return *item == '-' || isdigit((unsigned char)*item);
}

static struct tcmd_error *add_tasks(struct tcmd_filter *filter, const char *tasks)
{
	size_t room = strlen(tasks) + sizeof(",");
	cleanup_free char *copy = strdup(tasks), *pids = calloc(room, 1), *names = calloc(room, 1);
	char *pids_end = pids, *names_end = names;
	struct tcmd_error *err = NULL;

	if (!copy || !pids || !names)
		return out_of_memory();
	for (char *rest = copy, *item; (item = list_next(&rest, ",\n"));) {
		char **end = is_number(item) ? &pids_end : &names_end;

		*end = stpcpy(stpcpy(*end, item), ",");
	}
	if (*pids || !*names)
		err = tcmd_filter_add_pids(filter, *names ? pids : tasks, false);
	return err || !*names ? err : tcmd_filter_add_comms(filter, names, false);
}

struct tcmd_error *input_apply_rule(struct tcmd_filter **filter, const struct input_rule *rule)
{
	struct tcmd_error *err = *filter ? NULL : tcmd_filter_create(filter);

	if (err)
		return err;
	if (rule->kind == RULE_PIDS)
		return add_tasks(*filter, rule->text);
	if (rule->kind == RULE_COMMS)
		return tcmd_filter_add_comms(*filter, rule->text, false);
	if (rule->kind == RULE_PROCESS)
		return tcmd_filter_add_process(*filter, rule->text);
	if (rule->kind == RULE_CGROUP)
		return tcmd_filter_add_cgroup(*filter, rule->text);
	return tcmd_filter_add(*filter, rule->text, rule->exclude);
}

struct tcmd_error *input_chosen_tasks(const struct input_args *args, char **ret)
{
	struct tcmd_error *err = NULL;

	vec_for_each(rule, &args->rules) {
		if (rule->kind == RULE_PIDS || rule->kind == RULE_COMMS)
			err = err ?: cli_append_item(ret, rule->text);
	}
	return err;
}

struct tcmd_error *input_go_live(const struct input_args *args, struct tcmd_plan *plan)
{
	static const enum tcmd_plan_key keys[RULE_KINDS] = { [RULE_PIDS] = TCMD_PLAN_PID,
							     [RULE_PROCESS] = TCMD_PLAN_PROCESS,
							     [RULE_CGROUP] = TCMD_PLAN_CGROUP };
	const struct tcmd_reader_opts *reading = &args->defaults;
	bool needs_file = args->exclude || args->from || args->to || args->cpus ||
			  args->buffers.count || args->threads || args->opts.skip_hardirq ||
			  args->opts.skip_softirq || reading->ts_offset || reading->ts_hz ||
			  reading->no_date || reading->raw_ts || reading->no_index ||
			  reading->symbols_from;
	struct tcmd_error *err = NULL;

	vec_for_each(rule, &args->rules) {
		needs_file |= !keys[rule->kind];
		if (!needs_file)
			err = err ?: tcmd_plan_add(plan, keys[rule->kind], rule->text);
	}
	return needs_file && !err ?
		       cli_usage_error(
			       "--filter, --comm, --cpu, --from, --to and their kin need a file; "
			       "live, use --pid, --process or --cgroup") :
		       err;
}

static struct tcmd_error *build_filters(struct input_args *args)
{
	struct tcmd_error *err = NULL;

	vec_for_each(rule, &args->rules)
		for (size_t i = 0; !err && i < args->count; i++)
			if (!rule->inputs_before || rule->inputs_before == i + 1)
				err = input_apply_rule(&args->filters[i], rule);
	args->opts.reader_filters = (const struct tcmd_filter *const *)args->filters;
	return err;
}

static struct tcmd_error *parse_bound(const struct input_args *args, const char *option,
				      const char *text, bool from_start, uint64_t *ret)
{
	char time[64];

	if (!text)
		return NULL;
	snprintf(time, sizeof(time), "%s%s", from_start && *text != '+' ? "+" : "", text);
	return tcmd_error_wrap(tcmd_parse_time(args->readers, args->count, time, ret), "%s",
			       option);
}

/* A window that misses the traces would pass for one in which nothing happened. */
static struct tcmd_error *check_window(const struct input_args *args)
{
	struct tcmd_error *err = args->from || args->to ?
					 tcmd_check_window(args->readers, args->count,
							   args->opts.from_ts, args->opts.to_ts) :
					 NULL;

	if (!err || args->needs_events)
		return err;
	cli_warning("%s", tcmd_error_message(err));
	tcmd_error_destroy(err);
	return NULL;
}

static struct tcmd_error *advise(struct tcmd_error *err, bool is_default)
{
	if (!err || !is_default || tcmd_error_errno(err) != ENOENT)
		return err;

	struct tcmd_error *advised = tcmd_error_create(
		tcmd_error_kind(err), "%s; name a trace, or make one with 'trace-cmd record'",
		tcmd_error_message(err));

	tcmd_error_destroy(err);
	return advised;
}

struct tcmd_error *input_open(struct input_args *args, const struct cli_words *operands,
			      bool from_start)
{
	struct tcmd_error *err = NULL;

	for (size_t i = 0; !err && i < operands->count; i++)
		err = add_input(args, NULL, operands->items[i]);

	bool is_default = !args->inputs.count;

	if (!err && is_default)
		err = add_input(args, NULL, "trace.dat");
	if (err)
		return err;
	args->readers = calloc(args->inputs.count + 1, sizeof(struct tcmd_reader *));
	args->filters = calloc(args->inputs.count + 1, sizeof(struct tcmd_filter *));
	if (!args->readers || !args->filters)
		return out_of_memory();
	args->count = args->inputs.count;
	args->opts.size = sizeof(args->opts);
	args->opts.threads = (unsigned int)args->threads;
	args->opts.buffers = (const char *const *)args->buffers.items;
	args->opts.cpus = args->cpus;
	allow_descriptors(args->count);

	err = build_filters(args) ?: advise(open_readers(args), is_default);
	err = err ?: parse_bound(args, "--from", args->from, from_start, &args->opts.from_ts);
	err = err ?: parse_bound(args, "--to", args->to, from_start, &args->opts.to_ts);
	if (!err && args->to && !args->opts.to_ts)
		return cli_usage_error("--to: the time must be after 0");
	return err ?: check_window(args);
}

void input_note_losses(struct input_args *args, const struct tcmd_cursor *cursor)
{
	if (!args->fail_on_loss || !cursor)
		return;

	uint64_t events, dropped = 0;
	uint64_t places = tcmd_cursor_losses(cursor, &events);

	for (size_t i = 0; tcmd_cursor_reader(cursor, i); i++)
		dropped += tcmd_reader_dropped(tcmd_cursor_reader(cursor, i));
	if (events + dropped)
		cli_warning("at least %" PRIu64 " events were lost", events + dropped);
	else if (places)
		cli_warning("events were lost; the kernel did not count them");
	args->has_lost |= places || dropped;
}

struct tcmd_error *input_shift(struct input_args *args, uint64_t shift_ns)
{
	args->defaults.ts_offset = (int64_t)((uint64_t)args->defaults.ts_offset + shift_ns);
	args->opts.from_ts += args->from ? shift_ns : 0;
	args->opts.to_ts += args->to ? shift_ns : 0;
	return open_readers(args);
}

void input_args_deinit(struct input_args *args)
{
	for (size_t i = 0; i < args->count; i++) {
		tcmd_reader_close(args->readers[i]);
		tcmd_filter_destroy(args->filters[i]);
	}
	free(args->readers);
	free(args->filters);
	free(args->cpus);
	free(args->buffers.items);
	vec_deinit(&args->inputs);
	vec_deinit(&args->rules);
}
