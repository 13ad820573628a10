// SPDX-License-Identifier: MIT
/* Works out which handlers each type of event goes to. */
#ifdef HAVE_LUA
#include <fnmatch.h>

#include "expr/match.h"
#include "event/probe_origin.h"
#include "private/parse.h"
#include "script/script.h"

DEFINE_CLEANUP(struct tcmd_filter *, tcmd_filter_destroy)

/* @name is EVENT, SYSTEM, SYSTEM:EVENT or SYSTEM/EVENT, with globs. */
static bool name_selects(const char *name, const struct tcmd_event *event)
{
	size_t length = strcspn(name, ":/");
	char system[256];

	if (!name[length])
		return fnmatch(name, event->name, 0) == 0 || fnmatch(name, event->system, 0) == 0;
	if (length >= sizeof(system))
		return false;
	*(char *)mempcpy(system, name, length) = '\0';
	return fnmatch(system, event->system, 0) == 0 &&
	       fnmatch(name + length + 1, event->name, 0) == 0;
}

/* Writes "FUNCTION:EDGE" for an event that marks the entry or return of a call of @spec's provider. */
static bool describe_edge(const char *spec, const struct tcmd_event *event, char *text, size_t size)
{
	const char *name = event->name, *edge = strrchr(name, '_');

	if (!str_has_prefix(spec, "syscall:"))
		return edge && str_equal(event->system, PROBE_SYSTEM) &&
		       (str_equal(edge, "_entry") || str_equal(edge, "_return")) &&
		       snprintf(text, size, "%.*s:%s", (int)(edge - name), name, edge + 1);
	if (str_has_prefix(name, "sys_enter_"))
		return snprintf(text, size, "%s:entry", name + strlen("sys_enter_"));
	return str_has_prefix(name, "sys_exit_") &&
	       snprintf(text, size, "%s:return", name + strlen("sys_exit_"));
}

/* Whether the probe @spec fires where @event does, however the file came to have that. */
static bool same_place_selects(const char *spec, const struct tcmd_event *event)
{
	const char *name = strchr(spec, ':') + 1;
	char place[256];

	if (str_has_prefix(spec, "tracepoint:"))
		return name_selects(name, event);
	if (str_has_prefix(spec, "profile:"))
		return name_selects(PROBE_SYSTEM ":profile", event);
	/* Only the recorded description tells a USDT probe's event from any other. */
	if (str_has_prefix(spec, "usdt:"))
		return false;
	/* An event's name does not tell its file. */
	if (str_has_prefix(spec, "uprobe:") && strchr(name, ':'))
		name = strchr(name, ':') + 1;
	if (!describe_edge(spec, event, place, sizeof(place)))
		return false;

	char *edge = strchrnul(place, ':');

	if (!strchr(name, ':') && (str_has_prefix(spec, "syscall:") || str_equal(edge, ":entry")))
		*edge = '\0';
	return !strchr(name, ':') == !*edge && fnmatch(name, place, 0) == 0;
}

static bool selects(const struct handler *handler, const struct tcmd_event *event)
{
	if (!handler->request.is_probe)
		return name_selects(handler->request.name, event);
	if (!handler->description)
		return probe_origin_is(event, handler->request.name);
	return probe_origin_is(event, handler->description) ||
	       same_place_selects(handler->description, event);
}

/* Compiles the handler's expression for the events that it selects in @catalog. */
static struct tcmd_error *compile_filter(struct tcmd_script *script, const struct handler *handler,
					 const struct tcmd_catalog *catalog,
					 const struct filter_matcher **ret)
{
	cleanup_with(tcmd_filter_destroy) struct tcmd_filter *filter = NULL;
	cleanup_buf struct buf rule = {};

	for (size_t i = 0; i < catalog->event_count; i++) {
		const struct tcmd_event *event = &catalog->events[i];

		if (selects(handler, event))
			buf_printf(&rule, "%s%s/%s", rule.len ? "," : "", event->system,
				   event->name);
	}
	buf_printf(&rule, ": %s", handler->expression);
	TRY(buf_error(&rule));
	TRY(tcmd_filter_create(&filter));
	TRY(tcmd_filter_add(filter, buf_str(&rule), false));
	TRY(filter_check(filter, &catalog, 1));

	struct filter_matcher **matcher = vec_add(&script->matchers);

	if (!matcher)
		return error_nomem();
	TRY(filter_compile(filter, catalog, matcher));
	*ret = *matcher;
	return NULL;
}

