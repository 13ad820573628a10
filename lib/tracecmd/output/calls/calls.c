// SPDX-License-Identifier: MIT
#include "output/calls/calls.h"

#include <errno.h>
#include <inttypes.h>

#include "base/digits.h"
#include "base/io.h"
#include "base/vec.h"
#include "cursor/calendar.h"
#include "cursor/cursor.h"
#include "output/calls/arguments.h"
#include "output/csv_cell.h"
#include "output/json.h"
#include "output/report/terminal.h"
#include "private/cursor.h"

#define WRITE_BYTES (128 * KIB)
#define TASK_COLUMNS 16
#define CSV_HEADER "ts,duration,cpu,pid,comm,call,arguments,result,errno,ending\n"

struct calls {
	const struct tcmd_report_opts *opts;
	struct tcmd_cursor *cursor;
	struct model *model;
	struct call_decoder decoder;
	struct map data; /* by task */
	struct json_encoder *notices;
	struct buf out, arguments, json, cell;
	int fd;
	struct tcmd_error *write_error;
	struct calendar calendar;
	uint64_t ts_base;
	bool needs_ts_base;
	bool has_calls, has_data;
};

/* All that a line says, in any format. */
struct call_line {
	const struct span *span;
	const char *name, *comm;
	uint64_t ts;
	bool returns_address;
	const char *error; /* the name of its errno, or NULL */
	const char *ending;
};

static const char *const ending_words[] = {
	[ENDING_SEEN] = "start not recorded", [ENDING_TRACE] = "unfinished",
	[ENDING_GAP] = "end may be lost",     [ENDING_MISSING] = "end not recorded",
	[ENDING_DEATH] = "no return",
};

static void flush(struct calls *calls, size_t least_bytes)
{
	if (calls->out.len < least_bytes && !calls->out.failed)
		return;
	if (!calls->write_error)
		calls->write_error =
			buf_error(&calls->out) ?:
				io_write(calls->fd, calls->out.data, calls->out.len, "the report");
	calls->out.len = 0;
}

static void add_seconds(struct buf *out, uint64_t ns, bool exactly, unsigned int columns)
{
	char *at = buf_reserve(out, 2 * DIGITS_ROOM);

	if (!at)
		return;
	ns += exactly ? 0 : NS_PER_US / 2;
	at = digits_pad(at, digits_unsigned(at, ns / NS_PER_S), columns, ' ');
	*at++ = '.';
	at = digits_fixed(at, ns % NS_PER_S / NS_PER_US, 6);
	buf_commit(out, exactly ? digits_fixed(at, ns % NS_PER_US, 3) : at);
}

static void add_time(struct calls *calls, const struct call_line *line, uint64_t time,
		     unsigned int columns)
{
	if (tcmd_reader_ts_is_ns(line->span->task->machine->reader))
		add_seconds(&calls->out, time, calls->opts->nanoseconds, columns);
	else
		buf_printf(&calls->out, "%*" PRIu64, columns ? 12 : 0, time);
}

/* Whatever the output, a name in the trace must not make lines of its own. */
static void escape(struct calls *calls, size_t start, const char *colour)
{
	terminal_escape(&calls->out, start, calls->opts->colour ? colour : NULL, false);
}

static void add_head(struct calls *calls, const struct call_line *line)
{
	const struct span *span = line->span;
	struct buf *out = &calls->out;
	size_t start = out->len, length = strlen(line->comm);
	char date[CALENDAR_BYTES];

	if (model_machine(calls->model, 1))
		buf_printf(out, "%s: ", span->task->machine->name);
	buf_fill(out, ' ', TASK_COLUMNS - MIN(length, TASK_COLUMNS));
	buf_add(out, line->comm, length);
	buf_printf(out, "-%-5d [%03u]", span->task->pid, span->cpu);
	escape(calls, start, COLOUR_TASK);
	buf_add_char(out, ' ');
	start = out->len;
	if (calls->calendar.is_on)
		buf_add(out, date,
			(size_t)(calendar_put(&calls->calendar, date, line->ts,
					      calls->opts->nanoseconds) -
				 date));
	else
		add_time(calls, line, line->ts, 5);
	buf_add_char(out, ':');
	if (calls->opts->colour)
		escape(calls, start, COLOUR_TIME);
	buf_add_char(out, ' ');
}

