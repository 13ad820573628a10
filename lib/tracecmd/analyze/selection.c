// SPDX-License-Identifier: MIT
#include "analyze/selection.h"

#include <ctype.h>
#include <stdio.h>

#include "analyze/humanize.h"
#include "base/list.h"
#include "cursor/cursor.h"
#include "private/parse.h"

enum verdict {
	UNJUDGED,
	CHOSEN,
	NOT_CHOSEN,
};

static bool is_listed(char *list, const struct model *model, const struct task *task)
{
	const char *reported = model_report_name(model, task);
	char number[16];

	snprintf(number, sizeof(number), "%d", task->pid);
	for (char *item; (item = list_next(&list, ",\n"));) {
		if (str_equal(item, number) ||
		    str_equal(item, humanize_task(reported, task->pid).text))
			return true;

		/* A number is nearly always a pid, and so not worth a search for names. */
		const char *name =
			item[strspn(item, "0123456789")] ? model_last_name(model, task) : reported;

		if (str_is_item(name, item) || str_equal(item, humanize_task(name, task->pid).text))
			return true;
	}
	return false;
}

bool task_choice_judge(struct task_choice *choice, struct model *model, const struct task *task)
{
	uint64_t *verdict = slab_reach(&choice->verdicts, task->id);

	if (verdict && *verdict != UNJUDGED)
		return *verdict == CHOSEN;

	cleanup_free char *list = strdup(choice->list);

	if (!verdict || !list) {
		model_fail(model);
		return false;
	}
	*verdict = is_listed(list, model, task) ? CHOSEN : NOT_CHOSEN;
	return *verdict == CHOSEN;
}

/* A pid, or NAME-PID as an answer writes it. */
static bool has_pid(const char *item)
{
	const char *dash = strrchr(item, '-');

	return isdigit((unsigned char)(dash ? dash[1] : *item));
}

struct tcmd_error *task_choice_check(const char *list, struct tcmd_cursor *cursor,
				     struct tcmd_cursor *other)
{
	cleanup_free char *copy = strdup(list ?: "");

	if (!copy)
		return error_nomem();
	for (char *rest = copy, *item; (item = list_next(&rest, ",\n"));) {
		struct tcmd_nearest nearest = { .wanted = item };

		if (!has_pid(item) && !cursor->feed &&
		    !selection_knows_name(&cursor->selection, &nearest) &&
		    !(other && selection_knows_name(&other->selection, &nearest)))
			return tasks_refuse_name(&nearest);
	}
	return NULL;
}

void add_shell_word(struct buf *out, const char *word)
{
	static const char plain[] = IDENTIFIER_CHARACTERS "-+./:,";

	if (!word[strspn(word, plain)])
		return buf_add_str(out, word);
	buf_add_char(out, '\'');
	for (; *word; word++)
		*word == '\'' ? buf_add_str(out, "'\\''") : buf_add_char(out, *word);
	buf_add_char(out, '\'');
}

void add_report_selection(struct buf *out, bool is_ns, struct window window, const uint32_t *cpus,
			  size_t cpu_count)
{
	for (size_t i = 0; i < cpu_count; i++) {
		size_t first = 0;

		while (cpus[first] != cpus[i])
			first++;
		if (first == i)
			buf_printf(out, "%s%u", i ? "," : " --cpu ", cpus[i]);
	}
	buf_printf(out, " --from %s --to %s", humanize_time(window.from_ts, is_ns).text,
		   humanize_time(window.to_ts, is_ns).text);
}

/* Times name the same moment only under the same corrections. */
static void add_input(struct buf *out, const struct tcmd_reader *reader)
{
	const struct tcmd_reader_opts *opts = &reader->opts;

	buf_add_str(out, " -i ");
	add_shell_word(out, tcmd_reader_path(reader));
	if (opts->ts_offset)
		buf_printf(out, " --ts-offset %" PRId64, opts->ts_offset);
	if (opts->ts_hz)
		buf_printf(out, " --ts2secs %" PRIu64, opts->ts_hz);
	buf_add_str(out, opts->no_date ? " --nodate" : "");
	buf_add_str(out, opts->raw_ts ? " --raw-ts" : "");
}

static bool holds(const struct model *model, const struct tcmd_reader *reader,
		  const struct machine *machine)
{
	for (size_t i = 0; i < reader->meta->buffer_count; i++) {
		if (model_machine_of(model, &reader->buffers[i]) == machine)
			return true;
	}
	return false;
}

static bool touches(struct tcmd_reader *reader, struct window window)
{
	uint64_t first_ts, last_ts;
	cleanup_error struct tcmd_error *err = tcmd_reader_time_range(reader, &first_ts, &last_ts);

	return err || (first_ts <= window.to_ts && last_ts >= window.from_ts);
}

void add_report_command(struct buf *out, const struct model *model, struct tcmd_cursor *cursor,
			const struct machine *machine, struct window window, const uint32_t *cpus,
			size_t cpu_count)
{
	bool is_ns = tcmd_reader_ts_is_ns(machine->reader);

	buf_add_str(out, "trace-cmd report");
	for (size_t i = 0; i < cursor->reader_count; i++) {
		struct tcmd_reader *reader = cursor->readers[i];

		if (holds(model, reader, machine) &&
		    (cursor->reader_count == 1 || touches(reader, window)))
			add_input(out, reader);
	}
	add_report_selection(out, is_ns, window, cpus, cpu_count);
}
