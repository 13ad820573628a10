// SPDX-License-Identifier: MIT
#include "print/print.h"

#include <pthread.h>

#include <tracereel/printer.h>

#include "base/cleanup.h"
#include "event/btf/facts.h"
#include "event/btf/source.h"
#include "event/flag_names.h"
#include "event/kernel_traits.h"
#include "event/typed.h"
#include "print/choices.h"
#include "print/plugins.h"
#include "print/program.h"
#include "trace-dat/meta/options.h"

struct print_set {
	const struct tcmd_catalog *catalog;
	const struct tcmd_observer *observer;
	bool kernel_style;
	bool raw;
	bool errno_names;
	bool built_in_rewrites;
	struct rewrite_settings settings;
	struct event_patterns raw_events, plain_events;
	struct facts *facts;
	struct plugins *plugins;
	struct map guests;

	pthread_mutex_t lock; /* for making event printers and giving warnings */
	struct event_printer **event_printers; /* by event index */
	struct event_printer without_memory;
};

struct print_worker {
	struct print_set *set;
	struct print_run run;
	bool used_time;
	struct text_cache_entry cache[]; /* none if it uses a sibling's */
};

DEFINE_CLEANUP(struct print_set *, print_set_destroy)

struct tcmd_error *print_set_create(const struct tcmd_catalog *catalog,
				    const struct print_options *options, struct print_set **ret)
{
	cleanup_with(print_set_destroy) struct print_set *set = malloc(sizeof(*set));

	if (!set)
		return error_nomem();
	*set = (struct print_set){
		.catalog = catalog,
		.observer = options->observer,
		.kernel_style = options->kernel_style,
		.raw = options->raw,
		.errno_names = options->errno_names,
		.built_in_rewrites = options->plugins == PRINT_PLUGINS_ALL,
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.event_printers = calloc(catalog->event_count + 1, sizeof(void *)),
		.without_memory = { .print = event_printer_print_fields,
				    .problem = "out of memory" },
	};
	if (!set->event_printers)
		return error_nomem();
	TRY(event_patterns_init(&set->raw_events, options->raw_events));
	TRY(event_patterns_init(&set->plain_events, options->plain_events));
	TRY(btf_source_use_files(catalog->btf, options->btf_paths));
	TRY(facts_load(catalog, &set->facts));
	set->settings = (struct rewrite_settings){
		.function_indent = true,
		.graph_retval = facts_setting(set->facts, FACT_GRAPH_RETVAL),
		.bitmask_list = facts_setting(set->facts, FACT_BITMASK_LIST),
	};
	TRY(plugins_load(catalog, options, &set->plugins));
	TRY(rewrite_settings_init(&set->settings, options->plugin_options, set->plugins));
	*ret = take_ptr(set);
	return NULL;
}

struct tcmd_error *print_set_for_report(const struct tcmd_catalog *catalog,
					const struct tcmd_report_opts *opts, struct print_set **ret)
{
	static const enum print_plugins plugins[] = {
		[TCMD_REPORT_PLUGINS_ALL] = PRINT_PLUGINS_ALL,
		[TCMD_REPORT_PLUGINS_LOCAL] = PRINT_PLUGINS_LOCAL,
		[TCMD_REPORT_PLUGINS_NONE] = PRINT_PLUGINS_NONE,
	};

	if ((size_t)opts->plugins >= ARRAY_SIZE(plugins))
		return error_new(INVALID, "unknown choice of plug-ins: %d", (int)opts->plugins);

	struct print_options options = {
		.kernel_style = opts->kernel_style,
		.raw = opts->raw,
		.errno_names = opts->terminal,
		.plugins = plugins[opts->plugins],
		.raw_events = opts->raw_events,
		.plain_events = opts->plain_events,
		.plugin_options = opts->plugin_options,
		.btf_paths = opts->btf_paths,
		.observer = opts->observer,
	};

	return print_set_create(catalog, &options, ret);
}

void print_set_destroy(struct print_set *set)
{
	if (!set)
		return;
	for (size_t i = 0; set->event_printers && i < set->catalog->event_count; i++) {
		if (set->event_printers[i] && set->event_printers[i] != &set->without_memory) {
			typed_event_destroy(set->event_printers[i]->typed);
			arena_deinit(&set->event_printers[i]->arena);
			free(set->event_printers[i]);
		}
	}
	free((void *)set->event_printers);
	plugins_destroy(set->plugins);
	map_deinit(&set->guests);
	facts_destroy(set->facts);
	event_patterns_deinit(&set->raw_events);
	event_patterns_deinit(&set->plain_events);
	pthread_mutex_destroy(&set->lock);
	free(set);
}