static void add_result(const struct call_line *line, struct buf *out)
{
	const struct span *span = line->span;
	bool is_narrow = span->is_compat || span->event->catalog->long_bytes == 4;

	if (line->returns_address && !line->error)
		buf_printf(out, "%#" PRIx64,
			   is_narrow ? (uint32_t)span->result : (uint64_t)span->result);
	else
		buf_printf(out, "%" PRId64, span->result);
}

static void add_text(struct calls *calls, const struct call_line *line)
{
	const struct span *span = line->span;
	struct buf *out = &calls->out;

	add_head(calls, line);

	size_t start = out->len;

	buf_add_str(out, line->name);
	escape(calls, start, COLOUR_EVENT);
	buf_add_char(out, '(');
	start = out->len;
	buf_add(out, calls->arguments.data, calls->arguments.len);
	escape(calls, start, NULL);
	buf_add_str(out, ") = ");
	start = out->len;
	if (span->has_result)
		add_result(line, out);
	else
		buf_add_char(out, '?');
	if (line->error) {
		buf_add_char(out, ' ');
		buf_add_str(out, line->error);
		escape(calls, start, COLOUR_WARNING);
	}
	buf_add_str(out, " <");
	if (span_is_whole(span))
		add_time(calls, line, interval_length(&span->interval), 0);
	else
		buf_add_str(out, ending_words[span->interval.ending]);
	buf_add_str(out, ">\n");
}

static void add_known(struct buf *out, bool is_known, int64_t value, const char *otherwise)
{
	if (is_known)
		buf_printf(out, "%" PRId64, value);
	else
		buf_add_str(out, otherwise);
}

static void add_json(struct calls *calls, const struct call_line *line)
{
	const struct span *span = line->span;
	struct buf *out = &calls->out;

	buf_add_str(out, "{\"v\":1,\"ts\":");
	add_known(out, span->has_start, (int64_t)line->ts, "null");
	buf_add_str(out, ",\"end_ts\":");
	add_known(out, span->interval.ending == ENDING_SEEN,
		  (int64_t)(line->ts + interval_length(&span->interval)), "null");
	buf_add_str(out, ",\"duration\":");
	add_known(out, span_is_whole(span), (int64_t)interval_length(&span->interval), "null");
	buf_printf(out, ",\"cpu\":%u,\"pid\":%d,\"comm\":", span->cpu, span->task->pid);
	quote_json_str(out, line->comm);
	if (model_machine(calls->model, 1)) {
		buf_add_str(out, ",\"machine\":");
		quote_json_str(out, span->task->machine->name);
	}
	buf_add_str(out, ",\"call\":");
	quote_json_str(out, line->name);
	buf_add_str(out, ",\"args\":");
	buf_add(out, calls->json.data, calls->json.len);
	buf_add_str(out, ",\"arguments\":");
	quote_json(out, buf_str(&calls->arguments), calls->arguments.len);
	buf_add_str(out, ",\"result\":");
	add_known(out, span->has_result, span->result, "null");
	buf_printf(out, line->error ? ",\"errno\":\"%s\"" : ",\"errno\":%s", line->error ?: "null");
	buf_printf(out, ",\"ending\":\"%s\"}\n", line->ending);
}

static void add_cell(struct calls *calls, const char *text)
{
	csv_add_text(&calls->cell, text, strlen(text));
	csv_flush_cell(&calls->cell, &calls->out);
	buf_add_char(&calls->out, ',');
}

