// SPDX-License-Identifier: MIT
/*
 * libtracefs turns a statement into shell commands, and we take the lines out of
 * those. Its parser has global state and can crash on odd statements, so it runs
 * in a child. Its onmax, onchange and save actions are faulty, so we write those.
 */
#include "tracefs/sql.h"

#include <ctype.h>
#include <dirent.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <sys/wait.h>
#include <tracefs.h>

#include "base/io.h"
#include "base/list.h"
#include "tracefs/ftrace.h"
#include "tracefs/stand_in.h"

#define MAX_NAME 64
#define PARSE_LIMIT_S 120

/* The next word of @text outside quotes, or NULL. */
static const char *next_word(const char *text, size_t *length)
{
	for (; *text; text++) {
		if (*text == '"' && !(text = strchr(text + 1, '"')))
			return NULL;
		*length = strspn(text, IDENTIFIER_CHARACTERS);
		if (*length)
			return text;
	}
	return NULL;
}

struct sql_spec sql_parse_spec(const char *text)
{
	size_t length = strspn(text, IDENTIFIER_CHARACTERS);
	bool named = length && length <= MAX_NAME && text[length] == '=';
	struct sql_spec spec = { .statement = named ? text + length + 1 : text };

	snprintf(spec.event, sizeof(spec.event), "synthetic:%.*s", named ? (int)length : MAX_NAME,
		 named ? text : "Anonymous");
	for (const char *word = spec.statement; (word = next_word(word, &length)); word += length)
		spec.joins |= length == 4 && !strncasecmp(word, "join", 4) &&
			      (word == spec.statement || word[-1] != '\\');
	return spec;
}

/* Loading every format would take far longer than trying each word as an event's name. */
static void load_events_named(struct tep_handle *tep, const char *dir, const char *statement)
{
	char path[PATH_MAX];
	struct dirent **systems;
	size_t length;

	snprintf(path, sizeof(path), "%s/events", dir);

	int count = scandir(path, &systems, NULL, alphasort);

	for (int i = 0; i < count; i++) {
		const char *system = systems[i]->d_name;

		for (const char *word = statement; (word = next_word(word, &length));
		     word += length) {
			cleanup_free char *name = strndup(word, length);
			cleanup_buf struct buf format = {};

			if (!name || system[0] == '.' || tep_find_event_by_name(tep, system, name))
				continue;
			snprintf(path, sizeof(path), "%s/events/%s/%s/format", dir, system, name);
			tcmd_error_destroy(io_read_file(path, MIB, &format));
			if (format.len)
				tep_parse_event(tep, buf_str(&format), format.len, system);
		}
		free(systems[i]);
	}
	if (count >= 0)
		free((void *)systems);
}

/* libtracefs gives no reason when a field that has no event before it is unknown. */
static void explain_unknown_field(int fd, struct tep_handle *tep)
{
	dprintf(fd, "a field is unknown");
	for (int i = 0; i < tep_get_events_count(tep); i++) {
		const struct tep_event *event = tep_get_event(tep, i);

		dprintf(fd, "; %s has", event->name);
		for (const struct tep_format_field *field = event->format.fields; field;
		     field = field->next)
			dprintf(fd, " %s", field->name);
	}
}

struct job {
	const char *statement, *name;
	const char *formats_dir;
	char *stand_in; /* not NULL: libtracefs is to take this directory for tracefs */
};

/* Writes the commands and exits with 0, or the reason and 1. */
static _Noreturn void translate(int fd, const struct job *job)
{
	struct tep_handle *tep = tep_alloc();
	struct trace_seq commands;
	char *reason = NULL;
	int failed;

	signal(SIGALRM, SIG_DFL);
	alarm(PARSE_LIMIT_S);
	load_events_named(tep, job->formats_dir, job->statement);
	if (job->stand_in)
		stand_in_enter(job->stand_in);

	struct tracefs_synth *synth = tracefs_sql(tep, job->name, job->statement, &reason);

	if (!synth) {
		if (reason)
			dprintf(fd, "\n%s", reason);
		else
			explain_unknown_field(fd, tep);
		_exit(1);
	}
	trace_seq_init(&commands);
	if (tracefs_synth_complete(synth))
		failed = tracefs_synth_echo_cmd(&commands, synth);
	else
		failed = tracefs_hist_echo_cmd(&commands, NULL, tracefs_synth_get_start_hist(synth),
					       TRACEFS_HIST_CMD_START);
	trace_seq_terminate(&commands);
	dprintf(fd, "%s",
		failed ?
			"a JOIN needs a kernel with CONFIG_SYNTH_EVENTS, or with -t the right to a user namespace" :
			commands.buffer);
	_exit(failed ? 1 : 0);
}