bool print_set_serves(const struct print_set *set, const struct tcmd_catalog *other)
{
	/* A plug-in may ask for a task's name. */
	return !set->plugins && catalog_decodes_alike(set->catalog, other);
}

struct tcmd_error *print_set_link_guest(struct print_set *set, const struct tcmd_catalog *other)
{
	const struct dat_meta *host = set->catalog->meta;

	for (size_t i = 0; i < host->option_count; i++) {
		struct dat_guest guest;

		if (host->options[i].id != DAT_OPT_GUEST)
			continue;
		TRY(dat_guest_parse(host, &host->options[i], &guest));

		cleanup_free int32_t *pids = guest.pids;

		if (guest.trace_id != dat_meta_trace_id(other->meta))
			continue;
		for (size_t cpu = 0; cpu < guest.cpu_count; cpu++) {
			struct map_entry *entry = map_put(&set->guests, (uint32_t)pids[cpu]);

			if (!entry)
				return error_nomem();
			entry->ptr = (void *)other;
		}
	}
	return NULL;
}

static const char *describe_problem(struct event_printer *how, const struct compilation *job)
{
	cleanup_buf struct buf text = {};

	if (!how->program)
		buf_add_str(&text, event_layout(job->event)->problem ?: job->problem);
	else if (job->unknown_name[0])
		buf_printf(&text, "it needs the value of %s, which is not known",
			   job->unknown_name);
	else
		return NULL;

	char *copy = arena_alloc_bytes(&how->arena, text.len + 1);

	return copy ? memcpy(copy, buf_str(&text), text.len) : "out of memory";
}

static bool choose_rewrite(const struct print_set *set, struct event_printer *how,
			   struct compilation *job)
{
	bool rewrite = !event_patterns_match(&set->plain_events, job->event);

	if (set->plugins &&
	    event_printer_plugin(how, job->event, set->plugins, rewrite && !set->kernel_style))
		return true;
	if (rewrite && event_printer_typed(how, job->event))
		return true;
	if (event_printer_printk(how, job) || event_printer_probe(how, job))
		return true;
	if (!rewrite || !(set->built_in_rewrites || set->kernel_style))
		return false;
	if (event_printer_tracer(how, job, &set->settings))
		return true;
	return set->kernel_style ? event_printer_kernel_rewrite(how, job) :
				   event_printer_stock_rewrite(how, job);
}

static const struct tcmd_field *find_syscall_result(const struct tcmd_event *event)
{
	bool is_exit =
		str_has_prefix(event->name, "sys_exit") &&
		(str_equal(event->system, "syscalls") || str_equal(event->system, "raw_syscalls"));

	return is_exit ? tcmd_event_find_field(event, "ret") : NULL;
}

static struct event_printer *make_event_printer(struct print_set *set,
						const struct tcmd_event *event)
{
	struct event_printer *how = calloc(1, sizeof(*how));

	if (!how)
		return &set->without_memory;

	struct compilation job = {
		.event = event,
		.facts = set->facts,
		.arena = &how->arena,
		.kernel_style = set->kernel_style,
	};

	how->print = event_printer_print_fields;
	event_printer_compile(how, &job, event_layout(event)->print_format);
	how->problem = describe_problem(how, &job);
	event_printer_show_hidden_fields(how, &job);
	if (set->raw || event_patterns_match(&set->raw_events, event)) {
		event_printer_raw(how, &job);
		return how;
	}
	/* A rewrite needs nothing that the format lacked, unless it goes on to run that format. */
	if (choose_rewrite(set, how, &job) && how->print == event_printer_print_program)
		how->problem = describe_problem(how, &job);
	else if (!how->program && how->print != event_printer_print_fields)
		how->problem = NULL;
	how->needs_warning = how->print == event_printer_print_fields;
	if (set->errno_names)
		how->syscall_result = find_syscall_result(event);
	return how;
}

static __attribute__((noinline)) struct event_printer *add_event_printer(
	struct print_set *set, const struct tcmd_event *event)
{
	pthread_mutex_lock(&set->lock);

	struct event_printer *how =
		set->event_printers[event->index] ?: make_event_printer(set, event);

	__atomic_store_n(&set->event_printers[event->index], how, __ATOMIC_RELEASE);
	pthread_mutex_unlock(&set->lock);
	return how;
}

