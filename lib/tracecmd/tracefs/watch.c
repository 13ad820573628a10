// SPDX-License-Identifier: MIT
#include "tracefs/watch.h"

#include <stdio.h>
#include <sys/inotify.h>

#include "trace-dat/meta/clock.h"
#include "tracefs/module_patterns.h"
#include "tracefs/clock.h"

#define CHECK_INTERVAL_NS (500 * NS_PER_MS)
/* Each takes a note in the kernel, and time at the start. */
#define MAX_WATCHED_FILTERS 256
/* Past this a change is taken to last to the end, so each setting adds at most one more. */
#define MAX_CHANGES 4096

enum method {
	READ_ALWAYS, /* triggers and the kernel change it too, and it is quick to read */
	READ_IF_WRITTEN,
	NEVER_READ, /* the access itself is the change */
	NOT_CHECKED, /* another setting's check speaks for it */
};

struct setting {
	const struct target *target;
	enum dat_change_kind kind;
	enum method method;
	char *path;
	const char *file; /* the end of the path */
	char *value; /* the right one */
	int note; /* inotify's number for the file, or -1 */
	unsigned int writes; /* completed since the last check */
	bool mid_write; /* written, and not closed since */
	bool deferred; /* the last check found it so, and left it for the writer to close */
	bool told;
	uint64_t checked_ts;
	size_t change; /* one more than the index of the change that still lasts, or 0 */
};

struct watch {
	const struct session *session;
	int notes_fd; /* -1 if there is no inotify to be had */
	VEC(struct setting) settings;
	VEC(struct dat_change) changes;
	struct names added_events;
	uint64_t due_ns;
	bool unsaved;
	bool ending; /* no check will follow this one */
};

/* These follow a buffer's set_event in the list, for the other changes that it shows. */
enum {
	EVENTS_ADDED = 1,
	EVENTS_UNLOADED
};

void watch_destroy(struct watch *watch)
{
	if (!watch)
		return;
	vec_for_each(setting, &watch->settings) {
		free(setting->path);
		free(setting->value);
	}
	vec_deinit(&watch->settings);
	vec_deinit(&watch->changes);
	names_free(&watch->added_events);
	close_at_exit(&watch->notes_fd);
	free(watch);
}
DEFINE_CLEANUP(struct watch *, watch_destroy)

static struct tcmd_error *add_setting(struct watch *watch, const struct target *target,
				      const char *path, enum dat_change_kind kind,
				      enum method method)
{
	struct setting *setting = vec_add(&watch->settings);
	cleanup_buf struct buf full_path = {};
	char instance[NAME_MAX + 1];

	if (!setting || !(setting->path = strdup(path)))
		return error_nomem();
	ftrace_instance_of(path, instance);
	setting->file = setting->path + strlen(instance_path(instance, "%s", ""));
	setting->target = target;
	setting->kind = kind;
	setting->method = method;
	setting->note = -1;
	if (method == NOT_CHECKED)
		return NULL;
	buf_printf(&full_path, "%s/%s", ftrace_dir(), path);
	setting->note = inotify_add_watch(
		watch->notes_fd, buf_str(&full_path),
		str_equal(setting->file, "trace_pipe") ? IN_ACCESS : IN_MODIFY | IN_CLOSE_WRITE);
	if (kind == DAT_CHANGE_OFF)
		return (setting->value = strdup("1")) ? NULL : error_nomem();
	return method == NEVER_READ ? NULL : ftrace_read_value(path, &setting->value);
}

static struct tcmd_error *add_files(struct watch *watch, const struct target *target,
				    const char *instance, const char *files,
				    enum dat_change_kind kind, enum method method)
{
	cleanup_names struct names names = {};

	TRY(names_split(&names, files, " "));
	names_each(name, &names)
		if (ftrace_exists(instance_path(instance, "%s", name)))
			TRY(add_setting(watch, target, instance_path(instance, "%s", name), kind,
					method));
	return NULL;
}

static struct tcmd_error *add_target(struct watch *watch, const struct target *target)
{
	const char *instance = target->instance, *events = instance_path(instance, "set_event");

