// SPDX-License-Identifier: MIT
/* A plan as the option words that travel between a recorder and an agent. */
#include "tracefs/plan.h"

/* What a peer may ask for. Nothing here runs a command, names a path or outlasts the recording. */
static const struct word {
	const char *option;
	enum tcmd_plan_key key;
	bool has_value;
} allowed[] = {
	{ "-B", TCMD_PLAN_BUFFER, true },
	{ "-e", TCMD_PLAN_EVENT, true },
	{ "-f", TCMD_PLAN_FILTER, true },
	{ "-R", TCMD_PLAN_TRIGGER, true },
	{ "-v", TCMD_PLAN_NEGATE },
	{ "-p", TCMD_PLAN_TRACER, true },
	{ "-l", TCMD_PLAN_FUNCTION, true },
	{ "-n", TCMD_PLAN_NOTRACE, true },
	{ "-g", TCMD_PLAN_GRAPH_FUNCTION, true },
	{ "-d", TCMD_PLAN_NO_FUNCTION_TRACE },
	{ "-T", TCMD_PLAN_STACKS },
	{ "-O", TCMD_PLAN_OPTION, true },
	{ "-C", TCMD_PLAN_CLOCK, true },
	{ "-b", TCMD_PLAN_BUFFER_SIZE, true },
	{ "-M", TCMD_PLAN_CPUMASK, true },
	{ "-P", TCMD_PLAN_PID, true },
	{ "-c", TCMD_PLAN_CHILDREN },
	{ "-i", TCMD_PLAN_IGNORE_MISSING },
	{ "-a", TCMD_PLAN_ALL_FORMATS },
	{ "--module", TCMD_PLAN_MODULE, true },
	{ "--max-graph-depth", TCMD_PLAN_GRAPH_DEPTH, true },
	{ "--func-stack", TCMD_PLAN_FUNCTION_STACKS },
	{ "--subbuf-size", TCMD_PLAN_SUBBUF_SIZE, true },
	{ "--cmdlines-size", TCMD_PLAN_CMDLINES_SIZE, true },
	{ "--no-filter", TCMD_PLAN_TRACE_RECORDER },
};

struct word_reader {
	const char *const *at, *const *end;
};

/* @attached is the value that shares a word with the option, or NULL. */
static struct tcmd_error *add_option(struct tcmd_plan *plan, const struct word *word,
				     const char *attached, struct word_reader *in)
{
	const char *value = attached;

	if (word->has_value && !value) {
		if (in->at == in->end)
			return error_new(INVALID, "%s needs a value", word->option);
		value = *in->at++;
	}
	return error_wrap(tcmd_plan_add(plan, word->key, value), "%s", word->option);
}

static struct tcmd_error *find_option(const char *option, size_t length, const struct word **ret)
{
	for (*ret = allowed; *ret < allowed + ARRAY_SIZE(allowed); (*ret)++)
		if (strlen((*ret)->option) == length && !memcmp((*ret)->option, option, length))
			return NULL;
	return error_new(PERMISSION, "an agent does not take '%.*s' from a peer",
			 (int)MIN(length, 64), option);
}

static struct tcmd_error *add_word(struct tcmd_plan *plan, struct word_reader *in)
{
	const char *text = *in->at++;
	const struct word *word;

	if (text[0] != '-' || text[1] == '-' || !text[1]) {
		size_t length = strcspn(text, "=");

		TRY(find_option(text, length, &word));
		return add_option(plan, word, text[length] ? text + length + 1 : NULL, in);
	}
	for (const char *letter = text + 1; *letter; letter++) {
		TRY(find_option((char[]){ '-', *letter }, 2, &word));
		if (word->has_value)
			return add_option(plan, word, letter[1] ? letter + 1 : NULL, in);
		TRY(add_option(plan, word, NULL, in));
	}
	return NULL;
}

struct tcmd_error *plan_add_remote_words(struct tcmd_plan *plan, size_t count,
					 const char *const *words)
{
	if (!count)
		return NULL;

	struct word_reader in = { words, words + count };

	while (in.at < in.end)
		TRY(add_word(plan, &in));
	return NULL;
}

struct tcmd_error *plan_to_words(const struct tcmd_plan *plan, struct names *words)
{
	vec_for_each(setting, &plan->settings) {
		const struct word *word = allowed;

		while (word->key != setting->key)
			if (++word == allowed + ARRAY_SIZE(allowed))
				return error_new(INVALID,
						 "an agent takes none of -F, -k, -K, -D, --force, "
						 "--probe, --sql and --dynamic-event");
		TRY(names_add(words, word->option));
		if (word->has_value)
			TRY(names_add(words, setting->value));
	}
	return NULL;
}
