// SPDX-License-Identifier: MIT
#include "tracefs/inventory.h"

#include <fnmatch.h>
#include <regex.h>
#include <stdio.h>

#include "private/parse.h"
#include "tracefs/ftrace.h"

#define NAME_BYTES 512

struct tcmd_error *inventory_events(struct names *events)
{
	return ftrace_read_lines("available_events", events);
}

/* Copies the part of @text before the first of @separators to @head. Returns the rest, or NULL. */
static const char *split(const char *text, const char *separators, char head[NAME_BYTES])
{
	size_t length = strcspn(text, separators);

	*(char *)mempcpy(head, text, MIN(length, NAME_BYTES - 1)) = '\0';
	return text[length] ? text + length + 1 : NULL;
}

static bool glob_matches(const char *glob, const char *name)
{
	return !*glob || fnmatch(glob, name, 0) == 0;
}

bool inventory_event_matches(const char *pattern, const char *event)
{
	char system[NAME_BYTES], system_glob[NAME_BYTES];
	const char *name = split(event, ":", system) ?: "";
	const char *name_glob = split(pattern, ":/", system_glob);

	if (name_glob)
		return glob_matches(system_glob, system) && glob_matches(name_glob, name);
	return str_equal(pattern, "all") || glob_matches(pattern, system) ||
	       glob_matches(pattern, name);
}

struct tcmd_error *inventory_unknown_event(const struct names *events, const char *pattern)
{
	struct tcmd_nearest nearest = { .wanted = pattern };
	char system[NAME_BYTES], previous[NAME_BYTES] = "";

	names_each(event, events) {
		const char *name = split(event, ":", system) ?: "";

		if (strpbrk(pattern, ":/")) {
			tcmd_nearest_offer(&nearest, event);
			continue;
		}
		tcmd_nearest_offer(&nearest, name);
		if (!str_equal(system, previous))
			tcmd_nearest_offer(&nearest, system);
		memcpy(previous, system, sizeof(previous));
	}
	return error_new(NOT_FOUND, "no such event '%s'%s", pattern, tcmd_nearest_hint(&nearest));
}

static const char *default_group(char kind, const char *target)
{
	switch (kind) {
	case 's':
		return "synthetic";
	case 'e':
		return "eprobes";
	case 'f':
		return "fprobes";
	case 't':
		return "tracepoints";
	default:
		return memchr(target, '/', strcspn(target, " ")) ? "uprobes" : "kprobes";
	}
}

struct tcmd_error *inventory_dynamic_event_name(const char *line, char **ret)
{
	char head[NAME_BYTES], kind[NAME_BYTES], group[NAME_BYTES];
	const char *target = split(line, " \t", head);
	const char *full_name = split(head, ":", kind);
	const char *name = full_name ? split(full_name, "/", group) : NULL;

	if (!target || !full_name || !*(name ?: full_name) || !*kind || !strchr("prseft", kind[0]))
		return error_new(
			INVALID,
			"'%s' does not define a named event, as 'p:GROUP/NAME FUNCTION' does",
			line);
	target += strspn(target, " \t");
	if (asprintf(ret, "%s:%s", name ? group : default_group(kind[0], target),
		     name ?: full_name) < 0) {
		*ret = NULL;
		return error_nomem();
	}
	return NULL;
}

struct tcmd_error *inventory_dynamic_event_removal(const char *line, char **ret)
{
	cleanup_free char *event = NULL;

	TRY(inventory_dynamic_event_name(line, &event));
	*strchrnul(event, ':') = '/';
	if (asprintf(ret, "-:%s", event) >= 0)
		return NULL;
	*ret = NULL;
	return error_nomem();
}

bool inventory_is_regex(const char *pattern)
{
	const char *plain = IDENTIFIER_CHARACTERS "*?.";
	char after = pattern[strspn(pattern, plain)];

	return after && after != ':';
}

struct function_pattern {
	char text[NAME_BYTES];
	const char *module; /* NULL: any function */
	bool is_regex;
	regex_t regex;
};

static struct tcmd_error *compile_pattern(const char *filter, struct function_pattern *ret)
{
	const char *module = strstr(filter, ":mod:");
	char anchored[NAME_BYTES + 4];

	ret->module = module ? module + strlen(":mod:") : NULL;
	ret->is_regex = inventory_is_regex(filter);
	if (!ret->is_regex) {
		split(filter, ":", ret->text);
		return NULL;
	}
	snprintf(ret->text, sizeof(ret->text), "%.*s", module ? (int)(module - filter) : NAME_BYTES,
		 filter);
	/* As libtracefs will read it: basic syntax, either case, over the whole name. */
	snprintf(anchored, sizeof(anchored), "%s%s%s", ret->text[0] == '^' ? "" : "^", ret->text,
		 ret->text[strlen(ret->text) - 1] == '$' ? "" : "$");
	if (regcomp(&ret->regex, anchored, REG_ICASE | REG_NOSUB))
		return error_new(INVALID, "'%s' is not a regular expression", ret->text);
	return NULL;
}