static struct tcmd_error *route_handler(struct tcmd_script *script, const struct handler *handler,
					struct script_trace *trace, bool *found)
{
	struct bound_handler bound = { .function = handler->function };

	for (size_t i = 0; i < trace->catalog->event_count; i++) {
		const struct tcmd_event *event = &trace->catalog->events[i];

		if (!selects(handler, event))
			continue;
		if (handler->expression && !bound.matcher)
			TRY(error_wrap(
				compile_filter(script, handler, trace->catalog, &bound.matcher),
				"%s", handler->origin));
		if (!trace->routes[i].handlers.count)
			trace->routes[i].typed = typed_event_create(event);
		if (!vec_push(&trace->routes[i].handlers, bound))
			return error_nomem();
		*found = true;
	}
	return NULL;
}

static void warn_unknown(const struct tcmd_script *script, const struct handler *handler)
{
	struct tcmd_nearest nearest = { .wanted = handler->request.name };

	vec_for_each(catalog, &script->catalogs.all) {
		for (size_t i = 0; i < (*catalog)->event_count; i++)
			tcmd_nearest_offer(&nearest, (*catalog)->events[i].name);
	}
	notice_warning(script->observer, "%s: the trace has no event '%s'%s", handler->origin,
		       nearest.wanted, tcmd_nearest_hint(&nearest));
}

static struct tcmd_error *route_everywhere(struct tcmd_script *script, struct handler *handler)
{
	const char *name = handler->request.name;
	bool found = false;

	for (size_t i = 0; i < script->catalogs.all.count; i++)
		TRY(route_handler(script, handler, &script->traces[i], &found));
	/* A file may have been recorded with other arguments, but a predicate cannot be ignored. */
	if (!found && handler->request.is_probe && !handler->description && !strstr(name, " if ")) {
		handler->description = strndup(name, strcspn(name, "( "));
		return handler->description ? route_everywhere(script, handler) : error_nomem();
	}
	if (!found)
		warn_unknown(script, handler);
	return NULL;
}

struct tcmd_error *script_route_events(struct tcmd_script *script)
{
	TRY(catalog_list_init(&script->catalogs, script->cursor));
	script->traces = calloc(script->catalogs.all.count, sizeof(*script->traces));
	if (!script->traces)
		return error_nomem();

	for (size_t i = 0; i < script->catalogs.all.count; i++) {
		const struct tcmd_catalog *catalog = script->catalogs.all.items[i];

		script->traces[i] = (struct script_trace){
			.catalog = catalog,
			.routes = calloc(catalog->event_count + 1, sizeof(struct route)),
		};
		if (!script->traces[i].routes)
			return error_nomem();
	}
	vec_for_each(handler, &script->handlers)
		TRY(route_everywhere(script, handler));
	return NULL;
}

void script_free_routes(struct tcmd_script *script)
{
	for (size_t t = 0; script->traces && t < script->catalogs.all.count; t++) {
		struct script_trace *trace = &script->traces[t];

		for (size_t i = 0; trace->routes && i < trace->catalog->event_count; i++) {
			vec_deinit(&trace->routes[i].handlers);
			typed_event_destroy(trace->routes[i].typed);
		}
		free(trace->routes);
	}
	free(script->traces);
	vec_for_each(matcher, &script->matchers)
		filter_matcher_destroy(*matcher);
	vec_deinit(&script->matchers);
	vec_deinit(&script->catalogs.all);
}

#endif