static inline struct event_printer *find_event_printer(struct print_set *set,
						       const struct tcmd_event *event)
{
	struct event_printer *how =
		__atomic_load_n(&set->event_printers[event->index], __ATOMIC_ACQUIRE);

	return likely(how) ? how : add_event_printer(set, event);
}

enum print_role print_set_role(struct print_set *set, const struct tcmd_event *event)
{
	return find_event_printer(set, event)->role;
}

bool print_set_needs_only_fields(struct print_set *set, const struct tcmd_event *event)
{
	const struct event_layout *layout = event_layout(event);

	for (unsigned int i = layout->common_count; i < layout->field_count; i++) {
		if (layout->fields[i].offset < PRINT_COMMON_BYTES)
			return false;
	}
	/* A format has two names for the common fields, and a guest is found by the pid. */
	return event->role != EVENT_ROLE_FUNC_REPEATS && !strstr(layout->print_format, "common_") &&
	       !strstr(layout->print_format, "ent.") &&
	       !(set->guests.count && str_has_prefix(event->system, "kvm")) &&
	       print_set_role(set, event) != PRINT_ROLE_ORDERED;
}

bool print_set_had_threshold(const struct print_set *set)
{
	return facts_setting(set->facts, FACT_TRACING_THRESH);
}

const char *print_set_check(struct print_set *set, const struct tcmd_event *event)
{
	return find_event_printer(set, event)->problem;
}

struct tcmd_error *print_worker_create(struct print_set *set, struct print_worker *sibling,
				       struct print_worker **ret)
{
	size_t bytes = sizeof(**ret) + (sibling ? 0 : sizeof(*(*ret)->cache) << TEXT_CACHE_BITS);
	struct print_worker *worker = aligned_alloc(alignof(struct print_worker), bytes);

	if (!worker)
		return error_nomem();
	memset(worker, 0, bytes);
	worker->set = set;
	worker->run = (struct print_run){
		.catalog = set->catalog,
		.kernel_style = set->kernel_style,
		.wide_printk_numbers = kernel_widens_printk_numbers(set->catalog),
		.settings = set->settings,
		.cache = sibling ? sibling->run.cache : worker->cache,
		.used_time = &worker->used_time,
		.guests = &set->guests,
	};
	*ret = worker;
	return NULL;
}

void print_worker_destroy(struct print_worker *worker)
{
	free(worker);
}

static const struct print_run *begin_run(struct print_worker *worker, const struct print_input *in)
{
	worker->run.data = in->data;
	worker->run.size = in->size;
	worker->run.input = in;
	return &worker->run;
}

static void warn_once(struct print_set *set, struct event_printer *how,
		      const struct tcmd_event *event)
{
	pthread_mutex_lock(&set->lock);
	if (__atomic_exchange_n(&how->needs_warning, false, __ATOMIC_RELAXED))
		notice_warning(set->observer,
			       "showing the fields of %s:%s in place of its format: %s",
			       event->system, event->name, how->problem);
	pthread_mutex_unlock(&set->lock);
}

static void add_errno_name(const struct tcmd_field *result, const struct print_input *in,
			   struct buf *out)
{
	int64_t value = field_sign_extend(field_unsigned(result, in->data, in->size),
					  result->element_bytes);
	const char *name = value < 0 ? flag_names_errno(-(uint64_t)value) : NULL;

	if (name)
		buf_printf(out, " (%s)", name);
}

bool print_timeless_body(struct print_worker *worker, const struct print_input *in, struct buf *out)
{
	worker->used_time = false;
	print_body(worker, in, out);
	return !worker->used_time;
}

void print_body(struct print_worker *worker, const struct print_input *in, struct buf *out)
{
	struct event_printer *how = find_event_printer(worker->set, in->event);
	size_t start = out->len;

	if (how->print == event_printer_print_program)
		program_run(how->program, begin_run(worker, in), out);
	else
		how->print(how, begin_run(worker, in), out);
	drop_last_newline(out, start);
	if (unlikely(how->syscall_result))
		add_errno_name(how->syscall_result, in, out);
	if (unlikely(__atomic_load_n(&how->needs_warning, __ATOMIC_RELAXED)))
		warn_once(worker->set, how, in->event);
}

bool print_message(struct print_worker *worker, const struct print_input *in, struct buf *out)
{
	return printk_add_message(begin_run(worker, in), out);
}
