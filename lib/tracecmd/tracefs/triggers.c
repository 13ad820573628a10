// SPDX-License-Identifier: MIT
/*
 * A plan's triggers are armed last, so that they count and do nothing during the
 * set-up. By then the buffer has been emptied, so they are first tried elsewhere.
 */
#include <stdio.h>

#include "tracefs/setup.h"

struct tcmd_error *target_add_trigger(struct target *target, const char *event, const char *text)
{
	struct trigger *trigger = vec_add(&target->triggers);

	if (!trigger)
		return error_nomem();
	*trigger = (struct trigger){ strdup(event), strdup(text) };
	return trigger->event && trigger->text ? NULL : error_nomem();
}

static bool is_histogram(const struct trigger *trigger)
{
	return str_has_prefix(trigger->text, "hist:");
}

static bool takes_times(const struct trigger *trigger)
{
	return is_histogram(trigger) && strstr(trigger->text, "common_timestamp");
}

static struct tcmd_error *arm(struct journal *journal, const char *instance, const char *clock,
			      const struct trigger *trigger, bool paused)
{
	cleanup_buf struct buf text = {};

	if (is_histogram(trigger) && !ftrace_exists(event_path(instance, trigger->event, "hist")))
		return error_new(UNSUPPORTED,
				 "this kernel has no histograms: it needs CONFIG_HIST_TRIGGERS");
	/* Left to itself, a histogram with timestamps changes the buffer's clock. */
	if (takes_times(trigger) && !strstr(trigger->text, ":clock="))
		buf_printf(&text, "hist:clock=%s%s%s", clock, paused ? ":pause" : "",
			   trigger->text + strlen("hist"));
	else
		buf_add_str(&text, trigger->text);
	TRY(buf_error(&text));
	return change_trigger(journal, event_path(instance, trigger->event, "trigger"),
			      buf_str(&text));
}

/*
 * A start whose end went by before that was armed would be paired with some later end. So the
 * start is armed paused, unless resuming it would resume a histogram that is meant to be so.
 */
static bool starts_paused(const struct session *session, const struct target *target,
			  const struct trigger *start)
{
	vec_for_each(other, &target->triggers)
		if (str_equal(other->event, start->event) && strstr(other->text, ":pause"))
			return false;
	return start->starts_join && takes_times(start) && session->opts.mode == SESSION_RECORD &&
	       !session->plan->keep;
}

/* ":cont" is refused for a histogram with variables, so its event's next hit resumes it. */
static struct tcmd_error *resume(struct journal *journal, const char *instance, const char *event)
{
	char trigger[FTRACE_PATH_BYTES];

	snprintf(trigger, sizeof(trigger), "enable_hist:%s:1", event);
	return change_trigger(journal, event_path(instance, event, "trigger"), trigger);
}

/*
 * While tracing is off, the kernel gives a histogram the timestamps of another clock. A latency
 * that began then would be wrong by any amount, and often below zero.
 */
static struct tcmd_error *arm_histograms(struct session *session, struct target *target)
{
	cleanup_names struct names paused_events = {};
	bool timed = false;

	vec_for_each(trigger, &target->triggers)
		timed |= takes_times(trigger);
	if (timed && session->opts.mode != SESSION_SET)
		TRY(target_switch(session, target, true));
	vec_for_each(trigger, &target->triggers) {
		bool paused = starts_paused(session, target, trigger);

		if (is_histogram(trigger))
			TRY(arm(session->journal, target->instance, target->clock, trigger,
				paused));
		if (paused && !names_has(&paused_events, trigger->event))
			TRY(names_add(&paused_events, trigger->event));
	}
	names_each(event, &paused_events)
		TRY(resume(session->journal, target->instance, event));
	return NULL;
}

struct tcmd_error *session_add_triggers(struct session *session)
{
	vec_for_each(target, &session->targets)
		vec_for_each(trigger, &target->triggers)
			if (!is_histogram(trigger))
				TRY(arm(session->journal, target->instance, target->clock, trigger,
					false));
	vec_for_each(target, &session->targets)
		TRY(arm_histograms(session, target));
	return NULL;
}

/* New histograms may use the variables of old ones, which another buffer would lack. */
static bool has_histograms(const char *instance)
{
	cleanup_names struct names events = {}, triggers = {};

	tcmd_error_destroy(ftrace_read_lines(instance_path(instance, "set_event"), &events));
	names_each(event, &events)
		tcmd_error_destroy(
			ftrace_read_lines(event_path(instance, event, "trigger"), &triggers));
	names_each(trigger, &triggers)
		if (str_has_prefix(trigger, "hist:"))
			return true;
	return false;
}

/* The error names the scratch buffer, which means nothing to the user. */
static struct tcmd_error *hide_scratch(struct tcmd_error *refusal, const char *scratch)
{
	cleanup_error struct tcmd_error *err = refusal;
	const char *prefix = instance_path(scratch, "%s", "");
	const char *message = tcmd_error_message(err), *at = strstr(message, prefix);

	if (!at)
		return take_ptr(err);
	return tcmd_error_create(tcmd_error_kind(err), "%.*s%s", (int)(at - message), message,
				 at + strlen(prefix));
}

static struct tcmd_error *rehearse(struct journal *journal, const struct target *target)
{
	size_t before = journal_length(journal);
	char scratch[64];

	ftrace_name_scratch(scratch, sizeof(scratch), "trial");

	cleanup_error struct tcmd_error *no_scratch = change_create_instance(journal, scratch);
	struct tcmd_error *err = NULL;

	vec_for_each(trigger, &target->triggers)
		if (!no_scratch && !err && trigger->text[0] != '!')
			err = arm(journal, scratch, "global", trigger, false);
	return error_first(err ? hide_scratch(err, scratch) : NULL, journal_undo(journal, before));
}

struct tcmd_error *session_rehearse_triggers(struct session *session)
{
	bool at_stake = false;

	vec_for_each(target, &session->targets)
		at_stake = at_stake || target_holds_events(session, target);
	vec_for_each(target, &session->targets)
		if (at_stake && target->triggers.count && !has_histograms(target->instance))
			TRY(rehearse(session->journal, target));
	return NULL;
}
