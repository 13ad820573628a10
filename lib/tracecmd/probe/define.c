/* SPDX-License-Identifier: MIT */
#include "probe/define.h"

#include <inttypes.h>
#include <stdio.h>
#include <xxhash.h>

#include "base/error.h"
#include "tracefs/ftrace.h"
#include "probe/quirks.h"

#define MAX_SLEEPING_CALLS 512 /* of one function, past which returns are missed */
#define MAX_THREADS 8192 /* whose arguments can be carried to their returns */
#define CARRIED_VARIABLE "__arg_%s_%zu"

/*
 * The kernel refuses an array from user space, but reads a plain one from there
 * where the two address spaces do not overlap. Elsewhere each word is a field.
 */
#if defined(__x86_64__) || defined(__i386__) || defined(__aarch64__) || defined(__arm__) || \
	defined(__powerpc__) || defined(__riscv)
#define WORDS_PER_FIELD 64u
#define MAX_WORDS UINT16_MAX
#else
#define WORDS_PER_FIELD 1u
#define MAX_WORDS 64u /* an event has at most 128 fields */
#endif
#define ROOM_BYTES 2816u

/* How the event that is being defined names the values that its fetches start from. */
struct origin {
	const struct site *site;
	const char *result;
	bool carried; /* parameter N is $aN */
	bool guarded;
	const struct usdt_place *place; /* NULL but for a USDT probe */
};

/* No word may reach past an element, as the next page need not exist. */
static uint32_t capture_word_bytes(const struct fetch *fetch)
{
	return fetch->word_bytes ?:
		       MIN(fetch->element_bytes & -fetch->element_bytes, sizeof(uint64_t));
}

uint32_t define_room_bytes(const struct fetches *fetches)
{
	uint32_t room = ROOM_BYTES;

	vec_for_each(fetch, &fetches->list) {
		if (fetch->kind == FETCH_CAPTURE)
			room = MIN(room, MAX_WORDS * capture_word_bytes(fetch));
	}
	return room;
}

/* In an aligned structure, such a word lies in the same page as the member that it overlaps. */
static uint32_t rounddown_to_word(uint32_t offset)
{
	return offset - offset % sizeof(long);
}

static bool reads_user_memory(const struct site *site)
{
	return site->provider == PROVIDER_SYSCALL || provider_has_file(site->provider);
}

/* The value after the first @loads of @fetch. */
static void write_value(const struct origin *origin, const struct fetch *fetch, unsigned int loads,
			struct buf *out)
{
	for (unsigned int i = loads; i--;)
		buf_printf(out, "+%s%u(", reads_user_memory(origin->site) ? "u" : "",
			   fetch->loads[i]);
	if (fetch->parameter == FETCH_RESULT)
		buf_add_str(out, origin->result);
	else if (origin->carried)
		buf_printf(out, "$a%d", fetch->parameter);
	else if (origin->place)
		buf_add_str(out, origin->place->arguments[fetch->parameter].source);
	else
		buf_add_str(out, origin->site->parameters.items[fetch->parameter].source);
	buf_fill(out, ')', loads);
}

/* The rest of a field that reads near the value after @loads. NULL is a string. */
static void write_read(const struct origin *origin, const struct fetch *fetch, unsigned int loads,
		       uint32_t offset, const char *type, struct buf *out)
{
	bool user = reads_user_memory(origin->site) && !(type && strchr(type, '['));

	buf_printf(out, "=+%s%u(", user ? "u" : "", offset);
	write_value(origin, fetch, loads, out);
	buf_printf(out, "):%s", type ?: user ? "ustring" : "string");
}

/* The rest of a guard on the word at @offset from the value after @loads. */
static void write_guard(const struct origin *origin, const struct fetch *fetch, unsigned int loads,
			uint32_t offset, struct buf *out)
{
	buf_printf(out, "=-u%d(+%s%u(", INT32_MAX, reads_user_memory(origin->site) ? "u" : "",
		   offset);
	write_value(origin, fetch, loads, out);
	buf_add_str(out, ")):ustring");
}