	TRY(add_setting(watch, target, instance_path(instance, "tracing_on"), DAT_CHANGE_OFF,
			READ_ALWAYS));
	TRY(add_setting(watch, target, events, DAT_CHANGE_SETTING, READ_ALWAYS));
	TRY(add_setting(watch, target, events, DAT_CHANGE_EVENTS_ADDED, NOT_CHECKED));
	TRY(add_setting(watch, target, events, DAT_CHANGE_EMPTIED, NOT_CHECKED));
	TRY(add_files(watch, target, instance, "trace trace_pipe", DAT_CHANGE_EMPTIED, NEVER_READ));
	TRY(add_files(watch, target, instance, "current_tracer trace_clock tracing_cpumask",
		      DAT_CHANGE_SETTING, READ_ALWAYS));
	TRY(add_files(watch, target, instance, "set_event_pid set_event_notrace_pid",
		      DAT_CHANGE_SETTING, READ_IF_WRITTEN));
	if (!str_equal(target->tracer, "nop"))
		TRY(add_files(watch, target, instance,
			      "set_ftrace_pid set_ftrace_notrace_pid set_ftrace_filter "
			      "set_ftrace_notrace",
			      DAT_CHANGE_SETTING, READ_IF_WRITTEN));
	if (str_equal(target->tracer, "function_graph"))
		TRY(add_files(watch, target, "",
			      "set_graph_function set_graph_notrace max_graph_depth",
			      DAT_CHANGE_SETTING, READ_IF_WRITTEN));
	if (target->enabled.count <= MAX_WATCHED_FILTERS)
		names_each(event, &target->enabled)
			if (!strstr(event, MODULE_INFIX))
				TRY(add_setting(watch, target,
						event_path(instance, event, "filter"),
						DAT_CHANGE_SETTING, READ_IF_WRITTEN));
	return NULL;
}

struct tcmd_error *watch_create(const struct session *session, struct watch **ret)
{
	cleanup_with(watch_destroy) struct watch *watch = calloc(1, sizeof(*watch));

	if (!watch)
		return error_nomem();
	watch->session = session;
	watch->notes_fd = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
	vec_for_each(target, &session->targets) {
		size_t first = watch->settings.count;
		uint64_t now_ts;

		TRY(add_target(watch, target));
		TRY(ftrace_read_clock(target->instance, &now_ts));
		for (size_t i = first; i < watch->settings.count; i++)
			watch->settings.items[i].checked_ts = now_ts;
	}
	*ret = take_ptr(watch);
	return NULL;
}

static void read_notes(struct watch *watch)
{
	/* Notes on files bear no names, so all are of one size. */
	for (struct inotify_event note; read(watch->notes_fd, &note, sizeof(note)) > 0;) {
		vec_for_each(setting, &watch->settings) {
			if (setting->note < 0 || setting->note != note.wd || note.mask & IN_IGNORED)
				continue;
			setting->mid_write = note.mask & IN_MODIFY;
			setting->writes += !setting->mid_write;
		}
	}
}

static const char *explain(const struct dat_change *change)
{
	switch (change->kind) {
	case DAT_CHANGE_OFF:
		return "tracing was turned off";
	case DAT_CHANGE_EMPTIED:
		if (str_equal(change->file, "set_event"))
			return "a module with traced events was unloaded, which empties the buffer";
		return "someone else took events out of the buffer";
	case DAT_CHANGE_EVENTS_ADDED:
		return "someone else enabled more events";
	default:
		if (str_equal(change->file, "set_event"))
			return "someone else disabled events";
		return "someone else changed a setting";
	}
}

static void describe(const struct dat_change *change, const struct target *target, struct buf *text)
{
	const struct dat_clock clock = { .in_seconds = dat_clock_name_in_seconds(target->clock) ||
						       str_equal(target->clock, "boot") };

	buf_printf(text, "%s (%s%s%s) between %s and %s", explain(change), change->buffer,
		   *change->buffer ? ": " : "", change->file,
		   dat_clock_format(&clock, change->from_ts).text,
		   dat_clock_format(&clock, change->seen_ts).text);
	if (change->until_ts != DAT_TO_THE_END && change->until_ts != change->seen_ts)
		buf_printf(text, ", until %s", dat_clock_format(&clock, change->until_ts).text);
}