/* @line is "NAME" or "NAME [MODULE]". */
static bool function_matches(const struct function_pattern *pattern, const char *line,
			     bool *module_seen)
{
	char name[NAME_BYTES], module[NAME_BYTES];
	const char *bracket = split(line, " ", name);

	if (pattern->module) {
		if (!bracket)
			return false;
		split(bracket + 1, "]", module);
		if (!glob_matches(pattern->module, module))
			return false;
		*module_seen = true;
	}
	return pattern->is_regex ? regexec(&pattern->regex, name, 0, NULL, 0) == 0 :
				   glob_matches(pattern->text, name);
}

static struct tcmd_error *unknown_function(const struct names *functions,
					   const struct function_pattern *pattern, bool module_seen)
{
	struct tcmd_nearest nearest = { .wanted = pattern->text };
	char name[NAME_BYTES];

	if (pattern->module && !module_seen)
		return error_new(NOT_FOUND, "no module '%s' with traceable functions is loaded",
				 pattern->module);
	names_each(line, functions) {
		split(line, " ", name);
		tcmd_nearest_offer(&nearest, name);
	}
	return error_new(NOT_FOUND, "no traceable function%s%s matches '%s'%s",
			 pattern->module ? " of " : "", pattern->module ?: "", pattern->text,
			 pattern->module ? "" : tcmd_nearest_hint(&nearest));
}

struct tcmd_error *inventory_check_function(struct names *functions, const char *filter)
{
	struct function_pattern pattern;
	bool found = false, module_seen = false;

	if (!ftrace_exists("available_filter_functions"))
		return error_new(
			UNSUPPORTED,
			"this kernel cannot filter functions: it needs CONFIG_DYNAMIC_FTRACE");
	if (!functions->count)
		TRY(ftrace_read_lines("available_filter_functions", functions));
	TRY(compile_pattern(filter + (filter[0] == '!'), &pattern));
	for (size_t i = 0; i < functions->count && !found; i++)
		found = function_matches(&pattern, functions->at[i], &module_seen);
	if (pattern.is_regex)
		regfree(&pattern.regex);
	return found ? NULL : unknown_function(functions, &pattern, module_seen);
}

static const struct known_tracer {
	const char *name, *config;
	bool latency;
} known_tracers[] = {
	{ "function", "CONFIG_FUNCTION_TRACER" },
	{ "function_graph", "CONFIG_FUNCTION_GRAPH_TRACER" },
	{ "irqsoff", "CONFIG_IRQSOFF_TRACER", true },
	{ "preemptoff", "CONFIG_PREEMPT_TRACER", true },
	{ "preemptirqsoff", "CONFIG_IRQSOFF_TRACER and CONFIG_PREEMPT_TRACER", true },
	{ "wakeup", "CONFIG_SCHED_TRACER", true },
	{ "wakeup_rt", "CONFIG_SCHED_TRACER", true },
	{ "wakeup_dl", "CONFIG_SCHED_TRACER", true },
	{ "hwlat", "CONFIG_HWLAT_TRACER" },
	{ "osnoise", "CONFIG_OSNOISE_TRACER" },
	{ "timerlat", "CONFIG_TIMERLAT_TRACER" },
	{ "blk", "CONFIG_BLK_DEV_IO_TRACE" },
	{ "mmiotrace", "CONFIG_MMIOTRACE" },
	{ "branch", "CONFIG_PROFILE_ANNOTATED_BRANCHES and CONFIG_BRANCH_TRACER" },
};

static const struct known_tracer *find_tracer(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(known_tracers); i++)
		if (str_equal(known_tracers[i].name, name))
			return &known_tracers[i];
	return NULL;
}

bool inventory_is_latency_tracer(const char *tracer)
{
	const struct known_tracer *known = find_tracer(tracer);

	return known && known->latency;
}

static struct tcmd_error *read_words(const char *path, struct names *words)
{
	cleanup_buf struct buf text = {};

	TRY(ftrace_read(path, &text));
	return names_split(words, buf_str(&text), " []\n");
}

struct tcmd_error *inventory_check_tracer(const char *instance, const char *tracer)
{
	const struct known_tracer *known = find_tracer(tracer);
	cleanup_names struct names offered = {};

	TRY(read_words(instance_path(instance, "available_tracers"), &offered));
	if (names_has(&offered, tracer))
		return NULL;
	if (*instance)
		return error_new(UNSUPPORTED,
				 "this kernel runs the %s tracer only in the top buffer", tracer);
	if (known)
		return error_new(UNSUPPORTED, "this kernel lacks the %s tracer: it needs %s",
				 tracer, known->config);
	return names_unknown(&offered, "tracer", tracer);
}

struct tcmd_error *inventory_check_clock(const char *clock)
{
	cleanup_names struct names offered = {};

	TRY(read_words("trace_clock", &offered));
	return names_has(&offered, clock) ? NULL : names_unknown(&offered, "clock", clock);
}

struct tcmd_error *inventory_find_option(const char *option, const char **ret_name, bool *ret_on)
{
	cleanup_names struct names offered = {};

	TRY(ftrace_list_dir("options", &offered));
	*ret_on = names_has(&offered, option) || !str_has_prefix(option, "no");
	*ret_name = *ret_on ? option : option + strlen("no");
	return names_has(&offered, *ret_name) ?
		       NULL :
		       names_unknown(&offered, "tracing option", *ret_name);
}