static void write_capture(const struct origin *origin, const struct fetch *fetch, struct buf *out)
{
	uint32_t word_bytes = capture_word_bytes(fetch);
	uint32_t words = fetch->window_bytes / word_bytes;
	char type[24];

	buf_printf(out, " %s_addr=", fetch->name);
	write_value(origin, fetch, fetch->nr_loads, out);
	buf_add_str(out, ":x64");
	for (uint32_t done = 0; done < words; done += WORDS_PER_FIELD) {
		uint32_t count = MIN(words - done, WORDS_PER_FIELD);

		snprintf(type, sizeof(type), count > 1 ? "x%u[%u]" : "x%u", 8 * word_bytes, count);
		buf_printf(out, " %s" HIDDEN_MARK "%u", fetch->name, done / WORDS_PER_FIELD);
		write_read(origin, fetch, fetch->nr_loads, fetch->offset + done * word_bytes, type,
			   out);
	}
	buf_printf(out, " %s" HIDDEN_MARK "a", fetch->name);
	write_guard(origin, fetch, fetch->nr_loads, fetch->offset, out);
	buf_printf(out, " %s" HIDDEN_MARK "z", fetch->name);
	write_guard(origin, fetch, fetch->nr_loads,
		    fetch->offset + fetch->window_bytes - MIN(fetch->window_bytes, sizeof(long)),
		    out);
	for (uint32_t i = 0; i < fetch->string_count; i++) {
		buf_printf(out, " %s" HIDDEN_MARK "s%u=+u0(+u%u(", fetch->name, i,
			   (fetch->first_string + i) * fetch->element_bytes);
		write_value(origin, fetch, fetch->nr_loads, out);
		buf_add_str(out, ")):ustring");
	}
}

static void write_fetch(const struct origin *origin, const struct fetch *fetch, struct buf *out)
{
	const char *type = fetch->kind == FETCH_NUMBER ? fetch->kernel_type : NULL;
	unsigned int last = fetch->nr_loads - 1;

	for (unsigned int i = 0; origin->guarded && i < fetch->nr_loads; i++) {
		buf_printf(out, " %s" HIDDEN_MARK "g%u", fetch->name, i);
		write_guard(origin, fetch, i, rounddown_to_word(fetch->loads[i]), out);
	}
	if (fetch->kind == FETCH_CAPTURE) {
		write_capture(origin, fetch, out);
		return;
	}
	buf_printf(out, " %s", fetch->name);
	if (fetch->nr_loads) {
		write_read(origin, fetch, last, fetch->loads[last], type, out);
		return;
	}
	buf_add_char(out, '=');
	write_value(origin, fetch, 0, out);
	/* Only the kernel's own text has no description to say that this is an address. */
	if (type && strchr("xp", *fetch->description))
		buf_printf(out, ":x%s", type + 1);
	else
		buf_printf(out, ":%s", type ?: "string");
}

static struct tcmd_error *add_line(struct tcmd_plan *plan, struct buf *line)
{
	return buf_error(line) ?: tcmd_plan_add(plan, TCMD_PLAN_DYNAMIC_EVENT, buf_str(line));
}

/* The start of the line for an event called @name @suffix that fires at an edge of @site. */
static void write_head(const struct site *site, const struct probe_event *event, const char *suffix,
		       bool at_return, struct buf *out)
{
	bool on_event = site->provider != PROVIDER_KPROBE && site->provider != PROVIDER_UPROBE;

	if (!on_event && at_return && site->provider == PROVIDER_KPROBE)
		buf_printf(out, "r%d", MAX_SLEEPING_CALLS);
	else
		buf_add_str(out, on_event ? "e" : at_return ? "r" : "p");
	buf_printf(out, ":%s/%s%s ", event->system, event->name, suffix);
	if (site->provider == PROVIDER_SYSCALL)
		buf_printf(out, "syscalls.sys_%s_%s", at_return ? "exit" : "enter", site->name);
	else if (site->provider == PROVIDER_TRACEPOINT)
		buf_printf(out, "%s.%s", site->scope, site->name);
	else if (site->provider == PROVIDER_PROFILE)
		buf_add_str(out, "timer.hrtimer_expire_entry timer=$function:x64 now=$now:u64");
	else
		buf_add_str(out, site->target);
}

static bool uses_parameter(const struct probe_event *event, size_t index)
{
	for (size_t i = 0; i < event->fetches.list.count; i++) {
		if (event->fetches.list.items[i].parameter == (int)index)
			return true;
	}
	return false;
}