static bool turns_itself_off(const struct target *target)
{
	vec_for_each(trigger, &target->triggers)
		if (str_has_prefix(trigger->text, "traceoff"))
			return true;
	names_each(filter, &target->functions)
		if (strstr(filter, ":traceoff"))
			return true;
	return false;
}

static void tell(const struct watch *watch, struct setting *setting,
		 const struct dat_change *change)
{
	bool asked_for = change->kind == DAT_CHANGE_OFF && turns_itself_off(setting->target);
	cleanup_buf struct buf text = {};

	if (setting->told)
		return;
	setting->told = true;
	describe(change, setting->target, &text);
	observer_notice(watch->session->opts.observer,
			asked_for ? TCMD_NOTICE_INFO : TCMD_NOTICE_WARNING, "%s%s", buf_str(&text),
			dat_change_hides_events(change) ? ", so events may be missing" : "");
}

/* @differed: it is as it should be, but was not at some time since its last check. */
static struct tcmd_error *conclude(struct watch *watch, struct setting *setting, bool differs,
				   bool differed)
{
	uint64_t now_ts;

	if (setting->change ? differs : !differs && !differed)
		return NULL;
	TRY(ftrace_read_clock(setting->target->instance, &now_ts));
	if (!setting->change) {
		const struct dat_change change = {
			setting->kind,	setting->checked_ts,	     now_ts,
			DAT_TO_THE_END, setting->target->shown.name, setting->file
		};

		if (!vec_push(&watch->changes, change))
			return error_nomem();
		setting->change = watch->changes.count;
		watch->unsaved = true;
		tell(watch, setting, &change);
	}
	if (!differs && watch->changes.count < MAX_CHANGES) {
		watch->changes.items[setting->change - 1].until_ts = now_ts;
		setting->change = 0;
		watch->unsaved = true;
	}
	return NULL;
}

/* @events is a buffer's set_event, and @text what that has now. */
static struct tcmd_error *compare_events(struct watch *watch, struct setting *events,
					 const char *text, bool rewritten)
{
	cleanup_names struct names right = {}, now = {}, remaining = {};
	bool disabled = false, added = false, unloaded = false;

	if (!str_equal(text, events->value)) {
		TRY(names_split(&right, events->value, "\n"));
		TRY(names_split(&now, text, "\n"));
		names_sort(&right);
		names_sort(&now);
	}
	/* A line that waits for a module names no event. */
	names_each(event, &now) {
		if (strstr(event, MODULE_INFIX) || names_has_sorted(&right, event))
			continue;
		added = true;
		TRY(names_add(&watch->added_events, event));
	}
	names_each(event, &right) {
		bool off = !strstr(event, MODULE_INFIX) && !names_has_sorted(&now, event);
		bool gone = off && !ftrace_exists(event_path("", event, "format"));

		disabled |= off && !gone;
		unloaded |= gone;
		if (!gone)
			TRY(names_add(&remaining, event));
	}
	if (unloaded) {
		char *value = names_join(&remaining, "\n");

		if (!value)
			return error_nomem();
		free(events->value);
		events->value = value;
	}
	TRY(conclude(watch, events, disabled, rewritten && !added));
	TRY(conclude(watch, events + EVENTS_ADDED, added, false));
	return conclude(watch, events + EVENTS_UNLOADED, false, unloaded);
}

static struct tcmd_error *compare(struct watch *watch, struct setting *setting)
{
	bool written = setting->writes || setting->mid_write;
	/*
	 * One write that leaves the value as it was changed nothing. More may have, for a while, and
	 * those to a file that stays open cannot be counted.
	 */
	bool rewritten =
		setting->writes > 1 || (setting->mid_write && (setting->deferred || watch->ending));
	cleanup_free char *value = NULL;