static void add_csv(struct calls *calls, const struct call_line *line)
{
	const struct span *span = line->span;
	struct buf *out = &calls->out;

	add_known(out, span->has_start, (int64_t)line->ts, "");
	buf_add_char(out, ',');
	add_known(out, span_is_whole(span), (int64_t)interval_length(&span->interval), "");
	buf_printf(out, ",%u,%d,", span->cpu, span->task->pid);
	add_cell(calls, line->comm);
	add_cell(calls, line->name);
	add_cell(calls, buf_str(&calls->arguments));
	add_known(out, span->has_result, span->result, "");
	buf_printf(out, ",%s,%s\n", line->error ?: "", line->ending);
}

static bool is_fork(const char *name)
{
	return str_equal(name, "clone") || str_equal(name, "clone3") || str_equal(name, "fork") ||
	       str_equal(name, "vfork");
}

/* Beyond the first few, errno values differ between architectures that we do not know. */
static const char *error_of(const struct span *span)
{
	if (!span->has_result || span->result >= 0 ||
	    (span->result < -ERANGE && span->result > -FLAG_NAMES_FIRST_KERNEL_ERRNO &&
	     catalog_arch(span->event->catalog) == ARCH_UNKNOWN))
		return NULL;
	return flag_names_errno(-(uint64_t)span->result);
}

static uint64_t shown_ts(struct calls *calls, uint64_t ts)
{
	return ts - MIN(ts, calls->ts_base);
}

static void add_call(struct calls *calls, const struct span *span)
{
	struct call call = { span, model_span_name(calls->model, span),
			     call_data_of(&calls->data, span->task) };
	const struct syscall_signature *signature = call_signature(&calls->decoder, &call);
	enum tcmd_report_format format = calls->opts->format;

	/* A child returns from its parent's call. */
	if (!signature || (!span->has_start && !span->result && is_fork(signature->name)))
		return;

	struct call_line line = {
		.span = span,
		.name = signature->name,
		.comm = (span->first ?: span->last)->comm,
		.ts = shown_ts(calls, span->interval.start_ts),
		.returns_address = signature->returns_address,
		.error = error_of(span),
		.ending = ending_names[span->interval.ending],
	};

	calls->arguments.len = calls->json.len = 0;
	call_print_arguments(&calls->decoder, &call, &calls->arguments,
			     format == TCMD_REPORT_JSON ? &calls->json : NULL);
	calls->out.failed |= calls->arguments.failed || calls->json.failed || calls->decoder.failed;
	if (format == TCMD_REPORT_TEXT)
		add_text(calls, &line);
	else if (format == TCMD_REPORT_JSON)
		add_json(calls, &line);
	else
		add_csv(calls, &line);
	flush(calls, WRITE_BYTES);
}

static bool is_shown(const struct span *span)
{
	return span->interval.is_wanted && span->interval.passes && (span->first || span->last);
}

/* An exit is shown at once, since the model may hear of its task's death only much later. */
static void *begin_span(void *context, const struct span *span)
{
	struct calls *calls = context;

	calls->has_calls = true;
	call_data_begin(&calls->data, span);

	const char *name = model_span_name(calls->model, span);

	if (!str_equal(name, "exit") && !str_equal(name, "exit_group"))
		return NULL;

	struct span ended = *span;

	ended.interval.ending = ENDING_DEATH;
	if (is_shown(span))
		add_call(calls, &ended);
	return calls;
}

static void end_span(void *context, const struct span *span)
{
	struct calls *calls = context;

	if (span->kind != SPAN_SYSCALL)
		return;
	calls->has_calls = true;
	if (!span->cookie && is_shown(span))
		add_call(calls, span);
	call_data_forget(&calls->data, span->task, span->interval.ending != ENDING_MISSING);
}

static void end_task(void *context, const struct task *task)
{
	struct calls *calls = context;

	call_data_forget(&calls->data, task, true);
}

