/* SPDX-License-Identifier: MIT */
/* From a plan's probes to its events: which edges, in which buffer, and under what name. */
#include <ctype.h>
#include <stdio.h>

#include "event/probe_origin.h"
#include "tracefs/pids.h"
#include "tracefs/tasks.h"
#include "tracefs/ftrace.h"
#include "tracefs/inventory.h"
#include "probe/define.h"
#include "probe/predicate.h"
#include "probe/sampler.h"
#include "probe/setuid.h"
#include "probe/syscall_data.h"
#include "probe/quirks.h"

/* The kernel waits for all its CPUs each time that one is removed. */
#define MAX_DEFINED_EVENTS 1024
#define MAX_STEM_LENGTH 44 /* the kernel's 63, less our suffixes */

struct expansion {
	struct tcmd_plan *plan;
	struct probes *probes;
	struct site_finder finder;
	bool lasting;
	size_t nr_defined, nr_instances;

	/* The probe in hand. */
	const struct probe_spec *spec;
	size_t home; /* the buffer that it was given to */
	bool has_home_to_itself;
	const char *buffer; /* the one that it goes to; NULL until it is chosen */
	bool has_only_returns; /* its predicate tests the result */
};

void probes_destroy(struct probes *probes)
{
	if (!probes)
		return;
	vec_for_each(timer, &probes->timers)
		close(*timer);
	vec_deinit(&probes->timers);
	held_files_deinit(&probes->files);
	vec_for_each(event, &probes->events) {
		free(event->spec);
		free(event->system);
		free(event->name);
		free(event->buffer);
		free(event->layouts);
		vec_deinit(&event->process.excluded);
		fetches_deinit(&event->fetches);
	}
	vec_deinit(&probes->events);
	map_deinit(&probes->by_id);
	processes_destroy(probes->processes);
	free(probes);
}

static struct tcmd_error *add_each(struct tcmd_plan *plan, enum tcmd_plan_key key,
				   const struct names *values)
{
	names_each(value, values)
		TRY(tcmd_plan_add(plan, key, value));
	return NULL;
}

/* A new instance is limited as the buffer that the probe was given to. */
static struct tcmd_error *open_instance(struct expansion *expansion)
{
	struct tcmd_plan *plan = expansion->plan;
	char text[32];

	snprintf(text, sizeof(text), "probe%zu", ++expansion->nr_instances);
	TRY(tcmd_plan_add(plan, TCMD_PLAN_BUFFER, text));

	const struct plan_buffer *home = &plan->buffers[expansion->home];

	snprintf(text, sizeof(text), "%llu", (unsigned long long)home->size_kib);
	if (home->size_kib)
		TRY(tcmd_plan_add(plan, TCMD_PLAN_BUFFER_SIZE, text));
	if (home->cpumask)
		TRY(tcmd_plan_add(plan, TCMD_PLAN_CPUMASK, home->cpumask));
	if (home->clock)
		TRY(tcmd_plan_add(plan, TCMD_PLAN_CLOCK, home->clock));
	TRY(add_each(plan, TCMD_PLAN_PID, &home->pids));
	TRY(add_each(plan, TCMD_PLAN_PROCESS, &home->processes));
	TRY(add_each(plan, TCMD_PLAN_CGROUP, &home->cgroups));
	return add_each(plan, TCMD_PLAN_EXCLUDED_PID, &home->excluded_pids);
}

static struct tcmd_error *add_threads(struct tcmd_plan *plan, enum tcmd_plan_key key, pid_t process)
{
	cleanup_names struct names threads = {};

	TRY(tasks_of_process(process, &threads));
	return add_each(plan, key, &threads);
}

/* The kernel cannot tell a new thread from a child process, so this lets both count. */
static struct tcmd_error *follow_threads(struct expansion *expansion,
					 const struct process_test *test)
{
	TRY(tcmd_plan_add(expansion->plan, TCMD_PLAN_OPTION, "event-fork"));
	if (test->only)
		TRY(add_threads(expansion->plan, TCMD_PLAN_PID, test->only));
	for (size_t i = 0; expansion->lasting && i < test->excluded.count; i++)
		TRY(add_threads(expansion->plan, TCMD_PLAN_EXCLUDED_PID, test->excluded.items[i]));
	return NULL;
}

/*
 * User stacks and lists of threads are settings of a whole buffer, so they need one to
 * themselves. A recorder tests processes exactly, and uses a list only to lighten the load.
 */