static struct tcmd_error *run_parser(const struct job *job, struct buf *out)
{
	int ends[2], status = -1;

	if (pipe2(ends, O_CLOEXEC) < 0)
		return error_from_errno(errno, "start the SQL parser");

	cleanup_close int from_child = ends[0];
	pid_t pid = fork();
	int errnum = errno;

	if (pid == 0)
		translate(ends[1], job);
	close(ends[1]);
	if (pid < 0)
		return error_from_errno(errnum, "start the SQL parser");

	struct tcmd_error *err = io_read_all(from_child, 16 * MIB, "the SQL parser", out);

	close(take_fd(from_child));
	TEMP_FAILURE_RETRY(waitpid(pid, &status, 0));
	while (out->len && out->data[out->len - 1] == '\n')
		out->len--;
	if (err || str_has_prefix(buf_str(out), "echo '"))
		return err;
	return error_new(INVALID, "cannot use this SQL: %s",
			 out->len ? buf_str(out) : "its parser gave up");
}

DEFINE_CLEANUP(char *, stand_in_destroy)

static struct tcmd_error *run_parser_on_copy(struct job job, struct buf *out)
{
	cleanup_with(stand_in_destroy) char *stand_in = NULL;
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s/events", job.formats_dir);
	if (access(path, R_OK | X_OK) < 0)
		return error_from_errno(errno, "%s is not a copy of tracefs: %s", job.formats_dir,
					path);
	TRY(stand_in_create(&stand_in));
	job.stand_in = stand_in;
	return run_parser(&job, out);
}

/* @line is "echo 'TEXT' >> PATH". */
static struct tcmd_error *take_command(struct sql_program *program, char *line)
{
	char *text = line + strlen("echo '"), *end = strrchr(line, '\'');

	if (!str_has_prefix(line, "echo '") || end < text)
		return error_new(INVALID, "cannot use this SQL: a string holds a line break");
	*end = '\0';
	if (!str_has_prefix(text, "hist:")) {
		free(take_ptr(program->definition));
		if (asprintf(&program->definition, "%s%s",
			     str_has_prefix(text, "s:") ? "" : "s:", text) >= 0)
			return NULL;
		program->definition = NULL;
		return error_nomem();
	}

	cleanup_names struct names parts = {};

	TRY(names_split(&parts, end + 1, "/"));
	if (parts.count < 3)
		return error_new(OTHER, "libtracefs gave a histogram with no event");
	TRY(names_addf(&program->events, "%s:%s", parts.at[parts.count - 3],
		       parts.at[parts.count - 2]));
	return names_add(&program->triggers, text);
}

/* The argument of the onmatch() action that fills the synthetic event's @field. */
static struct tcmd_error *find_argument(const char *definition, const struct names *arguments,
					const char *field, const char **ret)
{
	cleanup_names struct names declarations = {}, fields = {};

	TRY(names_split(&declarations, definition, ";"));
	names_each(declaration, &declarations) {
		const char *name = strrchr(declaration, ' ');

		if (name)
			TRY(names_addf(&fields, "%.*s", (int)strcspn(name + 1, "["), name + 1));
	}
	for (size_t i = 0; i < MIN(fields.count, arguments->count); i++) {
		*ret = arguments->at[i];
		if (str_equal(fields.at[i], field))
			return NULL;
	}
	return names_unknown(&fields, "selected field", field);
}