static void add_notice(struct calls *calls, const struct tcmd_record *record)
{
	struct tcmd_record shown = *record;
	struct buf *out = &calls->out;
	size_t start = out->len;

	shown.ts = shown_ts(calls, record->ts);
	if (calls->opts->format == TCMD_REPORT_JSON) {
		json_encode(calls->notices, &shown, out);
	} else if (calls->opts->format == TCMD_REPORT_CSV) {
		buf_printf(out, "%" PRIu64 ",,%u,,,%s,,", shown.ts, record->cpu,
			   json_notice_name(record));
		add_known(out, record->lost > 0, record->lost, "");
		buf_add_str(out, ",,\n");
	} else {
		buf_printf(out, "CPU:%u [", record->cpu);
		if (record->lost > 0)
			buf_printf(out, "%" PRId64 " ", record->lost);
		buf_add_str(out, record->kind == TCMD_RECORD_LOSS ? "EVENTS DROPPED]" :
								    "EVENTS DAMAGED]");
		escape(calls, start, COLOUR_WARNING);
		buf_add_char(out, '\n');
	}
}

static struct tcmd_error *read_all(struct calls *calls)
{
	for (;;) {
		if (calls->cursor->feed && !tcmd_cursor_wait(calls->cursor, 0))
			flush(calls, 1);
		if (calls->write_error)
			return take_ptr(calls->write_error);

		const struct model_event *event = model_next(calls->model);

		if (!event)
			break;
		if (calls->needs_ts_base)
			calls->ts_base = event->record->ts;
		calls->needs_ts_base = false;
		if (event->role == EVENT_ROLE_SYSCALL_DATA && event->task) {
			calls->has_data = true;
			call_data_keep(&calls->data, calls->model, event);
		} else if (event->record->kind != TCMD_RECORD_EVENT && event->is_wanted) {
			add_notice(calls, event->record);
		}
	}
	flush(calls, 1);
	return model_error(calls->model) ?: take_ptr(calls->write_error);
}

static struct tcmd_error *run(struct calls *calls)
{
	const struct tcmd_report_opts *opts = calls->opts;
	struct tcmd_cursor *cursor = calls->cursor;
	struct model_opts model_opts = {
		{ calls, .span = end_span, .span_begins = begin_span,
		  .begun_spans = SPAN_BIT(SPAN_SYSCALL), .task_ends = end_task },
		.spans = SPAN_BIT(SPAN_SYSCALL),
		.kept_spans = SPAN_BIT(SPAN_SYSCALL),
	};

	if (opts->fields)
		return error_new(INVALID, "a report of calls has no choice of fields");
	if (opts->calendar)
		TRY(calendar_open(cursor, &calls->calendar));
	calls->needs_ts_base = opts->align_ts && !cursor->readers[0]->file;
	if (opts->align_ts)
		TRY(readers_edge(cursor->readers, cursor->reader_count, READER_FIRST,
				 &calls->ts_base));
	if (opts->format == TCMD_REPORT_CSV && !opts->no_header)
		buf_add_str(&calls->out, CSV_HEADER);
	TRY(json_encoder_create(NULL, &calls->notices));
	TRY(model_create(cursor, &model_opts, &calls->model));
	TRY(read_all(calls));
	if (!calls->has_calls)
		notice_warning(opts->observer, "the trace has no system calls; record them with "
					       "--probe syscall:%%file, %%net, %%process or %%all");
	else if (calls->decoder.lacked_paths && !calls->has_data)
		notice_warning(opts->observer,
			       "some paths are not in the trace, and show as addresses; "
			       "--probe syscall:%%file records them");
	return NULL;
}

struct tcmd_error *calls_report(struct tcmd_cursor *cursor, const struct tcmd_report_opts *opts,
				int fd)
{
	struct calls calls = { opts, cursor, .fd = fd };
	struct tcmd_error *err = run(&calls);

	model_destroy(calls.model);
	call_data_deinit(&calls.data);
	call_decoder_deinit(&calls.decoder);
	if (calls.notices)
		json_encoder_destroy(calls.notices);
	tcmd_error_destroy(calls.write_error);
	buf_deinit(&calls.out);
	buf_deinit(&calls.arguments);
	buf_deinit(&calls.json);
	buf_deinit(&calls.cell);
	return err;
}