static struct tcmd_error *choose_buffer(struct expansion *expansion,
					const struct process_test *test)
{
	struct tcmd_plan *plan = expansion->plan;
	bool has_list =
		plan->only_command || plan_buffer_chooses_tasks(&plan->buffers[expansion->home]);
	bool follows = expansion->lasting ? process_test_is_set(test) : test->only && !has_list;

	if (expansion->buffer)
		return NULL;
	if (process_test_is_set(test) && !expansion->lasting && pids_need_translation())
		return error_new(UNSUPPORTED,
				 "in a pid namespace a probe cannot test the process, "
				 "which the kernel knows by another pid: use -P or -F");
	if (follows && test->only && has_list)
		return error_new(INVALID, "'pid ==' with -F or -P needs record or stream");
	if ((follows || expansion->spec->user_stack) && !expansion->has_home_to_itself)
		TRY(open_instance(expansion));
	else
		TRY(tcmd_plan_add(plan, TCMD_PLAN_BUFFER, plan->buffers[expansion->home].name));
	expansion->buffer = plan->buffers[plan->current].name;

	if (expansion->spec->user_stack)
		TRY(tcmd_plan_add(plan, TCMD_PLAN_OPTION, "userstacktrace"));
	if (process_test_is_set(test) && !expansion->lasting) {
		TRY(tcmd_plan_add(plan, TCMD_PLAN_OPTION, "record-tgid"));
		if (!expansion->probes->processes)
			TRY(processes_create(&expansion->probes->processes));
	}
	return follows ? follow_threads(expansion, test) : NULL;
}

static bool is_taken(const struct probes *probes, const char *system, const char *name,
		     const char *buffer)
{
	for (size_t i = 0; i < probes->events.count; i++) {
		const struct probe_event *event = &probes->events.items[i];

		if (event->name && str_equal(event->system, system) &&
		    str_equal(event->name, name) && (!buffer || str_equal(event->buffer, buffer)))
			return true;
	}
	return false;
}

/* @number tells apart probes on one place, from 2 on. */
static void write_name(const struct site *site, bool at_return, unsigned int number, bool native,
		       struct buf *out)
{
	out->len = 0;
	if (site->data)
		buf_add_str(out, SYSCALL_DATA_PREFIX);
	else if (site->provider == PROVIDER_SYSCALL)
		buf_add_str(out, at_return ? "sys_exit_" : "sys_enter_");
	for (size_t i = 0; site->name[i] && (native || i < MAX_STEM_LENGTH); i++)
		buf_add_char(out, isalnum((unsigned char)site->name[i]) ? site->name[i] : '_');
	if (number > 1)
		buf_printf(out, "_%u", number);
	if (!site->data && (site->provider == PROVIDER_KPROBE || site->provider == PROVIDER_UPROBE))
		buf_add_str(out, at_return ? "_return" : "_entry");
}

/* Whether the kernel's own event has all that is asked for. */
static bool native_will_do(const struct probe_spec *spec, const struct fetches *fetches)
{
	if (spec->has_arguments || fetches->site->data ||
	    (spec->provider != PROVIDER_TRACEPOINT && spec->provider != PROVIDER_SYSCALL))
		return false;
	for (size_t i = 0; i < fetches->list.count; i++) {
		const struct fetch *fetch = &fetches->list.items[i];

		if (fetch->nr_loads || (fetches->at_return && fetch->parameter != FETCH_RESULT))
			return false;
	}
	return true;
}

/* An event has one filter and one switch in a buffer, so -e and a probe cannot always share it. */
static bool clashes_with_plan(const struct expansion *expansion, const char *system,
			      const char *name)
{
	const struct plan_buffer *buffer = &expansion->plan->buffers[expansion->plan->current];
	char event[FTRACE_PATH_BYTES];

	snprintf(event, sizeof(event), "%s:%s", system, name);
	vec_for_each(asked, &buffer->events) {
		if (!asked->untouched &&
		    (asked->negated || asked->filter || expansion->spec->predicate) &&
		    inventory_event_matches(asked->pattern, event))
			return true;
	}
	return false;
}

