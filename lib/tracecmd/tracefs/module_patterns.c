// SPDX-License-Identifier: MIT
#include "tracefs/module_patterns.h"

#include <ctype.h>
#include <stdio.h>

#include "base/io.h"
#include "base/util.h"
#include "tracefs/ftrace.h"
#include "tracefs/inventory.h"

#define GLOB_CHARS "*?["
/* Every tracepoint has a function of this name. */
#define ITERATOR_PREFIX " __traceiter_"

static bool is_loaded(const char *module)
{
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "/sys/module/%s/initstate", module);
	return access(path, F_OK) == 0;
}

static bool is_module_name(const char *name)
{
	return *name && !name[strspn(name, IDENTIFIER_CHARACTERS)];
}

/* Older kernels do not take these patterns, so the symbols are asked whose an event is. */
static struct tcmd_error *list_tracepoints(const char *module, struct names *tracepoints)
{
	cleanup_buf struct buf symbols = {}, owner = {};

	buf_printf(&owner, "\t[%s]\n", module);
	TRY(io_read_file("/proc/kallsyms", GIB, &symbols));
	for (const char *at = buf_str(&symbols); (at = strstr(at, ITERATOR_PREFIX));) {
		const char *name = at + strlen(ITERATOR_PREFIX);

		at = name + strcspn(name, "\t\n");
		if (str_has_prefix(at, buf_str(&owner)))
			TRY(names_addf(tracepoints, "%.*s", (int)(at - name), name));
	}
	return NULL;
}

static struct tcmd_error *select_loaded(const struct names *events, const char *pattern,
					const char *module, struct names *selected)
{
	cleanup_names struct names tracepoints = {};

	TRY(list_tracepoints(module, &tracepoints));
	names_each(event, events)
		if (names_has(&tracepoints, strchrnul(event, ':') + 1) &&
		    inventory_event_matches(pattern, event))
			TRY(names_add(selected, event));
	return NULL;
}

static struct tcmd_error *check_kernel_can_wait(const char *module)
{
	cleanup_buf struct buf readme = {};

	TRY(ftrace_read("README", &readme));
	if (strstr(buf_str(&readme), "module events via: " MODULE_INFIX))
		return NULL;
	return error_new(NOT_FOUND,
			 "no module '%s' is loaded, and waiting for its events needs kernel 6.14 "
			 "or later",
			 module);
}

static struct tcmd_error *select_waiting(const struct plan_event *asked, char *pattern,
					 const char *module, struct names *selected)
{
	char *rest = pattern;
	const char *first = strsep(&rest, ":/");
	bool any_first = !*first || str_equal(first, "*") || (!rest && str_equal(first, "all"));
	bool any_rest = !rest || !*rest || str_equal(rest, "*");

	if (asked->filter || asked->triggers.count || (!any_first && strpbrk(first, GLOB_CHARS)) ||
	    (!any_rest && strpbrk(rest, GLOB_CHARS)))
		return error_new(NOT_FOUND,
				 "the module '%s' must be loaded for its events to take a glob, "
				 "a filter or a trigger",
				 module);
	TRY(check_kernel_can_wait(module));
	if (!rest && !any_first)
		return names_addf(selected, "%s" MODULE_INFIX "%s", first, module);
	return names_addf(selected, "%s:%s" MODULE_INFIX "%s", any_first ? "*" : first,
			  any_rest ? "*" : rest, module);
}

struct tcmd_error *module_select_events(const struct names *events, const struct plan_event *asked,
					const struct tcmd_observer *observer,
					struct names *selected)
{
	cleanup_free char *pattern = strdup(asked->pattern);

	if (!pattern)
		return error_nomem();

	char *infix = strstr(pattern, MODULE_INFIX), *module = infix + strlen(MODULE_INFIX);

	*infix = '\0';
	/* As in modprobe, the two are the same. */
	for (char *dash = module; (dash = strchr(dash, '-'));)
		*dash = '_';
	if (!is_module_name(module))
		return error_new(INVALID, "'%s' is not the name of a module", module);
	if (is_loaded(module))
		return select_loaded(events, pattern, module, selected);
	TRY(select_waiting(asked, pattern, module, selected));
	if (!asked->negated)
		notice_warning(observer, "no module '%s' is loaded; its events start when it is",
			       module);
	return NULL;
}

bool module_filter_waits(const char *filter, const struct tcmd_observer *observer)
{
	const char *infix = strstr(filter, MODULE_INFIX);
	const char *module = infix ? infix + strlen(MODULE_INFIX) : "";

	/* The kernel keeps no regular expression or removal, and reads a leading digit as an index. */
	if (!is_module_name(module) || isdigit((unsigned char)*module) || *filter == '!' ||
	    inventory_is_regex(filter) || is_loaded(module))
		return false;
	notice_warning(observer, "no module '%s' is loaded; the filter '%s' applies when it is",
		       module, filter);
	return true;
}
