/* SPDX-License-Identifier: MIT */
#include "probe/predicate.h"

#include <ctype.h>
#include <inttypes.h>

#include "base/cleanup.h"
#include "event/flag_names.h"

#define BLANKS " \t"
#define MAX_ERRNO 4095

struct compiler {
	const char *at;
	struct fetches *fetches;
	struct predicate *out;
	int depth;
	bool expects_field;
	bool has_alternatives, has_process; /* outside all brackets */
};

void predicate_deinit(struct predicate *predicate)
{
	buf_deinit(&predicate->filter);
	vec_deinit(&predicate->process.excluded);
}

static size_t expression_length(const char *text)
{
	const char *end = text;

	while (isalnum((unsigned char)*end) || *end == '_' || *end == '.' ||
	       str_has_prefix(end, "->"))
		end += *end == '-' ? 2 : 1;
	return (size_t)(end - text);
}

static struct tcmd_error *misplaced_process(void)
{
	return error_new(INVALID,
			 "a process can only be tested as 'pid == N' or 'pid != N', joined by &&");
}

static struct tcmd_error *compile_process(struct compiler *compiler)
{
	const char *at = compiler->at + strspn(compiler->at, BLANKS);
	struct predicate *out = compiler->out;
	bool equal = str_has_prefix(at, "==");
	bool negated = out->filter.len && out->filter.data[out->filter.len - 1] == '!';
	char *end = NULL;
	long process = equal || str_has_prefix(at, "!=") ? strtol(at + 2, &end, 10) : 0;

	if (process <= 0 || process > INT32_MAX || compiler->depth || negated ||
	    (equal && out->process.only))
		return misplaced_process();
	compiler->at = end;
	compiler->has_process = true;
	buf_add_str(&out->filter, "common_pid>=0");
	if (equal)
		out->process.only = (pid_t)process;
	else if (!vec_push(&out->process.excluded, (pid_t)process))
		return error_nomem();
	return NULL;
}

static bool site_has(const struct site *site, const char *name)
{
	for (size_t i = 0; i < site->parameters.count; i++) {
		if (str_equal(site->parameters.items[i].name, name))
			return true;
	}
	return false;
}

/* Return: the kernel's name for a fact about the current task, or NULL. */
static const char *built_in(const struct site *site, const char *word)
{
	if (str_equal(word, "tid") || str_equal(word, "thread"))
		return "common_pid";
	if (str_equal(word, "execname") || (str_equal(word, "comm") && !site_has(site, word)))
		return "COMM";
	if (str_equal(word, "cpu") && !site_has(site, word))
		return "CPU";
	if (str_has_prefix(word, "common_") || str_equal(word, "COMM") || str_equal(word, "CPU"))
		return word;
	return NULL;
}

static struct tcmd_error *compile_field(struct compiler *compiler, const char *word)
{
	struct fetches *fetches = compiler->fetches;
	const char *name = built_in(fetches->site, word);
	int index;

	if (str_equal(word, "pid") && site_has(fetches->site, word))
		return error_new(INVALID, "%s has a pid of its own: write 'args->pid' or 'process'",
				 fetches->site->name);
	if (str_equal(word, "pid") || str_equal(word, "process"))
		return compile_process(compiler);
	if (!name) {
		if (str_has_prefix(word, "args->") && !site_has(fetches->site, "args"))
			word += strlen("args->");
		TRY(fetches_need(fetches, word, &index));

		const struct fetch *fetch =
			index == FETCH_NO_COUNT ? NULL : &fetches->list.items[index];

		name = fetch ? fetch->name : word;
		if (fetch && fetch->parameter != FETCH_RESULT && *fetch->kernel_type == 's')
			compiler->out->tests_signed_parameter = true;
	}
	buf_add_str(&compiler->out->filter, name);
	return NULL;
}

/* The names of flags and errors become numbers; the kernel judges any other word. */
static void compile_value(const char *word, struct buf *filter)
{
	const struct flag_table *table;

	for (size_t i = 0; (table = flag_names_at(i)); i++) {
		for (size_t j = 0; j < table->count; j++) {
			if (!str_equal(table->names[j].name, word))
				continue;
			buf_printf(filter, "%" PRId64, (int64_t)table->names[j].value);
			return;
		}
	}
	for (unsigned int number = 1; *word == 'E' && number <= MAX_ERRNO; number++) {
		if (!str_equal(flag_names_errno(number) ?: "", word))
			continue;
		buf_printf(filter, "%u", number);
		return;
	}
	buf_add_str(filter, word);
}

static struct tcmd_error *compile_word(struct compiler *compiler)
{
	size_t length = expression_length(compiler->at);
	cleanup_free char *word = strndup(compiler->at, length);
	bool is_field = compiler->expects_field;

	if (!word)
		return error_nomem();
	compiler->at += length;
	compiler->expects_field = false;
	if (is_field)
		return compile_field(compiler, word);
	compile_value(word, &compiler->out->filter);

	/* Blanks are dropped, which would join two words into one. */
	const char *next = compiler->at + strspn(compiler->at, BLANKS);

	return expression_length(next) ? error_new(INVALID, "expected && or || before '%s'", next) :
					 NULL;
}

static void copy_token(struct compiler *compiler)
{
	const char *at = compiler->at;
	size_t length = 1;

	if (*at == '"' || *at == '\'') {
		const char *end = strchr(at + 1, *at);

		length = end ? (size_t)(end - at) + 1 : strlen(at);
	} else if (str_has_prefix(at, "&&") || str_has_prefix(at, "||")) {
		length = 2;
		compiler->expects_field = true;
		compiler->has_alternatives |= *at == '|' && !compiler->depth;
	} else if (*at == '(' || *at == ')') {
		compiler->depth += *at == '(' ? 1 : -1;
	}
	if (!strchr(BLANKS, *at))
		buf_add(&compiler->out->filter, at, length);
	compiler->at += length;
}

struct tcmd_error *predicate_compile(const char *text, struct fetches *fetches,
				     struct predicate *ret)
{
	struct compiler compiler = { text, fetches, ret, .expects_field = true };

	while (*compiler.at) {
		if (isalnum((unsigned char)*compiler.at) || *compiler.at == '_')
			TRY(compile_word(&compiler));
		else
			copy_token(&compiler);
	}
	if (compiler.has_process && compiler.has_alternatives)
		return misplaced_process();
	return buf_error(&ret->filter);
}