static struct tcmd_error *name_event(struct expansion *expansion, const struct site *site,
				     const struct predicate *predicate, struct probe_event *event)
{
	const char *system = site->provider == PROVIDER_SYSCALL ? "syscalls" : site->scope;
	bool at_return = event->fetches.at_return;
	cleanup_buf struct buf name = {};

	write_name(site, at_return, 1, true, &name);

	/* To the kernel's own events, every parameter of a system call is an unsigned long. */
	bool native = native_will_do(expansion->spec, &event->fetches) &&
		      !(site->provider == PROVIDER_SYSCALL && predicate->tests_signed_parameter) &&
		      !clashes_with_plan(expansion, system, buf_str(&name)) &&
		      !process_test_is_set(&event->process) &&
		      !is_taken(expansion->probes, system, buf_str(&name), expansion->buffer);

	if (!native)
		system = expansion->probes->group;
	for (unsigned int number = 1; !native; number++) {
		write_name(site, at_return, number, false, &name);
		if (!is_taken(expansion->probes, system, buf_str(&name), NULL))
			break;
	}
	event->typed = !native || site->provider == PROVIDER_SYSCALL;
	event->spec = strdup(expansion->spec->text);
	event->system = strdup(system);
	event->buffer = native ? strdup(expansion->buffer) : NULL;
	event->name = buf_take(&name);
	if (!event->spec || !event->system || !event->name || (native && !event->buffer))
		return error_nomem();
	return NULL;
}

static struct tcmd_error *gather_fetches(const struct probe_spec *spec, struct fetches *fetches)
{
	int index;

	names_each(argument, &spec->arguments)
		TRY(error_wrap(fetches_add(fetches, argument), "%s",
			       argument + strspn(argument, " ")));
	/* Strings need an event of our own, which is too slow to make for every system call. */
	if (!spec->has_arguments && !fetches->at_return)
		TRY(fetches_add_parameters(fetches,
					   spec->provider == PROVIDER_KPROBE ||
						   (spec->provider == PROVIDER_SYSCALL &&
						    !is_glob(spec->function) && !spec->classes)));
	if (fetches->at_return && fetches->site->has_result)
		TRY(fetches_need(fetches, "ret", &index));
	return fetches_size_windows(fetches, define_room_bytes(fetches));
}

static struct tcmd_error *enable(struct expansion *expansion, const struct probe_event *event,
				 struct buf *filter)
{
	cleanup_buf struct buf name = {}, trigger = {};

	buf_printf(&name, "%s:%s", event->system, event->name);
	TRY(tcmd_plan_add(expansion->plan, TCMD_PLAN_EVENT, buf_str(&name)));
	if (filter->len)
		TRY(tcmd_plan_add(expansion->plan, TCMD_PLAN_FILTER, buf_str(filter)));
	if (!expansion->spec->stack || event->fetches.site->data)
		return NULL;
	buf_printf(&trigger, "stacktrace%s%s", filter->len ? " if " : "", buf_str(filter));
	return tcmd_plan_add(expansion->plan, TCMD_PLAN_TRIGGER, buf_str(&trigger));
}

static struct tcmd_error *check_lasting(const struct probe_event *event)
{
	if (event->samples)
		return error_new(UNSUPPORTED,
				 "sampling needs a running recorder: use record or stream");
	for (size_t i = 0; i < event->fetches.list.count; i++) {
		if (event->fetches.list.items[i].kind == FETCH_CAPTURE)
			return error_new(
				UNSUPPORTED,
				"copies of memory need a running recorder: use record or stream");
	}
	return NULL;
}

static struct tcmd_error *add_event(struct expansion *expansion, const struct site *site,
				    struct probe_event *event, struct predicate *predicate)
{
	event->samples = site->provider == PROVIDER_PROFILE;
	if (expansion->lasting)
		TRY(check_lasting(event));
	if (event->samples)
		TRY(sampler_prepare(expansion->probes, expansion->spec->period_ns,
				    &predicate->filter));
	event->process = predicate->process;
	predicate->process = (struct process_test){};
	TRY(choose_buffer(expansion, &event->process));
	TRY(name_event(expansion, site, predicate, event));
	if (!event->buffer && ++expansion->nr_defined > MAX_DEFINED_EVENTS)
		return error_new(LIMIT, "more than %d probes match; -p function_graph traces more",
				 MAX_DEFINED_EVENTS);
	if (!event->buffer && !site->data && !expansion->spec->has_arguments &&
	    !event->fetches.at_return)
		TRY(fetches_follow_user_copies(&event->fetches, buf_str(&predicate->filter),
					       !expansion->lasting));
	if (!event->buffer)
		TRY(define_event(expansion->plan, site, event, !expansion->lasting));
	return enable(expansion, event, &predicate->filter);
}

