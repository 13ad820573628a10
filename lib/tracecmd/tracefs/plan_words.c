// SPDX-License-Identifier: MIT
/* A plan as the option words that travel between a recorder and an agent. */
#include "tracefs/plan.h"

#include <stdio.h>

#include "private/plan_options.h"

#define AS_WORD(key, letter, name, value, flags, help) \
	{ TCMD_PLAN_##key, letter, name, value, (flags)&PLAN_PEER },

static const struct word {
	enum tcmd_plan_key key;
	char letter;
	const char *name;
	const char *value;
	bool from_peer;
} known[] = { PLAN_OPTIONS(AS_WORD) };

struct spelling {
	char text[32];
};

static struct spelling spell(const struct word *word)
{
	struct spelling spelling = { { '-', word->letter } };

	if (!word->letter)
		snprintf(spelling.text, sizeof(spelling.text), "--%s", word->name);
	return spelling;
}

struct word_reader {
	const char *const *at, *const *end;
};

/* @attached is the value that shares a word with the option, or NULL. */
static struct tcmd_error *add_option(struct tcmd_plan *plan, const struct word *word,
				     const char *attached, struct word_reader *in)
{
	const char *value = attached;

	if (word->value && !value) {
		if (in->at == in->end)
			return error_new(INVALID, "%s needs a value", spell(word).text);
		value = *in->at++;
	}
	return error_wrap(tcmd_plan_add(plan, word->key, value), "%s", spell(word).text);
}

static struct tcmd_error *find_option(const char *option, size_t length, const struct word **ret)
{
	for (*ret = known; *ret < known + ARRAY_SIZE(known); (*ret)++) {
		struct spelling spelling = spell(*ret);

		if ((*ret)->from_peer && strlen(spelling.text) == length &&
		    !memcmp(spelling.text, option, length))
			return NULL;
	}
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
		if (word->value)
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
		const struct word *word = known;

		while (word->key != setting->key)
			if (++word == known + ARRAY_SIZE(known))
				return error_new(
					INVALID,
					"an agent takes only settings that have an option");
		if (!word->from_peer)
			return error_new(INVALID, "an agent does not take %s", spell(word).text);
		TRY(names_add(words, spell(word).text));
		if (word->value)
			TRY(names_add(words, setting->value));
	}
	return NULL;
}