/* Rewrites the end event's ":onmatch(EVENT).trace(NAME,ARGUMENTS)", or its ".NAME(ARGUMENTS)". */
static struct tcmd_error *set_actions(struct sql_program *program, const struct tcmd_sql_opts *opts,
				      const char *name)
{
	char **trigger = &program->triggers.at[program->triggers.count - 1];
	const char *match = strstr(*trigger, ":onmatch(");
	const char *open = match ? strchr(strchrnul(match, ')'), '(') : NULL;
	const char *handler = opts->on_max ? "onmax" : "onchange", *variable = "";

	if (!program->definition || !open)
		return error_new(INVALID, "an action on a maximum or a change needs a JOIN");

	const char *first =
		open + 1 + (str_has_prefix(strchr(match, ')'), ").trace(") ? strlen(name) + 1 : 0);
	cleanup_free char *list = strndup(first, strcspn(first, ")"));
	cleanup_names struct names arguments = {};
	cleanup_buf struct buf text = {};

	TRY(list ? names_split(&arguments, list, ",") : error_nomem());
	TRY(find_argument(program->definition, &arguments, opts->on_max ?: opts->on_change,
			  &variable));
	buf_add(&text, *trigger, (size_t)(match - *trigger));
	if (variable[0] != '$') {
		buf_printf(&text, ":__watched=%s", variable);
		variable = "$__watched";
	}
	if (opts->save) {
		cleanup_names struct names fields = {};

		TRY(names_split(&fields, opts->save, "," LIST_BLANKS));

		cleanup_free char *saved = names_join(&fields, ",");

		if (!saved)
			return error_nomem();
		buf_printf(&text, ":%s(%s).save(%s)", handler, variable, saved);
	}
	if (opts->snapshot)
		buf_printf(&text, ":%s(%s).snapshot()", handler, variable);
	if (opts->also_trace || (!opts->save && !opts->snapshot))
		buf_printf(&text, ":%s(%s).trace(%s,%s)", handler, variable, name, list);
	buf_add_str(&text, first + strlen(list) + 1);
	TRY(buf_error(&text));
	free(*trigger);
	*trigger = buf_take(&text);
	return NULL;
}

static struct tcmd_error *check_opts(const struct tcmd_sql_opts *opts, const char *name)
{
	if (strlen(name) < 2 || name[strspn(name, IDENTIFIER_CHARACTERS)] ||
	    isdigit((unsigned char)*name))
		return error_new(INVALID,
				 "'%s' cannot name an event: use two or more letters, digits or _",
				 name);
	if (opts->on_max && opts->on_change)
		return error_new(INVALID, "act on a maximum or on a change, not on both");
	if ((opts->snapshot || opts->save) && !opts->on_max && !opts->on_change)
		return error_new(INVALID, "a snapshot or a save needs a field to watch (-m or -c)");
	return opts->tracing_dir ? NULL : ftrace_require(R_OK);
}

/* The parser takes no byte-order mark, carriage return or final semicolon. */
static char *tidy_copy(const char *statement)
{
	char *copy = strdup(str_skip_bom(statement));

	if (!copy)
		return NULL;
	for (char *at = copy; (at = strchr(at, '\r'));)
		*at = ' ';
	for (size_t end = strlen(copy); end && strchr("; \t\n", copy[end - 1]);)
		copy[--end] = '\0';
	return copy;
}

struct tcmd_error *sql_compile(const char *statement, const struct tcmd_sql_opts *opts,
			       struct sql_program **ret)
{
	cleanup_with(sql_program_destroy) struct sql_program *program = calloc(1, sizeof(*program));
	const char *name = opts->name ?: "Anonymous";
	cleanup_free char *trimmed = tidy_copy(statement);
	cleanup_names struct names lines = {};
	cleanup_buf struct buf commands = {};

	if (!program || !trimmed)
		return error_nomem();
	TRY(check_opts(opts, name));

	const struct job job = { trimmed, name, opts->tracing_dir ?: ftrace_dir() };

	TRY(opts->tracing_dir ? run_parser_on_copy(job, &commands) : run_parser(&job, &commands));
	TRY(names_split(&lines, buf_str(&commands), "\n"));
	names_each(line, &lines)
		TRY(take_command(program, line));
	if (program->triggers.count && (opts->on_max || opts->on_change))
		TRY(set_actions(program, opts, name));
	*ret = take_ptr(program);
	return NULL;
}

void sql_program_destroy(struct sql_program *program)
{
	if (!program)
		return;
	free(program->definition);
	names_free(&program->events);
	names_free(&program->triggers);
	free(program);
}