static struct tcmd_error *add_edge(struct expansion *expansion, const struct site *site,
				   bool at_return)
{
	__attribute__((cleanup(predicate_deinit))) struct predicate predicate = {};
	const struct probe_spec *spec = expansion->spec;
	struct probe_event *event = vec_add(&expansion->probes->events);

	if (!event)
		return error_nomem();

	struct fetches *fetches = &event->fetches;

	*fetches = (struct fetches){ site, expansion->finder.types, at_return };
	TRY(site->data ? syscall_data_add_fetches(fetches, expansion->lasting) :
			 gather_fetches(spec, fetches));
	if (site->data && !fetches->list.count) {
		expansion->probes->events.count--;
		return NULL;
	}

	bool lacks_result = fetches->wants_result;

	fetches->wants_result = false;
	if (spec->predicate)
		TRY(predicate_compile(spec->predicate, fetches, &predicate));
	if ((lacks_result || fetches->wants_result) && !spec->at_return)
		return error_new(INVALID, "only a return has a result: add ':return'");
	if (!fetches->wants_result)
		return add_event(expansion, site, event, &predicate);

	/* The entry cannot know how the call will end, so only the return is kept. */
	expansion->has_only_returns = true;
	fetches_deinit(fetches);
	expansion->probes->events.count--;
	return NULL;
}

static struct tcmd_error *add_site(void *context, const struct site *site)
{
	struct expansion *expansion = context;

	if (site->data)
		return expansion->has_only_returns ?
			       NULL :
			       add_edge(expansion, site, site->data == SITE_DATA_PATH);
	if (expansion->spec->at_entry)
		TRY(add_edge(expansion, site, false));
	return expansion->spec->at_return ? add_edge(expansion, site, true) : NULL;
}

static struct tcmd_error *expand_one(struct expansion *expansion, const char *text)
{
	cleanup_probe_spec struct probe_spec spec = {};

	TRY(probe_spec_parse(text, &spec));
	expansion->spec = &spec;
	expansion->buffer = NULL;
	expansion->has_only_returns = false;

	struct tcmd_error *err = site_find(&expansion->finder, &spec, add_site, expansion);

	expansion->spec = NULL;
	if (!err || tcmd_error_kind(err) != TCMD_ERROR_NOT_FOUND ||
	    !(expansion->plan->ignore_missing ||
	      names_has(&expansion->plan->optional_probes, text)))
		return err;
	tcmd_error_destroy(err);
	return NULL;
}

static struct tcmd_error *expand_buffer(struct expansion *expansion, size_t index)
{
	const struct plan_buffer *buffer = &expansion->plan->buffers[index];
	struct names texts = buffer->probes; /* the buffers may move, but these do not */

	expansion->home = index;
	expansion->finder.classes_found = expansion->finder.kinds_found = 0;
	expansion->has_home_to_itself =
		texts.count == 1 && !buffer->events.count && !buffer->tracer && !buffer->sql.count;
	names_each(text, &texts)
		TRY(error_wrap(expand_one(expansion, text), "probe '%s'", text));
	return NULL;
}

struct tcmd_error *probes_expand(struct tcmd_plan *plan, bool lasting, struct probes **ret)
{
	size_t nr_buffers = plan->nr_buffers, nr_probes = 0;

	*ret = NULL;
	names_each(line, &plan->dynamic_events)
		TRY(setuid_check_definition(line));
	for (size_t i = 0; i < nr_buffers; i++)
		nr_probes += plan->buffers[i].probes.count;
	if (!nr_probes)
		return NULL;
	TRY(ftrace_require(W_OK));

	cleanup_with(probes_destroy) struct probes *probes = calloc(1, sizeof(*probes));
	struct expansion expansion = { plan, probes, { .types = ctypes_create() }, lasting };
	struct tcmd_error *err = probes && expansion.finder.types ? NULL : error_nomem();

	/* Two recorders must not meet in one name; the file is told the plain one. */
	if (!err) {
		snprintf(probes->group, sizeof(probes->group),
			 lasting ? PROBE_SYSTEM : PROBE_SYSTEM "%d", getpid());
		probes->may_zero_failed_reads = kernel_may_zero_failed_reads();
		expansion.finder.held = &probes->files;
	}
	for (size_t i = 0; !err && i < nr_buffers; i++)
		err = expand_buffer(&expansion, i);
	site_finder_deinit(&expansion.finder);
	if (err)
		return err;
	plan_drop_probes(plan);
	*ret = take_ptr(probes);
	return NULL;
}
