// SPDX-License-Identifier: MIT
/* Setting up one buffer's events: their filters and switches. */
#include <ctype.h>
#include <stdio.h>

#include "private/parse.h"
#include "tracefs/setup.h"

/* The next name in a filter that is not inside quotes, or NULL. */
static const char *next_name(const char *at, size_t *length)
{
	for (; *at; at += *length) {
		*length = 1;
		if (*at == '"' || *at == '\'') {
			const char *end = strchrnul(at + 1, *at);

			*length = (size_t)(end - at) + !!*end;
			continue;
		}
		if (!isalnum((unsigned char)*at) && *at != '_')
			continue;
		while (isalnum((unsigned char)at[*length]) || at[*length] == '_')
			(*length)++;
		if (!isdigit((unsigned char)*at))
			return at;
	}
	return NULL;
}

static struct tcmd_error *list_fields(const char *event, struct names *fields)
{
	cleanup_names struct names lines = {};

	TRY(names_split(fields, "comm COMM cpu CPU common_cpu", " "));
	TRY(ftrace_read_lines(event_path("", event, "format"), &lines));
	names_each(line, &lines) {
		char *end = strchr(line, ';');

		if (!str_has_prefix(line, "\tfield:") || !end)
			continue;
		*end = '\0';

		char *name = strrchr(line, ' ');

		if (name)
			TRY(names_addf(fields, "%.*s", (int)strcspn(name + 1, "["), name + 1));
	}
	return NULL;
}

/* The error for the first field of @filter that @event lacks, or NULL. */
static struct tcmd_error *find_unknown_field(const char *event, const char *filter)
{
	cleanup_names struct names fields = {};
	size_t length;

	TRY(list_fields(event, &fields));
	for (const char *at = filter; (at = next_name(at, &length)); at += length) {
		cleanup_free char *name = strndup(at, length);
		const char *next = at + length + strspn(at + length, " \t\n");
		bool is_compared = *next && strchr("=!<>~&.", *next) && !str_has_prefix(next, "&&");

		if (name && is_compared && !names_has(&fields, name))
			return names_unknown(&fields, "field", name);
	}
	return NULL;
}

static struct tcmd_error *explain_filter(struct tcmd_error *refusal, const char *event,
					 const char *filter)
{
	cleanup_error struct tcmd_error *field = find_unknown_field(event, filter);
	cleanup_error struct tcmd_error *err = refusal;

	if (!field)
		return take_ptr(err);
	return error_new(INVALID, "%s\n%s has %s", tcmd_error_message(err), event,
			 tcmd_error_message(field));
}

/* As in the kernel, a filter on many events binds those that have its fields. */
static struct tcmd_error *set_filter(struct session *session, const struct target *target,
				     const struct selection *selection)
{
	const char *filter = selection->asked->filter;
	size_t skipped = 0;

	names_each(event, &selection->events) {
		bool last_chance = skipped + 1 == selection->events.count;
		cleanup_error struct tcmd_error *lacks =
			last_chance ? NULL : find_unknown_field(event, filter);

		if (lacks) {
			skipped++;
			continue;
		}

		struct tcmd_error *err = change_value(
			session->journal, event_path(target->instance, event, "filter"), filter);

		if (err)
			return explain_filter(err, event, filter);
	}
	if (skipped)
		notice_warning(
			session->opts.observer,
			"%zu of the %zu events of '%s' lack a field of '%s', and are not filtered",
			skipped, selection->events.count, selection->asked->pattern, filter);
	return NULL;
}

struct tcmd_error *target_set_filters(struct session *session, const struct target *target)
{
	if (session_starts_clean(session))
		names_each(event, &target->enabled)
			TRY(change_optional(session->journal,
					    event_path(target->instance, event, "filter"), "0"));
	vec_for_each(selection, &target->selections)
		if (selection->asked->filter)
			TRY(set_filter(session, target, selection));
	return NULL;
}

/* Histograms stay unless replaced: they feed the synthetic events that a plan may name. */
static struct tcmd_error *clear_triggers(struct session *session, const struct target *target)
{
	cleanup_names struct names listed = {};

	TRY(ftrace_read_lines(instance_path(target->instance, "set_event"), &listed));
	TRY(names_add(&listed, MARKER_EVENT));
	TRY(change_clear_triggers(session->journal, target->instance, &listed, false));
	vec_for_each(selection, &target->selections)
		if (selection->asked->triggers.count)
			tcmd_error_destroy(change_clear_triggers(session->journal, target->instance,
								 &selection->events, true));
	return NULL;
}

/* Among the thousands of a broad pattern there can be one that the kernel will not enable. */
static struct tcmd_error *tolerate_failures(const struct session *session,
					    const struct target *target, struct tcmd_error *refusal)
{
	cleanup_error struct tcmd_error *err = refusal;

	if (!err)
		return NULL;
	vec_for_each(selection, &target->selections) {
		bool any_on = selection->asked->negated || selection->asked->untouched ||
			      !selection->events.count;

		names_each(event, &selection->events)
			any_on = any_on ||
				 !ftrace_value_is(event_path(target->instance, event, "enable"),
						  "0");
		if (!any_on)
			return take_ptr(err);
	}
	notice_warning(session->opts.observer, "some events stay off: %s", tcmd_error_message(err));
	return NULL;
}

struct tcmd_error *target_set_events(struct session *session, const struct target *target)
{
	cleanup_names struct names now = {}, on = {}, off = {};
	bool clean = session_starts_clean(session);

	if (clean)
		TRY(clear_triggers(session, target));
	TRY(change_enabled_events(target->instance, &now));
	names_each(event, &now)
		if (clean ? !names_has(&target->enabled, event) :
			    names_has(&target->disabled, event))
			TRY(names_add(&off, event));
	names_each(event, &target->enabled)
		if (!names_has(&now, event))
			TRY(names_add(&on, event));
	TRY(change_events(session->journal, target->instance, &off, false));
	return tolerate_failures(session, target,
				 change_events(session->journal, target->instance, &on, true));
}
