// SPDX-License-Identifier: MIT
#include "tracefs/change.h"

#include <ctype.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>

struct tcmd_error *change_remember(struct journal *journal, const char *path)
{
	cleanup_free char *now = NULL;

	if (!journal)
		return NULL;
	TRY(ftrace_read_value(path, &now));
	/* After a refusal, a filter file shows the error and filters nothing. */
	return journal_add(
		journal,
		&(struct undo_step){ UNDO_VALUE, path, strstr(now, "\nparse_error:") ? "0" : now });
}

struct tcmd_error *change_value(struct journal *journal, const char *path, const char *value)
{
	if (ftrace_value_is(path, value))
		return NULL;
	TRY(change_remember(journal, path));
	return ftrace_write(path, value);
}

struct tcmd_error *change_number(struct journal *journal, const char *path, uint64_t value)
{
	char text[24];

	snprintf(text, sizeof(text), "%" PRIu64, value);
	return change_value(journal, path, text);
}

struct tcmd_error *change_optional(struct journal *journal, const char *path, const char *value)
{
	return ftrace_exists(path) ? change_value(journal, path, value) : NULL;
}

static struct tcmd_error *journal_lines(struct journal *journal, enum undo_op op, const char *path,
					const struct names *lines, bool transient)
{
	cleanup_free char *text = names_join(lines, "\n");

	if (!text)
		return error_nomem();
	return journal_add(journal, &(struct undo_step){ op, path, text, transient });
}

bool change_is_function_trigger(const char *filter)
{
	const char *colon = strchr(filter, ':');

	return colon && !str_has_prefix(colon, ":mod:");
}

/* The kernel takes a module name that starts with a digit for an index, so make it a glob. */
static struct tcmd_error *add_module_filter(struct names *lines, const char *function,
					    size_t length, const char *module)
{
	int module_length = (int)strcspn(module, "]");

	if (!isdigit((unsigned char)*module))
		return names_addf(lines, "%.*s:mod:%.*s", (int)length, function, module_length,
				  module);
	return names_addf(lines, "%.*s:mod:[%c]%.*s", (int)length, function, *module,
			  module_length - 1, module + 1);
}

struct tcmd_error *change_add_function(const char *path, const char *filter)
{
	const char *module = strstr(filter, ":mod:");
	cleanup_names struct names lines = {};

	if (!module || strchr(module, ']'))
		return ftrace_append(path, filter);
	TRY(add_module_filter(&lines, filter, (size_t)(module - filter), module + strlen(":mod:")));
	return ftrace_write_lines(path, O_APPEND, &lines);
}

struct tcmd_error *change_remember_list(struct journal *journal, const char *path, bool transient)
{
	cleanup_names struct names shown = {}, lines = {};

	TRY(ftrace_read_lines(path, &shown));
	names_each(line, &shown) {
		const char *module = strstr(line, " [");

		/* Function triggers outlast the emptying of the list. */
		if (change_is_function_trigger(line))
			continue;
		if (module)
			TRY(add_module_filter(&lines, line, (size_t)(module - line), module + 2));
		else
			TRY(names_add(&lines, line));
	}
	return journal_lines(journal, UNDO_LIST, path, &lines, transient);
}

struct tcmd_error *change_append(struct journal *journal, const char *path, const char *line,
				 const char *undo_line)
{
	TRY(journal_add(journal, &(struct undo_step){ UNDO_APPEND, path, undo_line }));

	struct tcmd_error *err = ftrace_append(path, line);

	/* It may have been refused as a duplicate, and the original is not ours to remove. */
	if (err)
		journal_cancel(journal);
	return err;
}

struct tcmd_error *change_buffer_size(struct journal *journal, const char *instance, uint64_t kib)
{
	const char *path = instance_path(instance, "buffer_size_kb");
	cleanup_names struct names cpus = {};

	if (!ftrace_value_is(path, "X"))
		return change_number(journal, path, kib);
	TRY(ftrace_list_dir(instance_path(instance, "per_cpu"), &cpus));
	names_each(cpu, &cpus)
		TRY(change_remember(journal,
				    instance_path(instance, "per_cpu/%s/buffer_size_kb", cpu)));
	return change_number(NULL, path, kib);
}

struct tcmd_error *change_create_instance(struct journal *journal, const char *name)
{
	TRY(journal_add(journal, &(struct undo_step){ UNDO_INSTANCE, name, "" }));

	struct tcmd_error *err = ftrace_create_instance(name);

	if (err)
		journal_cancel(journal);
	return err;
}

struct tcmd_error *change_remove_instance(const char *name)
{
	cleanup_error struct tcmd_error *err = ftrace_remove_instance(name);
	cleanup_names struct names listed = {};

	if (!err || tcmd_error_errno(err) != EBUSY)
		return take_ptr(err);
	/* A histogram with variables holds its buffer. */
	TRY(ftrace_read_lines(instance_path(name, "set_event"), &listed));
	TRY(names_add(&listed, MARKER_EVENT));
	TRY(change_clear_triggers(NULL, name, &listed, true));
	return ftrace_remove_instance(name);
}