/*
 * A return has no arguments. A histogram at the entry keeps them by thread, one at
 * the return hands them to a synthetic event, and the probe is set on that.
 */
struct saved_args {
	char name[32];
	struct buf entry, exit; /* the events that bear the histograms, as SYSTEM:EVENT */
	struct buf entry_probe, exit_probe; /* their definitions, unless the kernel has them */
	struct buf synthetic, keep, recall, action;
};

static void saved_args_deinit(struct saved_args *saved_args)
{
	struct buf *all[] = { &saved_args->entry,	&saved_args->exit,
			      &saved_args->entry_probe, &saved_args->exit_probe,
			      &saved_args->synthetic,	&saved_args->keep,
			      &saved_args->recall,	&saved_args->action };

	for (size_t i = 0; i < ARRAY_SIZE(all); i++)
		buf_deinit(all[i]);
}

static void carry_parameter(struct saved_args *saved_args, const struct site *site, size_t index)
{
	const struct site_parameter *parameter = &site->parameters.items[index];
	char separator = saved_args->action.len ? ',' : ':';
	char variable[64];

	snprintf(variable, sizeof(variable), CARRIED_VARIABLE, saved_args->name, index);
	buf_printf(&saved_args->synthetic, " u64 a%zu;", index);
	buf_printf(&saved_args->keep, "%c%s=", separator, variable);
	if (site->provider == PROVIDER_SYSCALL)
		buf_add_str(&saved_args->keep, parameter->name);
	else
		buf_printf(&saved_args->keep, "a%zu", index);
	buf_printf(&saved_args->entry_probe, " a%zu=%s:u64", index, parameter->source);
	buf_printf(&saved_args->recall, "%c%s_r=$%s", separator, variable, variable);
	buf_printf(&saved_args->action, ",$%s_r", variable);
}

static void carry_parameters(struct saved_args *saved_args, const struct site *site,
			     const struct probe_event *event)
{
	buf_printf(&saved_args->synthetic, "s:%s", saved_args->name);
	buf_add_str(&saved_args->keep, "hist:keys=common_pid");
	buf_add_str(&saved_args->recall, "hist:keys=common_pid");
	for (size_t i = 0; i < site->parameters.count; i++) {
		if (uses_parameter(event, i))
			carry_parameter(saved_args, site, i);
	}
}

static bool entry_needs_carrier(const struct site *site, const struct probe_event *event)
{
	for (size_t i = 0; site->provider == PROVIDER_SYSCALL && i < site->parameters.count; i++) {
		if (uses_parameter(event, i) &&
		    strstr(site->parameters.items[i].spelling, "char *"))
			return kernel_may_cut_pointers() && ftrace_exists("synthetic_events") &&
			       ftrace_exists("events/ftrace/print/hist");
	}
	return false;
}

/* A histogram reads the whole pointer, and hands it to a synthetic event at once. */
static struct tcmd_error *add_entry_carrier(struct tcmd_plan *plan, const struct site *site,
					    const struct probe_event *event,
					    struct saved_args *saved_args)
{
	carry_parameters(saved_args, site, event);
	buf_printf(&saved_args->entry, "syscalls:sys_enter_%s", site->name);
	buf_printf(&saved_args->keep, ":size=%d:onmatch(syscalls.sys_enter_%s).trace(%s",
		   MAX_THREADS, site->name, saved_args->name);
	for (size_t i = 0; i < site->parameters.count; i++) {
		if (uses_parameter(event, i))
			buf_printf(&saved_args->keep, ",$" CARRIED_VARIABLE, saved_args->name, i);
	}
	buf_add_char(&saved_args->keep, ')');
	TRY(add_line(plan, &saved_args->synthetic));
	return plan_add_trigger(plan, buf_str(&saved_args->entry), buf_str(&saved_args->keep));
}

static struct tcmd_error *add_carrier(struct tcmd_plan *plan, const struct site *site,
				      const struct probe_event *event,
				      struct saved_args *saved_args)
{
	bool syscall = site->provider == PROVIDER_SYSCALL;