	setting->deferred = setting->mid_write && !rewritten && setting->method != NEVER_READ;
	if (!setting->deferred) {
		setting->writes = 0;
		setting->mid_write = false;
	}
	if (setting->method == NEVER_READ)
		return conclude(watch, setting, false, written);
	if (setting->method == NOT_CHECKED || (setting->method == READ_IF_WRITTEN && !written))
		return NULL;

	cleanup_error struct tcmd_error *gone = ftrace_read_value(setting->path, &value);

	if (!gone && str_equal(setting->file, "set_event"))
		return compare_events(watch, setting, value, rewritten);
	return conclude(watch, setting, gone || !str_equal(value, setting->value), rewritten);
}

static bool is_chosen(const struct setting *setting, const struct target *target, bool switches,
		      bool others)
{
	return setting->target == target && (setting->kind == DAT_CHANGE_OFF ? switches : others);
}

static struct tcmd_error *check_target(struct watch *watch, const struct target *target,
				       bool switches, bool others)
{
	uint64_t before_ts;
	cleanup_error struct tcmd_error *err = ftrace_read_clock(target->instance, &before_ts);

	/* The buffer is gone, which only one that has no reader can be. */
	if (err)
		return NULL;
	read_notes(watch);
	vec_for_each(setting, &watch->settings)
		if (is_chosen(setting, target, switches, others))
			TRY(compare(watch, setting));
	vec_for_each(setting, &watch->settings)
		if (is_chosen(setting, target, switches, others) && !setting->deferred)
			setting->checked_ts = before_ts;
	return NULL;
}

static struct tcmd_error *check(struct watch *watch, bool switches, bool others)
{
	vec_for_each(target, &watch->session->targets)
		TRY(check_target(watch, target, switches, others));
	return NULL;
}

void watch_forget_writes(struct watch *watch)
{
	read_notes(watch);
	vec_for_each(setting, &watch->settings) {
		setting->writes = 0;
		setting->mid_write = false;
	}
}

struct tcmd_error *watch_accept_pids(struct watch *watch, const struct target *target)
{
	read_notes(watch);
	vec_for_each(setting, &watch->settings) {
		char *value;

		if (setting->target != target || !(str_equal(setting->file, "set_event_pid") ||
						   str_equal(setting->file, "set_ftrace_pid")))
			continue;
		TRY(ftrace_read_value(setting->path, &value));
		free(setting->value);
		setting->value = value;
		setting->writes = 0;
		setting->mid_write = false;
	}
	return NULL;
}

struct tcmd_error *watch_check(struct watch *watch)
{
	uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);

	if (watch->ending || now_ns < watch->due_ns)
		return NULL;
	watch->due_ns = now_ns + CHECK_INTERVAL_NS;
	return check(watch, true, true);
}

struct tcmd_error *watch_check_switches(struct watch *watch)
{
	watch->ending = true;
	return check(watch, true, false);
}

struct tcmd_error *watch_finish(struct watch *watch)
{
	struct tcmd_error *err = check(watch, false, true);

	/* The kernel frees these in the background, which closing the queue would have to await. */
	vec_for_each(setting, &watch->settings)
		if (setting->note >= 0)
			inotify_rm_watch(watch->notes_fd, setting->note);
	return err;
}

struct tcmd_error *watch_save(struct watch *watch, struct dat_meta *meta,
			      struct names *added_events, bool *changed)
{
	cleanup_buf struct buf blob = {};

	TRY(names_add_all(added_events, &watch->added_events));
	names_free(&watch->added_events);
	if (!watch->unsaved)
		return NULL;
	vec_for_each(change, &watch->changes)
		dat_change_encode(change, &blob);
	TRY(buf_error(&blob) ?: dat_meta_set_blob(meta, DAT_CHANGES_TAG, blob.data, blob.len));
	watch->unsaved = false;
	*changed = true;
	return NULL;
}

void watch_describe(const struct watch *watch, struct buf *text)
{
	vec_for_each(target, &watch->session->targets) {
		vec_for_each(change, &watch->changes) {
			if (!str_equal(change->buffer, target->shown.name))
				continue;
			buf_add_str(text, text->len ? "" : "\nChanges to tracing:\n");
			describe(change, target, text);
			buf_add_char(text, '\n');
		}
	}
}