struct tcmd_error *change_events(struct journal *journal, const char *instance,
				 const struct names *events, bool enable)
{
	const char *path = instance_path(instance, "set_event");
	cleanup_names struct names off = {}, before = {};
	bool waits = false;

	if (!events->count)
		return NULL;
	names_each(event, events) {
		TRY(names_addf(&off, "!%s", event));
		waits |= enable && strstr(event, ":mod:");
	}
	/* If the module comes and has no events, only emptying the list removes its pattern. */
	if (waits)
		TRY(change_enabled_events(instance, &before) ?:
			    journal_lines(journal, UNDO_LIST, path, &before, false));
	TRY(journal_lines(journal, UNDO_APPEND, path, enable ? &off : events, false));
	return ftrace_write_lines(path, O_APPEND, enable ? events : &off);
}

struct tcmd_error *change_enabled_events(const char *instance, struct names *events)
{
	cleanup_names struct names listed = {};

	TRY(ftrace_read_lines(instance_path(instance, "set_event"), &listed));
	names_each(event, &listed)
		if (!ftrace_value_is(event_path(instance, event, "enable"), "0*"))
			TRY(names_add(events, event));
	return NULL;
}

/* An event that @trigger switches would stay switched after the trigger had gone. */
static struct tcmd_error *remember_switched_event(struct journal *journal, const char *path,
						  const char *trigger)
{
	const char *command = strstr(trigger, "able_event:");
	char instance[NAME_MAX + 1], system[128], name[128], line[2 * 128 + 2];

	if (!journal || !command ||
	    sscanf(command, "able_event:%127[^:]:%127[^: ]", system, name) != 2)
		return NULL;
	ftrace_instance_of(path, instance);

	const char *enable = instance_path(instance, "events/%s/%s/enable", system, name);
	bool on = ftrace_value_is(enable, "1") || ftrace_value_is(enable, "1*");

	snprintf(line, sizeof(line), "%s%s:%s", on ? "" : "!", system, name);
	return journal_add(
		journal,
		&(struct undo_step){ UNDO_APPEND, instance_path(instance, "set_event"), line });
}

struct tcmd_error *change_trigger(struct journal *journal, const char *path, const char *trigger)
{
	cleanup_buf struct buf removal = {};

	if (trigger[0] == '!')
		return change_append(journal, path, trigger, trigger + 1);
	TRY(remember_switched_event(journal, path, trigger));
	buf_printf(&removal, "!%s", trigger);
	TRY(buf_error(&removal));
	return change_append(journal, path, trigger, buf_str(&removal));
}

static void erase(char *text, const char *piece, size_t kept)
{
	char *at = strstr(text, piece);

	if (at)
		memmove(at + kept, at + strlen(piece), strlen(at + strlen(piece)) + 1);
}

/* Removes a trigger as the kernel lists it, which is not quite as it takes it. */
static struct tcmd_error *remove_listed(struct journal *journal, const char *path, const char *line)
{
	cleanup_free char *removal = NULL;

	if (asprintf(&removal, "!%s", line) < 0)
		return error_nomem();
	erase(removal, " [active]", 0);
	erase(removal, " [paused]", 0);
	erase(removal, ":unlimited", 0);
	if (!str_has_prefix(line, "hist:"))
		erase(removal, ":count=", 1);
	return change_trigger(journal, path, removal);
}

struct tcmd_error *change_clear_list(struct journal *journal, const char *path)
{
	cleanup_names struct names lines = {};

	TRY(ftrace_read_lines(path, &lines));
	if (!lines.count)
		return NULL;
	names_each(line, &lines)
		if (change_is_function_trigger(line))
			TRY(remove_listed(journal, path, line));
	TRY(change_remember_list(journal, path, false));
	return ftrace_write(path, "");
}

/*
 * A filter that follows forks drops each task as it exits. After the last it lists nothing, yet
 * stays in force and lets nothing through. So an empty list is truncated too; no write could bring
 * that state back, so it is not journalled.
 */
static struct tcmd_error *clear_pid_list(struct journal *journal, const char *path)
{
	cleanup_names struct names pids = {};

	if (!ftrace_exists(path))
		return NULL;
	TRY(ftrace_read_lines(path, &pids));
	if (pids.count)
		TRY(journal_lines(journal, UNDO_LIST, path, &pids, false));
	return ftrace_write(path, "");
}

struct tcmd_error *change_clear_pids(struct journal *journal, const char *instance,
				     const char *list)
{
	struct tcmd_error *err =
		clear_pid_list(journal, instance_path(instance, "set_event_%s", list));

	return error_first(err,
			   clear_pid_list(journal, instance_path(instance, "set_ftrace_%s", list)));
}

/* Counts in @remaining the triggers that were there. Returns the first refusal. */
static struct tcmd_error *remove_triggers(struct journal *journal, const char *path,
					  bool histograms, size_t *remaining)
{
	cleanup_names struct names lines = {};
	struct tcmd_error *err = NULL;

	TRY(ftrace_read_lines(path, &lines));
	names_each(line, &lines) {
		if (!histograms && str_has_prefix(line, "hist:"))
			continue;
		err = error_first(err, remove_listed(journal, path, line));
		(*remaining)++;
	}
	return err;
}

struct tcmd_error *change_clear_triggers(struct journal *journal, const char *instance,
					 const struct names *events, bool histograms)
{
	/* A histogram cannot go while another uses its variables, so sweep until nothing moves. */
	for (size_t before = SIZE_MAX;;) {
		cleanup_error struct tcmd_error *err = NULL;
		size_t found = 0;

		names_each(event, events)
			err = error_first(err,
					  remove_triggers(journal,
							  event_path(instance, event, "trigger"),
							  histograms, &found));
		if (!found || found >= before)
			return take_ptr(err);
		before = found;
	}
}