	snprintf(saved_args->name, sizeof(saved_args->name), "%.16s_%08x", event->system,
		 (uint32_t)XXH3_64bits(event->name, strlen(event->name)));
	if (!event->fetches.at_return)
		return add_entry_carrier(plan, site, event, saved_args);
	if (syscall) {
		buf_printf(&saved_args->entry, "syscalls:sys_enter_%s", site->name);
		buf_printf(&saved_args->exit, "syscalls:sys_exit_%s", site->name);
	} else {
		buf_printf(&saved_args->entry, "%s:%s_in", event->system, event->name);
		buf_printf(&saved_args->exit, "%s:%s_out", event->system, event->name);
		write_head(site, event, "_in", false, &saved_args->entry_probe);
		write_head(site, event, "_out", true, &saved_args->exit_probe);
		buf_add_str(&saved_args->exit_probe, " ret=$retval:u64");
	}
	carry_parameters(saved_args, site, event);
	buf_add_str(&saved_args->synthetic, syscall ? " long ret" : " u64 ret");

	const char *entry = buf_str(&saved_args->entry);
	int system_length = (int)strcspn(entry, ":");

	buf_printf(&saved_args->keep, ":size=%d", MAX_THREADS);
	buf_printf(&saved_args->recall, ":size=%d:onmatch(%.*s.%s).trace(%s%s,ret)", MAX_THREADS,
		   system_length, entry, strchrnul(entry, ':') + !!*entry, saved_args->name,
		   buf_str(&saved_args->action));
	if (!syscall) {
		TRY(add_line(plan, &saved_args->entry_probe));
		TRY(add_line(plan, &saved_args->exit_probe));
	}
	TRY(add_line(plan, &saved_args->synthetic));
	TRY(plan_add_trigger(plan, entry, buf_str(&saved_args->keep)));
	return plan_add_trigger(plan, buf_str(&saved_args->exit), buf_str(&saved_args->recall));
}

static void write_fetches(const struct origin *origin, const struct probe_event *event,
			  struct buf *out)
{
	for (size_t i = 0; i < event->fetches.list.count; i++)
		write_fetch(origin, &event->fetches.list.items[i], out);
	if (origin->guarded && probe_event_has_guards(event))
		buf_add_str(out,
			    " " GUARD_CONTROL "=+0(+0(\\0)):string " GUARD_ROOM "=$comm:string");
}

/* The kernel counts the semaphore up in every process that maps the file, and down at the end. */
static struct tcmd_error *define_usdt(struct tcmd_plan *plan, struct origin *origin,
				      const struct probe_event *event)
{
	const struct site *site = origin->site;

	for (size_t i = 0; i < site->nr_places; i++) {
		cleanup_buf struct buf line = {};

		origin->place = &site->places[i];
		buf_printf(&line, "p:%s/%s %s:0x%" PRIx64, event->system, event->name, site->target,
			   origin->place->offset);
		if (origin->place->semaphore)
			buf_printf(&line, "(0x%" PRIx64 ")", origin->place->semaphore);
		write_fetches(origin, event, &line);
		TRY(buf_error(&line));
		TRY(i ? names_add(&plan->further_places, buf_str(&line)) : add_line(plan, &line));
	}
	return NULL;
}

struct tcmd_error *define_event(struct tcmd_plan *plan, const struct site *site,
				const struct probe_event *event, bool guarded)
{
	__attribute__((cleanup(saved_args_deinit))) struct saved_args saved_args = {};
	struct origin origin = { .site = site, .guarded = guarded };
	cleanup_buf struct buf line = {};

	if (site->provider == PROVIDER_USDT)
		return define_usdt(plan, &origin, event);
	/* A kernel whose paths need an argument at the return keeps it by itself. */
	for (size_t i = 0; event->fetches.at_return && !site->data && i < site->parameters.count;
	     i++)
		origin.carried |= uses_parameter(event, i);
	origin.carried |= !event->fetches.at_return && entry_needs_carrier(site, event);
	origin.result = origin.carried || site->provider == PROVIDER_SYSCALL ? "$ret" : "$retval";
	if (origin.carried) {
		TRY(add_carrier(plan, site, event, &saved_args));
		buf_printf(&line, "e:%s/%s synthetic.%s", event->system, event->name,
			   saved_args.name);
	} else {
		write_head(site, event, "", event->fetches.at_return, &line);
	}
	write_fetches(&origin, event, &line);
	return add_line(plan, &line);
}
